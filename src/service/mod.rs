//! The service: takes games' messages, and plays what they describe.
//!
//! Three threads keep their own time. One reads messages, the engine's runs the updates, and the output's renders the
//! sound. Whatever is loaded has a thread for the while.

mod connection;
mod design;
mod embedded;
mod engine;
mod games;
mod geometry;
mod guards;
mod hearing;
mod listeners;
mod pace;
mod parameters;
mod playback;
mod record;
mod reload;
mod replay;
mod settings;
mod socket;
mod sources;
mod watch;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

pub use embedded::in_process;
use engine::{Call, Engine, Remote};
use geometry::Loader;
use record::{Recorder, Start};
pub use replay::{Replay, ReplayError};
pub use settings::Settings;
pub use socket::Socket;
use tokio::sync::Semaphore;

use crate::files;
use crate::output::{Live, LiveSettings, OutputError, Sink};
use crate::protocol::Stream;
use crate::render::{self, Hrtf, Mixer};
use crate::scene::{LoadOptions, Scene};
use crate::simulation::Simulation;
use crate::trace::{MOST_ORDER, Tracer};

/// Connections at once. Later ones are closed.
const MOST_CONNECTIONS: usize = 16;

/// Why the service can't run.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// A setting, or the file of them, is wrong.
    #[error("{0}")]
    Settings(String),
    /// The level, the ears or the GPU that was asked for can't be had.
    #[error("{0}")]
    Start(#[from] Box<dyn std::error::Error + Send + Sync>),
    /// The socket can't be used.
    #[error("can't listen on {}: {cause}", socket.display())]
    Listen {
        /// The socket.
        socket: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The sound or its WAV file failed.
    #[error(transparent)]
    Output(#[from] OutputError),
    /// The recording can't be written.
    #[error("{}: can't record to it: {cause}", path.display())]
    Record {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The system refused a thread or a signal handler.
    #[error("the service can't run: {0}")]
    System(#[from] io::Error),
}

/// A service whose sound has started, and that has yet to take messages.
pub struct Service {
    engine: Engine,
    inbox: Receiver<Call>,
    threads: usize,
}

impl Service {
    /// Opens the tracer and the output. It starts in `level`, or else in open air. `load` applies to every level.
    pub fn start(settings: &Settings, level: Option<&Path>, load: LoadOptions) -> Result<Self, ServiceError> {
        settings.check()?;
        let start = Start {
            layout: settings.layout.unwrap_or_default().to_string(),
            hrtf: settings.hrtf.clone(),
            image_order: settings.image_order.unwrap_or(MOST_ORDER as u32),
            effort: settings.effort().share,
            level: level.map(Path::to_path_buf),
            load,
        };
        let (read, files) = files::noting(|| start.read());
        let (sound, scene) = read?;
        for output in [&settings.wav, &settings.record].into_iter().flatten() {
            crate::save::check_output(output, &files).map_err(|error| ServiceError::Settings(error.to_string()))?;
        }
        let tracer = Tracer::on_adapter(settings.backend.unwrap_or_default(), settings.adapter.as_deref())
            .map_err(|error| ServiceError::Start(format!("--backend gpu: {error}").into()))?;
        let (mut simulation, scene, loader) = start.prepare(scene, tracer, settings.cache.clone());
        simulation.set_effort(settings.effort()).map_err(|error| ServiceError::Settings(error.to_string()))?;
        let recorder = settings.record.as_deref().map(|path| Recorder::create(path, start, files)).transpose()?;

        let (mixer, output) = open_output(settings, &sound)?;
        let (remote, inbox) = Remote::new();
        let mut engine = Engine::new(simulation, scene, mixer, Some(output), loader, remote)?;
        engine.recorder = recorder;
        // The game needs the other cores.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self { engine, inbox, threads: settings.threads.unwrap_or((cores / 2).clamp(1, 4)) })
    }

    /// Serves whoever comes to a socket, and a `first` connection that needs none, until `shutdown` is ready. Then it
    /// finishes its files.
    pub async fn run(
        self,
        mut socket: Option<Socket>,
        first: Option<Box<dyn Stream>>,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(), ServiceError> {
        let Self { engine, inbox, threads } = self;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "nextroom engine".into());
        let (pool, remote) = (pool.build().map_err(io::Error::other)?, engine.remote.clone());
        let mut engine = tokio::task::spawn_blocking(move || pool.install(move || engine.run(&inbox)));
        let (places, mut connections) = (Arc::new(Semaphore::new(MOST_CONNECTIONS)), 0);
        let mut admit = |stream| {
            connections += 1;
            let place = places.clone().try_acquire_owned().ok();
            tokio::spawn(connection::serve(connections, stream, remote.clone(), place));
        };
        first.into_iter().for_each(&mut admit);
        tokio::pin!(shutdown);
        let ended = loop {
            tokio::select! {
                () = &mut shutdown => {
                    remote.call(|engine| engine.pace.quit = true);
                    break engine.await;
                }
                ended = &mut engine => break ended,
                Some(accepted) = async { Some(socket.as_mut()?.accept().await) } => match accepted {
                    Ok(stream) => admit(Box::new(stream)),
                    Err(error) => {
                        tracing::warn!("refused a connection: {error}");
                        // The cause, such as too many open files, may last.
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        };
        ended.map_err(io::Error::other)?
    }
}

/// Runs a service's future on this thread.
pub fn block_on(serving: impl Future<Output = Result<(), ServiceError>>) -> Result<(), ServiceError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serving);
    // A read of standard input isn't waited for.
    runtime.shutdown_background();
    served
}

impl Start {
    fn read(&self) -> engine::Outcome<(render::Settings, Scene)> {
        let (layout, hrtf) = (self.layout.parse()?, self.hrtf.as_ref().map(Hrtf::load).transpose()?);
        let scene = self.level.as_deref().map(|path| geometry::read(path, &self.load)).transpose()?;
        Ok((render::Settings { layout, hrtf, ..render::Settings::default() }, scene.unwrap_or_default()))
    }

    fn prepare(&self, scene: Scene, tracer: Tracer, cache: Option<PathBuf>) -> (Simulation, Scene, Loader) {
        let loader = Loader::new(&tracer, self.load.clone(), cache);
        let (acoustics, scene) = loader.analyse(scene);
        let mut simulation = Simulation::new(acoustics, tracer);
        simulation.set_image_order(self.image_order);
        (simulation, scene, loader)
    }
}

fn open_output(settings: &Settings, sound: &render::Settings) -> Result<(Mixer, Live), OutputError> {
    let start = |sink: Sink| {
        let ((mixer, renderer), usual) = (render::new(sound), LiveSettings::default());
        let (record, period) = (settings.wav.clone(), settings.period.unwrap_or(usual.period));
        Live::start(renderer, &LiveSettings { sink, record, period }).map(|live| (mixer, live))
    };
    match settings.output.as_deref() {
        Some("null") => start(Sink::Null),
        Some(name) => start(Sink::Device(Some(name.into()))),
        None => start(Sink::Device(None)).or_else(|error| match error {
            OutputError::NoSoundCard(_) => {
                tracing::warn!("{error}; going on without one");
                start(Sink::Null)
            }
            other => Err(other),
        }),
    }
}
