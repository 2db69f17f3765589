//! What a source emits, as a function of time.
//!
//! This is the source's delay line, but it takes no memory: clips are whole in memory already, so any moment of the
//! past can be read from them again, however long the delay.

use std::sync::Arc;

use super::{BLOCK, MAX_OVERLAP, Play};
use crate::memory::prefetch;
use crate::sound::Clip;

/// How long a stop takes, in frames (10 ms): short to the ear, and long enough not to click.
const FADE: i64 = 480;
/// A time that never comes, with room to add to it.
const NEVER: i64 = i64::MAX / 4;

/// One clip on a source. Times are the renderer's frames.
pub(super) struct Playing {
    pub id: u64,
    pub clip: Arc<Clip>,
    /// The renderer's frame before which it doesn't start.
    pub due: i64,
    gain: f32,
    looping: bool,
    /// When the clip's first sample is, or would have been.
    origin: i64,
    begin: i64,
    /// When it is silent again.
    pub end: i64,
    /// When it has faded in.
    full: i64,
    /// When it starts to fade out.
    stop: i64,
}

impl Playing {
    /// A play that starts at time 0.
    pub fn new(id: u64, clip: Arc<Clip>, play: Play) -> Self {
        let length = clip.samples().len();
        let looping = play.looping && length > 0;
        let origin = -(if looping { play.offset % length } else { play.offset.min(length) } as i64);
        let end = if looping { NEVER } else { origin + length as i64 };
        Self { id, clip, due: 0, gain: play.gain, looping, origin, begin: 0, end, full: 0, stop: NEVER }
    }

    /// A play that ended long ago.
    pub fn spent(id: u64, clip: Arc<Clip>) -> Self {
        Self { end: -NEVER, ..Self::new(id, clip, Play::default()) }
    }

    pub fn later(self, by: i64) -> Self {
        Self { origin: self.origin + by, begin: self.begin + by, end: self.end + by, full: self.full + by, ..self }
    }

    /// The rest of this play, fading in as this one would fade out if it were stopped now.
    pub fn rest(&self, clip: Arc<Clip>, now: i64) -> Self {
        Self { clip, begin: self.begin.max(now), full: if self.begin < now { now + FADE } else { now }, ..*self }
    }

    pub fn stop(&mut self, now: i64) {
        self.stop = self.stop.min(now);
        self.end = self.end.min(if self.begin < now { self.stop + FADE } else { self.begin });
    }

    /// The rest of the clip, from a time at which it is sounding.
    #[inline(always)]
    fn samples_from(&self, time: i64) -> &[f32] {
        let (samples, at) = (self.clip.samples(), (time - self.origin) as usize);
        &samples[if self.looping && at >= samples.len() { at % samples.len() } else { at }..]
    }

    /// Adds what it emits from `start` on. Returns whether there was any.
    #[inline(always)]
    fn add(&self, start: i64, out: &mut [f32]) -> bool {
        let (mut time, until) = (start.max(self.begin), (start + out.len() as i64).min(self.end));
        let sounding = time < until;
        while time < until {
            let samples = self.samples_from(time);
            let samples = &samples[..samples.len().min((until - time) as usize)];
            let pairs = out[(time - start) as usize..].iter_mut().zip(samples);
            if time >= self.full && until <= self.stop {
                pairs.for_each(|(sum, sample)| *sum += self.gain * sample);
            } else {
                let frames = |until: i64| (until - time).clamp(-2 * FADE, 2 * FADE) as f32;
                let (risen, left) = (FADE as f32 - frames(self.full), FADE as f32 + frames(self.stop));
                for (i, (sum, sample)) in pairs.enumerate() {
                    let (rise, fall) = ((risen + i as f32) / FADE as f32, (left - i as f32) / FADE as f32);
                    *sum += self.gain * ease(rise) * ease(fall) * sample;
                }
            }
            time += samples.len() as i64;
        }
        sounding
    }
}

/// A step from 0 to 1 without corners.
#[inline(always)]
pub(super) fn ease(along: f32) -> f32 {
    let along = along.clamp(0.0, 1.0);
    along * along * (3.0 - 2.0 * along)
}

/// All the plays of a voice.
pub(super) struct Dry(pub Vec<Playing>);

impl Dry {
    pub fn new() -> Self {
        Self(Vec::with_capacity(MAX_OVERLAP))
    }

    /// Asks for the memory of a block from `start`, and a little on each side.
    #[inline(always)]
    pub fn prefetch(&self, start: i64) {
        const SPARE: usize = 16;
        let start = start - SPARE as i64;
        for play in self.0.iter().filter(|play| (play.begin..play.end).contains(&start)) {
            let samples = play.samples_from(start);
            prefetch(&samples[..samples.len().min(BLOCK + 2 * SPARE)]);
        }
    }

    /// Writes what was emitted from `start` on. Returns false if that is silence.
    #[inline(always)]
    pub fn read(&self, start: i64, out: &mut [f32]) -> bool {
        out.fill(0.0);
        let mut sounding = false;
        for play in &self.0 {
            sounding |= play.add(start, out);
        }
        sounding
    }
}
