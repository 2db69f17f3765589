//! The motion of a source or the listener.

use glam::DVec3;

use crate::paths::{Place, Space};

/// Metres. A longer move between two updates is a jump, not motion.
const JUMP: f32 = 4.0;

/// Something that the game moves.
#[derive(Default)]
pub struct Body {
    /// Where the game wants it, in the game's world.
    pub wanted: DVec3,
    /// What `wanted` was when `place` was found. None before that.
    settled: Option<DVec3>,
    pub place: Place,
    /// Metres that it moved in this update: infinite if it jumped, or is new.
    pub moved: f32,
    /// Metres in all, not counting jumps.
    pub odometer: f64,
}

impl Body {
    /// Brings `place` up to date.
    pub fn step(&mut self, space: Space) {
        self.moved = 0.0;
        if self.settled == Some(self.wanted) {
            return;
        }
        let bvh = &space.walls.bvh;
        let (position, cell) = space.cells.settle(bvh, space.level.to_local(self.wanted));
        let distance = position.distance(self.place.position);
        // What was learnt on one side of a wall is no guide to the other, however near.
        if self.settled.is_some() && distance < JUMP && bvh.is_clear(self.place.position, position) {
            self.moved = distance;
            self.odometer += f64::from(distance);
        } else {
            self.moved = f32::INFINITY;
        }
        (self.place, self.settled) = (Place { position, cell }, Some(self.wanted));
    }

    pub fn jumped(&self) -> bool {
        self.moved.is_infinite()
    }
}
