//! The audio thread's half: takes what the mixer published, and renders blocks.

use std::slice::from_ref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{Level, Simd, dispatch};
use glam::Quat;

use super::binaural::Decoder;
use super::fader::Fader;
use super::lanes::{LANES, Lanes};
use super::late::Late;
use super::layout::Layout;
use super::limiter::Limiter;
use super::link::{Counters, Event, Parameters, Route, Spent};
use super::music::Music;
use super::overload::Governor;
use super::play::Start;
use super::playing::NEVER;
use super::taps::{Mix, Taps};
use super::voice::Voice;
use super::{BLOCK, CROWD, MAX_OVERLAP, Settings};
use crate::memory::prefetch;

/// A voice takes a new send in one block of this many, in turn, and in a crowd half as often. Its cross-fade costs a
/// second send.
const SEND_TURNS: usize = 4;
/// The share of the way that the head turns toward its new orientation in a block. It lags by 8 ms.
const HEAD_SMOOTHING: f32 = 0.4;
/// A voice with nothing to render is visited in one block of this many (43 ms), to report its place and its end.
const DOZING_TURNS: usize = 8;
/// The latest frame that a play can be put off to: far more than a lifetime, and far from overflowing.
const LATEST_START: u64 = 1 << 56;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It has no plays.
    Idle,
    Awake,
    /// It had nothing to render at its last visit, and has had no event since.
    Dozing,
}

/// Makes the samples. It never allocates, frees, locks or waits, so it can run in a sound card's callback.
pub struct Renderer {
    layout: Layout,
    simd: Level,
    parameters: triple_buffer::Output<Parameters>,
    events: rtrb::Consumer<(u64, Event)>,
    spent: rtrb::Producer<Spent>,
    counters: Arc<Counters>,
    governor: Governor,
    /// By slot. The mixer allocates each when it first needs it.
    #[expect(clippy::vec_box)]
    voices: Vec<Box<Voice>>,
    /// The slots that have plays.
    active: Vec<usize>,
    /// Those of them that this block sees to.
    visits: Vec<usize>,
    states: Vec<State>,
    taps: Box<Taps>,
    late: Box<Late>,
    mix: Box<Mix>,
    decoder: Option<Box<Decoder>>,
    music: Music,
    fader: Fader,
    limiter: Option<Limiter>,
    to_head: Quat,
    /// The time of the next block, in frames.
    now: i64,
    block: Vec<f32>,
    /// How many of the block's samples have been handed out.
    taken: usize,
}

impl Renderer {
    pub(super) fn new(
        settings: &Settings,
        parameters: triple_buffer::Output<Parameters>,
        events: rtrb::Consumer<(u64, Event)>,
        spent: rtrb::Producer<Spent>,
        counters: Arc<Counters>,
    ) -> Self {
        let layout = settings.layout;
        let decoder = || (layout == Layout::Binaural).then(|| Box::new(Decoder::new(settings.hrtf.clone())));
        let (late, decoder) = rayon::join(|| Box::new(Late::new(layout)), decoder);
        std::sync::LazyLock::force(&super::pitch::SINC);
        Self {
            layout,
            simd: Level::new(),
            parameters,
            events,
            spent,
            counters,
            governor: Governor::new(),
            voices: Vec::with_capacity(settings.slots()),
            active: Vec::with_capacity(settings.slots()),
            visits: Vec::with_capacity(settings.slots()),
            states: vec![State::Idle; settings.slots()],
            taps: Box::new(Taps::new(layout)),
            late,
            mix: bytemuck::zeroed_box(),
            decoder,
            music: Music::new(layout),
            fader: Fader::new(),
            limiter: settings.limiter.then(|| Limiter::new(layout.channels())),
            to_head: Quat::IDENTITY,
            now: 0,
            block: vec![0.0; BLOCK * layout.channels()],
            taken: BLOCK * layout.channels(),
        }
    }

    /// What the channels are.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Samples to a frame.
    pub fn channels(&self) -> usize {
        self.layout.channels()
    }

