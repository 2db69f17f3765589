//! Takes the ambisonic mix, and the diffuse field, to two ears.

use std::sync::Arc;

use fearless_simd::Simd;

use super::convolver::{Convolver, Filter, Row, SILENCE, Transforms};
use super::hrtf::Hrtf;
use super::lanes::{LANES, floats};
use super::layout::MIX_CHANNELS;
use super::taps::{Mix, into_rows};

pub(super) struct Decoder {
    convolver: Convolver<Arc<[Filter]>>,
    transforms: Transforms,
    rows: [Row; LANES],
}

impl Decoder {
    pub fn new(hrtf: Option<Hrtf>) -> Self {
        let convolver = Convolver::new(hrtf.unwrap_or_else(Hrtf::kemar).ears.to_vec(), 0);
        Self { convolver, transforms: Transforms::new(), rows: [SILENCE; LANES] }
    }

    /// Writes an interleaved block. None stands for silence.
    #[inline(always)]
    pub fn decode<S: Simd>(&mut self, simd: S, mix: Option<&Mix>, diffuse: [Option<&Row>; 2], out: &mut [f32]) {
        for (half, frames) in mix.into_iter().flatten().enumerate() {
            into_rows(simd, frames, &mut self.rows);
            for (lane, row) in self.rows.iter().enumerate() {
                self.convolver.feed(half * LANES + lane, row);
            }
        }
        for (noise, row) in diffuse.into_iter().enumerate() {
            row.into_iter().for_each(|row| self.convolver.feed(MIX_CHANNELS + noise, row));
        }
        self.convolver.advance(&mut self.transforms);
        let [left, right] = [0, 1].map(|ear| floats(self.convolver.output(ear).unwrap_or(&SILENCE)));
        for (frame, (&left, &right)) in out.as_chunks_mut().0.iter_mut().zip(left.iter().zip(right)) {
            *frame = [left, right];
        }
    }
}
