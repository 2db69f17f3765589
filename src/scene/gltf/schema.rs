//! The part of a glTF 2.0 document that holds geometry.
//!
//! The gltf crate's own document keeps transforms in single precision, which moves a node 50 km out by millimetres,
//! and refuses a file for faults in its textures or animations. Here, whatever isn't listed is skipped unread.

use glam::{DAffine3, DMat4, DQuat, DVec3};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::scene::error::{Fault, invalid};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    pub scene: Option<usize>,
    pub scenes: Vec<Scene>,
    pub nodes: Vec<Node>,
    pub meshes: Vec<Mesh>,
    pub materials: Vec<Named>,
    pub accessors: Vec<Accessor>,
    pub buffer_views: Vec<View>,
    pub buffers: Vec<Buffer>,
}

/// What decides whether the rest can be read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    pub asset: Asset,
    #[serde(default)]
    pub extensions_required: Vec<String>,
    // These are only counted, which takes no memory.
    #[serde(default)]
    nodes: Skipped,
    #[serde(default)]
    meshes: Skipped,
    #[serde(default)]
    accessors: Skipped,
    #[serde(default)]
    buffer_views: Skipped,
    #[serde(default)]
    materials: Skipped,
}

type Skipped = Vec<IgnoredAny>;

impl Header {
    pub fn list_lengths(&self) -> [usize; 5] {
        [&self.nodes, &self.meshes, &self.accessors, &self.buffer_views, &self.materials].map(Vec::len)
    }
}

#[derive(Deserialize)]
pub(super) struct Asset {
    pub version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scene {
    pub nodes: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Named {
    pub name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub name: Option<String>,
    pub children: Vec<usize>,
    pub mesh: Option<usize>,
    pub skin: Option<IgnoredAny>,
    // Boxed, since most nodes have none.
    matrix: Option<Box<[f64; 16]>>,
    translation: [f64; 3],
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
    pub extensions: NodeExtensions,
}

impl Node {
    /// To its parent's coordinates.
    pub fn transform(&self) -> DAffine3 {
        match &self.matrix {
            Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
            None => compose(self.translation, self.rotation, self.scale),
        }
    }
}

pub(super) fn compose(translation: [f64; 3], rotation: Option<[f64; 4]>, scale: Option<[f64; 3]>) -> DAffine3 {
    // Exporters round their quaternions, and one that isn't of unit length would also scale.
    let rotation = rotation.and_then(|turn| glam::DVec4::from(turn).try_normalize()).map(DQuat::from_vec4);
    let scale = scale.map_or(DVec3::ONE, DVec3::from);
    DAffine3::from_scale_rotation_translation(scale, rotation.unwrap_or(DQuat::IDENTITY), translation.into())
}

#[derive(Default, Deserialize)]
pub(super) struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub attributes: InstanceAttributes,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) struct InstanceAttributes {
    pub translation: Option<usize>,
    pub rotation: Option<usize>,
    pub scale: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Mesh {
    pub primitives: Vec<Primitive>,
}

#[derive(Deserialize)]
pub(super) struct Primitive {
    pub attributes: Attributes,
    pub indices: Option<usize>,
    pub material: Option<usize>,
    pub mode: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) struct Attributes {
    pub position: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Accessor {
    pub buffer_view: Option<usize>,
    #[serde(default)]
    pub byte_offset: usize,
    pub component_type: u32,
    #[serde(default)]
    pub normalized: bool,
    pub count: usize,
    #[serde(rename = "type")]
    pub shape: String,
    pub sparse: Option<Sparse>,
}

#[derive(Deserialize)]
pub(super) struct Sparse {
    pub count: usize,
    pub indices: SparsePart,
    pub values: SparsePart,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SparsePart {
    pub buffer_view: usize,
    #[serde(default)]
    pub byte_offset: usize,
    #[serde(default)]
    pub component_type: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct View {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
    pub byte_stride: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Buffer {
    pub uri: Option<String>,
}

/// An element of one of the document's lists.
pub(super) fn item<'a, T>(list: &'a [T], index: usize, what: &str) -> Result<&'a T, Fault> {
    list.get(index).ok_or_else(|| invalid!("it refers to {what} {index}, but has only {}", list.len()))
}
