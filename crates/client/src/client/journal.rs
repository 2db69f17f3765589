//! The world as the game has made it, kept so that a new service can be given it.
//!
//! It grows with what exists, not with what has happened.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::pending::Waiter;
use super::playback::Playing;
use crate::protocol::{Change, GameId, Keep, Mapping, Question, Request, Space, Thing};

/// Services that may go without answering a question before it is taken to be the cause.
const MOST_TRIES: u32 = 2;

#[derive(Default)]
pub struct Journal {
    pub playing: Playing,
    /// Counts changes and questions. A question's ticket is its count.
    clock: u64,
    space: Arc<Space>,
    acting_for: Option<GameId>,
    things: FxHashMap<Thing, Record>,
    unanswered: BTreeMap<u64, Unanswered>,
}

#[derive(Default)]
struct Record {
    load: Option<Asked>,
    /// When it was last asked to be loaded anew, or its level was.
    asked: u64,
    aspects: Vec<Aspect>,
}

struct Aspect {
    name: &'static str,
    first: u64,
    last: u64,
    space: Arc<Space>,
    change: Change,
}

struct Asked {
    ticket: u64,
    space: Arc<Space>,
    request: Arc<Request>,
}

struct Unanswered {
    asked: Asked,
    loads: Option<Thing>,
    waiter: Option<Waiter>,
    tries: u32,
}

impl Journal {
    pub fn note(&mut self, change: &Change) {
        self.clock += 1;
        match change {
            Change::Space(space) if Mapping::new(space).is_ok() => self.space = Arc::new(**space),
            Change::ActFor(game) => self.acting_for = *game,
            // The service keeps what it had in place of a value that it refuses, so that is what a new one must get.
            _ if self.acting_for.is_some() || !change.is_in_range() => {}
            _ => {
                self.playing.note(change);
                self.keep(change);
            }
        }
    }

    fn keep(&mut self, change: &Change) {
        match change.keep() {
            Keep::Nothing => {}
            Keep::Latest(thing, name) => {
                let (Record { aspects, asked, .. }, now) = (self.things.entry(thing).or_default(), self.clock);
                let new = Aspect { name, first: now, last: now, space: self.space.clone(), change: change.clone() };
                match aspects.iter_mut().find(|aspect| aspect.name == name) {
                    Some(old) => *old = Aspect { first: if old.first > *asked { old.first } else { now }, ..new },
                    None => aspects.push(new),
                }
            }
            Keep::Forget(thing) => {
                self.things.remove(&thing);
                for question in self.unanswered.values_mut().filter(|question| question.loads == Some(thing)) {
                    (question.loads, question.tries) = (None, MOST_TRIES);
                }
            }
        }
    }

    /// Gives a question its ticket.
    pub fn ask(&mut self, question: Question, waiter: Waiter) -> Arc<Request> {
        self.clock += 1;
        let (ticket, own) = (self.clock, self.acting_for.is_none());
        let (loads, request) = (question.loads().filter(|_| own), Arc::new(Request::Ask { ticket, question }));
        // What is set from now on must be set again after it.
        for (thing, record) in self.things.iter_mut().filter(|_| loads == Some(Thing::LEVEL)) {
            record.asked = if thing.of_level { ticket } else { record.asked };
        }
        loads.and_then(|thing| self.things.get_mut(&thing)).into_iter().for_each(|record| record.asked = ticket);
        let asked = Asked { ticket, space: self.space.clone(), request: request.clone() };
        let tries = if own { 0 } else { MOST_TRIES };
        self.unanswered.insert(ticket, Unanswered { asked, loads, waiter: Some(waiter), tries });
        request
    }

    /// Takes note of an answer, and says who waits for it.
    pub fn answered(&mut self, ticket: u64, done: bool) -> Option<Waiter> {
        let Unanswered { asked, loads, waiter, .. } = self.unanswered.remove(&ticket)?;
        if let Some(thing) = loads.filter(|_| done) {
            if thing == Thing::LEVEL {
                self.things.retain(|thing, record| !thing.of_level || record.keep_since(ticket));
            }
            let record = self.things.entry(thing).or_default();
            record.keep_since(ticket);
            record.load = Some(asked);
        }
        waiter
    }

