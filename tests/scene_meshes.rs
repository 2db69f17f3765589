//! Meshes load as people and engines really save them, and broken ones are refused by name.

use base64::prelude::*;
use glam::{DAffine3, DVec3, Vec3};
use nextroom::geometry::area_vector;
use nextroom::scene::{Fault, Level, LoadOptions, MaterialMap, Mesh, Scene, SceneError, Up, limits};
use serde_json::{Value, json};

const ROOM: &str = "v 0 0 0\nv 10 0 0\nv 10 0 7\nv 0 0 7\nv 0 3 0\nv 10 3 0\nv 10 3 7\nv 0 3 7\n\
                    f 1 2 3 4\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n";

fn load_with(name: &str, bytes: impl AsRef<[u8]>, options: &LoadOptions) -> Result<Scene, SceneError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Scene::load(folder.path().join(name), options)
}

fn load(name: &str, bytes: impl AsRef<[u8]>) -> Result<Scene, SceneError> {
    load_with(name, bytes, &LoadOptions::default())
}

#[track_caller]
fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, cause: &str) {
    let message = load(name, bytes).unwrap_err().to_string();
    assert!(message.contains(name) && message.contains(cause), "{message}");
}

fn area(level: &Level) -> f32 {
    level.triangles.iter().map(|triangle| area_vector(triangle).length()).sum()
}

fn extent(level: &Level) -> [[f64; 3]; 2] {
    [level.bounds().min, level.bounds().max].map(|corner| ((level.to_world(corner) * 1e4).round() / 1e4).into())
}

/// The room, with each number of its `v` or `f` lines rewritten.
fn respelt(keyword: &str, spell: impl Fn(i32) -> String) -> String {
    let line = |line: &str| match line.strip_prefix(keyword) {
        Some(rest) => {
            rest.split_whitespace().fold(keyword.into(), |all, word| format!("{all} {}", spell(word.parse().unwrap())))
        }
        None => line.to_owned(),
    };
    ROOM.lines().map(|text| line(text) + "\n").collect()
}

#[test]
fn a_room_is_the_same_however_it_was_saved() {
    let plain = load("room.obj", ROOM).unwrap().level;
    assert_eq!(area(&plain), 242.0);
    let spellings: [Vec<u8>; 11] = [
        ROOM.replace('\n', "\r\n").into(),
        format!("\u{feff}{ROOM}").into(),
        ROOM.replace(' ', "\t").trim_end().into(),
        ROOM.replace('\n', " # a comment, from C:\\\n  ").into(),
        ROOM.replace("f 1 2", "f 1 \\\n 2").into(),
        ROOM.replace("v 0 0 0", "v 0.0 -0 +0e0 0.5 0.5 0.5 1").into(),
        [b"# Mod\xe8le\no Pi\xe8ce\n", ROOM.as_bytes()].concat(),
        respelt("f", |index| (index - 9).to_string()).into(),
        format!("vt 0.5\nvn nan nan nan\n{}", respelt("f", |index| format!("{index}/7/7"))).into(),
        format!("{ROOM}l 1 2 3 4\np 3\nf 1 1 2\nf 1 2 2 1\nf 1 2\nf\n").into(),
        format!("{ROOM}v 1e12 0 0\nl 1 9\n").into(),
    ];
    for text in spellings {
        let level = load("SALLE D'ÉTÉ.OBJ", &text).unwrap().level;
        assert_eq!((level.origin, level.triangles), (plain.origin, plain.triangles.clone()), "{}", text.escape_ascii());
    }
}

#[test]
fn material_names_count_without_their_material_file() {
    let text = ROOM.replace("f 1 2 3 4", "mtllib gone.mtl\nusemtl\tRed carpet\nf 1 2 3 4\nusemtl Béton brut");
    let scene = load("room.obj", text).unwrap();
    let found: Vec<_> = scene.mapped.iter().map(|mapped| (&*mapped.name, mapped.area)).collect();
    assert_eq!(found, [("Béton brut", 172.0), ("Red carpet", 70.0)]);
    let name = |triangle: usize| &scene.level.materials[scene.level.material_of[triangle] as usize].name;
    assert!(name(1).starts_with("carpet") && name(2).starts_with("concrete"));
}

