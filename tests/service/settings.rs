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

#[test]
fn the_log_is_never_added_to_a_mesh_that_a_scene_names() {
    let folder = tempfile::tempdir().unwrap();
    let [scene, mesh] = ["hut.toml", "hut.obj"].map(|name| folder.path().join(name));
    let triangle = "v 0 0 0\nv 3 0 0\nv 0 3 0\nf 1 2 3\n";
    std::fs::write(&mesh, triangle).unwrap();
    std::fs::write(&scene, "version = 1\n[[mesh]]\nfile = 'hut.obj'\n").unwrap();
    let mut serve = Server::command(&folder.path().join("socket"));
    let (status, why) = run(serve.arg("--exit-with-stdin").arg(scene).arg("--log").arg(&mesh));
    assert!(status == Some(1) && why.contains("hut.obj: the log's name"), "{why}");
    assert_eq!(std::fs::read_to_string(mesh).unwrap(), triangle);
}
