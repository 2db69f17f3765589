//! Renders arrivals: a delayed read, a filter and a pan. Taps of any voices are gathered eight at a time, one to a lane.

use fearless_simd::{Simd, f32x8, prelude::*};
use glam::Quat;

use super::BLOCK;
use super::convolver::Row;
use super::delay::{MARGIN, WINDOW, interpolate};
use super::dry::Dry;
use super::lanes::{LANES, Lanes, flush, transpose};
use super::layout::{Layout, Pan};
use super::shelves::{POLES, SHELVES};
use super::voice::{Tap, Voice};
use super::width::{Diffused, Diffuser, widen};
use crate::memory::prefetch_address;

/// A block of the mix: channels 0 to 7 of each frame, then channels 8 to 15.
pub(super) type Mix = [[Lanes; BLOCK]; 2];

/// A tap's colour and direction change in steps of at most this share, whose noise is 65 dB down while they last.
const LARGEST_STEP: f32 = 0.002;
/// A filter with less gain than this is silent.
const FAINTEST: f32 = 1e-20;

/// Blocks of dry sound that will soon be read. A thousand voices' come from main memory, and a burst of requests for
/// them would stall, so the filters and pans ask for a line now and then as they work.
#[derive(Default)]
pub(super) struct Wanted {
    addresses: [usize; 16],
    next: usize,
}

impl Wanted {
    #[inline(always)]
    pub fn add(&mut self, dry: &Dry, time: i64) {
        if let Some(address) = dry.address(time + MARGIN as i64) {
            self.next = (self.next + 1) % self.addresses.len();
            self.addresses[self.next] = address;
        }
    }

    /// Asks for one of their 256 lines.
    #[inline(always)]
    fn ask(&self, line: usize) {
        prefetch_address(self.addresses[line / 16 % 16] + line % 16 * 64);
    }
}

pub(super) struct Taps {
    layout: Layout,
    feedback: [f32; POLES],
    /// The most that each weight's term passes.
    peaks: [f32; LANES],
    /// How many lanes are filled.
    count: usize,
    /// Each lane's voice and tap.
    owners: [(usize, usize); LANES],
    /// Each eight frames' inputs, by lane.
    inputs: [[Lanes; LANES]; BLOCK / LANES],
    states: [Lanes; LANES],
    /// The weights before and after the block.
    weights: [[Lanes; LANES]; 2],
    pans: [Pan; LANES],
    /// How much each pan changes over the block.
    turns: [Pan; LANES],
    filtered: [Lanes; BLOCK],
    window: [f32; WINDOW],
    /// What each lane leaves for the diffuser, before and after the block. None while all are points.
    diffused: Option<[[Diffused; 2]; LANES]>,
    diffuser: Diffuser,
    pub wanted: Wanted,
}

