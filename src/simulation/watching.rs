//! The simulation's calls for the debug window: what is where, trying another material, and hearing one part alone.

use std::sync::Arc;

use glam::{DAffine3, Vec3};
use nextroom_client::protocol::watch::Solo;
use rustc_hash::FxHashMap;

use super::{EditError, Simulation};
use crate::paths::spreading;
use crate::scene::{Level, Material};
use crate::snapshot::{Arrival, Reverberation, Snapshot, SourceId};
use crate::units::{BANDS, Seconds};

/// The name of the one path of plain panning, which no real path has.
const PANNED: u64 = 1 << 33;

/// What is left of the mix while only a part of it is played.
pub struct Soloed {
    part: Solo,
    only: Option<SourceId>,
    pub snapshot: Snapshot,
}

impl Simulation {
    /// Each part's shape as it was last set, and what takes that to the level's coordinates.
    pub fn parts(&self) -> impl Iterator<Item = (&Arc<Level>, DAffine3)> {
        self.editor.parts().map(|(_, posed)| (&posed.shape, posed.to_local(self.acoustics.level.origin)))
    }

    /// Where each source was last put, in the level's coordinates and the snapshot's order.
    pub fn source_places(&self) -> impl Iterator<Item = Vec3> {
        self.ears[0].sources.iter().map(|source| self.acoustics.level.to_local(source.body.wanted))
    }

    /// Puts a material in place of every one with its name, in every part. Says whether there was one.
    pub fn replace_material(&mut self, material: &Material) -> Result<bool, EditError> {
        let uses = |shape: &Level| {
            shape.material_of.iter().any(|&index| shape.materials[index as usize].bare_name() == material.name)
        };
        let parts: Vec<_> = self
            .editor
            .parts()
            .filter(|(_, posed)| uses(&posed.shape))
            .map(|(id, posed)| (id, posed.clone()))
            .collect();
        // Instances of one shape go on sharing it.
        let mut shapes = FxHashMap::default();
        for (id, posed) in &parts {
            let shape = shapes
                .entry(Arc::as_ptr(&posed.shape))
                .or_insert_with(|| Arc::new(posed.shape.with_material(material)));
            self.set_part(*id, shape.clone(), posed.pose)?;
        }
        Ok(!parts.is_empty())
    }

    /// The part of the sound that the snapshot has, and the only source.
    pub fn solo(&self) -> (Solo, Option<SourceId>) {
        self.soloed.as_ref().map_or((Solo::All, None), |soloed| (soloed.part, soloed.only))
    }

    /// Sets those. Each listener's own snapshot keeps all that it hears.
    pub fn set_solo(&mut self, part: Solo, only: Option<SourceId>) {
        self.changed = true;
        self.soloed =
            (part != Solo::All || only.is_some()).then(|| Soloed { part, only, snapshot: Snapshot::default() });
        self.leave_solo();
    }

    /// Takes all but the solo out of a copy of the mix.
    pub(super) fn leave_solo(&mut self) {
        let Some(mut soloed) = self.soloed.take() else { return };
        soloed.snapshot.clone_from(self.snapshot());
        let ears = self.acoustics.level.to_local(self.ears[0].listener.position);
        for (heard, place) in soloed.snapshot.sources.iter_mut().zip(self.source_places()) {
            let part = Some(soloed.part).filter(|_| soloed.only.is_none_or(|only| only == heard.source));
            heard.arrivals.retain(|arrival| match part {
                Some(Solo::All) => true,
                Some(Solo::Direct) => !arrival.is_reflection(),
                Some(Solo::Early) => arrival.is_reflection(),
                _ => false,
            });
            if !matches!(part, Some(Solo::All | Solo::Late)) {
                heard.reverberation = Reverberation { revision: u64::MAX, ..Reverberation::default() };
                heard.door = None;
            }
            if part == Some(Solo::Panning) {
                let (length, direction) = (place.distance(ears), (place - ears).normalize_or(Vec3::Y));
                let (delay, energy) = (Seconds::to_travel(length), spreading(length, &[0.0; BANDS]));
                heard.arrivals.push(Arrival { path: PANNED, delay, energy, direction });
            }
        }
        self.soloed = Some(soloed);
    }
}
