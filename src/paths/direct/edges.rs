//! A tree of a level's wedges.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::Duration;

use glam::{Vec3, Vec3A};
use obvhs::bvh2::builder::build_bvh2;
use obvhs::{BvhBuildParams, aabb::Aabb};

use super::wedge::{ROD, STANDOFF, Wedge, find_wedges};
use crate::geometry::{Bounds, Bvh, Triangle};
use crate::scene::Level;

/// The most steps in one walk of the tree: some thousands of wedges, and about a tenth of a millisecond.
pub const MOST_STEPS: usize = 20_000;
/// Metres. The radii of the loops that are tried round an obstacle. A stouter one counts as a wall.
const LOOPS: [f32; 7] = [ROD, 0.1, 0.18, 0.3, 0.45, 0.7, 1.1];
/// Metres from an edge within which a change can alter its girth: the widest loop's diameter.
const GIRTH_REACH: f32 = 2.2;
/// So many changed wedges are never worth making one tree of all again.
const FEW: usize = 512;
/// The mean width of a square over its diagonal.
const MEAN_WIDTH: f32 = 0.9;

/// Boxes in depth-first order, so that a walk needs no stack.
#[derive(Clone)]
struct Branch {
    centre: Vec3A,
    half: Vec3A,
    /// The first branch that isn't below this one.
    after: u32,
    /// Its own wedges, if it is a leaf.
    wedges: std::ops::Range<u32>,
}

/// The edges of a level that sound can bend round.
#[derive(Clone, Default)]
pub struct Edges {
    /// Counts the changes to the level.
    pub(super) edition: u32,
    /// A wedge that a change has removed keeps its place, with no length.
    pub(super) wedges: Vec<Wedge>,
    /// Two trees, one after the other: of the level as it was, and of what has changed since.
    branches: Vec<Branch>,
    /// How many branches and wedges are the first tree's.
    settled: (usize, usize),
    /// Measured when first asked for, as few edges ever are.
    girths: Vec<OnceLock<f32>>,
}

impl Edges {
    /// Finds them. `bvh` is the tree of the level's triangles.
    pub fn new(level: &Level, bvh: &Bvh) -> Self {
        Self::of(&find_wedges(level, bvh, 0..level.triangles.len() as u32))
    }

    fn of(wedges: &[Wedge]) -> Self {
        let mut edges = Self::default();
        edges.plant(wedges);
        Self { settled: (edges.branches.len(), edges.wedges.len()), ..edges }
    }

    /// Those of an edited level, found afresh only within boxes that hold every triangle added or removed.
    /// The materials that stay must have kept their indices.
    pub fn updated(&self, level: &Level, bvh: &Bvh, changed: &[Bounds]) -> Self {
        let (mut edges, mut triangles) = (self.clone(), Vec::new());
        for &region in changed {
            bvh.near(region.grown(2.0 * STANDOFF), |triangle| triangles.push(triangle));
            let (middle, half) = (Vec3A::from(region.centre()), Vec3A::from(0.5 * region.size()) + GIRTH_REACH);
            let enters = |centre: Vec3A, size: Vec3A| (centre - middle).abs().cmple(half + size).all();
            self.walk(usize::MAX, enters, |index, wedge| {
                edges.girths[index as usize] = OnceLock::new();
                if wedge.bounds().overlaps(region) {
                    edges.wedges[index as usize].length = 0.0;
                }
            });
        }
        triangles.sort_unstable();
        triangles.dedup();
        let mut newer = find_wedges(level, bvh, triangles.into_iter());
        newer.retain(|wedge| changed.iter().any(|&region| wedge.bounds().overlaps(region)));
        let replant = newer.len() + self.wedges.len() - self.settled.1 > self.settled.1 / 2 + FEW;
        newer.extend(edges.wedges.drain(if replant { 0 } else { self.settled.1 }..).filter(|old| old.length > 0.0));
        if replant {
            edges = Self::of(&newer);
        } else {
            edges.branches.truncate(self.settled.0);
            edges.girths.truncate(self.settled.1);
            edges.plant(&newer);
        }
        Self { edition: self.edition.wrapping_add(1), ..edges }
    }

    /// Appends a tree of some wedges.
    fn plant(&mut self, found: &[Wedge]) {
        if found.is_empty() {
            return;
        }
        self.girths.resize(self.wedges.len() + found.len(), OnceLock::new());
        let boxes: Vec<Aabb> =
            found.iter().map(Wedge::bounds).map(|bounds| Aabb::new(bounds.min.into(), bounds.max.into())).collect();
        let settings = BvhBuildParams { max_prims_per_leaf: 4, ..BvhBuildParams::fast_build() };
        let tree = build_bvh2(&boxes, settings, &mut Duration::default());
        let mut waiting: Vec<(usize, Option<usize>)> = vec![(0, None)];
        while let Some((index, entered)) = waiting.pop() {
            if let Some(branch) = entered {
                self.branches[branch].after = self.branches.len() as u32;
                continue;
            }
            let (node, start) = (&tree.nodes[index], self.wedges.len() as u32);
            let (first, Aabb { min, max }) = (node.first_index as usize, *node.aabb());
            waiting.push((index, Some(self.branches.len())));
            if node.is_leaf() {
                let members = &tree.primitive_indices[first..][..node.prim_count as usize];
                self.wedges.extend(members.iter().map(|&member| found[member as usize]));
            } else {
                waiting.extend([(first + 1, None), (first, None)]);
            }
            let wedges = start..self.wedges.len() as u32;
            self.branches.push(Branch { centre: 0.5 * (min + max), half: 0.5 * (max - min), after: 0, wedges });
        }
    }

