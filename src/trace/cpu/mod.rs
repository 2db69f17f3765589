//! The CPU back end. Each kernel is the twin of the shader of the same name.

mod echoes;
mod images;
mod rays;

use glam::Vec3;
use rayon::prelude::*;

pub(crate) use rays::far_side;

use super::{Batch, Ray, RayKind, World};
use crate::geometry::Contact;

/// Jobs that a thread takes at once: some tens of microseconds of work.
const CHUNK: usize = 64;

/// Traces a batch on all the threads of the current pool.
pub fn trace(world: &World, batch: &mut Batch) {
    let image_order = batch.image_order();
    let Batch { listener, rays, images, hits, image_hits, .. } = batch;
    let trace = |ray: &Ray| {
        if ray.kind == RayKind::Echo as u32 {
            echoes::trace(&world.walls, ray, *listener, image_order)
        } else {
            rays::trace(world, ray)
        }
    };
    rayon::join(
        || rays.par_iter().with_min_len(CHUNK).map(trace).collect_into_vec(hits),
        || {
            images
                .par_iter()
                .with_min_len(CHUNK)
                .map(|image| images::validate(&world.walls, image, listener.position))
                .collect_into_vec(image_hits)
        },
    );
}

/// Where a reflected ray starts, and the face's normal on that side. It steps back along the way that it
/// came, which is known to be air; stepping along the normal could cross another wall in a corner.
#[inline]
pub(crate) fn rebound(origin: Vec3, direction: Vec3, contact: Contact, normal: Vec3, clearance: f32) -> (Vec3, Vec3) {
    let along = normal.dot(direction);
    let reach = (contact.distance - clearance / along.abs().max(1e-6)).max(0.0);
    (origin + direction * reach, if along > 0.0 { -normal } else { normal })
}
