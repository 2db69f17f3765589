//! The largest input that is accepted. Anything past a limit is refused before memory is taken for it.

/// Triangles in a mesh or a level, with every instance counted.
pub const MAX_TRIANGLES: usize = 20_000_000;
/// Vertices in a mesh: enough for every triangle to have its own.
pub const MAX_VERTICES: usize = 3 * MAX_TRIANGLES;
/// Metres along each axis of a level. At its edge, single precision then still resolves 4 mm.
pub const MAX_EXTENT: f64 = 100_000.0;
/// Metres from the world's origin, along each axis. Double precision resolves a micrometre there.
pub const MAX_COORDINATE: f64 = 1e9;
/// Generations of glTF nodes.
pub const MAX_NODE_DEPTH: usize = 1024;
/// Entries in each of a glTF document's lists: nodes, meshes, accessors and so on.
pub const MAX_GLTF_ENTRIES: usize = 4_000_000;
/// A scene file's own materials, and again its patterns.
pub const MAX_MATERIAL_RULES: usize = 4096;
/// Corners of one polygon. Cutting a concave one into triangles can take time as the square of this.
pub const MAX_POLYGON_CORNERS: usize = 10_000;
/// Bytes in a mesh file or a glTF buffer.
pub const MAX_MESH_BYTES: u64 = 2 << 30;
/// Bytes in a scene file.
pub const MAX_SCENE_BYTES: u64 = 16 << 20;
/// Bytes in a table of measured directivity.
pub const MAX_DIRECTIVITY_BYTES: u64 = 64 << 20;
/// Seconds in a script: a day.
pub const MAX_DURATION: f64 = 86_400.0;
/// Sounds started in the whole of a script.
pub const MAX_PLAYS: usize = 1_000_000;
