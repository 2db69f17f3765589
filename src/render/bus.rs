//! One bus of reverberation: sends in, by band and rung, and a tail out for each of its noises.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::BLOCK;
use super::convolver::{Convolver, Filter, Row, SILENCE, Transforms};
use super::crossover::{Bands, Crossover};
use super::decay::Gains;
use super::ladder::{self, RUNGS};
use super::lanes::{Lanes, floats, floats_mut};
use super::taps::into_rows;
use crate::units::BANDS;

/// Sends that a bus gathers before it adds them up: as many as keep the work in the first-level cache.
const BATCH: usize = 16;
/// Blocks by which each bus's cycle is ahead of the last one's, so that their long transforms don't coincide.
const STAGGER: usize = 23;

/// Working memory that the buses use in turn.
pub(super) struct Workshop {
    rungs: [Row; RUNGS],
    transforms: Transforms,
}

impl Workshop {
    pub fn new() -> Self {
        Self { rungs: [SILENCE; RUNGS], transforms: Transforms::new() }
    }
}

pub(super) struct Bus {
    /// How many sends are waiting.
    count: usize,
    signals: Box<[Row; BATCH]>,
    gains: [Gains; BATCH],
    bands: Box<Bands>,
    /// Whether `bands` holds this block's sound, and not rubbish.
    filled: bool,
    ringing: bool,
    crossover: Crossover,
    convolver: Convolver<&'static [Filter]>,
}

impl Bus {
    pub fn new(noises: &[usize], index: usize) -> Self {
        Self {
            count: 0,
            signals: bytemuck::zeroed_box(),
            gains: Default::default(),
            bands: bytemuck::zeroed_box(),
            filled: false,
            ringing: false,
            crossover: Crossover::new(),
            convolver: Convolver::new(noises.iter().map(|&noise| ladder::filters(noise)).collect(), index * STAGGER),
        }
    }

    /// Takes a block of a voice, under a fade if there is one.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, signal: &[f32], fade: Option<&Row>, gains: &Gains, factor: f32) {
        let (row, signal) = (floats_mut(&mut self.signals[self.count]), &signal[..BLOCK]);
        match fade {
            None => row.copy_from_slice(signal),
            Some(fade) => row.iter_mut().zip(signal).zip(floats(fade)).for_each(|((out, x), fade)| *out = x * fade),
        }
        for (scaled, gains) in self.gains[self.count].iter_mut().zip(gains) {
            *scaled = Lanes::of(gains.load(simd) * factor);
        }
        self.count += 1;
        if self.count == BATCH {
            self.add_up(simd);
        }
    }

    /// Adds the waiting sends to the bands.
    #[inline(never)]
    fn add_up<S: Simd>(&mut self, simd: S) {
        simd.vectorize(
            #[inline(always)]
            || {
                if !std::mem::replace(&mut self.filled, true) {
                    self.bands.as_flattened_mut().fill(Lanes::ZERO);
                }
                let count = std::mem::take(&mut self.count);
                let signals: &[[f32; BLOCK]] = bytemuck::cast_slice(&self.signals[..count]);
                add_bands::<S, 3, 4>(simd, signals, &self.gains, 0, &mut self.bands);
                add_bands::<S, 2, 4>(simd, signals, &self.gains, 3, &mut self.bands);
                add_bands::<S, 2, 4>(simd, signals, &self.gains, BANDS - 2, &mut self.bands);
            },
        )
    }

    /// Ends a block.
    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, workshop: &mut Workshop) {
        if self.count > 0 || self.filled || self.ringing {
            self.add_up(simd);
            (self.ringing, self.filled) = (self.crossover.join(simd, &mut self.bands), false);
            into_rows(simd, &self.bands[0], &mut workshop.rungs);
            for (rung, row) in workshop.rungs.iter().enumerate().filter(|(_, row)| !row.iter().all(Lanes::is_zero)) {
                self.convolver.feed(rung, row);
            }
        }
        self.convolver.advance(&mut workshop.transforms);
    }

    /// The last block's tail in one of its noises, unless that is silence.
    #[inline(always)]
    pub fn output(&self, noise: usize) -> Option<&Row> {
        self.convolver.output(noise)
    }
}

/// Adds sends to `N` bands from `first` on. The sums of `FRAMES` frames stay in registers.
#[inline(always)]
fn add_bands<S: Simd, const N: usize, const FRAMES: usize>(
    simd: S,
    signals: &[[f32; BLOCK]],
    gains: &[Gains; BATCH],
    first: usize,
    bands: &mut Bands,
) {
    for start in (0..BLOCK).step_by(FRAMES) {
        let mut sums = [[f32x8::splat(simd, 0.0); FRAMES]; N];
        for band in 0..N {
            for frame in 0..FRAMES {
                sums[band][frame] = bands[first + band][start + frame].load(simd);
            }
        }
        for (signal, gains) in signals.iter().zip(gains) {
            for frame in 0..FRAMES {
                let sample = f32x8::splat(simd, signal[start + frame]);
                for band in 0..N {
                    sums[band][frame] = sample.mul_add(gains[first + band].load(simd), sums[band][frame]);
                }
            }
        }
        for band in 0..N {
            for frame in 0..FRAMES {
                bands[first + band][start + frame] = Lanes::of(sums[band][frame]);
            }
        }
    }
}
