//! Composes the cache from the listener: the response between the listener and every patch.
//!
//! By reciprocity the listener emits. Walkers start where its rays ended and hop from link to link, which is
//! tens of times cheaper than tracing, and leave their energy in each patch's time bins. After every hop the
//! walkers are drawn again, more where it is quiet, so that a far room is known as well as a near one and
//! the cost is the same in any level.

use std::f32::consts::PI;
use std::slice::from_ref;

use fearless_simd::{Level, dispatch};
use glam::{Vec3, Vec4};

use super::Cache;
use super::links::{Link, Node};
use crate::geometry::sampling::hash;
use crate::memory::prefetch;
use crate::snapshot::{Envelope, TIME_BINS, bin_at, bin_start};
use crate::trace::{Hit, NOWHERE, Ray};
use crate::units::{BANDS, Energy, Seconds};

/// Metres that the listener moves while what was found before fades to 1/e.
const MEMORY: f32 = 0.2;
/// The most of what was found before that an update keeps.
const MOST_KEPT: f32 = 0.975;
/// The irradiance of a room where a source is about 50 dB down. Quieter ones get few walkers.
const QUIET: f32 = 2.5e-6;
/// The walkers thin out as this power of their energy: enough are left to measure a decay of 40 dB.
const THINNING: f32 = 0.4;
/// The walk ends when this share of its score is left.
const FAINTEST: f32 = 1e-6;
/// Until then it has at least this many walkers.
const FEWEST_WALKERS: f32 = 24.0;
/// The most that one walker becomes at one hop.
const MOST_COPIES: f32 = 16.0;

/// Walkers whose bins are asked for before the first is written to.
const AHEAD: usize = 64;

const UNREACHED: u32 = u32::MAX;
const BUCKET: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Default)]
struct Walker {
    energy: Energy,
    /// The way that it left the listener, which is where its sound comes from.
    heading: Vec3,
    /// The mean of `energy`, and then how much it matters.
    score: f32,
    time: Seconds,
    node: u32,
    region: u32,
    slot: u32,
}

/// What the walk needs of a node.
#[derive(Clone, Copy)]
struct Stop {
    first: u32,
    end: u32,
    /// Taking links in turn spreads walkers more evenly than drawing them would.
    next: u32,
    region: u32,
    /// Its index in the bins: [`UNREACHED`] at first, and [`BUCKET`] if it needs none.
    slot: u32,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// The energy that has arrived.
    flux: f32,
    /// How much a unit of energy matters here.
    interest: f32,
    /// Whether `flux` has grown since `interest` was worked out.
    grown: bool,
}

/// The response between the listener and every patch, averaged over the last few updates.
pub struct Field {
    /// For the patches that have been reached. Later updates weigh more, which fades the earlier for nothing.
    bins: Vec<Envelope>,
    /// For the same: the sum of energy times heading, and of energy.
    headings: Vec<Vec4>,
    /// Indices in those that are free.
    spare: Vec<u32>,
    stops: Vec<Stop>,
    tallies: Vec<Tally>,
    /// The weight of the latest update, and of all together.
    weight: f32,
    total: f32,
    /// How many hops the last walk made for each walker that it started with.
    hops_per_walker: f32,
    random: u32,
    walkers: Vec<Walker>,
    children: Vec<Walker>,
    /// For each child: its parent, the link that it takes, and its share of the parent's energy.
    choices: Vec<(u32, u32, f32)>,

    grown: Vec<u32>,
}

impl Field {
    /// A silent field.
    pub fn new(cache: &Cache) -> Self {
        let stop = |Node { links, region, gate, .. }: &Node| {
            let slot = if gate.is_some() { BUCKET } else { UNREACHED };
            Stop { first: links.start, end: links.end, next: links.start, region: *region, slot }
        };
        Self {
            // Room for all, so that it never has to be moved. Pages that aren't written to cost nothing.
            bins: Vec::with_capacity(cache.measures.len()),
            headings: Vec::new(),
            spare: Vec::new(),
            stops: cache.nodes.iter().map(stop).collect(),
            tallies: vec![Tally::default(); cache.regions.len()],
            weight: 1.0,
            total: 0.0,
            hops_per_walker: 10.0,
            random: 0,
            walkers: Vec::new(),
            children: Vec::new(),
            choices: Vec::new(),

            grown: Vec::new(),
        }
    }

