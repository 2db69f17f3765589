//! Pulls a string taut over the level's edges (Carollo's minimal path). Its legs are clear before and after.

use glam::{Vec2, Vec3};

use super::detour::{Limits, detours};
use super::probe::{Knot, Probe, length};
use super::wedge::STANDOFF;

/// The most rounds of catching on edges and sliding along them.
const ROUNDS: usize = 8;
/// Metres. A string whose bends would all slide less than this is taut.
const SETTLED: f32 = 0.002;
/// The most knots that one short cut leaves out.
const SKIPPED: usize = 3;
/// The most Newton steps in one slide.
const SLIDING_STEPS: usize = 6;

/// Leaves out knots that a straight leg can pass by, even on the other side of an obstacle.
pub fn cut_short(probe: &Probe, string: &mut Vec<Knot>) {
    let mut from = 0;
    while from + 2 < string.len() {
        let last = (from + 1 + SKIPPED).min(string.len() - 1);
        match (from + 2..=last).rev().find(|&to| probe.sees(string[from].air, string[to].air)) {
            Some(to) => drop(string.drain(from + 1..to)),
            None => from += 1,
        }
    }
}

/// Shortens a string until it rests on edges.
pub fn tighten(probe: &Probe, string: &mut Vec<Knot>) {
    let mut stuck = Vec::new();
    for round in 0..ROUNDS {
        let caught = catch(probe, string, &mut stuck);
        let slid = (caught || round == 0) && slide(probe, string);
        if !(caught || slid) {
            break;
        }
    }
}

/// Lets go of each knot that nothing holds, and catches the string on what is in the way. Says whether it changed.
fn catch(probe: &Probe, string: &mut Vec<Knot>, stuck: &mut Vec<Vec3>) -> bool {
    let (mut index, mut changed) = (1, false);
    while index + 1 < string.len() {
        let (before, knot, after) = (string[index - 1], string[index], string[index + 1]);
        let mut pivot = knot.air;
        if let Some(wedge) = knot.wedge.map(|wedge| probe.wedge(wedge))
            && wedge.holds(before.point, after.point)
        {
            let (apex, end) = (wedge.apex(before.point, after.point), knot.at);
            if (wedge.within(apex) - end).abs() > SETTLED || (apex - end).abs() < 2.0 * STANDOFF {
                index += 1;
                continue;
            }
            // It is pulled against the end of its edge, and may slip on to the next.
            pivot += wedge.along * (3.0 * STANDOFF).copysign(apex - end);
        }
        if stuck.contains(&knot.point) {
            index += 1;
        } else if probe.sees(before.air, after.air) {
            string.remove(index);
            (index, changed) = ((index - 1).max(1), true);
        } else if let Some(bends) = wrap(probe, before, pivot, after).or_else(|| reroute(probe, before, knot, after))
            && (bends.len() != 3 || bends[1].wedge != knot.wedge)
            && length(&bends) < length(&[before, knot, after]) + STANDOFF
        {
            string.splice(index - 1..=index + 1, bends.iter().copied());
            // Going back to it would be a loop.
            stuck.push(knot.point);
            (index, changed) = (index + bends.len() - 2, true);
        } else {
            stuck.push(knot.point);
            index += 1;
        }
    }
    changed
}

/// A way round edges in place of one by a knot in mid-air, for where clutter leaves no clear hull.
fn reroute(probe: &Probe, from: Knot, by: Knot, to: Knot) -> Option<Vec<Knot>> {
    let detour = length(&[from, by, to]) - from.point.distance(to.point);
    by.wedge.is_none().then(|| detours(probe, from, to, Limits { detour, ways: 1, rays: 60 }).pop())?
}

/// What a string from `from` by `pivot` to `to` catches on as it shrinks within that triangle: the convex hull
/// of the edges that pierce it, with both ends. None if there are no such edges, or the legs aren't clear.
fn wrap(probe: &Probe, from: Knot, pivot: Vec3, to: Knot) -> Option<Vec<Knot>> {
    // Affine coordinates keep hulls convex: the ends are at (0, 0) and (1, 0), and the pivot at (0.5, 1).
    let mut pierced = Vec::new();
    probe.charge(probe.edges.piercing([from.air, to.air, pivot], |wedge, at, [u, v]| {
        if Some(wedge) != from.wedge && Some(wedge) != to.wedge {
            pierced.push((Vec2::new(u + 0.5 * v, v), probe.knot(wedge, at)));
        }
    }));
    pierced.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
    pierced.dedup_by(|a, b| a.1.point.distance_squared(b.1.point) < SETTLED * SETTLED);
    let mut hull = vec![(Vec2::ZERO, from)];
    for next in pierced.into_iter().chain([(Vec2::X, to)]) {
        while let [.., a, b] = hull[..]
            && (b.0 - a.0).perp_dot(next.0 - a.0) >= 0.0
        {
            hull.pop();
        }
        hull.push(next);
    }
    let is_clear = hull.len() > 2 && hull.windows(2).all(|leg| probe.sees(leg[0].1.air, leg[1].1.air));
    is_clear.then(|| hull.into_iter().map(|(_, knot)| knot).collect())
}

