//! Makes an arrival as wide as its source looks.
//!
//! The source is a cap of the sphere round the listener. A cap's higher harmonics are weaker than a point's, and what
//! each order loses is put back as a decorrelated copy in each of its channels. So every order keeps its energy, and
//! a source that surrounds the listener is a diffuse field and not a voice in the middle of the head.

use fearless_simd::{Simd, prelude::*};

use super::BLOCK;
use super::lanes::{LANES, Lanes, floats_mut};
use super::layout::{Layout, MIX_CHANNELS, Pan};
use super::taps::Mix;

/// The ambisonic orders above the zeroth, which a width leaves alone.
const ORDERS: usize = 3;
/// The width of a source that looks 2° across. A narrower one is rendered as a point.
const LEAST_WIDTH: f32 = 7.6e-5;
/// Frames that each channel's lines may hold: a plain delay, then three all-passes. Together they spread a click over
/// about 20 ms, which decorrelates the lowest octaves and is too short to be heard as a room.
const LINES: [std::ops::Range<usize>; 4] = [24..240, 41..113, 113..251, 251..431];
const FEEDBACK: f32 = 0.5;
/// Blocks after its last input until a diffuser has fallen by 120 dB, and is cleared before it turns denormal.
const RINGING: u8 = 36;
/// Amplitudes under the first count as silence. The second keeps the lines finite.
const AMPLITUDES: [f32; 2] = [1e-12, 1e20];

/// What a source's width leaves for the diffusers, as an amplitude for each order's channels.
pub(super) type Diffused = [f32; ORDERS];

/// The share of all directions that a ball covers: a half at its surface, and from there up to 1 at its middle.
pub(crate) fn width(radius: f32, distance: f32) -> f32 {
    if radius == 0.0 {
        return 0.0;
    }
    let sine = radius / distance;
    let width = if sine < 1.0 { 0.5 - 0.5 * (1.0 - sine * sine).sqrt() } else { 1.0 - 0.5 / sine };
    if width < LEAST_WIDTH { 0.0 } else { width }
}

/// Widens a point's pan.
pub(super) fn widen(layout: Layout, pan: &mut Pan, width: f32) -> Diffused {
    let gains = floats_mut(pan);
    if !layout.is_ambisonic() {
        let speakers = layout.speakers().count() as f32;
        for channel in layout.speakers() {
            gains[channel] = ((1.0 - width) * gains[channel].powi(2) + width / speakers).sqrt();
        }
        return [0.0; ORDERS];
    }
    // The means of the Legendre polynomials over the cap.
    let (cosine, first) = (1.0 - 2.0 * width, 1.0 - width);
    let means = [first, first * cosine, first * (5.0 * cosine * cosine - 1.0) / 4.0];
    std::array::from_fn(|index| {
        let order = index + 1;
        gains[order * order..][..2 * order + 1].iter_mut().for_each(|gain| *gain *= means[index]);
        ((1.0 - means[index].powi(2)).max(0.0) / (2 * order + 1) as f32).sqrt()
    })
}

struct Line {
    samples: Vec<f32>,
    at: usize,
}

impl Line {
    /// An all-pass, or a plain delay if there is no feedback.
    #[inline(always)]
    fn pass(&mut self, mut signal: &mut [f32], feedback: f32) {
        while !signal.is_empty() {
            let (part, rest) = signal.split_at_mut(signal.len().min(self.samples.len() - self.at));
            for (sample, held) in part.iter_mut().zip(&mut self.samples[self.at..]) {
                let fed = *sample + feedback * *held;
                (*sample, *held) = (*held - feedback * fed, fed);
            }
            (self.at, signal) = ((self.at + part.len()) % self.samples.len(), rest);
        }
    }
}

/// Decorrelates what all wide arrivals have left for it, once for each channel.
pub(super) struct Diffuser {
    /// For each order, a sum for each lane of taps.
    inputs: [[Lanes; BLOCK]; ORDERS],
    fed: bool,
    /// Blocks until it is silent.
    ringing: u8,
    /// For each channel but the first.
    lines: Vec<[Line; LINES.len()]>,
}

impl Diffuser {
    pub fn new(layout: Layout) -> Self {
        let channels = if layout.is_ambisonic() { layout.mix_channels() } else { 1 };
        // Each stage deals its lengths out evenly among the channels, in an order of its own.
        let line = |channel: usize, stage: usize| {
            let rank = channel * [7, 3, 11, 5][stage] % MIX_CHANNELS;
            Line { samples: vec![0.0; LINES[stage].start + LINES[stage].len() * rank / MIX_CHANNELS], at: 0 }
        };
        let lines = (1..channels).map(|channel| std::array::from_fn(|stage| line(channel, stage))).collect();
        Self { inputs: [[Lanes::ZERO; BLOCK]; ORDERS], fed: false, ringing: 0, lines }
    }

    /// Takes eight taps' signals, with their amplitudes before and after the block.
    #[inline(always)]
    pub fn feed<S: Simd>(&mut self, simd: S, signals: &[Lanes; BLOCK], amplitudes: &[[Diffused; 2]; LANES]) {
        self.fed = true;
        for (order, inputs) in self.inputs.iter_mut().enumerate() {
            let [from, to] = [0, 1].map(|end| Lanes(amplitudes.map(|lane| lane[end][order])));
            let (from, change) = (from.load(simd), (to.load(simd) - from.load(simd)) * (1.0 / BLOCK as f32));
            for (frame, (sum, signal)) in inputs.iter_mut().zip(signals).enumerate() {
                let gain = change.mul_add((frame + 1) as f32, from);
                *sum = Lanes::of(gain.mul_add(signal.load(simd), sum.load(simd)));
            }
        }
    }

    /// Adds the block's sound to the mix. Returns false if there is none.
    #[inline(always)]
    pub fn finish(&mut self, mix: &mut Mix) -> bool {
        if !std::mem::take(&mut self.fed) && self.ringing == 0 {
            return false;
        }
        let mut orders = [[0.0; BLOCK]; ORDERS];
        for (sample, lanes) in orders.as_flattened_mut().iter_mut().zip(self.inputs.as_flattened_mut()) {
            let sum: f32 = std::mem::take(lanes).0.iter().sum();
            *sample = if (AMPLITUDES[0]..AMPLITUDES[1]).contains(&sum.abs()) { sum } else { 0.0 };
        }
        let silent = orders.as_flattened().iter().all(|&sample| sample == 0.0);
        self.ringing = if silent { self.ringing.saturating_sub(1) } else { RINGING };
        if self.ringing == 0 {
            self.lines.as_flattened_mut().iter_mut().for_each(|line| line.samples.fill(0.0));
            return false;
        }
        for (channel, lines) in (1usize..).zip(&mut self.lines) {
            let mut signal = orders[channel.isqrt() - 1];
            for (stage, line) in lines.iter_mut().enumerate() {
                line.pass(&mut signal, if stage == 0 { 0.0 } else { FEEDBACK });
            }
            for (sum, sample) in mix[channel / LANES].iter_mut().zip(signal) {
                sum.0[channel % LANES] += sample;
            }
        }
        true
    }
}
