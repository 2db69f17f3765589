//! The messages between a game and the service. `docs/protocol.md` describes their bytes.
//!
//! A game sends [`Change`]s, which get no reply, and [`Question`]s, which each get an [`Answer`]. The service sends
//! [`Event`]s unasked. Each feature has a module with its own four, and one variant in each here.
//!
//! Places, directions and lengths are always in the game's own [`Space`]. The numbers of sources, clips and parts are
//! the connection's own; those of listeners and doors are shared.

pub mod design;
pub mod geometry;
pub mod hearing;
mod keep;
pub mod link;
pub mod parameters;
pub mod playback;
mod space;
mod status;
pub mod watch;
mod wire;

use std::path::PathBuf;

pub use keep::{Keep, Thing};
use serde::{Deserialize, Serialize};
pub use space::{Axes, AxesError, Axis, Mapping, Space};
pub use status::Status;
pub use wire::{LONGEST_MESSAGE, Stream, Wire, at_most, decode, encode};

use crate::design::SoundDesign;
use crate::emission::{Emission, Voicing};

/// Both sides must speak the same.
pub const VERSION: u32 = 1;
/// The most changes in one message.
pub const MOST_CHANGES: usize = 65_536;

/// The most listeners at once.
pub const MOST_LISTENERS: u8 = 4;

/// The service's number for a connection. The first is 1.
pub type GameId = u32;

/// From the game.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Must come first. It is the same in every version.
    Hello {
        /// The game's [`VERSION`].
        version: u32,
    },
    /// Changes that take effect together, and start an update.
    Frame(#[serde(deserialize_with = "at_most::<_, _, MOST_CHANGES>")] Vec<Change>),
    /// The first part of a frame: it starts no update.
    Changes(#[serde(deserialize_with = "at_most::<_, _, MOST_CHANGES>")] Vec<Change>),
    /// Questions are answered in the order asked. Later frames don't wait, unless they need what is being loaded.
    Ask {
        /// Comes back with the answer.
        ticket: u64,
        /// What is asked.
        question: Question,
    },
    /// Asks for [`Reply::Alive`] every second from now on.
    Pulse,
}

/// From the service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// Why the connection is about to be closed. It is the same in every version.
    Closing(String),
    /// Accepts a [`Request::Hello`].
    Welcome {
        /// This connection's number.
        game: GameId,
    },
    /// To a [`Request::Ask`].
    Answer {
        /// The question's.
        ticket: u64,
        /// The answer, or why there is none.
        answer: Result<Answer, String>,
    },
    /// Something has happened.
    Event(Event),
    /// The engine is running.
    Alive,
}

/// Part of a frame. A game makes a thousand a frame, so large ones are boxed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Of what sources play.
    Playback(playback::Change),
    /// Of who hears what.
    Hearing(hearing::Change),
    /// Of the designer's controls.
    Design(design::Change),
    /// From the debug window.
    Watch(watch::Change),
    /// Of parts and doors.
    Geometry(geometry::Change),
    /// Says how to read the places that follow. Nothing moves.
    Space(Box<Space>),
    /// From here on, numbers are those of another connection, or with `None` this one's again.
    ActFor(Option<GameId>),
    /// Places a listener, or adds it.
    Listener {
        /// From 0 to 3. Listener 0 is always there.
        listener: u8,
        /// Between its ears. This decides distances, and what is in the way.
        position: [f64; 3],
        /// A quaternion, as x, y, z, w. Unturned, it faces [`Axes::forward`].
        orientation: [f32; 4],
        /// Where directions are judged from, if not from `position`.
        camera: Option<Box<[f64; 3]>>,
    },
    /// Moves a source, or makes it if it is new.
    Source {
        /// The game's choice.
        source: u32,
        /// Where it is.
        position: [f64; 3],
    },
    /// Turns a source.
    TurnSource {
        /// Which source.
        source: u32,
        /// A quaternion, as x, y, z, w. Unturned, it faces [`Axes::forward`].
        orientation: [f32; 4],
    },
    /// Gives a source its directivity, size and timing.
    Emission {
        /// Which source.
        source: u32,
        /// All its properties.
        emission: Box<Emission>,
    },
    /// Stops a source and forgets it. What it has emitted is still heard.
    RemoveSource {
        /// Which source.
        source: u32,
    },
    /// Removes a listener other than 0.
    RemoveListener {
        /// Which listener.
        listener: u8,
    },
    /// Has a source's figures sent after each update, or stops that.
    Report {
        /// Which source.
        source: u32,
        /// How many of its reflections to list, up to 12; the others count as reverberation. `None` stops it.
        reflections: Option<u8>,
    },
}

/// Something that gets an answer: a query, or loading.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Of clips and streams.
    Playback(playback::Question),
    /// Of who hears what.
    Hearing(hearing::Question),
    /// Of why a source sounds as it does.
    Design(design::Question),
    /// From the debug window.
    Watch(watch::Question),
    /// Loads a level, a part or a door.
    Geometry(geometry::Question),
    /// Asks for the [`Status`].
    Status,
}

