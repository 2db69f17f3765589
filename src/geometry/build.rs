//! Builds the eight-wide tree by collapsing obvhs's binary one, in the way that leaves rays the least work
//! (Ylitie, Karras and Laine, 2017).

use std::ops::Range;
use std::time::Duration;

use bytemuck::Zeroable;
use glam::{DVec3, Vec3, Vec3Swizzles};
use obvhs::bvh2::builder::build_bvh2;
use obvhs::{BvhBuildParams, aabb::Aabb};

use super::bvh::{LEAF, NO_TRIANGLE, STACK};
use super::{Bounds, Bvh, Node, Packet, Triangle, area_vector};

/// Below this depth a subtree is cut into equal runs, which bounds the stack for any input.
const BALANCED_DEPTH: usize = 13;
/// Square metres. A smaller triangle has no usable normal, and its neighbours' margins cover it.
const LEAST_AREA: f32 = 1e-10;
/// The time that a ray takes over a packet, in that of a node.
const PACKET_COST: f32 = 1.7;
/// Triangles' worth of the binary tree that obvhs tries to move to a better place, at 5 µs each. That saves rays a
/// tenth to a third of their visits, and most of it comes from the largest nodes, which it tries first.
const REINSERTED: f32 = 12_000.0;

/// A subtree of the binary tree, as a run of triangles in depth-first order.
#[derive(Clone)]
struct Run {
    range: Range<u32>,
    bounds: Bounds,
    /// The first of its two halves in the binary tree.
    halves: Option<u32>,
    /// If it has `n + 1` lanes of a node, how many of them its first half gets. Zero if it is better whole.
    shares: [u8; 8],
    /// Whether, whole, it is better as a packet than as a node. It must also fit.
    is_packet: bool,
}

impl Run {
    fn new(range: Range<u32>, bounds: Bounds, halves: Option<u32>) -> Self {
        Self { range, bounds, halves, shares: [0; 8], is_packet: true }
    }

    /// Decides how it is best laid out in one to eight lanes, and returns those costs, given those of its halves.
    fn plan(&mut self, halves: Option<[[f32; 8]; 2]>) -> [f32; 8] {
        // The chance that a ray enters a box goes as its area.
        let area = self.bounds.size().dot(self.bounds.size().yzx());
        let mut costs = [area * PACKET_COST; 8];
        let Some([first, second]) = halves else { return costs };
        for more in 1..8 {
            let ways = (0..more).map(|share| (first[share] + second[more - 1 - share], share as u8 + 1));
            (costs[more], self.shares[more]) = ways.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        }
        self.is_packet = self.range.len() <= 8 && costs[0] <= area + costs[7];
        if !self.is_packet {
            costs[0] = area + costs[7];
        }
        // With all eight lanes, it is a node that is being filled.
        for more in 1..7 {
            if costs[0] <= costs[more] {
                (costs[more], self.shares[more]) = (costs[0], 0);
            }
        }
        costs
    }
}

struct Builder<'a> {
    triangles: &'a [Triangle],
    order: Vec<u32>,
    runs: Vec<Run>,
    margin: f32,
    nodes: Vec<Node>,
    packets: Vec<Packet>,
}

impl Bvh {
    /// Builds the tree over finite triangles. Those with no area are left out.
    pub fn new(triangles: &[Triangle]) -> Self {
        let bounds = Bounds::of(triangles.iter().flatten().copied());
        let farthest = if triangles.is_empty() { 0.0 } else { bounds.min.abs().max(bounds.max.abs()).max_element() };
        // About eight units in the last place of the largest coordinate.
        let margin = 2e-5 + 1e-6 * farthest;
        let (order, runs) = binary_tree(triangles);
        let mut builder = Builder { triangles, order, runs, margin, nodes: Vec::new(), packets: Vec::new() };
        let root = builder.runs.first().cloned().unwrap_or(Run::new(0..0, bounds, None));
        let (_, stack_size) = builder.node(root, 0);
        assert!(stack_size + 4 * 7 <= STACK, "balanced runs bound the depth, with room for joining");
        if builder.packets.is_empty() {
            // Unused children need one to name.
            builder.packet(0..0);
        }
        let (nodes, packets) = (builder.nodes, builder.packets);
        Self { nodes, packets, bounds, clearance: 5e-4 + 4.0 * margin, simd: fearless_simd::Level::new() }
    }
}

