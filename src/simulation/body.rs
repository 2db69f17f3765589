//! The motion of a source or the listener.

use glam::DVec3;

use crate::cells::NEAR;
use crate::paths::{Place, Space};

/// Metres. A longer move between two updates is a jump, not motion.
const JUMP: f32 = 4.0;
/// Metres. So is a move that is this much longer than twice the last, as nothing gains 60 m/s in an update.
const LURCH: f32 = 1.0;
/// The share of a move that is remembered after each update without one, for games that send few frames.
const STRIDE_MEMORY: f32 = 0.8;

/// Something that the game moves.
#[derive(Default)]
pub struct Body {
    /// Where the game wants it, in the game's world.
    pub wanted: DVec3,
    /// What `wanted` was when `place` was found. None before that.
    settled: Option<DVec3>,
    pub place: Place,
    /// Metres to count as moved in the next update, since the level has changed round it.
    disturbance: f32,
    /// Metres of its last move, unless that was plainly a jump.
    stride: f32,
    /// Metres that it moved in this update: infinite if it jumped, or is new.
    pub moved: f32,
    /// Metres in all, not counting jumps.
    pub odometer: f64,
}

impl Body {
    /// Whether `place` is up to date.
    pub fn is_placed(&self) -> bool {
        self.settled == Some(self.wanted) && self.disturbance == 0.0
    }

    /// Whether it is new, or is wanted farther off than it could have moved.
    pub fn will_jump(&self) -> bool {
        self.settled.is_none_or(|was| was.distance(self.wanted) as f32 >= JUMP.min(LURCH + 2.0 * self.stride))
    }

    /// Brings `place` up to date.
    pub fn step(&mut self, space: Space) {
        (self.moved, self.stride) = (0.0, (self.stride * STRIDE_MEMORY).max(1e-3));
        if self.is_placed() {
            return;
        }
        let bvh = &space.walls.bvh;
        let wanted = space.level.to_local(self.wanted);
        let open = space.cells.open_cell(wanted);
        let (position, cell) = open.map_or_else(|| space.cells.settle(bvh, wanted), |cell| (wanted, Some(cell)));
        let distance = position.distance(self.place.position);
        // What was learnt on one side of a wall is no guide to the other, however near.
        // A point whose cell is known without a ray has no surface near it.
        let is_clear = || open.is_some() && distance < NEAR || bvh.is_clear(self.place.position, position);
        let reachable = self.settled.is_some() && distance < JUMP && is_clear();
        if reachable && distance < LURCH + 2.0 * self.stride {
            self.moved = distance + self.disturbance;
            self.odometer += f64::from(self.moved);
        } else {
            self.moved = f32::INFINITY;
        }
        self.stride = if reachable { distance.max(self.stride) } else { 0.0 };
        (self.place, self.settled, self.disturbance) = (Place { position, cell }, Some(self.wanted), 0.0);
    }

    /// The level has changed. What was learnt is made stale at once if that was `nearby`, and else little by little.
    pub fn disturb(&mut self, nearby: bool) {
        self.disturbance = self.disturbance.max(if nearby { 0.8 } else { 0.001 });
    }

    pub fn jumped(&self) -> bool {
        self.moved.is_infinite()
    }
}
