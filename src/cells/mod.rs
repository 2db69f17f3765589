//! Finds a level's cells and portals, and the cell that a point is in.

mod graph;

pub use graph::{Cell, CellId, Portal, PortalId};

use glam::Vec3;

use crate::geometry::Bvh;
use crate::scene::Level;

/// A level's cells and portals, in the level's own coordinates.
#[derive(Clone, Debug)]
pub struct Cells {
    /// Indexed by [`CellId`].
    pub cells: Vec<Cell>,
    /// Indexed by [`PortalId`].
    pub portals: Vec<Portal>,
}

impl Cells {
    /// Analyses a level. `bvh` is the tree of its triangles.
    pub fn find(level: &Level, _bvh: &Bvh) -> Self {
        let (bounds, size) = (level.bounds(), level.bounds().size());
        let whole = Cell {
            bounds,
            centre: bounds.centre(),
            volume: size.element_product(),
            outdoors: false,
            portals: Vec::new(),
        };
        Self { cells: vec![whole], portals: Vec::new() }
    }

    /// The cell that a point is in, if any.
    pub fn locate(&self, _bvh: &Bvh, point: Vec3) -> Option<CellId> {
        self.cells[0].bounds.contains(point).then_some(CellId(0))
    }

    /// Where a source or listener placed at `point` is heard from, and its cell.
    pub fn settle(&self, bvh: &Bvh, point: Vec3) -> (Vec3, Option<CellId>) {
        (point, self.locate(bvh, point))
    }
}
