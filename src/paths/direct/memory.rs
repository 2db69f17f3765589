//! Keeps a source's direct sound up to date within its share of the budget.
//!
//! From cheapest to dearest: its taps follow the ends, one ray watches the straight line, its strings are mended and
//! weighed again, and other ways are searched for.

use glam::Vec3;

use super::blend::{Tap, blend, sift};
use super::graph::EVERYWHERE;
use super::probe::{Knot, Probe};
use super::strand::{Obstacle, Strand, Strands, obstacles};
use super::taut::tighten;
use super::{Edges, MOST_WAYS, Place, Router, Space};
use crate::memory::prefetch;
use crate::snapshot::Arrival;
use crate::units::SOUND_SPEED;

/// Metres that source and listener move between them before other ways are looked for.
const SEARCH_STALE: f32 = 0.1;
/// The share of a source's effort that may go on watching the straight line. Searching and mending halve the rest.
const WATCHING: f32 = 0.125;
/// Rays an update. A source with less effort than this gets only its likeliest way.
const THOROUGH: f32 = 24.0;
/// Metres that an arrival's length may change by, beyond what its ends moved, and still be the same arrival.
const SAME_PATH: f32 = 0.35;
/// Even an unheard source has a claim, as it may come round a corner: that of one this loud at 1 m, which falls
/// with the fourth power of distance.
const UNHEARD: f32 = 0.2;
/// Metres that sound goes in an update, at 60 a second.
const STRIDE: f32 = SOUND_SPEED / 60.0;
/// The most updates that a new source waits.
const LONGEST_WAIT: f32 = 30.0;

/// What is kept of a source's direct sound between updates. It starts afresh after a jump or in a new level.
#[derive(Default)]
pub struct DirectMemory {
    /// Where the listener and the source were at the last update.
    ends: Option<[Vec3; 2]>,
    /// Taut, from the listener to the source, shortest first.
    strings: Vec<Vec<Knot>>,
    taps: Vec<Tap>,
    strands: Strands,
    paths_named: u32,
    watching: Account,
    mending: Account,
    searching: Account,
    claim: Option<f32>,
    /// Whether the last search was for the likeliest way only.
    hasty: bool,
    /// The router's count at the last update.
    edits: u32,
    /// Updates until it is first looked for, unless it comes into sight.
    waiting: u32,
    /// The source's, in metres.
    radius: f32,
}

/// The standing of one kind of work, which is done on credit and paid off before it is done again.
#[derive(Default)]
struct Account {
    /// In rays.
    debt: f32,
    /// What it was an update when the debt was run up: a source that falls quiet mustn't be stuck with a loud one's.
    income: f32,
    /// Metres that the ends have moved since it was done.
    moved: f32,
}

impl Account {
    /// Pays an update's instalment, and says whether all is paid.
    fn settle(&mut self, income: f32, moved: f32) -> bool {
        (self.debt, self.moved) = ((self.debt - self.income.max(income)).max(0.0), self.moved + moved);
        if self.debt == 0.0 {
            self.income = income;
        }
        self.debt == 0.0
    }

    fn spend(&mut self, rays: usize) {
        (self.debt, self.moved) = (self.debt + rays as f32, 0.0);
    }
}

impl DirectMemory {
    /// The source's claim on the effort that all share: the fourth root of its loudness.
    pub fn claim(&self) -> f32 {
        self.claim.unwrap_or(UNHEARD.sqrt().sqrt())
    }

    /// The ways round obstacles that it is heard by, each as points from the listener to the source, shortest first.
    pub fn ways(&self) -> impl Iterator<Item = Vec<Vec3>> {
        self.strings.iter().map(|string| string.iter().map(|knot| knot.point).collect())
    }

    /// Whether it has been looked for.
    pub fn is_found(&self) -> bool {
        self.claim.is_some()
    }

    /// What its last arrivals are made of.
    pub fn strands(&self) -> &Strands {
        &self.strands
    }

    /// A strand's points from the source to the listener. Its bends are just off their edges.
    pub fn points(&self, strand: &Strand) -> impl Iterator<Item = Vec3> + Clone {
        let [listener, source] = self.ends.unwrap_or_default();
        let bends = self.string(strand).map_or(&[][..], |string| &string[1..string.len() - 1]);
        [source].into_iter().chain(bends.iter().rev().map(|knot| knot.air)).chain([listener])
    }

    /// What a strand's loss comes from, in order from the source. It is worked out again for each call.
    pub fn obstacles(&self, space: Space, edges: &Edges, strand: &Strand) -> Vec<Obstacle> {
        let probe = Probe::new(space, edges);
        probe.radius.set(self.radius);
        obstacles(&probe, self.string(strand), self.ends.unwrap_or_default())
    }

    fn string(&self, strand: &Strand) -> Option<&[Knot]> {
        self.strings.get(strand.string?).map(Vec::as_slice)
    }

    /// The unit vectors along which its last arrivals leave the source.
    pub fn departures(&self) -> impl Iterator<Item = Vec3> {
        self.ends
            .iter()
            .flat_map(|&[listener, source]| self.taps.iter().map(move |tap| tap.departure(listener, source)))
    }

