//! The cell that a point is in, and where a source on or in a surface is heard from.

use glam::{IVec3, Vec3};

use super::lattice::NEAR;
use super::layout::MARGIN;
use super::{CellId, Cells};
use crate::geometry::Bvh;

/// Up first, since a point on a floor belongs above it.
const AXES: [Vec3; 6] = [Vec3::Y, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z, Vec3::NEG_Y];

/// The axes, then the diagonals: every surface's normal is within 28 degrees of one.
fn directions() -> impl Iterator<Item = Vec3> {
    let steps = (0..27).map(|i| IVec3::new(i % 3 - 1, 1 - i / 9, i / 3 % 3 - 1));
    AXES.into_iter().chain(steps.filter(|step| step.length_squared() > 1).map(|step| step.as_vec3().normalize()))
}

/// Whether every surface is at least `gap` away. Any plane that near is within √3 of it along some axis.
fn is_free(bvh: &Bvh, point: Vec3, gap: f32) -> bool {
    let reach = gap * 3f32.sqrt();
    Vec3::AXES.iter().all(|&axis| bvh.is_clear(point - axis * reach, point + axis * reach))
}

fn has_floor(bvh: &Bvh, point: Vec3) -> bool {
    bvh.cast(point, Vec3::NEG_Y, f32::MAX).is_some()
}

impl Cells {
    /// The cell that a point is in: none inside a solid. A point beyond the level is in the nearest open air.
    #[inline]
    pub fn locate(&self, bvh: &Bvh, point: Vec3) -> Option<CellId> {
        self.open_cell(point).or_else(|| self.locate_by_rays(bvh, point))
    }

    /// Where a source or listener placed at `point` is heard from, and its cell.
    ///
    /// The place is at least [`Bvh::clearance`] from every surface. A point up to 10 cm inside a solid, or behind a
    /// surface with no room there, moves to the side that has air and a floor. A point in a room stays in it.
    #[inline]
    pub fn settle(&self, bvh: &Bvh, point: Vec3) -> (Vec3, Option<CellId>) {
        match self.open_cell(point) {
            Some(cell) => (point, Some(cell)),
            None if point.is_finite() => self.settle_by_rays(bvh, point),
            None => (point, None),
        }
    }

    /// The cell of a point that is well clear of surfaces, without a ray.
    #[inline]
    pub(crate) fn open_cell(&self, point: Vec3) -> Option<CellId> {
        self.cell_of[self.air.open_piece(point)? as usize].map(CellId)
    }

    fn seen_cell(&self, bvh: &Bvh, point: Vec3, tries: usize) -> Option<CellId> {
        let piece = self.air.seen_piece(bvh, point, tries, |piece| self.cell_of[piece as usize].is_some())?;
        self.cell_of[piece as usize].map(CellId)
    }

    fn locate_by_rays(&self, bvh: &Bvh, point: Vec3) -> Option<CellId> {
        /// Metres that a point in a nook looks for open air.
        const DETOUR: f32 = 2.0;
        if !point.is_finite() {
            return None;
        }
        let covered = self.extent.grown(0.9 * MARGIN);
        let point = point.clamp(covered.min, covered.max);
        self.seen_cell(bvh, point, 64).or_else(|| {
            AXES.iter().find_map(|&axis| {
                let reach = bvh.cast(point, axis, DETOUR).map_or(DETOUR, |contact| contact.distance);
                (reach > 0.3).then(|| self.seen_cell(bvh, point + axis * (reach - 0.1).min(1.0), 8))?
            })
        })
    }

    fn settle_by_rays(&self, bvh: &Bvh, point: Vec3) -> (Vec3, Option<CellId>) {
        let gap = bvh.clearance();
        let (point, cell) = self.lift(bvh, point);
        let outdoors = |cell: Option<CellId>| cell.is_some_and(|cell| self.cells[cell.0 as usize].outdoors);
        let void = |cell: Option<CellId>| cell.is_some_and(|cell| self.void[cell.0 as usize]);
        // Only open air can have nothing beneath it.
        let grounded = cell.is_some() && (!outdoors(cell) || has_floor(bvh, point));
        let under_floor = void(cell) && bvh.cast(point, Vec3::Y, NEAR).is_some();
        if grounded && !under_floor {
            return (point, cell);
        }
        let better = |place: Vec3, found: Option<CellId>, way: Vec3| {
            !grounded || way == Vec3::Y && !void(found) && self.extent.contains(place)
        };
        let mut exits: Vec<(f32, Vec3)> =
            directions().filter_map(|way| Some((bvh.cast(point, way, NEAR)?.distance, way))).collect();
        exits.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut best = (point, cell);
        for (mut distance, way) in exits.into_iter().take(8) {
            // A thin slab or a buried face may put several surfaces within reach.
            loop {
                let (place, found) = self.lift(bvh, point + way * (distance + 4.0 * gap));
                if found.is_some() && better(place, found, way) && has_floor(bvh, place) {
                    return (place, found);
                } else if best.1.is_none() && found.is_some() {
                    best = (place, found);
                }
                distance += 4.0 * gap;
                let Some(next) = bvh.cast(point + way * distance, way, (NEAR - distance).max(0.0)) else { break };
                distance += next.distance;
            }
        }
        best
    }

    /// Moves a point clear of the surfaces that it touches, on its own side of them where it has one.
    fn lift(&self, bvh: &Bvh, point: Vec3) -> (Vec3, Option<CellId>) {
        let gap = bvh.clearance();
        if is_free(bvh, point, gap) {
            return (point, self.locate(bvh, point));
        }
        // Within rounding of a surface, a point is on neither side, and rays must start beyond it.
        let skip = if is_free(bvh, point, gap / 32.0) { 0.0 } else { gap / 4.0 };
        let mut best = None;
        for step in [4.0, 12.0, 40.0] {
            for way in directions() {
                let place = point + way * step * gap;
                if bvh.is_clear(point + way * skip, place) && is_free(bvh, place, gap) {
                    let cell = self.locate(bvh, place);
                    if skip == 0.0 || cell.is_some() && has_floor(bvh, place) {
                        return (place, cell);
                    } else if best.is_none_or(|(_, known): (Vec3, Option<CellId>)| known.is_none()) {
                        best = Some((place, cell));
                    }
                }
            }
            if let Some(best) = best {
                return best;
            }
        }
        (point, None)
    }
}
