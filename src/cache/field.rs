//! The response between the listener and every patch, averaged over its last few steps.
//!
//! A patch keeps only its total and where that comes from, in one cache line. How the total is spread over time is
//! kept by zone, a few metres of surface that faces one way, or a ring of buckets. That is smoother, and small
//! enough to stay in the processor's cache.

use std::f32::consts::PI;

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;

use super::Cache;
use super::walk::Walk;
use crate::snapshot::Envelope;
use crate::trace::{Hit, Ray};
use crate::units::Energy;

/// Metres that the listener moves while what was found before fades to 1/e.
const MEMORY: f32 = 0.2;
/// The most of what was found before that an update keeps.
const MOST_KEPT: f32 = 0.975;
/// The first walks after a jump have little to be averaged with, so they are this many times as long.
const FIRST_WALKS: [usize; 3] = [3, 2, 2];
/// Metres along the edge of a zone's box.
const ZONE_SIZE: f32 = 6.0;
/// Energy that has faded to this is dropped, before it slows the arithmetic.
const FADED: f32 = 1e-14;

/// All that a walker or a source's ray needs of a node.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Stop {
    /// What has arrived.
    pub energy: Energy,
    /// The sum of its mean times the way that it left the listener, which is where its sound comes from.
    pub heading: Vec3,
    pub first_link: u32,
    pub links: u16,
    /// Taking links in turn spreads walkers more evenly than drawing them would.
    pub next_link: u16,

    pub zone: u32,
    pub region: u32,
    /// One over its measure times the projected solid angle that it takes in.
    pub to_radiance: f32,
}

/// What has arrived in a zone, by time.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Zone {
    pub bins: Envelope,
    /// Walkers of one generation write to much the same bin of every zone. Were zones a power of two long, those
    /// would all compete for a few sets of the processor's cache.
    _stagger: Energy,
}

/// What has arrived in a region.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub flux: f32,
    pub per_measure: f32,
}

/// What walkers have left behind. Later updates weigh more, which fades the earlier for nothing.
pub(super) struct Deposits {
    pub stops: Vec<Stop>,
    pub zones: Vec<Zone>,
    pub tallies: Vec<Tally>,
    /// The weight of all updates together.
    pub total: f32,
}

/// The response between the listener and every patch.
pub struct Field {
    pub(super) deposits: Deposits,
    /// The weight of the latest update.
    weight: f32,
    /// How many came before it, since the listener jumped.
    walks: usize,
    walk: Walk,
}

impl Field {
    /// A silent field.
    pub fn new(cache: &Cache) -> Self {
        let mut zones: FxHashMap<(u32, IVec3, u32), u32> = FxHashMap::default();

        let stop = |(index, node): (usize, &super::Node)| {
            let (place, facing, etendue) = match node.gate {
                None => {
                    let anchor = &cache.world.patches.anchors[index];
                    let axis = anchor.normal.abs().max_position();
                    let facing = 2 * axis as u32 + u32::from(anchor.normal[axis] < 0.0);
                    ((anchor.position / ZONE_SIZE).floor().as_ivec3(), facing, PI * cache.measures[index])
                }
                Some(gate) => {
                    let (ring, projected) = cache.world.gates.gates[gate as usize].ring_of(index as u32);
                    (IVec3::ZERO, ring, projected * cache.regions[node.region as usize].measure)
                }
            };
            let next = zones.len() as u32;
            Stop {
                first_link: node.links.start,
                links: node.links.len().min(u16::MAX.into()) as u16,
                zone: *zones.entry((node.region, place, facing)).or_insert(next),
                region: node.region,
                to_radiance: if node.links.is_empty() { 0.0 } else { etendue.recip() },
                ..Stop::default()
            }
        };
        let stops = cache.nodes.iter().enumerate().map(stop).collect();
        let tallies = cache.regions.iter().map(|region| Tally { flux: 0.0, per_measure: region.measure.recip() });
        let zones = vec![Zone::default(); zones.len()];
        let deposits = Deposits { stops, zones, tallies: tallies.collect(), total: 0.0 };
        Self { deposits, weight: 1.0, walks: 0, walk: Walk::default() }
    }

    /// Adds a walk of about `hops` hops from the listener's rays. It has `moved` metres since the last,
    /// which is infinite if it jumped.
    pub fn compose(&mut self, cache: &Cache, rays: &[Ray], hits: &[Hit], moved: f32, hops: usize) {
        let kept = (-moved / MEMORY).exp().min(MOST_KEPT);
        if kept < 1e-3 || self.weight > 1e22 {
            self.deposits.scale(if kept < 1e-3 { 0.0 } else { kept / self.weight });
            self.weight = 1.0;
        } else {
            self.weight /= kept;
        }
        self.walks = if self.deposits.total == 0.0 { 0 } else { self.walks.saturating_add(1) };
        let hops = hops * FIRST_WALKS.get(self.walks).unwrap_or(&1);
        self.deposits.total += self.weight;
        let each = 4.0 * PI * self.weight / rays.len() as f32;
        self.walk.run(&mut self.deposits, &cache.links, rays.iter().zip(hits), each, hops as f32);
    }

    /// Each region's irradiance, in no fixed unit.
    pub(super) fn region_levels(&self) -> impl Iterator<Item = f32> {
        self.deposits.tallies.iter().map(|tally| tally.flux * tally.per_measure / self.weight)
    }
}

impl Deposits {
    fn scale(&mut self, factor: f32) {
        let fade = |energy: &mut Energy| {
            *energy = Energy(energy.0.map(|band| if band * factor > FADED { band * factor } else { 0.0 }));
        };
        for stop in &mut self.stops {
            fade(&mut stop.energy);
            stop.heading *= if stop.energy.mean() > 0.0 { factor } else { 0.0 };
        }
        self.zones.iter_mut().flat_map(|zone| &mut zone.bins).for_each(fade);
        self.tallies.iter_mut().for_each(|tally| tally.flux *= if tally.flux * factor > FADED { factor } else { 0.0 });
        self.total *= factor;
    }
}
