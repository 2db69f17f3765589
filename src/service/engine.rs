//! The world that games share, and the way from each message to the feature that handles it.
//!
//! A feature has a file of its own, with its state and three methods: one for its changes, one for its questions, and
//! one for [`Notice`]s. All run on the engine's thread, so whatever is slow goes through [`Response::later`].

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};

use super::design::Design;
use super::games::Games;
use super::geometry::{Geometry, Loader};
use super::hearing::Hearing;
use super::listeners::Listeners;
use super::pace::Pace;
use super::parameters::Reports;
use super::playback::Playback;
use super::record::Recorder;
use super::sources::Sources;
use super::watch::Watch;
use crate::output::Live;
use crate::protocol::{Answer, Change, GameId, Mapping, Question, Status};
use crate::render::Mixer;
use crate::scene::Scene;
use crate::simulation::Simulation;
use crate::snapshot::SourceId;

/// The error's text goes to the game.
pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;
/// Something for the engine's thread to do.
pub type Call<T = ()> = Box<dyn FnOnce(&mut Engine) -> T + Send>;

/// Who makes a change or asks a question.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Caller {
    /// The connection. Events go to this.
    pub game: GameId,
    /// The connection whose numbers are meant: the same, unless it acts for another.
    pub owner: GameId,
    /// Every place, direction and length goes through this, in and out.
    pub space: Mapping,
}

/// What every feature is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The simulation is about to update.
    BeforeUpdate,
    /// It has, and the mixer has the snapshot.
    Updated,
    /// Four times a second, also while the engine is idle and makes no updates.
    Tick,
    /// [`Engine::scene`] and the simulation's level are new.
    LevelLoaded,
    /// [`Engine::scene`] has been read again from its files. Any change to its level is being taken in as an edit.
    SceneReloaded,
    /// A source is about to go.
    SourceRemoved(SourceId),
    /// A connection has gone, and its sources with it.
    Disconnected(GameId),
}

/// To a question.
pub enum Response {
    Now(Answer),
    Later(Box<dyn FnOnce() -> Outcome<Call<Outcome<Answer>>> + Send>),
}

impl Response {
    /// Does `work` on another thread, then `finish` on the engine's, unless the game has gone by then.
    pub fn later<T: Send + 'static>(
        work: impl FnOnce() -> Outcome<T> + Send + 'static,
        finish: impl FnOnce(&mut Engine, T) -> Outcome<Answer> + Send + 'static,
    ) -> Self {
        Self::Later(Box::new(|| {
            let made = work()?;
            Ok(Box::new(|engine: &mut Engine| finish(engine, made)) as Call<_>)
        }))
    }
}

/// Reaches the engine from any thread.
#[derive(Clone)]
pub struct Remote {
    calls: Sender<Call>,
    /// Zero while the engine is awake.
    rest: Arc<AtomicU64>,
}

impl Remote {
    pub fn new() -> (Self, Receiver<Call>) {
        let (calls, inbox) = mpsc::channel();
        (Self { calls, rest: Arc::default() }, inbox)
    }

    /// It is dropped if the engine has ended.
    pub fn call(&self, call: impl FnOnce(&mut Engine) + Send + 'static) {
        let _ = self.calls.send(Box::new(call));
    }

    /// While the engine has nothing to do, a number that is the same for as long as nothing has changed.
    pub fn rest(&self) -> Option<u64> {
        Some(self.rest.load(Relaxed)).filter(|&rest| rest != 0)
    }

    pub fn set_rest(&self, rest: Option<u64>) {
        self.rest.store(rest.unwrap_or(0), Relaxed);
    }
}

pub struct Engine {
    pub simulation: Simulation,
    /// The loaded scene. Its level is empty, as the simulation has that.
    pub scene: Scene,
    pub mixer: Mixer,
    /// None when a recording is replayed to a file.
    pub output: Option<Live>,
    pub remote: Remote,
    pub loader: Loader,
    pub pace: Pace,
    pub games: Games,
    pub recorder: Option<Recorder>,
    pub listeners: Listeners,
    pub reports: Reports,
    pub sources: Sources,
    pub geometry: Geometry,
    pub playback: Playback,
    pub hearing: Hearing,
    pub design: Design,
    pub watch: Watch,
}

