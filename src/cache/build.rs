//! Lays out a level's nodes and traces their links.

use std::ops::Range;
use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::boxes::surface_boxes;
use super::links::{Emitter, Link, Node};
use super::reuse::Previous;
use super::survey::{Patch, survey};
use super::{Cache, Region};
use crate::cells::{CellId, Cells, Portal};
use crate::geometry::sampling::{Spread, hash_all, point_on};
use crate::geometry::{Bounds, area_vector};
use crate::memory::enlarge_pages;
use crate::scene::Level;
use crate::trace::{BUCKETS, Batch, BoxKey, Gate, Gates, PatchIndex, Tracer, Walls, World};

/// About how many links the patches share, whatever the level's size: 32 MB, and under a second of two cores.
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
    pub fn new(level: &Level, walls: Arc<Walls>, cells: &Cells, tracer: &mut Tracer) -> Self {
        let (mut cache, _) = Self::lay_out(level, walls, cells, None);
        cache.trace_rest(&vec![false; cache.links.len()], tracer);
        cache
    }

    /// The cache of the level after a change within some boxes, for which only what they touch is surveyed and
    /// traced again. Also gives the new number of each of this one's nodes, or `NOWHERE`.
    pub fn updated(
        &self,
        level: &Level,
        walls: Arc<Walls>,
        cells: &Cells,
        changed: &[Bounds],
        tracer: &mut Tracer,
    ) -> (Self, Vec<u32>) {
        let previous = Previous { cache: self, changed };
        let (mut cache, was) = Self::lay_out(level, walls, cells, Some(&previous));
        let mut done = vec![false; cache.links.len()];
        let renumbering = previous.keep_links(&mut cache, &was, &mut done);
        cache.trace_rest(&done, tracer);
        (cache, renumbering)
    }

    /// A cache whose links are all lost, and for each node the number that it had before, if it is unchanged.
    fn lay_out(
        level: &Level,
        walls: Arc<Walls>,
        cells: &Cells,
        previous: Option<&Previous>,
    ) -> (Self, Vec<Option<u32>>) {
        let boxes: Vec<(BoxKey, Vec<Patch>)> = (surface_boxes(level, &walls).into_par_iter())
            .map(|surface| {
                (
                    surface.key,
                    previous.and_then(|old| old.patches(surface.key)).unwrap_or_else(|| survey(&surface, &walls)),
                )
            })
            .collect();
        let patches =
            PatchIndex::new(boxes.iter().map(|(key, patches)| (*key, patches.iter().map(|patch| patch.anchor))));
        let gates = Gates::new(&cells.portals, patches.anchors.len() as u32);
        let world = Arc::new(World { walls, patches: patches.into(), gates: gates.into() });
        let (nodes, links, emitters, measures, regions, by_key) = Default::default();
        let mut cache = Self { world: world.clone(), nodes, links, emitters, measures, regions, boxes: by_key };
        let mut was = Vec::new();

        let emitters: usize = boxes.iter().flat_map(|(_, patches)| patches).map(|patch| patch.emitters.len()).sum();
        let links_per_emitter = (PATCH_LINKS as f32 / emitters as f32).clamp(2.0, 12.0);
        let place = |point: Vec3| (cells.locate(&world.walls.bvh, point), (point / REGION_SIZE).floor().as_ivec3());
        let places: Vec<_> = world.patches.anchors.par_iter().map(|anchor| place(anchor.position)).collect();
        let mut region_at: FxHashMap<(Option<CellId>, IVec3), usize> = FxHashMap::default();
        for (key, patches) in boxes {
            cache.boxes.insert(key, was.len() as u32..(was.len() + patches.len()) as u32);
            for patch in patches {
                let region = *region_at.entry(places[was.len()]).or_insert_with(|| cache.add_region());
                was.push(patch.was);
                cache.add_patch(patch, region, links_per_emitter);
            }
        }

        let buckets: u32 = world.gates.gates.iter().map(Gate::nodes).sum();
        let links_per_bucket = (BUCKET_LINKS / buckets.max(1) as usize).clamp(8, 96) as u32;
        for (index, gate) in (0..).zip(&world.gates.gates) {
            cache.add_gate(index, &cells.portals[gate.portal as usize], links_per_bucket);
            let first = previous.and_then(|old| old.gate(gate));
            was.extend((0..gate.nodes()).map(|node| Some(first? + node)));
        }
        cache.links = vec![Link::LOST; cache.nodes.last().map_or(0, |node| node.links.end as usize)];
        enlarge_pages(&cache.links);
        (cache, was)
    }

    fn add_region(&mut self) -> usize {
        self.regions.push(Region::default());
        self.regions.len() - 1
    }

    fn add_emitters(&mut self, emitters: impl IntoIterator<Item = Emitter>) -> Range<u32> {
        let start = self.emitters.len() as u32;
        self.emitters.extend(emitters);
        start..self.emitters.len() as u32
    }

    fn add_node(&mut self, emitters: Range<u32>, links: u32, region: usize, seed: u32, gate: Option<u32>) {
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

    /// Traces the links that aren't `done`.
    fn trace_rest(&mut self, done: &[bool], tracer: &mut Tracer) {
        let (mut batch, mut jobs, mut reduced) = (Batch::default(), Vec::new(), Vec::new());
        for node in 0..self.nodes.len() {
            jobs.extend(
                self.nodes[node].links.clone().filter(|&link| !done[link as usize]).map(|link| (node as u32, link)),
            );
            if jobs.len() >= BATCH || node + 1 == self.nodes.len() {
                jobs.par_iter().map(|&(node, link)| self.ray(node, link)).collect_into_vec(&mut batch.rays);
                tracer.trace(&self.world, &mut batch);
                (jobs.par_iter().zip(&batch.hits))
                    .map(|(&(node, link), hit)| self.reduce(node, link, hit))
                    .collect_into_vec(&mut reduced);
                jobs.drain(..).zip(&reduced).for_each(|((_, link), &new)| self.links[link as usize] = new);
            }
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
