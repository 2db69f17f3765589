//! A level as the simulation sees it: triangles, their materials, and the air between them.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::{Design, Door};
use crate::geometry::{Bounds, Triangle};
use crate::units::{BANDS, Energy};

/// A box's faces, as corners whose bits 0, 1 and 2 choose the high side in x, y and z. They come in pairs, low then
/// high, across z, y and x.
pub(super) const BOX_FACES: [[usize; 4]; 6] =
    [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];

/// What a surface does to the sound that meets it, by octave band.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Material {
    /// As `inspect` shows it.
    pub name: String,
    /// The share of energy that isn't reflected, from 0 to 1.
    pub absorption: [f32; BANDS],
    /// The share of the reflected energy that leaves by Lambert's law and not as from a mirror, from 0 to 1.
    pub scattering: [f32; BANDS],
    /// The share of energy that passes through a wall of it. Zero is opaque.
    pub transmission: Energy,
}

impl Material {
    /// An opaque material that is the same in every band.
    pub fn uniform(absorption: f32, scattering: f32) -> Self {
        Self {
            name: "uniform".into(),
            absorption: [absorption; BANDS],
            scattering: [scattering; BANDS],
            transmission: Energy::ZERO,
        }
    }
}

/// A cell that a designer drew.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PlacedCell {
    /// As the designer named it.
    pub name: String,
    /// Relative to the level's origin.
    pub bounds: Bounds,
}

/// A portal that a designer drew.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PlacedPortal {
    /// As the designer named it.
    pub name: String,
    /// The corners of a flat polygon, in order and in either winding, relative to the level's origin.
    pub rim: Vec<Vec3>,
}

/// Two-sided triangles in metres, with +Y up.
#[derive(Clone, Debug, Default)]
pub struct Level {
    /// The place in the game's world that the triangles' coordinates count from. It is near their
    /// middle, so that single precision serves a level that is far from the world's origin.
    pub origin: DVec3,
    /// Relative to `origin`, and finite.
    pub triangles: Vec<Triangle>,
    /// For each triangle, an index into `materials`.
    pub material_of: Vec<u32>,
    /// Those that the triangles use.
    pub materials: Vec<Material>,
    /// By band, `m` in the share `exp(-m x)` of energy that is left after `x` metres of air.
    pub air: [f32; BANDS],
    /// Cells that a designer drew.
    pub placed_cells: Vec<PlacedCell>,
    /// Portals that a designer drew.
    pub placed_portals: Vec<PlacedPortal>,
    /// How its sound is to differ from physics.
    pub design: Arc<Design>,
    /// The doors whose leaves are among its triangles, so that design can name them whether they are open or shut.
    pub doors: Arc<[Door]>,
    /// The file that it was read from, beside which a bake may be.
    pub file: Option<PathBuf>,
}

impl Level {
    /// Axis-aligned boxes of one material, each given by two corners, with no air absorption. A box may be flat.
    pub fn from_boxes(boxes: &[([f32; 3], [f32; 3])], material: Material) -> Self {
        let mut triangles = Vec::new();
        for &(low, high) in boxes {
            let corner = |i: usize| Vec3::from_array([0, 1, 2].map(|axis| [low, high][i >> axis & 1][axis]));
            triangles.extend(BOX_FACES.iter().flat_map(|&[a, b, c, d]| [[a, b, c].map(corner), [a, c, d].map(corner)]));
        }
        Self { material_of: vec![0; triangles.len()], triangles, materials: vec![material], ..Self::default() }
    }

    /// A place in the game's world, relative to `origin`.
    pub fn to_local(&self, world: DVec3) -> Vec3 {
        (world - self.origin).as_vec3()
    }

    /// The inverse of [`Self::to_local`].
    pub fn to_world(&self, local: Vec3) -> DVec3 {
        self.origin + local.as_dvec3()
    }

    /// The box round all the triangles, relative to `origin`.
    pub fn bounds(&self) -> Bounds {
        Bounds::of(self.triangles.iter().flatten().copied())
    }
}
