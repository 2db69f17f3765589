//! A source as the specification has it: its properties, its queue and its state.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::buffer::{Buffer, Buffers, Format};
use crate::distance::Falloff;
use crate::names::*;
use crate::{Outcome, ensure};

pub struct Source {
    pub position: [f64; 3],
    /// It is kept only to be read back: Doppler shift follows from motion.
    velocity: [f64; 3],
    pub direction: [f64; 3],
    pub relative: bool,
    pub looping: bool,
    pub pitch: f32,
    pub falloff: Falloff,
    /// The inner angle, the outer angle, and the gain outside that.
    pub cone: [f32; 3],
    pub state: i32,
    kind: i32,
    pub queue: VecDeque<Arc<Buffer>>,
    /// Frames into the queue. While it isn't playing or paused, this is where it will start.
    pub cursor: usize,
    /// Frames before the cursor that have been sent to the service, and have yet to be played.
    pub unplayed: usize,
    /// Goes up whenever the game moves the cursor.
    pub take: u64,
}

/// Numbers for a property.
pub fn count_of(property: i32) -> usize {
    match property {
        AL_POSITION | AL_VELOCITY | AL_DIRECTION => 3,
        AL_ORIENTATION => 6,
        _ => 1,
    }
}

/// Checks a float.
pub fn up_to(most: f32, value: f64) -> Outcome<f32> {
    ensure((0.0..=most.into()).contains(&value), AL_INVALID_VALUE).map(|()| value as f32)
}

/// Checks a vector.
pub fn finite<const N: usize>(values: &[f64]) -> Outcome<[f64; N]> {
    ensure(values.iter().all(|value| value.is_finite()), AL_INVALID_VALUE)?;
    values.try_into().map_err(|_| AL_INVALID_ENUM)
}

