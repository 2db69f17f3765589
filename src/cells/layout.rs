//! Divides space into cubic blocks: small ones at walls, large ones over open ground and in the sky.

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::changes::Changes;
use crate::geometry::{Bounds, Bvh, Triangle, area_vector};
use crate::scene::Level;

/// Nodes along a block's edge.
pub(super) const SIDE: i32 = 16;
/// Metres between the nodes of the smallest blocks. A straight or diagonal 0.76 m door always has a chain of them.
pub(super) const FINEST: f32 = 0.5;
/// Where the grid starts. Walls stand at round numbers, and seams between blocks shouldn't lie in them.
const ANCHOR: Vec3 = Vec3::new(0.137, 0.113, 0.171);
/// Metres of air round the triangles that blocks cover.
pub(super) const MARGIN: f32 = 4.0;
/// Blocks with surfaces in them, at 8 kB each. Past this, those with the fewest walls stay coarse.
const BUDGET: usize = 40_000;
/// Metres. Ground with no walls is followed with blocks of this size where it is finely modelled.
const GROUND_BLOCK: f32 = 64.0;
const LEAF: u32 = 1 << 31;
const NOTHING: u32 = u32::MAX;

/// A cube of the octree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(super) struct Key {
    /// Each step doubles the size.
    pub scale: u32,
    /// In cubes of its size, from the anchor.
    pub place: IVec3,
}

impl Key {
    /// Metres between its nodes.
    pub fn spacing(self) -> f32 {
        FINEST * (1u64 << self.scale) as f32
    }

    pub fn size(self) -> f32 {
        self.spacing() * SIDE as f32
    }

    pub fn bounds(self) -> Bounds {
        let corner = |place: IVec3| ANCHOR + place.as_vec3() * self.size();
        Bounds { min: corner(self.place), max: corner(self.place + 1) }
    }

    /// Where a node is. It may lie outside the cube.
    pub fn position(self, node: IVec3) -> Vec3 {
        ANCHOR + ((self.place * SIDE + node).as_vec3() + 0.5) * self.spacing()
    }

    /// The cube's own node that is nearest to a point.
    pub fn node(self, point: Vec3) -> IVec3 {
        ((point - self.bounds().min) / self.spacing()).as_ivec3().clamp(IVec3::ZERO, IVec3::splat(SIDE - 1))
    }
}

/// What a cube holds.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
struct Content {
    surfaces: bool,
    /// Reasons to divide it.
    detail: u32,
}

/// An octree whose leaves are the blocks.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Layout {
    pub blocks: Vec<Key>,
    /// Whether the budget left blocks with walls undivided.
    pub coarsened: bool,
    branches: Vec<[u32; 8]>,
    /// The scale of the eight cubes round the anchor.
    top: u32,
    contents: FxHashMap<Key, Content>,
}

fn octant(index: usize) -> IVec3 {
    IVec3::from_array([0, 1, 2].map(|axis| (index >> axis & 1) as i32))
}

impl Layout {
    /// Covers `extent`, looking again only at the cubes that a change touches.
    pub fn updated(&self, level: &Level, bvh: &Bvh, extent: Bounds, changes: &Changes) -> Self {
        let region = extent.grown(MARGIN);
        let farthest = (region.min - ANCHOR).abs().max((region.max - ANCHOR).abs()).max_element();
        let top = ((farthest / (FINEST * SIDE as f32)).log2().floor() + 1.0).clamp(0.0, 24.0) as u32;
        let mut layout = Self { top, branches: vec![[NOTHING; 8]], ..Self::default() };
        let mut waiting: Vec<_> = (0..8).map(|i| (Key { scale: top, place: octant(i) - 1 }, 0, i)).collect();
        let mut spent = 0;
        while !waiting.is_empty() {
            let mut cubes: Vec<_> = (waiting.par_drain(..))
                .filter(|(key, ..)| key.bounds().overlaps(region))
                .map(|slot| {
                    let known = self.contents.get(&slot.0).filter(|_| !changes.touch(slot.0.bounds().grown(FINEST)));
                    (slot, known.copied().unwrap_or_else(|| content(slot.0, level, bvh)))
                })
                .collect();
            spent += cubes.iter().filter(|(_, content)| content.surfaces).count();
            cubes.sort_by_key(|(_, content)| std::cmp::Reverse(content.detail));
            let mut promised = spent;
            for ((key, branch, slot), content) in cubes {
                layout.contents.insert(key, content);
                layout.coarsened |= content.detail > 0 && promised > BUDGET;
                layout.branches[branch][slot] = if content.detail > 0 && promised <= BUDGET {
                    // Surfaces cross about five of a cube's eight parts.
                    (spent, promised) = (spent - 1, promised + 4);
                    let child = |i| Key { scale: key.scale - 1, place: key.place * 2 + octant(i) };
                    waiting.extend((0..8).map(|i| (child(i), layout.branches.len(), i)));
                    layout.branches.push([NOTHING; 8]);
                    layout.branches.len() as u32 - 1
                } else {
                    layout.blocks.push(key);
                    LEAF | (layout.blocks.len() as u32 - 1)
                };
            }
        }
        layout
    }

