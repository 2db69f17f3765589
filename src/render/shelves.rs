//! Fits a tap's filter to its band energies.
//!
//! The filter is a chain of first-order shelves whose poles never move, so only the zeros and a gain are fitted.
//! It is then split into partial fractions: a weighted sum of the input and seven fixed low-passes. The output is
//! linear in those weights, so ramping them is an exact cross-fade that can't overshoot.

use std::f32::consts::PI;
use std::sync::LazyLock;

use fearless_simd::{Simd, f32x8, prelude::*};

use super::lanes::{LANES, Lanes, Normal, exp2, log2, transpose};
use crate::units::{BAND_CENTRES, BANDS, SAMPLE_RATE};

/// Poles to a filter. The eighth weight is the input's own.
pub(super) const POLES: usize = LANES - 1;
/// The lowest and highest pole, in hertz. The high one is what lets air absorption bend down sharply.
const POLE_RANGE: (f32, f32) = (90.0, 12_000.0);
/// Where the response is compared: the bands, then one point past each end to keep it tame there.
const POINTS: usize = BANDS + 2;
const OUTER_POINTS: [f32; 2] = [20.0, 16_000.0];
const OUTER_WEIGHT: f32 = 0.17;
/// One decibel, in the fit's unit: the base-2 logarithm of energy.
const DECIBEL: f32 = 0.332_193;
/// What real poles and zeros can follow, per octave. A band that is quieter than these allow is raised.
const STEEPEST_RISE: f32 = 7.0 * DECIBEL;
const STEEPEST_FALL: f32 = 14.0 * DECIBEL;
const DEEPEST: f32 = 60.0 * DECIBEL;
/// No band may come out louder than the loudest target by more than this.
const OVERSHOOT: f32 = DECIBEL;
/// Gauss-Newton steps. Three put a slope of 8 dB an octave within 1 dB.
const STEPS: usize = 3;
const DAMPING: f32 = 0.001;
const LONGEST_STEP: f32 = 13.0 * DECIBEL;

/// A frequency as the bilinear transform warps it.
fn warp(hertz: f32) -> f32 {
    (PI * hertz / SAMPLE_RATE as f32).tan()
}

/// What is the same for every filter.
pub(super) struct Poles {
    /// Each low-pass is `state = feedback * state + input`.
    pub feedback: [f32; POLES],
    warped: [f32; POLES],
    /// The squared warped frequencies of the [`POINTS`].
    points: [f32; POINTS],
    /// The constant factor of each pole's residue.
    residue: [f32; POLES],
}

pub(super) static SHELVES: LazyLock<Poles> = LazyLock::new(|| {
    let (low, high) = POLE_RANGE;
    let warped: [f32; POLES] = std::array::from_fn(|k| warp(low * (high / low).powf(k as f32 / (POLES - 1) as f32)));
    let apart = |k: usize| (0..POLES).filter(|&j| j != k).map(|j| warped[j] - warped[k]).product::<f32>();
    Poles {
        feedback: warped.map(|pole| (1.0 - pole) / (1.0 + pole)),
        warped,
        points: std::array::from_fn(|i| warp(*BAND_CENTRES.get(i).unwrap_or_else(|| &OUTER_POINTS[i - BANDS])).powi(2)),
        residue: std::array::from_fn(|k| 1.0 / (apart(k) * (1.0 + warped[k]))),
    }
});

