//! What the debug window sees and does.

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use crate::protocol::watch::{Change, Question};

#[derive(Default)]
pub struct Watch {}

impl Engine {
    pub(super) fn change_watch(&mut self, _caller: &Caller, change: Change) -> Outcome {
        match change {}
    }

    pub(super) fn ask_watch(&mut self, _caller: &Caller, question: Question) -> Outcome<Response> {
        match question {}
    }

    pub(super) fn notify_watch(&mut self, _notice: Notice) {}
}
