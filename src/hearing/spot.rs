//! Places, as a model knows them.

use glam::Vec3;

use super::model::Model;
use crate::geometry::Bounds;
use crate::paths::Place;

#[derive(Clone, Copy, Default)]
pub struct Spot {
    /// In the level's coordinates, clear of all surfaces.
    pub position: Vec3,
    /// Its zone's cell: one past the last if it has no zone.
    pub cell: u32,
    pub block: u32,
    /// Among its cell's.
    pub zone: Option<u16>,
    /// Where that zone's start and end.
    inlets: [u32; 2],
}

impl Spot {
    pub fn new(model: &Model, point: Vec3) -> Self {
        let (space, zones) = (model.space(), &model.zones);
        let (position, cell) = space.cells.settle(&space.walls.bvh, point);
        let Some(zone) = zones.serving(space, Place { position, cell }) else {
            return Self { position, cell: zones.grids.len() as u32, ..Self::default() };
        };
        let cell = zones.cell_of[zone as usize];
        Self {
            position,
            cell,
            inlets: [zone, zone + 1].map(|zone| model.network.first_inlet[zone as usize]),
            block: zones.block_of[zone as usize],
            zone: Some((zone - zones.first_zone[cell as usize]) as u16),
        }
    }

    /// Its part of the network's inlets and responses.
    #[inline(always)]
    pub fn inlets(&self) -> std::ops::Range<usize> {
        self.inlets[0] as usize..self.inlets[1] as usize
    }

    /// Whether it is in open air, or far from any floor. No portal need be between two such places.
    #[inline]
    pub fn is_outdoors(&self, model: &Model) -> bool {
        model.space().cells.cells.get(self.cell as usize).is_none_or(|cell| cell.outdoors)
    }
}

/// Where someone listens.
#[derive(Clone, Copy, Default)]
pub struct Post {
    pub spot: Spot,
    /// The least energy that is of use there.
    pub faintest: f32,
    /// Who it is.
    pub owner: u32,
}

/// What some posts in one cell have in common. They are read together, since they read the same tables.
#[derive(Clone, Copy)]
pub struct Company {
    pub cell: u32,
    pub outdoors: bool,
    pub bounds: Bounds,
    pub faintest: f32,
}

impl Company {
    /// There is at least one.
    pub fn of(model: &Model, posts: &[Post]) -> Self {
        Self {
            cell: posts[0].spot.cell,
            outdoors: posts[0].spot.is_outdoors(model),
            bounds: Bounds::of(posts.iter().map(|post| post.spot.position)),
            faintest: posts.iter().map(|post| post.faintest).fold(f32::INFINITY, f32::min),
        }
    }
}
