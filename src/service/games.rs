//! The connections, and the order in which their requests are done.
//!
//! A connection's questions are done one at a time, in order. Its frames go past them, unless one needs a thing that
//! is being loaded: then it waits, with everything after it.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedSender;

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use super::record::Entry;
use crate::files;
use crate::protocol::{Answer, Change, Event, GameId, Mapping, Question, Reply, Request, Thing};

/// Between signs of life, and between complaints in the log.
const SECOND: Duration = Duration::from_secs(1);

/// The way to a connection.
pub struct Outbox {
    pub replies: UnboundedSender<Reply>,
    /// Whether it has yet to take some.
    pub behind: Arc<AtomicBool>,
}

/// Holding it keeps the connection from sending too much more.
type Room = Option<OwnedSemaphorePermit>;

struct Game {
    /// None when a recording is replayed.
    outbox: Option<Outbox>,
    caller: Caller,
    held: VecDeque<(Request, Room)>,
    asked: VecDeque<Asked>,
    /// While a question is away on another thread: what it loads.
    away: Option<Option<Thing>>,
    wants_pulse: bool,
}

struct Asked {
    ticket: u64,
    question: Question,
    caller: Caller,
    since: Instant,
    _room: Room,
}

#[derive(Default)]
pub struct Games {
    games: BTreeMap<GameId, Game>,
    /// How many changes have been left out.
    pub refused: u64,
    complained: Option<Instant>,
    pulsed: Option<Instant>,
}

/// Whether a second has passed since this last said so.
fn second_passed(since: &mut Option<Instant>) -> bool {
    let passed = since.is_none_or(|since| since.elapsed() >= SECOND);
    if passed {
        *since = Some(Instant::now());
    }
    passed
}

impl Games {
    pub fn ids(&self) -> impl Iterator<Item = GameId> {
        self.games.keys().copied()
    }

    /// A connection as it now is: its space, above all, for what is sent to it unasked.
    pub fn caller(&self, game: GameId) -> Option<Caller> {
        self.games.get(&game).map(|game| game.caller)
    }

    /// Sends an event. It never waits: a connection that leaves too many unread is closed.
    pub fn send(&self, game: GameId, event: Event) {
        self.reply(game, Reply::Event(event));
    }

    /// Whether a connection has yet to take what was sent. An event that a later one would outdate is then best skipped.
    pub fn is_behind(&self, game: GameId) -> bool {
        self.outbox(game).is_none_or(|outbox| outbox.behind.load(Relaxed))
    }

    fn outbox(&self, game: GameId) -> Option<&Outbox> {
        self.games.get(&game)?.outbox.as_ref()
    }

    fn reply(&self, game: GameId, reply: Reply) {
        let _ = self.outbox(game).map(|outbox| outbox.replies.send(reply));
    }

    fn answer(&self, game: GameId, ticket: u64, answer: Outcome<Answer>) {
        let answer = answer.map_err(|error| error.to_string()).inspect_err(|why| tracing::debug!(game, "{why}"));
        self.reply(game, Reply::Answer { ticket, answer });
    }

    pub fn pulse(&mut self) {
        if second_passed(&mut self.pulsed) {
            self.games.iter().filter(|(_, game)| game.wants_pulse).for_each(|(&id, _)| self.reply(id, Reply::Alive));
        }
    }
}

impl Game {
    fn must_wait(&self, changes: &[Change]) -> bool {
        let mut loading = self.asked.iter().filter_map(|asked| asked.question.loads()).chain(self.away.flatten());
        loading.any(|thing| changes.iter().any(|change| change.needs(thing)))
    }
}

impl Engine {
    pub fn connect(&mut self, game: GameId, outbox: Option<Outbox>) {
        self.record(Vec::new(), || Entry::Connect(game));
        let (caller, (held, asked)) = (Caller { game, owner: game, space: Mapping::default() }, Default::default());
        self.games.games.insert(game, Game { outbox, caller, held, asked, away: None, wants_pulse: false });
    }

    pub fn disconnect(&mut self, game: GameId) {
        if self.games.games.remove(&game).is_some() {
            self.record(Vec::new(), || Entry::Disconnect(game));
            self.forget_listeners(game);
            self.sources.of(game).into_iter().for_each(|source| self.remove_source(source));
            self.forget_geometry(game);
            self.notify(Notice::Disconnected(game));
            self.pace.wake();
        }
    }

