//! What was found in a level, as plain data in the game's coordinates.

use glam::Vec3;
use serde::Serialize;

use super::Inspection;
use crate::cells::{CellId, Fan, PortalId, open_share};
use crate::geometry::{Bounds, area_vector};
use crate::units::BANDS;

/// A placed portal with less of it open than this is blocked.
const BLOCKED: f32 = 0.25;

/// Metres, in the game's world.
type Point = [f64; 3];

/// A level's cells, portals, faults and materials.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Round the triangles.
    pub bounds: WorldBounds,
    /// How many there are.
    pub triangles: usize,
    /// In the order of their ids.
    pub cells: Vec<CellRow>,
    /// In the order of their ids.
    pub portals: Vec<PortalRow>,
    /// The largest first.
    pub leaks: Vec<LeakRow>,
    /// Placed portals that don't work.
    pub blocks: Vec<BlockRow>,
    /// The largest area first.
    pub materials: Vec<MaterialRow>,
    /// What each material name in the meshes became.
    pub names: Vec<NameRow>,
    /// Sentences about what looks wrong.
    pub hints: Vec<String>,
}

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct WorldBounds {
    /// The lowest corner.
    pub min: Point,
    /// The highest corner.
    pub max: Point,
}

/// A room, or a tile of open air.
#[derive(Clone, Debug, Serialize)]
pub struct CellRow {
    /// The name that a designer gave it.
    pub name: Option<String>,
    /// A point in its air.
    pub centre: Point,
    /// Round its air.
    pub bounds: WorldBounds,
    /// Cubic metres.
    pub volume: f32,
    /// Whether it is open air.
    pub outdoors: bool,
    /// Whether it looks like the inside of a solid, from the way that its faces point.
    pub hollow: bool,
    /// Seconds to fall by 60 dB in each octave band, by Eyring's formula with its portals open. Open air has none.
    pub decay: Option<[f32; BANDS]>,
    /// Indices into [`Report::portals`].
    pub portals: Vec<u32>,
}

/// An opening between two cells.
#[derive(Clone, Debug, Serialize)]
pub struct PortalRow {
    /// The name that a designer gave it.
    pub name: Option<String>,
    /// Indices into [`Report::cells`]. The normal points into the second.
    pub cells: [u32; 2],
    /// A point of it that sees the whole rim.
    pub centre: Point,
    /// A unit vector.
    pub normal: [f32; 3],
    /// Square metres.
    pub area: f32,
    /// Whether it is a real narrowing, and not a seam between tiles.
    pub narrows: bool,
    /// Anticlockwise about the normal.
    pub rim: Vec<Point>,
}

/// A crack or a hole by which sound leaves a room, and which is no portal.
#[derive(Clone, Debug, Serialize)]
pub struct LeakRow {
    /// The room, then the cell that it leaks into.
    pub cells: [u32; 2],
    /// A point of the crack.
    pub place: Point,
    /// Roughly, in square metres.
    pub area: f32,
}

/// A placed portal that a wall covers, or that stands between no two cells.
#[derive(Clone, Debug, Serialize)]
pub struct BlockRow {
    /// As the designer named it.
    pub name: String,
    /// Its middle.
    pub place: Point,
    /// The share of it that no wall covers.
    pub open: f32,
    /// What is wrong.
    pub problem: &'static str,
}

/// A material in use.
#[derive(Clone, Debug, Serialize)]
pub struct MaterialRow {
    /// Its name.
    pub name: String,
    /// Square metres.
    pub area: f64,
    /// By octave band.
    pub absorption: [f32; BANDS],
}

/// A material name in a mesh.
#[derive(Clone, Debug, Serialize)]
pub struct NameRow {
    /// As the mesh has it.
    pub name: String,
    /// The material that it became. Faces that are left out have none.
    pub material: Option<String>,
    /// Why.
    pub reason: String,
    /// Square metres.
    pub area: f64,
}

