//! The game's side of the service.
//!
//! ```no_run
//! use nextroom::client::{Client, Launch, Sound};
//!
//! let mut audio = Client::launch(&Launch::default())?;
//! audio.load_level("level.glb")?;
//! audio.load_clip(0, Sound::File("steps.ogg".into()))?;
//! audio.set_listener([0.0, 1.7, 0.0], [0.0, 0.0, 0.0, 1.0]);
//! audio.set_source(7, [12.0, 0.1, -3.0]);
//! audio.play(7, 0, 1.0, false);
//! audio.commit()?;
//! # Ok::<(), nextroom::client::ClientError>(())
//! ```

mod launch;
mod line;

use std::io;
use std::path::{Path, PathBuf};

pub use launch::Launch;

pub use crate::emission::{Directivity, Emission, Voicing};
use crate::protocol::{Change, Reply, Request, VERSION};
pub use crate::protocol::{Sound, Status};
use launch::Child;
use line::Line;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The service's program didn't run, or ended at once.
    #[error("can't start {}: {cause}", program.display())]
    Launch {
        /// The program.
        program: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// Nothing is listening there.
    #[error("can't connect to {}: {cause}", socket.display())]
    Connect {
        /// The socket.
        socket: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The service has ended, or has closed the connection.
    #[error("the connection to the service is lost")]
    Lost,
    /// The service has stopped taking frames. This one's changes are kept for the next commit.
    #[error("the service is too far behind to take another frame")]
    Behind,
    /// What was asked for can't be done. The connection is still good.
    #[error("{0}")]
    Refused(String),
}

/// A connection to the service. Its sources and clips go when it is dropped, as does a service that it launched.
///
/// Changes wait in the client until [`Self::commit`], and none of those calls waits for the service.
pub struct Client {
    frame: Vec<Change>,
    line: Line,
    child: Option<Child>,
}

impl Client {
    /// Starts a service of its own, which ends when this process does.
    pub fn launch(launch: &Launch) -> Result<Self, ClientError> {
        let (child, stream) =
            Child::start(launch).map_err(|cause| ClientError::Launch { program: launch.program.clone(), cause })?;
        Self::greet(Line::new(stream), Some(child))
    }

    /// Connects to a service that is running.
    pub fn connect(socket: impl AsRef<Path>) -> Result<Self, ClientError> {
        let socket = socket.as_ref();
        let stream = line::open(socket).map_err(|cause| ClientError::Connect { socket: socket.into(), cause })?;
        Self::greet(Line::new(stream), None)
    }

    fn greet(line: Line, child: Option<Child>) -> Result<Self, ClientError> {
        line.call(Request::Hello { version: VERSION })?;
        Ok(Self { frame: Vec::new(), line, child })
    }

    /// Replaces the level with a mesh or a scene file, and waits until it is ready. Sound goes on meanwhile.
    pub fn load_level(&mut self, path: impl AsRef<Path>) -> Result<(), ClientError> {
        self.line.call(Request::LoadLevel(absolute(path.as_ref())?)).map(drop)
    }

    /// Gives a sound a number of the game's choice, and waits until it is loaded.
    pub fn load_clip(&mut self, clip: u32, mut sound: Sound) -> Result<(), ClientError> {
        if let Sound::File(path) = &mut sound {
            *path = absolute(path)?;
        }
        self.line.call(Request::LoadClip { clip, sound }).map(drop)
    }

    /// Hangs a door of a built-in material, fully open, in the portal whose middle is nearest to a place.
    pub fn add_door(&mut self, door: u16, position: [f64; 3], material: &str) -> Result<(), ClientError> {
        self.line.call(Request::AddDoor { door, position, material: material.into() }).map(drop)
    }

    /// Sets the share of a door's width that is open, from 0 to 1.
    pub fn set_door(&mut self, door: u16, openness: f32) {
        self.frame.push(Change::Door { door, openness });
    }

    /// Places the listener, in metres with +Y up. The orientation is a quaternion (x, y, z, w); unturned, it faces -Z.
    pub fn set_listener(&mut self, position: [f64; 3], orientation: [f32; 4]) {
        self.frame.push(Change::Listener { position, orientation });
    }

    /// Moves a source, or makes it if the number is new.
    pub fn set_source(&mut self, source: u32, position: [f64; 3]) {
        self.frame.push(Change::Source { source, position });
    }

    /// Turns a source by a quaternion (x, y, z, w). Unturned, it faces -Z.
    pub fn turn_source(&mut self, source: u32, orientation: [f32; 4]) {
        self.frame.push(Change::TurnSource { source, orientation });
    }

    /// Gives a source its directivity, size and timing, which it keeps until it is removed.
    pub fn set_emission(&mut self, source: u32, emission: Emission) {
        self.frame.push(Change::Emission { source, emission: emission.into() });
    }

    /// Starts a clip on a source, over whatever else that plays. `gain` is a factor on the amplitude.
    pub fn play(&mut self, source: u32, clip: u32, gain: f32, looping: bool) {
        self.frame.push(Change::Play { source, clip, gain, looping });
    }

    /// Fades out what a source plays.
    pub fn stop(&mut self, source: u32) {
        self.frame.push(Change::Stop { source });
    }

    /// Stops a source and forgets it. What it has emitted is still heard.
    pub fn remove_source(&mut self, source: u32) {
        self.frame.push(Change::RemoveSource { source });
    }

    /// Removes a source once it has finished playing, unless it is placed again first. After [`Self::play`], this makes a one-shot.
    pub fn release_source(&mut self, source: u32) {
        self.frame.push(Change::ReleaseSource { source });
    }

    /// Forgets a clip. Where it is playing, it plays on.
    pub fn remove_clip(&mut self, clip: u32) {
        self.frame.push(Change::RemoveClip { clip });
    }

    /// Sends the changes since the last commit, to take effect together. It doesn't wait, so a
    /// [`ClientError::Refused`] tells of a change in an earlier frame; this frame has been sent all the same.
    pub fn commit(&mut self) -> Result<(), ClientError> {
        self.line.post(&mut self.frame)?;
        self.line.complaint()
    }

    /// Asks what the service is doing, once it has taken every committed frame.
    pub fn status(&mut self) -> Result<Status, ClientError> {
        match self.line.call(Request::Status)? {
            Reply::Status(status) => Ok(status),
            other => Err(ClientError::Refused(format!("the service answered {other:?}"))),
        }
    }

    /// Disconnects. A service that this client launched ends, and has finished its WAV file when this returns.
    pub fn close(self) -> Result<(), ClientError> {
        let ended = self.child.map_or(Ok(()), Child::finish);
        ended.map_err(|error| ClientError::Refused(error.to_string()))
    }
}

/// The service may have another working directory.
fn absolute(path: &Path) -> Result<PathBuf, ClientError> {
    std::path::absolute(path).map_err(|error| ClientError::Refused(format!("{}: {error}", path.display())))
}
