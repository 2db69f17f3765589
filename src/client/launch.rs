//! Starts the service as a child of the game.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::line::{self, Stream};

/// How long the service may take to listen. Some drivers take many seconds to compile a shader for the first time.
const PATIENCE: Duration = Duration::from_secs(60);

/// How to start the service.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The `nextroom` program. By default, the one beside the game's own, or else the one on the `PATH`.
    pub program: PathBuf,
    /// More options for `nextroom serve`, such as `--backend=cpu`.
    pub options: Vec<OsString>,
}

impl Default for Launch {
    fn default() -> Self {
        let name = format!("nextroom{}", std::env::consts::EXE_SUFFIX);
        let beside = std::env::current_exe().map(|game| game.with_file_name(&name));
        Self { program: beside.ok().filter(|path| path.is_file()).unwrap_or(name.into()), options: Vec::new() }
    }
}

/// The running service. It ends when its standard input closes, which happens however the game ends.
pub struct Child {
    process: std::process::Child,
    /// Holds the socket.
    folder: TempDir,
}

impl Child {
    pub fn start(launch: &Launch) -> io::Result<(Self, Stream)> {
        let folder = tempfile::Builder::new().prefix("nextroom-").tempdir()?;
        let mut command = Command::new(&launch.program);
        command.args(["serve", "--exit-with-stdin", "--socket"]).arg(socket_in(folder.path())).args(&launch.options);
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        let mut child = Self { process: command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?, folder };
        let started = Instant::now();
        loop {
            let error = match line::open(&socket_in(child.folder.path())) {
                Ok(stream) => return Ok((child, stream)),
                Err(error) => error,
            };
            if let Some(status) = child.process.try_wait()? {
                return Err(io::Error::other(format!("it ended with {status}; it says why on standard error")));
            }
            if started.elapsed() > PATIENCE {
                child.process.kill()?;
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Ends it, and fails if it did.
    pub fn finish(mut self) -> io::Result<()> {
        let status = self.process.wait()?;
        if status.success() { Ok(()) } else { Err(io::Error::other(format!("the service ended with {status}"))) }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.process.wait();
    }
}

fn socket_in(folder: &Path) -> PathBuf {
    if cfg!(windows) {
        Path::new(r"\\.\pipe\").join(folder.file_name().unwrap_or_default())
    } else {
        folder.join("socket")
    }
}
