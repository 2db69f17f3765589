//! Traces the sound of one mouth or one block as far as the portals, and measures it in each zone on the way.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::key::Key;
use super::openings::{BUCKETS, Opening, bucket};
use super::trail::Trail;
use super::zones::{Block, Zones};
use crate::geometry::sampling::{Spread, any_direction, lambert};
use crate::geometry::{Bounds, Bvh};
use crate::paths::Space;
use crate::trace::rebound;
use crate::units::{BANDS, Energy};

/// Metres of a ray for each point at which it is measured...
const STRIDE: f32 = 2.0;
/// ...and this many more for each metre since its last reflection, as long rays cross large zones.
const STRIDE_GROWTH: f32 = 0.1;
/// Half the rays that fall under this share of their energy are dropped, and the rest count double.
const WEAK: f32 = 0.2;
/// So are half of all rays after this many reflections, after twice as many, and so on: late sound is smooth.
const LATE: u32 = 16;
const MOST_BOUNCES: u32 = 1024;
/// With this many measurements in a block, a zone takes half its level from its own and half from the block's.
const TRUSTED: f32 = 16.0;
/// Metres beyond the triangles within which there may be zones.
const MARGIN: f32 = 12.0;

/// The sound in a zone: `colour` times the sum of each bucket's weight times its radiance. It fills one cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Response {
    pub colour: Energy,
    pub weights: [f32; BUCKETS],
    /// Where the last leg of the shortest ray began.
    pub via: Vec3,
    /// Metres to there.
    pub length: f32,
}

impl Response {
    pub const NONE: Self =
        Self { colour: Energy::ZERO, weights: [0.0; BUCKETS], via: Vec3::ZERO, length: f32::INFINITY };

    /// Metres to a point of the zone.
    #[inline(always)]
    pub fn length_to(&self, point: Vec3) -> f32 {
        self.length + self.via.distance(point)
    }

    /// The most that any band gets from a radiance of 1 shared among the buckets.
    pub fn strength(&self) -> f32 {
        largest(self.colour) * self.weights.into_iter().fold(0.0, f32::max)
    }

    fn add(&mut self, other: &Self, share: f32) {
        self.colour += other.colour * share;
        self.weights.iter_mut().zip(other.weights).for_each(|(weight, more)| *weight += more * share);
    }
}

pub fn largest(energy: Energy) -> f32 {
    energy.bands().into_iter().fold(0.0, f32::max)
}

/// The power that goes from one mouth into another, for a radiance of 1.
#[derive(Clone, Copy)]
pub struct Throughput {
    /// In all.
    pub energy: Energy,
    /// Its mean over the bands, by the bucket that it leaves and the one that it enters.
    pub buckets: [[f32; BUCKETS]; BUCKETS],
    /// Metres from middle to middle.
    pub length: f32,
}

impl Throughput {
    pub const NONE: Self = Self { energy: Energy::ZERO, buckets: [[0.0; BUCKETS]; BUCKETS], length: f32::INFINITY };
}

/// What one mouth's or block's rays found. It names cells and openings by their keys, so it outlasts edits elsewhere.
pub struct Traced {
    pub rays: u32,
    pub trail: Trail,
    /// Every grid that they were in.
    pub grids: Vec<Visited>,
    /// Every portal that they ended at, with the mouth that the sound goes on from.
    pub crossings: Vec<((Key, u32), Throughput)>,
}

/// What some rays gave to the zones of one grid.
#[derive(Clone)]
pub struct Visited {
    pub grid: Key,
    /// That of its strongest response.
    pub strength: f32,
    /// By zone, which response it has. The first is silence. It is empty if all are silent.
    slots: Arc<[u16]>,
    responses: Arc<[Response]>,
}

impl Visited {
    #[inline(always)]
    pub fn response(&self, zone: usize) -> &Response {
        &self.responses[self.slots.get(zone).map_or(0, |&slot| usize::from(slot))]
    }

    /// Those that aren't silent, with their zones.
    pub fn responses(&self) -> impl Iterator<Item = (usize, &Response)> {
        (0..self.slots.len()).filter(|&zone| self.slots[zone] != 0).map(|zone| (zone, self.response(zone)))
    }
}

/// What rays are traced through.
pub struct Course<'a> {
    space: Space<'a>,
    zones: &'a Zones,
    openings: &'a [Opening],
    portals: Bvh,
    /// For each triangle of that tree.
    opening_of: Vec<u32>,
}

/// One emitter's sums so far.
struct Tally {
    random: fastrand::Rng,
    trail: Trail,
    /// By zone, one more than its place in `sums`.
    slots: Vec<u32>,
    /// Each with its number of measurements, and the metres that its shortest ray takes to the zone's anchor.
    sums: Vec<(Response, f32, f32)>,
    /// By cell.
    visited: Vec<bool>,
    crossings: FxHashMap<u32, Throughput>,
}

