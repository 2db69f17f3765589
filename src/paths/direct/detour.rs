//! The edge search: ways round whatever blocks a leg, with no help from portals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::edges::MOST_STEPS;
use super::probe::{Knot, Probe, length};
use super::sheaf::{LANES, Sheaf};

/// Metres of detour that the first search allows. Each later one allows four times as much.
const FIRST_REACH: f32 = 1.5;
/// The most edges that one search considers.
const MOST_EDGES: usize = 192;
/// Steps through the tree of wedges that a search may take to choose them, for each ray that it may cast.
const STEPS_PER_RAY: usize = 80;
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
    while let Some(edges) = candidates(probe, from, to, Limits { detour: reach, ..limits }) {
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
fn candidates(probe: &Probe, from: Knot, to: Knot, Limits { detour, rays, .. }: Limits) -> Option<Vec<u32>> {
    let (straight, most_steps) = (from.air.distance(to.air), MOST_STEPS.min(STEPS_PER_RAY * rays));
    let (mut ranked, ends) = (Vec::with_capacity(MOST_EDGES), [from.air, to.air].map(Knot::free));
    let (mut sheaf, mut indices, mut lane) = (Sheaf::default(), [0; LANES], 0);
    let mut rank = |sheaf: &mut Sheaf, indices: &[u32; LANES]| {
        let (meeting, near) = sheaf.meet::<false>(ends.each_ref(), straight + detour);
        ranked.extend(near.map(|lane| {
            let (extra, size) = (meeting.length[lane] - straight, probe.wedge(indices[lane]).length.min(2.0));
            (((extra + 0.1 * detour) / size).to_bits(), indices[lane])
        }));
        sheaf.clear();
    };
    let steps = probe.edges.within_reach(from.air, to.air, straight + detour, most_steps, |index, wedge| {
        (indices[lane], lane) = (index, (lane + 1) % LANES);
        if sheaf.push(wedge) {
            rank(&mut sheaf, &indices);
        }
    });
    rank(&mut sheaf, &indices);
    probe.charge(2 * steps);
    if steps > most_steps {
        return None;
    }
    if ranked.len() > MOST_EDGES {
        ranked.select_nth_unstable(MOST_EDGES);
        ranked.truncate(MOST_EDGES);
    }
    Some(ranked.into_iter().map(|(_, index)| index).collect())
}

/// A leg that waits its turn: its rank, its edge, the knot before it and its place on the edge. They are one integer,
/// so that comparing two takes no branch.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Leg(u128);

impl Leg {
    fn new(rank: f32, slot: usize, parent: usize, at: f32) -> Self {
        Self(
            u128::from(rank.to_bits()) << 96 | (slot as u128) << 64 | (parent as u128) << 32 | u128::from(at.to_bits()),
        )
    }

    fn parts(self) -> (f32, usize, usize, f32) {
        let [rank, slot, parent, at] = [96, 64, 32, 0].map(|shift| (self.0 >> shift) as u32);
        (f32::from_bits(rank), slot as usize, parent as usize, f32::from_bits(at))
    }
}

/// A* over edges, each met where the way on to the goal would be shortest. A leg's ray is cast only in its turn.
fn search(probe: &Probe, from: Knot, to: Knot, edges: &[u32], limits: Limits) -> Vec<Vec<Knot>> {
    let straight = from.air.distance(to.air);
    let (give_up, mut longest) = (probe.spent() + limits.rays, straight + limits.detour);
    // Each edge is removed as it is reached.
    let mut sheaves = vec![Sheaf::default(); edges.len().div_ceil(LANES)];
    edges.iter().enumerate().for_each(|(slot, &index)| _ = sheaves[slot / LANES].push(probe.wedge(index)));
    // Each is a knot, the length of string up to it, and the one before.
    let mut reached = vec![(from, 0.0, 0)];
    let (mut queue, mut found) = (BinaryHeap::new(), Vec::new());
    let mut newest = Some(0);
    while found.len() < limits.ways && probe.spent() < give_up {
        if let Some(parent) = newest.take() {
            let (knot, so_far, _): (Knot, f32, usize) = reached[parent];
            let behind = knot.wedge.filter(|_| parent > 0).map(|wedge| probe.wedge(wedge));
            probe.charge(4 * edges.len());
            for (first, sheaf) in (0..).step_by(LANES).zip(&sheaves) {
                let (meeting, near) = sheaf.meet::<true>([&knot, &to], longest - so_far);
                for lane in near {
                    let (wedge, at, total) =
                        (probe.wedge(edges[first + lane]), meeting.at[lane], so_far + meeting.length[lane]);
                    if behind.is_none_or(|behind| behind.holds(reached[reached[parent].2].0.air, wedge.point(at))) {
                        let rank = if wedge.holds(knot.air, to.air) { total } else { total + ASIDE };
                        queue.push(Reverse(Leg::new(rank, first + lane, parent, at)));
                    }
                }
            }
        }
        let next = queue.pop().map(|Reverse(leg)| leg.parts());
        let Some((_, slot, parent, at)) = next.filter(|&(rank, ..)| rank <= longest + ASIDE) else { break };
        if !sheaves[slot / LANES].holds(slot % LANES) {
            continue;
        }
        let ((previous, so_far, _), knot) = (reached[parent], probe.knot(edges[slot], at));
        if !probe.sees(previous.air, knot.air) {
            continue;
        }
        let so_far = so_far + previous.point.distance(knot.point);
        sheaves[slot / LANES].remove(slot % LANES);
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
