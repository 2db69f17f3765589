//! The one search from the listener that serves all sources.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec3;

use super::Place;
use super::graph::{Graph, Waypoint, way_round};
use super::probe::{Knot, Probe, length};

/// Metres by which a second way may be longer than the first. Waypoints are off the taut string, so it is generous.
const SLACK: f32 = 7.0;
/// Metres from the listener past which only the shortest way is kept.
const SECOND_WAYS_REACH: f32 = 100.0;
/// How many waypoints an edge search tries to reach from a place that sees none.
const HIDDEN_TRIES: usize = 3;
/// In place of a portal or a waypoint.
const NONE: u32 = u32::MAX;

/// A way from the listener to a waypoint.
#[derive(Clone, Copy)]
struct Way {
    length: f32,
    /// The first portal on it.
    exit: u32,
    /// The way that it goes on from, or none at the start.
    parent: u32,
    /// Which of the parent's links it takes, or which of the starts.
    link: u32,
}

const NO_WAY: Way = Way { length: f32::INFINITY, exit: NONE, parent: NONE, link: 0 };

#[derive(Default)]
pub struct Flood {
    /// Where the listener was.
    pub root: Option<Place>,
    /// By link, whether a change to the level has cut it. It is empty until there is a change.
    pub blocked: Vec<bool>,
    /// The strings from there to the waypoints that the search began at.
    starts: Vec<Vec<Knot>>,
    /// Two for each waypoint: the shortest, and the shortest that leaves by another portal.
    ways: Vec<Way>,
}

impl Flood {
    /// Dijkstra's search, which may enter each waypoint twice.
    pub fn fill(&mut self, probe: &Probe, graph: &Graph, listener: Place) {
        self.root = Some(listener);
        self.ways.clear();
        self.ways.resize(2 * graph.waypoints.len(), NO_WAY);
        let (here, around) = (Knot::free(listener.position), graph.around(probe, listener));
        // The next cells' waypoints too, so that little changes as the listener passes a portal.
        let links = around.iter().flat_map(|&waypoint| &graph.waypoints[waypoint as usize].links);
        let mut tried: Vec<u32> = links.map(|link| link.to).chain(around.iter().copied()).collect();
        tried.sort_unstable();
        tried.dedup();
        let seen = tried.into_iter().filter(|&waypoint| probe.sees(here.air, graph.knot(waypoint).air));
        let mut starts: Vec<_> = seen.map(|waypoint| (waypoint, vec![here, graph.knot(waypoint)])).collect();
        if starts.is_empty() {
            let hidden = around.iter().take(HIDDEN_TRIES);
            starts
                .extend(hidden.filter_map(|&waypoint| Some((waypoint, way_round(probe, here, graph.knot(waypoint))?))));
        }
        let mut queue = BinaryHeap::new();
        for (link, (waypoint, string)) in (0..).zip(&starts) {
            self.offer(graph, *waypoint, Way { length: length(string), link, ..NO_WAY }, &mut queue);
        }
        self.starts = starts.into_iter().map(|(_, string)| string).collect();
        let mut done = vec![false; self.ways.len()];
        while let Some(Reverse(entry)) = queue.pop() {
            let (bits, waypoint) = ((entry >> 32) as u32, entry as u32 as usize);
            for slot in [2 * waypoint, 2 * waypoint + 1] {
                let way = self.ways[slot];
                if way.length.to_bits() == bits && !std::mem::replace(&mut done[slot], true) {
                    let Waypoint { links, first_link, .. } = &graph.waypoints[waypoint];
                    for (link, next) in (0..).zip(links) {
                        if self.blocked.get(first_link + link as usize) == Some(&true) {
                            continue;
                        }
                        let onward = Way { length: way.length + next.length, parent: slot as u32, link, ..way };
                        self.offer(graph, next.to, onward, &mut queue);
                    }
                }
            }
        }
    }

    /// Ways that have been gone on from are no longer than any that is offered later, so they keep their slots.
    #[inline]
    fn offer(&mut self, graph: &Graph, waypoint: u32, mut way: Way, queue: &mut BinaryHeap<Reverse<u64>>) {
        let [first, second] = &mut self.ways[2 * waypoint as usize..][..2] else { return };
        let slack = if way.length < SECOND_WAYS_REACH { SLACK } else { 0.0 };
        if way.length >= second.length.min(first.length + slack) {
            return;
        }
        if way.exit == NONE {
            way.exit = graph.waypoints[waypoint as usize].portal.unwrap_or(NONE);
        }
        if way.length < first.length {
            *second = if way.exit == first.exit { *second } else { *first };
            *first = way;
        } else if way.exit != first.exit {
            *second = way;
        } else {
            return;
        }
        queue.push(Reverse(u64::from(way.length.to_bits()) << 32 | u64::from(waypoint)));
    }

    /// Clear strings from the listener to a source, no two by the same first and last portals, shortest first.
    pub fn strings(&self, probe: &Probe, graph: &Graph, listener: Vec3, source: Place, most: usize) -> Vec<Vec<Knot>> {
        let (end, mut around) = (Knot::free(source.position), graph.around(probe, source));
        around.retain(|&waypoint| self.ways[2 * waypoint as usize].length.is_finite());
        let total = |slot: u32| self.ways[slot as usize].length + graph.knot(slot / 2).point.distance(end.point);
        let slots = around.iter().flat_map(|&waypoint| [2 * waypoint, 2 * waypoint + 1]);
        let mut ranked: Vec<(f32, u32)> = slots.map(|slot| (total(slot), slot)).collect();
        ranked.sort_unstable_by_key(|&(total, slot)| (total.to_bits(), slot));
        let (mut strings, mut used, mut longest) = (Vec::new(), Vec::new(), f32::MAX);
        for (total, slot) in ranked {
            if total > longest || strings.len() == most {
                break;
            }
            let entry = self.back_from(slot).find_map(|slot| graph.waypoints[slot as usize / 2].portal);
            let portals = (self.ways[slot as usize].exit, entry);
            if !used.contains(&portals) && probe.sees(graph.knot(slot / 2).air, end.air) {
                used.push(portals);
                strings.push(self.string(graph, listener, slot, &[end]));
                longest = longest.min(total + SLACK);
            }
        }
        if strings.is_empty() {
            strings.extend(around.iter().take(HIDDEN_TRIES).find_map(|&waypoint| {
                let mut tail = way_round(probe, end, graph.knot(waypoint))?;
                tail.reverse();
                Some(self.string(graph, listener, 2 * waypoint, &tail[1..]))
            }));
        }
        strings
    }

    fn back_from(&self, slot: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(slot), |&slot| Some(self.ways[slot as usize].parent).filter(|&slot| slot != NONE))
    }

    fn string(&self, graph: &Graph, listener: Vec3, slot: u32, tail: &[Knot]) -> Vec<Knot> {
        let mut string: Vec<Knot> = tail.iter().rev().copied().collect();
        for slot in self.back_from(slot) {
            let Way { parent, link, .. } = self.ways[slot as usize];
            if parent == NONE {
                string.extend(self.starts[link as usize].iter().rev());
            } else {
                string.push(graph.knot(slot / 2));
                string.extend(graph.waypoints[parent as usize / 2].links[link as usize].bends.iter().rev());
            }
        }
        if string.last() != Some(&Knot::free(listener)) {
            string.push(Knot::free(listener));
        }
        string.reverse();
        string
    }
}
