//! Follows a source's ray from mirror to mirror. Up to the images' order it suggests images. Past that
//! it scores where it passes the listener, which is how a corridor gets its flutter.

use bytemuck::Zeroable;

use super::rebound;
use crate::geometry::sampling::{fraction, hash};
use crate::trace::records::{
    CONE_RADIUS, CONE_SLOPE, Hit, LEAST_UNSCATTERED, MOST_ECHO_ORDER, MOST_ORDER, NOWHERE, Ray,
};
use crate::trace::{Receiver, Walls};
use crate::units::Energy;

#[inline]
pub fn trace(walls: &Walls, ray: &Ray, listener: Receiver, image_order: u32) -> Hit {
    let Ray { mut origin, mut direction, .. } = *ray;
    let mut hit = Hit { node: NOWHERE, ..Hit::zeroed() };
    let (mut energy, mut length, mut unscattered, mut scored) = (Energy::ONE, 0.0, 1.0, 0.0);
    for order in 0..=MOST_ECHO_ORDER {
        hit.segments += 1;
        let contact = walls.bvh.cast(origin, direction, f32::MAX);
        let along = direction.dot(listener.position - origin);
        let within = along.clamp(0.0, contact.map_or(f32::MAX, |contact| contact.distance));
        let nearest = origin + direction * within;
        let miss = nearest.distance(listener.position);
        if order > image_order {
            if within == along && miss < listener.radius && walls.bvh.is_clear(nearest, listener.position) {
                // One record stands for all of a ray's passes, at the delay of one drawn by its share.
                let share = energy[3] + 1e-12;
                (hit.node, hit.energy, scored) = (0, hit.energy + energy, scored + share);
                if fraction(hash(ray.draw.to_bits() ^ hash(order))) * scored <= share {
                    hit.length = length + along;
                }
            }
        } else if order > 0 && miss < CONE_RADIUS + CONE_SLOPE * (length + within) {
            hit.suggested |= 1 << (order - 1);
        }
        let Some(contact) = contact else { break };
        let face = &walls.faces[contact.triangle as usize];
        let surface = &walls.surfaces[face.surface as usize];
        unscattered *= 1.0 - surface.chance;
        if unscattered < LEAST_UNSCATTERED {
            break;
        }
        if order < MOST_ORDER as u32 {
            energy *= surface.mirrored;
            hit.mirrors[order as usize] = contact.triangle;
        } else {
            energy *= surface.reflected * (1.0 - surface.chance);
        }
        let normal;
        (origin, normal) = rebound(origin, direction, contact, face.normal, walls.bvh.clearance());
        (direction, length) = (direction.reflect(normal), length + contact.distance);
    }
    hit
}