impl Taps {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            feedback: SHELVES.feedback,
            peaks: std::array::from_fn(|k| {
                SHELVES.feedback.get(k).map_or(1.0, |feedback| 1.0 / (1.0 - feedback.abs()))
            }),
            count: 0,
            owners: Default::default(),
            inputs: Default::default(),
            states: Default::default(),
            weights: Default::default(),
            pans: Default::default(),
            turns: Default::default(),
            filtered: [Lanes::ZERO; BLOCK],
            window: [0.0; WINDOW],
            wanted: Wanted::default(),
            diffused: None,
            diffuser: Diffuser::new(layout),
        }
    }

    /// Takes on one voice's taps for the block at `now`. Returns how many aren't silent.
    /// Meanwhile it fetches the sound of an upcoming voice's.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        voices: &mut [Box<Voice>],
        [slot, upcoming]: [usize; 2],
        (now, to_head): (i64, Quat),
        mix: &mut Mix,
    ) -> usize {
        let mut sounding = 0;
        for index in 0..voices[slot].taps.len() {
            if let Some(tap) = voices[upcoming].taps.get(index) {
                self.wanted.add(&voices[upcoming].dry, now - tap.delay() as i64);
            }
            let Voice { dry, taps, .. } = &mut *voices[slot];
            if self.gather(simd, dry, &mut taps[index], now, to_head) {
                self.owners[self.count] = (slot, index);
                (self.count, sounding) = (self.count + 1, sounding + 1);
                if self.count == LANES {
                    self.render(simd, voices, mix);
                }
            }
        }
        sounding
    }

    /// Renders the taps that are still waiting. Returns whether a wide one sounds, which it does a little after its tap.
    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, voices: &mut [Box<Voice>], mix: &mut Mix) -> bool {
        if self.count > 0 {
            self.render(simd, voices, mix);
        }
        self.diffuser.finish(mix)
    }

    /// Advances a tap, and puts it in the next lane unless it is silent.
    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, dry: &Dry, tap: &mut Tap, now: i64, to_head: Quat) -> bool {
        let (lane, delay, weights) = (self.count, tap.delay(), tap.weights);
        tap.advance();
        let glide = (tap.delay() - delay) as f32 / BLOCK as f32;
        let span = (BLOCK as f32 * (1.0 - glide)) as usize + 2 * MARGIN;
        let start = now - delay.ceil() as i64 - MARGIN as i64;
        // Well before it is loaded as vectors, which would otherwise wait for its stores.
        let mut pan = self.layout.pan(to_head * tap.direction);
        match dry.read(simd, start, &mut self.window[..span.min(WINDOW)]) {
            Some(samples) => interpolate(simd, samples, (delay.ceil() - delay) as f32, glide, (&mut self.inputs, lane)),
            None if tap.states.is_zero() => {
                tap.sounded = false;
                return false;
            }
            None => self.inputs.iter_mut().for_each(|inputs| inputs[lane] = Lanes::ZERO),
        }
        (self.states[lane], self.weights[0][lane], self.weights[1][lane]) = (tap.states, weights, tap.weights);
        if tap.width > 0.0 || tap.diffused[0] > 0.0 {
            let after = widen(self.layout, &mut pan, tap.width);
            let before = if tap.sounded { tap.diffused } else { after };
            (self.diffused.get_or_insert_default()[lane], tap.diffused) = ([before, after], after);
        }
        for half in 0..2 {
            let to = pan[half].load(simd);
            let from = if tap.sounded { tap.pan[half].load(simd) } else { to };
            (self.pans[lane][half], self.turns[lane][half], tap.pan[half]) =
                (Lanes::of(from), Lanes::of(to - from), Lanes::of(to));
        }
        tap.sounded = true;
        true
    }

    #[inline(never)]
    fn render<S: Simd>(&mut self, simd: S, voices: &mut [Box<Voice>], mix: &mut Mix) {
        simd.vectorize(
            #[inline(always)]
            || {
                let count = std::mem::take(&mut self.count);
                for lane in count..LANES {
                    (self.states[lane], self.weights[0][lane], self.weights[1][lane]) = Default::default();
                    (self.pans[lane], self.turns[lane]) = Default::default();
                    self.inputs.iter_mut().for_each(|inputs| inputs[lane] = Lanes::ZERO);
                }
                self.filter(simd);
                for (&(slot, index), &states) in self.owners[..count].iter().zip(&self.states) {
                    voices[slot].taps[index].states = states;
                }
                if let Some(diffused) = self.diffused.take() {
                    self.diffuser.feed(simd, &self.filtered, &diffused);
                }
                if self.layout.mix_channels() > LANES {
                    spread::<S, 2>(simd, &self.filtered, &self.pans, &self.turns, &self.wanted, mix);
                } else {
                    spread::<S, 1>(simd, &self.filtered, &self.pans, &self.turns, &self.wanted, mix);
                }
            },
        )
    }

    #[inline(always)]
    fn filter<S: Simd>(&mut self, simd: S) {
        for (inputs, out) in self.inputs.iter().zip(self.filtered.as_chunks_mut::<LANES>().0) {
            *out = transpose(simd, inputs);
        }
        let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        // The level changes from frame to frame. The colour, which is the weights over the level, changes in steps.
        let ends = [transpose(simd, &self.weights[0]), transpose(simd, &self.weights[1])];
        let mut levels = [zero; 2];
        for (level, weights) in levels.iter_mut().zip(&ends) {
            for k in 0..LANES {
                *level = weights[k].load(simd).abs().mul_add(self.peaks[k], *level);
            }
        }
        let heard = [levels[0].simd_gt(FAINTEST), levels[1].simd_gt(FAINTEST)];
        let scales = [heard[0].select(one / levels[0], zero), heard[1].select(one / levels[1], zero)];
        let (mut from, mut changes, mut change) = ([Lanes::ZERO; LANES], [Lanes::ZERO; LANES], zero);
        for k in 0..LANES {
            let (first, last) = (ends[0][k].load(simd) * scales[0], ends[1][k].load(simd) * scales[1]);
            let (first, last) = (heard[0].select(first, last), heard[1].select(last, first));
            (from[k], changes[k]) = (Lanes::of(first), Lanes::of(last - first));
            change = (last - first).abs().mul_add(self.peaks[k], change);
        }
        let run = run_for(change.reduce_max(), 2);
        let (by_pole, mut states) = (transpose(simd, &self.states), [zero; POLES]);
        for k in 0..POLES {
            states[k] = by_pole[k].load(simd);
        }
        let (mut level, rise) = (levels[0], (levels[1] - levels[0]) * (1.0 / BLOCK as f32));
        for (index, frames) in self.filtered.chunks_mut(run).enumerate() {
            let (along, mut weights) = ((index as f32 + 0.5) * run as f32 / BLOCK as f32, [Lanes::ZERO; LANES]);
            for k in 0..LANES {
                weights[k] = Lanes::of(changes[k].load(simd).mul_add(along, from[k].load(simd)));
            }
            // Two frames at a time share their weights' loads.
            for (line, pair) in (index * run / 2..).zip(frames.as_chunks_mut::<2>().0) {
                self.wanted.ask(line);
                let x = [pair[0].load(simd), pair[1].load(simd)];
                let mut sums = [x[0] * weights[POLES].load(simd), x[1] * weights[POLES].load(simd)];
                for k in 0..POLES {
                    for i in 0..2 {
                        sums[i] = states[k].mul_add(weights[k].load(simd), sums[i]);
                        states[k] = states[k].mul_add(self.feedback[k], x[i]);
                    }
                }
                for i in 0..2 {
                    level += rise;
                    pair[i] = Lanes::of(sums[i] * level);
                }
            }
        }
        let mut by_pole = [Lanes::ZERO; LANES];
        for k in 0..POLES {
            by_pole[k] = Lanes::of(flush(simd, states[k]));
        }
        self.states = transpose(simd, &by_pole);
    }
}

