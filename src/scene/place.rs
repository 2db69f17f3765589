//! Putting an instance of a mesh into a level.

use std::ops::Range;

use glam::{DAffine3, DVec3};

use super::error::{Fault, at_most, invalid};
use super::level::{Level, Material, PlacedCell, PlacedPortal};
use super::limits::{MAX_EXTENT, MAX_TRIANGLES};
use super::materials::{MappedName, MaterialMap};
use super::mesh::{Marker, Mesh};
use crate::geometry::{Bounds, area_vector};

/// Square metres. A smaller triangle has no normal worth the name. Slivers above it stay, since they seal cracks.
const LEAST_AREA: f32 = 1e-12;

/// What [`Level::place`] added.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    /// Indices into [`Level::triangles`].
    pub triangles: Range<usize>,
    /// What each material name that the mesh uses became.
    pub mapped: Vec<MappedName>,
}

impl Level {
    /// Appends an instance of a mesh, with its cells and portals. Triangles with no area are left out.
    ///
    /// `transform` takes the mesh to the game's world; the result is stored relative to [`Level::origin`], which
    /// should be near it. After an error the level is as it was.
    pub fn place(&mut self, mesh: &Mesh, transform: DAffine3, materials: &MaterialMap) -> Result<Placement, Fault> {
        if !transform.is_finite() {
            return Err(invalid!("the transform isn't finite"));
        }
        let origin = self.origin;
        let relative = |point: DVec3| transform.transform_point3(point) - origin;
        let marked = mesh.cells.iter().chain(&mesh.portals).flat_map(|marker| marker.points.iter().copied());
        let mut points = mesh.triangles().flat_map(|(corners, _)| corners).chain(marked).map(relative);
        if let Some(far) = points.find(|point| !point.abs().cmple(DVec3::splat(MAX_EXTENT)).all()) {
            return Err(Fault::TooWide(far.abs().max_element()));
        }
        let (first, count) = (self.triangles.len(), mesh.indices().len());
        at_most(first + count, MAX_TRIANGLES, "triangles")?;
        self.triangles.try_reserve(count)?;
        self.material_of.try_reserve(count)?;

        // A name is looked up when it is first met, so that the level holds only the materials that it uses.
        let mut mapped: Vec<MappedName> = Vec::new();
        let mut entry_of = vec![None; mesh.material_names().len()];
        for (corners, name) in mesh.triangles() {
            let triangle = corners.map(|corner| relative(corner).as_vec3());
            let area = area_vector(&triangle).length();
            if area < LEAST_AREA {
                continue;
            }
            let entry = *entry_of[name as usize].get_or_insert_with(|| {
                let name = mesh.material_names()[name as usize].clone();
                let (material, reason) = materials.choose(&name);
                let material = material.map(|material| self.index_of(material));
                mapped.push(MappedName { name, material, reason, area: 0.0 });
                mapped.len() - 1
            });
            mapped[entry].area += f64::from(area);
            if let Some(material) = mapped[entry].material {
                self.triangles.push(triangle);
                self.material_of.push(material);
            }
        }

        let local = |marker: &Marker| marker.points.iter().map(|&point| relative(point).as_vec3()).collect::<Vec<_>>();
        let cell = |marker: &Marker| PlacedCell { name: marker.name.clone(), bounds: Bounds::of(local(marker)) };
        let portal = |marker: &Marker| PlacedPortal { name: marker.name.clone(), rim: local(marker) };
        self.placed_cells.extend(mesh.cells.iter().map(cell));
        self.placed_portals.extend(mesh.portals.iter().map(portal));
        Ok(Placement { triangles: first..self.triangles.len(), mapped })
    }

    /// The same, with a material in place of each that has its name.
    pub fn with_material(&self, material: &Material) -> Self {
        let choose = |old: &Material| if old.bare_name() == material.name { material.clone() } else { old.clone() };
        Self { materials: self.materials.iter().map(choose).collect(), ..self.clone() }
    }

    pub(crate) fn index_of(&mut self, material: Material) -> u32 {
        self.materials.iter().position(|known| *known == material).unwrap_or_else(|| {
            self.materials.push(material);
            self.materials.len() - 1
        }) as u32
    }
}
