//! The CPU back end. Each kernel is the twin of the shader of the same name, but where a shader follows one job to its
//! end, a thread here keeps some hundreds in a pool and takes them all one segment further at a time.

mod echoes;
mod images;
mod rays;

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use bytemuck::Zeroable;
use glam::Vec3;
use rayon::prelude::*;

use super::{Batch, Hit, ImageHit, RayKind, Walls, World};
use crate::geometry::{Cast, Contact, Wave};
use crate::memory::prefetch;
use echoes::Echoes;
use images::Images;
use rays::Rays;
pub(crate) use rays::far_side;

/// Jobs that a thread takes at once.
const CHUNK: usize = 32;
/// A thread takes more while it has fewer than this under way. It is several waves' worth, since a wave's last rays
/// are slow, and yet it fits the second-level cache beside the tree.
const POOL: usize = 384;
/// How many jobs ahead a loop asks for the memory that it will need.
const AHEAD: usize = 8;
/// Jobs that are worth waking a thread for.
const LEAST_SHARE: usize = 128;

/// Traces a batch on all the threads of the current pool. No result depends on which thread takes its job.
pub fn trace(world: &World, batch: &mut Batch) {
    let image_order = batch.image_order();
    let Batch { listener, rays, images, hits, image_hits, .. } = batch;
    hits.resize(rays.len(), Hit::zeroed());
    image_hits.resize(images.len(), ImageHit::zeroed());
    let jobs = rays.len() + images.len();
    let threads = jobs.div_ceil(LEAST_SHARE).min(rayon::current_num_threads());
    let pool = POOL.min(jobs.div_ceil(threads.max(1)));
    let ray_jobs = Mutex::new(rays.chunks(CHUNK).zip(hits.chunks_mut(CHUNK)));
    let image_jobs = Mutex::new(images.chunks(CHUNK).zip(image_hits.chunks_mut(CHUNK)));
    (0..threads).into_par_iter().for_each(|_| {
        let mut wave = Wave::default();
        let (mut rays, mut images) = (Rays::new(world), Images::new(&world.walls, listener.position));
        let mut echoes = Echoes::new(&world.walls, *listener, image_order);
        loop {
            while rays.count() + echoes.count() + images.count() < pool {
                if let Some(jobs) = take(&ray_jobs) {
                    for (ray, hit) in jobs {
                        if ray.kind == RayKind::Echo as u32 { echoes.add(ray, hit) } else { rays.add(ray, hit) }
                    }
                } else if let Some(jobs) = take(&image_jobs) {
                    jobs.for_each(|(image, hit)| images.add(image, hit));
                } else {
                    break;
                }
            }
            if rays.count() + echoes.count() + images.count() == 0 {
                return;
            }
            wave.cast(&world.walls.bvh, rays.casts().chain(echoes.casts()).chain(images.casts()));
            rays.step(&mut wave);
            echoes.step();
            images.step();
        }
    });
}

/// The next chunk of jobs, each with the place for its result.
fn take<'a, Job: 'a, Output: 'a>(
    chunks: &Mutex<impl Iterator<Item = (&'a [Job], &'a mut [Output])>>,
) -> Option<impl Iterator<Item = (&'a Job, &'a Cell<Output>)>> {
    let (jobs, results) = chunks.lock().unwrap_or_else(PoisonError::into_inner).next()?;
    Some(jobs.iter().zip(Cell::from_mut(results).as_slice_of_cells()))
}

/// Asks for the face that a ray has met, if there is a ray.
#[inline(always)]
fn prefetch_face(walls: &Walls, cast: Option<&Cast>) {
    let triangle = cast.and_then(Cast::contact).map_or(0, |contact| contact.triangle as usize);
    prefetch(walls.faces.get(triangle..triangle + 1).unwrap_or_default());
}

/// Where a reflected ray starts, and the face's normal on that side. It steps back along the way that it
/// came, which is known to be air; stepping along the normal could cross another wall in a corner.
#[inline(always)]
pub(crate) fn rebound(origin: Vec3, direction: Vec3, contact: Contact, normal: Vec3, clearance: f32) -> (Vec3, Vec3) {
    let along = normal.dot(direction);
    let reach = (contact.distance - clearance / along.abs().max(1e-6)).max(0.0);
    (origin + direction * reach, normal * 1f32.copysign(-along))
}
