//! Fits the ladder's gains to an energy envelope, all bands at once.
//!
//! The first step fits amplitude bin by bin. That is stable, but the square root undercounts spiky bins. So a
//! Gauss-Newton step then fits the backward integral, which decay time and clarity are read from.

use std::sync::LazyLock;

use fearless_simd::{Simd, f32x8, prelude::*};

use super::crossover;
use super::ladder::{RUNGS, decay_rate, decay_time, frames, noise_delay};
use super::lanes::{Lanes, Normal, transpose};
use crate::snapshot::{Envelope, TIME_BINS, bin_start};
use crate::units::{BANDS, Energy, SAMPLE_RATE, Seconds};

/// Leading bins with less than this share of the energy are skipped, which helps slow build-ups.
const LEADING_SHARE: f32 = 1e-3;
/// The latest bin that the ladder can start at (2.5 s).
const LATEST_START: usize = 24;
/// Errors count relative to the energy still to come, down to this share of the total.
const FLOOR: f32 = 5e-4;
/// The envelope has ended once less than this share is still to come.
const END_SHARE: f32 = 1e-4;
/// A rung is used only if the one below it decays in less than so many times the envelope's length. Longer ones would be
/// set against each other to make a short envelope, and swell up after it. But a slow build-up needs them...
const REACH: [f32; 2] = [2.2, 5.0];
/// ...so between those limits, it is this many times as long as half the energy takes to come.
const BUILD_UP_REACH: f32 = 26.0;
/// Bins are compared for this many past the end (over ten times as long), so that no tail is left over.
const BINS_PAST_END: usize = 14;
/// Once less than this share is still to come, a bin is to be silent...
const OVER: f32 = 2e-7;
/// ...and its error counts this much. With less, a second and slower tail comes out from under the first at about
/// -50 dB. With more, T20 suffers.
const HUSH: f32 = 3000.0;
/// Keeps gains from growing large and cancelling.
const RIDGE: f32 = 2e-4;
/// How much the bin-by-bin fit still counts in the second step.
const PRIOR: f32 = 0.08;
/// Seconds of a decay's start that the two lowest octaves lack, as measured: the noise can't fill them any sooner.
const UNFILLED: [f32; 2] = [0.0045, 0.0013];
/// A band with less energy than this (-160 dB) is silent.
const SILENT: f32 = 1e-16;

/// The gain of each rung, by band.
pub(super) type Gains = [Lanes; BANDS];

pub(super) struct Tables {
    /// By first bin, then bin: the square root of each rung's energy there.
    amplitudes: Vec<[[f32; RUNGS]; TIME_BINS]>,
    /// By bin, then band: half the share of the bin's length by which the band comes out late.
    lateness: [Energy; TIME_BINS],
    /// By rung, then band: the share of its amplitude that is left after [`UNFILLED`].
    filled: [Energy; RUNGS],
    /// The integral of the product of two rungs.
    overlaps: [[f32; RUNGS]; RUNGS],
    /// The decay time of the rung below each, in seconds.
    below: [f32; RUNGS],
}

pub(super) static DECAYS: LazyLock<Tables> = LazyLock::new(|| {
    let rates: [f32; RUNGS] = std::array::from_fn(decay_rate);
    let starting_at = |first: usize| {
        let left = |bin: usize, rung: usize| {
            let time = (bin_start(bin).0 - bin_start(first).0).clamp(0.0, frames(rung) as f32 / SAMPLE_RATE as f32);
            (-2.0 * rates[rung] * time).exp()
        };
        // Amplitudes too small to matter are zero, so that their products aren't denormal.
        let root = |energy: f32| if energy > 1e-12 { energy.sqrt() } else { 0.0 };
        std::array::from_fn(|bin| std::array::from_fn(|rung| root(left(bin, rung) - left(bin + 1, rung))))
    };
    Tables {
        amplitudes: (0..=LATEST_START).map(starting_at).collect(),
        lateness: std::array::from_fn(|bin| {
            Energy::from_fn(|band| {
                0.5 * (crossover::delay(band) + noise_delay(band)) / (bin_start(bin + 1).0 - bin_start(bin).0)
            })
        }),
        filled: rates.map(|rate| Energy::from_fn(|band| UNFILLED.get(band).map_or(1.0, |&time| (-rate * time).exp()))),
        overlaps: rates.map(|a| rates.map(|b| 2.0 * (a * b).sqrt() / (a + b))),
        below: std::array::from_fn(|rung| rung.checked_sub(1).map_or(0.0, decay_time)),
    }
});

