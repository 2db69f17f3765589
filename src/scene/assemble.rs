//! A whole scene, put together from its meshes.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::SystemTime;

use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;

use super::Design;
use super::door::{Door, ScriptedDoor};
use super::error::{Fault, at_most};
use super::level::Level;
use super::limits::{MAX_COORDINATE, MAX_EXTENT, MAX_TRIANGLES};
use super::materials::{MappedName, MaterialMap};
use super::mesh::Mesh;
use super::script::{Motion, Script};
use crate::units::BANDS;

/// Metres. Nobody fits into a level whose every side is shorter.
const TINY_LEVEL: f32 = 1.5;
/// Metres. Open worlds are wider than this, but seldom this tall and made of such large triangles too.
const TOWERING_LEVEL: f32 = 100.0;
/// Metres, for the median triangle's longest edge. In levels that are in metres, it is about the size of furniture.
const COARSE_EDGE: f32 = 8.0;
/// Metres. A level of hundreds of triangles that are mostly longer than this, and that is as tall, is in smaller units.
const VAST_EDGE: f32 = 40.0;
/// Metres. A level too low to stand in, of triangles that are mostly shorter than this, is no mere ground plane.
const FINE_EDGE: f32 = 0.5;
/// That many triangles settle the median well enough for a hint.
const EDGE_SAMPLES: usize = 10_000;

/// A level, and what happens in it.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The geometry, counted from an origin near its middle, with the cells and portals that a designer drew.
    pub level: Level,
    /// The sources and the listener.
    pub script: Script,
    /// In the file's order.
    pub doors: Vec<ScriptedDoor>,
    /// The meshes, then the boxes, then the doors, each in the file's order.
    pub parts: Vec<Part>,
    /// What each material name in the meshes became, the largest area first.
    pub mapped: Vec<MappedName>,
    /// Sentences for the user about what looks wrong, such as the units.
    pub hints: Vec<String>,
    /// The file that it came from, and the meshes, sounds and tables that that names.
    pub files: Vec<PathBuf>,
    /// When it began to be read, if it came from a file.
    pub read_at: Option<SystemTime>,
}

/// What a `[[mesh]]`, a `[[box]]` or a `[[door]]` became.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The name that it was given, else its file's, else its kind and number.
    pub name: String,
    /// Which of those it is.
    pub kind: PartKind,
    /// Indices into [`Level::triangles`]. A door has what isn't open of its leaf.
    pub triangles: Range<usize>,
}

/// The ways that geometry comes into a scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// From a file.
    Mesh,
    /// Written in the scene file.
    Box,
    /// A door's leaf.
    Door,
}

/// A part that is yet to be placed.
pub(super) struct Instance {
    pub name: String,
    pub kind: PartKind,
    pub mesh: Rc<Mesh>,
    /// To the world.
    pub transform: DAffine3,
    pub materials: Rc<MaterialMap>,
    /// For a door, how open it is, as x.
    pub openness: Option<Motion>,
}

/// Everything that was read, before the origin is known.
pub(super) struct Draft {
    pub instances: Vec<Instance>,
    /// A mesh with no triangles, in the world, for a scene file's own cells and portals.
    pub markers: Mesh,
    pub files: Vec<PathBuf>,
    pub air: [f32; BANDS],
    pub script: Script,
    pub design: Design,
}

