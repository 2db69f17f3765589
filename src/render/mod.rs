//! Turns snapshots and dry sound into samples.
//!
//! [`new`] makes a [`Mixer`] for the simulation's thread and a [`Renderer`] for the audio thread.
//!
//! ```
//! use std::sync::Arc;
//! use nextroom::render::{self, Layout, Play, Settings};
//! use nextroom::snapshot::{Arrival, Heard, Snapshot, SourceId};
//! use nextroom::sound::Clip;
//! use nextroom::units::{Energy, Seconds};
//!
//! let (mut mixer, mut renderer) = render::new(&Settings { layout: Layout::Omni, ..Settings::default() });
//! let direct = Arrival { path: 0, delay: Seconds(0.01), energy: Energy::splat(0.25), direction: glam::Vec3::X };
//! let heard = Heard { arrivals: vec![direct], ..Heard::silent(SourceId(7)) };
//! mixer.play(SourceId(7), Arc::new(Clip::new(vec![1.0])), Play::default())?;
//! mixer.publish(&Snapshot { sources: vec![heard], ..Snapshot::default() })?;
//! let mut samples = [0.0; 1000];
//! renderer.process(&mut samples);
//! assert_eq!(samples[480 + render::LIMITER_DELAY], 0.5);
//! # Ok::<(), render::RenderError>(())
//! ```

#![allow(clippy::needless_range_loop, reason = "SIMD kernels index several fixed arrays in step")]

mod binaural;
mod bus;
mod convolver;
mod crossover;
mod decay;
mod delay;
mod doors;
mod dry;
mod fader;
mod fitter;
mod hrtf;
mod imposters;
mod ladder;
mod lanes;
mod late;
mod layout;
mod limiter;
mod link;
mod magls;
mod mixer;
mod music;
mod overload;
mod pitch;
mod play;
mod playing;
mod renderer;
mod sends;
mod shelves;
mod slot;
mod taps;
mod timing;
mod voice;
mod width;

use std::sync::Arc;

pub use hrtf::{Hrtf, HrtfError};
pub use layout::{Layout, UnknownLayout};
pub use limiter::LIMITER_DELAY;
pub use mixer::Mixer;
pub use overload::Detail;
pub use play::{Control, Handle, INPUT_DELAY, MAX_FADE, Outlet, Play, Signal, Start};
pub use renderer::Renderer;
pub(crate) use width::width;

use crate::protocol::playback::{GAINS, PITCHES};
use crate::range::RangeError;
use crate::snapshot::SourceId;
use crate::units::Seconds;

/// Frames that are rendered at a time (5.3 ms).
pub const BLOCK: usize = 256;
/// The most arrivals that one source may have.
pub const MAX_ARRIVALS: usize = 32;
/// The most clips that may sound on one source at once.
pub const MAX_OVERLAP: usize = 64;
/// The longest delay of an arrival, or onset of reverberation.
pub const MAX_DELAY: Seconds = Seconds(60.0);
/// The most plays that may be on [`Outlet::Head`] at once.
pub const MAX_ON_HEAD: usize = 256;
/// The most that [`Settings::max_voices`] can be.
pub const MAX_VOICES: usize = 65_536;

/// More voices than this are a crowd, whose reverberation takes the short cuts that `docs/rendering.md` lists.
const CROWD: usize = 200;

/// What a renderer is like.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The output's channels.
    pub layout: Layout,
    /// Whether to keep the output under -1 dB of full scale, which delays it by [`LIMITER_DELAY`] frames.
    pub limiter: bool,
    /// The most sources that may play at once, up to [`MAX_VOICES`]. Memory is taken only for those that do.
    pub max_voices: usize,
    /// The ears of [`Layout::Binaural`]. None is the built-in KEMAR.
    pub hrtf: Option<Hrtf>,
    /// The most work in a block: 1 for each arrival, and 2 for a source's reverberation. Past it, the least important
    /// voices lose detail. By default there is no limit but the time that a live output has.
    pub budget: usize,
    /// Whether to leave the direct sound out, and keep reflections and reverberation.
    pub wet: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { layout: Layout::default(), limiter: true, max_voices: 4096, hrtf: None, budget: usize::MAX, wet: false }
    }
}

impl Settings {
    /// Room for every voice, as many that are sounding out, those on the head, and the music.
    fn slots(&self) -> usize {
        2 * self.max_voices + MAX_ON_HEAD + 1
    }

