//! A block's nodes, and which of the links between them the triangles cut.
//!
//! Cutting links, not filling voxels, lets a lattice twice as coarse keep both thin walls and narrow doors.

use glam::{DVec2, DVec3, IVec3, Vec3};

use super::layout::{Key, SIDE};
use crate::geometry::Triangle;

/// Nodes beyond each face of a block that are drawn too, so that its results depend on no other block's.
pub(super) const HALO: i32 = 4;
/// The depth of the nodes that are farthest from surfaces. Each step is one node.
pub(super) const DEEPEST: u8 = 3;
/// Metres from a surface within which a point may be settled onto it.
pub(crate) const NEAR: f32 = 0.11;
const WIDTH: usize = (SIDE + 2 * HALO) as usize;
/// In node spacings: a node nearer than this to a triangle is on neither side of it.
const ON_SURFACE: f64 = 0.01;

/// One bit a node, in rows along x.
#[derive(Clone)]
pub(super) struct Bits([u32; WIDTH * WIDTH]);

impl Bits {
    const EMPTY: Self = Self([0; WIDTH * WIDTH]);

    /// The row that holds a node, with the block's first node at bit [`HALO`].
    pub fn row(&self, y: i32, z: i32) -> u32 {
        self.0[(z + HALO) as usize * WIDTH + (y + HALO) as usize]
    }

    fn set(&mut self, node: [i32; 3]) {
        if node.iter().all(|&at| (at as usize) < WIDTH) {
            self.0[node[2] as usize * WIDTH + node[1] as usize] |= 1 << node[0];
        }
    }

    /// With each bit copied one step up an axis, and one step down if `both`.
    fn spread(&self, axis: usize, both: bool) -> Self {
        let mut out = self.clone();
        let mask = if both { u32::MAX } else { 0 };
        if axis == 0 {
            out.0.iter_mut().for_each(|row| *row |= *row << 1 | *row >> 1 & mask);
        } else {
            // Rows wrap at the ends of y, which only reaches the halo's outermost nodes at each step.
            let stride = if axis == 1 { 1 } else { WIDTH };
            out.0[stride..].iter_mut().zip(&self.0).for_each(|(row, below)| *row |= below);
            out.0.iter_mut().zip(&self.0[stride..]).for_each(|(row, above)| *row |= above & mask);
        }
        out
    }
}

pub(super) struct Lattice {
    key: Key,
    /// By axis, the nodes whose link up that axis is cut.
    pub cut: [Bits; 3],
    /// The nodes whose voxel comes within [`NEAR`] of a triangle.
    pub near: Bits,
    /// For each of the block's own nodes, axis and sense: the length of a cut link before its cut, in 255ths.
    pub free: Vec<[[u8; 2]; 3]>,
}

/// The index of one of a block's own nodes.
pub(super) fn index(node: IVec3) -> usize {
    ((node.z * SIDE + node.y) * SIDE + node.x) as usize
}

impl Lattice {
    pub fn new(key: Key) -> Self {
        let free = vec![[[255; 2]; 3]; SIDE.pow(3) as usize];
        Self { key, cut: [Bits::EMPTY; 3], near: Bits::EMPTY, free }
    }

