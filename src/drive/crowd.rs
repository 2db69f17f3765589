//! Sources that run about a level, for loading it as a game would.

use std::f32::consts::TAU;

use glam::{DVec3, Vec3};

use crate::cells::{CellId, Cells};
use crate::geometry::Bvh;
use crate::inspect::Survey;
use crate::simulation::{Acoustics, UPDATE_RATE};

/// Metres from its centre that a crowd keeps within.
const REACH: f32 = 40.0;
/// Metres above the floor that a walker starts.
const HEIGHT: f32 = 1.5;
/// Metres that a walker keeps from what is ahead.
const ELBOW_ROOM: f32 = 0.4;
/// Metres a second: from a walk to a run.
const SPEEDS: std::ops::Range<f32> = 1.5..5.0;

/// Goes straight and level until something is in the way.
#[derive(Clone, Copy, Debug)]
pub struct Walker {
    position: Vec3,
    /// Metres an update.
    stride: Vec3,
    home: Vec3,
}

impl Walker {
    /// At a place in the game's world, with a speed and a heading that the seed decides.
    pub fn new(acoustics: &Acoustics, place: DVec3, seed: u64) -> Self {
        let (mut random, position) = (fastrand::Rng::with_seed(seed), acoustics.level.to_local(place));
        let (speed, (sin, cos)) =
            (SPEEDS.start + random.f32() * (SPEEDS.end - SPEEDS.start), (random.f32() * TAU).sin_cos());
        Self { position, stride: Vec3::new(cos, 0.0, sin) * speed / UPDATE_RATE as f32, home: position }
    }

    /// The same at another speed, in metres a second.
    pub fn at_speed(self, speed: f32) -> Self {
        Self { stride: self.stride.normalize() * speed / UPDATE_RATE as f32, ..self }
    }

    /// Moves on by one update, and gives its place in the game's world.
    pub fn step(&mut self, acoustics: &Acoustics) -> DVec3 {
        let (walls, (heading, length)) = (acoustics.space().walls, self.stride.normalize_and_length());
        let next = self.position + self.stride;
        if let Some(contact) = walls.bvh.cast(self.position, heading, length + ELBOW_ROOM) {
            let normal = walls.faces[contact.triangle as usize].normal.with_y(0.0);
            self.stride = self.stride.reflect(normal.normalize_or(heading));
        } else if next.distance(self.home) > REACH || !walls.bvh.bounds().grown(HEIGHT + 1.0).contains(next) {
            self.stride = -self.stride;
        } else {
            self.position = next;
        }
        acoustics.level.to_world(self.position)
    }

    /// The way that it is going, as an orientation for a listener.
    pub fn orientation(&self) -> glam::Quat {
        glam::Quat::from_rotation_y((-self.stride.x).atan2(-self.stride.z))
    }
}

/// Walkers spread over the floors within 40 m of a place, in the air that is joined to it.
pub struct Crowd(pub Vec<Walker>);

impl Crowd {
    /// The same arguments give the same crowd.
    pub fn new(acoustics: &Acoustics, centre: DVec3, count: usize) -> Self {
        let (cells, bvh) = (&acoustics.cells, &acoustics.space().walls.bvh);
        let (home, cell) = cells.settle(bvh, acoustics.level.to_local(centre));
        let joined = joined_to(cells, cell);
        let near = crate::geometry::Bounds::of([home]).grown(REACH);
        let (low, high) = (near.min.max(bvh.bounds().min), near.max.min(bvh.bounds().max + HEIGHT));
        let mut random = fastrand::Rng::with_seed(1);
        let mut try_place = || {
            let anywhere = low + (high - low) * Vec3::new(random.f32(), random.f32(), random.f32());
            let point = above_floor(bvh, anywhere).filter(|point| point.distance(home) < REACH)?;
            cells.locate(bvh, point).is_some_and(|cell| joined[cell.0 as usize]).then_some(point)
        };
        let walker = |seed: usize| {
            let place = (0..2000).find_map(|_| try_place()).unwrap_or(home);
            Walker { home, ..Walker::new(acoustics, acoustics.level.to_world(place), seed as u64 + 1) }
        };
        Self((0..count).map(walker).collect())
    }
}

/// Head height over the floor under a point, or the point itself if it is lower than that.
fn above_floor(bvh: &Bvh, point: Vec3) -> Option<Vec3> {
    bvh.cast(point, Vec3::NEG_Y, f32::MAX).map(|floor| point - Vec3::Y * (floor.distance - HEIGHT).max(0.0))
}

/// By cell, whether portals lead to it from `start`.
fn joined_to(cells: &Cells, start: Option<CellId>) -> Vec<bool> {
    let mut joined = vec![false; cells.cells.len()];
    let mut waiting = Vec::from_iter(start);
    while let Some(cell) = waiting.pop() {
        if !std::mem::replace(&mut joined[cell.0 as usize], true) {
            waiting.extend(
                cells.cells[cell.0 as usize].portals.iter().flat_map(|portal| cells.portals[portal.0 as usize].cells),
            );
        }
    }
    joined
}

/// Head height in the room with the most doorways, or failing that in the largest, in the game's world. The
/// insides of solids come last.
pub fn busiest_place(acoustics: &Acoustics) -> DVec3 {
    let (cells, bvh) = (&acoustics.cells, &acoustics.space().walls.bvh);
    let hollow = Survey::new(&acoustics.level, bvh, cells, 1).hollow;
    let standing = cells.cells.iter().zip(hollow).filter_map(|(cell, hollow)| {
        let doorways = cell.portals.iter().filter(|portal| cells.portals[portal.0 as usize].narrows).count();
        Some(((!hollow, !cell.outdoors, doorways, cell.volume as u64), above_floor(bvh, cell.centre)?))
    });
    acoustics.level.to_world(standing.max_by_key(|&(rank, _)| rank).map_or(Vec3::ZERO, |(_, place)| place))
}