#[test]
fn a_concave_wall_keeps_its_doorway_from_whichever_corner_it_starts() {
    let wall = "v 0 0 0\nv 1 0 1\nv 1 2 1\nv 2 2 2\nv 2 0 2\nv 4 0 4\nv 4 3 4\nv 0 3 0\nf";
    for first in 0..8 {
        let face: String = (0..8).map(|step| format!(" {}", (first + step) % 8 + 1)).collect();
        let level = load("wall.obj", format!("{wall}{face}")).unwrap().level;
        assert!((area(&level) - 10.0 * 2f32.sqrt()).abs() < 1e-4, "from corner {first}");
    }
}

#[test]
fn a_material_lasts_through_a_long_run_of_faces() {
    let scene = load("long.obj", format!("usemtl glass\n{ROOM}{}", "f 1 2 3\n".repeat(70_000))).unwrap();
    assert_eq!((scene.level.triangles.len(), scene.level.materials.len()), (70_012, 1));
}

#[test]
fn a_level_far_from_the_origin_keeps_every_bit() {
    let near = load("room.obj", respelt("v", |at| format!("{at}.125"))).unwrap().level;
    let far = load("room.obj", respelt("v", |at| format!("{}.125", at + 50_000_000))).unwrap().level;
    assert_eq!((far.origin - near.origin, far.triangles), (DVec3::splat(5e7), near.triangles));
}

#[test]
fn scale_and_up_axis_bring_a_mesh_to_metres_and_wrong_units_get_a_hint() {
    let centimetres = respelt("v", |at| (at * 100).to_string());
    assert!(load("room.obj", &centimetres).unwrap().hints[0].contains("scale"));
    assert!(load("room.obj", respelt("v", |at| format!("{at}e-2"))).unwrap().hints[0].contains("too small"));
    let options = LoadOptions { scale: 0.01, up: Some(Up::Z), ..Default::default() };
    let scene = load_with("room.obj", &centimetres, &options).unwrap();
    assert_eq!((extent(&scene.level), scene.hints.len()), ([[0.0, 0.0, -3.0], [10.0, 7.0, 0.0]], 0));
    for scale in [0.0, -1.0, f64::NAN, 1e308] {
        assert!(load_with("room.obj", ROOM, &LoadOptions { scale, ..Default::default() }).is_err());
    }
}

#[test]
fn a_broken_obj_is_refused_with_its_line_and_cause() {
    assert_refused("empty.obj", "", "no triangles");
    assert_refused("flat.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3", "no triangles");
    assert_refused("nan.obj", ROOM.replace("v 10 0 0", "v nan 0 0"), "line 2: a vertex needs three finite");
    assert_refused("comma.obj", ROOM.replace("v 10 0 0", "v 10,5 0 0"), "10,5");
    for index in ["999", "0", "-9", "x"] {
        assert_refused("index.obj", format!("{ROOM}f 1 2 {index}\n"), "line 15: a face uses vertex");
    }
    assert_refused("wide.obj", ROOM.replace("v 10 0 0", "v 1e6 0 0"), "limit");
    assert_refused("face.obj", format!("{ROOM}f{}", " 1".repeat(limits::MAX_POLYGON_CORNERS + 1)), "corners");
    assert_refused("utf16.obj", ROOM.bytes().flat_map(|byte| [byte, 0]).collect::<Vec<_>>(), "UTF-16");
    assert_refused("level.fbx", ROOM, ".gltf");
}

/// One node with a unit square in the XY plane. Accessor 0 has its corners in order, and accessor 1 its six indices.
fn square() -> (Value, Vec<u8>) {
    let corners = [0f32, 0., 0., 1., 0., 0., 1., 1., 0., 0., 1., 0.].map(f32::to_le_bytes);
    let buffer = [corners.as_flattened(), &[0, 1, 2, 0, 2, 3, 0, 0]].concat();
    let document = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "material": 0}]}],
        "materials": [{"name": "Brick", "normalTexture": {"index": 5}}],
        "images": [{"uri": "lost.png"}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5121, "count": 6, "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 48}, {"buffer": 0, "byteOffset": 48, "byteLength": 6}],
        "buffers": [{"byteLength": 56}],
    });
    (document, buffer)
}

