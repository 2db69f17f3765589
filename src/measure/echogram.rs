//! A response as energy by octave and millisecond, and its backward integral.

use std::cell::RefCell;
use std::f32::consts::FRAC_PI_2;

use realfft::RealFftPlanner;
use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

use crate::units::{BAND_CENTRES, BANDS, Energy, SAMPLE_RATE};

/// Seconds in one step of an [`Echogram`].
pub const STEP: f32 = 0.001;
const STEP_FRAMES: usize = SAMPLE_RATE as usize / 1000;
/// Octaves over which one filter hands over to the next. Sharper ones would ring for longer.
const CROSSOVER: f32 = 0.4;
/// Octaves from a filter's centre to where it passes nothing.
const REACH: f32 = 0.5 + 0.5 * CROSSOVER;
/// Steps of silence after a response, so that the filters' ringing doesn't wrap round.
const PADDING: usize = 512;
/// ISO 3382: a response starts where it first comes within 20 dB of its peak.
const ONSET: f32 = 0.01;

thread_local! {
    /// Planning costs more than transforming, and one call's responses are all of one length.
    static PLANNERS: RefCell<(RealFftPlanner<f32>, FftPlanner<f32>)> = (RealFftPlanner::new(), FftPlanner::new()).into();
}

/// What arrives in each [`STEP`] after emission. A source 1 m away in the free field sums to 1 in every band.
#[derive(Clone, Debug)]
pub struct Echogram {
    /// By step.
    pub steps: Vec<Energy>,
    /// The step in which the sound starts.
    pub start: usize,
}

/// The first of some energies that is near their peak.
fn onset(energies: impl Iterator<Item = f32> + Clone) -> usize {
    let peak = energies.clone().fold(0.0, f32::max);
    energies.take_while(|&energy| energy < ONSET * peak).count()
}

impl Echogram {
    /// What [`Self::of_response`] would find in sound that has these energies by band and step. Its filters overlap,
    /// as all do, so a band that dies quickly takes on a little of a neighbour's longer decay.
    pub fn of_energies(mut steps: Vec<Energy>) -> Self {
        let [below, own, above] = overlap();
        for step in &mut steps {
            let neighbours =
                |band: usize| below * step[band.saturating_sub(1)] + above * step[(band + 1).min(BANDS - 1)];
            *step = Energy::from_fn(|band| own * step[band] + neighbours(band));
        }
        Self { start: onset(steps.iter().map(Energy::mean)), steps }
    }

    /// Puts one channel of an impulse response through zero-phase octave filters.
    pub fn of_response(samples: impl IntoIterator<Item = f32>) -> Self {
        let mut signal = Vec::from_iter(samples);
        let start = onset(signal.chunks(STEP_FRAMES).map(|step| step.iter().map(|sample| sample * sample).sum()));
        let mut steps = vec![Energy::ZERO; signal.len().div_ceil(STEP_FRAMES)];
        let padded = (steps.len() + PADDING).next_multiple_of(PADDING);
        signal.resize(padded * STEP_FRAMES, 0.0);
        PLANNERS.with_borrow_mut(|(real, complex)| {
            let forward = real.plan_fft_forward(signal.len());
            let mut spectrum = forward.make_output_vec();
            forward.process(&mut signal, &mut spectrum).expect("the lengths are the plan's");
            for (band, centre) in BAND_CENTRES.into_iter().enumerate() {
                // An octave's own bins give its envelope, at a rate that is only as high as it is wide.
                let (mut envelope, passed) = octave(&spectrum, centre * padded as f32 * STEP);
                let each = envelope.len().div_ceil(padded);
                envelope.resize(each * padded, Complex32::ZERO);
                complex.plan_fft_inverse(envelope.len()).process(&mut envelope);
                let scale = (passed * envelope.len() as f32).recip();
                // What the filter rings before the moment of emission has wrapped to the end.
                let early = envelope.len() - each * PADDING / 2;
                let energy = |part: &[Complex32]| scale * part.iter().map(Complex32::norm_sqr).sum::<f32>();
                steps.iter_mut().zip(envelope.chunks(each)).for_each(|(step, part)| step[band] = energy(part));
                steps.iter_mut().take(1).for_each(|first| first[band] += energy(&envelope[early..]));
            }
        });
        Self { steps, start }
    }

    /// Schroeder's integral: a band's energy from each step on. One more value ends it: an estimate of what came
    /// after the last step, had the decay gone on as in the last fifth.
    pub fn remaining(&self, band: usize) -> Vec<f32> {
        let sum = |part: &[Energy]| part.iter().map(|step| f64::from(step[band])).sum::<f64>();
        let mut tenths = self.steps.rchunks(self.steps.len().div_ceil(10).max(1)).map(sum);
        let (last, before) = (tenths.next().unwrap_or(0.0), tenths.next().unwrap_or(0.0));
        // `min` also turns the NaN of a silent end into a number.
        let ratio = (last / before).min(0.95);
        let mut rest = last * ratio / (1.0 - ratio);
        let mut remaining = vec![rest as f32; self.steps.len() + 1];
        for (remaining, step) in remaining.iter_mut().zip(&self.steps).rev() {
            rest += f64::from(step[band]);
            *remaining = rest as f32;
        }
        remaining
    }
}

/// A filter's gain some octaves from its centre. Its square and its neighbour's sum to 1, and it has no kink to ring from.
fn gain(octaves: f32) -> f32 {
    let inside = (REACH - octaves.abs()) / CROSSOVER;
    if inside < 1.0 { (FRAC_PI_2 * (FRAC_PI_2 * inside.max(0.0)).sin().powi(2)).sin() } else { 1.0 }
}

/// The filtered bins of the octave round bin `centre`, and the energy that the filter passes of a flat spectrum.
fn octave(spectrum: &[Complex32], centre: f32) -> (Vec<Complex32>, f32) {
    let mut passed = 0.0;
    let filtered = ((centre / REACH.exp2()) as usize..=(centre * REACH.exp2()) as usize).map(|bin| {
        let gain = gain((bin as f32 / centre).log2());
        passed += gain * gain;
        spectrum[bin] * gain
    });
    (filtered.collect(), passed)
}

/// The shares of what a filter passes of a flat spectrum that lie in the octave below its own, in it, and above it.
fn overlap() -> [f32; 3] {
    let passed = [-1.5, -0.5, 0.5].map(|edge| {
        let points = (0..200).map(|point| edge + (point as f32 + 0.5) / 200.0);
        points.map(|octaves| gain(octaves).powi(2) * octaves.exp2()).sum::<f32>()
    });
    passed.map(|part| part / passed.iter().sum::<f32>())
}