impl Draft {
    pub fn assemble(self) -> Result<Scene, Fault> {
        let total = self.instances.iter().map(|instance| instance.mesh.indices().len()).sum();
        at_most(total, MAX_TRIANGLES, "triangles, with every instance counted")?;
        let mut level = Level { origin: self.origin()?, air: self.air, ..Level::default() };
        level.triangles.try_reserve_exact(total)?;
        level.material_of.try_reserve_exact(total)?;
        level.place(&self.markers, DAffine3::IDENTITY, &MaterialMap::default())?;

        let (mut parts, mut hints, mut mapped) = (Vec::new(), Vec::new(), Vec::<MappedName>::new());
        let (mut entry_of, mut doors) = (FxHashMap::default(), Vec::<ScriptedDoor>::new());
        for Instance { name, kind, mesh, transform, materials, openness } in self.instances {
            let first = level.triangles.len();
            for new in level.place(&mesh, transform, &materials)?.mapped {
                let entry =
                    *entry_of.entry((new.name.clone(), new.material, new.reason.clone())).or_insert(mapped.len());
                match mapped.get_mut(entry) {
                    Some(known) => known.area += new.area,
                    None => mapped.push(new),
                }
            }
            if let Some(motion) = openness {
                let (triangles, material_of) = (level.triangles.split_off(first), level.material_of.split_off(first));
                let door = Door::new(Level {
                    origin: level.origin,
                    triangles,
                    material_of,
                    materials: level.materials.clone(),
                    ..Level::default()
                });
                let leaf = door.leaf(motion.position_at(0.0).x as f32);
                level.triangles.extend(leaf.triangles);
                level.material_of.extend(leaf.material_of);
                doors.push(ScriptedDoor { door, triangles: first..level.triangles.len(), motion });
            }
            parts.push(Part { name, kind, triangles: first..level.triangles.len() });
            hints.extend(mesh.hints.iter().cloned());
        }
        (level.design, level.doors) =
            (self.design.into(), doors.iter().map(|scripted| scripted.door.clone()).collect());
        mapped.sort_by(|a, b| b.area.total_cmp(&a.area));
        hints.dedup();
        hints.extend(units_hint(&level));
        Ok(Scene { level, script: self.script, doors, parts, mapped, hints, files: self.files, read_at: None })
    }

    /// The middle of the geometry, in whole metres, so that a level that is moved by whole metres keeps every bit.
    fn origin(&self) -> Result<DVec3, Fault> {
        let (mut low, mut high) = (DVec3::INFINITY, DVec3::NEG_INFINITY);
        for instance in &self.instances {
            for corner in instance.mesh.triangles().flat_map(|(corners, _)| corners) {
                let corner = instance.transform.transform_point3(corner);
                (low, high) = (low.min(corner), high.max(corner));
            }
        }
        if low.x > high.x {
            // The free field: the listener is all that there is to be near.
            return Ok(self.script.listener.as_ref().map_or(DVec3::ZERO, |listener| listener.position_at(0.0).round()));
        }
        let extent = (high - low).max_element();
        if extent > MAX_EXTENT {
            Err(Fault::TooWide(extent))
        } else if low.abs().max(high.abs()).max_element() > MAX_COORDINATE {
            Err(Fault::TooFar)
        } else {
            Ok((low.midpoint(high) + 0.5).floor())
        }
    }
}

fn units_hint(level: &Level) -> Option<String> {
    let sample = level.triangles.iter().step_by(level.triangles.len() / EDGE_SAMPLES + 1);
    let mut edges: Vec<f32> = sample.map(|&[a, b, c]| a.distance(b).max(b.distance(c)).max(c.distance(a))).collect();
    edges.sort_by(f32::total_cmp);
    let (edge, size) = (*edges.get(edges.len() / 2)?, level.bounds().size());
    let advice = if size.max_element() < TINY_LEVEL || size.y < TINY_LEVEL && edge < FINE_EDGE && size.y > 0.0 {
        "which is too small to stand in. If it isn't in metres, give its scale"
    } else if size.min_element() > TOWERING_LEVEL && edge > COARSE_EDGE
        || edges.len() > 200 && size.y > VAST_EDGE && edge > VAST_EDGE
    {
        "which is very large for its detail. If it isn't in metres, give its scale (0.01 for centimetres, 0.0254 for inches)"
    } else {
        return None;
    };
    Some(format!("The level measures {:.2} x {:.2} x {:.2} m, {advice}.", size.x, size.y, size.z))
}
