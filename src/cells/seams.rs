//! Fits portals where cells meet without a gate: seams between tiles, and holes that lie in no wall's plane.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use glam::{Vec2, Vec3};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHasher};

use super::air::Air;
use super::changes::Changes;
use super::fan::Fan;
use super::gates::{Gates, RIM_TOLERANCE};
use super::joints::Probe;
use super::regions::Region;
use super::section::Section;
use crate::geometry::{Bounds, Bvh};

/// Square metres. A smaller hole is a leak, not a portal.
const LEAST_AREA: f32 = 0.1;
/// How closely a seam's rim follows the ground, as a share of the seam's size.
const SEAM_TOLERANCE: f32 = 0.004;
/// Where one portal of a seam leaves a shadow of less than this share of its area, the shadow gets no portal.
const LEAST_SHADOW: f32 = 0.05;
/// Metres by which a hole's rim may reach past the links through it.
const SLACK: f32 = 0.6;

/// Joints between two cells that lie together.
struct Seam {
    cells: [u32; 2],
    /// The axis of the tile's face that it lies in, if it does.
    axis: Option<usize>,
    flow: Vec3,
    bounds: Bounds,
    probes: Vec<Probe>,
}

/// A fitted portal, facing the way of its seam's flow, and whether walls close it all round.
type Fitted = (Fan, bool);

/// The portals of each seam, by a hash of what they were fitted from.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Seams(FxHashMap<u64, Arc<[Fitted]>>);

impl Seams {
    /// Also returns each portal with its cells, and whether it narrows.
    pub fn updated(
        &self,
        (air, region_of, regions): (&Air, &[Option<u32>], &[Region]),
        gates: &Gates,
        bvh: &Bvh,
        changes: &Changes,
    ) -> (Self, Vec<([u32; 2], Fitted)>) {
        let fitted: Vec<_> = (collect(air, region_of, regions).into_par_iter())
            .map(|seam| {
                let reach = seam.bounds.grown(2.0 * SLACK);
                let near = gates.near(reach);
                let mut hasher = FxHasher::default();
                let points = [seam.flow, seam.bounds.min, seam.bounds.max].into_iter();
                let points = points.chain(seam.probes.iter().map(|probe| probe.position + f32::from(probe.depth)));
                (points.chain(near.iter().map(|gate| gate.fan.centre)))
                    .for_each(|point| (point.to_array().map(f32::to_bits), seam.axis).hash(&mut hasher));
                let (hash, cells) = (hasher.finish(), seam.cells);
                let known = self.0.get(&hash).filter(|_| !changes.touch(reach)).cloned();
                (
                    hash,
                    cells,
                    known.unwrap_or_else(|| fit(seam, near.iter().map(|gate| &gate.fan).collect(), bvh).into()),
                )
            })
            .collect();
        let mut portals: Vec<([u32; 2], Fitted)> = Vec::new();
        let mut by_cell: Vec<Vec<usize>> = vec![Vec::new(); regions.len()];
        for (_, cells, fans) in &fitted {
            for (fan, closed) in fans.iter() {
                let clashes = |other: &Fan| fan.clashes(other, 0.3, |a, b| bvh.is_clear(a, b));
                let mut earlier = cells.iter().flat_map(|&cell| &by_cell[cell as usize]).map(|&index| &portals[index]);
                let narrows = *closed && !gates.near(fan.bounds.grown(0.3)).iter().any(|gate| clashes(&gate.fan));
                let clash = earlier.find(|(_, (other, _))| narrows && clashes(other));
                if clash.is_some_and(|(others, _)| others == cells) {
                    continue;
                }
                let narrows = narrows && clash.is_none();
                if narrows {
                    cells.iter().for_each(|&cell| by_cell[cell as usize].push(portals.len()));
                }
                portals.push((*cells, (fan.clone(), narrows)));
            }
        }
        (Self(fitted.into_iter().map(|(hash, _, fans)| (hash, fans)).collect()), portals)
    }
}

fn collect(air: &Air, region_of: &[Option<u32>], regions: &[Region]) -> Vec<Seam> {
    let mut by_pair: FxHashMap<[u32; 2], Vec<Seam>> = FxHashMap::default();
    for (pieces, joint) in air.joints() {
        let [Some(a), Some(b)] = pieces.map(|piece| region_of[piece as usize]) else { continue };
        if a == b {
            continue;
        }
        let (cells, flow) = if a < b { ([a, b], joint.flow) } else { ([b, a], -joint.flow) };
        let tiles = regions[a as usize].space == regions[b as usize].space;
        let axis = joint.face.filter(|_| tiles).map(|face| face as usize / 2);
        let seams = by_pair.entry(cells).or_default();
        let belongs = |seam: &&mut Seam| {
            let together = match axis {
                Some(axis) => (seam.bounds.min[axis] - joint.bounds.min[axis]).abs() < 0.1,
                None => seam.bounds.grown(0.1).overlaps(joint.bounds),
            };
            seam.axis == axis && together && seam.flow.dot(flow) > 0.5 * seam.flow.length() * flow.length()
        };
        if let Some(seam) = seams.iter_mut().find(belongs) {
            (seam.flow, seam.bounds) = (seam.flow + flow, seam.bounds.union(joint.bounds));
            seam.probes.extend(&joint.probes);
        } else {
            seams.push(Seam { cells, axis, flow, bounds: joint.bounds, probes: joint.probes.clone() });
        }
    }
    let mut seams: Vec<Seam> = by_pair.into_values().flatten().collect();
    seams.sort_by_key(|seam| seam.cells);
    seams
}

