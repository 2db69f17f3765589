//! Levels, parts and doors.

use std::mem::MaybeUninit;

use nextroom_client::{Mesh, Pose, Surface};

use crate::connection::{NrClient, change, with};
use crate::given::{Text, list, needed};
use crate::result::{BANDS, NrResult, Outcome};
use crate::tickets::{NrTicket, order};
use crate::world::{NrPlace, NrTurn};

/// A material. docs/materials.md lists the built-in ones.
#[repr(C)]
pub struct NrSurface {
    /// A built-in material's name, or else a name to guess one from. If it is NULL, the figures below are used.
    pub name: Text,
    /// The share of energy that isn't reflected, from 0 to 1.
    pub absorption: [f32; BANDS],
    /// The share of the reflected energy that is scattered, from 0 to 1.
    pub scattering: [f32; BANDS],
    /// Whether any sound passes through.
    pub transmits: bool,
    /// If so, the decibels lost through a wall of it.
    pub transmission_loss: [f32; BANDS],
}

impl NrSurface {
    fn get(&self) -> Outcome<Surface> {
        let transmission_loss = self.transmits.then_some(self.transmission_loss);
        let custom = Surface::Custom { absorption: self.absorption, scattering: self.scattering, transmission_loss };
        Ok(self.name.optional("name")?.map_or(custom, |name| Surface::Named(name.into())))
    }
}

/// Two-sided triangles, in the game's axes and units.
#[repr(C)]
pub struct NrMesh {
    /// x, y and z for each vertex.
    pub vertices: *const f32,
    pub vertex_count: usize,
    /// Three indices of vertices for each triangle, in either winding.
    pub triangles: *const u32,
    pub triangle_count: usize,
    /// An index into `surfaces` for each triangle. If it is NULL, all have the first.
    pub surface_of: *const u32,
    /// Up to 4,096. With none, all triangles have the default material.
    pub surfaces: *const NrSurface,
    pub surface_count: usize,
}

fn arrays(mesh: Option<&NrMesh>) -> Outcome<Mesh> {
    let mesh = needed("mesh", mesh)?;
    let indices = if mesh.surface_of.is_null() { 0 } else { mesh.triangle_count };
    // SAFETY: the header's rule for pointers. An array of three has the layout of three items.
    let (vertices, triangles, surface_of, surfaces) = unsafe {
        (
            list("vertices", mesh.vertices.cast::<[f32; 3]>(), mesh.vertex_count)?.into(),
            list("triangles", mesh.triangles.cast::<[u32; 3]>(), mesh.triangle_count)?.into(),
            list("surface_of", mesh.surface_of, indices)?.into(),
            list("surfaces", mesh.surfaces, mesh.surface_count)?,
        )
    };
    let surfaces = surfaces.iter().map(NrSurface::get).collect::<Outcome<_>>()?;
    Ok(Mesh { vertices, triangles, surface_of, surfaces })
}

/// Puts a part in the game's world: it is scaled, then turned, then moved.
#[repr(C)]
pub struct NrPose {
    pub place: NrPlace,
    pub turn: NrTurn,
    /// Along each of its axes.
    pub scale: [f32; 3],
}

fn posed(pose: &NrPose) -> Pose {
    Pose { position: pose.place.into(), orientation: pose.turn.into(), scale: pose.scale }
}

/// Replaces the level, and all parts and doors, with an OBJ, glTF or scene file, which is in its own axes and units.
/// What is playing goes on meanwhile, and later calls take effect when the level is ready.
#[unsafe(no_mangle)]
pub extern "C" fn nr_load_level(client: NrClient, file: Text, ticket: Option<&mut MaybeUninit<NrTicket>>) -> NrResult {
    order(client, ticket, |open| Ok(open.client.load_level(file.get("file")?)))
}

/// The same, with the game's own arrays.
#[unsafe(no_mangle)]
pub extern "C" fn nr_load_level_mesh(
    client: NrClient,
    mesh: Option<&NrMesh>,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| Ok(open.client.load_level(arrays(mesh)?)))
}

/// Adds a file's geometry to the level, in place of any part with that number. Frames go on meanwhile. `pose` may be
/// NULL.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_part(
    client: NrClient,
    part: u32,
    file: Text,
    pose: Option<&NrPose>,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| Ok(open.client.set_part(part, file.get("file")?, pose.map(posed).unwrap_or_default())))
}

/// The same, with the game's own arrays.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_part_mesh(
    client: NrClient,
    part: u32,
    mesh: Option<&NrMesh>,
    pose: Option<&NrPose>,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| Ok(open.client.set_part(part, arrays(mesh)?, pose.map(posed).unwrap_or_default())))
}

/// Moves a part.
#[unsafe(no_mangle)]
pub extern "C" fn nr_move_part(client: NrClient, part: u32, pose: Option<&NrPose>) -> NrResult {
    with(client, |client| needed("pose", pose).map(|pose| client.move_part(part, posed(pose))))
}

/// Removes a part.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_part(client: NrClient, part: u32) -> NrResult {
    change(client, |client| client.remove_part(part))
}

/// Hangs a door of a built-in material, such as "door_solid", in the portal whose middle is nearest to a place and
/// within 2 m. It starts fully open. A scene file's own doors are numbered from 0.
#[unsafe(no_mangle)]
pub extern "C" fn nr_add_door(
    client: NrClient,
    door: u16,
    place: NrPlace,
    material: Text,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| Ok(open.client.add_door(door, place.into(), material.get("material")?)))
}

/// Hangs a door, fully open, whose shut leaf is a mesh in the game's world. It needs no doorway, so it suits a hatch, a
/// gate or one of a pair.
#[unsafe(no_mangle)]
pub extern "C" fn nr_hang_door(
    client: NrClient,
    door: u16,
    leaf: Option<&NrMesh>,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    order(client, ticket, |open| Ok(open.client.hang_door(door, arrays(leaf)?)))
}

/// Sets the share of a door's width that is open, from 0 to 1.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_door(client: NrClient, door: u16, openness: f32) -> NrResult {
    change(client, |client| client.set_door(door, openness))
}

/// Removes a door that was added.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_door(client: NrClient, door: u16) -> NrResult {
    change(client, |client| client.remove_door(door))
}
