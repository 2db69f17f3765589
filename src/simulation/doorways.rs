//! Tells the renderer which door each source's reverberation comes through, and what those doors pass, so that a tail
//! that is already sounding can follow its door.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use glam::Vec3;

use super::{Acoustics, PartId};
use crate::cells::{CellId, Cells, Portal};
use crate::paths::Place;
use crate::scene::Opening;
use crate::snapshot::{Behind, Doorway, MOST_DOORWAYS, Snapshot};
use crate::trace::Walls;
use crate::units::Energy;

/// How many of the nearest doors are looked at.
const CANDIDATES: usize = 2 * MOST_DOORWAYS;
/// The most doorways between the listener and a door that is followed.
const FARTHEST: u32 = 2;
/// A cell is behind a door if any other way to it has this many more doorways.
const DETOUR: u32 = 3;
/// The share of energy that is taken to pass each of those. It is high, as too low a one would let tails swell.
const PER_DOORWAY: f32 = 0.3;
/// Rays across a door's width.
const PROBES: usize = 48;
/// Metres from a leaf to where its rooms are looked for, and its probes start and end.
const CLEAR: f32 = 0.4;
/// The area of the wall round a door, in doors.
const WALL_AREA: f32 = 8.0;

/// A door that has cells behind it.
struct Followed {
    id: u64,
    opening: Opening,
    /// The share of the open door's energy that goes round it by other doorways.
    bypass: f32,
    /// What it passes in the newest walls, and the most that it does in those or in the cache's.
    passes: Energy,
    passed: Energy,
}

/// One listener's doors.
#[derive(Default)]
pub struct Doorways {
    followed: Vec<Followed>,
    /// By cell: which of those it is behind.
    behind: Vec<Option<u8>>,
    /// What those were worked out from.
    cells: Weak<Cells>,
    from: Option<CellId>,
    near: Vec<(PartId, Opening)>,
    walls: [Weak<Walls>; 2],
}

/// Whether `known` is something else, which it then no longer is.
fn renew<T>(known: &mut Weak<T>, now: &Arc<T>) -> bool {
    !std::mem::replace(known, Arc::downgrade(now)).ptr_eq(known)
}

impl Doorways {
    /// Fills in a snapshot's doors. `cells` has the cell of each of its sources.
    pub fn update(
        &mut self,
        (acoustics, doors): (&Acoustics, &BTreeMap<PartId, Opening>),
        listener: Place,
        cells: impl Iterator<Item = Option<CellId>>,
        snapshot: &mut Snapshot,
    ) {
        if doors.is_empty() && self.near.is_empty() && snapshot.doors.is_empty() {
            return;
        }
        let distance = |(_, door): &(PartId, Opening)| door.centre.distance_squared(listener.position);
        let mut near: Vec<_> = doors.iter().map(|(&id, &opening)| (id, opening)).collect();
        near.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        near.truncate(CANDIDATES);
        let same = near.len() == self.near.len() && near.iter().all(|door| self.near.contains(door));
        let moved = renew(&mut self.cells, &acoustics.cells) || self.from != listener.cell || !same;
        if moved {
            (self.from, self.near) = (listener.cell, near);
            self.choose(acoustics);
        }
        let [now, cached] = [&acoustics.world.walls, &acoustics.cache.world.walls];
        if renew(&mut self.walls[0], now) | renew(&mut self.walls[1], cached) | moved {
            for door in &mut self.followed {
                let [now, cached] = [now, cached].map(|walls| passes(walls, &door.opening, door.bypass));
                (door.passes, door.passed) = (now, Energy::from_fn(|band| now[band].max(cached[band])));
            }
        }

        snapshot.doors.clear();
        snapshot.doors.extend(self.followed.iter().map(|Followed { id, opening, passes, .. }| {
            let toward = opening.centre - listener.position;
            let before = opening.centre - opening.normal * (opening.depth + CLEAR).copysign(toward.dot(opening.normal));
            let seen = now.bvh.is_clear(listener.position, before);
            Doorway { id: *id, direction: if seen { toward.normalize_or_zero() } else { Vec3::ZERO }, passes: *passes }
        }));
        for (heard, cell) in snapshot.sources.iter_mut().zip(cells) {
            let door = cell
                .and_then(|cell| *self.behind.get(cell.0 as usize)?)
                .map(|index| &self.followed[usize::from(index)]);
            let revision = heard.reverberation.revision;
            if heard.door.map(|behind| (behind.door, behind.revision)) != door.map(|door| (door.id, revision)) {
                heard.door = door.map(|door| Behind { door: door.id, passed: door.passed, revision });
            }
        }
    }