    /// The index of the block that holds a point.
    #[inline]
    pub fn block_at(&self, point: Vec3) -> Option<usize> {
        let place = (point - ANCHOR) / (FINEST * SIDE as f32);
        let half = (1u32 << self.top) as f32;
        if !place.abs().cmplt(Vec3::splat(half)).all() {
            return None;
        }
        // Truncation, corrected below zero: `floor` is a library call on baseline x86-64.
        let whole = place.as_ivec3();
        let place = whole - IVec3::from(whole.as_vec3().cmpgt(place)) + (1 << self.top);
        let mut entry = 0;
        for scale in (0..=self.top).rev() {
            let bits = place >> scale & 1;
            entry = self.branches.get(entry as usize)?[(bits.x | bits.y << 1 | bits.z << 2) as usize];
            if entry & LEAF != 0 {
                break;
            }
        }
        (entry != NOTHING).then_some((entry & !LEAF) as usize)
    }
}

fn content(key: Key, level: &Level, bvh: &Bvh) -> Content {
    /// More reasons than this rank no higher.
    const ENOUGH: u32 = 32;
    let (bounds, size) = (key.bounds().grown(FINEST), key.size());
    let mut content = Content::default();
    bvh.near(bounds, |index| {
        let triangle = &level.triangles[index as usize];
        let settled = if key.scale == 0 { content.surfaces } else { content.detail >= ENOUGH };
        if settled || !touches(triangle, bounds) {
            return;
        }
        content.surfaces = true;
        let [a, b, c] = *triangle;
        let shortest = a.distance(b).min(b.distance(c)).min(c.distance(a));
        let upright = area_vector(triangle).normalize_or_zero().y.abs() < 0.3;
        let detailed = if upright { shortest < size } else { size > GROUND_BLOCK && shortest < size / 4.0 };
        content.detail += u32::from(detailed && key.scale > 0);
    });
    if content.surfaces && content.detail == 0 && key.scale > 0 && size <= GROUND_BLOCK {
        content.detail = u32::from(hides_a_storey(key, bvh));
    }
    content
}

/// Whether a floor and a ceiling are so close that the cube's nodes could miss the air between them.
fn hides_a_storey(key: Key, bvh: &Bvh) -> bool {
    let bounds = key.bounds();
    let (mut point, mut from_surface) = (bounds.centre().with_y(bounds.min.y), false);
    for _ in 0..16 {
        let Some(contact) = bvh.cast(point, Vec3::Y, bounds.max.y - point.y) else { break };
        if from_surface && (1.8..3.0 * key.spacing()).contains(&contact.distance) {
            return true;
        }
        (point.y, from_surface) = (point.y + contact.distance + 0.05, true);
    }
    false
}

/// Whether a triangle meets a box, by separating axes (Akenine-Möller, 2001).
pub(super) fn touches(triangle: &Triangle, bounds: Bounds) -> bool {
    if !Bounds::of(*triangle).overlaps(bounds) {
        return false;
    } else if bounds.contains(triangle[0]) {
        return true;
    }
    let (corners, half) = (triangle.map(|corner| corner - bounds.centre()), bounds.size() * 0.5);
    let separates = |axis: Vec3| {
        let (along, radius) = (Vec3::from(corners.map(|corner| corner.dot(axis))), half.dot(axis.abs()));
        along.min_element() > radius || along.max_element() < -radius
    };
    let edge = |i: usize| corners[(i + 1) % 3] - corners[i];
    !separates(area_vector(triangle)) && !(0..9).any(|i| separates(edge(i / 3).cross(Vec3::AXES[i % 3])))
}
