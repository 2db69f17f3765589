//! Real-time sound propagation for games.

mod files;
mod memory;
pub use nextroom_client::{protocol, units};

pub mod save;

mod canvas;

pub mod geometry;

pub mod emission;

pub mod scene;

pub mod sound;

pub mod cells;

pub mod inspect;

pub mod snapshot;

pub mod trace;

pub mod cache;

pub mod paths;

pub mod design;

pub mod simulation;

pub mod hearing;

pub mod bake;

pub mod drive;

pub mod measure;

pub mod service;

pub use nextroom_client as client;

pub mod render;

pub mod output;
