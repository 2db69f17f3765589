//! Levels, materials and scripts, and the files that they come from.
//!
//! [`Scene::load`] reads a mesh or a scene file whole. A game that builds its level piece by piece makes a [`Mesh`]
//! of each piece and calls [`Level::place`] for each instance.

mod air;
mod assemble;
mod audience;
mod balloon;
mod design;
mod door;
mod error;
mod file;
mod formats;
mod frame;
mod gltf;
mod input;
mod level;
pub mod limits;
mod load;
mod materials;
mod mesh;
mod obj;
mod place;
mod polygon;
mod script;

pub use air::Air;
pub use assemble::{Part, PartKind, Scene};
pub use audience::{Audience, Guard, Meaning};
pub use balloon::load_directivity;
pub use design::Design;
pub use door::{Door, Opening, ScriptedDoor};
pub use error::{Fault, SceneError};
pub use frame::Up;
pub use level::{Level, Material, PlacedCell, PlacedPortal};
pub use load::LoadOptions;
pub use materials::{MappedName, MaterialMap, Reason};
pub use mesh::Mesh;
pub use place::Placement;
pub use script::{Listener, Motion, Play, Script, Source};
