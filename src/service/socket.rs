//! The local socket: a Unix socket, or on Windows a named pipe.

use std::io;
use std::path::{Path, PathBuf};

use super::ServiceError;

/// Where games connect.
pub struct Socket {
    path: PathBuf,
    #[cfg(unix)]
    listener: tokio::net::UnixListener,
    #[cfg(unix)]
    owner: u32,
    #[cfg(windows)]
    next: tokio::net::windows::named_pipe::NamedPipeServer,
}

impl Socket {
    /// Starts to listen. It must be called within a tokio runtime.
    pub fn bind(path: &Path) -> Result<Self, ServiceError> {
        Self::open(path).map_err(|cause| ServiceError::Listen { socket: path.into(), cause })
    }
}

#[cfg(unix)]
impl Socket {
    fn open(path: &Path) -> io::Result<Self> {
        use std::fs;
        use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};

        if let Ok(found) = fs::symlink_metadata(path) {
            if !found.file_type().is_socket() {
                return Err(io::Error::other("a file that isn't a socket is there"));
            }
            match std::os::unix::net::UnixStream::connect(path) {
                Ok(_) => return Err(io::Error::other("another service is listening there")),
                // A service that was killed left it behind.
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path)?,
                Err(error) => return Err(error),
            }
        }
        let listener = tokio::net::UnixListener::bind(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        Ok(Self { path: path.into(), listener, owner: fs::metadata(path)?.uid() })
    }

    pub(super) async fn accept(&mut self) -> io::Result<tokio::net::UnixStream> {
        let (stream, _) = self.listener.accept().await?;
        // The file was open to others for a moment, and not every system heeds its mode.
        if stream.peer_cred()?.uid() == self.owner { Ok(stream) } else { Err(io::Error::other("it is another user's")) }
    }
}

#[cfg(unix)]
impl Drop for Socket {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

#[cfg(windows)]
impl Socket {
    fn open(path: &Path) -> io::Result<Self> {
        let next = tokio::net::windows::named_pipe::ServerOptions::new().first_pipe_instance(true).create(path)?;
        Ok(Self { path: path.into(), next })
    }

    pub(super) async fn accept(&mut self) -> io::Result<tokio::net::windows::named_pipe::NamedPipeServer> {
        self.next.connect().await?;
        let next = tokio::net::windows::named_pipe::ServerOptions::new().create(&self.path)?;
        Ok(std::mem::replace(&mut self.next, next))
    }
}
