//! The designer's controls, and why a source sounds as it does.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{Keep, Thing};
use crate::design::{CellDesign, PortalDesign, Scope, SoundDesign};
use crate::explanation::Explanation;

/// Part of a frame. Each replaces what was last set for the same thing, and outranks the scene file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Sets how a source, a group or all sound.
    Sound {
        /// Whose.
        scope: Scope,
        /// The default gives back the scene file's settings.
        design: Box<SoundDesign>,
    },
    /// Moves a source to a group, which needn't have a design yet.
    Group {
        /// Which source.
        source: u32,
        /// None for no group.
        group: Option<String>,
    },
    /// Designs a room, until another level is loaded.
    Cell {
        /// Any point in it.
        position: [f64; 3],
        /// None gives back the scene file's.
        design: Option<Box<CellDesign>>,
    },
    /// Designs a portal or a door, until another level is loaded.
    Portal {
        /// Within 2 m of it.
        position: [f64; 3],
        /// None gives back the scene file's.
        design: Option<Box<PortalDesign>>,
    },
}

/// Something that gets an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Why a source sounds as it did in the last update.
    Explain {
        /// Which source.
        source: u32,
        /// To which listener.
        listener: u8,
    },
    /// How an omni source would sound between any two places. It is worked out beside the updates.
    ExplainPlaces {
        /// Where the source would be.
        source: [f64; 3],
        /// Where the listener would be.
        listener: [f64; 3],
        /// The source's group.
        group: Option<String>,
    },
}

/// To a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// To either.
    Explanation(Box<Explanation>),
}

/// Something that has happened. Every connection is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The level's files have changed, and have been read again.
    Reloaded {
        /// Whether its geometry, materials or air changed. Those take a moment more to be analysed.
        level: bool,
    },
    /// What is wrong with the files as they now are. The scene that was loaded before plays on.
    ReloadFailed(String),
}

impl Change {
    pub(super) fn keep(&self) -> Keep {
        let placed = |kind: &'static str, position: &[f64; 3]| {
            Keep::Latest(Thing::in_level(kind, FxBuildHasher.hash_one(position.map(f64::to_bits))), "design")
        };
        match self {
            Self::Sound { scope: Scope::All, .. } => Keep::Latest(Thing::new("all sources", 0u8), "design"),
            Self::Sound { scope: Scope::Group(name), .. } => {
                Keep::Latest(Thing::new("group", FxBuildHasher.hash_one(name)), "design")
            }
            Self::Sound { scope: Scope::Source(source), .. } => Keep::Latest(Thing::source(*source), "design"),
            Self::Group { source, .. } => Keep::Latest(Thing::source(*source), "group"),
            Self::Cell { position, .. } => placed("cell", position),
            Self::Portal { position, .. } => placed("portal", position),
        }
    }
}

impl Question {
    pub(super) fn loads(&self) -> Option<Thing> {
        None
    }
}
