//! Clips, streams and links, and what plays them. `docs/playback.md` is the manual.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::link::Shape;
use super::{Keep, Thing};

/// What a voice's gain, or the master gain, may be: a factor on the amplitude, up to +80 dB.
pub const GAINS: RangeInclusive<f32> = 0.0..=1e4;
/// What the factor on a voice's speed may be: four octaves down, and three up.
pub const PITCHES: RangeInclusive<f32> = 0.0625..=8.0;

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
    /// Two channels. A source emits their mean.
    Stereo {
        /// Frames a second.
        rate: u32,
        /// Left and right in turn.
        samples: Vec<f32>,
    },
}

/// Names one play. Once that has finished, whatever is asked of it is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VoiceId(pub u64);

/// What a voice plays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// The clip with this number.
    Clip(u32),
    /// What is queued for it. When that runs out, it waits for more.
    Stream {
        /// Frames a second, from 4,000 to 192,000.
        rate: u32,
        /// 1 or 2.
        channels: u8,
    },
}

/// A direction from the listener's head, whatever the game's axes. It may have any length but zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bearing {
    /// Toward the right ear.
    pub right: f32,
    /// Toward the top of the head.
    pub up: f32,
    /// The way that it faces.
    pub ahead: f32,
}

impl Bearing {
    /// As a unit vector, with -Z ahead, +Y up and +X to the right. None if it is zero or isn't finite.
    pub fn unit(self) -> Option<glam::Vec3> {
        Some(glam::Vec3::new(self.right, self.up, -self.ahead).as_dvec3().try_normalize()?.as_vec3())
    }
}

/// Where a voice plays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outlet {
    /// On the source with this number, over whatever else that plays.
    Source(u32),
    /// At a place, on a source of its own that goes when it has finished.
    At {
        /// Where.
        position: [f64; 3],
        /// The group whose design that source has.
        group: Option<String>,
    },
    /// Straight to the output, with no propagation.
    Music,
    /// From a direction that turns with the head, with no propagation.
    Head(Bearing),
}

/// When a voice starts, in frames at 48 kHz.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Start {
    /// This long after its frame of changes takes effect. The gaps between one frame's plays are exact.
    After(u64),
    /// When [`Status::frames`](super::Status::frames) is this, or at once if that has passed.
    At(u64),
}

/// Something to play, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Play {
    /// What.
    pub content: Content,
    /// Where.
    pub outlet: Outlet,
    /// When.
    pub start: Start,
    /// A factor on the amplitude.
    pub gain: f32,
    /// A factor on the speed, from 1/16 to 8.
    pub pitch: f32,
    /// Seconds that it takes to rise to its gain.
    pub fade_in: f32,
    /// Seconds into the clip to start from. For a stream, how much counts as played already.
    pub offset: f64,
    /// Whether a clip repeats until stopped.
    pub looping: bool,
    /// Whether it waits to be resumed.
    pub paused: bool,
    /// Whether a clip sends [`Event::Position`].
    pub follow: bool,
}

impl Play {
    /// A clip, once, at once and as it is.
    pub fn clip(clip: u32, outlet: Outlet) -> Self {
        Self::new(Content::Clip(clip), outlet)
    }

    /// A stream, which starts with the first samples that are queued.
    pub fn stream(rate: u32, channels: u8, outlet: Outlet) -> Self {
        Self::new(Content::Stream { rate, channels }, outlet)
    }

    fn new(content: Content, outlet: Outlet) -> Self {
        let (start, (fade_in, offset, looping, paused, follow)) = (Start::After(0), Default::default());
        Self { content, outlet, start, gain: 1.0, pitch: 1.0, fade_in, offset, looping, paused, follow }
    }
}

