//! Plays a scene's script, update by update. A sound card and a file get their samples from the same renderer.

use std::iter::Peekable;

use super::DriveError;
use crate::render::{Mixer, Play};
use crate::scene::{self, Listener, Scene, Script, ScriptedDoor};
use crate::simulation::{PartId, Simulation};
use crate::snapshot::SourceId;

/// Updates before the first sound, so that it starts with its reverberation settled.
const WARM_UP: usize = 10;

/// A script being played.
pub struct Performance<'a> {
    script: &'a Script,
    listener: &'a Listener,
    /// Each with how open it last was.
    doors: Vec<(&'a ScriptedDoor, f32)>,
    plays: Peekable<std::vec::IntoIter<scene::Play>>,
    simulation: Simulation,
    mixer: Mixer,
}

impl<'a> Performance<'a> {
    /// Puts everything in its first place. The simulation is of the scene's level.
    pub fn new(scene: &'a Scene, mut simulation: Simulation, mixer: Mixer) -> Result<Self, DriveError> {
        let (script, doors) = (&scene.script, scene.doors.iter().map(|door| (door, f32::NAN)).collect());
        let listener = script.listener.as_ref().ok_or(DriveError::NoListener)?;
        if !scene.doors.is_empty() {
            // The leaves that move become parts of their own.
            let mut still = scene.level.clone();
            for door in scene.doors.iter().rev() {
                still.triangles.drain(door.triangles.clone());
                still.material_of.drain(door.triangles.clone());
            }
            simulation.set_part(PartId::LEVEL, still.into(), glam::DAffine3::IDENTITY)?;
        }
        let mut performance =
            Self { script, listener, doors, plays: script.plays().into_iter().peekable(), simulation, mixer };
        performance.place(0.0)?;
        for (id, source) in (0..).zip(&script.sources) {
            performance.simulation.set_emission(SourceId(id), &source.emission)?;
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
        while let Some(play) = self.plays.next_if(|play| play.time <= time) {
            let source = &self.script.sources[play.source];
            let how = Play { gain: source.gain, looping: source.looped, ..Play::default() };
            self.mixer.play(SourceId(play.source as u32), source.clip.clone(), how)?;
        }
        Ok(self.mixer.publish(self.simulation.update())?)
    }

    fn place(&mut self, time: f64) -> Result<(), DriveError> {
        for (id, (scripted, last)) in (0..).zip(&mut self.doors) {
            let openness = scripted.openness_at(time);
            if std::mem::replace(last, openness) != openness {
                self.simulation.set_door(PartId(id), &scripted.door, openness)?;
            }
        }
        self.simulation.set_listener(self.listener.position_at(time), self.listener.orientation_at(time))?;
        for (id, source) in (0..).zip(&self.script.sources) {
            self.simulation.set_source(SourceId(id), source.position_at(time))?;
            self.simulation.turn_source(SourceId(id), source.motion.orientation_at(time))?;
        }
        Ok(())
    }
}
