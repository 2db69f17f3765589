//! What a game says to its guards, and what it gets back. `docs/hearing.md` is the manual.
//!
//! Levels are in decibels on a scale that the game chooses, such as dB SPL: only their differences count.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::range::{RangeError, within};
use crate::units::BANDS;

/// What a level or a threshold may be, in decibels.
pub const LEVELS: RangeInclusive<f32> = -200.0..=200.0;
/// What a band of a tone may be, in decibels.
pub const TONES: RangeInclusive<f32> = -120.0..=120.0;
/// What [`Listening::door_reach`] may be, in metres.
pub const DOOR_REACHES: RangeInclusive<f32> = 0.0..=2.0;
/// What [`Listening::quiet_boost`] may be, in decibels.
pub const QUIET_BOOSTS: RangeInclusive<f32> = 0.0..=40.0;
/// What [`Rules::masking_margin`] may be, in decibels.
pub const MASKING_MARGINS: RangeInclusive<f32> = -200.0..=40.0;
/// What [`Rules::quiet_seconds`] may be.
pub const QUIET_SECONDS: RangeInclusive<f32> = 0.0..=60.0;
/// The most [`Rules::quiet_tags`].
pub const MOST_QUIET_TAGS: usize = 256;
/// The most remote microphones.
pub const MOST_MICROPHONES: u8 = 4;
/// The listener that microphone 0 is, in parameters and explanations. The others follow it.
pub const FIRST_MICROPHONE: u8 = 128;
/// Likewise for listener 0's ear behind a door, while it listens at one.
pub const FIRST_DOOR_EAR: u8 = 192;
/// What a microphone's gain may be, in decibels.
pub const MICROPHONE_GAINS: RangeInclusive<f32> = -120.0..=60.0;
/// The level of an [`Audibility`] where nothing arrives, in decibels.
pub const SILENCE: f32 = -300.0;

/// A sound as guards know it: where it is, and how loud.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// In the game's world.
    pub position: [f64; 3],
    /// Decibels at 1 m in the free field, all bands together.
    pub level: f32,
    /// Decibels by octave from 125 Hz to 8 kHz, relative to each other. All zero is pink noise.
    pub tone: [f32; BANDS],
    /// The source whose designer's settings it takes, if any.
    pub source: Option<u32>,
}

impl Noise {
    /// Pink noise.
    pub fn new(position: [f64; 3], level: f32) -> Self {
        Self { position, level, ..Self::default() }
    }

    /// The same as an event.
    pub fn tagged(self, tag: u32) -> SoundEvent {
        SoundEvent { tag, noise: self }
    }

    /// Names the first number that is out of range.
    pub fn check(&self) -> Result<(), HearingError> {
        within("the tone", self.tone, TONES)?;
        Ok(within("the level", [self.level], LEVELS)?)
    }
}

/// A sound that means something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SoundEvent {
    /// The game's name for what it means.
    pub tag: u32,
    /// The sound.
    pub noise: Noise,
}

/// What a guard or a player can do beyond what physics allows. By default, nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listening {
    /// Metres from a shut door within which the listener hears what is behind it.
    pub door_reach: f32,
    /// Decibels by which [`Rules::quiet_tags`] rise while the listener stands still.
    pub quiet_boost: f32,
}

impl Listening {
    /// Names the first number that is out of range.
    pub fn check(&self) -> Result<(), HearingError> {
        within("the door reach", [self.door_reach], DOOR_REACHES)?;
        Ok(within("the quiet boost", [self.quiet_boost], QUIET_BOOSTS)?)
    }
}

/// How well a guard hears.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ears {
    /// Decibels. It hears nothing quieter.
    pub threshold: f32,
    /// What else it can do.
    pub listening: Listening,
}

impl Ears {
    /// Plain ears.
    pub fn new(threshold: f32) -> Self {
        Self { threshold, listening: Listening::default() }
    }

    /// Names the first number that is out of range.
    pub fn check(&self) -> Result<(), HearingError> {
        within("the threshold", [self.threshold], LEVELS)?;
        self.listening.check()
    }
}

