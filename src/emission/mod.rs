//! How a source gives out its sound, whatever clips it plays. `docs/sources.md` is the manual.

mod directivity;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub use directivity::{Aim, Directivity, LEVELS, POWERS, Pattern, SAMPLE_AXES};

/// Metres that a source's radius may be.
pub const RADII: RangeInclusive<f32> = 0.0..=100.0;
/// What the factors on travel delay and Doppler shift may be.
pub const FACTORS: RangeInclusive<f32> = 0.0..=4.0;

/// A source's properties. The default is a physical point that radiates alike in all directions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Emission {
    /// Its level by direction.
    pub directivity: Directivity,
    /// Its size and timing.
    pub voicing: Voicing,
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
}

impl Default for Voicing {
    fn default() -> Self {
        Self { radius: 0.0, travel_delay: 1.0, doppler: 1.0 }
    }
}

/// A property that is out of its range, or isn't a number.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the {field} is {value}, but must be from {} to {}", range.start(), range.end())]
pub struct EmissionError {
    /// Which property.
    pub field: &'static str,
    /// What it is.
    pub value: f32,
    /// What it may be.
    pub range: RangeInclusive<f32>,
}

fn within(field: &'static str, values: &[f32], range: RangeInclusive<f32>) -> Result<(), EmissionError> {
    match values.iter().find(|value| !range.contains(value)) {
        Some(&value) => Err(EmissionError { field, value, range }),
        None => Ok(()),
    }
}

impl Voicing {
    /// Names the first property that is out of range.
    pub fn check(&self) -> Result<(), EmissionError> {
        within("radius", &[self.radius], RADII)?;
        within("factor on travel delay", &[self.travel_delay], FACTORS)?;
        within("factor on Doppler shift", &[self.doppler], FACTORS)
    }
}

impl Emission {
    /// Names the first property that is out of range.
    pub fn check(&self) -> Result<(), EmissionError> {
        self.directivity.check().and(self.voicing.check())
    }
}
