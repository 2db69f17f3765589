//! What a string loses to the edges that it bends round or passes near.
//!
//! Each edge is a knife edge with a Fresnel parameter: positive at a bend, negative where the string passes clear,
//! and zero as one turns into the other. Distances are taken along the whole string, so that nothing steps when
//! another bend comes or goes.

use glam::Vec3;

use super::probe::{Knot, Probe, length};
use super::wedge::{STANDOFF, Wedge};
use crate::units::{BAND_CENTRES, Energy, SOUND_SPEED};

/// Metres of clearance past which an edge takes nothing, in any band.
const CLEAR: f32 = 1.0;
/// Metres. The lit side's zone is no wider than if the nearer end were this far off, so that however far the ends
/// are, 1 kHz passes whole through the middle of a doorway.
const WIDEST_ZONE: f32 = 1.8;
/// The most edges on the lit side that are tested with a ray, for each leg.
const LIT_RAYS: usize = 8;
/// The depth of a bend that takes about 20 dB at 1 kHz.
const DEEP_BEND: f32 = 1.5;
/// A string whose bends are this deep in all is too faint for the edges that it passes to matter. They fade out over
/// the last deep bend before that.
const MOST_TURNING: f32 = 4.0 * DEEP_BEND;
/// An edge that would count for less than this share of its loss is left out.
const LEAST_SHARE: f32 = 0.01;
/// Nepers of amplitude that the loss approaches and never passes, 130 dB, so that far sounds keep a direction.
const MOST_LOSS: f32 = 15.0;
/// How much further from its shadow a string counts as, for each metre that it stays above a nearly flat edge's face.
const FLAT_RELIEF: f32 = 8.0;

/// An edge's effect on a string.
#[derive(Clone, Copy)]
struct Screen {
    /// The Fresnel parameter at a wavelength of 1 m.
    depth: f32,
    /// What a metre across the string adds to that.
    scale: f32,
    /// The length of string before it over the length after it.
    odds: f32,
    wedge: Option<u32>,
}

impl Screen {
    /// How far two edges are one obstacle, from 0 to 1: the squared correlation of the sideways offsets at the
    /// two of the paths that the Fresnel integral sums.
    fn overlap(&self, other: &Self) -> f32 {
        self.odds.min(other.odds) / self.odds.max(other.odds)
    }
}

/// The amplitude behind a half plane, by the approximation in ITU-R P.526, without the ripple on the lit side.
#[inline]
fn knife_edge(parameter: f32) -> f32 {
    let shifted = parameter - 0.1;
    (0.452 / ((shifted * shifted + 1.0).sqrt() + shifted).max(0.1)).min(1.0)
}

/// How far a string whose deepest edge has this depth has left the line through the obstacle, from 0 to 1. Until
/// then, what passes through the obstacle counts as part of the string's own sound.
pub fn parted(depth: f32) -> f32 {
    (2.0 * depth).clamp(0.0, 1.0)
}

/// The share of energy that a taut string keeps, and the depth of its deepest edge.
pub fn diffraction(probe: &Probe, string: &[Knot]) -> (Energy, f32) {
    let total = length(string).max(1e-3);
    let bends = bends(string, total);
    // The bends round one rounded or thick corner add up to one deep bend.
    let together =
        |bend: &Screen| bends.iter().map(|other| bend.overlap(other) * other.depth.min(bend.depth)).sum::<f32>();
    let mut screens: Vec<(Screen, Option<[Vec3; 2]>)> =
        bends.iter().map(|bend| (Screen { depth: together(bend), ..*bend }, None)).collect();
    let turning: f32 = bends.iter().map(|bend| bend.depth.min(DEEP_BEND)).sum();
    let detail = ((MOST_TURNING - turning) / DEEP_BEND).clamp(0.0, 1.0);
    let mut before = 0.0;
    for leg in string.windows(2).filter(|_| detail > 0.0) {
        passed(probe, [leg[0], leg[1]], before, total, &mut screens);
        before += leg[0].point.distance(leg[1].point);
    }
    screens.sort_by(|a, b| b.0.depth.total_cmp(&a.0.depth));
    probe.charge(bends.len() * bends.len() + 4 * screens.len());

    let (mut counted, mut loss, mut rays) = (Vec::<Screen>::new(), Energy::ZERO, LIT_RAYS * (string.len() - 1));
    for (screen, sight) in screens {
        // Deeper edges on either side have already taken part of this one's loss.
        let at = counted.partition_point(|other| other.odds < screen.odds);
        let neighbours = [at.checked_sub(1).map(|at| &counted[at]), counted.get(at)];
        let share: f32 = neighbours.into_iter().flatten().map(|other| 1.0 - screen.overlap(other)).product();
        if share < LEAST_SHARE {
            continue;
        }
        if let Some([from, to]) = sight {
            let Some(left) = rays.checked_sub(1) else { break };
            rays = left;
            // An edge that the leg all but touches is there, and a ray might start inside it.
            if from.distance(to) > 2.0 * STANDOFF && !probe.sees(from, to) {
                continue;
            }
        }
        counted.insert(at, screen);
        loss += nepers(probe, &screen) * if sight.is_some() { share * detail } else { share };
    }
    let deepest = counted.iter().map(|screen| screen.depth).fold(0.0, f32::max);
    let limited = |loss: f32| loss / (1.0 + (loss / MOST_LOSS).powi(4)).sqrt().sqrt();
    (if counted.is_empty() { Energy::ONE } else { Energy::from_fn(|band| (-2.0 * limited(loss[band])).exp()) }, deepest)
}

