//! A level, analysed and ready for any source and listener.

use crate::cache::Cache;
use crate::cells::Cells;
use crate::paths::Space;
use crate::scene::Level;
use crate::trace::{Tracer, Walls};

/// A level with its cells, portals and cache.
pub struct Acoustics {
    /// The level.
    pub level: Level,
    /// Its cells and portals.
    pub cells: Cells,
    /// Its cache.
    pub cache: Cache,
}

impl Acoustics {
    /// Analyses a level. This takes up to a few seconds.
    pub fn new(level: Level, tracer: &mut Tracer) -> Self {
        let walls = Walls::new(&level);
        let cells = Cells::find(&level, &walls.bvh);
        let cache = Cache::new(&level, walls, &cells, tracer);
        Self { level, cells, cache }
    }

    /// What paths are found in.
    pub fn space(&self) -> Space<'_> {
        Space { level: &self.level, walls: &self.cache.world.walls, cells: &self.cells }
    }
}
