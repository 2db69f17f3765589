//! Cuts a level's surface into boxes, as small as a fixed budget allows.

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use crate::geometry::{Bounds, Triangle, area_vector, cut};
use crate::scene::Level;
use crate::trace::{BoxKey, Walls};

/// How many box faces' worth of surface there may be, counting both sides. It bounds the time and memory
/// that any level takes.
const BUDGET: f32 = 72_000.0;
/// A box that holds one bare plane may be this many levels larger than the others, so that a wide plain
/// doesn't take the budget of the town on it.
const PLAIN_LEAD: u32 = 3;

/// Part of a triangle.
#[derive(Clone, Copy)]
pub struct Piece {
    pub corners: Triangle,
    pub triangle: u32,
}

/// A box and the surface in it.
pub struct SurfaceBox {
    pub key: BoxKey,
    pub pieces: Vec<Piece>,
    area: f32,
    plain: bool,
}

impl SurfaceBox {
    fn new(key: BoxKey, pieces: Vec<Piece>, walls: &Walls) -> Self {
        let plane = |piece: &Piece| walls.faces[piece.triangle as usize].plane;
        let plain = pieces.iter().all(|piece| plane(piece) == plane(&pieces[0]));
        Self { key, area: pieces.iter().map(|piece| area_vector(&piece.corners).length()).sum(), plain, pieces }
    }

    /// What it takes of the budget. However little surface it holds, each way that this faces is a patch.
    fn cost(&self) -> f32 {
        (2.0 * self.area / self.key.size().powi(2)).max(if self.plain { 1.0 } else { 3.0 })
    }

    fn split(self, walls: &Walls) -> Vec<Self> {
        let (level, first) = (self.key.level - 1, self.key.place * 2);
        boxes_of(self.pieces, first, first + 1, level, walls)
    }
}

/// Boxes that don't overlap and that hold all the surface between them.
pub fn surface_boxes(level: &Level, walls: &Walls) -> Vec<SurfaceBox> {
    if level.triangles.is_empty() {
        return Vec::new();
    }
    let pieces = (0..).zip(&level.triangles).map(|(triangle, &corners)| Piece { corners, triangle }).collect();
    let Bounds { min, max } = walls.bvh.bounds();
    let [low, high] = [min, max].map(|corner| BoxKey::at(corner, BoxKey::TOP_LEVEL).place);
    let mut boxes = boxes_of(pieces, low, high, BoxKey::TOP_LEVEL, walls);
    // The level that plain boxes, and the others, have been brought down to.
    let (mut plain, mut busy) = (BoxKey::TOP_LEVEL, BoxKey::TOP_LEVEL);
    loop {
        let affordable = |plain: u32, busy: u32| {
            let cost = |b: &SurfaceBox| {
                b.cost() * 4f32.powi(b.key.level.saturating_sub(if b.plain { plain } else { busy }) as i32)
            };
            boxes.iter().map(cost).sum::<f32>() <= BUDGET
        };
        if busy > 0 && plain < busy + PLAIN_LEAD && affordable(plain, busy - 1) {
            busy -= 1;
        } else if plain > busy && affordable(plain - 1, busy) {
            plain -= 1;
        } else {
            return boxes;
        }
        let too_large = |b: &SurfaceBox| b.key.level > if b.plain { plain } else { busy };
        boxes = boxes.into_par_iter().flat_map_iter(|b| if too_large(&b) { b.split(walls) } else { vec![b] }).collect();
    }
}

/// Shares pieces out among the boxes from `low` to `high`, by halving that range.
fn boxes_of(pieces: Vec<Piece>, low: IVec3, high: IVec3, level: u32, walls: &Walls) -> Vec<SurfaceBox> {
    if pieces.is_empty() {
        return Vec::new();
    }
    if low == high {
        return vec![SurfaceBox::new(BoxKey { place: low, level }, pieces, walls)];
    }
    let axis = (high - low).max_position();
    let (mut last_below, mut first_above) = (high, low);
    last_below[axis] = low[axis] + (high[axis] - low[axis]) / 2;
    first_above[axis] = last_below[axis] + 1;
    let offset = BoxKey { place: first_above, level }.bounds().min[axis];
    let (mut below, mut above) = (Vec::new(), Vec::new());
    for piece in pieces {
        cut(piece.corners, Vec3::AXES[axis], offset, |corners, low| {
            if low { &mut below } else { &mut above }.push(Piece { corners, ..piece })
        });
    }
    let mut boxes = boxes_of(below, low, last_below, level, walls);
    boxes.extend(boxes_of(above, first_above, high, level, walls));
    boxes
}
