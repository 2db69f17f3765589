//! The audio thread's half: takes what the mixer published, and renders blocks.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{Level, Simd, dispatch};
use glam::Quat;

use super::binaural::Decoder;
use super::dry::Playing;
use super::lanes::{LANES, Lanes};
use super::late::Late;
use super::layout::Layout;
use super::limiter::Limiter;
use super::link::{Counters, Event, Finished, Parameters};
use super::taps::{Mix, Taps};
use super::voice::Voice;
use super::{BLOCK, MAX_OVERLAP, Settings};
use crate::memory::prefetch;

/// A voice takes a new send in one block of this many, in turn. Its cross-fade costs a second send.
const SEND_TURNS: usize = 4;
/// The share of the way that the head turns toward its new orientation in a block. It lags by 8 ms.
const HEAD_SMOOTHING: f32 = 0.4;

/// Makes the samples. It never allocates, frees, locks or waits, so it can run in a sound card's callback.
pub struct Renderer {
    layout: Layout,
    simd: Level,
    parameters: triple_buffer::Output<Parameters>,
    events: rtrb::Consumer<(u64, Event)>,
    finished: rtrb::Producer<Finished>,
    counters: Arc<Counters>,
    /// By slot. The mixer allocates each when it first needs it.
    #[expect(clippy::vec_box)]
    voices: Vec<Box<Voice>>,
    /// The slots that have plays.
    active: Vec<usize>,
    taps: Box<Taps>,
    late: Box<Late>,
    mix: Box<Mix>,
    decoder: Option<Box<Decoder>>,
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
        finished: rtrb::Producer<Finished>,
        counters: Arc<Counters>,
    ) -> Self {
        let layout = settings.layout;
        let decoder = || (layout == Layout::Binaural).then(|| Box::new(Decoder::new(settings.hrtf.clone())));
        let (late, decoder) = rayon::join(|| Box::new(Late::new(layout)), decoder);
        Self {
            layout,
            simd: Level::new(),
            parameters,
            events,
            finished,
            counters,
            voices: Vec::with_capacity(settings.slots()),
            active: Vec::with_capacity(settings.slots()),
            taps: Box::new(Taps::new(layout)),
            late,
            mix: bytemuck::zeroed_box(),
            decoder,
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

    fn render_block(&mut self) {
        let was_idle = self.active.is_empty();
        let fresh = self.parameters.update();
        self.take_events();
        let parameters = self.parameters.output_buffer();
        // With nothing sounding there is nothing to glide.
        let share = if was_idle && self.block.iter().all(|&sample| sample == 0.0) { 1.0 } else { HEAD_SMOOTHING };
        self.to_head = if share == 1.0 || self.to_head.abs_diff_eq(parameters.to_head, 1e-5) {
            parameters.to_head
        } else {
            self.to_head.lerp(parameters.to_head, share)
        };
        for &slot in &self.active {
            let voice = &mut self.voices[slot];
            if let Some(targets) = parameters.voices.get(slot).filter(|_| fresh || voice.waking || voice.crowded) {
                voice.retarget(targets);
            }
        }

        dispatch!(self.simd, simd => self.mix_block(simd));
        // Only samples near the largest float can overflow.
        self.block.iter_mut().for_each(|sample| *sample = if sample.is_finite() { *sample } else { 0.0 });
        if let Some(limiter) = &mut self.limiter {
            limiter.limit(&mut self.block);
        }
        self.now += BLOCK as i64;
        self.counters.blocks.fetch_add(1, Relaxed);
        self.retire_plays();
    }

    /// Acts on the events that belong to the parameters in hand, and leaves later ones.
    fn take_events(&mut self) {
        let serial = self.parameters.output_buffer().serial;
        while self.events.peek().is_ok_and(|(stamp, _)| *stamp <= serial) {
            let Ok((_, event)) = self.events.pop() else { break };
            match event {
                Event::Grow(voice) => self.voices.push(voice),
                Event::Play(slot, play) => {
                    let wait = (play.due - self.now).max(0);
                    self.start(slot, play.later(wait));
                }
                Event::Resume { slot, from, id, clip } => {
                    let cut = self.present(from);
                    match self.voices[from].dry.0.iter().find(|play| play.id == id) {
                        Some(play) => self.start(slot, play.rest(clip, cut).later(-cut)),
                        None => self.start(slot, Playing::spent(id, clip)),
                    }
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

    /// Starts a play whose times count from the voice's present.
    fn start(&mut self, slot: usize, play: Playing) {
        let voice = &mut self.voices[slot];
        if voice.dry.0.is_empty() {
            voice.waking = true;
            self.active.push(slot);
            self.parameters.output_buffer().voices.get(slot).into_iter().for_each(|targets| voice.retarget(targets));
        }
        let (present, voice) = (self.present(slot), &mut self.voices[slot]);
        debug_assert!(voice.dry.0.len() < MAX_OVERLAP, "the mixer counts plays");
        voice.dry.0.push(play.later(present));
    }

    #[inline(always)]
    fn mix_block<S: Simd>(&mut self, simd: S) {
        let parameters = self.parameters.output_buffer();
        let (turn, mut voices, mut taps) = ((self.now / BLOCK as i64) as usize, 0, 0);
        for (index, &slot) in self.active.iter().enumerate() {
            // Each of these is found through the one before.
            let ahead = |by: usize| *self.active.get(index + by).unwrap_or(&slot);
            prefetch(std::slice::from_ref(&*self.voices[ahead(3)]));
            prefetch(&self.voices[ahead(2)].taps);
            prefetch(&self.voices[ahead(2)].dry.0);
            let upcoming = &self.voices[ahead(1)];
            upcoming.dry.prefetch(self.now - i64::from(upcoming.send.onset));
            let sounding =
                self.taps.add(simd, &mut self.voices, [slot, ahead(1)], (self.now, self.to_head), &mut self.mix);
            let Voice { dry, send, .. } = &mut *self.voices[slot];
            let next = parameters.voices.get(slot).filter(|_| (turn + slot).is_multiple_of(SEND_TURNS));
            let next = next.map(|targets| &targets.send).filter(|next| next.version != send.version);
            voices += usize::from(self.late.send(simd, dry, self.now, send, next) | (sounding > 0));
            taps += sounding;
        }
        self.counters.voices.store(voices, Relaxed);
        self.counters.taps.store(taps, Relaxed);
        let sounding = self.taps.finish(simd, &mut self.voices, &mut self.mix) | (taps > 0);
        let sounding = self.late.finish(simd, &parameters.imposters, self.to_head, &mut self.mix) | sounding;

        if let Some(decoder) = &mut self.decoder {
            let diffuse = [self.late.diffuse(0), self.late.diffuse(1)];
            decoder.decode(simd, sounding.then_some(&*self.mix), diffuse, &mut self.block);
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
    }

    /// Hands back the plays that have been heard to their end.
    fn retire_plays(&mut self) {
        self.active.retain(|&slot| {
            let voice = &mut self.voices[slot];
            let earliest = voice.tidy(self.now);
            // The ring has room for every play there can be.
            for play in voice.dry.0.extract_if(.., |play| play.end < earliest) {
                let _ = self.finished.push(Finished { slot, id: play.id, _clip: play.clip });
            }
            !voice.dry.0.is_empty()
        });
    }
}
