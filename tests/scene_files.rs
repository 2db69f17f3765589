//! Scene files mean what `docs/scenes.md` says, and their mistakes are named.

use glam::{DVec3, Vec3};
use nextroom::geometry::{Bounds, Bvh};
use nextroom::scene::{Air, LoadOptions, Material, MaterialMap, PartKind, Reason, Scene, SceneError};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes");

/// The body's first line is the file's second.
fn parse(body: &str) -> Result<Scene, SceneError> {
    Scene::parse(&format!("version = 1\n{body}"), format!("{FOLDER}/test.toml"), &LoadOptions::default())
}

fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

fn hut(text: &str, options: &LoadOptions) -> Scene {
    Scene::parse(text, format!("{FOLDER}/hut.toml"), options).unwrap()
}

#[test]
fn every_example_and_every_scene_in_the_manual_loads() {
    for name in ["clap.toml", "hut.toml"] {
        let script = Scene::load(format!("{FOLDER}/{name}"), &LoadOptions::default()).unwrap().script;
        assert!(script.listener.is_some() && script.plays().len() == 1 && script.duration > 3.0, "{name}");
    }
    for page in [include_str!("../docs/scenes.md"), include_str!("../docs/materials.md")] {
        for block in page.split("```toml").skip(1).filter_map(|rest| rest.split("```").next()) {
            parse(&block.replace("version = 1", "")).unwrap();
        }
    }
}

#[test]
fn nobody_in_the_demo_walks_through_a_wall_and_each_source_is_hidden_before_it_is_seen() {
    let Scene { level, script, hints, .. } = Scene::demo();
    let (walls, listener) = (Bvh::new(&level.triangles), script.listener.unwrap());
    assert!(hints.is_empty());
    for motion in script.sources.iter().map(|source| &source.motion).chain([&listener.motion]) {
        for leg in motion.keys().windows(2).filter(|leg| leg[0].1 != leg[1].1) {
            for shoulder in [Vec3::ZERO, Vec3::X, Vec3::Z, -Vec3::X, -Vec3::Z].map(|side| side * 0.3) {
                let [from, to] = [leg[0].1, leg[1].1].map(|place| level.to_local(place) + shoulder);
                assert!(walls.is_clear(from, to), "{leg:?}");
            }
        }
    }
    for source in &script.sources {
        let seen =
            |time| walls.is_clear(level.to_local(listener.position_at(time)), level.to_local(source.position_at(time)));
        let times = || (0..script.duration as u32).map(f64::from);
        assert!(times().any(seen) && !times().all(seen), "{}", source.name);
        assert!(!seen(0.0) || source.name.contains("lounge"), "{}", source.name);
    }
}

#[test]
fn a_shut_door_is_a_wall_and_an_open_one_is_not_there() {
    for open in [true, false] {
        let scene =
            hut(&example("hut.toml").replace("open = true", &format!("open = {open}")), &LoadOptions::default());
        let parts: Vec<_> = scene.parts.iter().map(|part| (&*part.name, part.kind, part.triangles.clone())).collect();
        let leaf = ("door 1", PartKind::Door, if open { 36..36 } else { 36..48 });
        assert_eq!(parts, [("hut.obj", PartKind::Mesh, 0..24), ("ground", PartKind::Box, 24..36), leaf]);
        let inside = scene.script.sources[0].position_at(0.0);
        assert_eq!(inside, DVec3::new(1.5, 0.6, -4.5));
        let [from, to] = [inside, inside.with_z(2.0)].map(|place| scene.level.to_local(place));
        assert_eq!(Bvh::new(&scene.level.triangles).is_clear(from, to), open);
    }
}

#[test]
fn a_scene_is_the_same_however_it_was_saved() {
    let plain = example("hut.toml").replace("\r\n", "\n");
    let spellings = [
        format!("\u{feff}{plain}"),
        plain.replace('\n', " \t\r\n"),
        plain.replace("\"hut.obj\"", r"'..\scenes\hut.obj'"),
        plain.replace("[[mesh]]", "[mesh]").replace("\"cm\"", "0.01").replace("\"z\"", "\"Z\""),
        plain.replace("\"grass\"", "\"Grass\"").replace("version = 1", "version = 1.0").replace("= 12,", "= 1_2.0,"),
    ];
    let result = |text: &str| {
        let scene = hut(text, &LoadOptions::default());
        format!("{:?}", (scene.level, scene.script))
    };
    for text in spellings {
        assert_eq!(result(&text), result(&plain));
    }
}