    pub fn receive(&mut self, id: GameId, request: Request, room: Room) {
        let Some(game) = self.games.games.get_mut(&id) else { return };
        game.held.push_back((request, room));
        self.advance(id);
    }

    /// For questions that wait for the level to be analysed.
    pub fn advance_all(&mut self) {
        let waiting = self.games.games.iter().filter(|(_, game)| !game.asked.is_empty()).map(|(&id, _)| id);
        waiting.collect::<Vec<_>>().into_iter().for_each(|id| self.advance(id));
    }

    /// Does all that a connection's requests needn't wait for.
    fn advance(&mut self, id: GameId) {
        while self.start_question(id).or_else(|| self.take_request(id)).is_some() {}
    }

    fn take_request(&mut self, id: GameId) -> Option<()> {
        let game = self.games.games.get_mut(&id)?;
        if matches!(game.held.front()?, (Request::Frame(changes) | Request::Changes(changes), _) if game.must_wait(changes))
        {
            return None;
        }
        let caller = game.caller;
        match game.held.pop_front()? {
            (Request::Ask { ticket, question }, _room) => {
                game.asked.push_back(Asked { ticket, question, caller, since: Instant::now(), _room });
            }
            (Request::Frame(changes), _) => {
                // Most games place everything in every frame, whether it has moved or not.
                let idle = self.is_idle() && changes.iter().all(Change::only_places);
                self.make_changes(caller, changes);
                if idle && self.simulation.is_settled() { self.pace.sleep() } else { self.pace.step() }
            }
            (Request::Changes(changes), _) => self.make_changes(caller, changes),
            (Request::Pulse, _) => game.wants_pulse = true,
            (Request::Hello { .. }, _) => {}
        }
        Some(())
    }

    pub(super) fn make_changes(&mut self, mut caller: Caller, changes: Vec<Change>) {
        let (id, mut first) = (caller.game, None);
        self.record(Vec::new(), || Entry::Changes(caller, changes.clone()));
        self.pace.wake();
        for change in changes {
            if let Err(why) = self.change(&mut caller, change) {
                self.games.refused += 1;
                first.get_or_insert(why);
            }
        }
        self.games.games.entry(id).and_modify(|game| game.caller = caller);
        if let Some(why) = first {
            if second_passed(&mut self.games.complained) {
                tracing::warn!("a change from connection {id} was left out: {why}");
            }
            self.games.send(id, Event::Refused(why.to_string()));
        }
    }

    fn start_question(&mut self, id: GameId) -> Option<()> {
        let next = self.games.games.get(&id).filter(|game| game.away.is_none())?.asked.front()?;
        if self.awaits_analysis(&next.caller, &next.question, next.since) {
            return None;
        }
        let Asked { ticket, question, caller, .. } = self.games.games.get_mut(&id)?.asked.pop_front()?;
        let loads = question.loads();
        let entry = (loads.is_some() && self.recorder.is_some()).then(|| Entry::Load(caller, question.clone()));
        let reply = move |engine: &mut Self, answer: Outcome<Answer>, read| {
            if let Some(entry) = entry.filter(|_| answer.is_ok()) {
                engine.record(read, || entry);
            }
            engine.games.games.entry(id).and_modify(|game| game.away = None);
            engine.games.answer(id, ticket, answer);
            loads.into_iter().for_each(|_| engine.pace.wake());
        };
        match self.ask(&caller, question) {
            Ok(Response::Now(answer)) => reply(self, Ok(answer), Vec::new()),
            Err(why) => reply(self, Err(why), Vec::new()),
            Ok(Response::Later(work)) => {
                let remote = self.remote.clone();
                let spawned = std::thread::Builder::new().name("nextroom loader".into()).spawn(move || {
                    let (made, read) = files::noting(|| catch_unwind(AssertUnwindSafe(work)));
                    remote.call(move |engine| {
                        if engine.games.games.contains_key(&id) {
                            let made = made.unwrap_or_else(|_| Err("the service failed at it".into()));
                            let answer = made.and_then(|finish| finish(engine));
                            reply(engine, answer, read);
                            engine.advance(id);
                        }
                    });
                });
                match spawned {
                    Ok(_) => self.games.games.get_mut(&id)?.away = Some(loads),
                    Err(why) => self.games.answer(id, ticket, Err(why.into())),
                }
            }
        }
        Some(())
    }
}
