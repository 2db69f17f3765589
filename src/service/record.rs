//! Keeps a run as one file: what the engine did, when, and every file that it read.
//!
//! The file is a header, then entries that are framed as messages are. It is written as the run goes, so what a
//! killed service leaves is good up to its last whole entry.

use std::fs::{File, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::thread::JoinHandle;
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::ServiceError;
use super::engine::{Caller, Engine};
use crate::protocol::{self, Change, GameId, MOST_CHANGES, Question, at_most};
use crate::scene::LoadOptions;

pub const MAGIC: &[u8; 12] = b"NextroomPlay";
/// The format's version and the protocol's, which follow the magic.
pub const VERSIONS: [[u8; 4]; 2] = [1u32.to_le_bytes(), protocol::VERSION.to_le_bytes()];
/// Bytes of a file in one entry.
const PIECE: u64 = 1 << 20;
/// Entries that may wait for the disk: about half a minute's. Past that the recording ends, and the sound goes on.
const BACKLOG: usize = 4096;

/// How the service began.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub layout: String,
    pub hrtf: Option<PathBuf>,
    pub image_order: u32,
    pub effort: f32,
    pub level: Option<PathBuf>,
    pub load: LoadOptions,
}

/// In the file, each follows the number of frames that had been rendered.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// More of a file. Files are numbered from 0.
    Piece(u32, Vec<u8>),
    /// The files that the next entry reads, in order.
    Reads(Vec<u32>),
    Start(Box<Start>),
    Connect(GameId),
    Disconnect(GameId),
    Changes(Caller, #[serde(deserialize_with = "at_most::<_, _, MOST_CHANGES>")] Vec<Change>),
    /// It comes when the loading was done.
    Load(Caller, Question),
    /// The level's file had changed; with whether its geometry had.
    Reload(PathBuf, bool),
    Update,
    /// Plays were started between updates.
    Admit,
    /// Nothing but the time.
    Time,
}

type Order = (u64, Entry, Vec<PathBuf>);

pub struct Recorder {
    path: PathBuf,
    /// None once the disk has fallen behind.
    orders: Option<SyncSender<Order>>,
    writer: JoinHandle<io::Result<()>>,
}

impl Recorder {
    pub fn create(path: &Path, start: Start, files: Vec<PathBuf>) -> Result<Self, ServiceError> {
        let open = || {
            let mut found = Vec::new();
            if path.exists()
                && (!path.is_file() || File::open(path)?.take(12).read_to_end(&mut found)? > 0 && found != MAGIC)
            {
                return Err(io::Error::other("something that isn't a recording is there"));
            }
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(io::Error::other("another service is recording to it"));
            }
            file.set_len(0)?;
            let mut out = BufWriter::new(file);
            out.write_all(MAGIC).and(out.write_all(VERSIONS.as_flattened()))?;
            let (orders, inbox) = mpsc::sync_channel(BACKLOG);
            let _ = orders.send((0, Entry::Start(start.into()), files));
            let (name, writer) = (path.to_owned(), Writer { out, files: FxHashMap::default() });
            let warn = move |error: &io::Error| tracing::warn!("{}: the recording ends here: {error}", name.display());
            let writer = std::thread::Builder::new()
                .name("nextroom record".into())
                .spawn(move || writer.run(&inbox).inspect_err(warn))?;
            Ok(Self { path: path.into(), orders: Some(orders), writer })
        };
        open().map_err(|cause| ServiceError::Record { path: path.into(), cause })
    }

    /// Waits until it is all written.
    pub fn finish(self) -> Result<(), ServiceError> {
        let whole = self.orders.map(drop).ok_or_else(|| io::Error::other("the disk was too slow, so it ends early"));
        let written = self.writer.join().unwrap_or_else(|_| Err(io::Error::other("its thread panicked")));
        written.and(whole).map_err(|cause| ServiceError::Record { path: self.path, cause })
    }
}

impl Engine {
    /// Keeps an entry, with the files that it reads, if the run is being recorded. It never waits.
    pub(super) fn record(&mut self, files: Vec<PathBuf>, entry: impl FnOnce() -> Entry) {
        let (Some(Recorder { orders: slot, path, .. }), Some(output)) = (&mut self.recorder, &self.output) else {
            return;
        };
        let Some(orders) = slot else { return };
        if let Err(TrySendError::Full(_)) = orders.try_send((output.statistics().frames, entry(), files)) {
            tracing::warn!("{}: the recording ends here: the disk is too slow", path.display());
            *slot = None;
        }
    }
}

struct Writer {
    out: BufWriter<File>,
    /// A file that is loaded again, and is as long and as old, is kept once.
    files: FxHashMap<(PathBuf, u64, Option<SystemTime>), u32>,
}

impl Writer {
    fn run(mut self, inbox: &Receiver<Order>) -> io::Result<()> {
        while let Ok(first) = inbox.recv() {
            for (frame, entry, files) in [first].into_iter().chain(inbox.try_iter()) {
                if !files.is_empty() {
                    let numbers = files.into_iter().map(|path| self.keep(frame, path)).collect::<io::Result<_>>()?;
                    self.write(frame, &Entry::Reads(numbers))?;
                }
                self.write(frame, &entry)?;
            }
            self.out.flush()?;
        }
        self.out.get_ref().sync_all()
    }

    fn write(&mut self, frame: u64, entry: &Entry) -> io::Result<()> {
        self.out.write_all(&protocol::encode(&(frame, entry))?)
    }

    fn keep(&mut self, frame: u64, path: PathBuf) -> io::Result<u32> {
        // A game may delete a file as soon as it is loaded. The replay then says what it lacks.
        let Ok(mut file) =
            File::open(&path).inspect_err(|why| tracing::warn!("{} isn't recorded: {why}", path.display()))
        else {
            return Ok(u32::MAX);
        };
        let (about, next) = (file.metadata()?, self.files.len() as u32);
        let number = *self.files.entry((path, about.len(), about.modified().ok())).or_insert(next);
        let mut more = number == next;
        while more {
            let mut piece = Vec::new();
            more = (&mut file).take(PIECE).read_to_end(&mut piece)? as u64 == PIECE;
            self.write(frame, &Entry::Piece(number, piece))?;
        }
        Ok(number)
    }
}
