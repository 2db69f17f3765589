//! Levels, parts and doors.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use glam::{DAffine3, DQuat, DVec4, Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use crate::bake;
use crate::protocol::geometry::{self, Change, Pose, Question, Surface};
use crate::protocol::{self, Answer, GameId, Mapping};
use crate::scene::{Door, LoadOptions, Material, MaterialMap, Mesh, Scene, ScriptedDoor};
use crate::simulation::{Acoustics, EditError, PartId};
use crate::trace::Tracer;

/// How long a door waits for its doorway to be found in geometry that has just come.
const ANALYSIS: Duration = Duration::from_secs(30);

/// Reads and analyses levels, on any thread.
#[derive(Clone)]
pub struct Loader {
    /// One level is analysed at a time.
    tracer: Arc<Mutex<Tracer>>,
    options: Arc<LoadOptions>,
    cache: Option<PathBuf>,
}

/// Reads a level, and logs what looks wrong with it.
pub fn read(path: &Path, options: &LoadOptions) -> Outcome<Scene> {
    let scene = Scene::load(path, options)?;
    scene.hints.iter().for_each(|hint| tracing::warn!("{hint}"));
    Ok(scene)
}

impl Loader {
    pub fn new(tracer: &Tracer, options: LoadOptions, cache: Option<PathBuf>) -> Self {
        Self { tracer: Mutex::new(tracer.fork()).into(), options: options.into(), cache }
    }

    pub fn read(&self, path: &Path) -> Outcome<Scene> {
        read(path, &self.options)
    }

    /// Takes the level out of a scene, and makes it ready.
    pub fn analyse(&self, mut scene: Scene) -> (Acoustics, Scene) {
        let tracer = &mut self.tracer.lock().unwrap_or_else(PoisonError::into_inner);
        let (level, began) = (std::mem::take(&mut scene.level), Instant::now());
        let acoustics = match &self.cache {
            Some(folder) => bake::cached(level, tracer, folder),
            None => bake::acoustics(level, tracer),
        };
        tracing::debug!(
            "a level of {} triangles took {:.2?} to make ready",
            acoustics.level.triangles.len(),
            began.elapsed()
        );
        (acoustics, scene)
    }

    /// `transform` takes arrays to metres in the level's axes.
    fn build(&self, geometry: geometry::Geometry, transform: DAffine3) -> Outcome<Scene> {
        let geometry::Mesh { vertices, triangles, surface_of, surfaces } = match geometry {
            geometry::Geometry::File(path) => return self.read(&path),
            geometry::Geometry::Mesh(mesh) => *mesh,
        };
        let mut materials = MaterialMap::default();
        let name = |(index, surface)| {
            let (name, material) = match surface {
                Surface::Named(name) => (name.clone(), Material::named(&name).ok()),
                Surface::Custom { absorption, scattering, transmission_loss } => {
                    let name = format!("surface {index}");
                    let opaque = Material { name: name.clone(), absorption, scattering, ..Material::uniform(0.0, 0.0) };
                    opaque.check()?;
                    (name, Some(transmission_loss.into_iter().fold(opaque, Material::with_transmission_loss)))
                }
            };
            material.iter().try_for_each(Material::check)?;
            materials.defined.extend(material);
            Ok(name)
        };
        let names = surfaces.into_iter().enumerate().map(name).collect::<Outcome<_>>()?;
        let vertices = vertices.into_iter().map(|vertex| Vec3::from(vertex).as_dvec3()).collect();
        let mesh = Mesh::new(vertices, triangles, surface_of, names)?;
        Ok(Scene::of_mesh("the game's mesh", mesh, transform, materials, &self.options)?)
    }
}

pub struct Hung {
    pub door: Door,
    /// The connection that added it. None for the scene's own.
    owner: Option<GameId>,
}

#[derive(Default)]
pub struct Geometry {
    /// A door's part in the simulation has the door's number.
    pub doors: FxHashMap<u16, Hung>,
    parts: FxHashMap<(GameId, u32), PartId>,
    /// The simulation's numbers that parts have given back. With those in use, they follow on from the doors'.
    free: Vec<PartId>,
}

