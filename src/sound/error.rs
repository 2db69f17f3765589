//! What can be wrong with a sound.

use std::ops::RangeInclusive;
use std::path::PathBuf;

/// The longest sound that is loaded or resampled: 20 minutes, which take 230 MB.
pub const MAX_CLIP_SECONDS: u32 = 1200;
/// The sample rates that are accepted, in hertz.
pub const SAMPLE_RATES: RangeInclusive<u32> = 1_000..=768_000;

/// The same for a stream.
pub const STREAM_RATES: RangeInclusive<u32> = 4_000..=192_000;
/// The most sound that may wait in a stream, in seconds.
pub const MAX_QUEUED_SECONDS: u32 = 60;

/// What is wrong with a sound.
#[derive(Debug, thiserror::Error)]
pub enum SoundFault {
    /// The file couldn't be opened.
    #[error("{0}")]
    Unreadable(std::io::Error),
    /// The container or the codec isn't one of ours.
    #[error("not a WAV (PCM or float), FLAC, Ogg Vorbis or MP3 sound ({0})")]
    Format(String),
    /// The stream is damaged or cut short.
    #[error("the sound is damaged: {0}")]
    Damaged(String),
    /// The file holds no samples.
    #[error("the file holds no sound")]
    Empty,
    /// The rate is outside [`SAMPLE_RATES`].
    #[error("the sample rate is {0} Hz; it must be from {min} to {max}", min = SAMPLE_RATES.start(), max = SAMPLE_RATES.end())]
    Rate(u32),
    /// It lasts longer than [`MAX_CLIP_SECONDS`].
    #[error("the sound is longer than the limit of {MAX_CLIP_SECONDS} s")]
    TooLong,
    /// The rate is outside [`STREAM_RATES`].
    #[error("the stream's rate is {0} Hz; it must be from {min} to {max}", min = STREAM_RATES.start(), max = STREAM_RATES.end())]
    StreamRate(u32),
    /// Samples are given for one channel or two.
    #[error("there are {0} channels; there must be 1 or 2")]
    Channels(usize),
    /// Two channels have an odd number of samples.
    #[error("the last frame lacks its right channel")]
    HalfFrame,
    /// More than [`MAX_QUEUED_SECONDS`] would wait.
    #[error("more than the limit of {MAX_QUEUED_SECONDS} s would be queued")]
    TooMuchQueued,
    /// The stream takes no more.
    #[error("the stream has been closed")]
    Closed,
    /// The system refused the memory for it.
    #[error("there isn't enough memory for the sound")]
    Memory,
}

/// A sound file that couldn't be loaded.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct SoundError {
    /// The file.
    pub path: PathBuf,
    /// The cause.
    pub fault: SoundFault,
}

pub(super) fn check_length(frames: u64, rate: u32) -> Result<(), SoundFault> {
    if !SAMPLE_RATES.contains(&rate) {
        Err(SoundFault::Rate(rate))
    } else if frames > u64::from(rate) * u64::from(MAX_CLIP_SECONDS) {
        Err(SoundFault::TooLong)
    } else {
        Ok(())
    }
}