fn glb(edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let (mut document, buffer) = square();
    edit(&mut document);
    let mut json = document.to_string().into_bytes();
    json.resize(json.len().next_multiple_of(4), b' ');
    let size = |bytes: usize| (bytes as u32).to_le_bytes();
    let total = size(28 + json.len() + buffer.len());
    [b"glTF", &size(2)[..], &total, &size(json.len()), b"JSON", &json, &size(buffer.len()), b"BIN\0", &buffer].concat()
}

fn edited(edit: impl FnOnce(&mut Value)) -> Level {
    load("level.glb", glb(edit)).unwrap().level
}

#[test]
fn gltf_buffers_may_be_embedded_inline_or_beside_the_file() {
    let embedded = edited(|_| {});
    assert!(area(&embedded) == 1.0 && embedded.materials[0].name.starts_with("brick"));
    let (mut document, buffer) = square();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("my été.bin"), &buffer).unwrap();
    let inline = format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&buffer));
    for uri in [&inline, "my%20%C3%A9t%C3%A9.bin", "./my été.bin"] {
        document["buffers"][0]["uri"] = uri.into();
        std::fs::write(folder.path().join("a.gltf"), format!("\u{feff}{document}")).unwrap();
        let scene = Scene::load(folder.path().join("a.gltf"), &LoadOptions::default()).unwrap();
        assert_eq!(scene.level.triangles, embedded.triangles);
    }
    assert_refused("a.gltf", document.to_string(), "my été.bin");
}

#[test]
fn gltf_nodes_nest_and_share_meshes_in_double_precision() {
    let level = edited(|document| {
        document["nodes"] = json!([
            {"translation": [500000.001, 0, 0], "rotation": [0, 0.707, 0, 0.707], "children": [1, 2]},
            {"mesh": 0, "scale": [2, 3, 1]},
            {"mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 5, 1]},
            {"mesh": 0, "name": "not in the scene"},
        ]);
    });
    assert_eq!((area(&level), extent(&level)), (7.0, [[500000.001, 0.0, -2.0], [500005.001, 3.0, 0.0]]));
}

#[test]
fn gltf_strips_fans_sparse_accessors_and_gpu_instances_are_read() {
    let with_mode = |mode: u32| {
        edited(|document| {
            document["meshes"][0]["primitives"] =
                json!([{"attributes": {"POSITION": 0}, "mode": mode}, {"attributes": {"POSITION": 0}, "mode": 1}])
        })
    };
    let (fan, strip) = (with_mode(6), with_mode(5));
    assert_eq!(fan.triangles, edited(|_| {}).triangles);
    assert_eq!(strip.triangles[1], [fan.triangles[0][1], fan.triangles[0][2], fan.triangles[1][2]]);

    // Corners 1 and 2 are given as (1, 1, 0) and (0, 1, 0), and the others are zero.
    let sparse = edited(|document| {
        document["accessors"][0] = json!({"componentType": 5126, "count": 4, "type": "VEC3", "sparse": {
            "count": 2,
            "indices": {"bufferView": 1, "byteOffset": 1, "componentType": 5121},
            "values": {"bufferView": 0, "byteOffset": 24},
        }});
    });
    assert_eq!(sparse.triangles, [fan.triangles[1]]);

    let tiled = edited(|document| {
        document["extensionsRequired"] = json!(["EXT_mesh_gpu_instancing", "KHR_texture_basisu"]);
        document["nodes"][0]["extensions"] = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}});
    });
    assert_eq!((area(&tiled), extent(&tiled)), (4.0, [[0.0; 3], [2.0, 2.0, 0.0]]));
}