impl Tables {
    /// How long after the onset the ladder starts, its gains, and the mean energy of the bands.
    /// None if the envelope is silent. Energies that are negative or not finite count as zero.
    #[inline(always)]
    pub fn fit<S: Simd>(&self, simd: S, envelope: &Envelope) -> Option<(Seconds, Gains, f32)> {
        let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        let real = f32x8::from_fn(simd, |lane| lane as f32).simd_lt(BANDS as f32);
        let (mut energy, mut left, mut total) = ([zero; TIME_BINS], [zero; TIME_BINS], zero);
        for bin in (0..TIME_BINS).rev() {
            let given = f32x8::load_array_ref(simd, &envelope[bin].0);
            energy[bin] = (real & given.simd_gt(SILENT * 1e-8) & given.simd_lt(1e12)).select(given, zero);
            total += energy[bin];
            left[bin] = total;
        }
        let audible = total.simd_gt(SILENT);
        if !audible.any_true() {
            return None;
        }
        let scale = audible.select(one / total, zero);
        let (mut first, mut last, mut middle, mut end) = (0, 0, zero, zero);
        // Each band is asked for earlier by as much as it will be late: in two halves, as that is longer than a bin.
        for factor in [scale, one] {
            let mut passed_on = zero;
            for bin in (0..TIME_BINS).rev() {
                let early =
                    if bin == 0 { zero } else { energy[bin] * f32x8::load_array_ref(simd, &self.lateness[bin].0) };
                (energy[bin], left[bin]) = ((energy[bin] - early + passed_on) * factor, (left[bin] - early) * factor);
                passed_on = early;
            }
        }
        for bin in 0..TIME_BINS {
            if bin <= LATEST_START && !(audible & left[bin].simd_lt(1.0 - LEADING_SHARE)).any_true() {
                first = bin;
            }
            middle = left[bin].simd_gt(0.5).select(f32x8::splat(simd, bin_start(bin).0), middle);
            let sounding = left[bin].simd_gt(END_SHARE);
            end = sounding.select(f32x8::splat(simd, bin_start(bin + 1).0), end);
            last = if sounding.any_true() { bin } else { last };
        }
        let bins = first..(last + 1 + BINS_PAST_END).min(TIME_BINS);
        let amplitudes = &self.amplitudes[first];
        let (mut allowed, start) = ([zero; RUNGS], bin_start(first).0);
        let reach = ((middle - start) * BUILD_UP_REACH).max((end - start) * REACH[0]).min((end - start) * REACH[1]);
        for (allowed, below) in allowed.iter_mut().zip(self.below) {
            *allowed = reach.simd_gt(below).select(one, zero);
        }

        let (mut rows, mut targets, mut weights) = ([[zero; RUNGS]; TIME_BINS], [zero; TIME_BINS], [zero; TIME_BINS]);
        for bin in bins.clone() {
            // The powers, 3/8 and 7/8, trade the early bins (clarity) against the late (decay time).
            let inverse = one / (left[bin] + FLOOR);
            let half = inverse.sqrt();
            let eighth = half.sqrt().sqrt();
            let (prior, hush) = (half / eighth, f32x8::splat(simd, HUSH * OVER) / (left[bin].max(zero) + OVER));
            let weight = (prior * prior * PRIOR + hush).sqrt();
            weights[bin] = inverse / eighth;
            targets[bin] = energy[bin].sqrt() * weight;
            for rung in 0..RUNGS {
                rows[bin][rung] = weight * allowed[rung] * amplitudes[bin][rung];
            }
        }
        let mut normal = Normal::new(simd);
        normal.add(&rows[bins.clone()], &targets[bins.clone()]);
        let gains = solve(normal);
        let (mut slopes, mut rendered) = ([zero; RUNGS], zero);
        for bin in bins.clone().rev() {
            let mut amplitude = zero;
            for rung in 0..RUNGS {
                amplitude = gains[rung].mul_add(amplitudes[bin][rung], amplitude);
            }
            rendered = amplitude.mul_add(amplitude, rendered);
            targets[bin] = (left[bin] + rendered) * 0.5 * weights[bin];
            for rung in 0..RUNGS {
                slopes[rung] = amplitude.mul_add(amplitudes[bin][rung], slopes[rung]);
                rows[bin][rung] = slopes[rung] * weights[bin] * allowed[rung];
            }
        }
        normal.add(&rows[bins.clone()], &targets[bins.clone()]);
        let gains = solve(normal);

        let (mut heard, mut rendered) = (gains, zero);
        for rung in 0..RUNGS {
            heard[rung] = gains[rung] * f32x8::load_array_ref(simd, &self.filled[rung].0);
        }
        for (gain, overlaps) in heard.iter().zip(&self.overlaps) {
            let mut sum = zero;
            for (other, &overlap) in heard.iter().zip(overlaps) {
                sum = other.mul_add(overlap, sum);
            }
            rendered = gain.mul_add(sum, rendered);
        }
        let (fitted, level) = (audible & rendered.simd_gt(1e-6) & rendered.is_finite(), (total / rendered).sqrt());
        let mut by_rung = [Lanes::ZERO; RUNGS];
        for rung in 0..RUNGS {
            by_rung[rung] = Lanes::of(fitted.select(gains[rung] * level, zero));
        }
        let [by_band @ .., _] = transpose(simd, &by_rung);
        Some((bin_start(first), by_band, Energy(total.to_array()).mean()))
    }
}

/// Solves with the ridge, and with a little more on the diagonal to outweigh rounding.
#[inline(always)]
fn solve<S: Simd>(mut normal: Normal<S>) -> [f32x8<S>; RUNGS] {
    for rung in 0..RUNGS {
        normal.matrix[rung][rung] = normal.matrix[rung][rung].mul_add(1.0 + 1e-6, RIDGE * PRIOR);
    }
    normal.solve()
}