    /// Adds a walk of about `hops` hops from the listener's rays. It has `moved` metres since the last,
    /// which is infinite if it jumped.
    pub fn compose(&mut self, cache: &Cache, rays: &[Ray], hits: &[Hit], moved: f32, hops: usize) {
        let kept = (-moved / MEMORY).exp().min(MOST_KEPT);
        if kept < 1e-3 || self.weight > 1e22 {
            self.scale(if kept < 1e-3 { 0.0 } else { kept / self.weight });
            self.weight = 1.0;
        } else {
            self.weight /= kept;
        }
        // With nothing to be averaged with, a walk needs to be longer.
        let hops = if self.total == 0.0 { 2 * hops } else { hops };
        self.total += self.weight;

        let each = Energy::from_fn(|_| 4.0 * PI * self.weight / rays.len() as f32);
        self.walkers.clear();
        self.walkers.extend(rays.iter().zip(hits).filter(|(_, hit)| hit.node != NOWHERE).map(|(ray, hit)| Walker {
            energy: hit.energy * each,
            heading: ray.direction,
            time: Seconds::to_travel(hit.length),
            node: hit.node,
            ..Walker::default()
        }));
        dispatch!(Level::new(), _ => self.walk(cache, hops as f32));
    }

    fn scale(&mut self, factor: f32) {
        for stop in self.stops.iter_mut().filter(|stop| stop.slot < BUCKET) {
            let slot = stop.slot as usize;
            // What has faded away gives up its bins, so that memory follows the listener.
            if self.headings[slot].w * factor > 1e-14 {
                self.bins[slot].iter_mut().for_each(|bin| *bin *= factor);
                self.headings[slot] *= factor;
            } else {
                self.spare.push(std::mem::replace(&mut stop.slot, UNREACHED));
            }
        }
        self.tallies.iter_mut().for_each(|tally| tally.flux *= factor);
        self.total *= factor;
    }

    #[inline(always)]
    fn walk(&mut self, cache: &Cache, budget: f32) {
        let start = budget / self.hops_per_walker;
        let (mut hops, mut most_score, mut wanted) = (0.0, 0.0f32, 0.0);
        for generation in 0.. {
            let score = self.deposit(cache);
            most_score = most_score.max(score);
            if score <= FAINTEST * most_score {
                break;
            }
            // Later bins are longer, so fewer walkers fill them as well.
            let due = start * (score / most_score).powf(THINNING) / (1.0 + generation as f32 / 24.0);
            // A walk that outlasts the last one's estimate thins out faster, to stay near its budget.
            let count = (due * (budget / hops).min(1.0).powi(4)).max(FEWEST_WALKERS);
            self.choose(&cache.links, count / score);
            self.hop(&cache.links);
            (hops, wanted) = (hops + count, wanted + due);
        }
        self.hops_per_walker = (wanted / start).max(2.0);
    }

