//! Clips, the voices that play them, and links to games' own mixers.

mod links;
mod memory;
mod voices;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use crate::protocol::playback::{Change, Event, GAINS, Question, Sound};
use crate::protocol::{self, Answer, GameId};
use crate::range::within;
use crate::render::Mixer;
use crate::snapshot::{Snapshot, SourceId};
use crate::sound::{self, Clip};
use links::Link;
use voices::Voices;

/// Links at once, of all games. Each has a thread and a renderer.
const MOST_LINKS: usize = 8;

#[derive(Default)]
pub struct Playback {
    /// Each to play once, and to loop.
    clips: FxHashMap<(GameId, u32), [Arc<Clip>; 2]>,
    /// Sources that go when they have finished playing.
    released: FxHashSet<SourceId>,
    voices: Voices,
    links: FxHashMap<(GameId, u32), Link>,
    /// Each connection that has set the master gain, with its last value. The latest is last, and holds.
    master_gains: Vec<(GameId, f32)>,
}

impl Playback {
    /// A source has been made or moved.
    pub fn placed(&mut self, source: SourceId) {
        self.released.remove(&source);
    }
}

impl Engine {
    pub(super) fn change_playback(&mut self, caller: &Caller, change: Change) -> Outcome {
        let no_link = |link: u32| format!("there is no link {link}");
        match change {
            Change::Play { voice, play } => {
                let name = voice.map(|voice| (caller.game, voice));
                if let Some((_, voice)) = name.filter(|name| self.playback.voices.has(name)) {
                    return Err(format!("voice {} is playing already", voice.0).into());
                }
                // Not as the last of them goes, or a muted game's tails would be heard.
                if self.playback.master_gains.is_empty() {
                    self.mixer.set_master_gain(1.0)?;
                }
                let finished = voice.map(|voice| protocol::Event::Playback(Event::Finished(voice)));
                let started = self.start_voice(caller, voice, &play);
                started.inspect_err(|_| finished.into_iter().for_each(|event| self.games.send(caller.game, event)))?;
                self.pace.starting = true;
            }
            Change::Control { voice, control } => {
                let controlled = self.playback.voices.control(&mut self.mixer, (caller.game, voice), control);
                controlled.map_err(|error| format!("voice {}: {error}", voice.0))?;
            }
            Change::Queue { voice, samples } => {
                let queued = self.playback.voices.queue((caller.game, voice), &samples);
                queued.map_err(|error| format!("voice {}: {error}", voice.0))?;
            }
            Change::Stop { source } => self.silence(self.source(caller, source)?),
            Change::ReleaseSource { source } => drop(self.playback.released.insert(self.source(caller, source)?)),
            Change::RemoveClip { clip } => {
                self.playback.clips.remove(&(caller.owner, clip)).ok_or_else(|| format!("there is no clip {clip}"))?;
            }
            Change::Route { link, input, source } => {
                let source = source.map(|source| self.source(caller, source)).transpose()?;
                let found = self.playback.links.get_mut(&(caller.owner, link)).ok_or_else(|| no_link(link))?;
                found.route(input, source).map_err(|error| format!("link {link}: {error}"))?;
                self.pace.starting = true;
            }
            Change::MasterGain(gain) => {
                within("the master gain", [gain], GAINS)?;
                self.mixer.set_master_gain(gain)?;
                self.playback.master_gains.retain(|&(game, _)| game != caller.game);
                self.playback.master_gains.push((caller.game, gain));
            }
            Change::CloseLink { link } => {
                self.playback.links.remove(&(caller.owner, link)).ok_or_else(|| no_link(link))?;
            }
        }
        Ok(())
    }

