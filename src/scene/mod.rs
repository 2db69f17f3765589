//! Levels, materials and scripts, and the files that they come from.

mod level;

pub use level::{Level, Material, PlacedCell, PlacedPortal};
