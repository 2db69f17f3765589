//! The level as rooms and the openings between them, and a rough account of how diffuse sound spreads through those.

use std::collections::BinaryHeap;
use std::sync::{Arc, OnceLock};

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::levels::{each, ramp};
use super::rectangle::Rectangle;
use crate::cells::{CellId, Cells, PortalId};
use crate::geometry::area_vector;
use crate::paths::{Place, Space};
use crate::scene::{Door, Level};
use crate::trace::Gates;
use crate::units::Energy;

/// Metres from an opening over which the cell beyond comes to count as much as the one that a point is in. The last
/// stretch is level, since a cell may end a little way from its portal's plane.
const BLEND: [f32; 2] = [1.0, 0.15];
/// The most cells that a point is partly in.
const MOST_NEAR: usize = 8;
/// Metres to either side of a door at which its cells are looked for.
const BESIDE_DOOR: f32 = 0.4;
/// A room's surface over the square of the cube root of its volume. A cube has 6.
const SURFACE: f32 = 7.0;
/// The least absorption that a cell is taken to have: there is always the air's.
const LEAST_ABSORPTION: f32 = 0.01;
/// The most that a chain of portals may raise diffuse sound by.
const MOST_GAIN: f32 = 1e6;

/// A door when it is shut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leaf {
    pub shape: Rectangle,
    transmission: Energy,
}

impl Leaf {
    /// In a level's coordinates. None if it has no area.
    pub fn of(door: &Door, level: &Level) -> Option<Self> {
        let shut = door.shut();
        let faces = shut.triangles.iter().map(area_vector).zip(&shut.material_of);
        let (largest, &material) = faces.max_by(|a, b| a.0.length_squared().total_cmp(&b.0.length_squared()))?;
        let corners = shut.triangles.iter().flatten().map(|&corner| level.to_local(shut.to_world(corner)));
        let transmission = shut.materials.get(material as usize)?.transmission;
        Some(Self { shape: Rectangle::round(corners, largest.try_normalize()?), transmission })
    }
}

/// A portal or a door.
pub struct Opening {
    pub shape: Rectangle,
    /// The cell behind it, then the one that its normal points into.
    cells: [CellId; 2],
    /// The share of the sound that meets its shape that goes through.
    pub passes: Energy,
    is_door: bool,
}

impl Opening {
    /// The cell on its other side.
    pub fn beyond(&self, cell: CellId) -> CellId {
        self.cells[usize::from(self.cells[0] == cell)]
    }

    /// The unit vector from a cell through it.
    pub fn out_of(&self, cell: CellId) -> Vec3 {
        if self.cells[0] == cell { self.shape.normal } else { -self.shape.normal }
    }
}

/// The cells that a point is in or near, with shares that sum to 1. They change smoothly as it moves.
#[derive(Clone, Copy)]
pub struct Near {
    cells: [(CellId, f32); MOST_NEAR],
    count: usize,
}

impl Default for Near {
    fn default() -> Self {
        Self { cells: [(CellId(0), 0.0); MOST_NEAR], count: 0 }
    }
}

impl Near {
    /// None if the point is in a solid.
    pub fn cells(&self) -> &[(CellId, f32)] {
        &self.cells[..self.count]
    }
}

/// The level of diffuse sound in each cell that has any, against that in the cells that it comes from.
pub type Flow = FxHashMap<CellId, Energy>;

pub struct Map {
    pub cells: Arc<Cells>,
    pub openings: Vec<Opening>,
    /// By cell, its openings.
    exits: Vec<Vec<u32>>,
    /// By cell, the lowest of its room. A room is a cell, or the tiles of one hall or one stretch of open air.
    rooms: Vec<CellId>,
    /// By cell, in square metres. Few are ever needed.
    absorption: Vec<OnceLock<Energy>>,
}

