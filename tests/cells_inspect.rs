//! What `inspect` tells a designer.

use std::path::Path;

use glam::DVec3;
use nextroom::cells::Cells;
use nextroom::geometry::Bvh;
use nextroom::inspect::Inspection;
use nextroom::scene::{LoadOptions, Material, Scene};

/// Far from the origin, so that a place in the level's own coordinates would show.
const AWAY: f64 = 5000.0;
const SHELL: [f64; 6] = [0.0, 0.0, 0.0, 12.0, 3.0, 5.0];
const DOORWAY: [[f64; 6]; 4] =
    [SHELL, [5.9, 0.0, 0.0, 6.1, 3.0, 2.0], [5.9, 0.0, 3.0, 6.1, 3.0, 5.0], [5.9, 2.1, 2.0, 6.1, 3.0, 3.0]];

fn table(name: &str, [x0, y0, z0, x1, y1, z1]: [f64; 6]) -> String {
    format!("[[{name}]]\nmin = [{}, {y0}, {z0}]\nmax = [{}, {y1}, {z1}]\n", x0 + AWAY, x1 + AWAY)
}

fn inspect<T>(boxes: &[[f64; 6]], more: &str, look: impl FnOnce(&Inspection) -> T) -> T {
    let text = boxes.iter().fold("version = 1\n".to_owned(), |text, &corners| text + &table("box", corners)) + more;
    let options = LoadOptions { material: Some(Material::uniform(0.2, 1.0)), no_air: true, ..LoadOptions::default() };
    let scene = Scene::parse(&text, "test.toml", &options).unwrap();
    let bvh = Bvh::new(&scene.level.triangles);
    look(&Inspection::new(&scene, &bvh, &Cells::find(&scene.level, &bvh), 1))
}

#[test]
fn a_plain_room_decays_as_eyring_says() {
    let report = inspect(&[[0.0, 0.0, 0.0, 10.0, 3.0, 7.0]], "", |found| found.report());
    let room = report.cells.iter().find(|cell| !cell.outdoors).unwrap();
    let eyring = 0.161 * 210.0 / (-242.0 * 0.8f32.ln());
    assert!((room.decay.unwrap()[3] / eyring - 1.0).abs() < 0.03, "{room:?}");
    assert!(DVec3::from(room.centre).distance(DVec3::new(AWAY + 5.0, 1.5, 3.5)) < 0.1);
    assert!(report.to_string().contains("1 room, 0 portals"), "{report}");
}

#[test]
fn a_crack_is_a_leak_and_a_doorway_is_not() {
    assert!(inspect(&DOORWAY, "", |found| found.report()).leaks.is_empty());
    let cracked = [SHELL, [5.9, 0.0, 0.0, 6.1, 3.0, 3.5], [5.9, 0.0, 3.52, 6.1, 3.0, 5.0]];
    let report = inspect(&cracked, "", |found| found.report());
    assert!(report.portals.is_empty() && !report.leaks.is_empty());
    for leak in &report.leaks {
        assert!((leak.place[0] - AWAY - 6.0).abs() < 0.3 && (leak.place[2] - 3.51).abs() < 0.1, "{leak:?}");
    }
}

#[test]
fn a_placed_portal_in_a_wall_is_a_block() {
    let drawn = table("portal", [5.9, 0.0, 0.5, 6.1, 2.0, 1.5]) + "name = \"lost\"\n";
    let drawn = drawn + &table("portal", [5.9, 0.0, 2.0, 6.1, 2.1, 3.0]) + "name = \"door\"\n";
    let report = inspect(&DOORWAY, &drawn, |found| found.report());
    let blocks: Vec<_> = report.blocks.iter().map(|block| (&*block.name, block.open)).collect();
    assert_eq!(blocks, [("lost", 0.0)]);
    assert_eq!(report.portals.iter().map(|portal| portal.name.as_deref()).collect::<Vec<_>>(), [Some("door")]);
}

#[test]
fn the_overlay_reads_back_as_placed_cells_and_portals_in_the_same_places() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["overlay.glb", "overlay.gltf"] {
        let path = folder.path().join(name);
        inspect(&DOORWAY, "", |found| found.save_overlay(&path)).unwrap();
        gltf::Gltf::open(&path).unwrap();
        let level = Scene::load(&path, &LoadOptions::default()).unwrap().level;
        assert_eq!((level.placed_cells.len(), level.placed_portals.len()), (2, 1));
        let corner = DVec3::new(AWAY + 6.0, 2.1, 3.0);
        assert!(level.placed_portals[0].rim.iter().any(|&point| level.to_world(point).distance(corner) < 0.03));
    }
}

#[test]
fn the_plan_shows_the_portal_in_both_formats_and_refuses_others() {
    let folder = tempfile::tempdir().unwrap();
    let red_pixels = |boxes: &[[f64; 6]]| {
        let path = folder.path().join("plan.PNG");
        inspect(boxes, "", |found| found.save_plan(&path)).unwrap();
        let mut reader = png::Decoder::new(std::io::Cursor::new(std::fs::read(path).unwrap())).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut pixels).unwrap();
        pixels.chunks(4).filter(|pixel| pixel[0] > 200 && pixel[1] < 60 && pixel[2] < 60).count()
    };
    assert!(red_pixels(&DOORWAY) > red_pixels(&[SHELL]) + 200);
    inspect(&DOORWAY, "", |found| {
        found.save_plan(&folder.path().join("plan.svg")).unwrap();
        let svg = std::fs::read_to_string(folder.path().join("plan.svg")).unwrap();
        assert_eq!(svg.matches("stroke=\"#dc1e1e\" stroke-width=\"3\"").count(), 2, "the portal and its legend");
        let refusal = found.save_plan(Path::new("plan.jpg")).unwrap_err().to_string();
        assert!(refusal.contains("plan.jpg") && refusal.contains(".png"));
    });
}
