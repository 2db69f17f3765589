//! A scene file's meshes, boxes, doors, cells and portals.

use std::path::PathBuf;
use std::rc::Rc;

use glam::{DAffine3, DMat3, DVec3};
use rustc_hash::FxHashMap;

use super::design::{self, CELL_KEYS, PORTAL_KEYS};
use super::fields::{Field, Result, Table};
use super::materials::named;
use crate::scene::Design;
use crate::scene::assemble::{Instance, PartKind};
use crate::scene::error::{Fault, at_most};
use crate::scene::frame::Up;
use crate::scene::limits::{MAX_POLYGON_CORNERS, MAX_TRIANGLES};
use crate::scene::materials::MaterialMap;
use crate::scene::mesh::{Marker, Mesh};
use crate::scene::polygon::area_vector;

/// Names of units, and the metres in each.
const UNITS: [(&[&str], f64); 6] = [
    (&["m", "metres", "meters"], 1.0),
    (&["cm", "centimetres", "centimeters"], 0.01),
    (&["mm", "millimetres", "millimeters"], 0.001),
    (&["km", "kilometres", "kilometers"], 1000.0),
    (&["in", "inches"], 0.0254),
    (&["ft", "feet"], 0.3048),
];
/// How far a portal's corner may be from its plane, as a share of the portal's size: rounding, not a fold.
const PORTAL_BEND: f64 = 0.02;

/// The units and axes that coordinates are written in.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// Metres in a unit, as the file says.
    units: f64,
    /// The caller's factor on everything.
    scale: f64,
    pub up: Up,
}

impl Frame {
    pub fn new(scale: f64) -> Self {
        Self { units: 1.0, scale, up: Up::Y }
    }

    /// With whatever `units` and `up` a table states.
    pub fn within(self, table: &Table) -> Result<Self> {
        let units = table.maybe("units", |field| {
            if !field.is_text() {
                return field.number(1e-6..=1e6);
            }
            let name = field.text()?.to_lowercase();
            let unit = UNITS.iter().find(|(names, _)| names.contains(&name.as_str())).map(|&(_, metres)| metres);
            unit.ok_or_else(|| {
                field.error(format_args!("must be m, cm, mm, km, in, ft or a number of metres, not {name:?}"))
            })
        })?;
        let up = table.maybe("up", |field| field.text()?.parse().map_err(|fault: Fault| field.blame(fault)))?;
        Ok(Self { units: units.unwrap_or(self.units), up: up.unwrap_or(self.up), ..self })
    }

    pub fn to_world(self) -> DAffine3 {
        self.up.to_world(self.units * self.scale)
    }
}

pub(super) fn instances(root: &Table, frame: Frame, materials: MaterialMap) -> Result<Vec<Instance>> {
    const COMMON: [&str; 5] = ["name", "material", "position", "rotation", "scale"];
    const FILE: [&str; 3] = ["file", "units", "up"];
    const BOX: [&str; 2] = ["min", "max"];
    let kinds = [
        ("mesh", PartKind::Mesh, [&COMMON[..], &FILE].concat()),
        ("box", PartKind::Box, [&COMMON[..], &BOX].concat()),
        ("door", PartKind::Door, [&COMMON[..], &FILE, &BOX, &["open", "keyframes"]].concat()),
    ];
    let materials = Rc::new(materials);
    let mut loaded = FxHashMap::<PathBuf, Rc<Mesh>>::default();
    let (mut instances, mut triangles) = (Vec::new(), 0);
    for (key, kind, keys) in kinds {
        for (index, table) in root.tables(key, &keys)?.iter().enumerate() {
            table.exclude("file", &BOX)?;
            table.exclude("min", &FILE)?;
            let from_file = kind == PartKind::Mesh || table.get("file").is_some();
            let mesh = if from_file { mesh_file(table.need("file")?, &mut loaded)? } else { Rc::new(cuboid(table)?) };
            triangles += mesh.indices().len();
            at_most(triangles, MAX_TRIANGLES, "triangles, with every instance counted")
                .map_err(|fault| table.whole.blame(fault))?;

            let mut material = table.maybe("material", |field| named(field, &materials))?;
            if kind == PartKind::Door && material.is_none() && !from_file {
                material = materials.find("door_solid").ok();
            }
            let openness = (kind == PartKind::Door).then(|| super::script::openness(table)).transpose()?;
            let name = match table.get("file") {
                Some(file) if table.get("name").is_none() => file.text()?.into(),
                _ => table.name(index)?,
            };
            let materials = match material {
                Some(material) => Rc::new(MaterialMap::only(materials.only.clone().unwrap_or(material))),
                None => Rc::clone(&materials),
            };
            instances.push(Instance { name, kind, mesh, transform: transform(table, frame)?, materials, openness });
        }
    }
    Ok(instances)
}

fn mesh_file(field: &Field, loaded: &mut FxHashMap<PathBuf, Rc<Mesh>>) -> Result<Rc<Mesh>> {
    let path = field.path()?;
    if let Some(mesh) = loaded.get(&path) {
        return Ok(Rc::clone(mesh));
    }
    let mesh = Rc::new(Mesh::load(&path).map_err(|error| field.blame(Fault::Linked(Box::new(error))))?);
    loaded.insert(path, Rc::clone(&mesh));
    Ok(mesh)
}

