//! Follows one ray to its node.

use bytemuck::Zeroable;

use super::rebound;
use crate::geometry::sampling::{fraction, hash, lambert};
use crate::trace::World;
use crate::trace::records::{FAINTEST, Hit, MOST_BOUNCES, MOST_ECHO_ORDER, MOST_ORDER, NOWHERE, Ray, RayKind};
use crate::units::Energy;

#[inline]
pub fn trace(world: &World, ray: &Ray) -> Hit {
    let World { walls, patches, gates } = world;
    let Ray { mut origin, mut direction, mut draw, kind } = *ray;
    let from_source = kind == RayKind::Source as u32;
    let last_bounce = if from_source { MOST_ECHO_ORDER } else { MOST_BOUNCES - 8 };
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
            let seed = hash(ray.draw.to_bits() ^ hash(bounce));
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
