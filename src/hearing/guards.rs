//! The AI listeners, and where each is in the model.

use std::ops::Range;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::energy_of;
use super::listening::{DoorEar, Stillness};
use super::model::Model;
use super::spot::{Company, Post, Spot};
use super::{Ears, HearingError};

pub struct Guard {
    pub id: u32,
    pub ears: Ears,
    /// Its threshold, as an energy.
    pub threshold: f32,
    pub stillness: Stillness,
    pub spot: Spot,
    pub door: Option<Box<(DoorEar, Spot)>>,
    /// In the game's world.
    pub position: DVec3,
    moved: bool,
}

#[derive(Default)]
pub struct Guards {
    /// Once placed, in order of their numbers, so that no answer depends on the order in which they came.
    pub all: Vec<Guard>,
    /// Those at no door, cell by cell.
    posts: Vec<Post>,
    companies: Vec<(Company, Range<usize>)>,
    /// The others, which listen in two places.
    pub at_doors: Vec<u32>,
    /// The lowest threshold, and the highest boost.
    pub faintest: f32,
    pub most_boost: f32,
    /// Whether those are out of date.
    stale: bool,
    index_of: FxHashMap<u32, u32>,
    unsorted: bool,
}

impl Guards {
    pub fn set(&mut self, id: u32, position: DVec3, now: f64) {
        let index = *self.index_of.entry(id).or_insert_with(|| {
            let (ears, stillness) = (Ears::default(), Stillness::new(position, now));
            self.unsorted |= self.all.last().is_some_and(|last| last.id > id);
            self.all.push(Guard {
                id,
                ears,
                threshold: energy_of(ears.threshold),
                stillness,
                spot: Spot::default(),
                door: None,
                position,
                moved: true,
            });
            self.all.len() as u32 - 1
        });
        let guard = &mut self.all[index as usize];
        guard.moved |= std::mem::replace(&mut guard.position, position) != position;
        self.stale |= guard.moved;
        guard.stillness.note(position, now);
    }

    pub fn set_ears(&mut self, id: u32, ears: Ears) -> Result<(), HearingError> {
        let guard = &mut self.all[*self.index_of.get(&id).ok_or(HearingError::Unknown("guard", id))? as usize];
        (guard.ears, guard.threshold, guard.moved) = (ears, energy_of(ears.threshold), true);
        self.stale = true;
        Ok(())
    }

    pub fn remove(&mut self, id: u32) -> Result<(), HearingError> {
        let index = self.index_of.remove(&id).ok_or(HearingError::Unknown("guard", id))?;
        self.all.swap_remove(index as usize);
        self.stale = true;
        if let Some(moved) = self.all.get(index as usize) {
            self.index_of.insert(moved.id, index);
            self.unsorted = true;
        }
        Ok(())
    }

    /// All are to be placed again.
    pub fn disturb(&mut self) {
        self.all.iter_mut().for_each(|guard| guard.moved = true);
        self.stale = true;
    }

    /// Finds the guards that have moved in the model, and sorts all into companies.
    pub fn place(&mut self, model: &Model) {
        if !std::mem::take(&mut self.stale) {
            return;
        }
        if std::mem::take(&mut self.unsorted) {
            self.all.sort_unstable_by_key(|guard| guard.id);
            self.index_of.extend(self.all.iter().map(|guard| guard.id).zip(0..));
        }
        (self.faintest, self.most_boost) = (f32::INFINITY, 0.0);
        self.at_doors.clear();
        let mut order = Vec::with_capacity(self.all.len());
        for (index, guard) in (0..).zip(&mut self.all) {
            if std::mem::take(&mut guard.moved) {
                guard.spot = Spot::new(model, model.space().level.to_local(guard.position));
                let door = DoorEar::find(model.space(), guard.spot.position, guard.ears.listening.door_reach);
                guard.door = door.map(|ear| Box::new((ear, Spot::new(model, ear.behind))));
            }
            match guard.door {
                Some(_) => self.at_doors.push(index),
                None => order.push(u64::from(guard.spot.cell) << 32 | u64::from(index)),
            }
            self.faintest = self.faintest.min(guard.threshold);
            self.most_boost = self.most_boost.max(guard.ears.listening.quiet_boost);
        }
        order.sort_unstable();
        self.posts.clear();
        self.posts.extend(order.into_iter().map(|entry| {
            let guard = &self.all[entry as u32 as usize];
            Post { spot: guard.spot, faintest: guard.threshold, owner: entry as u32 }
        }));
        self.companies.clear();
        for posts in self.posts.chunk_by(|a, b| a.spot.cell == b.spot.cell) {
            let start = self.companies.last().map_or(0, |last| last.1.end);
            self.companies.push((Company::of(model, posts), start..start + posts.len()));
        }
    }

    #[inline(always)]
    pub fn companies(&self) -> impl Iterator<Item = (&Company, &[Post])> {
        self.companies.iter().map(|(company, posts)| (company, &self.posts[posts.clone()]))
    }
}
