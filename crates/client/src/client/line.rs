//! A thread that talks to the service, and gets another when it is lost, so that the game's thread never has to.

use std::io;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::backlog::Backlog;
use super::journal::Journal;
use super::pending::Waiter;
use super::{ClientError, Host};
use crate::protocol::parameters::Parameters;
use crate::protocol::{Answer, Change, Event, GameId, Question, Reply, Request, VERSION, Wire};

/// Bytes of events that may wait for the game. Later ones are dropped, and counted.
const MOST_EVENT_BYTES: usize = 16 << 20;
/// Changes that may wait for the service, after merging. Past that, a new one gets there sooner.
const MOST_WAITING_CHANGES: usize = 1 << 20;
/// Patience is counted in these, and not by the clock, which runs on while a debugger holds the game.
const TICK: Duration = Duration::from_millis(250);
/// The first and the longest pause between tries for a service. One that lasts the longest is tried again at once.
const PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];
/// How long the last frames get to leave, on closing.
const FAREWELL: Duration = Duration::from_secs(1);
/// Of the question that follows a replay.
const RESTORED: u64 = 0;

enum Order {
    /// With whether they end a frame.
    Changes(Vec<Change>, bool),
    Ask(Question, Waiter),
}

#[derive(Default)]
struct Shared {
    /// Zero while the service is lost.
    game: AtomicU32,
    event_bytes: AtomicUsize,
    missed: AtomicU64,
    /// The game only ever tries the lock.
    parameters: Mutex<Option<Box<Parameters>>>,
}

