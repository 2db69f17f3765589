//! Cells, portals and leaks as glTF, to lay over the level in a modelling program.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::{DVec3, Vec3};
use serde_json::{Value, json};

use super::Report;
use crate::geometry::Bounds;
use crate::scene::Mesh;

/// Each kind's group in the outliner, the start of its nodes' names, and its colour. Nodes named `cell_` and
/// `portal_` are read back as placed ones, and `nextroom_` ones are skipped, so
/// an overlay is also a draft to edit.
const KINDS: [(&str, &str, [f32; 4]); 5] = [
    ("Rooms", "cell", [0.2, 0.7, 0.3, 0.15]),
    ("Portals", "portal", [0.9, 0.1, 0.1, 0.6]),
    ("Open air", "nextroom_tile", [0.3, 0.5, 0.9, 0.03]),
    ("Seams", "nextroom_seam", [0.1, 0.3, 0.9, 0.1]),
    ("Leaks", "nextroom_leak", [0.9, 0.1, 0.9, 0.9]),
];
/// Half the side of a leak's marker, in metres.
const MARKER: f64 = 0.15;

#[derive(Default)]
struct Overlay {
    positions: Vec<Vec3>,
    accessors: Vec<Value>,
    meshes: Vec<Value>,
    nodes: Vec<Value>,
    groups: [Vec<usize>; KINDS.len()],
}

impl Overlay {
    /// Vertices count from their node, which keeps single precision good far from the origin.
    fn add(&mut self, kind: usize, id: usize, name: Option<&str>, corners: Vec<DVec3>) {
        let (index, origin) = (self.nodes.len(), corners.iter().sum::<DVec3>() / corners.len() as f64);
        let offset = size_of_val(&self.positions[..]);
        let local: Vec<Vec3> = corners.iter().map(|&corner| (corner - origin).as_vec3()).collect();
        let Bounds { min, max } = Bounds::of(local.iter().copied());
        self.accessors.push(json!({
            "bufferView": 0, "byteOffset": offset, "componentType": 5126, "type": "VEC3",
            "count": local.len(), "min": min, "max": max,
        }));
        self.positions.extend(local);
        self.meshes.push(json!({ "primitives": [{ "attributes": { "POSITION": index }, "material": kind }] }));
        let name = format!("{}_{}", KINDS[kind].1, name.map_or(id.to_string(), str::to_owned));
        self.nodes.push(json!({ "name": name, "mesh": index, "translation": origin }));
        self.groups[kind].push(index);
    }

    fn add_box(&mut self, kind: usize, id: usize, name: Option<&str>, [low, high]: [DVec3; 2]) -> io::Result<()> {
        let cuboid = Mesh::cuboid(low, high).map_err(io::Error::other)?;
        self.add(kind, id, name, cuboid.triangles().flat_map(|(corners, _)| corners).collect());
        Ok(())
    }
}

pub(super) fn export(report: &Report, binary: bool) -> io::Result<Vec<u8>> {
    let mut overlay = Overlay::default();
    for (id, cell) in report.cells.iter().enumerate() {
        let corners = [cell.bounds.min, cell.bounds.max].map(DVec3::from);
        overlay.add_box(if cell.outdoors { 2 } else { 0 }, id, cell.name.as_deref(), corners)?;
    }
    for (id, portal) in report.portals.iter().enumerate() {
        let fan = portal.rim.iter().zip(portal.rim.iter().cycle().skip(1)).flat_map(|(&a, &b)| [portal.centre, a, b]);
        overlay.add(if portal.narrows { 1 } else { 3 }, id, portal.name.as_deref(), fan.map(DVec3::from).collect());
    }
    for (id, leak) in report.leaks.iter().enumerate() {
        overlay.add_box(4, id, None, [-MARKER, MARKER].map(|half| DVec3::from(leak.place) + half))?;
    }
    let Overlay { positions, accessors, meshes, mut nodes, groups } = overlay;
    let first_group = nodes.len();
    let filled = KINDS.iter().zip(groups).filter(|(_, children)| !children.is_empty());
    nodes.extend(filled.map(|(kind, children)| json!({ "name": kind.0, "children": children })));
    let bytes: &[u8] = bytemuck::cast_slice(&positions);
    let mut document = json!({
        "asset": { "version": "2.0", "generator": "Nextroom" },
        "scene": 0,
        "scenes": [{ "nodes": (first_group..nodes.len()).collect::<Vec<_>>() }],
        "nodes": nodes,
        "meshes": meshes,
        "accessors": accessors,
        "materials": KINDS.map(|(name, _, colour)| json!({
            "name": name, "alphaMode": "BLEND", "doubleSided": true,
            "pbrMetallicRoughness": { "baseColorFactor": colour, "metallicFactor": 0 },
        })),
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len(), "byteStride": size_of::<Vec3>(), "target": 34962 }],
        "buffers": [{ "byteLength": bytes.len() }],
    });
    if !binary {
        let uri = format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(bytes));
        document["buffers"][0]["uri"] = uri.into();
        return Ok(serde_json::to_vec(&document)?);
    }
    // The writer works out the length.
    let header = gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
    gltf::Glb { header, json: serde_json::to_vec(&document)?.into(), bin: Some(bytes.into()) }
        .to_vec()
        .map_err(io::Error::other)
}
