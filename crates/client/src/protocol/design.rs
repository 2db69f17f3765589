//! The designer's controls, and why a source sounds as it does.

use serde::{Deserialize, Serialize};

use super::{Keep, Thing};

/// Part of a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {}

/// Something that gets an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {}

/// To a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {}

/// Something that has happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {}

impl Change {
    pub(super) fn keep(&self) -> Keep {
        match *self {}
    }
}

impl Question {
    pub(super) fn loads(&self) -> Option<Thing> {
        None
    }
}
