//! Axis-aligned boxes.

use glam::Vec3;

/// An axis-aligned box, which includes its faces.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Bounds {
    /// The lowest corner.
    pub min: Vec3,
    /// The highest corner.
    pub max: Vec3,
}

impl Bounds {
    /// Holds nothing, and changes nothing in a union.
    pub const EMPTY: Self = Self { min: Vec3::MAX, max: Vec3::MIN };

    /// The smallest box round some points.
    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.union(Self { min: point, max: point }))
    }

    /// The smallest box round both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Larger by a margin on every side.
    pub fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The lengths of its edges.
    pub fn size(self) -> Vec3 {
        (self.max - self.min).max(Vec3::ZERO)
    }

    /// Its middle.
    pub fn centre(self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    /// Its eight corners.
    pub fn corners(self) -> [Vec3; 8] {
        std::array::from_fn(|i| Vec3::select(glam::BVec3::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), self.max, self.min))
    }

    /// The shortest distance between the two.
    pub fn gap_to(self, other: Self) -> f32 {
        (self.min - other.max).max(other.min - self.max).max(Vec3::ZERO).length()
    }

    /// Whether a point is in it.
    pub fn contains(self, point: Vec3) -> bool {
        self.overlaps(Self { min: point, max: point })
    }

    /// Whether the two share a point.
    pub fn overlaps(self, other: Self) -> bool {
        self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
    }
}
