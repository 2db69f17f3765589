//! Finds a level's cells and portals, and the cell that a point is in.
//!
//! `gates` finds narrowings from the triangles' edges. `layout` covers the level with blocks, and in each `block` the
//! triangles and gates cut a `lattice` into pieces of `air`. `regions` merges the pieces into cells, and `seams` fits
//! portals where cells meet without a gate. Only the merging looks at the whole level, and it casts next to no rays.

mod air;
mod block;
mod changes;
mod fan;
mod gates;
mod graph;
mod joints;
mod lattice;
mod layout;
mod locate;
mod placed;
mod regions;
mod seams;
mod section;
mod solids;

pub use graph::{Cell, CellId, Portal, PortalId};
pub(crate) use lattice::NEAR;
pub(crate) use {fan::Fan, placed::open_share};

use std::sync::Arc;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::geometry::{Bounds, Bvh};
use crate::scene::{Level, PlacedCell};
use air::Air;
use changes::Changes;
use gates::{Gates, Kind};
use regions::Region;
use seams::Seams;

/// A level's cells and portals, in the level's own coordinates.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Cells {
    /// Indexed by [`CellId`].
    pub cells: Vec<Cell>,
    /// Indexed by [`PortalId`].
    pub portals: Vec<Portal>,
    placed_cell: Vec<Option<u32>>,
    placed_portal: Vec<Option<usize>>,
    /// For each cell, whether it is a tile of the void behind the level's faces.
    void: Vec<bool>,
    /// For each piece of air.
    cell_of: Vec<Option<u32>>,
    extent: Bounds,
    air: Arc<Air>,
    gates: Arc<Gates>,
    seams: Arc<Seams>,
    /// What the blocks were made for, besides the triangles.
    basis: (DVec3, Vec<PlacedCell>),
}

impl std::fmt::Debug for Cells {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cells").field("cells", &self.cells).field("portals", &self.portals).finish_non_exhaustive()
    }
}

impl Cells {
    /// Analyses a level. `bvh` is the tree of its triangles. An empty level is one cell of open air.
    pub fn find(level: &Level, bvh: &Bvh) -> Self {
        Self::analyse((&Gates::default(), &Air::default(), &Seams::default()), level, bvh, &Changes::All)
    }

    /// What [`Self::find`] would give for an edited level, working only near the edits and sharing the rest.
    ///
    /// `changed` must hold every triangle that was added or removed; for one that moved, both places. Cells and
    /// portals are numbered afresh: carry state over by position, as by locating each old cell's centre.
    pub fn updated(&self, level: &Level, bvh: &Bvh, changed: &[Bounds]) -> Self {
        if self.basis.0 != level.origin || self.basis.1 != level.placed_cells {
            return Self::find(level, bvh);
        }
        Self::analyse((&self.gates, &self.air, &self.seams), level, bvh, &Changes::Within(&changes::coalesce(changed)))
    }

    /// The index in [`Level::placed_cells`] of the cell that a designer drew for this one.
    pub fn placed_cell(&self, cell: CellId) -> Option<usize> {
        self.placed_cell[cell.0 as usize].map(|index| index as usize)
    }

    /// The index in [`Level::placed_portals`] of the portal that a designer drew for this one.
    pub fn placed_portal(&self, portal: PortalId) -> Option<usize> {
        self.placed_portal[portal.0 as usize]
    }

    /// Whether the level has so many walls that its plainer parts were analysed on a coarser grid.
    pub fn is_coarsened(&self) -> bool {
        self.air.layout.coarsened
    }

