//! Reads a signal at another speed, through a windowed sinc of eight points.

use std::f64::consts::PI;
use std::sync::LazyLock;

use fearless_simd::{Simd, f32x8, prelude::*};

use super::lanes::{LANES, Lanes, zip_halves};

/// How many of the points lie before the sample that a position is in.
pub(super) const BEFORE: i64 = 3;
/// Places between two samples that have a filter. Taking the nearest leaves an error 70 dB down at 4 kHz.
const PHASES: usize = 512;
/// Kaiser's parameter, which puts images 60 dB down up to a quarter of the signal's rate.
const KAISER: f64 = 6.2;

pub(super) struct Sinc([Lanes; PHASES]);

pub(super) static SINC: LazyLock<Sinc> = LazyLock::new(|| {
    let bessel = |x: f64| (1..20).rev().fold(1.0, |sum, k| 1.0 + sum * (x / (2.0 * f64::from(k))).powi(2));
    let filter = |phase: usize| {
        let weights: [f64; LANES] = std::array::from_fn(|point| {
            let away = point as f64 - BEFORE as f64 - phase as f64 / PHASES as f64;
            let sinc = if away == 0.0 { 1.0 } else { (PI * away).sin() / (PI * away) };
            sinc * bessel(KAISER * (1.0 - (away / 4.0).powi(2)).sqrt())
        });
        Lanes(weights.map(|weight| (weight / weights.iter().sum::<f64>()) as f32))
    };
    Sinc(std::array::from_fn(filter))
});

/// How many points some frames need, from [`BEFORE`] their first sample on.
#[inline(always)]
pub(super) fn points(fraction: f64, step: f64, frames: usize) -> usize {
    (fraction + step * frames as f64) as usize + LANES + 1
}

impl Sinc {
    /// Fills `out` from its [`points`], starting `fraction` past a sample and going by steps of `step` samples.
    #[inline(always)]
    pub fn resample<S: Simd>(&self, simd: S, points: &[f32], (fraction, step): (f64, f64), out: &mut [Lanes]) {
        const POINT: u32 = 32;
        let fixed = |samples: f64| (samples * (1u64 << POINT) as f64) as u64;
        // Half a phase is added once, so that cutting off rounds to the nearest.
        let (mut place, step) = (fixed(fraction + 0.5 / PHASES as f64), fixed(step));
        let end = step.checked_mul((out.len() * LANES) as u64).and_then(|span| span.checked_add(place));
        if end.is_none_or(|end| (end >> POINT) + LANES as u64 > points.len() as u64) {
            return;
        }
        for out in out {
            let mut sums = [f32x8::splat(simd, 0.0); LANES];
            for sum in &mut sums {
                let first = (place >> POINT) as usize;
                // SAFETY: `place` only grows, and stays short of `end`, which has eight points after it.
                let points = unsafe { points.get_unchecked(first..first + LANES) };
                let phase = place as u32 >> (POINT - PHASES.ilog2());
                *sum = f32x8::from_slice(simd, points) * self.0[phase as usize].load(simd);
                place += step;
            }
            // Each vector's sum ends in a lane of its own.
            let first = fold(fold(sums[0], sums[2]), fold(sums[1], sums[3])).split();
            let second = fold(fold(sums[4], sums[6]), fold(sums[5], sums[7])).split();
            *out = Lanes::of((first.0 + first.1).combine(second.0 + second.1));
        }
    }
}

#[inline(always)]
fn fold<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    let [low, high] = zip_halves(a, b);
    low + high
}
