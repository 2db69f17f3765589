//! Drives a simulation and a renderer without a game: from a script, with an impulse, or with a crowd.

pub mod bench;
mod crowd;
mod impulse;
mod performance;

pub use crowd::{Crowd, Walker, busiest_place};
pub use impulse::impulse_responses;
pub use performance::Performance;

use crate::render::RenderError;
use crate::simulation::{EditError, PlaceError, UPDATE_RATE};
use crate::units::SAMPLE_RATE;

/// Frames of sound from one update to the next.
pub const UPDATE_FRAMES: usize = (SAMPLE_RATE / UPDATE_RATE) as usize;

/// Why something can't be driven.
#[derive(Debug, thiserror::Error)]
pub enum DriveError {
    /// A position is refused.
    #[error(transparent)]
    Place(#[from] PlaceError),
    /// Geometry is refused.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// A sound is refused.
    #[error(transparent)]
    Render(#[from] RenderError),
    /// A script needs someone to hear it.
    #[error("there is no [listener]; a scene file with a listener and sources says what to play")]
    NoListener,
}
