//! What is heard as separate arrivals: the direct sound, and reflections from image sources.

mod direct;
mod reflections;
mod reflector;

pub use direct::{DirectMemory, Edges, Graph, Place, Router, Space};
pub use reflections::Reflections;

use crate::units::{BANDS, Energy};

/// Metres. Nearer than this a source gets no louder, as none is really a point.
const NEAREST: f32 = 0.25;

/// The share of a source's energy that is left after a path of some length through air.
#[inline]
fn spreading(length: f32, air: &[f32; BANDS]) -> Energy {
    through_air(length, air) * length.max(NEAREST).powi(-2)
}

/// The share of energy that air doesn't absorb over some length.
#[inline]
pub fn through_air(length: f32, air: &[f32; BANDS]) -> Energy {
    Energy::from_fn(|band| (-air[band] * length).exp())
}
