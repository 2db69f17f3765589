//! What a string loses to the edges that it bends round or passes near.
//!
//! Each edge is a knife edge with a Fresnel parameter: positive at a bend, negative where the string passes clear,
//! and zero as one turns into the other. Distances are taken along the whole string, so that nothing steps when
//! another bend comes or goes.

use std::cell::Cell;
use std::f32::consts::SQRT_2;

use glam::Vec3;

use super::penumbra::over_disc;
use super::probe::{Knot, Probe, length};
use super::strand::{Obstacle, ObstacleKind};
use super::wedge::{STANDOFF, Wedge};
use crate::units::{BAND_CENTRES, Energy, SOUND_SPEED};

/// Metres of clearance past which an edge takes nothing, in any band.
const CLEAR: f32 = 1.0;
/// Metres of it past which one takes nothing from a point source: there the lowest band is at [`ZONE_EDGE`].
const CLEAR_OF_A_POINT: f32 = 0.78;
/// Metres. The lit side's zone is no wider than if the nearer end were this far off, so that however far the ends
/// are, 1 kHz passes whole through the middle of a doorway.
const WIDEST_ZONE: f32 = 1.8;
/// The Fresnel parameter below which a knife edge takes nothing.
const ZONE_EDGE: f32 = -0.79;
/// The most edges, nearest first, that count for one leg.
const MOST_PASSED: usize = 32;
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
/// A string that runs along a face, and doesn't cross its plane, is hardly shadowed by the edge where the face ends.
/// It is compared with the plane this many metres before and after the edge...
const ALONG_FACE: f32 = 2.0;
/// ...and each metre that it stays above counts for this many of clearance, by an opening in a wall and over a fold.
const RELIEF: [f32; 2] = [2.0, 10.0];
/// Metres. A wider gap between two edges is no slit, in any band.
const WIDEST_SLIT: f32 = 1.1;
/// Metres. Edges nearer together than this are one edge, doubled.
const NO_GAP: f32 = 0.002;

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
    /// Where it is nearest to the string.
    point: Vec3,
    /// The unit vector across the string from there into the open.
    side: Vec3,
    /// For an edge that the string passes, the line of sight that would show that it isn't behind a wall.
    sight: Option<[Vec3; 2]>,
}

impl Screen {
    fn is_there(&self, probe: &Probe) -> bool {
        // To an edge that the string all but touches, a ray might start inside it.
        self.sight.is_none_or(|[from, to]| from.distance(to) < 2.0 * STANDOFF || probe.sees(from, to))
    }

    #[inline]
    fn obstacle(&self, probe: &Probe, kind: ObstacleKind, nepers: Energy) -> Obstacle {
        let material = self.wedge.and_then(|wedge| probe.edges.wedges.get(wedge as usize)).map(|wedge| wedge.material);
        Obstacle { kind, point: self.point, material, loss: nepers * 2.0 }
    }

    /// How much deeper it is for the source's rim than for its middle.
    fn blur(&self, probe: &Probe) -> f32 {
        probe.radius.get() * self.scale * self.odds / (1.0 + self.odds)
    }

    fn girth(&self, probe: &Probe) -> f32 {
        self.wedge.map_or(f32::INFINITY, |wedge| probe.edges.girth(wedge, &probe.space.walls.bvh))
    }

    /// How far two edges are one obstacle, from 0 to 1: the squared correlation of the sideways offsets at the
    /// two of the paths that the Fresnel integral sums.
    fn overlap(&self, other: &Self) -> f32 {
        self.odds.min(other.odds) / self.odds.max(other.odds)
    }
}

/// The amplitude behind a half plane, by the approximation in ITU-R P.526, without the ripple on the lit side.
#[inline]
pub(crate) fn knife_edge(parameter: f32) -> f32 {
    let shifted = parameter - 0.1;
    (0.452 / ((shifted * shifted + 1.0).sqrt() + shifted).max(0.1)).min(1.0)
}

/// How far a string whose deepest edge has this depth has left the line through the obstacle, from 0 to 1. Until
/// then, what passes through the obstacle counts as part of the string's own sound.
pub fn parted(depth: f32) -> f32 {
    (2.0 * depth).clamp(0.0, 1.0)
}

