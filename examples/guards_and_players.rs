//! Compares what a guard hears with what is rendered to a player who stands in the same place.
//!
//! `cargo run --release --example guards_and_players -- LEVEL POINTS.json [--shut SHARE]`
//!
//! A pair counts if either of the two has it above the floor, so sounds that the guard misses or imagines count too.

use std::error::Error;
use std::ops::Range;
use std::path::PathBuf;

use clap::Parser;
use glam::{DVec3, Quat};
use nextroom::drive::impulse_responses;
use nextroom::hearing::{Ears, Hearing, Model, Noise, SILENCE};
use nextroom::measure::Echogram;
use nextroom::render::{Layout, Settings};
use nextroom::scene::{LoadOptions, Material, Scene};
use nextroom::simulation::{Acoustics, PartId, Simulation};
use nextroom::snapshot::Heard;
use nextroom::trace::Tracer;
use nextroom::units::{BANDS, Energy, SAMPLE_RATE, decibels};
use serde::{Deserialize, Serialize};

/// Decibels, against a source 1 m away, down to which pairs are counted.
const FLOORS: [f32; 2] = [-40.0, -60.0];
/// Decibels. A source that the simulation finds quieter after a few updates is dropped, and counts at that level.
const DROPPED: f32 = -70.0;
/// Updates before that, for the listener to settle, and for each group of sources.
const UPDATES: [usize; 3] = [15, 45, 20];
/// Sources that sound at once. In a larger crowd each gets fewer rays, and the player's own level is noisier.
const GROUP: usize = 24;
/// Decibels under a floor that the guard's threshold is: it may not miss a sound that is on the floor.
const SLACK: f32 = 3.0;
/// Of each rendered response.
const SECONDS: f32 = 1.5;

#[derive(Parser)]
struct Options {
    /// A mesh or scene file.
    level: PathBuf,
    /// Places in its air, and boxes round its doorways: {"points": [{"pos"}], "doors" or "portals": [{"min", "max"}]}.
    points: PathBuf,
    /// How many of the places are listened from. Every other place is a source.
    #[arg(long, default_value_t = 12)]
    listeners: usize,
    /// The share of the doorways that get a shut solid door.
    #[arg(long, default_value_t = 0.0)]
    shut: f32,
    /// Decides the listeners and the doors.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Takes the rendered levels from this file if it exists, and else writes them to it.
    #[arg(long)]
    rendered: Option<PathBuf>,
    /// Takes the player's levels from the simulation, without rendering them, which is quicker.
    #[arg(long)]
    unrendered: bool,
    /// Prints each pair to standard error: its places, then the rendered level and the guard's.
    #[arg(long)]
    pairs: bool,
}

#[derive(Deserialize)]
struct Points {
    points: Vec<Point>,
    #[serde(default)]
    doors: Vec<Doorway>,
    #[serde(default)]
    portals: Vec<Doorway>,
}

#[derive(Deserialize)]
struct Point {
    pos: DVec3,
}

#[derive(Deserialize)]
struct Doorway {
    min: DVec3,
    max: DVec3,
}

#[derive(Serialize, Deserialize)]
struct Pair {
    listener: DVec3,
    source: DVec3,
    rendered: [f32; BANDS],
}

fn simulated(heard: &Heard) -> Energy {
    let arrivals = heard.arrivals.iter().map(|arrival| arrival.energy);
    arrivals.chain(heard.reverberation.envelope).fold(Energy::ZERO, |sum, energy| sum + energy)
}

fn render(
    simulation: &mut Simulation,
    listener: DVec3,
    sources: &[DVec3],
    unrendered: bool,
) -> Result<Vec<Pair>, Box<dyn Error>> {
    let mut listen = |sources: &[DVec3], updates: usize| {
        simulation.place(listener, sources)?;
        (0..updates).for_each(|_| _ = simulation.update());
        let heard = simulation.snapshot().sources.clone();
        heard.iter().for_each(|heard| _ = simulation.remove_source(heard.source));
        Ok::<_, Box<dyn Error>>(heard)
    };
    let pair = |source: DVec3, energy: Energy| Pair { listener, source, rendered: energy.bands() };
    let (mut pairs, mut audible) = (Vec::new(), Vec::new());
    for (&source, energy) in sources.iter().zip(listen(sources, UPDATES[0])?.iter().map(simulated)) {
        if decibels(energy.mean()) < DROPPED { pairs.push(pair(source, energy)) } else { audible.push(source) }
    }
    listen(&[], UPDATES[1])?;
    for group in audible.chunks(GROUP) {
        let (heard, settings) = (listen(group, UPDATES[2])?, Settings { layout: Layout::Omni, ..Settings::default() });
        let measured = |response: Vec<f32>| {
            Echogram::of_response(response).steps.into_iter().fold(Energy::ZERO, |sum, step| sum + step)
        };
        let energies: Vec<_> = match unrendered {
            true => heard.iter().map(simulated).collect(),
            false => impulse_responses(&heard, Quat::IDENTITY, &settings, (SECONDS * SAMPLE_RATE as f32) as usize)?
                .into_iter()
                .map(measured)
                .collect(),
        };
        pairs.extend(group.iter().zip(energies).map(|(&source, energy)| pair(source, energy)));
    }
    Ok(pairs)
}

