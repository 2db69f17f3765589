//! A level, analysed and ready for any source and listener.

use std::sync::Arc;

use glam::DVec3;

use crate::cache::Cache;
use crate::cells::{Cells, Portal};
use crate::paths::{Edges, Graph, Space};
use crate::scene::{Door, Level, Material};
use crate::trace::{Tracer, Walls, World};

/// A level with its cells, portals and cache. Cloning it is cheap.
#[derive(Clone)]
pub struct Acoustics {
    /// The level.
    pub level: Arc<Level>,
    /// What rays are traced through. While a change is being analysed, its walls are newer than the cells and cache.
    pub world: Arc<World>,
    /// Its cells and portals.
    pub cells: Arc<Cells>,
    /// Its cache.
    pub cache: Arc<Cache>,
    /// The edges of its walls.
    pub edges: Arc<Edges>,
    /// The ways through its cells.
    pub graph: Arc<Graph>,
}

impl Acoustics {
    /// Analyses a level. This takes up to a few seconds.
    pub fn new(level: Level, tracer: &mut Tracer) -> Self {
        let walls = Arc::new(Walls::new(&level));
        let cells = Cells::find(&level, &walls.bvh);
        let cache = Cache::new(&level, walls, &cells, tracer);
        Self::with(level, cells, cache)
    }

    /// Adds what is quick to find to the cells and cache of a level.
    pub(crate) fn with(level: Level, cells: Cells, cache: Cache) -> Self {
        let walls = &cache.world.walls;
        let edges = Arc::new(Edges::new(&level, &walls.bvh));
        let graph = Arc::new(Graph::new(Space { level: &level, walls, cells: &cells }, &edges));
        Self { level: level.into(), world: cache.world.clone(), cells: cells.into(), cache: cache.into(), edges, graph }
    }

    /// A door that fills the portal nearest to a place in the game's world, if one's middle is within 2 m of it.
    pub fn door_at(&self, place: DVec3, material: Material) -> Option<Door> {
        let distance = |portal: &&Portal| portal.centre.distance(self.level.to_local(place));
        let portal = self
            .cells
            .portals
            .iter()
            .filter(|portal| portal.narrows && distance(portal) < 2.0)
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        Some(Door::in_opening(self.level.origin, portal.centre, &portal.rim, material))
    }

    /// What paths are found in.
    pub fn space(&self) -> Space<'_> {
        Space { level: &self.level, walls: &self.world.walls, cells: &self.cells }
    }
}
