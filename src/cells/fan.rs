//! A flat, star-shaped polygon: the shape of every portal.

use glam::{Vec2, Vec3};

use crate::geometry::Bounds;

/// A polygon whose whole rim is in sight of its centre.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Fan {
    pub centre: Vec3,
    pub normal: Vec3,
    /// Anticlockwise about `normal`.
    pub rim: Vec<Vec3>,
    pub bounds: Bounds,
}

impl Fan {
    pub fn new(centre: Vec3, normal: Vec3, rim: Vec<Vec3>) -> Self {
        Self { centre, normal, bounds: Bounds::of(rim.iter().copied()).grown(0.01), rim }
    }

    pub fn edges(&self) -> impl Iterator<Item = (Vec3, Vec3)> + '_ {
        self.rim.iter().zip(self.rim.iter().cycle().skip(1)).map(|(&a, &b)| (a, b))
    }

    pub fn area(&self) -> f32 {
        self.edges().map(|(a, b)| 0.5 * (a - self.centre).cross(b - self.centre).dot(self.normal)).sum()
    }

    /// Whether a point is in the polygon, seen along the normal.
    pub fn covers(&self, point: Vec3) -> bool {
        let left = |a: Vec3, b: Vec3| (b - a).cross(point - a).dot(self.normal) >= 0.0;
        self.edges().any(|(a, b)| left(self.centre, a) && left(a, b) && !left(self.centre, b))
            || point.distance_squared(self.centre) < 1e-8
    }

    /// How far along a segment, from 0 to 1, it passes through the polygon.
    pub fn crossing(&self, from: Vec3, to: Vec3) -> Option<f32> {
        let [before, after] = [from, to].map(|point| (point - self.centre).dot(self.normal));
        if (before > 0.0) == (after > 0.0) {
            return None;
        }
        let share = before / (before - after);
        let point = from.lerp(to, share);
        (self.bounds.contains(point) && self.covers(point)).then_some(share)
    }

    /// The distance at which a ray in the polygon's plane first meets the rim.
    pub fn rim_distance(&self, origin: Vec3, direction: Vec3) -> f32 {
        let across = self.normal.cross(direction);
        let flat = |point: Vec3| Vec2::new((point - origin).dot(direction), (point - origin).dot(across));
        (self.edges().map(|(a, b)| (flat(a), flat(b))))
            .filter(|(a, b)| (a.y > 0.0) != (b.y > 0.0))
            .map(|(a, b)| a.lerp(b, a.y / (a.y - b.y)).x)
            .filter(|&distance| distance >= 0.0)
            .fold(f32::INFINITY, f32::min)
    }

    /// Points just inside the rim, so that polygons that merely meet at an edge don't count as overlapping.
    fn inner_rim(&self) -> impl Iterator<Item = (Vec3, Vec3)> + '_ {
        let inset = |point: Vec3| point.move_towards(self.centre, 0.1f32.min(0.5 * point.distance(self.centre)));
        self.edges().map(move |(a, b)| (inset(a), inset(b)))
    }

    /// Whether one passes through the other, or they cover the same opening within `apart` metres of each other.
    /// `sees` says whether two points have air between them.
    pub fn clashes(&self, other: &Self, apart: f32, sees: impl Fn(Vec3, Vec3) -> bool) -> bool {
        if !self.bounds.grown(apart).overlaps(other.bounds) {
            return false;
        }
        let parallel = self.normal.dot(other.normal).abs() > 0.9;
        let one_way = |this: &Self, that: &Self| {
            let shadows = |point: Vec3| {
                let height = (point - that.centre).dot(that.normal);
                height.abs() < apart && that.covers(point) && sees(point, point - height * that.normal)
            };
            this.inner_rim().any(|(a, b)| that.crossing(a, b).or(that.crossing(this.centre, a)).is_some())
                || parallel && (shadows(this.centre) || this.inner_rim().any(|(a, _)| shadows(a)))
        };
        one_way(self, other) || one_way(other, self)
    }
}
