//! What a scene says of how its physics is to be bent. `docs/design.md` is the manual.

use std::collections::BTreeMap;

use glam::DVec3;
use nextroom_client::design::{CellDesign, PortalDesign, SoundDesign};

use super::Source;

/// A level's own design. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Design {
    /// For every source.
    pub all: SoundDesign,
    /// By the group's name.
    pub groups: BTreeMap<String, SoundDesign>,
    /// Each with a point of its room, in the world. Of two for one room, the later holds.
    pub cells: Vec<(DVec3, CellDesign)>,
    /// Each with a point near its portal or door, in the world. Of two for one, the later holds.
    pub portals: Vec<(DVec3, PortalDesign)>,
}

impl Design {
    /// Whether one of the scene's sources is an ambience, by its own design, its group's or that for all.
    pub fn is_ambience(&self, source: &Source) -> bool {
        let group = source.group.as_ref().and_then(|group| self.groups.get(group));
        source.design.ambience.or(group.and_then(|group| group.ambience)).or(self.all.ambience).unwrap_or(false)
    }
}
