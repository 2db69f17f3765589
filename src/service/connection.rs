//! One connection: hands its requests to the engine no faster than that takes them, and sends the replies.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use super::engine::Remote;
use super::games::Outbox;
use crate::protocol::{Change, GameId, LONGEST_MESSAGE, Reply, Request, Stream, VERSION, Wire};

/// How long a client may take to say Hello, to go on with a message, or to take the reason that it is cut off.
const PATIENCE: Duration = Duration::from_secs(10);
/// Bytes of replies that may wait for a client before it is cut off: the longest message, and some.
const MOST_UNSENT: usize = LONGEST_MESSAGE + (16 << 20);
/// Bytes of frames that the engine holds for one connection, and the least that a frame counts as. They are few, so
/// that a flood from one doesn't delay the others.
const FRAMES: [usize; 2] = [1 << 20, 16 << 10];
/// The same for questions.
const QUESTIONS: [usize; 2] = [2 * LONGEST_MESSAGE, 64 << 10];

/// Without a `place` among the connections, it only says that there is none.
pub async fn serve(game: GameId, stream: Box<dyn Stream>, engine: Remote, place: Option<OwnedSemaphorePermit>) {
    tracing::debug!(game, "connected");
    let mut wire = Wire::new(stream);
    let ended = match place {
        Some(_) => converse(game, &mut wire, &engine).await,
        None => refuse(format!("there are {} connections already, which is the limit", super::MOST_CONNECTIONS)),
    };
    engine.call(move |engine| engine.disconnect(game));
    match ended {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            tracing::warn!("closed connection {game}: {error}");
            if wire.unsent() < MOST_UNSENT && wire.push(&Reply::Closing(error.to_string())).is_ok() {
                let _ = timeout(PATIENCE, wire.flush()).await;
            }
        }
        _ => tracing::debug!(game, "disconnected"),
    }
}

fn refuse<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::InvalidData, why.into()))
}

async fn converse(game: GameId, wire: &mut Wire, engine: &Remote) -> io::Result<()> {
    timeout(PATIENCE, greet(wire)).await.or_else(|_| refuse(format!("no Hello came within {PATIENCE:?}")))??;
    wire.push(&Reply::Welcome { game })?;
    let ((sender, mut replies), behind) = (unbounded_channel(), Arc::new(AtomicBool::new(false)));
    let outbox = Outbox { replies: sender, behind: behind.clone() };
    engine.call(move |engine| engine.connect(game, Some(outbox)));

    let [frames, questions] =
        [FRAMES, QUESTIONS].map(|[most, least]| Room { free: Semaphore::new(most).into(), most, least });
    let (mut next, mut unread, mut heard, mut last) = (None, 0, Instant::now(), LastFrame::default());
    loop {
        if next.is_none() {
            next = wire.pop::<Request>()?;
        }
        let room = match &next {
            Some((Request::Hello { .. }, _)) => return refuse("Hello was said already"),
            Some((Request::Ask { .. }, bytes)) => Some(questions.take(*bytes)),
            Some((_, bytes)) => Some(frames.take(*bytes)),
            None => None,
        };
        behind.store(wire.unsent() > 0, Relaxed);
        let half_sent = next.is_none() && wire.unread() > 0;
        if std::mem::replace(&mut unread, wire.unread()) != unread || !half_sent {
            heard = Instant::now();
        }
        tokio::select! {
            exchanged = wire.exchange(next.is_none()) => exchanged?,
            () = tokio::time::sleep_until(heard + PATIENCE), if half_sent => {
                return refuse(format!("half a message came, and then nothing for {PATIENCE:?}"));
            }
            Some(room) = async { room?.await } => {
                if let Some((request, _)) = next.take().filter(|(request, _)| !last.is_repeated_by(request, engine)) {
                    engine.call(move |engine| engine.receive(game, request, Some(room)));
                }
            }
            passed = pass_on(&mut replies) => push(wire, passed?)?,
        }
    }
}

async fn greet(wire: &mut Wire) -> io::Result<()> {
    loop {
        match wire.pop()? {
            Some((Request::Hello { version: VERSION }, _)) => return Ok(()),
            Some((Request::Hello { version }, _)) => {
                return refuse(format!("the client speaks version {version}, and the service {VERSION}"));
            }
            Some(_) => return refuse("the first message must be Hello"),
            None => wire.exchange(true).await?,
        }
    }
}

async fn pass_on(replies: &mut UnboundedReceiver<Reply>) -> io::Result<Reply> {
    replies.recv().await.ok_or_else(|| io::Error::other("the engine has ended"))
}

fn push(wire: &mut Wire, reply: Reply) -> io::Result<()> {
    match (wire.push(&reply), reply) {
        (Err(error), Reply::Answer { ticket, .. }) => {
            wire.push(&Reply::Answer { ticket, answer: Err(error.to_string()) })
        }
        _ if wire.unsent() > MOST_UNSENT => refuse(format!("{MOST_UNSENT} bytes of replies are unread")),
        (pushed, _) => pushed,
    }
}

/// The last request, if it only placed things while the engine was at rest, and which rest that was.
#[derive(Default)]
struct LastFrame(Option<(u64, Vec<Change>)>);

impl LastFrame {
    /// Whether a request says the same again, with nothing changed since, so that the engine needn't be woken for it.
    fn is_repeated_by(&mut self, request: &Request, engine: &Remote) -> bool {
        let now = match request {
            Request::Frame(changes) => {
                engine.rest().zip(Some(changes)).filter(|_| changes.iter().all(Change::only_places))
            }
            _ => None,
        };
        let repeated = now.is_some() && now == self.0.as_ref().map(|(rest, changes)| (*rest, changes));
        if !repeated {
            self.0 = now.map(|(rest, changes)| (rest, changes.clone()));
        }
        repeated
    }
}

/// Bytes that the engine may hold of one kind of request.
struct Room {
    free: Arc<Semaphore>,
    most: usize,
    least: usize,
}

impl Room {
    async fn take(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.free.clone().acquire_many_owned(bytes.clamp(self.least, self.most) as u32).await.ok()
    }
}
