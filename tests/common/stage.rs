//! A simulation, a mixer and a renderer, stepped by hand.
#![allow(dead_code, reason = "each test program uses its own part")]

use std::sync::Arc;

use glam::{DVec3, Quat};
use nextroom::render::{BLOCK, Layout, Mixer, Play, Renderer};
use nextroom::scene::Level;
use nextroom::simulation::Simulation;
use nextroom::sound::Clip;
use nextroom::trace::Backend;

use crate::rooms::simulation;
use crate::scene::{SOURCE, impulse, rig, split, take};

/// Frames from one update to the next: whole blocks, so that a clip starts at the first frame after its update.
pub const STEP: usize = 3 * BLOCK;
/// The same in seconds.
pub const TICK: f64 = STEP as f64 / 48_000.0;

pub type Channels = Vec<Vec<f32>>;

pub struct Stage {
    pub simulation: Simulation,
    pub mixer: Mixer,
    pub renderer: Renderer,
}

impl Stage {
    pub fn new(level: Level, layout: Layout) -> Self {
        let (mixer, renderer) = rig(layout);
        Self { simulation: simulation(level, Backend::Cpu), mixer, renderer }
    }

    /// Places the listener, facing -Z, and the first source.
    pub fn place(&mut self, listener: impl Into<DVec3>, source: impl Into<DVec3>) -> &mut Self {
        self.simulation.set_listener(listener.into(), Quat::IDENTITY).unwrap();
        self.simulation.set_source(SOURCE, source.into()).unwrap();
        self
    }

    pub fn settle(&mut self) -> &mut Self {
        (0..30).for_each(|_| _ = self.simulation.update());
        self
    }

    pub fn play(&mut self, clip: Arc<Clip>, play: Play) -> &mut Self {
        self.mixer.play(SOURCE, clip, play).unwrap();
        self
    }

    /// The sound of some steps' time with no update.
    pub fn wait(&mut self, steps: usize) -> Channels {
        split(&take(&mut self.renderer, steps * STEP), self.renderer.channels())
    }

    /// One update, and the sound of some steps' time.
    pub fn update(&mut self, steps: usize) -> Channels {
        self.mixer.publish(self.simulation.update()).unwrap();
        self.wait(steps)
    }

    /// An impulse from the first source in the next update, and the sound of some steps' time.
    pub fn click(&mut self, steps: usize) -> Channels {
        self.play(impulse(), Play::default()).update(steps)
    }

    /// The sound of some updates, each after a change that is given its number.
    pub fn run(&mut self, updates: usize, mut change: impl FnMut(&mut Self, usize)) -> Channels {
        let mut sound = vec![Vec::new(); self.renderer.channels()];
        for update in 0..updates {
            change(self, update);
            sound.iter_mut().zip(self.update(1)).for_each(|(channel, more)| channel.extend(more));
        }
        sound
    }
}

/// The frames that sound takes to go some metres.
pub fn frames(metres: f64) -> usize {
    (metres / 343.0 * 48_000.0).round() as usize
}

/// The millisecond on each side of a frame.
pub fn around(sound: &[Vec<f32>], frame: usize) -> Channels {
    sound.iter().map(|channel| channel[frame.saturating_sub(48)..frame + 48].to_vec()).collect()
}

/// The first frame that reaches a fifth of the peak.
pub fn first_sound(samples: &[f32]) -> usize {
    let peak = samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
    samples.iter().position(|sample| sample.abs() > 0.2 * peak).expect("it is silent")
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, within: f64) {
    assert!((found - expected).abs() <= within, "{found} is not within {within} of {expected}");
}
