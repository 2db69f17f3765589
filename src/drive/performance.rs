//! Plays a scene's script, update by update. A sound card and a file get their samples from the same renderer.

use std::iter::Peekable;

use super::DriveError;
use crate::hearing::Players;
use crate::render::{BLOCK, Mixer, Play};
use crate::scene::{self, Listener, Scene, Script, ScriptedDoor};
use crate::simulation::Simulation;
use crate::snapshot::SourceId;
use crate::units::SAMPLE_RATE;

/// Updates before the first sound, so that it starts with its reverberation settled.
const WARM_UP: usize = 10;

/// Seconds ahead that plays are handed over, so that each starts on its sample: more than an update and a device's period.
const NOTICE: f64 = 0.05;

/// A script being played.
pub struct Performance<'a> {
    script: &'a Script,
    listener: &'a Listener,
    doors: &'a [ScriptedDoor],
    plays: Peekable<std::vec::IntoIter<scene::Play>>,
    simulation: Simulation,
    players: Players,
    mixer: Mixer,
    /// The renderer's frame at time 0.
    first_frame: Option<u64>,
}

impl<'a> Performance<'a> {
    /// Puts everything in its first place. The simulation is of the scene's level.
    pub fn new(scene: &'a Scene, mut simulation: Simulation, mixer: Mixer) -> Result<Self, DriveError> {
        let (script, doors) = (&scene.script, &scene.doors);
        let listener = script.listener.as_ref().ok_or(DriveError::NoListener)?;
        if scene.doors.iter().any(ScriptedDoor::moves) {
            simulation.hang_doors(&scene.doors)?;
        }
        let mut performance = Self {
            script,
            listener,
            doors,
            plays: script.plays().into_iter().peekable(),
            simulation,
            players: super::overhear::players_of(script)?,
            mixer,
            first_frame: None,
        };
        performance.place(0.0)?;
        for (id, source) in (0..).zip(&script.sources) {
            performance.simulation.set_scripted(SourceId(id), source)?;
        }
        performance.simulation.finish_editing();
        for _ in 0..WARM_UP {
            performance.simulation.update();
        }
        Ok(performance)
    }

    /// Runs the update for a time in seconds, which must not go back, and starts the clips that are due.
    /// `offline`, it waits for a door's move to be analysed, so that the sound is the same each time.
    pub fn update(&mut self, time: f64, offline: bool) -> Result<(), DriveError> {
        self.place(time)?;
        if offline {
            self.simulation.finish_editing();
        }
        let first_frame = *self.first_frame.get_or_insert(self.mixer.statistics().blocks * BLOCK as u64);
        while let Some(play) = self.plays.next_if(|play| play.time <= time + NOTICE) {
            let frame = first_frame + (play.time * f64::from(SAMPLE_RATE)).round() as u64;
            let source = &self.script.sources[play.source];
            let how = Play { gain: source.gain, looping: source.looped, ..Play::default() };
            self.mixer.play_at(frame, SourceId(play.source as u32), source.clip.clone(), how)?;
        }
        Ok(self.mixer.publish(self.simulation.update())?)
    }

    fn place(&mut self, time: f64) -> Result<(), DriveError> {
        self.simulation.swing_scripted(self.doors, time)?;
        self.simulation.set_listener(self.listener.position_at(time), self.listener.orientation_at(time))?;
        for (id, source) in (0..).zip(&self.script.sources) {
            self.simulation.set_source(SourceId(id), source.position_at(time))?;
            self.simulation.turn_source(SourceId(id), source.motion.orientation_at(time))?;
        }
        for (id, (motion, gain)) in (0..).zip(&self.script.audience.microphones) {
            self.players.set_microphone(id, self.simulation.checked(motion.position_at(time))?, *gain)?;
        }
        self.players.apply(&mut self.simulation, time);
        Ok(())
    }
}
