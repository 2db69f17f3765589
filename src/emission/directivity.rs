//! A source's level by direction and band.

use std::ops::RangeInclusive;

use glam::{Mat3A, Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::{EmissionError, within};
use crate::geometry::sampling::any_direction;
use crate::units::{BANDS, Energy};

/// Degrees. A narrower beam would often hold none of a source's rays, and feed the room nothing.
const NARROWEST_CONE: f32 = 10.0;

/// Decibels that a pattern's levels may be.
pub const LEVELS: RangeInclusive<f32> = -120.0..=40.0;
/// What a cardioid's power may be. The largest is 6 dB down at 24° from its axis.
pub const POWERS: RangeInclusive<f32> = 0.0..=16.0;
/// The directions of [`Directivity::Samples`] in the source's axes: front, back, left, right, up and down.
pub const SAMPLE_AXES: [Vec3; 6] = [Vec3::NEG_Z, Vec3::Z, Vec3::NEG_X, Vec3::X, Vec3::Y, Vec3::NEG_Y];

/// Steps of a pattern's table, in the sine of half the angle from the axis: 0.9° at the front, 1.3° at the sides.
const STEPS: usize = 128;
/// Directions that a pattern's power is summed over: enough to hold a cone of 15°.
const POWER_DIRECTIONS: usize = 1024;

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

    pub(super) fn check(&self) -> Result<(), EmissionError> {
        match self {
            Self::Omni => Ok(()),
            Self::Cardioid { weight, power } => {
                within("cardioid's weight", weight, 0.0..=1.0).and(within("cardioid's power", power, POWERS))
            }
            Self::Cone { inner, outer, outside } => within("cone's inner angle", &[*inner], 0.0..=360.0)
                .and(within("cone's outer angle", &[*outer], inner.max(NARROWEST_CONE)..=360.0))
                .and(within("level outside the cone", outside, LEVELS)),
            Self::Samples(levels) => within("level of a directivity sample", levels.as_flattened(), LEVELS),
        }
    }

    /// Makes it ready to be looked up. None if it is omni.
    pub fn pattern(&self) -> Option<Pattern> {
        let amplitude = |decibels: f32| 10f32.powf(decibels / 20.0);
        let shape = match self {
            Self::Omni => return None,
            Self::Cardioid { weight, power } => {
                Shape::round(|angle, band| (1.0 - weight[band] * (1.0 - angle.cos())).abs().powf(power[band]))
            }
            Self::Cone { inner, outer, outside } => Shape::round(|angle, band| {
                let along = (2.0 * angle.to_degrees().min(180.0) - inner) / (outer - inner).max(1e-3);
                amplitude(outside[band] * along.clamp(0.0, 1.0))
            }),
            Self::Samples(levels) => {
                Shape::Samples(Box::new(levels.map(|levels| Energy::from_fn(|band| amplitude(levels[band])))))
            }
        };
        let spiral = (0..POWER_DIRECTIONS).map(|index| {
            let Vec3 { x, y, z } =
                any_direction((index as f32 + 0.5) / POWER_DIRECTIONS as f32, index as f32 * 0.618_034);
            Vec3::new(x, z, y)
        });
        let power = spiral.fold(Energy::ZERO, |sum, way| sum + shape.toward(way)) * (1.0 / POWER_DIRECTIONS as f32);
        Some(Pattern { shape, power })
    }
}

/// Amplitudes by band.
#[derive(Clone, Debug)]
enum Shape {
    /// Alike all round the axis.
    Round(Box<[Energy; STEPS + 1]>),
    Samples(Box<[Energy; 6]>),
}

impl Shape {
    /// From the amplitude at some radians from the axis, in a band.
    fn round(amplitude: impl Fn(f32, usize) -> f32) -> Self {
        Self::Round(Box::new(std::array::from_fn(|step| {
            let angle = 2.0 * (step as f32 / STEPS as f32).asin();
            Energy::from_fn(|band| amplitude(angle, band))
        })))
    }

    #[inline(always)]
    fn toward(&self, Vec3 { x, y, z }: Vec3) -> Energy {
        let amplitude = match self {
            Self::Round(table) => {
                let place = (0.5 + 0.5 * z).clamp(0.0, 1.0).sqrt() * STEPS as f32;
                let step = (place as usize).min(STEPS - 1);
                let along = place - step as f32;
                table[step] * (1.0 - along) + table[step + 1] * along
            }
            Self::Samples(samples) => {
                samples[usize::from(z > 0.0)] * (z * z)
                    + samples[2 + usize::from(x > 0.0)] * (x * x)
                    + samples[4 + usize::from(y < 0.0)] * (y * y)
            }
        };
        amplitude * amplitude
    }
}

/// A [`Directivity`] as a table.
#[derive(Clone, Debug)]
pub struct Pattern {
    shape: Shape,
    power: Energy,
}

impl Pattern {
    /// With the source turned.
    pub fn turned(&self, orientation: Quat) -> Aim<'_> {
        Aim { pattern: self, to_source: Mat3A::from_quat(orientation.conjugate()) }
    }
}

/// A pattern that points somewhere in the level.
#[derive(Clone, Copy)]
pub struct Aim<'a> {
    pattern: &'a Pattern,
    to_source: Mat3A,
}

impl Aim<'_> {
    /// The energy that leaves along a unit vector, as a share of an omni source's.
    #[inline(always)]
    pub fn toward(&self, direction: Vec3) -> Energy {
        self.pattern.shape.toward(self.to_source * direction)
    }

    /// The mean of that over all directions.
    pub fn power(&self) -> Energy {
        self.pattern.power
    }
}