impl Default for Ears {
    /// A threshold of 30 dB: a whisper, if levels are in dB SPL.
    fn default() -> Self {
        Self::new(30.0)
    }
}

/// What holds for all listeners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// Decibels. A band of an event is masked if it is less than this above all other sound in that band.
    pub masking_margin: f32,
    /// The sounds that rise for a listener who stands still.
    pub quiet_tags: Vec<u32>,
    /// How long they take to rise.
    pub quiet_seconds: f32,
}

impl Default for Rules {
    fn default() -> Self {
        // A known sound is picked out of noise that is a few decibels louder.
        Self { masking_margin: -6.0, quiet_tags: Vec::new(), quiet_seconds: 2.0 }
    }
}

impl Rules {
    /// Names the first number that is out of range.
    pub fn check(&self) -> Result<(), HearingError> {
        within("the masking margin", [self.masking_margin], MASKING_MARGINS)?;
        within("the number of quiet tags", [self.quiet_tags.len() as f32], 0.0..=MOST_QUIET_TAGS as f32)?;
        Ok(within("the time to listen quietly", [self.quiet_seconds], QUIET_SECONDS)?)
    }
}

/// A sound where it is heard.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audibility {
    /// Decibels, all bands together.
    pub level: f32,
    /// Seconds that it takes by its loudest way.
    pub delay: f32,
    /// The unit vector toward where it comes from, in the world's axes. It is zero at the source itself.
    pub direction: [f32; 3],
    /// The index of the first [`Step`] of the way back to it. There is none within a room.
    pub way: Option<u32>,
}

/// What a way goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passage {
    /// A portal.
    Open,
    /// A shut door, or something as thin.
    Door,
    /// A wall, a floor or a ceiling.
    Wall,
}

/// One place on the way back to a sound. Ways that meet share their steps from there on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The middle of the opening, in the game's world.
    pub position: [f64; 3],
    /// What is there.
    pub passage: Passage,
    /// The index of the next step toward the sound.
    pub next: Option<u32>,
}

/// A guard has heard an event.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// Which guard.
    pub guard: u32,
    /// The event's index among those that were given together.
    pub event: u32,
    /// Its tag.
    pub tag: u32,
    /// What the guard heard. The level is that of the bands that aren't masked.
    pub heard: Audibility,
}

/// What would a listener here hear of a source there?
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// In the game's world.
    pub listener: [f64; 3],
    /// The source.
    pub noise: Noise,
}

/// The answer to a [`Query`]. No threshold, masking or [`Listening`] comes into it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// What arrives. Its level is [`SILENCE`] if that is over 80 dB under the source's.
    pub heard: Audibility,
    /// Decibels by octave.
    pub bands: [f32; BANDS],
}

/// Alerts or readings, with the steps of their ways.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report<T> {
    /// Alerts are in the order of their events, and readings in that of their queries.
    pub items: Vec<T>,
    /// What [`Audibility::way`] points into.
    pub steps: Vec<Step>,
}

impl<T> Default for Report<T> {
    fn default() -> Self {
        Self { items: Vec::new(), steps: Vec::new() }
    }
}

impl<T> Report<T> {
    /// The way back from a listener to a sound, nearest step first.
    pub fn way(&self, heard: &Audibility) -> impl Iterator<Item = &Step> {
        let step = |index: Option<u32>| self.steps.get(index? as usize);
        std::iter::successors(step(heard.way), move |last| step(last.next)).take(self.steps.len())
    }
}

/// Why something is refused. Nothing has changed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HearingError {
    /// Out of range, or not a number.
    #[error(transparent)]
    Range(#[from] RangeError),
    /// Not a number, or too far out.
    #[error("the position {0:?} is not finite, or is more than 1,000 km from the level")]
    Position([f64; 3]),
    /// It was never placed, or has been removed.
    #[error("there is no {0} {1}")]
    Unknown(&'static str, u32),
}
