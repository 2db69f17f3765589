//! Clips and streams, and the voices that play them.

use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;
use nextroom_client::protocol::playback::{Bearing, Content, Control, Outlet, Play, Sound, Start, VoiceId};

use crate::connection::{NrClient, change, with};
use crate::given::{Text, constant, list, needed};
use crate::result::{NrResult, Outcome, bad};
use crate::tickets::{NrTicket, order};
use crate::world::NrPlace;

/// Names one play. No name is used twice. Once it has finished, whatever is asked of it is ignored.
pub type NrVoice = u64;

/// Gives a WAV, FLAC, Ogg Vorbis or MP3 file a number, in place of any clip that had it. A frame that plays it waits
/// until it is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn nr_load_clip(
    client: NrClient,
    clip: u32,
    file: Text,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| Ok(open.client.load_clip(clip, Sound::File(file.get("file")?.into()))))
}

/// The same for a built-in sound: bell, clap, drips, drums, footsteps, hum, noise, strings or tone.
#[unsafe(no_mangle)]
pub extern "C" fn nr_load_built_in(
    client: NrClient,
    clip: u32,
    name: Text,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| Ok(open.client.load_clip(clip, Sound::BuiltIn(name.get("name")?.into()))))
}

/// The same for `count` samples of 1 or 2 interleaved channels, at `rate` frames a second. Full scale is 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_load_samples(
    client: NrClient,
    clip: u32,
    samples: *const f32,
    count: usize,
    channels: u8,
    rate: u32,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| {
        // SAFETY: the header's rule for pointers.
        let samples = unsafe { list("samples", samples, count) }?.into();
        match channels {
            1 => Ok(open.client.load_clip(clip, Sound::Samples { rate, samples })),
            2 => Ok(open.client.load_clip(clip, Sound::Stereo { rate, samples })),
            _ => Err(bad(format_args!("`channels` is {channels}, but must be 1 or 2"))),
        }
    })
}

/// Forgets a clip. Where it is playing, it plays on.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_clip(client: NrClient, clip: u32) -> NrResult {
    change(client, |client| client.remove_clip(clip))
}

/// Starts a clip on a source, over whatever else that plays. `gain` is a factor on the amplitude.
#[unsafe(no_mangle)]
pub extern "C" fn nr_play(client: NrClient, source: u32, clip: u32, gain: f32, looping: bool) -> NrResult {
    change(client, |client| client.play(source, clip, gain, looping))
}

/// Plays a clip once at a place. It needs no source, and nothing is left of it afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn nr_play_at(client: NrClient, place: NrPlace, clip: u32, gain: f32) -> NrResult {
    change(client, |client| client.play_at(place.into(), clip, gain))
}

/// Fades out all that a source plays.
#[unsafe(no_mangle)]
pub extern "C" fn nr_stop_source(client: NrClient, source: u32) -> NrResult {
    change(client, |client| client.stop(source))
}

/// Removes a source once it has finished playing, unless it is placed again first.
#[unsafe(no_mangle)]
pub extern "C" fn nr_release_source(client: NrClient, source: u32) -> NrResult {
    change(client, |client| client.release_source(source))
}

/// Sets a factor on the amplitude of all that the service plays, tails and music included. It glides, nine tenths of the way
/// in 25 ms.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_master_gain(client: NrClient, gain: f32) -> NrResult {
    change(client, |client| client.set_master_gain(gain))
}

/// Where a voice plays.
#[derive(Clone, Copy, CheckedBitPattern)]
#[expect(dead_code, reason = "C makes them")]
#[repr(u32)]
pub enum NrOutlet {
    /// On NrPlay.source, over whatever else that plays.
    NrOutletSource,
    /// At NrPlay.place, on a source of its own that goes when it has finished.
    NrOutletPlace,
    /// Straight to the output, with no propagation.
    NrOutletMusic,
    /// From NrPlay.bearing, which turns with the head, with no propagation.
    NrOutletHead,
}

/// A direction from the listener's head, whatever the game's axes. It may have any length but zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrBearing {
    pub right: f32,
    pub up: f32,
    pub ahead: f32,
}

impl From<NrBearing> for Bearing {
    fn from(NrBearing { right, up, ahead }: NrBearing) -> Self {
        Self { right, up, ahead }
    }
}

/// Something to play, and how. Start from nr_default_play(). docs/playback.md is the manual.
#[repr(C)]
pub struct NrPlay {
    /// What it plays, unless it is a stream.
    pub clip: u32,
    /// If it isn't 0, the voice plays what nr_queue() gives it, at this many frames a second: 4,000 to 192,000.
    pub stream_rate: u32,
    /// A stream's: 1 or 2.
    pub stream_channels: u8,
    pub outlet: MaybeUninit<NrOutlet>,
    pub source: u32,
    pub place: NrPlace,
    /// For NR_OUTLET_HEAD. By default, straight ahead.
    pub bearing: NrBearing,
    /// For NR_OUTLET_PLACE, the group whose design it has, or NULL.
    pub group: Text,
    /// Frames at 48 kHz from when its frame of changes takes effect. The gaps between one frame's plays are exact.
    pub start: u64,
    /// Whether `start` is instead a value of NrStatus.frames. If that has passed, it starts at once.
    pub start_by_clock: bool,
    /// A factor on the amplitude.
    pub gain: f32,
    /// A factor on the speed, from 1/16 to 8.
    pub pitch: f32,
    /// Seconds that it takes to rise to its gain.
    pub fade_in: f32,
    /// Seconds into the clip to start from.
    pub offset: f64,
    /// Whether a clip repeats until it is stopped.
    pub looping: bool,
    /// Whether it waits for nr_pause_voice() to let it go on.
    pub paused: bool,
    /// Whether a clip sends NR_EVENT_POSITION.
    pub follow: bool,
}