impl Engine {
    /// The simulation has the scene's level.
    pub fn new(
        simulation: Simulation,
        scene: Scene,
        mixer: Mixer,
        output: Option<Live>,
        loader: Loader,
        remote: Remote,
    ) -> Outcome<Self> {
        let mut engine = Self {
            loader,
            simulation,
            scene,
            mixer,
            output,
            remote,
            pace: Pace::default(),
            games: Games::default(),
            recorder: None,
            listeners: Listeners::default(),
            reports: Reports::default(),
            sources: Sources::default(),
            geometry: Geometry::default(),
            playback: Playback::default(),
            hearing: Hearing::default(),
            design: Design::default(),
            watch: Watch::default(),
        };
        engine.enter_level()?;
        Ok(engine)
    }

    /// Makes a change. One of space, or of whom to act for, changes the caller.
    pub fn change(&mut self, caller: &mut Caller, change: Change) -> Outcome {
        match change {
            Change::Playback(change) => self.change_playback(caller, change)?,
            Change::Hearing(change) => self.change_hearing(caller, change)?,
            Change::Design(change) => self.change_design(caller, change)?,
            Change::Watch(change) => self.change_watch(caller, change)?,
            Change::Geometry(change) => self.change_geometry(caller, change)?,
            Change::Space(space) => caller.space = Mapping::new(&space)?,
            Change::ActFor(game) => caller.owner = game.unwrap_or(caller.game),
            Change::Listener { listener, position, orientation, camera } => {
                self.place_listener(caller, listener, position, orientation, camera.map(|camera| *camera))?;
            }
            Change::RemoveListener { listener } => self.remove_listener(listener)?,
            Change::Report { source, reflections } => self.report(caller, source, reflections)?,
            Change::Source { source, position } => {
                self.place_source(caller.owner, source, caller.space.point_in(position))?;
            }
            Change::TurnSource { source, orientation } => {
                let turned =
                    self.simulation.turn_source(self.source(caller, source)?, caller.space.orientation_in(orientation));
                turned.map_err(|error| format!("source {source}: {error}"))?;
            }
            Change::Emission { source, mut emission } => {
                emission.voicing.radius = caller.space.length_in(emission.voicing.radius);
                let set = self.simulation.set_emission(self.source(caller, source)?, &emission);
                set.map_err(|error| format!("source {source}: {error}"))?;
            }
            Change::RemoveSource { source } => self.remove_source(self.source(caller, source)?),
        }
        Ok(())
    }

    pub fn ask(&mut self, caller: &Caller, question: Question) -> Outcome<Response> {
        match question {
            Question::Playback(question) => self.ask_playback(caller, question),
            Question::Hearing(question) => self.ask_hearing(caller, question),
            Question::Design(question) => self.ask_design(caller, question),
            Question::Watch(question) => self.ask_watch(caller, question),
            Question::Geometry(question) => self.ask_geometry(caller, question),
            Question::Status => Ok(Response::Now(Answer::Status(self.status().into()))),
        }
    }

    pub fn notify(&mut self, notice: Notice) {
        self.notify_playback(notice);
        self.notify_hearing(notice);
        self.notify_design(notice);
        self.notify_watch(notice);
        self.notify_parameters(notice);
    }

    pub fn update(&mut self) {
        self.notify(Notice::BeforeUpdate);
        super::playback::publish(&mut self.mixer, self.simulation.update());
        self.notify(Notice::Updated);
    }

    pub fn status(&self) -> Status {
        let (output, acoustics) =
            (self.output.as_ref().map(Live::statistics).unwrap_or_default(), self.simulation.acoustics());
        Status {
            backend: self.simulation.tracer().to_string(),
            output: self.output.as_ref().map_or("a file", Live::description).into(),
            process: std::process::id(),
            connections: self.games.ids().count() as u32,
            sources: self.sources.count() as u32,
            voices: self.mixer.statistics().voices as u32,
            voices_inaudible: self.mixer.statistics().inaudible as u32,
            voices_reduced: self.mixer.statistics().reduced as u32,
            voices_dropped: self.mixer.statistics().dropped as u32,
            triangles: acoustics.level.triangles.len() as u32,
            cells: acoustics.cells.cells.len() as u32,
            portals: acoustics.cells.portals.len() as u32,
            analysing: self.simulation.is_editing(),
            updates: self.pace.updates,
            update_ms: self.pace.update_ms,
            segments: self.pace.segments,
            frames: output.frames,
            audio_load: output.load_mean as f32,
            underruns: output.underruns,
            refused: self.games.refused,
            scene_error: self.design.scene_error.clone(),
        }
    }
}