    /// Leaves each walker's energy where it stands, scores it, and returns the sum of the scores.
    ///
    /// The walk is bound by memory, so each pass asks for what the next will need, a little ahead of it.
    #[inline(always)]
    fn deposit(&mut self, cache: &Cache) -> f32 {
        for run in self.walkers.chunks_mut(AHEAD) {
            for walker in run.iter_mut() {
                let [a, b, c, d, e, f, g, h] = walker.energy.0;
                walker.score = (((a + e) + (c + g)) + ((b + f) + (d + h))) * (1.0 / BANDS as f32);
                let stop = &mut self.stops[walker.node as usize];
                if stop.slot == UNREACHED {
                    stop.slot = self.spare.pop().unwrap_or(self.bins.len() as u32);
                    let slot = stop.slot as usize;
                    if slot == self.bins.len() {
                        self.bins.push(Envelope::default());
                        self.headings.push(Vec4::ZERO);
                    } else {
                        (self.bins[slot], self.headings[slot]) = Default::default();
                    }
                }
                (walker.region, walker.slot) = (stop.region, stop.slot);
                if let Some(bins) = self.bins.get(stop.slot as usize) {
                    prefetch(from_ref(&bins[bin_at(walker.time).min(TIME_BINS - 1)]));
                    prefetch(from_ref(&self.headings[stop.slot as usize]));
                }
                let tally = &mut self.tallies[walker.region as usize];
                tally.flux += walker.score;
                if !tally.grown {
                    tally.grown = true;
                    self.grown.push(walker.region);
                }
            }
            for walker in run {
                if let Some(bins) = self.bins.get_mut(walker.slot as usize) {
                    bins[bin_at(walker.time).min(TIME_BINS - 1)] += walker.energy;
                    self.headings[walker.slot as usize] += walker.heading.extend(1.0) * walker.score;
                }
            }
        }
        for region in self.grown.drain(..) {
            let tally = &mut self.tallies[region as usize];
            let level = tally.flux / (self.total * cache.regions[region as usize].measure) + QUIET;
            // The power -3/4: not quite equal effort everywhere, since loud sound matters more.
            *tally = Tally { interest: level.sqrt().sqrt() / level, grown: false, ..*tally };
        }
        let mut sum = 0.0;
        for walker in &mut self.walkers {
            walker.score *= self.tallies[walker.region as usize].interest;
            sum += walker.score;
        }
        sum
    }

    /// Gives each walker about `copies_per_score` times its score in links, which share its energy.
    #[inline(always)]
    fn choose(&mut self, links: &[Link], copies_per_score: f32) {
        const ONE: u32 = 1 << 20;
        self.random = hash(self.random.wrapping_add(1));
        let mut carry = self.random % ONE;
        self.choices.clear();
        for (parent, walker) in (0..).zip(&self.walkers) {
            let expected = (walker.score * copies_per_score).min(MOST_COPIES);
            carry += (expected * ONE as f32) as u32;
            let copies = carry / ONE;
            carry %= ONE;
            let share = if expected < 1.0 { expected } else { copies as f32 }.recip();
            let stop = &mut self.stops[walker.node as usize];
            for _ in 0..if stop.first < stop.end { copies } else { 0 } {
                prefetch(from_ref(&links[stop.next as usize]));
                self.choices.push((parent, stop.next, share));
                stop.next = if stop.next + 1 < stop.end { stop.next + 1 } else { stop.first };
            }
        }
    }

    #[inline(always)]
    fn hop(&mut self, links: &[Link]) {
        self.children.clear();
        for &(parent, link, share) in &self.choices {
            let (parent, link) = (&self.walkers[parent as usize], &links[link as usize]);
            let time = Seconds(parent.time.0 + link.delay.0);
            if let Some(stop) = self.stops.get(link.node as usize).filter(|_| time < bin_start(TIME_BINS)) {
                prefetch(from_ref(stop));
                self.children.push(Walker {
                    energy: parent.energy * link.left() * share,
                    time,
                    node: link.node,
                    ..*parent
                });
            }
        }
        std::mem::swap(&mut self.walkers, &mut self.children);
    }

    /// A patch's bins and heading, and the factor that makes them the radiance of a white patch.
    #[inline(always)]
    pub(super) fn at(&self, cache: &Cache, patch: u32) -> Option<(&Envelope, Vec4, f32)> {
        let slot = self.stops[patch as usize].slot as usize;
        Some((self.bins.get(slot)?, self.headings[slot], (PI * self.total * cache.measures[patch as usize]).recip()))
    }

    /// Each region's irradiance, in no fixed unit.
    pub(super) fn region_levels<'a>(&'a self, cache: &'a Cache) -> impl Iterator<Item = f32> + 'a {
        self.tallies.iter().zip(&cache.regions).map(|(tally, region)| tally.flux / (self.weight * region.measure))
    }
}
