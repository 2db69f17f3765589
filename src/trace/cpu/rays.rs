//! Follows one ray to its node.

use bytemuck::Zeroable;
use glam::Vec3;

use super::rebound;
use crate::geometry::sampling::{fraction, hash, lambert};
use crate::trace::records::{
    FAINTEST, Hit, MOST_BOUNCES, MOST_ECHO_ORDER, MOST_ORDER, NOWHERE, Ray, RayKind, THICKEST_WALL,
};
use crate::trace::{Walls, World};
use crate::units::Energy;

#[inline]
pub fn trace(world: &World, ray: &Ray) -> Hit {
    let World { walls, patches, gates } = world;
    let Ray { mut origin, mut direction, mut draw, kind } = *ray;
    let from_source = kind == RayKind::Source as u32;
    let mut last_bounce = if from_source { MOST_ECHO_ORDER } else { MOST_BOUNCES - 8 };
    let mut hit = Hit { energy: Energy::ONE, node: NOWHERE, ..Hit::zeroed() };
    let mut mirrored_only = from_source;
    for bounce in 0..MOST_BOUNCES {
        hit.segments += 1;
        let contact = walls.bvh.cast(origin, direction, f32::MAX);
        let reach = contact.map_or(f32::MAX, |contact| contact.distance);
        if kind == RayKind::Link as u32
            && let Some(crossing) = gates.bvh.cast(origin, direction, reach)
        {
            let gate = &gates.gates[gates.gate_of[crossing.triangle as usize] as usize];
            hit.node = gate.node_at(origin + direction * crossing.distance, direction);
            hit.length += crossing.distance;
            return hit;
        }
        let Some(contact) = contact else { break };
        let face = &walls.faces[contact.triangle as usize];
        let surface = &walls.surfaces[face.surface as usize];
        let normal;
        (origin, normal) = rebound(origin, direction, contact, face.normal, walls.bvh.clearance());
        hit.length += contact.distance;

        let seed = || hash(ray.draw.to_bits() ^ hash(bounce));
        if draw < surface.passing {
            let Some(beyond) = far_side(walls, origin, normal, &mut hit.segments) else { break };
            hit.energy *= surface.transmitted * (1.0 / surface.passing);
            (origin, draw, mirrored_only) = (beyond, fraction(seed()), false);
            // No image or echo goes through a wall, so the cache takes all of a source's sound from here.
            if from_source {
                last_bounce = 0;
            }
            continue;
        }
        draw = (draw - surface.passing) / (1.0 - surface.passing);
        hit.energy *= 1.0 / (1.0 - surface.passing);

        // Where images share the sound, each band's own scattering counts, so that the two add up.
        let by_band = mirrored_only && bounce < MOST_ORDER as u32;
        if draw >= surface.chance && bounce < last_bounce {
            draw = (draw - surface.chance) / (1.0 - surface.chance);
            direction = direction.reflect(normal);
            if by_band {
                hit.energy *= surface.mirrored * (1.0 / (1.0 - surface.chance));
            } else {
                hit.energy *= surface.reflected;
            }
        } else {
            let leaving = if by_band {
                (surface.reflected + surface.mirrored * -1.0) * (1.0 / surface.chance)
            } else {
                surface.reflected
            };
            hit.node = patches.patch_at(&walls.bvh, origin, normal, &mut hit.segments);
            if hit.node != NOWHERE {
                if from_source {
                    hit.energy *= leaving;
                }
                return hit;
            }
            // No patch has this spot, so the ray scatters for real and looks for another.
            let seed = seed();
            direction = lambert(normal, fraction(seed), fraction(hash(seed)));
            draw = fraction(hash(hash(seed)));
            hit.energy *= leaving;
            mirrored_only = false;
        }
        if hit.energy.0.iter().all(|&band| band < FAINTEST) {
            break;
        }
    }
    Hit { energy: Energy::ZERO, ..hit }
}

/// The point behind the wall that `front` is just off: past its other face, if it is a slab. None if that is opaque.
pub(crate) fn far_side(walls: &Walls, front: Vec3, normal: Vec3, segments: &mut u32) -> Option<Vec3> {
    let behind = front - normal * 2.0 * walls.bvh.clearance();
    *segments += 1;
    match walls.bvh.cast(behind, -normal, THICKEST_WALL) {
        None => Some(behind),
        Some(back) => (walls.surface_of(back.triangle).passing > 0.0)
            .then(|| behind - normal * (back.distance + walls.bvh.clearance())),
    }
}
