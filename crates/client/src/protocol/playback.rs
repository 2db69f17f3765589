//! Clips, and what sources play.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Keep, Thing};

/// A clip's origin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sound {
    /// A WAV, FLAC, Ogg Vorbis or MP3 file.
    File(PathBuf),
    /// One of the built-in synthesised sounds.
    BuiltIn(String),
    /// One channel.
    Samples {
        /// Samples a second.
        rate: u32,
        /// Full scale is 1.
        samples: Vec<f32>,
    },
}

/// Part of a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Starts a clip on a source, over whatever else that plays.
    Play {
        /// Which source.
        source: u32,
        /// Which clip.
        clip: u32,
        /// A factor on the amplitude.
        gain: f32,
        /// Whether it repeats until stopped.
        looping: bool,
    },
    /// Fades out what a source plays.
    Stop {
        /// Which source.
        source: u32,
    },
    /// Removes a source once it has finished playing, unless it is placed again first. This makes a one-shot.
    ReleaseSource {
        /// Which source.
        source: u32,
    },
    /// Forgets a clip. Where it is playing, it plays on.
    RemoveClip {
        /// Which clip.
        clip: u32,
    },
}

/// Something that gets an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Gives a sound a number, in place of any that had it.
    LoadClip {
        /// The game's choice.
        clip: u32,
        /// Where it comes from.
        sound: Sound,
    },
}

/// To a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {}

/// Something that has happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {}

impl Change {
    pub(super) fn keep(&self) -> Keep {
        match *self {
            Self::Play { .. } | Self::Stop { .. } => Keep::Nothing,
            Self::ReleaseSource { source } => Keep::Forget(Thing::source(source)),
            Self::RemoveClip { clip } => Keep::Forget(Thing::new("clip", clip)),
        }
    }

    pub(super) fn needs(&self, thing: Thing) -> bool {
        matches!(*self, Self::Play { clip, .. } if thing == Thing::new("clip", clip))
    }
}

impl Question {
    pub(super) fn loads(&self) -> Option<Thing> {
        match *self {
            Self::LoadClip { clip, .. } => Some(Thing::new("clip", clip)),
        }
    }

    pub(super) fn file(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::LoadClip { sound: Sound::File(path), .. } => Some(path),
            _ => None,
        }
    }
}
