//! Designs the filters that take third-order ambisonics, and a diffuse field, to two ears.
//!
//! Magnitude least squares (Schörkhuber, Zaunschirm and Höldrich, 2018): below a cut-off the filters fit the measured
//! responses; above it, where sixteen channels can't follow the phase, they fit only the magnitudes.

use std::f32::consts::{PI, TAU};

use glam::Vec3;
use realfft::RealFftPlanner;
use rustfft::num_complex::Complex32;

use super::BLOCK;
use super::layout::{MIX_CHANNELS, harmonics};

/// The ambisonic channels, then the diffuse field's two noises.
pub(super) const INPUTS: usize = MIX_CHANNELS + 2;
/// The length of the transforms. A bin is 93.75 Hz.
const SIZE: usize = 2 * BLOCK;
const BINS: usize = SIZE / 2 + 1;
/// Directions in the even grid that is fitted. On so many, projection is as good as least squares.
const GRID: usize = 900;
/// From this bin on (1.6 kHz), phase is let go. Hearing doesn't use it between the ears up there.
const CUT_OFF: usize = 17;
/// Below this bin (280 Hz), measuring loudspeakers give out, so the responses are extrapolated.
const LOWEST: usize = 3;
/// From this bin on (17 kHz) they give out too, and equalisation stops following them down.
const HIGHEST: usize = 180;
/// When sound from the front reaches the ears, in frames (0.8 ms). The nearer ear hears a side earlier.
const LATENCY: usize = 40;
/// Frames of a measurement that are kept before the set's earliest onset.
const LEAD: usize = 16;
/// How much more a step to the side counts than others, in finding the nearest measurement. So where there are none,
/// as under the head, one with the same time difference between the ears stands in.
const SIDEWAYS: f32 = 3.0;

/// Both ears' responses to one direction, at the renderer's rate.
pub(super) struct Measurement {
    /// In the head's axes.
    pub direction: Vec3,
    pub responses: [Vec<f32>; 2],
    /// To be added to the responses, in frames.
    pub delays: [f32; 2],
}

type Spectrum = [Complex32; BINS];

/// Each ear's response to each of the [`INPUTS`].
pub(super) fn design(measured: &[Measurement]) -> [Vec<Vec<f32>>; 2] {
    let grid: Vec<Vec3> = (0..GRID).map(spiral).collect();
    let mut targets = spectra(measured, grid.iter().copied().chain([Vec3::NEG_Z]));
    let front = targets.split_off(GRID)[0];
    equalise(&mut targets, &front);

    let basis: Vec<_> = grid.into_iter().map(harmonics).collect();
    let mut filters = [0, 1].map(|ear| fit(&basis, &targets, ear));
    for bin in 0..BINS {
        // The two noises are the sum and the difference of the ears, in the proportion that gives their coherence.
        let mean = |of: fn(Complex32, Complex32) -> Complex32| {
            targets.iter().map(|[left, right]| of(left[bin], right[bin]).norm_sqr()).sum::<f32>()
        };
        let (sum, difference) = (mean(|left, right| left + right), mean(|left, right| left - right));
        let scale = (sum + difference).max(f32::MIN_POSITIVE).recip();
        let (sum, difference) = (Complex32::from((sum * scale).sqrt()), Complex32::from((difference * scale).sqrt()));
        (filters[0][MIX_CHANNELS][bin], filters[0][MIX_CHANNELS + 1][bin]) = (sum, difference);
        (filters[1][MIX_CHANNELS][bin], filters[1][MIX_CHANNELS + 1][bin]) = (sum, -difference);
    }
    let inverse = RealFftPlanner::new().plan_fft_inverse(SIZE);
    let response = |mut spectrum: Spectrum| {
        (spectrum[0].im, spectrum[BINS - 1].im) = (0.0, 0.0);
        let mut taps = inverse.make_output_vec();
        inverse.process(&mut spectrum, &mut taps).expect("the lengths match, and the first and last bins are real");
        taps.rotate_right(LATENCY);
        (0..BLOCK).map(|frame| taps[frame] * taper(frame, LATENCY / 4) / SIZE as f32).collect()
    };
    filters.map(|spectra| spectra.into_iter().map(response).collect())
}

/// A Fibonacci spiral's point.
fn spiral(index: usize) -> Vec3 {
    let height = 1.0 - (2 * index + 1) as f32 / GRID as f32;
    let (sine, cosine) = (index as f32 * PI * (3.0 - 5f32.sqrt())).sin_cos();
    Vec3::new(cosine, 0.0, sine) * (1.0 - height * height).sqrt() + Vec3::Y * height
}

