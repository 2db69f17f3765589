//! What design adds to an update of a moving crowd on one core, and what an explanation takes.
//!
//! `cargo bench --bench design -- [LEVEL] [--sources N]`

mod common;
#[path = "common/crowd_options.rs"]
mod crowd_options;

use std::error::Error;

use clap::Parser;
use common::thread_time;
use crowd_options::Options;
use glam::{DVec3, Quat};
use nextroom::design::{CellDesign, Compression, Curve, PortalDesign, Scope, SoundDesign};
use nextroom::drive::{Crowd, Walker, busiest_place};
use nextroom::scene::{LoadOptions, Scene};
use nextroom::simulation::{Acoustics, ListenerId, Simulation};
use nextroom::snapshot::SourceId;
use nextroom::trace::Tracer;

const UPDATES: usize = 100;
/// How many of the nearest cells and portals are designed, and how many sources become ambiences.
const PLACES: usize = 32;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

struct Run {
    simulation: Simulation,
    listener: Walker,
    crowd: Crowd,
}

impl Run {
    fn time(&mut self, what: &str) -> Outcome {
        let Self { simulation, listener, crowd } = self;
        let mut times = Vec::new();
        for _ in 0..UPDATES {
            simulation.set_listener(listener.step(simulation.acoustics()), Quat::IDENTITY)?;
            for (id, walker) in (0..).zip(&mut crowd.0) {
                simulation.set_source(SourceId(id), walker.step(simulation.acoustics()))?;
            }
            simulation.update();
            times.push(1e3 * simulation.statistics().designing.as_secs_f64());
        }
        let first = times[0];
        times.sort_by(f64::total_cmp);
        println!("{what}: median {:.3} ms, and {first:.3} ms in the first update", times[UPDATES / 2]);
        Ok(())
    }
}

fn nearest(mut places: Vec<DVec3>, to: DVec3) -> impl Iterator<Item = DVec3> {
    places.sort_by(|a, b| a.distance(to).total_cmp(&b.distance(to)));
    places.into_iter().take(PLACES)
}

fn measure(options: Options) -> Outcome {
    let scene = options.level.map_or_else(|| Ok(Scene::demo()), |path| Scene::load(path, &LoadOptions::default()))?;
    let acoustics = Acoustics::new(scene.level, &mut Tracer::cpu());
    let (Acoustics { level, cells, .. }, middle) = (acoustics.clone(), busiest_place(&acoustics));
    let (listener, crowd) = (Walker::new(&acoustics, middle, 1), Crowd::new(&acoustics, middle, options.sources));
    let mut run = Run { simulation: Simulation::new(acoustics, Tracer::cpu()), listener, crowd };
    run.time("nothing designed")?;

    let curve = Some(Curve::Rolloff { near: 2.0, rolloff: 4.5, far: Some(80.0) });
    let usual = SoundDesign { curve, late: Some(-3.0), cutoff: Some(-80.0), ..SoundDesign::default() };
    run.simulation.design_sound(Scope::All, usual.clone())?;
    run.time("a curve, a gain and a cut-off for all")?;

    let compression = Some(Compression { ratio: 2.0, ..Compression::default() });
    let all = SoundDesign { occlusion: Some(0.7), diffraction: Some(0.7), compression, ..usual };
    run.simulation.design_sound(Scope::All, all)?;
    run.time("with occlusion, diffraction and compression too")?;

    for place in nearest(cells.cells.iter().map(|cell| level.to_world(cell.centre)).collect(), middle) {
        run.simulation.design_cell(place, Some(CellDesign { wet: -3.0, decay: 1.5, ..CellDesign::default() }))?;
    }
    let doorways = cells.portals.iter().filter(|portal| portal.narrows);
    for place in nearest(doorways.map(|portal| level.to_world(portal.centre)).collect(), middle) {
        // One that leads from a room back into the same is no doorway.
        let _ = run.simulation.design_portal(place, Some(PortalDesign { gain: -3.0, ..PortalDesign::default() }));
    }
    for source in 0..PLACES.min(options.sources) as u32 {
        run.simulation
            .design_sound(Scope::Source(source), SoundDesign { ambience: Some(true), ..Default::default() })?;
    }
    run.time(&format!("with {PLACES} cells, portals and ambiences too"))?;

    let start = thread_time();
    let explained =
        (0..options.sources as u32).filter_map(|id| run.simulation.explain(SourceId(id), ListenerId::FIRST));
    let explained: Vec<_> = explained.collect();
    println!("explaining a live source: mean {:.3} ms", 1e3 * (thread_time() - start) / explained.len() as f64);
    let (place, start) = (explained.last().map_or(middle, |last| last.position.into()), thread_time());
    let explainer = run.simulation.explainer();
    let handed_over = thread_time();
    explainer.explain(place, middle, None)?;
    let [own, other] = [handed_over - start, thread_time() - handed_over].map(|seconds| 1e3 * seconds);
    println!("explaining two places: {own:.3} ms between updates, and {other:.0} ms on another thread");
    Ok(())
}

fn main() -> Outcome {
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| measure(Options::parse()))
}