/// Covers a seam with fans, each traced from the most open probe that is left.
fn fit(mut seam: Seam, gates: Vec<&Fan>, bvh: &Bvh) -> Vec<Fitted> {
    let middle = seam.bounds.centre();
    seam.probes.sort_by_key(|probe| (std::cmp::Reverse(probe.depth), probe.position.distance(middle).to_bits()));
    let size = seam.bounds.size().max_element();
    let (clip, tolerance, apart) = match seam.axis {
        Some(_) => (seam.bounds, (SEAM_TOLERANCE * size).max(RIM_TOLERANCE), 0.1),
        None => (seam.bounds.grown(SLACK), RIM_TOLERANCE, 1.0),
    };
    // Those too small to keep stay here, so that their probes aren't tried again.
    let mut fans: Vec<(Fan, bool, bool)> = Vec::new();
    for probe in &seam.probes {
        let point = probe.position;
        if fans.iter().any(|(fan, ..)| (point - fan.centre).dot(fan.normal).abs() < apart && fan.covers(point)) {
            continue;
        }
        let to_clip = |origin: Vec3, direction: Vec3| {
            let exit = (Vec3::select(direction.cmpgt(Vec3::ZERO), clip.max, clip.min) - origin) / direction;
            Vec3::select(direction.abs().cmpgt(Vec3::splat(1e-4)), exit, Vec3::MAX).min_element().max(0.0)
        };
        let limit = |origin: Vec3, direction: Vec3| {
            let reach = to_clip(origin, direction);
            let kept =
                fans.iter().filter(|(fan, _, kept)| *kept && (origin - fan.centre).dot(fan.normal).abs() < apart);
            let crossed =
                gates.iter().filter_map(|gate| Some(reach * gate.crossing(origin, origin + direction * reach)?));
            crossed.chain(kept.map(|(fan, ..)| fan.rim_distance(origin, direction))).fold(reach, f32::min)
        };
        let flow = seam.flow.normalize_or(Vec3::Y);
        let mut section = match seam.axis {
            Some(_) => Section::facing(bvh, point, flow, false),
            None => tightest(bvh, point, flow, size + SLACK),
        };
        let mut aspect = Vec2::ONE;
        for axis in [1, 0] {
            let [ahead, behind] = [1.0, -1.0].map(|sense| {
                let direction = section.axes[axis] * sense;
                section.reach(direction, limit(section.centre, direction))
            });
            section.centre += section.axes[axis] * 0.5 * (ahead - behind);
            aspect[axis] = (ahead + behind).max(0.05);
        }
        let centre = section.centre;
        let Some(fan) = section.outline(aspect, tolerance, |direction| limit(centre, direction)) else { continue };
        let closed = seam.axis.is_none() && fan.rim.iter().all(|&corner| clip.grown(-0.02).contains(corner));
        let is_shadow = |(other, _, kept): &(Fan, bool, bool)| {
            *kept
                && fan.area() < LEAST_SHADOW * other.area()
                && fan.rim.iter().any(|&corner| other.covers(corner.move_towards(centre, -2.0 * tolerance)))
        };
        let kept = fan.area() > LEAST_AREA && !fans.iter().any(is_shadow);
        fans.push((fan, closed, kept));
    }
    fans.into_iter().filter(|(.., kept)| *kept).map(|(fan, closed, _)| (fan, closed)).collect()
}

/// The smallest cross-section through a hole, among planes that face roughly along the flow.
fn tightest(bvh: &Bvh, point: Vec3, flow: Vec3, reach: f32) -> Section<'_> {
    let turns = (0..16).map(|turn| Vec3::X.rotate_y(turn as f32 * std::f32::consts::TAU / 16.0));
    let normals = turns.chain([Vec3::Y, Vec3::NEG_Y, flow]).filter(|normal| normal.dot(flow) > 0.6);
    let area = |section: &Section| {
        let ray = |turn: i32| section.vector(Vec2::from_angle(turn as f32 * std::f32::consts::TAU / 12.0));
        (0..12).map(|turn| section.thin_reach(section.centre, ray(turn), reach).powi(2)).sum::<f32>()
    };
    // The hole may be anywhere along its link, and its wall may have no thickness.
    let trials =
        normals.flat_map(|normal| [0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5].map(|step| (normal, step as f32 * 0.05)));
    let trials = trials.filter(|&(normal, shift)| shift == 0.0 || bvh.is_clear(point, point + normal * shift));
    let sheet = reach < 3.0;
    let trials = trials.filter(|&(normal, shift)| shift == 0.0 || sheet && normal == flow);
    let trials = trials.map(|(normal, shift)| Section::facing(bvh, point + normal * shift, normal, sheet));
    let best = trials.map(|section| (area(&section), section)).min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(Section::facing(bvh, point, flow, false), |(_, section)| section)
}
