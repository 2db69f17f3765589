//! Chooses what a plan shows: the heights to cut at, and the part of the level that is worth the page.

use glam::Vec3;

use super::Survey;
use crate::cells::{Cell, Cells};
use crate::geometry::{Bounds, Bvh};
use crate::scene::Level;

/// Metres above a floor at which it is cut: over tables and under lintels.
const CUT_HEIGHT: f32 = 1.3;
const MOST_CUTS: usize = 6;
/// A further cut must show at least this share of the rooms.
const WORTH_A_CUT: f32 = 0.03;
/// Where rooms cover less of the page than this, the ground is also shown from above.
const MOSTLY_OPEN: f32 = 0.15;

/// The box that the plan covers. A town on a vast plane is drawn without the plane.
pub fn view(level: &Level, cells: &Cells) -> Bounds {
    if level.triangles.is_empty() {
        return Bounds::of([Vec3::ZERO]).grown(1.0);
    }
    let (all, mut bulk) = (level.bounds(), level.bounds());
    for axis in [0, 2] {
        let mut places: Vec<f32> = level.triangles.iter().flatten().map(|corner| corner[axis]).collect();
        places.sort_unstable_by(f32::total_cmp);
        let (low, high) = (places[places.len() / 30], places[places.len() - 1 - places.len() / 30]);
        if 2.0 * (high - low) < all.size()[axis] && all.size()[axis] > 100.0 {
            let margin = 0.15 * (high - low) + 5.0;
            (bulk.min[axis], bulk.max[axis]) = (all.min[axis].max(low - margin), all.max[axis].min(high + margin));
        }
    }
    let rooms = cells.cells.iter().filter(|cell| !cell.outdoors && !cell.portals.is_empty());
    let view = rooms.fold(bulk, |view, room| view.union(room.bounds));
    view.grown(0.01 * view.size().max_element() + 0.1)
}

/// The fewest heights, lowest first, that pass through nearly all rooms. `None` is the view from above.
pub fn cuts(bvh: &Bvh, cells: &Cells, survey: &Survey, view: Bounds) -> Vec<Option<f32>> {
    let footprint = |cell: &Cell| cell.volume / cell.bounds.size().y.max(0.5);
    let real = || {
        cells
            .cells
            .iter()
            .zip(&survey.hollow)
            .filter(|(cell, hollow)| !cell.outdoors && !**hollow)
            .map(|(cell, _)| cell)
    };
    // For each room: its floor, its ceiling, and how much it matters. Sealed ones are mostly the insides of solids.
    let mut rooms: Vec<(f32, f32, f32)> = real()
        .map(|cell| {
            let reach = |way: Vec3, limit: f32| bvh.cast(cell.centre, way, limit).map_or(limit, |hit| hit.distance);
            let floor = cell.centre.y - reach(Vec3::NEG_Y, cell.centre.y - cell.bounds.min.y);
            let ceiling = cell.centre.y + reach(Vec3::Y, cell.bounds.max.y - cell.centre.y);
            (floor, ceiling, footprint(cell).sqrt() * if cell.portals.is_empty() { 0.1 } else { 1.0 })
        })
        .collect();
    let total: f32 = rooms.iter().map(|room| room.2).sum();
    let mut heights: Vec<f32> = rooms.iter().map(|room| room.0 + CUT_HEIGHT.min(0.7 * (room.1 - room.0))).collect();
    heights.sort_by(f32::total_cmp);
    heights.dedup_by(|a, b| *a - *b < 0.1);
    // A cut near a floor also meets the doors; one far above it shows the room less well.
    let merit = |height: f32, &(floor, ceiling, weight): &(f32, f32, f32)| match height - floor {
        above if above < 0.4 || height > ceiling - 0.1 => 0.0,
        above => weight / (1.0 + 0.3 * (above - CUT_HEIGHT).abs()),
    };
    let mut cuts = Vec::new();
    while cuts.len() < MOST_CUTS {
        let scored = heights.iter().map(|&height| (rooms.iter().map(|room| merit(height, room)).sum::<f32>(), height));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > WORTH_A_CUT * total);
        let Some((_, height)) = best else { break };
        rooms.retain(|room| merit(height, room) == 0.0);
        cuts.push(height);
    }
    cuts.sort_by(f32::total_cmp);
    let roofed: f32 = real().map(footprint).sum();
    let open = cuts.is_empty() || roofed < MOSTLY_OPEN * view.size().x * view.size().z;
    cuts.into_iter().map(Some).chain(open.then_some(None)).collect()
}