/// How many frames may share their gains, when those change by this share in the block.
#[inline(always)]
fn run_for(change: f32, least: usize) -> usize {
    1 << ((BLOCK as f32 * LARGEST_STEP / change) as usize).clamp(least, BLOCK).ilog2()
}

/// Adds eight signals to `HALVES` times eight channels.
#[inline(always)]
fn spread<S: Simd, const HALVES: usize>(
    simd: S,
    signals: &[Lanes; BLOCK],
    pans: &[Pan; LANES],
    turns: &[Pan; LANES],
    wanted: &Wanted,
    mix: &mut Mix,
) {
    const FRAMES: usize = 4;
    let mut turn = f32x8::splat(simd, 0.0);
    turns.iter().for_each(|pan| pan[..HALVES].iter().for_each(|half| turn = turn.max(half.load(simd).abs())));
    let (run, mut gains) = (run_for(turn.reduce_max(), FRAMES), [[Lanes::ZERO; HALVES]; LANES]);
    for start in (0..BLOCK).step_by(FRAMES) {
        wanted.ask(BLOCK / 2 + start / 2);
        wanted.ask(BLOCK / 2 + start / 2 + 1);
        if start & (run - 1) == 0 {
            let along = (start + run / 2) as i32 as f32 / BLOCK as f32;
            for lane in 0..LANES {
                for half in 0..HALVES {
                    gains[lane][half] =
                        Lanes::of(turns[lane][half].load(simd).mul_add(along, pans[lane][half].load(simd)));
                }
            }
        }
        let mut sums = [[f32x8::splat(simd, 0.0); FRAMES]; HALVES];
        for half in 0..HALVES {
            for frame in 0..FRAMES {
                sums[half][frame] = mix[half][start + frame].load(simd);
            }
        }
        for lane in 0..LANES {
            for frame in 0..FRAMES {
                let sample = f32x8::splat(simd, signals[start + frame].0[lane]);
                for half in 0..HALVES {
                    sums[half][frame] = sample.mul_add(gains[lane][half].load(simd), sums[half][frame]);
                }
            }
        }
        for half in 0..HALVES {
            for frame in 0..FRAMES {
                mix[half][start + frame] = Lanes::of(sums[half][frame]);
            }
        }
    }
}

/// Turns a block with lanes as channels into a row for each.
#[inline(always)]
pub(super) fn into_rows<S: Simd>(simd: S, frames: &[Lanes; BLOCK], rows: &mut [Row; LANES]) {
    for (chunk, frames) in frames.as_chunks::<LANES>().0.iter().enumerate() {
        for (row, samples) in rows.iter_mut().zip(transpose(simd, frames)) {
            row[chunk] = samples;
        }
    }
}
