//! Drives a simulation and a renderer without a game: from a script, with an impulse, or with a crowd.

pub mod bench;
mod crowd;
mod impulse;
mod overhear;
mod performance;

pub use crowd::{Crowd, Walker, busiest_place};
pub use impulse::impulse_responses;
pub use overhear::{Moment, noises_of, overhear, tone_of};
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
    /// A guard, a microphone or an event is refused.
    #[error(transparent)]
    Hearing(#[from] crate::hearing::HearingError),
    /// A script needs someone to hear it.
    #[error("there is no [listener]; a scene file with a listener and sources says what to play")]
    NoListener,
}
