//! Times building the tree and the cache, and composing the cache, on one thread:
//! `cargo bench --bench cache [-- LEVEL...]`.

mod common;
#[path = "common/levels.rs"]
mod levels;

use std::error::Error;
use std::sync::Arc;

use common::thread_time;
use nextroom::cache::{Cache, Field};
use nextroom::drive::bench::rays_from;
use nextroom::drive::busiest_place;
use nextroom::scene::Scene;
use nextroom::simulation::Budget;
use nextroom::trace::{Batch, RayKind, Tracer, Walls};

const WALKS: usize = 100;
/// Metres that the listener is taken to move between walks.
const STRIDE: f32 = 0.05;

fn main() -> Result<(), Box<dyn Error>> {
    levels::each(time)
}

/// What some work gives, and its milliseconds.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = thread_time();
    (work(), 1e3 * (thread_time() - start))
}

fn time(name: &str, scene: Scene) -> Result<(), Box<dyn Error>> {
    let acoustics = nextroom::bake::acoustics(scene.level, &mut Tracer::cpu());
    let (level, Budget { listener_rays, hops, .. }) = (&acoustics.level, Budget::CPU);
    let rays = rays_from(&[level.to_local(busiest_place(&acoustics))], RayKind::Listener, listener_rays);
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let (walls, tree) = timed(|| Arc::new(Walls::new(level)));
        let (cache, links) = timed(|| Cache::new(level, walls, &acoustics.cells, &mut Tracer::cpu()));
        let (mut batch, mut field) = (Batch { rays, ..Batch::default() }, Field::new(&cache));
        Tracer::cpu().trace(&cache.world, &mut batch);
        let ((), walks) =
            timed(|| (0..WALKS).for_each(|_| field.compose(&cache, &batch.rays, &batch.hits, STRIDE, hops)));
        let walk = walks / WALKS as f64;
        println!("{name}: the tree in {tree:.0} ms, the cache in {links:.0} ms, a walk of {hops} hops in {walk:.2} ms");
    });
    Ok(())
}