    /// Fills `out` with the next interleaved samples. They don't depend on how they are divided among calls.
    /// What has been published takes effect with the next [`BLOCK`].
    pub fn process(&mut self, mut out: &mut [f32]) {
        while !out.is_empty() {
            if self.taken == self.block.len() {
                self.render_block();
                self.taken = 0;
            }
            let (filled, rest) = out.split_at_mut(out.len().min(self.block.len() - self.taken));
            filled.copy_from_slice(&self.block[self.taken..][..filled.len()]);
            self.taken += filled.len();
            out = rest;
        }
    }

    /// Tells it the time that about a block took, over the time that it lasts. If that stays over 0.8, later
    /// publishes give the least important voices less detail. A renderer that is never told renders everything.
    pub fn note_load(&mut self, load: f32) {
        let budget = self.governor.note(load, self.parameters.output_buffer().work);
        self.counters.affordable.store(budget, Relaxed);
    }

    fn render_block(&mut self) {
        let was_idle = self.active.is_empty();
        let fresh = self.parameters.update();
        self.take_events();
        let to_head = self.parameters.output_buffer().to_head;
        // With nothing sounding there is nothing to glide.
        let at_rest = was_idle && self.block.iter().all(|&sample| sample == 0.0);
        let there = at_rest || self.to_head.abs_diff_eq(to_head, 1e-5);
        self.to_head = if there { to_head } else { self.to_head.lerp(to_head, HEAD_SMOOTHING) };

        dispatch!(self.simd, simd => self.mix_block(simd, fresh));
        self.fader.fade(&mut self.block, self.layout.channels(), self.parameters.output_buffer().master_gain);
        // Only samples near the largest float can overflow.
        self.block.iter_mut().for_each(|sample| *sample = if sample.is_finite() { *sample } else { 0.0 });
        if let Some(limiter) = &mut self.limiter {
            limiter.limit(&mut self.block);
        }
        self.now += BLOCK as i64;
        self.counters.blocks.fetch_add(1, Relaxed);
    }

    /// Acts on the events that belong to the parameters in hand, and leaves later ones.
    fn take_events(&mut self) {
        let serial = self.parameters.output_buffer().serial;
        while self.events.peek().is_ok_and(|(stamp, _)| *stamp <= serial) {
            let Ok((_, event)) = self.events.pop() else { break };
            match event {
                Event::Grow(voice) => self.voices.push(voice),
                Event::Play { slot, mut play, route } => {
                    let wait = match play.start {
                        Start::After(frames) => frames.min(LATEST_START) as i64,
                        Start::At(frame) => (frame.min(LATEST_START) as i64 - self.now).max(0),
                    };
                    play.schedule(self.wake(slot, route) + wait);
                    self.voices[slot].add(play);
                }
                Event::Resume { slot, from, mut play } => {
                    let (cut, present) = (self.present(from), self.wake(slot, Route::Level));
                    match self.voices[from].dry.0.iter_mut().find(|old| old.id == play.id) {
                        Some(old) => play.take_over(old, cut),
                        None => (play.end, play.steered) = (-NEVER, false),
                    }
                    play.put_off(present - cut);
                    self.voices[slot].add(play);
                }
                Event::Change { slot, id, changes } => {
                    if let Some(play) = self.voices[slot].dry.0.iter_mut().find(|play| play.id == id) {
                        play.wanted.add(*changes);
                        self.states[slot] = State::Awake;
                    }
                    // The ring has room for all that the mixer may have sent.
                    let _ = self.spent.push(Spent::Changes(changes));
                }
                Event::Stop(slot) => {
                    let present = self.present(slot);
                    self.voices[slot].dry.0.iter_mut().for_each(|play| play.stop(present));
                }
            }
        }
    }

    fn present(&mut self, slot: usize) -> i64 {
        let lead = self.parameters.output_buffer().voices.get(slot).map_or(0, |targets| targets.lead);
        self.voices[slot].present(self.now, lead)
    }

    /// Readies a slot for a play, and returns its present.
    fn wake(&mut self, slot: usize, route: Route) -> i64 {
        let voice = &mut self.voices[slot];
        debug_assert!(voice.dry.0.len() < MAX_OVERLAP, "the mixer counts plays");
        if voice.dry.0.is_empty() {
            self.active.push(slot);
            voice.wake(self.parameters.output_buffer().voices.get(slot), route);
        }
        self.states[slot] = State::Awake;
        self.present(slot)
    }

