//! What crosses between the mixer's thread and the audio thread.
//!
//! Parameters cross by triple buffer, so the latest wins and neither side waits. Events cross by ring, stamped with
//! the serial of the parameters that they belong to. Clips come back by ring, to be dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use glam::{Quat, Vec3};

use super::decay::Gains;
use super::dry::Playing;
use super::lanes::Lanes;
use super::voice::Voice;
use crate::sound::Clip;

/// How many directions reverberation can come from at once, besides all round.
pub(super) const IMPOSTERS: usize = 6;

/// An arrival, ready to render.
#[derive(Clone, Copy, Default)]
pub(super) struct TapTarget {
    /// The filter's weights.
    pub weights: Lanes,
    /// The halves of the path's name, and a number that changes when nothing may glide.
    pub key: [u32; 3],
    /// The share of all directions that it comes from.
    pub width: f32,
    /// In frames, on the voice's clock. It may be negative.
    pub delay: f32,
    /// In the level's axes.
    pub direction: Vec3,
}

/// A source's reverberation, ready to render.
#[derive(Clone, Copy, Default)]
pub(super) struct SendTarget {
    pub gains: Gains,
    /// Changes whenever the rest does.
    pub version: u64,
    /// In frames, on the voice's clock.
    pub onset: i32,
    pub imposter: usize,
    /// The amplitude that goes to the diffuse bus, and to the imposter's. Both are 0 for silence.
    pub shares: [f32; 2],
}

/// How one voice should sound.
#[derive(Clone, Default)]
pub(super) struct Targets {
    pub taps: Vec<TapTarget>,
    pub send: SendTarget,
    /// Frames by which the voice's clock puts off a start or a stop.
    pub lead: i64,
}

/// Everything that one publish sets.
#[derive(Clone, Default)]
pub(super) struct Parameters {
    pub serial: u64,
    /// Turns the level's axes into the head's.
    pub to_head: Quat,
    /// In the level's axes.
    pub imposters: [Vec3; IMPOSTERS],
    /// By slot. Those of idle slots are stale.
    pub voices: Vec<Targets>,
}

pub(super) enum Event {
    /// One more slot.
    Grow(Box<Voice>),
    /// Its times count from the block that takes it.
    Play(usize, Playing),
    /// Fades in the rest of a play that another slot has, if it still has it.
    Resume { slot: usize, from: usize, id: u64, clip: Arc<Clip> },
    /// Fades out all of a slot's plays.
    Stop(usize),
}

/// A play that has been heard to its end.
pub(super) struct Finished {
    pub slot: usize,
    pub id: u64,
    /// Here so that the audio thread never drops it.
    pub _clip: Arc<Clip>,
}

#[derive(Default)]
pub(super) struct Counters {
    pub voices: AtomicUsize,
    pub taps: AtomicUsize,
    pub blocks: AtomicU64,
}
