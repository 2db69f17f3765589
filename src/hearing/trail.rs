//! Where some rays went, roughly, so that a change elsewhere needn't trace them again.

use glam::{UVec3, Vec3};

use crate::geometry::Bounds;

/// Boxes along each axis of the level.
const BOXES: UVec3 = UVec3::new(32, 8, 32);

/// A bit for each box: x in a word, y in a row of words. What is beyond the level counts for the nearest.
pub struct Trail {
    corner: Vec3,
    per_metre: Vec3,
    rows: [[u32; BOXES.y as usize]; BOXES.z as usize],
}

impl Trail {
    pub fn new(level: Bounds) -> Self {
        Self { corner: level.min, per_metre: BOXES.as_vec3() / level.size().max(Vec3::ONE), rows: Default::default() }
    }

    /// The rows that a box meets, and its bits in each.
    #[inline(always)]
    fn part(&self, bounds: Bounds) -> (std::ops::Range<usize>, [u32; BOXES.y as usize]) {
        let [low, high] =
            [bounds.min, bounds.max].map(|corner| ((corner - self.corner) * self.per_metre).as_uvec3().min(BOXES - 1));
        let word = (u32::MAX << low.x) & (u32::MAX >> (31 - high.x));
        (
            low.z as usize..high.z as usize + 1,
            std::array::from_fn(|y| if (low.y..=high.y).contains(&(y as u32)) { word } else { 0 }),
        )
    }

    #[inline(always)]
    pub fn add(&mut self, from: Vec3, to: Vec3) {
        let (rows, bits) = self.part(Bounds { min: from.min(to), max: from.max(to) });
        self.rows[rows].iter_mut().for_each(|row| row.iter_mut().zip(bits).for_each(|(word, bits)| *word |= bits));
    }

    pub fn may_meet(&self, bounds: Bounds) -> bool {
        let (rows, bits) = self.part(bounds);
        self.rows[rows].iter().any(|row| row.iter().zip(bits).any(|(word, bits)| word & bits != 0))
    }
}
