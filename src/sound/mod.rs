//! Dry sound: clips from files, from a game's own samples, or synthesised.

mod clip;
mod decode;
mod error;
mod resample;
mod synth;

pub use clip::Clip;
pub use error::{MAX_CLIP_SECONDS, SAMPLE_RATES, SoundError, SoundFault};
pub use synth::{synthesise, synthesised_names};
