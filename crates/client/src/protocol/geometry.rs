//! Levels, parts and doors.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Keep, Thing, at_most};
use crate::units::BANDS;

/// The most materials of a [`Mesh`].
pub const MOST_SURFACES: usize = 4096;

/// Where triangles come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Geometry {
    /// An OBJ, glTF or scene file. It is in its own axes and units, not the game's.
    File(PathBuf),
    /// Arrays, in the game's axes and units.
    Mesh(Box<Mesh>),
}

impl<P: AsRef<Path>> From<P> for Geometry {
    fn from(path: P) -> Self {
        Self::File(path.as_ref().into())
    }
}

impl From<Mesh> for Geometry {
    fn from(mesh: Mesh) -> Self {
        Self::Mesh(mesh.into())
    }
}

/// Two-sided triangles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    /// Their corners.
    pub vertices: Vec<[f32; 3]>,
    /// Three indices into `vertices` for each, in either winding.
    pub triangles: Vec<[u32; 3]>,
    /// An index into `surfaces` for each. If it is empty, all have the first.
    pub surface_of: Vec<u32>,
    /// If it is empty, all have the default material.
    #[serde(deserialize_with = "at_most::<_, _, MOST_SURFACES>")]
    pub surfaces: Vec<Surface>,
}

/// A material.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Surface {
    /// A built-in material's name, or else a name to guess one from, as for a file's.
    Named(String),
    /// The game's own, in the octaves from 125 Hz to 8 kHz.
    Custom {
        /// The share of energy that isn't reflected, from 0 to 1.
        absorption: [f32; BANDS],
        /// The share of the reflected energy that is scattered, from 0 to 1.
        scattering: [f32; BANDS],
        /// Decibels lost through a wall of it. `None` is opaque.
        transmission_loss: Option<[f32; BANDS]>,
    },
}

/// Puts a part in the game's world: it is scaled, then turned, then moved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// Where its own origin goes.
    pub position: [f64; 3],
    /// A quaternion, as x, y, z, w.
    pub orientation: [f32; 4],
    /// Along each of its axes.
    pub scale: [f32; 3],
}

impl Default for Pose {
    fn default() -> Self {
        Self { position: [0.0; 3], orientation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }
}

/// Part of a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Sets how open a door is.
    Door {
        /// Which door.
        door: u16,
        /// The share of its width, from 0 to 1.
        openness: f32,
    },
    /// Removes a door that a game added.
    RemoveDoor {
        /// Which door.
        door: u16,
    },
    /// Moves a part.
    MovePart {
        /// Which part.
        part: u32,
        /// Where to.
        pose: Box<Pose>,
    },
    /// Removes a part.
    RemovePart {
        /// Which part.
        part: u32,
    },
}

/// Each is answered with `Done`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Replaces the level, with all parts and doors. The answer comes when it is ready.
    LoadLevel(Geometry),
    /// Adds geometry to the level, in place of any part with that number.
    SetPart {
        /// The game's choice.
        part: u32,
        /// Its shape.
        geometry: Geometry,
        /// Its place.
        pose: Pose,
    },
    /// Hangs a door, fully open, in the portal nearest to a place.
    AddDoor {
        /// The game's choice. A scene file's own doors are numbered from 0.
        door: u16,
        /// Within 2 m of the doorway's middle.
        position: [f64; 3],
        /// A built-in material.
        material: String,
    },
    /// Hangs a door, fully open, that has a leaf of the game's own. It needs no portal.
    HangDoor {
        /// As for `AddDoor`.
        door: u16,
        /// Where it is in the game's world when it is shut.
        leaf: Box<Mesh>,
    },
}

impl Change {
    pub(super) fn keep(&self) -> Keep {
        match *self {
            Self::Door { door, .. } => Keep::Latest(Thing::in_level("door", door), "openness"),
            Self::RemoveDoor { door } => Keep::Forget(Thing::in_level("door", door)),
            Self::MovePart { part, .. } => Keep::Latest(Thing::in_level("part", part), "pose"),
            Self::RemovePart { part } => Keep::Forget(Thing::in_level("part", part)),
        }
    }
}

impl Question {
    pub(super) fn loads(&self) -> Thing {
        match *self {
            Self::LoadLevel(_) => Thing::LEVEL,
            Self::SetPart { part, .. } => Thing::in_level("part", part),
            Self::AddDoor { door, .. } | Self::HangDoor { door, .. } => Thing::in_level("door", door),
        }
    }

    pub(super) fn file(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::LoadLevel(Geometry::File(path)) | Self::SetPart { geometry: Geometry::File(path), .. } => Some(path),
            _ => None,
        }
    }
}
