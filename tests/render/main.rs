//! The renderer, judged by the sound that it makes.

mod arrivals;
mod directions;
mod lifetimes;
mod measure;
mod reverberation;
mod scene;
