//! What guards hear, and what players hear by listening.

mod guards;
mod players;
#[path = "../common/rooms.rs"]
mod rooms;
mod scenes;
mod service;
#[path = "../../examples/stealth.rs"]
#[expect(dead_code, reason = "the example's `main`")]
mod stealth;

use glam::DVec3;
use nextroom::scene::{Level, Material};
use nextroom::simulation::{PartId, Simulation};
use nextroom::trace::Backend;

/// The middle of the doorway between the two rooms.
const DOORWAY: DVec3 = DVec3::new(6.0, 1.05, 2.5);

/// The two rooms, with a solid door.
fn rooms_with_door(openness: f32) -> Simulation {
    let mut simulation = rooms::simulation(rooms::two_rooms(rooms::plaster()), Backend::Cpu);
    let door = simulation.acoustics().door_at(DOORWAY, Material::named("door_solid").unwrap()).unwrap();
    simulation.set_door(PartId(0), &door, openness).unwrap();
    simulation.finish_editing();
    simulation
}

/// Four rooms of 6 m in a row, with doorways at alternate ends of their walls.
fn row_of_rooms() -> Level {
    let mut boxes = vec![([0.0; 3], [24.0, 3.0, 5.0])];
    for (x, z) in [(6.0, 0.5), (12.0, 3.5), (18.0, 0.5)] {
        let part = |low: [f32; 2], high: [f32; 2]| ([x - 0.1, low[0], low[1]], [x + 0.1, high[0], high[1]]);
        boxes.extend([part([0.0, 0.0], [3.0, z]), part([0.0, z + 1.0], [3.0, 5.0]), part([2.1, z], [3.0, z + 1.0])]);
    }
    Level::from_boxes(&boxes, rooms::plaster())
}
