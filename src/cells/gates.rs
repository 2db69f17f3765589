//! Finds the narrowings that may be portals.
//!
//! A doorway is a hole in the plane of its wall, so each bare edge of a triangle is followed into the air of its own
//! plane. That gives the true direction of an opening at any angle, and no ceiling can hide one.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::{IVec3, Vec2, Vec3};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::changes::Changes;
use super::fan::Fan;
use super::placed;
use super::section::Section;
use crate::geometry::{Bounds, Bvh, Triangle, area_vector};
use crate::scene::Level;

/// Metres. A wider opening is no narrowing worth a counting surface.
const WIDEST: f32 = 20.0;
/// Metres. A narrower slot is left to the lattice.
const NARROWEST: f32 = 0.3;
/// Metres. Shorter edges are ornament; an opening has at least one longer.
const SHORTEST_EDGE: f32 = 0.3;
/// Metres. A passage up to this long has one portal at its middle; a longer one is a cell, with one at each mouth.
const LONGEST_PASSAGE: f32 = 2.0;
/// How closely a rim follows the opening, in metres.
pub(super) const RIM_TOLERANCE: f32 = 0.015;
/// Metres. Parallel gates nearer than this are the same opening.
const SAME_OPENING: f32 = 1.1;
/// The side of the cubes by which edges are grouped, in metres.
const BIN: f32 = 8.0;
/// The rays by which a cross-section is measured.
const RAYS: usize = 16;

/// What a gate is, in order of precedence where two clash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(super) enum Kind {
    /// With its index among the level's placed portals.
    Placed(usize),
    /// Narrower than the air on both sides.
    Door,
    /// Where a passage opens into a wider space.
    Mouth,
    /// Only a little narrower than the air on both sides, but the one way through its wall.
    Arch,
}

/// A narrowing. It becomes a portal if it turns out to divide two cells.
#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Gate {
    pub fan: Fan,
    pub kind: Kind,
    pub area: f32,
}

/// Every gate found, and those chosen from them so that none overlap.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Gates {
    found: FxHashMap<IVec3, Vec<Arc<Gate>>>,
    pub chosen: Vec<Arc<Gate>>,
    /// Indices into `chosen`.
    by_bin: FxHashMap<IVec3, Vec<u32>>,
}

fn bin_of(point: Vec3) -> IVec3 {
    (point / BIN).floor().as_ivec3()
}

fn bins_of(bounds: Bounds) -> impl Iterator<Item = IVec3> {
    let (low, high) = (bin_of(bounds.min), bin_of(bounds.max));
    (low.z..=high.z)
        .flat_map(move |z| (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| IVec3::new(x, y, z))))
}

/// An edge, from which to look for an opening.
struct Seed {
    middle: Vec3,
    /// In the triangle's plane, away from it.
    outward: Vec3,
    normal: Vec3,
}

fn seeds(triangle: &Triangle) -> impl Iterator<Item = Seed> + '_ {
    (0..3).filter_map(|edge| {
        let (a, b) = (triangle[edge], triangle[(edge + 1) % 3]);
        if a.distance(b) < SHORTEST_EDGE {
            return None;
        }
        let (normal, area) = area_vector(triangle).normalize_and_length();
        // Openings are in walls, floors and ceilings; slopes are terrain, roofs and foliage.
        let usable = area > 1e-3 && !(0.4..0.97).contains(&normal.y.abs());
        usable.then(|| Seed { middle: a.midpoint(b), outward: (b - a).cross(normal).normalize(), normal })
    })
}

impl Gates {
    /// Looks again from the edges that may see a change.
    pub fn updated(&self, level: &Level, bvh: &Bvh, changes: &Changes) -> Self {
        let mut stale = FxHashMap::default();
        let is_stale = |bin: IVec3| {
            changes.touch(Bounds { min: bin.as_vec3() * BIN, max: (bin + 1).as_vec3() * BIN }.grown(WIDEST))
        };
        let mut by_bin: FxHashMap<IVec3, Vec<Seed>> = FxHashMap::default();
        for seed in changes.triangles(level, bvh, WIDEST + BIN).flat_map(seeds) {
            let bin = bin_of(seed.middle);
            if *stale.entry(bin).or_insert_with(|| is_stale(bin)) {
                by_bin.entry(bin).or_default().push(seed);
            }
        }
        let mut found = self.found.clone();
        found.retain(|&bin, _| !is_stale(bin));
        found.par_extend(by_bin.into_par_iter().filter_map(|(bin, seeds)| {
            let mut seen = FxHashSet::default();
            let gates: Vec<_> = seeds.iter().filter_map(|seed| examine(bvh, seed, &mut seen)).map(Arc::new).collect();
            (!gates.is_empty()).then_some((bin, gates))
        }));

        let mut ranked: Vec<Arc<Gate>> = found.values().flatten().cloned().collect();
        ranked.extend(placed::gates(level, bvh).map(Arc::new));
        let rank = |gate: &Gate| {
            (
                gate.kind,
                (gate.area * 20.0) as u32,
                [gate.fan.centre, gate.fan.normal].map(|v| v.to_array().map(f32::to_bits)),
            )
        };
        ranked.sort_by_key(|gate| rank(gate));
        let mut gates = Self { found, ..Self::default() };
        for gate in ranked {
            let clashes = |other: &Arc<Gate>| {
                let apart = if matches!(gate.kind, Kind::Placed(_)) { 0.05 } else { SAME_OPENING };
                gate.fan.clashes(&other.fan, apart, |a, b| bvh.is_clear(a, b))
            };
            if !gates.near(gate.fan.bounds.grown(SAME_OPENING)).iter().any(clashes) {
                for bin in bins_of(gate.fan.bounds) {
                    gates.by_bin.entry(bin).or_default().push(gates.chosen.len() as u32);
                }
                gates.chosen.push(gate);
            }
        }
        gates
    }