impl Poles {
    /// The weights for eight taps, from their finite, non-negative band energies.
    #[inline(always)]
    pub fn fit<S: Simd>(&self, simd: S, energies: &[Lanes; LANES]) -> [Lanes; LANES] {
        let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        let bands = transpose(simd, energies);
        let mut peak = zero;
        for band in &bands[..BANDS] {
            peak = peak.max(band.load(simd));
        }
        let mut target = [zero; POINTS];
        for band in 0..BANDS {
            target[band] = log2(bands[band].load(simd) / peak.max(f32::MIN_POSITIVE)).max(-DEEPEST);
        }
        for band in 1..BANDS {
            target[band] = target[band].max(target[band - 1] - STEEPEST_FALL);
        }
        for band in (1..BANDS).rev() {
            target[band - 1] = target[band - 1].max(target[band] - STEEPEST_RISE);
        }
        target[BANDS] = target[0] + (target[0] - target[1]).min(6.0 * DECIBEL);
        target[BANDS + 1] = target[BANDS - 1] + (target[BANDS - 1] - target[BANDS - 2]).min(0.0);

        // Loud bands count for more: 10 dB down, an error weighs a fifth less.
        let (mut weight, mut total, mut mean) = ([zero; POINTS], zero, zero);
        for i in 0..POINTS {
            weight[i] = exp2(target[i] * 0.05) * if i < BANDS { 1.0 } else { OUTER_WEIGHT };
            total += weight[i] * weight[i];
            mean += weight[i] * weight[i] * target[i];
        }
        // Each shelf's gain at 0 Hz, then the gain of the whole.
        let mut gains = [zero; LANES];
        gains[POLES] = mean / total;
        let (mut rows, mut errors) = ([[one; LANES]; POINTS], [zero; POINTS]);
        for _ in 0..STEPS {
            let levels = self.levels(simd, &gains, &mut rows);
            for i in 0..POINTS {
                errors[i] = (target[i] - levels[i]) * weight[i];
                for slope in &mut rows[i] {
                    *slope *= weight[i];
                }
            }
            let mut normal = Normal::new(simd);
            normal.add(&rows, &errors);
            for k in 0..POLES {
                normal.matrix[k][k] += total * DAMPING;
            }
            let step = normal.solve();
            let mut longest = f32x8::splat(simd, LONGEST_STEP);
            for change in &step[..POLES] {
                longest = longest.max(change.abs());
            }
            let share = LONGEST_STEP / longest;
            for k in 0..LANES {
                gains[k] += step[k] * share;
            }
        }
        let mut excess = zero;
        for level in &self.levels(simd, &gains, &mut rows)[..BANDS] {
            excess = excess.max(*level - OVERSHOOT);
        }
        self.split(simd, &gains, peak.sqrt() * exp2((gains[POLES] - excess) * 0.5))
    }

    /// The level at each point, and in `slopes` how it changes with each gain.
    #[inline(always)]
    fn levels<S: Simd>(
        &self,
        simd: S,
        gains: &[f32x8<S>; LANES],
        slopes: &mut [[f32x8<S>; LANES]; POINTS],
    ) -> [f32x8<S>; POINTS] {
        let mut levels = [f32x8::splat(simd, 1.0); POINTS];
        for k in 0..POLES {
            let pole = self.warped[k] * self.warped[k];
            let zero = exp2(gains[k]) * pole;
            for i in 0..POINTS {
                let numerator = zero + self.points[i];
                levels[i] *= numerator / (pole + self.points[i]);
                slopes[i][k] = zero / numerator;
            }
        }
        for i in 0..POINTS {
            levels[i] = log2(levels[i]) + gains[POLES];
            slopes[i][POLES] = f32x8::splat(simd, 1.0);
        }
        levels
    }

    /// Partial fractions. A zero that lies on its pole gives a weight of exactly 0, so flat stays flat.
    #[inline(always)]
    fn split<S: Simd>(&self, simd: S, gains: &[f32x8<S>; LANES], amplitude: f32x8<S>) -> [Lanes; LANES] {
        let mut zeros = [amplitude; POLES];
        for k in 0..POLES {
            zeros[k] = exp2(gains[k] * 0.5) * self.warped[k];
        }
        let (mut weights, mut direct) = ([Lanes::ZERO; LANES], amplitude);
        for k in 0..POLES {
            let mut residue = amplitude * self.residue[k];
            for zero in zeros {
                residue *= zero - self.warped[k];
            }
            direct += residue;
            weights[k] = Lanes::of(residue * (1.0 + self.feedback[k]));
        }
        weights[POLES] = Lanes::of(direct);
        transpose(simd, &weights)
    }
}
