//! The direct sound.

use glam::Vec3;

use super::spreading;
use crate::cells::{CellId, Cells};
use crate::scene::Level;
use crate::snapshot::Arrival;
use crate::trace::Walls;
use crate::units::Seconds;

/// The level that paths are found in.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    /// Its triangles, materials and air.
    pub level: &'a Level,
    /// Its tree and planes.
    pub walls: &'a Walls,
    /// Its cells and portals.
    pub cells: &'a Cells,
}

/// Where a source or the listener is heard from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    /// In the level's coordinates, clear of all surfaces.
    pub position: Vec3,
    /// Its cell, if it is in one.
    pub cell: Option<CellId>,
}

/// What is kept of a source's direct sound between updates. It starts afresh after a jump or a change of level.
#[derive(Default)]
pub struct DirectMemory {}

/// The ways from the listener to every cell.
pub struct Router {
    listener: Place,
}

impl Router {
    /// Prepares for a level.
    pub fn new(_space: Space) -> Self {
        Self { listener: Place::default() }
    }

    /// Moves the listener.
    pub fn listen(&mut self, _space: Space, listener: Place) {
        self.listener = listener;
    }

    /// Appends a source's direct arrivals, whose `path`s are under 2³².
    pub fn find(&self, space: Space, source: Place, _memory: &mut DirectMemory, arrivals: &mut Vec<Arrival>) {
        if space.walls.bvh.is_clear(self.listener.position, source.position) {
            let (way, length) =
                (source.position - self.listener.position, source.position.distance(self.listener.position));
            let energy = spreading(length, &space.level.air);
            arrivals.push(Arrival {
                path: 0,
                delay: Seconds::to_travel(length),
                energy,
                direction: way.normalize_or(Vec3::Y),
            });
        }
    }
}
