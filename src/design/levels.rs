//! Arithmetic on gains, which are ratios of energy.

use nextroom_client::design::GAINS;

use crate::snapshot::Envelope;
use crate::units::{BANDS, Energy};

/// The natural logarithm of a decibel.
const LOG_OF_DECIBEL: f32 = std::f32::consts::LN_10 / 10.0;

/// The gain of some decibels. The least that a designer may give is silence.
#[inline]
pub fn gain(decibels: f32) -> f32 {
    if decibels <= *GAINS.start() { 0.0 } else { (decibels * LOG_OF_DECIBEL).exp() }
}

/// The natural logarithm of a level with a tilt by band. Logarithms add along a path, and blend evenly to the ear.
pub fn logarithm(decibels: f32, by_band: [f32; BANDS]) -> Energy {
    Energy::from_fn(|band| (decibels + by_band[band]).max(*GAINS.start()) * LOG_OF_DECIBEL)
}

/// The gain of such a logarithm, up to 60 dB, since a chain of portals could add without end.
#[inline]
pub fn from_logarithm(logarithm: Energy) -> Energy {
    if logarithm == Energy::ZERO { Energy::ONE } else { each(logarithm, |log| log.min(60.0 * LOG_OF_DECIBEL).exp()) }
}

/// Applies a function to each band.
#[inline]
pub fn each(energy: Energy, function: impl Fn(f32) -> f32) -> Energy {
    Energy::from_fn(|band| function(energy[band]))
}

/// The loudest band.
#[inline]
pub fn loudest(energy: Energy) -> f32 {
    energy.bands().into_iter().fold(0.0, f32::max)
}

/// Of energies.
#[inline]
pub fn sum(energies: impl IntoIterator<Item = Energy>) -> Energy {
    energies.into_iter().fold(Energy::ZERO, |sum, energy| sum + energy)
}

/// All the energy of an envelope.
pub fn whole(envelope: &Envelope) -> Energy {
    sum(envelope.iter().copied())
}

/// 0 at the first of two values and 1 at the second, with a straight line between.
#[inline]
pub fn ramp(value: f32, [from, to]: [f32; 2]) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}
