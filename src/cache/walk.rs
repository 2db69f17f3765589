//! Composes the cache from the listener.
//!
//! By reciprocity the listener emits. Walkers start where its rays ended and hop from link to link, which is tens of
//! times cheaper than tracing, and leave their energy at each stop. There each is split or dropped, so that there are
//! more where it is quiet: a far room is known as well as a near one, and the cost is the same in any level.

use std::hint::select_unpredictable;
use std::slice::from_ref;

use fearless_simd::{Level, dispatch};
use glam::Vec3;

use super::field::Deposits;
use super::links::Link;
use crate::geometry::sampling::hash;
use crate::memory::prefetch;
use crate::snapshot::{TIME_BINS, bin_at, bin_start};
use crate::trace::{Hit, NOWHERE, Ray};
use crate::units::{Energy, Seconds};

/// The irradiance of a room where a source is about 50 dB down. Quieter ones get few walkers.
const QUIET: f32 = 2.5e-6;
/// The walkers thin out as this power of their energy: enough are left to measure a decay of 40 dB.
const THINNING: f32 = 0.4;
/// The walk ends when this share of its score is left.
const FAINTEST: f32 = 1e-6;
/// Until then it has at least this many walkers.
const FEWEST_WALKERS: f32 = 24.0;
/// The most that one walker becomes at one hop.
const MOST_COPIES: usize = 16;
/// The walk waits on memory, so a walker's bin is asked for this many walkers ahead, its stop twice as many and its
/// link three times.
const AHEAD: usize = 8;
/// One copy, in the fixed-point sum that deals them out.
const ONE: u32 = 1 << 20;

#[derive(Clone, Copy, Default)]
struct Walker {
    energy: Energy,
    /// The way that it left the listener.
    heading: Vec3,
    time: Seconds,
    /// The link that it takes next.
    link: u32,
}

/// What is kept from one walk to the next.
pub struct Walk {
    /// How many hops the last walk made for each walker that it started with.
    hops_per_walker: f32,
    random: u32,
    walkers: Vec<Walker>,
    children: Vec<Walker>,
}

impl Default for Walk {
    fn default() -> Self {
        Self { hops_per_walker: 10.0, random: 0, walkers: Vec::new(), children: Vec::new() }
    }
}

/// One hop of all the walkers.
struct Generation<'a> {
    deposits: &'a mut Deposits,
    per_weight: f32,
    children: &'a mut Vec<Walker>,
    /// How many of those are in use.
    born: usize,
    copies_per_score: f32,
    carry: u32,
    /// The sum of the walkers' scores.
    score: f32,
}

impl Generation<'_> {
    /// Leaves a walker's energy at a node, and returns its mean.
    #[inline(always)]
    fn deposit(&mut self, walker: &Walker, node: u32) -> f32 {
        let (Deposits { stops, zones, tallies, .. }, mean) = (&mut *self.deposits, walker.energy.mean());
        let stop = &mut stops[node as usize];
        stop.energy += walker.energy;
        stop.heading += walker.heading * mean;
        zones[stop.zone as usize].bins[bin_at(walker.time).min(TIME_BINS - 1)] += walker.energy;
        tallies[stop.region as usize].flux += mean;
        mean
    }

    /// How much a unit of energy matters at a node: the level there to the power -3/4, which is not quite equal
    /// effort everywhere, since loud sound matters more. A float's bits are near enough to its logarithm.
    #[inline(always)]
    fn interest(&self, node: u32) -> f32 {
        let tally = self.deposits.tallies[self.deposits.stops[node as usize].region as usize];
        let level = tally.flux * tally.per_measure * self.per_weight + QUIET;
        f32::from_bits(1f32.to_bits() / 4 * 7 - level.to_bits() / 4 * 3)
    }

    /// Gives a walker links in proportion to its score, which share its energy.
    #[inline(always)]
    fn branch(&mut self, walker: &Walker, node: u32, mean: f32) {
        let score = mean * self.interest(node);
        self.score += score;
        let stop = &mut self.deposits.stops[node as usize];
        let expected = (score * self.copies_per_score).min(if stop.links > 0 { MOST_COPIES as f32 } else { 0.0 });
        self.carry += (expected * ONE as f32) as u32;
        let copies = (self.carry / ONE) as usize;
        self.carry %= ONE;
        let share = f32::from_bits(select_unpredictable(expected < 1.0, expected.to_bits(), (copies as f32).to_bits()));
        let share = share.max(1e-9).recip();
        let child = Walker { energy: walker.energy * share, ..*walker };
        if self.children.len() < self.born + MOST_COPIES {
            self.children.resize(self.born + 64 * MOST_COPIES, child);
        }
        // Most have one copy or none, in no order that a branch predictor could learn, so the first is always written.
        let (mut next, links) = (stop.next_link, stop.links);
        let after = |link: u16| if link + 1 < links { link + 1 } else { 0 };
        self.children[self.born] = Walker { link: stop.first_link + u32::from(next), ..child };
        for copy in 1..copies {
            next = after(next);
            self.children[self.born + copy] = Walker { link: stop.first_link + u32::from(next), ..child };
        }
        stop.next_link = select_unpredictable(copies > 0, after(next), next);
        self.born += copies;
    }

    #[inline(always)]
    fn hop(&mut self, walkers: &[Walker], links: &[Link]) {
        walkers.iter().take(3 * AHEAD).for_each(|walker| prefetch(from_ref(&links[walker.link as usize])));
        for (index, walker) in walkers.iter().enumerate() {
            if let Some(later) = walkers.get(index + 3 * AHEAD) {
                let Deposits { stops, zones, .. } = &*self.deposits;
                let stop = |link: &Link| &stops[(link.node as usize).min(stops.len() - 1)];
                prefetch(from_ref(&links[later.link as usize]));
                prefetch(from_ref(stop(&links[walkers[index + 2 * AHEAD].link as usize])));
                let soon = &walkers[index + AHEAD];
                let link = &links[soon.link as usize];
                let bin = bin_at(Seconds(soon.time.0 + link.delay.0)).min(TIME_BINS - 1);
                prefetch(from_ref(&zones[stop(link).zone as usize].bins[bin]));
            }
            let link = &links[walker.link as usize];
            let time = Seconds(walker.time.0 + link.delay.0);
            if link.node != NOWHERE && time < bin_start(TIME_BINS) {
                let arrived = Walker { energy: walker.energy * link.left(), time, ..*walker };
                let mean = self.deposit(&arrived, link.node);
                self.branch(&arrived, link.node, mean);
            }
        }
    }
}