/// Slides the bends along their edges to where the string is shortest. Says whether any moved.
fn slide(probe: &Probe, string: &mut Vec<Knot>) -> bool {
    let mut pinned: Vec<bool> = string.iter().map(|knot| knot.wedge.is_none()).collect();
    let last = string.len() - 1;
    (pinned[0], pinned[last]) = (true, true);
    while pinned.contains(&false) {
        let mut slid = shortest(probe, string, &pinned);
        let mut moved = false;
        for (new, old) in slid.iter_mut().zip(&*string) {
            if (new.at - old.at).abs() > SETTLED {
                moved = true;
            } else {
                *new = *old;
            }
        }
        if !moved {
            return false;
        }
        let (mut mended, mut whole) = (vec![slid[0]], true);
        for leg in 0..last {
            let (from, to) = (slid[leg], slid[leg + 1]);
            if [from, to] == string[leg..leg + 2] || probe.sees(from.air, to.air) {
                mended.push(to);
                continue;
            }
            // The leg swept across something, which lies between it and where it was.
            let (old_from, old_to) = (string[leg].air, string[leg + 1].air);
            let pivots = if from.air.distance(old_from) > to.air.distance(old_to) {
                [old_from, old_to]
            } else {
                [old_to, old_from]
            };
            match pivots.into_iter().find_map(|pivot| wrap(probe, from, pivot, to)) {
                Some(bends) => mended.extend(&bends[1..]),
                None => (pinned[leg], pinned[leg + 1], whole) = (true, true, false),
            }
        }
        if whole {
            let shorter = length(&mended) < length(string) + SETTLED;
            if shorter {
                *string = mended;
            }
            return shorter;
        }
    }
    false
}

/// The string with its bends at the best places on their edges, whatever is in the way.
///
/// Bends close together move as one, so sliding them in turn would take dozens of sweeps. Instead each leg is a
/// spring as stiff as it is short, which bounds its length from above, and one tridiagonal solve relaxes them all.
fn shortest(probe: &Probe, string: &[Knot], pinned: &[bool]) -> Vec<Knot> {
    let mut string = string.to_vec();
    let mut rows = vec![(Vec3::ZERO, 0.0, 0.0); string.len()];
    for _ in 0..SLIDING_STEPS {
        probe.charge(4 * string.len());
        let mut pull = string[0].point - string[1].point;
        let mut stiffness = pull.length().max(STANDOFF).recip();
        // Each row is a direction, and its step as `offset + share * (the next knot's displacement along it)`.
        for index in 1..string.len() - 1 {
            let (knot, onward) = (string[index], string[index + 1].point - string[index].point);
            let next_stiffness = onward.length().max(STANDOFF).recip();
            rows[index] = (Vec3::ZERO, 0.0, 0.0);
            if let Some(wedge) = knot.wedge.filter(|_| !pinned[index]).map(|wedge| probe.wedge(wedge)) {
                let force = (pull * stiffness + onward * next_stiffness).dot(wedge.along);
                if (wedge.within(knot.at + STANDOFF.copysign(force)) - knot.at).abs() > 1e-5 {
                    let (earlier, offset, share) = rows[index - 1];
                    let cosine = earlier.dot(wedge.along);
                    let diagonal = stiffness * (1.0 - share * cosine * cosine) + next_stiffness;
                    rows[index] =
                        (wedge.along, (force + stiffness * cosine * offset) / diagonal, next_stiffness / diagonal);
                }
            }
            (pull, stiffness) = (-onward, next_stiffness);
        }
        let (mut displacement, mut largest) = (Vec3::ZERO, 0f32);
        for index in (1..string.len() - 1).rev() {
            let ((along, offset, share), knot) = (rows[index], string[index]);
            if let Some(wedge) = knot.wedge {
                string[index] = probe.knot(wedge, knot.at + offset + share * displacement.dot(along));
            }
            displacement = string[index].point - knot.point;
            largest = largest.max(displacement.length_squared());
        }
        if largest < SETTLED * SETTLED {
            break;
        }
    }
    string
}
