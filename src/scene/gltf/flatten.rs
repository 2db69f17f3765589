//! A glTF scene's tree of nodes, as one mesh.

use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;

use super::data::Buffers;
use super::schema::{Document, Node, Primitive, compose, item};
use crate::scene::error::{Fault, at_most, invalid};
use crate::scene::limits::{MAX_NODE_DEPTH, MAX_TRIANGLES};
use crate::scene::mesh::{Marker, Mesh, box_corners};
use crate::scene::polygon::outline;

/// glTF's drawing modes that have faces.
const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;
/// A cell is drawn as a box. A `cell_` node with more triangles is a prison's cell, or a chunk of a streamed world.
const MOST_CELL_TRIANGLES: usize = 12;
/// Enough for a round opening. A `portal_` node with more is a model of a gateway.
const MOST_PORTAL_TRIANGLES: usize = 64;

pub(super) fn flatten(document: &Document, buffers: &Buffers) -> Result<Mesh, Fault> {
    let nodes = walk(document)?;
    // Counted from the document alone, so that a small file that instances too much is refused before any work.
    let sizes = document.meshes.iter().map(|mesh| {
        mesh.primitives.iter().try_fold(0, |sum: usize, part| Ok(sum.saturating_add(triangle_count(document, part)?)))
    });
    let sizes = sizes.collect::<Result<Vec<usize>, Fault>>()?;
    let size_of = |node: &Node| node.mesh.map_or(Ok(0), |mesh| item(&sizes, mesh, "mesh").copied());
    let mut total = 0usize;
    for (node, _) in &nodes {
        total = total.saturating_add(size_of(node)?.saturating_mul(instance_count(document, node)?));
    }
    at_most(total, MAX_TRIANGLES, "triangles, with every instance counted")?;

    let mut whole = Geometry::default();
    whole.indices.try_reserve_exact(total)?;
    whole.material_of.try_reserve_exact(total)?;
    let mut shapes = FxHashMap::default();
    let (mut cells, mut portals, mut too_detailed) = (Vec::new(), Vec::new(), Vec::new());
    for (node, transform) in nodes {
        let (name, size) = (node.name.as_deref().unwrap_or_default(), size_of(node)?);
        let named = |prefix: &str| {
            node.extensions.instancing.is_none()
                && name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        // What an exported overlay only shows.
        if named("nextroom_") {
            continue;
        }
        let (is_cell, is_portal) = (named("cell_"), named("portal_"));
        let marker = |points| Marker { name: name.into(), points };
        let Some(mesh) = node.mesh.filter(|_| size > 0 && instance_count(document, node).is_ok_and(|count| count > 0))
        else {
            if is_cell && node.children.is_empty() {
                // Blender draws an empty as a cube from -1 to 1.
                let corners = box_corners(DVec3::NEG_ONE, DVec3::ONE);
                cells.push(marker(corners.map(|corner| transform.transform_point3(corner)).into()));
            }
            continue;
        };
        let shape = match shapes.entry(mesh) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => new.insert(Geometry::read(document, buffers, mesh)?),
        };
        let marks = (is_cell && size <= MOST_CELL_TRIANGLES) || (is_portal && size <= MOST_PORTAL_TRIANGLES);
        if (is_cell || is_portal) && !marks {
            too_detailed.push(name);
        }
        for_each_instance(document, buffers, node, |instance| {
            // glTF has a skinned mesh ignore its node's transform.
            let transform = if node.skin.is_some() { DAffine3::IDENTITY } else { transform * instance };
            if !marks {
                return whole.append(shape, transform);
            }
            let place = |index: u32| transform.transform_point3(shape.vertices[index as usize]);
            let triangles: Vec<_> = shape.indices.iter().map(|triangle| triangle.map(place)).collect();
            if !triangles.as_flattened().iter().all(|corner| corner.is_finite()) {
                return Err(invalid!("node {name:?} isn't at a finite place"));
            }
            if is_cell {
                cells.push(marker(triangles.into_flattened()));
            } else {
                portals.push(marker(outline(&triangles).ok_or_else(|| invalid!("portal {name:?} has no area"))?));
            }
            Ok(())
        })?;
    }

    let names = document.materials.iter().map(|material| material.name.clone().unwrap_or_default());
    let mut mesh = Mesh::new(whole.vertices, whole.indices, whole.material_of, names.chain([String::new()]).collect())?;
    (mesh.cells, mesh.portals) = (cells, portals);
    if let Some(first) = too_detailed.first() {
        mesh.hints.push(format!(
            "Nodes named as cells or portals ({}, such as {first:?}) are read as walls, because a cell has at most \
             {MOST_CELL_TRIANGLES} triangles and a portal {MOST_PORTAL_TRIANGLES}.",
            too_detailed.len()
        ));
    }
    Ok(mesh)
}