    /// Cuts the links that pass through a triangle, or within `seal` metres of its edge.
    pub fn draw(&mut self, triangle: &Triangle, seal: f32) {
        let (origin, spacing) = (self.key.position(IVec3::splat(-HALO)).as_dvec3(), f64::from(self.key.spacing()));
        let corners = triangle.map(|corner: Vec3| (corner.as_dvec3() - origin) / spacing);
        let Some(normal) = (corners[1] - corners[0]).cross(corners[2] - corners[0]).try_normalize() else { return };
        let (low, high) = (corners[0].min(corners[1]).min(corners[2]), corners[0].max(corners[1]).max(corners[2]));
        let (facing, seal) = (normal.abs().max_position(), f64::from(seal) / spacing);
        for axis in (0..3).filter(|&axis| normal[axis].abs() > 1e-9) {
            scan(&corners, normal, axis, seal, |mut node, depth| {
                if !(low[axis] - seal..=high[axis] + seal).contains(&depth) || !(-1.0..WIDTH as f64).contains(&depth) {
                    return;
                }
                node[axis] = floor(depth);
                self.cut_link(node, axis, depth - f64::from(node[axis]));
                node[axis] = floor(depth + 0.5);
                if axis == facing && (depth - f64::from(node[axis])).abs() < ON_SURFACE {
                    for (other, cut) in self.cut.iter_mut().enumerate() {
                        cut.set(node);
                        cut.set((IVec3::from(node) - IVec3::AXES[other]).into());
                    }
                }
            });
        }
        let reach = 0.5 + f64::from(NEAR) / spacing;
        let thickness = reach * normal.abs().element_sum() / normal[facing].abs();
        scan(&corners, normal, facing, reach, |mut node, depth| {
            let first = (depth - thickness).max(low[facing] - reach).max(-0.5);
            let last = (depth + thickness).min(high[facing] + reach).min(WIDTH as f64);
            for at in floor(first.min(WIDTH as f64)) + 1..=floor(last.max(-1.0)) {
                node[facing] = at;
                self.near.set(node);
            }
        });
    }

    fn cut_link(&mut self, node: [i32; 3], axis: usize, share: f64) {
        self.cut[axis].set(node);
        let below = IVec3::from(node) - HALO;
        for (end, sense, length) in [(below, 1, share), (below + IVec3::AXES[axis], 0, 1.0 - share)] {
            if end.as_uvec3().max_element() < SIDE as u32 {
                let free = &mut self.free[index(end)][axis][sense];
                *free = (*free).min((length * 255.0 + 0.5) as u8);
            }
        }
    }

    /// The nodes whose depth is at most 0, 1 and 2. Depth 0 is a corner of any cube of links of which one is cut,
    /// so no hole of less than three nodes across has any depth.
    pub fn shallows(&self) -> [Bits; DEEPEST as usize] {
        let mut rough = Bits::EMPTY;
        for (axis, cut) in self.cut.iter().enumerate() {
            let corners = cut.spread(axis, false).spread((axis + 1) % 3, true).spread((axis + 2) % 3, true);
            rough.0.iter_mut().zip(corners.0).for_each(|(row, more)| *row |= more);
        }
        let grown = |bits: &Bits| bits.spread(0, true).spread(1, true).spread(2, true);
        let second = grown(&rough);
        let third = grown(&second);
        [rough, second, third]
    }
}

/// For small values above -64, without the library call that baseline x86-64 makes for `floor`.
fn floor(value: f64) -> i32 {
    (value + 64.0) as i32 - 64
}

/// Visits each line of nodes along an axis that passes within `margin` of a triangle, with where it meets the plane.
#[inline(always)]
fn scan(corners: &[DVec3; 3], normal: DVec3, axis: usize, margin: f64, mut visit: impl FnMut([i32; 3], f64)) {
    let (u, v) = ((axis + 1) % 3, (axis + 2) % 3);
    let flat = corners.map(|corner| DVec2::new(corner[u], corner[v]));
    let limits = (DVec2::splat(-0.5), DVec2::splat(WIDTH as f64 - 0.5));
    let low = (flat[0].min(flat[1]).min(flat[2]) - margin).clamp(limits.0, limits.1);
    let high = (flat[0].max(flat[1]).max(flat[2]) + margin).clamp(limits.0, limits.1);
    let edges = [0, 1, 2].map(|i| {
        let inward = (flat[(i + 1) % 3] - flat[i]).perp() * normal[axis].signum();
        (inward, margin * inward.abs().element_sum() - inward.dot(flat[i]))
    });
    let slope = DVec2::new(normal[u], normal[v]) / -normal[axis];
    for j in floor(low.y) + 1..=floor(high.y) {
        for i in floor(low.x) + 1..=floor(high.x) {
            let point = DVec2::new(f64::from(i), f64::from(j));
            if edges.iter().all(|(inward, offset)| inward.dot(point) + offset >= 0.0) {
                let mut node = [0; 3];
                (node[u], node[v]) = (i, j);
                visit(node, corners[0][axis] + slope.dot(point - flat[0]));
            }
        }
    }
}