impl<'a> Course<'a> {
    pub fn new(space: Space<'a>, zones: &'a Zones, openings: &'a [Opening]) -> Self {
        let (mut triangles, mut opening_of) = (Vec::new(), Vec::new());
        for (index, opening) in (0..).zip(openings) {
            triangles.extend(&opening.triangles);
            opening_of.resize(triangles.len(), index);
        }
        Self { space, zones, openings, portals: Bvh::new(&triangles), opening_of }
    }

    fn tally(&self, seed: Key) -> Tally {
        Tally {
            random: fastrand::Rng::with_seed(seed),
            trail: Trail::new(self.space.walls.bvh.bounds()),
            slots: vec![0; self.zones.cell_of.len()],
            sums: Vec::new(),
            visited: vec![false; self.zones.grids.len()],
            crossings: FxHashMap::default(),
        }
    }

    /// What a radiance of 1 in each bucket of a mouth gives.
    pub fn mouth(&self, seed: Key, opening: &Opening, side: usize, rays: u32) -> Traced {
        let (mut tally, spread) = (self.tally(seed), Spread::new(seed as u32));
        for [u, v, _] in (0..rays).map(|index| spread.at(index)) {
            let point = &opening.points[tally.random.u32(..opening.points.len() as u32) as usize];
            let direction = lambert(point.normal * [1.0, -1.0][side], u, v);
            let from = Some((opening.centre, bucket(opening.normal, direction)));
            self.follow(&mut tally, point.sides[side], direction, from);
        }
        self.finish(tally, PI * opening.area, rays)
    }

    /// What a unit source in a block gives, without its direct sound.
    pub fn block(&self, seed: Key, block: &Block, rays: u32) -> Traced {
        let (mut tally, spread) = (self.tally(seed), Spread::new(seed as u32));
        for [u, v, _] in (0..rays).map(|index| spread.at(index)) {
            let point = block.points[tally.random.u32(..block.points.len() as u32) as usize];
            self.follow(&mut tally, point, any_direction(u, v), None);
        }
        self.finish(tally, 4.0 * PI, rays)
    }

    /// `mouth` is the middle and the bucket of the one that the ray leaves. Walls are opaque here: they are openings.
    fn follow(&self, tally: &mut Tally, mut origin: Vec3, mut direction: Vec3, mouth: Option<(Vec3, usize)>) {
        let (walls, (mut via, from)) = (self.space.walls, mouth.unwrap_or((origin, 0)));
        let (mut energy, mut length) = (Energy::from_fn(|_| 1.0), 0.0);
        for bounce in 0..MOST_BOUNCES {
            let contact = walls.bvh.cast(origin, direction, f32::MAX);
            let reach = contact.map_or_else(
                || way_out(walls.bvh.bounds().grown(MARGIN), origin, direction),
                |contact| contact.distance,
            );
            let crossing = self.portals.cast(origin, direction, reach);
            let reach = crossing.map_or(reach, |crossing| crossing.distance);
            tally.trail.add(origin, origin + direction * reach);
            if bounce > 0 || mouth.is_some() {
                let mut weights = [0.0; BUCKETS];
                weights[from] = energy.mean();
                self.measure(tally, (origin, direction, reach), &Response { colour: energy, weights, via, length });
            }
            energy *= through_air(&self.space.level.air, reach);
            if let Some(crossing) = crossing {
                let index = self.opening_of[crossing.triangle as usize];
                let Opening { normal, centre, .. } = self.openings[index as usize];
                let onward = 2 * index + u32::from(direction.dot(normal) < 0.0);
                let sum = tally.crossings.entry(onward).or_insert(Throughput::NONE);
                sum.energy += energy;
                sum.buckets[from][bucket(normal, direction)] += energy.mean();
                sum.length = sum.length.min(length + via.distance(centre));
                return;
            }
            let Some(contact) = contact else { return };
            let (surface, normal) = (walls.surface_of(contact.triangle), walls.faces[contact.triangle as usize].normal);
            let facing;
            (origin, facing) = rebound(origin, direction, contact, normal, walls.bvh.clearance());
            (length, via) = (length + via.distance(origin), origin);
            energy *= surface.reflected;
            let random = &mut tally.random;
            direction = if random.f32() < surface.chance {
                lambert(facing, random.f32(), random.f32())
            } else {
                direction.reflect(facing)
            };
            if energy.mean() < WEAK || bounce >= LATE && bounce.is_power_of_two() {
                if random.bool() || energy.mean() == 0.0 {
                    return;
                }
                energy *= 2.0;
            }
        }
    }

