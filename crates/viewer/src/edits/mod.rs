//! What the user has changed, which is what saving writes.

mod file;

use std::collections::BTreeMap;

pub use file::{Saving, suggested_path};
use glam::{DVec3, Vec3};
use nextroom_client::Sound;

use crate::widgets::openness;

/// A source that the scene file doesn't have. It loops.
#[derive(Clone, Debug)]
pub struct Added {
    pub name: String,
    pub sound: Sound,
    pub position: DVec3,
}

/// Places are in the service's world. The file's own sources and doors go by their index and name, so that an edit
/// never lands on another if the file is changed meanwhile.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// Whether anything would be lost by closing the window.
    pub unsaved: bool,
    /// The file's sources, each with how far it was dragged.
    pub shifted: BTreeMap<u32, (String, Vec3)>,
    pub added: BTreeMap<u32, Added>,
    /// The file's doors, each with how open it is.
    pub doors: BTreeMap<u16, (String, f32)>,
    /// New doors, each with its corners and how open it is.
    pub hung: BTreeMap<u16, ([DVec3; 4], f32)>,
    /// Each material that was changed, with the built-in one that it is now like.
    pub materials: BTreeMap<String, String>,
}

impl Edits {
    /// A line for each.
    pub fn summary(&self) -> Vec<String> {
        let shifted = self.shifted.values().map(|(name, by)| format!("Move {name} by {:.1} m", by.length()));
        let added = self.added.values().map(|added| format!("Add the source {}", added.name));
        let doors = self.doors.values().map(|(name, share)| format!("Leave {name} {}", openness(*share)));
        let hung = self.hung.values().map(|(_, share)| format!("Add a door, {}", openness(*share)));
        let materials = self.materials.iter().map(|(name, like)| format!("Make {name} sound like {like}"));
        shifted.chain(added).chain(doors).chain(hung).chain(materials).collect()
    }
}