impl Geometry {
    /// A scene's doors are numbered from 0, and mustn't take the numbers of a game's.
    pub fn check_room_for(&self, doors: usize) -> Outcome {
        let taken = self.doors.iter().filter(|&(&id, hung)| hung.owner.is_some() && usize::from(id) < doors);
        taken.map(|(id, _)| id).min().map_or(Ok(()), |id| {
            Err(format!("the scene now has a door {id}, and so has the game; number the game's from 1000, say").into())
        })
    }
}

fn affine(space: &Mapping, Pose { position, orientation, scale }: Pose) -> Outcome<DAffine3> {
    let turn = DVec4::from(Vec4::from(orientation)).try_normalize().ok_or("its orientation is not a rotation")?;
    let scale = Vec3::from(scale).as_dvec3();
    Ok(space.pose_in(DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(turn), position.into())))
}

/// In the game's own numbers.
fn part_error(part: u32, error: &EditError) -> String {
    let text = error.to_string();
    let cause = text.trim_start_matches("part ").trim_start_matches(|c: char| c.is_ascii_digit());
    format!("part {part}{cause}")
}

impl Engine {
    /// Replaces the level with what [`Loader::analyse`] made.
    pub fn set_level(&mut self, (acoustics, scene): (Acoustics, Scene)) -> Result<(), EditError> {
        self.simulation.set_level(acoustics);
        self.scene = scene;
        self.enter_level()
    }

    pub(super) fn enter_level(&mut self) -> Result<(), EditError> {
        self.geometry = Geometry::default();
        self.simulation.hang_doors(&self.scene.doors)?;
        for (id, door) in (0..=u16::MAX).zip(&self.scene.doors) {
            self.geometry.doors.insert(id, Hung { door: door.door.clone(), owner: None });
        }
        self.pace.wake();
        self.notify(Notice::LevelLoaded);
        Ok(())
    }

    /// Follows the doors of a scene that has been read again. One stays as open as a game made it, unless the file
    /// now has it otherwise.
    pub(super) fn rehang_doors(&mut self, new: &[ScriptedDoor]) -> Result<(), EditError> {
        let (old, doors) = (&self.scene.doors, &mut self.geometry.doors);
        for (id, _) in doors.extract_if(|&id, hung| hung.owner.is_none() && usize::from(id) >= new.len()) {
            self.simulation.remove_part(PartId(id.into()))?;
        }
        for (id, scripted) in (0..=u16::MAX).zip(new) {
            let stated = scripted.openness_at(0.0);
            let as_before = old.get(usize::from(id)).is_some_and(|old| old.openness_at(0.0) == stated);
            let openness =
                if as_before && doors.contains_key(&id) { self.simulation.openness(PartId(id.into())) } else { stated };
            self.simulation.set_door(PartId(id.into()), &scripted.door, openness)?;
            doors.insert(id, Hung { door: scripted.door.clone(), owner: None });
        }
        Ok(())
    }

    pub(super) fn change_geometry(&mut self, caller: &Caller, change: Change) -> Outcome {
        let Self { simulation, geometry: Geometry { doors, parts, free }, .. } = self;
        let (no_door, no_part) = (|door| format!("there is no door {door}"), |part| format!("there is no part {part}"));
        match change {
            Change::Door { door, openness } => {
                let hung = doors.get(&door).ok_or_else(|| no_door(door))?;
                simulation.swing_door(PartId(door.into()), &hung.door, openness)?;
            }
            Change::RemoveDoor { door } => {
                doors.remove(&door).ok_or_else(|| no_door(door))?;
                // One that never moved is no part.
                let _ = simulation.remove_part(PartId(door.into()));
            }
            Change::MovePart { part, pose } => {
                let id = *parts.get(&(caller.owner, part)).ok_or_else(|| no_part(part))?;
                let pose = affine(&caller.space, *pose).map_err(|why| format!("part {part}: {why}"))?;
                simulation.move_part(id, pose).map_err(|error| part_error(part, &error))?;
            }
            Change::RemovePart { part } => {
                let id = parts.remove(&(caller.owner, part)).ok_or_else(|| no_part(part))?;
                free.push(id);
                simulation.remove_part(id)?;
            }
        }
        Ok(())
    }