    /// Whether a ticket is that of the level, asked for again in a replay, and the game hasn't asked for another.
    pub fn replays_level(&self, ticket: u64) -> bool {
        let loaded = self.things.get(&Thing::LEVEL).and_then(|record| record.load.as_ref());
        loaded.is_some_and(|asked| asked.ticket == ticket)
            && self.unanswered.values().all(|question| question.loads != Some(Thing::LEVEL))
    }

    /// The service has gone. Gives up the questions that it may have died of.
    pub fn lost(&mut self) {
        self.unanswered.retain(|_, question| {
            question.tries += 1;
            question.tries < MOST_TRIES
        });
    }

    /// No service can be had for now. Nobody is kept waiting, but what was to be loaded still will be.
    pub fn unreachable(&mut self) {
        self.unanswered.retain(|_, question| {
            question.waiter = None;
            question.loads.is_some()
        });
    }

    /// What gives a new service this world, and asks it what the last didn't answer.
    pub fn replay(&mut self) -> Vec<Arc<Request>> {
        self.unanswered.retain(|_, question| question.tries < MOST_TRIES);
        let playing = self.playing.replay();
        let mut loads: Vec<_> = self.things.values().filter_map(|record| record.load.as_ref()).collect();
        let (loading, queries): (Vec<_>, Vec<_>) = self.unanswered.values().partition(|asked| asked.loads.is_some());
        loads.extend(loading.iter().map(|question| &question.asked));
        // A door is hung where the parts have been moved to, so loads and changes go in their own order; but all
        // places are judged by the level's, so that goes first.
        let level = self.things.get(&Thing::LEVEL).and_then(|record| record.load.as_ref()).map(|asked| asked.ticket);
        let time = |asked: &Asked| if Some(asked.ticket) == level { 0 } else { asked.ticket };
        loads.sort_by_key(|asked| time(asked));
        let mut aspects: Vec<_> = self.things.values().flat_map(|record| &record.aspects).collect();
        aspects.sort_by_key(|aspect| aspect.first);

        let (mut replay, mut loads) = (Replay::default(), loads.into_iter().peekable());
        for aspect in aspects {
            while let Some(asked) = loads.next_if(|asked| time(asked) < aspect.first) {
                replay.ask(asked);
            }
            replay.change(&aspect.space, aspect.change.clone());
        }
        loads.for_each(|asked| replay.ask(asked));
        playing.into_iter().for_each(|change| replay.change(&self.space, change));
        queries.into_iter().for_each(|question| replay.ask(&question.asked));
        replay.change(&self.space, Change::ActFor(self.acting_for));
        replay.requests.push(Request::Frame(replay.changes).into());
        replay.requests
    }
}

impl Record {
    /// Drops what was set before a time, and says whether anything is left.
    fn keep_since(&mut self, time: u64) -> bool {
        self.load = None;
        self.aspects.retain(|aspect| aspect.last > time);
        !self.aspects.is_empty()
    }
}

/// Says each thing again in the space that it was first said in.
#[derive(Default)]
struct Replay {
    requests: Vec<Arc<Request>>,
    changes: Vec<Change>,
    space: Space,
}

impl Replay {
    fn enter(&mut self, space: &Space) {
        if std::mem::replace(&mut self.space, *space) != *space {
            self.changes.push(Change::Space(Box::new(*space)));
        }
    }

    fn change(&mut self, space: &Space, change: Change) {
        self.enter(space);
        self.changes.push(change);
    }

    fn ask(&mut self, asked: &Asked) {
        self.enter(&asked.space);
        if !self.changes.is_empty() {
            self.requests.push(Request::Changes(std::mem::take(&mut self.changes)).into());
        }
        self.requests.push(asked.request.clone());
    }
}