impl Walk {
    /// Walks about `budget` hops from the listener's rays, each of which left with energy `each`.
    pub fn run<'a>(
        &mut self,
        deposits: &mut Deposits,
        links: &[Link],
        rays: impl Iterator<Item = (&'a Ray, &'a Hit)> + Clone,
        each: f32,
        budget: f32,
    ) {
        let starts = rays.filter(|(_, hit)| hit.node != NOWHERE).map(|(ray, hit)| {
            let time = Seconds::to_travel(hit.length);
            (Walker { energy: hit.energy * each, heading: ray.direction, time, link: 0 }, hit.node)
        });
        dispatch!(Level::new(), _ => self.run_with_simd(deposits, links, starts, budget));
    }

    #[inline(always)]
    fn run_with_simd(
        &mut self,
        deposits: &mut Deposits,
        links: &[Link],
        starts: impl Iterator<Item = (Walker, u32)> + Clone,
        budget: f32,
    ) {
        let (start, per_weight) = (budget / self.hops_per_walker, deposits.total.recip());
        self.random = hash(self.random.wrapping_add(1));
        let (children, carry) = (&mut self.children, self.random % ONE);
        let mut now = Generation { deposits, per_weight, children, born: 0, copies_per_score: 0.0, carry, score: 0.0 };
        starts.clone().for_each(|(walker, node)| _ = now.deposit(&walker, node));
        let first: f32 = starts.clone().map(|(walker, node)| walker.energy.mean() * now.interest(node)).sum();
        now.copies_per_score = start / first.max(f32::MIN_POSITIVE);
        starts.for_each(|(walker, node)| now.branch(&walker, node, walker.energy.mean()));

        // Walkers branch as they arrive, before their generation's score is known, so it is foretold from the last.
        let (mut hops, mut wanted, mut most_score, mut fall) = (0.0, start, first, 0.8f32);
        for generation in 1.. {
            let (last, count) = (std::mem::take(&mut now.score), std::mem::take(&mut now.born));
            most_score = most_score.max(last);
            if count == 0 || last <= FAINTEST * most_score {
                break;
            }
            hops += count as f32;
            let score = last * fall;
            // Later bins are longer, so fewer walkers fill them as well.
            let due = start * (score / most_score).powf(THINNING) / (1.0 + generation as f32 / 24.0);
            // A walk that outlasts the last one's estimate thins out faster, to stay near its budget.
            now.copies_per_score = (due * (budget / hops).min(1.0).powi(4)).max(FEWEST_WALKERS) / score;
            std::mem::swap(&mut self.walkers, now.children);
            now.hop(&self.walkers[..count], links);
            (wanted, fall) = (wanted + due, 0.5 * fall + 0.5 * (now.score / last).clamp(0.1, 1.5));
        }
        self.hops_per_walker = (wanted / start).max(2.0);
    }
}
