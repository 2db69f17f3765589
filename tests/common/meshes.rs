//! Boxes as a game would send them.

use nextroom::client::{Mesh, Surface};
use nextroom::scene::{Level, Material};

/// Boxes of one opaque material, each by two corners.
pub fn mesh_of(boxes: &[([f32; 3], [f32; 3])]) -> Mesh {
    let triangles = Level::from_boxes(boxes, Material::uniform(0.0, 0.0)).triangles;
    Mesh {
        vertices: triangles.iter().flatten().map(|corner| corner.to_array()).collect(),
        triangles: (0..triangles.len() as u32).map(|triangle| [0, 1, 2].map(|corner| 3 * triangle + corner)).collect(),
        surface_of: Vec::new(),
        surfaces: vec![Surface::Custom { absorption: [0.2; 7], scattering: [0.3; 7], transmission_loss: None }],
    }
}
