//! Spreads one sound through the model's mouths, loudest first.

use super::model::Model;
use super::network::Mouth;
use super::openings::BUCKETS;
use super::spot::Spot;
use super::{Passage, Step};
use crate::geometry::Bounds;
use crate::memory::prefetch;
use crate::units::Energy;

/// Sound isn't passed on from a mouth if it can't give this share of the faintest that is wanted, even just in front...
const FAINT: f32 = 0.4;
/// ...or if it is less than this share of what that mouth has passed on already.
const SETTLED: f32 = 0.05;
/// Nor is it sent along a link, or to a cell, where it can't give this share of the faintest.
pub const NEGLIGIBLE: f32 = 0.08;
/// Nor along a link that would add less than this share to what the next mouth has.
const SLIGHT: f32 = 0.01;
/// One over the largest [`outward`](super::network::Mouth::outward) that counts: that of a hatch.
const LEAST_OUTWARD: f32 = 0.03;
/// Each round passes on the mouths that have at least this share of the loudest's.
const ROUND: f32 = 0.25;
/// The most times that a mouth is passed on, which bounds the work whatever gains a designer sets.
const MOST_TURNS: u32 = 24;
const NONE: u32 = u32::MAX;

/// The sum over the bands. The eighth lane of a sound is always zero.
#[inline(always)]
pub fn total(Energy([a, b, c, d, e, f, g, h]): Energy) -> f32 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// The start of a list. An event is bound by memory, so each list's is asked for as soon as it is known to be needed.
#[inline(always)]
pub fn first<T>(items: &[T], most: usize) -> &[T] {
    &items[..items.len().min(most)]
}

pub type Radiance = [Energy; BUCKETS];

#[inline(always)]
pub fn mixed(radiance: &Radiance, [a, b, c, d]: [f32; BUCKETS]) -> Energy {
    (radiance[0] * a + radiance[1] * b) + (radiance[2] * c + radiance[3] * d)
}

#[derive(Clone, Copy)]
struct State {
    /// The totals of the radiance that has yet to be passed on, and of the rest.
    waiting: f32,
    passed: f32,
    /// The most that came at once before its first turn, where from, and the metres from the source by that way.
    loudest: f32,
    parent: u32,
    length: f32,
    /// Its place among the steps that have been given out.
    step: u32,
    turns: u32,
    queued: bool,
    reached: bool,
}

const SILENT: State = State {
    waiting: 0.0,
    passed: 0.0,
    loudest: 0.0,
    parent: NONE,
    length: 0.0,
    step: NONE,
    turns: 0,
    queued: false,
    reached: false,
};

/// One sound, everywhere. It is used again for the next, and keeps nothing of the last.
#[derive(Default)]
pub struct Spread {
    pub source: Spot,
    pub sound: Energy,
    /// By mouth: its radiance, and the total of that, which is zero if it is negligible.
    pub passed: Vec<Radiance>,
    pub amounts: Vec<f32>,
    /// The most radiance that came to any opening.
    pub peak: f32,
    /// By cell: the most that any of its zones can have, and its place in the list of the source's block.
    pub cells: Vec<(f32, u32)>,
    /// Round the portals that the source sends sound straight to.
    pub exits: Vec<Bounds>,
    states: Vec<State>,
    waiting: Vec<Radiance>,
    reached: Vec<u32>,
    queue: Vec<u32>,
    round: Vec<u32>,
}

impl Spread {
    /// Spreads a sound until it is well under `faintest`. `passes` is the share of it that each opening lets by.
    #[inline(always)]
    pub fn fill(&mut self, model: &Model, passes: &[Energy], source: Spot, sound: Energy, faintest: f32) {
        for mouth in self.reached.drain(..) {
            (self.states[mouth as usize], self.amounts[mouth as usize]) = (SILENT, 0.0);
        }
        let (mouths, cells) = (model.network.mouths.len(), model.zones.grids.len() + 1);
        self.states.resize(mouths, SILENT);
        self.amounts.resize(mouths, 0.0);
        self.waiting.resize(mouths, Radiance::default());
        self.passed.resize(mouths, Radiance::default());
        self.cells.clear();
        self.cells.resize(cells, (0.0, NONE));
        self.exits.clear();
        (self.source, self.sound, self.peak) = (source, sound, 0.0);
        if source.zone.is_some() {
            self.fill_from(model, passes, faintest);
        }
    }

