//! Changes geometry in the background, in two steps that each have a thread.
//!
//! The first makes the new walls, which takes milliseconds; from then on all but the cache's rays meet them. The
//! second analyses what the change touched, for cells, portals and cache. Changes that come meanwhile wait, and go together.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use glam::DAffine3;

use super::Acoustics;
use super::parts::{Assembly, Geometry, MOST_PARTS, PartId, Posed};
use crate::cache::Cache;
use crate::cells::Cells;
use crate::geometry::Bounds;
use crate::paths::{Graph, Space};
use crate::scene::Level;
use crate::scene::limits::{MAX_EXTENT, MAX_TRIANGLES};
use crate::trace::Tracer;

/// With more changed boxes than this, neighbours in the list are merged: each is tested against every node.
const MOST_BOXES: usize = 64;

/// Why geometry is refused. The level stays as it was.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EditError {
    /// It was never added, or has been removed.
    #[error("there is no part {}", .0.0)]
    NoSuchPart(PartId),
    /// Not a number, or too far out.
    #[error("part {} is not finite, or is more than {MAX_EXTENT} m from the level's origin", .0.0)]
    Misplaced(PartId),
    /// Its lists don't agree, or a material's share isn't from 0 to 1.
    #[error("part {}: {why}", id.0)]
    Materials {
        /// Which part.
        id: PartId,
        /// What is wrong.
        why: String,
    },
    /// Not from 0 to 1.
    #[error("door {} can't be {} open: it goes from 0 to 1", .0.0, .1)]
    Openness(PartId, f32),
    /// No room for it.
    #[error("part {} would take the level past {MOST_PARTS} parts or {MAX_TRIANGLES} triangles", .0.0)]
    TooMuch(PartId),
}

/// The cache for newer geometry.
pub struct Analysis {
    pub cache: Cache,
    /// The new number of each of the old cache's nodes.
    pub renumbering: Vec<u32>,
}

/// A value that is at rest, or away with a thread that will bring it back with a result.
struct Errand<State, Result> {
    resting: Option<State>,
    away: Option<JoinHandle<(State, Result)>>,
}

impl<State: Send + 'static, Result: Send + 'static> Errand<State, Result> {
    fn start(&mut self, work: impl FnOnce(&mut State) -> Result + Send + 'static) {
        if let Some(mut state) = self.resting.take() {
            self.away = Some(thread::spawn(move || {
                let result = work(&mut state);
                (state, result)
            }));
        }
    }

    fn finish(&mut self, wait: bool) -> Option<Result> {
        let thread = self.away.take_if(|thread| wait || thread.is_finished())?;
        let (state, result) = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.resting = Some(state);
        Some(result)
    }
}

pub struct Editor {
    origin: glam::DVec3,
    /// Each with its shape's bounds.
    wanted: BTreeMap<PartId, (Posed, Bounds)>,
    unassembled: bool,
    unanalysed: Vec<Bounds>,
    assembly: Errand<Assembly, Geometry>,
    /// A tracer and threads of its own, made for the first change, so that updates never queue behind it.
    analyst: Errand<(Tracer, Option<rayon::ThreadPool>), Analysis>,
    /// The analyst's cells, which are ready well before its cache.
    rooms: Option<Receiver<(Arc<Cells>, Graph)>>,
}

impl Editor {
    pub fn new(acoustics: &Acoustics, tracer: &Tracer) -> Self {
        let (level, walls) =
            (Posed { shape: acoustics.level.clone(), pose: DAffine3::IDENTITY }, &acoustics.world.walls);
        Self {
            origin: acoustics.level.origin,
            wanted: [(PartId::LEVEL, (level.clone(), walls.bvh.bounds()))].into(),
            unassembled: false,
            rooms: None,
            unanalysed: Vec::new(),
            assembly: Errand {
                resting: Some(Assembly::new(level, walls.clone(), acoustics.edges.clone())),
                away: None,
            },
            analyst: Errand { resting: Some((tracer.fork(), None)), away: None },
        }
    }

    pub fn set(&mut self, id: PartId, shape: Arc<Level>, pose: DAffine3) -> Result<(), EditError> {
        let others =
            self.wanted.iter().filter(|&(&other, _)| other != id).map(|(_, (posed, _))| posed.shape.triangles.len());
        if others.clone().count() >= MOST_PARTS || others.sum::<usize>() + shape.triangles.len() > MAX_TRIANGLES {
            return Err(EditError::TooMuch(id));
        }
        if shape.material_of.len() != shape.triangles.len()
            || shape.material_of.iter().any(|&index| index as usize >= shape.materials.len())
        {
            return Err(EditError::Materials {
                id,
                why: "each triangle needs the index of one of its materials".into(),
            });
        }
        shape
            .materials
            .iter()
            .try_for_each(|material| material.check())
            .map_err(|why| EditError::Materials { id, why: why.to_string() })?;
        if !shape.triangles.iter().flatten().all(|corner| corner.is_finite()) {
            return Err(EditError::Misplaced(id));
        }
        let bounds = shape.bounds();
        self.insert(id, Posed { shape, pose }, bounds)
    }

