//! The debug window, as a designer meets it.

use std::fs;
use std::process::Command;

use nextroom::client::Sound;
use nextroom::protocol::watch::Solo;
use nextroom::scene::{LoadOptions, Scene};

use super::desktop::Desktop;
use super::watching::{FLAT, flat, sight_when};
use super::{AHEAD, PROGRAM, Server, eventually, listen, run, signal, status_when};

/// The colour of direct paths.
const YELLOW: [u8; 3] = [0xF0, 0xE4, 0x42];
const OWN: [&str; 2] = ["--backend=cpu", "--output=null"];

fn decibels(text: &str) -> Option<f32> {
    if text == "silent" { Some(-200.0) } else { text.replace('−', "-").strip_suffix(" dB")?.parse().ok() }
}

#[test]
fn a_designer_chooses_a_source_shuts_a_door_on_it_and_saves_that() {
    let folder = tempfile::tempdir().unwrap();
    let level = flat(folder.path());
    let desktop = Desktop::open(&level, &[OWN[0], OWN[1], "--choose=portal 0", "--camera=plan"]);
    desktop.see("buckets");
    desktop.pixels(YELLOW, |count| count == 0);
    desktop.click("mark of radio", "about radio");
    desktop.pixels(YELLOW, |count| count > 50);
    let (open, _) = desktop.read("level = ", |text| decibels(text).filter(|level| *level > -30.0));
    desktop.see("Direct, bent");

    desktop.click("mark of hall door", "about hall door");
    desktop.click("Shut", "hall door = shut");
    desktop.click("radio = ", "about radio");
    desktop.read("level = ", |text| decibels(text).filter(|shut| *shut < open - 15.0));

    desktop.drag(desktop.see("mark of radio"), [0, -40]);
    desktop.click("Save…", "file name");
    assert_eq!(fs::read_to_string(&level).unwrap(), FLAT, "nothing is written until the designer agrees");
    desktop.click("Save it", "saved");
    let saved = fs::read_to_string(&level).unwrap();
    let changed: Vec<_> =
        saved.lines().zip(FLAT.lines()).filter(|(now, before)| now != before).map(|(now, _)| now).collect();
    assert!(
        changed.len() == 2
            && changed[0] == "open = false  # as we found it"
            && changed[1].ends_with("]  # on the shelf"),
        "{saved}"
    );
    let radio = Scene::load(&level, &LoadOptions::default()).unwrap().script.sources[1].position_at(0.0);
    assert!((radio.x, radio.y) == (10.0, 1.2) && (2.0..3.5).contains(&radio.z), "{radio}");

    // The wall to the listener's left is 1.5 m away, and stops it.
    let ([start, _], [door, _]) = (desktop.see("mark of the listener"), desktop.see("mark of hall door"));
    desktop.focus();
    desktop.input("keydown a");
    let walked = || f64::from(start - desktop.see("mark of the listener")[0]) / f64::from(door - start) * 4.5;
    eventually(|| (walked() > 0.9).then_some(()));
    (0..4).for_each(|_| desktop.input("keydown a"));
    desktop.input("keyup a");
    assert!(walked() < 1.5, "{}", walked());
}

#[test]
fn a_window_on_a_games_service_switches_its_back_end_and_may_freeze() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let mut game = server.connect();
    game.load_level(flat(folder.path()));
    game.load_clip(0, Sound::BuiltIn("noise".into()));
    game.set_listener([1.5, 1.6, 3.9], AHEAD);
    game.set_source(41, [10.0, 1.2, 4.0]);
    game.play(41, 0, 1.0, true);
    game.set_guard(3, [8.0, 1.6, 1.0]);
    game.commit();
    let desktop = Desktop::open(&server.1, &["--attach"]);
    desktop.see("mark of a guard");
    desktop.click("source 41 = ", "Direct, bent");
    assert!(!desktop.shows("clock"), "the game plays the sources, not the window");

    desktop.click("Late", "hearing Late");
    sight_when(&mut game, |sight| sight.solo == Solo::Late);
    desktop.click("GPU", "back end = GPU");
    assert!(game.status().wait().unwrap().backend.starts_with("GPU"));
    desktop.click("CPU", "back end = CPU");

    signal("STOP", desktop.window.id());
    let before = game.status().wait().unwrap();
    game.set_source(41, [3.0, 1.2, 4.0]);
    let after = listen(&mut game, 0.5);
    assert!(after.updates > before.updates && after.voices == 1 && after.connections == 2);
    drop(desktop);
    status_when(&mut game, |status| status.connections == 1);
    sight_when(&mut game, |sight| sight.solo == Solo::All);
}

#[test]
fn a_broken_file_shows_its_error_and_opens_once_it_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let level = flat(folder.path());
    fs::write(&level, FLAT.replace("\"plaster\"", "\"plastre\"")).unwrap();
    let desktop = Desktop::open(&level, &OWN);
    desktop.read("error: ", |why| (why.contains("flat.toml") && why.contains("\"plastre\"")).then_some(()));
    fs::write(&level, FLAT).unwrap();
    desktop.click("Try again", "radio = ");
    desktop.press(3, "the level", "drums");
    desktop.click("drums", "drums = ");
}

#[test]
fn with_no_display_it_says_so_and_still_draws_a_picture() {
    let folder = tempfile::tempdir().unwrap();
    let (level, picture) = (flat(folder.path()), folder.path().join("flat.png"));
    let view = |picture: &[&std::path::Path]| {
        let mut command = Command::new(PROGRAM);
        command.arg("view").arg(&level).args(OWN);
        ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].iter().for_each(|name| _ = command.env_remove(name));
        picture.iter().for_each(|picture| _ = command.arg("--screenshot").arg(picture));
        run(&mut command)
    };
    let (status, said) = view(&[]);
    assert!(status == Some(1) && said.contains("no display") && said.contains("--screenshot"), "{said}");

    let (status, said) = view(&[&picture]);
    assert_eq!(status, Some(0), "{said}");
    let bytes = fs::read(&picture).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(&bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (1280, 720));
    let level_only = pixels.chunks(3 * 1280).skip(60).take(440).flat_map(|row| row.chunks(3).skip(220).take(740));
    let (paths, lit): (Vec<_>, Vec<_>) = level_only.filter(|pixel| pixel[0] > 60).partition(|pixel| *pixel == YELLOW);
    assert!(paths.len() > 50 && lit.len() > 50_000, "{} and {}", paths.len(), lit.len());

    fs::write(&level, "version = 1\n[[box]]\n").unwrap();
    let (status, said) = view(&[&picture]);
    assert!(status == Some(1) && said.contains("flat.toml") && fs::read(&picture).unwrap() == bytes, "{said}");
}
