//! What an update did, and how long it took.

use std::time::{Duration, Instant};

/// The stages of an update, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Placing everything, and finding the direct sound.
    Paths,
    /// Making the rays and tracing them.
    Rays,
    /// Turning their hits into links, couplings and suggested images.
    Reduce,
    /// Validating image sources.
    Images,
    /// Composing the cache from the listener.
    Compose,
    /// Each source's reflections and reverberation.
    Gather,
}

impl Stage {
    /// All of them, in order.
    pub const ALL: [Self; 6] = [Self::Paths, Self::Rays, Self::Reduce, Self::Images, Self::Compose, Self::Gather];
}

/// Counts and times of one update.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// Rays traced.
    pub rays: usize,
    /// Image sources validated.
    pub images: usize,
    /// Times that those were cast at the walls.
    pub segments: u64,
    /// By [`Stage`].
    pub times: [Duration; Stage::ALL.len()],
}

impl Statistics {
    /// Gives a stage the time since `clock`, and restarts that.
    pub(super) fn finish(&mut self, stage: Stage, clock: &mut Instant) {
        let start = std::mem::replace(clock, Instant::now());
        self.times[stage as usize] += *clock - start;
    }
}
