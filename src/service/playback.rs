//! Clips, and what sources play.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use crate::protocol::playback::{Change, Question, Sound};
use crate::protocol::{Answer, GameId};
use crate::render::Play;
use crate::snapshot::SourceId;
use crate::sound::{self, Clip};

#[derive(Default)]
pub struct Playback {
    /// Each to play once, and to loop.
    clips: FxHashMap<(GameId, u32), [Arc<Clip>; 2]>,
    /// Sources that go when they have finished playing.
    released: FxHashSet<SourceId>,
}

impl Playback {
    /// A source has been made or moved.
    pub fn placed(&mut self, source: SourceId) {
        self.released.remove(&source);
    }
}

impl Engine {
    pub(super) fn change_playback(&mut self, caller: &Caller, change: Change) -> Outcome {
        let no_clip = |clip: u32| format!("there is no clip {clip}");
        match change {
            Change::Play { source, clip, gain, looping } => {
                let clip = self.playback.clips.get(&(caller.owner, clip)).ok_or_else(|| no_clip(clip))?;
                let play = Play { gain, looping, ..Play::default() };
                self.mixer.play(self.source(caller, source)?, clip[usize::from(looping)].clone(), play)?;
            }
            Change::Stop { source } => self.mixer.stop(self.source(caller, source)?),
            Change::ReleaseSource { source } => drop(self.playback.released.insert(self.source(caller, source)?)),
            Change::RemoveClip { clip } => {
                self.playback.clips.remove(&(caller.owner, clip)).ok_or_else(|| no_clip(clip))?;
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
        }
    }

    pub(super) fn notify_playback(&mut self, notice: Notice) {
        match notice {
            Notice::Updated => {
                let released = self.playback.released.iter().copied();
                let finished: Vec<_> = released.filter(|&source| !self.mixer.is_playing(source)).collect();
                finished.into_iter().for_each(|source| self.remove_source(source));
            }
            Notice::SourceRemoved(source) => {
                self.mixer.stop(source);
                self.playback.released.remove(&source);
            }
            Notice::Disconnected(game) => self.playback.clips.retain(|&(owner, _), _| owner != game),
            _ => {}
        }
    }
}

fn load_clip(id: u32, sound: Sound) -> Outcome<[Arc<Clip>; 2]> {
    Ok(match sound {
        Sound::File(path) => Clip::load_both(path)?,
        Sound::Samples { rate, samples } => {
            Clip::both_from_rate(samples, rate).map_err(|error| format!("clip {id}: {error}"))?
        }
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
