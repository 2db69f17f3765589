//! The thread that owns the world: it makes the games' changes, and updates in step with their frames.

use std::error::Error;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use glam::Quat;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::oneshot;

use super::doors::Doors;
use crate::output::{Live, OutputError};
use crate::protocol::{Change, Reply, Status};
use crate::render::{Mixer, Play};
use crate::scene::{Material, ScriptedDoor};
use crate::simulation::{Acoustics, Simulation};
use crate::snapshot::SourceId;
use crate::sound::Clip;

/// An update starts when a frame comes, so that motion doesn't beat against a second clock; but no sooner
/// than this after the last...
const SOONEST: Duration = Duration::from_millis(13);
/// ...and no later than this, so that a 30 Hz game's frames each get one.
const LATEST: Duration = Duration::from_millis(40);

pub enum Command {
    Do { connection: u64, task: Task, reply: oneshot::Sender<Reply> },
    Disconnected(u64),
    Quit,
}

pub enum Task {
    Frame(Vec<Change>),
    Level(Box<Acoustics>, Vec<ScriptedDoor>),
    /// To play once, and to loop.
    Clip(u32, [Arc<Clip>; 2]),
    Door(u16, [f64; 3], Material),
    Status,
}

pub struct Engine {
    simulation: Simulation,
    mixer: Mixer,
    output: Live,
    /// The connection that made each source and clip.
    owners: FxHashMap<SourceId, u64>,
    clips: FxHashMap<u32, (u64, [Arc<Clip>; 2])>,
    /// Sources that go when they have finished playing.
    released: FxHashSet<SourceId>,
    doors: Doors,
    updates: u64,
    updating: Duration,
    segments: u64,
}

impl Engine {
    pub fn new(simulation: Simulation, doors: Doors, mixer: Mixer, output: Live) -> Self {
        let (owners, clips, released) = Default::default();
        Self {
            simulation,
            mixer,
            output,
            owners,
            clips,
            released,
            doors,
            updates: 0,
            updating: Duration::ZERO,
            segments: 0,
        }
    }

    pub fn run(mut self, inbox: Receiver<Command>) -> Result<(), OutputError> {
        let (mut last, mut changed) = (Instant::now(), false);
        loop {
            let due = last + if changed { SOONEST } else { LATEST };
            match inbox.recv_timeout(due.saturating_duration_since(Instant::now())) {
                Ok(Command::Do { connection, task, reply }) => {
                    changed |= matches!(task, Task::Frame(_));
                    let _ = reply
                        .send(self.perform(connection, task).unwrap_or_else(|error| Reply::Failed(error.to_string())));
                }
                Ok(Command::Disconnected(connection)) => self.forget(connection),
                Ok(Command::Quit) | Err(RecvTimeoutError::Disconnected) => return self.output.stop().map(drop),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= due {
                (last, changed) = (Instant::now(), false);
                self.update();
                self.updating += last.elapsed();
            }
        }
    }

    fn update(&mut self) {
        if let Err(error) = self.mixer.publish(self.simulation.update()) {
            tracing::debug!("{error}");
        }
        let finished: Vec<_> = self.released.iter().copied().filter(|&source| !self.mixer.is_playing(source)).collect();
        finished.into_iter().for_each(|source| self.remove(source));
        self.updates += 1;
        self.segments += self.simulation.statistics().segments;
    }

    fn perform(&mut self, connection: u64, task: Task) -> Result<Reply, Box<dyn Error>> {
        match task {
            Task::Frame(changes) => {
                changes.into_iter().map(|change| self.make(connection, change)).fold(Ok(()), Result::and)?
            }
            Task::Level(acoustics, doors) => {
                self.simulation.set_level(*acoustics);
                self.doors = Doors::default();
                self.doors = Doors::of_scene(&mut self.simulation, doors)?;
            }
            Task::Door(id, position, material) => {
                self.doors.add(&self.simulation, connection, id, position.into(), material)?
            }
            Task::Clip(id, clip) => drop(self.clips.insert(id, (connection, clip))),
            Task::Status => return Ok(Reply::Status(self.status())),
        }
        Ok(Reply::Done)
    }

    fn make(&mut self, connection: u64, change: Change) -> Result<(), Box<dyn Error>> {
        let known = |source: u32| {
            let id = SourceId(source);
            if self.simulation.has_source(id) { Ok(id) } else { Err(format!("there is no source {source}")) }
        };
        let no_clip = |clip: u32| format!("there is no clip {clip}");
        match change {
            Change::Listener { position, orientation } => {
                let placed = self.simulation.set_listener(position.into(), Quat::from_array(orientation));
                placed.map_err(|error| format!("the listener: {error}"))?;
            }
            Change::Source { source, position } => {
                self.simulation
                    .set_source(SourceId(source), position.into())
                    .map_err(|error| format!("source {source}: {error}"))?;
                self.owners.entry(SourceId(source)).or_insert(connection);
                self.released.remove(&SourceId(source));
            }
            Change::TurnSource { source, orientation } => {
                let turned = self.simulation.turn_source(known(source)?, Quat::from_array(orientation));
                turned.map_err(|error| format!("source {source}: {error}"))?;
            }
            Change::Emission { source, emission } => {
                let set = self.simulation.set_emission(known(source)?, &emission);
                set.map_err(|error| format!("source {source}: {error}"))?;
            }
            Change::Play { source, clip, gain, looping } => {
                let (_, clip) = self.clips.get(&clip).ok_or_else(|| no_clip(clip))?;
                self.mixer.play(
                    known(source)?,
                    clip[usize::from(looping)].clone(),
                    Play { gain, looping, ..Play::default() },
                )?;
            }
            Change::Door { door, openness } => self.doors.open(&mut self.simulation, door, openness)?,
            Change::ReleaseSource { source } => drop(self.released.insert(known(source)?)),
            Change::Stop { source } => self.mixer.stop(known(source)?),
            Change::RemoveSource { source } => self.remove(known(source)?),
            Change::RemoveClip { clip } => drop(self.clips.remove(&clip).ok_or_else(|| no_clip(clip))?),
        }
        Ok(())
    }

    fn remove(&mut self, source: SourceId) {
        // Another may take its number before the next snapshot, and mustn't take its clips.
        self.mixer.stop(source);
        self.simulation.remove_source(source);
        self.owners.remove(&source);
        self.released.remove(&source);
    }

    fn forget(&mut self, connection: u64) {
        let sources: Vec<_> =
            self.owners.iter().filter(|&(_, &owner)| owner == connection).map(|(&source, _)| source).collect();
        sources.into_iter().for_each(|source| self.remove(source));
        self.clips.retain(|_, (owner, _)| *owner != connection);
        self.doors.forget(&mut self.simulation, connection);
    }

    fn status(&self) -> Status {
        let output = self.output.statistics();
        Status {
            backend: self.simulation.tracer().to_string(),
            output: self.output.description().into(),
            sources: self.owners.len() as u32,
            voices: self.mixer.statistics().voices as u32,
            updates: self.updates,
            update_ms: self.updating.as_secs_f32() * 1e3 / self.updates.max(1) as f32,
            segments: self.segments,
            audio_load: output.load_mean as f32,
            underruns: output.underruns,
        }
    }
}
