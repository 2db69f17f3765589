//! What a game hears through a launched service.

use std::fs;
use std::path::Path;

use nextroom::client::{Directivity, Emission, Sound};

use crate::*;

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
    assert!(listen(&mut game, 0.7).segments > started.segments);
    game.close().unwrap();

    let samples = samples_of(&wav);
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
        listen(&mut game, 0.3);
        game.close().unwrap();
        samples_of(wav.path()).into_iter().fold(0.0, f32::max)
    };
    assert!((peak([0.0, 1.0, 0.0, 0.0]) / peak(AHEAD) - 0.5).abs() < 0.01);
}

/// The left ear's samples.
fn left_of(wav: &Path) -> Vec<f32> {
    samples_of(wav).into_iter().step_by(2).collect()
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
    status_when(&mut game, |status| status.voices == 1);
    listen(&mut game, 0.5);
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
        settle(&mut game);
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
