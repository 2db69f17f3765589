//! Listening at a door and listening quietly, after Carollo. Guards and players do both alike.

use std::f32::consts::TAU;

use glam::{DVec3, Vec3};

use super::Rules;
use super::openings::is_thin;
use crate::paths::Space;
use crate::trace::far_side;

/// Level directions in which a door is felt for. One is within 23° of any upright door's normal.
const FEELERS: u32 = 8;
/// Metres behind a door that is listened at, where its sound is taken from.
const BEHIND: f32 = 0.25;
/// The share of that sound's energy that an ear at the door gets: 3 dB less than with no door.
const THROUGH: f32 = 0.5;
/// Metres that a listener may sway and still be standing still.
const SWAY: f64 = 0.15;

/// An ear that is put through a door.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DoorEar {
    /// The point of the door that is nearest to the listener, in the level's coordinates.
    pub door: Vec3,
    /// The point behind that, where the ear is.
    pub behind: Vec3,
    /// The share of the energy there that is heard. It is whole within half the reach, and fades to nothing at the reach.
    pub gain: f32,
}

impl DoorEar {
    /// That of a listener within `reach` metres of a shut door, or of anything as thin with air behind it.
    pub fn find(space: Space, listener: Vec3, reach: f32) -> Option<Self> {
        let (walls, bvh) = (space.walls, &space.walls.bvh);
        let thin = |way: Vec3, reach: f32| {
            bvh.cast(listener, way, reach).filter(|contact| is_thin(walls.surface_of(contact.triangle)))
        };
        let ear = |feeler: u32| {
            let way = Vec3::X.rotate_y(TAU * feeler as f32 / FEELERS as f32);
            let normal = walls.faces[thin(way, 1.1 * reach)?.triangle as usize].normal;
            let toward = normal * normal.dot(way).signum();
            let distance = thin(toward, reach)?.distance;
            let door = listener + toward * distance;
            let back = far_side(walls, door - toward * bvh.clearance(), -toward, &mut 0)?;
            let behind = back + toward * BEHIND;
            let gain = THROUGH * (2.0 * (1.0 - distance / reach)).min(1.0).powi(2);
            (bvh.is_clear(back, behind) && space.cells.locate(bvh, behind).is_some()).then_some(Self {
                door,
                behind,
                gain,
            })
        };
        (0..if reach > 0.0 { FEELERS } else { 0 }).filter_map(ear).max_by(|a, b| a.gain.total_cmp(&b.gain))
    }
}

/// Where a listener stands, and since when.
#[derive(Clone, Copy, Debug)]
pub struct Stillness {
    place: DVec3,
    since: f64,
}

impl Stillness {
    /// Of one that has just come to a place. Times are in seconds, on any clock.
    pub fn new(place: DVec3, now: f64) -> Self {
        Self { place, since: now }
    }

    /// Follows the listener.
    #[inline]
    pub fn note(&mut self, place: DVec3, now: f64) {
        if place.distance_squared(self.place) > SWAY * SWAY {
            *self = Self::new(place, now);
        }
    }

    /// From 0, when it has just stopped, to 1, when the quiet sounds have risen all the way.
    pub fn share(&self, rules: &Rules, now: f64) -> f32 {
        ((now - self.since) as f32 / rules.quiet_seconds.max(1e-3)).clamp(0.0, 1.0)
    }
}
