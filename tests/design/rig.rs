//! One source in a small level, and what the renderer makes of it.

use std::sync::LazyLock;

use glam::Quat;
use nextroom::design::{Explanation, Scope, SoundDesign};
use nextroom::drive::impulse_responses;
use nextroom::render::{Layout, Settings};
use nextroom::scene::{Level, LoadOptions, Material, Scene};
use nextroom::simulation::{Acoustics, ListenerId, Simulation};
use nextroom::snapshot::SourceId;
use nextroom::trace::Tracer;

use crate::measure::{MIDS, level};
use crate::rooms::{LEAF, SHELL, WALL, listen, plaster, two_rooms};

pub const SOURCE: SourceId = SourceId(0);
/// The middle of the doorway between the two rooms.
pub const DOORWAY: [f64; 3] = [6.0, 1.05, 2.5];
/// Decibels that mean silence to a designer.
pub const MUTE: Option<f32> = Some(-120.0);

pub fn analysed(level: Level) -> Acoustics {
    Acoustics::new(level, &mut Tracer::cpu())
}

pub static OPEN_AIR: LazyLock<Acoustics> = LazyLock::new(|| analysed(Level::default()));
/// Two rooms with opaque walls and an open doorway.
pub static ROOMS: LazyLock<Acoustics> = LazyLock::new(|| analysed(two_rooms(plaster())));
/// The same with the doorway walled up.
pub static SEALED: LazyLock<Acoustics> =
    LazyLock::new(|| analysed(Level::from_boxes(&[&[SHELL, LEAF][..], &WALL].concat(), plaster())));
/// Two rooms with a wall between them that takes 30 dB.
pub static THIN_WALL: LazyLock<Acoustics> = LazyLock::new(|| {
    let material = Material::with_transmission_loss(plaster(), [30.0; 7]);
    analysed(Level::from_boxes(&[SHELL, ([5.9, 0.0, 0.0], [6.1, 3.0, 5.0])], material))
});

/// The two rooms as a scene file, with a door that takes 20 dB, and more text.
pub fn scene_text(open: bool, more: &str) -> String {
    let boxes = [&[SHELL][..], &WALL].concat();
    let boxes: String = boxes.iter().map(|(min, max)| format!("[[box]]\nmin = {min:?}\nmax = {max:?}\n")).collect();
    let material = |name: &str, loss: &str| {
        format!("[material.{name}]\nabsorption = 0.2\nscattering = 0.3\ntransmission_loss = {loss}\n")
    };
    let (walls, leaf, (min, max)) = (material("default", "inf"), material("leaf", "20"), LEAF);
    let door = format!("[[door]]\nmin = {min:?}\nmax = {max:?}\nmaterial = \"leaf\"\nopen = {open}\n");
    format!("version = 1\n{walls}{leaf}{boxes}{door}{more}\n")
}

pub fn scene(open: bool, more: &str) -> Scene {
    Scene::parse(&scene_text(open, more), "rooms.toml", &LoadOptions::default()).unwrap()
}

pub fn only_dry() -> SoundDesign {
    SoundDesign { early: MUTE, late: MUTE, ..SoundDesign::default() }
}

pub fn only_early() -> SoundDesign {
    SoundDesign { dry: MUTE, late: MUTE, ..SoundDesign::default() }
}

pub fn only_late() -> SoundDesign {
    SoundDesign { dry: MUTE, early: MUTE, ..SoundDesign::default() }
}

pub struct Rig(pub Simulation);

impl Rig {
    /// Settled.
    pub fn new(acoustics: &Acoustics, listener: [f64; 3], source: [f64; 3]) -> Self {
        let mut simulation = Simulation::new(acoustics.clone(), Tracer::cpu());
        listen(&mut simulation, listener, &[source], 25);
        Self(simulation)
    }

    /// Moves both, for one update.
    pub fn go(&mut self, listener: [f64; 3], source: [f64; 3]) -> &mut Self {
        listen(&mut self.0, listener, &[source], 1);
        self
    }

    /// Gives the source a design.
    pub fn with(&mut self, design: SoundDesign) -> &mut Self {
        self.0.design_sound(Scope::Source(SOURCE.0), design).unwrap();
        self
    }

    /// Each channel's response to a click, after one more update.
    pub fn click(&mut self, layout: Layout, seconds: f32) -> Vec<Vec<f32>> {
        let (settings, frames) = (Settings { layout, ..Settings::default() }, (seconds * 48_000.0) as usize);
        let samples =
            impulse_responses(&self.0.update().sources[..1], Quat::IDENTITY, &settings, frames).unwrap().remove(0);
        let channels = layout.channels();
        (0..channels).map(|channel| samples.iter().skip(channel).step_by(channels).copied().collect()).collect()
    }

    /// Decibels in a band.
    pub fn level_in(&mut self, band: (f64, f64)) -> f32 {
        level(&self.click(Layout::Omni, 0.4)[0], band) as f32
    }

    /// Decibels from 1 to 4 kHz.
    pub fn level(&mut self) -> f32 {
        self.level_in(MIDS)
    }

    /// Decibels that the second design has over the first.
    pub fn change(&mut self, before: SoundDesign, after: SoundDesign) -> f32 {
        let before = self.with(before).level();
        self.with(after).level() - before
    }

    pub fn explain(&self) -> Explanation {
        self.0.explain(SOURCE, ListenerId::FIRST).unwrap()
    }

    /// The largest step in the snapshot's 1 kHz level, and that level at the two ends, as the listener or the source
    /// goes 2 cm at a time from x = 4.5 to 7.5, through the doorway. The other stays at a place.
    pub fn walk_through(&mut self, listener_walks: bool, other: [f64; 3]) -> (f32, [f32; 2]) {
        let mut step = |x: f64| {
            let walker = [x, 1.3, 2.5];
            let (listener, source) = if listener_walks { (walker, other) } else { (other, walker) };
            crate::rooms::level(&self.go(listener, source).0.snapshot().sources[0])
        };
        (0..15).for_each(|_| _ = step(4.5));
        let levels: Vec<_> = (0..=150).map(|at| step(4.5 + 0.02 * f64::from(at))).collect();
        (levels.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max), [levels[0], levels[150]])
    }
}
