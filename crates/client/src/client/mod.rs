//! The game's calls. Each feature adds its own to [`Client`], in a file of its own.

mod backlog;
mod design;
mod geometry;
mod hearing;
mod journal;
mod launch;
mod line;
mod link;
mod pending;
mod playback;
mod watch;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use launch::{Host, Launch, running_services};
use line::Line;
pub use link::{Link, LinkError, LinkSettings};
pub use pending::Pending;

use crate::emission::Emission;
use crate::protocol::parameters::Parameters;
use crate::protocol::{Answer, Axes, Change, Event, GameId, Question, Space, Status};

/// How long a service may say nothing before it is taken to be stuck.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The service didn't start, or nothing is listening, or it speaks another version.
    #[error("{0}")]
    Connect(io::Error),
    /// The service went before it answered, and isn't back yet.
    #[error("the connection to the service is lost")]
    Lost,
    /// What was asked for can't be done. The connection is still good.
    #[error("{0}")]
    Refused(String),
}

/// A connection to the service. What it made goes when it is dropped, as does a service that it started.
///
/// Once it is connected, no call but [`Self::close`] waits for the service. Calls take effect in the order that they
/// are made. Changes wait in the client until [`Self::commit`], or until a call that returns a [`Pending`] answer. If
/// the service dies or is stuck, the client gets another, and gives it the world as it now is.
pub struct Client {
    frame: Vec<Change>,
    space: Space,
    socket: Option<PathBuf>,
    line: Line,
}

impl Client {
    /// Starts a service of its own, which ends when this process does.
    pub fn launch(launch: &Launch) -> Result<Self, ClientError> {
        Self::with_host(launch::Child::new(launch).map_err(ClientError::Connect)?, launch.patience)
    }

    /// Connects to a service that is running. If that goes, it connects to the next that listens there.
    pub fn connect(socket: impl AsRef<Path>) -> Result<Self, ClientError> {
        Self::with_host(PathBuf::from(socket.as_ref()), PATIENCE)
    }

    /// Connects to whatever a host provides, and asks it for another after `patience` without a word.
    pub fn with_host(host: impl Host, patience: Duration) -> Result<Self, ClientError> {
        let socket = host.socket();
        let line = Line::open(Box::new(host), patience).map_err(ClientError::Connect)?;
        Ok(Self { frame: Vec::new(), space: Space::default(), socket, line })
    }

    /// Adds any change to the frame.
    #[inline]
    pub fn change(&mut self, change: Change) {
        self.frame.push(change);
    }

    /// Asks any question, after sending the changes so far. `read` picks out the kind of answer that it gets.
    pub fn ask<T>(&mut self, mut question: Question, read: fn(Answer) -> Option<T>) -> Pending<T> {
        let (waiter, pending) = Pending::new(read);
        // The service may have another working directory. It will say what is wrong with an empty path.
        if let Some(path) = question.file() {
            *path = std::path::absolute(&*path).unwrap_or_default();
        }
        if !self.frame.is_empty() {
            self.line.post(&mut self.frame, false);
        }
        self.line.ask(question, waiter);
        pending
    }

    /// Asks a question whose answer only says that it is done.
    pub fn order(&mut self, question: Question) -> Pending<()> {
        self.ask(question, |answer| matches!(answer, Answer::Done).then_some(()))
    }

    /// Sends the changes since the last commit, to take effect together. A bad one comes back as [`Event::Refused`].
    pub fn commit(&mut self) {
        self.line.post(&mut self.frame, true);
    }

    /// Takes what has happened since it was last called, oldest first.
    pub fn events(&mut self) -> impl Iterator<Item = Event> {
        std::iter::from_fn(|| self.line.event())
    }

    /// The service's number for this connection. None while the service is lost.
    pub fn game(&self) -> Option<GameId> {
        self.line.game()
    }

