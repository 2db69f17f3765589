//! Divides the air that people stand in into zones: small parts of a cell, in each of which all hear much the same.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::key::{Key, key_of};
use crate::cells::{Cell, CellId};
use crate::geometry::sampling::Spread;
use crate::geometry::{Bounds, Bvh};
use crate::paths::{Place, Space};

/// Metres across the smallest zone. A room's level varies by about a decibel over that.
const SMALLEST: f32 = 2.0;
/// The most zones on one floor of a cell. Larger cells have larger zones.
const PER_FLOOR: f32 = 100.0;
/// Metres above a floor that its zones reach...
const STANDING: f32 = 2.75;
/// ...unless the cells' lattice is too coarse there to call any of that open air.
const TALLEST: f32 = 12.0;
/// Voxels across a zone, and up it.
const VOXELS: IVec3 = IVec3::new(3, 4, 3);
/// The most zones up a cell, and along it.
const MOST_BOXES: IVec3 = IVec3::new(48, 12, 48);
/// Points in each voxel that measure its open air.
const POINTS: u32 = 4;
/// The most surfaces above one another that may be floors.
const MOST_FLOORS: usize = 64;
/// How many of the nearest zones a place outside all zones looks for.
const LOOKS: usize = 6;

/// Set in a voxel that is above, beside or just under its zone, and not in it.
const OUTSIDE: u16 = 1 << 15;
const NO_ZONE: u16 = u16::MAX;

pub struct Zone {
    /// A point near its middle that sees all its voxels.
    pub anchor: Vec3,
    /// Cubic metres of open air.
    pub volume: f32,
    pub block: u16,
}

/// A few neighbouring zones. Within its own cell, a source sounds like any other in its block.
pub struct Block {
    pub zones: Vec<u16>,
    /// Spread over its air.
    pub points: Vec<Vec3>,
}

/// One cell's zones.
#[derive(Default)]
pub struct Grid {
    /// The same for grids that are the same.
    pub key: Key,
    /// Metres across a zone.
    pub size: f32,
    pub zones: Vec<Zone>,
    pub blocks: Vec<Block>,
    corner: Vec3,
    per_metre: Vec3,
    counts: IVec3,
    voxels: Vec<u16>,
}

/// A voxel with open air in it.
struct Found {
    at: IVec3,
    point: Vec3,
    volume: f32,
}

impl Grid {
    fn new(space: Space, id: CellId) -> Self {
        let bounds = space.cells.cells[id.0 as usize].bounds;
        let extent = bounds.size().max(Vec3::splat(0.1));
        let size = (extent.x * extent.z / PER_FLOOR).sqrt().max(SMALLEST);
        let boxes = (extent / Vec3::new(size, STANDING, size)).round().as_ivec3().clamp(IVec3::ONE, MOST_BOXES);
        let counts = boxes * VOXELS;
        let mut grid =
            Self { size, corner: bounds.min, per_metre: counts.as_vec3() / extent, counts, ..Self::default() };
        let mut by_box: BTreeMap<[i32; 3], Vec<Found>> = BTreeMap::new();
        for (x, z) in (0..counts.x).flat_map(|x| (0..counts.z).map(move |z| (x, z))) {
            grid.survey_column(space, id, x, z, |layer, found| {
                by_box.entry([x / VOXELS.x, layer / VOXELS.y, z / VOXELS.z]).or_default().push(found);
            });
        }
        if !by_box.is_empty() {
            grid.divide(&space.walls.bvh, by_box);
            grid.extend_columns();
            // In open air, what is beside a zone may be the void behind a wall.
            if !space.cells.cells[id.0 as usize].outdoors {
                grid.extend_sideways(&space.walls.bvh);
            }
        }
        grid.key = key_of(&(
            bytemuck::cast::<_, [u32; 6]>([grid.corner, grid.per_metre]),
            &grid.voxels,
            Vec::from_iter(grid.zones.iter().map(|zone| (zone.volume.to_bits(), zone.block))),
            Vec::from_iter(grid.blocks.iter().map(|block| bytemuck::cast_slice::<_, u32>(&block.points))),
        ));
        grid
    }

