//! The simulation thread's half: keeps track of voices and plays, and does all the allocating and fitting.
//!
//! A source has a voice only while something that it played can still be heard, so idle sources cost nothing. When it
//! jumps or is removed, its voice is cut loose with its last targets, and sounds out what was already emitted.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use glam::{Quat, Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::fitter::{Fitted, Fitter};
use super::link::{Counters, Event, Parameters, Route, Spent};
use super::overload::{Claim, Detail, share_out};
use super::play::{Changes, Control, Handle, Outlet, Play, Progress, Signal, Start, checked_bearing, checked_gain};
use super::playing::Playing;
use super::slot::{Running, Slot};
use super::voice::Voice;
use super::{MAX_ON_HEAD, MAX_OVERLAP, RenderError, Settings, Statistics};
use crate::protocol::playback::Bearing;
use crate::snapshot::{Snapshot, SourceId};
use crate::sound::Clip;
use crate::units::decibels;

/// Controls a [`Renderer`](super::Renderer) from another thread.
pub struct Mixer {
    settings: Settings,
    parameters: triple_buffer::Input<Parameters>,
    events: rtrb::Producer<(u64, Event)>,
    spent: rtrb::Consumer<Spent>,
    counters: Arc<Counters>,
    fitter: Fitter,
    slots: Vec<Slot>,
    fitted: Vec<Fitted>,
    free: Vec<usize>,
    by_source: FxHashMap<SourceId, usize>,
    /// The slot whose plays go straight to the output.
    music: Option<usize>,
    /// The slots that have a play on the head, and their directions.
    on_head: FxHashMap<usize, Vec3>,
    master_gain: f32,
    /// The slot of each play that has a handle.
    by_play: FxHashMap<u64, usize>,
    /// By play: what waits for the next publish.
    changes: FxHashMap<u64, Changes>,
    /// How many changes the renderer has yet to hand back.
    changes_sent: usize,
    claims: Vec<Claim>,
    /// What the last publish left out.
    shortfall: Statistics,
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
        spent: rtrb::Consumer<Spent>,
        counters: Arc<Counters>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            parameters,
            events,
            spent,
            counters,
            fitter: Fitter::new(settings),
            slots: Vec::new(),
            fitted: Vec::new(),
            free: Vec::new(),
            by_source: FxHashMap::default(),
            music: None,
            on_head: FxHashMap::default(),
            master_gain: 1.0,
            by_play: FxHashMap::default(),
            changes: FxHashMap::default(),
            changes_sent: 0,
            claims: Vec::new(),
            shortfall: Statistics::default(),
            plays: 0,
            next_id: 0,
            serial: 1,
        }
    }

    /// What it was made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Starts a clip on a source with the next [`Self::publish`], over whatever else that plays.
    pub fn play(&mut self, source: SourceId, clip: Arc<Clip>, play: Play) -> Result<(), RenderError> {
        self.play_at(0, source, clip, play)
    }

    /// Like [`Self::play`], but it waits for a frame, counted from the renderer's first, unless that has passed.
    pub fn play_at(&mut self, frame: u64, source: SourceId, clip: Arc<Clip>, play: Play) -> Result<(), RenderError> {
        self.add(Outlet::Source(source), Signal::Clip(clip), play, Start::At(frame), None).map(drop)
    }

    /// Starts a play that can be changed and followed.
    pub fn start(&mut self, outlet: Outlet, signal: Signal, play: Play, start: Start) -> Result<Handle, RenderError> {
        let progress = Arc::new(Progress { position: (play.offset as u64).into(), finished: false.into() });
        let id = self.add(outlet, signal, play, start, Some(progress.clone()))?;
        Ok(Handle { id, progress })
    }

    fn add(
        &mut self,
        outlet: Outlet,
        signal: Signal,
        play: Play,
        start: Start,
        progress: Option<Arc<Progress>>,
    ) -> Result<u64, RenderError> {
        let gain = checked_gain(play.gain)?;
        self.reclaim();
        if self.plays == self.settings.plays() {
            return Err(RenderError::TooManyPlays(self.plays));
        }
        let index = self.slot_for(outlet)?;
        let (slot, id) = (&mut self.slots[index], self.next_id);
        if slot.sent + slot.waiting.len() == MAX_OVERLAP {
            return Err(slot.source.map_or(RenderError::TooMuchMusic, RenderError::TooMuchOverlap));
        }
        if progress.is_some() {
            self.by_play.insert(id, index);
        }
        (slot.loudest, slot.live) = (slot.loudest.max(gain.abs()), slot.live || signal.length().is_none());
        slot.running.push(Running { id, signal: signal.clone(), progress: progress.clone(), gain, paused: false });
        slot.waiting.push(Playing::new(id, signal, play, start, progress));
        (self.next_id, self.plays) = (id + 1, self.plays + 1);
        Ok(id)
    }

    /// Changes a play with the next [`Self::publish`], where its source is. One that has finished stays so.
    pub fn control(&mut self, handle: &Handle, control: Control) -> Result<(), RenderError> {
        let changes = Changes::of(control)?;
        let Some(slot) = self.by_play.get(&handle.id).map(|&index| &mut self.slots[index]) else { return Ok(()) };
        if let Some(play) = slot.running.iter_mut().find(|play| play.id == handle.id) {
            play.gain = changes.gain.map_or(play.gain, |(gain, _)| gain);
            play.paused = changes.paused.unwrap_or(play.paused);
            slot.loudest = slot.loudest.max(play.gain.abs());
            self.changes.entry(handle.id).or_default().add(changes);
        }
        Ok(())
    }

    /// Moves a play on [`Outlet::Head`] with the next [`Self::publish`].
    pub fn set_bearing(&mut self, handle: &Handle, bearing: Bearing) -> Result<(), RenderError> {
        let direction = checked_bearing(bearing)?;
        if let Some(index) = self.by_play.get(&handle.id) {
            *self.on_head.get_mut(index).ok_or(RenderError::NotOnHead)? = direction;
        }
        Ok(())
    }

    /// Sets a factor on the whole output's amplitude, before the limiter, with the next [`Self::publish`].
    pub fn set_master_gain(&mut self, gain: f32) -> Result<(), RenderError> {
        checked_gain(gain).map(|gain| self.master_gain = gain)
    }

    /// Fades out all that a source plays, from the next [`Self::publish`]. What it has emitted is still heard.
    pub fn stop(&mut self, source: SourceId) {
        if let Some(&index) = self.by_source.get(&source) {
            self.slots[index].running.iter().for_each(|play| _ = self.by_play.remove(&play.id));
            self.plays -= self.slots[index].stop();
            self.free_if_idle(index);
        }
    }

    /// Whether a source has a clip that is waiting, playing or still on its way to the listener, as of the last
    /// publish or play. The arrivals and reverberation of other sources aren't used.
    pub fn is_playing(&self, source: SourceId) -> bool {
        self.by_source.contains_key(&source)
    }

    /// Whether a play still takes controls: it hasn't been heard to its end, nor stopped with its source.
    pub fn is_running(&self, handle: &Handle) -> bool {
        self.by_play.contains_key(&handle.id)
    }

    /// Whether any play is waiting, playing or on its way, music included.
    pub fn is_busy(&self) -> bool {
        self.plays > 0
    }

    /// How much of a playing source the budget let the last publish keep.
    pub fn detail(&self, source: SourceId) -> Option<Detail> {
        self.by_source.get(&source).map(|&index| self.slots[index].detail)
    }

    /// Hands the renderer a snapshot, with the plays and stops since the last. A source that the snapshot lacks is
    /// stopped. It never waits: if the renderer hasn't taken the last snapshot, this one replaces it.
    ///
    /// An error names the first thing that was left out. All the rest has been published.
    pub fn publish(&mut self, snapshot: &Snapshot) -> Result<(), RenderError> {
        self.reclaim();
        let mut result = Ok(());
        self.fitter.begin(&snapshot.doors, self.counters.blocks.load(Relaxed), self.by_source.len());
        for heard in &snapshot.sources {
            let Some(mut index) = self.by_source.get(&heard.source).copied() else { continue };
            if self.slots[index].seen == self.serial {
                result = result.and(Err(RenderError::Repeated(heard.source)));
                continue;
            }
            if self.slots[index].epoch.is_some_and(|epoch| epoch != heard.epoch) {
                index = self.jump(index, heard.source);
            }
            let slot = &mut self.slots[index];
            (slot.epoch, slot.seen) = (Some(heard.epoch), self.serial);
            result = result.and(self.fitter.update(index, &mut self.fitted[index], heard, slot));
        }
        for (&index, &direction) in &self.on_head {
            result = result.and(self.fitter.point(index, &mut self.fitted[index], direction, &self.slots[index]));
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
        self.send_changes();
        let work = self.keep_to_budget();

        let orientation = Vec4::from(snapshot.orientation).try_normalize().map(Quat::from_vec4);
        let parameters = self.parameters.input_buffer_mut();
        (parameters.serial, parameters.work, parameters.master_gain) = (self.serial, work, self.master_gain);
        (parameters.imposters, parameters.doors) = (self.fitter.imposters.directions, self.fitter.seats.weights);
        parameters.to_head = orientation.unwrap_or_default().conjugate();
        parameters.voices.resize_with(self.slots.len(), Default::default);
        for ((copy, fitted), slot) in parameters.voices.iter_mut().zip(&self.fitted).zip(&self.slots) {
            if slot.in_use {
                fitted.copy_to(copy, slot.detail);
            }
        }
        parameters.audible.clear();
        parameters.audible.extend(parameters.voices.iter().map(|copy| !copy.taps.is_empty() || !copy.send.is_silent()));
        self.parameters.publish();
        self.serial += 1;
        result.and(orientation.map(drop).ok_or(RenderError::Orientation))
    }

    /// What the renderer did in its last block, and what the last publish left out.
    pub fn statistics(&self) -> Statistics {
        Statistics {
            voices: self.counters.voices.load(Relaxed),
            taps: self.counters.taps.load(Relaxed),
            blocks: self.counters.blocks.load(Relaxed),
            ..self.shortfall
        }
    }

    /// The directions that reverberation is played from, in the level's axes.
    pub fn imposters(&self) -> impl Iterator<Item = Vec3> {
        self.fitter.imposters.in_use()
    }

    /// Gives each voice its detail, and returns what all will cost.
    fn keep_to_budget(&mut self) -> usize {
        let budget = self.settings.budget.min(self.counters.affordable.load(Relaxed));
        self.claims.clear();
        self.shortfall = Statistics::default();
        for (index, (slot, fitted)) in self.slots.iter_mut().zip(&self.fitted).enumerate() {
            let (had, power) = (std::mem::take(&mut slot.detail), slot.power());
            if slot.source.is_some() && fitted.energy() == 0.0 {
                self.shortfall.inaudible += 1;
            } else if slot.source.is_some() && power > 0.0 {
                let costs = [Detail::Reduced, Detail::Full].map(|detail| detail.cost(&fitted.targets));
                self.claims.push(Claim { slot: index, strength: power * fitted.energy(), costs, detail: had });
            } else if slot.in_use {
                // What is sounding out, or has just been paused, mustn't come back.
                slot.detail = had;
            }
        }
        let wanted = self.claims.iter().map(|claim| claim.costs[1]).sum();
        if wanted <= budget {
            return wanted;
        }
        for claim in &mut self.claims {
            claim.strength = decibels(claim.strength) + self.fitted[claim.slot].priority;
        }
        share_out(&mut self.claims, budget);
        self.claims.iter().for_each(|claim| self.slots[claim.slot].detail = claim.detail);
        let count = |detail| self.claims.iter().filter(|claim| claim.detail == detail).count();
        (self.shortfall.reduced, self.shortfall.dropped) = (count(Detail::Reduced), count(Detail::Silent));
        self.claims.iter().map(|claim| claim.detail.cost(&self.fitted[claim.slot].targets)).sum()
    }

    /// The slot that an outlet's next play goes in.
    fn slot_for(&mut self, outlet: Outlet) -> Result<usize, RenderError> {
        let found = match outlet {
            Outlet::Source(source) => match self.by_source.get(&source) {
                None if self.by_source.len() < self.settings.max_voices => self.open(Some(source), Route::Level),
                known => known.copied(),
            },
            Outlet::Head(_) if self.on_head.len() == MAX_ON_HEAD => return Err(RenderError::TooManyOnHead),
            Outlet::Head(bearing) => {
                let direction = checked_bearing(bearing)?;
                self.open(None, Route::Head).inspect(|&index| _ = self.on_head.insert(index, direction))
            }
            Outlet::Music => {
                self.music = self.music.or_else(|| self.open(None, Route::Music));
                self.music
            }
        };
        found.ok_or(RenderError::TooManyVoices(self.settings.max_voices))
    }

    /// Takes a slot, if there is one.
    fn open(&mut self, source: Option<SourceId>, route: Route) -> Option<usize> {
        if self.free.is_empty() && self.slots.len() < self.settings.slots() {
            self.free.push(self.slots.len());
            self.slots.push(Slot::default());
            self.fitted.push(Fitted::default());
            self.send(Event::Grow(Box::new(Voice::new())));
        }
        let index = self.free.pop()?;
        self.slots[index] = Slot { source, route, in_use: true, ..Slot::default() };
        self.fitted[index].clear();
        self.by_source.extend(source.map(|source| (source, index)));
        Some(index)
    }

    /// Moves a source to a new slot, so that what it emitted before the jump is heard as from the old place, and
    /// what it emits now as from the new. Without room for that, its taps and send cross-fade in the old slot.
    fn jump(&mut self, from: usize, source: SourceId) -> usize {
        let old = &self.slots[from];
        let resumed = old.running.len() - old.waiting.len();
        let room = old.sent > 0 && self.plays + resumed <= self.settings.plays();
        let Some(to) = room.then(|| self.open(Some(source), Route::Level)).flatten() else { return from };
        let old = &mut self.slots[from];
        let (running, waiting) = (std::mem::take(&mut old.running), std::mem::take(&mut old.waiting));
        let (loudest, live) = (old.loudest, old.live);
        (old.source, old.stopping) = (None, true);
        for Running { id, signal, progress, .. } in running[..resumed].iter().cloned() {
            let play = Playing::new(id, signal, Play::default(), Start::After(0), progress);
            self.send(Event::Resume { slot: to, from, play });
        }
        self.by_play.extend(running.iter().filter(|play| play.progress.is_some()).map(|play| (play.id, to)));
        let new = &mut self.slots[to];
        (new.sent, new.running, new.waiting, new.loudest, new.live) = (resumed, running, waiting, loudest, live);
        self.plays += resumed;
        to
    }

    fn send_events(&mut self, index: usize) {
        if std::mem::take(&mut self.slots[index].stopping) {
            self.send(Event::Stop(index));
        }
        for play in std::mem::take(&mut self.slots[index].waiting) {
            self.slots[index].sent += 1;
            self.send(Event::Play { slot: index, play, route: self.slots[index].route });
        }
        self.free_if_idle(index);
    }

    /// Those that a stalled renderer has no room for wait, and go with later ones.
    fn send_changes(&mut self) {
        let room = self.settings.plays() - self.changes_sent;
        for (id, changes) in self.changes.extract_if(|_, _| true).take(room).collect::<Vec<_>>() {
            if let Some(&slot) = self.by_play.get(&id) {
                self.changes_sent += 1;
                self.send(Event::Change { slot, id, changes: changes.into() });
            }
        }
    }

    fn send(&mut self, event: Event) {
        let sent = self.events.push((self.serial, event));
        debug_assert!(sent.is_ok(), "the ring has room for every slot, and a start, a change and a stop of every play");
    }

    /// Takes back the plays that have ended.
    fn reclaim(&mut self) {
        while let Ok(spent) = self.spent.pop() {
            let Spent::Play(index, play) = spent else {
                self.changes_sent -= 1;
                continue;
            };
            if self.by_play.get(&play.id) == Some(&index) {
                self.by_play.remove(&play.id);
            }
            if let Some(progress) = play.progress.as_ref().filter(|_| play.steered) {
                progress.finished.store(true, Relaxed);
            }
            self.slots[index].running.retain(|running| running.id != play.id);
            self.slots[index].sent -= 1;
            self.plays -= 1;
            self.free_if_idle(index);
        }
    }

    fn free_if_idle(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        if slot.in_use && slot.sent == 0 && slot.waiting.is_empty() {
            (slot.in_use, slot.stopping) = (false, false);
            if let Some(source) = slot.source.take() {
                self.by_source.remove(&source);
            }
            self.music = self.music.filter(|&music| music != index);
            self.on_head.remove(&index);
            self.free.push(index);
        }
    }
}