/// The nodes of the default scene, each with its transform to the world.
fn walk(document: &Document) -> Result<Vec<(&Node, DAffine3)>, Fault> {
    let roots = if document.scenes.is_empty() {
        let mut is_child = vec![false; document.nodes.len()];
        for &child in document.nodes.iter().flat_map(|node| &node.children) {
            item(&is_child, child, "node")?;
            is_child[child] = true;
        }
        (0..is_child.len()).filter(|&node| !is_child[node]).collect()
    } else {
        item(&document.scenes, document.scene.unwrap_or(0), "scene")?.nodes.clone()
    };
    let mut waiting: Vec<_> = roots.into_iter().rev().map(|root| (root, DAffine3::IDENTITY, 1)).collect();
    let (mut seen, mut nodes) = (vec![false; document.nodes.len()], Vec::new());
    while let Some((index, parent, depth)) = waiting.pop() {
        let node = item(&document.nodes, index, "node")?;
        if std::mem::replace(&mut seen[index], true) {
            return Err(invalid!("node {index} is its own ancestor or has two parents, but nodes must form trees"));
        }
        at_most(depth, MAX_NODE_DEPTH, "generations of nodes")?;
        let transform = parent * node.transform();
        nodes.try_reserve(1)?;
        nodes.push((node, transform));
        waiting.try_reserve(node.children.len())?;
        waiting.extend(node.children.iter().rev().map(|&child| (child, transform, depth + 1)));
    }
    Ok(nodes)
}

/// Points and lines have none.
fn triangle_count(document: &Document, primitive: &Primitive) -> Result<usize, Fault> {
    let Some(positions) = primitive.attributes.position else { return Ok(0) };
    let corners = item(&document.accessors, primitive.indices.unwrap_or(positions), "accessor")?.count;
    match primitive.mode.unwrap_or(TRIANGLES) {
        TRIANGLES => Ok(corners / 3),
        STRIP | FAN => Ok(corners.saturating_sub(2)),
        0..TRIANGLES => Ok(0),
        mode => Err(invalid!("{mode} isn't a glTF drawing mode")),
    }
}

fn instance_count(document: &Document, node: &Node) -> Result<usize, Fault> {
    let attributes = node.extensions.instancing.as_ref().map(|instancing| &instancing.attributes);
    match attributes.and_then(|given| given.translation.or(given.rotation).or(given.scale)) {
        Some(accessor) => Ok(item(&document.accessors, accessor, "accessor")?.count),
        None => Ok(1),
    }
}

/// Visits the transforms of `EXT_mesh_gpu_instancing`, or the identity alone.
fn for_each_instance(
    document: &Document,
    buffers: &Buffers,
    node: &Node,
    mut visit: impl FnMut(DAffine3) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let Some(instancing) = &node.extensions.instancing else { return visit(DAffine3::IDENTITY) };
    let translations = instancing.attributes.translation.map(|index| buffers.accessor(index)).transpose()?;
    let rotations = instancing.attributes.rotation.map(|index| buffers.accessor(index)).transpose()?;
    let scales = instancing.attributes.scale.map(|index| buffers.accessor(index)).transpose()?;
    (0..instance_count(document, node)?).try_for_each(|index| {
        visit(compose(
            translations.as_ref().map_or(Ok([0.0; 3]), |all| all.get(index))?,
            rotations.as_ref().map(|all| all.get(index)).transpose()?,
            scales.as_ref().map(|all| all.get(index)).transpose()?,
        ))
    })
}

#[derive(Default)]
struct Geometry {
    vertices: Vec<DVec3>,
    indices: Vec<[u32; 3]>,
    /// Indices into the document's materials. One past their end is no material.
    material_of: Vec<u32>,
}

impl Geometry {
    fn read(document: &Document, buffers: &Buffers, mesh: usize) -> Result<Self, Fault> {
        let mut shape = Self::default();
        for primitive in &document.meshes[mesh].primitives {
            let count = triangle_count(document, primitive)?;
            let Some(positions) = primitive.attributes.position.filter(|_| count > 0) else { continue };
            let positions = buffers.accessor::<3>(positions)?;
            let indices = primitive.indices.map(|index| buffers.accessor::<1>(index)).transpose()?;
            shape.indices.try_reserve(count)?;
            shape.material_of.try_reserve(count)?;

            // Only the vertices that are used are kept: many primitives may share one long accessor.
            let mut kept = FxHashMap::<usize, u32>::default();
            let most = positions.count.min(3 * count);
            kept.try_reserve(most)?;
            shape.vertices.try_reserve(most)?;
            for triangle in 0..count {
                let corners = match primitive.mode {
                    Some(STRIP) => [triangle, triangle + 1, triangle + 2],
                    Some(FAN) => [0, triangle + 1, triangle + 2],
                    _ => [3 * triangle, 3 * triangle + 1, 3 * triangle + 2],
                };
                let [a, b, c] = corners.map(|corner| -> Result<u32, Fault> {
                    let vertex =
                        indices.as_ref().map_or(Ok(corner), |all| all.get(corner).map(|[index]| index as usize))?;
                    let index = *kept.entry(vertex).or_insert(shape.vertices.len() as u32);
                    if index as usize == shape.vertices.len() {
                        shape.vertices.push(positions.get(vertex)?.into());
                    }
                    Ok(index)
                });
                shape.indices.push([a?, b?, c?]);
            }
            let none = document.materials.len();
            shape.material_of.resize(shape.indices.len(), primitive.material.unwrap_or(none).min(none) as u32);
        }
        Ok(shape)
    }

    fn append(&mut self, other: &Self, transform: DAffine3) -> Result<(), Fault> {
        let first = self.vertices.len() as u32;
        self.vertices.try_reserve(other.vertices.len())?;
        self.vertices.extend(other.vertices.iter().map(|&vertex| transform.transform_point3(vertex)));
        self.indices.extend(other.indices.iter().map(|triangle| triangle.map(|index| first + index)));
        self.material_of.extend(&other.material_of);
        Ok(())
    }
}
