//! How a designer bends the physics. `docs/design.md` is the manual.
//!
//! Levels are in decibels relative to the free field at 1 m. Lengths are in metres, or in a game's own units if it
//! has declared them to its client.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::range::{RangeError, within};

/// Decibels that a gain, a curve, a filter or a cut-off may be. The lowest is silence.
pub const GAINS: RangeInclusive<f32> = -120.0..=24.0;
/// What the factors on occlusion, diffraction and Doppler shift may be.
pub const STRENGTHS: RangeInclusive<f32> = 0.0..=4.0;
/// Decibels that a priority may be. With the highest, a source is never dropped.
pub const PRIORITIES: RangeInclusive<f32> = crate::emission::PRIORITIES;
/// What the factor on a room's decay time may be.
pub const DECAYS: RangeInclusive<f32> = 0.25..=4.0;
/// What the ratio of compression may be.
pub const RATIOS: RangeInclusive<f32> = 1.0..=20.0;
/// Decibels that compression may add at most.
pub const BOOSTS: RangeInclusive<f32> = 0.0..=60.0;
/// Decibels that a curve may fall each time that the length doubles.
pub const ROLLOFFS: RangeInclusive<f32> = 0.0..=24.0;
/// Metres that a curve may name.
pub const LENGTHS: RangeInclusive<f32> = 0.0..=100_000.0;
/// The most points in a curve.
pub const MOST_POINTS: usize = 64;
/// The most bytes in a group's name.
pub const LONGEST_NAME: usize = 64;
/// The most groups, the most designed cells and the most designed portals: of a scene, and again of the game.
pub const MOST_DESIGNS: usize = 1024;

/// Why a design is refused. What was set before stays.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DesignError {
    /// Not a number, or out of range.
    #[error(transparent)]
    Range(#[from] RangeError),
    /// Too few points, too many, or out of order.
    #[error("a curve needs 1 to {MOST_POINTS} points, each farther than the one before")]
    Points,
    /// The curve would end before it starts to fall.
    #[error("a curve's `far` must be beyond its `near`")]
    Far,
    /// Empty, or too long.
    #[error("a group's name must have 1 to {LONGEST_NAME} bytes")]
    Name,
    /// No room for another group, cell or portal.
    #[error("there are already {MOST_DESIGNS} designed {0}, which is the most")]
    TooMany(&'static str),
    /// It was never placed, or has been removed.
    #[error("there is no source {0}")]
    NoSource(u32),
    /// The point is inside a solid, or isn't finite.
    #[error("no cell holds that point: it is inside a solid")]
    NoCell,
    /// The point is far from any opening, or isn't finite.
    #[error("no doorway, window or door is within 2 m of that point; `nextroom inspect` lists the portals")]
    NoPortal,
}

/// A source's level by the length of the way that its sound takes, in place of the inverse-square law.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Curve {
    /// The inverse-square law.
    #[default]
    Physical,
    /// 0 dB up to `near`, and falling from there.
    Rolloff {
        /// Metres.
        near: f32,
        /// Decibels for each doubling of the length. Physics has 6.
        rolloff: f32,
        /// Metres at which it is silent. It fades out over the last quarter of the way from `near`.
        far: Option<f32>,
    },
    /// Metres and decibels, joined by straight lines. Beyond either end the level holds.
    Points(Vec<[f32; 2]>),
}

impl Curve {
    /// Says what is wrong with it.
    pub fn check(&self) -> Result<(), DesignError> {
        match self {
            Self::Physical => Ok(()),
            Self::Rolloff { near, rolloff, far } => {
                within("`near`", [near], 0.01..=*LENGTHS.end())?;
                within("`rolloff`", [rolloff], ROLLOFFS)?;
                within("`far`", far, LENGTHS)?;
                if far.is_some_and(|far| far <= *near) { Err(DesignError::Far) } else { Ok(()) }
            }
            Self::Points(points) => {
                within("a curve's length", points.iter().map(|[metres, _]| metres), LENGTHS)?;
                within("a curve's level", points.iter().map(|[_, level]| level), GAINS)?;
                let in_order = points.is_sorted_by(|a, b| a[0] < b[0]);
                if in_order && (1..=MOST_POINTS).contains(&points.len()) { Ok(()) } else { Err(DesignError::Points) }
            }
        }
    }
}

/// Narrows the range between near and far, or open and hidden, sources. It follows how sound travels and not the
/// clips, so it never pumps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compression {
    /// A source that is this many decibels from the pivot ends up 1 dB from it. 1 changes nothing.
    pub ratio: f32,
    /// The level that stays as it is.
    pub pivot: f32,
    /// The most decibels that it adds, so that what is sealed off stays unheard.
    pub boost: f32,
}

