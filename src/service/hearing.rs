//! Hearing as gameplay.

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use crate::protocol::hearing::{Change, Question};

#[derive(Default)]
pub struct Hearing {}

impl Engine {
    pub(super) fn change_hearing(&mut self, _caller: &Caller, change: Change) -> Outcome {
        match change {}
    }

    pub(super) fn ask_hearing(&mut self, _caller: &Caller, question: Question) -> Outcome<Response> {
        match question {}
    }

    pub(super) fn notify_hearing(&mut self, _notice: Notice) {}
}
