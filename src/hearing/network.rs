//! Puts what the rays found in the order in which an event reads it.

use std::collections::BTreeMap;
use std::f32::consts::PI;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::key::Key;
use super::openings::{BUCKETS, Opening, shares};
use super::rays::{Response, Throughput, Traced, Visited, largest};
use super::zones::Zones;
use crate::geometry::Bounds;
use crate::units::Energy;

/// The most of a mouth's power that its links may pass on between them, so that sampling errors can't make it grow.
const MOST_PASSED: f32 = 0.99;

/// A mouth is left out of a zone that gets under this share, 90 dB down, of the sound on its opening's other side.
const LEAST_POTENTIAL: f32 = 1e-9;

/// From one mouth's radiance to the next's, but for what the next's opening takes.
pub struct Link {
    pub colour: Energy,
    /// By the next's bucket, then by this one's.
    pub weights: [[f32; BUCKETS]; BUCKETS],
    /// Metres.
    pub length: f32,
}

/// What decides whether a link is worth reading.
#[derive(Clone, Copy)]
pub struct Lead {
    pub to: u32,
    /// About the radiance that it gives to that mouth, and the most that any zone gets by it, from a radiance of 1.
    pub share: f32,
    pub strength: f32,
}

pub struct Mouth {
    /// Strongest first.
    pub leads: Vec<Lead>,
    pub links: Vec<Link>,
    /// The cells that it sounds in, each with the strength of its strongest response there, strongest first.
    pub cells: Vec<(u32, f32)>,
    /// The strongest of those, or what an opening gives just in front of it.
    pub strength: f32,
    /// One over the most that its opening passes in any band.
    pub opacity: f32,
    /// A portal's, widened a little.
    pub bounds: Option<Bounds>,
    /// About the most that any zone gets by it from a source of 1, over the potential of its opposite at that source.
    pub outward: f32,
    /// By bucket, the radiance that a power of 1 makes.
    pub per_power: [f32; BUCKETS],
}

/// A mouth that sounds in a zone: what decides whether its response is worth reading.
#[derive(Clone, Copy)]
pub struct Inlet {
    pub mouth: u32,
    /// About what the zone gets for each unit of radiance, and for each unit on the opening's other side.
    pub strength: f32,
    pub potential: f32,
}

pub struct Network {
    pub mouths: Vec<Mouth>,
    /// Zone by zone, with the highest potential first.
    pub inlets: Vec<Inlet>,
    pub responses: Vec<Response>,
    /// By zone, and one more, where it starts in those.
    pub first_inlet: Vec<u32>,
    /// By block, what its sources give to each cell before they reach any portal.
    pub locals: Vec<Vec<(u32, Visited)>>,
}

impl Network {
    /// `traced` has the mouths and then the blocks.
    pub fn new(
        zones: &Zones,
        openings: &[Opening],
        traced: &[Arc<Traced>],
        cell_of: &FxHashMap<Key, u32>,
        opening_of: &FxHashMap<Key, u32>,
    ) -> Self {
        let shares = shares();
        let (from_mouths, from_blocks) = traced.split_at(2 * openings.len());
        let sounding = |traced: &Traced| {
            let grids = traced.grids.iter().filter(|visited| visited.strength > 0.0);
            Vec::from_iter(grids.map(|visited| (cell_of[&visited.grid], visited.clone())))
        };
        let mouth = |(mouth, traced): (usize, &Arc<Traced>)| {
            let opening = &openings[mouth / 2];
            let mut cells = Vec::from_iter(sounding(traced).iter().map(|(cell, visited)| (*cell, visited.strength)));
            cells.sort_by(|a, b| b.1.total_cmp(&a.1));
            let (strength, per_power) = (
                cells.first().map_or(0.0, |cell| cell.1).max(1.0),
                shares.map(|share| (PI * opening.area * share).recip()),
            );
            Mouth {
                leads: Vec::new(),
                links: Vec::new(),
                strength,
                outward: strength * per_power.iter().sum::<f32>(),
                cells,
                opacity: largest(opening.passes).recip(),
                bounds: opening.is_portal().then(|| opening.bounds.grown(0.05)),
                per_power,
            }
        };
        let mut mouths = Vec::from_iter(from_mouths.iter().enumerate().map(mouth));
        let mut all = Vec::new();
        for ((mouth, traced), Mouth { opacity, .. }) in (0..).zip(from_mouths).zip(&mouths) {
            all.extend(responses(zones, traced, cell_of).filter_map(|(zone, response)| {
                let strength = largest(response.colour) * response.weights.iter().sum::<f32>() / BUCKETS as f32;
                let inlet = Inlet { mouth, strength, potential: strength / opacity };
                (inlet.potential >= LEAST_POTENTIAL).then_some((zone as u32, inlet, response))
            }));
        }
        all.par_sort_unstable_by_key(|(zone, inlet, _)| (*zone, !inlet.potential.to_bits(), inlet.mouth));
        let first_inlet =
            (0..=zones.cell_of.len() as u32).map(|zone| all.partition_point(|entry| entry.0 < zone) as u32).collect();
        let (inlets, responses) = all.into_iter().map(|(_, inlet, response)| (inlet, *response)).unzip();
        let mut links = Vec::new();
        for ([from, to], throughput) in throughputs(zones, openings, from_mouths, cell_of, opening_of) {
            let (next, mean) = (&mouths[to as usize], throughput.buckets.iter().flatten().sum::<f32>());
            let weights: [[f32; BUCKETS]; BUCKETS] =
                std::array::from_fn(|j| std::array::from_fn(|i| throughput.buckets[i][j] * next.per_power[j]));
            let colour = throughput.energy * mean.max(1e-30).recip();
            let share = largest(colour * openings[to as usize / 2].passes) * weights.iter().flatten().sum::<f32>()
                / BUCKETS as f32;
            links.push((
                from,
                Lead { to, share, strength: share * next.strength },
                Link { colour, weights, length: throughput.length },
            ));
        }
        links.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.strength.total_cmp(&a.1.strength)));
        for (from, lead, link) in links {
            mouths[from as usize].leads.push(lead);
            mouths[from as usize].links.push(link);
        }
        Self {
            mouths,
            inlets,
            responses,
            first_inlet,
            locals: from_blocks.iter().map(|traced| sounding(traced)).collect(),
        }
    }
}