impl NrPlay {
    fn get(&self) -> Outcome<Play> {
        let &Self { gain, pitch, fade_in, offset, looping, paused, follow, .. } = self;
        let content = match self.stream_rate {
            0 => Content::Clip(self.clip),
            rate => Content::Stream { rate, channels: self.stream_channels },
        };
        let outlet = match constant("outlet", &self.outlet)? {
            NrOutlet::NrOutletSource => Outlet::Source(self.source),
            NrOutlet::NrOutletPlace => {
                Outlet::At { position: self.place.into(), group: self.group.optional("group")?.map(Into::into) }
            }
            NrOutlet::NrOutletMusic => Outlet::Music,
            NrOutlet::NrOutletHead => Outlet::Head(self.bearing.into()),
        };
        let start = if self.start_by_clock { Start::At(self.start) } else { Start::After(self.start) };
        Ok(Play { content, outlet, start, gain, pitch, fade_in, offset, looping, paused, follow })
    }
}

/// Clip 0 on source 0: once, at once and as it is.
#[unsafe(no_mangle)]
pub extern "C" fn nr_default_play() -> NrPlay {
    let Play { gain, pitch, fade_in, offset, looping, paused, follow, .. } = Play::clip(0, Outlet::Source(0));
    NrPlay {
        clip: 0,
        stream_rate: 0,
        stream_channels: 1,
        outlet: MaybeUninit::new(NrOutlet::NrOutletSource),
        source: 0,
        place: NrPlace::default(),
        bearing: NrBearing { right: 0.0, up: 0.0, ahead: 1.0 },
        group: Text::null(),
        start: 0,
        start_by_clock: false,
        gain,
        pitch,
        fade_in,
        offset,
        looping,
        paused,
        follow,
    }
}

/// Starts a clip or a stream, and names it. NR_EVENT_FINISHED tells of its end. For a clip that will end by itself or
/// with its source, `voice` may be NULL: it then can't be changed, and sends no events.
#[unsafe(no_mangle)]
pub extern "C" fn nr_start(
    client: NrClient,
    play: Option<&NrPlay>,
    voice: Option<&mut MaybeUninit<NrVoice>>,
) -> NrResult {
    let voice = voice.map(|voice| voice.write(0));
    with(client, |client| {
        let play = needed("play", play)?.get()?;
        match voice {
            Some(voice) => *voice = client.start(play).0,
            None => client.fire(play),
        }
        Ok(())
    })
}

fn control(client: NrClient, voice: NrVoice, control: Control) -> NrResult {
    change(client, |client| client.control(VoiceId(voice), control))
}

/// Glides to a gain in `fade` seconds, and at least 10 ms. Changes to a voice are heard when its sound has travelled.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_voice_gain(client: NrClient, voice: NrVoice, gain: f32, fade: f32) -> NrResult {
    control(client, voice, Control::Gain { gain, fade })
}

/// Sets the factor on its speed, from 1/16 to 8.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_voice_pitch(client: NrClient, voice: NrVoice, pitch: f32) -> NrResult {
    control(client, voice, Control::Pitch(pitch))
}

/// Moves a voice that plays on NR_OUTLET_HEAD.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_voice_bearing(client: NrClient, voice: NrVoice, bearing: NrBearing) -> NrResult {
    control(client, voice, Control::Bearing(bearing.into()))
}

/// Holds its place in silence, or goes on.
#[unsafe(no_mangle)]
pub extern "C" fn nr_pause_voice(client: NrClient, voice: NrVoice, paused: bool) -> NrResult {
    control(client, voice, Control::Pause(paused))
}

/// Goes to this many seconds into its clip.
#[unsafe(no_mangle)]
pub extern "C" fn nr_seek_voice(client: NrClient, voice: NrVoice, seconds: f64) -> NrResult {
    control(client, voice, Control::Seek(seconds))
}

/// Sets whether its clip starts again at the end.
#[unsafe(no_mangle)]
pub extern "C" fn nr_loop_voice(client: NrClient, voice: NrVoice, looping: bool) -> NrResult {
    control(client, voice, Control::Loop(looping))
}

/// Fades out in `fade` seconds, and at least 10 ms, and finishes.
#[unsafe(no_mangle)]
pub extern "C" fn nr_stop_voice(client: NrClient, voice: NrVoice, fade: f32) -> NrResult {
    control(client, voice, Control::Stop { fade })
}

/// Adds `count` samples, in whole interleaved frames, to a stream. One that runs out waits for more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_queue(client: NrClient, voice: NrVoice, samples: *const f32, count: usize) -> NrResult {
    // SAFETY: the header's rule for pointers.
    with(client, |client| unsafe { list("samples", samples, count) }.map(|given| client.queue(VoiceId(voice), given)))
}

/// Says that a stream has had all its samples, so that it finishes when it has played them.
#[unsafe(no_mangle)]
pub extern "C" fn nr_end_stream(client: NrClient, voice: NrVoice) -> NrResult {
    control(client, voice, Control::EndStream)
}