/// The triangles in depth-first order, and the run of each binary node.
fn binary_tree(triangles: &[Triangle]) -> (Vec<u32>, Vec<Run>) {
    let (kept, boxes): (Vec<u32>, Vec<Aabb>) = (0u32..)
        .zip(triangles)
        .filter(|(_, triangle)| area_vector(triangle).length() > LEAST_AREA)
        .map(|(index, triangle)| (index, Aabb::from_points(&triangle.map(Into::into))))
        .unzip();
    if kept.is_empty() {
        return (kept, Vec::new());
    }
    let reinsertion_batch_ratio = (REINSERTED / kept.len() as f32).clamp(0.05, 0.6);
    let settings = BvhBuildParams { max_prims_per_leaf: 1, reinsertion_batch_ratio, ..BvhBuildParams::medium_build() };
    let tree = build_bvh2(&boxes, settings, &mut Duration::default());
    let mut runs: Vec<Run> = (tree.nodes.iter())
        .map(|node| {
            let bounds = Bounds { min: node.aabb().min.into(), max: node.aabb().max.into() };
            Run::new(0..0, bounds, (!node.is_leaf()).then_some(node.first_index))
        })
        .collect();
    let mut order = Vec::with_capacity(kept.len());
    // The costs are those of the subtrees that are finished while their parents aren't.
    let (mut waiting, mut costs) = (vec![(0, false)], Vec::new());
    while let Some((index, entered)) = waiting.pop() {
        let run = &mut runs[index];
        if entered {
            run.range.end = order.len() as u32;
            let halves = run.halves.and_then(|_| costs.pop().zip(costs.pop())).map(|(second, first)| [first, second]);
            costs.push(run.plan(halves));
            continue;
        }
        run.range.start = order.len() as u32;
        waiting.push((index, true));
        match run.halves {
            Some(first) => waiting.extend([(first as usize + 1, false), (first as usize, false)]),
            None => {
                let leaf = &tree.nodes[index];
                let members = &tree.primitive_indices[leaf.first_index as usize..][..leaf.prim_count as usize];
                order.extend(members.iter().map(|&member| kept[member as usize]));
            }
        }
    }
    (order, runs)
}

impl Builder<'_> {
    /// Adds a node, and returns its index and the stack that it needs.
    fn node(&mut self, run: Run, depth: usize) -> (u32, usize) {
        let index = self.nodes.len();
        let mut node = Node::EMPTY;
        self.nodes.push(node);
        let children =
            if depth < BALANCED_DEPTH && run.halves.is_some() { self.as_planned(run) } else { self.equal_runs(run) };
        let (count, mut deepest) = (children.len(), 1);
        for (lane, child) in children.into_iter().enumerate() {
            let bounds = child.bounds.grown(2.0 * self.margin);
            let index = if child.is_packet && child.range.len() <= 8 {
                self.packet(child.range)
            } else {
                let (inner, stack) = self.node(child, depth + 1);
                deepest = deepest.max(stack);
                inner
            };
            node.set_child(lane, index, bounds);
        }
        self.nodes[index] = node;
        (2 * index as u32, count.saturating_sub(1) + deepest)
    }

    /// The children of a run's node.
    fn as_planned(&self, run: Run) -> Vec<Run> {
        let (mut children, mut waiting) = (Vec::new(), vec![(run, 8)]);
        while let Some((run, lanes)) = waiting.pop() {
            match (run.halves, usize::from(run.shares[lanes - 1])) {
                (Some(first), share @ 1..) => {
                    let half = |index: u32| self.runs[index as usize].clone();
                    waiting.extend([(half(first + 1), lanes - share), (half(first), share)]);
                }
                _ => children.push(run),
            }
        }
        children
    }

    fn equal_runs(&self, Run { range, .. }: Run) -> Vec<Run> {
        let length = range.len().div_ceil(8).max(8);
        (range.clone().step_by(length))
            .map(|start| {
                let range = start..(start + length as u32).min(range.end);
                let bounds = Bounds::of(self.members(&range).iter().flat_map(|&t| self.triangles[t as usize]));
                Run::new(range, bounds, None)
            })
            .collect()
    }

    fn members(&self, range: &Range<u32>) -> &[u32] {
        &self.order[range.start as usize..range.end as usize]
    }

    fn packet(&mut self, range: Range<u32>) -> u32 {
        let mut packet = Packet { triangles: [NO_TRIANGLE; 8], ..Packet::zeroed() };
        for (lane, &triangle) in self.members(&range).iter().enumerate() {
            packet.triangles[lane] = triangle;
            let planes = planes(&self.triangles[triangle as usize], self.margin.into());
            for (row, value) in packet.planes.iter_mut().zip(planes.as_flattened()) {
                row[lane] = *value;
            }
        }
        self.packets.push(packet);
        2 * (self.packets.len() as u32 - 1) + LEAF
    }
}

/// The three planes of a triangle whose edges have each moved out by `margin`.
fn planes(triangle: &Triangle, margin: f64) -> [[f32; 4]; 3] {
    let [a, b, c] = triangle.map(|corner: Vec3| corner.as_dvec3());
    let normal = (b - a).cross(c - a);
    let (u, v) = ((c - a).cross(normal) / normal.length_squared(), normal.cross(b - a) / normal.length_squared());
    let scale = 1.0 / (1.0 + margin * (u.length() + v.length() + (u + v).length()));
    let plane = |n: DVec3, offset: f64| n.extend(offset - n.dot(a)).as_vec4().to_array();
    let edge = |n: DVec3| plane(n * scale, margin * n.length() * scale);
    [plane(normal.normalize(), 0.0), edge(u), edge(v)]
}