/// The game's end.
pub struct Line {
    orders: Option<UnboundedSender<Order>>,
    /// Lists that have been sent, so that a frame allocates nothing.
    spares: mpsc::Receiver<Vec<Change>>,
    events: mpsc::Receiver<(Event, usize)>,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Line {
    /// Waits for the first service.
    pub fn open(mut host: Box<dyn Host>, patience: Duration) -> io::Result<Self> {
        let ((orders, inbox), (spare, spares)) = (unbounded_channel(), mpsc::sync_channel(4));
        let ((event, events), (tell, told)) = (mpsc::channel(), mpsc::channel());
        let shared = Arc::<Shared>::default();
        let (journal, backlog) = Default::default();
        let mut keeper = Keeper { inbox, spare, event, shared: shared.clone(), journal, backlog, patience };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let thread = std::thread::Builder::new().name("nextroom client".into()).spawn(move || {
            let ended = runtime.block_on(async {
                let wire = keeper.greet(Wire::new(host.open()?)).await?;
                give_way(true);
                let _ = tell.send(());
                keeper.run(host, wire).await
            });
            // A service that is still starting isn't waited for.
            runtime.shutdown_background();
            ended
        })?;
        let mut line = Self { orders: Some(orders), spares, events, shared, thread: Some(thread) };
        if told.recv().is_err() {
            line.close()?;
        }
        Ok(line)
    }

    pub fn post(&self, frame: &mut Vec<Change>, whole: bool) {
        let spare = self.spares.try_recv().unwrap_or_else(|_| Vec::with_capacity(frame.len()));
        self.order(Order::Changes(std::mem::replace(frame, spare), whole));
    }

    pub fn ask(&self, question: Question, waiter: Waiter) {
        self.order(Order::Ask(question, waiter));
    }

    fn order(&self, order: Order) {
        let _ = self.orders.as_ref().map(|orders| orders.send(order));
    }

    pub fn event(&self) -> Option<Event> {
        let Ok((event, bytes)) = self.events.try_recv() else {
            return Some(self.shared.missed.swap(0, Relaxed)).filter(|&count| count > 0).map(Event::Missed);
        };
        self.shared.event_bytes.fetch_sub(bytes, Relaxed);
        Some(event)
    }

    pub fn parameters(&self) -> Option<Parameters> {
        self.shared.parameters.try_lock().ok()?.take().map(|parameters| *parameters)
    }

    pub fn game(&self) -> Option<GameId> {
        Some(self.shared.game.load(Relaxed)).filter(|&game| game != 0)
    }

    pub fn close(&mut self) -> io::Result<()> {
        self.orders = None;
        let panicked = |_| Err(io::Error::other("the client's thread panicked"));
        self.thread.take().map_or(Ok(()), |thread| thread.join().unwrap_or_else(panicked))
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// Linux runs a woken thread at once on the waker's core if no other is free, which would cost the game's thread a
/// whole time slice in the middle of a commit. A batch thread has the same share, but waits its turn. Any other
/// policy that the thread has from the game is kept.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn give_way(batch: bool) {
    #[cfg(target_os = "linux")]
    // SAFETY: the calls take plain numbers and a pointer to a live struct, of which all zeros is a valid value.
    unsafe {
        let (from, to) =
            if batch { (libc::SCHED_OTHER, libc::SCHED_BATCH) } else { (libc::SCHED_BATCH, libc::SCHED_OTHER) };
        if libc::sched_getscheduler(0) == from {
            libc::pthread_setschedparam(libc::pthread_self(), to, &std::mem::zeroed());
        }
    }
}

/// The thread's end.
struct Keeper {
    inbox: UnboundedReceiver<Order>,
    spare: mpsc::SyncSender<Vec<Change>>,
    event: mpsc::Sender<(Event, usize)>,
    shared: Arc<Shared>,
    journal: Journal,
    backlog: Backlog,
    patience: Duration,
}

impl Keeper {
    /// Until the game lets go.
    async fn run(&mut self, mut host: Box<dyn Host>, mut wire: Wire) -> io::Result<()> {
        let mut pause = Duration::ZERO;
        loop {
            let began = Instant::now();
            let Err(why) = self.converse(wire).await else { return host.close() };
            self.shared.game.store(0, Relaxed);
            self.journal.lost();
            self.deliver(Event::Lost(why.to_string()), 0);
            if began.elapsed() > PAUSES[1] {
                pause = Duration::ZERO;
            }
            wire = loop {
                let opening = async move {
                    sleep(pause).await;
                    // Threads inherit their maker's scheduling, and so would the service.
                    tokio::task::spawn_blocking(move || (give_way(false), host.open(), host)).await
                };
                let Some(opened) = self.meanwhile(opening).await else { return Ok(()) };
                let ((), stream, back) = opened?;
                (host, pause) = (back, (2 * pause).clamp(PAUSES[0], PAUSES[1]));
                let greeting = stream.map(|stream| self.greet(Wire::new(stream)));
                match self.meanwhile(async { greeting?.await }).await {
                    Some(Ok(wire)) => break wire,
                    Some(Err(_)) => self.journal.unreachable(),
                    None => return Ok(()),
                }
            };
            self.backlog = Backlog::default();
            self.journal.replay().into_iter().for_each(|request| self.backlog.add(request));
            self.backlog.add(Request::Ask { ticket: RESTORED, question: Question::Status }.into());
        }
    }

    /// Keeps the journal while there is no service. None if the game lets go first.
    async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::pin!(work);
        loop {
            self.backlog = Backlog::default();
            tokio::select! {
                done = &mut work => return Some(done),
                order = self.inbox.recv() => self.take(order?),
            }
        }
    }

    fn greet(&self, mut wire: Wire) -> impl Future<Output = io::Result<Wire>> + use<> {
        let shared = self.shared.clone();
        let greeting = async move {
            wire.push(&Request::Hello { version: VERSION })?;
            wire.push(&Request::Pulse)?;
            loop {
                match wire.pop()? {
                    Some((Reply::Welcome { game }, _)) => {
                        shared.game.store(game, Relaxed);
                        return Ok(wire);
                    }
                    Some((Reply::Closing(why), _)) => return Err(io::Error::other(why)),
                    Some(_) => return Err(io::Error::other("what listens there is no Nextroom service")),
                    None => wire.exchange(true).await?,
                }
            }
        };
        let patience = self.patience.max(super::PATIENCE);
        async move { timeout(patience, greeting).await.map_err(|_| io::Error::other("the service doesn't answer"))? }
    }

    /// Until the game lets go, or the service is lost.
    async fn converse(&mut self, mut wire: Wire) -> io::Result<()> {
        let (mut ticks, mut silence) = (interval(TICK), Duration::ZERO);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            while let Some((reply, bytes)) = wire.pop()? {
                silence = Duration::ZERO;
                self.receive(reply, bytes)?;
            }
            while wire.unsent() == 0 && self.send(&mut wire) {}
            if silence > self.patience || self.backlog.changes() > MOST_WAITING_CHANGES {
                return Err(io::Error::other("the service is stuck"));
            }
            tokio::select! {
                exchanged = wire.exchange(true) => exchanged?,
                _ = ticks.tick() => silence += TICK,
                order = self.inbox.recv() => match order {
                    Some(order) => self.take(order),
                    None => break,
                },
            }
        }
        while self.send(&mut wire) {}
        let _ = timeout(FAREWELL, wire.flush()).await;
        Ok(())
    }

