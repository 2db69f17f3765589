//! `nextroom serve`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use nextroom::output::{Live, LiveSettings, OutputError, Sink};
use nextroom::render;
use nextroom::service::{Service, Socket};

use super::Outcome;
use super::options::{Listening, Reading, Tracing, distinct, wav};

#[derive(Args)]
pub struct Serve {
    /// A mesh or a scene file to start with [default: open air, until a game loads a level]
    level: Option<PathBuf>,
    /// The Unix socket to listen on; on Windows, a pipe such as \\.\pipe\nextroom
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    /// A sound card's name, or null for a clock of its own in place of one [default: the system's, or null if it has none]
    #[arg(long, value_name = "NAME")]
    output: Option<String>,
    /// Also writes all that is played to this WAV file, which is complete when the service ends
    #[arg(long, value_name = "FILE", value_parser = wav)]
    wav: Option<PathBuf>,
    /// Ends when standard input closes, as it does when the game that started it ends
    #[arg(long)]
    exit_with_stdin: bool,
    #[arg(long, hide = true)]
    scratch: Option<PathBuf>,
    #[arg(long, hide = true, default_value_t)]
    restarts: u32,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    listening: Listening,
    #[command(flatten)]
    reading: Reading,
}

impl Serve {
    pub fn run(self, threads: Option<usize>) -> Outcome {
        let (settings, scene) =
            (self.listening.settings()?, self.level.as_ref().map(|path| self.reading.load(path)).transpose()?);
        scene.iter().try_for_each(|scene| distinct(scene, &self.wav))?;
        let mut scene = scene.unwrap_or_default();
        let simulation = self.tracing.simulation(std::mem::take(&mut scene.level))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(async {
            let shutdown = shutdown(self.exit_with_stdin)?;
            let socket = Socket::bind(&self.socket)?;
            let start = |sink: Sink| {
                let (mixer, renderer) = render::new(&settings);
                Live::start(renderer, &LiveSettings { sink, record: self.wav.clone(), ..LiveSettings::default() })
                    .map(|live| (mixer, live))
            };
            let (mixer, output) = match self.output.as_deref() {
                Some("null") => start(Sink::Null),
                Some(name) => start(Sink::Device(Some(name.into()))),
                None => start(Sink::Device(None)).or_else(|error| match error {
                    OutputError::NoSoundCard(_) => {
                        tracing::warn!("{error}; going on without one");
                        start(Sink::Null)
                    }
                    other => Err(other),
                }),
            }?;
            tracing::info!("listening on {}; playing to {}", self.socket.display(), output.description());
            // The game needs the other cores.
            let threads = threads.unwrap_or((rayon::current_num_threads() / 2).clamp(1, 4));
            Ok(Service { simulation, scene, mixer, output, load: self.reading.options(), threads }
                .run(socket, shutdown)
                .await?)
        });
        // A level that is still loading isn't waited for.
        runtime.shutdown_background();
        served
    }
}

/// Ready on being told to stop or, if asked for, when standard input closes.
fn shutdown(with_stdin: bool) -> io::Result<impl Future<Output = ()>> {
    let stop = super::signals::stop()?;
    Ok(async move {
        let (mut stdin, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
        tokio::select! {
            () = stop => {}
            _ = tokio::io::copy(&mut stdin, &mut nowhere), if with_stdin => {}
        }
    })
}