#[test]
fn a_mesh_is_scaled_then_turned_then_moved_in_the_scene_s_units() {
    let body = "units = 'ft'\n[[mesh]]\nfile = 'hut.obj'\nunits = 'cm'\nup = 'z'\n\
                scale = [2, 1, 1]\nrotation = [0, 90, 0]\nposition = [100, 0, 0]";
    let level = parse(body).unwrap().level;
    assert!(level.to_world(level.bounds().min).abs_diff_eq(DVec3::new(24.48, 0.0, -12.0), 1e-5));
    assert!(level.bounds().size().abs_diff_eq(Vec3::new(6.0, 2.6, 12.0), 1e-5));
}

#[test]
fn options_override_the_file_s_scale_materials_and_air() {
    let material = Material::uniform(0.3, 0.5);
    let options = LoadOptions { scale: 2.0, material: Some(material.clone()), no_air: true, up: None };
    let scene = hut(&example("hut.toml").replace("\"wood_floor\"", "\"none\""), &options);
    assert_eq!((scene.level.materials.clone(), scene.level.air), (vec![material], [0.0; 7]));
    assert_eq!((scene.level.bounds().size().x, scene.parts[0].triangles.len()), (70.0, 20));
    assert_eq!(scene.script.sources[0].position_at(0.0), DVec3::new(3.0, 1.2, -9.0));
}

#[test]
fn a_flat_box_is_one_rectangle() {
    for max in ["0, 2, 3", "2, 0, 3", "2, 3, 0"] {
        assert_eq!(parse(&format!("box = [{{ min = [0, 0, 0], max = [{max}] }}]")).unwrap().mapped[0].area, 6.0);
    }
}

#[test]
fn placed_cells_and_portals_are_relative_to_the_level_s_origin() {
    let body = "box = [{ min = [1000, 0, 0], max = [1008, 4, 4] }]\n\
                cell = [{ name = 'west', min = [1000, 0, 0], max = [1004, 4, 4] }]\n\
                portal = [{ min = [1003.9, 0, 1], max = [1004.1, 2, 2] }, { corners = [[1004, 2, 2], [1005, 2, 2], [1004, 3, 2]] }]";
    let level = parse(body).unwrap().level;
    assert_eq!(
        level.placed_cells[0].bounds,
        Bounds { min: Vec3::new(-4.0, -2.0, -2.0), max: Vec3::new(0.0, 2.0, 2.0) }
    );
    let doorway = [[0.0, -2.0, -1.0], [0.0, 0.0, -1.0], [0.0, 0.0, 0.0], [0.0, -2.0, 0.0]];
    assert_eq!(level.placed_portals[0].rim, doorway.map(Vec3::from));
    assert_eq!(level.placed_portals[1].rim, [Vec3::ZERO, Vec3::X, Vec3::Y]);
}

#[test]
fn sources_play_when_they_are_told_to() {
    let body = "duration = 5\nsource = [\n\
                { sound = 'clap', position = [0, 0, 0], start = 1, repeat = 2, gain = -20 },\n\
                { sound = 'tone', position = [0, 0, 0], start = 2, loop = true },\n\
                { file = '../tests/data/swell.flac', position = [0, 0, 0], start = 6, repeat = 1 }]";
    let script = parse(body).unwrap().script;
    let plays: Vec<_> = script.plays().iter().map(|play| (play.source, play.time)).collect();
    assert_eq!(plays, [(0, 1.0), (1, 2.0), (0, 3.0)]);
    assert_eq!((script.sources[0].gain, script.sources[2].clip.seconds()), (0.1, 0.2));
}

