//! Waypoints in the portals and cells, and the clear links between them.

use glam::Vec3;
use rayon::prelude::*;

use super::detour::{Limits, detours};
use super::edges::Edges;
use super::probe::{Knot, Probe, length};
use super::taut::tighten;
use super::{Place, Space};
use crate::cells::Portal;
use crate::geometry::Bounds;

/// A box that holds any level.
pub const EVERYWHERE: Bounds = Bounds { min: Vec3::MIN, max: Vec3::MAX };

/// Metres between the waypoints of a wide portal, at least.
const SPACING: f32 = 2.5;
/// The most waypoints in a seam between tiles of open space, where any will do, and in a narrowing.
const PER_PORTAL: [usize; 2] = [2, 4];
/// The most waypoints, nearest first, that one is linked to in a cell, or that a place in no cell tries.
const NEIGHBOURS: usize = 40;
/// In a cell with more waypoints than this...
const FEW_WAYPOINTS: usize = 12;
/// ...a pair gets no link if a way by others is at most this many times as long. That keeps the graph sparse.
const NEARLY_AS_SHORT: f32 = 1.12;
/// A blocked pair needs no link of its own if a way by other waypoints is at most this many times as long.
const ROUNDABOUT: f32 = 1.5;
/// The most edge searches in a cell, for each of its waypoints.
const SEARCHES: usize = 2;

pub struct Waypoint {
    pub position: Vec3,
    /// The portal that it is in.
    pub portal: Option<u32>,
    pub links: Vec<Link>,
    /// How many links the waypoints before it have.
    pub first_link: usize,
}

pub struct Link {
    pub to: u32,
    pub length: f32,
    /// In order, if it isn't straight.
    pub bends: Box<[Knot]>,
}

/// The ways from portal to portal through a level's cells.
pub struct Graph {
    /// That of the edges that it was made with.
    pub(super) edition: u32,
    pub(super) waypoints: Vec<Waypoint>,
    /// By cell.
    members: Vec<Vec<u32>>,
}

impl Graph {
    /// Links the portals of each cell.
    pub fn new(space: Space, edges: &Edges) -> Self {
        let mut graph =
            Self { edition: edges.edition, waypoints: Vec::new(), members: vec![Vec::new(); space.cells.cells.len()] };
        for (index, portal) in (0..).zip(&space.cells.portals) {
            for position in spread_over(portal) {
                graph.add(position, Some(index), &portal.cells.map(|cell| cell.0));
            }
        }
        (0..).zip(&space.cells.cells).for_each(|(index, cell)| graph.add(cell.centre, None, &[index]));
        let ways: Vec<_> =
            graph.members.par_iter().flat_map_iter(|members| graph.join(&Probe::new(space, edges), members)).collect();
        for ([a, b], string) in ways {
            let (length, bends) = (length(&string), &string[1..string.len() - 1]);
            graph.waypoints[a as usize].links.push(Link { to: b, length, bends: bends.into() });
            graph.waypoints[b as usize].links.push(Link {
                to: a,
                length,
                bends: bends.iter().rev().copied().collect(),
            });
        }
        let mut count = 0;
        for waypoint in &mut graph.waypoints {
            waypoint.first_link = count;
            count += waypoint.links.len();
        }
        graph
    }

    /// Tests again the links that changes within a box may have blocked or freed.
    pub(super) fn retest(&self, probe: &Probe, changed: Bounds, blocked: &mut Vec<bool>) {
        blocked.resize(self.waypoints.last().map_or(0, |last| last.first_link + last.links.len()), false);
        let links = self.waypoints.iter().flat_map(|from| from.links.iter().map(move |link| (from.position, link)));
        for ((from, link), blocked) in links.zip(blocked) {
            let string =
                [from].into_iter().chain(link.bends.iter().map(|bend| bend.air)).chain([self.knot(link.to).air]);
            if Bounds::of(string.clone()).overlaps(changed) {
                *blocked = !probe.is_still_clear(string, if *blocked { EVERYWHERE } else { changed });
            }
        }
    }

    fn add(&mut self, position: Vec3, portal: Option<u32>, cells: &[u32]) {
        cells.iter().for_each(|&cell| self.members[cell as usize].push(self.waypoints.len() as u32));
        self.waypoints.push(Waypoint { position, portal, links: Vec::new(), first_link: 0 });
    }

    pub(super) fn knot(&self, waypoint: u32) -> Knot {
        Knot::free(self.waypoints[waypoint as usize].position)
    }

