//! Small levels, and measuring snapshots of them.
#![allow(dead_code, reason = "each test program uses its own part")]

use glam::{DVec3, Quat};
use nextroom::scene::{Level, Material};
use nextroom::simulation::{Acoustics, Simulation};
use nextroom::snapshot::{Heard, SourceId, bin_start};
use nextroom::trace::{Backend, Tracer};
use nextroom::units::decibels;

pub type Cuboid = ([f32; 3], [f32; 3]);

pub const SHELL: Cuboid = ([0.0; 3], [12.0, 3.0, 5.0]);
/// The wall at x = 6 that makes two rooms of [`SHELL`], round a doorway at z = 2 to 3.
pub const WALL: [Cuboid; 3] =
    [([5.9, 0.0, 0.0], [6.1, 3.0, 2.0]), ([5.9, 0.0, 3.0], [6.1, 3.0, 5.0]), ([5.9, 2.1, 2.0], [6.1, 3.0, 3.0])];
pub const LEAF: Cuboid = ([5.98, 0.0, 2.0], [6.02, 2.1, 3.0]);
/// Two places in those rooms that don't see each other.
pub const HERE: [f64; 3] = [1.5, 1.2, 0.9];
pub const THERE: [f64; 3] = [10.2, 1.8, 1.1];

pub fn plaster() -> Material {
    Material::uniform(0.2, 0.3)
}

pub fn two_rooms(material: Material) -> Level {
    Level::from_boxes(&[&[SHELL][..], &WALL].concat(), material)
}

pub fn tracer(backend: Backend) -> Tracer {
    Tracer::new(backend).expect("the tests need a GPU or software Vulkan: see tools/setup")
}

pub fn simulation(level: Level, backend: Backend) -> Simulation {
    let mut tracer = tracer(backend);
    Simulation::new(Acoustics::new(level, &mut tracer), tracer)
}

/// Places the listener and sources 0, 1 and so on, and runs some updates.
pub fn listen(simulation: &mut Simulation, listener: [f64; 3], sources: &[[f64; 3]], updates: usize) -> Vec<Heard> {
    simulation.set_listener(listener.into(), Quat::IDENTITY).unwrap();
    for (id, &place) in (0..).zip(sources) {
        simulation.set_source(SourceId(id), DVec3::from(place)).unwrap();
    }
    for _ in 0..updates {
        simulation.update();
    }
    simulation.snapshot().sources.clone()
}

/// One source, settled, on the CPU.
pub fn hear(level: Level, listener: [f64; 3], source: [f64; 3]) -> Heard {
    listen(&mut simulation(level, Backend::Cpu), listener, &[source], 30).remove(0)
}

/// The 1 kHz octave's energy that arrives after a time, to the nearest bin.
pub fn energy_after(heard: &Heard, time: f32) -> f32 {
    let late = &heard.reverberation;
    let bins = late.envelope.iter().enumerate().filter(|&(bin, _)| late.onset.0 + bin_start(bin).0 >= time);
    bins.map(|(_, energy)| energy[3])
        .chain(heard.arrivals.iter().filter(|a| a.delay.0 >= time).map(|a| a.energy[3]))
        .sum()
}

/// Decibels at 1 kHz, relative to the free field at 1 m.
pub fn level(heard: &Heard) -> f32 {
    decibels(energy_after(heard, 0.0))
}

/// Seconds for 60 dB at 1 kHz, from the reverberation's slope between two of its bins.
pub fn decay(heard: &Heard, first: usize, last: usize) -> f32 {
    let rest = |bin: usize| decibels(heard.reverberation.envelope[bin..].iter().map(|energy| energy[3]).sum());
    60.0 * (bin_start(last).0 - bin_start(first).0) / (rest(first) - rest(last))
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32, within: f32) {
    assert!((found - expected).abs() <= within, "{found} is not within {within} of {expected}");
}