    #[inline(always)]
    fn fill_from(&mut self, model: &Model, passes: &[Energy], faintest: f32) {
        let (network, power) = (&model.network, total(self.sound));
        prefetch(first(&network.responses[self.source.inlets()], 8));
        // By reciprocity, a source sends into a mouth what the mouth would send to it.
        for (inlet, response) in
            network.inlets[self.source.inlets()].iter().zip(&network.responses[self.source.inlets()])
        {
            let to = inlet.mouth ^ 1;
            if inlet.potential * power < NEGLIGIBLE * faintest * LEAST_OUTWARD {
                break;
            } else if inlet.potential * power * network.mouths[to as usize].outward < NEGLIGIBLE * faintest {
                continue;
            }
            self.exits.extend(network.mouths[to as usize].bounds);
            let colour = response.colour * self.sound * passes[to as usize / 2];
            let per_power = network.mouths[to as usize].per_power;
            let radiance = std::array::from_fn(|bucket| colour * (response.weights[bucket] * per_power[bucket]));
            self.give(model, to, radiance, (NONE, response.length_to(self.source.position)), faintest);
        }
        while !self.queue.is_empty() {
            let loudest = self.queue.iter().map(|&mouth| self.states[mouth as usize].waiting).fold(0.0, f32::max);
            let mut round = std::mem::take(&mut self.round);
            round.extend(self.queue.extract_if(.., |mouth| self.states[*mouth as usize].waiting >= ROUND * loudest));
            for mouth in round.drain(..) {
                let (radiance, state) = (self.settle(mouth as usize), &mut self.states[mouth as usize]);
                let (amount, length) = (std::mem::take(&mut state.waiting), state.length);
                (state.passed, state.turns, state.queued) = (state.passed + amount, state.turns + 1, false);
                let Mouth { leads, links, .. } = &network.mouths[mouth as usize];
                for (lead, link) in
                    leads.iter().zip(links).take_while(|(lead, _)| amount * lead.strength >= NEGLIGIBLE * faintest)
                {
                    let next = &self.states[lead.to as usize];
                    if amount * lead.share < SLIGHT * (next.passed + next.waiting) {
                        continue;
                    }
                    let colour = link.colour * passes[lead.to as usize / 2];
                    let [a, b, c, d] = link.weights;
                    let onward = [
                        mixed(&radiance, a) * colour,
                        mixed(&radiance, b) * colour,
                        mixed(&radiance, c) * colour,
                        mixed(&radiance, d) * colour,
                    ];
                    self.give(model, lead.to, onward, (mouth, length + link.length), faintest);
                }
            }
            self.round = round;
        }
        for index in 0..self.reached.len() {
            let mouth = self.reached[index] as usize;
            let amount = self.states[mouth].passed + self.states[mouth].waiting;
            if amount * network.mouths[mouth].strength >= NEGLIGIBLE * faintest {
                self.settle(mouth);
                self.amounts[mouth] = amount;
                self.peak = self.peak.max(amount * network.mouths[mouth].opacity);
                for &(cell, strength) in
                    network.mouths[mouth].cells.iter().take_while(|cell| amount * cell.1 >= NEGLIGIBLE * faintest)
                {
                    self.cells[cell as usize].0 += amount * strength;
                }
            }
        }
        for (place, (cell, visited)) in (0..).zip(&network.locals[self.source.block as usize]) {
            let (bound, _) = self.cells[*cell as usize];
            self.cells[*cell as usize] = (bound + power * visited.strength, place);
        }
    }

    /// Metres from the source to a mouth, by the loudest way.
    #[inline(always)]
    pub fn length(&self, mouth: u32) -> f32 {
        self.states[mouth as usize].length
    }

    /// Counts a mouth's waiting radiance as passed on, and returns it.
    #[inline(always)]
    fn settle(&mut self, mouth: usize) -> Radiance {
        let radiance = std::mem::take(&mut self.waiting[mouth]);
        let passed = &mut self.passed[mouth];
        if self.states[mouth].turns == 0 {
            *passed = radiance;
        } else {
            passed.iter_mut().zip(radiance).for_each(|(sum, more)| *sum += more);
        }
        radiance
    }

    #[inline(always)]
    fn give(&mut self, model: &Model, mouth: u32, radiance: Radiance, (parent, length): (u32, f32), faintest: f32) {
        let (state, waiting) = (&mut self.states[mouth as usize], &mut self.waiting[mouth as usize]);
        if std::mem::replace(&mut state.reached, true) {
            waiting.iter_mut().zip(radiance).for_each(|(sum, more)| *sum += more);
        } else {
            self.reached.push(mouth);
            prefetch(first(&model.network.mouths[mouth as usize].cells, 8));
            *waiting = radiance;
        }
        let amount = total((radiance[0] + radiance[1]) + (radiance[2] + radiance[3]));
        state.waiting += amount;
        // A parent has had its turn and its child hasn't, so the ways back have no loop.
        if state.turns == 0 && amount > state.loudest {
            (state.loudest, state.parent, state.length) = (amount, parent, length);
        }
        let due = state.waiting > SETTLED * state.passed && state.turns < MOST_TURNS;
        if due && !state.queued && state.waiting * model.network.mouths[mouth as usize].strength >= FAINT * faintest {
            state.queued = true;
            self.queue.push(mouth);
            let Mouth { leads, links, .. } = &model.network.mouths[mouth as usize];
            prefetch(first(leads, 10));
            prefetch(first(links, 4));
        }
    }

    /// Adds the steps from a mouth back to the source, as far as they aren't there yet, and gives the first.
    #[inline]
    pub fn way(&mut self, model: &Model, last: Option<u32>, steps: &mut Vec<Step>) -> Option<u32> {
        let last = last?;
        let mut mouth = last;
        while mouth != NONE && self.states[mouth as usize].step == NONE {
            self.states[mouth as usize].step = steps.len() as u32;
            let (opening, parent) = (&model.openings[mouth as usize / 2], self.states[mouth as usize].parent);
            steps.push(Step {
                position: model.space().level.to_world(opening.centre).into(),
                passage: match (opening.is_portal(), opening.thin) {
                    (true, _) => Passage::Open,
                    (false, true) => Passage::Door,
                    (false, false) => Passage::Wall,
                },
                next: self.states.get(parent as usize).map(|next| next.step.min(steps.len() as u32 + 1)),
            });
            mouth = parent;
        }
        Some(self.states[last as usize].step)
    }
}
