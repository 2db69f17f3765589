//! Divides the surface in a box into patches, and measures them, by sampling it.
//!
//! Sampling copes with dirty meshes. Doubled faces count once, and buried ones make patches that no sound reaches.

use glam::Vec3;

use super::boxes::SurfaceBox;
use super::links::Emitter;
use crate::geometry::sampling::{Spread, point_on};
use crate::geometry::{Bvh, area_vector};
use crate::trace::{Anchor, MOST_ANCHORS, Walls};

/// Samples on each side of as much surface as one face of the box.
const SAMPLES_PER_FACE: f32 = 20.0;
/// The most on each side in one box, however much is crumpled into it.
const MOST_SAMPLES: f32 = 400.0;

/// Surface that rays treat as one place.
pub struct Patch {
    pub anchor: Anchor,
    /// Its area times the chance that a ray scatters on it.
    pub measure: f32,
    /// Spread over it in proportion to that chance.
    pub emitters: Vec<Emitter>,
    /// Its node in the cache that it was kept from, if it was.
    pub was: Option<u32>,
}

/// A box's patches, in the order in which they claim surface.
pub fn survey(surface: &SurfaceBox, walls: &Walls) -> Vec<Patch> {
    let (mut left, measure_of_each) = sample(surface, walls);
    let mut patches = Vec::new();
    while !left.is_empty() && patches.len() < MOST_ANCHORS {
        let founder = left.remove(most_typical(&left));
        let Some(anchor) = anchor_for(&founder, surface.key.size(), &walls.bvh) else { continue };
        let claimed =
            |sample: &mut Emitter| anchor.faces(sample.normal) && walls.bvh.is_clear(sample.position, anchor.position);
        let emitters: Vec<_> = left.extract_if(.., claimed).chain([founder]).collect();
        patches.push(Patch { anchor, measure: measure_of_each * emitters.len() as f32, emitters, was: None });
    }
    patches
}

/// Points just off both sides of the surface, and the measure that each stands for.
fn sample(surface: &SurfaceBox, walls: &Walls) -> (Vec<Emitter>, f32) {
    let areas = surface.pieces.iter().map(|piece| area_vector(&piece.corners).length());
    let measures: Vec<f32> = areas
        .clone()
        .zip(&surface.pieces)
        .map(|(area, piece)| area * walls.surface_of(piece.triangle).chance)
        .collect();
    let count = (areas.sum::<f32>() / surface.key.size().powi(2) * SAMPLES_PER_FACE).clamp(2.0, MOST_SAMPLES).ceil();
    let step = measures.iter().sum::<f32>() / count;
    let (spread, clearance) = (Spread::new(surface.key.seed()), walls.bvh.clearance());
    let mut samples = Vec::new();
    let (mut taken, mut passed) = (0, 0.0);
    for (piece, measure) in surface.pieces.iter().zip(measures) {
        passed += measure;
        while (taken as f32 + 0.5) * step < passed {
            let [u, v, _] = spread.at(taken);
            let (point, face) = (point_on(piece.corners, u, v), &walls.faces[piece.triangle as usize]);
            for normal in [face.normal, -face.normal] {
                let position = point + normal * clearance;
                // Of several faces in one place, the one that a ray would hit owns it.
                if walls
                    .bvh
                    .cast(position, -normal, 2.0 * clearance)
                    .is_some_and(|contact| contact.triangle == piece.triangle)
                {
                    samples.push(Emitter { position, normal, surface: face.surface });
                }
            }
            taken += 1;
        }
    }
    (samples, step)
}

/// The sample in the middle of the commonest way of facing.
fn most_typical(samples: &[Emitter]) -> usize {
    let alike = |normal: Vec3| samples.iter().enumerate().filter(move |(_, sample)| sample.normal.dot(normal) > 0.9);
    // An odd stride tries both sides of the surface.
    let tried = samples.iter().step_by((samples.len() / 6) | 1).map(|sample| sample.normal);
    let normal = tried.max_by_key(|&normal| alike(normal).count()).unwrap_or_default();
    let middle = alike(normal).map(|(_, sample)| sample.position).sum::<Vec3>() / alike(normal).count() as f32;
    let off_centre = |sample: &Emitter| sample.position.distance_squared(middle);
    alike(normal).min_by(|a, b| off_centre(a.1).total_cmp(&off_centre(b.1))).map_or(0, |(index, _)| index)
}

/// A point in front of a sample, far enough out to see over small steps. None in a crack.
fn anchor_for(founder: &Emitter, size: f32, bvh: &Bvh) -> Option<Anchor> {
    let room = bvh.cast(founder.position, founder.normal, 0.5 * size).map_or(0.5 * size, |contact| contact.distance);
    let position = founder.position + founder.normal * 0.5 * room;
    // An anchor that lay in a thin wall would be seen from both its sides.
    let clear = |axis: Vec3| bvh.is_clear(position - axis * bvh.clearance(), position + axis * bvh.clearance());
    (room > 8.0 * bvh.clearance() && Vec3::AXES.into_iter().all(clear)).then(|| Anchor::new(position, founder.normal))
}
