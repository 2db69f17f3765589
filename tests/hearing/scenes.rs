//! Guards and microphones in scene files.

use std::process::{Command, Output};

use nextroom::scene::{LoadOptions, Scene};
use nextroom::units::decibels;

const SCENE: &str = include_str!("../../scenes/stealth.toml");

fn run(scene: &str, arguments: &[&str]) -> (Output, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scene.toml"), scene).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nextroom"));
    (command.current_dir(&folder).args(arguments).arg("scene.toml").output().unwrap(), folder)
}

#[test]
fn the_scenes_guard_hears_the_steps_only_while_the_door_is_open_and_the_machine_is_off() {
    let output = run(SCENE, &["hear", "--json"]).0;
    let lines = String::from_utf8(output.stdout).unwrap();
    let alerts: Vec<serde_json::Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [alert] = &alerts[..] else { panic!("{lines} {}", String::from_utf8_lossy(&output.stderr)) };
    assert!(alert["time"] == 1.0 && alert["guard"] == "watchman" && alert["tag"] == 1, "{alert}");
    assert_eq!(alert["way"][0]["passage"], "Open");
}

#[test]
fn a_scenes_microphone_and_its_listeners_ear_at_the_door_are_in_the_rendered_sound() {
    let rooms = SCENE[..SCENE.find("keyframes").unwrap()].replace("duration = 12", "duration = 0.3");
    let level = |more: &str| {
        let scene = format!(
            "{rooms}\n[[source]]\nsound = 'noise'\ngain = -20\nposition = [12, 1, 3]\n[listener]\nposition = [7.75, 1.5, 4.5]\n{more}"
        );
        let (output, folder) = run(&scene, &["render", "--backend=cpu", "--layout=omni", "-o", "out.wav"]);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let samples = hound::WavReader::open(folder.path().join("out.wav")).unwrap().into_samples::<f32>();
        decibels(samples.map(|sample| sample.unwrap().powi(2)).sum())
    };
    let plain = level("");
    for more in ["door_reach = 0.6", "[[microphone]]\nposition = [10, 1.5, 3]"] {
        assert!(level(more) > plain + 12.0, "{more}");
    }
}

#[test]
fn a_mistake_about_hearing_is_named_with_its_line_and_a_reach_is_in_the_files_units() {
    let folder = tempfile::tempdir().unwrap();
    let load = |text: String| {
        std::fs::write(folder.path().join("scene.toml"), text).unwrap();
        Scene::load(folder.path().join("scene.toml"), &LoadOptions::default()).map_err(|error| error.to_string())
    };
    for (good, bad, key) in [("tag = 1", "tag = 1.5", "source.tag"), ("threshold = 38", "treshold = 38", "`threshold`")]
    {
        let (why, line) =
            (load(SCENE.replace(good, bad)).err().unwrap(), 1 + SCENE.lines().position(|line| line == good).unwrap());
        assert!(why.contains(key) && why.contains(&line.to_string()), "{why}");
    }
    let scene = load(format!("units = 'cm'\n{SCENE}door_reach = 50")).unwrap();
    assert_eq!(scene.script.audience.listening.door_reach, 0.5);
}
