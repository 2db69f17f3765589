//! Everything that the user can do to the world.

use std::path::Path;

use glam::Vec3;
use nextroom_client::Sound;
use nextroom_client::protocol::watch::{Change, Door, SourceName};

use super::{Chosen, FIRST_ADDED, Session, Then};
use crate::camera::Pose;
use crate::edits::{Added, Saving};
use crate::feed::for_owner;

/// The first number of a door that the user hangs: far from a scene's, and from those that a game is likely to use.
const FIRST_HUNG: u16 = 60_000;

impl Session {
    pub fn change(&mut self, change: Change) {
        self.client.tinker(change);
        self.client.commit();
    }

    pub fn switch_backend(&mut self, gpu: bool) {
        self.switching = true;
        self.waiting.push((self.client.set_backend(gpu), Then::Switched));
    }

    fn is_mine(&self, (owner, _): SourceName) -> bool {
        self.client.game() == Some(owner)
    }

    pub fn is_added(&self, name: SourceName) -> bool {
        self.is_mine(name) && self.edits.added.contains_key(&name.1)
    }

    pub fn source_name(&self, name @ (_, source): SourceName) -> String {
        let scripted = self.feed.chart.as_ref().and_then(|chart| chart.scene.sources.get(source as usize));
        let own = self.edits.added.get(&source).map(|added| &added.name).or(scripted).filter(|_| self.is_mine(name));
        // The service's own connection has no number, and plays only these.
        own.cloned().unwrap_or_else(|| {
            if name.0 == 0 { format!("ambience {}", source as u16 + 1) } else { format!("source {source}") }
        })
    }

    pub(super) fn load_source(&mut self, sound: Sound, place: Vec3) -> u32 {
        let source = self.next_added;
        self.next_added += 1;
        let name = match &sound {
            Sound::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
            Sound::BuiltIn(name) => name.clone(),
            _ => String::new(),
        };
        let added = Added { name, sound: sound.clone(), position: self.feed.world(place).into() };
        self.waiting.push((self.client.load_clip(source, sound), Then::Play(source, added)));
        source
    }

    pub fn add_source(&mut self, sound: Sound, place: Vec3) {
        let source = self.load_source(sound, place);
        (self.chosen, self.edits.unsaved) = (self.client.game().map(|game| Chosen::Source((game, source))), true);
    }

    pub fn remove_source(&mut self, name @ (_, source): SourceName) {
        if self.is_added(name) {
            self.edits.added.remove(&source);
            self.client.remove_source(source);
            self.client.remove_clip(source);
            self.change(Change::Only(self.feed.sight.only.filter(|&only| only != name)));
            self.chosen = None;
        }
    }

    /// A game's source stays moved only until the game next places it.
    pub fn drag_source(&mut self, name @ (_, source): SourceName, by: Vec3, to: Vec3) {
        if self.is_mine(name) && source < FIRST_ADDED {
            return self.shift(source, self.edits.shifted.get(&source).map_or(by, |(_, offset)| *offset + by));
        }
        let place = self.feed.world(to);
        for_owner(&mut self.client, name, |client, source| client.set_source(source, place));
        self.client.commit();
        if self.is_added(name) {
            self.edits.added.entry(source).and_modify(|added| added.position = place.into());
            self.edits.unsaved = true;
        }
    }

    pub(super) fn shift(&mut self, source: u32, offset: Vec3) {
        let name = self.source_name((self.client.game().unwrap_or_default(), source));
        self.edits.shifted.insert(source, (name, offset));
        self.edits.unsaved = true;
        self.change(Change::Shift { source, offset });
    }

    pub fn door(&self, door: u16) -> Option<&Door> {
        self.feed.sight.doors.iter().find(|found| found.door == door)
    }

    pub fn door_name(&self, door: u16) -> String {
        let scripted = self.feed.chart.as_ref().and_then(|chart| chart.scene.doors.get(usize::from(door)));
        let added = self.edits.hung.contains_key(&door).then(|| format!("new door {}", door - FIRST_HUNG + 1));
        scripted.cloned().or(added).unwrap_or_else(|| format!("door {door}"))
    }

    pub fn set_door(&mut self, door: u16, openness: f32) {
        self.client.set_door(door, openness);
        self.client.commit();
        // A slider would jump back until the next look.
        let seen = self.feed.sight.doors.iter_mut().filter(|found| found.door == door);
        seen.for_each(|found| found.openness = openness);
        let name = self.feed.chart.as_ref().and_then(|chart| chart.scene.doors.get(usize::from(door)));
        match (self.edits.hung.get_mut(&door), name) {
            (Some(hung), _) => hung.1 = openness,
            (None, Some(name)) => drop(self.edits.doors.insert(door, (name.clone(), openness))),
            (None, None) => return,
        }
        self.edits.unsaved = true;
    }

    pub fn toggle_door(&mut self, door: u16) {
        self.set_door(door, if self.door(door).is_some_and(|found| found.openness > 0.0) { 0.0 } else { 1.0 });
    }

    /// Hangs a door in a portal, and shuts it.
    pub fn hang_door(&mut self, place: Vec3) {
        let coming = |door| self.waiting.iter().any(|(_, then)| matches!(then, Then::Shut(other) if *other == door));
        let taken = |door: u16| self.door(door).is_some() || self.edits.hung.contains_key(&door) || coming(door);
        if let Some(door) = (FIRST_HUNG..=u16::MAX).find(|&door| !taken(door)) {
            self.waiting.push((self.client.add_door(door, self.feed.world(place), "door_solid"), Then::Shut(door)));
        }
    }

    pub fn remove_door(&mut self, door: u16) {
        self.edits.hung.remove(&door);
        self.client.remove_door(door);
        self.client.commit();
        self.chosen = None;
    }

    /// Notes where the new doors are, which only the service knows.
    pub(super) fn note_doors(&mut self) {
        for door in &self.feed.sight.doors {
            let corners = door.corners.map(|corner| self.feed.world(corner).into());
            self.edits.hung.entry(door.door).and_modify(|hung| hung.0 = corners);
        }
    }

    pub fn set_material(&mut self, name: &str, like: &str) {
        self.edits.materials.insert(name.into(), like.into());
        self.edits.unsaved = true;
        self.change(Change::Material { name: name.into(), like: like.into() });
    }

    /// Writes the edits, and goes on in the file that has them.
    pub fn save(&mut self, target: &Path) -> Result<(), String> {
        let chart = self.feed.chart.as_ref().ok_or("the level isn't loaded")?;
        let way = Pose { pitch: 0.0, ..self.head }.orientation() * Vec3::NEG_Z;
        let listener = self.is_own().then(|| [self.feed.world(self.head.position).into(), way.as_dvec3()]);
        let text =
            Saving { edits: &self.edits, scene: &chart.scene, library: &chart.library, listener }.text(target)?;
        (self.options.write)(target, text.as_bytes())?;
        // The file has them now.
        self.edits.hung.keys().for_each(|&door| self.client.remove_door(door));
        self.drop_edits();
        self.saved = true;
        if self.is_own() {
            self.entered.iter_mut().for_each(|(_, file, _)| *file = Some(target.into()));
            self.chosen = None;
            self.open(target.into());
        }
        Ok(())
    }
}
