//! How a source gives out its sound, whatever clips it plays. `docs/sources.md` is the manual.

use std::ops::RangeInclusive;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::range::{RangeError, within};
use crate::units::BANDS;

/// Degrees. A narrower beam would often hold none of a source's rays, and feed the room nothing.
pub const NARROWEST_CONE: f32 = 10.0;

/// Decibels that a pattern's levels may be.
pub const LEVELS: RangeInclusive<f32> = -120.0..=40.0;
/// What a cardioid's power may be. The largest is 6 dB down at 24° from its axis.
pub const POWERS: RangeInclusive<f32> = 0.0..=16.0;
/// The directions of [`Directivity::Samples`] in the source's axes: front, back, left, right, up and down.
pub const SAMPLE_AXES: [Vec3; 6] = [Vec3::NEG_Z, Vec3::Z, Vec3::NEG_X, Vec3::X, Vec3::Y, Vec3::NEG_Y];
/// Metres that a source's radius may be.
pub const RADII: RangeInclusive<f32> = 0.0..=100.0;
/// What the factors on travel delay and Doppler shift may be.
pub const FACTORS: RangeInclusive<f32> = 0.0..=4.0;
/// Decibels that a priority may be.
pub const PRIORITIES: RangeInclusive<f32> = -100.0..=100.0;

/// A source's properties. The default is a physical point that radiates alike in all directions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Emission {
    /// Its level by direction.
    pub directivity: Directivity,
    /// Its size and timing.
    pub voicing: Voicing,
}

/// A source's level by direction, in the octaves from 125 Hz to 8 kHz. Unturned, it faces -Z with +Y up.
/// A clip is the sound at 0 dB, which is straight ahead unless samples say otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Directivity {
    /// The same all round.
    #[default]
    Omni,
    /// The amplitude is |1 - weight + weight × cos(angle)| to a power.
    Cardioid {
        /// 0 is omni, 0.5 a cardioid and 1 a figure of eight.
        weight: [f32; BANDS],
        /// More than 1 narrows it.
        power: [f32; BANDS],
    },
    /// Full level within one cone, a lower level outside another, and decibels in even steps between.
    Cone {
        /// Degrees from side to side.
        inner: f32,
        /// Degrees from side to side, from `inner` to 360, and at least 10.
        outer: f32,
        /// Decibels.
        outside: [f32; BANDS],
    },
    /// Decibels along the six [`SAMPLE_AXES`]. A direction mixes the amplitudes of the three nearest, as in Götz and
    /// Pulkki's directivity sample combination (DISCO), here by its squared cosines with them.
    Samples([[f32; BANDS]; 6]),
}

impl Directivity {
    /// A first-order pattern that is the same in every band.
    pub fn cardioid(weight: f32) -> Self {
        Self::Cardioid { weight: [weight; BANDS], power: [1.0; BANDS] }
    }

    fn check(&self) -> Result<(), RangeError> {
        match self {
            Self::Omni => Ok(()),
            Self::Cardioid { weight, power } => {
                within("the cardioid's weight", weight, 0.0..=1.0).and(within("the cardioid's power", power, POWERS))
            }
            Self::Cone { inner, outer, outside } => within("the cone's inner angle", [*inner], 0.0..=360.0)
                .and(within("the cone's outer angle", [*outer], inner.max(NARROWEST_CONE)..=360.0))
                .and(within("the level outside the cone", outside, LEVELS)),
            Self::Samples(levels) => within("the level of a directivity sample", levels.as_flattened(), LEVELS),
        }
    }
}

/// The properties that the renderer needs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Voicing {
    /// Metres. A larger source sounds wider, casts softer shadows, and gets no louder inside.
    pub radius: f32,
    /// A factor on the time until a clip is first heard. Echoes and reverberation follow at their true gaps.
    pub travel_delay: f32,
    /// A factor on the shift in pitch of each path whose length is changing.
    pub doppler: f32,
    /// Decibels that are added to its loudness when voices are ranked, as they are if there is no time to render all.
    pub priority: f32,
    /// Whether it keeps all its detail even then, as dialogue should.
    pub protected: bool,
}

impl Default for Voicing {
    fn default() -> Self {
        Self { radius: 0.0, travel_delay: 1.0, doppler: 1.0, priority: 0.0, protected: false }
    }
}

impl Voicing {
    /// Names the first property that is out of range.
    pub fn check(&self) -> Result<(), RangeError> {
        within("the radius", [self.radius], RADII)?;
        within("the priority", [self.priority], PRIORITIES)?;
        within("the factor on travel delay", [self.travel_delay], FACTORS)?;
        within("the factor on Doppler shift", [self.doppler], FACTORS)
    }
}

impl Emission {
    /// Names the first property that is out of range.
    pub fn check(&self) -> Result<(), RangeError> {
        self.directivity.check().and(self.voicing.check())
    }
}
