//! Renders reverberation. Voices are sent to a few buses by band and rung; each bus's bands are joined, and its rungs
//! convolved with the ladder. Only the sends cost more with more voices.

use fearless_simd::{Simd, prelude::*};
use glam::{Quat, Vec3};
use rayon::prelude::*;

use super::BLOCK;
use super::bus::{Bus, Workshop};
use super::convolver::{Row, SILENCE};
use super::doors::Muffler;
use super::dry::Dry;
use super::ladder::{self, NOISES};
use super::lanes::{LANES, Lanes, floats, floats_mut};
use super::layout::{Layout, Pan};
use super::link::{DIRECTIONS, IMPOSTERS, Parameters, SendTarget};
use super::playing::ease;
use super::sends::{BATCHES, Batch, DIFFUSE};
use super::taps::Mix;
use crate::snapshot::MOST_DOORWAYS;

/// How many noises the imposters share. Each more costs 8 MB, and the time to read them.
const IMPOSTER_NOISES: usize = 3;
/// The share of the way that a sounding imposter turns toward its new direction in a block (0.1 s).
const IMPOSTER_SMOOTHING: f32 = 0.05;

/// Where a bus's sound comes from.
#[derive(Clone, Copy, Default)]
struct Imposter {
    direction: Vec3,
    /// The gains that the last block ended on. None if it was silent.
    pan: Option<Pan>,
}

/// One of the independent noises that the diffuse field is made of.
struct Noise {
    pan: Pan,
    /// Of all the diffuse buses, in the last block.
    sum: Option<Row>,
}

pub(super) struct Late {
    layout: Layout,
    /// The diffuse buses, then the imposters' unless the layout has no directions.
    buses: Vec<Bus>,
    batches: Vec<Batch>,
    workshop: Workshop,
    noises: Vec<Noise>,
    imposters: [Imposter; DIRECTIONS],
    /// For each door: one for each noise, then the imposter's.
    mufflers: [Vec<Muffler>; MOST_DOORWAYS],
    /// A cross-fade's two halves: down, then up.
    fades: [Row; 2],
    signal: Row,
}

impl Late {
    pub fn new(layout: Layout) -> Self {
        let noises: Vec<_> = layout.diffuse_pans().into_iter().map(|pan| Noise { pan, sum: None }).collect();
        let imposters = if layout == Layout::Omni { 0 } else { DIRECTIONS };
        let mut outputs = vec![(0..noises.len()).collect::<Vec<_>>(); DIFFUSE];
        outputs.extend((0..imposters).map(|imposter| vec![NOISES - 1 - imposter % IMPOSTER_NOISES]));
        let used: Vec<_> = (0..NOISES).filter(|noise| outputs.iter().any(|outputs| outputs.contains(noise))).collect();
        used.par_iter().with_max_len(1).for_each(|&noise| _ = ladder::filters(noise));
        let mut fades = [SILENCE; 2];
        for frame in 0..BLOCK {
            let rise = ease((frame as f32 + 0.5) / BLOCK as f32);
            (floats_mut(&mut fades[0])[frame], floats_mut(&mut fades[1])[frame]) = (1.0 - rise, rise);
        }
        Self {
            layout,
            buses: outputs.iter().enumerate().map(|(index, noises)| Bus::new(noises, index)).collect(),
            batches: (0..if imposters == 0 { DIFFUSE } else { BATCHES }).map(Batch::new).collect(),
            workshop: Workshop::new(),
            imposters: Default::default(),
            mufflers: std::array::from_fn(|_| vec![Muffler::new(); noises.len() + 1]),
            noises,
            fades,
            signal: SILENCE,
        }
    }

