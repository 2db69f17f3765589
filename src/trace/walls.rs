//! A level's triangles and materials in the form that rays use.

use glam::Vec3;

use super::records::{Face, Surface};
use crate::geometry::sampling::hash_all;
use crate::geometry::{Bvh, Triangle, area_vector};
use crate::memory::enlarge_pages;
use crate::scene::{Level, Material};
use crate::units::Energy;

/// No surface is so smooth that late sound never scatters on it, and the cache's rays end only where they do.
const LEAST_CHANCE: f32 = 0.05;
/// The largest share of rays that go through a wall.
const MOST_PASSING: f32 = 0.5;
/// Planes are one mirror if their normals round to the same multiple of this...
const NORMAL_STEP: f32 = 1.0 / 512.0;
/// ...and their offsets to the same multiple of this many metres.
const OFFSET_STEP: f32 = 1.0 / 128.0;

/// The real triangles.
pub struct Walls {
    /// Their tree.
    pub bvh: Bvh,
    /// By triangle.
    pub faces: Vec<Face>,
    /// By material.
    pub surfaces: Vec<Surface>,
}

impl Walls {
    /// Prepares a level for tracing.
    pub fn new(level: &Level) -> Self {
        let faces =
            level.triangles.iter().zip(&level.material_of).map(|(triangle, &material)| face(triangle, material));
        let (bvh, faces) = (Bvh::new(&level.triangles), faces.collect::<Vec<_>>());
        enlarge_pages(&bvh.nodes);
        enlarge_pages(&bvh.packets);
        enlarge_pages(&faces);
        Self { bvh, faces, surfaces: level.materials.iter().map(surface).collect() }
    }

    /// The triangles of several parts, in order. Their faces' indices are into `materials`.
    pub fn join<'a>(parts: impl Iterator<Item = &'a Self>, materials: &[Material]) -> Self {
        let mut faces = Vec::new();
        let bvh = Bvh::join(parts.map(|part| {
            faces.extend_from_slice(&part.faces);
            (&part.bvh, (faces.len() - part.faces.len()) as u32)
        }));
        Self { bvh, faces, surfaces: materials.iter().map(surface).collect() }
    }

    /// A triangle's material.
    #[inline]
    pub fn surface_of(&self, triangle: u32) -> &Surface {
        &self.surfaces[self.faces[triangle as usize].surface as usize]
    }
}

fn face(triangle: &Triangle, surface: u32) -> Face {
    let normal = area_vector(triangle).normalize_or(Vec3::Y);
    // Either winding must give the same plane. No modelled wall is at right angles to this direction.
    let normal = normal * normal.dot(Vec3::new(0.317, 0.853, 0.541)).signum();
    let offset = normal.dot(triangle[0]);
    let rounded = (normal / NORMAL_STEP).extend(offset / OFFSET_STEP).round().as_ivec4();
    Face { normal, offset, plane: hash_all(rounded.as_uvec4().to_array()), surface, padding: [0; 2] }
}

fn surface(material: &Material) -> Surface {
    let reflected = Energy::from_fn(|band| 1.0 - material.absorption[band]);
    let mirrored = reflected * Energy::from_fn(|band| 1.0 - material.scattering[band]);
    // The 500 Hz to 4 kHz octaves stand for all. If any band mirrors, some rays must.
    let middle = material.scattering[2..6].iter().sum::<f32>() / 4.0;
    let most = if mirrored.mean() > 0.0 { 0.95 } else { 1.0 };
    // Walls pass little, so far more rays go through than their energy would call for, each of them weak.
    let transmitted = Energy::from_fn(|band| material.transmission[band]);
    let passing = transmitted[3].sqrt().max(transmitted.0.into_iter().fold(0.0, f32::max)).min(MOST_PASSING);
    Surface { reflected, mirrored, transmitted, chance: middle.clamp(LEAST_CHANCE, most), passing, padding: [0.0; 6] }
}