/// `min` and `max` as opposite corners, and the number of axes along which they differ.
fn corners(table: &Table) -> Result<(DVec3, DVec3, u32)> {
    let (low, high) = (table.need("min")?.vector()?, table.need("max")?.vector()?);
    Ok((low.min(high), low.max(high), low.cmpne(high).bitmask().count_ones()))
}

fn cuboid(table: &Table) -> Result<Mesh> {
    match corners(table)? {
        (low, high, 2..) => Mesh::cuboid(low, high).map_err(|fault| table.whole.blame(fault)),
        _ => Err(table.whole.error("has no area: `min` and `max` must differ along at least two axes")),
    }
}

/// From a part's own coordinates to the world.
fn transform(table: &Table, scene: Frame) -> Result<DAffine3> {
    let scale = table.maybe("scale", |field| {
        let scale = if field.is_list() { field.vector()? } else { DVec3::splat(field.number(-1e6..=1e6)?) };
        if scale.abs().min_element() > 0.0 { Ok(scale) } else { Err(field.error("must not be 0")) }
    })?;
    let [x, y, z] = table.maybe("rotation", Field::vector)?.unwrap_or_default().to_array().map(f64::to_radians);
    let turn = DMat3::from_rotation_z(z) * DMat3::from_rotation_y(y) * DMat3::from_rotation_x(x);
    let position = table.maybe("position", Field::vector)?.unwrap_or_default();
    let pose = DAffine3::from_mat3_translation(turn * DMat3::from_diagonal(scale.unwrap_or(DVec3::ONE)), position);

    let own = scene.within(table)?;
    let own_to_scene = scene.up.to_world(1.0).inverse() * own.up.to_world(own.units / scene.units);
    Ok(scene.to_world() * pose * own_to_scene)
}

/// The cells and portals that are drawn. `design` gets what is said of those, and of those that a point names.
pub(super) fn markers(root: &Table, frame: Frame, design: &mut Design) -> Result<Mesh> {
    // Adds a marker, and returns its middle.
    let draw = |markers: &mut Vec<Marker>, table: &Table, index, points: &[DVec3]| -> Result<DVec3> {
        let points: Vec<_> = points.iter().map(|&point| frame.to_world().transform_point3(point)).collect();
        let middle = points.iter().sum::<DVec3>() / points.len() as f64;
        markers.push(Marker { name: table.name(index)?, points });
        Ok(middle)
    };
    let mut mesh = Mesh::default();
    for (index, table) in root.tables("cell", &[&["name", "min", "max"][..], &CELL_KEYS].concat())?.iter().enumerate() {
        let drawn = || match corners(table)? {
            (low, high, 3) => draw(&mut mesh.cells, table, index, &[low, high]),
            _ => Err(table.whole.error("has no volume: `min` and `max` must differ along every axis")),
        };
        design::cell(table, design::at(table, frame.to_world())?.map_or_else(drawn, Ok)?, design)?;
    }
    let keys = [&["name", "min", "max", "corners"][..], &PORTAL_KEYS].concat();
    for (index, table) in root.tables("portal", &keys)?.iter().enumerate() {
        table.exclude("corners", &["min", "max"])?;
        let drawn = || {
            let rim = table.get("corners").map_or_else(|| rectangle(table), polygon)?;
            draw(&mut mesh.portals, table, index, &rim)
        };
        design::portal(table, design::at(table, frame.to_world())?.map_or_else(drawn, Ok)?, design)?;
    }
    Ok(mesh)
}

/// The rectangle halfway through a box's thinnest side, so that a doorway's own box will do.
fn rectangle(table: &Table) -> Result<Vec<DVec3>> {
    let (low, high, 2..) = corners(table)? else {
        return Err(table.whole.error("has no area: `min` and `max` must differ along at least two axes"));
    };
    let (half, thin) = ((high - low) / 2.0, (high - low).min_position());
    let [across, along] = [1, 2].map(|next| half * DVec3::AXES[(thin + next) % 3]);
    Ok([-across - along, across - along, across + along, along - across].map(|way| low + half + way).into())
}

fn polygon(field: &Field) -> Result<Vec<DVec3>> {
    let rim = field.items()?.iter().map(Field::vector).collect::<Result<Vec<_>>>()?;
    at_most(rim.len(), MAX_POLYGON_CORNERS, "corners in a portal").map_err(|fault| field.blame(fault))?;
    let Some(normal) = area_vector(&rim).try_normalize() else {
        return Err(field.error("must be three or more points, in order round an area"));
    };
    let size = rim.iter().map(|corner| corner.distance(rim[0])).fold(0.0, f64::max);
    if rim.iter().any(|&corner| normal.dot(corner - rim[0]).abs() > PORTAL_BEND * size) {
        return Err(field.error("must lie in one plane"));
    }
    Ok(rim)
}
