//! Design in scene files, and through the commands.

use std::fs;
use std::process::{Command, Output};

use nextroom::design::{CellDesign, Compression, Curve, PortalDesign, SoundDesign};
use nextroom::scene::{LoadOptions, Scene};
use serde_json::Value;

use crate::measure::{MIDS, level};
use crate::rig::scene_text;
use crate::rooms::assert_near;

fn parse(text: &str) -> Result<Scene, String> {
    Scene::parse(&format!("version = 1\n{text}"), "scene.toml", &LoadOptions::default())
        .map_err(|error| error.to_string())
}

/// Runs a command beside `scene.toml`. Gives what it printed, and the samples of `out.wav` if it wrote that.
fn run(text: &str, arguments: &str) -> (Output, Vec<f32>) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("scene.toml"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nextroom"));
    let output = command.current_dir(&folder).args(arguments.split(' ')).arg("--backend=cpu").output().unwrap();
    let samples = hound::WavReader::open(folder.path().join("out.wav")).into_iter().flat_map(|wav| wav.into_samples());
    (output, samples.map(Result::unwrap).collect())
}

#[test]
fn a_scenes_design_is_read_in_its_own_units_and_axes() {
    let scene = parse(
        r#"units = "cm"
        up = "z"
        [design]
        compression = 2
        doppler = false
        [group."foot steps"]
        curve = { near = 200, far = 2500 }
        ambience = true
        [[source]]
        sound = "clap"
        position = [0, 0, 0]
        group = "foot steps"
        curve = [[100, 0], [900.0, -40]]
        occlusion = false
        [[cell]]
        at = [100, 200, 300]
        decay = 2
        [[cell]]
        min = [0, 0, 0]
        max = [400, 400, 200]
        wet = -3
        [[cell]]
        min = [400, 0, 0]
        max = [800, 400, 200]
        [[portal]]
        at = [0, 0, 100]
        low_pass = 1000
        "#,
    )
    .unwrap();
    let (design, source, usual) = (&scene.level.design, &scene.script.sources[0], CellDesign::default());
    let compression = Some(Compression { ratio: 2.0, ..Compression::default() });
    assert_eq!(design.all, SoundDesign { compression, doppler: Some(0.0), ..SoundDesign::default() });
    assert_eq!(design.groups["foot steps"].curve, Some(Curve::Rolloff { near: 2.0, rolloff: 6.0, far: Some(25.0) }));
    let curve = Some(Curve::Points(vec![[1.0, 0.0], [9.0, -40.0]]));
    assert_eq!(source.design, SoundDesign { curve, occlusion: Some(0.0), ..SoundDesign::default() });
    assert!(design.is_ambience(source));
    let (named, drawn) = (CellDesign { decay: 2.0, ..usual }, CellDesign { wet: -3.0, ..usual });
    assert_eq!(design.cells, [([1.0, 3.0, -2.0].into(), named), ([2.0, 1.0, -2.0].into(), drawn)]);
    assert_eq!((scene.level.placed_cells.len(), scene.level.placed_portals.len()), (2, 0));
    let [(_, PortalDesign { filter, .. })] = design.portals[..] else { panic!("there is one") };
    [(0, 0.0), (3, -3.0), (5, -24.1)].into_iter().for_each(|(band, level)| assert_near(filter[band], level, 0.05));
}

#[test]
fn a_mistake_in_a_design_is_named_with_its_line() {
    let source = "[[source]]\nsound = 'clap'\nposition = [0, 0, 0]\n";
    for (text, message) in [
        ("[design]\nocclusion = 50", "line 3: `design.occlusion` must be a number from 0 to 4, but is 50"),
        ("[design]\nocculsion = 2", "did you mean `occlusion`?"),
        ("[design]\ncurve = 'linear'", "must be \"physical\", `{ near, rolloff, far }` or a list"),
        ("[design]\ncurve = [[9, 0], [3, -6]]", "line 3: `design.curve` is refused: a curve needs"),
        ("[design]\ncurve = [1, 0, 9, -6]", "has a point that isn't two numbers"),
        ("[design]\ncurve = { near = 9, far = 3 }", "`far` must be beyond its `near`"),
        ("[[group]]\nname = 'steps'", "is written `[group.NAME]`"),
        (
            &format!("[group.steps]\n{source}group = 'stesp'"),
            "line 6: `source.group` is \"stesp\", which isn't a group",
        ),
        ("[[cell]]\nwet = 3", "needs `at`"),
        ("[[cell]]\nat = [0, 0, 0]\nmin = [0, 0, 0]", "can't be used together with `at`"),
        ("[[portal]]\nat = [0, 0, 0]\nfilter = [0, -6]", "one number, or seven"),
    ] {
        let error = parse(text).map(drop).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn ir_render_and_explain_all_follow_the_scenes_design() {
    let script =
        "[listener]\nposition = [1.5, 1.2, 0.9]\n[[source]]\nname = 'hands'\nsound = 'clap'\nposition = [10, 2, 1]\n";
    let places = "scene.toml --listener=1.5,1.2,0.9 --source=10,2,1";
    let [physical, designed] = ["", "[[portal]]\nat = [6, 1, 2.5]\ngain = -14\n"].map(|design| {
        let text = format!("duration = 0.5\n{}", scene_text(true, &format!("{script}{design}")));
        let json: Value =
            serde_json::from_slice(&run(&text, &format!("explain {places} --json --updates=20")).0.stdout).unwrap();
        let response = run(&text, &format!("ir {places} --seconds=0.5 --updates=20 -o out.wav")).1;
        let rendered = run(&text, "render scene.toml --layout=omni -o out.wav").1;
        [json["sources"][0]["level_db"].as_f64().unwrap(), level(&response, MIDS), level(&rendered, MIDS)]
            .map(|db| db as f32)
    });
    (0..3).for_each(|command| assert_near(designed[command] - physical[command], -14.0, 0.5));
    assert_near(designed[0], designed[1], 1.0);
}

#[test]
fn explain_prints_a_table_of_the_scenes_own_sources_and_a_number_for_silence() {
    let script =
        "[listener]\nposition = [3, 1.2, 2.5]\n[[source]]\nname = 'radio'\nsound = 'hum'\nposition = [9, 1.2, 2.5]\n";
    let text = scene_text(false, &format!("{script}group = 'props'\n[group.props]\ndry = -3"));
    let table = String::from_utf8(run(&text, "explain scene.toml --updates=5").0.stdout).unwrap();
    let row = |label: &str| table.lines().find(|line| line.starts_with(label)).unwrap_or_else(|| panic!("{table}"));
    assert!(table.starts_with("radio\nFrom 9.00,1.20,2.50 to 3.00,1.20,2.50, in group \"props\"\n"), "{table}");
    assert!(row("  door, leaf at 5.98,1.20,2.50").ends_with("-20.0") && row("  design: gain").ends_with("-3.0"));

    let opaque = "explain scene.toml --absorption=0.3 --scattering=0.5 --updates=1 --json";
    let json: Value = serde_json::from_slice(&run(&text, opaque).0.stdout).unwrap();
    assert_eq!((&json["sources"][0]["level_db"], &json["sources"][0]["silence"]), (&(-200.0).into(), &"sealed".into()));

    let (refused, _) = run(&text, "explain scene.toml --source=1,1,1 --group=prop");
    assert!(refused.status.code() == Some(1) && String::from_utf8_lossy(&refused.stderr).contains("[\"props\"]"));
}
