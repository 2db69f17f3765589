//! Real-time sound propagation for games.

pub mod bake;
pub mod cache;
mod canvas;
pub mod cells;
pub mod design;
pub mod drive;
pub mod emission;
mod files;
pub mod geometry;
pub mod hearing;
pub mod inspect;
pub mod measure;
mod memory;
pub mod output;
pub mod paths;
pub mod render;
pub mod save;
pub mod scene;
pub mod service;
pub mod simulation;
pub mod snapshot;
pub mod sound;
pub mod trace;

pub use nextroom_client as client;
pub use nextroom_client::{protocol, range, units};
