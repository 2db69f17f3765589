//! What the mixer knows of a voice.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::link::Route;
use super::overload::Detail;
use super::play::{Progress, Signal};
use super::playing::Playing;
use crate::snapshot::SourceId;

/// A play that hasn't been stopped with its source, nor heard to its end.
#[derive(Clone)]
pub(super) struct Running {
    pub id: u64,
    pub signal: Signal,
    pub progress: Option<Arc<Progress>>,
    pub gain: f32,
    pub paused: bool,
}

#[derive(Default)]
pub(super) struct Slot {
    /// None if it is free, sounding out, or bypasses propagation.
    pub source: Option<SourceId>,
    pub route: Route,
    /// None until a snapshot has had its source.
    pub epoch: Option<u32>,
    /// The serial of the last snapshot that had its source.
    pub seen: u64,
    /// How many plays the renderer has yet to hand back.
    pub sent: usize,
    /// Those that are waiting too.
    pub running: Vec<Running>,
    /// Plays that wait for the next publish.
    #[expect(clippy::vec_box, reason = "each goes to the audio thread as it is")]
    pub waiting: Vec<Box<Playing>>,
    /// Whether a stop waits for the next publish.
    pub stopping: bool,
    pub in_use: bool,
    /// The largest gain that a play has had. Sound at that gain may still be on its way.
    pub loudest: f32,
    /// Whether it has had a stream, whose future can't be read.
    pub live: bool,
    /// What the budget gave it.
    pub detail: Detail,
}

impl Slot {
    /// The sum of the squares of the gains that its plays have now.
    pub fn power(&self) -> f32 {
        self.running.iter().filter(|play| !play.paused).map(|play| play.gain * play.gain).sum()
    }

    /// Stops all its plays. Returns how many of them had never been sent.
    pub fn stop(&mut self) -> usize {
        self.stopping |= self.running.drain(..).len() > self.waiting.len();
        for progress in self.waiting.iter().filter_map(|play| play.progress.as_ref()) {
            progress.finished.store(true, Relaxed);
        }
        self.waiting.drain(..).len()
    }
}
