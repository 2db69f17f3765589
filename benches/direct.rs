//! Times the direct sound of a moving crowd on one core, and measures how far its budget leaves it behind.
//!
//! `cargo bench --bench direct -- [LEVEL] [--sources N]`

mod common;
#[path = "common/crowd_options.rs"]
mod crowd_options;

use std::time::Instant;

use clap::Parser;
use common::thread_time;
use crowd_options::Options;
use glam::{Vec3, vec3};
use nextroom::cells::Cells;
use nextroom::paths::{DirectMemory, Place, Router, Space};
use nextroom::scene::{Level, LoadOptions, Material, Scene, SceneError};
use nextroom::simulation::{Budget, UPDATE_RATE};
use nextroom::snapshot::Arrival;
use nextroom::trace::Walls;
use nextroom::units::decibels;

const UPDATES: usize = 1200;
/// Updates over which a crowd of new sources is found.
const ARRIVING: usize = 32;
/// Metres a second: a run and a walk.
const LISTENER_SPEED: f32 = 4.0;
const SOURCE_SPEED: f32 = 1.5;
/// Updates between comparisons with sources that are found afresh.
const COMPARED_EVERY: usize = 40;
/// Decibels, against a source 1 m away, above which a source counts as loud, and as audible.
const THRESHOLDS: [f32; 2] = [-30.0, -50.0];

/// Rooms of 6 x 3 x 6 m, with a doorway at some place in each wall.
fn rooms(side: u8, random: &mut fastrand::Rng) -> Level {
    let size = 6.0 * f32::from(side);
    let mut boxes = vec![([0.0; 3], [size, 3.0, size])];
    for (line, room) in (1..side).flat_map(|line| (0..side).map(move |room| (line, room))) {
        for turned in [false, true] {
            let (across, start) = (6.0 * f32::from(line), 6.0 * f32::from(room));
            let door = start + 0.5 + 4.0 * random.f32();
            let corner = |across, y, along| if turned { [along, y, across] } else { [across, y, along] };
            for (from, to, bottom) in [(start, door, 0.0), (door, door + 1.0, 2.1), (door + 1.0, start + 6.0, 0.0)] {
                boxes.push((corner(across - 0.1, bottom, from), corner(across + 0.1, 3.0, to)));
            }
        }
    }
    Level::from_boxes(&boxes, Material::uniform(0.2, 0.5))
}

/// Goes straight on at head height, and turns at walls.
struct Wanderer {
    place: Place,
    heading: Vec3,
}

impl Wanderer {
    fn step(&mut self, space: Space, speed: f32, random: &mut fastrand::Rng) {
        let bvh = &space.walls.bvh;
        let next = self.place.position + self.heading * (speed / UPDATE_RATE as f32);
        if bvh.is_clear(self.place.position, next + self.heading * 0.3) && bvh.bounds().contains(next) {
            self.place = Place { position: next, cell: space.cells.locate(bvh, next) };
        } else {
            self.heading = Vec3::X.rotate_y(random.f32() * std::f32::consts::TAU);
        }
    }
}

/// The level and the mean direction of some arrivals.
fn summary(arrivals: &[Arrival]) -> (f32, Vec3) {
    let direction: Vec3 = arrivals.iter().map(|arrival| arrival.direction * arrival.energy[3]).sum();
    (decibels(arrivals.iter().map(|arrival| arrival.energy[3]).sum()), direction.normalize_or(Vec3::Y))
}

fn percentiles(mut values: Vec<f32>) -> String {
    values.sort_unstable_by(f32::total_cmp);
    let [median, p90, p99] = [50, 90, 99].map(|at| values.get(values.len() * at / 100).copied().unwrap_or(f32::NAN));
    format!("median {median:.2}, p90 {p90:.2}, p99 {p99:.2} (of {})", values.len())
}

