//! Where rendered sound goes: a WAV file, or a sound card.

mod convert;
mod device;
mod engine;
mod live;
mod speakers;
mod wav;

use std::path::PathBuf;

pub use convert::Converter;
pub use device::devices;
pub(crate) use device::raise_priority;
pub use engine::LiveStatistics;
pub use live::{Live, LiveSettings, Sink};
pub use wav::WavWriter;

/// Why sound can't be written or played.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// A file can't be written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// The sound is more than a WAV file can hold.
    #[error("{}: a WAV file holds at most 4 GB, which is {seconds} s of this sound", path.display())]
    TooLong {
        /// The file.
        path: PathBuf,
        /// How much would fit.
        seconds: u64,
    },
    /// The system has no default output. A caller may write a file instead.
    #[error("there is no sound card ({0})")]
    NoSoundCard(String),
    /// No output has the name that was asked for.
    #[error("there is no sound output named {name:?}; there are: {known}")]
    NoSuchDevice {
        /// What was asked for.
        name: String,
        /// The names that there are.
        known: String,
    },
    /// The output is there, but won't play this.
    #[error("the sound output {name:?} can't be used: {cause}")]
    Device {
        /// Its name.
        name: String,
        /// What went wrong.
        cause: String,
    },
    /// [`LiveSettings::period`] is out of range.
    #[error("the period is {0} frames; it must be from 64 to 16384")]
    Period(u32),
    /// A thread couldn't start, or ended early.
    #[error("the sound output's thread failed: {0}")]
    Thread(String),
}
