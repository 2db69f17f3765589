//! Dry sound: clips from files, from a game's own samples, or synthesised, and streams.

mod clip;
mod decode;
mod error;
mod resample;
mod stream;
mod synth;

pub use clip::Clip;
pub(crate) use clip::Part;
pub use error::{MAX_CLIP_SECONDS, MAX_QUEUED_SECONDS, SAMPLE_RATES, STREAM_RATES, SoundError, SoundFault};
pub use stream::{Feed, Stream};
pub use synth::{synthesise, synthesised_names};
