//! Builds the eight-wide tree by collapsing obvhs's binary one.

use std::ops::Range;
use std::time::Duration;

use bytemuck::Zeroable;
use glam::{DVec3, Vec3};
use obvhs::bvh2::builder::build_bvh2;
use obvhs::{BvhBuildParams, aabb::Aabb};

use super::bvh::{LEAF, STACK};
use super::{Bounds, Bvh, Node, Packet, Triangle, area_vector};

/// Below this depth a subtree is cut into equal runs, which bounds the stack for any input.
const BALANCED_DEPTH: usize = 13;
/// Square metres. A smaller triangle has no usable normal, and its neighbours' margins cover it.
const LEAST_AREA: f32 = 1e-10;

/// A subtree of the binary tree, as a run of triangles in depth-first order.
#[derive(Clone)]
struct Run {
    range: Range<usize>,
    bounds: Bounds,
    /// The first of its two halves in the binary tree.
    halves: Option<usize>,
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
        let root = builder.runs.first().cloned().unwrap_or(Run { range: 0..0, bounds, halves: None });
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
    let settings = BvhBuildParams { max_prims_per_leaf: 1, ..BvhBuildParams::medium_build() };
    let tree = build_bvh2(&boxes, settings, &mut Duration::default());
    let mut runs: Vec<Run> = (tree.nodes.iter())
        .map(|node| Run {
            range: 0..0,
            bounds: Bounds { min: node.aabb().min.into(), max: node.aabb().max.into() },
            halves: (!node.is_leaf()).then_some(node.first_index as usize),
        })
        .collect();
    let mut order = Vec::with_capacity(kept.len());
    let mut waiting = vec![(0, false)];
    while let Some((index, entered)) = waiting.pop() {
        if entered {
            runs[index].range.end = order.len();
            continue;
        }
        runs[index].range.start = order.len();
        waiting.push((index, true));
        match runs[index].halves {
            Some(first) => waiting.extend([(first + 1, false), (first, false)]),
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
            if depth < BALANCED_DEPTH && run.halves.is_some() { self.open_largest(run) } else { self.equal_runs(run) };
        let (count, mut deepest) = (children.len(), 1);
        for (lane, child) in children.into_iter().enumerate() {
            let bounds = child.bounds.grown(2.0 * self.margin);
            let index = if child.range.len() <= 8 {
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

    /// Halves the run that rays are likeliest to enter until there are eight, or all fit in packets.
    fn open_largest(&self, run: Run) -> Vec<Run> {
        let area = |run: &Run| run.bounds.size().dot(glam::Vec3Swizzles::yzx(run.bounds.size()));
        let mut children = vec![run];
        while children.len() < 8 {
            let open = children.iter().enumerate().filter(|(_, run)| run.range.len() > 8);
            let open = open.filter_map(|(at, run)| Some((at, run.halves?, area(run))));
            let Some((at, first, _)) = open.max_by(|a, b| a.2.total_cmp(&b.2)) else { break };
            children[at] = self.runs[first].clone();
            children.push(self.runs[first + 1].clone());
        }
        children
    }

    fn equal_runs(&self, Run { range, .. }: Run) -> Vec<Run> {
        let length = range.len().div_ceil(8).max(8);
        (range.clone().step_by(length))
            .map(|start| {
                let range = start..(start + length).min(range.end);
                let bounds = Bounds::of(self.order[range.clone()].iter().flat_map(|&t| self.triangles[t as usize]));
                Run { range, bounds, halves: None }
            })
            .collect()
    }

    fn packet(&mut self, range: Range<usize>) -> u32 {
        let mut packet = Packet { triangles: [u32::MAX; 8], ..Packet::zeroed() };
        for (lane, &triangle) in self.order[range].iter().enumerate() {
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
