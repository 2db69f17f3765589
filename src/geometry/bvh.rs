//! An eight-wide tree of triangles, and its traversal. `shaders/bvh.wgsl` traverses the same tree.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, Simd, dispatch, prelude::*};
use glam::Vec3;

use super::Bounds;
use super::meet::Slabs;

/// A child is twice its index, plus this where it is a [`Packet`].
pub(crate) const LEAF: u32 = 1;
/// The triangle of an unused lane, and of a ray that has met none.
pub(super) const NO_TRIANGLE: u32 = u32::MAX;
/// The builder keeps the tree shallow enough for this many waiting children.
pub(crate) const STACK: usize = 192;

/// Eight boxes. An unused one is inside out, so that no ray enters it. On a GPU, one that isn't finite may, so it
/// holds the tree's first packet.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Node {
    /// Low x, y and z, then high x, y and z.
    pub faces: [[f32; 8]; 6],
    pub children: [u32; 8],
}

/// Eight triangles, each as three planes `(x, y, z, offset)`: its own, and two that give barycentric
/// coordinates (Havel and Herout, 2010). An unused one is all zero, which no ray hits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Packet {
    pub planes: [[f32; 8]; 12],
    pub triangles: [u32; 8],
}

/// Where a ray meets a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    /// Along the ray, in metres.
    pub distance: f32,
    /// The index that the triangle had when the tree was built.
    pub triangle: u32,
}

/// Casts rays at two-sided triangles. It is watertight: each triangle is widened by more than
/// rounding can move a ray, so none slips between neighbours.
#[derive(Clone)]
pub struct Bvh {
    pub(crate) nodes: Vec<Node>,
    pub(crate) packets: Vec<Packet>,
    pub(super) bounds: Bounds,
    pub(super) clearance: f32,
    pub(super) simd: Level,
}

impl Bvh {
    /// The most trees that [`Self::join`] takes.
    pub const MOST_PARTS: usize = 4096;
    /// The box round all the triangles.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// How far from a surface a ray must start, in metres, to be sure of which side it is on.
    pub fn clearance(&self) -> f32 {
        self.clearance
    }

    /// The child that a node would be if it were added.
    pub(crate) fn next_node(&self) -> u32 {
        2 * self.nodes.len() as u32
    }

    /// A mask of the low bits that any child would fit in, with another tree appended.
    pub(crate) fn child_bits_with(&self, other: &Self) -> u32 {
        child_bits((self.nodes.len() + other.nodes.len()).max(self.packets.len() + other.packets.len()))
    }

    /// The first triangle within `reach` along a unit direction. A ray that starts on a triangle hits it.
    pub fn cast(&self, origin: Vec3, direction: Vec3, reach: f32) -> Option<Contact> {
        let (distance, place) = self.nearest_place(origin, direction, reach)?;
        Some(Contact { distance, triangle: self.triangle_at(place) })
    }

    /// The distance to that triangle, and its place among the packets' lanes.
    pub(super) fn nearest_place(&self, origin: Vec3, direction: Vec3, reach: f32) -> Option<(f32, u32)> {
        dispatch!(self.simd, simd => self.traverse::<_, false>(simd, origin, direction, reach))
    }

    /// The triangle in a place. [`NO_TRIANGLE`] stays as it is.
    #[inline(always)]
    pub(super) fn triangle_at(&self, place: u32) -> u32 {
        let at = select_unpredictable(place == NO_TRIANGLE, 0, place as usize);
        // No real place has the top bit.
        self.packets[at / 8].triangles[at % 8] | (place as i32 >> 31) as u32
    }

    /// The vector instructions that this processor has.
    pub(crate) fn simd(&self) -> Level {
        self.simd
    }

    /// Whether no triangle is between two points.
    pub fn is_clear(&self, from: Vec3, to: Vec3) -> bool {
        let (direction, reach) = (to - from).normalize_and_length();
        dispatch!(self.simd, simd => self.traverse::<_, true>(simd, from, direction, reach)).is_none()
    }

