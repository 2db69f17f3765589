//! The choice of a mesh file's reader.

use std::path::Path;

use super::error::{Fault, SceneError};
use super::mesh::Mesh;
use super::{gltf, input, obj};

impl Mesh {
    /// Reads an OBJ, glTF or GLB file, in the file's own units and axes. A glTF scene's instances are all laid out.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SceneError> {
        let path = path.as_ref();
        let mesh = match input::extension(path).as_str() {
            "obj" => obj::load(path)?,
            "gltf" | "glb" => gltf::load(path).map_err(|fault| fault.in_file(path))?,
            _ => {
                let advice = "its name should end in .obj, .gltf or .glb for a mesh, or in .toml for a scene";
                let fault = path.metadata().map_or_else(Fault::from, |_| Fault::Unsupported(advice.into()));
                return Err(fault.in_file(path));
            }
        };
        // A file of nothing but cells and portals can be laid over another.
        if mesh.indices().is_empty() && mesh.cells.is_empty() && mesh.portals.is_empty() {
            return Err(Fault::NoTriangles.in_file(path));
        }
        Ok(mesh)
    }
}
