//! The commands, run as a user runs them.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const SCENE: &str = r#"version = 1
duration = 0.5
[[box]]
min = [0, 0, 0]
max = [8, 3, 5]
[listener]
position = [2, 1.5, 2.5]
[[source]]
sound = "clap"
position = [6, 1.5, 1]
"#;

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("room.toml"), SCENE).unwrap();
    folder
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nextroom"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

fn succeed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{stderr}");
    (stdout, stderr)
}

fn read_wav(path: &Path) -> (usize, Vec<f32>) {
    let mut reader = hound::WavReader::open(path).unwrap();
    assert_eq!(reader.spec().sample_rate, 48_000);
    (reader.spec().channels.into(), reader.samples().map(Result::unwrap).collect())
}

#[test]
fn a_response_has_amplitude_one_at_one_metre_and_comes_at_the_speed_of_sound() {
    let folder = folder();
    let places = "--listener=1,1.5,2.5 --source=2,1.5,2.5 --source=5,1.5,2.5";
    succeed(&mut command(
        folder.path(),
        &format!("ir room.toml {places} --absorption 1 --scattering 0 --no-air --seconds 0.1 -o ir.wav"),
    ));
    let (channels, samples) = read_wav(&folder.path().join("ir.wav"));
    assert_eq!((channels, samples.len()), (2, 9600));
    for (channel, distance) in [(0, 1.0f32), (1, 4.0)] {
        let response: Vec<_> = samples.iter().skip(channel).step_by(2).collect();
        let arrival = (distance / 343.0 * 48_000.0).round() as usize;
        assert!((response[arrival - 4..arrival + 4].iter().copied().sum::<f32>() * distance - 1.0).abs() < 0.01);
    }
}

#[test]
fn a_scene_renders_to_the_same_file_whatever_the_threads() {
    let folder = folder();
    let [one, three] = [1, 3].map(|threads| {
        let (_, log) = succeed(&mut command(
            folder.path(),
            &format!("render room.toml --backend cpu --threads {threads} -o out.wav"),
        ));
        assert!(log.contains("back end: CPU"), "{log}");
        read_wav(&folder.path().join("out.wav"))
    });
    assert!(one == three);
    assert_eq!((one.0, one.1.len()), (2, 48_000));
    assert!(one.1.iter().any(|sample| sample.abs() > 0.01));
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_sound_card_the_demo_writes_a_new_file_and_says_where() {
    let folder = folder();
    fs::write(folder.path().join("alsa.conf"), "").unwrap();
    fs::write(folder.path().join("nextroom-demo.wav"), "mine").unwrap();
    let (_, log) =
        succeed(command(folder.path(), "demo --seconds 2").env("ALSA_CONFIG_PATH", folder.path().join("alsa.conf")));
    assert!(log.contains("nextroom-demo-2.wav"), "{log}");
    assert!(read_wav(&folder.path().join("nextroom-demo-2.wav")).1.iter().any(|sample| sample.abs() > 0.01));
    assert_eq!(fs::read(folder.path().join("nextroom-demo.wav")).unwrap(), b"mine");
}

#[test]
fn an_output_never_replaces_a_file_that_the_scene_reads() {
    let folder = folder();
    succeed(&mut command(folder.path(), "render room.toml -o clap.wav"));
    fs::write(folder.path().join("again.toml"), SCENE.replace("sound = \"clap\"", "file = \"clap.wav\"")).unwrap();
    let before = fs::read(folder.path().join("clap.wav")).unwrap();
    assert_eq!(command(folder.path(), "render again.toml -o ./clap.wav").output().unwrap().status.code(), Some(1));
    assert!(fs::read(folder.path().join("clap.wav")).unwrap() == before);
}

#[test]
#[cfg(unix)]
fn an_interrupted_render_leaves_nothing_behind() {
    let folder = folder();
    fs::write(folder.path().join("room.toml"), SCENE.replace("0.5", "3600")).unwrap();
    let mut render = command(folder.path(), "render room.toml -o out.wav").spawn().unwrap();
    let files = || fs::read_dir(folder.path()).unwrap().count();
    while files() == 1 && render.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -TERM {}", render.id())]).status().unwrap();
    assert_eq!((render.wait().unwrap().code(), files()), (Some(130), 1));
}

#[test]
fn the_benchmark_runs_both_paths() {
    let folder = folder();
    let arguments = "bench room.toml --sources 5 --updates 5 --json --plot runs.svg --export used.json";
    let report: serde_json::Value = serde_json::from_str(&succeed(&mut command(folder.path(), arguments)).0).unwrap();
    for (index, backend) in ["cpu", "gpu"].into_iter().enumerate() {
        let run = &report["runs"][index];
        assert_eq!((run["backend"].as_str(), run["voices_rendered"].as_u64()), (Some(backend), Some(5)));
        assert!(run["segments"].as_u64().unwrap() > 1000);
        assert!(
            run["update_ms"]["p99"].is_f64() && run["audio_load"]["mean"].is_f64() && run["stage_ms"]["rays"].is_f64()
        );
        assert_eq!(run["gpu_ms"]["median"].is_f64(), backend == "gpu");
        assert_eq!(run["peak_memory_mb"].is_f64(), cfg!(target_os = "linux"));
    }
    assert!(fs::read_to_string(folder.path().join("runs.svg")).unwrap().starts_with("<svg"));
    let used: serde_json::Value = serde_json::from_slice(&fs::read(folder.path().join("used.json")).unwrap()).unwrap();
    let count = |list: &serde_json::Value| list.as_array().unwrap().len();
    assert_eq!(report["triangles"], count(&used["triangles"]));
    assert_eq!((count(&used["updates"]), count(&used["updates"][4]["sources"])), (5, 5));
    assert_ne!(used["updates"][0]["sources"], used["updates"][4]["sources"]);
}

#[test]
fn bad_input_is_named_and_leaves_the_output_as_it_was() {
    let folder = folder();
    fs::write(folder.path().join("nan.obj"), "v nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").unwrap();
    fs::write(folder.path().join("bare.obj"), "v 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3\n").unwrap();
    fs::write(folder.path().join("out.wav"), "precious").unwrap();
    let ir = |rest: &str| format!("ir --listener=1,1,1 --source=2,1,1 -o out.wav {rest}");
    for (arguments, named) in [
        (ir("gone.obj"), "gone.obj"),
        (ir("nan.obj"), "nan.obj"),
        (ir("room.toml --source=1,nan,1"), "--source"),
        (ir("room.toml --source=1,1e30,1"), "--source"),
        (ir("room.toml --seconds 1e9"), "--seconds"),
        (ir("room.toml --crowd 5000"), "--crowd"),
        (ir("room.toml --absorption 1.5 --scattering 0"), "--absorption"),
        (ir("room.toml --absorption 0.1,0.2 --scattering 0"), "--absorption"),
        (ir("room.toml --backend abacus"), "--backend"),
        (ir("room.toml --loud"), "--loud"),
        ("render bare.obj -o out.wav".into(), "bare.obj"),
        ("render room.toml --hrtf gone.sofa -o out.wav".into(), "gone.sofa"),
        ("render room.toml -o nowhere/out.wav".into(), "nowhere"),
        ("render room.toml -o room.toml".into(), "room.toml"),
        ("bench room.toml --sources 0".into(), "--sources"),
    ] {
        let output = command(folder.path(), &arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)) && message.contains(named), "{arguments}: {message}");
        assert_eq!(fs::read(folder.path().join("out.wav")).unwrap(), b"precious");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4, "{arguments} left a file behind");
    }
}
