//! What waits to be sent. While the service is busy, frames are merged, and only the latest place of each thing is kept.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::protocol::{Change, Keep, MOST_CHANGES, Request, Thing};

#[derive(Default)]
pub struct Backlog {
    requests: VecDeque<Arc<Request>>,
    /// Changes that follow all the requests.
    open: Vec<Change>,
    /// Whether they end a frame.
    whole: bool,
    /// Whether part of a frame has gone ahead, so that its end is to be sent even if that is empty.
    begun: bool,
    /// Where each place is in `open`, as far back as a later one may take its spot.
    places: FxHashMap<(Thing, &'static str), usize>,
    /// How many of `open` that has been worked out for.
    indexed: usize,
    /// How many changes are in `requests`.
    closed: usize,
}

impl Backlog {
    /// How many changes wait.
    pub fn changes(&self) -> usize {
        self.closed + self.open.len()
    }

    /// Takes the changes, and leaves an empty list.
    pub fn add_changes(&mut self, changes: &mut Vec<Change>, whole: bool) {
        let merging = !self.open.is_empty();
        self.open.append(changes);
        self.whole |= whole;
        if merging {
            self.merge();
        }
    }

    fn merge(&mut self) {
        for change in self.open.split_off(self.indexed) {
            match (&change, change.keep()) {
                (
                    Change::Source { .. } | Change::TurnSource { .. } | Change::Listener { .. },
                    Keep::Latest(of, name),
                ) => {
                    let spot = *self.places.entry((of, name)).or_insert(self.open.len());
                    if let Some(earlier) = self.open.get_mut(spot) {
                        *earlier = change;
                        continue;
                    }
                }
                (Change::Space(_) | Change::ActFor(_), _) | (_, Keep::Forget(_)) => self.places.clear(),
                _ => {}
            }
            self.open.push(change);
        }
        self.indexed = self.open.len();
    }

    pub fn add(&mut self, request: Arc<Request>) {
        self.close();
        match &*request {
            Request::Frame(changes) | Request::Changes(changes) => {
                self.add_changes(&mut changes.clone(), matches!(*request, Request::Frame(_)));
            }
            _ => self.requests.push_back(request),
        }
    }

    pub fn pop(&mut self) -> Option<Arc<Request>> {
        if self.requests.is_empty() {
            self.close();
        }
        let request = self.requests.pop_front()?;
        if let Request::Frame(changes) | Request::Changes(changes) = &*request {
            self.closed -= changes.len();
        }
        Some(request)
    }

    /// Turns the open changes into requests.
    fn close(&mut self) {
        let (mut changes, whole) = (std::mem::take(&mut self.open), std::mem::take(&mut self.whole));
        self.places.clear();
        (self.indexed, self.closed) = (0, self.closed + changes.len());
        while changes.len() > MOST_CHANGES {
            self.requests.push_back(Request::Changes(changes.drain(..MOST_CHANGES).collect()).into());
        }
        if !changes.is_empty() || whole && self.begun {
            self.begun = !whole;
            self.requests.push_back(if whole { Request::Frame(changes) } else { Request::Changes(changes) }.into());
        }
    }
}
