//! What the debug window sees and does.
//!
//! A look is answered from what the engine already has. `work` counts for those who have looked lately, `shapes` sends
//! each triangle once, `chart` surveys the level on a thread of its own, and `perform` plays a scene's own sources.

mod chart;
mod perform;
mod shapes;
mod work;

use std::sync::mpsc::Receiver;

use glam::{DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use crate::cells::PortalId;
use crate::design::{Leaf, MID_SHARES, whole};
use crate::protocol::watch::{
    self, Answer, BUDGETS, Change, LARGEST_BUDGETS, LEAST_BUDGET, Look, Question, Sight, Solo,
};
use crate::protocol::{self, GameId};
use crate::scene::Material;
use crate::simulation::{Budget, PartId};
use crate::trace::{Backend, SECTORS, Tracer};
use crate::units::Energy;

/// Metres from the listener that an imposter is shown, unless a wall is nearer. It has only a direction.
const IMPOSTER_DISTANCE: f32 = 2.0;

/// What is kept for a connection that has looked.
#[derive(Default)]
struct Watcher {
    work: work::Meter,
    shapes: shapes::Shapes,
    charts: chart::Charts,
    /// As their own thread last told them, and its next answer.
    guards: (Vec<DVec3>, Option<Receiver<Vec<DVec3>>>),
}

#[derive(Default)]
pub struct Watch {
    watchers: FxHashMap<GameId, Watcher>,
    performance: Option<perform::Performance>,
    /// The connection that last chose what is heard.
    soloist: Option<GameId>,
    /// The GPU, while a watcher has chosen the CPU.
    parked: Option<Tracer>,
    /// Counts loads and reloads.
    level: u64,
}

/// In the order of [`BUDGETS`].
fn fields(budget: &mut Budget) -> [&mut usize; BUDGETS.len()] {
    let Budget { direct_rays, listener_rays, source_rays, cache_rays, images, hops, gathers, taps } = budget;
    [direct_rays, listener_rays, source_rays, cache_rays, images, hops, gathers, taps]
}

/// From 1 to 4 kHz, as an explanation has it.
fn mid(energy: Energy) -> f32 {
    energy.bands().into_iter().zip(MID_SHARES).map(|(energy, share)| energy * share as f32).sum()
}

impl Engine {
    pub(super) fn change_watch(&mut self, caller: &Caller, change: Change) -> Outcome {
        let (solo, only) = self.simulation.solo();
        match change {
            Change::Budgets(None) => self.simulation.set_budget(None),
            Change::Budgets(Some(sizes)) => {
                let mut budget = self.simulation.budget();
                for (index, (field, size)) in fields(&mut budget).into_iter().zip(sizes).enumerate() {
                    let (name, largest) = (BUDGETS[index], LARGEST_BUDGETS[index]);
                    if !(LEAST_BUDGET..=largest).contains(&size) {
                        return Err(format!(
                            "the budget of {name} is {size}, and must be from {LEAST_BUDGET} to {largest}"
                        )
                        .into());
                    }
                    // The effort is a share of what is set, and a watcher sees and sets what is spent.
                    *field = (size as f32 / self.simulation.effort().share) as usize;
                }
                self.simulation.set_budget(Some(Budget { taps: sizes[7] as usize, ..budget }));
            }
            Change::Solo(solo) => {
                self.simulation.set_solo(solo, only);
                self.watch.soloist = Some(caller.game);
            }
            Change::Only(name) => {
                let find =
                    |(owner, source)| self.sources.id(owner, source).ok_or(format!("there is no source {source}"));
                self.simulation.set_solo(solo, name.map(find).transpose()?);
                self.watch.soloist = Some(caller.game);
            }
            Change::Material { name, like } => {
                self.replace_material(Material { name: name.into(), ..Material::named(&like)? })?
            }
            Change::Perform => self.perform(caller.game)?,
            Change::Shift { source, offset } => self.shift(source, offset)?,
        }
        Ok(())
    }

    fn replace_material(&mut self, material: Material) -> Outcome {
        let mut found = self.simulation.replace_material(&material)?;
        for (&id, hung) in &mut self.geometry.doors {
            found |= hung.door.shut().materials.iter().any(|old| old.bare_name() == material.name);
            hung.door = hung.door.with_material(&material);
            self.simulation.name_door(PartId(id.into()), &hung.door);
        }
        if found {
            Ok(())
        } else {
            Err(format!("the level has no material {:?}", format!("{:.64}", material.name)).into())
        }
    }

    pub(super) fn ask_watch(&mut self, caller: &Caller, question: Question) -> Outcome<Response> {
        match question {
            Question::Look(look) => Ok(self.look(caller.game, look)),
            Question::Backend { gpu } => {
                let tracer = self.simulation.tracer();
                if tracer.backend() == Backend::Gpu {
                    // It may be an adapter that the settings chose.
                    self.watch.parked = Some(tracer.fork());
                }
                let parked = self.watch.parked.take_if(|_| gpu);
                Ok(Response::later(
                    move || Ok(parked.map_or_else(|| Tracer::new(if gpu { Backend::Gpu } else { Backend::Cpu }), Ok)?),
                    |engine, tracer| {
                        tracing::info!("back end: {tracer}");
                        engine.simulation.set_tracer(tracer);
                        Ok(protocol::Answer::Done)
                    },
                ))
            }
        }
    }

    fn look(&mut self, game: GameId, Look { portal, height }: Look) -> Response {
        let mut watcher = self.watch.watchers.remove(&game).unwrap_or_default();
        let (work, census) = watcher.work.take(&self.simulation);
        let (chart, floors) = watcher.charts.poll(self, height);
        let census = census.map(|census| watcher.charts.renumber(census, self.simulation.acoustics()));
        let (parts, due) = watcher.shapes.poll(&self.simulation);
        if watcher.guards.1.as_ref().is_none_or(|told| told.try_recv().map(|places| watcher.guards.0 = places).is_ok())
        {
            watcher.guards.1 = self.guard_places();
        }
        let guards = watcher.guards.0.iter().map(|&place| self.simulation.acoustics().level.to_local(place));
        let guards: Vec<_> = guards.map(|position| watch::Listener { position, orientation: None }).collect();
        self.watch.watchers.insert(game, watcher);

        let (simulation, (solo, only)) = (&self.simulation, self.simulation.solo());
        let level = &simulation.acoustics().level;
        let door = |(&door, hung): (&u16, &super::geometry::Hung)| {
            let (corners, openness) =
                (Leaf::of(&hung.door, level)?.shape.corners(), simulation.openness(PartId(door.into())));
            Some(watch::Door { door, corners, openness })
        };
        let mut doors: Vec<_> = self.geometry.doors.iter().filter_map(door).collect();
        doors.sort_by_key(|door| door.door);
        let listeners: Vec<_> = (simulation.listeners())
            .map(|(_, ears, _)| watch::Listener {
                position: level.to_local(ears.position),
                orientation: Some(ears.orientation),
            })
            .chain(guards)
            .collect();
        let imposter = |way: Vec3| {
            let wall = simulation.acoustics().world.walls.bvh.cast(listeners[0].position, way, IMPOSTER_DISTANCE);
            listeners[0].position + way * wall.map_or(IMPOSTER_DISTANCE, |wall| wall.distance)
        };
        let mut sight = Box::new(Sight {
            level: self.watch.level,
            origin: level.origin,
            parts,
            pieces: Vec::new(),
            chart,
            floors,
            doors,
            sources: self.seen_sources(),
            imposters: self.mixer.imposters().map(imposter).collect(),
            listeners,
            work,
            census,
            buckets: portal.and_then(|place| self.buckets(place)),
            gpu: simulation.tracer().backend() == Backend::Gpu,
            budgets: fields(&mut simulation.budget()).map(|size| *size as u32),
            solo,
            only: only.and_then(|only| self.sources.name(only)),
            status: self.status(),
        });
        let is_quick = due.is_small();
        let answer = move || {
            sight.pieces = due.copy();
            protocol::Answer::Watch(Answer::Sight(sight))
        };
        if is_quick { Response::Now(answer()) } else { Response::later(|| Ok(answer()), |_, answer| Ok(answer)) }
    }

    fn seen_sources(&self) -> Vec<watch::Source> {
        let heard = self.simulation.listeners().take(1).flat_map(|(_, _, snapshot)| &snapshot.sources);
        let seen = heard.zip(self.simulation.source_places()).filter_map(|(heard, position)| {
            let mut energy = [Energy::ZERO, Energy::ZERO, whole(&heard.reverberation.envelope)];
            heard.arrivals.iter().for_each(|arrival| energy[usize::from(arrival.is_reflection())] += arrival.energy);
            let (name, playing) = (self.sources.name(heard.source)?, self.is_playing(heard.source));
            Some(watch::Source { name, position, energy: energy.map(mid), playing })
        });
        seen.collect()
    }

    fn buckets(&self, place: Vec3) -> Option<watch::Buckets> {
        let portal = chart::portal_near(&self.simulation.acoustics().cells, place)?;
        let sides = self.simulation.buckets(PortalId(portal))?;
        Some(watch::Buckets {
            sectors: SECTORS,
            sides: sides.map(|side| watch::Side { energy: side.energy.map(mid).into(), age: side.age }),
        })
    }

    pub(super) fn notify_watch(&mut self, notice: Notice) {
        match notice {
            Notice::Updated => self.watch.watchers.values_mut().for_each(|watcher| watcher.work.note(&self.simulation)),
            Notice::LevelLoaded | Notice::SceneReloaded => self.watch.level += 1,
            Notice::SourceRemoved(source) if self.simulation.solo().1 == Some(source) => {
                self.simulation.set_solo(self.simulation.solo().0, None);
            }
            Notice::Disconnected(game) => {
                self.watch.watchers.remove(&game);
                if self.watch.soloist.take_if(|soloist| *soloist == game).is_some() {
                    self.simulation.set_solo(Solo::All, None);
                }
            }
            _ => {}
        }
        self.notify_performance(notice);
    }
}