impl Source {
    pub fn new() -> Self {
        Self {
            position: [0.0; 3],
            velocity: [0.0; 3],
            direction: [0.0; 3],
            relative: false,
            looping: false,
            pitch: 1.0,
            falloff: Falloff::DEFAULT,
            cone: [360.0, 360.0, 0.0],
            state: AL_INITIAL,
            kind: AL_UNDETERMINED,
            queue: VecDeque::new(),
            cursor: 0,
            unplayed: 0,
            take: 0,
        }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.state, AL_PLAYING | AL_PAUSED)
    }

    pub fn frames(&self) -> usize {
        self.queue.iter().map(|buffer| buffer.frames()).sum()
    }

    pub fn format(&self) -> Format {
        self.queue.iter().map(|buffer| buffer.format).find(|&format| format != Format::NONE).unwrap_or(Format::NONE)
    }

    /// The buffer that it plays as a clip. With none, it is streamed.
    pub fn clip(&self) -> Option<u32> {
        self.queue.front().filter(|buffer| self.kind == AL_STATIC && buffer.suits_a_clip()).map(|buffer| buffer.name)
    }

    /// The buffer that the cursor is in, and how far in.
    pub fn current(&self) -> Option<(usize, usize)> {
        let mut within = self.cursor;
        let index = self
            .queue
            .iter()
            .position(|buffer| within.checked_sub(buffer.frames()).map(|rest| within = rest).is_none());
        index.map(|index| (index, within))
    }

    fn processed(&self) -> usize {
        match self.state {
            _ if self.looping || self.kind != AL_STREAMING => 0,
            AL_INITIAL => 0,
            AL_STOPPED => self.queue.len(),
            _ => self.current().map_or(self.queue.len(), |(index, _)| index),
        }
    }

    /// How many of an offset's units a frame is.
    fn per_frame(&self, property: i32) -> f64 {
        match property {
            AL_SEC_OFFSET => 1.0 / f64::from(self.format().rate.max(1)),
            AL_BYTE_OFFSET => self.format().frame_bytes() as f64,
            _ => 1.0,
        }
    }

    pub fn set(&mut self, property: i32, values: &[f64], buffers: &Buffers) -> Outcome {
        let (value, any) = (values[0], f32::MAX);
        let flag = || ensure(value == 0.0 || value == 1.0, AL_INVALID_VALUE).map(|()| value == 1.0);
        match property {
            AL_POSITION => self.position = finite(values)?,
            AL_VELOCITY => self.velocity = finite(values)?,
            AL_DIRECTION => self.direction = finite(values)?,
            AL_SOURCE_RELATIVE => self.relative = flag()?,
            AL_LOOPING => self.looping = flag()?,
            AL_PITCH => self.pitch = up_to(any, value)?,
            AL_GAIN => self.falloff.gain = up_to(any, value)?,
            AL_MIN_GAIN => self.falloff.least_gain = up_to(1.0, value)?,
            AL_MAX_GAIN => self.falloff.most_gain = up_to(any, value)?,
            AL_REFERENCE_DISTANCE => self.falloff.reference = up_to(any, value)?,
            AL_ROLLOFF_FACTOR => self.falloff.rolloff = up_to(any, value)?,
            AL_MAX_DISTANCE => self.falloff.farthest = up_to(any, value)?,
            AL_CONE_INNER_ANGLE => self.cone[0] = up_to(360.0, value)?,
            AL_CONE_OUTER_ANGLE => self.cone[1] = up_to(360.0, value)?,
            AL_CONE_OUTER_GAIN => self.cone[2] = up_to(1.0, value)?,
            AL_SEC_OFFSET | AL_SAMPLE_OFFSET | AL_BYTE_OFFSET => {
                let frame = value / self.per_frame(property);
                ensure(value == 0.0 || (0.0..self.frames() as f64).contains(&frame), AL_INVALID_VALUE)?;
                (self.cursor, self.unplayed, self.take) = (frame as usize, 0, self.take + 1);
            }
            AL_BUFFER => {
                let buffer = buffers.get(value as i64 as u32).map_err(|_| AL_INVALID_VALUE)?;
                ensure(!self.is_active(), AL_INVALID_OPERATION)?;
                (self.kind, self.cursor) = (if buffer.name == 0 { AL_UNDETERMINED } else { AL_STATIC }, 0);
                self.queue = Some(buffer).into_iter().filter(|buffer| buffer.name != 0).collect();
            }
            AL_SOURCE_STATE | AL_SOURCE_TYPE | AL_BUFFERS_QUEUED | AL_BUFFERS_PROCESSED => {
                return Err(AL_INVALID_OPERATION);
            }
            _ => return Err(AL_INVALID_ENUM),
        }
        Ok(())
    }

    pub fn get(&self, property: i32) -> Outcome<Vec<f64>> {
        Ok(vec![match property {
            AL_POSITION => return Ok(self.position.into()),
            AL_VELOCITY => return Ok(self.velocity.into()),
            AL_DIRECTION => return Ok(self.direction.into()),
            AL_SOURCE_RELATIVE => self.relative.into(),
            AL_LOOPING => self.looping.into(),
            AL_PITCH => self.pitch.into(),
            AL_GAIN => self.falloff.gain.into(),
            AL_MIN_GAIN => self.falloff.least_gain.into(),
            AL_MAX_GAIN => self.falloff.most_gain.into(),
            AL_REFERENCE_DISTANCE => self.falloff.reference.into(),
            AL_ROLLOFF_FACTOR => self.falloff.rolloff.into(),
            AL_MAX_DISTANCE => self.falloff.farthest.into(),
            AL_CONE_INNER_ANGLE => self.cone[0].into(),
            AL_CONE_OUTER_ANGLE => self.cone[1].into(),
            AL_CONE_OUTER_GAIN => self.cone[2].into(),
            AL_SEC_OFFSET | AL_SAMPLE_OFFSET | AL_BYTE_OFFSET if !self.is_active() => 0.0,
            AL_SEC_OFFSET | AL_SAMPLE_OFFSET | AL_BYTE_OFFSET => {
                let wrapped = if self.looping && self.unplayed > self.cursor { self.frames() } else { 0 };
                let played = (self.cursor + wrapped).saturating_sub(self.unplayed);
                played.min(self.frames().saturating_sub(1)) as f64 * self.per_frame(property)
            }
            AL_BUFFER => self.queue.get(self.current().map_or(0, |at| at.0)).map_or(0, |buffer| buffer.name).into(),
            AL_SOURCE_STATE => self.state.into(),
            AL_SOURCE_TYPE => self.kind.into(),
            AL_BUFFERS_QUEUED => self.queue.len() as f64,
            AL_BUFFERS_PROCESSED => self.processed() as f64,
            _ => return Err(AL_INVALID_ENUM),
        }])
    }

    pub fn enqueue(&mut self, buffers: Vec<Arc<Buffer>>) -> Outcome {
        ensure(self.kind != AL_STATIC, AL_INVALID_OPERATION)?;
        let formats = [self.format()].into_iter().chain(buffers.iter().map(|buffer| buffer.format));
        let mut formats = formats.filter(|&format| format != Format::NONE);
        ensure(formats.next().is_none_or(|first| formats.all(|format| format == first)), AL_INVALID_OPERATION)?;
        if !buffers.is_empty() {
            self.kind = AL_STREAMING;
        }
        self.queue.extend(buffers);
        Ok(())
    }

    pub fn dequeue(&mut self, count: usize) -> Outcome<Vec<u32>> {
        ensure(count <= self.processed(), AL_INVALID_VALUE)?;
        let names = self.queue.drain(..count).map(|buffer| {
            self.cursor = self.cursor.saturating_sub(buffer.frames());
            buffer.name
        });
        Ok(names.collect())
    }

    pub fn play(&mut self) {
        if self.state == AL_PLAYING {
            self.end(AL_STOPPED);
        }
        if self.state == AL_PAUSED || self.frames() > 0 { self.state = AL_PLAYING } else { self.end(AL_STOPPED) }
    }

    pub fn pause(&mut self) {
        if self.state == AL_PLAYING {
            self.state = AL_PAUSED;
        }
    }

    pub fn stop(&mut self) {
        self.end(if self.state == AL_INITIAL { AL_INITIAL } else { AL_STOPPED });
    }

    pub fn rewind(&mut self) {
        self.end(AL_INITIAL);
    }

    fn end(&mut self, state: i32) {
        (self.state, self.cursor, self.unplayed, self.take) = (state, 0, 0, self.take + 1);
    }
}
