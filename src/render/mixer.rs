//! The simulation thread's half: keeps track of voices and plays, and does all the allocating and fitting.
//!
//! A source has a voice only while something that it played can still be heard, so idle sources cost nothing. When it
//! jumps or is removed, its voice is cut loose with its last targets, and sounds out what was already emitted.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use glam::{Quat, Vec4};
use rustc_hash::FxHashMap;

use super::dry::Playing;
use super::fitter::{Fitted, Fitter};
use super::link::{Counters, Event, Finished, Parameters};
use super::voice::Voice;
use super::{MAX_GAIN, MAX_OVERLAP, Play, RenderError, Settings, Statistics};
use crate::snapshot::{Snapshot, SourceId};
use crate::sound::Clip;

/// What the mixer knows of a voice.
#[derive(Default)]
struct Slot {
    /// None if it is free, or sounding out.
    source: Option<SourceId>,
    /// None until a snapshot has had its source.
    epoch: Option<u32>,
    /// The serial of the last snapshot that had its source.
    seen: u64,
    /// How many plays the renderer has yet to hand back.
    sent: usize,
    /// Those of them that haven't been stopped.
    running: Vec<(u64, Arc<Clip>)>,
    /// Plays that wait for the next publish.
    waiting: Vec<Playing>,
    /// Whether a stop waits for the next publish.
    stopping: bool,
    in_use: bool,
}

/// Controls a [`Renderer`](super::Renderer) from another thread.
pub struct Mixer {
    settings: Settings,
    parameters: triple_buffer::Input<Parameters>,
    events: rtrb::Producer<(u64, Event)>,
    finished: rtrb::Consumer<Finished>,
    counters: Arc<Counters>,
    fitter: Fitter,
    slots: Vec<Slot>,
    fitted: Vec<Fitted>,
    free: Vec<usize>,
    by_source: FxHashMap<SourceId, usize>,
    /// How many plays are waiting or sent.
    plays: usize,
    next_id: u64,
    /// Of the next publish.
    serial: u64,
}

