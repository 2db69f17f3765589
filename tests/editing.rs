//! Geometry that comes, moves and goes while the simulation runs.

#[path = "common/rooms.rs"]
mod rooms;

use std::sync::Arc;

use glam::{DAffine3, DVec3};
use nextroom::scene::Level;
use nextroom::simulation::{EditError, PartId, Simulation};
use nextroom::trace::Backend;
use rooms::*;

const STILL: DAffine3 = DAffine3::IDENTITY;

fn part(boxes: &[Cuboid]) -> Arc<Level> {
    Arc::new(Level::from_boxes(boxes, plaster()))
}

fn level_after(simulation: &mut Simulation, updates: usize) -> f32 {
    simulation.finish_editing();
    level(&listen(simulation, HERE, &[THERE], updates)[0])
}

#[test]
fn a_mesh_that_moves_over_a_doorway_and_away_again_leaves_it_as_it_was() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut simulation = simulation(two_rooms(plaster()), backend);
        let fresh = level_after(&mut simulation, 30);
        simulation.set_part(PartId(1), part(&[LEAF]), STILL).unwrap();
        assert_eq!(level_after(&mut simulation, 2), -200.0);
        simulation.move_part(PartId(1), DAffine3::from_translation(DVec3::Z)).unwrap();
        assert_near(level_after(&mut simulation, 2), fresh, 1.5);
        assert_near(level_after(&mut simulation, 30), fresh, 0.5);
        assert_eq!(simulation.tracer().backend(), backend);
    }
}

#[test]
fn rooms_that_stream_in_sound_like_rooms_that_were_loaded() {
    let mut simulation = simulation(Level::default(), Backend::Cpu);
    let open_air = level_after(&mut simulation, 1);
    assert_near(open_air, -18.8, 0.1);
    for (id, cuboid) in (0..).zip([SHELL].into_iter().chain(WALL)) {
        simulation.set_part(PartId(id), part(&[cuboid]), STILL).unwrap();
        level_after(&mut simulation, 1);
    }
    assert_near(level_after(&mut simulation, 30), level(&hear(two_rooms(plaster()), HERE, THERE)), 0.5);
    assert_eq!(simulation.acoustics().cells.portals.iter().filter(|portal| portal.narrows).count(), 1);
    (0..4).for_each(|id| simulation.remove_part(PartId(id)).unwrap());
    assert_near(level_after(&mut simulation, 10), open_air, 0.01);
}

#[test]
fn a_hole_in_a_wall_is_heard_without_the_updates_waiting_for_it() {
    let mut simulation = simulation(Level::from_boxes(&[SHELL], plaster()), Backend::Cpu);
    simulation.set_part(PartId(0), part(&[&WALL[..], &[LEAF]].concat()), STILL).unwrap();
    assert_eq!(level_after(&mut simulation, 10), -200.0);
    simulation.set_part(PartId(0), part(&WALL), STILL).unwrap();
    let mut updates = 0;
    while simulation.is_editing() {
        simulation.update();
        updates += 1;
    }
    assert!(updates >= 3, "one starts the walls, one the analysis, and one takes that in");
    assert_near(level_after(&mut simulation, 30), level(&hear(two_rooms(plaster()), HERE, THERE)), 0.5);
}

#[test]
fn a_change_far_away_leaves_the_rest_of_the_cache_as_it_was() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let before = simulation.acoustics().clone();
    simulation.set_part(PartId(0), part(&[SHELL]), DAffine3::from_translation(DVec3::X * 100.0)).unwrap();
    simulation.finish_editing();
    let (after, changed) =
        (simulation.acoustics(), [nextroom::geometry::Bounds::of([glam::Vec3::X * 100.0, [112.0, 3.0, 5.0].into()])]);
    let (cache, renumbering) = before.cache.updated(
        &after.level,
        after.world.walls.clone(),
        &after.cells,
        &changed,
        &mut tracer(Backend::Cpu),
    );
    assert!(renumbering.iter().all(|&node| node != nextroom::trace::NOWHERE));
    assert!(cache.size().patches > before.cache.size().patches);
}

#[test]
fn bad_geometry_is_refused_and_changes_nothing() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let (id, mut broken) = (PartId(4), Level::from_boxes(&[LEAF], plaster()));
    assert_eq!(simulation.remove_part(id), Err(EditError::NoSuchPart(id)));
    assert_eq!(simulation.set_part(id, part(&[LEAF]), DAffine3::NAN), Err(EditError::Misplaced(id)));
    assert_eq!(
        simulation.move_part(PartId::LEVEL, DAffine3::from_scale(DVec3::splat(1e9))),
        Err(EditError::Misplaced(PartId::LEVEL))
    );
    broken.triangles[3][1].y = f32::NAN;
    assert_eq!(simulation.set_part(id, Arc::new(broken.clone()), STILL), Err(EditError::Misplaced(id)));
    broken.material_of[0] = 9;
    assert!(matches!(simulation.set_part(id, Arc::new(broken), STILL), Err(EditError::Materials { .. })));
    assert!(!simulation.is_editing());
}