/// An edge's loss of amplitude by band. A narrow obstacle hides only a strip of the Fresnel zone, so what passes
/// its far side is added, as is what passes through it.
fn nepers(probe: &Probe, screen: &Screen) -> Energy {
    let Probe { space, edges, .. } = probe;
    probe.charge(32);
    let (girth, through) = screen.wedge.map_or((f32::INFINITY, Energy::ZERO), |wedge| {
        let material = probe.wedge(wedge).material;
        (edges.girth(wedge, &space.walls.bvh), space.level.materials[material as usize].transmission)
    });
    let (far_side, joined) = ((girth * screen.scale - screen.depth).max(screen.depth), 1.0 - parted(screen.depth));
    // Round a sharp bend the far side isn't a small step aside.
    let far_weight = (girth * screen.scale / screen.depth.max(1e-6)).min(1.0);
    Energy::from_fn(|band| {
        let root = (BAND_CENTRES[band] / SOUND_SPEED).sqrt();
        let round = (knife_edge(screen.depth * root) + far_weight * knife_edge(far_side * root)).min(1.0);
        -0.5 * (round * round + (1.0 - round * round) * through[band] * joined).ln()
    })
}

/// The harmonic length that sets the size of the Fresnel zone at a place on a string, and the place's odds.
fn zone(before: f32, total: f32) -> (f32, f32) {
    let (before, after) = (before.max(1e-4), (total - before).max(1e-4));
    (before * after / total, before / after)
}

fn bends(string: &[Knot], total: f32) -> Vec<Screen> {
    let mut before = 0.0;
    let screen = |knots: &[Knot]| {
        let (inward, leg) = (knots[1].point - knots[0].point).normalize_and_length();
        let outward = (knots[2].point - knots[1].point).normalize_or(inward);
        before += leg;
        let (reach, odds) = zone(before, total);
        let depth = inward.distance(outward) * (2.0 * reach).sqrt();
        Screen { depth, scale: (2.0 / reach).sqrt(), odds, wedge: knots[1].wedge }
    };
    string.windows(3).map(screen).collect()
}

/// Adds the edges that a leg passes near, each with the line of sight that would show that it is really there.
fn passed(probe: &Probe, [from, to]: [Knot; 2], before: f32, total: f32, found: &mut Vec<(Screen, Option<[Vec3; 2]>)>) {
    let (heading, span) = (to.point - from.point).normalize_and_length();
    let steps = probe.edges.near(from.point, to.point, CLEAR, |index, wedge| {
        let (on_leg, on_edge) = nearest(from.point, heading, span, wedge);
        let point = from.point + heading * on_leg;
        let gap = point.distance_squared(wedge.point(on_edge));
        if gap >= CLEAR * CLEAR || Some(index) == from.wedge || Some(index) == to.wedge {
            return;
        }
        let air = from.air.lerp(to.air, on_leg / span.max(1e-6));
        if wedge.heights(air).iter().all(|&height| height < -STANDOFF) {
            return;
        }
        // Gentle ground casts no shadow on a leg that stays above it.
        let ([a0, a1], [b0, b1]) = (wedge.heights(from.point), wedge.heights(to.point));
        let flatness = wedge.normals[0].dot(wedge.normals[1]).max(0.0).powi(4);
        let clearance = gap.sqrt() + FLAT_RELIEF * flatness * a0.min(b0).max(a1.min(b1)).max(0.0);
        let (reach, odds) = zone(before + on_leg, total);
        let depth = -clearance * (2.0 / reach.min(WIDEST_ZONE)).sqrt() / (1.0 - (clearance / CLEAR).powi(4));
        if clearance < CLEAR && knife_edge(depth * (BAND_CENTRES[0] / SOUND_SPEED).sqrt()) < 1.0 {
            let screen = Screen { depth, scale: (2.0 / reach).sqrt(), odds, wedge: Some(index) };
            found.push((screen, Some([air, probe.knot(index, on_edge).air])));
        }
    });
    probe.charge(steps);
}

/// The places on a leg and on an edge that are nearest to each other.
#[inline]
fn nearest(from: Vec3, heading: Vec3, span: f32, wedge: &Wedge) -> (f32, f32) {
    let (gap, cosine) = (wedge.start - from, heading.dot(wedge.along));
    let (ahead, behind) = (gap.dot(heading), gap.dot(wedge.along));
    let on_leg = ((ahead - cosine * behind) / (1.0 - cosine * cosine).max(1e-6)).max(0.0).min(span);
    let on_edge = (on_leg * cosine - behind).max(0.0).min(wedge.length);
    ((ahead + on_edge * cosine).max(0.0).min(span), on_edge)
}