fn responses<'a>(
    zones: &'a Zones,
    traced: &'a Traced,
    cell_of: &'a FxHashMap<Key, u32>,
) -> impl Iterator<Item = (usize, &'a Response)> {
    traced.grids.iter().flat_map(|visited| {
        let first = zones.first_zone[cell_of[&visited.grid] as usize] as usize;
        visited.responses().map(move |(zone, response)| (first + zone, response))
    })
}

/// From each mouth to each other. By reciprocity, the rays of both ends measure it; the denser count for more.
fn throughputs(
    zones: &Zones,
    openings: &[Opening],
    traced: &[Arc<Traced>],
    cell_of: &FxHashMap<Key, u32>,
    opening_of: &FxHashMap<Key, u32>,
) -> BTreeMap<[u32; 2], Throughput> {
    // By zone, the square metres of each wall that face it, under the mouth on the wall's other side.
    let mut walls: Vec<BTreeMap<u32, f32>> = vec![BTreeMap::new(); zones.cell_of.len()];
    for (index, opening) in (0..).zip(openings).filter(|(_, opening)| !opening.is_portal()) {
        for (point, side) in opening.points.iter().flat_map(|point| [(point, 0), (point, 1)]) {
            *walls[point.zones[side as usize] as usize].entry(2 * index + 1 - side).or_default() += point.area;
        }
    }
    let shares = shares();
    let is_portal = |mouth: u32| openings[mouth as usize / 2].is_portal();
    // A wall's rays aren't asked about portals, whose own rays know better.
    let density = |from: u32, to: u32| match !is_portal(from) && is_portal(to) {
        true => 0.0,
        false => traced[from as usize].rays as f32 / openings[from as usize / 2].area,
    };
    let mut sums: BTreeMap<[u32; 2], Throughput> = BTreeMap::new();
    let mut add = |from: u32, to: u32, found: Throughput| {
        let share = density(from, to) / (density(from, to) + density(to ^ 1, from ^ 1));
        for (ends, reversed) in [([from, to], false), ([to ^ 1, from ^ 1], true)] {
            let sum = sums.entry(ends).or_insert(Throughput::NONE);
            (sum.energy, sum.length) = (sum.energy + found.energy * share, sum.length.min(found.length));
            for (i, j) in (0..BUCKETS).flat_map(|i| (0..BUCKETS).map(move |j| (i, j))) {
                sum.buckets[i][j] += share * if reversed { found.buckets[j][i] } else { found.buckets[i][j] };
            }
        }
    };
    for (from, traced) in (0..).zip(traced) {
        for &((opening, side), found) in traced.crossings.iter().filter(|_| is_portal(from)) {
            add(from, 2 * opening_of[&opening] + side, found);
        }
        for (zone, response) in responses(zones, traced, cell_of) {
            // A diffuse field brings a quarter of its energy to each square metre. Not so a wall's own sound to itself.
            for (&to, &area) in walls[zone].iter().filter(|&(&to, _)| to != from ^ 1) {
                let found = Throughput {
                    energy: response.colour * (0.25 * area * response.weights.iter().sum::<f32>()),
                    buckets: response.weights.map(|weight| shares.map(|share| 0.25 * area * weight * share)),
                    length: response.length_to(openings[to as usize / 2].centre),
                };
                add(from, to, found);
            }
        }
    }
    let mut passed = vec![Energy::ZERO; traced.len()];
    for (&[from, to], sum) in &sums {
        passed[from as usize] += sum.energy * openings[to as usize / 2].passes;
    }
    for (&[from, _], sum) in &mut sums {
        sum.energy *= (MOST_PASSED * PI * openings[from as usize / 2].area / largest(passed[from as usize])).min(1.0);
    }
    sums
}
