//! Clips and streams, and the voices that play them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::{Client, Pending};
use crate::protocol;
use crate::protocol::playback::{
    Change, Content, Control, Event, GAINS, Outlet, PITCHES, Play, Question, Sound, Start, VoiceId,
};
use crate::units::SAMPLE_RATE;

impl Client {
    /// Gives a sound a number of the game's choice. A frame that plays it waits until it is loaded.
    pub fn load_clip(&mut self, clip: u32, sound: Sound) -> Pending<()> {
        self.order(protocol::Question::Playback(Question::LoadClip { clip, sound }))
    }

    /// Forgets a clip. Where it is playing, it plays on.
    pub fn remove_clip(&mut self, clip: u32) {
        self.playback(Change::RemoveClip { clip });
    }

    /// Starts a clip on a source, over whatever else that plays. `gain` is a factor on the amplitude.
    pub fn play(&mut self, source: u32, clip: u32, gain: f32, looping: bool) {
        self.fire(Play { gain, looping, ..Play::clip(clip, Outlet::Source(source)) });
    }

    /// Plays a clip once at a place. It needs no source, and nothing is left of it afterwards.
    pub fn play_at(&mut self, position: [f64; 3], clip: u32, gain: f32) {
        self.fire(Play { gain, ..Play::clip(clip, Outlet::At { position, group: None }) });
    }

    /// Starts a clip that won't be changed or followed.
    pub fn fire(&mut self, play: Play) {
        self.playback(Change::Play { voice: None, play: play.into() });
    }

    /// Starts a clip or a stream, and names it. No name is used twice. [`Event::Finished`] tells of its end.
    pub fn start(&mut self, play: Play) -> VoiceId {
        static NAMED: AtomicU64 = AtomicU64::new(1);
        let voice = VoiceId(NAMED.fetch_add(1, Relaxed));
        self.playback(Change::Play { voice: Some(voice), play: play.into() });
        voice
    }

    /// Changes a voice's gain or pitch, or pauses, seeks or stops it.
    pub fn control(&mut self, voice: VoiceId, control: Control) {
        self.playback(Change::Control { voice, control });
    }

    /// Adds interleaved frames to a stream. [`Event::Played`] tells how many it has played.
    pub fn queue(&mut self, voice: VoiceId, samples: &[f32]) {
        self.playback(Change::Queue { voice, samples: samples.into() });
    }

    /// Fades out all that a source plays.
    pub fn stop(&mut self, source: u32) {
        self.playback(Change::Stop { source });
    }

    /// Removes a source once it has finished playing, unless it is placed again first.
    pub fn release_source(&mut self, source: u32) {
        self.playback(Change::ReleaseSource { source });
    }

    /// Sets a factor on the amplitude of all that the service plays, tails and music included. It glides, nine tenths of the way
    /// in 25 ms.
    pub fn set_master_gain(&mut self, gain: f32) {
        self.playback(Change::MasterGain(gain));
    }

    fn playback(&mut self, change: Change) {
        self.change(protocol::Change::Playback(change));
    }
}

/// A voice as a new service should take it up.
struct Remembered {
    /// Its offset is where it was at `since`. A stream's is all that has been queued, as that is lost with the service.
    play: Play,
    since: Instant,
    /// Whether it is on its way out, so that all a new service has to do is report its end.
    ending: bool,
}

impl Remembered {
    fn new(play: Play) -> Self {
        Self { play, since: Instant::now(), ending: false }
    }

    /// Brings it up to now, by the clock. A loop's offset counts on through its rounds.
    fn catch_up(&mut self) {
        let mut seconds = std::mem::replace(&mut self.since, Instant::now()).elapsed().as_secs_f64();
        let wait = if let Start::After(frames) = self.play.start { frames } else { 0 };
        let waited = wait.min((seconds * f64::from(SAMPLE_RATE)) as u64);
        (self.play.start, seconds) = (Start::After(wait - waited), seconds - waited as f64 / f64::from(SAMPLE_RATE));
        if !self.play.paused && matches!(self.play.content, Content::Clip(_)) {
            self.play.offset += seconds * f64::from(self.play.pitch);
        }
    }