    fn take(&mut self, order: Order) {
        match order {
            Order::Changes(mut changes, whole) => {
                changes.iter().for_each(|change| self.journal.note(change));
                self.backlog.add_changes(&mut changes, whole);
                let _ = self.spare.try_send(changes);
            }
            Order::Ask(question, waiter) => self.backlog.add(self.journal.ask(question, waiter)),
        }
    }

    /// Whether there was anything to send.
    fn send(&mut self, wire: &mut Wire) -> bool {
        let Some(request) = self.backlog.pop() else { return false };
        match (wire.push(&*request), &*request) {
            (Ok(()), _) => {}
            (Err(error), Request::Ask { ticket, .. }) => self.answer(*ticket, Err(error.to_string())),
            (Err(error), _) => self.deliver(Event::Refused(error.to_string()), 0),
        }
        true
    }

    fn receive(&mut self, reply: Reply, bytes: usize) -> io::Result<()> {
        match reply {
            Reply::Closing(why) => return Err(io::Error::other(why)),
            Reply::Answer { ticket: RESTORED, .. } => self.deliver(Event::Restored, 0),
            // Its file may have been saved with a mistake since. With no walls, everything would be heard.
            Reply::Answer { ticket, answer: Err(why) } if self.journal.replays_level(ticket) => {
                return Err(io::Error::other(why));
            }
            Reply::Answer { ticket, answer } => self.answer(ticket, answer),
            Reply::Event(Event::Parameters(newest)) => {
                // The last are dropped after the lock is.
                let _last = self.shared.parameters.lock().unwrap_or_else(PoisonError::into_inner).replace(newest);
            }
            Reply::Event(event) => self.deliver(event, bytes),
            Reply::Welcome { .. } | Reply::Alive => {}
        }
        Ok(())
    }

    fn answer(&mut self, ticket: u64, answer: Result<Answer, String>) {
        let (waiter, failure) = (self.journal.answered(ticket, answer.is_ok()), answer.as_ref().err().cloned());
        let taken = waiter.is_some_and(|waiter| waiter.try_send(answer.map_err(ClientError::Refused)).is_ok());
        if let Some(why) = failure.filter(|_| !taken) {
            let bytes = why.len();
            self.deliver(Event::Refused(why), bytes);
        }
    }

    fn deliver(&mut self, event: Event, bytes: usize) {
        self.journal.playing.hear(&event);
        if self.shared.event_bytes.load(Relaxed) > MOST_EVENT_BYTES {
            self.shared.missed.fetch_add(1, Relaxed);
        } else {
            let bytes = bytes + size_of::<Event>();
            self.shared.event_bytes.fetch_add(bytes, Relaxed);
            let _ = self.event.send((event, bytes));
        }
    }
}
