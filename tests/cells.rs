//! The rooms and portals found in levels whose answer is known.

#[path = "common/grid.rs"]
mod grid;

use glam::{Quat, Vec3, vec3};
use grid::{Corners, grid, level_of};
use nextroom::cells::{CellId, Cells, Portal, PortalId};
use nextroom::geometry::{Bounds, Bvh};
use nextroom::scene::{Level, PlacedCell, PlacedPortal};

const SHELL: Corners = ([0.0; 3], [12.0, 3.0, 5.0]);
const LEFT: Vec3 = vec3(3.0, 1.5, 2.5);
const RIGHT: Vec3 = vec3(9.0, 1.5, 2.5);

/// Two rooms, with a doorway 2.1 m high from z = 2 in a wall round x = 6.
fn two_rooms(thickness: f32, width: f32) -> Vec<Corners> {
    let (near, far) = (6.0 - thickness / 2.0, 6.0 + thickness / 2.0);
    let lintel = ([near, 2.1, 2.0], [far, 3.0, 2.0 + width]);
    vec![SHELL, ([near, 0.0, 0.0], [far, 3.0, 2.0]), ([near, 0.0, 2.0 + width], [far, 3.0, 5.0]), lintel]
}

fn analyse(level: &Level) -> (Bvh, Cells) {
    let bvh = Bvh::new(&level.triangles);
    let cells = Cells::find(level, &bvh);
    (bvh, cells)
}

fn rooms(cells: &Cells) -> usize {
    cells.cells.iter().filter(|cell| !cell.outdoors).count()
}

fn doors(cells: &Cells) -> Vec<&Portal> {
    cells.portals.iter().filter(|portal| portal.narrows).collect()
}

fn moved(mut level: Level, place: impl Fn(Vec3) -> Vec3) -> Level {
    level.triangles.iter_mut().flatten().for_each(|corner| *corner = place(*corner));
    level
}

#[test]
fn a_doorway_is_one_portal_with_its_true_corners_at_any_angle_and_thickness() {
    for (thickness, width) in [(0.0, 1.0), (0.01, 1.0), (0.2, 0.76), (1.0, 1.0), (1.8, 2.0)] {
        for degrees in [0.0f32, 17.0, 45.0, 71.0] {
            let place = |point: Vec3| Quat::from_rotation_y(degrees.to_radians()) * point + degrees * 0.013;
            let (bvh, cells) = analyse(&moved(level_of(&two_rooms(thickness, width)), place));
            let case = format!("{thickness} m thick at {degrees} degrees: {:?}", cells.portals);
            assert_eq!(cells.portals.len(), 1, "{case}");
            assert_eq!(rooms(&cells), if thickness < 1.1 { 2 } else { 3 }, "a thick enough wall is a sealed room too");
            let portal = &cells.portals[0];
            assert!(portal.narrows && portal.rim.len() == 4, "{case}");
            for (y, z) in [(0.0, 2.0), (2.1, 2.0), (0.0, 2.0 + width), (2.1, 2.0 + width)] {
                let corner = place(vec3(6.0, y, z));
                assert!(portal.rim.iter().any(|found| found.distance(corner) < 0.03), "{case}");
            }
            let sides = [-0.05, 0.05].map(|side| cells.locate(&bvh, portal.centre + portal.normal * side));
            assert_eq!(sides, portal.cells.map(Some), "{case}");
            let turn = (portal.rim[0] - portal.centre).cross(portal.rim[1] - portal.centre);
            assert!(turn.dot(portal.normal) > 0.0, "{case}");
        }
    }
}

#[test]
fn a_room_has_its_true_volume_wherever_it_falls_on_the_grid() {
    for shift in [0.0, 0.13, 0.31, 0.44] {
        let (bvh, cells) = analyse(&moved(level_of(&[([0.0; 3], [4.3, 2.6, 3.1])]), |point| point + shift));
        let room = &cells.cells[cells.locate(&bvh, Vec3::ONE).unwrap().0 as usize];
        assert!((room.volume / (4.3 * 2.6 * 3.1) - 1.0).abs() < 0.02, "{}", room.volume);
    }
}

#[test]
fn furniture_and_pillars_make_no_rooms() {
    let mut boxes = vec![([0.0; 3], [14.0, 3.0, 9.0])];
    for (x, z) in [(4.0, 3.0), (4.0, 6.0), (9.0, 3.0), (9.0, 6.0), (12.5, 1.0)] {
        boxes.push(([x, 0.0, z], [x + 0.5, 3.0, z + 0.5]));
    }
    let (table, wardrobe) = (([6.0, 0.7, 4.0], [8.0, 0.75, 5.0]), ([0.0, 0.0, 1.0], [0.6, 2.1, 3.0]));
    boxes.extend([table, wardrobe, ([1.0, 0.0, 7.0], [3.0, 0.6, 9.0])]);
    let (_, cells) = analyse(&level_of(&boxes));
    assert_eq!((rooms(&cells), cells.portals.len()), (1, 0));
}

