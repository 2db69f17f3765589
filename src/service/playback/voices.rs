//! Starts games' plays, changes them, and tells each game how its own are getting on.

use rustc_hash::FxHashMap;

use crate::protocol::playback::{Content, Control, Event, Outlet, Play, Start, VoiceId};
use crate::protocol::{self, GameId};
use crate::render::{self, Handle, Mixer, Signal};
use crate::service::engine::{Caller, Engine, Outcome};
use crate::service::games::Games;
use crate::service::sources::SERVICE;
use crate::sound::Feed;
use crate::units::{SAMPLE_RATE, Seconds};

/// Streams at once, of all games. Each takes up to 1 MB at 48 kHz, besides what is queued.
const MOST_STREAMS: usize = 256;
/// The service's own sources that one-shots have are numbered from here, clear of a scene's and its ambiences.
const FIRST_ONE_SHOT: u32 = 3 << 30;

type Name = (GameId, VoiceId);

struct Voice {
    handle: Handle,
    /// With the frames that counted as played before its first.
    feed: Option<(Feed, u64)>,
    /// The position that its game last heard of, if that wants to.
    told: Option<u64>,
}

#[derive(Default)]
pub struct Voices {
    named: FxHashMap<Name, Voice>,
    /// Those that must be stopped if their game goes, as they are on no source of its.
    unnamed: Vec<(GameId, Handle)>,
    one_shots: u32,
}

/// Frames of a signal, from seconds.
fn frames(field: &str, seconds: f64, rate: u32) -> Outcome<u64> {
    if seconds >= 0.0 && seconds.is_finite() {
        return Ok((seconds * f64::from(rate)).round() as u64);
    }
    Err(format!("the {field} is {seconds} s; it must be a number that isn't negative").into())
}

impl Engine {
    pub(super) fn start_voice(&mut self, caller: &Caller, name: Option<VoiceId>, play: &Play) -> Outcome {
        let fade = (play.fade_in != 0.0).then_some(render::Control::Gain(play.gain, Seconds(play.fade_in)));
        let controls = [fade, Some(render::Control::Pitch(play.pitch)), Some(render::Control::Pause(play.paused))];
        controls.iter().flatten().try_for_each(render::Control::check)?;
        let endless = play.paused || play.looping && !matches!(play.outlet, Outlet::Source(_));
        if name.is_none() && (endless || !matches!(play.content, Content::Clip(_))) {
            return Err(
                "a stream, a paused play, or a loop on no source needs a voice's name, or nothing could end it".into(),
            );
        }
        let (signal, offset, feed) = match play.content {
            Content::Clip(clip) => {
                let clips =
                    self.playback.clips.get(&(caller.owner, clip)).ok_or_else(|| format!("there is no clip {clip}"))?;
                (
                    Signal::Clip(clips[usize::from(play.looping)].clone()),
                    frames("offset", play.offset, SAMPLE_RATE)?,
                    None,
                )
            }
            Content::Stream { rate, channels } => {
                if self.playback.voices.named.values().filter(|voice| voice.feed.is_some()).count() == MOST_STREAMS {
                    return Err(format!("{MOST_STREAMS} streams are playing already, which is the limit").into());
                }
                let feed = Feed::new(rate, channels.into())?;
                (Signal::Stream(feed.stream()), 0, Some((feed, frames("offset", play.offset, rate)?)))
            }
        };
        let outlet = match play.outlet {
            Outlet::Source(source) => render::Outlet::Source(self.source(caller, source)?),
            Outlet::At { position, ref group } => {
                let voices = &mut self.playback.voices;
                voices.one_shots = voices.one_shots.wrapping_add(1) | FIRST_ONE_SHOT;
                let (number, position) = (voices.one_shots, caller.space.point_in(position));
                let source = self.place_source(SERVICE, number, position)?;
                self.playback.released.insert(source);
                self.simulation.set_group(source, group.as_deref())?;
                render::Outlet::Source(source)
            }
            Outlet::Music => render::Outlet::Music,
            Outlet::Head(bearing) => render::Outlet::Head(bearing),
        };
        let start = match play.start {
            Start::After(frames) => render::Start::After(frames),
            Start::At(frame) => render::Start::At(frame),
        };
        let gain = if fade.is_some() { 0.0 } else { play.gain };
        let how = render::Play { gain, looping: play.looping, offset: offset as usize };
        let handle = self.mixer.start(outlet, signal, how, start)?;
        controls.into_iter().flatten().try_for_each(|control| self.mixer.control(&handle, control))?;
        let voices = &mut self.playback.voices;
        match name {
            Some(name) => {
                let told = (play.follow || feed.is_some()).then_some(u64::MAX);
                voices.named.insert((caller.game, name), Voice { handle, feed, told });
            }
            None if matches!(play.outlet, Outlet::Source(_)) => {}
            None => voices.unnamed.push((caller.game, handle)),
        }
        Ok(())
    }
}