    /// Gives the source a size in metres, which softens its shadows.
    pub fn set_radius(&mut self, radius: f32) {
        self.mending.moved += (radius - std::mem::replace(&mut self.radius, radius)).abs();
    }

    /// Asks for the memory that each update reads.
    pub(crate) fn prefetch(&self) {
        prefetch(&self.taps);
    }

    pub(super) fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        self.taps.iter().map(Tap::arrival)
    }

    /// How many bends the shortest way has, if there is a way.
    fn bends(&self) -> Option<usize> {
        self.strings.first().map(|string| string.len() - 2)
    }

    pub(super) fn update(&mut self, router: &Router, probe: &Probe, source: Place, effort: f32) {
        let ends @ [listener, position] = [router.listener.position, source.position];
        if self.ends.is_none() {
            // Its arrivals take an update to fade in.
            self.waiting = (router.crush * (listener.distance(position) / STRIDE - 1.0).min(LONGEST_WAIT)) as u32;
        }
        if self.waiting > 0 && !probe.sees(listener, position) {
            (self.waiting, self.ends) = (self.waiting - 1, Some(ends));
            (self.watching.moved, self.searching.moved) = (f32::INFINITY, f32::INFINITY);
            return;
        }
        self.waiting = 0;
        let since = |before: [Vec3; 2]| before[0].distance(listener) + before[1].distance(position);
        let mut moved = self.ends.replace(ends).map_or(f32::INFINITY, since);
        if moved > 0.0 {
            self.taps.iter_mut().for_each(|tap| tap.follow(listener, position));
        }
        let (had, count) = (self.bends(), self.strings.len());
        if self.edits != router.edits {
            let changed = if self.edits.wrapping_add(1) == router.edits { router.changed } else { EVERYWHERE };
            self.strings.retain(|string| probe.is_still_clear(string.iter().map(|knot| knot.air), changed));
            (self.edits, moved) = (router.edits, moved + 2.0 * SEARCH_STALE);
        }
        // A way that was cut can't wait its turn, nor can coming into sight or going out of it.
        let mut urgent = self.strings.len() < count;
        if self.watching.settle(WATCHING * effort, moved) && self.watching.moved > 0.0 {
            self.watching.spend(1);
            let in_sight = probe.sees(listener, position);
            if in_sight != (had == Some(0)) {
                urgent = true;
                if in_sight {
                    self.strings = vec![ends.map(Knot::free).to_vec()];
                }
            }
        }
        let (thorough, income) = (effort >= THOROUGH, 0.5 * (1.0 - WATCHING) * effort);
        let (can_mend, can_search) = (self.mending.settle(income, moved), self.searching.settle(income, moved));
        // Once all is still, one more search leaves the source as a new one would be.
        let unsettled = moved == 0.0 && (self.searching.moved > 0.0 || thorough && self.hasty);
        // A search brings mending with it, which may cost far more.
        let search = can_search && can_mend && (self.searching.moved > SEARCH_STALE || unsettled);
        if !(urgent || search || can_mend && self.mending.moved > 0.0) {
            return;
        }

        probe.radius.set(self.radius);
        self.strings.retain_mut(|string| mend(probe, string, ends));
        sift(probe, &mut self.strings, MOST_WAYS);
        let (has, mut searching) = (self.bends(), 0);
        // A new bend means a new obstacle, which may have another side.
        if search || has.is_none() && had.is_some() || has > had && can_search {
            let before = probe.spent();
            router.search(probe, source, thorough, &mut self.strings);
            // One that can't wait puts off the next mending, as debt for searching wouldn't put off the next such.
            (searching, self.hasty) = (if can_search { probe.spent() - before } else { 0 }, !thorough);
            self.searching.spend(searching);
        }
        let taps = blend(probe, &self.strings, ends, &mut self.strands);
        self.rename(taps);
        self.mending.spend(probe.spent() - searching + 1);
        let heard: f32 = self.arrivals().map(|arrival| arrival.energy.mean()).sum();
        let unheard = UNHEARD / listener.distance_squared(position).max(1.0).powi(2);
        self.claim = Some((heard + unheard).min(1.0).sqrt().sqrt());
    }

    /// Takes new taps, each with the name of the old one that it continues.
    fn rename(&mut self, mut taps: Vec<Tap>) {
        for tap in &mut taps {
            let gaps = self.taps.iter().map(|old| (old.length - tap.length).abs()).enumerate();
            tap.path = match gaps.min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((old, gap)) if gap < SAME_PATH => self.taps.swap_remove(old).path,
                _ => {
                    self.paths_named = self.paths_named.wrapping_add(1);
                    self.paths_named
                }
            };
        }
        self.taps = taps;
    }
}

/// Moves a string's ends and pulls it taut again. Says whether it is still clear.
fn mend(probe: &Probe, string: &mut Vec<Knot>, ends: [Vec3; 2]) -> bool {
    string.iter_mut().for_each(|knot| *knot = probe.renewed(*knot));
    for end in ends.map(Knot::free) {
        if end != string[0] {
            if probe.sees(end.air, string[1].air) {
                string[0] = end;
            } else if probe.sees(end.air, string[0].air) {
                string.insert(0, end);
            } else {
                return false;
            }
        }
        string.reverse();
    }
    tighten(probe, string);
    true
}
