//! A level as parts that come, move and go, and putting them together for tracing.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3};

use crate::geometry::{Bounds, Bvh};
use crate::paths::Edges;
use crate::scene::{Level, Material, PlacedCell, PlacedPortal};
use crate::trace::Walls;

/// The game's name for a piece of geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartId(pub u32);

impl PartId {
    /// The level that the simulation started with.
    pub const LEVEL: Self = Self(u32::MAX);
}

/// A part as the game wants it.
#[derive(Clone)]
pub struct Posed {
    pub shape: Arc<Level>,
    /// Applied to the shape's coordinates in the game's world.
    pub pose: DAffine3,
}

impl Posed {
    /// From the shape's own coordinates to those that count from `origin`.
    pub fn to_local(&self, origin: DVec3) -> DAffine3 {
        DAffine3::from_translation(-origin) * self.pose * DAffine3::from_translation(self.shape.origin)
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shape, &other.shape) && self.pose == other.pose
    }
}

/// A part in the level's coordinates. Its material indices are the whole level's.
struct Built {
    from: Posed,
    level: Arc<Level>,
    walls: Arc<Walls>,
}

/// All the parts, as last put together.
pub struct Assembly {
    parts: BTreeMap<PartId, Built>,
    /// No triangles, and every material that was ever used, so that an older cache's indices stay right.
    common: Level,
    edges: Arc<Edges>,
}

/// The whole level after a change.
pub struct Geometry {
    pub level: Arc<Level>,
    pub walls: Arc<Walls>,
    pub edges: Arc<Edges>,
    /// Round all that was added or removed.
    pub changed: Vec<Bounds>,
}

impl Assembly {
    /// With one part, [`PartId::LEVEL`].
    pub fn new(from: Posed, walls: Arc<Walls>, edges: Arc<Edges>) -> Self {
        let level = from.shape.clone();
        let common =
            Level { origin: level.origin, materials: level.materials.clone(), air: level.air, ..Level::default() };
        Self { parts: [(PartId::LEVEL, Built { from, level, walls })].into(), common, edges }
    }

    /// Builds the trees of the parts that are new or have moved, and joins all.
    pub fn update(&mut self, wanted: BTreeMap<PartId, Posed>) -> Geometry {
        let mut changed = Vec::new();
        let mut before = std::mem::take(&mut self.parts);
        for (id, posed) in wanted {
            let built = match before.remove(&id) {
                Some(old) if old.from.is(&posed) => old,
                old => {
                    let new = self.build(posed);
                    changed.extend(differences(old.as_ref().map(|old| &*old.level), Some(&new.level)));
                    new
                }
            };
            self.parts.insert(id, built);
        }
        changed.extend(before.values().flat_map(|old| differences(Some(&old.level), None)));

        self.common.air = self.parts.get(&PartId::LEVEL).map_or(self.common.air, |part| part.from.shape.air);
        let mut level = self.common.clone();
        for Built { level: part, .. } in self.parts.values() {
            level.triangles.extend_from_slice(&part.triangles);
            level.material_of.extend_from_slice(&part.material_of);
            level.placed_cells.extend_from_slice(&part.placed_cells);
            level.placed_portals.extend_from_slice(&part.placed_portals);
        }
        let walls = Walls::join(self.parts.values().map(|part| &*part.walls), &level.materials);
        self.edges = self.edges.updated(&level, &walls.bvh, &changed).into();
        Geometry { level: level.into(), walls: walls.into(), edges: self.edges.clone(), changed }
    }

    fn build(&mut self, from: Posed) -> Built {
        let (shape, to_local) = (&from.shape, from.to_local(self.common.origin));
        let moved = |point: Vec3| to_local.transform_point3(point.as_dvec3()).as_vec3();
        let materials: Vec<_> =
            shape.materials.iter().map(|material: &Material| self.common.index_of(material.clone())).collect();
        let cell = |cell: &PlacedCell| PlacedCell {
            name: cell.name.clone(),
            bounds: Bounds::of(cell.bounds.corners().map(moved)),
        };
        let portal = |portal: &PlacedPortal| PlacedPortal {
            name: portal.name.clone(),
            rim: portal.rim.iter().copied().map(moved).collect(),
        };
        let level = Level {
            triangles: shape.triangles.iter().map(|triangle| triangle.map(moved)).collect(),
            material_of: shape.material_of.iter().map(|&material| materials[material as usize]).collect(),
            placed_cells: shape.placed_cells.iter().map(cell).collect(),
            placed_portals: shape.placed_portals.iter().map(portal).collect(),
            ..Level::default()
        };
        Built { walls: Walls::new(&level).into(), level: level.into(), from }
    }
}

/// Boxes round the triangles that only one version of a part has, and round what is drawn in either. A chunk
/// that is sent again with a hole in it then costs only the hole.
fn differences(old: Option<&Level>, new: Option<&Level>) -> impl Iterator<Item = Bounds> {
    fn keys(level: &Level) -> impl Iterator<Item = ([[u32; 3]; 3], u32)> {
        let bits = level.triangles.iter().map(|triangle| triangle.map(|corner| corner.to_array().map(f32::to_bits)));
        bits.zip(level.material_of.iter().copied())
    }
    let only_in = |level: Option<&Level>, other: Option<&Level>| {
        let (level, shared): (_, rustc_hash::FxHashSet<_>) = (level?, other.into_iter().flat_map(keys).collect());
        let own = keys(level)
            .zip(&level.triangles)
            .filter(|(key, _)| !shared.contains(key))
            .flat_map(|(_, &triangle)| triangle);
        let drawn = level.placed_cells.iter().flat_map(|cell| [cell.bounds.min, cell.bounds.max]);
        let drawn = drawn.chain(level.placed_portals.iter().flat_map(|portal| portal.rim.iter().copied()));
        Some(Bounds::of(own.chain(drawn))).filter(|&bounds| bounds != Bounds::EMPTY)
    };
    [only_in(old, new), only_in(new, old)].into_iter().flatten()
}

/// The most parts at once.
pub const MOST_PARTS: usize = Bvh::MOST_PARTS;
