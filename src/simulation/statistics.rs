//! What an update did, and how long it took.

use std::time::{Duration, Instant};

use crate::trace::{Batch, NOWHERE};

/// The stages of an update. With several threads, composing overlaps those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Placing everything, and finding the direct sound.
    Paths,
    /// Making the rays and tracing them.
    Rays,
    /// Turning their hits into couplings and suggested images.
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

/// The tracer's work on one kind of job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traced {
    /// Rays, or image sources.
    pub jobs: u32,
    /// Times that they were cast at the walls.
    pub segments: u32,
    /// Rays that reached a node or the listener, or images that were valid.
    pub hits: u32,
}

impl Traced {
    fn add(&mut self, segments: u32, hit: bool) {
        *self = Self { jobs: self.jobs + 1, segments: self.segments + segments, hits: self.hits + u32::from(hit) };
    }
}

/// Counts and times of one update, for all listeners.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// Rays traced.
    pub rays: usize,
    /// Image sources validated.
    pub images: usize,
    /// Times that those were cast at the walls.
    pub segments: u64,
    /// By [`RayKind`](crate::trace::RayKind), and last the image sources.
    pub by_kind: [Traced; 5],
    /// By [`Stage`].
    pub times: [Duration; Stage::ALL.len()],
    /// The part of [`Stage::Gather`]'s time that went on design.
    pub designing: Duration,
}

impl Statistics {
    /// Gives a stage the time since `clock`, and restarts that.
    pub(super) fn finish(&mut self, stage: Stage, clock: &mut Instant) {
        let start = std::mem::replace(clock, Instant::now());
        self.times[stage as usize] += *clock - start;
    }

    pub(super) fn count(&mut self, batch: &Batch) {
        for (ray, hit) in batch.rays.iter().zip(&batch.hits) {
            self.by_kind[ray.kind as usize].add(hit.segments, hit.node != NOWHERE);
        }
        batch.image_hits.iter().for_each(|hit| self.by_kind[4].add(hit.segments, hit.valid != 0));
        (self.rays, self.images) = (self.rays + batch.rays.len(), self.images + batch.images.len());
        self.segments = self.by_kind.iter().map(|kind| u64::from(kind.segments)).sum();
    }
}
