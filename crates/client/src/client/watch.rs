//! What the debug window sees and does.

use super::{Client, Pending};
use crate::protocol;
use crate::protocol::watch::{Answer, Change, Look, Question, Sight};

impl Client {
    /// Asks for the world as it is, and for the work done since the last look. The service collects that for two
    /// seconds after each look, and at no other time.
    pub fn look(&mut self, look: Look) -> Pending<Sight> {
        self.ask(protocol::Question::Watch(Question::Look(look)), |answer| match answer {
            protocol::Answer::Watch(Answer::Sight(sight)) => Some(*sight),
            _ => None,
        })
    }

    /// Makes the GPU path or the CPU path trace the rays, while the sound goes on.
    pub fn set_backend(&mut self, gpu: bool) -> Pending<()> {
        self.order(protocol::Question::Watch(Question::Backend { gpu }))
    }

    /// Adds one of a watcher's changes to the frame.
    pub fn tinker(&mut self, change: Change) {
        self.change(protocol::Change::Watch(change));
    }
}
