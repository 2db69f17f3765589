//! Plays a scene's script, update by update. A sound card and a file get their samples from the same renderer.

use std::iter::Peekable;

use super::DriveError;
use crate::render::{Mixer, Play};
use crate::scene::{self, Listener, Script};
use crate::simulation::Simulation;
use crate::snapshot::SourceId;

/// Updates before the first sound, so that it starts with its reverberation settled.
const WARM_UP: usize = 10;

/// A script being played.
pub struct Performance<'a> {
    script: &'a Script,
    listener: &'a Listener,
    plays: Peekable<std::vec::IntoIter<scene::Play>>,
    simulation: Simulation,
    mixer: Mixer,
}

impl<'a> Performance<'a> {
    /// Puts everything in its first place.
    pub fn new(script: &'a Script, simulation: Simulation, mixer: Mixer) -> Result<Self, DriveError> {
        let listener = script.listener.as_ref().ok_or(DriveError::NoListener)?;
        let mut performance =
            Self { script, listener, plays: script.plays().into_iter().peekable(), simulation, mixer };
        performance.place(0.0)?;
        for _ in 0..WARM_UP {
            performance.simulation.update();
        }
        Ok(performance)
    }

    /// Runs the update for a time in seconds, which must not go back, and starts the clips that are due.
    pub fn update(&mut self, time: f64) -> Result<(), DriveError> {
        self.place(time)?;
        while let Some(play) = self.plays.next_if(|play| play.time <= time) {
            let source = &self.script.sources[play.source];
            let how = Play { gain: source.gain, looping: source.looped, ..Play::default() };
            self.mixer.play(SourceId(play.source as u32), source.clip.clone(), how)?;
        }
        Ok(self.mixer.publish(self.simulation.update())?)
    }

    fn place(&mut self, time: f64) -> Result<(), DriveError> {
        self.simulation.set_listener(self.listener.position_at(time), self.listener.orientation_at(time))?;
        for (id, source) in (0..).zip(&self.script.sources) {
            self.simulation.set_source(SourceId(id), source.position_at(time))?;
        }
        Ok(())
    }
}
