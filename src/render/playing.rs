//! One play's course through time: where in its signal it is, how fast it goes there and how loud.
//!
//! Taps read a play at many delays, so a change mustn't rewrite the past. Each starts a new [`Stretch`], and the old
//! ones are kept until the longest path has passed them.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::BLOCK;
use super::play::{Changes, INPUT_DELAY, Play, Progress, Signal, Start};
use crate::units::SAMPLE_RATE;

/// How long a stop, a pause or a seek takes, in frames (10 ms): short to the ear, and long enough not to click.
pub(super) const FADE: i64 = 480;
/// A time that never comes, with room to add to it.
pub(super) const NEVER: i64 = i64::MAX / 4;
/// The earlier stretches that a play can keep. Changes are spaced out so that half as many span its longest path.
const MOST_STRETCHES: usize = 32;

/// A gain on its way to another.
#[derive(Clone, Copy)]
pub(super) struct Ramp {
    pub from: f32,
    pub to: f32,
    /// When it gets there, and how many frames that takes.
    pub end: i64,
    pub length: i64,
}

impl Ramp {
    pub const fn steady(gain: f32) -> Self {
        Self { from: gain, to: gain, end: -NEVER, length: 1 }
    }

    /// A [`FADE`] that begins at a time.
    pub const fn fade(from: f32, to: f32, time: i64) -> Self {
        Self { from, to, end: time + FADE, length: FADE }
    }

    /// The gain as a function of frames since a time.
    #[inline(always)]
    pub fn after(self, time: i64) -> impl Fn(f32) -> f32 {
        let pace = 1.0 / self.length as f32;
        let along = 1.0 - (self.end - time) as f32 * pace;
        #[inline(always)]
        move |frames| self.to + (self.from - self.to) * (1.0 - ease(along + frames * pace))
    }
}

/// A step from 0 to 1 without corners.
#[inline(always)]
pub(super) fn ease(along: f32) -> f32 {
    let along = along.clamp(0.0, 1.0);
    along * along * (3.0 - 2.0 * along)
}

/// A time through which a play goes at one speed. Times are frames on the voice's clock.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub time: i64,
    /// When the next takes over.
    pub until: i64,
    /// In the signal, at `time`. It counts on through a loop's rounds.
    pub position: f64,
    /// Frames of the signal to a frame. It is 0 while the play waits.
    pub step: f64,
    /// The position at which the signal ends.
    pub limit: i64,
    pub gain: Ramp,
    /// When it began to fade in, if it didn't carry on from the one before.
    pub rise: i64,
    /// Whether it fades out after `until`, since the next doesn't carry on from it.
    pub lingers: bool,
}

impl Stretch {
    #[inline(always)]
    pub fn position_at(&self, time: i64) -> f64 {
        self.position + self.step * (time - self.time) as f64
    }

    /// When it has reached a position.
    fn time_of(&self, position: i64) -> i64 {
        match self.step {
            _ if self.position >= position as f64 => self.time,
            step if step > 0.0 && position < NEVER => {
                self.time + ((position as f64 - self.position) / step).ceil() as i64
            }
            _ => NEVER,
        }
    }

    fn shift(&mut self, by: i64) {
        for time in [&mut self.time, &mut self.until, &mut self.gain.end, &mut self.rise] {
            *time += by;
        }
    }
}

/// One signal on a source.
#[repr(C)]
pub(super) struct Playing {
    pub signal: Signal,
    pub begin: i64,
    /// When it is silent for good.
    pub end: i64,
    /// When it began to fade in on this voice, and when it begins to fade out.
    pub rise: i64,
    pub fall: i64,
    pub last: Stretch,
    /// Oldest first.
    pub earlier: Vec<Stretch>,
    /// Whether it has a handle to answer to. One that a jump has left behind hasn't.
    pub steered: bool,
    pub id: u64,
    pub start: Start,
    pub progress: Option<Arc<Progress>>,
    pub wanted: Changes,
    pitch: f32,
    paused: bool,
    /// Whether it is a stream that has run out.
    starved: bool,
    /// When a fade that it was asked to stop with is over.
    stopped: i64,
}