/// To a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// Of clips and streams.
    Playback(playback::Answer),
    /// Of who hears what.
    Hearing(hearing::Answer),
    /// Of why a source sounds as it does.
    Design(design::Answer),
    /// For the debug window.
    Watch(watch::Answer),
    /// All went well.
    Done,
    /// What the service is doing.
    Status(Box<Status>),
}

/// Something that has happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// To what plays.
    Playback(playback::Event),
    /// Something was heard.
    Hearing(hearing::Event),
    /// To the scene's file.
    Design(design::Event),
    /// For the debug window.
    Watch(watch::Event),
    /// Why a frame's first bad change was left out. Its good ones were made.
    Refused(String),
    /// The sources that report. [`Client::parameters`](crate::Client::parameters) gives these, and not `events`.
    Parameters(Box<parameters::Parameters>),
    /// Why the service was lost. The client is getting it back, and calls still return at once.
    #[serde(skip)]
    Lost(String),
    /// The service is back, and has the world again.
    #[serde(skip)]
    Restored,
    /// This many events were dropped, as the game wasn't taking them.
    #[serde(skip)]
    Missed(u64),
}

impl Change {
    /// What a client must remember of it, to give a new service the same world.
    pub fn keep(&self) -> Keep {
        match self {
            Self::Playback(change) => change.keep(),
            Self::Hearing(change) => change.keep(),
            Self::Design(change) => change.keep(),
            Self::Watch(change) => change.keep(),
            Self::Geometry(change) => change.keep(),
            Self::Space(_) | Self::ActFor(_) => Keep::Nothing,
            Self::Listener { listener, .. } => Keep::Latest(Thing::new("listener", *listener), "place"),
            Self::Source { source, .. } => Keep::Latest(Thing::source(*source), "place"),
            Self::TurnSource { source, .. } => Keep::Latest(Thing::source(*source), "turn"),
            Self::Emission { source, .. } => Keep::Latest(Thing::source(*source), "emission"),
            Self::RemoveSource { source } => Keep::Forget(Thing::source(*source)),
            Self::RemoveListener { listener } => Keep::Forget(Thing::new("listener", *listener)),
            Self::Report { source, .. } => Keep::Latest(Thing::source(*source), "report"),
        }
    }

    /// Whether all that it does is to move or turn a source or a listener.
    pub fn only_places(&self) -> bool {
        matches!(self, Self::Source { .. } | Self::TurnSource { .. } | Self::Listener { .. })
    }

    /// False if any service would refuse it for its values alone.
    pub fn is_in_range(&self) -> bool {
        let finite = |place: &[f64; 3]| place.iter().all(|value| value.is_finite());
        let turns = |orientation: &[f32; 4]| glam::Vec4::from(*orientation).try_normalize().is_some();
        match self {
            Self::Listener { position, orientation, camera, .. } => {
                finite(position) && turns(orientation) && camera.as_deref().is_none_or(finite)
            }
            Self::Source { position, .. } | Self::Hearing(hearing::Change::Guard { position, .. }) => finite(position),
            Self::TurnSource { orientation, .. } => turns(orientation),
            Self::Playback(playback::Change::MasterGain(gain)) => playback::GAINS.contains(gain),
            // Its radius is in the game's units, and so has no limit here.
            Self::Emission { emission, .. } => {
                let voicing = Voicing { radius: emission.voicing.radius.clamp(f32::MIN, 0.0), ..emission.voicing };
                Emission { voicing, ..Emission::clone(emission) }.check().is_ok()
            }
            Self::Geometry(geometry::Change::Door { openness, .. }) => (0.0..=1.0).contains(openness),
            Self::Geometry(geometry::Change::MovePart { pose, .. }) => {
                finite(&pose.position) && turns(&pose.orientation)
            }
            // Likewise its curve's lengths.
            Self::Design(design::Change::Sound { design, .. }) => {
                SoundDesign { curve: None, ..SoundDesign::clone(design) }.check().is_ok()
            }
            Self::Design(design::Change::Cell { design: Some(design), .. }) => design.check().is_ok(),
            Self::Design(design::Change::Portal { design: Some(design), .. }) => design.check().is_ok(),
            _ => true,
        }
    }

    /// Whether it must wait while a thing is being loaded.
    pub fn needs(&self, thing: Thing) -> bool {
        thing == Thing::LEVEL
            || self.keep().thing() == Some(thing)
            || matches!(self, Self::Playback(change) if change.needs(thing))
    }
}

impl Question {
    /// The thing that it loads or replaces. A new service is asked again for the latest of each.
    pub fn loads(&self) -> Option<Thing> {
        match self {
            Self::Playback(question) => question.loads(),
            Self::Hearing(question) => question.loads(),
            Self::Design(question) => question.loads(),
            Self::Watch(question) => question.loads(),
            Self::Geometry(question) => Some(question.loads()),
            Self::Status => None,
        }
    }

    /// The file that it has the service read. The client makes the path absolute, and a recording holds the file.
    pub fn file(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::Playback(question) => question.file(),
            Self::Geometry(question) => question.file(),
            _ => None,
        }
    }
}
