//! Lays out a level's nodes and traces their links.

use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::boxes::surface_boxes;
use super::links::{Emitter, Link, Node};
use super::survey::{Patch, survey};
use super::{Cache, Region};
use crate::cells::{CellId, Cells, Portal};
use crate::geometry::area_vector;
use crate::geometry::sampling::{Spread, hash_all, point_on};
use crate::scene::Level;
use crate::trace::{BUCKETS, Batch, Gate, Gates, PatchIndex, Tracer, Walls, World};

/// About how many links the patches share, whatever the level's size: 32 MB, and a second or so of two cores.
const PATCH_LINKS: usize = 2_000_000;
/// About how many the buckets share.
const BUCKET_LINKS: usize = 800_000;
/// Points on each pane of a gate that its rays start from.
const PANE_EMITTERS: u32 = 48;
/// Metres along the edge of a region's box.
const REGION_SIZE: f32 = 12.0;
/// Rays traced at once.
const BATCH: usize = 1 << 17;

impl Cache {
    /// Builds a level's cache. It knows no position, and serves all.
    pub fn new(level: &Level, walls: Walls, cells: &Cells, tracer: &mut Tracer) -> Self {
        let boxes: Vec<_> = surface_boxes(level, &walls)
            .into_par_iter()
            .map(|surface| (surface.key, survey(&surface, &walls)))
            .collect();
        let patches =
            PatchIndex::new(boxes.iter().map(|(key, patches)| (*key, patches.iter().map(|patch| patch.anchor))));
        let gates = Gates::new(&cells.portals, patches.anchors.len() as u32);
        let world = Arc::new(World { walls, patches, gates });
        let mut cache = Self {
            world: world.clone(),
            nodes: Vec::new(),
            links: Vec::new(),
            emitters: Vec::new(),
            measures: Vec::new(),
            regions: Vec::new(),
        };

        let emitters: usize = boxes.iter().flat_map(|(_, patches)| patches).map(|patch| patch.emitters.len()).sum();
        let links_per_emitter = (PATCH_LINKS as f32 / emitters as f32).clamp(2.0, 12.0);
        let places: Vec<_> = (world.patches.anchors.par_iter())
            .map(|anchor| {
                (cells.locate(&world.walls.bvh, anchor.position), (anchor.position / REGION_SIZE).floor().as_ivec3())
            })
            .collect();
        let mut region_at: FxHashMap<(Option<CellId>, IVec3), usize> = FxHashMap::default();
        for (patch, place) in boxes.into_iter().flat_map(|(_, patches)| patches).zip(places) {
            let region = *region_at.entry(place).or_insert_with(|| cache.add_region());
            cache.add_patch(patch, region, links_per_emitter);
        }

        let buckets: u32 = world.gates.gates.iter().map(Gate::nodes).sum();
        let links_per_bucket = (BUCKET_LINKS / buckets.max(1) as usize).clamp(8, 96) as u32;
        for (index, gate) in (0..).zip(&world.gates.gates) {
            cache.add_gate(index, &cells.portals[gate.portal as usize], links_per_bucket);
        }
        cache.trace_all(tracer);
        cache
    }

    fn add_region(&mut self) -> usize {
        self.regions.push(Region::default());
        self.regions.len() - 1
    }

    fn add_emitters(&mut self, emitters: impl IntoIterator<Item = Emitter>) -> std::ops::Range<u32> {
        let start = self.emitters.len() as u32;
        self.emitters.extend(emitters);
        start..self.emitters.len() as u32
    }

    fn add_node(&mut self, emitters: std::ops::Range<u32>, links: u32, region: usize, seed: u32, gate: Option<u32>) {
        let first = self.nodes.last().map_or(0, |node| node.links.end);
        self.regions[region].nodes.push(self.nodes.len() as u32);
        self.nodes.push(Node { links: first..first + links, emitters, region: region as u32, seed, gate });
    }

    fn add_patch(&mut self, patch: Patch, region: usize, links_per_emitter: f32) {
        let emitters = self.add_emitters(patch.emitters);
        let links = (emitters.len() as f32 * links_per_emitter).ceil() as u32;
        self.add_node(emitters, links, region, seed_at(patch.anchor.position), None);
        self.regions[region].measure += patch.measure;
        self.measures.push(patch.measure);
    }

    fn add_gate(&mut self, index: u32, portal: &Portal, links: u32) {
        let world = self.world.clone();
        let (gate, bvh) = (&world.gates.gates[index as usize], &world.walls.bvh);
        let (points, area_of_each) = open_points(portal, gate.panes() * PANE_EMITTERS);
        for pane in 0..gate.panes() {
            for (side, normal) in [(0, portal.normal), (1, -portal.normal)] {
                // Only the open part emits. Starting off the plane keeps a ray from crossing its own gate.
                let open = (points.iter().filter(|&&point| gate.pane_at(point) == pane))
                    .map(|&point| Emitter { position: point + normal * 2.0 * bvh.clearance(), normal, surface: 0 })
                    .filter(|emitter| bvh.is_clear(portal.centre, emitter.position));
                let (emitters, region) = (self.add_emitters(open), self.add_region());
                self.regions[region].measure = area_of_each * emitters.len().max(1) as f32;
                for bucket in 0..BUCKETS {
                    let seed = hash_all([seed_at(portal.centre), pane, side, bucket]);
                    self.add_node(
                        emitters.clone(),
                        if emitters.is_empty() { 0 } else { links },
                        region,
                        seed,
                        Some(index),
                    );
                }
            }
        }
    }

    fn trace_all(&mut self, tracer: &mut Tracer) {
        let Self { world, nodes, links, emitters, .. } = self;
        links.reserve_exact(nodes.last().map_or(0, |node| node.links.end as usize));
        let (mut batch, mut first) = (Batch::default(), 0);
        while first < nodes.len() {
            let end = nodes.partition_point(|node| (node.links.start as usize) < links.len() + BATCH);
            let (base, run) = (links.len(), nodes[first..end].par_iter());
            batch.rays = run
                .clone()
                .enumerate()
                .flat_map_iter(|(i, node)| node.rays((first + i) as u32, world, emitters))
                .collect();
            tracer.trace(world, &mut batch);
            let reduce = |node: &Node, link: u32| -> Link {
                node.reduce(link, &batch.hits[link as usize - base], world, emitters)
            };
            links.par_extend(run.flat_map_iter(|node| node.links.clone().map(move |link| reduce(node, link))));
            first = end;
        }
    }
}

fn seed_at(point: Vec3) -> u32 {
    hash_all(point.to_array().map(f32::to_bits))
}

/// Points spread evenly over a portal, and the area that each stands for.
fn open_points(portal: &Portal, count: u32) -> (Vec<Vec3>, f32) {
    let mut area = 0.0;
    let fan: Vec<_> = Gates::fan(portal)
        .map(|triangle| {
            area += area_vector(&triangle).length();
            (area, triangle)
        })
        .collect();
    let spread = Spread::new(seed_at(portal.centre));
    let point = |[which, u, v]: [f32; 3]| point_on(fan[fan.partition_point(|&(end, _)| end < which * area)].1, u, v);
    let mut points: Vec<_> = (0..count).map(|index| point(spread.at(index))).collect();
    // In order, they would be in step with the directions of the rays that start from them.
    fastrand::Rng::with_seed(seed_at(portal.centre).into()).shuffle(&mut points);
    (points, area / count as f32)
}