impl Playing {
    /// A play that starts at time 0.
    pub fn new(id: u64, signal: Signal, play: Play, start: Start, progress: Option<Arc<Progress>>) -> Box<Self> {
        let (position, limit) = match signal.length() {
            Some(length) if play.looping && length > 0 => (play.offset as u64 % length as u64, NEVER),
            Some(length) => ((play.offset as u64).min(length as u64), length),
            None => (0, NEVER),
        };
        let (position, step, gain) = (position as f64, signal.speed(), Ramp::steady(play.gain));
        let last = Stretch { time: 0, until: NEVER, position, step, limit, gain, rise: -NEVER, lingers: false };
        Box::new(Self {
            signal,
            begin: 0,
            end: last.time_of(limit),
            rise: -NEVER,
            fall: NEVER,
            last,
            earlier: Vec::with_capacity(if progress.is_some() { MOST_STRETCHES } else { 0 }),
            steered: progress.is_some(),
            id,
            start,
            progress,
            wanted: Changes::default(),
            pitch: 1.0,
            paused: false,
            starved: false,
            stopped: NEVER,
        })
    }

    pub fn put_off(&mut self, by: i64) {
        for time in [&mut self.begin, &mut self.end, &mut self.rise, &mut self.stopped] {
            *time += by;
        }
        self.earlier.iter_mut().chain([&mut self.last]).for_each(|stretch| stretch.shift(by));
    }

    /// Makes it start at a time, from time 0.
    pub fn schedule(&mut self, time: i64) {
        self.put_off(time);
        if let Signal::Input(_) = self.signal {
            self.last.position = (time - INPUT_DELAY as i64) as f64;
        }
    }

    /// Carries on from a play of the same signal, fading in as that would fade out if it were stopped now.
    pub fn take_over(&mut self, old: &mut Self, now: i64) {
        self.earlier.extend_from_slice(&old.earlier);
        (self.begin, self.end, self.last) = (old.begin.max(now), old.end, old.last);
        self.rise = if old.begin < now { now } else { -NEVER };
        (self.wanted, self.pitch, self.paused) = (old.wanted, old.pitch, old.paused);
        (self.starved, self.stopped, self.steered) = (old.starved, old.stopped, std::mem::take(&mut old.steered));
    }

    /// Fades out at once.
    pub fn stop(&mut self, now: i64) {
        self.fall = self.fall.min(now);
        self.end = self.end.min(if self.begin < now { self.fall + FADE } else { now });
    }

    /// Acts on what is wanted of it, and says how far the block from `now` takes it. Nothing that was emitted before
    /// `earliest` can still be heard.
    pub fn steer(&mut self, now: i64, earliest: i64) {
        let heard_out = self.earlier.partition_point(|stretch| stretch.until + FADE < earliest);
        let needed = self.earlier.len() - heard_out;
        // Some are kept longer, for a longer path that may appear.
        self.earlier.drain(..heard_out.min(self.earlier.len().saturating_sub(MOST_STRETCHES / 2)));
        if now < self.end && self.fall > now {
            let spacing = (now - earliest) / (MOST_STRETCHES as i64 / 2);
            // A stream needs one more to run out with.
            let room = self.earlier.len() + 2 <= MOST_STRETCHES;
            let spaced = needed < MOST_STRETCHES / 4 || now - self.last.time >= spacing;
            let fed = |(written, _)| written as f64 > self.last.position;
            let refilled = self.starved && self.signal.supply().is_some_and(fed);
            if room && spaced && (refilled || self.wanted != Changes::default()) {
                self.change(now, refilled);
            }
            self.check_supply(now);
        }
        let after = now + BLOCK as i64;
        let position =
            self.last.position_at(after.min(self.end).max(self.last.time)).min(self.last.limit as f64) as u64;
        let position = match (&self.signal, self.signal.length()) {
            (Signal::Stream(stream), _) => {
                let played = position.min(stream.supply().0);
                stream.set_played(played);
                played
            }
            (_, Some(length)) if position < self.last.limit as u64 => position % length as u64,
            (_, length) => length.map_or(position, |length| length as u64),
        };
        if let Some(progress) = &self.progress {
            progress.position.store(position, Relaxed);
            progress.finished.store(self.end <= after, Release);
        }
    }

