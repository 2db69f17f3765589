//! The background process: takes games' messages on a local socket, and plays what they describe.
//!
//! Three threads keep their own time. This one reads messages, the engine's runs the updates, and the
//! output's renders the sound.

mod connection;
mod design;
mod engine;
mod games;
mod geometry;
mod hearing;
mod pace;
mod playback;
mod reload;
mod socket;
mod sources;
mod watch;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::output::{Live, OutputError};
use crate::render::Mixer;
use crate::scene::{LoadOptions, Scene};
use crate::simulation::{EditError, Simulation};
use engine::{Engine, Remote};
pub use socket::Socket;

/// Connections at once. Later ones are closed.
const MOST_CONNECTIONS: usize = 16;

/// Why the service can't run.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// The socket can't be used.
    #[error("can't listen on {}: {cause}", socket.display())]
    Listen {
        /// The socket.
        socket: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The sound or its recording failed.
    #[error(transparent)]
    Output(#[from] OutputError),
    /// The level has too many doors.
    #[error(transparent)]
    Doors(#[from] EditError),
    /// The system refused a thread or a signal handler.
    #[error("the service can't run: {0}")]
    System(#[from] io::Error),
}

/// The parts of a service.
pub struct Service {
    /// With the level to start in.
    pub simulation: Simulation,
    /// The rest of that level's scene.
    pub scene: Scene,
    /// Feeds the renderer that `output` plays.
    pub mixer: Mixer,
    /// Where the sound goes.
    pub output: Live,
    /// How the levels that games name are read.
    pub load: LoadOptions,
    /// Threads for updates. Loading a level uses rayon's global pool.
    pub threads: usize,
}

impl Service {
    /// Serves until `shutdown` is ready, then finishes the output.
    pub async fn run(self, mut socket: Socket, shutdown: impl Future<Output = ()>) -> Result<(), ServiceError> {
        let Self { simulation, scene, mixer, output, load, threads } = self;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?;
        let (remote, inbox) = Remote::new();
        let engine = Engine::new(simulation, scene, mixer, Some(output), load, remote.clone())?;
        let mut engine = tokio::task::spawn_blocking(move || pool.install(move || engine.run(&inbox)));
        let (places, mut connections) = (Arc::new(Semaphore::new(MOST_CONNECTIONS)), 0);
        tokio::pin!(shutdown);
        let ended = loop {
            tokio::select! {
                () = &mut shutdown => {
                    remote.call(|engine| engine.pace.quit = true);
                    break engine.await;
                }
                ended = &mut engine => break ended,
                accepted = socket.accept() => match (accepted, places.clone().try_acquire_owned()) {
                    (Ok(stream), Ok(place)) => {
                        connections += 1;
                        let connection = connection::serve(connections, Box::new(stream), remote.clone());
                        tokio::spawn(async move {
                            connection.await;
                            drop(place);
                        });
                    }
                    (Ok(_), Err(_)) => tracing::warn!("refused a connection: there are {MOST_CONNECTIONS} already"),
                    (Err(error), _) => {
                        tracing::warn!("refused a connection: {error}");
                        // The cause, such as too many open files, may last.
                        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                    }
                },
            }
        };
        Ok(ended.map_err(io::Error::other)??)
    }
}
