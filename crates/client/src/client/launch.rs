//! Where a service comes from: a socket that one listens on, or a child of the game.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::protocol::Stream;

/// How long the service may take to listen. Some drivers take many seconds to compile a shader for the first time.
const START: Duration = Duration::from_secs(60);
/// How long it may take to finish its files.
const END: Duration = Duration::from_secs(10);
/// How often it is looked at meanwhile.
const POLL: Duration = Duration::from_millis(5);
/// Starts the name of a launched service's folder.
const PREFIX: &str = "nextroom-";

/// Provides a service, and another whenever that is lost. It is called away from the game's thread, within a tokio runtime.
pub trait Host: Send + 'static {
    /// A connection to a service. It may take its time.
    fn open(&mut self) -> io::Result<Box<dyn Stream>>;

    /// Where its services listen, if they do.
    fn socket(&self) -> Option<PathBuf> {
        None
    }

    /// Ends a service that it started, and fails if that did.
    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A socket that a service listens on.
impl Host for PathBuf {
    fn socket(&self) -> Option<PathBuf> {
        Some(self.clone())
    }

    fn open(&mut self) -> io::Result<Box<dyn Stream>> {
        connect(self)
            .map_err(|cause| io::Error::new(cause.kind(), format!("can't connect to {}: {cause}", self.display())))
    }
}

#[cfg(unix)]
fn connect(socket: &Path) -> io::Result<Box<dyn Stream>> {
    use std::os::unix::fs::MetadataExt;

    let stream = std::os::unix::net::UnixStream::connect(socket)?;
    stream.set_nonblocking(true)?;
    let stream = tokio::net::UnixStream::from_std(stream)?;
    // In a shared folder, another user could have taken the name first.
    let (own, _other_end) = tokio::net::UnixStream::pair()?;
    let user = own.peer_cred()?.uid();
    if stream.peer_cred()?.uid() != user || socket.metadata()?.uid() != user {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is another user's"));
    }
    Ok(Box::new(stream))
}

#[cfg(windows)]
fn connect(pipe: &Path) -> io::Result<Box<dyn Stream>> {
    /// The service is between taking one client and listening for the next.
    const ERROR_PIPE_BUSY: i32 = 231;

    let started = Instant::now();
    loop {
        match tokio::net::windows::named_pipe::ClientOptions::new().open(pipe) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) && started.elapsed() < END => {
                std::thread::sleep(POLL);
            }
            opened => return Ok(Box::new(opened?)),
        }
    }
}

/// How to start the service.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The `nextroom` program. By default, the one beside the game's own, or else the one on the `PATH`.
    pub program: PathBuf,
    /// More options for `nextroom serve`, such as `--backend=cpu` or `--settings=audio.toml`.
    pub options: Vec<OsString>,
    /// How long it may say nothing before it is taken to be stuck, and replaced. It speaks every second.
    pub patience: Duration,
}

impl Default for Launch {
    fn default() -> Self {
        let name = format!("nextroom{}", std::env::consts::EXE_SUFFIX);
        let beside = std::env::current_exe().map(|game| game.with_file_name(&name));
        let program = beside.ok().filter(|path| path.is_file()).unwrap_or(name.into());
        Self { program, options: Vec::new(), patience: super::PATIENCE }
    }
}

/// The service as a child. It ends when its standard input closes, which happens however the game ends.
pub(super) struct Child {
    launch: Launch,
    process: Option<std::process::Child>,
    /// Holds the socket, and analysed levels for the next service.
    folder: TempDir,
    starts: u32,
}

impl Child {
    pub fn new(launch: &Launch) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Ok(Self { launch: launch.clone(), process: None, folder: builder.prefix(PREFIX).tempdir()?, starts: 0 })
    }

    fn start(&mut self) -> io::Result<Box<dyn Stream>> {
        self.kill();
        let (socket, mut command) = (socket_in(self.folder.path()), Command::new(&self.launch.program));
        command.args(["serve", "--exit-with-stdin", "--socket"]).arg(&socket).args(&self.launch.options);
        command.arg("--scratch").arg(self.folder.path()).arg(format!("--restarts={}", self.starts));
        // An interrupt from the terminal is the game's to handle.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        let process = self.process.insert(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?);
        self.starts += 1;
        let started = Instant::now();
        loop {
            match (connect(&socket), process.try_wait()?) {
                (_, Some(status)) => {
                    return Err(io::Error::other(format!("it ended with {status}; it says why on standard error")));
                }
                (Err(_), None) if started.elapsed() < START => std::thread::sleep(POLL),
                (connected, None) => return connected,
            }
        }
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = (process.kill(), process.wait());
        }
    }
}

impl Host for Child {
    fn socket(&self) -> Option<PathBuf> {
        Some(socket_in(self.folder.path()))
    }

    fn open(&mut self) -> io::Result<Box<dyn Stream>> {
        self.start().map_err(|cause| {
            io::Error::new(cause.kind(), format!("can't start {}: {cause}", self.launch.program.display()))
        })
    }

    fn close(&mut self) -> io::Result<()> {
        let Some(process) = &mut self.process else { return Ok(()) };
        process.stdin = None;
        let started = Instant::now();
        while started.elapsed() < END {
            match process.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(io::Error::other(format!("the service ended with {status}"))),
                None => std::thread::sleep(POLL),
            }
        }
        Err(io::Error::other("the service didn't end, and was killed"))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

fn socket_in(folder: &Path) -> PathBuf {
    if cfg!(windows) {
        Path::new(r"\\.\pipe").join(folder.file_name().unwrap_or_default())
    } else {
        folder.join("socket")
    }
}

/// Where the services that games have launched would listen, newest first, for a tool to try in turn.
pub fn running_services() -> Vec<PathBuf> {
    let folders = std::fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    let mut found: Vec<_> = folders
        .filter(|folder| folder.file_name().to_string_lossy().starts_with(PREFIX))
        .filter_map(|folder| Some((folder.metadata().ok()?.modified().ok()?, socket_in(&folder.path()))))
        .filter(|(_, socket)| cfg!(windows) || socket.exists())
        .collect();
    found.sort();
    found.into_iter().rev().map(|(_, socket)| socket).collect()
}