#[test]
fn the_listener_faces_the_way_it_walks_and_turns_smoothly_the_short_way() {
    let body = "[listener]\nkeyframes = [{ time = 1, position = [0, 0, 0] }, { time = 3, position = [1, 0, 4] },\n\
                { time = 5, position = [0, 2, 8] }, { time = 7, position = [0, 2, 8], facing = [-1, 1, 0] }]";
    let listener = parse(body).unwrap().script.listener.unwrap();
    assert_eq!([0.0, 2.0, 9.0].map(|time| listener.position_at(time).z), [0.0, 2.0, 8.0]);
    let ahead = |time| listener.orientation_at(time) * Vec3::NEG_Z;
    for (time, way) in
        [(0.0, [1.0, 0.0, 4.0]), (3.0, [0.0, 0.0, 1.0]), (6.0, [-1.0, 0.0, 4.0]), (8.0, [-1.0, 1.0, 0.0])]
    {
        assert!(ahead(time).abs_diff_eq(Vec3::from(way).normalize(), 1e-5), "at {time} s: {}", ahead(time));
    }
    for time in (0..900).map(|step| f64::from(step) / 100.0) {
        assert!(ahead(time).distance(ahead(time + 0.01)) < 0.03, "at {time} s");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let source = "[[source]]\nsound = 'clap'\nposition = [0, 0, 0]\n";
    let mistakes = [
        ("durration = 3".into(), 2, "did you mean `duration`"),
        ("[[source]]\npostion = [0, 0, 0]".into(), 3, "did you mean `position`"),
        ("[[source]]\nsound = 'clap'".into(), 2, "needs `position` or `keyframes`"),
        ("[[source]]\nsound = 'bel'\nposition = [0, 0, 0]".into(), 3, "\"bell\""),
        ("[[source]]\nfile = 'gone.wav'\nposition = [0, 0, 0]".into(), 3, "gone.wav"),
        (format!("{source}gain = nan"), 5, "`source.gain` must be a number from -120 to 60, but is nan"),
        (format!("{source}gain = '3 dB'"), 5, "`source.gain`"),
        (format!("{source}loop = true\nrepeat = 1"), 6, "together with `loop`"),
        (format!("duration = 80000\n{source}repeat = 0.01"), 2, "limit"),
        ("[listener]\nposition = [1, 2]".into(), 3, "`listener.position` must be three numbers"),
        ("[listener]\nposition = [1, 2, 3]\nfacing = [0, 0, 0]".into(), 4, "direction"),
        ("[listener]\nkeyframes = [{ time = 2, position = [0, 0, 0] },\n{ time = 2 }]".into(), 4, "later"),
        ("[air]\ntemperature = 293".into(), 3, "`air.temperature`"),
        ("[material.mine]\nabsorption = [0.1, 0.2]".into(), 3, "seven"),
        ("[material.mine]\nscattering = 30".into(), 3, "`material.mine.scattering`"),
        ("[mapping.patterns]\n'wall*' = 'concreet'".into(), 3, "\"concrete\""),
        ("[[mesh]]\nfile = 'gone.obj'".into(), 3, "gone.obj"),
        ("[[mesh]]\nfile = \"meshes\\town.obj\"".into(), 3, "single quotes"),
        ("[[mesh]]\nfile = \"meshes\\city.obj\"".into(), 3, "single quotes"),
        ("[[box]]\nmin = [0, 0, 0]\nmax = [1, 0, 0]".into(), 2, "no area"),
        ("[[portal]]\ncorners = [[0, 0, 0], [1, 0, 0], [1, 1, 1], [0, 1, 0]]".into(), 3, "one plane"),
        ("up = “z”".into(), 2, "curly quote"),
        ("\nduration = 1,5".into(), 3, "duration = 1,5"),
    ];
    for (body, line, cause) in mistakes {
        let body: String = body;
        let message = parse(&body).unwrap_err().to_string();
        assert!(message.contains(&format!("test.toml, line {line}: ")) && message.contains(cause), "{message}");
    }
    for (text, cause) in [("", "version = 1"), ("version = 2\nnovelty = true", "only scenes of version 1")] {
        assert!(Scene::parse(text, "a.toml", &LoadOptions::default()).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn names_map_by_pattern_then_definition_then_keyword_then_default() {
    let mine = Material { name: "Oak".into(), ..Material::uniform(0.5, 0.5) };
    let patterns = vec![("*_glass_??".into(), Material::named("ice").ok()), ("*glass*fx".into(), None)];
    let map = MaterialMap { patterns, defined: vec![mine], furnishing: 0.0, ..MaterialMap::default() };
    let cases = [
        ("a/b_GLASS_01", Some("ice"), Reason::Pattern("*_glass_??".into())),
        ("glass_glassfx", None, Reason::Pattern("*glass*fx".into())),
        ("oak", Some("Oak"), Reason::Defined),
        ("M_CarpetTiles02", Some("carpet"), Reason::Keyword("carpet")),
        ("wood/streetbricks10", Some("brick"), Reason::Keyword("brick")),
        ("metal/door_3", Some("metal"), Reason::Keyword("metal")),
        ("F_SKY1", Some("open"), Reason::Keyword("sky")),
        ("environment/office_skyscraper_rocket_outdoor", Some("default"), Reason::Default),
        ("", Some("default"), Reason::Default),
    ];
    for (name, material, reason) in cases {
        let (found, why) = map.choose(name);
        assert_eq!((found.as_ref().map(|found| &*found.name), why), (material, reason), "{name}");
    }
}

#[test]
fn a_scene_s_patterns_apply_in_the_order_written_and_its_materials_inherit() {
    let body = "material.heavy = { base = 'carpet', transmission_loss = 10 }\n\
                mapping.patterns = { 'wall*' = 'heavy', '*' = 'none' }\nmesh = [{ file = 'hut.obj' }]";
    let (level, carpet) = (parse(body).unwrap().level, Material::named("carpet").unwrap());
    let [heavy] = &level.materials[..] else { panic!("{:?}", level.materials) };
    assert_eq!((heavy.scattering, heavy.absorption[3]), (carpet.scattering, carpet.absorption[3]));
    assert!((heavy.transmission[0] - 0.1).abs() < 1e-6 && heavy.absorption[0] == heavy.transmission[0]);
}

#[test]
fn built_in_materials_make_no_energy_and_are_as_the_manual_lists_them() {
    assert!(Material::library().count() >= 40);
    for material in Material::library() {
        material.check().unwrap();
        assert!((0..7).all(|band| material.transmission[band] <= material.absorption[band]));
        let row: String = material.absorption.iter().map(|share| format!(" {share:.2} |")).collect();
        assert!(include_str!("../docs/materials.md").contains(&format!("| `{}` |{row}", material.name)), "{row}");
    }
}

#[test]
fn a_room_with_useless_or_only_hard_names_rings_like_a_furnished_one() {
    // Sabine's decay time at 1 kHz, for a room of 10 x 7 x 3 m.
    let decay = |name| 0.161 * 210.0 / (242.0 * MaterialMap::default().choose(name).0.unwrap().absorption[3]);
    for name in ["slot12", "concrete", "marble02b"] {
        assert!((0.5..1.0).contains(&decay(name)), "{name}: {} s", decay(name));
    }
}

#[test]
fn air_absorbs_as_iso_9613_tabulates() {
    // Decibels a kilometre from 125 Hz to 8 kHz, from table 2 of ISO 9613-2.
    let table = [
        (10.0, 70.0, [0.4, 1.0, 1.9, 3.7, 9.7, 32.8, 117.0]),
        (20.0, 70.0, [0.3, 1.1, 2.8, 5.0, 9.0, 22.9, 76.6]),
        (30.0, 70.0, [0.3, 1.0, 3.1, 7.4, 12.7, 23.1, 59.3]),
        (15.0, 20.0, [0.6, 1.2, 2.7, 8.2, 28.2, 88.8, 202.0]),
        (15.0, 50.0, [0.5, 1.2, 2.2, 4.2, 10.8, 36.2, 129.0]),
        (15.0, 80.0, [0.3, 1.1, 2.4, 4.1, 8.3, 23.7, 82.8]),
    ];
    for (temperature, humidity, published) in table {
        let air = parse(&format!("air = {{ temperature = {temperature}, humidity = {humidity} }}")).unwrap().level.air;
        assert_eq!(air, Air { temperature, humidity, ..Air::default() }.absorption());
        for (found, published) in air.map(|m| 1e4 * m * std::f32::consts::LOG10_E).into_iter().zip(published) {
            let rounding = if published < 100.0 { 0.055 } else { 0.5 };
            assert!((found - published).abs() <= rounding, "{found} against {published}");
        }
    }
}
