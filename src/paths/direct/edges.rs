//! A tree of a level's wedges.

use std::sync::OnceLock;
use std::time::Duration;

use glam::{Vec3, Vec3A};
use obvhs::bvh2::builder::build_bvh2;
use obvhs::{BvhBuildParams, aabb::Aabb};

use super::wedge::{STANDOFF, Wedge, find_wedges};
use crate::geometry::{Bvh, Triangle};

/// The most steps in one walk of the tree: some thousands of wedges, and about a tenth of a millisecond.
pub const MOST_STEPS: usize = 20_000;
/// Metres. The radii of the loops that are tried round an obstacle. A stouter one counts as a wall.
const LOOPS: [f32; 7] = [0.05, 0.1, 0.18, 0.3, 0.45, 0.7, 1.1];
/// The mean width of a square over its diagonal.
const MEAN_WIDTH: f32 = 0.9;

/// Boxes in depth-first order, so that a walk needs no stack.
struct Branch {
    centre: Vec3A,
    half: Vec3A,
    /// The first branch that isn't below this one.
    after: u32,
    /// Its own wedges, if it is a leaf.
    wedges: std::ops::Range<u32>,
}

pub struct Edges {
    pub wedges: Vec<Wedge>,
    branches: Vec<Branch>,
    /// Measured when first asked for, as few edges ever are.
    girths: Vec<OnceLock<f32>>,
}

impl Edges {
    pub fn new(triangles: &[Triangle], bvh: &Bvh) -> Self {
        let found = find_wedges(triangles, bvh);
        let girths = found.iter().map(|_| OnceLock::new()).collect();
        let mut edges = Self { wedges: Vec::new(), branches: Vec::new(), girths };
        if found.is_empty() {
            return edges;
        }
        let boxes: Vec<Aabb> = (found.iter())
            .map(|wedge| Aabb::from_points(&[wedge.start, wedge.point(wedge.length)].map(Into::into)))
            .map(|Aabb { min, max }| Aabb::new(min - STANDOFF, max + STANDOFF))
            .collect();
        let settings = BvhBuildParams { max_prims_per_leaf: 4, ..BvhBuildParams::fast_build() };
        let tree = build_bvh2(&boxes, settings, &mut Duration::default());
        let mut waiting: Vec<(usize, Option<usize>)> = vec![(0, None)];
        while let Some((index, entered)) = waiting.pop() {
            if let Some(branch) = entered {
                edges.branches[branch].after = edges.branches.len() as u32;
                continue;
            }
            let (node, start) = (&tree.nodes[index], edges.wedges.len() as u32);
            let (first, Aabb { min, max }) = (node.first_index as usize, *node.aabb());
            waiting.push((index, Some(edges.branches.len())));
            if node.is_leaf() {
                let members = &tree.primitive_indices[first..][..node.prim_count as usize];
                edges.wedges.extend(members.iter().map(|&member| found[member as usize]));
            } else {
                waiting.extend([(first + 1, None), (first, None)]);
            }
            let wedges = start..edges.wedges.len() as u32;
            edges.branches.push(Branch { centre: 0.5 * (min + max), half: 0.5 * (max - min), after: 0, wedges });
        }
        edges
    }

    /// Visits the wedges in boxes that pass a test of their centre and half size. Returns the steps taken, and stops
    /// once they pass [`MOST_STEPS`].
    #[inline(always)]
    fn walk(&self, enters: impl Fn(Vec3A, Vec3A) -> bool, mut visit: impl FnMut(u32, &Wedge)) -> usize {
        let (mut index, mut steps) = (0, 0);
        while let Some(branch) = self.branches.get(index).filter(|_| steps <= MOST_STEPS) {
            steps += 1;
            if enters(branch.centre, branch.half) {
                steps += 4 * branch.wedges.len();
                for wedge in branch.wedges.clone() {
                    visit(wedge, &self.wedges[wedge as usize]);
                }
                index += 1;
            } else {
                index = branch.after as usize;
            }
        }
        steps
    }

