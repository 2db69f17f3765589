//! A game's axes, units and origin, and the way between them and the level's.

use glam::{DAffine3, DMat3, DQuat, DVec3, Quat, Vec3};
use serde::{Deserialize, Serialize};

/// A direction along one of the game's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Axis {
    X,
    NegX,
    Y,
    NegY,
    Z,
    NegZ,
}

impl Axis {
    fn vector(self) -> DVec3 {
        [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::Z, DVec3::NEG_Z][self as usize]
    }
}

/// How a game's coordinates lie in a level's, which are glTF's: right-handed metres with +Y up.
///
/// The presets agree with each engine's glTF exporter, so a level's file and the game's places fit together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axes {
    /// The game's axis along the level's +X.
    pub x: Axis,
    /// The game's axis along the level's +Y, which is up.
    pub y: Axis,
    /// The game's axis along the level's +Z.
    pub z: Axis,
    /// The game's axis that an unturned listener or source faces.
    pub forward: Axis,
    /// Metres in one of the game's units.
    pub metres_per_unit: f64,
}

impl Axes {
    /// Right-handed metres, +Y up, facing -Z. This is the default.
    pub const GODOT: Self = Self { x: Axis::X, y: Axis::Y, z: Axis::Z, forward: Axis::NegZ, metres_per_unit: 1.0 };
    /// The same as Godot's.
    pub const BEVY: Self = Self::GODOT;
    /// Left-handed metres, +Y up, facing +Z. Its exporters mirror X.
    pub const UNITY: Self = Self { x: Axis::NegX, y: Axis::Y, z: Axis::Z, forward: Axis::Z, metres_per_unit: 1.0 };
    /// Left-handed centimetres, +Z up, facing +X. Its exporter swaps Y and Z.
    pub const UNREAL: Self = Self { x: Axis::X, y: Axis::Z, z: Axis::Y, forward: Axis::X, metres_per_unit: 0.01 };
    /// Right-handed, +Z up, facing +X, with 32 units to a metre, as in the Quake engines. A file exported with +Z up fits.
    pub const QUAKE: Self =
        Self { x: Axis::X, y: Axis::Z, z: Axis::NegY, forward: Axis::X, metres_per_unit: 1.0 / 32.0 };

    /// The quaternion that makes a listener or a source face along a vector, with its top as near as can be to `up`.
    /// Any top will do if `up` is zero or along `forward`. With no `forward`, it is unturned.
    pub fn facing(&self, forward: [f32; 3], up: [f32; 3]) -> [f32; 4] {
        let frame = |forward: DVec3, up: DVec3| {
            let forward = forward.try_normalize()?;
            let side = forward.cross(up).try_normalize().unwrap_or(forward.any_orthonormal_vector());
            Some(DMat3::from_cols(forward, side, forward.cross(side)))
        };
        let frames =
            frame(Vec3::from(forward).into(), Vec3::from(up).into()).zip(frame(self.forward.vector(), self.y.vector()));
        frames.map_or(Quat::IDENTITY, |(to, from)| DQuat::from_mat3(&(to * from.transpose())).as_quat()).into()
    }
}

impl Default for Axes {
    fn default() -> Self {
        Self::GODOT
    }
}

/// What a game's coordinates mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Space {
    /// Its axes and units.
    pub axes: Axes,
    /// Where its (0, 0, 0) now is, counted from the level's in the game's axes and units.
    pub origin: [f64; 3],
}

/// Why a [`Space`] is refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AxesError {
    /// Two lie along one line.
    #[error("the axes x, y and z must all differ, and forward can't be up or down")]
    Parallel,
    /// Out of range.
    #[error("a unit of {0} m is not from a micrometre to a kilometre")]
    Unit(f64),
    /// Not a number.
    #[error("the origin {0:?} is not finite")]
    Origin([f64; 3]),
}

/// Takes a game's values in, to the level's metres and axes, and the level's values out to the game's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    /// It may mirror.
    turn: DMat3,
    metres_per_unit: f64,
    origin: DVec3,
    /// Turns -Z to where the game's unturned things face.
    facing: Quat,
}

impl Default for Mapping {
    fn default() -> Self {
        Self { turn: DMat3::IDENTITY, metres_per_unit: 1.0, origin: DVec3::ZERO, facing: Quat::IDENTITY }
    }
}

impl Mapping {
    /// Checks a space.
    pub fn new(&Space { axes, origin }: &Space) -> Result<Self, AxesError> {
        let turn = DMat3::from_cols(axes.x.vector(), axes.y.vector(), axes.z.vector()).transpose();
        let forward = turn * axes.forward.vector();
        if turn.determinant() == 0.0 || forward.y != 0.0 {
            return Err(AxesError::Parallel);
        } else if !(1e-6..=1e3).contains(&axes.metres_per_unit) {
            return Err(AxesError::Unit(axes.metres_per_unit));
        } else if !DVec3::from(origin).is_finite() {
            return Err(AxesError::Origin(origin));
        }
        let facing = Quat::from_rotation_y(f64::atan2(-forward.x, -forward.z) as f32);
        Ok(Self { turn, metres_per_unit: axes.metres_per_unit, origin: origin.into(), facing })
    }

    /// A place.
    #[inline]
    pub fn point_in(&self, point: [f64; 3]) -> DVec3 {
        self.turn * (DVec3::from(point) + self.origin) * self.metres_per_unit
    }

    /// A place.
    #[inline]
    pub fn point_out(&self, point: DVec3) -> [f64; 3] {
        (self.turn.transpose() * point / self.metres_per_unit - self.origin).into()
    }

    /// A direction. It keeps its length.
    #[inline]
    pub fn direction_in(&self, direction: [f32; 3]) -> Vec3 {
        self.turn.as_mat3() * Vec3::from(direction)
    }

    /// A direction. It keeps its length.
    #[inline]
    pub fn direction_out(&self, direction: Vec3) -> [f32; 3] {
        (self.turn.as_mat3().transpose() * direction).into()
    }

    /// A length or a speed.
    #[inline]
    pub fn length_in(&self, units: f32) -> f32 {
        units * self.metres_per_unit as f32
    }

    /// A length or a speed.
    #[inline]
    pub fn length_out(&self, metres: f32) -> f32 {
        metres / self.metres_per_unit as f32
    }

    /// A quaternion (x, y, z, w) for a thing that faces [`Axes::forward`], as one for a thing that faces -Z.
    #[inline]
    pub fn orientation_in(&self, [x, y, z, w]: [f32; 4]) -> Quat {
        // In a mirror, a turn goes the other way round its axis.
        let axis = self.direction_in([x, y, z]) * self.turn.determinant() as f32;
        Quat::from_vec4(axis.extend(w)) * self.facing
    }

    /// The inverse of [`Self::orientation_in`].
    pub fn orientation_out(&self, orientation: Quat) -> [f32; 4] {
        let turn = orientation * self.facing.conjugate();
        let [x, y, z] = self.direction_out(turn.xyz() * self.turn.determinant() as f32);
        [x, y, z, turn.w]
    }

    /// Takes a mesh's own coordinates, which know no origin, to metres in the level's axes.
    pub fn shape_in(&self) -> DAffine3 {
        DAffine3::from_mat3(self.turn * self.metres_per_unit)
    }

    /// What puts such a shape in the level, given what puts it in the game's world.
    pub fn pose_in(&self, pose: DAffine3) -> DAffine3 {
        self.shape_in() * DAffine3::from_translation(self.origin) * pose * self.shape_in().inverse()
    }
}
