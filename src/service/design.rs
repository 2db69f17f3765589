//! The designer's controls, and why a source sounds as it does.

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use crate::protocol::design::{Change, Question};

#[derive(Default)]
pub struct Design {}

impl Engine {
    pub(super) fn change_design(&mut self, _caller: &Caller, change: Change) -> Outcome {
        match change {}
    }

    pub(super) fn ask_design(&mut self, _caller: &Caller, question: Question) -> Outcome<Response> {
        match question {}
    }

    pub(super) fn notify_design(&mut self, _notice: Notice) {}
}
