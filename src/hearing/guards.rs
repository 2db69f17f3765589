//! The AI listeners, and where each is in the model.

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::listening::{DoorEar, Stillness};
use super::model::Model;
use super::spread::Spot;
use super::types::{Ears, HearingError};
use super::energy_of;

pub struct Guard {
    pub id: u32,
    pub ears: Ears,
    /// Its threshold, as an energy.
    pub threshold: f32,
    pub stillness: Stillness,
    pub door: Option<Box<(DoorEar, Spot)>>,
    /// In the game's world.
    position: DVec3,
    moved: bool,
}

/// What every event reads of every guard.
#[derive(Clone, Copy, Default)]
pub struct Post {
    pub spot: Spot,
    /// The least energy at the spot that it might hear. It is zero at a door, where it listens in two places.
    pub faintest: f32,
}

#[derive(Default)]
pub struct Guards {
    /// Once placed, in order of their numbers, so that no answer depends on the order in which they came.
    pub all: Vec<Guard>,
    pub posts: Vec<Post>,
    /// The least energy that any might hear.
    pub faintest: f32,
    index_of: FxHashMap<u32, u32>,
    unsorted: bool,
}

impl Guards {
    pub fn set(&mut self, id: u32, position: DVec3, now: f64) {
        let index = *self.index_of.entry(id).or_insert_with(|| {
            let (ears, stillness) = (Ears::default(), Stillness::new(position, now));
            self.unsorted |= self.all.last().is_some_and(|last| last.id > id);
            self.all.push(Guard { id, ears, threshold: energy_of(ears.threshold), stillness, door: None, position, moved: true });
            self.all.len() as u32 - 1
        });
        let guard = &mut self.all[index as usize];
        guard.moved |= std::mem::replace(&mut guard.position, position) != position;
        guard.stillness.note(position, now);
    }

    pub fn set_ears(&mut self, id: u32, ears: Ears) -> Result<(), HearingError> {
        let guard = &mut self.all[*self.index_of.get(&id).ok_or(HearingError::Unknown("guard", id))? as usize];
        (guard.ears, guard.threshold, guard.moved) = (ears, energy_of(ears.threshold), true);
        Ok(())
    }

    pub fn remove(&mut self, id: u32) -> Result<(), HearingError> {
        let index = self.index_of.remove(&id).ok_or(HearingError::Unknown("guard", id))?;
        self.all.swap_remove(index as usize);
        if let Some(moved) = self.all.get(index as usize) {
            self.index_of.insert(moved.id, index);
            self.unsorted = true;
        }
        Ok(())
    }

    /// All are to be placed again.
    pub fn disturb(&mut self) {
        self.all.iter_mut().for_each(|guard| guard.moved = true);
    }

    /// Brings `posts` up to date.
    pub fn place(&mut self, model: &Model) {
        if std::mem::take(&mut self.unsorted) {
            self.all.sort_unstable_by_key(|guard| guard.id);
            self.index_of.extend(self.all.iter().map(|guard| guard.id).zip(0..));
            self.disturb();
        }
        self.posts.resize(self.all.len(), Post::default());
        self.faintest = f32::INFINITY;
        for (guard, post) in self.all.iter_mut().zip(&mut self.posts) {
            if std::mem::take(&mut guard.moved) {
                let spot = Spot::new(model, model.space().level.to_local(guard.position));
                let door = DoorEar::find(model.space(), spot.position, guard.ears.listening.door_reach);
                guard.door = door.map(|ear| Box::new((ear, Spot::new(model, ear.behind))));
                *post = Post { spot, faintest: if door.is_some() { 0.0 } else { guard.threshold } };
            }
            self.faintest = self.faintest.min(guard.threshold);
        }
    }
}