    pub(super) fn ask_geometry(
        &mut self,
        &Caller { owner, space, .. }: &Caller,
        question: Question,
    ) -> Outcome<Response> {
        let (loader, in_world) = (self.loader.clone(), space.pose_in(DAffine3::IDENTITY) * space.shape_in());
        Ok(match question {
            Question::LoadLevel(geometry) => Response::later(
                move || Ok(loader.analyse(loader.build(geometry, in_world)?)),
                |engine, level| Ok(engine.set_level(level).map(|()| Answer::Done)?),
            ),
            Question::SetPart { part, geometry, pose } => {
                let in_part = move |why| format!("part {part}: {why}");
                let pose = affine(&space, pose).map_err(in_part)?;
                Response::later(
                    move || Ok(loader.build(geometry, space.shape_in()).map_err(in_part)?.level),
                    move |engine, shape| {
                        let Geometry { parts, free, .. } = &mut engine.geometry;
                        let fresh = PartId(u32::from(u16::MAX) + 1 + parts.len() as u32);
                        let id = parts.get(&(owner, part)).or(free.last()).copied().unwrap_or(fresh);
                        engine.simulation.set_part(id, shape.into(), pose).map_err(|error| part_error(part, &error))?;
                        if parts.insert((owner, part), id).is_none() {
                            free.pop();
                        }
                        Ok(Answer::Done)
                    },
                )
            }
            Question::AddDoor { door: id, position, material } => {
                let door = self.simulation.acoustics().door_at(space.point_in(position), Material::named(&material)?);
                let door =
                    door.ok_or_else(|| format!("door {id}: no open doorway's middle is within 2 m of {position:?}"))?;
                Response::Now(self.hang(id, door, owner)?)
            }
            Question::HangDoor { door: id, leaf } => Response::later(
                move || {
                    let built = loader.build(geometry::Geometry::Mesh(leaf), in_world);
                    let leaf = built.map_err(|why| format!("door {id}: {why}"))?.level;
                    if leaf.triangles.is_empty() {
                        return Err(format!("door {id}: its leaf has no triangle with any area").into());
                    }
                    Ok(Door::new(leaf))
                },
                move |engine, door| engine.hang(id, door, owner),
            ),
        })
    }

    fn hang(&mut self, id: u16, door: Door, owner: GameId) -> Outcome<Answer> {
        if self.geometry.doors.contains_key(&id) {
            return Err(format!("there is a door {id} already").into());
        }
        self.simulation.name_door(PartId(id.into()), &door);
        self.geometry.doors.insert(id, Hung { door, owner: Some(owner) });
        Ok(Answer::Done)
    }

    /// Whether a question is for a door whose doorway may be in geometry that has yet to be analysed.
    pub(super) fn awaits_analysis(&self, caller: &Caller, question: &protocol::Question, since: Instant) -> bool {
        if *question == protocol::Question::Hearing(protocol::hearing::Question::Settle) {
            return self.simulation.is_editing() && since.elapsed() < ANALYSIS;
        }
        let protocol::Question::Geometry(Question::AddDoor { position, .. }) = question else { return false };
        let (place, any) = (caller.space.point_in(*position), Material::uniform(0.0, 0.0));
        self.simulation.is_editing()
            && since.elapsed() < ANALYSIS
            && self.simulation.acoustics().door_at(place, any).is_none()
    }

    /// Removes the parts and doors that a connection added.
    pub(super) fn forget_geometry(&mut self, game: GameId) {
        let Geometry { doors, parts, free } = &mut self.geometry;
        let doors = doors.extract_if(|_, hung| hung.owner == Some(game)).map(|(door, _)| PartId(door.into()));
        let parts = parts.extract_if(|&(owner, _), _| owner == game).map(|(_, id)| id).inspect(|&id| free.push(id));
        doors.chain(parts).for_each(|id| drop(self.simulation.remove_part(id)));
    }
}
