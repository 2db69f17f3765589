//! Tells the insides of solids from sealed rooms. Both are closed bodies of air to a mesh, which has only surfaces.

use glam::Vec3;

use super::spread_direction;
use crate::geometry::{Bounds, Bvh, area_vector};
use crate::scene::Level;

/// Metres: the height and width that a sealed space needs to be a room.
const STANDING_ROOM: [f32; 2] = [1.7, 1.1];
/// Points of a body of air from which its walls are looked at.
const VIEWPOINTS: usize = 12;
/// Rays from each.
const RAYS: u32 = 12;
/// The share of a body's walls that must face away for it to be inside them.
const INSIDE: f32 = 0.9;
/// Winding says nothing unless fewer than this share of walls face away from the level's main body of air.
const WELL_WOUND: f32 = 0.4;

/// Whether a person could stand at the heart of a space.
pub(super) fn has_standing_room(heart: Vec3, bounds: Bounds, bvh: &Bvh) -> bool {
    let chord = |direction: Vec3| -> f32 {
        let reach = |way: Vec3| bvh.cast(heart, way, 2.0).map_or(2.0, |contact| contact.distance);
        reach(direction) + reach(-direction)
    };
    let turns = (0..8).map(|turn| Vec3::X.rotate_y(turn as f32 * std::f32::consts::PI / 8.0));
    let (width, height) = (turns.map(chord).fold(4.0, f32::min), chord(Vec3::Y));
    // A level that is one small box, such as a cabin or a duct, is meant to be heard from inside.
    let is_the_level = bounds.size().cmpgt(bvh.bounds().size() * 0.8).all() && width.min(height) > 0.6;
    is_the_level || height > STANDING_ROOM[0] && width > STANDING_ROOM[1]
}

fn viewpoints(points: &[Vec3]) -> impl Iterator<Item = Vec3> + Clone {
    points.iter().copied().step_by(points.len().div_ceil(VIEWPOINTS).max(1))
}

/// The share of the surfaces seen from some points that face away from them.
fn facing_away(points: &[Vec3], level: &Level, bvh: &Bvh) -> f32 {
    let (mut away, mut seen) = (0, 0);
    for (point, ray) in viewpoints(points).flat_map(|point| (0..RAYS).map(move |ray| (point, ray))) {
        let direction = spread_direction(ray, RAYS);
        if let Some(contact) = bvh.cast(point, direction, f32::MAX) {
            away += u32::from(area_vector(&level.triangles[contact.triangle as usize]).dot(direction) > 0.0);
            seen += 1;
        }
    }
    away as f32 / seen.max(1) as f32
}

/// Whether the rooms of a level, given by points of their air, see mostly the fronts of faces.
pub(super) fn is_well_wound(points: &[Vec3], level: &Level, bvh: &Bvh) -> bool {
    !points.is_empty() && facing_away(points, level, bvh) < WELL_WOUND
}

/// Whether a sealed body of a well-wound level is rock: the space under its terrain, or between its rooms and its
/// hull. A convex body is never taken for that, since a plain box may be meant as a room however it is wound.
pub(super) fn is_rock(points: &[Vec3], level: &Level, bvh: &Bvh) -> bool {
    let views = viewpoints(points);
    let convex = views.clone().all(|from| views.clone().all(|to| from == to || bvh.is_clear(from, to)));
    !convex && facing_away(points, level, bvh) > INSIDE
}
