//! Puts what the rays found in the order in which an event reads it.

use std::collections::BTreeMap;
use std::f32::consts::PI;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::key::Key;
use super::openings::{BUCKETS, Opening, SHARES};
use super::rays::{Response, Throughput, Traced, largest};
use super::zones::Zones;
use crate::units::Energy;

/// The most of a mouth's power that its links may pass on between them, so that sampling errors can't make it grow.
const MOST_PASSED: f32 = 0.99;

/// From one mouth's radiance to the next's, but for what the next's opening takes.
pub struct Link {
    pub colour: Energy,
    /// By the next's bucket, then by this one's.
    pub weights: [[f32; BUCKETS]; BUCKETS],
    pub to: u32,
    /// Metres.
    pub length: f32,
    /// About the most that any zone gets by this link, from a radiance of 1.
    pub strength: f32,
}

#[derive(Default)]
pub struct Mouth {
    /// Strongest first.
    pub links: Vec<Link>,
    /// The cells that it sounds in, each with the strength of its strongest response there.
    pub cells: Vec<(u32, f32)>,
    /// The strongest of those, or what an opening gives just in front of it.
    pub strength: f32,
    /// By bucket, the radiance that a power of 1 makes.
    pub per_power: [f32; BUCKETS],
}

/// The mouths that sound in one zone.
#[derive(Default)]
pub struct Inlets {
    /// Each with its response's strength, which saves reading most of the responses.
    pub mouths: Vec<(u32, f32)>,
    pub responses: Vec<Response>,
}

/// What a block's sources give before they reach any portal.
pub struct Local {
    pub traced: Arc<Traced>,
    /// For each of its grids, the cell and its strongest response.
    pub cells: Vec<(u32, f32)>,
}

pub struct Network {
    pub mouths: Vec<Mouth>,
    /// By zone.
    pub inlets: Vec<Inlets>,
    /// By block.
    pub locals: Vec<Local>,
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
        let (from_mouths, from_blocks) = traced.split_at(2 * openings.len());
        let cells = |traced: &Traced| -> Vec<(u32, f32)> {
            let strongest = |responses: &[Response]| responses.iter().map(Response::strength).fold(0.0, f32::max);
            traced.grids.iter().map(|visited| (cell_of[&visited.grid], strongest(&visited.responses))).collect()
        };
        let mut inlets: Vec<Inlets> = zones.cell_of.iter().map(|_| Inlets::default()).collect();
        let mut mouths = Vec::new();
        for (mouth, traced) in (0..).zip(from_mouths) {
            for (zone, response) in responses(zones, traced, cell_of) {
                inlets[zone].mouths.push((mouth, response.strength()));
                inlets[zone].responses.push(*response);
            }
            let cells: Vec<_> = cells(traced).into_iter().filter(|cell| cell.1 > 0.0).collect();
            let per_power = SHARES.map(|share| (PI * openings[mouth as usize / 2].area * share).recip());
            mouths.push(Mouth { strength: cells.iter().map(|cell| cell.1).fold(1.0, f32::max), cells, per_power, links: Vec::new() });
        }
        for ([from, to], throughput) in throughputs(zones, openings, from_mouths, cell_of, opening_of) {
            let (next, mean) = (&mouths[to as usize], throughput.buckets.iter().flatten().sum::<f32>());
            let weights: [[f32; BUCKETS]; BUCKETS] = std::array::from_fn(|j| std::array::from_fn(|i| throughput.buckets[i][j] * next.per_power[j]));
            let colour = throughput.energy * mean.max(1e-30).recip();
            let most = (0..BUCKETS).map(|i| weights.iter().map(|row| row[i]).sum()).fold(0.0, f32::max);
            let strength = largest(colour * openings[to as usize / 2].passes) * most * next.strength;
            mouths[from as usize].links.push(Link { colour, weights, to, length: throughput.length, strength });
        }
        for mouth in &mut mouths {
            mouth.links.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        }
        let locals = from_blocks.par_iter().map(|traced| Local { traced: traced.clone(), cells: cells(traced) }).collect();
        Self { mouths, inlets, locals }
    }
}

fn responses<'a>(zones: &'a Zones, traced: &'a Traced, cell_of: &'a FxHashMap<Key, u32>) -> impl Iterator<Item = (usize, &'a Response)> {
    traced.grids.iter().flat_map(|visited| {
        let first = zones.first_zone[cell_of[&visited.grid] as usize] as usize;
        visited.zones.iter().map(move |&zone| first + usize::from(zone)).zip(&visited.responses)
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
    for (index, opening) in (0..).zip(openings).filter(|(_, opening)| opening.portal.is_none()) {
        for (point, side) in opening.points.iter().flat_map(|point| [(point, 0), (point, 1)]) {
            *walls[point.zones[side as usize] as usize].entry(2 * index + 1 - side).or_default() += point.area;
        }
    }
    let is_portal = |mouth: u32| openings[mouth as usize / 2].portal.is_some();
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
                    buckets: response.weights.map(|weight| SHARES.map(|share| 0.25 * area * weight * share)),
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
