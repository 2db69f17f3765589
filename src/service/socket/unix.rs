//! A Unix socket.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};

/// Where games connect.
pub struct Socket {
    path: PathBuf,
    listener: UnixListener,
    owner: u32,
    inode: u64,
}

/// Passes if nothing is there, or only what a killed service left behind.
pub fn check(path: &Path) -> io::Result<()> {
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
    if !found.file_type().is_socket() {
        return Err(io::Error::other("a file that isn't a socket is there"));
    }
    match std::os::unix::net::UnixStream::connect(path) {
        Ok(_) => Err(io::Error::other("another service is listening there")),
        Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => Ok(()),
        Err(error) => Err(error),
    }
}

/// Keeps two services that start together from each taking the other's new socket for a stale one. Anyone may lock a
/// shared folder, so it isn't waited for long.
fn lock_folder(path: &Path) -> Option<File> {
    let folder = File::open(std::path::absolute(path).ok()?.parent()?).ok()?;
    (0..100).find(|_| folder.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(5))).is_ok())?;
    Some(folder)
}

impl Socket {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let _lock = lock_folder(path);
        check(path)?;
        let _ = fs::remove_file(path);
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        let made = fs::metadata(path)?;
        Ok(Self { path: path.into(), listener, owner: made.uid(), inode: made.ino() })
    }

    pub(crate) async fn accept(&mut self) -> io::Result<UnixStream> {
        let (stream, _) = self.listener.accept().await?;
        // The file was open to others for a moment, and not every system heeds its mode.
        if stream.peer_cred()?.uid() == self.owner { Ok(stream) } else { Err(io::Error::other("it is another user's")) }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // Someone may have deleted it, and another service have taken the name.
        if fs::symlink_metadata(&self.path).is_ok_and(|found| found.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
