//! Renders arrivals: a delayed read, a filter and a pan. Taps of any voices are gathered eight at a time, one to a lane.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};
use glam::Quat;

use super::BLOCK;
use super::convolver::Row;
use super::dry::Dry;
use super::lanes::{LANES, Lanes, flush, transpose};
use super::layout::{Layout, Pan};
use super::shelves::{POLES, SHELVES};
use super::voice::{FASTEST_GLIDE, Tap, Voice};
use super::width::{Diffused, Diffuser, widen};

/// A block of the mix: channels 0 to 7 of each frame, then channels 8 to 15.
pub(super) type Mix = [[Lanes; BLOCK]; 2];

/// Frames read on each side of a block's span, for interpolation.
const MARGIN: usize = 8;
const WINDOW: usize = ((1.0 + FASTEST_GLIDE) * BLOCK as f64) as usize + 2 * MARGIN + 8;
/// Up to this glide, in frames a frame (14 m/s), eight outputs can share their interpolation's nodes.
const GENTLE_GLIDE: f32 = 0.04;

pub(super) struct Taps {
    layout: Layout,
    feedback: [f32; POLES],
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
    /// What is to be multiplied by a ramp from 0 to 1 and added to the mix.
    ramped: Mix,
    turning: bool,
    /// What each lane leaves for the diffuser, before and after the block. None while all are points.
    diffused: Option<[[Diffused; 2]; LANES]>,
    diffuser: Diffuser,
}

impl Taps {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            feedback: SHELVES.feedback,
            count: 0,
            owners: Default::default(),
            inputs: Default::default(),
            states: Default::default(),
            weights: Default::default(),
            pans: Default::default(),
            turns: Default::default(),
            filtered: [Lanes::ZERO; BLOCK],
            window: [0.0; WINDOW],
            ramped: [[Lanes::ZERO; BLOCK]; 2],
            turning: false,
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
                voices[upcoming].dry.prefetch(now - tap.delay() as i64);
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
        if std::mem::take(&mut self.turning) {
            for (mix, ramped) in mix.iter_mut().zip(&mut self.ramped) {
                for (frame, (sum, term)) in mix.iter_mut().zip(ramped).enumerate() {
                    let along = (frame + 1) as f32 / BLOCK as f32;
                    *sum = Lanes::of(std::mem::take(term).load(simd).mul_add(along, sum.load(simd)));
                }
            }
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
        match dry.read(simd, start, &mut self.window[..span.min(WINDOW)]) {
            Some(samples) => interpolate(simd, samples, (delay.ceil() - delay) as f32, glide, lane, &mut self.inputs),
            None if tap.states.is_zero() => {
                tap.pan = None;
                return false;
            }
            None => self.inputs.iter_mut().for_each(|inputs| inputs[lane] = Lanes::ZERO),
        }
        (self.states[lane], self.weights[0][lane], self.weights[1][lane]) = (tap.states, weights, tap.weights);
        let mut pan = self.layout.pan(to_head * tap.direction);
        if tap.width > 0.0 || tap.diffused[0] > 0.0 {
            let after = widen(self.layout, &mut pan, tap.width);
            let before = if tap.pan.is_some() { tap.diffused } else { after };
            (self.diffused.get_or_insert_default()[lane], tap.diffused) = ([before, after], after);
        }
        self.pans[lane] = tap.pan.replace(pan).unwrap_or(pan);
        for half in 0..2 {
            self.turns[lane][half] = Lanes::of(pan[half].load(simd) - self.pans[lane][half].load(simd));
        }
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
                let turning = !self.turns.as_flattened().iter().all(Lanes::is_zero);
                self.turning |= turning;
                for half in 0..self.layout.mix_channels().div_ceil(LANES) {
                    spread(simd, &self.filtered, &self.pans, half, &mut mix[half]);
                    if turning {
                        spread(simd, &self.filtered, &self.turns, half, &mut self.ramped[half]);
                    }
                }
            },
        )
    }

    #[inline(always)]
    fn filter<S: Simd>(&mut self, simd: S) {
        for (inputs, out) in self.inputs.iter().zip(self.filtered.as_chunks_mut::<LANES>().0) {
            *out = transpose(simd, inputs);
        }
        let zero = f32x8::splat(simd, 0.0);
        let (from, to) = (transpose(simd, &self.weights[0]), transpose(simd, &self.weights[1]));
        let by_pole = transpose(simd, &self.states);
        let (mut states, mut changes) = ([zero; POLES], [Lanes::ZERO; LANES]);
        for k in 0..POLES {
            states[k] = by_pole[k].load(simd);
        }
        for k in 0..LANES {
            changes[k] = Lanes::of((to[k].load(simd) - from[k].load(simd)) * (1.0 / BLOCK as f32));
        }
        let mut frames = zero;
        // Two frames at a time share their weights' loads.
        for pair in self.filtered.as_chunks_mut::<2>().0 {
            let x = [pair[0].load(simd), pair[1].load(simd)];
            let (weight, step) = (from[POLES].load(simd), changes[POLES].load(simd));
            let (mut level, mut change) = ([x[0] * weight, x[1] * weight], [x[0] * step, x[1] * step]);
            for k in 0..POLES {
                let (weight, step) = (from[k].load(simd), changes[k].load(simd));
                for i in 0..2 {
                    level[i] = states[k].mul_add(weight, level[i]);
                    change[i] = states[k].mul_add(step, change[i]);
                    states[k] = states[k].mul_add(self.feedback[k], x[i]);
                }
            }
            for i in 0..2 {
                frames += 1.0;
                pair[i] = Lanes::of(change[i].mul_add(frames, level[i]));
            }
        }
        let mut by_pole = [Lanes::ZERO; LANES];
        for k in 0..POLES {
            by_pole[k] = Lanes::of(flush(simd, states[k]));
        }
        self.states = transpose(simd, &by_pole);
    }
}