impl Map {
    pub fn new<'a>(space: Space, cells: &Arc<Cells>, doors: impl Iterator<Item = &'a Leaf>) -> Self {
        let portals = cells.portals.iter().map(|portal| {
            let shape = Rectangle::round(portal.rim.iter().copied().chain([portal.centre]), portal.normal);
            let area: f32 = Gates::fan(portal).map(|triangle| area_vector(&triangle).length()).sum();
            let passes = Energy::splat(area / shape.area().max(f32::MIN_POSITIVE));
            Opening { shape, cells: portal.cells, passes, is_door: false }
        });
        let doors = doors.filter_map(|&Leaf { shape, transmission }| {
            let side = |sense: f32| cells.locate(&space.walls.bvh, shape.centre + shape.normal * sense * BESIDE_DOOR);
            let cells = [side(-1.0)?, side(1.0)?];
            (cells[0] != cells[1]).then_some(Opening { shape, cells, passes: transmission, is_door: true })
        });
        let openings: Vec<_> = portals.chain(doors).collect();
        let mut exits = vec![Vec::new(); cells.cells.len()];
        for (index, opening) in (0..).zip(&openings) {
            opening.cells.iter().for_each(|cell| exits[cell.0 as usize].push(index));
        }
        let absorption = exits.iter().map(|_| OnceLock::new()).collect();
        Self { cells: cells.clone(), rooms: rooms(cells), openings, exits, absorption }
    }

    /// A place's cell. One that was found before the level changed may name a cell that has gone.
    #[inline]
    pub fn cell(&self, place: Place) -> Option<CellId> {
        place.cell.filter(|cell| (cell.0 as usize) < self.rooms.len())
    }

    /// A cell's room, as the lowest cell of that.
    #[inline]
    pub fn room(&self, cell: CellId) -> CellId {
        self.rooms[cell.0 as usize]
    }

    /// A room's cells.
    pub fn cells_of(&self, room: CellId) -> impl Iterator<Item = CellId> {
        (0..).zip(&self.rooms).filter(move |&(_, &own)| own == room).map(|(cell, _)| CellId(cell))
    }

    /// A cell's openings, with their indices.
    #[inline]
    pub fn exits(&self, cell: CellId) -> impl Iterator<Item = (usize, &Opening)> {
        self.exits[cell.0 as usize].iter().map(|&index| (index as usize, &self.openings[index as usize]))
    }

    /// The shapes of the openings that lead from one room to another.
    pub fn doorways(&self) -> impl Iterator<Item = Rectangle> {
        let between_rooms = |opening: &&Opening| self.room(opening.cells[0]) != self.room(opening.cells[1]);
        self.openings.iter().filter(between_rooms).map(|opening| opening.shape)
    }

    /// A cell counts by the farthest opening on the best chain to it, which is the same from both sides of each.
    #[inline]
    pub fn near(&self, place: Place) -> Near {
        let mut near = Near::default();
        let Some(own) = self.cell(place) else { return near };
        (near.cells[0], near.count) = ((own, 1.0), 1);
        for next in 0..MOST_NEAR {
            // The best that is left can't be bettered.
            let Some(best) = (next..near.count).max_by(|&a, &b| near.cells[a].1.total_cmp(&near.cells[b].1)) else {
                break;
            };
            near.cells.swap(next, best);
            let (cell, share) = near.cells[next];
            let within = |opening: &Opening| !opening.is_door && opening.shape.height(place.position).abs() < BLEND[0];
            for (_, opening) in self.exits(cell).filter(|(_, opening)| within(opening)) {
                let (beyond, share) =
                    (opening.beyond(cell), ramp(opening.shape.distance(place.position), BLEND).min(share));
                match near.cells().iter().position(|known| known.0 == beyond) {
                    Some(known) => near.cells[known].1 = near.cells[known].1.max(share),
                    None if share > 0.0 && near.count < MOST_NEAR => {
                        (near.cells[near.count], near.count) = ((beyond, share), near.count + 1)
                    }
                    None => {}
                }
            }
        }
        let total: f32 = near.cells().iter().map(|(_, share)| share).sum();
        near.cells.iter_mut().for_each(|(_, share)| *share /= total);
        near
    }

    /// From what its floor, its ceiling and four of its walls are made of. The sky absorbs all.
    fn absorption(&self, space: Space, cell: CellId) -> Energy {
        *self.absorption[cell.0 as usize].get_or_init(|| {
            let cell = &self.cells.cells[cell.0 as usize];
            let (mut all, mut count) = (Energy::ZERO, 0f32);
            for way in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
                let contact = space.walls.bvh.cast(cell.centre, way, f32::MAX);
                let reflected = contact.map(|contact| space.walls.surface_of(contact.triangle).reflected);
                // From a room, the sky is seen through an opening, which is counted as that.
                if let Some(reflected) = reflected.or(cell.outdoors.then_some(Energy::ZERO)) {
                    (all, count) = (all + each(reflected, |left| 1.0 - left), count + 1.0);
                }
            }
            let surface = SURFACE * cell.volume.max(1.0).cbrt().powi(2);
            each(all, |all| (all / count.max(1.0)).max(LEAST_ABSORPTION) * surface)
        })
    }

    /// Spreads sound from some cells, the loudest cell first, down to a least level. Each cell balances what comes in
    /// from louder ones against what it absorbs and loses. `gain` is a factor on what an opening passes, by its index.
    pub fn flow(
        &self,
        space: Space,
        from: impl Iterator<Item = CellId>,
        least: f32,
        gain: impl Fn(usize) -> Energy,
    ) -> Flow {
        let mut levels: Flow = from.map(|cell| (cell, Energy::ONE)).collect();
        let balance = |levels: &Flow, cell: CellId| {
            let (mut coming, mut going) = (Energy::ZERO, self.absorption(space, cell));
            for (index, opening) in self.exits(cell) {
                let (area, beyond) = (opening.passes * opening.shape.area(), opening.beyond(cell));
                if let Some(&level) = levels.get(&beyond) {
                    (coming, going) = (coming + level * area * gain(index), going + area);
                } else {
                    // What a quieter cell doesn't absorb comes back.
                    let absorbed = self.absorption(space, beyond);
                    going += Energy::from_fn(|band| area[band] * absorbed[band] / (area[band] + absorbed[band]));
                }
            }
            Energy::from_fn(|band| (coming[band] / going[band]).min(MOST_GAIN))
        };
        let mut queue = BinaryHeap::new();
        let offer = |levels: &Flow, cell: CellId, queue: &mut BinaryHeap<(u32, CellId)>| {
            let unknown = self.exits(cell).map(|(_, exit)| exit.beyond(cell)).filter(|next| !levels.contains_key(next));
            let offers = unknown.map(|next| (balance(levels, next).mean(), next));
            queue.extend(offers.filter(|&(level, _)| level > least).map(|(level, next)| (level.to_bits(), next)));
        };
        levels.keys().for_each(|&cell| offer(&levels, cell, &mut queue));
        while let Some((_, cell)) = queue.pop() {
            if !levels.contains_key(&cell) {
                levels.insert(cell, balance(&levels, cell));
                offer(&levels, cell, &mut queue);
            }
        }
        levels
    }
}

/// Joins cells across the seams between tiles, but not indoors to outdoors, nor out of a cell that was drawn.
fn rooms(cells: &Cells) -> Vec<CellId> {
    let kind = |cell: CellId| (cells.cells[cell.0 as usize].outdoors, cells.placed_cell(cell));
    let mut rooms = vec![None; cells.cells.len()];
    for first in (0..rooms.len() as u32).map(CellId) {
        let mut waiting = vec![first];
        while let Some(cell) = waiting.pop() {
            if rooms[cell.0 as usize].is_none() {
                rooms[cell.0 as usize] = Some(first);
                let portal = |id: &PortalId| &cells.portals[id.0 as usize];
                let seams = cells.cells[cell.0 as usize].portals.iter().map(portal).filter(|portal| !portal.narrows);
                waiting.extend(seams.flat_map(|seam| seam.cells).filter(|&other| kind(other) == kind(first)));
            }
        }
    }
    rooms.into_iter().flatten().collect()
}