/// A change to a voice. It happens at the source, and is heard when its sound has travelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Control {
    /// Glides to a gain.
    Gain {
        /// A factor on the amplitude.
        gain: f32,
        /// Seconds. It takes at least 10 ms.
        fade: f32,
    },
    /// Sets the factor on its speed.
    Pitch(f32),
    /// Holds its place in silence, or goes on.
    Pause(bool),
    /// Goes to this many seconds into its clip.
    Seek(f64),
    /// Whether its clip starts again at the end.
    Loop(bool),
    /// Fades out and finishes.
    Stop {
        /// Seconds. It takes at least 10 ms.
        fade: f32,
    },
    /// Says that a stream has had all its samples, so that it finishes when it has played them.
    EndStream,
    /// Moves a voice that plays on [`Outlet::Head`].
    Bearing(Bearing),
}

/// Part of a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Starts a sound.
    Play {
        /// The game's choice, which no unfinished voice has. With none, it can't be changed and sends no events.
        voice: Option<VoiceId>,
        /// What and how.
        play: Box<Play>,
    },
    /// Fades out all that a source plays.
    Stop {
        /// Which source.
        source: u32,
    },
    /// Removes a source once it has finished playing, unless it is placed again first.
    ReleaseSource {
        /// Which source.
        source: u32,
    },
    /// Forgets a clip. Where it is playing, it plays on.
    RemoveClip {
        /// Which clip.
        clip: u32,
    },
    /// Changes a voice.
    Control {
        /// Which voice.
        voice: VoiceId,
        /// How.
        control: Control,
    },
    /// Adds to a stream.
    Queue {
        /// Which voice.
        voice: VoiceId,
        /// Whole frames, interleaved.
        samples: Box<[f32]>,
    },
    /// Makes a source emit what one of a link's inputs is sent.
    Route {
        /// Which link.
        link: u32,
        /// Which of its inputs.
        input: u32,
        /// Which source, or none.
        source: Option<u32>,
    },
    /// Closes a link.
    CloseLink {
        /// Which link.
        link: u32,
    },
    /// Sets the factor on the amplitude of all that the service plays.
    MasterGain(f32),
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
    /// Starts to render for the game's own mixer, in place of any link that had the number.
    OpenLink {
        /// The game's choice.
        link: u32,
        /// The shared memory, which the game has made.
        memory: PathBuf,
        /// How that is laid out.
        shape: Shape,
        /// The name of the channels' layout.
        layout: String,
        /// Whether the direct sound is left out.
        wet: bool,
    },
}

/// To a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {}

/// Something that has happened to a voice.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// It has emitted its last sample, or was stopped, or was refused. This is its last event, and each has one.
    Finished(VoiceId),
    /// A stream has played on.
    Played {
        /// Which voice.
        voice: VoiceId,
        /// All the frames that it has played.
        frames: u64,
    },
    /// A clip that is followed has played on.
    Position {
        /// Which voice.
        voice: VoiceId,
        /// How far into the clip it is.
        seconds: f64,
    },
}

impl Change {
    pub(super) fn keep(&self) -> Keep {
        match *self {
            Self::ReleaseSource { source } => Keep::Forget(Thing::source(source)),
            Self::RemoveClip { clip } => Keep::Forget(Thing::new("clip", clip)),
            Self::CloseLink { link } => Keep::Forget(Thing::new("link", link)),
            Self::MasterGain(_) => Keep::Latest(Thing::new("output", 0u8), "gain"),
            _ => Keep::Nothing,
        }
    }

    pub(super) fn needs(&self, thing: Thing) -> bool {
        match self {
            Self::Play { play, .. } => matches!(play.content, Content::Clip(clip) if thing == Thing::new("clip", clip)),
            Self::Route { link, .. } => thing == Thing::new("link", *link),
            _ => false,
        }
    }
}

impl Question {
    pub(super) fn loads(&self) -> Option<Thing> {
        match *self {
            Self::LoadClip { clip, .. } => Some(Thing::new("clip", clip)),
            Self::OpenLink { link, .. } => Some(Thing::new("link", link)),
        }
    }

    pub(super) fn file(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::LoadClip { sound: Sound::File(path), .. } => Some(path),
            _ => None,
        }
    }
}