/// A window of one block, which rises over `rise` frames and falls over the last half.
fn taper(frame: usize, rise: usize) -> f32 {
    let height = ((frame + 1) as f32 / (rise + 1) as f32).min(2.0 * (BLOCK - frame) as f32 / BLOCK as f32).min(1.0);
    (height * PI / 2.0).sin().powi(2)
}

/// The spectra of the measurements nearest to these directions.
fn spectra(measured: &[Measurement], directions: impl Iterator<Item = Vec3>) -> Vec<[Spectrum; 2]> {
    let responses = || measured.iter().flat_map(|measurement| &measurement.responses);
    let peak = responses().flatten().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
    let onset = responses().filter_map(|taps| taps.iter().position(|sample| sample.abs() > 0.05 * peak)).min();
    let start = onset.unwrap_or(0).saturating_sub(LEAD);
    let window: [f32; BLOCK] = std::array::from_fn(|frame| taper(frame, 0) / peak);
    let forward = RealFftPlanner::new().plan_fft_forward(SIZE);
    let nearest = |direction: Vec3| {
        let distance = |to: &Measurement| ((to.direction - direction) * Vec3::new(SIDEWAYS, 1.0, 1.0)).length_squared();
        let nearest = measured.iter().min_by_key(|to| distance(to).to_bits()).expect("a set has measurements");
        [0, 1].map(|ear| {
            let (mut taps, mut spectrum) = ([0.0; SIZE], [Complex32::ZERO; BINS]);
            for ((tap, sample), height) in taps.iter_mut().zip(&nearest.responses[ear][start..]).zip(window) {
                *tap = sample * height;
            }
            forward.process(&mut taps, &mut spectrum).expect("the lengths match");
            let step = Complex32::cis(-TAU * nearest.delays[ear] / SIZE as f32);
            // Higher bins' phases aren't used.
            (0..CUT_OFF).for_each(|bin| spectrum[bin] *= step.powu(bin as u32));
            spectrum
        })
    };
    directions.map(nearest).collect()
}

/// Takes out what all directions share, which is the measuring chain and the ear canal: the diffuse field's level,
/// over a third of an octave, and the phase of the front.
fn equalise(targets: &mut [[Spectrum; 2]], front: &[Spectrum; 2]) {
    let power = |bin: usize| targets.iter().flatten().map(|ear| ear[bin].norm_sqr()).sum::<f32>() / (2 * GRID) as f32;
    let powers: [f32; BINS] = std::array::from_fn(power);
    for bin in LOWEST..BINS {
        let centre = bin.min(HIGHEST);
        let near = &powers[centre - centre / 9..=centre + centre / 9];
        let level = (near.iter().sum::<f32>() / near.len() as f32).max(1e-12).sqrt();
        let correction = Complex32::from_polar(level.recip(), -(front[0][bin] + front[1][bin]).arg());
        targets.iter_mut().flatten().for_each(|ear| ear[bin] *= correction);
    }
    for ear in targets.iter_mut().flatten() {
        ear[0] = Complex32::ONE;
        (1..LOWEST).for_each(|bin| ear[bin] = ear[LOWEST].powf(bin as f32 / LOWEST as f32));
    }
}

/// One ear's filters. Those for the noises are left zero.
fn fit(basis: &[[f32; MIX_CHANNELS]], targets: &[[Spectrum; 2]], ear: usize) -> Vec<Spectrum> {
    let mut filters = vec![[Complex32::ZERO; BINS]; INPUTS];
    // The mean square of an SN3D harmonic is one over this.
    let norms: [f32; MIX_CHANNELS] = std::array::from_fn(|channel| (2 * channel.isqrt() + 1) as f32);
    let mut last = [Complex32::ZERO; MIX_CHANNELS];
    for bin in 0..BINS {
        let (mut sums, mut wanted) = ([Complex32::ZERO; MIX_CHANNELS], 0.0);
        for (harmonics, target) in basis.iter().zip(targets) {
            let mut target = target[ear][bin];
            wanted += target.norm_sqr() / GRID as f32;
            if bin >= CUT_OFF {
                let below: Complex32 = last.iter().zip(harmonics).map(|(gain, harmonic)| gain * harmonic).sum();
                target = below * (target.norm_sqr() / below.norm_sqr().max(1e-20)).sqrt();
            }
            sums.iter_mut().zip(harmonics).for_each(|(sum, harmonic)| *sum += target * harmonic);
        }
        last = std::array::from_fn(|channel| sums[channel] * norms[channel] / GRID as f32);
        // What the order can't hold is lost energy. Giving it back keeps the diffuse field's colour.
        let got: f32 = last.iter().zip(norms).map(|(gain, norm)| gain.norm_sqr() / norm).sum();
        filters.iter_mut().zip(last).for_each(|(filter, gain)| filter[bin] = gain * (wanted / got.max(1e-20)).sqrt());
    }
    filters
}
