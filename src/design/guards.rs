//! The part of a design that AI listeners go by.

use std::sync::Arc;

use glam::Vec3;

use super::Designer;
use super::filters::SETTING_IN;
use crate::snapshot::SourceId;
use crate::units::Energy;

impl Designer {
    /// The same, with the groups and designs of these sources alone.
    pub fn with_only(&self, sources: impl IntoIterator<Item = SourceId>) -> Self {
        let member = |source: SourceId| Some((source, self.members.get(&source)?.clone()));
        let members: rustc_hash::FxHashMap<_, _> = sources.into_iter().filter_map(member).collect();
        let ambiences = members.values().filter(|member| member.settings.ambience).count();
        Self { members, ambiences, ..self.without_sources() }
    }

    /// The gain of whatever designed doorway or door has this point and this normal.
    pub fn gain_through(&self, point: Vec3, normal: Vec3) -> Energy {
        self.gain_between([-2.0, 2.0].map(|side| point + normal * side * SETTING_IN))
    }

    /// The gain of the designed doorways and doors on a straight line.
    pub fn gain_between(&self, ends: [Vec3; 2]) -> Energy {
        self.site.as_ref().map_or(Energy::ONE, |site| site.filters.along(&ends))
    }

    /// Whether any portal is designed.
    pub fn has_portals(&self) -> bool {
        self.site.as_ref().is_some_and(|site| site.has_filters())
    }

    /// Whether two copies have the very same designs of portals.
    pub fn shares_portals(&self, other: &Self) -> bool {
        self.site.as_ref().map(Arc::as_ptr) == other.site.as_ref().map(Arc::as_ptr)
    }
}
