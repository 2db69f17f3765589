//! Messages as bytes, and a stream of them that never blocks.

use std::fmt;
use std::io;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// The most bytes in a message.
pub const LONGEST_MESSAGE: usize = 64 << 20;
/// Bytes that are read at once.
const CHUNK: usize = 64 << 10;
/// Bytes of room that a buffer keeps once it is empty, so that one large message isn't paid for ever after.
const SPARE: usize = 1 << 20;

/// A message as it is sent: its length in four little-endian bytes, then itself in postcard's format.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    append(message, &mut bytes).map(|()| bytes)
}

/// After an error, the bytes are as they were.
fn append(message: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let start = bytes.len();
    bytes.extend([0; 4]);
    let written = postcard::to_io(message, &mut *bytes).map(drop);
    let length = written
        .map_err(|error| invalid(format!("a message can't be sent: {error}")))
        .and_then(|()| within_limit(bytes.len() - start - 4))
        .inspect_err(|_| bytes.truncate(start))?;
    bytes[start..start + 4].copy_from_slice(&(length as u32).to_le_bytes());
    Ok(())
}

/// A message from the bytes after its length.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((message, [])) => Ok(message),
        Ok((_, rest)) => Err(invalid(format!("a message is malformed: {} bytes are left over", rest.len()))),
        Err(postcard::Error::SerdeDeCustom) => {
            Err(invalid("a message is malformed: a variant's number is unknown, or a list is past its limit".into()))
        }
        Err(error) => Err(invalid(format!("a message is malformed: {error}"))),
    }
}

/// For serde's `deserialize_with`: a list with a limit. One is needed where an item can be far larger than its bytes.
pub fn at_most<'de, D: Deserializer<'de>, T: Deserialize<'de>, const MOST: usize>(list: D) -> Result<Vec<T>, D::Error> {
    struct Limited<T>(usize, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Limited<T> {
        type Value = Vec<T>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            write!(out, "a list of at most {}", self.0)
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
            let mut items = Vec::with_capacity(list.size_hint().unwrap_or(0).min(self.0));
            while let Some(item) = list.next_element()? {
                if items.len() == self.0 {
                    return Err(de::Error::invalid_length(self.0 + 1, &self));
                }
                items.push(item);
            }
            Ok(items)
        }
    }

    list.deserialize_seq(Limited(MOST, PhantomData))
}

fn within_limit(length: usize) -> io::Result<usize> {
    if length > LONGEST_MESSAGE {
        return Err(invalid(format!("a message of {length} bytes is past the limit of {LONGEST_MESSAGE}")));
    }
    Ok(length)
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

/// A socket, a pipe, or a channel within the process.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// One end of a connection. Memory grows with what arrives, not with what a header claims.
pub struct Wire {
    stream: Box<dyn Stream>,
    chunk: Vec<u8>,
    incoming: Queue,
    outgoing: Queue,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    taken: usize,
}

impl Queue {
    fn waiting(&self) -> &[u8] {
        &self.bytes[self.taken..]
    }

    fn take(&mut self, count: usize) {
        self.taken += count;
        if 2 * self.taken >= self.bytes.len() {
            self.bytes.drain(..std::mem::take(&mut self.taken));
            self.bytes.shrink_to(SPARE.max(2 * self.bytes.len()));
        }
    }
}

impl Wire {
    /// With nothing sent or read.
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, chunk: vec![0; CHUNK], incoming: Queue::default(), outgoing: Queue::default() }
    }

    /// Queues a message, unless it is too long.
    pub fn push(&mut self, message: &impl Serialize) -> io::Result<()> {
        append(message, &mut self.outgoing.bytes)
    }

    /// Bytes that the other end has yet to take.
    pub fn unsent(&self) -> usize {
        self.outgoing.waiting().len()
    }

    /// Bytes that have come, and that [`Self::pop`] hasn't taken.
    pub fn unread(&self) -> usize {
        self.incoming.waiting().len()
    }

    /// The next message and its length, if all of it has come.
    pub fn pop<T: DeserializeOwned>(&mut self) -> io::Result<Option<(T, usize)>> {
        let Some((header, rest)) = self.incoming.waiting().split_first_chunk() else { return Ok(None) };
        let length = within_limit(u32::from_le_bytes(*header) as usize)?;
        let Some(body) = rest.get(..length) else { return Ok(None) };
        let message = decode(body)?;
        self.incoming.take(4 + length);
        Ok(Some((message, length)))
    }

    /// Waits until some bytes have been sent or, if `reading`, have come. Cancelling it loses nothing.
    pub async fn exchange(&mut self, reading: bool) -> io::Result<()> {
        std::future::poll_fn(|context| {
            let sent = self.send(context);
            // What has come goes before a failure to send, as it may say why.
            match (if reading { self.receive(context) } else { Poll::Pending }, sent) {
                (Poll::Pending, sent) => sent,
                (received, _) => received,
            }
        })
        .await
    }

    /// Waits until everything is sent.
    pub async fn flush(&mut self) -> io::Result<()> {
        while self.unsent() > 0 {
            self.exchange(false).await?;
        }
        Ok(())
    }

    fn send(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        if self.unsent() == 0 {
            return Poll::Pending;
        }
        let count = ready!(Pin::new(&mut self.stream).poll_write(context, self.outgoing.waiting()))?;
        self.outgoing.take(count);
        Poll::Ready(if count == 0 { Err(io::ErrorKind::WriteZero.into()) } else { Ok(()) })
    }

    fn receive(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let mut chunk = ReadBuf::new(&mut self.chunk);
        ready!(Pin::new(&mut self.stream).poll_read(context, &mut chunk))?;
        self.incoming.bytes.extend_from_slice(chunk.filled());
        let closed = || io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed");
        Poll::Ready(if chunk.filled().is_empty() { Err(closed()) } else { Ok(()) })
    }
}
