//! Clips, and what sources play.

use rustc_hash::FxHashMap;

use super::{Client, Pending};
use crate::protocol::playback::{Change, Question, Sound};
use crate::protocol::{self, Event};

impl Client {
    /// Gives a sound a number of the game's choice. A frame that plays it waits until it is loaded.
    pub fn load_clip(&mut self, clip: u32, sound: Sound) -> Pending<()> {
        self.order(protocol::Question::Playback(Question::LoadClip { clip, sound }))
    }

    /// Starts a clip on a source, over whatever else that plays. `gain` is a factor on the amplitude.
    pub fn play(&mut self, source: u32, clip: u32, gain: f32, looping: bool) {
        self.change(protocol::Change::Playback(Change::Play { source, clip, gain, looping }));
    }

    /// Fades out what a source plays.
    pub fn stop(&mut self, source: u32) {
        self.change(protocol::Change::Playback(Change::Stop { source }));
    }

    /// Removes a source once it has finished playing, unless it is placed again first. After [`Self::play`], this makes a one-shot.
    pub fn release_source(&mut self, source: u32) {
        self.change(protocol::Change::Playback(Change::ReleaseSource { source }));
    }

    /// Forgets a clip. Where it is playing, it plays on.
    pub fn remove_clip(&mut self, clip: u32) {
        self.change(protocol::Change::Playback(Change::RemoveClip { clip }));
    }
}

/// What is playing, for a new service to take up. It is kept away from the game's thread.
#[derive(Default)]
pub(super) struct Playing {
    /// By source.
    loops: FxHashMap<u32, Vec<Change>>,
}

impl Playing {
    /// Sees every change that the game makes, also while the service is lost.
    pub fn note(&mut self, change: &protocol::Change) {
        match change {
            protocol::Change::Playback(play @ Change::Play { source, looping: true, .. }) => {
                self.loops.entry(*source).or_default().push(play.clone());
            }
            protocol::Change::Playback(Change::Stop { source } | Change::ReleaseSource { source })
            | protocol::Change::RemoveSource { source } => drop(self.loops.remove(source)),
            _ => {}
        }
    }

    /// Sees every event, before the game does.
    pub fn hear(&mut self, _event: &Event) {}

    /// What makes a new service play the same, once it has the clips and the sources.
    pub fn replay(&mut self) -> Vec<protocol::Change> {
        self.loops.values().flatten().cloned().map(protocol::Change::Playback).collect()
    }
}