#[test]
fn a_low_ceiling_does_not_hide_a_wide_opening() {
    let walls = [([10.0, 0.0, 0.0], [10.2, 2.1, 4.0]), ([10.0, 0.0, 8.0], [10.2, 2.1, 12.0])];
    let (_, cells) = analyse(&level_of(&[([0.0; 3], [20.0, 2.1, 12.0]), walls[0], walls[1]]));
    assert_eq!((rooms(&cells), doors(&cells).len()), (2, 1));
    assert!(cells.portals[0].centre.distance(vec3(10.1, 1.05, 6.0)) < 0.05);
}

#[test]
fn a_hatch_joins_two_storeys() {
    let slab = [([0.0, 0.0], [2.0, 5.0]), ([3.0, 0.0], [6.0, 5.0]), ([2.0, 0.0], [3.0, 1.0]), ([2.0, 3.0], [3.0, 5.0])];
    let mut boxes: Vec<Corners> = slab.map(|([x0, z0], [x1, z1])| ([x0, 3.0, z0], [x1, 3.2, z1])).into();
    boxes.push(([0.0; 3], [6.0, 6.2, 5.0]));
    let (_, cells) = analyse(&level_of(&boxes));
    assert_eq!((rooms(&cells), cells.portals.len()), (2, 1));
    assert!(cells.portals[0].normal.y.abs() > 0.99 && cells.portals[0].centre.distance(vec3(2.5, 3.1, 2.0)) < 0.05);
}

#[test]
fn duplicates_slivers_cracks_and_flipped_faces_make_no_false_portal() {
    let mut random = fastrand::Rng::with_seed(13);
    // Each panel of the wall stops 1 cm short of the next, and one crack runs along a row of the lattice's nodes.
    let mut boxes = vec![SHELL, ([6.0, 2.1, 2.0], [6.0, 3.0, 3.0])];
    for (from, to) in [(0.0, 0.416), (0.426, 1.2), (1.21, 2.0), (3.0, 3.916), (3.926, 4.99)] {
        boxes.push(([6.0, 0.0, from], [6.0, 2.99, to]));
    }
    let mut level = level_of(&boxes);
    let clean = level.triangles.len();
    for _ in 0..1000 {
        let [a, b, c] = level.triangles[random.usize(..clean)];
        level.triangles.extend([[a, b, c], [a, b, a.lerp(b, random.f32()).lerp(c, 1e-4)], [a, a, c]]);
    }
    level.triangles.iter_mut().filter(|_| random.bool()).for_each(|triangle| triangle.swap(0, 1));
    let (_, cells) = analyse(&level);
    assert_eq!((rooms(&cells), cells.portals.len()), (2, 1), "{:?}", cells.portals);
    assert!(cells.portals[0].rim.iter().all(|corner| corner.y < 2.13 && (1.97..3.03).contains(&corner.z)));
}

#[test]
fn a_hut_on_a_vast_plane_keeps_its_door_and_the_open_air_is_tiled() {
    let mut boxes = vec![([-1000.0, 0.0, -1000.0], [1000.0, 0.0, 1000.0]), ([0.0, 3.0, 0.0], [6.0, 3.0, 5.0])];
    boxes.extend([([0.0; 3], [0.0, 3.0, 5.0]), ([0.0; 3], [6.0, 3.0, 0.0]), ([0.0, 0.0, 5.0], [6.0, 3.0, 5.0])]);
    boxes.extend(&two_rooms(0.2, 0.8)[1..]);
    let (bvh, cells) = analyse(&level_of(&boxes));
    assert_eq!((rooms(&cells), doors(&cells).len()), (1, 1));
    assert!((10..400).contains(&cells.cells.len()), "{}", cells.cells.len());

    // Every place above the ground, even beyond the level, is reached from the hut through portals.
    let mut reached = vec![cells.locate(&bvh, LEFT).unwrap()];
    for next in 0.. {
        let Some(&cell) = reached.get(next) else { break };
        let beyond = cells.cells[cell.0 as usize].portals.iter().flat_map(|id| cells.portals[id.0 as usize].cells);
        beyond.for_each(|other| reached.extend((!reached.contains(&other)).then_some(other)));
    }
    for point in [RIGHT, vec3(700.0, 0.04, -300.0), vec3(3.0, 400.0, 2.0), vec3(5000.0, 2.0, 0.0)] {
        let cell = cells.locate(&bvh, point).unwrap();
        assert!(cells.cells[cell.0 as usize].outdoors && reached.contains(&cell), "{point}");
    }
}

