//! The settings file.

use std::fs;

use crate::*;

const FILE: &str = "version = 1\noutput = \"null\"\nbackend = \"gpu\"\nlayout = \"5.1\"\nthreads = 3\ngpu_ms = 2\nwav = \"heard.wav\"\nlog = \"log.txt\"\n";

#[test]
fn a_file_sets_the_service_up_and_the_command_line_wins() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("audio.toml");
    fs::write(&file, format!("\u{feff}{}", FILE.replace('\n', "\r\n"))).unwrap();
    let mut game = launch(&["--settings", file.to_str().unwrap()]);
    assert_eq!(game.status().wait().unwrap().backend, "CPU, 3 threads");
    game.remove_source(12);
    complaints(&mut game);
    game.close().unwrap();
    assert_eq!(hound::WavReader::open(folder.path().join("heard.wav")).unwrap().spec().channels, 6);
    assert!(fs::read_to_string(folder.path().join("log.txt")).unwrap().contains("there is no source 12"));
}

#[test]
fn a_mistake_in_it_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let load = |text: &[u8]| fs::write(&file, text).map(|()| Settings::load(&file)).unwrap();
    for (from, to, causes) in [
        ("version = 1", "", ["version = 1", ""]),
        ("version = 1", "version = 2\nnew = 1", ["only settings of version 1", ""]),
        ("threads", "treads", ["line 5", "threads"]),
        ("threads = 3", "threads = 0", ["threads is 0", ""]),
        ("5.1", "6.1", ["line 4", "binaural"]),
        ("gpu_ms = 2", "gpu_ms = nan", ["GPU's time", ""]),
    ] {
        let why = load(FILE.replace(from, to).as_bytes()).unwrap_err().to_string();
        assert!(causes.iter().all(|cause| why.contains(cause)), "{why}");
    }
    let random = &mut fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        let mut bytes = FILE.into();
        fuzz::damage(&mut bytes, random);
        assert!(load(&bytes).err().is_none_or(|why| why.to_string().starts_with(file.path().to_str().unwrap())));
    }
}
