//! The running account of one path's losses.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2, TAU};

use super::{Cause, Decibels, Loss, SILENT_DB};
use crate::snapshot::Arrival;
use crate::units::{BAND_CENTRES, BANDS, Energy};

/// Decibels under which, in every band, a loss isn't listed on its own.
const TRIFLE: f32 = 0.05;
/// Each octave is twice as wide as the last, so white noise from 1 to 4 kHz has these shares of the bands.
pub const MID_SHARES: [f64; BANDS] = [0.0, 0.0, 0.0, 1.0 / 7.0, 2.0 / 7.0, 4.0 / 7.0, 0.0];

/// In double precision, since a loss may be far past silence before design makes up for it.
type Bands = [f64; BANDS];

fn level_of(energy: Bands) -> Decibels {
    let decibels = |energy: f64| ((10.0 * energy.log10()) as f32).max(SILENT_DB);
    let mid = energy.iter().zip(MID_SHARES).map(|(energy, share)| energy * share).sum();
    Decibels { mid: decibels(mid), bands: energy.map(decibels) }
}

/// Of an energy.
pub fn level(energy: Energy) -> Decibels {
    level_of(energy.bands().map(f64::from))
}

/// The level of some energy when the arrivals that are part of it add as waves do, and what that adds.
pub fn interfere(energy: Energy, arrivals: &[Arrival]) -> (Decibels, Decibels) {
    let mut whole = energy;
    for (index, one) in arrivals.iter().enumerate() {
        for other in &arrivals[..index] {
            let gap = (one.delay.0 - other.delay.0).abs().max(1e-9);
            whole += Energy::from_fn(|band| {
                // The correlation of an octave of white noise with itself, that much later.
                let [low, high] = [FRAC_1_SQRT_2, SQRT_2].map(|edge| TAU * edge * BAND_CENTRES[band] * gap);
                2.0 * one.energy[band].sqrt() * other.energy[band].sqrt() * (high.sin() - low.sin()) / (high - low)
            });
        }
    }
    let (before, after) = (level(energy), level(Energy::from_fn(|band| whole[band].max(0.0))));
    let bands = std::array::from_fn(|band| after.bands[band] - before.bands[band]);
    (after, Decibels { mid: after.mid - before.mid, bands })
}

/// Each loss is the step from one level to the next, so they add up exactly.
pub struct Ledger {
    left: Bands,
    /// The level after the last loss that was listed.
    listed: Decibels,
    losses: Vec<Loss>,
}

impl Ledger {
    /// At 0 dB.
    pub fn new() -> Self {
        Self { left: [1.0; BANDS], listed: Decibels::default(), losses: Vec::new() }
    }

    /// What is left.
    pub fn energy(&self) -> Energy {
        Energy::from_fn(|band| self.left[band] as f32)
    }

    /// Enters a gain that is at no one place.
    pub fn enter(&mut self, cause: Cause, gain: Energy) {
        self.enter_at(cause, gain, "", None);
    }

    /// Enters a gain. A trifle goes with the next loss.
    pub fn enter_at(&mut self, cause: Cause, gain: Energy, material: &str, at: Option<[f64; 3]>) {
        self.left = std::array::from_fn(|band| self.left[band] * f64::from(gain[band]));
        let trifling = level(gain).bands.iter().all(|change| change.abs() < TRIFLE);
        if !trifling || self.losses.is_empty() {
            self.losses.push(Loss { cause, material: material.into(), at, loss: Decibels::default() });
            self.add_to_last();
        }
    }

    /// Enters whatever it takes to leave this energy.
    pub fn balance(&mut self, cause: Cause, energy: Energy) {
        let gain = |band: usize| (f64::from(energy[band]) / self.left[band].max(f64::MIN_POSITIVE)).min(1e30) as f32;
        self.enter(cause, Energy::from_fn(gain));
    }

    /// The level that is left, and the losses.
    pub fn close(mut self) -> (Decibels, Vec<Loss>) {
        self.add_to_last();
        (self.listed, self.losses)
    }

    fn add_to_last(&mut self) {
        let (now, Some(Loss { loss, .. })) = (level_of(self.left), self.losses.last_mut()) else { return };
        let before = std::mem::replace(&mut self.listed, now);
        loss.mid += before.mid - now.mid;
        (0..BANDS).for_each(|band| loss.bands[band] += before.bands[band] - now.bands[band]);
    }
}