/// Fills a lane's input from samples and a factor on them. Frame `i` lies at `MARGIN + fraction + i * (1 - glide)`.
#[inline(always)]
fn interpolate<S: Simd>(
    simd: S,
    (window, gain): (&[f32], f32),
    fraction: f32,
    glide: f32,
    lane: usize,
    inputs: &mut [[Lanes; LANES]; BLOCK / LANES],
) {
    let (steps, lane) = (f32x8::from_fn(simd, |i| i as f32), lane % LANES);
    let Some(last) = window.len().checked_sub(11) else { return };
    if glide.abs() <= GENTLE_GLIDE {
        // The middle of each eight frames, in fixed point.
        const POINT: u32 = 22;
        let unit = (1 << POINT) as f32;
        let mut middle = ((MARGIN as f32 + fraction - 3.5 * glide) * unit) as i32;
        let (step, spread) = (((LANES as i32) << POINT) - (glide * LANES as f32 * unit) as i32, (steps - 3.5) * -glide);
        for inputs in inputs {
            let part = i32x8::splat(simd, middle & ((1 << POINT) - 1)).to_float::<f32x8<S>>();
            let nodes = &window[((middle >> POINT) as usize - 1).min(last)..][..11];
            let node = [&nodes[..8], &nodes[1..9], &nodes[2..10], &nodes[3..]];
            let (a, b) = (f32x8::from_slice(simd, node[0]), f32x8::from_slice(simd, node[1]));
            let (c, d) = (f32x8::from_slice(simd, node[2]), f32x8::from_slice(simd, node[3]));
            inputs[lane] = Lanes::of(cubic([a, b, c, d], part.mul_add(1.0 / unit, spread)) * gain);
            middle += step;
        }
    } else {
        for (chunk, inputs) in inputs.iter_mut().enumerate() {
            let place = (steps + (chunk * LANES) as f32).mul_add(1.0 - glide, fraction + MARGIN as f32);
            let mut nodes = [Lanes::ZERO; 4];
            for (i, place) in place.to_array().into_iter().enumerate() {
                let near = &window[(place as usize).clamp(1, last + 8) - 1..][..4];
                nodes.iter_mut().zip(near).for_each(|(node, &sample)| node.0[i] = sample);
            }
            let nodes = [nodes[0].load(simd), nodes[1].load(simd), nodes[2].load(simd), nodes[3].load(simd)];
            inputs[lane] = Lanes::of(cubic(nodes, place - place.floor()) * gain);
        }
    }
}

/// Lagrange's cubic through four evenly spaced nodes, `t` of the way from the second to the third.
#[inline(always)]
fn cubic<S: Simd>([a, b, c, d]: [f32x8<S>; 4], t: f32x8<S>) -> f32x8<S> {
    // Newton's form, on the nodes in the order b, c, a, d.
    let first = c - b;
    let second = first - (b - a);
    let third = (d - c) - first - second;
    let inner = third.mul_add(t.mul_add(1.0 / 3.0, 1.0 / 3.0), second);
    inner.mul_add(t.mul_add(0.5, -0.5), first).mul_add(t, b)
}

/// Adds eight signals to eight channels.
#[inline(always)]
fn spread<S: Simd>(simd: S, signals: &[Lanes; BLOCK], pans: &[Pan; LANES], half: usize, mix: &mut [Lanes; BLOCK]) {
    let mut gains = [f32x8::splat(simd, 0.0); LANES];
    for lane in 0..LANES {
        gains[lane] = pans[lane][half].load(simd);
    }
    for (sum, samples) in mix.iter_mut().zip(signals) {
        let mut sums = [sum.load(simd), gains[1] * samples.0[1]];
        for lane in [0, 2, 3, 4, 5, 6, 7] {
            sums[lane % 2] = gains[lane].mul_add(samples.0[lane], sums[lane % 2]);
        }
        *sum = Lanes::of(sums[0] + sums[1]);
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
