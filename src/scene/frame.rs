//! Other units and axes than metres with +Y up.

use std::str::FromStr;

use glam::{DAffine3, DMat3, DVec3};

use super::error::{Fault, invalid};

/// The axis that points up in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Up {
    /// (x, y, z) becomes (-y, x, z).
    X,
    /// As in glTF and Godot, and as Nextroom has it.
    #[default]
    Y,
    /// As in Blender and most CAD. (x, y, z) becomes (x, z, -y).
    Z,
}

impl Up {
    /// Takes coordinates with this axis up, in units of `scale` metres, to metres with +Y up. It never mirrors.
    pub fn to_world(self, scale: f64) -> DAffine3 {
        let turn = match self {
            Self::X => DMat3::from_cols(DVec3::Y, DVec3::NEG_X, DVec3::Z),
            Self::Y => DMat3::IDENTITY,
            Self::Z => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        };
        DAffine3::from_mat3(turn * scale)
    }
}

impl FromStr for Up {
    type Err = Fault;

    fn from_str(axis: &str) -> Result<Self, Fault> {
        match axis.trim().trim_start_matches('+') {
            "x" | "X" => Ok(Self::X),
            "y" | "Y" => Ok(Self::Y),
            "z" | "Z" => Ok(Self::Z),
            _ => Err(invalid!("the up axis is x, y or z, not {axis:?}")),
        }
    }
}
