//! Spreads one sound through the model, loudest mouths first, and reads it off where someone listens.

use fearless_simd::{Level, dispatch};
use glam::Vec3;

use super::guards::Post;
use super::model::Model;
use super::openings::BUCKETS;
use super::rays::Response;
use super::types::{Passage, Step};
use crate::paths::{Place, spreading, through_walls};
use crate::units::Energy;

/// Sound isn't passed on from a mouth if it would give less than this share of the faintest that is wanted...
const FAINT: f32 = 0.05;
/// ...or if it is less than this share of what that mouth has passed on already.
const SETTLED: f32 = 0.04;
/// Nor is it sent along a link by which it would give less than this share of the faintest.
const FAINT_LINK: f32 = 0.01;
/// Each round passes on the mouths that have at least this share of the loudest's.
const ROUND: f32 = 0.25;
/// The most times that a mouth is passed on, which bounds the work whatever gains a designer sets.
const MOST_TURNS: u32 = 24;
/// A mouth that can't give this share of a zone's sound is left out of it.
const NEGLIGIBLE: f32 = 0.01;
/// Indoors, a source that is in sight has at least this share of its direct sound in the rest. Most pairs need no ray.
const IN_SIGHT: f32 = 0.02;
/// Metres within which the sound that comes straight through a wall or a door is added to what it radiates.
const NEAR: f32 = 6.0;
const NONE: u32 = u32::MAX;

/// A place, as the model knows it.
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub position: Vec3,
    /// One past the last if it has no zone.
    pub cell: u32,
    pub zone: Option<u32>,
    pub outdoors: bool,
}

impl Spot {
    pub fn new(model: &Model, point: Vec3) -> Self {
        let space = model.space();
        let (position, cell) = space.cells.settle(&space.walls.bvh, point);
        let zone = model.zones.serving(space, Place { position, cell });
        Self {
            position,
            cell: zone.map_or(space.cells.cells.len() as u32, |zone| model.zones.cell_of[zone as usize]),
            zone,
            outdoors: zone.is_none() || cell.is_none_or(|cell| space.cells.cells[cell.0 as usize].outdoors),
        }
    }
}

/// What arrives at a spot.
#[derive(Clone, Copy)]
pub struct Reached {
    pub direct: Energy,
    pub rest: Energy,
    /// Metres along the loudest way.
    pub length: f32,
    /// Where that way's last leg begins.
    pub from: Vec3,
    /// The last mouth on it.
    pub mouth: Option<u32>,
}

impl Reached {
    #[inline(always)]
    pub fn energy(&self) -> Energy {
        self.direct + self.rest
    }
}

/// The sum over the bands. The eighth lane of a sound is always zero.
#[inline(always)]
pub fn total(Energy([a, b, c, d, e, f, g, h]): Energy) -> f32 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

type Radiance = [Energy; BUCKETS];