    /// The chosen gates that overlap a box.
    pub fn near(&self, bounds: Bounds) -> Vec<Arc<Gate>> {
        let mut indices: Vec<u32> = if (bounds.size() / BIN + 1.0).element_product() > self.chosen.len() as f32 {
            (0..self.chosen.len() as u32).collect()
        } else {
            bins_of(bounds).filter_map(|bin| self.by_bin.get(&bin)).flatten().copied().collect()
        };
        indices.sort_unstable();
        indices.dedup();
        let gates = indices.into_iter().map(|index| &self.chosen[index as usize]);
        gates.filter(|gate| gate.fan.bounds.overlaps(bounds)).cloned().collect()
    }
}

/// The gate that an edge borders, if any. `seen` saves measuring an opening again from its other edges.
fn examine(bvh: &Bvh, seed: &Seed, seen: &mut FxHashSet<[IVec3; 2]>) -> Option<Gate> {
    let &Seed { middle, outward, normal } = seed;
    let lift = bvh.clearance().max(0.01);
    let beyond = middle + outward * 0.1;
    if !bvh.is_clear(beyond - normal * 0.06, beyond + normal * 0.06) {
        return None;
    }
    let bare = |side: f32| bvh.cast(middle - outward * 0.02 + normal * side * lift, outward, NARROWEST).is_none();
    // The normal points out of the wall; a side that isn't bare is the reveal of the opening.
    let (normal, sheet) = match (bare(1.0), bare(-1.0)) {
        (false, false) => return None,
        (true, behind) => (normal, behind),
        (false, true) => (-normal, false),
    };
    let mut section = Section::facing(bvh, beyond - normal * lift, normal, sheet);
    if normal.y.abs() > 0.9 {
        section.axes = [outward, normal.cross(outward)];
    }
    // Across the opening first, so as to leave the edge; it is also the likeliest to fail.
    let across = usize::from(section.axes[1].dot(outward).abs() > section.axes[0].dot(outward).abs());
    let mut half = Vec2::ZERO;
    for axis in [across, 1 - across, across] {
        half[axis] = section.recentre(axis, WIDEST).filter(|&half| half > 0.5 * NARROWEST)?;
    }
    if !seen.insert([section.centre * 10.0, normal * 20.0].map(|v| v.round().as_ivec3())) {
        return None;
    }
    let opening = Opening::measure(section, half)?;
    let (kind, depth) = opening.classify()?;
    let section = if sheet { Section { centre: section.centre + normal * lift, ..section } } else { section };
    let section = Section { sheet, ..section.shifted(-depth) };
    let limit = 2.5 * half.length();
    let fan = section.outline(half, RIM_TOLERANCE, |_| limit)?;
    let closed = fan.rim.iter().all(|corner| corner.distance(fan.centre) < 0.99 * limit);
    closed.then(|| Gate { area: fan.area(), fan, kind })
}

/// A closed cross-section of the air, with the open side of its wall in front.
struct Opening<'a> {
    section: Section<'a>,
    /// Each ray's direction, the share of area that it stands for, and how far it goes.
    rays: [(Vec3, f32, f32); RAYS],
    area: f32,
}

impl<'a> Opening<'a> {
    fn measure(section: Section<'a>, half: Vec2) -> Option<Self> {
        let mut rays = [(Vec3::ZERO, 0.0, 0.0); RAYS];
        for (index, ray) in rays.iter_mut().enumerate() {
            let spread = Vec2::from_angle(TAU * (index as f32 + 0.5) / RAYS as f32) * half;
            let (direction, length) = section.vector(spread).normalize_and_length();
            let reach = Some(section.reach(direction, 2.5 * length)).filter(|&reach| reach < 2.5 * length)?;
            *ray = (direction, 0.5 * TAU / RAYS as f32 * half.x * half.y / (length * length), reach);
        }
        Some(Self { section, rays, area: rays.iter().map(|(_, weight, reach)| weight * reach * reach).sum() })
    }

