//! The thread that owns the world: it makes the games' changes, and updates in step with their frames.

use std::error::Error;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use glam::Quat;
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;

use crate::output::{Live, OutputError};
use crate::protocol::{Change, Reply, Status};
use crate::render::{Mixer, Play};
use crate::scene::{Door, Material};
use crate::simulation::{Acoustics, PartId, Simulation};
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
    Level(Box<Acoustics>),
    Clip(u32, Arc<Clip>),
    Door(u16, [f64; 3], Material),
    Status,
}

pub struct Engine {
    simulation: Simulation,
    mixer: Mixer,
    output: Live,
    /// The connection that made each source and clip.
    owners: FxHashMap<SourceId, u64>,
    clips: FxHashMap<u32, (u64, Arc<Clip>)>,
    /// Each with how open it is.
    doors: FxHashMap<u16, (Door, f32)>,
    updates: u64,
    updating: Duration,
    segments: u64,
}

impl Engine {
    pub fn new(simulation: Simulation, mixer: Mixer, output: Live) -> Self {
        let (owners, clips, doors) = Default::default();
        Self { simulation, mixer, output, owners, clips, doors, updates: 0, updating: Duration::ZERO, segments: 0 }
    }

    pub fn run(mut self, inbox: Receiver<Command>) -> Result<(), OutputError> {
        let (mut last, mut changed) = (Instant::now(), false);
        loop {
            let due = last + if changed { SOONEST } else { LATEST };
            match inbox.recv_timeout(due.saturating_duration_since(Instant::now())) {
                Ok(Command::Do { connection, task, reply }) => {
                    changed |= matches!(task, Task::Frame(_));
                    let _ = reply.send(self.perform(connection, task));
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
        self.updates += 1;
        self.segments += self.simulation.statistics().segments;
    }

    fn perform(&mut self, connection: u64, task: Task) -> Reply {
        match task {
            Task::Frame(changes) => {
                let errors = changes.into_iter().filter_map(|change| self.make(connection, change).err());
                return errors.reduce(|first, _| first).map_or(Reply::Done, |error| Reply::Failed(error.to_string()));
            }
            Task::Level(acoustics) => {
                self.simulation.set_level(*acoustics);
                self.doors.clear();
            }
            Task::Door(id, ..) if self.doors.contains_key(&id) => {
                return Reply::Failed(format!("there is a door {id} already"));
            }
            Task::Door(id, position, material) => {
                match self.simulation.acoustics().door_at(position.into(), material) {
                    Some(door) => drop(self.doors.insert(id, (door, 1.0))),
                    None => {
                        return Reply::Failed(format!("door {id}: no portal's middle is within 2 m of {position:?}"));
                    }
                }
            }
            Task::Clip(id, clip) => drop(self.clips.insert(id, (connection, clip))),
            Task::Status => return Reply::Status(self.status()),
        }
        Reply::Done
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
                self.mixer.play(known(source)?, clip.clone(), Play { gain, looping, ..Play::default() })?;
            }
            Change::Door { door: id, openness } => {
                let (door, last) = self.doors.get_mut(&id).ok_or_else(|| format!("there is no door {id}"))?;
                // Games send their whole state each frame, and analysing a door again isn't free.
                if *last != openness {
                    self.simulation.set_door(PartId(id.into()), door, openness)?;
                    *last = openness;
                }
            }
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
    }

    fn forget(&mut self, connection: u64) {
        let sources: Vec<_> =
            self.owners.iter().filter(|&(_, &owner)| owner == connection).map(|(&source, _)| source).collect();
        sources.into_iter().for_each(|source| self.remove(source));
        self.clips.retain(|_, (owner, _)| *owner != connection);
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
