//! glTF 2.0 files, as JSON or as GLB.

mod data;
mod flatten;
mod schema;

use std::path::Path;

use super::error::{Fault, at_most, invalid};
use super::input::{self, BYTE_ORDER_MARK};
use super::limits::{MAX_GLTF_ENTRIES, MAX_MESH_BYTES};
use super::mesh::Mesh;
use schema::{Document, Header};

/// The starts of the names of extensions that we read, or that don't touch geometry.
const HARMLESS_EXTENSIONS: [&str; 14] = [
    "EXT_mesh_gpu_instancing",
    "KHR_mesh_quantization",
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_animation_",
    "KHR_techniques_",
    "KHR_xmp",
    "KHR_node_",
    "OMI_",
    "GODOT_",
];
/// Bytes. A node is the largest entry, and its list may have doubled.
const MEMORY_PER_ENTRY: usize = 2 * size_of::<schema::Node>();
/// Bytes: the magic word, the version and the length.
const GLB_HEADER: usize = 12;

pub(super) fn load(path: &Path) -> Result<Mesh, Fault> {
    let bytes = input::read(path, MAX_MESH_BYTES)?;
    let glb = bytes.starts_with(b"glTF").then(|| unpack(&bytes)).transpose()?;
    let json = glb.as_ref().map_or(&bytes[..], |glb| &glb.json);
    // Some exporters pad the JSON with zeros, not spaces.
    let json = &json[..json.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);

    let broken = |error| invalid!("it isn't valid glTF: {error}");
    let header: Header = serde_json::from_slice(json).map_err(broken)?;
    check_features(&header)?;
    let lengths = header.list_lengths();
    lengths.iter().try_for_each(|&length| at_most(length, MAX_GLTF_ENTRIES, "nodes, meshes, accessors or the like"))?;
    input::expect_to_need(json.len() + lengths.iter().sum::<usize>() * MEMORY_PER_ENTRY)?;
    let document: Document = serde_json::from_slice(json).map_err(broken)?;
    let buffers = data::Buffers::new(&document, path, glb.as_ref().and_then(|glb| glb.bin.as_deref()));
    flatten::flatten(&document, &buffers)
}

fn unpack(bytes: &[u8]) -> Result<gltf::Glb<'_>, Fault> {
    let stated =
        bytes.get(8..).and_then(<[u8]>::first_chunk).map_or(GLB_HEADER, |&word| u32::from_le_bytes(word) as usize);
    if stated > bytes.len() {
        return Err(invalid!("it is cut short: it has {} of its {stated} bytes", bytes.len()));
    }
    // The gltf crate subtracts the header from this length unchecked.
    if stated < GLB_HEADER {
        return Err(invalid!("its GLB header is damaged"));
    }
    gltf::Glb::from_slice(&bytes[..stated]).map_err(|error| invalid!("it isn't valid GLB 2: {error}"))
}

fn check_features(header: &Header) -> Result<(), Fault> {
    if !header.asset.version.starts_with('2') {
        return Err(Fault::Unsupported(format!("it is glTF {:?}, and only 2.0 is read", header.asset.version)));
    }
    let harmless = |name: &&String| HARMLESS_EXTENSIONS.iter().any(|start| name.starts_with(start));
    let Some(name) = header.extensions_required.iter().find(|name| !harmless(name)) else { return Ok(()) };
    let feature = match name.as_str() {
        "KHR_draco_mesh_compression" => "Draco compression",
        "EXT_meshopt_compression" | "KHR_meshopt_compression" => "meshopt compression",
        _ => "an extension",
    };
    Err(Fault::Unsupported(format!("it needs {feature} ({name}), which isn't read; export it without that")))
}
