//! What passes straight through walls.

use glam::Vec3;

use super::probe::Probe;
use crate::units::Energy;

/// Metres. Faces this close together are layers of one wall.
const THIN: f32 = 0.45;
/// Metres. Faces up to this far apart are one wall too, unless there is a room between them.
const THICK: f32 = 1.5;
/// Faces nearer than this many metres along the line are one face, doubled.
const DOUBLED: f32 = 0.02;
/// A share of energy, 100 dB down, under which a wall is as good as opaque.
const FAINTEST: f32 = 1e-10;
/// The most faces that a line may cross and be heard.
const MOST_FACES: usize = 48;

/// The wall that the line is in.
struct Wall {
    entry: Vec3,
    normal: Vec3,
    /// Whether a second face has been met.
    closed: bool,
    /// That of its heaviest layer.
    transmission: Energy,
}

/// The share of energy that passes all the walls between two points, if any does.
pub fn transmission(probe: &Probe, from: Vec3, to: Vec3) -> Option<Energy> {
    let Probe { space, .. } = probe;
    let (bvh, (heading, span)) = (&space.walls.bvh, (to - from).normalize_and_length());
    let (mut passed, mut wall, mut gone) = (Energy::ONE, None::<Wall>, 0.0);
    for _ in 0..MOST_FACES {
        probe.charge_ray();
        let Some(contact) = bvh.cast(from + heading * gone, heading, span - gone) else {
            return wall.map(|wall| passed * wall.transmission);
        };
        let (point, triangle) = (from + heading * (gone + contact.distance), contact.triangle as usize);
        let transmission = space.level.materials[space.level.material_of[triangle] as usize].transmission;
        let is_room = |middle: Vec3| {
            let cell = space.cells.locate(bvh, middle);
            cell.is_some_and(|cell| !space.cells.cells[cell.0 as usize].portals.is_empty())
        };
        let is_same = |wall: &&mut Wall| {
            let depth = wall.normal.dot(point - wall.entry).abs();
            contact.distance < DOUBLED
                || depth < THIN
                || !wall.closed && depth < THICK && !is_room(point - heading * (0.5 * contact.distance))
        };
        if let Some(wall) = wall.as_mut().filter(is_same) {
            wall.closed |= contact.distance >= DOUBLED;
            wall.transmission = Energy::from_fn(|band| wall.transmission[band].min(transmission[band]));
        } else {
            let next = Wall { entry: point, normal: space.walls.faces[triangle].normal, closed: false, transmission };
            passed *= wall.replace(next).map_or(Energy::ONE, |wall| wall.transmission);
        }
        if (passed * transmission).mean() < FAINTEST {
            break;
        }
        gone += contact.distance + 0.5 * bvh.clearance();
    }
    None
}
