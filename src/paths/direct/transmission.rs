//! What passes straight through walls.

use glam::Vec3;

use super::probe::Probe;
use super::strand::{Obstacle, ObstacleKind};
use crate::trace::THICKEST_WALL;
use crate::units::Energy;

/// A share of energy, 100 dB down, under which a wall is as good as opaque.
pub const FAINTEST: f32 = 1e-10;
/// The most faces that a line may cross and be heard.
const MOST_FACES: usize = 48;

/// The wall that the line is in.
struct Wall {
    entry: Vec3,
    normal: Vec3,
    /// That of its heaviest layer.
    transmission: Energy,
    material: u32,
}

impl Wall {
    /// Tells of it, and returns what it passes.
    #[inline]
    fn leave(self, note: &mut impl FnMut(Obstacle)) -> Energy {
        let loss = Energy::from_fn(|band| -self.transmission[band].max(f32::MIN_POSITIVE).ln());
        note(Obstacle { kind: ObstacleKind::Wall, point: self.entry, material: Some(self.material), loss });
        self.transmission
    }
}

/// The share of energy that passes all the walls between two points, if any does. `note` is told of each wall.
pub fn transmission(probe: &Probe, from: Vec3, to: Vec3, mut note: impl FnMut(Obstacle)) -> Option<Energy> {
    let Probe { space, .. } = probe;
    let (bvh, (heading, span)) = (&space.walls.bvh, (to - from).normalize_and_length());
    let (mut passed, mut wall, mut gone) = (Energy::ONE, None::<Wall>, 0.0);
    for _ in 0..MOST_FACES {
        probe.charge_ray();
        let Some(contact) = bvh.cast(from + heading * gone, heading, span - gone) else {
            return wall.map(|wall| passed * wall.leave(&mut note));
        };
        let (point, triangle) = (from + heading * (gone + contact.distance), contact.triangle as usize);
        let material = space.level.material_of[triangle];
        let transmission = space.level.materials[material as usize].transmission;
        let is_same = |wall: &&mut Wall| wall.normal.dot(point - wall.entry).abs() < THICKEST_WALL;
        if let Some(wall) = wall.as_mut().filter(is_same) {
            if transmission.mean() < wall.transmission.mean() {
                wall.material = material;
            }
            wall.transmission = Energy::from_fn(|band| wall.transmission[band].min(transmission[band]));
        } else {
            let normal = space.walls.faces[triangle].normal;
            let next = Wall { entry: point, normal, transmission, material };
            passed *= wall.replace(next).map_or(Energy::ONE, |wall| wall.leave(&mut note));
        }
        if (passed * transmission).mean() < FAINTEST {
            break;
        }
        gone += contact.distance + 0.5 * bvh.clearance();
    }
    None
}
