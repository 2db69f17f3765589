//! Times both ray kernels on large batches of each kind of ray: `cargo bench --bench rays [-- LEVEL...]`.

#[path = "common/levels.rs"]
mod levels;

use std::error::Error;

use nextroom::drive::bench::Rate;
use nextroom::drive::busiest_place;
use nextroom::scene::Scene;
use nextroom::trace::{Backend, RayKind, Tracer};

fn main() -> Result<(), Box<dyn Error>> {
    levels::each(time)
}

fn time(name: &str, scene: Scene) -> Result<(), Box<dyn Error>> {
    let acoustics = nextroom::bake::acoustics(scene.level, &mut Tracer::cpu());
    let place = busiest_place(&acoustics);
    println!("{name}: {} triangles; millions of segments a second", acoustics.level.triangles.len());
    println!("{:10}{:>10}{:>10}{:>10}", "by", "the clock", "CPU time", "GPU time");
    let all = rayon::current_num_threads();
    for (backend, threads) in [(Backend::Cpu, 1), (Backend::Cpu, all), (Backend::Gpu, all)] {
        let Ok(mut tracer) = Tracer::new(backend).inspect_err(|error| println!("{error}")) else { continue };
        rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
            for kind in [RayKind::Link, RayKind::Listener, RayKind::Source, RayKind::Echo] {
                let rate = Rate::of_rays(&acoustics, &mut tracer, place, kind);
                let gpu = rate.per_gpu_second.map_or("-".into(), |rate| format!("{:.1}", rate / 1e6));
                let (kind, clock, cpu) = (format!("{kind:?}"), rate.per_second / 1e6, rate.per_cpu_second / 1e6);
                println!("{kind:10}{clock:10.1}{cpu:10.1}{gpu:>10}  {tracer}");
            }
        });
    }
    Ok(())
}