#[test]
fn a_point_beside_a_wall_is_never_put_behind_it() {
    for (thickness, shift) in [0.0, 0.01, 1.0].into_iter().flat_map(|t| [0.0, 0.2, 0.387].map(|shift| (t, shift))) {
        let wall = 6.0 + shift;
        let (bvh, cells) = analyse(&level_of(&[SHELL, ([wall, 0.0, 0.0], [wall + thickness, 3.0, 5.0])]));
        let sides = [LEFT, RIGHT].map(|point| cells.locate(&bvh, point));
        assert!(sides[0] != sides[1] && cells.portals.is_empty());
        for (y, z) in [(1.5, 2.5), (0.04, 0.04), (2.96, 1.0), (0.7, 4.96)] {
            for (x, side) in [(wall - 0.04, sides[0]), (wall + thickness + 0.04, sides[1])] {
                assert_eq!(cells.settle(&bvh, vec3(x, y, z)), (vec3(x, y, z), side), "{thickness} m at {wall}");
            }
        }
    }
}

#[test]
fn a_sunken_source_is_heard_from_the_surface() {
    for thickness in [0.2, 1.0] {
        let (bvh, cells) = analyse(&level_of(&two_rooms(thickness, 1.0)));
        let (face, gap) = (6.0 - thickness / 2.0, bvh.clearance());
        let in_wall = [0.0, 0.03, 0.09].map(|depth| vec3(face + depth, 1.5, 1.0));
        let in_floor = [0.0, -0.03, -0.09, 1e-5].map(|height| vec3(4.0, height, 4.0));
        for point in in_wall.into_iter().chain(in_floor).chain([vec3(0.0, 0.0, 0.0), vec3(0.0, 1.0, 1.0)]) {
            let (place, cell) = cells.settle(&bvh, point);
            assert_eq!(cell, cells.locate(&bvh, LEFT), "{point}");
            assert!(place.distance(point) < 0.11 && place.min_element() >= gap && place.x <= face - gap, "{place}");
        }
        assert_eq!(cells.settle(&bvh, vec3(4.0, -0.3, 4.0)).0.y, -0.3);
        assert_eq!(cells.locate(&bvh, vec3(6.0, 1.5, 1.0)), None);
        assert_eq!(cells.settle(&bvh, Vec3::NAN).1, None);
    }
}

#[test]
fn a_source_under_a_floor_leaves_the_void_between_the_room_and_a_hull() {
    let mut level = level_of(&[([2.0, 6.0, 2.0], [26.0, 14.0, 26.0]), ([-35.0, 0.0, -35.0], [35.0, 30.0, 35.0])]);
    level.triangles[..12].iter_mut().for_each(|triangle| triangle.swap(0, 1));
    let (bvh, cells) = analyse(&level);
    assert_eq!(cells.settle(&bvh, vec3(9.0, 5.97, 9.0)).1, cells.locate(&bvh, Vec3::splat(9.0)));
    for point in [vec3(9.0, 13.97, 9.0), vec3(9.0, 29.97, 9.0)] {
        assert_eq!(cells.settle(&bvh, point).0, point);
    }
}

#[test]
fn a_source_under_a_ceiling_stays_in_its_own_storey() {
    let (bvh, cells) = analyse(&level_of(&[([0.0; 3], [6.0, 6.0, 5.0]), ([0.0, 3.0, 0.0], [6.0, 3.0, 5.0])]));
    assert_eq!(cells.settle(&bvh, LEFT.with_y(2.97)), (LEFT.with_y(2.97), cells.locate(&bvh, LEFT)));
    assert_eq!(cells.settle(&bvh, LEFT.with_y(3.0)).1, cells.locate(&bvh, LEFT.with_y(4.5)));
}

#[test]
fn a_bent_solid_in_a_well_wound_level_is_no_room() {
    // Two rooms that face inward, and beside them an L-shaped block that faces outward.
    let mut level = level_of(&two_rooms(0.2, 1.0));
    level.triangles[..12].iter_mut().for_each(|triangle| triangle.swap(0, 1));
    let corners = [(20.0, 0.0), (40.0, 0.0), (40.0, 4.0), (24.0, 4.0), (24.0, 20.0), (20.0, 20.0)];
    let at = |index: usize, y: f32| vec3(corners[index % 6].0, y, corners[index % 6].1);
    for i in 0..6 {
        level
            .triangles
            .extend([[at(i, 0.0), at(i, 3.0), at(i + 1, 3.0)], [at(i, 0.0), at(i + 1, 3.0), at(i + 1, 0.0)]]);
        level.triangles.extend([[at(0, 0.0), at(i, 0.0), at(i + 1, 0.0)], [at(0, 3.0), at(i + 1, 3.0), at(i, 3.0)]]);
    }
    let (bvh, cells) = analyse(&level);
    assert_eq!((rooms(&cells), cells.locate(&bvh, vec3(30.0, 1.5, 2.0))), (2, None));
    level.triangles.iter_mut().for_each(|triangle| triangle.swap(0, 1));
    assert_eq!(rooms(&analyse(&level).1), 3);
}

