//! The OpenAL library and the launcher, with no game.
#![cfg(target_os = "linux")]

mod calls;
mod launcher;
mod rig;
mod sound;