    /// Gives the voxels of a column that are just above a floor, each with the layer of that floor.
    fn survey_column(&self, space: Space, id: CellId, x: i32, z: i32, mut take: impl FnMut(i32, Found)) {
        let (bvh, voxel, spread) = (&space.walls.bvh, self.per_metre.recip(), Spread::new(0));
        let mut from = self.corner + Vec3::new(x as f32 + 0.5, self.counts.y as f32, z as f32 + 0.5) * voxel;
        let layer_at = |height: f32| ((height - self.corner.y) * self.per_metre.y).max(0.0) as i32;
        let mut ceiling = self.counts.y;
        for _ in 0..MOST_FLOORS {
            let depth = from.y - self.corner.y + STANDING;
            let Some(contact) = bvh.cast(from, Vec3::NEG_Y, depth.max(0.0)) else { break };
            let floor = from.y - contact.distance;
            let mut any = false;
            for y in layer_at(floor)..ceiling.min(layer_at(from.y) + 1) {
                let at = IVec3::new(x, y, z);
                let low = self.corner + at.as_vec3() * voxel;
                if low.y - floor > if any { STANDING } else { TALLEST } {
                    break;
                }
                let points =
                    (0..POINTS).map(|n| low + Vec3::from(spread.at(self.index(at) as u32 * POINTS + n)) * voxel);
                let mut open = points.filter(|&point| space.cells.open_cell(point) == Some(id));
                if let Some(point) = open.next() {
                    let volume = voxel.element_product() * (1 + open.count()) as f32 / POINTS as f32;
                    take(layer_at(floor + 1.0), Found { at, point, volume });
                    any = true;
                }
            }
            if any {
                ceiling = layer_at(floor);
            }
            from.y = floor - 4.0 * bvh.clearance();
        }
    }

    /// Makes zones of the voxels in each box, and blocks of those. Sight decides, so that neither straddles a wall.
    fn divide(&mut self, bvh: &Bvh, by_box: BTreeMap<[i32; 3], Vec<Found>>) {
        self.voxels = vec![NO_ZONE; self.counts.element_product() as usize];
        let mut blocks_in: FxHashMap<[i32; 3], Vec<u16>> = FxHashMap::default();
        for ([x, y, z], mut left) in by_box {
            while !left.is_empty() && self.zones.len() < usize::from(!OUTSIDE) {
                let middle = left.iter().map(|found| found.point).sum::<Vec3>() / left.len() as f32;
                let anchor = nearest(left.iter().map(|found| found.point), middle);
                let sees = |found: &mut Found| found.point == anchor || bvh.is_clear(anchor, found.point);
                let own: Vec<_> = left.extract_if(.., sees).collect();
                let (zone, neighbours) = (self.zones.len() as u16, blocks_in.entry([x / 2, y, z / 2]).or_default());
                let seen = |&block: &u16| {
                    let zones = &self.blocks[usize::from(block)].zones;
                    zones.iter().any(|&other| bvh.is_clear(anchor, self.zones[usize::from(other)].anchor))
                };
                let block = neighbours.iter().copied().find(seen).unwrap_or(self.blocks.len() as u16);
                if usize::from(block) == self.blocks.len() {
                    neighbours.push(block);
                    self.blocks.push(Block { zones: Vec::new(), points: Vec::new() });
                }
                self.blocks[usize::from(block)].zones.push(zone);
                self.blocks[usize::from(block)].points.extend(own.iter().map(|found| found.point));
                self.zones.push(Zone { anchor, volume: own.iter().map(|found| found.volume).sum(), block });
                for found in own {
                    let index = self.index(found.at);
                    self.voxels[index] = zone;
                }
            }
        }
    }

    /// Gives the air under a ceiling, and that next to a floor, to the zone that is in the same column.
    fn extend_columns(&mut self) {
        for column in self.voxels.chunks_exact_mut(self.counts.y as usize) {
            for y in 1..column.len() {
                if column[y] < OUTSIDE && column[y - 1] >= OUTSIDE {
                    column[y - 1] = column[y] | OUTSIDE;
                } else if column[y] == NO_ZONE {
                    column[y] = column[y - 1] | OUTSIDE;
                }
            }
        }
    }

    /// Gives the air along a wall to a zone beside it that it sees.
    fn extend_sideways(&mut self, bvh: &Bvh) {
        let before = self.voxels.clone();
        let columns = (0..self.counts.x).flat_map(|x| (0..self.counts.z).map(move |z| (x, z)));
        for (at, index) in
            Vec::from_iter(columns.flat_map(|(x, z)| (0..self.counts.y).map(move |y| IVec3::new(x, y, z))))
                .into_iter()
                .zip(0..)
        {
            let beside = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [1, -1], [-1, 1], [-1, -1]].into_iter();
            let beside = beside.map(|[x, z]| (at + IVec3::new(x, 0, z)).clamp(IVec3::ZERO, self.counts - 1));
            let mut zones =
                beside.map(|at| before[self.index(at)]).filter(|&zone| zone != NO_ZONE && before[index] == NO_ZONE);
            let middle = self.corner + (at.as_vec3() + 0.5) / self.per_metre;
            if let Some(first) = zones.next() {
                // Its middle may be in the wall. That matters only if there are zones to choose from.
                let sees = |zone: &u16| bvh.is_clear(middle, self.zones[usize::from(zone & !OUTSIDE)].anchor);
                let other = zones.find(|&zone| zone != first).filter(|_| !sees(&first)).filter(sees);
                self.voxels[index] = other.unwrap_or(first) | OUTSIDE;
            }
        }
    }

    #[inline]
    fn index(&self, at: IVec3) -> usize {
        ((at.x * self.counts.z + at.z) * self.counts.y + at.y) as usize
    }

    #[inline]
    fn voxel(&self, point: Vec3) -> u16 {
        let at = ((point - self.corner) * self.per_metre).as_ivec3().min(self.counts - 1).max(IVec3::ZERO);
        self.voxels.get(self.index(at)).copied().unwrap_or(NO_ZONE)
    }

    /// The zone whose volume counts a point of the cell's open air.
    #[inline]
    pub fn counting(&self, point: Vec3) -> Option<u16> {
        Some(self.voxel(point)).filter(|&zone| zone < OUTSIDE)
    }
}

