//! Foale and Vamplew's task with a program as the player: fly toward where a hidden source is heard from.
//!
//! `cargo run --release --example follow_the_sound -- LEVEL POINTS.json`
//!
//! Which places are joined by air, and by how short a way, is found on a lattice that knows nothing of cells or edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::error::Error;
use std::path::PathBuf;

use clap::Parser;
use glam::{DVec3, IVec3, Vec3};
use nextroom::cells::Cells;
use nextroom::geometry::Bvh;
use nextroom::paths::{DirectMemory, Place, Router, Space};
use nextroom::scene::{LoadOptions, Material, Scene};
use nextroom::simulation::Budget;
use nextroom::trace::Walls;
use rustc_hash::FxHashMap;

/// Metres that the player moves in an update, and keeps free ahead.
const STEP: f32 = 0.1;
const MARGIN: f32 = 0.02;
/// Metres by which it aims to miss an edge.
const BERTH: f32 = 0.12;
/// Degrees by which it may turn aside from what is in its way.
const SWERVES: [f32; 7] = [0.0, 5.0, 12.0, 25.0, 45.0, 65.0, 85.0];
/// Metres from the source at which it is reached, if it is in sight.
const REACHED: f32 = 0.3;
/// The player may take a way this many times the shortest.
const ALLOWED: f32 = 1.3;

#[derive(Parser)]
struct Options {
    /// A mesh or scene file.
    level: PathBuf,
    /// Places in its air, as {"points": [{"pos": [x, y, z]}, ...]}.
    points: PathBuf,
    /// How many of them hide a source, in turn.
    #[arg(long, default_value_t = 10)]
    sources: usize,
    /// How many the player starts from, for each source.
    #[arg(long, default_value_t = 20)]
    starts: usize,
    /// Metres between the lattice's points. It must be less than the narrowest door.
    #[arg(long, default_value_t = 0.6)]
    spacing: f32,
    /// The source gets its share of the budget as if there were this many.
    #[arg(long, default_value_t = 1.0)]
    crowd: f32,
    /// Keeps the level's materials, so that sound passes through walls too. Otherwise they are opaque.
    #[arg(long)]
    transmission: bool,
}

#[derive(serde::Deserialize)]
struct Points {
    points: Vec<Point>,
}

#[derive(serde::Deserialize)]
struct Point {
    pos: DVec3,
}

/// The shortest ways from a source to the points of a lattice that starts at it.
struct Lattice<'a> {
    bvh: &'a Bvh,
    source: Vec3,
    spacing: f32,
    /// Each point's distance, and the point before it.
    reached: FxHashMap<IVec3, (f32, IVec3)>,
}

fn around(point: IVec3) -> impl Iterator<Item = IVec3> {
    (0..27).map(move |index| point + IVec3::new(index % 3, index / 3 % 3, index / 9) - 1)
}

impl<'a> Lattice<'a> {
    fn new(bvh: &'a Bvh, source: Vec3, spacing: f32) -> Self {
        let mut lattice = Self { bvh, source, spacing, reached: FxHashMap::default() };
        lattice.reached.insert(IVec3::ZERO, (0.0, IVec3::ZERO));
        let (mut queue, bounds) = (BinaryHeap::from([Reverse((0, [0; 3]))]), bvh.bounds().grown(spacing));
        while let Some(Reverse((bits, point))) = queue.pop() {
            let (so_far, point) = (f32::from_bits(bits), IVec3::from(point));
            if so_far > lattice.reached[&point].0 {
                continue;
            }
            for next in around(point) {
                let (from, to) = (lattice.position(point), lattice.position(next));
                let length = so_far + from.distance(to);
                // Overshooting keeps the way out of points that lie in a wall.
                if bounds.contains(to)
                    && lattice.reached.get(&next).is_none_or(|known| length < known.0 - 1e-3)
                    && bvh.is_clear(from, from.lerp(to, 1.02))
                {
                    lattice.reached.insert(next, (length, point));
                    queue.push(Reverse((length.to_bits(), next.to_array())));
                }
            }
        }
        lattice
    }

    fn position(&self, point: IVec3) -> Vec3 {
        self.source + point.as_vec3() * self.spacing
    }

    /// The length of the shortest way from a place, with the lattice's zigzags cut.
    fn shortest(&self, start: Vec3) -> Option<f32> {
        let near = around(((start - self.source) / self.spacing).round().as_ivec3());
        let seen =
            near.filter(|point| self.reached.contains_key(point) && self.bvh.is_clear(start, self.position(*point)));
        let first = seen.min_by_key(|point| self.reached[point].0.to_bits())?;
        let points = std::iter::successors(Some(first), |point| (*point != IVec3::ZERO).then(|| self.reached[point].1));
        let way: Vec<Vec3> = [start].into_iter().chain(points.map(|point| self.position(point))).collect();
        let mut least = vec![0.0];
        for (index, &to) in way.iter().enumerate().skip(1) {
            let legs = (0..index).filter(|&from| from + 1 == index || self.bvh.is_clear(way[from], to));
            least.push(legs.map(|from| least[from] + way[from].distance(to)).fold(f32::MAX, f32::min));
        }
        least.pop()
    }
}