impl Default for Compression {
    fn default() -> Self {
        Self { ratio: 1.0, pivot: -12.0, boost: 24.0 }
    }
}

/// Whose sound a [`SoundDesign`] is for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// Every source.
    All,
    /// The sources that have joined the group of this name.
    Group(String),
    /// One source, until it is removed.
    Source(u32),
}

/// Refuses what can't be a group's name.
pub fn check_name(group: &str) -> Result<(), DesignError> {
    if (1..=LONGEST_NAME).contains(&group.len()) { Ok(()) } else { Err(DesignError::Name) }
}

/// Settings for one source, a group or all. The default sets nothing.
///
/// The gains of the three add up, and their factors on Doppler shift multiply. Each other setting is the source's
/// own if it has one, else its group's, else that for all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SoundDesign {
    /// Its level by path length.
    pub curve: Option<Curve>,
    /// A factor on the decibels that walls and shut doors take. With 0, a source is heard as if none were there.
    pub occlusion: Option<f32>,
    /// A factor on the decibels that the direct sound loses in bending round edges.
    pub diffraction: Option<f32>,
    /// Decibels on the direct sound.
    pub dry: Option<f32>,
    /// Decibels on the reflections that are heard on their own.
    pub early: Option<f32>,
    /// Decibels on the reverberation.
    pub late: Option<f32>,
    /// A factor on the Doppler shift.
    pub doppler: Option<f32>,
    /// Decibels louder than it is that it counts as, for its share of the rays and in an overloaded renderer.
    pub priority: Option<f32>,
    /// The level of its loudest octave at which it is silent, and costs the renderer nothing. It fades out over the
    /// 6 dB above.
    pub cutoff: Option<f32>,
    /// Of the dynamic range.
    pub compression: Option<Compression>,
    /// Whether it fills the room that it is in, and spills through that room's portals, in place of being a point.
    pub ambience: Option<bool>,
}

impl SoundDesign {
    /// Names the first setting that is out of range.
    pub fn check(&self) -> Result<(), DesignError> {
        self.curve.iter().try_for_each(Curve::check)?;
        within("`occlusion`", self.occlusion, STRENGTHS)?;
        within("`diffraction`", self.diffraction, STRENGTHS)?;
        within("`dry`", self.dry, GAINS)?;
        within("`early`", self.early, GAINS)?;
        within("`late`", self.late, GAINS)?;
        within("`doppler`", self.doppler, STRENGTHS)?;
        within("`priority`", self.priority, PRIORITIES)?;
        within("`cutoff`", self.cutoff, GAINS)?;
        let Compression { ratio, pivot, boost } = self.compression.unwrap_or_default();
        within("`ratio`", [ratio], RATIOS)?;
        within("`pivot`", [pivot], GAINS)?;
        Ok(within("`boost`", [boost], BOOSTS)?)
    }
}

/// How a room's reflections and reverberation differ from its physics. The default changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellDesign {
    /// Decibels on them.
    pub wet: f32,
    /// A factor on the decay time, which leaves the level as it is.
    pub decay: f32,
    /// More decibels on them, for each octave from 125 Hz to 8 kHz.
    pub tone: [f32; 7],
}

impl Default for CellDesign {
    fn default() -> Self {
        Self { wet: 0.0, decay: 1.0, tone: [0.0; 7] }
    }
}

impl CellDesign {
    /// Names the first setting that is out of range.
    pub fn check(&self) -> Result<(), DesignError> {
        within("`wet`", [self.wet], GAINS)?;
        within("`decay`", [self.decay], DECAYS)?;
        Ok(within("`tone`", self.tone, GAINS)?)
    }
}

/// What a doorway, a window or a door does to all the sound that passes it. The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PortalDesign {
    /// Decibels.
    pub gain: f32,
    /// More decibels, for each octave from 125 Hz to 8 kHz.
    pub filter: [f32; 7],
}

impl PortalDesign {
    /// The filter that is 3 dB down at a frequency, and falls by 12 dB an octave above it.
    pub fn low_pass(hertz: f32) -> [f32; 7] {
        let level = |centre: f32| -10.0 * (1.0 + (centre / hertz).powi(4)).log10();
        std::array::from_fn(|band| level((125 << band) as f32).clamp(*GAINS.start(), 0.0))
    }

    /// Names the first setting that is out of range.
    pub fn check(&self) -> Result<(), DesignError> {
        within("`gain`", [self.gain], GAINS)?;
        Ok(within("`filter`", self.filter, GAINS)?)
    }
}
