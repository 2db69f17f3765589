//! Questions to the level's geometry, and a count of what they cost.

use std::cell::Cell;

use glam::Vec3;

use super::Space;
use super::edges::Edges;
use super::wedge::{STANDOFF, Wedge};
use crate::geometry::Bounds;

/// Steps through the tree of wedges that take about as long as a ray.
const STEPS_PER_RAY: usize = 32;

/// A point of a string: an end, a waypoint in the air, or a bend on an edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Knot {
    /// What lengths and angles are measured from.
    pub point: Vec3,
    /// What rays are cast from: just off the edge.
    pub air: Vec3,
    /// The wedge that it is on.
    pub wedge: Option<u32>,
    /// Metres along the wedge.
    pub at: f32,
}

impl Knot {
    pub fn free(point: Vec3) -> Self {
        Self { point, air: point, wedge: None, at: 0.0 }
    }
}

/// The length of a string.
pub fn length(string: &[Knot]) -> f32 {
    string.windows(2).map(|leg| leg[0].point.distance(leg[1].point)).sum()
}

pub struct Probe<'a> {
    pub space: Space<'a>,
    pub edges: &'a Edges,
    /// Of the source whose shadows are being found, in metres.
    pub radius: Cell<f32>,
    steps: Cell<usize>,
}

impl<'a> Probe<'a> {
    pub fn new(space: Space<'a>, edges: &'a Edges) -> Self {
        Self { space, edges, radius: Cell::new(0.0), steps: Cell::new(0) }
    }

    /// The work so far, in rays.
    pub fn spent(&self) -> usize {
        self.steps.get() / STEPS_PER_RAY
    }

    pub fn charge(&self, steps: usize) {
        self.steps.set(self.steps.get() + steps);
    }

    pub fn charge_ray(&self) {
        self.charge(STEPS_PER_RAY);
    }

    /// Whether sound can go straight between two points. The ray overshoots both, or else a string could pass
    /// through a wall at a knot that happens to lie in it.
    pub fn sees(&self, from: Vec3, to: Vec3) -> bool {
        self.charge_ray();
        let bvh = &self.space.walls.bvh;
        let overshoot = (to - from).normalize_or(Vec3::Y) * (0.5 * bvh.clearance());
        bvh.is_clear(from - overshoot, to + overshoot)
    }

    pub fn wedge(&self, index: u32) -> &'a Wedge {
        &self.edges.wedges[index as usize]
    }

    /// A knot from before the level changed, left in mid-air if its wedge has gone.
    pub fn renewed(&self, old: Knot) -> Knot {
        let is_there = |wedge: &Wedge| wedge.length > 0.0 && wedge.point(old.at) == old.point;
        match old.wedge {
            Some(index) if !self.edges.wedges.get(index as usize).is_some_and(is_there) => Knot::free(old.air),
            _ => old,
        }
    }

    /// Whether a string that was clear still is, after changes within a box.
    pub fn is_still_clear(&self, string: impl Iterator<Item = Vec3> + Clone, changed: Bounds) -> bool {
        let mut legs = string.clone().zip(string.skip(1));
        legs.all(|(from, to)| !Bounds::of([from, to]).overlaps(changed) || self.sees(from, to))
    }

    /// A bend on a wedge, as near to `at` as it can be.
    pub fn knot(&self, index: u32, at: f32) -> Knot {
        let wedge = self.wedge(index);
        let (at, standoff) = (wedge.within(at), STANDOFF + self.space.walls.bvh.clearance());
        let point = wedge.point(at);
        Knot { point, air: point + wedge.out * standoff, wedge: Some(index), at }
    }
}