/// Twelve directions at some degrees from a heading.
fn cone(heading: Vec3, degrees: f32) -> [Vec3; 12] {
    let tilted = heading.rotate_axis(heading.any_orthonormal_vector(), degrees.to_radians());
    std::array::from_fn(|hour| tilted.rotate_axis(heading, (30.0 * hour as f32).to_radians()))
}

/// Steps toward a heading as one who can feel a metre ahead would: a sound from a door frame means the door.
fn steer(bvh: &Bvh, here: Vec3, heading: Vec3) -> Option<Vec3> {
    let room = |direction: Vec3| bvh.cast(here, direction, 1.0).map_or(1.0, |contact| contact.distance);
    let whiskers = cone(heading, 8.0).map(|whisker| (whisker - heading, room(whisker)));
    let nearest = whiskers.iter().map(|whisker| whisker.1).fold(1.0, f32::min);
    let open: Vec3 = whiskers.iter().map(|&(aside, room)| aside * (room - nearest)).sum();
    let aim =
        (heading + open.reject_from_normalized(heading).normalize_or_zero() * (BERTH / nearest).min(1.5)).normalize();
    SWERVES.into_iter().find_map(|degrees| {
        let most_open = cone(aim, degrees).into_iter().max_by(|&a, &b| room(a).total_cmp(&room(b)));
        most_open.filter(|&direction| room(direction) > STEP + MARGIN)
    })
}

/// Follows a heading. Returns the length of the way, if it reaches the source in twice the shortest.
fn fly(bvh: &Bvh, start: Vec3, source: Vec3, shortest: f32, mut heading: impl FnMut(Vec3) -> Vec3) -> Option<f32> {
    let mut here = start;
    for step in 0..=(2.0 * shortest / STEP) as usize {
        if here.distance(source) < REACHED && bvh.is_clear(here, source) {
            return Some(step as f32 * STEP + here.distance(source));
        }
        here += steer(bvh, here, heading(here).try_normalize()?)? * STEP;
    }
    None
}

fn report(name: &str, ratios: &[Option<f32>]) {
    let mut reached: Vec<f32> = ratios.iter().flatten().copied().collect();
    reached.sort_unstable_by(f32::total_cmp);
    let share = |count: usize| 100.0 * count as f32 / ratios.len() as f32;
    let (direct, median) = (reached.partition_point(|&ratio| ratio <= ALLOWED), reached.get(reached.len() / 2));
    println!(
        "{name}: {:.1} % reached, {:.1} % within {ALLOWED} times the shortest way; median {:.2} times",
        share(reached.len()),
        share(direct),
        median.unwrap_or(&f32::NAN)
    );
}

fn main() -> Result<(), Box<dyn Error>> {
    let (options, mut random) = (Options::parse(), fastrand::Rng::with_seed(1));
    let material = (!options.transmission).then(|| Material::uniform(0.2, 0.5));
    let level = Scene::load(&options.level, &LoadOptions { material, ..LoadOptions::default() })?.level;
    let named = |error: &dyn Error| format!("{}: {error}", options.points.display());
    let text = std::fs::read(&options.points).map_err(|error| named(&error))?;
    let Points { points } = serde_json::from_slice(&text).map_err(|error| named(&error))?;
    let points: Vec<Vec3> = points.iter().map(|point| level.to_local(point.pos)).collect();
    let walls = Walls::new(&level);
    let cells = Cells::find(&level, &walls.bvh);
    let space = Space { level: &level, walls: &walls, cells: &cells };
    let mut router = Router::new(space);
    let place = |position| Place { position, cell: cells.locate(&walls.bvh, position) };

    let (mut propagated, mut panned) = (Vec::new(), Vec::new());
    for &source in random.choose_multiple(&points, options.sources) {
        let lattice = Lattice::new(&walls.bvh, source, options.spacing);
        let hidden = points.iter().filter(|&&start| start != source && !walls.bvh.is_clear(start, source));
        for &start in random.choose_multiple(hidden, options.starts) {
            let Some(shortest) = lattice.shortest(start) else { continue };
            let (mut memory, mut arrivals) = (DirectMemory::default(), Vec::new());
            let loudest = |here| {
                arrivals.clear();
                router.listen(space, place(here));
                router.find(
                    space,
                    place(source),
                    Budget::CPU.direct_rays as f32 / options.crowd,
                    &mut memory,
                    &mut arrivals,
                );
                let loudest = arrivals.iter().max_by(|a, b| a.energy.mean().total_cmp(&b.energy.mean()));
                loudest.map_or(Vec3::ZERO, |arrival| arrival.direction)
            };
            propagated.push(fly(&walls.bvh, start, source, shortest, loudest).map(|gone| gone / shortest));
            panned.push(fly(&walls.bvh, start, source, shortest, |here| source - here).map(|gone| gone / shortest));
        }
    }
    println!("{} hidden pairs are joined by air", propagated.len());
    report("propagated", &propagated);
    report("plain panning", &panned);
    Ok(())
}
