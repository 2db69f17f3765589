//! The local socket, open to the same user only: a Unix socket, or on Windows a named pipe.

use std::io;
use std::path::Path;

use super::ServiceError;

#[cfg_attr(unix, path = "socket/unix.rs")]
#[cfg_attr(windows, path = "socket/windows.rs")]
mod system;

pub use system::Socket;

impl Socket {
    /// Fails if the name is taken. It lets a second instance say so before it has opened a sound card or a file.
    pub fn check(path: &Path) -> Result<(), ServiceError> {
        system::check(path).map_err(blame(path))
    }

    /// Starts to listen. It must be called within a tokio runtime.
    pub fn bind(path: &Path) -> Result<Self, ServiceError> {
        Self::open(path).map_err(blame(path))
    }
}

fn blame(path: &Path) -> impl FnOnce(io::Error) -> ServiceError {
    |cause| ServiceError::Listen { socket: path.into(), cause }
}
