//! OpenAL 1.1's playback calls on Nextroom's client. `docs/openal.md` is the manual.
//!
//! The calls ([`al`], [`alc`]) only change a model of the device, its buffers and its sources. A thread brings the
//! service into line with that model every few milliseconds.
//!
//! Pointers are as the OpenAL specification has them: NULL, or valid for what the call reads or writes.
#![expect(clippy::missing_safety_doc, reason = "the specification names and documents the calls")]

pub mod al;
pub mod alc;
mod buffer;
mod context;
mod device;
mod distance;
pub mod names;
mod source;
mod voice;

/// Its error is OpenAL's number for it.
type Outcome<T = ()> = Result<T, i32>;

fn ensure(holds: bool, error: i32) -> Outcome {
    if holds { Ok(()) } else { Err(error) }
}
