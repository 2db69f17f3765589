//! The ladder of decays that all reverberation shares: one noise under eight fixed envelopes.

use std::f32::consts::{LN_10, SQRT_2, TAU};
use std::sync::OnceLock;

use realfft::RealFftPlanner;
use rustfft::{FftPlanner, num_complex::Complex32};

use super::convolver::Filter;
use super::lanes::LANES;
use crate::units::{BAND_CENTRES, SAMPLE_RATE};

/// How many decays there are.
pub(super) const RUNGS: usize = LANES;
/// The shortest and longest decay's time to fall 60 dB, in seconds. Mixtures reach a little past both.
const DECAY_RANGE: (f32, f32) = (0.11, 7.5);
/// A rung ends when it has fallen this far, in decibels.
const CUT: f32 = 70.0;
/// How many independent noises there are.
pub(super) const NOISES: usize = 7;
/// A noise's period in frames, which is longer than the longest rung.
const NOISE_FRAMES: usize = 1 << 19;
/// The noise's half-octave bands have edges at this many hertz times powers of √2, as the octave bands do.
const LOWEST_EDGE: f32 = 31.25;

/// A rung's time to fall 60 dB, in seconds.
pub(super) fn decay_time(rung: usize) -> f32 {
    let (short, long) = DECAY_RANGE;
    short * (long / short).powf(rung as f32 / (RUNGS - 1) as f32)
}

/// The rate at which a rung's amplitude falls, in nepers a second.
pub(super) fn decay_rate(rung: usize) -> f32 {
    3.0 * LN_10 / decay_time(rung)
}

/// The seconds by which a band's noise is slow to start: a quarter of the time between its half octaves' samples,
/// since the onset cuts off what would come before the first.
pub(super) fn noise_delay(band: usize) -> f32 {
    0.25 / (0.5 * BAND_CENTRES[band] / SQRT_2)
}

pub(super) fn frames(rung: usize) -> usize {
    (decay_time(rung) * CUT / 60.0 * SAMPLE_RATE as f32) as usize
}

/// The rungs made of one noise, each with unit energy. They are built once for the whole process.
pub(super) fn filters(noise: usize) -> &'static [Filter] {
    static BUILT: [OnceLock<Vec<Filter>>; NOISES] = [const { OnceLock::new() }; NOISES];
    BUILT[noise].get_or_init(|| {
        let noise = flat_noise(noise as u64);
        let rung = |rung| {
            let rate = f64::from(decay_rate(rung)) / f64::from(SAMPLE_RATE);
            let (mut amplitude, step) = ((2.0 * rate).sqrt() / (-rate).exp(), (-rate).exp());
            let enveloped = noise[..frames(rung)].iter().map(|sample| {
                amplitude *= step;
                sample * amplitude as f32
            });
            Filter::new(&enveloped.collect::<Vec<_>>())
        };
        (0..RUNGS).map(rung).collect()
    })
}

/// White noise of unit power that keeps that power in every half octave from moment to moment.
///
/// Plain noise has so few degrees of freedom in a low octave that a decay made of it is decibels off. Here each
/// band is a critically sampled sequence of unit modulus and random phase.
fn flat_noise(seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let phasors: Vec<Complex32> = (0..256).map(|i| Complex32::cis(TAU * (i as f32 + 0.5) / 256.0)).collect();
    let mut planner = FftPlanner::new();
    let mut spectrum = vec![Complex32::ZERO; NOISE_FRAMES / 2 + 1];
    let (mut low, mut edge) = (1, LOWEST_EDGE * NOISE_FRAMES as f32 / SAMPLE_RATE as f32);
    while low < NOISE_FRAMES / 2 {
        let width = quick_length(edge as usize - low);
        let mut band: Vec<Complex32> = (0..width).map(|_| phasors[usize::from(random.u8(..))]).collect();
        planner.plan_fft_forward(width).process(&mut band);
        // The sequence's samples sit half a step late, so that the one at the onset isn't cut in two.
        let (mut turn, step) = (rustfft::num_complex::Complex64::ONE, -std::f64::consts::PI / width as f64);
        let (step, scale) = (rustfft::num_complex::Complex64::cis(step), ((width * NOISE_FRAMES) as f32).sqrt());
        for (bin, value) in spectrum[low..NOISE_FRAMES / 2].iter_mut().zip(band) {
            *bin = value * Complex32::new(turn.re as f32, turn.im as f32) / scale;
            turn *= step;
        }
        (low, edge) = (low + width, edge * SQRT_2);
    }
    let mut noise = vec![0.0; NOISE_FRAMES];
    RealFftPlanner::new()
        .plan_fft_inverse(NOISE_FRAMES)
        .process(&mut spectrum, &mut noise)
        .expect("the lengths match, and the first and last bins are zero");
    noise
}

/// The first length from `least` on that has no prime factor over 7.
fn quick_length(least: usize) -> usize {
    let without = |mut n: usize, factor: usize| {
        while n.is_multiple_of(factor) {
            n /= factor;
        }
        n
    };
    (least..).find(|&n| [2, 3, 5, 7].into_iter().fold(n, without) == 1).unwrap_or(least)
}