impl Voices {
    pub fn has(&self, name: &Name) -> bool {
        self.named.contains_key(name)
    }

    /// A voice that isn't there has finished, which its game may not know yet.
    pub fn control(&mut self, mixer: &mut Mixer, name: Name, control: Control) -> Outcome {
        let Some(voice) = self.named.get_mut(&name) else { return Ok(()) };
        let control = match (control, &mut voice.feed) {
            (Control::Gain { gain, fade }, _) => render::Control::Gain(gain, Seconds(fade)),
            (Control::Pitch(pitch), _) => render::Control::Pitch(pitch),
            (Control::Pause(paused), _) => render::Control::Pause(paused),
            (Control::Stop { fade }, _) => render::Control::Stop(Seconds(fade)),
            (Control::Bearing(bearing), _) => return Ok(mixer.set_bearing(&voice.handle, bearing)?),
            (Control::Seek(seconds), None) => render::Control::Seek(frames("place", seconds, SAMPLE_RATE)?),
            (Control::Loop(looping), None) => render::Control::Loop(looping),
            (Control::Seek(_) | Control::Loop(_), Some(_)) => return Err("a stream can't seek or loop".into()),
            (Control::EndStream, None) => return Err("it isn't a stream".into()),
            (Control::EndStream, Some((feed, _))) => {
                feed.close();
                return Ok(());
            }
        };
        Ok(mixer.control(&voice.handle, control)?)
    }

    pub fn queue(&mut self, name: Name, samples: &[f32]) -> Outcome {
        let Some(voice) = self.named.get_mut(&name) else { return Ok(()) };
        Ok(voice.feed.as_mut().ok_or("it isn't a stream")?.0.queue(samples)?)
    }

    /// Keeps streams supplied, and sends what has happened since the last time.
    pub fn report(&mut self, games: &Games) {
        self.unnamed.retain(|(_, handle)| !handle.is_finished());
        self.named.retain(|&(game, name), voice| {
            let (finished, position) = (voice.handle.is_finished(), voice.handle.position());
            voice.feed.iter_mut().for_each(|(feed, _)| _ = feed.top_up());
            if voice.told.is_some_and(|told| told != position) && (finished || !games.is_behind(game)) {
                voice.told = Some(position);
                let event = match voice.feed {
                    Some((_, before)) => Event::Played { voice: name, frames: before.saturating_add(position) },
                    None => Event::Position { voice: name, seconds: position as f64 / f64::from(SAMPLE_RATE) },
                };
                games.send(game, protocol::Event::Playback(event));
            }
            if finished {
                games.send(game, protocol::Event::Playback(Event::Finished(name)));
            }
            !finished
        });
    }

    /// Stops a game's.
    pub fn forget(&mut self, mixer: &mut Mixer, game: GameId) {
        let named = self.named.extract_if(|&(owner, _), _| owner == game).map(|(_, voice)| voice.handle);
        let unnamed = self.unnamed.extract_if(.., |(owner, _)| *owner == game).map(|(_, handle)| handle);
        named.chain(unnamed).for_each(|handle| _ = mixer.control(&handle, render::Control::Stop(Seconds(0.0))));
    }
}
