//! A source's properties in scene files, and measured patterns in CSV files.

use std::fs;

use glam::Vec3;
use nextroom::emission::{Directivity, Emission, Voicing};
use nextroom::scene::{LoadOptions, Scene, load_directivity};

const TABLE: &str = "\
azimuth_deg,elevation_deg,63,125,250,500,1000,2000,4000,8000
0,0,90,90,90,90,90,90,90,90
45,0,0,0,0,0,0,0,0,0
90,0,90,89,89,89,89,89,89,88.5
180,0,90,80,80,80,80,80,80,80
-90,0,90,88,88,88,88,88,88,88
30,90,90,87,87,87,87,87,87,87
0,-80,90,86,86,86,86,86,86,86
";

fn measured() -> Directivity {
    let mut levels = [0.0, -10.0, -1.0, -2.0, -3.0, -4.0].map(|level| [level; 7]);
    levels[2][6] = -1.5;
    Directivity::Samples(levels)
}

fn table(text: &str) -> Result<Directivity, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    load_directivity(&file).map_err(|error| error.to_string())
}

fn scene(source: &str) -> Result<Scene, String> {
    let folder = tempfile::tempdir().unwrap();
    let start = "version = 1\nunits = 'cm'\nup = 'z'\n[[box]]\nmin = [0, 0, 0]\nmax = [900, 900, 900]\n";
    fs::write(folder.path().join("speaker.csv"), TABLE).unwrap();
    fs::write(folder.path().join("scene.toml"), format!("{start}[[source]]\nsound = 'clap'\n{source}")).unwrap();
    Scene::load(folder.path().join("scene.toml"), &LoadOptions::default()).map_err(|error| error.to_string())
}

#[test]
fn a_table_gives_the_same_six_samples_however_it_was_saved() {
    let spreadsheet =
        format!("\u{feff}Our speaker;;\n\n{}", TABLE.replace(',', ";").replace('.', ",").replace('\n', "\r\n"));
    let typed = TABLE
        .replace(",1000,", ",\"1 kHz\",")
        .replace("2000", "2 000 Hz")
        .replace("azimuth_deg", "Source azimuth (°)")
        .replace(",9", ", 9");
    for text in [TABLE, TABLE.trim_end(), &spreadsheet, &typed, &TABLE.replace(',', "\t")] {
        assert_eq!(table(text), Ok(measured()), "{text}");
    }
}

#[test]
fn a_bad_table_is_refused_with_its_cause() {
    for (good, bad, cause) in [
        ("azimuth_deg", "phi", "`azimuth`"),
        (",4000,", ",5000,", "line 1: no column is headed 4000"),
        ("88.5", "88,5", "line 4: it has 11 cells"),
        ("\n180,0,90,80", "\r\n\r\n180,0,90,n/a", "line 6: `125` is \"n/a\""),
        ("180,0", "3.14,0", "of the back"),
        ("0,-80", "0,170", "line 8: the elevation is 170"),
    ] {
        let message = table(&TABLE.replace(good, bad)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_scene_file_gives_a_source_its_properties() {
    let emission = |keys: &str| {
        scene(&format!("position = [1, 1, 1]\n{keys}")).map(|scene| scene.script.sources[0].emission.clone())
    };
    assert_eq!(emission(""), Ok(Emission::default()));
    let voicing = emission("radius = 150\ntravel_delay = false\ndoppler = 0.5").unwrap().voicing;
    assert_eq!(voicing, Voicing { radius: 1.5, travel_delay: 0.0, doppler: 0.5, ..Voicing::default() });
    let sides = "front = 0, back = -10, left = [-1, -1, -1, -1, -1, -1, -1.5], right = -2, up = -3, down = -4";
    for (written, directivity) in [
        ("'hypercardioid'", Directivity::cardioid(0.75)),
        ("{ weight = 0.4, power = 2 }", Directivity::Cardioid { weight: [0.4; 7], power: [2.0; 7] }),
        (
            "{ inner = 40, outer = 90, outside = -12 }",
            Directivity::Cone { inner: 40.0, outer: 90.0, outside: [-12.0; 7] },
        ),
        (&format!("{{ {sides} }}"), measured()),
        ("{ file = 'speaker.csv' }", measured()),
    ] {
        assert_eq!(emission(&format!("directivity = {written}")).unwrap().directivity, directivity);
    }
    for (keys, cause) in [
        ("directivity = 'cardiod'", "\"cardioid\""),
        ("directivity = { weight = 1, inner = 3 }", "together"),
        ("directivity = { inner = 90, outer = 40, outside = -3 }", "outer` must be a number from 90"),
        ("directivity = { file = 'gone.csv' }", "gone.csv"),
        ("doppler = -1", "doppler"),
    ] {
        let message = emission(keys).unwrap_err();
        assert!(message.contains(cause) && message.contains("line 10"), "{message}");
    }
}

#[test]
fn a_source_turns_between_its_keyframes_facings() {
    let keys = "keyframes = [{ time = 0, position = [1, 1, 1], facing = [1, 0, 0] }, \
                { time = 4, position = [1, 1, 1], facing = [0, 1, 0] }]";
    let motion = scene(keys).unwrap().script.sources.remove(0).motion;
    for (time, facing) in [(1.0, Vec3::X), (4.0, Vec3::new(1.0, 0.0, -1.0).normalize()), (5.0, Vec3::NEG_Z)] {
        assert!((motion.orientation_at(time) * Vec3::NEG_Z).abs_diff_eq(facing, 1e-4));
    }
}
