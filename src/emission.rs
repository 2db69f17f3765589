//! How a source gives out its sound: the properties that games set, and its directivity as a table.

use glam::{Mat3A, Quat, Vec3};
pub use nextroom_client::emission::*;

use crate::geometry::sampling::any_direction;
use crate::units::Energy;

/// Steps of a pattern's table, in the sine of half the angle from the axis: 0.9° at the front, 1.3° at the sides.
const STEPS: usize = 128;
/// Directions that a pattern's power is summed over: enough to hold a cone of 15°.
const POWER_DIRECTIONS: usize = 1024;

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
    /// Makes a directivity ready to be looked up. None if it is omni.
    pub fn of(directivity: &Directivity) -> Option<Self> {
        let amplitude = |decibels: f32| 10f32.powf(decibels / 20.0);
        let shape = match directivity {
            Directivity::Omni => return None,
            Directivity::Cardioid { weight, power } => {
                Shape::round(|angle, band| (1.0 - weight[band] * (1.0 - angle.cos())).abs().powf(power[band]))
            }
            Directivity::Cone { inner, outer, outside } => Shape::round(|angle, band| {
                let along = (2.0 * angle.to_degrees().min(180.0) - inner) / (outer - inner).max(1e-3);
                amplitude(outside[band] * along.clamp(0.0, 1.0))
            }),
            Directivity::Samples(levels) => {
                Shape::Samples(Box::new(levels.map(|levels| Energy::from_fn(|band| amplitude(levels[band])))))
            }
        };
        let spiral = (0..POWER_DIRECTIONS).map(|index| {
            let Vec3 { x, y, z } =
                any_direction((index as f32 + 0.5) / POWER_DIRECTIONS as f32, index as f32 * 0.618_034);
            Vec3::new(x, z, y)
        });
        let power = spiral.fold(Energy::ZERO, |sum, way| sum + shape.toward(way)) * (1.0 / POWER_DIRECTIONS as f32);
        Some(Self { shape, power })
    }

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