    fn change(&mut self, now: i64, refilled: bool) {
        let (changes, old, begun) = (std::mem::take(&mut self.wanted), self.last, self.begin < now);
        let time = now.max(old.time);
        let mut new = Stretch { time, position: old.position_at(time), ..old };
        let (was_paused, length) = (self.paused, self.signal.length().filter(|&length| length > 0));
        (self.pitch, self.paused) = (changes.pitch.unwrap_or(self.pitch), changes.paused.unwrap_or(self.paused));
        self.starved &= !refilled;
        new.step = if self.paused || self.starved { 0.0 } else { f64::from(self.pitch) * self.signal.speed() };
        if let Some(length) = length {
            let looping = changes.looping.unwrap_or(old.limit == NEVER);
            if let Some(frame) = changes.seek {
                new.position = (if looping { frame % length as u64 } else { frame.min(length as u64) }) as f64;
            }
            let round = if changes.seek.is_some() { 0 } else { new.position as i64 / length };
            new.limit = if looping { NEVER } else { (round + 1) * length };
        }
        let glide = |to: f32, frames: i64| match frames {
            0 if !begun => Ramp::steady(to),
            _ => Ramp { from: old.gain.after(time)(0.0), to, end: time + frames.max(FADE), length: frames.max(FADE) },
        };
        if let Some(frames) = changes.stop.filter(|frames| time + frames.max(&FADE) < self.stopped) {
            new.gain = glide(0.0, frames);
            self.stopped = if begun { if new.step > 0.0 { new.gain.end } else { now + FADE } } else { now };
        } else if let Some((gain, frames)) = changes.gain.filter(|_| self.stopped > NEVER / 2) {
            new.gain = glide(gain, frames);
        }
        if begun {
            let breaks = was_paused != self.paused || length.and(changes.seek).is_some();
            // A play that was paused before its first sample starts with that whole.
            let fresh = old.step == 0.0 && new.position == 0.0;
            new.rise = if breaks && !fresh { time } else { new.rise };
            self.earlier.push(Stretch { until: time, lingers: breaks, ..old });
        }
        self.last = new;
        let lingering = if begun && changes.seek.is_some() { time + FADE } else { -NEVER };
        self.end = new.time_of(new.limit).max(lingering).min(self.stopped);
    }

    /// Makes a stream wait where it runs out, if that is in the block from `now`, or end there if it is closed.
    fn check_supply(&mut self, now: i64) {
        let Some((written, closed)) = self.signal.supply() else { return };
        let dry = self.last.time_of(written as i64);
        if closed && dry <= now + BLOCK as i64 {
            self.end = self.end.min(dry.max(now));
        } else if self.last.step > 0.0 && dry < now + BLOCK as i64 {
            self.earlier.push(Stretch { until: dry, ..self.last });
            self.last = Stretch { time: dry, position: written as f64, step: 0.0, ..self.last };
            self.starved = true;
        }
    }
}

impl Signal {
    /// In frames, if it is a clip.
    #[inline(always)]
    pub(super) fn length(&self) -> Option<i64> {
        if let Self::Clip(clip) = self { Some(clip.samples().len() as i64) } else { None }
    }

    /// Its frames to one of the renderer's.
    fn speed(&self) -> f64 {
        if let Self::Stream(stream) = self { f64::from(stream.rate()) / f64::from(SAMPLE_RATE) } else { 1.0 }
    }

    fn supply(&self) -> Option<(u64, bool)> {
        if let Self::Stream(stream) = self { Some(stream.supply()) } else { None }
    }
}
