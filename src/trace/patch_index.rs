//! Finds the patch that a point on a surface belongs to: a hash table of boxes, each with a few anchors.
//!
//! A point belongs to an anchor only if it sees it, so no patch straddles a wall, however thin.

use std::ops::Range;

use bytemuck::Zeroable;
use glam::{IVec3, Vec3};

use super::records::{Anchor, Slot};
use crate::geometry::Bounds;
use crate::geometry::sampling::{hash, hash_all};
use crate::memory::prefetch;

/// The most patches in one box.
pub const MOST_ANCHORS: usize = 24;
/// Metres along the smallest box's edge: about half the free path in a small room.
pub(super) const SMALLEST_BOX: f32 = 1.5;
/// Where the grid's corner is, on each axis. Modelled walls stand at round numbers, and shouldn't lie between boxes.
pub(super) const GRID_SHIFT: f32 = -0.3713;
/// Large odd numbers, by which a box's place on each axis counts toward its slot.
pub(super) const STRIDES: [u32; 3] = [0x8DA6_B343, 0xD816_3841, 0xCB1A_B31F];
/// A patch takes the surfaces whose normals are within 55° of its own.
pub(super) const FACING: f32 = 0.574;

/// A box of a grid that is fixed in the level's coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct BoxKey {
    /// Which box of its size.
    pub place: IVec3,
    /// Each level has boxes twice as long as the one before. At most [`Self::TOP_LEVEL`].
    pub level: u32,
}

impl BoxKey {
    /// The level of the largest boxes.
    pub const TOP_LEVEL: u32 = 7;

    /// The box of a level that holds a point.
    #[inline]
    pub fn at(point: Vec3, level: u32) -> Self {
        Self { place: ((point - GRID_SHIFT) / SMALLEST_BOX).floor().as_ivec3() >> level, level }
    }

    /// Metres along its edge.
    pub fn size(self) -> f32 {
        SMALLEST_BOX * (1 << self.level) as f32
    }

    /// The space that it takes.
    pub fn bounds(self) -> Bounds {
        let min = self.place.as_vec3() * self.size() + GRID_SHIFT;
        Bounds { min, max: min + self.size() }
    }

    /// A scrambled number that depends on the box alone.
    #[inline]
    pub fn seed(self) -> u32 {
        hash_all(self.place.as_uvec3().extend(self.level).to_array())
    }
}

impl Anchor {
    /// An anchor for surface that faces along `normal`.
    pub fn new(position: Vec3, normal: Vec3) -> Self {
        Self { position, normal, ..Self::zeroed() }
    }

    /// Whether a surface faces this patch's way.
    #[inline]
    pub fn faces(&self, normal: Vec3) -> bool {
        self.normal.dot(normal) > FACING
    }
}

/// The table. A patch's node is its anchor's index.
pub struct PatchIndex {
    pub(super) slots: Vec<Slot>,
    pub(super) levels: u32,
    /// In the order that they were given.
    pub anchors: Vec<Anchor>,
}

impl PatchIndex {
    /// From boxes that don't overlap, each with at most [`MOST_ANCHORS`], in order of precedence.
    pub fn new<A: IntoIterator<Item = Anchor>>(boxes: impl ExactSizeIterator<Item = (BoxKey, A)>) -> Self {
        // With three slots in four empty, few searches go past their first.
        let size = (4 * boxes.len() + 1).next_power_of_two();
        let mut index = Self { slots: vec![Slot::zeroed(); size], levels: 0, anchors: Vec::new() };
        for (key, anchors) in boxes {
            let first = index.anchors.len();
            index.anchors.extend(anchors);
            let count = index.anchors.len() - first;
            if count > 0 {
                let at = index.probe(key);
                index.slots[at] =
                    Slot { place: key.place, packed: key.level | (count as u32) << 3 | (first as u32) << 8 };
                index.levels |= 1 << key.level;
            }
        }
        index
    }

    /// The slot at which the search for a box starts.
    #[inline(always)]
    fn home(&self, BoxKey { place, level }: BoxKey) -> usize {
        let sum = place.as_uvec3().wrapping_mul(STRIDES.into()).to_array().into_iter().fold(level, u32::wrapping_add);
        hash(sum) as usize & (self.slots.len() - 1)
    }

    /// Asks for the memory that [`Self::anchors_round`] will start with.
    #[inline(always)]
    pub(super) fn prefetch_round(&self, point: Vec3) {
        let (finest, mut levels) = (BoxKey::at(point, 0).place, self.levels);
        while levels != 0 {
            let level = levels.trailing_zeros();
            prefetch(std::slice::from_ref(&self.slots[self.home(BoxKey { place: finest >> level, level })]));
            levels &= levels - 1;
        }
    }

    /// The slot that has a box, or else the empty one where it would go.
    #[inline(always)]
    fn probe(&self, key: BoxKey) -> usize {
        let mask = self.slots.len() - 1;
        let mut at = self.home(key);
        loop {
            let slot = &self.slots[at];
            if slot.packed == 0 || slot.place == key.place && slot.packed & 7 == key.level {
                return at;
            }
            at = (at + 1) & mask;
        }
    }

    /// The anchors of the box that holds a point. Its patch is the first of them that faces its way and sees it.
    #[inline(always)]
    pub(super) fn anchors_round(&self, point: Vec3) -> Range<u32> {
        let (finest, mut levels) = (BoxKey::at(point, 0).place, self.levels);
        while levels != 0 {
            let level = levels.trailing_zeros();
            let slot = self.slots[self.probe(BoxKey { place: finest >> level, level })];
            if slot.packed != 0 {
                prefetch(
                    self.anchors.get(slot.anchors().start as usize..).and_then(|from| from.get(..4)).unwrap_or(&[]),
                );
                return slot.anchors();
            }
            levels &= levels - 1;
        }
        0..0
    }

    /// The first of some anchors that faces a surface's way.
    #[inline(always)]
    pub(super) fn first_facing(&self, mut anchors: Range<u32>, normal: Vec3) -> Option<u32> {
        anchors.find(|&node| self.anchors[node as usize].faces(normal))
    }
}
