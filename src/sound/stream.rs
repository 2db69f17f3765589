//! Sound that arrives while it plays, such as voice chat.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::clip::{LOUDEST, Part, mid_and_side};
use super::error::{MAX_QUEUED_SECONDS, STREAM_RATES, SoundFault};

/// The least that a stream's ring holds, in seconds. A quarter of it is for what is to come, and the rest keeps what
/// has been played for its echoes: 2 s, or 700 m.
const RING_SECONDS: f64 = 2.7;

/// Frames that the backlog has room for from the start, so that adding a block on an audio thread never allocates.
const SPARE: usize = 256;

/// The renderer's end of a stream. Positions count frames from the first that was queued.
pub struct Stream {
    /// The bits of the middle's samples, then of the side's if there is one. Each is a ring.
    cells: Box<[AtomicU32]>,
    /// Frames in a ring: a power of two.
    length: usize,
    rate: u32,
    written: AtomicU64,
    played: AtomicU64,
    closed: AtomicBool,
}

impl Stream {
    /// Frames a second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    pub(crate) fn has_side(&self) -> bool {
        self.cells.len() > self.length
    }

    /// How many frames there have been, and whether those are all that there will be.
    pub(crate) fn supply(&self) -> (u64, bool) {
        let closed = self.closed.load(Acquire);
        (self.written.load(Acquire), closed)
    }

    pub(crate) fn set_played(&self, frames: u64) {
        self.played.store(frames, Relaxed);
    }

    /// Writes the samples from a position on. Those that are yet to come, or have been forgotten, are zero.
    pub(crate) fn copy(&self, part: Part, first: i64, out: &mut [f32]) {
        let written = self.written.load(Acquire) as i64;
        let ring = &self.cells[part as usize * self.length..][..self.length];
        let kept = (written - self.length as i64).max(0)..written;
        for (position, sample) in (first..).zip(out) {
            let bits = ring[position as usize & (self.length - 1)].load(Relaxed);
            *sample = if kept.contains(&position) { f32::from_bits(bits) } else { 0.0 };
        }
    }
}

/// The writer's end of a [`Stream`].
pub struct Feed {
    stream: Arc<Stream>,
    /// The middle and side of the frames that the ring has no room for yet.
    backlog: VecDeque<[f32; 2]>,
    closed: bool,
}

impl Feed {
    /// An empty stream of one or two channels.
    pub fn new(rate: u32, channels: usize) -> Result<Self, SoundFault> {
        if !STREAM_RATES.contains(&rate) {
            return Err(SoundFault::StreamRate(rate));
        } else if !(1..=2).contains(&channels) {
            return Err(SoundFault::Channels(channels));
        }
        let length = ((RING_SECONDS * f64::from(rate)) as usize).next_power_of_two();
        // SAFETY: an `AtomicU32` has the bits of a `u32`, of which zero is one. Pages that stay zero take no memory.
        let cells = unsafe { Box::new_zeroed_slice(channels * length).assume_init() };
        let stream = Stream { cells, length, rate, written: 0.into(), played: 0.into(), closed: false.into() };
        Ok(Self { stream: stream.into(), backlog: VecDeque::with_capacity(SPARE), closed: false })
    }

    /// The other end, for one play.
    pub fn stream(&self) -> Arc<Stream> {
        self.stream.clone()
    }

    /// Adds interleaved frames. Samples that aren't finite, or are 60 dB over full scale, become 0.
    pub fn queue(&mut self, samples: &[f32]) -> Result<(), SoundFault> {
        let channels = 1 + usize::from(self.stream.has_side());
        let waiting = self.queued() + (samples.len() / channels) as u64 - self.played();
        if self.closed {
            return Err(SoundFault::Closed);
        } else if !samples.len().is_multiple_of(channels) {
            return Err(SoundFault::HalfFrame);
        } else if waiting > u64::from(MAX_QUEUED_SECONDS) * u64::from(self.stream.rate) {
            return Err(SoundFault::TooMuchQueued);
        }
        let clean = |sample: f32| if sample.abs() <= LOUDEST { sample } else { 0.0 };
        self.backlog.extend(samples.chunks(channels).map(|frame| mid_and_side(frame).map(clean)));
        self.top_up();
        Ok(())
    }

    /// Says that no more will come, so that the play ends when it runs out.
    pub fn close(&mut self) {
        self.closed = true;
        self.top_up();
    }

    /// Hands over as much of the queue as there is room for, which is over half a second. Call it more often than that
    /// for as long as it returns true, which says that some is left.
    pub fn top_up(&mut self) -> bool {
        let Stream { cells, length, written, played, closed, .. } = &*self.stream;
        let first = written.load(Relaxed);
        let count = (played.load(Relaxed) + *length as u64 / 4).saturating_sub(first).min(self.backlog.len() as u64);
        for (position, frame) in (first as usize..).zip(self.backlog.drain(..count as usize)) {
            for (ring, sample) in cells.chunks(*length).zip(frame) {
                let cell = &ring[position & (length - 1)];
                // Silence on a page that was never written to leaves it without memory.
                if cell.load(Relaxed) != sample.to_bits() {
                    cell.store(sample.to_bits(), Relaxed);
                }
            }
        }
        written.store(first + count, Release);
        closed.store(self.closed && self.backlog.is_empty(), Release);
        !self.backlog.is_empty()
    }

    /// Adds frames that are in step with a renderer's clock, whether or not anything plays them.
    pub fn keep_time(&mut self, samples: &[f32]) {
        self.stream.set_played(self.queued());
        // It is open and all but empty, and the caller gives whole frames.
        let _ = self.queue(samples);
    }

    /// All the frames that have been queued.
    pub fn queued(&self) -> u64 {
        self.stream.written.load(Relaxed) + self.backlog.len() as u64
    }

    /// How many of them have been played.
    pub fn played(&self) -> u64 {
        self.stream.played.load(Relaxed)
    }
}
