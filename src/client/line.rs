//! A thread that talks to the service, so that the game's thread never has to.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};

use super::ClientError;
use crate::protocol::{self, Change, Reply, Request};

/// Frames that may wait for the service: several seconds' worth.
const BACKLOG: usize = 512;
/// Waiting frames are sent as one until that has this many changes, which is far under the limit of a message.
const MOST_MERGED: usize = 1 << 16;

#[cfg(unix)]
pub type Stream = std::os::unix::net::UnixStream;
#[cfg(windows)]
pub type Stream = std::fs::File;

/// Connects to a Unix socket, or on Windows to a named pipe.
pub fn open(socket: &Path) -> io::Result<Stream> {
    #[cfg(unix)]
    return Stream::connect(socket);
    #[cfg(windows)]
    return Stream::options().read(true).write(true).open(socket);
}

pub struct Line {
    requests: SyncSender<Request>,
    /// To all requests but frames.
    replies: Receiver<Reply>,
    complaints: Receiver<String>,
}

impl Line {
    pub fn new(stream: Stream) -> Self {
        let (requests, waiting) = mpsc::sync_channel(BACKLOG);
        let ((reply, replies), (complain, complaints)) = (mpsc::sync_channel(1), mpsc::sync_channel(16));
        std::thread::spawn(move || talk(stream, waiting, reply, complain));
        Self { requests, replies, complaints }
    }

    /// Sends a request and waits for its reply.
    pub fn call(&self, request: Request) -> Result<Reply, ClientError> {
        self.requests.send(request).map_err(|_| ClientError::Lost)?;
        match self.replies.recv().map_err(|_| ClientError::Lost)? {
            Reply::Failed(why) => Err(ClientError::Refused(why)),
            reply => Ok(reply),
        }
    }

    /// Takes a frame to send, unless there is no room.
    pub fn post(&self, frame: &mut Vec<Change>) -> Result<(), ClientError> {
        let changes = std::mem::replace(frame, Vec::with_capacity(frame.len()));
        match self.requests.try_send(Request::Frame(changes)) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(Request::Frame(changes))) => {
                *frame = changes;
                Err(ClientError::Behind)
            }
            Err(_) => Err(ClientError::Lost),
        }
    }

    /// What the service said against an earlier frame, if anything.
    pub fn complaint(&self) -> Result<(), ClientError> {
        self.complaints.try_recv().map_or(Ok(()), |why| Err(ClientError::Refused(why)))
    }
}

/// Ends, which closes the channels, when either side has gone.
fn talk(
    mut stream: Stream,
    waiting: Receiver<Request>,
    reply: SyncSender<Reply>,
    complain: SyncSender<String>,
) -> io::Result<()> {
    let mut next = None;
    while let Some(mut request) = next.take().or_else(|| waiting.recv().ok()) {
        if let Request::Frame(changes) = &mut request {
            while next.is_none() && changes.len() < MOST_MERGED {
                match waiting.try_recv() {
                    Ok(Request::Frame(more)) => changes.extend(more),
                    Ok(other) => next = Some(other),
                    Err(_) => break,
                }
            }
        }
        let answer = match protocol::encode(&request) {
            Ok(bytes) => exchange(&mut stream, &bytes)?,
            Err(error) => Reply::Failed(error.to_string()),
        };
        match (request, answer) {
            (Request::Frame(_), Reply::Failed(why)) => drop(complain.try_send(why)),
            (Request::Frame(_), _) => {}
            (_, answer) => drop(reply.send(answer)),
        }
    }
    Ok(())
}

fn exchange(stream: &mut Stream, request: &[u8]) -> io::Result<Reply> {
    stream.write_all(request)?;
    let mut header = [0; 4];
    stream.read_exact(&mut header)?;
    let mut body = vec![0; protocol::length(header)?];
    stream.read_exact(&mut body)?;
    protocol::decode(&body)
}
