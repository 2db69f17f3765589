//! Runs the installed OpenArena, unmodified, with its sound through Nextroom. `docs/openal.md` is the manual.

mod doors;
mod map;
mod tally;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use clap::Parser;
use glam::Vec3;
use nextroom_client::{Axes, Client, Event, Launch, Mesh};

use doors::Doors;
use map::Map;
use tally::Tally;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// How often doors move on.
const STEP: Duration = Duration::from_millis(20);
/// How often the service's status is taken.
const SAMPLE: Duration = Duration::from_millis(250);
/// Some of the game's own.
const BOTS: [&str; 8] = ["Grism", "Sarge", "Major", "Gargoyle", "Kyonshi", "Merman", "Penguin", "Sergei"];

/// Plays a map of the installed OpenArena with its sound through Nextroom
#[derive(Parser)]
struct Options {
    /// Such as oa_dm2
    #[arg(value_parser = map_name)]
    map: String,
    /// How many opponents join
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(..=7))]
    bots: u8,
    /// Leaves all doors open. Following them fills the game's console, so its last lines aren't shown on the screen
    #[arg(long)]
    no_doors: bool,
    /// The service's settings, as for `nextroom serve`
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// The game's program
    #[arg(long, value_name = "PROGRAM", default_value = "/usr/games/openarena")]
    game: PathBuf,
    /// A folder of .pk3 files [default: /usr/lib/openarena/baseoa and ~/.openarena/baseoa]
    #[arg(long, value_name = "FOLDER")]
    data: Vec<PathBuf>,
    /// For the game, such as +set r_fullscreen 0
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

/// The game reads it as part of a command.
fn map_name(name: &str) -> Result<String, &'static str> {
    let plain = !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter));
    plain.then(|| name.into()).ok_or("a map's name has only letters, digits, `_`, `-` and `.`")
}

fn say(words: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "nextroom-openarena: {words}");
}

impl Options {
    /// It doesn't wait for the analysis, which goes on while the game loads.
    fn enter(&self, map: &Map, audio: &mut Client) -> Outcome<Doors> {
        audio.load_level(map.mesh(0, Vec3::ZERO)?);
        if self.no_doors { Ok(Doors::default()) } else { Doors::hang(map, audio) }
    }

    /// It sets nothing that the game would save in the player's configuration.
    fn start_game(&self, audio: &Client) -> Outcome<Child> {
        let library = env::current_exe()?.with_file_name("libnextroom_openal.so");
        // Before `cargo build` has copied it up, as when testing, it is among the dependencies.
        let folders = [library.with_file_name(""), library.with_file_name("deps")];
        let found = folders.into_iter().find(|folder| folder.join("libnextroom_openal.so").is_file());
        let found = found.ok_or_else(|| format!("there is no {}", library.display()))?;
        // LD_PRELOAD can't hold a folder with a space in its name.
        let others = env::var_os("LD_LIBRARY_PATH").filter(|others| !others.is_empty());
        let search = env::join_paths([found].into_iter().chain(others.iter().flat_map(env::split_paths)))?;
        let mut preload = OsString::from("libnextroom_openal.so ");
        preload.push(env::var_os("LD_PRELOAD").unwrap_or_default());

        let mut game = Command::new(&self.game);
        game.env("LD_LIBRARY_PATH", search).env("LD_PRELOAD", preload).env_remove("NEXTROOM_SCENE");
        game.env("NEXTROOM_SOCKET", audio.socket().ok_or("the service has no socket")?);
        game.env("NEXTROOM_UP", "z").env("NEXTROOM_UNIT", Axes::QUAKE.metres_per_unit.to_string());
        if !self.no_doors {
            game.args(doors::SETTINGS.iter().flat_map(|[name, value]| ["+set", name, value]));
        }
        game.args(["+map", &self.map]).args(BOTS[..self.bots.into()].iter().flat_map(|bot| ["+addbot", bot, "3"]));
        let started = game.args(&self.arguments).stderr(Stdio::piped()).spawn();
        Ok(started.map_err(|why| format!("can't start {}: {why}", self.game.display()))?)
    }

    fn run(mut self) -> Outcome {
        if self.data.is_empty() {
            self.data.push("/usr/lib/openarena/baseoa".into());
            self.data.extend(env::home_dir().map(|home| home.join(".openarena/baseoa")));
        }
        let first = Map::find(&self.map, &self.data)?;
        let options = self.settings.iter().flat_map(|file| ["--settings".into(), file.into()]).collect();
        let mut audio = Client::launch(&Launch { options, ..Launch::default() })?;
        audio.set_axes(Axes::QUAKE);
        let doors = self.enter(&first, &mut audio)?;
        let mut game = self.start_game(&audio)?;
        let mut tally = self.follow(game.stderr.take().ok_or("the game has no log")?, doors, &mut audio);
        let ended = game.wait()?;
        tally.add(audio.status().wait()?);
        say(tally);
        audio.close()?;
        if ended.success() { Ok(()) } else { Err(format!("the game ended with {ended}").into()) }
    }

    /// Until the game's log ends.
    fn follow(&mut self, log: impl io::Read + Send + 'static, mut doors: Doors, audio: &mut Client) -> Tally {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(log).split(b'\n').map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let (mut tally, mut status) = (Tally::default(), audio.status());
        let (mut stepped, mut sampled) = (Instant::now(), Instant::now());
        loop {
            match lines.recv_timeout(STEP) {
                Ok(line) => self.read(&String::from_utf8_lossy(&line), &mut doors, audio),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return tally,
            }
            if stepped.elapsed() < STEP {
                continue;
            }
            doors.advance(std::mem::replace(&mut stepped, Instant::now()).elapsed().as_secs_f32(), audio);
            audio.commit();
            if let Some(answer) = (sampled.elapsed() > SAMPLE).then(|| status.poll()).flatten() {
                answer.into_iter().for_each(|status| tally.add(status));
                (status, sampled) = (audio.status(), Instant::now());
            }
            for event in audio.events() {
                if let Event::Refused(why) | Event::Lost(why) = event {
                    say(why);
                }
            }
        }
    }

    fn read(&mut self, line: &str, doors: &mut Doors, audio: &mut Client) {
        if !self.no_doors && doors.read(line) {
            return;
        }
        let _ = writeln!(io::stderr(), "{line}");
        let started = line.strip_prefix("Server: ").and_then(|name| map_name(name).ok());
        if line.starts_with("InitGame:") {
            doors.restart();
        } else if started.as_ref() == Some(&self.map) {
            doors.forget_entities();
        } else if let Some(name) = started {
            let entered = Map::find(&name, &self.data).and_then(|map| self.enter(&map, audio));
            *doors = entered.unwrap_or_else(|why| {
                say(format_args!("{why}; the sound is as in open air"));
                audio.load_level(Mesh::default());
                Doors::default()
            });
            self.map = name;
        }
    }
}

fn main() -> ExitCode {
    Options::parse().run().map_err(say).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
