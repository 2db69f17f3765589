//! The edge search: ways round whatever blocks a leg, with no help from portals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::edges::MOST_STEPS;
use super::probe::{Knot, Probe, length};

/// Metres of detour that the first search allows. Each later one allows four times as much.
const FIRST_REACH: f32 = 1.5;
/// The most edges that one search considers.
const MOST_EDGES: usize = 192;
/// Metres added to the rank of an edge that doesn't stand in the way: it only helps to reach another.
const ASIDE: f32 = 0.7;

/// How hard to look.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Metres by which a way may be longer than the straight line.
    pub detour: f32,
    /// The most ways.
    pub ways: usize,
    /// The work, in rays, after which each width of search gives up.
    pub rays: usize,
}

/// Metres by which a way may be longer than the shortest, whose own detour is given, and still be heard.
pub fn window(detour: f32) -> f32 {
    (1.0 + 0.5 * detour).min(6.0)
}

/// Clear strings between two knots that don't see each other, roughly the shortest first. They aren't yet taut.
pub fn detours(probe: &Probe, from: Knot, to: Knot, limits: Limits) -> Vec<Vec<Knot>> {
    let straight = from.air.distance(to.air);
    let (mut reach, mut found) = (FIRST_REACH.min(limits.detour), Vec::new());
    while let Some(edges) = candidates(probe, from, to, reach) {
        let (ways, was_found) =
            (search(probe, from, to, &edges, Limits { detour: reach, ..limits }), !found.is_empty());
        found = if ways.is_empty() { found } else { ways };
        let wanted = found.first().map(|way| length(way) - straight).map_or(4.0 * reach, |best| best + window(best));
        if was_found || found.len() == limits.ways || reach >= wanted.min(limits.detour) {
            break;
        }
        reach = wanted.min(limits.detour);
    }
    found
}

/// The wedges that a way of some detour could touch. Of many, the long and the near are kept. None if there are so
/// many that only the portals could tell which matter.
fn candidates(probe: &Probe, from: Knot, to: Knot, detour: f32) -> Option<Vec<u32>> {
    let straight = from.air.distance(to.air);
    let mut ranked = Vec::new();
    let steps = probe.edges.within_reach(from.air, to.air, straight + detour, |index, wedge| {
        let point = wedge.point(wedge.within(wedge.apex(from.air, to.air)));
        let extra = point.distance(from.air) + point.distance(to.air) - straight;
        if extra < detour {
            ranked.push((((extra + 0.1 * detour) / wedge.length.min(2.0)).to_bits(), index));
        }
    });
    probe.charge(2 * steps);
    if steps > MOST_STEPS {
        return None;
    }
    if ranked.len() > MOST_EDGES {
        ranked.select_nth_unstable(MOST_EDGES);
        ranked.truncate(MOST_EDGES);
    }
    Some(ranked.into_iter().map(|(_, index)| index).collect())
}

/// A* over edges, each met where the way on to the goal would be shortest. A leg's ray is cast only in its turn.
fn search(probe: &Probe, from: Knot, to: Knot, edges: &[u32], limits: Limits) -> Vec<Vec<Knot>> {
    let straight = from.air.distance(to.air);
    let (give_up, mut longest) = (probe.spent() + limits.rays, straight + limits.detour);
    let mut taken = vec![false; edges.len()];
    // Each is a knot, the length of string up to it, and the one before.
    let mut reached = vec![(from, 0.0, 0)];
    let (mut queue, mut found) = (BinaryHeap::new(), Vec::new());
    let mut newest = Some(0);
    while found.len() < limits.ways && probe.spent() < give_up {
        if let Some(parent) = newest.take() {
            let (knot, so_far, _): (Knot, f32, usize) = reached[parent];
            let behind = knot.wedge.filter(|_| parent > 0).map(|wedge| probe.wedge(wedge));
            probe.charge(4 * edges.len());
            for (slot, &index) in edges.iter().enumerate().filter(|&(slot, _)| !taken[slot]) {
                let wedge = probe.wedge(index);
                if !wedge.is_outline(knot.air) {
                    continue;
                }
                let at = wedge.within(wedge.apex(knot.air, to.air));
                let point = wedge.point(at);
                let total = so_far + point.distance(knot.point) + point.distance(to.point);
                if total < longest && behind.is_none_or(|behind| behind.holds(reached[reached[parent].2].0.air, point))
                {
                    let rank = if wedge.holds(knot.air, to.air) { total } else { total + ASIDE };
                    queue.push(Reverse((rank.to_bits(), slot as u16, parent as u16, at.to_bits())));
                }
            }
        }
        let Some(Reverse((rank, slot, parent, at))) = queue.pop() else { break };
        if f32::from_bits(rank) > longest + ASIDE {
            break;
        }
        let (slot, parent) = (usize::from(slot), usize::from(parent));
        let ((previous, so_far, _), knot) = (reached[parent], probe.knot(edges[slot], f32::from_bits(at)));
        if taken[slot] || !probe.sees(previous.air, knot.air) {
            continue;
        }
        let so_far = so_far + previous.point.distance(knot.point);
        taken[slot] = true;
        reached.push((knot, so_far, parent));
        if probe.sees(knot.air, to.air) {
            let chain = std::iter::successors(Some(reached.len() - 1), |&link| (link > 0).then(|| reached[link].2));
            let mut way: Vec<Knot> = [to].into_iter().chain(chain.map(|link| reached[link].0)).collect();
            way.reverse();
            found.push(way);
            let total = so_far + knot.point.distance(to.point);
            longest = longest.min(total + window(total - straight));
        } else {
            newest = Some(reached.len() - 1);
        }
    }
    found
}
