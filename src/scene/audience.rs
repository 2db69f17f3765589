//! A scene's guards and microphones, and what its sounds mean to them.

use nextroom_client::hearing::{Ears, Listening, Rules};

use super::script::Motion;

/// All that a script says about hearing as gameplay.
#[derive(Clone, Debug, Default)]
pub struct Audience {
    /// Of masking, and of listening quietly.
    pub rules: Rules,
    /// What the script's listener can do.
    pub listening: Listening,
    /// In the file's order.
    pub guards: Vec<Guard>,
    /// Each with its gain in decibels.
    pub microphones: Vec<(Motion, f32)>,
    /// One for each of the script's sources.
    pub meanings: Vec<Meaning>,
}

/// An AI listener.
#[derive(Clone, Debug)]
pub struct Guard {
    /// For reports.
    pub name: String,
    /// Where it is.
    pub motion: Motion,
    /// How well it hears.
    pub ears: Ears,
}

/// What a source is to those who listen for something.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Meaning {
    /// With one, each start of its clip is an event. With none, it only masks.
    pub tag: Option<u32>,
    /// Decibels at 1 m. Guards know nothing of a source that has none.
    pub loudness: Option<f32>,
}