    /// Visits the wedges within some radius of a segment, and some beyond. Returns the steps taken.
    #[inline]
    pub fn near(&self, from: Vec3, to: Vec3, radius: f32, visit: impl FnMut(u32, &Wedge)) -> usize {
        use glam::Vec3Swizzles;
        let (middle, arm) = (Vec3A::from(0.5 * (from + to)), Vec3A::from(0.5 * (to - from)));
        let (reach, sweep) = (arm.abs(), arm.abs() + radius);
        let slack = radius * (arm.yzx() * arm.yzx() + arm.zxy() * arm.zxy()).map(f32::sqrt);
        // The separating axes of a box and a segment.
        let enters = |centre: Vec3A, half: Vec3A| {
            let (gap, room) = (centre - middle, half.yzx() * reach.zxy() + half.zxy() * reach.yzx() + slack);
            (gap.abs().cmple(half + sweep) & gap.cross(arm).abs().cmple(room)).all()
        };
        self.walk(enters, visit)
    }

    /// Visits the wedges that a way of some length between two points could touch, and some more. Returns the steps
    /// taken.
    #[inline]
    pub fn within_reach(&self, from: Vec3, to: Vec3, length: f32, visit: impl FnMut(u32, &Wedge)) -> usize {
        let (from, to) = (Vec3A::from(from), Vec3A::from(to));
        // The way's length is convex in the point that it touches, so its tangent plane bounds it over a box.
        let enters = |centre: Vec3A, half: Vec3A| {
            let (back, on) = (centre - from, centre - to);
            let (before, after) = (back.length() + 1e-6, on.length() + 1e-6);
            before + after - half.dot((back / before + on / after).abs()) < length
        };
        self.walk(enters, visit)
    }

    /// Visits the wedges that pierce a triangle, with the place along each and the weights there of the last two
    /// corners. Returns the steps taken.
    pub fn piercing(&self, [a, b, c]: Triangle, mut visit: impl FnMut(u32, f32, [f32; 2])) -> usize {
        let normal = (b - a).cross(c - a);
        let duals = [(c - a).cross(normal), normal.cross(b - a)].map(|dual| dual / normal.length_squared());
        let (low, high) = (Vec3A::from(a.min(b).min(c)), Vec3A::from(a.max(b).max(c)));
        let ([origin, up, u, v], size) = ([a, normal, duals[0], duals[1]].map(Vec3A::from), 0.5 * (high - low));
        let enters = |centre: Vec3A, half: Vec3A| {
            let gap = centre - origin;
            (centre - low - size).abs().cmple(half + size).all()
                && gap.dot(up).abs() <= half.dot(up.abs())
                && gap.dot(u) + half.dot(u.abs()) >= 0.0
                && gap.dot(v) + half.dot(v.abs()) >= 0.0
                && gap.dot(u + v) - half.dot((u + v).abs()) <= 1.0
        };
        self.walk(enters, |index, wedge| {
            let at = normal.dot(a - wedge.start) / normal.dot(wedge.along);
            if (-0.25 * STANDOFF..=wedge.length + 0.25 * STANDOFF).contains(&at) {
                let [u, v] = duals.map(|dual| dual.dot(wedge.point(at) - a));
                if u >= 0.0 && v >= 0.0 && u + v <= 1.0 {
                    visit(index, at, [u, v]);
                }
            }
        })
    }

    /// The width of the obstacle that a wedge belongs to, or infinity if there isn't air all round it.
    pub fn girth(&self, index: u32, bvh: &Bvh) -> f32 {
        *self.girths[index as usize].get_or_init(|| {
            let wedge = &self.wedges[index as usize];
            let (edge, across) = (wedge.point(0.5 * wedge.length), wedge.along.cross(wedge.out));
            let centre = |radius: f32| edge - wedge.out * (0.7 * radius);
            let is_free = |&radius: &f32| {
                let corner = |eighth: u8| {
                    let (sin, cos) = (f32::from(eighth) * std::f32::consts::FRAC_PI_4 + 0.1).sin_cos();
                    centre(radius) + (wedge.out * cos + across * sin) * radius
                };
                [3, 4, 2, 5, 1, 6, 0, 7].into_iter().all(|eighth| bvh.is_clear(corner(eighth), corner(eighth + 1)))
            };
            let Some(radius) = LOOPS.into_iter().find(is_free) else { return f32::INFINITY };
            let mut farthest = 0f32;
            self.near(centre(radius), centre(radius), radius, |_, other| {
                let at = wedge.along.dot(edge - other.start) / wedge.along.dot(other.along);
                if (0.0..=other.length).contains(&at) && other.point(at).distance(centre(radius)) < radius {
                    farthest = farthest.max(other.point(at).distance(edge));
                }
            });
            MEAN_WIDTH * if farthest > 0.0 { farthest } else { radius }
        })
    }
}
