//! Bounces rays round each room, to estimate its decay and to find where they get out.

use glam::Vec3;
use rayon::prelude::*;

use crate::cells::{CellId, Cells, Fan, Portal, spread_direction};
use crate::geometry::{Bvh, area_vector};
use crate::scene::Level;
use crate::units::{BANDS, Energy, SOUND_SPEED};

/// Ray segments shared among all rooms, at an effort of 1: a few tenths of a second.
const BUDGET: usize = 500_000;
/// Segments for one room. The most meets a crack of 1 cm by 2 m in a living room about eight times.
const SEGMENTS: (usize, usize) = (1_000, 50_000);
/// A ray starts again from the room's centre after this many, lest it stay in a nook.
const BOUNCES: usize = 64;
/// Metres. Escapes nearer to each other than this are one leak.
const SAME_LEAK: f32 = 3.0;
/// Metres. A change of cell this near a portal between the two is that portal's own margin.
const BESIDE_PORTAL: f32 = 0.75;

/// A way out of a room that is no portal.
#[derive(Clone, Copy)]
pub(crate) struct Leak {
    pub from: CellId,
    pub to: CellId,
    pub place: Vec3,
    /// Square metres, from the share of rays that left by it.
    pub area: f32,
}

pub(crate) struct Survey {
    /// For each cell, seconds to fall by 60 dB in each band. Open air has none.
    pub decays: Vec<Option<[f32; BANDS]>>,
    /// For each cell, whether it looks like the inside of a solid. This only tidies what is shown and chooses
    /// where to measure, so it may trust winding: such a cell sees the backs of faces, in a level where other rooms
    /// see their fronts.
    pub hollow: Vec<bool>,
    /// The largest first.
    pub leaks: Vec<Leak>,
}

impl Survey {
    pub fn new(level: &Level, bvh: &Bvh, cells: &Cells, effort: u16) -> Self {
        let rooms = cells.cells.iter().filter(|cell| !cell.outdoors).count();
        let segments = (BUDGET / rooms.max(1)).clamp(SEGMENTS.0, SEGMENTS.1) * usize::from(effort.max(1));
        let (decays, away, found): (Vec<_>, Vec<_>, Vec<_>) = (cells.cells.par_iter().enumerate())
            .map(|(id, cell)| match cell.outdoors {
                true => (None, 0.5, Vec::new()),
                false => Room::new(level, bvh, cells, CellId(id as u32)).walk(segments),
            })
            .collect::<Vec<_>>()
            .into_iter()
            .collect();
        let well_wound = 20 * away.iter().filter(|&&share| share < 0.1).count() > rooms;
        let hollow: Vec<bool> = ((0..).zip(&cells.cells).zip(away))
            .map(|((id, cell), away)| {
                well_wound
                    && away > (if cell.portals.is_empty() { 0.5 } else { 0.9 })
                    && cells.placed_cell(CellId(id)).is_none()
            })
            .collect();
        // A leak between two rooms is found from both.
        let mut leaks: Vec<Leak> = Vec::new();
        for leak in found.iter().flatten().filter(|leak| !hollow[leak.from.0 as usize]) {
            let mirrored = |other: &Leak| other.to == leak.from && other.place.distance(leak.place) < SAME_LEAK;
            if leak.from < leak.to || hollow[leak.to.0 as usize] || !found[leak.to.0 as usize].iter().any(mirrored) {
                leaks.push(*leak);
            }
        }
        leaks.sort_by(|a, b| b.area.total_cmp(&a.area));
        Self { decays, hollow, leaks }
    }
}

struct Room<'a> {
    level: &'a Level,
    bvh: &'a Bvh,
    cells: &'a Cells,
    id: CellId,
    exits: Vec<(Fan, &'a Portal)>,
}

impl<'a> Room<'a> {
    fn new(level: &'a Level, bvh: &'a Bvh, cells: &'a Cells, id: CellId) -> Self {
        let portals = cells.cells[id.0 as usize].portals.iter().map(|portal| &cells.portals[portal.0 as usize]);
        let exits = portals.map(|p| (Fan::new(p.centre, p.normal, p.rim.clone()), p));
        Self { level, bvh, cells, id, exits: exits.collect() }
    }

