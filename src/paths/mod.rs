//! What is heard as separate arrivals: the direct sound, and reflections from image sources.

mod direct;
mod reflections;
mod reflector;

pub use direct::{DirectMemory, Edges, Graph, Obstacle, ObstacleKind, Place, Router, Space, Strand, Strands};
pub(crate) use direct::{OPAQUE, SAME_TAP, knife_edge, through_walls};
pub use reflections::Reflections;

use crate::units::{BANDS, Energy, SOUND_SPEED, Seconds};

/// Metres. Nearer than this a source gets no louder, as none is really a point.
pub(crate) const NEAREST: f32 = 0.25;

/// The share of a source's energy that is left after a path of some length through air.
#[inline]
pub(crate) fn spreading(length: f32, air: &[f32; BANDS]) -> Energy {
    through_air(length, air) * length.max(NEAREST).powi(-2)
}

/// What a source's size leaves of a point's energy after a delay: within its radius it gets no louder.
#[inline]
pub fn outside_radius(delay: Seconds, radius: f32) -> f32 {
    let length = (delay.0 * SOUND_SPEED).max(NEAREST);
    (length / length.max(radius)).powi(2)
}

/// The share of energy that air doesn't absorb over some length.
#[inline]
pub fn through_air(length: f32, air: &[f32; BANDS]) -> Energy {
    Energy::from_fn(|band| (-air[band] * length).exp())
}