#[inline(always)]
fn mixed(radiance: &Radiance, [a, b, c, d]: [f32; BUCKETS]) -> Energy {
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

const SILENT: State = State { waiting: 0.0, passed: 0.0, loudest: 0.0, parent: NONE, length: 0.0, step: NONE, turns: 0, queued: false, reached: false };

/// One sound, everywhere. It is used again for the next, and keeps nothing of the last.
#[derive(Default)]
pub struct Spread {
    source: Spot,
    sound: Energy,
    /// By mouth.
    states: Vec<State>,
    amounts: Vec<f32>,
    waiting: Vec<Radiance>,
    passed: Vec<Radiance>,
    reached: Vec<u32>,
    queue: Vec<u32>,
    round: Vec<u32>,
    /// By cell: the most that any of its zones can have, and which of the source's block's grids it is.
    bounds: Vec<f32>,
    grids: Vec<u32>,
}

impl Spread {
    /// Spreads a sound until it is well under `faintest`. `passes` is the share of it that each opening lets by.
    pub fn fill(&mut self, model: &Model, passes: &[Energy], source: Spot, sound: Energy, faintest: f32) {
        for mouth in self.reached.drain(..) {
            (self.states[mouth as usize], self.amounts[mouth as usize]) = (SILENT, 0.0);
        }
        let (mouths, cells) = (model.network.mouths.len(), model.zones.grids.len() + 1);
        self.states.resize(mouths, SILENT);
        self.amounts.resize(mouths, 0.0);
        self.waiting.resize(mouths, Radiance::default());
        self.passed.resize(mouths, Radiance::default());
        self.bounds.clear();
        self.bounds.resize(cells, 0.0);
        self.grids.clear();
        self.grids.resize(cells, NONE);
        (self.source, self.sound) = (source, sound);
        if let Some(zone) = source.zone {
            dispatch!(Level::new(), _ => self.fill_from(model, passes, zone as usize, faintest));
        }
    }

    #[inline(always)]
    fn fill_from(&mut self, model: &Model, passes: &[Energy], zone: usize, faintest: f32) {
        let (network, power) = (&model.network, total(self.sound));
        // By reciprocity, a source sends into a mouth what the mouth would send to it.
        let inlets = &network.inlets[zone];
        for (&(mouth, _), response) in inlets.mouths.iter().zip(&inlets.responses) {
            let (to, colour) = (mouth ^ 1, response.colour * self.sound * passes[mouth as usize / 2]);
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
                for link in &network.mouths[mouth as usize].links {
                    if amount * link.strength < FAINT_LINK * faintest {
                        break;
                    }
                    let colour = link.colour * passes[link.to as usize / 2];
                    let [a, b, c, d] = link.weights;
                    let onward = [mixed(&radiance, a) * colour, mixed(&radiance, b) * colour, mixed(&radiance, c) * colour, mixed(&radiance, d) * colour];
                    self.give(model, link.to, onward, (mouth, length + link.length), faintest);
                }
            }
            self.round = round;
        }
        for index in 0..self.reached.len() {
            let mouth = self.reached[index] as usize;
            let amount = self.states[mouth].passed + self.states[mouth].waiting;
            if amount * network.mouths[mouth].strength >= FAINT_LINK * faintest {
                self.settle(mouth);
                self.amounts[mouth] = amount;
                network.mouths[mouth].cells.iter().for_each(|&(cell, strength)| self.bounds[cell as usize] += amount * strength);
            }
        }
        for (grid, &(cell, strength)) in (0..).zip(&network.locals[model.zones.block_of[zone] as usize].cells) {
            self.bounds[cell as usize] += power * strength;
            self.grids[cell as usize] = grid;
        }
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
        }
    }

    /// Lists the posts at which the sound may be over `share` of their faintest. It has no branch to mispredict.
    #[inline(always)]
    pub fn may_reach(&self, posts: &[Post], share: f32, near: &mut Vec<u32>) {
        let (power, mut count) = (total(self.sound), 0);
        near.resize(posts.len(), 0);
        for (index, Post { spot, faintest }) in (0..).zip(posts) {
            let (bound, square) = (self.bounds[spot.cell as usize], spot.position.distance_squared(self.source.position));
            let lacking = faintest * share - bound;
            near[count] = index;
            count += usize::from((lacking <= 0.0) | (lacking * square <= power) & self.may_be_direct(spot, bound * square, square));
        }
        near.truncate(count);
    }

    /// `rest` is times the `square` of the distance.
    #[inline(always)]
    fn may_be_direct(&self, spot: &Spot, rest: f32, square: f32) -> bool {
        (rest >= IN_SIGHT * total(self.sound)) | (square < NEAR * NEAR) | (spot.cell == self.source.cell) | spot.outdoors & self.source.outdoors
    }

    /// The sound at a spot, unless it is under `faintest`.
    #[inline(always)]
    pub fn at(&self, model: &Model, spot: &Spot, faintest: f32) -> Option<Reached> {
        let (source, space) = (self.source.position, model.space());
        let straight = source.distance(spot.position);
        let mut reached = Reached { direct: Energy::ZERO, rest: Energy::ZERO, length: straight, from: source, mouth: None };
        let mut loudest = 0.0;
        let mut add = |energy: Energy, response: &Response, mouth: Option<u32>| {
            reached.rest += energy;
            if total(energy) > loudest {
                let before = mouth.map_or(0.0, |mouth| self.states[mouth as usize].length);
                (loudest, reached.from, reached.mouth) = (total(energy), response.via, mouth);
                reached.length = straight.max(before + response.length_to(spot.position));
            }
        };
        if let Some(zone) = spot.zone {
            if let Some(response) = self.local(model, spot.cell, zone) {
                add(response.colour * self.sound * response.weights[0], response, None);
            }
            let inlets = &model.network.inlets[zone as usize];
            let most = |&(mouth, strength): &(u32, f32)| self.amounts[mouth as usize] * strength;
            let least = NEGLIGIBLE * inlets.mouths.iter().map(most).fold(faintest, |a, b| if a > b { a } else { b });
            for (inlet, response) in inlets.mouths.iter().zip(&inlets.responses).filter(|(inlet, _)| most(inlet) > least) {
                add(mixed(&self.passed[inlet.0 as usize], response.weights) * response.colour, response, Some(inlet.0));
            }
        }
        let (rest, square) = (total(reached.rest), straight * straight);
        if (faintest - rest) * square <= total(self.sound) && self.may_be_direct(spot, rest * square, square) {
            if space.walls.bvh.is_clear(spot.position, source) {
                reached.direct = spreading(straight, &space.level.air) * self.sound;
                (reached.length, reached.from) = (straight, source);
            } else if straight < NEAR
                && reached.mouth.is_none_or(|mouth| model.openings[mouth as usize / 2].portal.is_none())
                && let Some(passed) = through_walls(space, &model.site().edges, spot.position, source)
            {
                reached.direct = spreading(straight, &space.level.air) * self.sound * passed;
            }
        }
        (rest + total(reached.direct) >= faintest).then_some(reached)
    }

    /// What a zone gets from the source by no portal.
    #[inline(always)]
    fn local<'a>(&self, model: &'a Model, cell: u32, zone: u32) -> Option<&'a Response> {
        let grid = Some(self.grids[cell as usize]).filter(|&grid| grid != NONE)?;
        let local = &model.network.locals[model.zones.block_of[self.source.zone? as usize] as usize];
        local.traced.grids[grid as usize].response((zone - model.zones.first_zone[cell as usize]) as u16)
    }

    /// Adds the steps from a mouth back to the source, as far as they aren't there yet, and gives the first.
    pub fn way(&mut self, model: &Model, first: Option<u32>, steps: &mut Vec<Step>) -> Option<u32> {
        let first = first?;
        let mut mouth = first;
        while mouth != NONE && self.states[mouth as usize].step == NONE {
            self.states[mouth as usize].step = steps.len() as u32;
            let (opening, parent) = (&model.openings[mouth as usize / 2], self.states[mouth as usize].parent);
            steps.push(Step {
                position: model.space().level.to_world(opening.centre).into(),
                passage: match (opening.portal, opening.thin) {
                    (Some(_), _) => Passage::Open,
                    (None, true) => Passage::Door,
                    (None, false) => Passage::Wall,
                },
                next: self.states.get(parent as usize).map(|next| next.step.min(steps.len() as u32 + 1)),
            });
            mouth = parent;
        }
        Some(self.states[first as usize].step)
    }
}
