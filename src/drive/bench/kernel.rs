//! Times a ray kernel on its own, with large batches of incoherent rays.

use std::time::{Duration, Instant};

use glam::{DVec3, Vec3};
use serde::Serialize;

use super::usage::process_time;
use crate::drive::Crowd;
use crate::geometry::sampling::any_direction;
use crate::simulation::Acoustics;
use crate::trace::{Backend, Batch, Ray, RayKind, Receiver, Tracer};

/// Rays start from the places of this many walkers, in turn.
const ORIGINS: usize = 256;
/// Batches that are traced, of which the best counts. A GPU takes a few to find its size of dispatch.
const ROUNDS: usize = 5;

/// A kernel's speed, in ray segments a second. A segment is one cast at the walls, with all that is done at its end.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Rate {
    /// By the clock, with a GPU's transfers.
    pub per_second: f64,
    /// By the processor time of all threads, which other programs hardly disturb.
    pub per_cpu_second: f64,
    /// By the GPU's timestamps.
    pub per_gpu_second: Option<f64>,
}

/// Rays in random directions, from each origin in turn. The same arguments give the same rays.
pub fn rays_from(origins: &[Vec3], kind: RayKind, count: usize) -> Vec<Ray> {
    let mut random = fastrand::Rng::with_seed(0);
    let ray = |&origin| Ray {
        origin,
        kind: kind as u32,
        direction: any_direction(random.f32(), random.f32()),
        draw: random.f32(),
    };
    origins.iter().cycle().take(count).map(ray).collect()
}

impl Rate {
    /// On the threads of the current pool, for rays of one kind from all over a crowd round a place.
    pub fn of_rays(acoustics: &Acoustics, tracer: &mut Tracer, place: DVec3, kind: RayKind) -> Self {
        let count = match tracer.backend() {
            _ if tracer.is_hardware() => 1 << 21,
            Backend::Gpu => 1 << 12,
            _ => rayon::current_num_threads() << 15,
        };
        let mut walkers = Crowd::new(acoustics, place, ORIGINS).0;
        let origins: Vec<_> =
            walkers.iter_mut().map(|walker| acoustics.level.to_local(walker.step(acoustics))).collect();
        let rays = rays_from(&origins, kind, count);
        let listener = Receiver::new(&acoustics.world.walls.bvh, acoustics.level.to_local(place));
        let mut batch = Batch { listener, rays, ..Batch::default() };
        (0..ROUNDS).fold(Self::default(), |best, _| {
            let (cpu_start, start) = (process_time(), Instant::now());
            tracer.trace(&acoustics.world, &mut batch);
            let (time, cpu_time, segments) = (start.elapsed(), process_time() - cpu_start, batch.segments() as f64);
            // A clock that is too coarse to see the batch gives no rate.
            let rate = |time: Duration| if time.is_zero() { 0.0 } else { segments / time.as_secs_f64() };
            Self {
                per_second: best.per_second.max(rate(time)),
                per_cpu_second: best.per_cpu_second.max(rate(cpu_time)),
                per_gpu_second: tracer
                    .last_gpu_time()
                    .map(rate)
                    .into_iter()
                    .chain(best.per_gpu_second)
                    .reduce(f64::max),
            }
        })
    }
}
