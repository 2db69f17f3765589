//! Bakes, and the commands that measure a level.

#[path = "common/rooms.rs"]
mod rooms;

use std::fs;
use std::path::Path;
use std::process::Command;

use glam::DAffine3;
use nextroom::bake::{self, BakeError};
use nextroom::scene::{Level, Material};
use nextroom::simulation::{Acoustics, PartId, Simulation};
use nextroom::trace::Tracer;
use rooms::*;

/// Bakes two rooms, and gives the analysis that was stored.
fn baked(folder: &Path) -> (Level, Acoustics) {
    let level = Level { file: Some(folder.join("rooms.obj")), ..two_rooms(plaster()) };
    let fresh = Acoustics::new(level.clone(), &mut Tracer::cpu());
    bake::write(&folder.join("rooms.obj.bake"), &level, &fresh.cells, &fresh.cache).unwrap();
    (level, fresh)
}

#[test]
fn a_baked_level_sounds_exactly_as_a_fresh_one_before_and_after_an_edit() {
    let folder = tempfile::tempdir().unwrap();
    let (rooms, fresh) = baked(folder.path());
    assert!(bake::read(&folder.path().join("rooms.obj.bake"), &rooms).is_ok());
    let [fresh, loaded] = [fresh, bake::acoustics(rooms, &mut Tracer::cpu())].map(|acoustics| {
        let mut simulation = Simulation::new(acoustics, Tracer::cpu());
        let open = listen(&mut simulation, HERE, &[THERE], 10).remove(0);
        simulation.set_part(PartId(1), Level::from_boxes(&[LEAF], plaster()).into(), DAffine3::IDENTITY).unwrap();
        simulation.finish_editing();
        let shut = listen(&mut simulation, HERE, &[THERE], 60).remove(0);
        simulation.remove_part(PartId(1)).unwrap();
        simulation.finish_editing();
        [open, shut, listen(&mut simulation, HERE, &[THERE], 10).remove(0)]
    });
    assert!(level(&loaded[1]) < level(&loaded[0]) - 30.0);
    assert!(loaded == fresh);
}

#[test]
fn a_bake_that_is_damaged_or_another_levels_is_refused_with_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let ((level, _), path) = (baked(folder.path()), folder.path().join("rooms.obj.bake"));
    let mut moved = level.clone();
    moved.triangles[20][1].x += 0.001;
    assert!(matches!(bake::read(&path, &moved), Err(BakeError::Geometry)));
    assert!(matches!(bake::read(&path, &two_rooms(Material::uniform(0.2, 0.31))), Err(BakeError::Materials)));
    assert!(bake::read(&path, &Level { air: [0.01; 7], ..level.clone() }).is_ok());

    let whole = fs::read(&path).unwrap();
    let read = |bytes: &[u8]| fs::write(&path, bytes).map(|()| bake::read(&path, &level).map(drop)).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    assert!(matches!(read(&flipped(12)), Err(BakeError::Version)));
    let (short, long) = (whole[..whole.len() - 1].to_vec(), [&whole[..], b"\n"].concat());
    for damaged in [Vec::new(), whole[..20].to_vec(), flipped(0), flipped(whole.len() / 2), short, long] {
        assert!(matches!(read(&damaged), Err(BakeError::Damaged)));
    }
}

/// A folder with a room in it, and a way to run the program there for its success, output and log.
fn program() -> (tempfile::TempDir, impl Fn(&str) -> (bool, String, String)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    fs::write(path.join("room.toml"), "version = 1\n[[box]]\nmin = [0, 0, 0]\nmax = [5, 3, 4]\n").unwrap();
    let run = move |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nextroom"));
        let output = command.current_dir(&path).args(arguments.split(' ')).arg("--backend=cpu").output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    (folder, run)
}

const IR: &str = "ir room.toml --listener=1,1.5,1 --source=4,1,3 --updates 5 --seconds 0.8 -o ir.wav";

#[test]
fn commands_pick_a_bake_up_and_say_when_it_does_not_fit() {
    let (_folder, run) = program();
    let (_, unbaked, _) = run(IR);
    assert!(run("bake room.toml").0);
    let (_, figures, log) = run(IR);
    assert!(log.contains("using room.toml.bake") && figures.contains("T30") && figures == unbaked, "{log}{figures}");
    let (succeeded, figures, log) = run(&format!("{IR} --absorption 0.5 --scattering 0.5"));
    assert!(succeeded && figures != unbaked && log.contains("not used: it was made from other materials"), "{log}");
}

#[test]
fn ir_gives_the_same_figures_in_any_layout_and_validate_judges_them() {
    let (folder, run) = program();
    let json = |arguments: &str| serde_json::from_str::<serde_json::Value>(&run(arguments).1).unwrap();
    let channels = || hound::WavReader::open(folder.path().join("ir.wav")).unwrap().spec().channels;
    let omni = json(&format!("{IR} --json --plot decay.png"));
    assert!(channels() == 1 && fs::read(folder.path().join("decay.png")).unwrap().starts_with(b"\x89PNG"));
    assert!(json(&format!("{IR} --json --layout binaural")) == omni && channels() == 2);
    assert!(!run(&format!("{IR} --plot decay.bmp")).0 && channels() == 2);

    let report = json("validate room.toml --places 3 --updates 10 --seconds 0.8 --rays 30000 --json");
    let strength = &report["errors"]["g_db"][4];
    assert!(strength["cases"] == 3 && strength["median"].as_f64().unwrap() < 1.5, "{report}");
}