    pub fn parts(&self) -> impl Iterator<Item = (PartId, &Posed)> {
        self.wanted.iter().map(|(&id, (posed, _))| (id, posed))
    }

    pub fn pose(&mut self, id: PartId, pose: DAffine3) -> Result<(), EditError> {
        let (posed, bounds) = self.wanted.get(&id).ok_or(EditError::NoSuchPart(id))?;
        if posed.pose == pose { Ok(()) } else { self.insert(id, Posed { shape: posed.shape.clone(), pose }, *bounds) }
    }

    fn insert(&mut self, id: PartId, posed: Posed, bounds: Bounds) -> Result<(), EditError> {
        let to_local = posed.to_local(self.origin);
        let within =
            |corner: glam::Vec3| to_local.transform_point3(corner.as_dvec3()).abs().max_element() <= MAX_EXTENT;
        if !to_local.is_finite() || bounds != Bounds::EMPTY && !bounds.corners().into_iter().all(within) {
            return Err(EditError::Misplaced(id));
        }
        self.wanted.insert(id, (posed, bounds));
        self.unassembled = true;
        Ok(())
    }

    pub fn remove(&mut self, id: PartId) -> Result<(), EditError> {
        self.wanted.remove(&id).ok_or(EditError::NoSuchPart(id))?;
        self.unassembled = true;
        Ok(())
    }

    /// Whether any change has yet to be analysed.
    pub fn is_busy(&self) -> bool {
        self.unassembled || !self.unanalysed.is_empty() || self.assembly.away.is_some() || self.analyst.away.is_some()
    }

    /// Takes new walls if they are ready, or with `wait` if they are under way, and starts on the next.
    pub fn geometry(&mut self, wait: bool) -> Option<Geometry> {
        let geometry = self.assembly.finish(wait);
        self.unanalysed.extend(geometry.iter().flat_map(|geometry| &geometry.changed));
        if self.assembly.away.is_none() && std::mem::take(&mut self.unassembled) {
            let wanted = self.wanted.iter().map(|(&id, (posed, _))| (id, posed.clone())).collect();
            self.assembly.start(move |assembly| assembly.update(wanted));
        }
        geometry
    }

    /// Takes an analysis if one is ready, or with `wait` if one is under way.
    pub fn analysis(&mut self, wait: bool) -> Option<Analysis> {
        self.analyst.finish(wait)
    }

    /// Takes new cells, and the graph of them, if they are ready.
    pub fn rooms(&mut self) -> Option<(Arc<Cells>, Graph)> {
        self.rooms.as_ref()?.try_recv().ok()
    }

    /// Starts to analyse the newest walls, if they need it and the last analysis has been taken.
    pub fn analyse(&mut self, acoustics: &Acoustics) {
        if self.analyst.away.is_some() || self.unanalysed.is_empty() {
            return;
        }
        let boxes = std::mem::take(&mut self.unanalysed);
        let merged = |run: &[Bounds]| run.iter().copied().fold(Bounds::EMPTY, Bounds::union);
        let changed: Vec<_> = boxes.chunks(boxes.len().div_ceil(MOST_BOXES)).map(merged).collect();
        let (Acoustics { level, cells, cache, world, edges, .. }, threads) =
            (acoustics.clone(), rayon::current_num_threads());
        let (send_rooms, rooms) = mpsc::channel();
        self.rooms = Some(rooms);
        self.analyst.start(move |(tracer, pool)| {
            let mut analyse = || {
                let cells = Arc::new(cells.updated(&level, &world.walls.bvh, &changed));
                let graph = Graph::new(Space { level: &level, walls: &world.walls, cells: &cells }, &edges);
                let _ = send_rooms.send((cells.clone(), graph));
                let (cache, renumbering) = cache.updated(&level, world.walls.clone(), &cells, &changed, tracer);
                Analysis { cache, renumbering }
            };
            *pool = pool.take().or_else(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok());
            match pool {
                Some(pool) => pool.install(analyse),
                None => analyse(),
            }
        });
    }
}
