//! What a source emits, as a function of time.
//!
//! This is the source's delay line, but it takes no memory: clips are whole in memory already, so any moment of the
//! past can be read from them again, however long the delay.

use fearless_simd::Simd;

use super::MAX_OVERLAP;
use super::lanes::{LANES, Lanes, floats_mut};
use super::pitch::{self, SINC};
use super::play::Signal;
use super::playing::{FADE, Playing, Ramp, Stretch};
use crate::sound::Part;

/// Frames that are made at a time where a play's gain or speed calls for more than a copy.
const RUN: usize = 288;
/// Points that are copied at a time for a change of speed, where they can't be read in place.
const POINTS: usize = 320;

impl Signal {
    fn has(&self, part: Part) -> bool {
        match self {
            _ if part == Part::Middle => true,
            Self::Clip(clip) => !clip.part(part).is_empty(),
            Self::Stream(stream) | Self::Input(stream) => stream.has_side(),
        }
    }

    /// Writes frames from a position on, by steps of at most 32 samples.
    #[inline(always)]
    fn sample<S: Simd>(&self, simd: S, part: Part, (position, step): (f64, f64), limit: i64, out: &mut [Lanes]) {
        if step == 1.0 && position == position.floor() {
            return self.copy(part, position as i64, limit, floats_mut(out));
        }
        let span = |position: f64, out: &[Lanes]| {
            let (first, fraction) = (position.floor() as i64 - pitch::BEFORE, position - position.floor());
            (first, fraction, pitch::points(fraction, step, out.len() * LANES))
        };
        let (first, fraction, count) = span(position, out);
        if let Self::Clip(clip) = self
            && (0..limit).contains(&first)
            && let Some(points) = clip.part(part)[wrapped(first, clip.part(part))..].get(..count)
        {
            return SINC.resample(simd, points, (fraction, step), out);
        }
        let (mut room, vectors) = ([0.0; POINTS], ((POINTS - 2 * LANES) as f64 / step) as usize / LANES);
        for (done, out) in (0..).step_by(vectors * LANES).zip(out.chunks_mut(vectors)) {
            let (first, fraction, count) = span(position + step * f64::from(done), out);
            self.copy(part, first, limit, &mut room[..count]);
            SINC.resample(simd, &room[..count], (fraction, step), out);
        }
    }

    /// Writes the samples from a position on. A clip goes round and round until `limit`.
    #[inline(always)]
    fn copy(&self, part: Part, mut first: i64, limit: i64, mut out: &mut [f32]) {
        let samples = match self {
            Self::Clip(clip) => clip.part(part),
            Self::Stream(stream) | Self::Input(stream) => return stream.copy(part, first, out),
        };
        while !out.is_empty() {
            let count = if first < 0 || first >= limit {
                let count = out.len().min(if first < 0 { -first as usize } else { usize::MAX });
                out[..count].fill(0.0);
                count
            } else {
                let rest = &samples[wrapped(first, samples)..];
                let count = out.len().min(rest.len());
                out[..count].copy_from_slice(&rest[..count]);
                count
            };
            (first, out) = (first + count as i64, &mut out[count..]);
        }
    }
}

#[inline(always)]
fn wrapped(position: i64, samples: &[f32]) -> usize {
    let at = position as usize;
    if at < samples.len() { at } else { at % samples.len().max(1) }
}

impl Playing {
    /// What it emits from `start` on and its gain, if that is simply a run of its clip.
    #[inline(always)]
    fn plain(&self, start: i64, frames: usize) -> Option<(&[f32], f32)> {
        let (Signal::Clip(clip), last) = (&self.signal, &self.last) else { return None };
        let settled = (self.begin.max(last.time).max(last.gain.end)).max(self.rise.max(last.rise) + FADE);
        let whole = last.position as i64;
        let steady = start >= settled && start + frames as i64 <= self.end.min(self.fall);
        if !steady || last.step != 1.0 || whole as f64 != last.position {
            return None;
        }
        let at = wrapped(whole + start - last.time, clip.samples());
        Some((clip.samples().get(at..at + frames)?, last.gain.to))
    }

