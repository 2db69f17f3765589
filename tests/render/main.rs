//! The renderer, judged by the sound that it makes.

mod arrivals;
mod devices;
mod directions;
mod lifetimes;
mod measure;
mod overload;
mod playback;
mod reverberation;
#[path = "../common/rooms.rs"]
mod rooms;
mod scene;
#[path = "../common/stage.rs"]
mod stage;
mod tails;
