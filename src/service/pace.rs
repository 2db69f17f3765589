//! When the engine updates: in step with the games' frames, and not at all while nothing changes.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::ServiceError;
use super::engine::{Call, Engine, Notice};
use super::record::{Entry, Recorder};
use crate::output::Live;

/// An update starts when a frame comes, so that motion doesn't beat against a second clock; but no sooner
/// than this after the last...
const SOONEST: Duration = Duration::from_millis(13);
/// ...and no later than this, so that a 30 Hz game's frames each get one.
const LATEST: Duration = Duration::from_millis(40);
/// Between [`Notice::Tick`]s.
const TICK: Duration = Duration::from_millis(250);
/// How long an update that is due waits for messages that have come already.
const CATCHING_UP: Duration = Duration::from_millis(4);
/// The weight of each update in their mean length: about a second's worth count.
const RECENT: f32 = 1.0 / 60.0;

#[derive(Default)]
pub struct Pace {
    pub quit: bool,
    /// How long after the last update the next is wanted.
    gap: Option<Duration>,
    /// Whether plays are to start before the next update.
    pub starting: bool,
    pub updates: u64,
    pub update_ms: f32,
    pub segments: u64,
}

impl Pace {
    /// Asks for an update, as for a frame.
    pub fn step(&mut self) {
        self.within(SOONEST);
    }

    /// Asks for an update with no hurry. A feature that needs updates to go on calls it after each.
    pub fn wake(&mut self) {
        self.within(LATEST);
    }

    /// Whether no update is wanted.
    pub fn is_asleep(&self) -> bool {
        self.gap.is_none()
    }

    /// Takes back the wish for an update.
    pub fn sleep(&mut self) {
        self.gap = None;
    }

    fn within(&mut self, gap: Duration) {
        self.gap = Some(self.gap.map_or(gap, |other| other.min(gap)));
    }
}

impl Engine {
    /// Until it is told to quit. Then it finishes its files.
    pub fn run(mut self, inbox: &Receiver<Call>) -> Result<(), ServiceError> {
        let (mut updated, mut ticked) = (Instant::now(), Instant::now());
        tracing::info!("back end: {}; playing to {}", self.simulation.tracer(), self.status().output);
        self.pace.wake();
        while !self.pace.quit {
            self.remote.set_rest(self.is_idle().then_some(self.pace.updates));
            let due = self.pace.gap.map_or(ticked + TICK, |gap| (updated + gap).min(ticked + TICK));
            if let Ok(call) = inbox.recv_timeout(due.saturating_duration_since(Instant::now())) {
                let began = Instant::now();
                call(&mut self);
                while let Some(call) = (began.elapsed() < CATCHING_UP).then(|| inbox.try_recv().ok()).flatten() {
                    call(&mut self);
                }
            }
            if std::mem::take(&mut self.pace.starting) {
                self.admit();
                self.record(Vec::new(), || Entry::Admit);
            }
            if self.pace.gap.is_some_and(|gap| updated.elapsed() >= gap) {
                updated = Instant::now();
                self.timed_update();
            }
            if ticked.elapsed() >= TICK {
                ticked = Instant::now();
                self.games.pulse();
                self.record(Vec::new(), || Entry::Time);
                self.notify(Notice::Tick);
            }
        }
        self.record(Vec::new(), || Entry::Time);
        let played = self.output.map(Live::stop).transpose();
        let recorded = self.recorder.map_or(Ok(()), Recorder::finish);
        played?;
        recorded
    }

    /// Whether a frame that moves nothing would need no update.
    pub fn is_idle(&self) -> bool {
        self.pace.is_asleep() && self.reports.is_empty()
    }

    fn timed_update(&mut self) {
        let began = Instant::now();
        self.pace.gap = None;
        self.update();
        self.record(Vec::new(), || Entry::Update);
        let pace = &mut self.pace;
        pace.updates += 1;
        pace.update_ms +=
            (began.elapsed().as_secs_f32() * 1e3 - pace.update_ms) * RECENT.max(1.0 / pace.updates as f32);
        pace.segments += self.simulation.statistics().segments;
        if !self.simulation.is_settled() {
            pace.wake();
        }
        self.advance_all();
    }
}
