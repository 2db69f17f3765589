//! The simulation's calls for bending the physics, and for explaining what is heard.

use std::sync::Arc;
use std::time::Instant;

use glam::DVec3;

use super::ear::Ear;
use super::{Acoustics, ListenerId, PlaceError, Simulation, Stage};
use crate::design::{CellDesign, DesignError, Designer, Explanation, Physical, PortalDesign, Scope, SoundDesign};
use crate::design::{Decibels, SILENT_DB, Silence};
use crate::scene::{self, Design};
use crate::snapshot::{Heard, Snapshot, SourceId};
use crate::trace::Tracer;

/// Updates that a pair of places gets, which settle its level to a few tenths of a decibel.
const EXPLAINING_UPDATES: usize = 30;

/// Explains any two places in a simulation's level as it was, on any thread, while the simulation goes on.
pub struct Explainer {
    acoustics: Acoustics,
    designer: Designer,
}

impl Explainer {
    /// For an omni source in a group, or in none. It traces on the CPU, so as not to queue up before the updates.
    pub fn explain(self, source: DVec3, listener: DVec3, group: Option<&str>) -> Result<Explanation, PlaceError> {
        let (id, mut simulation) = (SourceId(0), Simulation::new(self.acoustics, Tracer::cpu()));
        simulation.designer = self.designer;
        simulation.place(listener, &[source])?;
        simulation.set_group(id, group)?;
        (0..EXPLAINING_UPDATES).for_each(|_| _ = simulation.update());
        simulation.explain(id, ListenerId::FIRST).ok_or(PlaceError::NoSource(id))
    }
}

fn physical<'a>(source: &'a super::Source, heard: &'a Heard) -> Physical<'a> {
    let (direct, reflections) = (&source.direct, &source.reflections);
    Physical { place: source.body.place, heard, direct, reflections, aim: source.emitter.aim() }
}

impl Ear {
    /// What it hears, as designed.
    pub fn heard(&self) -> &Snapshot {
        self.layer.over(&self.snapshot)
    }
}

impl Simulation {
    /// All that has been designed.
    pub fn designer(&self) -> &Designer {
        &self.designer
    }

    /// Sets how a source, a group or all sound, in place of what was last set for the same. What it leaves unset is
    /// as the level's own design has it. Like the calls below, it takes effect in the next update.
    pub fn design_sound(&mut self, scope: Scope, design: SoundDesign) -> Result<(), DesignError> {
        if let Scope::Source(source) = scope {
            self.expect(SourceId(source))?;
        }
        self.changed = true;
        self.designer.set_sound(scope, design)
    }

    /// Moves a source to a group, or to none.
    pub fn set_group(&mut self, id: SourceId, group: Option<&str>) -> Result<(), DesignError> {
        self.expect(id)?;
        self.changed = true;
        self.designer.set_group(id, group)
    }

    /// Sets a factor on all a source's energy, beside its design, for game logic that changes it from update to update.
    pub fn lift(&mut self, id: SourceId, gain: f32) -> Result<(), DesignError> {
        self.expect(id)?;
        self.changed |= self.designer.set_lift(id, gain)?;
        Ok(())
    }

    /// Gives a source the emission, group and design of a scene's.
    pub fn set_scripted(&mut self, id: SourceId, source: &scene::Source) -> Result<(), PlaceError> {
        self.set_emission(id, &source.emission)?;
        self.set_group(id, source.group.as_deref())?;
        Ok(self.design_sound(Scope::Source(id.0), source.design.clone())?)
    }

    /// Designs the room that holds a point, until another level is set. None gives back the level's own design.
    pub fn design_cell(&mut self, position: DVec3, design: Option<CellDesign>) -> Result<(), DesignError> {
        self.changed = true;
        let level = (self.acoustics.space(), &self.acoustics.cells);
        self.designer.set_cell(level, position, design, self.editor.is_busy())
    }

    /// Likewise for the doorway, window or door that is nearest to a point, and within 2 m.
    pub fn design_portal(&mut self, position: DVec3, design: Option<PortalDesign>) -> Result<(), DesignError> {
        self.changed = true;
        let level = (self.acoustics.space(), &self.acoustics.cells);
        self.designer.set_portal(level, position, design, self.editor.is_busy())
    }

    /// Replaces the level's own design.
    pub fn set_scene_design(&mut self, design: Arc<Design>) {
        self.changed = true;
        self.designer.set_scene(design);
    }

    /// A sentence for each point of the level's own design that names no cell or no portal.
    pub fn stray_designs(&mut self) -> Vec<String> {
        self.designer.strays(self.acoustics.space(), &self.acoustics.cells)
    }

    /// Why a source sounded as it did to a listener in the last update. None if either doesn't exist.
    pub fn explain(&self, source: SourceId, listener: ListenerId) -> Option<Explanation> {
        let (&index, ear) = self.index_of.get(&source).zip(self.ears.iter().find(|ear| ear.id == listener))?;
        let own = &ear.sources[index];
        if !own.direct.is_found() {
            return Some(Explanation {
                position: own.body.wanted.into(),
                listener: ear.body.wanted.into(),
                group: None,
                level: Decibels { mid: SILENT_DB, bands: [SILENT_DB; _] },
                interference: Decibels::default(),
                paths: Vec::new(),
                reverberation: None,
                silence: Some(Silence::NotUpdated),
            });
        }
        let Acoustics { edges, .. } = &self.acoustics;
        Some(self.designer.explain(
            self.acoustics.space(),
            edges,
            ear.body.place,
            physical(own, &ear.snapshot.sources[index]),
        ))
    }

    /// What explains places that have no source or listener. Making it is quick.
    pub fn explainer(&self) -> Explainer {
        Explainer { acoustics: self.acoustics.clone(), designer: self.designer.without_sources() }
    }

    fn expect(&self, id: SourceId) -> Result<(), DesignError> {
        if self.has_source(id) { Ok(()) } else { Err(DesignError::NoSource(id.0)) }
    }

    /// Designs what each listener has just heard.
    pub(super) fn design(&mut self) {
        let (Self { designer, acoustics, ears, statistics, .. }, start) = (self, Instant::now());
        designer.prepare(acoustics.space(), &acoustics.cells);
        for Ear { layer, sources, snapshot, body, .. } in ears {
            if designer.is_active() || layer.is_in_force() {
                let source = |index: usize| physical(&sources[index], &snapshot.sources[index]);
                layer.apply(designer, (acoustics.space(), body.place), snapshot, source);
                sources.iter_mut().zip(layer.favours()).for_each(|(source, favour)| source.favour = favour);
            }
        }
        statistics.designing = start.elapsed();
        statistics.times[Stage::Gather as usize] += statistics.designing;
    }
}
