//! The designer's controls and `explain`, on rendered sound.

#[path = "../render/measure.rs"]
mod measure;
#[path = "../common/rooms.rs"]
mod rooms;

mod explaining;
mod files;
mod places;
mod rig;
mod service;
mod sounds;