impl Report {
    pub(super) fn new(inspection: &Inspection) -> Self {
        let &Inspection { scene, bvh, cells, ref survey } = inspection;
        let level = &scene.level;
        // To a tenth of a millimetre, so that single precision's noise isn't printed.
        let world = |point: Vec3| ((level.to_world(point) * 1e4).round() / 1e4 + 0.0).to_array();
        let boxed = |bounds: Bounds| WorldBounds { min: world(bounds.min), max: world(bounds.max) };

        let mut areas = vec![0.0; level.materials.len()];
        for (triangle, &material) in level.triangles.iter().zip(&level.material_of) {
            areas[material as usize] += f64::from(area_vector(triangle).length());
        }
        let mut materials: Vec<_> = (level.materials.iter().zip(areas).filter(|(_, area)| *area > 0.0))
            .map(|(material, area)| MaterialRow { name: material.name.clone(), area, absorption: material.absorption })
            .collect();
        materials.sort_by(|a, b| b.area.total_cmp(&a.area));

        let used: Vec<usize> =
            (0..cells.portals.len() as u32).filter_map(|id| cells.placed_portal(PortalId(id))).collect();
        let blocks = level.placed_portals.iter().enumerate().filter_map(|(index, portal)| {
            let open = open_share(portal, bvh);
            let problem = match (open < BLOCKED, used.contains(&index)) {
                (true, _) => "a wall covers it",
                (false, false) => "it divides no two cells",
                (false, true) => return None,
            };
            let place = world(Bounds::of(portal.rim.iter().copied()).centre());
            Some(BlockRow { name: portal.name.clone(), place, open, problem })
        });

        Self {
            bounds: boxed(if level.triangles.is_empty() { Bounds::of([Vec3::ZERO]) } else { bvh.bounds() }),
            triangles: level.triangles.len(),
            cells: ((0..).zip(&cells.cells).zip(&survey.decays))
                .map(|((id, cell), &decay)| CellRow {
                    name: cells.placed_cell(CellId(id)).map(|index| level.placed_cells[index].name.clone()),
                    centre: world(cell.centre),
                    bounds: boxed(cell.bounds),
                    volume: cell.volume,
                    outdoors: cell.outdoors,
                    hollow: survey.hollow[id as usize],
                    decay,
                    portals: cell.portals.iter().map(|portal| portal.0).collect(),
                })
                .collect(),
            portals: ((0..).zip(&cells.portals))
                .map(|(id, portal)| PortalRow {
                    name: cells.placed_portal(PortalId(id)).map(|index| level.placed_portals[index].name.clone()),
                    cells: portal.cells.map(|cell| cell.0),
                    centre: world(portal.centre),
                    normal: (portal.normal + 0.0).to_array(),
                    area: Fan::new(portal.centre, portal.normal, portal.rim.clone()).area(),
                    narrows: portal.narrows,
                    rim: portal.rim.iter().copied().map(world).collect(),
                })
                .collect(),
            leaks: (survey.leaks.iter())
                .map(|leak| LeakRow { cells: [leak.from.0, leak.to.0], place: world(leak.place), area: leak.area })
                .collect(),
            blocks: blocks.collect(),
            materials,
            names: (scene.mapped.iter())
                .map(|mapped| NameRow {
                    name: mapped.name.clone(),
                    material: mapped.material.map(|index| level.materials[index as usize].name.clone()),
                    reason: mapped.reason.to_string(),
                    area: mapped.area,
                })
                .collect(),
            hints: hints(inspection),
        }
    }
}

fn hints(&Inspection { scene, cells, .. }: &Inspection) -> Vec<String> {
    let mut hints = scene.hints.clone();
    if cells.is_coarsened() {
        hints.push(
            "The level has so many walls that its plainer parts were analysed coarsely; doors there may be missed."
                .into(),
        );
    }
    let used: Vec<usize> = (0..cells.cells.len() as u32).filter_map(|id| cells.placed_cell(CellId(id))).collect();
    for (_, placed) in scene.level.placed_cells.iter().enumerate().filter(|(index, _)| !used.contains(index)) {
        hints.push(format!("The placed cell {:?} holds no air of the level.", placed.name));
    }
    hints
}
