//! Triangles with material names, before they have a place in a level.

use glam::DVec3;

use super::error::{Fault, at_most, invalid};
use super::level::BOX_FACES;
use super::limits::{MAX_TRIANGLES, MAX_VERTICES};

/// A cell or a portal that comes with a mesh, in the mesh's coordinates.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Marker {
    pub name: String,
    /// A portal's rim, or points that a cell's box goes round.
    pub points: Vec<DVec3>,
}

/// Indexed triangles in their own coordinates. Every vertex is finite and every index is in range.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    vertices: Vec<DVec3>,
    indices: Vec<[u32; 3]>,
    material_of: Vec<u32>,
    material_names: Vec<String>,
    pub(super) cells: Vec<Marker>,
    pub(super) portals: Vec<Marker>,
    /// What the user should know about how the file was read.
    pub(super) hints: Vec<String>,
}

impl Mesh {
    /// Checks a game's arrays.
    ///
    /// `material_of` has an index into `material_names` for each triangle, or is empty if they all have the first.
    /// With no names at all, the triangles have the default material.
    pub fn new(
        vertices: Vec<DVec3>,
        indices: Vec<[u32; 3]>,
        material_of: Vec<u32>,
        mut material_names: Vec<String>,
    ) -> Result<Self, Fault> {
        at_most(indices.len(), MAX_TRIANGLES, "triangles")?;
        at_most(vertices.len(), MAX_VERTICES, "vertices")?;
        if material_names.is_empty() {
            material_names.push(String::new());
        }
        if let Some(vertex) = vertices.iter().position(|vertex| !vertex.is_finite()) {
            return Err(invalid!("vertex {vertex} is at {}, which isn't a finite place", vertices[vertex]));
        }
        if let Some(corner) = indices.as_flattened().iter().position(|&index| index as usize >= vertices.len()) {
            let (triangle, index) = (corner / 3, indices.as_flattened()[corner]);
            return Err(invalid!("triangle {triangle} uses vertex {index}, but there are only {}", vertices.len()));
        }
        if !material_of.is_empty() && material_of.len() != indices.len() {
            return Err(invalid!("there are {} material indices for {} triangles", material_of.len(), indices.len()));
        }
        if let Some(triangle) = material_of.iter().position(|&index| index as usize >= material_names.len()) {
            let (index, count) = (material_of[triangle], material_names.len());
            return Err(invalid!("triangle {triangle} uses material {index}, but there are only {count}"));
        }
        Ok(Self { vertices, indices, material_of, material_names, ..Self::default() })
    }

    /// The six faces of an axis-aligned box between two opposite corners. A flat box is one rectangle.
    pub fn cuboid(low: DVec3, high: DVec3) -> Result<Self, Fault> {
        let distinct = |face: usize| face.is_multiple_of(2) || low[2 - face / 2] != high[2 - face / 2];
        let faces = (0..BOX_FACES.len()).filter(|&face| distinct(face)).map(|face| BOX_FACES[face].map(|i| i as u32));
        let indices = faces.flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
        Self::new(box_corners(low, high).into(), indices, Vec::new(), Vec::new())
    }

    /// The points that [`Self::indices`] count.
    pub fn vertices(&self) -> &[DVec3] {
        &self.vertices
    }

    /// Three vertices for each triangle.
    pub fn indices(&self) -> &[[u32; 3]] {
        &self.indices
    }

    /// As the file or the game gave them. Faces with no material have the empty name.
    pub fn material_names(&self) -> &[String] {
        &self.material_names
    }

    /// Each triangle's corners, and its index into [`Self::material_names`].
    pub fn triangles(&self) -> impl Iterator<Item = ([DVec3; 3], u32)> {
        let materials = self.material_of.iter().copied().chain(std::iter::repeat(0));
        self.indices.iter().map(|triangle| triangle.map(|index| self.vertices[index as usize])).zip(materials)
    }
}

/// Bits 0, 1 and 2 of a corner's index choose `high` in x, y and z.
pub(super) fn box_corners(low: DVec3, high: DVec3) -> [DVec3; 8] {
    std::array::from_fn(|corner| DVec3::from_array([0, 1, 2].map(|axis| [low, high][corner >> axis & 1][axis])))
}