fn main() -> Result<(), SceneError> {
    let (options, mut random) = (Options::parse(), fastrand::Rng::with_seed(1));
    let level = match options.level {
        Some(path) => Scene::load(path, &LoadOptions::default())?.level,
        None => rooms(16, &mut random),
    };
    let walls = Walls::new(&level);
    let cells = Cells::find(&level, &walls.bvh);
    let (space, start) = (Space { level: &level, walls: &walls, cells: &cells }, Instant::now());
    let mut router = Router::new(space);
    println!("{} cells and {} portals, prepared in {:.0?}", cells.cells.len(), cells.portals.len(), start.elapsed());

    // Everyone starts in the level's doorways, so that nobody is stranded outside it.
    let mut starts: Vec<Vec3> = cells.portals.iter().filter(|portal| portal.narrows).map(|door| door.centre).collect();
    if starts.is_empty() {
        starts.extend(cells.cells.iter().map(|cell| cell.centre));
    }
    let mut crowd: Vec<Wanderer> = (0..=options.sources)
        .map(|_| {
            let place = Place { position: starts[random.usize(..starts.len())], cell: None };
            let mut wanderer = Wanderer { place, heading: vec3(0.6, 0.0, 0.8).rotate_y(6.0 * random.f32()) };
            (0..300).for_each(|_| wanderer.step(space, SOURCE_SPEED, &mut random));
            wanderer
        })
        .collect();
    let (listener, sources) = crowd.split_first_mut().expect("there is a listener");
    let mut states: Vec<(DirectMemory, Vec<Arrival>)> = sources.iter().map(|_| Default::default()).collect();
    let (mut times, mut errors) = (Vec::new(), Vec::new());
    for update in 0..=UPDATES {
        listener.step(space, LISTENER_SPEED, &mut random);
        sources.iter_mut().for_each(|source| source.step(space, SOURCE_SPEED, &mut random));
        let start = thread_time();
        router.listen(space, listener.place);
        router.expect(if update == 0 { sources.len() } else { 0 });
        let rate = Budget::CPU.direct_rays as f32 / states.iter().map(|state| state.0.claim()).sum::<f32>();
        for (source, (memory, arrivals)) in sources.iter().zip(&mut states) {
            arrivals.clear();
            router.find(space, source.place, rate * memory.claim(), memory, arrivals);
        }
        times.push((1e3 * (thread_time() - start)) as f32);
        for (source, (_, arrivals)) in sources.iter().zip(&states).filter(|_| (update + 1) % COMPARED_EVERY == 0) {
            if source.place.position.distance(listener.place.position) < 60.0 {
                let mut fresh = Vec::new();
                router.find(space, source.place, f32::MAX, &mut DirectMemory::default(), &mut fresh);
                let [(level, direction), (fresh_level, fresh_direction)] =
                    [arrivals, &fresh].map(|heard| summary(heard));
                let turn = direction.angle_between(fresh_direction).to_degrees();
                errors.push((level.max(fresh_level), [(level - fresh_level).abs(), turn]));
            }
        }
    }
    let heard = states.iter().filter(|state| !state.1.is_empty()).count();
    println!("{heard} of {} sources have a way to the listener", sources.len());
    let arriving: Vec<_> = times.drain(..ARRIVING).collect();
    let (slowest, all) = (arriving.iter().copied().fold(0.0, f32::max), arriving.iter().sum::<f32>());
    println!("the first {ARRIVING} updates, all sources new: the slowest {slowest:.1} ms, all together {all:.1} ms");
    println!("ms an update: mean {:.2}, {}", times.iter().sum::<f32>() / times.len() as f32, percentiles(times));
    for threshold in THRESHOLDS {
        println!("sources within 60 m and over {threshold} dB, against a fresh search:");
        for (index, unit) in ["dB", "degrees"].into_iter().enumerate() {
            let over = errors.iter().filter(|(level, _)| *level > threshold);
            println!("  {unit}: {}", percentiles(over.map(|(_, error)| error[index]).collect()));
        }
    }
    Ok(())
}
