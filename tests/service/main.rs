//! The service, as a game and as a faulty game meet it.
#![cfg(unix)]

#[cfg(all(feature = "viewer", target_os = "linux"))]
mod desktop;
mod faults;
mod fuzz;
mod geometry;
#[path = "../common/meshes.rs"]
mod meshes;
mod parameters;
mod playback;
#[path = "../common/process.rs"]
mod process;
mod recordings;
mod restarts;
#[path = "../common/rooms.rs"]
mod rooms;
mod settings;
mod sound;
mod spaces;
mod watching;
#[cfg(all(feature = "viewer", target_os = "linux"))]
mod window;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use meshes::mesh_of;
use nextroom::client::{Client, ClientError, Event, Launch, Mesh, Parameters, Pending, SourceParameters, Status};
use nextroom::render::Layout;
use nextroom::service::{self, Settings};
use nextroom::trace::Backend;
use nextroom::units::decibels;
use rooms::{HERE, SHELL, THERE, WALL};

const PROGRAM: &str = env!("CARGO_BIN_EXE_nextroom");
const AHEAD: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
/// The middle of the opening in [`WALL`].
const DOORWAY: [f64; 3] = [6.0, 1.0, 2.5];

fn two_rooms() -> Mesh {
    mesh_of(&[&[SHELL][..], &WALL].concat())
}

fn launching(options: &[&str]) -> Launch {
    let options = ["--output=null", "--backend=cpu"].iter().chain(options).map(Into::into).collect();
    Launch { program: PROGRAM.into(), options, ..Launch::default() }
}

fn launch(options: &[&str]) -> Client {
    Client::launch(&launching(options)).unwrap()
}

fn quiet() -> Settings {
    Settings {
        output: Some("null".into()),
        backend: Some(Backend::Cpu),
        layout: Some(Layout::Omni),
        ..Settings::default()
    }
}

fn embed() -> Client {
    service::in_process(quiet()).unwrap()
}

/// Tries until something holds. The limit only keeps a failure from hanging.
#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let tried = (0..6000).find_map(|_| {
        attempt().or_else(|| {
            std::thread::sleep(Duration::from_millis(10));
            None
        })
    });
    tried.expect("it never happened")
}

#[track_caller]
fn status_when(client: &mut Client, holds: impl Fn(&Status) -> bool) -> Status {
    eventually(|| client.status().wait().ok().filter(&holds))
}

/// Sends frames that change nothing until the service has made some more updates.
fn step(game: &mut Client, updates: u64) -> Status {
    let until = game.status().wait().unwrap().updates + updates;
    eventually(|| {
        game.act_for(None);
        game.commit();
        game.status().wait().ok().filter(|status| status.updates >= until)
    })
}

/// Waits until geometry is analysed, and the sound in it has built up.
fn settle(game: &mut Client) -> Status {
    status_when(game, |status| !status.analysing);
    step(game, 25)
}

/// Waits until what was committed has started, and has then sounded for some seconds.
fn listen(game: &mut Client, seconds: f64) -> Status {
    let until = step(game, 1).frames + (seconds * 48_000.0) as u64;
    status_when(game, |status| status.frames >= until)
}

/// The figures of the sources that report, once they have settled.
fn figures(game: &mut Client) -> Parameters {
    let updates = settle(game).updates;
    eventually(|| game.parameters().filter(|parameters| parameters.update + 1 >= updates))
}

/// Decibels at 1 kHz, with no reflections listed.
fn level(source: &SourceParameters) -> f32 {
    decibels(source.direct.gains[3].powi(2) + source.reverb.gains[3].powi(2))
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(answer: Pending<T>) -> String {
    match answer.wait() {
        Err(ClientError::Refused(why)) => why,
        other => panic!("{other:?}"),
    }
}

/// Commits, and gives what the service said against it and earlier frames.
fn complaints(game: &mut Client) -> Vec<String> {
    game.commit();
    game.status().wait().unwrap();
    game.events().filter_map(|event| if let Event::Refused(why) = event { Some(why) } else { None }).collect()
}

fn samples_of(wav: &Path) -> Vec<f32> {
    hound::WavReader::open(wav).unwrap().samples().map(Result::unwrap).collect()
}

fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

/// Its status, and what it wrote to standard error.
fn run(command: &mut Command) -> (Option<i32>, String) {
    let output = command.stdin(Stdio::null()).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// A service that was started by hand, and its socket.
struct Server(Child, PathBuf);

impl Server {
    fn command(socket: &Path) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(["serve", "--output=null", "--backend=cpu", "--layout=omni", "--socket"])
            .arg(socket)
            .stdin(Stdio::null());
        command
    }

    fn start(folder: &Path) -> Self {
        let socket = folder.join("socket");
        let server = Self(Self::command(&socket).spawn().unwrap(), socket);
        eventually(|| Client::connect(&server.1).ok());
        server
    }

    fn connect(&self) -> Client {
        Client::connect(&self.1).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
