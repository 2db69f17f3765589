//! The service, as a game and as a faulty game meet it.
#![cfg(unix)]

mod playback;

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nextroom::client::{Client, ClientError, Directivity, Emission, Event, Launch, Pending, Sound, Status};
use nextroom::protocol::{self, Reply, Request};

const PROGRAM: &str = env!("CARGO_BIN_EXE_nextroom");
const AHEAD: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

fn launch(options: &[&str]) -> Client {
    let options = ["--output=null", "--backend=cpu"].iter().chain(options).map(Into::into).collect();
    Client::launch(&Launch { program: PROGRAM.into(), options, ..Launch::default() }).unwrap()
}

/// Tries until something holds. The limit only keeps a failure from hanging.
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let tried = (0..6000).find_map(|_| {
        attempt().or_else(|| {
            std::thread::sleep(Duration::from_millis(10));
            None
        })
    });
    tried.expect("it never happened")
}

fn status_when(client: &mut Client, holds: impl Fn(&Status) -> bool) -> Status {
    eventually(|| client.status().wait().ok().filter(&holds))
}

struct Server(Child, PathBuf);

impl Server {
    fn command(socket: &Path) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(["serve", "--output=null", "--backend=cpu", "--socket"]).arg(socket).stdin(Stdio::null());
        command
    }

    fn start(folder: &Path) -> Self {
        let socket = folder.join("socket");
        let server = Self(Self::command(&socket).spawn().unwrap(), socket);
        eventually(|| Client::connect(&server.1).ok());
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_game_hears_a_source_on_its_right_in_the_level_that_it_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let (level, wav) = (folder.path().join("room.toml"), folder.path().join("heard.wav"));
    fs::write(&level, "version = 1\n[[box]]\nmin = [0, 0, 0]\nmax = [12, 5, 9]\n").unwrap();
    let mut game = launch(&["--wav", wav.to_str().unwrap()]);
    game.load_level(&level).wait().unwrap();
    game.load_clip(3, Sound::Samples { rate: 48_000, samples: vec![0.5] }).wait().unwrap();
    game.set_listener([5.0, 2.0, 4.0], AHEAD);
    game.set_source(9, [6.0, 2.0, 4.0]);
    game.play(9, 3, 1.0, false);
    game.commit();
    let started = game.status().wait().unwrap();
    assert!(started.sources == 1 && started.backend.starts_with("CPU"));
    assert!(status_when(&mut game, |status| status.updates > started.updates + 25).segments > started.segments);
    game.close().unwrap();

    let samples: Vec<f32> = hound::WavReader::open(wav).unwrap().samples().map(Result::unwrap).collect();
    let click = samples.iter().position(|sample| sample.abs() > 0.01).unwrap() / 2;
    let energy = |ear: usize, from: usize, frames: usize| {
        samples[2 * (click + from) + ear..].iter().step_by(2).take(frames).map(|s| s * s).sum::<f32>()
    };
    assert!(energy(1, 0, 200) > 4.0 * energy(0, 0, 200));
    assert!(energy(0, 4800, 4800) > 1e-5, "the room has a tail");
}

#[test]
fn a_game_turns_a_directional_source_away() {
    let peak = |orientation: [f32; 4]| {
        let wav = tempfile::NamedTempFile::new().unwrap();
        let mut game = launch(&["--layout=omni", "--wav", wav.path().to_str().unwrap()]);
        game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5; 100] }).wait().unwrap();
        game.set_listener([0.0; 3], AHEAD);
        game.set_source(1, [0.0, 0.0, 1.0]);
        game.set_emission(1, Emission { directivity: Directivity::cardioid(0.25), ..Emission::default() });
        game.turn_source(1, orientation);
        game.play(1, 0, 1.0, false);
        game.commit();
        let started = game.status().wait().unwrap();
        status_when(&mut game, |status| status.updates > started.updates + 10);
        game.close().unwrap();
        hound::WavReader::open(wav.path()).unwrap().samples().map(Result::unwrap).fold(0.0, f32::max)
    };
    assert!((peak([0.0, 1.0, 0.0, 0.0]) / peak(AHEAD) - 0.5).abs() < 0.01);
}

/// The left ear's samples.
fn left_of(wav: &Path) -> Vec<f32> {
    hound::WavReader::open(wav).unwrap().samples().map(Result::unwrap).step_by(2).collect()
}

#[test]
fn a_loop_at_another_rate_has_no_seam() {
    let folder = tempfile::tempdir().unwrap();
    let wav = folder.path().join("heard.wav");
    let mut game = launch(&["--wav", wav.to_str().unwrap()]);
    let samples =
        (0..4410).map(|frame| 0.3 * (frame as f32 * std::f32::consts::TAU * 200.0 / 44_100.0).cos()).collect();
    game.load_clip(0, Sound::Samples { rate: 44_100, samples }).wait().unwrap();
    game.set_source(0, [0.0, 0.0, -1.0]);
    game.play(0, 0, 1.0, true);
    game.commit();
    let started = status_when(&mut game, |status| status.voices == 1).updates;
    status_when(&mut game, |status| status.updates > started + 15);
    game.close().unwrap();
    let left = left_of(&wav);
    let steady = &left[left.iter().position(|sample| sample.abs() > 0.05).unwrap() + 2400..][..9600];
    assert!(steady.windows(3).all(|three| (three[0] - 2.0 * three[1] + three[2]).abs() < 0.002));
}

