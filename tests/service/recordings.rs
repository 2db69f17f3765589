//! A run as one file, and its sound again.

use std::fs;

use nextroom::client::{Pose, Sound};
use nextroom::service::Replay;
use nextroom::trace::Tracer;

use crate::*;

fn replay(recording: &Path, wav: &Path) -> (Option<i32>, String) {
    run(Command::new(PROGRAM).args(["replay", "--backend=cpu", "-o"]).args([wav, recording]))
}

fn energy(wav: &Path) -> f32 {
    decibels(samples_of(wav).iter().map(|sample| sample * sample).sum())
}

#[test]
fn a_recording_alone_gives_the_runs_sound_again_and_plays_when_it_is_cut_off() {
    let (folder, assets) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [recording, live, again] = ["run.rec", "live.wav", "again.wav"].map(|name| folder.path().join(name));
    let [scene, mesh, clip] = ["hut.toml", "hut.obj", "swell.ogg"].map(|name| assets.path().join(name));
    fs::write(&scene, format!("version = 1\n[[mesh]]\nfile = {mesh:?}\nunits = \"cm\"\n")).unwrap();
    fs::copy("scenes/hut.obj", mesh).and(fs::copy("tests/data/swell.ogg", &clip)).unwrap();

    let mut game = launch(&["--layout=omni", "--record", recording.to_str().unwrap(), "--wav", live.to_str().unwrap()]);
    game.load_level(&scene);
    game.set_part(0, mesh_of(&[SHELL]), Pose { position: [-3.0, 0.0, -1.0], ..Pose::default() });
    game.load_clip(0, Sound::File(clip));
    game.shift_origin([1.0, 0.0, 0.0]);
    game.set_listener(HERE, AHEAD);
    game.set_source(0, [0.5, 1.0, 2.0]);
    settle(&mut game);
    game.play(0, 0, 1.0, false);
    listen(&mut game, 1.5);
    assert_eq!(complaints(&mut game), [""; 0]);
    game.close().unwrap();
    drop(assets);

    let (code, message) = replay(&recording, &again);
    assert!(code == Some(0) && !message.contains("WARN"), "{message}");
    let start = |wav| samples_of(wav).iter().position(|sample| sample.abs() > 1e-3).unwrap();
    assert!((energy(&again) - energy(&live)).abs() < 0.5, "{} {}", energy(&again), energy(&live));
    assert!(start(&again).abs_diff(start(&live)) < 4800);

    let whole = fs::read(&recording).unwrap();
    fs::write(&recording, &whole[..whole.len() - 3]).unwrap();
    let (code, message) = replay(&recording, &again);
    assert!(
        code == Some(0) && message.contains("cut off") && (energy(&again) - energy(&live)).abs() < 0.5,
        "{message}"
    );
}

#[test]
fn a_damaged_recording_plays_or_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let [recording, wav] = ["run.rec", "again.wav"].map(|name| folder.path().join(name));
    let mut game = service::in_process(Settings { record: Some(recording.clone()), ..quiet() }).unwrap();
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5] });
    game.set_source(0, HERE);
    game.play(0, 0, 1.0, false);
    listen(&mut game, 0.05);
    game.close().unwrap();
    let (whole, random) = (fs::read(&recording).unwrap(), &mut fastrand::Rng::with_seed(4));
    let mut played = 0;
    for _ in 0..60 {
        let mut bytes = whole.clone();
        fuzz::damage(&mut bytes, random);
        fs::write(&recording, bytes).unwrap();
        match Replay::open(&recording).and_then(|replay| replay.render(&wav, Tracer::cpu(), Some(Layout::Omni), drop)) {
            Ok(_) => played += usize::from(samples_of(&wav).iter().any(|sample| sample.abs() > 0.01)),
            Err(why) => assert!(why.to_string().contains("run.rec"), "{why}"),
        }
    }
    assert!(played > 0);

    let mut later = whole;
    later[12] += 1;
    fs::write(&recording, later).unwrap();
    assert!(Replay::open(&recording).err().unwrap().to_string().contains("another version"));
    assert!(Replay::open(&wav).err().unwrap().to_string().contains("isn't a recording"));
    let over_sound = service::in_process(Settings { record: Some(wav), ..quiet() });
    assert!(over_sound.err().unwrap().to_string().contains("isn't a recording"));
}
