//! The simulation's calls for changing geometry while sound plays, and taking the changes in.

use std::sync::Arc;

use glam::DAffine3;

use super::editor::{Analysis, EditError, Editor};
use super::parts::{Geometry, PartId};
use super::{Acoustics, Simulation, air_by_bin};
use crate::cache::Field;

use crate::scene::{Door, Level, ScriptedDoor};
use crate::trace::World;

impl Simulation {
    /// Replaces the level, with all its parts. The listeners and the sources stay where they are.
    pub fn set_level(&mut self, acoustics: Acoustics) {
        self.ears = self.ears.iter().map(|ear| ear.afresh(ear.id, ear.listener, &acoustics)).collect();
        (self.editor, self.air) = (Editor::new(&acoustics, &self.tracer), air_by_bin(&acoustics.level));
        self.designer.enter(&acoustics.level);
        self.doors.clear();
        self.openness.clear();
        (self.acoustics, self.refresh) = (acoustics, Default::default());
    }

    /// Adds geometry, in place of any part with that name. `pose` moves `shape` within the game's world, so one
    /// shape can serve many instances; its air is ignored, unless it is [`PartId::LEVEL`].
    ///
    /// Like the calls below, it returns at once, and a later update takes the change in.
    pub fn set_part(&mut self, id: PartId, shape: Arc<Level>, pose: DAffine3) -> Result<(), EditError> {
        self.editor.set(id, shape, pose)
    }

    /// Adds a door as a part, or sets how open it is, from 0 to 1.
    pub fn set_door(&mut self, id: PartId, door: &Door, openness: f32) -> Result<(), EditError> {
        if !(0.0..=1.0).contains(&openness) {
            return Err(EditError::Openness(id, openness));
        }
        self.set_part(id, Arc::new(door.leaf(openness)), DAffine3::IDENTITY)?;
        self.name_door(id, door);
        self.openness.insert(id, openness);
        Ok(())
    }

    /// Like [`Self::set_door`] for a door that is known, but free if it is that open already, so call it each frame.
    pub fn swing_door(&mut self, id: PartId, door: &Door, openness: f32) -> Result<(), EditError> {
        if self.openness(id) == openness { Ok(()) } else { self.set_door(id, door, openness) }
    }

    /// How open a door is. One that has never been set is wide open.
    pub fn openness(&self, id: PartId) -> f32 {
        self.openness.get(&id).copied().unwrap_or(1.0)
    }

    /// Tells of a door that is wide open and no part yet, so that its doorway's design and tails can follow it.
    pub fn name_door(&mut self, id: PartId, door: &Door) {
        self.designer.set_door(id.0, Some(door), &self.acoustics.level);
        self.doors.insert(id, door.opening(self.acoustics.level.origin));
    }

    /// Makes a scene's doors parts of their own, numbered from 0, so that they can move. Call it before any other change.
    pub fn hang_doors(&mut self, doors: &[ScriptedDoor]) -> Result<(), EditError> {
        if doors.is_empty() {
            return Ok(());
        }
        (0..).zip(doors).try_for_each(|(id, door)| self.set_door(PartId(id), &door.door, door.openness_at(0.0)))?;
        self.replace_level(Level::clone(&self.acoustics.level), doors)
    }

    /// Makes a scene's level, less the leaves of its doors, the part [`PartId::LEVEL`]. Unlike [`Self::set_level`],
    /// this keeps all other parts and what has been learnt, and analyses only what differs.
    pub fn replace_level(&mut self, mut level: Level, doors: &[ScriptedDoor]) -> Result<(), EditError> {
        for door in doors.iter().rev() {
            level.triangles.drain(door.triangles.clone());
            level.material_of.drain(door.triangles.clone());
        }
        self.set_part(PartId::LEVEL, level.into(), DAffine3::IDENTITY)
    }

    /// Sets a scene's doors, which were hung if any moves, as they are at a time.
    pub fn swing_scripted(&mut self, doors: &[ScriptedDoor], time: f64) -> Result<(), EditError> {
        let mut moving = (0..).zip(doors).filter(|(_, door)| door.moves());
        moving.try_for_each(|(id, door)| self.swing_door(PartId(id), &door.door, door.openness_at(time)))
    }

    /// Gives a part a new pose.
    pub fn move_part(&mut self, id: PartId, pose: DAffine3) -> Result<(), EditError> {
        self.editor.pose(id, pose)
    }

    /// Removes a part.
    pub fn remove_part(&mut self, id: PartId) -> Result<(), EditError> {
        self.designer.set_door(id.0, None, &self.acoustics.level);
        self.doors.remove(&id);
        self.openness.remove(&id);
        self.editor.remove(id)
    }

    /// Whether any change of geometry has yet to be taken in, or to be analysed.
    pub fn is_editing(&self) -> bool {
        self.editor.is_busy()
    }

    /// Waits until every change is taken in and analysed. Offline, this makes the result independent of timing.
    pub fn finish_editing(&mut self) {
        while self.editor.is_busy() {
            self.take_edits(true);
        }
    }

    pub(super) fn take_edits(&mut self, wait: bool) {
        let (geometry, analysis) = (self.editor.geometry(wait), self.editor.analysis(wait));
        let rooms = self.editor.rooms();
        if geometry.is_some() || rooms.is_some() || analysis.is_some() {
            let (mut walls, mut changed) = (self.acoustics.world.walls.clone(), Vec::new());
            if let Some(Geometry { level, walls: new_walls, edges, changed: boxes }) = geometry {
                (self.acoustics.edges, self.air) = (edges, air_by_bin(&level));
                (self.acoustics.level, walls, changed) = (level, new_walls, boxes);
            }
            if let Some((cells, graph)) = rooms {
                (self.acoustics.cells, self.acoustics.graph) = (cells, graph.into());
            }
            if let Some(Analysis { cache, renumbering }) = analysis {
                // Fading the old field out wouldn't do: what came through an open door swamps what a shut one passes.
                for ear in &mut self.ears {
                    ear.field = Field::new(&cache);
                    ear.sources.iter_mut().for_each(|source| source.renumber(&renumbering));
                }
                (self.acoustics.cache, self.refresh) = (cache.into(), Default::default());
            }
            let World { patches, gates, .. } = &*self.acoustics.cache.world;
            self.acoustics.world = Arc::new(World { walls, patches: patches.clone(), gates: gates.clone() });
            for ear in &mut self.ears {
                ear.router.edit(self.acoustics.space(), &self.acoustics.edges, &self.acoustics.graph, &changed);
                ear.body.disturb(false);
                ear.sources.iter_mut().for_each(|source| source.disturb(&changed));
            }
        }
        self.editor.analyse(&self.acoustics);
    }
}
