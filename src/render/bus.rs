//! One bus of reverberation: sends in, by band and rung, and a tail out for each of its noises.

use fearless_simd::Simd;

use super::convolver::{Convolver, Filter, Row, SILENCE, Transforms};
use super::crossover::{Bands, Crossover};
use super::ladder::{self, RUNGS};
use super::lanes::Lanes;
use super::taps::into_rows;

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
            bands: bytemuck::zeroed_box(),
            filled: false,
            ringing: false,
            crossover: Crossover::new(),
            convolver: Convolver::new(noises.iter().map(|&noise| ladder::filters(noise)).collect(), index * STAGGER),
        }
    }

    /// This block's sound, to add to.
    #[inline(always)]
    pub fn bands(&mut self) -> &mut Bands {
        if !std::mem::replace(&mut self.filled, true) {
            self.bands.as_flattened_mut().fill(Lanes::ZERO);
        }
        &mut self.bands
    }

    /// Ends a block.
    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, workshop: &mut Workshop) {
        if self.filled || self.ringing {
            self.bands();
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
