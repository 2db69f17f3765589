//! Times events against a moving crowd of guards, on one core.
//!
//! `cargo bench --bench hearing -- [LEVEL] [--guards N] [--events N]`

mod common;

use std::error::Error;
use std::path::PathBuf;

use clap::Parser;
use common::thread_time;
use glam::{DVec3, Vec3};
use nextroom::drive::{Walker, busiest_place};
use nextroom::hearing::{Ears, Hearing, Model, Noise, Query, Rules};
use nextroom::scene::{LoadOptions, Material, Scene};
use nextroom::simulation::{Acoustics, PartId, Simulation};
use nextroom::trace::Tracer;

const FRAMES: usize = 30;
const THRESHOLD: f32 = 30.0;
/// Each with its decibels at 1 m.
const SOUNDS: [(&str, f32); 4] = [("footsteps", 55.0), ("speech", 65.0), ("shouts", 80.0), ("shots", 120.0)];
/// Metres above the floor of a guard's ears, and of a sound.
const HEIGHTS: [f32; 2] = [1.6, 0.1];

#[derive(Parser)]
struct Options {
    /// A mesh or scene file.
    #[arg(default_value = "scenes/demo.toml")]
    level: PathBuf,
    #[arg(long, default_value_t = 1000)]
    guards: u32,
    #[arg(long, default_value_t = 100)]
    events: u32,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A place at some height above a floor, anywhere in the level. A floor is a level face with a cell above it, and with no
/// room below it if that cell is open air: guards don't walk on roofs.
fn anywhere(acoustics: &Acoustics, height: f32, random: &mut fastrand::Rng) -> Option<DVec3> {
    let (bvh, cells) = (&acoustics.world.walls.bvh, &acoustics.cells);
    let bounds = bvh.bounds();
    let outdoors = |point: Vec3| cells.locate(bvh, point).map(|cell| cells.cells[cell.0 as usize].outdoors);
    (0..10_000).find_map(|_| {
        let point = bounds.min + bounds.size() * Vec3::new(random.f32(), random.f32(), random.f32());
        let floor = point - Vec3::Y * bvh.cast(point, Vec3::NEG_Y, 3.0)?.distance;
        let roof = outdoors(floor + Vec3::Y)? && bvh.cast(floor - Vec3::Y * 0.5, Vec3::NEG_Y, f32::MAX).is_some();
        (!roof && bvh.is_clear(floor + Vec3::Y * 0.05, floor + Vec3::Y * 1.8))
            .then(|| acoustics.level.to_world(floor + Vec3::Y * height))
    })
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = thread_time();
    (work(), 1e3 * (thread_time() - start))
}

fn run(options: &Options) -> Result<(), Box<dyn Error + Send + Sync>> {
    let (mut random, mut tracer) = (fastrand::Rng::with_seed(1), Tracer::cpu());
    let acoustics = Acoustics::new(Scene::load(&options.level, &LoadOptions::default())?.level, &mut tracer);
    let (model, built) = timed(|| Model::new(&acoustics));
    println!("{:?} in {built:.0} ms", model.size());
    let mut place = |height: f32| anywhere(&acoustics, height, &mut random).ok_or("the level has no floor");

    let (mut hearing, mut walkers) = (Hearing::new(model.into()), Vec::new());
    // With masking, fewer alerts would be given out for the same work.
    hearing.set_rules(Rules { masking_margin: -200.0, ..Rules::default() })?;
    for guard in 0..options.guards {
        let home = place(HEIGHTS[0])?;
        hearing.set_guard(guard, home)?;
        hearing.set_ears(guard, Ears::new(THRESHOLD))?;
        walkers.push(Walker::new(&acoustics, home, guard.into()));
    }
    println!(
        "{} events against {} guards who all move, with thresholds of {THRESHOLD} dB",
        options.events, options.guards
    );
    println!("| Events | Alerts | Median ms | Worst ms |");
    let all = SOUNDS.map(|sound| sound.1);
    for (name, levels) in SOUNDS.iter().map(|(name, level)| (*name, vec![*level])).chain([("all four", all.to_vec())]) {
        let (mut times, mut alerts) = (Vec::new(), 0);
        for _ in 0..FRAMES {
            let places = Vec::from_iter(walkers.iter_mut().map(|walker| walker.step(&acoustics)));
            let event =
                |(tag, &level): (u32, &f32)| place(HEIGHTS[1]).map(|at| Noise::new(at.into(), level).tagged(tag));
            let events = (0..options.events).zip(levels.iter().cycle()).map(event).collect::<Result<Vec<_>, _>>()?;
            let (report, time) = timed(|| {
                (0..).zip(&places).try_for_each(|(guard, &place)| hearing.set_guard(guard, place))?;
                hearing.emit(&events)
            });
            alerts += report?.items.len();
            times.push(time);
        }
        times.sort_by(f64::total_cmp);
        println!("| {name} {levels:?} | {} | {:.2} | {:.2} |", alerts / FRAMES, times[FRAMES / 2], times[FRAMES - 1]);
    }

    for sources in [1, 100] {
        let noises = (0..sources)
            .map(|_| place(HEIGHTS[1]).map(|at| Noise::new(at.into(), 60.0)))
            .collect::<Result<Vec<_>, _>>()?;
        let query = |&noise: &Noise| place(HEIGHTS[0]).map(|at| Query { listener: at.into(), noise });
        let queries = noises.iter().cycle().take(1000).map(query).collect::<Result<Vec<_>, _>>()?;
        let (report, time) = timed(|| hearing.query(&queries));
        println!("{} queries of {sources} sources: {time:.2} ms", report?.items.len());
    }

    let (middle, solid) = (acoustics.level.to_local(busiest_place(&acoustics)), Material::named("door_solid")?);
    let doorways = acoustics.cells.portals.iter().filter(|portal| portal.narrows).map(|portal| portal.centre);
    let nearest = doorways.min_by(|a, b| a.distance(middle).total_cmp(&b.distance(middle)));
    if let Some(door) = nearest.and_then(|centre| acoustics.door_at(acoustics.level.to_world(centre), solid)) {
        let mut simulation = Simulation::new(acoustics, tracer);
        simulation.set_door(PartId(0), &door, 0.0)?;
        simulation.finish_editing();
        println!("following a door that shuts: {:.0} ms", timed(|| hearing.follow(simulation.acoustics())).1);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let options = Options::parse();
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| run(&options))
}
