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
/// Points that are fetched at a time: enough for eight frames at the greatest step, which is 32.
const ROOM: usize = 288;

pub(super) struct Sinc(Vec<Lanes>);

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
    Sinc((0..=PHASES).map(filter).collect())
});

impl Sinc {
    /// Fills `out`, a whole number of vectors long, from `fraction` past a sample and by steps of `step` samples.
    /// `fetch` writes points, given how far they start after the first that is needed.
    #[inline(always)]
    pub fn resample<S: Simd>(
        &self,
        simd: S,
        fraction: f64,
        step: f64,
        out: &mut [f32],
        mut fetch: impl FnMut(i64, &mut [f32]),
    ) {
        const POINT: u32 = 32;
        let fixed = |samples: f64| (samples * (1u64 << POINT) as f64) as u64;
        let (mut place, step, mut room) = (fixed(fraction), fixed(step), [0.0; ROOM]);
        let at_once = ((((ROOM - 2 * LANES) as u64) << POINT) / step.max(1)) as usize / LANES * LANES;
        for out in out.chunks_mut(at_once.max(LANES)) {
            let first = place >> POINT;
            let needed = ((place + step * out.len() as u64) >> POINT) - first + LANES as u64;
            fetch(first as i64, &mut room[..(needed as usize).min(ROOM)]);
            for out in out.as_chunks_mut::<LANES>().0 {
                let mut sums = [f32x8::splat(simd, 0.0); LANES];
                for sum in &mut sums {
                    let points = &room[(((place >> POINT) - first) as usize).min(ROOM - LANES)..][..LANES];
                    let phase = (u64::from(place as u32) * PHASES as u64 + (1 << (POINT - 1))) >> POINT;
                    *sum = f32x8::from_slice(simd, points) * self.0[phase as usize].load(simd);
                    place += step;
                }
                // Each vector's sum ends in a lane of its own.
                let first = fold(fold(sums[0], sums[2]), fold(sums[1], sums[3])).split();
                let second = fold(fold(sums[4], sums[6]), fold(sums[5], sums[7])).split();
                *out = (first.0 + first.1).combine(second.0 + second.1).to_array();
            }
        }
    }
}

#[inline(always)]
fn fold<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    let [low, high] = zip_halves(a, b);
    low + high
}
