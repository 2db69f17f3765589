//! A level's steady state in factors: from each zone to the mouths, from mouth to mouth, and back to the zones.
//!
//! It depends on the walls and cells alone. The cache's links would be cheaper to start from, but they are traced
//! again as the player moves, and on whatever GPU there is, so two servers wouldn't agree.

use std::sync::Arc;

use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::key::{Key, key_of};
use super::network::Network;
use super::openings::{self, Opening};
use super::rays::{Course, Traced, largest, through_air};
use super::skyline::Skyline;
use super::zones::Zones;
use crate::cells::Cells;
use crate::geometry::Bounds;
use crate::paths::{Edges, Space};
use crate::scene::Level;
use crate::simulation::Acoustics;
use crate::trace::Walls;
use crate::units::Energy;

/// A mouth's rays for each metre across it: a heavy wall's, a door's and a portal's.
const MOUTH_RAYS: [f32; 3] = [24.0, 256.0, 640.0];
/// A block's rays for each square metre of one of its zones.
const BLOCK_RAYS: f32 = 40.0;
/// The fewest and the most rays of either.
const RAYS: [f32; 2] = [64.0, 2048.0];
/// All get half as many, or a quarter and so on, until the level has no more than this.
const MOST_RAYS: f32 = 4e6;
/// Metres round a change within which what counts as open air may have changed.
const DISTURBED: f32 = 1.0;
/// With more changed triangles than this, neighbours in the list share a box.
const MOST_BOXES: usize = 256;

/// A level with its walls and cells: the part of an [`Acoustics`] that a model is made from. Cloning it is cheap.
#[derive(Clone)]
pub struct Site {
    level: Arc<Level>,
    walls: Arc<Walls>,
    pub(super) cells: Arc<Cells>,
    pub(super) edges: Arc<Edges>,
}

impl From<&Acoustics> for Site {
    fn from(Acoustics { level, world, cells, edges, .. }: &Acoustics) -> Self {
        Self { level: level.clone(), walls: world.walls.clone(), cells: cells.clone(), edges: edges.clone() }
    }
}

/// For a server that renders no sound, and so needs no cache.
impl From<Level> for Site {
    fn from(level: Level) -> Self {
        let walls = Walls::new(&level);
        let (cells, edges) = (Cells::find(&level, &walls.bvh), Edges::new(&level, &walls.bvh));
        Self { level: level.into(), walls: walls.into(), cells: cells.into(), edges: edges.into() }
    }
}

impl Site {
    /// Whether the two have the very same walls and cells.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.walls, &other.walls) && Arc::ptr_eq(&self.cells, &other.cells)
    }

    /// Whether it has the very walls and cells that some acoustics have.
    pub fn is_of(&self, acoustics: &Acoustics) -> bool {
        Arc::ptr_eq(&self.walls, &acoustics.world.walls) && Arc::ptr_eq(&self.cells, &acoustics.cells)
    }

    fn space(&self) -> Space<'_> {
        Space { level: &self.level, walls: &self.walls, cells: &self.cells }
    }
}

/// What guards hear a level by. It knows no position, and serves all.
pub struct Model {
    site: Site,
    pub(super) zones: Zones,
    pub(super) openings: Vec<Opening>,
    pub(super) network: Network,
    pub(super) skyline: Skyline,
    /// Ten times the most that any material passes. What comes straight through is lost in more than that.
    pub(super) clearest: f32,
    traced: FxHashMap<Key, Arc<Traced>>,
}

/// How large a model is.
#[derive(Clone, Copy, Debug)]
pub struct ModelSize {
    /// Parts of the air in which all hear the same reverberation.
    pub zones: usize,
    /// Portals that sound is counted at.
    pub portals: usize,
    /// Stretches of wall or door that it passes through.
    pub walls: usize,
    /// Rays that were traced for it.
    pub rays: u64,
}

impl Model {
    /// Traces a level, on the CPU. This takes up to a few seconds.
    pub fn new(site: impl Into<Site>) -> Self {
        Self::build(site.into(), None)
    }

    /// What [`Self::new`] would give, tracing only what differs from this one's level.
    pub fn updated(&self, site: impl Into<Site>) -> Self {
        Self::build(site.into(), Some(self))
    }

    /// What it was made from.
    pub fn site(&self) -> &Site {
        &self.site
    }

