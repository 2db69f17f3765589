//! Buffers, and the clips that the service has of them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use nextroom_client::{Client, Sound};

use crate::names::*;
use crate::{Outcome, ensure};

/// The most samples of a buffer that is played as a clip. A longer one is streamed, as it might not fit in a message.
const LONGEST_CLIP: usize = 4 << 20;

/// Each source that has it queued holds a reference, and it can't change meanwhile.
pub struct Buffer {
    pub name: u32,
    pub format: Format,
    samples: Vec<i16>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub rate: u32,
    pub channels: u8,
    pub bits: u8,
}

impl Format {
    pub const NONE: Self = Self { rate: 0, channels: 1, bits: 16 };

    pub fn frame_bytes(self) -> usize {
        usize::from(self.channels * self.bits / 8)
    }
}

impl Buffer {
    pub fn empty(name: u32) -> Self {
        Self { name, format: Format::NONE, samples: Vec::new() }
    }

    pub fn frames(&self) -> usize {
        self.samples.len() / usize::from(self.format.channels)
    }

    pub fn suits_a_clip(&self) -> bool {
        (1..=LONGEST_CLIP).contains(&self.samples.len())
    }

    pub fn floats(&self, frames: Range<usize>) -> Vec<f32> {
        let channels = usize::from(self.format.channels);
        let samples = &self.samples[frames.start * channels..frames.end * channels];
        samples.iter().map(|&sample| f32::from(sample) / 32768.0).collect()
    }
}

struct Entry {
    buffer: Arc<Buffer>,
    /// Whether the service has a clip with its number, and whether that has its samples.
    has_clip: bool,
    is_sent: bool,
    /// One that has been queued is refilled all the time, so it isn't sent ahead as a clip.
    streams: bool,
}

#[derive(Default)]
pub struct Buffers {
    entries: BTreeMap<u32, Entry>,
    last: u32,
    /// Those that have been filled since [`Self::send_new`].
    filled: Vec<u32>,
}

impl Buffers {
    pub fn make(&mut self) -> u32 {
        self.last += 1;
        let buffer = Buffer::empty(self.last).into();
        self.entries.insert(self.last, Entry { buffer, has_clip: false, is_sent: false, streams: false });
        self.last
    }

    /// Name 0 is the specification's empty buffer.
    pub fn get(&self, name: u32) -> Outcome<Arc<Buffer>> {
        let found = self.entries.get(&name).map(|entry| entry.buffer.clone());
        found.or((name == 0).then(|| Buffer::empty(0).into())).ok_or(AL_INVALID_NAME)
    }

    pub fn for_queue(&mut self, name: u32) -> Outcome<Arc<Buffer>> {
        self.entries.entry(name).and_modify(|entry| entry.streams = true);
        self.get(name)
    }

    fn unused(&mut self, name: u32) -> Outcome<&mut Entry> {
        let entry = self.entries.get_mut(&name).ok_or(AL_INVALID_NAME)?;
        ensure(Arc::strong_count(&entry.buffer) == 1, AL_INVALID_OPERATION).map(|()| entry)
    }

    /// All or none.
    pub fn delete(&mut self, names: &[u32], client: &mut Client) -> Outcome {
        names.iter().filter(|&&name| name != 0).try_for_each(|&name| self.unused(name).map(drop))?;
        let clips = names.iter().filter(|name| self.entries.remove(name).is_some_and(|entry| entry.has_clip));
        clips.for_each(|&name| client.remove_clip(name));
        Ok(())
    }

    pub fn fill(&mut self, name: u32, format: i32, bytes: &[u8], rate: i32) -> Outcome {
        let (channels, bits) = match format {
            AL_FORMAT_MONO8 => (1, 8),
            AL_FORMAT_MONO16 => (1, 16),
            AL_FORMAT_STEREO8 => (2, 8),
            AL_FORMAT_STEREO16 => (2, 16),
            _ => return Err(AL_INVALID_ENUM),
        };
        let format = Format { rate: rate as u32, channels, bits };
        ensure(rate > 0 && bytes.len().is_multiple_of(format.frame_bytes()), AL_INVALID_VALUE)?;
        let entry = self.unused(name)?;
        let samples = match bits {
            8 => bytes.iter().map(|&byte| (i16::from(byte) - 128) << 8).collect(),
            _ => bytes.as_chunks().0.iter().map(|&pair| i16::from_ne_bytes(pair)).collect(),
        };
        (entry.buffer, entry.is_sent) = (Buffer { name, format, samples }.into(), false);
        if !entry.streams {
            self.filled.push(name);
        }
        Ok(())
    }

    pub fn property(&self, name: u32, property: i32) -> Outcome<Vec<f64>> {
        let buffer = &self.entries.get(&name).ok_or(AL_INVALID_NAME)?.buffer;
        Ok(vec![match property {
            AL_FREQUENCY => buffer.format.rate.into(),
            AL_BITS => buffer.format.bits.into(),
            AL_CHANNELS => buffer.format.channels.into(),
            AL_SIZE => (buffer.frames() * buffer.format.frame_bytes()) as f64,
            _ => return Err(AL_INVALID_ENUM),
        }])
    }

    /// Sends clips ahead of their first play, which would otherwise wait for them to be resampled.
    pub fn send_new(&mut self, client: &mut Client) {
        for name in std::mem::take(&mut self.filled) {
            if self.entries.get(&name).is_some_and(|entry| !entry.streams && entry.buffer.suits_a_clip()) {
                self.send(name, client);
            }
        }
    }

    /// Makes sure that the clip with a buffer's number has its samples.
    pub fn send(&mut self, name: u32, client: &mut Client) {
        let Some(entry) = self.entries.get_mut(&name).filter(|entry| !entry.is_sent) else { return };
        let (Format { rate, channels, .. }, samples) =
            (entry.buffer.format, entry.buffer.floats(0..entry.buffer.frames()));
        client.load_clip(
            name,
            if channels == 1 { Sound::Samples { rate, samples } } else { Sound::Stereo { rate, samples } },
        );
        (entry.has_clip, entry.is_sent) = (true, true);
    }
}