    /// All that a voice needs is done in one visit, since a thousand of them don't fit in the cache.
    #[inline(always)]
    fn mix_block<S: Simd>(&mut self, simd: S, fresh: bool) {
        let parameters = self.parameters.output_buffer();
        let (turn, mut voices, mut taps) = ((self.now / BLOCK as i64) as usize, 0, 0);
        self.visits.clear();
        self.visits.extend(self.active.iter().filter(|&&slot| {
            let due = (turn + slot).is_multiple_of(DOZING_TURNS);
            self.states[slot] == State::Awake || due || parameters.audible.get(slot) == Some(&true)
        }));
        let (mut music, turns) = (None, SEND_TURNS << usize::from(self.visits.len() > CROWD));
        for (index, &slot) in self.visits.iter().enumerate() {
            let Some(targets) = parameters.voices.get(slot) else { continue };
            // Each of these is found through the one before.
            let ahead = [4, 5, 6, 7].map(|by| *self.visits.get(index + by).unwrap_or(&slot));
            prefetch(from_ref(&*self.voices[ahead[3]]));
            prefetch(&self.voices[ahead[2]].taps);
            prefetch(&self.voices[ahead[2]].dry.0);
            self.voices[ahead[1]].prefetch_plays();
            let takes_send = |slot: usize| (turn + slot) & (turns - 1) == 0;
            match parameters.voices.get(ahead[2]) {
                Some(targets) if takes_send(ahead[2]) => prefetch(from_ref(targets)),
                Some(targets) => prefetch(from_ref(&targets.lead)),
                None => {}
            }
            if let Some(targets) = parameters.voices.get(ahead[0]).filter(|_| fresh) {
                prefetch(&targets.taps);
            }

            let voice = &mut *self.voices[slot];
            // The ring has room for every play there can be.
            voice.prepare(self.now, targets, fresh, |play| _ = self.spent.push(Spent::Play(slot, play)));
            if voice.dry.0.is_empty() {
                self.states[slot] = State::Idle;
                continue;
            }
            self.states[slot] = if voice.is_dozing() { State::Dozing } else { State::Awake };
            if voice.route == Route::Music {
                music = Some(slot);
                continue;
            }
            let to_head = if voice.route == Route::Head { Quat::IDENTITY } else { self.to_head };
            let sounding = self.taps.add(simd, &mut self.voices, [slot, ahead[0]], (self.now, to_head), &mut self.mix);
            let upcoming = &self.voices[ahead[0]];
            if !upcoming.send.is_silent() {
                self.taps.wanted.add(&upcoming.dry, self.now - i64::from(upcoming.send.onset));
            }
            let Voice { dry, send, .. } = &mut *self.voices[slot];
            let next = Some(&targets.send).filter(|next| takes_send(slot) && next.version != send.version);
            voices += usize::from(self.late.send(simd, dry, self.now, send, next) | (sounding > 0));
            taps += sounding;
        }
        self.active.retain(|&slot| self.states[slot] != State::Idle);
        self.counters.taps.store(taps, Relaxed);
        let sounding = self.taps.finish(simd, &mut self.voices, &mut self.mix) | (taps > 0);
        let sounding = self.late.finish(simd, parameters, self.to_head, &mut self.mix) | sounding;

        if let Some(decoder) = &mut self.decoder {
            decoder.decode(simd, sounding.then_some(&*self.mix), self.late.diffuse(), &mut self.block);
        } else if sounding {
            let channels = self.layout.channels();
            for channel in 0..channels {
                for (frame, mixed) in self.block.chunks_exact_mut(channels).zip(&self.mix[channel / LANES]) {
                    frame[channel] = mixed.0[channel % LANES];
                }
            }
        } else {
            self.block.fill(0.0);
        }
        if sounding {
            self.mix.as_flattened_mut().fill(Lanes::ZERO);
        }
        if let Some(slot) = music {
            voices += usize::from(self.music.add(simd, &self.voices[slot].dry, self.now, &mut self.block));
        }
        self.counters.voices.store(voices, Relaxed);
    }
}