    /// The most plays, on all sources together.
    fn plays(&self) -> usize {
        4 * self.max_voices + 2 * MAX_OVERLAP + MAX_ON_HEAD
    }
}

/// What a renderer is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The voices that had sound in the last block. All music counts as one.
    pub voices: usize,
    /// The taps that had sound in the last block.
    pub taps: usize,
    /// All the blocks so far.
    pub blocks: u64,
    /// The voices that are too quiet to hear. They cost nothing, and keep their place.
    pub inaudible: usize,
    /// The voices that the budget leaves one arrival and their reverberation.
    pub reduced: usize,
    /// The voices that the budget leaves silent. They too keep their place.
    pub dropped: usize,
}

/// Why something can't be played, or was left out of a publish.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RenderError {
    /// [`Settings::max_voices`] is reached.
    #[error("{0} sources are playing already, which is the limit")]
    TooManyVoices(usize),
    /// There are four plays for every voice allowed.
    #[error("{0} clips are playing already, which is the limit")]
    TooManyPlays(usize),
    /// [`MAX_OVERLAP`] is reached.
    #[error("source {id} is playing {MAX_OVERLAP} clips already, which is the limit", id = .0.0)]
    TooMuchOverlap(SourceId),
    /// [`MAX_OVERLAP`] is reached by music.
    #[error("{MAX_OVERLAP} sounds are playing as music already, which is the limit")]
    TooMuchMusic,
    /// [`MAX_ON_HEAD`] is reached.
    #[error("{MAX_ON_HEAD} sounds are playing on the head already, which is the limit")]
    TooManyOnHead,
    /// It has no direction.
    #[error("the bearing is zero or isn't finite")]
    Bearing,
    /// Only a play on [`Outlet::Head`] has a bearing.
    #[error("it isn't playing on the head, so it has no bearing")]
    NotOnHead,
    /// Those past [`MAX_ARRIVALS`] were left out.
    #[error("source {id} has more than the limit of {MAX_ARRIVALS} arrivals", id = .0.0)]
    TooManyArrivals(SourceId),
    /// The gain is negative, isn't a number, or is past the end of [`GAINS`].
    #[error("the gain is {0}; it is a factor from 0 to {max}, such as 0.5 for -6 dB", max = GAINS.end())]
    Gain(f32),
    /// It isn't within [`PITCHES`].
    #[error("the pitch is {0}; it must be from {min} to {max}", min = PITCHES.start(), max = PITCHES.end())]
    Pitch(f32),
    /// It is negative, not a number, or past [`MAX_FADE`].
    #[error("the fade is {0} s; it must be from 0 to {max}", max = MAX_FADE.0)]
    Fade(f32),
    /// A number in the snapshot makes no sense.
    #[error("source {}: the {field} is negative, too large or not a number", id.0)]
    Unsound {
        /// Whose it is.
        id: SourceId,
        /// Which it is.
        field: &'static str,
    },
    /// The source was left as it was.
    #[error("source {}: {cause}", id.0)]
    Voicing {
        /// Whose it is.
        id: SourceId,
        /// What is out of range.
        cause: RangeError,
    },
    /// The second was left out.
    #[error("source {id} is in the snapshot twice", id = .0.0)]
    Repeated(SourceId),
    /// The head faces -Z instead.
    #[error("the listener's orientation isn't a rotation")]
    Orientation,
}

/// Makes both halves, silent. The fixed filters are built on first use and shared, so later calls are quick.
pub fn new(settings: &Settings) -> (Mixer, Renderer) {
    let settings = &Settings { max_voices: settings.max_voices.min(MAX_VOICES), ..settings.clone() };
    let (to_renderer, parameters) = triple_buffer::triple_buffer(&link::Parameters::default());
    // A play's stop can still be in the ring when the play has been handed back and another has taken its place.
    let (send_event, events) = rtrb::RingBuffer::new(settings.slots() + 4 * settings.plays());
    let (send_spent, spent) = rtrb::RingBuffer::new(2 * settings.plays());
    let counters = Arc::new(link::Counters::default());
    let mixer = Mixer::new(settings, to_renderer, send_event, spent, counters.clone());
    (mixer, Renderer::new(settings, parameters, events, send_spent, counters))
}
