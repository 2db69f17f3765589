//! Writes out the level and the motion that a run uses, so that another engine can be given the same.

use std::path::Path;

use glam::{DVec3, Vec3};
use serde::Serialize;

use super::Motion;
use crate::geometry::Triangle;
use crate::save::{SaveError, save};
use crate::simulation::Acoustics;
use crate::units::BANDS;

const VERSION: u32 = 1;

/// In metres from the level's own origin, which is near its middle.
#[derive(Serialize)]
struct Export<'a> {
    version: u32,
    triangles: &'a [Triangle],
    material_of: &'a [u32],
    materials: Vec<Shares>,
    /// The timed ones.
    updates: Vec<Update>,
}

#[derive(Serialize)]
struct Shares {
    absorption: [f32; BANDS],
    scattering: [f32; BANDS],
    transmission: [f32; BANDS],
}

#[derive(Serialize)]
struct Update {
    listener: Vec3,
    ahead: Vec3,
    sources: Vec<Vec3>,
}

/// Writes, as JSON, what [`super::measure`] uses with the same arguments. A smaller crowd is the first of a larger one.
pub fn export(
    path: &Path,
    acoustics: &Acoustics,
    place: DVec3,
    sources: usize,
    updates: usize,
) -> Result<(), SaveError> {
    let (level, mut motion) = (&acoustics.level, Motion::new(acoustics, place, sources));
    let mut update = || {
        let (listener, orientation, sources) = motion.step(acoustics);
        let sources = sources.into_iter().map(|source| level.to_local(source)).collect();
        Update { listener: level.to_local(listener), ahead: orientation * Vec3::NEG_Z, sources }
    };
    let updates = std::iter::repeat_with(&mut update).skip(super::WARM_UP).take(updates).collect();
    let materials = (level.materials.iter())
        .map(|material| Shares {
            absorption: material.absorption,
            scattering: material.scattering,
            transmission: material.transmission.bands(),
        })
        .collect();
    let export =
        Export { version: VERSION, triangles: &level.triangles, material_of: &level.material_of, materials, updates };
    save(path, || Ok(serde_json::to_vec(&export)?))
}