impl Mixer {
    pub(super) fn new(
        settings: &Settings,
        parameters: triple_buffer::Input<Parameters>,
        events: rtrb::Producer<(u64, Event)>,
        finished: rtrb::Consumer<Finished>,
        counters: Arc<Counters>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            parameters,
            events,
            finished,
            counters,
            fitter: Fitter::new(settings.layout),
            slots: Vec::new(),
            fitted: Vec::new(),
            free: Vec::new(),
            by_source: FxHashMap::default(),
            plays: 0,
            next_id: 0,
            serial: 1,
        }
    }

    /// Starts a clip on a source with the next [`Self::publish`], over whatever else that plays.
    pub fn play(&mut self, source: SourceId, clip: Arc<Clip>, play: Play) -> Result<(), RenderError> {
        self.play_at(0, source, clip, play)
    }

    /// Like [`Self::play`], but it waits for a frame, counted from the renderer's first, unless that has passed.
    pub fn play_at(&mut self, frame: u64, source: SourceId, clip: Arc<Clip>, play: Play) -> Result<(), RenderError> {
        if !(-MAX_GAIN..=MAX_GAIN).contains(&play.gain) {
            return Err(RenderError::Gain(play.gain));
        }
        self.reclaim();
        if self.plays == self.settings.plays() {
            return Err(RenderError::TooManyPlays(self.plays));
        }
        let index = match self.by_source.get(&source) {
            Some(&index) => index,
            None => {
                let room = self.by_source.len() < self.settings.max_voices;
                room.then(|| self.open(source)).flatten().ok_or(RenderError::TooManyVoices(self.settings.max_voices))?
            }
        };
        let slot = &mut self.slots[index];
        if slot.sent + slot.waiting.len() == MAX_OVERLAP {
            return Err(RenderError::TooMuchOverlap(source));
        }
        let mut playing = Playing::new(self.next_id, clip, play);
        // Far more than a lifetime, and far from overflowing.
        playing.due = frame.min(1 << 56) as i64;
        slot.waiting.push(playing);
        (self.next_id, self.plays) = (self.next_id + 1, self.plays + 1);
        Ok(())
    }

    /// Fades out all that a source plays, from the next [`Self::publish`]. What it has emitted is still heard.
    pub fn stop(&mut self, source: SourceId) {
        if let Some(&index) = self.by_source.get(&source) {
            let slot = &mut self.slots[index];
            self.plays -= slot.waiting.drain(..).len();
            slot.stopping = true;
            self.free_if_idle(index);
        }
    }

    /// Whether a source has a clip that is waiting, playing or still on its way to the listener, as of the last
    /// publish or play. The arrivals and reverberation of other sources aren't used.
    pub fn is_playing(&self, source: SourceId) -> bool {
        self.by_source.contains_key(&source)
    }

    /// Hands the renderer a snapshot, with the plays and stops since the last. A source that the snapshot lacks is
    /// stopped. It never waits: if the renderer hasn't taken the last snapshot, this one replaces it.
    ///
    /// An error names the first thing that was left out. All the rest has been published.
    pub fn publish(&mut self, snapshot: &Snapshot) -> Result<(), RenderError> {
        self.reclaim();
        let mut result = Ok(());
        for heard in &snapshot.sources {
            let Some(mut index) = self.by_source.get(&heard.source).copied() else { continue };
            if self.slots[index].seen == self.serial {
                result = result.and(Err(RenderError::Repeated(heard.source)));
                continue;
            }
            if self.slots[index].epoch.is_some_and(|epoch| epoch != heard.epoch) {
                index = self.jump(index, heard.source);
            }
            (self.slots[index].epoch, self.slots[index].seen) = (Some(heard.epoch), self.serial);
            result = result.and(self.fitter.update(index, &mut self.fitted[index], heard));
        }
        self.fitter.finish(&mut self.fitted);
        for index in 0..self.slots.len() {
            if let Some(source) = self.slots[index].source.filter(|_| self.slots[index].seen != self.serial) {
                self.stop(source);
                self.by_source.remove(&source);
                self.slots[index].source = None;
            }
            self.send_events(index);
        }

        let orientation = Vec4::from(snapshot.orientation).try_normalize().map(Quat::from_vec4);
        let parameters = self.parameters.input_buffer_mut();
        (parameters.serial, parameters.imposters) = (self.serial, self.fitter.imposters.directions);
        parameters.to_head = orientation.unwrap_or_default().conjugate();
        parameters.voices.resize_with(self.slots.len(), Default::default);
        for ((copy, fitted), slot) in parameters.voices.iter_mut().zip(&self.fitted).zip(&self.slots) {
            if slot.in_use {
                copy.taps.clone_from(&fitted.targets.taps);
                copy.lead = fitted.targets.lead;
                if copy.send.version != fitted.targets.send.version {
                    copy.send = fitted.targets.send;
                }
            }
        }
        self.parameters.publish();
        self.serial += 1;
        result.and(orientation.map(drop).ok_or(RenderError::Orientation))
    }

    /// What the renderer did in its last block.
    pub fn statistics(&self) -> Statistics {
        Statistics {
            voices: self.counters.voices.load(Relaxed),
            taps: self.counters.taps.load(Relaxed),
            blocks: self.counters.blocks.load(Relaxed),
        }
    }

    /// Gives a source a slot, if there is one.
    fn open(&mut self, source: SourceId) -> Option<usize> {
        if self.free.is_empty() && self.slots.len() < self.settings.slots() {
            self.free.push(self.slots.len());
            self.slots.push(Slot::default());
            self.fitted.push(Fitted::default());
            self.send(Event::Grow(Box::new(Voice::new())));
        }
        let index = self.free.pop()?;
        let slot = &mut self.slots[index];
        (slot.source, slot.epoch, slot.seen, slot.stopping, slot.in_use) = (Some(source), None, 0, false, true);
        self.fitted[index].clear();
        self.by_source.insert(source, index);
        Some(index)
    }

    /// Moves a source to a new slot, so that what it emitted before the jump is heard as from the old place, and
    /// what it emits now as from the new. Without room for that, its taps and send cross-fade in the old slot.
    fn jump(&mut self, from: usize, source: SourceId) -> usize {
        let old = &self.slots[from];
        let resumed = if old.stopping { 0 } else { old.running.len() };
        let room = old.sent > 0 && self.plays + resumed <= self.settings.plays();
        let Some(to) = room.then(|| self.open(source)).flatten() else { return from };
        let old = &mut self.slots[from];
        let (running, waiting) = (old.running[..resumed].to_vec(), std::mem::take(&mut old.waiting));
        (old.source, old.stopping) = (None, true);
        for (id, clip) in &running {
            self.send(Event::Resume { slot: to, from, id: *id, clip: clip.clone() });
        }
        let new = &mut self.slots[to];
        (new.sent, new.running, new.waiting) = (resumed, running, waiting);
        self.plays += resumed;
        to
    }

    fn send_events(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        if std::mem::take(&mut slot.stopping) && slot.running.drain(..).len() > 0 {
            self.send(Event::Stop(index));
        }
        for play in std::mem::take(&mut self.slots[index].waiting) {
            self.slots[index].sent += 1;
            self.slots[index].running.push((play.id, play.clip.clone()));
            self.send(Event::Play(index, play));
        }
        self.free_if_idle(index);
    }

    fn send(&mut self, event: Event) {
        let sent = self.events.push((self.serial, event));
        debug_assert!(sent.is_ok(), "the ring has room for every slot, and a start and a stop of every play");
    }

    /// Takes back the plays that have ended.
    fn reclaim(&mut self) {
        while let Ok(Finished { slot, id, .. }) = self.finished.pop() {
            self.slots[slot].running.retain(|(running, _)| *running != id);
            self.slots[slot].sent -= 1;
            self.plays -= 1;
            self.free_if_idle(slot);
        }
    }

    fn free_if_idle(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        if slot.in_use && slot.sent == 0 && slot.waiting.is_empty() {
            slot.in_use = false;
            if let Some(source) = slot.source.take() {
                self.by_source.remove(&source);
            }
            self.free.push(index);
        }
    }
}
