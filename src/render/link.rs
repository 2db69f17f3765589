//! What crosses between the mixer's thread and the audio thread.
//!
//! Parameters cross by triple buffer, so the latest wins and neither side waits. Events cross by ring, stamped with
//! the serial of the parameters that they belong to. Plays come back by ring, to be dropped.

use std::sync::atomic::{AtomicU64, AtomicUsize};

use glam::{Quat, Vec3};

use super::decay::Gains;
use super::lanes::Lanes;
use super::play::Changes;
use super::playing::Playing;
use super::sends::Part;
use super::voice::Voice;
use crate::snapshot::MOST_DOORWAYS;

/// How many directions reverberation can come from at once, besides all round and from doors.
pub(super) const IMPOSTERS: usize = 6;
/// Those, and then one for each door.
pub(super) const DIRECTIONS: usize = IMPOSTERS + MOST_DOORWAYS;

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
#[repr(C)]
pub(super) struct SendTarget {
    /// Changes whenever the rest does.
    pub version: u64,
    /// In frames, on the voice's clock.
    pub onset: i32,
    pub parts: [Part; 2],
    pub gains: Gains,
}

impl SendTarget {
    #[inline(always)]
    pub fn is_silent(&self) -> bool {
        self.parts.iter().all(|&(_, share)| share == 0.0)
    }
}

/// How one voice should sound.
#[derive(Clone, Default)]
#[repr(C)]
pub(super) struct Targets {
    pub taps: Vec<TapTarget>,
    /// Frames by which the voice's clock puts off a start or a stop.
    pub lead: i64,
    pub send: SendTarget,
}

/// Everything that one publish sets.
#[derive(Clone, Default)]
pub(super) struct Parameters {
    pub serial: u64,
    pub master_gain: f32,
    /// Turns the level's axes into the head's.
    pub to_head: Quat,
    /// In the level's axes.
    pub imposters: [Vec3; DIRECTIONS],
    /// The weights of each door's filter.
    pub doors: [Lanes; MOST_DOORWAYS],
    /// By slot. Those of idle slots are stale.
    pub voices: Vec<Targets>,
    /// Whether each has anything to render.
    pub audible: Vec<bool>,
    /// What they cost together, in taps.
    pub work: usize,
}

/// How a slot's sound gets to the output.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Route {
    /// By taps and a send, whose directions are in the level's axes.
    #[default]
    Level,
    /// By a tap whose direction is in the head's.
    Head,
    /// Straight.
    Music,
}

pub(super) enum Event {
    /// One more slot.
    Grow(Box<Voice>),
    /// Its times count from the block that takes it.
    Play { slot: usize, play: Box<Playing>, route: Route },
    /// Fades in the rest of the play with the same id that another slot has, if it still has it.
    Resume { slot: usize, from: usize, play: Box<Playing> },
    /// Changes a play, if the slot still has it.
    Change { slot: usize, id: u64, changes: Box<Changes> },
    /// Fades out all of a slot's plays.
    Stop(usize),
}

/// What the audio thread has finished with, and mustn't drop.
pub(super) enum Spent {
    /// A play that has been heard to its end, and its slot.
    Play(usize, Box<Playing>),
    Changes(#[expect(dead_code, reason = "it is here to be dropped")] Box<Changes>),
}

pub(super) struct Counters {
    pub voices: AtomicUsize,
    pub taps: AtomicUsize,
    pub blocks: AtomicU64,
    /// The work that the audio thread has time for, in taps.
    pub affordable: AtomicUsize,
}

impl Default for Counters {
    fn default() -> Self {
        Self { voices: 0.into(), taps: 0.into(), blocks: 0.into(), affordable: usize::MAX.into() }
    }
}