    /// Finds the cells behind each of the near doors. A cell behind several goes with the nearest.
    fn choose(&mut self, acoustics: &Acoustics) {
        let (cells, bvh) = (&*acoustics.cells, &acoustics.world.walls.bvh);
        self.followed.clear();
        self.behind = vec![None; cells.cells.len()];
        for &(part, opening) in &self.near {
            let side =
                |sign: f32| cells.locate(bvh, opening.centre + opening.normal * (sign * (opening.depth + CLEAR)));
            let (Some(from), Some(back), Some(front)) = (self.from, side(-1.0), side(1.0)) else { continue };
            let round = doorways_from(cells, from, &opening);
            let [near, far] =
                if round[back.0 as usize] <= round[front.0 as usize] { [back, front] } else { [front, back] };
            let before = round[near.0 as usize];
            if before > FARTHEST || round[far.0 as usize] < before + 1 + DETOUR || self.followed.len() == MOST_DOORWAYS
            {
                continue;
            }
            let mut least = None;
            for ((behind, beyond), round) in self.behind.iter_mut().zip(doorways_from(cells, far, &opening)).zip(round)
            {
                let detour = round.saturating_sub(beyond.saturating_add(before + 1));
                if behind.is_none() && detour >= DETOUR {
                    *behind = Some(self.followed.len() as u8);
                    least = Some(detour.min(least.unwrap_or(detour)));
                }
            }
            self.followed.extend(least.map(|detour| Followed {
                id: u64::from(part.0) << 1 | u64::from(far == front),
                opening,
                bypass: PER_DOORWAY.powi(detour.min(16) as i32),
                passes: Energy::ONE,
                passed: Energy::ONE,
            }));
        }
    }
}

/// The fewest doorways from a cell to each, with one opening walled up. Seams in open space count for none.
fn doorways_from(cells: &Cells, from: CellId, walled: &Opening) -> Vec<u32> {
    let is_walled = |portal: &Portal| {
        let offset = portal.centre - walled.centre;
        let within = |half: Vec3| offset.dot(half).abs() <= half.length_squared();
        within(walled.across) && within(walled.up) && offset.dot(walled.normal).abs() < walled.depth + CLEAR
    };
    let (mut counts, mut waiting) = (vec![u32::MAX; cells.cells.len()], VecDeque::from([(from, 0)]));
    while let Some((cell, count)) = waiting.pop_front() {
        let Some(known) = counts.get_mut(cell.0 as usize).filter(|known| count < **known) else { continue };
        *known = count;
        let portals = cells.cells[cell.0 as usize].portals.iter().map(|portal| &cells.portals[portal.0 as usize]);
        for portal in portals.filter(|portal| !is_walled(portal)) {
            let other = portal.cells[usize::from(portal.cells[0] == cell)];
            if portal.narrows { waiting.push_back((other, count + 1)) } else { waiting.push_front((other, count)) }
        }
    }
    counts
}

/// What gets through a door and the wall round it, as a share of what would with the door wide open.
fn passes(walls: &Walls, opening: &Opening, bypass: f32) -> Energy {
    let reach = opening.depth + CLEAR;
    let through = |point: Vec3| match walls.bvh.cast(point - opening.normal * reach, opening.normal, 2.0 * reach) {
        Some(contact) => walls.surface_of(contact.triangle).transmitted,
        None => Energy::ONE,
    };
    let across = (0..PROBES).map(|probe| opening.across * ((2 * probe + 1) as f32 / PROBES as f32 - 1.0));
    let door = across.fold(Energy::ZERO, |sum, offset| sum + through(opening.centre + offset)) * (1.0 / PROBES as f32);
    // Beside and above the door. A probe that meets nothing is in a solid or over a lintel, and says nothing.
    let beside = [opening.across, -opening.across, opening.up]
        .map(|half| through(opening.centre + half + half.normalize_or_zero() * 0.2));
    Energy::from_fn(|band| {
        let wall =
            beside.iter().filter(|&&passed| passed != Energy::ONE).fold(0.0, |most, passed| passed[band].max(most));
        let round = bypass + WALL_AREA * wall;
        (door[band] + round) / (1.0 + round)
    })
}