    fn analyse(before: (&Gates, &Air, &Seams), level: &Level, bvh: &Bvh, changes: &Changes) -> Self {
        let extent = if level.triangles.is_empty() { Bounds::of([Vec3::ZERO]) } else { bvh.bounds() };
        let gates = Arc::new(before.0.updated(level, bvh, changes));
        let air = Arc::new(before.1.updated(level, bvh, &gates, extent, changes));
        let sides: Vec<_> = (gates.chosen.par_iter())
            .filter_map(|gate| {
                let side =
                    |sense: f32| air.seen_piece(bvh, gate.fan.centre + gate.fan.normal * sense * 0.1, 64, |_| true);
                Some((&**gate, [side(-1.0)?, side(1.0)?]))
            })
            .collect();
        let (cell_of, regions) = regions::merge(&air, &sides, level, bvh, extent);
        let (seams, fitted) = before.2.updated((&air, &cell_of, &regions), &gates, bvh, changes);
        let mut found = Self {
            cells: Vec::new(),
            portals: Vec::new(),
            placed_cell: regions.iter().map(|region| region.zone).collect(),
            placed_portal: Vec::new(),
            void: (regions.par_iter())
                .map(|region| {
                    let points = || region.samples.iter().map(|sample| sample.0).collect::<Vec<_>>();
                    region.tile && solids::is_rock(&points(), level, bvh)
                })
                .collect(),
            cell_of,
            extent,
            air: air.clone(),
            gates: gates.clone(),
            seams: Arc::new(seams),
            basis: (level.origin, level.placed_cells.clone()),
        };
        found.cells = (regions.par_iter().enumerate()).map(|(id, region)| found.cell(id, region, bvh)).collect();
        for (gate, pieces) in sides {
            if let [Some(a), Some(b)] = pieces.map(|piece| found.cell_of[piece as usize])
                && a != b
            {
                let placed = if let Kind::Placed(index) = gate.kind { Some(index) } else { None };
                found.add_portal([a, b], gate.fan.clone(), true, placed);
            }
        }
        fitted.into_iter().for_each(|(cells, (fan, narrows))| found.add_portal(cells, fan, narrows, None));
        found
    }

    fn cell(&self, id: usize, region: &Region, bvh: &Bvh) -> Cell {
        let (bounds, mut centre) = (region.bounds, region.heart);
        for axis in [1, 0, 2] {
            let reach = |sense: f32, limit: f32| {
                bvh.cast(centre, Vec3::AXES[axis] * sense, limit.max(0.0)).map_or(limit, |contact| contact.distance)
            };
            let shift = reach(1.0, bounds.max[axis] - centre[axis]) - reach(-1.0, centre[axis] - bounds.min[axis]);
            let middle = centre + Vec3::AXES[axis] * 0.5 * shift;
            let open = self.air.open_piece(middle).is_some();
            if open && self.locate(bvh, middle) == Some(CellId(id as u32)) {
                centre = middle;
            }
        }
        let outdoors = is_outdoors(region, centre, bvh);
        Cell { bounds, centre, volume: region.volume, outdoors, portals: Vec::new() }
    }

    fn add_portal(&mut self, cells: [u32; 2], fan: Fan, narrows: bool, placed: Option<usize>) {
        for cell in cells {
            self.cells[cell as usize].portals.push(PortalId(self.portals.len() as u32));
        }
        let Fan { centre, normal, rim, .. } = fan;
        self.portals.push(Portal { cells: cells.map(CellId), centre, normal, rim, narrows });
        self.placed_portal.push(placed);
    }
}

/// Whether much of a region has no roof or no floor, or its centre sees out of the level in many directions.
fn is_outdoors(region: &Region, centre: Vec3, bvh: &Bvh) -> bool {
    const RAYS: u32 = 16;
    /// The share of its volume, or of the directions, that makes it so.
    const OPEN: f32 = 0.35;
    let escapes = |from: Vec3, way: Vec3| bvh.cast(from, way, f32::MAX).is_none();
    let (mut open, mut all) = (0.0, 0.0);
    for &(point, volume) in region.samples.iter().step_by(region.samples.len().div_ceil(RAYS as usize)) {
        // Several slanting rays, so that one skylight overhead doesn't decide it.
        let ups = [Vec3::new(0.28, 0.96, 0.0), Vec3::new(-0.168, 0.96, 0.224), Vec3::new(-0.168, 0.96, -0.224)];
        let sky =
            if escapes(point, Vec3::NEG_Y) { 3 } else { ups.into_iter().filter(|&up| escapes(point, up)).count() };
        (open, all) = (open + volume * sky as f32 / 3.0, all + volume);
    }
    open >= OPEN * all
        || (0..RAYS).filter(|&ray| escapes(centre, spread_direction(ray, RAYS))).count() as f32 >= OPEN * RAYS as f32
}

/// One of `count` directions spread evenly over the sphere, on a Fibonacci spiral.
pub(crate) fn spread_direction(index: u32, count: u32) -> Vec3 {
    let height = 1.0 - (2 * index + 1) as f32 / count as f32;
    let turn = (f64::from(index) * 0.618_033_988_749_895).fract() as f32 * std::f32::consts::TAU;
    (Vec3::X.rotate_y(turn) * (1.0 - height * height).sqrt()).with_y(height)
}