    /// Adds a leg's length in each zone, which over a zone's volume is its energy, from one point in each stride.
    fn measure(&self, tally: &mut Tally, (origin, direction, reach): (Vec3, Vec3, f32), ray: &Response) {
        let mut start = 0.0;
        while start < reach {
            let stride = (STRIDE + STRIDE_GROWTH * start).min(reach - start).max(1e-3);
            let along = start + stride * tally.random.f32();
            let point = origin + direction * along;
            start += stride;
            let Some(cell) = self.space.cells.open_cell(point).map(|cell| cell.0 as usize) else { continue };
            tally.visited[cell] = true;
            let grid = &self.zones.grids[cell];
            let Some(zone) = grid.counting(point) else { continue };
            let slot = &mut tally.slots[self.zones.first_zone[cell] as usize + usize::from(zone)];
            if *slot == 0 {
                tally.sums.push((Response::NONE, 0.0, f32::INFINITY));
                *slot = tally.sums.len() as u32;
            }
            let (sum, count, shortest) = &mut tally.sums[*slot as usize - 1];
            sum.add(&Response { colour: ray.colour * through_air(&self.space.level.air, along), ..*ray }, stride);
            *count += 1.0;
            if ray.length < *shortest {
                let length = ray.length_to(grid.zones[usize::from(zone)].anchor);
                if length < *shortest {
                    (*shortest, sum.via, sum.length) = (length, ray.via, ray.length);
                }
            }
        }
    }

    fn finish(&self, tally: Tally, power: f32, rays: u32) -> Traced {
        let each = power / rays as f32;
        let mut grids = Vec::new();
        for cell in (0..tally.visited.len()).filter(|&cell| tally.visited[cell]) {
            let (grid, mut responses) = (&self.zones.grids[cell], vec![Response::NONE]);
            let mut slots = vec![0; grid.zones.len()];
            let sum_of = |zone: u16| {
                let slot = tally.slots[self.zones.first_zone[cell] as usize + usize::from(zone)];
                slot.checked_sub(1).map(|slot| &tally.sums[slot as usize])
            };
            for block in &grid.blocks {
                let sums = || block.zones.iter().filter_map(|&zone| sum_of(zone));
                let Some((first, ..)) = sums().min_by(|a, b| a.2.total_cmp(&b.2)) else { continue };
                let volume = |zone: u16| grid.zones[usize::from(zone)].volume;
                let (count, whole) =
                    (sums().map(|sum| sum.1).sum::<f32>(), block.zones.iter().map(|&zone| volume(zone)).sum::<f32>());
                for &zone in &block.zones {
                    // A sliver of a zone would have few of the block's measurements, however loud it is.
                    let expected = count * (volume(zone) / whole * 4.0).min(1.0);
                    let trust = expected / (expected + TRUSTED);
                    let own = sum_of(zone).map(|sum| &sum.0);
                    let Response { via, length, .. } = *own.unwrap_or(first);
                    let mut response = Response { via, length, ..Response::NONE };
                    own.iter().for_each(|own| response.add(own, each * trust / volume(zone)));
                    sums().for_each(|sum| response.add(&sum.0, each * (1.0 - trust) / whole));
                    response.colour *= response.weights.iter().sum::<f32>().max(1e-30).recip();
                    slots[usize::from(zone)] = responses.len() as u16;
                    responses.push(response);
                }
            }
            slots.truncate(slots.iter().rposition(|&slot| slot != 0).map_or(0, |last| last + 1));
            let strength = responses.iter().map(Response::strength).fold(0.0, f32::max);
            grids.push(Visited { grid: grid.key, strength, slots: slots.into(), responses: responses.into() });
        }
        let mut crossings = Vec::from_iter(tally.crossings.into_iter().map(|(mouth, sum)| {
            let sum =
                Throughput { energy: sum.energy * each, buckets: sum.buckets.map(|row| row.map(|x| x * each)), ..sum };
            ((self.openings[mouth as usize / 2].key, mouth % 2), sum)
        }));
        crossings.sort_unstable_by_key(|crossing| crossing.0);
        grids.sort_unstable_by_key(|visited| visited.grid);
        Traced { rays, trail: tally.trail, grids, crossings }
    }
}

/// Metres until a ray leaves a box.
fn way_out(bounds: Bounds, origin: Vec3, direction: Vec3) -> f32 {
    let gaps = Vec3::select(direction.cmpgt(Vec3::ZERO), bounds.max - origin, origin - bounds.min);
    (gaps / direction.abs().max(Vec3::splat(1e-9))).min_element().max(0.0)
}

/// What air leaves, by a stand-in for the exponential that takes one vector division. Over 20 dB it errs by 1 dB.
#[inline(always)]
pub fn through_air(air: &[f32; BANDS], metres: f32) -> Energy {
    let quarters = Energy::from_fn(|band| air[band]) * (0.25 * metres);
    let left = Energy(quarters.0.map(|x| (1.0 + x * (1.0 + x * (0.5 + x / 6.0))).recip()));
    (left * left) * (left * left)
}
