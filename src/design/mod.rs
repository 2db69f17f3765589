//! The designer's hand on the physics, and the explanation of what is heard. `docs/design.md` is the manual.
//!
//! The [`Designer`] holds what has been set. A [`Layer`] turns each physical snapshot into the designed one, by the
//! steps in `shape`, and `explain` takes the same steps and writes each one down. Cells and portals are named by
//! points, which `places` finds on the `map` of rooms, again after each change of geometry.

mod ambience;
mod explain;
mod filters;
mod guards;
mod layer;
mod ledger;
mod levels;
mod map;
mod outlook;
mod places;
mod rectangle;
mod settings;
mod shape;
mod site;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use nextroom_client::design::*;
pub use nextroom_client::explanation::*;
use rustc_hash::FxHashMap;

pub use layer::Layer;
pub use settings::Settings;
pub use shape::Physical;
pub(crate) use {ledger::MID_SHARES, levels::whole, map::Leaf};

use crate::cells::{CellId, PortalId};
use crate::range::within;
use crate::scene::{Design, Level};
use crate::snapshot::SourceId;
use crate::units::Energy;
use levels::from_logarithm;
use places::Places;
use site::Site;

/// What a factor on a source's energy may be: up to 60 dB.
const LIFTS: std::ops::RangeInclusive<f32> = 0.0..=1e6;

/// A source that has a group or a design of its own.
#[derive(Clone, Default)]
struct Member {
    group: Option<String>,
    design: SoundDesign,
    lift: Option<f32>,
    settings: Settings,
}

/// All that a scene and a game have designed. The game's settings outrank the scene's.
#[derive(Clone, Default)]
pub struct Designer {
    scene: Arc<Design>,
    /// The game's.
    all: SoundDesign,
    groups: BTreeMap<String, SoundDesign>,
    members: FxHashMap<SourceId, Member>,
    /// For every other source.
    common: Settings,
    /// How many of the members are ambiences.
    ambiences: usize,
    places: Places,
    /// As last prepared. None while no cell, portal or ambience is designed.
    site: Option<Arc<Site>>,
}

impl Designer {
    /// With a level's own design.
    pub fn new(level: &Level) -> Self {
        let mut designer = Self::default();
        designer.enter(level);
        designer
    }

    /// Moves to another level, with its own design. What the game set for sources, groups and all goes along.
    pub fn enter(&mut self, level: &Level) {
        (self.places, self.site) = (Places::new(level), None);
        self.set_scene(level.design.clone());
    }

    /// Replaces the scene's design. Its figures must be in range, as those of a scene file are.
    pub fn set_scene(&mut self, design: Arc<Design>) {
        self.places.set_scene(&design);
        self.scene = design;
        self.resolve_all();
    }

    /// Whether anything is designed.
    #[inline]
    pub fn is_active(&self) -> bool {
        !self.members.is_empty() || self.site.is_some() || self.common != Settings::default()
    }

    /// Replaces what the game has set for a source, a group or all.
    pub fn set_sound(&mut self, scope: Scope, design: SoundDesign) -> Result<(), DesignError> {
        design.check()?;
        match scope {
            Scope::Source(source) => self.change(SourceId(source), |member| member.design = design),
            // Games send their whole state each frame.
            Scope::All if self.all == design => {}
            Scope::All => {
                self.all = design;
                self.resolve_all();
            }
            Scope::Group(name) if self.groups.get(&name).unwrap_or(&SoundDesign::default()) == &design => {}
            Scope::Group(name) => {
                check_name(&name)?;
                if design == SoundDesign::default() {
                    self.groups.remove(&name);
                } else if self.groups.len() < MOST_DESIGNS || self.groups.contains_key(&name) {
                    self.groups.insert(name, design);
                } else {
                    return Err(DesignError::TooMany("groups"));
                }
                self.resolve_all();
            }
        }
        Ok(())
    }

    /// Moves a source to a group, or to none.
    pub fn set_group(&mut self, source: SourceId, group: Option<&str>) -> Result<(), DesignError> {
        group.into_iter().try_for_each(check_name)?;
        self.change(source, |member| member.group = group.map(String::from));
        Ok(())
    }

    /// Forgets a source's group and design.
    pub fn forget(&mut self, source: SourceId) {
        self.take(source);
    }

    /// Sets a factor on all a source's energy, and says whether that is a change.
    pub fn set_lift(&mut self, source: SourceId, gain: f32) -> Result<bool, DesignError> {
        within("the lift", [gain], LIFTS)?;
        let changed = self.settings(source).lift != gain;
        if changed {
            self.change(source, |member| member.lift = Some(gain).filter(|&gain| gain != 1.0));
        }
        Ok(changed)
    }

    /// The same, with no source's group or design.
    pub fn without_sources(&self) -> Self {
        Self {
            scene: self.scene.clone(),
            all: self.all.clone(),
            groups: self.groups.clone(),
            common: self.common.clone(),
            places: self.places.clone(),
            site: self.site.clone(),
            ..Self::default()
        }
    }

    /// The level's own design.
    pub fn scene(&self) -> &Design {
        &self.scene
    }

    /// What holds for a source.
    #[inline]
    pub fn settings(&self, source: SourceId) -> &Settings {
        self.members.get(&source).map_or(&self.common, |member| &member.settings)
    }

    /// What would hold for a source with this design of its own, in this group.
    pub fn resolve(&self, own: Option<&SoundDesign>, group: Option<&str>) -> Settings {
        let group = [&self.groups, &self.scene.groups].map(|groups| groups.get(group?));
        Settings::new(&[[own, None], group, [Some(&self.all), Some(&self.scene.all)]])
    }

    /// The gain of a portal of the last update's cells.
    pub fn portal_gain(&self, portal: PortalId) -> Energy {
        self.site
            .as_ref()
            .and_then(|site| site.gains.get(portal.0 as usize))
            .map_or(Energy::ONE, |&gain| from_logarithm(gain))
    }

    /// The gain on reflected sound in one of those cells.
    pub fn cell_gain(&self, cell: CellId) -> Energy {
        self.site.as_ref().and_then(|site| site.tone_of(cell)).map_or(Energy::ONE, |tone| from_logarithm(tone.gain))
    }

    fn take(&mut self, source: SourceId) -> Option<Member> {
        self.members.remove(&source).inspect(|member| self.ambiences -= usize::from(member.settings.ambience))
    }

    fn change(&mut self, source: SourceId, change: impl FnOnce(&mut Member)) {
        let mut member = self.take(source).unwrap_or_default();
        change(&mut member);
        if member.group.is_some() || member.lift.is_some() || member.design != SoundDesign::default() {
            member.settings = self.resolve(Some(&member.design), member.group.as_deref());
            member.settings.lift = member.lift.unwrap_or(1.0);
            self.ambiences += usize::from(member.settings.ambience);
            self.members.insert(source, member);
        }
    }

    fn resolve_all(&mut self) {
        self.common = self.resolve(None, None);
        Vec::from_iter(self.members.keys().copied()).into_iter().for_each(|source| self.change(source, |_| {}));
    }
}