#[test]
fn gltf_nodes_named_as_cells_and_portals_are_not_walls() {
    let level = edited(|document| {
        document["scenes"][0]["nodes"] = json!([0, 1, 2]);
        document["nodes"] = json!([
            {"mesh": 0},
            {"name": "Portal_front", "mesh": 0, "translation": [0, 0, 4], "scale": [1, 2, 1]},
            {"name": "cell_hall", "translation": [0, 1, 0], "scale": [3, 1, 4]},
        ]);
    });
    assert_eq!((area(&level), level.placed_cells[0].bounds.size()), (1.0, Vec3::new(6.0, 2.0, 8.0)));
    let rim: Vec<_> = level.placed_portals[0].rim.iter().map(|&corner| level.to_world(corner)).collect();
    assert_eq!((rim.len(), rim.iter().sum::<DVec3>() / 4.0), (4, DVec3::new(0.5, 1.0, 4.0)));

    let chunk = glb(|document| {
        document["nodes"][0]["name"] = "cell_3_7".into();
        document["meshes"][0]["primitives"] = vec![document["meshes"][0]["primitives"][0].clone(); 7].into();
    });
    let scene = load("chunk.glb", chunk).unwrap();
    assert!(scene.level.triangles.len() == 14 && scene.hints[0].contains("cell_3_7"));
}

#[test]
fn a_gltf_that_cannot_be_read_says_why() {
    let set = |key: &str, value: Value| glb(|document| document[key] = value);
    assert_refused("a.glb", set("extensionsRequired", json!(["KHR_draco_mesh_compression"])), "Draco");
    assert_refused("a.glb", set("asset", json!({"version": "1.0"})), "only 2.0");
    assert_refused("a.glb", set("nodes", json!([{"children": [1]}, {"children": [0], "mesh": 0}])), "own ancestor");
    assert_refused("a.glb", set("nodes", json!([{"mesh": 3}])), "mesh 3");
    let chain = (1..=limits::MAX_NODE_DEPTH).map(|child| json!({"children": [child]})).chain([json!({"mesh": 0})]);
    assert_refused("a.glb", set("nodes", chain.collect()), "generations");
    assert_refused("a.glb", glb(|document| document["accessors"][1]["count"] = 3_000_000_000u64.into()), "triangles");
    assert_refused("a.glb", glb(|document| document["accessors"][0]["count"] = 5.into()), "past the end");
    assert_refused("a.glb", &glb(|_| {})[..100], "cut short");
}

#[test]
fn damage_anywhere_in_a_file_gives_an_error_or_a_sound_level() {
    let mut random = fastrand::Rng::with_seed(3);
    for (name, whole) in [("a.glb", glb(|_| {})), ("a.obj", ROOM.into())] {
        let mut refused = 0;
        for at in 0..whole.len() {
            let mut bytes = whole.clone();
            bytes[at] = if bytes[at].is_ascii_digit() { random.digit(10) as u8 } else { random.u8(..) };
            match load(name, bytes) {
                Ok(scene) => assert!(scene.level.triangles.as_flattened().iter().all(|corner| corner.is_finite())),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > whole.len() / 4);
    }
}

#[test]
fn a_game_s_arrays_are_checked_and_a_refused_instance_changes_nothing() {
    let corners = || vec![DVec3::ZERO, DVec3::X, DVec3::Y];
    assert!(Mesh::new(corners(), vec![[0, 1, 3]], vec![], vec![]).is_err());
    assert!(Mesh::new(corners(), vec![[0, 1, 2]], vec![1], vec!["wood".into()]).is_err());
    assert!(Mesh::new(corners(), vec![[0, 1, 2]], vec![0, 0], vec![]).is_err());
    assert!(Mesh::new(vec![DVec3::NAN; 3], vec![[0, 1, 2]], vec![], vec![]).is_err());

    let mesh = Mesh::new(corners(), vec![[0, 1, 2], [0, 0, 1]], vec![], vec!["wood".into()]).unwrap();
    let mut level = Level { origin: DVec3::X * 1e6, ..Level::default() };
    let mut place = |x: f64| level.place(&mesh, DAffine3::from_translation(DVec3::X * x), &MaterialMap::default());
    assert_eq!(place(1e6).unwrap().triangles, 0..1);
    assert!(matches!(place(0.0), Err(Fault::TooWide(_))) && place(f64::NAN).is_err());
    assert_eq!(place(1e6 + 2.0).unwrap().triangles, 1..2);
    assert_eq!((level.triangles[1][0], level.materials.len()), (Vec3::X * 2.0, 1));
}
