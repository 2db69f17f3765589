//! Hearing as gameplay. `docs/hearing.md` has the bytes.

use serde::{Deserialize, Serialize};

use super::{Keep, Thing, at_most};
use crate::hearing::{Alert, Ears, Listening, Noise, Query, Reading, Report, Rules, SoundEvent};

/// The most guards of one game.
pub const MOST_GUARDS: usize = 100_000;
/// The most steady noises of one game.
pub const MOST_NOISES: usize = 1024;
/// The most events at once.
pub const MOST_EVENTS: usize = 1024;
/// The most events at once times guards, so that their alerts fit in a message.
pub const MOST_PAIRS: usize = 1_000_000;
/// The most queries at once.
pub const MOST_QUERIES: usize = 16_384;

/// Part of a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Moves a guard, or makes it if it is new.
    Guard {
        /// The game's choice.
        guard: u32,
        /// Where its ears are.
        position: [f64; 3],
    },
    /// Sets how well a guard hears.
    Ears {
        /// Which guard.
        guard: u32,
        /// How well.
        ears: Ears,
    },
    /// Removes a guard.
    RemoveGuard {
        /// Which guard.
        guard: u32,
    },
    /// Starts, changes or, with none, stops a steady noise.
    Noise {
        /// The game's choice.
        id: u32,
        /// What it now is.
        noise: Option<Box<Noise>>,
    },
    /// Makes some sounds at once. [`Event::Alerts`] follows.
    Emit(#[serde(deserialize_with = "at_most::<_, _, MOST_EVENTS>")] Vec<SoundEvent>),
    /// Lets some seconds pass for the guards.
    PassTime(f32),
    /// Sets the rules in place of the scene's, or with none gives those back.
    Rules(Option<Box<Rules>>),
    /// Sets what a player can do.
    Listening {
        /// Which listener.
        listener: u8,
        /// What it can do.
        listening: Listening,
    },
    /// Gives a source a tag, or none.
    Tag {
        /// Which source.
        source: u32,
        /// The game's name for what it means.
        tag: Option<u32>,
    },
    /// Places a remote microphone.
    Microphone {
        /// From 0 to 3.
        microphone: u8,
        /// Where it listens.
        position: [f64; 3],
        /// Decibels.
        gain: f32,
    },
    /// Removes one.
    RemoveMicrophone {
        /// Which microphone.
        microphone: u8,
    },
}

/// Something that gets an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Answered with [`Answer::Readings`].
    Query(#[serde(deserialize_with = "at_most::<_, _, MOST_QUERIES>")] Vec<Query>),
    /// Answered with `Done`, once guards hear by the geometry as it now is.
    Settle,
}

/// To a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// One for each query.
    Readings(Report<Reading>),
}

/// Something that has happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// Who heard the sounds of one [`Change::Emit`], even if nobody did. They come in order.
    Alerts(Report<Alert>),
}

impl Change {
    pub(super) fn keep(&self) -> Keep {
        match *self {
            Self::Guard { guard, .. } => Keep::Latest(Thing::new("guard", guard), "position"),
            Self::Ears { guard, .. } => Keep::Latest(Thing::new("guard", guard), "ears"),
            Self::RemoveGuard { guard } => Keep::Forget(Thing::new("guard", guard)),
            Self::Noise { id, noise: Some(_) } => Keep::Latest(Thing::new("noise", id), "noise"),
            Self::Noise { id, noise: None } => Keep::Forget(Thing::new("noise", id)),
            Self::Emit(_) | Self::PassTime(_) => Keep::Nothing,
            Self::Rules(_) => Keep::Latest(Thing::new("hearing", 0u8), "rules"),
            Self::Listening { listener, .. } => Keep::Latest(Thing::new("listening", listener), "listening"),
            Self::Tag { source, .. } => Keep::Latest(Thing::source(source), "tag"),
            Self::Microphone { microphone, .. } => Keep::Latest(Thing::new("microphone", microphone), "place"),
            Self::RemoveMicrophone { microphone } => Keep::Forget(Thing::new("microphone", microphone)),
        }
    }
}

impl Question {
    pub(super) fn loads(&self) -> Option<Thing> {
        None
    }
}