/// What a guard with a threshold just under a floor is told of each pair, for pink noise in some bands.
fn guard_levels(
    hearing: &mut Hearing,
    pairs: &[Pair],
    bands: &Range<usize>,
    floor: f32,
) -> Result<Vec<f32>, Box<dyn Error>> {
    let tone = std::array::from_fn(|band| if bands.contains(&band) { 0.0 } else { -120.0 });
    let level = |pair: &Pair| {
        hearing.set_guard(0, pair.listener)?;
        hearing.set_ears(0, Ears::new(floor - SLACK))?;
        let report = hearing.emit(&[Noise { tone, ..Noise::new(pair.source.into(), 0.0) }.tagged(0)])?;
        Ok(report.items.first().map_or(SILENCE, |alert| alert.heard.level))
    };
    pairs.iter().map(level).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let options = Options::parse();
    let Points { points, doors, portals } = serde_json::from_slice(&std::fs::read(&options.points)?)?;
    let (mut random, mut tracer) = (fastrand::Rng::with_seed(options.seed), Tracer::cpu());
    let level = Scene::load(&options.level, &LoadOptions::default())?.level;
    let mut simulation = Simulation::new(Acoustics::new(level, &mut tracer), tracer);
    let mut shut = 0;
    for doorway in doors.iter().chain(&portals).filter(|_| random.f32() < options.shut) {
        if let Some(door) =
            simulation.acoustics().door_at(doorway.min.midpoint(doorway.max), Material::named("door_solid")?)
        {
            simulation.set_door(PartId(shut), &door, 0.0)?;
            shut += 1;
        }
    }
    simulation.finish_editing();

    let mut places = Vec::from_iter(points.iter().map(|point| point.pos));
    random.shuffle(&mut places);
    let mut pairs: Vec<Pair> = Vec::new();
    if let Some(file) = options.rendered.as_ref().filter(|file| file.exists()) {
        pairs = serde_json::from_slice(&std::fs::read(file)?)?;
    } else {
        for &listener in places.iter().take(options.listeners) {
            let sources = Vec::from_iter(places.iter().copied().filter(|&place| place != listener));
            pairs.extend(render(&mut simulation, listener, &sources, options.unrendered)?);
        }
        if let Some(file) = &options.rendered {
            std::fs::write(file, serde_json::to_vec(&pairs)?)?;
        }
    }

    let mut hearing = Hearing::new(Model::new(simulation.acoustics()).into());
    println!("{shut} doors shut, {} pairs, {:?}", pairs.len(), hearing.model().size());
    println!("| Octaves | Floor | Pairs | Within 3 dB | Median error | 90th percentile | Bias |");
    for (name, bands) in [("all", 0..BANDS), ("1 to 4 kHz", 3..6)] {
        for floor in FLOORS {
            let rendered =
                |pair: &Pair| decibels(pair.rendered[bands.clone()].iter().sum::<f32>() / bands.len() as f32);
            let guards = guard_levels(&mut hearing, &pairs, &bands, floor)?;
            let levels = Vec::from_iter(pairs.iter().zip(guards).map(|(pair, guard)| [rendered(pair), guard]));
            for (pair, [rendered, guard]) in
                pairs.iter().zip(&levels).filter(|_| options.pairs && bands.len() == BANDS && floor == FLOORS[1])
            {
                eprintln!("{:.2} {:.2} {rendered:.1} {guard:.1}", pair.listener, pair.source);
            }
            let counted = levels.into_iter().filter(|levels| levels[0].max(levels[1]) >= floor);
            let mut errors = Vec::from_iter(counted.map(|[rendered, guard]| guard - rendered));
            errors.sort_by(f32::total_cmp);
            let Some(&bias) = errors.get(errors.len() / 2) else { continue };
            errors.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
            let within = 100.0 * errors.partition_point(|error| error.abs() <= 3.0) as f32 / errors.len() as f32;
            let [median, high] = [5, 9].map(|tenths| errors[errors.len() * tenths / 10].abs());
            println!(
                "| {name} | {floor} dB | {} | {within:.1} % | {median:.1} dB | {high:.1} dB | {bias:+.1} dB |",
                errors.len()
            );
        }
    }
    Ok(())
}