    /// Adds what it emits from `start` on. Returns whether there was any.
    #[inline(never)]
    fn add<S: Simd>(&self, simd: S, part: Part, start: i64, out: &mut [f32]) -> bool {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut sounding = false;
                let latest = self.earlier.iter().rev().take_while(|stretch| stretch.until + FADE > start);
                for stretch in latest.chain([&self.last]) {
                    let over = stretch.until + if stretch.lingers { FADE } else { 0 };
                    let from = start.max(self.begin).max(stretch.time);
                    let until = (start + out.len() as i64).min(self.end).min(over);
                    let muted = stretch.gain.to == 0.0 && stretch.gain.end <= from;
                    if from < until && stretch.step > 0.0 && !muted {
                        let out = &mut out[(from - start) as usize..(until - start) as usize];
                        for (time, out) in (from..).step_by(RUN).zip(out.chunks_mut(RUN)) {
                            self.add_run(simd, part, stretch, time, out);
                        }
                        sounding = true;
                    }
                }
                sounding
            },
        )
    }

    #[inline(always)]
    fn add_run<S: Simd>(&self, simd: S, part: Part, stretch: &Stretch, time: i64, out: &mut [f32]) {
        let mut run = [Lanes::ZERO; RUN / LANES];
        let run = &mut run[..out.len().div_ceil(LANES)];
        self.signal.sample(simd, part, (stretch.position_at(time), stretch.step), stretch.limit, run);
        let run = floats_mut(run);
        let falls = if stretch.lingers { stretch.until } else { self.fall };
        let fades = [(0.0, self.rise), (0.0, stretch.rise), (1.0, falls.min(self.fall))];
        let mut steady = 1.0;
        for ramp in fades.map(|(from, time)| Ramp::fade(from, 1.0 - from, time)).into_iter().chain([stretch.gain]) {
            if ramp.end <= time {
                steady *= ramp.to;
            } else if ramp.end - ramp.length >= time + RUN as i64 {
                steady *= ramp.from;
            } else {
                let gain = ramp.after(time);
                for (frame, sample) in (0i32..).zip(&mut *run) {
                    *sample *= gain(frame as f32);
                }
            }
        }
        out.iter_mut().zip(run).for_each(|(sum, sample)| *sum += steady * *sample);
    }

    #[inline(always)]
    fn overlaps(&self, start: i64, frames: usize) -> bool {
        let waiting = self.last.time + FADE <= start && (self.last.step == 0.0 || self.last.gain.to == 0.0);
        self.begin < start + frames as i64 && start < self.end && !(waiting && self.last.gain.end <= start)
    }
}

/// All the plays of a voice.
#[expect(clippy::vec_box, reason = "the mixer makes and drops each")]
pub(super) struct Dry(pub Vec<Box<Playing>>);

impl Dry {
    pub fn new() -> Self {
        Self(Vec::with_capacity(MAX_OVERLAP))
    }

    /// The address of what was emitted at a time, as far as that is quick to tell.
    #[inline(always)]
    pub fn address(&self, time: i64) -> Option<usize> {
        let Playing { signal: Signal::Clip(clip), last, .. } = &**self.0.last()? else { return None };
        Some(clip.samples()[wrapped((last.position_at(time) as i64).max(0), clip.samples())..].as_ptr().addr())
    }

    /// What was emitted from `start` on, as samples and a factor on them. They are the clip's own if that will do, and
    /// else are made in `room`, whose length says how many. None stands for silence.
    #[inline(always)]
    pub fn read<'a, S: Simd>(&'a self, simd: S, start: i64, room: &'a mut [f32]) -> Option<(&'a [f32], f32)> {
        if let [play] = &self.0[..]
            && let Some(plain) = play.plain(start, room.len())
        {
            return (plain.1 != 0.0).then_some(plain);
        }
        self.mix(simd, Part::Middle, start, room).then_some((room, 1.0))
    }

    /// Writes what was emitted from `start` on, unless that is silence. Returns whether it wrote.
    #[inline(always)]
    pub fn mix<S: Simd>(&self, simd: S, part: Part, start: i64, out: &mut [f32]) -> bool {
        let (frames, mut cleared, mut sounding) = (out.len(), false, false);
        for play in self.0.iter().filter(|play| play.overlaps(start, frames) && play.signal.has(part)) {
            if !std::mem::replace(&mut cleared, true) {
                out.fill(0.0);
            }
            sounding |= match play.plain(start, frames).filter(|_| part == Part::Middle) {
                Some((samples, gain)) => {
                    out.iter_mut().zip(samples).for_each(|(sum, sample)| *sum += gain * sample);
                    true
                }
                None => play.add(simd, part, start, out),
            };
        }
        sounding
    }
}
