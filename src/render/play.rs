//! What can be played, and what can be asked of it while it plays.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Acquire, Ordering::Relaxed};

use super::RenderError;
use crate::protocol::playback::{Bearing, GAINS, PITCHES};
use crate::snapshot::SourceId;
use crate::sound::{Clip, Stream};
use crate::units::{SAMPLE_RATE, Seconds};

/// The longest fade.
pub const MAX_FADE: Seconds = Seconds(3600.0);
/// Frames by which a [`Signal::Input`] is late: what interpolation reads ahead.
pub const INPUT_DELAY: usize = 16;

/// Where a play's samples come from.
#[derive(Clone)]
pub enum Signal {
    /// All are known.
    Clip(Arc<Clip>),
    /// They are played as they come. When they run out, it waits for more.
    Stream(Arc<Stream>),
    /// A stream at the renderer's rate that is given each block just before that is rendered.
    Input(Arc<Stream>),
}

/// Where a play is heard from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlet {
    /// As snapshots have this source.
    Source(SourceId),
    /// A direction that turns with the head, with no propagation.
    Head(Bearing),
    /// Straight from the output's channels.
    Music,
}

/// How to play a clip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Play {
    /// A factor on the amplitude.
    pub gain: f32,
    /// Whether it repeats until stopped.
    pub looping: bool,
    /// The frame of the clip to start from.
    pub offset: usize,
}

impl Default for Play {
    fn default() -> Self {
        Self { gain: 1.0, looping: false, offset: 0 }
    }
}

/// When a play starts. Either way it starts on its very frame, unless that has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// This many frames into the block that takes the next publish.
    After(u64),
    /// At this frame, counted from the renderer's first.
    At(u64),
}

/// A change to a play. One that is made before the play has begun holds from its first sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    /// Glides to a factor on the amplitude, over at least 10 ms.
    Gain(f32, Seconds),
    /// Sets a factor on the speed, within [`PITCHES`].
    Pitch(f32),
    /// Holds its place in silence, or goes on.
    Pause(bool),
    /// Goes to a frame of a clip.
    Seek(u64),
    /// Whether a clip starts again at its end.
    Loop(bool),
    /// Fades out, over at least 10 ms, and ends.
    Stop(Seconds),
}

impl Control {
    /// Says if a number is out of range.
    pub fn check(&self) -> Result<(), RenderError> {
        Changes::of(*self).map(drop)
    }
}

/// Controls that have yet to be acted on. The latest of each kind wins. Times are in frames.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Changes {
    pub gain: Option<(f32, i64)>,
    pub pitch: Option<f32>,
    pub paused: Option<bool>,
    pub seek: Option<u64>,
    pub looping: Option<bool>,
    pub stop: Option<i64>,
}

impl Changes {
    pub fn of(control: Control) -> Result<Self, RenderError> {
        let frames = |fade: Seconds| match (0.0..=MAX_FADE.0).contains(&fade.0) {
            true => Ok((fade.0 * SAMPLE_RATE as f32) as i64),
            false => Err(RenderError::Fade(fade.0)),
        };
        let mut changes = Self::default();
        match control {
            Control::Gain(gain, fade) => changes.gain = Some((checked_gain(gain)?, frames(fade)?)),
            Control::Pitch(pitch) if PITCHES.contains(&pitch) => changes.pitch = Some(pitch),
            Control::Pitch(pitch) => return Err(RenderError::Pitch(pitch)),
            Control::Pause(paused) => changes.paused = Some(paused),
            Control::Seek(frame) => changes.seek = Some(frame),
            Control::Loop(looping) => changes.looping = Some(looping),
            Control::Stop(fade) => changes.stop = Some(frames(fade)?),
        }
        Ok(changes)
    }

    pub fn add(&mut self, later: Self) {
        *self = Self {
            gain: later.gain.or(self.gain),
            pitch: later.pitch.or(self.pitch),
            paused: later.paused.or(self.paused),
            seek: later.seek.or(self.seek),
            looping: later.looping.or(self.looping),
            stop: later.stop.into_iter().chain(self.stop).min(),
        };
    }
}

pub(super) fn checked_gain(gain: f32) -> Result<f32, RenderError> {
    if GAINS.contains(&gain) { Ok(gain) } else { Err(RenderError::Gain(gain)) }
}

pub(super) fn checked_bearing(bearing: Bearing) -> Result<glam::Vec3, RenderError> {
    bearing.unit().ok_or(RenderError::Bearing)
}

/// How far a play has got, as the audio thread last saw.
#[derive(Debug)]
pub(super) struct Progress {
    pub position: AtomicU64,
    pub finished: AtomicBool,
}

/// Names a play for [`Mixer::control`](super::Mixer::control). Dropping it leaves the play alone.
#[derive(Clone, Debug)]
pub struct Handle {
    pub(super) id: u64,
    pub(super) progress: Arc<Progress>,
}

impl Handle {
    /// The next frame that it will emit, of the clip or since the stream's first.
    pub fn position(&self) -> u64 {
        self.progress.position.load(Relaxed)
    }

    /// Whether it has emitted its last sample, which may still be on its way to the listener.
    pub fn is_finished(&self) -> bool {
        self.progress.finished.load(Acquire)
    }
}
