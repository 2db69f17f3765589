//! The C library, as C programs meet it, and the protocol as a Python one does.
#![cfg(target_os = "linux")]

mod built;

use std::fs;
use std::path::Path;
use std::process::Command;

use built::{CRATE, output, program, service};

const SHARED: &str = "libnextroom_c.so";

#[test]
fn the_header_is_what_the_sources_give() {
    let root = Path::new(CRATE);
    let builder =
        cbindgen::Builder::new().with_config(cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap());
    let sources = [root.join("../client/src/protocol/parameters.rs"), root.join("src/lib.rs")];
    let mut made = Vec::new();
    sources.iter().fold(builder, cbindgen::Builder::with_src).generate().unwrap().write(&mut made);
    // The client's own comments link to Rust's names.
    let made = String::from_utf8(made).unwrap().replace("[`Parameters::reflections`]", "NrParameters.reflections");
    // `Text` is renamed to a pointer, which cbindgen takes for a plain name.
    let made = made.replace("const const char* *", "const char *const *").replace("char* ", "char *");
    let header = root.join("include/nextroom.h");
    if std::env::var_os("NEXTROOM_WRITE_HEADER").is_some() {
        fs::write(&header, &made).unwrap();
    }
    assert!(fs::read_to_string(header).unwrap() == made, "it is out of date; its second line says how to make it");
}

#[test]
fn it_compiles_as_c99_and_as_c_plus_plus() {
    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        let options =
            ["-x", language, standard, "-fsyntax-only", "-Wall", "-pedantic", "-Werror", "include/nextroom.h"];
        output(Command::new(compiler).current_dir(CRATE).args(options));
    }
}

#[test]
fn mistakes_get_errors_that_name_them_from_the_static_library() {
    let folder = tempfile::tempdir().unwrap();
    output(&mut program("tests/c/mistakes.c", "libnextroom_c.a", folder.path()));
}

#[test]
fn every_feature_has_its_effect() {
    let folder = tempfile::tempdir().unwrap();
    output(&mut program("tests/c/features.c", SHARED, folder.path()));
}

#[test]
fn the_same_calls_drive_the_engine_in_the_games_process_if_the_library_holds_it() {
    let folder = tempfile::tempdir().unwrap();
    let (mut game, settings) = (program("tests/c/features.c", SHARED, folder.path()), folder.path().join("audio.toml"));
    fs::remove_file(folder.path().join("nextroom")).unwrap();
    fs::write(&settings, "version = 1\noutput = 'null'\nbackend = 'cpu'\n").unwrap();
    if cfg!(feature = "engine") {
        output(game.arg(settings));
    } else {
        assert!(String::from_utf8(game.arg(settings).output().unwrap().stderr).unwrap().contains("--features engine"));
    }
}

#[test]
fn the_c_example_is_heard_from_the_doorway_once_the_door_opens() {
    assert!(include_str!("../../examples/doorway.c").lines().count() < 40);
    let folder = tempfile::tempdir().unwrap();
    let wav = folder.path().join("heard.wav");
    let options = ["--output=null", "--backend=cpu", "--layout=ambix1", "--wav"];
    output(program("examples/doorway.c", SHARED, folder.path()).args(options).arg(&wav));

    let samples: Vec<f32> = hound::WavReader::open(wav).unwrap().samples().map(Result::unwrap).collect();
    // The walls pass the bass, so it is taken out.
    let treble: Vec<_> = samples.iter().zip(&samples[4..]).map(|(before, sample)| sample - before).collect();
    let frames = treble.as_chunks::<4>().0;
    let first = frames.iter().position(|frame| frame[0].abs() > 1e-6).unwrap();
    let (shut, open) = (&frames[first..][..9600], &frames[frames.len() - 9600..]);
    let flow = |frames: &[[f32; 4]], channel: usize| frames.iter().map(|frame| frame[0] * frame[channel]).sum::<f32>();
    assert!(flow(open, 0) > 4.0 * flow(shut, 0));
    // The doorway is 63° to the left, and the radio 32°.
    let left = flow(open, 1).atan2(flow(open, 3)).to_degrees();
    assert!((50.0..75.0).contains(&left), "{left}°");
}

#[test]
fn the_python_example_finds_the_doorway() {
    let mut python = Command::new("python3");
    python.current_dir(Path::new(CRATE).join("../..")).arg("examples/doorway.py").arg(service());
    let printed = output(python.args(["--output=null", "--backend=cpu"]));
    let last: Vec<_> = printed.lines().last().unwrap().split_whitespace().collect();
    let left: f32 = last[last.iter().position(|&word| word == "degrees").unwrap() - 1].parse().unwrap();
    assert!((50.0..75.0).contains(&left), "{printed}");
}