#[test]
fn a_one_shot_is_heard_through_the_scenes_door_once_that_is_open() {
    let folder = tempfile::tempdir().unwrap();
    let (level, wav) = (folder.path().join("rooms.toml"), folder.path().join("heard.wav"));
    fs::write(
        &level,
        "version = 1\n[[box]]\nmin = [0, 0, 0]\nmax = [8, 3, 3]\n[[door]]\nmin = [4, 0, 0]\nmax = [4, 3, 3]\n",
    )
    .unwrap();
    let peaks = [0.0, 1.0].map(|openness| {
        let mut game =
            launch(&["--wav", wav.to_str().unwrap(), "--absorption=0.5", "--scattering=0.5", level.to_str().unwrap()]);
        game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5] }).wait().unwrap();
        game.set_listener([2.0, 1.5, 1.5], AHEAD);
        game.set_door(0, openness);
        game.commit();
        let asked = game.status().wait().unwrap().updates;
        status_when(&mut game, |status| status.updates > asked + 20);
        game.set_source(0, [6.0, 1.5, 1.5]);
        game.play(0, 0, 1.0, false);
        game.release_source(0);
        game.commit();
        status_when(&mut game, |status| status.sources == 0);
        game.close().unwrap();
        left_of(&wav).into_iter().map(f32::abs).fold(0.0, f32::max)
    });
    assert!(peaks[0] == 0.0 && peaks[1] > 0.005, "{peaks:?}");
}

#[test]
fn a_bad_change_is_named_and_the_rest_of_its_frame_is_made() {
    let mut game = launch(&[]);
    let refusal = |answer: Pending<()>| match answer.wait() {
        Err(ClientError::Refused(why)) => why,
        other => panic!("{other:?}"),
    };
    assert!(refusal(game.load_level("gone.obj")).contains("gone.obj"));
    assert!(refusal(game.load_clip(0, Sound::BuiltIn("kazoo".into()))).contains("kazoo"));
    assert!(
        refusal(game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.0; 17 << 20] })).contains("limit")
    );
    game.set_source(41, [f64::NAN, 0.0, 0.0]);
    game.set_source(2, [1.0, 0.0, 0.0]);
    game.commit();
    assert_eq!(game.status().wait().unwrap().sources, 1);
    assert!(matches!(game.events().next(), Some(Event::Refused(why)) if why.contains("source 41")));
}

#[test]
fn a_faulty_client_is_told_why_and_harms_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let (mut game, mut other) = (Client::connect(&server.1).unwrap(), Client::connect(&server.1).unwrap());
    for (client, source) in [(&mut game, 0), (&mut other, 1)] {
        client.set_source(source, [1.0; 3]);
        client.commit();
    }
    status_when(&mut game, |status| status.sources == 2);
    let mut silent = UnixStream::connect(&server.1).unwrap();
    silent.write_all(&[200, 0, 0, 0, 1]).unwrap();
    for (bytes, cause) in [
        (vec![255; 4], "limit"),
        (vec![1, 0, 0, 0, 99], "malformed"),
        (protocol::encode(&Request::Pulse).unwrap(), "Hello"),
        (protocol::encode(&Request::Hello { version: 77 }).unwrap(), "version 77"),
    ] {
        let (mut stream, mut answer) = (UnixStream::connect(&server.1).unwrap(), Vec::new());
        stream.write_all(&bytes).unwrap();
        stream.read_to_end(&mut answer).unwrap();
        assert!(
            matches!(protocol::decode(&answer[4..]).unwrap(), Reply::Closing(why) if why.contains(cause)),
            "{cause}"
        );
    }
    drop(other);
    status_when(&mut game, |status| status.sources == 1);
}

#[test]
fn the_socket_is_private_and_is_taken_over_only_when_stale() {
    let folder = tempfile::tempdir().unwrap();
    let refused = |socket: &Path| {
        let output = Server::command(socket).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    let first = Server::start(folder.path());
    assert_eq!(fs::metadata(&first.1).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(refused(&first.1).contains("another service"));
    let mut orphan = Client::connect(&first.1).unwrap();
    drop(first);
    assert!(matches!(orphan.status().wait(), Err(ClientError::Lost)));

    let mut second = Server::start(folder.path());
    Command::new("sh").args(["-c", &format!("kill -TERM {}", second.0.id())]).status().unwrap();
    assert!(second.0.wait().unwrap().success() && !second.1.exists());
    fs::write(&second.1, "precious").unwrap();
    assert!(refused(&second.1).contains("isn't a socket"));
    assert_eq!(fs::read(&second.1).unwrap(), b"precious");
}