    /// Eyring's formula, with the mean free path and absorption that diffuse rays meet. Portals absorb everything.
    /// Also the share of the faces met that point away, and the leaks.
    fn walk(&self, segments: usize) -> (Option<[f32; BANDS]>, f32, Vec<Leak>) {
        const DIRECTIONS: u32 = 1 << 20;
        let cell = &self.cells.cells[self.id.0 as usize];
        let (reach, gap) = (cell.bounds.size().length() + 2.0, self.bvh.clearance().max(0.005));
        let mut random = fastrand::Rng::with_seed(u64::from(self.id.0));
        let (mut absorbed, mut length) = (Energy::ZERO, 0.0);
        let (mut backs, mut faces) = (0u32, 0u32);
        let mut leaks: Vec<Leak> = Vec::new();
        let (mut point, mut facing) = (cell.centre, Vec3::ZERO);
        for segment in 0..segments {
            if segment % BOUNCES == 0 {
                (point, facing) = (cell.centre, Vec3::ZERO);
            }
            let direction = (facing + spread_direction(random.u32(..DIRECTIONS), DIRECTIONS)).normalize_or(Vec3::Y);
            let contact = self.bvh.cast(point, direction, reach);
            let end = point + direction * contact.map_or(reach, |contact| (contact.distance - gap).max(0.0));
            let crossings = self.exits.iter().filter_map(|(fan, _)| Some((fan.crossing(point, end)?, fan.normal)));
            let (end, normal, absorption) = match (crossings.min_by(|a, b| a.0.total_cmp(&b.0)), contact) {
                (Some((share, normal)), _) => (point.lerp(end, share).move_towards(point, gap), normal, Energy::ONE),
                (None, Some(contact)) => {
                    let triangle = contact.triangle as usize;
                    let material = &self.level.materials[self.level.material_of[triangle] as usize];
                    let normal = area_vector(&self.level.triangles[triangle]).normalize_or_zero();
                    (backs, faces) = (backs + u32::from(normal.dot(direction) > 0.0), faces + 1);
                    (end, normal, Energy::from_fn(|band| material.absorption[band]))
                }
                (None, None) => (end, Vec3::ZERO, Energy::ONE),
            };
            let beyond = self.cells.locate(self.bvh, end);
            if beyond == Some(self.id) {
                (absorbed, length) = (absorbed + absorption, length + point.distance(end));
                (point, facing) = (end, -normal * normal.dot(direction).signum());
                continue;
            }
            // A ray that ends in no cell has only gone into the hollow of a wall.
            let (place, to) = beyond.map_or((end, None), |beyond| self.boundary(point, end, beyond));
            (absorbed, length) = (absorbed + Energy::ONE, length + point.distance(place));
            // Tiles of one space are meant to be open to each other.
            let meant = |to: &CellId| {
                self.exits.iter().any(|(fan, portal)| {
                    portal.cells.contains(to) && (!portal.narrows || fan.bounds.grown(BESIDE_PORTAL).contains(place))
                })
            };
            if let Some(to) = to.filter(|to| !meant(to)) {
                match leaks.iter_mut().find(|leak| leak.to == to && leak.place.distance(place) < SAME_LEAK) {
                    Some(leak) => leak.area += 1.0,
                    None => leaks.push(Leak { from: self.id, to, place, area: 1.0 }),
                }
            }
            (point, facing) = (cell.centre, Vec3::ZERO);
        }
        let free_path = (length / segments as f32).max(1e-3);
        let surface = 4.0 * cell.volume / free_path;
        leaks.iter_mut().for_each(|leak| leak.area *= surface / segments as f32);
        let decay = std::array::from_fn(|band| {
            let kept = (1.0 - absorbed[band] / segments as f32).clamp(1e-6, 1.0 - 1e-6);
            1e6f32.ln() / (SOUND_SPEED * (self.level.air[band] - kept.ln() / free_path))
        });
        (Some(decay), backs as f32 / faces.max(1) as f32, leaks)
    }

    /// Where a segment from inside the room leaves it, and the first cell after that.
    fn boundary(&self, mut inside: Vec3, mut outside: Vec3, mut beyond: CellId) -> (Vec3, Option<CellId>) {
        for _ in 0..14 {
            let middle = inside.midpoint(outside);
            match self.cells.locate(self.bvh, middle) {
                Some(cell) if cell == self.id => inside = middle,
                cell => (outside, beyond) = (middle, cell.unwrap_or(beyond)),
            }
        }
        (inside, Some(beyond))
    }
}