/// The share of energy that a taut string keeps, and the depth of its deepest edge. `note` is told of each loss, as
/// it would be on its own.
pub fn diffraction(probe: &Probe, string: &[Knot], mut note: impl FnMut(Obstacle)) -> (Energy, f32) {
    let total = length(string).max(1e-3);
    let bends = bends(string, total);
    // The bends round one rounded or thick corner add up to one deep bend.
    let together =
        |bend: &Screen| bends.iter().map(|other| bend.overlap(other) * other.depth.min(bend.depth)).sum::<f32>();
    let mut screens: Vec<Screen> = bends.iter().map(|bend| Screen { depth: together(bend), ..*bend }).collect();
    let turning: f32 = bends.iter().map(|bend| bend.depth.min(DEEP_BEND)).sum();
    let detail = ((MOST_TURNING - turning) / DEEP_BEND).clamp(0.0, 1.0);
    if detail > 0.0 {
        (0..string.len() - 1).for_each(|leg| passed(probe, string, leg, total, &mut screens));
    }
    if screens.is_empty() {
        return (Energy::ONE, 0.0);
    }
    screens.sort_by(|a, b| b.depth.total_cmp(&a.depth));
    probe.charge(bends.len() * bends.len() + 8 * screens.len());

    let (mut counted, mut loss, mut rays) = (Vec::<Screen>::new(), Energy::ZERO, LIT_RAYS * (string.len() - 1));
    for screen in &screens {
        // Deeper edges on either side have already taken part of this one's loss.
        let at = counted.partition_point(|other| other.odds < screen.odds);
        let neighbours = [at.checked_sub(1).map(|at| &counted[at]), counted.get(at)];
        let share: f32 = neighbours.into_iter().flatten().map(|other| 1.0 - screen.overlap(other)).product();
        if share < LEAST_SHARE
            || screen.sight.is_some()
                && (rays == 0 || (screen.depth + screen.blur(probe)) * per_wavelength(0) < ZONE_EDGE)
        {
            continue;
        }
        rays -= usize::from(screen.sight.is_some());
        if screen.is_there(probe) {
            counted.insert(at, *screen);
            let own = nepers(probe, screen) * if screen.sight.is_some() { share * detail } else { share };
            note(screen.obstacle(probe, ObstacleKind::Edge, own));
            loss += own;
        }
    }
    if let Some((width, side)) = narrowest_slit(probe, &counted, &screens) {
        // Through a slit the amplitude is its width over the root of two, of which one edge has taken a half.
        let own = Energy::from_fn(|band| -(SQRT_2 * width * per_wavelength(band)).clamp(1e-3, 1.0).ln()) * detail;
        note(side.obstacle(probe, ObstacleKind::Slit, own));
        loss += own;
    }
    let deepest = counted.iter().map(|screen| screen.depth).fold(0.0, f32::max);
    let limited = |loss: f32| loss / (1.0 + (loss / MOST_LOSS).powi(4)).sqrt().sqrt();
    (Energy::from_fn(|band| (-2.0 * limited(loss[band])).exp()), deepest)
}

/// The width, in the units of depth, of the narrowest gap between two walls that a string passes through, such as
/// that of a door ajar. Slats and railings don't count, since sound passes all their gaps. One of
/// its two edges comes with it.
fn narrowest_slit(probe: &Probe, counted: &[Screen], all: &[Screen]) -> Option<(f32, Screen)> {
    probe.charge(counted.len() * all.len() / 2);
    let mut slits = Vec::new();
    for (one, other) in counted.iter().flat_map(|one| all.iter().map(move |other| (one, other))) {
        if one.side.dot(other.side) >= 0.0 || one.point.distance_squared(other.point) > WIDEST_SLIT * WIDEST_SLIT {
            continue;
        }
        let (across, gap) = (other.point - one.point).normalize_and_length();
        let Some((a, b)) = one.wedge.zip(other.wedge).map(|(a, b)| (probe.wedge(a), probe.wedge(b))) else { continue };
        // Two edges of one solid face apart, and those of a corner converge.
        let opposed = across.dot(a.out).min(-across.dot(b.out)) > 0.0;
        let facing = 2.0 * across.dot(one.side).min(-across.dot(other.side)).min(a.along.dot(b.along).abs()) - 1.0;
        if opposed && gap > NO_GAP && gap < facing * WIDEST_SLIT {
            let scale = one.scale.max((2.0 / WIDEST_ZONE).sqrt());
            slits.push((gap / facing * scale, one, other));
        }
    }
    slits.retain(|(_, one, other)| one.girth(probe).is_infinite() && other.girth(probe).is_infinite());
    slits.sort_by(|a, b| a.0.total_cmp(&b.0));
    slits.into_iter().take(LIT_RAYS).find(|(.., other)| other.is_there(probe)).map(|(width, one, _)| (width, *one))
}

/// What turns a depth into a band's Fresnel parameter.
#[inline]
fn per_wavelength(band: usize) -> f32 {
    (BAND_CENTRES[band] / SOUND_SPEED).sqrt()
}