    pub(super) fn ask_playback(&mut self, &Caller { owner, .. }: &Caller, question: Question) -> Outcome<Response> {
        match question {
            Question::LoadClip { clip, sound } => Ok(Response::later(
                move || load_clip(clip, sound),
                move |engine, loaded| {
                    engine.playback.clips.insert((owner, clip), loaded);
                    Ok(Answer::Done)
                },
            )),
            Question::OpenLink { link, memory, shape, layout, wet } => {
                let hrtf = self.mixer.settings().hrtf.clone();
                Ok(Response::later(
                    move || {
                        Ok(Link::open(&memory, shape, &layout, wet, hrtf)
                            .map_err(|error| format!("link {link}: {error}"))?)
                    },
                    move |engine, opened| {
                        let links = &mut engine.playback.links;
                        if links.len() == MOST_LINKS && !links.contains_key(&(owner, link)) {
                            return Err(
                                format!("link {link}: there are {MOST_LINKS} already, which is the limit").into()
                            );
                        }
                        links.insert((owner, link), opened);
                        Ok(Answer::Done)
                    },
                ))
            }
        }
    }

    pub(super) fn notify_playback(&mut self, notice: Notice) {
        match notice {
            Notice::Updated => {
                self.playback.links.values_mut().for_each(|link| publish(&mut link.mixer, self.simulation.snapshot()));
                self.playback.voices.report(&self.games);
                let released = self.playback.released.iter().copied();
                let finished: Vec<_> = released.filter(|&source| !self.is_playing(source)).collect();
                finished.into_iter().for_each(|source| self.remove_source(source));
                if self.mixer.is_busy() || self.playback.links.values().any(|link| link.mixer.is_busy()) {
                    self.pace.wake();
                }
            }
            Notice::SourceRemoved(source) => {
                self.silence(source);
                self.playback.released.remove(&source);
            }
            Notice::Disconnected(game) => {
                self.playback.clips.retain(|&(owner, _), _| owner != game);
                self.playback.links.retain(|&(owner, _), _| owner != game);
                self.playback.voices.forget(&mut self.mixer, game);
                self.playback.master_gains.retain(|&(other, _)| other != game);
                if let Some(&(_, gain)) = self.playback.master_gains.last() {
                    _ = self.mixer.set_master_gain(gain);
                }
            }
            _ => {}
        }
    }

    /// Starts the plays that are waiting, in far less time than an update takes. Sources that are new or have jumped
    /// get their paths first, and the others keep those that they have.
    pub(super) fn admit(&mut self) {
        let snapshot = self.simulation.admit();
        publish(&mut self.mixer, snapshot);
        self.playback.links.values_mut().for_each(|link| publish(&mut link.mixer, snapshot));
    }

    /// Whether a source has sound, for the output or for a link.
    pub fn is_playing(&self, source: SourceId) -> bool {
        self.mixer.is_playing(source) || self.playback.links.values().any(|link| link.mixer.is_playing(source))
    }

    fn silence(&mut self, source: SourceId) {
        self.mixer.stop(source);
        self.playback.links.values_mut().for_each(|link| link.mixer.stop(source));
    }
}

pub fn publish(mixer: &mut Mixer, snapshot: &Snapshot) {
    if let Err(error) = mixer.publish(snapshot) {
        tracing::debug!("{error}");
    }
}

fn load_clip(id: u32, sound: Sound) -> Outcome<[Arc<Clip>; 2]> {
    let given = |samples, channels, rate| {
        Clip::both_from_rate(samples, channels, rate).map_err(|error| format!("clip {id}: {error}"))
    };
    Ok(match sound {
        Sound::File(path) => Clip::load_both(path)?,
        Sound::Samples { rate, samples } => given(samples, 1, rate)?,
        Sound::Stereo { rate, samples } => given(samples, 2, rate)?,
        Sound::BuiltIn(name) => {
            sound::synthesise(&name).map(Arc::new).map(|clip| [clip.clone(), clip]).ok_or_else(|| {
                format!(
                    "no sound called {name:?} is built in; there are {}",
                    sound::synthesised_names().collect::<Vec<_>>().join(", ")
                )
            })?
        }
    })
}