    /// Sends a voice's block, cross-fading to `next` if there is one. Returns false if it is silent.
    #[inline(always)]
    pub fn send<S: Simd>(
        &mut self,
        simd: S,
        dry: &Dry,
        now: i64,
        current: &mut SendTarget,
        next: Option<&SendTarget>,
    ) -> bool {
        let mut sounding = false;
        for (send, fade) in [Some(&*current), next].into_iter().zip(&self.fades) {
            let Some(send) = send.filter(|send| !send.is_silent()) else { continue };
            let start = now - i64::from(send.onset);
            let Some((signal, gain)) = dry.read(simd, start, floats_mut(&mut self.signal)) else { continue };
            sounding = true;
            for (batch, share) in send.parts {
                if let Some(batch) = self.batches.get_mut(batch as usize).filter(|_| share > 0.0) {
                    batch.add(simd, (signal, next.and(Some(fade))), &send.gains, gain * share, &mut self.buses);
                }
            }
        }
        if let Some(next) = next {
            *current = *next;
        }
        sounding
    }

    /// Adds the block's reverberation to the mix. Returns false if there is none.
    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, parameters: &Parameters, to_head: Quat, mix: &mut Mix) -> bool {
        self.batches.iter_mut().for_each(|batch| batch.finish(simd, &mut self.buses));
        for bus in &mut self.buses {
            bus.finish(simd, &mut self.workshop);
        }
        let (mix, mut sounding) = (&mut mix[..self.layout.mix_channels().div_ceil(LANES)], false);
        let (diffuse, directed) = self.buses.split_at(DIFFUSE);
        for (index, noise) in self.noises.iter_mut().enumerate() {
            noise.sum = diffuse[0].output(index).copied();
            for ((bus, mufflers), weights) in diffuse[1..].iter().zip(&mut self.mufflers).zip(&parameters.doors) {
                if let Some(row) = mufflers[index].filter(simd, weights, bus.output(index), &mut self.signal) {
                    let sum = floats_mut(noise.sum.get_or_insert(SILENCE));
                    sum.iter_mut().zip(floats(row)).for_each(|(sum, sample)| *sum += sample);
                }
            }
            if let Some(row) = &noise.sum {
                if self.layout != Layout::Binaural {
                    add_panned(simd, row, &noise.pan, &noise.pan, mix);
                }
                sounding = true;
            }
        }
        for (index, (bus, imposter)) in directed.iter().zip(&mut self.imposters).enumerate() {
            let row = match index.checked_sub(IMPOSTERS) {
                None => bus.output(0),
                Some(door) => {
                    let muffler = &mut self.mufflers[door][self.noises.len()];
                    muffler.filter(simd, &parameters.doors[door], bus.output(0), &mut self.signal)
                }
            };
            let Some(row) = row else {
                imposter.pan = None;
                continue;
            };
            let share = if imposter.pan.is_some() { IMPOSTER_SMOOTHING } else { 1.0 };
            // A chord, not an arc: near the opposite direction it waits, and then swings round.
            imposter.direction = imposter.direction.lerp(parameters.imposters[index], share);
            let pan = self.layout.pan(to_head * imposter.direction.normalize_or(Vec3::Y));
            add_panned(simd, row, &imposter.pan.replace(pan).unwrap_or(pan), &pan, mix);
            sounding = true;
        }
        sounding
    }

    /// The diffuse field's first two noises in the last block, unless they were silent.
    pub fn diffuse(&self) -> [Option<&Row>; 2] {
        [0, 1].map(|noise| self.noises.get(noise)?.sum.as_ref())
    }
}

#[inline(always)]
fn add_panned<S: Simd>(simd: S, row: &Row, from: &Pan, to: &Pan, mix: &mut [[Lanes; BLOCK]]) {
    for ((mix, from), to) in mix.iter_mut().zip(from).zip(to) {
        let (mut gain, change) = (from.load(simd), (to.load(simd) - from.load(simd)) * (1.0 / BLOCK as f32));
        for (sum, &sample) in mix.iter_mut().zip(floats(row)) {
            gain += change;
            *sum = Lanes::of(gain.mul_add(sample, sum.load(simd)));
        }
    }
}
