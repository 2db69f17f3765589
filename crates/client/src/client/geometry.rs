//! Levels, parts and doors.

use super::{Client, Pending};
use crate::protocol;
use crate::protocol::geometry::{Change, Geometry, Mesh, Pose, Question};

impl Client {
    /// Replaces the level, and all parts and doors, with a file or a [`Mesh`]. What is playing goes on
    /// meanwhile; later calls take effect when the level is ready.
    pub fn load_level(&mut self, geometry: impl Into<Geometry>) -> Pending<()> {
        self.order(protocol::Question::Geometry(Question::LoadLevel(geometry.into())))
    }

    /// Adds geometry to the level, in place of any part with that number. Frames go on meanwhile.
    pub fn set_part(&mut self, part: u32, geometry: impl Into<Geometry>, pose: Pose) -> Pending<()> {
        self.order(protocol::Question::Geometry(Question::SetPart { part, geometry: geometry.into(), pose }))
    }

    /// Moves a part.
    pub fn move_part(&mut self, part: u32, pose: Pose) {
        self.change(protocol::Change::Geometry(Change::MovePart { part, pose: pose.into() }));
    }

    /// Removes a part.
    pub fn remove_part(&mut self, part: u32) {
        self.change(protocol::Change::Geometry(Change::RemovePart { part }));
    }

    /// Hangs a door of a built-in material, fully open, in the portal whose middle is nearest to a place.
    pub fn add_door(&mut self, door: u16, position: [f64; 3], material: &str) -> Pending<()> {
        self.order(protocol::Question::Geometry(Question::AddDoor { door, position, material: material.into() }))
    }

    /// Hangs a door, fully open, whose shut leaf is a mesh in the game's world. It needs no doorway, so it suits a
    /// hatch, a gate or one of a pair.
    pub fn hang_door(&mut self, door: u16, leaf: Mesh) -> Pending<()> {
        self.order(protocol::Question::Geometry(Question::HangDoor { door, leaf: leaf.into() }))
    }

    /// Sets the share of a door's width that is open, from 0 to 1.
    pub fn set_door(&mut self, door: u16, openness: f32) {
        self.change(protocol::Change::Geometry(Change::Door { door, openness }));
    }

    /// Removes a door that was added.
    pub fn remove_door(&mut self, door: u16) {
        self.change(protocol::Change::Geometry(Change::RemoveDoor { door }));
    }
}