/// The one of some points that is nearest to a place.
pub fn nearest(points: impl Iterator<Item = Vec3>, place: Vec3) -> Vec3 {
    points.min_by(|a, b| a.distance_squared(place).total_cmp(&b.distance_squared(place))).unwrap_or(place)
}

/// All of a level's zones and blocks, numbered cell by cell.
#[derive(Default)]
pub struct Zones {
    /// By cell.
    pub grids: Vec<Arc<Grid>>,
    /// By cell, and one more.
    pub first_zone: Vec<u32>,
    /// By zone.
    pub cell_of: Vec<u32>,
    pub block_of: Vec<u32>,
    by_cell: FxHashMap<Key, Arc<Grid>>,
}

impl Zones {
    /// Those of a level that has changed within some boxes, sharing what it can with these.
    pub fn updated(&self, space: Space, changed: &[Bounds]) -> Self {
        let key = |Cell { bounds, centre, volume, .. }: &Cell| {
            key_of(&(bytemuck::cast::<_, [u32; 9]>([bounds.min, bounds.max, *centre]), volume.to_bits()))
        };
        let grid = |(id, cell): (usize, &Cell)| {
            let untouched = !changed.iter().any(|changed| changed.overlaps(cell.bounds.grown(STANDING)));
            let kept = self.by_cell.get(&key(cell)).filter(|_| untouched);
            kept.cloned().unwrap_or_else(|| Arc::new(Grid::new(space, CellId(id as u32))))
        };
        let grids: Vec<_> = space.cells.cells.par_iter().enumerate().map(grid).collect();
        let by_cell = space.cells.cells.iter().map(key).zip(grids.iter().cloned()).collect();
        let (mut zones, mut blocks) = (Self { by_cell, first_zone: vec![0], ..Self::default() }, 0);
        for (cell, grid) in (0..).zip(&grids) {
            zones.block_of.extend(grid.zones.iter().map(|zone| blocks + u32::from(zone.block)));
            zones.cell_of.resize(zones.block_of.len(), cell);
            zones.first_zone.push(zones.block_of.len() as u32);
            blocks += grid.blocks.len() as u32;
        }
        Self { grids, ..zones }
    }

    /// The zone that a place is in or next to.
    #[inline]
    pub fn at(&self, place: Place) -> Option<u32> {
        let cell = place.cell?.0 as usize;
        let zone = self.grids[cell].voxel(place.position);
        (zone != NO_ZONE).then(|| self.first_zone[cell] + u32::from(zone & !OUTSIDE))
    }

    /// Whether a point of a cell is in a zone, and not above or under one.
    pub fn stands(&self, cell: CellId, point: Vec3) -> bool {
        self.grids[cell.0 as usize].counting(point).is_some()
    }

    /// A place's zone, or else the nearest in sight, in its cell or the next; or else its own cell's nearest.
    pub fn serving(&self, space: Space, place: Place) -> Option<u32> {
        self.at(place).or_else(|| {
            let own = place.cell?;
            let portals = space.cells.cells[own.0 as usize].portals.iter();
            let others =
                portals.flat_map(|portal| space.cells.portals[portal.0 as usize].cells).filter(|&cell| cell != own);
            let ranked = |cells: &mut dyn Iterator<Item = CellId>| {
                let zones =
                    cells.flat_map(|cell| (self.first_zone[cell.0 as usize]..).zip(&self.grids[cell.0 as usize].zones));
                let mut zones: Vec<_> = zones
                    .map(|(id, zone)| (zone.anchor.distance_squared(place.position).to_bits(), id, zone.anchor))
                    .collect();
                if zones.len() > LOOKS {
                    zones.select_nth_unstable_by_key(LOOKS, |&(far, id, _)| (far, id));
                    zones.truncate(LOOKS);
                }
                zones.sort_unstable_by_key(|&(far, id, _)| (far, id));
                zones
            };
            let seen = |zones: &[(u32, u32, Vec3)]| {
                zones.iter().find(|zone| space.walls.bvh.is_clear(place.position, zone.2)).copied()
            };
            let near = ranked(&mut [own].into_iter());
            seen(&near).or_else(|| seen(&ranked(&mut { others }))).or(near.first().copied()).map(|zone| zone.1)
        })
    }
}