    fn nearest(&self, mut waypoints: Vec<u32>, point: Vec3, count: usize) -> Vec<u32> {
        let key = |&waypoint: &u32| (self.knot(waypoint).point.distance_squared(point).to_bits(), waypoint);
        if waypoints.len() > count {
            waypoints.select_nth_unstable_by_key(count, key);
            waypoints.truncate(count);
        }
        waypoints.sort_unstable_by_key(key);
        waypoints
    }

    /// The waypoints that a place is likeliest to see, nearest first.
    pub(super) fn around(&self, probe: &Probe, place: Place) -> Vec<u32> {
        let all = || (0..self.waypoints.len() as u32).collect();
        let members: Vec<u32> = place.cell.map_or_else(all, |cell| self.members[cell.0 as usize].clone());
        probe.charge(members.len());
        self.nearest(members, place.position, NEIGHBOURS)
    }

    /// The strings that link one cell's waypoints. A cell isn't convex, so some have to bend.
    fn join(&self, probe: &Probe, members: &[u32]) -> Vec<([u32; 2], Vec<Knot>)> {
        let mut pairs = Vec::new();
        for &a in members {
            let near = self.nearest(members.to_vec(), self.knot(a).point, NEIGHBOURS);
            pairs.extend(near.into_iter().filter(|&b| b != a).map(|b| [a.min(b), a.max(b)]));
        }
        let span = |[a, b]: [u32; 2]| self.knot(a).point.distance(self.knot(b).point);
        pairs.sort_unstable_by_key(|&pair| (span(pair).to_bits(), pair));
        pairs.dedup();
        let slots = |pair: [u32; 2]| pair.map(|waypoint| members.partition_point(|&member| member < waypoint));
        let mut links: Vec<Vec<(usize, f32)>> = vec![Vec::new(); members.len()];
        let (mut ways, mut blocked) = (Vec::new(), Vec::new());
        let mut link = |links: &mut [Vec<(usize, f32)>], pair: [u32; 2], string: Vec<Knot>| {
            let [a, b] = slots(pair);
            links[a].push((b, length(&string)));
            links[b].push((a, length(&string)));
            ways.push((pair, string));
        };
        let thrift = if members.len() > FEW_WAYPOINTS { NEARLY_AS_SHORT } else { 1.0 };
        for pair in pairs {
            let ([a, b], ends) = (slots(pair), pair.map(|waypoint| self.knot(waypoint)));
            if is_within(&links, a, b, thrift * span(pair)) {
                continue;
            }
            if probe.sees(ends[0].air, ends[1].air) {
                link(&mut links, pair, ends.to_vec());
            } else {
                blocked.push((pair, ends));
            }
        }
        let mut searches = SEARCHES * members.len();
        for (pair, [from, to]) in blocked {
            let [a, b] = slots(pair);
            if searches > 0 && !is_within(&links, a, b, ROUNDABOUT * span(pair)) {
                searches -= 1;
                way_round(probe, from, to).into_iter().for_each(|string| link(&mut links, pair, string));
            }
        }
        ways
    }
}

/// Whether links lead from one waypoint to another within some length.
fn is_within(links: &[Vec<(usize, f32)>], from: usize, to: usize, most: f32) -> bool {
    let (mut least, mut waiting) = (vec![most; links.len()], std::collections::VecDeque::from([(from, 0.0)]));
    while let Some((at, so_far)) = waiting.pop_front() {
        for &(next, length) in &links[at] {
            if so_far + length < least[next] {
                if next == to {
                    return true;
                }
                least[next] = so_far + length;
                waiting.push_back((next, so_far + length));
            }
        }
    }
    false
}

/// A taut string between two knots of one cell that don't see each other.
pub fn way_round(probe: &Probe, from: Knot, to: Knot) -> Option<Vec<Knot>> {
    let limits = Limits { detour: 6.0 + from.air.distance(to.air), ways: 1, rays: 300 };
    let mut string = detours(probe, from, to, limits).pop()?;
    tighten(probe, &mut string);
    Some(string)
}

/// A portal's centre, and points toward its rim if it is wide, so that the graph's lengths are nearly true.
fn spread_over(portal: &Portal) -> Vec<Vec3> {
    let mut points = vec![portal.centre];
    while points.len() < PER_PORTAL[usize::from(portal.narrows)] {
        let room = |point: &Vec3| points.iter().map(|other| other.distance(*point)).fold(f32::MAX, f32::min);
        let inside = portal.rim.iter().map(|&corner| portal.centre.lerp(corner, 0.75));
        match inside.max_by(|a, b| room(a).total_cmp(&room(b))) {
            Some(point) if room(&point) > SPACING => points.push(point),
            _ => break,
        }
    }
    points
}
