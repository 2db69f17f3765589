//! `nextroom serve`, and the commands that go with it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use nextroom::client::{Client, running_services};
use nextroom::save::check_output;
use nextroom::service::{self, Service, Settings, Socket};

use super::Outcome;
use super::options::Reading;

#[derive(Args)]
pub struct Serve {
    /// A mesh or a scene file to start with [default: open air, until a game loads a level]
    level: Option<PathBuf>,
    /// A TOML file with `version = 1` and any of these options but the level's. Those given here win
    #[arg(long = "settings", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// Ends when standard input closes, as it does when the game that started it ends
    #[arg(long)]
    exit_with_stdin: bool,
    /// The folder that a client made for it. A game that is killed can't remove that, so the service does
    #[arg(long, hide = true)]
    scratch: Option<PathBuf>,
    /// How many services that client has lost
    #[arg(long, hide = true, default_value_t)]
    restarts: u32,
    #[command(flatten)]
    reading: Reading,
}

impl Serve {
    pub fn run(self, threads: Option<usize>) -> Outcome {
        let file = self.file.as_ref().map(Settings::load).transpose()?.unwrap_or_default();
        let scratch = Settings { cache: self.scratch.clone(), ..Settings::default() };
        let settings = Settings { threads, ..self.settings }.or(file).or(scratch).restarted(self.restarts);
        settings.check()?;
        let path = settings.socket.as_ref().ok_or("there is no socket to listen on; give --socket PATH")?;
        let append = |path: &PathBuf| {
            check_output(path, self.level.iter().chain(&self.file)).map_err(|error| error.to_string())?;
            File::options().create(true).append(true).open(path).map_err(|why| format!("{}: {why}", path.display()))
        };
        super::start_logs(settings.log.as_ref().map(append).transpose()?);
        Socket::check(path)?;
        let mut orphaned = false;
        let served = Service::start(&settings, self.level.as_deref(), self.reading.options()).and_then(|service| {
            service::block_on(async {
                let (stop, socket) = (super::signals::stop()?, Socket::bind(path)?);
                tracing::info!("listening on {}", path.display());
                let (mut stdin, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
                let shutdown = async {
                    tokio::select! {
                        () = stop => {}
                        _ = tokio::io::copy(&mut stdin, &mut nowhere), if self.exit_with_stdin => orphaned = true,
                    }
                };
                service.run(Some(socket), None, shutdown).await
            })
        });
        if let Some(folder) = self.scratch.filter(|_| orphaned) {
            nextroom::bake::prune(&folder, 0);
            let _ = fs::remove_dir(folder);
        }
        Ok(served.inspect_err(|error| settings.log.iter().for_each(|_| tracing::error!("{error}")))?)
    }
}

#[derive(Args)]
pub struct Status {
    /// Where it listens [default: the latest that a game launched]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
}

impl Status {
    pub fn run(self) -> Outcome {
        let mut service = match self.socket {
            Some(socket) => Client::connect(socket)?,
            None => (running_services().into_iter().find_map(|socket| Client::connect(socket).ok()))
                .ok_or("no game is running a service; for one that was started by hand, give --socket PATH")?,
        };
        Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&service.status().wait()?)?)?)
    }
}

pub fn devices() -> Outcome {
    let mut out = io::stdout();
    writeln!(out, "Sound outputs, for --output:\n  null: a clock, and no sound")?;
    let outputs = nextroom::output::devices().into_iter().filter(|(name, _)| name != "null");
    outputs.into_iter().try_for_each(|(name, description)| writeln!(out, "  {name}: {description}"))?;
    writeln!(out, "GPUs, for --adapter:")?;
    Ok(nextroom::trace::adapters().iter().try_for_each(|name| writeln!(out, "  {name}"))?)
}