/// An edge's loss of amplitude by band. A narrow obstacle hides only a strip of the Fresnel zone, so what passes
/// its far side is added, as is what passes through it.
fn nepers(probe: &Probe, screen: &Screen) -> Energy {
    probe.charge(32);
    let material = screen.wedge.map(|wedge| &probe.space.level.materials[probe.wedge(wedge).material as usize]);
    let (girth, through) = (screen.girth(probe), material.map_or(Energy::ZERO, |material| material.transmission));
    let (far_side, joined) = ((girth * screen.scale - screen.depth).max(screen.depth), 1.0 - parted(screen.depth));
    let blur = screen.blur(probe);
    probe.charge(if blur > 0.0 { 64 } else { 0 });
    // Round a sharp bend the far side isn't a small step aside.
    let far_weight = (girth * screen.scale / screen.depth.max(1e-6)).min(1.0);
    Energy::from_fn(|band| {
        let root = per_wavelength(band);
        let round = over_disc(blur, |deeper| {
            let (near, far) = ((screen.depth + deeper) * root, (far_side - deeper) * root);
            (knife_edge(near) + far_weight * knife_edge(far)).min(1.0).powi(2)
        });
        -0.5 * (round + (1.0 - round) * through[band] * joined).ln()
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
        let Knot { point, air, wedge, .. } = knots[1];
        let side = (inward - outward + (air - point) * 0.01).normalize_or_zero();
        Screen { depth, scale: (2.0 / reach).sqrt(), odds, wedge, point, side, sight: None }
    };
    string.windows(3).map(screen).collect()
}

/// The point some metres along a string, or the nearer end.
fn point_at(string: &[Knot], mut along: f32) -> Vec3 {
    for leg in string.windows(2) {
        let span = leg[0].point.distance(leg[1].point);
        if along < span {
            return leg[0].point.lerp(leg[1].point, along.max(0.0) / span.max(1e-6));
        }
        along -= span;
    }
    string[string.len() - 1].point
}

/// Adds the edges that one of a string's legs passes near.
fn passed(probe: &Probe, string: &[Knot], leg: usize, total: f32, found: &mut Vec<Screen>) {
    let (from, to, before) = (string[leg], string[leg + 1], length(&string[..=leg]));
    let (heading, span) = (to.point - from.point).normalize_and_length();
    let (mut near, radius) = (Vec::new(), Cell::new(if probe.radius.get() > 0.0 { CLEAR } else { CLEAR_OF_A_POINT }));
    let keep_nearest = |near: &mut Vec<(u32, f32, f32, Vec3)>| {
        radius
            .set(near.select_nth_unstable_by_key(MOST_PASSED, |(.., gap)| gap.length_squared().to_bits()).1.3.length());
        near.truncate(MOST_PASSED);
    };
    probe.charge(probe.edges.near(from.point, to.point, &radius, |index, wedge| {
        let (on_leg, on_edge) = nearest(from.point, heading, span, wedge);
        let gap = from.point + heading * on_leg - wedge.point(on_edge);
        if gap.length_squared() < radius.get().powi(2)
            && !wedge.on_rod
            && ![from.wedge, to.wedge].contains(&Some(index))
            && wedge.heights(from.point + heading * on_leg).iter().any(|&height| height >= -STANDOFF)
        {
            near.push((index, on_leg, on_edge, gap));
            if near.len() == MOST_PASSED + MOST_PASSED / 2 {
                keep_nearest(&mut near);
            }
        }
    }));
    if near.len() > MOST_PASSED {
        keep_nearest(&mut near);
    }
    for (index, on_leg, on_edge, gap) in near {
        let (wedge, (reach, odds)) = (probe.wedge(index), zone(before + on_leg, total));
        let depth_at = |clearance: f32| {
            -clearance * (2.0 / reach.min(WIDEST_ZONE)).sqrt() / (1.0 - (clearance / CLEAR).powi(4)).max(1e-3)
        };
        if (depth_at(gap.length()) + probe.radius.get() * (2.0 / reach).sqrt()) * per_wavelength(0) < ZONE_EDGE {
            continue;
        }
        let (point, air) = (wedge.point(on_edge), from.air.lerp(to.air, on_leg / span.max(1e-6)));
        let [a0, a1] = wedge.heights(point_at(string, before + on_leg - ALONG_FACE));
        let [b0, b1] = wedge.heights(point_at(string, before + on_leg + ALONG_FACE));
        let above = [a0.min(b0).max(0.0), a1.min(b1).max(0.0)];
        let flatness = wedge.normals[0].dot(wedge.normals[1]).max(0.0).powi(4);
        // Near an end the zone is narrow, and relief would make its slope too steep.
        let flush =
            wedge.broad_face.map_or(0.0, |face| above[usize::from(face)]) * (reach / WIDEST_ZONE).min(1.0).powi(2);
        let depth = depth_at(gap.length() + RELIEF[0] * flush + RELIEF[1] * flatness * above[0].max(above[1]));
        let (scale, side) = ((2.0 / reach).sqrt(), (gap + wedge.out * 1e-4).normalize_or_zero());
        let sight = Some([air, probe.knot(index, on_edge).air]);
        found.push(Screen { depth, scale, odds, wedge: Some(index), point, side, sight });
    }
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
