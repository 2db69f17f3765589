//! What can be wrong with a level.

use std::collections::TryReserveError;
use std::path::{Path, PathBuf};

use super::limits::{MAX_COORDINATE, MAX_EXTENT};
use crate::sound::SoundError;

/// A file that couldn't be loaded: where, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {fault}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct SceneError {
    /// The file.
    pub path: PathBuf,
    /// Counted from 1, if the fault is on one line.
    pub line: Option<usize>,
    /// The cause.
    pub fault: Fault,
}

/// What is wrong with a file, a mesh or a setting.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The system couldn't read the file.
    #[error("{0}")]
    Unreadable(#[from] std::io::Error),
    /// The content breaks its format's rules, or a value is out of range.
    #[error("{0}")]
    Invalid(String),
    /// A format or a feature that isn't read.
    #[error("{0}")]
    Unsupported(String),
    /// There is nothing for sound to meet.
    #[error("there are no triangles in it")]
    NoTriangles,
    /// A count is past its [limit](super::limits).
    #[error("more than the limit of {limit} {what}")]
    TooMany {
        /// What was counted.
        what: &'static str,
        /// The most that is accepted.
        limit: u64,
    },
    /// The level is this many metres across, which is past the limit.
    #[error("the level is {0:.4e} m across and the limit is {MAX_EXTENT} m; if it isn't in metres, give its scale")]
    TooWide(f64),
    /// A place is past the limit on coordinates.
    #[error("a place is more than the limit of {MAX_COORDINATE:e} m from the origin")]
    TooFar,
    /// The system refused the memory.
    #[error("there isn't enough memory for it")]
    Memory(#[from] TryReserveError),
    /// A mesh or a buffer that the file refers to is at fault.
    #[error(transparent)]
    Linked(Box<SceneError>),
    /// A sound that the file refers to is at fault.
    #[error(transparent)]
    Sound(#[from] SoundError),
}

impl Fault {
    pub(super) fn in_file(self, path: &Path) -> SceneError {
        SceneError { path: path.into(), line: None, fault: self }
    }

    pub(super) fn on_line(self, path: &Path, line: usize) -> SceneError {
        SceneError { path: path.into(), line: Some(line), fault: self }
    }
}

/// A [`Fault::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::scene::error::Fault::Invalid(format!($($message)*)) };
}
pub(super) use invalid;

/// Refuses a count that is past its limit.
pub(super) fn at_most(count: usize, limit: usize, what: &'static str) -> Result<(), Fault> {
    if count > limit { Err(Fault::TooMany { what, limit: limit as u64 }) } else { Ok(()) }
}

/// The known word that is nearest in spelling.
pub(super) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> &'a str {
    // No name is this long, and comparing takes time as the square of the length.
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let likeness = |other: &str| strsim::jaro_winkler(&word, other);
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