    /// Visits each triangle that may touch a box, and some near it.
    pub fn near(&self, region: Bounds, mut visit: impl FnMut(u32)) {
        let mut waiting = vec![0];
        while let Some(index) = waiting.pop() {
            if index & LEAF == 0 {
                let node = &self.nodes[index as usize / 2];
                waiting.extend((0..8).filter(|&i| node.child_bounds(i).overlaps(region)).map(|i| node.children[i]));
            } else {
                let triangles = self.packets[index as usize / 2].triangles;
                triangles.into_iter().filter(|&t| t != NO_TRIANGLE).for_each(&mut visit);
            }
        }
    }

    /// With `ANY`, stops at the first triangle that it finds, which may not be the nearest.
    #[inline(always)]
    fn traverse<S: Simd, const ANY: bool>(
        &self,
        simd: S,
        origin: Vec3,
        direction: Vec3,
        reach: f32,
    ) -> Option<(f32, u32)> {
        let (slabs, mut reach) = (Slabs::new(origin, direction), reach.max(0.0).abs());
        // Entry distance in the high half, child in the low: positive floats sort as integers do.
        let mut stack = [MaybeUninit::<u64>::uninit(); STACK];
        let mut height = 0;
        // SAFETY: every call below reads an index under `height`, and all of those have been written.
        let read = |slot: &MaybeUninit<u64>| unsafe { slot.assume_init() };
        let (mut index, mut found) = (0, NO_TRIANGLE);
        'tree: loop {
            if index & LEAF == 0 {
                let node = &self.nodes[index as usize / 2];
                let (enter, entered) = node.enter(simd, &slabs, reach);
                let mut entered = entered.to_bitmask() as u32;
                if entered.is_power_of_two() {
                    index = node.children[entered.trailing_zeros() as usize & 7];
                    continue;
                }
                let (enter, base) = (enter.to_array(), height);
                while entered != 0 {
                    let lane = entered.trailing_zeros() as usize & 7;
                    entered &= entered - 1;
                    let entry = u64::from(enter[lane].to_bits()) << 32 | u64::from(node.children[lane]);
                    let mut at = height;
                    while !ANY && at > base && read(&stack[at - 1]) < entry {
                        stack[at] = stack[at - 1];
                        at -= 1;
                    }
                    stack[at].write(entry);
                    height += 1;
                }
            } else {
                let (distance, lane) = self.packets[index as usize / 2].meet(simd, origin, direction);
                if distance < reach.to_bits() {
                    (reach, found) = (f32::from_bits(distance), index / 2 * 8 + lane);
                    if ANY {
                        break;
                    }
                }
            }
            while height > 0 {
                height -= 1;
                let entry = read(&stack[height]);
                if f32::from_bits((entry >> 32) as u32) <= reach {
                    index = entry as u32;
                    continue 'tree;
                }
            }
            break;
        }
        (found != NO_TRIANGLE).then_some((reach, found))
    }
}

/// A mask of the low bits that a child fits in, where there are at most so many nodes and as many packets.
pub(super) fn child_bits(records: usize) -> u32 {
    2 * records.next_power_of_two() as u32 - 1
}

impl Node {
    pub(super) const EMPTY: Self =
        Self { faces: [[1e18; 8], [1e18; 8], [1e18; 8], [-1e18; 8], [-1e18; 8], [-1e18; 8]], children: [LEAF; 8] };

    pub(super) fn set_child(&mut self, lane: usize, child: u32, bounds: Bounds) {
        for axis in 0..3 {
            (self.faces[axis][lane], self.faces[axis + 3][lane]) = (bounds.min[axis], bounds.max[axis]);
        }
        self.children[lane] = child;
    }
    pub(crate) fn child_bounds(&self, child: usize) -> Bounds {
        let corner = |first: usize| Vec3::from_array([0, 1, 2].map(|axis| self.faces[first + axis][child]));
        Bounds { min: corner(0), max: corner(3) }
    }
}
