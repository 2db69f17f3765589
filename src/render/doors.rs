//! Makes a tail that is already sounding follow the door that it comes through.
//!
//! Reverberation from behind a door has buses of its own. It is sent to them as if the door were wide open, and what
//! the door passes now is applied after the convolver. So new sound meets the door once, as old sound does.

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};

use super::convolver::Row;
use super::lanes::{LANES, Lanes, floats, floats_mut, flush};
use super::playing::ease;
use super::shelves::{POLES, SHELVES};
use super::{BLOCK, ladder};
use crate::snapshot::{Doorway, MOST_DOORWAYS};
use crate::units::{BANDS, Energy, SAMPLE_RATE, decibels};

/// The least that a door counts as passing (-30 dB), and so the most by which opening it can raise a tail.
const LEAST_PASSED: f32 = 1e-3;
/// Seconds that a door's buses are left to their tail before another door may have them.
const REST: f32 = 1.0;
/// The share of the way that a filter goes toward its new weights in a block. A slam takes about 50 ms.
const SMOOTHING: f32 = 0.3;

/// What a door passes, within the range that is rendered.
pub(super) fn bounded(passes: Energy) -> Energy {
    Energy::from_fn(|band| if passes[band] < 1.0 { passes[band].max(LEAST_PASSED) } else { 1.0 })
}

#[derive(Clone, Copy)]
struct Seat {
    door: u64,
    passes: Energy,
    /// Whether the latest snapshot has its door. If not, its filter stays as it was.
    listed: bool,
    /// The renderer's block at which a voice was last sent to it.
    used: u64,
}

/// Which door each pair of buses belongs to.
#[derive(Default)]
pub(super) struct Seats {
    seats: [Option<Seat>; MOST_DOORWAYS],
    /// Each one's filter.
    pub weights: [Lanes; MOST_DOORWAYS],
    block: u64,
    changed: bool,
}

impl Seats {
    /// Starts an update, at one of the renderer's blocks.
    pub fn follow(&mut self, doorways: &[Doorway], block: u64) {
        self.block = block;
        for seat in self.seats.iter_mut().flatten() {
            let passes = doorways.iter().find(|doorway| doorway.id == seat.door).map(|doorway| bounded(doorway.passes));
            self.changed |= passes.is_some_and(|passes| passes != seat.passes);
            (seat.passes, seat.listed) = (passes.unwrap_or(seat.passes), passes.is_some());
        }
    }

    /// The seat for sound through a door, if it has one or one is free.
    pub fn take(&mut self, doorway: &Doorway) -> Option<usize> {
        let passes = bounded(doorway.passes);
        // The new door's filter mustn't raise the old tail by more than the slowest decay has lowered it.
        let is_free = |seat: &Seat| {
            let rested = (self.block - seat.used) as f32 * BLOCK as f32 / SAMPLE_RATE as f32;
            let fallen = 60.0 * rested / ladder::decay_time(ladder::RUNGS - 1);
            !seat.listed && rested > REST && (0..BANDS).all(|band| decibels(passes[band] / seat.passes[band]) < fallen)
        };
        let own = self.seats.iter().position(|seat| seat.is_some_and(|seat| seat.door == doorway.id));
        let index = (own.or_else(|| self.seats.iter().position(Option::is_none)))
            .or_else(|| self.seats.iter().position(|seat| seat.as_ref().is_some_and(is_free)))?;
        self.changed |= own.is_none();
        self.seats[index] = Some(Seat { door: doorway.id, passes, listed: true, used: self.block });
        Some(index)
    }

    /// Each seat's door.
    pub fn doors(&self) -> impl Iterator<Item = Option<u64>> {
        self.seats.iter().map(|seat| seat.map(|seat| seat.door))
    }

    /// Ends an update.
    pub fn fit(&mut self, simd: Level) {
        if std::mem::take(&mut self.changed) {
            let passes =
                |index: usize| self.seats.get(index).copied().flatten().map_or(Energy::ONE, |seat| seat.passes);
            let (poles, energies) = (&*SHELVES, std::array::from_fn(|index| Lanes(passes(index).0)));
            self.weights.copy_from_slice(&dispatch!(simd, simd => poles.fit(simd, &energies))[..MOST_DOORWAYS]);
        }
    }
}

/// A door's filter on one signal, with its poles as lanes. The last lane has no feedback, and holds the input.
#[derive(Clone, Copy)]
pub(super) struct Muffler {
    feedback: Lanes,
    states: Lanes,
    /// None while the signal is silent.
    weights: Option<Lanes>,
}

impl Muffler {
    pub fn new() -> Self {
        let feedback = Lanes(std::array::from_fn(|lane| SHELVES.feedback.get(lane).copied().unwrap_or(0.0)));
        Self { feedback, states: Lanes::ZERO, weights: None }
    }

    /// None stands for silence.
    #[inline(always)]
    pub fn filter<'a, S: Simd>(
        &mut self,
        simd: S,
        goal: &Lanes,
        input: Option<&Row>,
        out: &'a mut Row,
    ) -> Option<&'a Row> {
        let Some(input) = input else {
            (self.states, self.weights) = (Lanes::ZERO, None);
            return None;
        };
        let from = self.weights.unwrap_or(*goal).load(simd);
        let to = (goal.load(simd) - from).mul_add(SMOOTHING, from);
        let (change, feedback, mut states) = (to - from, self.feedback.load(simd), self.states.load(simd));
        let is_input = f32x8::from_fn(simd, |lane| lane as f32).simd_eq(POLES as f32);
        for (frame, (out, &sample)) in (1i32..).zip(floats_mut(out).iter_mut().zip(floats(input))) {
            let sample = f32x8::splat(simd, sample);
            // A door that is flung open raises a tail tenfold in a few blocks, where a corner would click.
            let weights = change.mul_add(ease(frame as f32 / BLOCK as f32), from);
            let terms: [f32; LANES] = (is_input.select(sample, states) * weights).to_array();
            *out = ((terms[0] + terms[4]) + (terms[2] + terms[6])) + ((terms[1] + terms[5]) + (terms[3] + terms[7]));
            states = states.mul_add(feedback, sample);
        }
        (self.states, self.weights) = (Lanes::of(flush(simd, states)), Some(Lanes::of(flush(simd, to))));
        Some(out)
    }
}