    fn control(&mut self, control: Control) {
        self.catch_up();
        match control {
            Control::Gain { gain, .. } if GAINS.contains(&gain) => self.play.gain = gain,
            Control::Pitch(pitch) if PITCHES.contains(&pitch) => self.play.pitch = pitch,
            Control::Pause(paused) => self.play.paused = paused,
            Control::Seek(seconds) if seconds >= 0.0 && matches!(self.play.content, Content::Clip(_)) => {
                self.play.offset = seconds;
            }
            Control::Loop(looping) => self.play.looping = looping,
            Control::Bearing(bearing) if bearing.unit().is_some() && matches!(self.play.outlet, Outlet::Head(_)) => {
                self.play.outlet = Outlet::Head(bearing);
            }
            Control::Stop { .. } | Control::EndStream => self.ending = true,
            _ => {}
        }
    }

    fn replay(&mut self, voice: Option<VoiceId>) -> impl Iterator<Item = Change> + use<> {
        /// Seconds that a sound takes to come back in the middle of its clip.
        const FADE_IN: f32 = 0.01;
        self.catch_up();
        let play = Change::Play { voice, play: Play { fade_in: FADE_IN, ..self.play.clone() }.into() };
        let stop = |voice| Change::Control { voice, control: Control::Stop { fade: 0.0 } };
        [play].into_iter().chain(voice.filter(|_| self.ending).map(stop))
    }
}

/// What is playing, for a new service to take up. It is kept away from the game's thread.
#[derive(Default)]
pub(super) struct Playing {
    voices: BTreeMap<VoiceId, Remembered>,
    /// Loops that have no name, by source.
    loops: BTreeMap<u32, Vec<Remembered>>,
    /// Each link's inputs' sources.
    routes: BTreeMap<(u32, u32), u32>,
}

impl Playing {
    /// Sees every change that the game makes, also while the service is lost.
    pub fn note(&mut self, change: &protocol::Change) {
        let change = match change {
            protocol::Change::Playback(change) => change,
            &protocol::Change::RemoveSource { source } => &Change::Stop { source },
            _ => return,
        };
        match *change {
            Change::Play { voice: Some(voice), ref play } => {
                self.voices.entry(voice).or_insert(Remembered::new(Play::clone(play)));
            }
            Change::Play { voice: None, ref play } => {
                if let (&Outlet::Source(source), true) = (&play.outlet, play.looping) {
                    self.loops.entry(source).or_default().push(Remembered::new(Play::clone(play)));
                }
            }
            Change::Stop { source } | Change::ReleaseSource { source } => {
                self.loops.remove(&source);
                self.routes.retain(|_, routed| *routed != source);
                for voice in self.voices.values_mut().filter(|voice| voice.play.outlet == Outlet::Source(source)) {
                    // A new service won't have the source. Stopped as it starts, music is as silent.
                    (voice.ending, voice.play.outlet) = (true, Outlet::Music);
                }
            }
            Change::Control { voice, control } => {
                self.voices.get_mut(&voice).into_iter().for_each(|voice| voice.control(control))
            }
            Change::Queue { voice, ref samples } => {
                if let Some(Remembered {
                    play: Play { content: Content::Stream { rate, channels }, offset, .. }, ..
                }) = self.voices.get_mut(&voice)
                {
                    *offset += (samples.len() / usize::from(*channels).max(1)) as f64 / f64::from(*rate);
                }
            }
            Change::Route { link, input, source: Some(source) } => drop(self.routes.insert((link, input), source)),
            Change::Route { link, input, source: None } => drop(self.routes.remove(&(link, input))),
            Change::CloseLink { link } => self.routes.retain(|&(of, _), _| of != link),
            Change::RemoveClip { .. } | Change::MasterGain(_) => {}
        }
    }

    /// Sees every event, before the game does.
    pub fn hear(&mut self, event: &protocol::Event) {
        if let protocol::Event::Playback(Event::Finished(voice)) = event {
            self.voices.remove(voice);
        }
    }

    /// What makes a new service play the same, once it has the clips, the links and the sources.
    pub fn replay(&mut self) -> Vec<protocol::Change> {
        let named = self.voices.iter_mut().flat_map(|(&voice, remembered)| remembered.replay(Some(voice)));
        let loops = self.loops.values_mut().flatten().flat_map(|remembered| remembered.replay(None));
        let routes =
            self.routes.iter().map(|(&(link, input), &source)| Change::Route { link, input, source: Some(source) });
        named.chain(loops).chain(routes).map(protocol::Change::Playback).collect()
    }
}
