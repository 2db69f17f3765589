//! An answer that is on its way.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TryRecvError};
use std::time::Duration;

use super::ClientError;
use crate::protocol::Answer;

/// Takes the answer to its [`Pending`].
pub(super) type Waiter = SyncSender<Result<Answer, ClientError>>;

/// An answer that is on its way. It is given once.
///
/// Dropping it cancels nothing. A failure that comes after that is an [`Event::Refused`](crate::Event::Refused).
#[derive(Debug)]
pub struct Pending<T> {
    answer: Receiver<Result<Answer, ClientError>>,
    read: fn(Answer) -> Option<T>,
}

impl<T> Pending<T> {
    pub(super) fn new(read: fn(Answer) -> Option<T>) -> (Waiter, Self) {
        let (waiter, answer) = mpsc::sync_channel(1);
        (waiter, Self { answer, read })
    }

    /// The answer, if it has come. It returns at once.
    pub fn poll(&self) -> Option<Result<T, ClientError>> {
        match self.answer.try_recv() {
            Err(TryRecvError::Empty) => None,
            answer => Some(self.read(answer.ok())),
        }
    }

    /// Waits for the answer, as a loading screen or a tool may.
    pub fn wait(self) -> Result<T, ClientError> {
        self.read(self.answer.recv().ok())
    }

    /// The answer, if it comes within a time.
    pub fn wait_for(&self, time: Duration) -> Option<Result<T, ClientError>> {
        match self.answer.recv_timeout(time) {
            Err(RecvTimeoutError::Timeout) => None,
            answer => Some(self.read(answer.ok())),
        }
    }

    fn read(&self, answer: Option<Result<Answer, ClientError>>) -> Result<T, ClientError> {
        let answer = answer.ok_or(ClientError::Lost)??;
        (self.read)(answer).ok_or_else(|| ClientError::Refused("the service gave another kind of answer".into()))
    }
}