fn placed_portal(x: f32, top: f32, [near, far]: [f32; 2]) -> PlacedPortal {
    let rim = vec![vec3(x, -0.5, near), vec3(x, top, near), vec3(x, top, far), vec3(x, -0.5, far)];
    PlacedPortal { name: "drawn".into(), rim }
}

#[test]
fn a_placed_portal_divides_a_plain_room_and_is_trimmed_to_the_air() {
    let mut level = level_of(&two_rooms(0.2, 1.0));
    level.placed_portals = vec![placed_portal(3.0, 4.0, [-1.0, 6.0]), placed_portal(6.0, 2.5, [1.7, 3.3])];
    let (_, cells) = analyse(&level);
    assert_eq!((rooms(&cells), cells.portals.len()), (3, 2));
    for (id, portal) in (0..).zip(&cells.portals) {
        let size = [vec3(0.0, 3.0, 5.0), vec3(0.0, 2.1, 1.0)][cells.placed_portal(PortalId(id)).unwrap()];
        assert!(Bounds::of(portal.rim.iter().copied()).size().abs_diff_eq(size, 0.03), "{portal:?}");
    }
}

#[test]
fn placed_cells_divide_and_join_what_they_are_drawn_over() {
    let drawn = |from: f32, to: f32| PlacedCell {
        name: "drawn".into(),
        bounds: Bounds { min: vec3(from, 0.0, 0.0), max: vec3(to, 3.0, 5.0) },
    };
    let mut level = level_of(&two_rooms(0.2, 1.0));
    level.placed_cells = vec![drawn(0.0, 12.0)];
    let (bvh, cells) = analyse(&level);
    assert_eq!((rooms(&cells), cells.portals.len()), (1, 0));
    assert_eq!(cells.placed_cell(cells.locate(&bvh, RIGHT).unwrap()), Some(0));

    level.placed_cells = vec![drawn(0.0, 2.5)];
    let (bvh, cells) = analyse(&level);
    assert_eq!((rooms(&cells), cells.portals.len()), (3, 2), "{:?}", cells.portals);
    let placed = [1.0, 4.0].map(|x| cells.placed_cell(cells.locate(&bvh, LEFT.with_x(x)).unwrap()));
    assert_eq!(placed, [Some(0), None]);
}

#[test]
fn a_level_that_is_edited_from_nothing_is_the_same_as_one_found_afresh() {
    let mut whole = grid(9, 3);
    let plug = whole.pop().unwrap();
    let (ground, tower) = (([-90.0, -1.0, -90.0], [90.0, -1.0, 90.0]), ([70.0, -1.0, 30.0], [75.0, 9.0, 34.0]));
    let mut boxes: Vec<Corners> = Vec::new();
    let (_, mut cells) = analyse(&level_of(&boxes));
    assert!(cells.cells.len() == 1 && cells.cells[0].outdoors);
    let mut portals = Vec::new();
    for edit in [whole, vec![plug], vec![plug], vec![ground], vec![tower], vec![plug], vec![ground]] {
        for part in &edit {
            match boxes.iter().position(|other| other == part) {
                Some(index) => drop(boxes.remove(index)),
                None => boxes.push(*part),
            }
        }
        let level = level_of(&boxes);
        let (bvh, fresh) = analyse(&level);
        let changed: Vec<Bounds> = edit.iter().map(|&(low, high)| Bounds::of([low.into(), high.into()])).collect();
        cells = cells.updated(&level, &bvh, &changed);
        assert_eq!((cells.cells.len(), cells.portals.len()), (fresh.cells.len(), fresh.portals.len()));
        for (id, (a, b)) in (0..).zip(cells.cells.iter().zip(&fresh.cells)) {
            assert!((a.volume / b.volume - 1.0).abs() < 0.01 && a.outdoors == b.outdoors);
            assert_eq!(cells.locate(&bvh, b.centre), Some(CellId(id)));
        }
        for b in &fresh.portals {
            assert!(cells.portals.iter().any(|a| a.cells == b.cells && a.centre.distance(b.centre) < 0.02), "{b:?}");
        }
        portals.push(doors(&cells).len());
    }
    assert_eq!(portals, [42, 41, 42, 42, 42, 41, 41]);
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let level = level_of(&grid(4, 3));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| format!("{:?}", analyse(&level).1))
    });
    assert_eq!(one, three);
}