    #[inline(always)]
    pub(super) fn space(&self) -> Space<'_> {
        self.site.space()
    }

    #[inline(always)]
    pub(super) fn through_air(&self, metres: f32) -> Energy {
        through_air(&self.site.level.air, metres)
    }

    /// How large it is.
    pub fn size(&self) -> ModelSize {
        let portals = self.openings.iter().filter(|opening| opening.is_portal()).count();
        let rays = self.traced.values().map(|traced| u64::from(traced.rays)).sum();
        ModelSize { zones: self.zones.cell_of.len(), portals, walls: self.openings.len() - portals, rays }
    }

    fn build(site: Site, before: Option<&Self>) -> Self {
        let space = site.space();
        let basis =
            |space: Space| (space.level.origin, space.level.air, space.walls.bvh.bounds(), space.walls.bvh.clearance());
        let before = before.filter(|before| basis(before.space()) == basis(space));
        let mut changed = before.map(|before| differences(&before.site.level, &site.level)).unwrap_or_default();
        let zones = before.map_or(&Zones::default(), |before| &before.zones).updated(space, &changed);
        let openings = openings::find(space, &zones);

        let cell_of: FxHashMap<Key, u32> = zones.grids.iter().map(|grid| grid.key).zip(0..).collect();
        let opening_of: FxHashMap<Key, u32> = openings.iter().map(|opening| opening.key).zip(0..).collect();
        let known: FxHashSet<Key> =
            before.iter().flat_map(|before| &before.openings).map(|opening| opening.key).collect();
        let added = openings.iter().filter(|opening| opening.is_portal() && !known.contains(&opening.key));
        changed.extend(added.map(|opening| opening.bounds));
        let holds = |traced: &Traced| {
            !changed.iter().any(|changed| traced.trail.may_meet(*changed))
                && traced.grids.iter().all(|visited| cell_of.contains_key(&visited.grid))
                && traced.crossings.iter().all(|((opening, _), _)| opening_of.contains_key(opening))
        };

        let (emitters, course) = (emitters(&zones, &openings), Course::new(space, &zones, &openings));
        let trace = |&(key, emitter, rays): &(Key, Emitter, u32)| {
            let kept =
                before.and_then(|before| before.traced.get(&key)).filter(|traced| traced.rays == rays && holds(traced));
            kept.cloned().unwrap_or_else(|| match emitter {
                Emitter::Mouth(mouth) => course.mouth(key, &openings[mouth / 2], mouth % 2, rays).into(),
                Emitter::Block(cell, block) => course.block(key, &zones.grids[cell].blocks[block], rays).into(),
            })
        };
        let traced: Vec<Arc<Traced>> = emitters.par_iter().map(trace).collect();
        let network = Network::new(&zones, &openings, &traced, &cell_of, &opening_of);
        let traced = emitters.iter().map(|emitter| emitter.0).zip(traced).collect();
        let clearest =
            10.0 * space.level.materials.iter().map(|material| largest(material.transmission)).fold(0.0, f32::max);
        Self { skyline: Skyline::new(space), site, zones, openings, network, clearest, traced }
    }
}

#[derive(Clone, Copy)]
enum Emitter {
    Mouth(usize),
    Block(usize, usize),
}

/// The mouths in order and then the blocks, each with its key and its number of rays.
fn emitters(zones: &Zones, openings: &[Opening]) -> Vec<(Key, Emitter, u32)> {
    let mouths = (0..2 * openings.len()).map(|mouth| {
        let Opening { key, thin, area, .. } = openings[mouth / 2];
        (
            key_of(&(key, mouth as u32 % 2)),
            Emitter::Mouth(mouth),
            MOUTH_RAYS[usize::from(thin) + usize::from(openings[mouth / 2].is_portal())] * area.sqrt(),
        )
    });
    let blocks = zones.grids.iter().enumerate().flat_map(|(cell, grid)| {
        grid.blocks.iter().enumerate().map(move |(index, block)| {
            // Not the grid's key: a change at the far end of the cell shouldn't draw these rays anew.
            let key = key_of(&bytemuck::cast_slice::<_, u32>(&block.points));
            (
                key,
                Emitter::Block(cell, index),
                BLOCK_RAYS * grid.size.powi(2) * (block.zones.len() as f32 / 4.0).min(1.0),
            )
        })
    });
    let all: Vec<_> =
        mouths.chain(blocks).map(|(key, emitter, rays)| (key, emitter, rays.clamp(RAYS[0], RAYS[1]))).collect();
    let thinning = ((all.iter().map(|emitter| emitter.2).sum::<f32>() / MOST_RAYS).ceil() as u32).next_power_of_two();
    all.into_iter().map(|(key, emitter, rays)| (key, emitter, (rays as u32).div_ceil(thinning))).collect()
}

/// Boxes round the triangles that only one of two levels has, with those materials.
fn differences(old: &Level, new: &Level) -> Vec<Bounds> {
    let mut surplus: FxHashMap<([u32; 9], Key), i32> = FxHashMap::default();
    for (level, sign) in [(old, -1), (new, 1)] {
        let shares = level
            .materials
            .iter()
            .map(|material| [material.absorption, material.scattering, material.transmission.bands()]);
        let materials: Vec<Key> = shares.map(|shares| key_of(&shares.map(|bands| bands.map(f32::to_bits)))).collect();
        for (&triangle, &material) in level.triangles.iter().zip(&level.material_of) {
            *surplus.entry((bytemuck::cast(triangle), materials[material as usize])).or_default() += sign;
        }
    }
    let differing = surplus.into_iter().filter(|&(_, surplus)| surplus != 0);
    let mut triangles: Vec<[Vec3; 3]> = differing.map(|((corners, _), _)| bytemuck::cast(corners)).collect();
    triangles.sort_unstable_by(|a, b| a[0].x.total_cmp(&b[0].x));
    let runs = triangles.chunks(triangles.len().div_ceil(MOST_BOXES).max(1));
    runs.map(|run| Bounds::of(run.iter().flatten().copied()).grown(DISTURBED)).collect()
}