    /// Visits the wedges in boxes that pass a test of their centre and half size. Returns the steps taken, and stops
    /// once they pass `most`.
    #[inline(always)]
    fn walk(&self, most: usize, enters: impl Fn(Vec3A, Vec3A) -> bool, mut visit: impl FnMut(u32, &Wedge)) -> usize {
        let (mut index, mut steps) = (0, 0);
        while let Some(branch) = self.branches.get(index).filter(|_| steps <= most) {
            steps += 1;
            if enters(branch.centre, branch.half) {
                steps += 4 * branch.wedges.len();
                for wedge in branch.wedges.clone().filter(|&wedge| self.wedges[wedge as usize].length > 0.0) {
                    visit(wedge, &self.wedges[wedge as usize]);
                }
                index += 1;
            } else {
                index = branch.after as usize;
            }
        }
        steps
    }

    /// Visits the wedges within some radius of a segment, and some beyond. The visitor may shrink the radius. Returns
    /// the steps taken.
    #[inline]
    pub(super) fn near(&self, from: Vec3, to: Vec3, radius: &Cell<f32>, visit: impl FnMut(u32, &Wedge)) -> usize {
        use glam::Vec3Swizzles;
        let (middle, arm) = (Vec3A::from(0.5 * (from + to)), Vec3A::from(0.5 * (to - from)));
        let (reach, slack) = (arm.abs(), (arm.yzx() * arm.yzx() + arm.zxy() * arm.zxy()).map(f32::sqrt));
        // The separating axes of a box and a segment.
        let enters = |centre: Vec3A, half: Vec3A| {
            let (gap, room) =
                (centre - middle, half.yzx() * reach.zxy() + half.zxy() * reach.yzx() + slack * radius.get());
            (gap.abs().cmple(half + reach + radius.get()) & gap.cross(arm).abs().cmple(room)).all()
        };
        self.walk(MOST_STEPS, enters, visit)
    }

    /// Visits the wedges that a way of some length between two points could touch, and some more. Returns the steps
    /// taken, and stops once they pass `most_steps`.
    #[inline]
    pub(super) fn within_reach(
        &self,
        from: Vec3,
        to: Vec3,
        length: f32,
        most_steps: usize,
        visit: impl FnMut(u32, &Wedge),
    ) -> usize {
        // They are in an ellipsoid, whose points have `gap · pull(gap) < 1`.
        let (middle, arm) = (Vec3A::from(0.5 * (from + to)), Vec3A::from(0.5 * (to - from)));
        let (long, short) = (0.25 * length * length, (0.25 * length * length - arm.length_squared()).max(1e-4));
        let (reach, lean) = ((arm * arm + short).map(f32::sqrt), arm / (long * short).max(1e-8));
        let enters = |centre: Vec3A, half: Vec3A| {
            let gap = centre - middle;
            let pull = gap * short.recip() - lean * arm.dot(gap);
            // The root of that measure is convex, so its tangent plane bounds it over a box.
            let measure = gap.dot(pull);
            let least = (measure - half.dot(pull.abs())).max(0.0);
            gap.abs().cmple(half + reach).all() & (least * least <= measure.max(1.0))
        };
        self.walk(most_steps, enters, visit)
    }

    /// Visits the wedges that pierce a triangle, with the place along each and the weights there of the last two
    /// corners. Returns the steps taken.
    pub(super) fn piercing(&self, [a, b, c]: Triangle, mut visit: impl FnMut(u32, f32, [f32; 2])) -> usize {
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
        self.walk(MOST_STEPS, enters, |index, wedge| {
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
    pub(super) fn girth(&self, index: u32, bvh: &Bvh) -> f32 {
        *self.girths[index as usize].get_or_init(|| {
            let wedge = &self.wedges[index as usize];
            let ring = LOOPS.into_iter().find_map(|radius| Some((wedge.ring(bvh, radius)?, radius)));
            let Some((centre, radius)) = ring else { return f32::INFINITY };
            let edge = wedge.point(0.5 * wedge.length);
            let mut farthest = 0f32;
            self.near(centre, centre, &Cell::new(radius), |_, other| {
                let at = wedge.along.dot(edge - other.start) / wedge.along.dot(other.along);
                if (0.0..=other.length).contains(&at) && other.point(at).distance(centre) < radius {
                    farthest = farthest.max(other.point(at).distance(edge));
                }
            });
            MEAN_WIDTH * if farthest > 0.0 { farthest } else { radius }
        })
    }
}