    /// The area of a parallel cross-section, relative to this one.
    fn growth(&self, shift: f32) -> f32 {
        let other = self.section.shifted(shift);
        let area = |&(direction, weight, reach): &(Vec3, f32, f32)| {
            weight * other.thin_reach(other.centre, direction, 2.0 * reach).powi(2)
        };
        self.rays.iter().map(area).sum::<f32>() / self.area
    }

    /// Of the air round the opening in a parallel plane, the share that can go straight on to another plane. It is
    /// small at a door and near 1 beside a pillar, which is what tells them apart. Also, whether it all goes through the
    /// opening itself.
    fn open_share(&self, from: f32, to: f32) -> (f32, bool) {
        const RINGS: usize = 3;
        let (other, through) = (self.section.shifted(from), self.section.normal() * (to - from));
        let (mut open, mut bypass, mut all) = (0.0, 0.0, 1e-6);
        for &(direction, weight, inner) in &self.rays {
            let outer = other.thin_reach(other.centre, direction, 2.0 * inner + 1.0);
            let inner = inner.min(outer);
            all += weight * outer * outer;
            open += weight * inner * inner;
            for ring in (0..RINGS).filter(|_| outer > inner + 0.02) {
                let radius = inner + (outer - inner) * (ring as f32 + 0.5) / RINGS as f32;
                let point = other.centre + direction * radius;
                if other.bvh.is_clear(point, point + through) {
                    bypass += weight * 2.0 * radius * (outer - inner) / RINGS as f32;
                }
            }
        }
        ((open + bypass) / all, bypass < 0.02 * all)
    }

    /// What kind of gate it is, and how far behind the wall's face its portal stands.
    fn classify(&self) -> Option<(Kind, f32)> {
        /// Metres from the wall at which the air to each side is measured: clear of door frames.
        const ASIDE: f32 = 0.25;

        /// A passage has ended where its cross-section has grown by this factor.
        const OPENED: f32 = 1.1;
        /// Open shares: one side of a door is below the first and the other below the second, or both are below the third.
        const DOOR: [f32; 3] = [0.6, 0.92, 0.7];
        /// The open share in front of a passage's mouth is below this.
        const MOUTH: f32 = 0.55;
        /// Both open shares of an arch are below this; a ceiling beam's are above it.
        const ARCH: f32 = 0.87;
        /// Square metres. A larger arch is a rib of a hall.
        const LARGEST_ARCH: f32 = 20.0;
        let Section { bvh, centre, sheet, .. } = self.section;
        let normal = self.section.normal();
        // Less air than this to either side makes it a niche, or the gap under a table.
        let least = if normal.y.abs() > 0.9 { 1.2 } else { 0.6 };
        let behind = bvh.cast(centre, -normal, 4.0).map_or(4.0, |contact| contact.distance);
        if behind < least || bvh.cast(centre, normal, least).is_some() {
            return None;
        }
        let (front, only_way) = self.open_share(ASIDE, -ASIDE);
        if front > DOOR[1] {
            return None;
        }
        let mut passage = sheet.then_some(0.0);
        let mut within = 0.0;
        for depth in [0.1, 0.25, 0.52, 0.8, 1.1, 1.55, LONGEST_PASSAGE + 0.05] {
            if sheet || depth > behind - 0.3 {
                break;
            }
            let growth = self.growth(-depth);
            if growth < 0.8 && depth < 0.6 {
                // A recess round a narrower opening, whose own edges find it.
                return None;
            } else if growth > OPENED {
                let mut beyond = depth;
                for _ in 0..4 {
                    let middle = 0.5 * (within + beyond);
                    *(if self.growth(-middle) > OPENED { &mut beyond } else { &mut within }) = middle;
                }
                passage = Some(within);
                break;
            }
            within = depth;
        }
        if let Some(length) = passage {
            let (back, only_way_back) = self.open_share(-length - ASIDE, ASIDE - length);

            let (low, high) = (front.min(back), front.max(back));
            if low < DOOR[0] && high < DOOR[1] || high < DOOR[2] {
                return Some((Kind::Door, 0.5 * length));
            } else if only_way && only_way_back && high < ARCH && self.area < LARGEST_ARCH && normal.y.abs() < 0.9 {
                return Some((Kind::Arch, 0.5 * length));
            }
        }
        (front < MOUTH && behind > 1.5).then_some((Kind::Mouth, 0.0))
    }
}
