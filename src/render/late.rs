//! Renders reverberation. Voices are sent to a few buses by band and rung; each bus's bands are joined, and its rungs
//! convolved with the ladder. Only the sends cost more with more voices.

use fearless_simd::{Simd, f32x8, prelude::*};
use glam::{Quat, Vec3};
use rayon::prelude::*;

use super::BLOCK;
use super::convolver::{Convolver, Filter, Row, SILENCE};
use super::crossover::{Bands, Crossover};
use super::decay::Gains;
use super::dry::{Dry, ease};
use super::ladder::{self, NOISES, RUNGS};
use super::lanes::{LANES, Lanes, floats, floats_mut};
use super::layout::{Layout, Pan};
use super::link::{IMPOSTERS, SendTarget};
use super::taps::{Mix, into_rows};
use crate::units::BANDS;

/// Sends that a bus gathers before it adds them up: as many as keep the work in the first-level cache.
const BATCH: usize = 16;
/// How many noises the imposters share. Each more costs 8 MB, and the time to read them.
const IMPOSTER_NOISES: usize = 3;
/// The share of the way that a sounding imposter turns toward its new direction in a block (0.1 s).
const IMPOSTER_SMOOTHING: f32 = 0.05;

struct Bus {
    /// How many sends are waiting.
    count: usize,
    signals: [Row; BATCH],
    gains: [Gains; BATCH],
    bands: Bands,
    /// Whether `bands` holds this block's sound, and not rubbish.
    filled: bool,
    ringing: bool,
    crossover: Crossover,
}

impl Bus {
    /// Adds the waiting sends to the bands.
    #[inline(never)]
    fn add_up<S: Simd>(&mut self, simd: S) {
        simd.vectorize(
            #[inline(always)]
            || {
                if !std::mem::replace(&mut self.filled, true) {
                    self.bands.as_flattened_mut().fill(Lanes::ZERO);
                }
                let count = std::mem::take(&mut self.count).next_multiple_of(LANES);
                // Eight sends' gains for one band stay in registers, and so do four frames' sums.
                for (signals, gains) in
                    self.signals[..count].chunks_exact(LANES).zip(self.gains.chunks_exact_mut(LANES))
                {
                    let signals: &[[f32; BLOCK]] = bytemuck::cast_slice(signals);
                    for pair in [0, 2, 4] {
                        add_bands::<S, 2>(simd, signals, gains, pair, &mut self.bands);
                    }
                    add_bands::<S, 1>(simd, signals, gains, BANDS - 1, &mut self.bands);
                    gains.fill(Gains::default());
                }
            },
        )
    }
}