    /// Where another process can connect to the same service, and to any that replaces it.
    pub fn socket(&self) -> Option<&Path> {
        self.socket.as_deref()
    }

    /// Declares the axes and units of all places, orientations and lengths from here on, in both directions.
    pub fn set_axes(&mut self, axes: Axes) {
        self.space.axes = axes;
        self.change(Change::Space(self.space.into()));
    }

    /// An orientation in the declared axes, for a game that has vectors: see [`Axes::facing`].
    pub fn facing(&self, forward: [f32; 3], up: [f32; 3]) -> [f32; 4] {
        self.space.axes.facing(forward, up)
    }

    /// Says that the game has moved its origin to this place, which it has taken off all its coordinates. Nothing
    /// moves, and nothing is heard.
    pub fn shift_origin(&mut self, to: [f64; 3]) {
        self.space.origin = std::array::from_fn(|axis| self.space.origin[axis] + to[axis]);
        self.change(Change::Space(self.space.into()));
    }

    /// Makes the numbers in later calls those of another connection, as a tool does to move a game's source; or with
    /// `None`, this one's again. What is done for another isn't done again after a restart.
    pub fn act_for(&mut self, game: Option<GameId>) {
        self.change(Change::ActFor(game));
    }

    /// Places listener 0. The orientation is a quaternion (x, y, z, w); unturned, it faces [`Axes::forward`].
    #[inline]
    pub fn set_listener(&mut self, position: [f64; 3], orientation: [f32; 4]) {
        self.place_listener(0, position, orientation, None);
    }

    /// Places any of listeners 0 to 3, or adds it. Each source is played as heard by the one to whom it is loudest.
    /// `position` decides distances and what is in the way; a `camera` that follows the player decides directions.
    #[inline]
    pub fn place_listener(
        &mut self,
        listener: u8,
        position: [f64; 3],
        orientation: [f32; 4],
        camera: Option<[f64; 3]>,
    ) {
        self.change(Change::Listener { listener, position, orientation, camera: camera.map(Box::new) });
    }

    /// Removes a listener other than 0.
    pub fn remove_listener(&mut self, listener: u8) {
        self.change(Change::RemoveListener { listener });
    }

    /// Moves a source, or makes it if the number is new.
    #[inline]
    pub fn set_source(&mut self, source: u32, position: [f64; 3]) {
        self.change(Change::Source { source, position });
    }

    /// Turns a source by a quaternion (x, y, z, w). Unturned, it faces [`Axes::forward`].
    #[inline]
    pub fn turn_source(&mut self, source: u32, orientation: [f32; 4]) {
        self.change(Change::TurnSource { source, orientation });
    }

    /// Gives a source its directivity, size and timing, which it keeps until it is removed.
    pub fn set_emission(&mut self, source: u32, emission: Emission) {
        self.change(Change::Emission { source, emission: emission.into() });
    }

    /// Stops a source and forgets it. What it has emitted is still heard.
    pub fn remove_source(&mut self, source: u32) {
        self.change(Change::RemoveSource { source });
    }

    /// Has a source's figures sent for the game's own mixer, with up to 12 of its reflections. `None` stops that.
    /// The source needn't play anything.
    pub fn report(&mut self, source: u32, reflections: Option<u8>) {
        self.change(Change::Report { source, reflections });
    }

    /// The newest figures of the sources that [report](Self::report), if any have come since it was last called.
    pub fn parameters(&mut self) -> Option<Parameters> {
        self.line.parameters()
    }

    /// Asks what the service is doing, once it has done all that was asked before.
    pub fn status(&mut self) -> Pending<Status> {
        self.ask(Question::Status, |answer| if let Answer::Status(status) = answer { Some(*status) } else { None })
    }

    /// Disconnects. A service that this client started ends, and has finished its files when this returns.
    pub fn close(mut self) -> Result<(), ClientError> {
        self.line.close().map_err(|error| ClientError::Refused(error.to_string()))
    }
}