/// Adds eight sends to `N` bands from `first` on, four frames at a time.
#[inline(always)]
fn add_bands<S: Simd, const N: usize>(
    simd: S,
    signals: &[[f32; BLOCK]],
    gains: &[Gains],
    first: usize,
    bands: &mut Bands,
) {
    const FRAMES: usize = 4;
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

/// Where a bus's sound comes from.
#[derive(Clone, Copy, Default)]
struct Imposter {
    direction: Vec3,
    /// The gains that the last block ended on. None if it was silent.
    pan: Option<Pan>,
}

/// How much of a send is in a block.
#[derive(Clone, Copy)]
enum Fade {
    Whole,
    In,
    Out,
}

pub(super) struct Late {
    layout: Layout,
    /// The diffuse bus, then the imposters'.
    buses: Vec<Bus>,
    convolver: Convolver<&'static [Filter]>,
    diffuse_pans: Vec<Pan>,
    imposters: [Imposter; IMPOSTERS],
    rise: [f32; BLOCK],
    signal: Row,
    rungs: [Row; RUNGS],
}

impl Late {
    pub fn new(layout: Layout) -> Self {
        let diffuse_pans = layout.diffuse_pans();
        let imposters = if layout == Layout::Omni { 0 } else { IMPOSTERS };
        let mut noises = vec![(0..diffuse_pans.len()).collect::<Vec<_>>()];
        noises.extend((0..imposters).map(|imposter| vec![NOISES - 1 - imposter % IMPOSTER_NOISES]));
        noises.concat().par_iter().with_max_len(1).for_each(|&noise| _ = ladder::filters(noise));
        let bus = |_| Bus {
            count: 0,
            signals: [SILENCE; BATCH],
            gains: Default::default(),
            bands: [[Lanes::ZERO; BLOCK]; BANDS],
            filled: false,
            ringing: false,
            crossover: Crossover::new(),
        };
        Self {
            layout,
            buses: (0..noises.len()).map(bus).collect(),
            convolver: Convolver::new(
                noises.into_iter().map(|n| n.into_iter().map(ladder::filters).collect()).collect(),
            ),
            diffuse_pans,
            imposters: Default::default(),
            rise: std::array::from_fn(|frame| ease((frame as f32 + 0.5) / BLOCK as f32)),
            signal: SILENCE,
            rungs: [SILENCE; RUNGS],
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
        let parts = [Some((&*current, if next.is_some() { Fade::Out } else { Fade::Whole })), next.zip(Some(Fade::In))];
        for (send, fade) in parts.into_iter().flatten() {
            let signal = floats_mut(&mut self.signal);
            if send.shares == [0.0; 2] || !dry.read(now - i64::from(send.onset), signal) {
                continue;
            }
            sounding = true;
            match fade {
                Fade::Whole => {}
                Fade::In => signal.iter_mut().zip(&self.rise).for_each(|(sample, rise)| *sample *= rise),
                Fade::Out => signal.iter_mut().zip(&self.rise).for_each(|(sample, rise)| *sample *= 1.0 - rise),
            }
            for (bus, share) in [0, 1 + send.imposter].into_iter().zip(send.shares) {
                let Some(bus) = self.buses.get_mut(bus).filter(|_| share > 0.0) else { continue };
                bus.signals[bus.count] = self.signal;
                for (scaled, gains) in bus.gains[bus.count].iter_mut().zip(&send.gains) {
                    *scaled = Lanes::of(gains.load(simd) * share);
                }
                bus.count += 1;
                if bus.count == BATCH {
                    bus.add_up(simd);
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
    pub fn finish<S: Simd>(&mut self, simd: S, directions: &[Vec3; IMPOSTERS], to_head: Quat, mix: &mut Mix) -> bool {
        for (index, bus) in self.buses.iter_mut().enumerate() {
            let live = bus.count > 0 || bus.filled || bus.ringing;
            if live {
                bus.add_up(simd);
                (bus.ringing, bus.filled) = (bus.crossover.join(simd, &mut bus.bands), false);
                into_rows(simd, &bus.bands[0], &mut self.rungs);
            }
            for (rung, row) in self.rungs.iter().enumerate() {
                self.convolver.feed(index * RUNGS + rung, (live && !row.iter().all(Lanes::is_zero)).then_some(row));
            }
        }
        self.convolver.advance();

        let (mix, mut sounding) = (&mut mix[..self.layout.mix_channels().div_ceil(LANES)], false);
        for (noise, pan) in self.diffuse_pans.iter().enumerate() {
            if let Some(row) = self.convolver.output(noise) {
                add_panned(simd, row, pan, pan, mix);
                sounding = true;
            }
        }
        for (index, imposter) in self.imposters[..self.buses.len() - 1].iter_mut().enumerate() {
            let Some(row) = self.convolver.output(self.diffuse_pans.len() + index) else {
                imposter.pan = None;
                continue;
            };
            let share = if imposter.pan.is_some() { IMPOSTER_SMOOTHING } else { 1.0 };
            // A chord, not an arc: near the opposite direction it waits, and then swings round.
            imposter.direction = imposter.direction.lerp(directions[index], share);
            let pan = self.layout.pan(to_head * imposter.direction.normalize_or(Vec3::Y));
            add_panned(simd, row, &imposter.pan.replace(pan).unwrap_or(pan), &pan, mix);
            sounding = true;
        }
        sounding
    }

    /// One of the diffuse field's noises in the last block, unless it was silent.
    pub fn diffuse(&self, noise: usize) -> Option<&Row> {
        self.convolver.output(noise)
    }
}

#[inline(always)]
fn add_panned<S: Simd>(simd: S, row: &Row, from: &Pan, to: &Pan, mix: &mut [[Lanes; BLOCK]]) {
    for ((mix, from), to) in mix.iter_mut().zip(from).zip(to) {
        let (from, change) = (from.load(simd), (to.load(simd) - from.load(simd)) * (1.0 / BLOCK as f32));
        for (frame, (sum, &sample)) in mix.iter_mut().zip(floats(row)).enumerate() {
            *sum = Lanes::of(change.mul_add((frame + 1) as i32 as f32, from).mul_add(sample, sum.load(simd)));
        }
    }
}
