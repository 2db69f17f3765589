//! What the service has told the window, kept up to date by asking.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::Vec3;
use nextroom_client::explanation::Explanation;
use nextroom_client::protocol::watch::{Chart, Floors, Look, NO_CELL, Sight, Source, SourceName, Trace, Work};
use nextroom_client::{Client, Pending};

use crate::solid::Solid;

/// Seconds that the running plots look back.
pub const HISTORY: f64 = 10.0;
/// Between looks, however fast the window draws.
const LOOK_GAP: Duration = Duration::from_millis(60);
/// Between explanations: figures that change faster can't be read.
const EXPLAIN_GAP: Duration = Duration::from_millis(240);
/// Samples of rays that are drawn together, the older fainter.
pub const SAMPLES_DRAWN: usize = 4;
/// The weight of each census in the heat maps.
const HEAT_WEIGHT: f32 = 0.2;

/// A question that is asked over and over.
struct Poll<T> {
    pending: Option<Pending<T>>,
    asked: Option<Instant>,
}

impl<T> Default for Poll<T> {
    fn default() -> Self {
        Self { pending: None, asked: None }
    }
}

impl<T> Poll<T> {
    /// A failure is dropped: the loss of the service comes as an event, and the loss of a source shows in the next look.
    fn answer(&mut self) -> Option<T> {
        let answer = self.pending.as_ref()?.poll()?;
        self.pending = None;
        answer.ok()
    }

    fn ask(&mut self, gap: Duration, ask: impl FnOnce() -> Pending<T>) {
        if self.pending.is_none() && self.asked.is_none_or(|asked| asked.elapsed() >= gap) {
            (self.pending, self.asked) = (Some(ask()), Some(Instant::now()));
        }
    }
}

/// Rays in an update, by cell or by portal, smoothed.
#[derive(Default)]
pub struct Heat {
    pub rays: Vec<f32>,
    samples: u32,
}

impl Heat {
    fn of(count: usize) -> Self {
        Self { rays: vec![0.0; count], samples: 0 }
    }

    fn add(&mut self, counts: &[(u32, u32)]) {
        self.samples += 1;
        let weight = HEAT_WEIGHT.max(1.0 / self.samples as f32);
        self.rays.iter_mut().for_each(|rays| *rays *= 1.0 - weight);
        for &(index, count) in counts {
            self.rays.get_mut(index as usize).into_iter().for_each(|rays| *rays += weight * count as f32);
        }
    }
}

#[derive(Default)]
pub struct Feed {
    /// Less what is kept below.
    pub sight: Sight,
    pub chart: Option<Chart>,
    pub floors: Arc<Floors>,
    pub solid: Solid,
    /// Each with its time in seconds, oldest first.
    pub history: VecDeque<(f64, Work)>,
    /// Looks that have been answered.
    pub looked: u64,
    pub cell_heat: Heat,
    pub portal_heat: Heat,
    /// Newest first.
    pub rays: VecDeque<Vec<Trace>>,
    pub explanation: Option<Explanation>,
    explained: Option<SourceName>,
    looks: Poll<Sight>,
    explanations: Poll<Explanation>,
    /// The first look whose census is wanted.
    counts_from: u64,
    started: Option<Instant>,
}

impl Feed {
    /// Takes the answers that have come, and asks again. It never waits.
    pub fn poll(&mut self, client: &mut Client, look: Look, source: Option<SourceName>) {
        if let Some(sight) = self.looks.answer() {
            self.take(sight);
        }
        self.looks.ask(LOOK_GAP, || client.look(look));
        if std::mem::replace(&mut self.explained, source) != source {
            (self.explanation, self.explanations) = Default::default();
        }
        self.explanation = self.explanations.answer().or(self.explanation.take());
        if let Some(name) = source.filter(|&name| self.source(name).is_some()) {
            self.explanations.ask(EXPLAIN_GAP, || for_owner(client, name, |client, source| client.explain(source, 0)));
        }
    }

    fn take(&mut self, mut sight: Sight) {
        if sight.origin != self.sight.origin {
            (self.chart, self.floors, self.rays) = Default::default();
        }
        sight.pieces.drain(..).for_each(|piece| self.solid.add(piece));
        self.solid.set_parts(std::mem::take(&mut sight.parts));
        if let Some(chart) = sight.chart.take() {
            (self.cell_heat, self.portal_heat) = (Heat::of(chart.cells.len()), Heat::of(chart.portals.len()));
            (self.chart, self.floors) = (Some(chart), Arc::default());
        }
        if let Some(floors) = sight.floors.take() {
            self.floors = floors.into();
        }
        if let Some(census) = sight.census.take().filter(|_| self.looked >= self.counts_from) {
            self.cell_heat.add(&census.by_cell);
            self.portal_heat.add(&census.by_portal);
            self.rays.truncate(SAMPLES_DRAWN - 1);
            self.rays.push_front(census.sample);
        }
        let now = self.started.get_or_insert_with(Instant::now).elapsed().as_secs_f64();
        self.history.push_back((now, sight.work.clone()));
        self.history.retain(|(time, _)| now - time <= HISTORY);
        (self.sight, self.looked) = (sight, self.looked + 1);
    }

    /// Forgets the rays that were traced before the listener had its place, with those of the look that is under way.
    pub fn forget_work(&mut self) {
        (self.history, self.rays, self.counts_from) = (VecDeque::new(), VecDeque::new(), self.looked + 2);
        (self.cell_heat.samples, self.portal_heat.samples) = (0, 0);
    }

    /// Whether the level can be drawn.
    pub fn is_ready(&self) -> bool {
        self.chart.as_ref().is_some_and(|chart| chart.level == self.sight.level) && self.solid.progress() == 1.0
    }

    /// Whether no ray has been traced for about a second.
    pub fn is_resting(&self) -> bool {
        self.recent().all(|work| work.tallies.iter().all(|tally| tally.rays == 0.0))
    }

    /// The work of about the last second.
    pub fn recent(&self) -> impl Iterator<Item = &Work> + Clone {
        let now = self.history.back().map_or(0.0, |(time, _)| *time);
        self.history.iter().filter(move |(time, _)| now - time <= 1.0).map(|(_, work)| work)
    }

    pub fn source(&self, name: SourceName) -> Option<&Source> {
        self.sight.sources.iter().find(|source| source.name == name)
    }

    /// The cell that stands on the floor at a place.
    pub fn cell_at(&self, place: Vec3) -> Option<usize> {
        let Floors { corner, step, columns, ref cells } = *self.floors;
        let square = ((place - corner) / step).floor();
        let inside = square.x >= 0.0 && square.z >= 0.0 && square.x < columns as f32;
        let cell =
            inside.then(|| cells.get((square.z as usize).checked_mul(columns as usize)? + square.x as usize))??;
        (*cell != NO_CELL).then_some(*cell as usize)
    }

    /// The portal that is at a place. Its index changes with the geometry, and its place doesn't.
    pub fn portal_at(&self, place: Vec3) -> Option<usize> {
        let distances = self.chart.as_ref()?.portals.iter().map(|portal| portal.centre.distance(place)).enumerate();
        distances.filter(|&(_, distance)| distance < 1.0).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    /// A place in the service's world, in the window's coordinates.
    pub fn local(&self, world: [f64; 3]) -> Vec3 {
        (glam::DVec3::from(world) - self.sight.origin).as_vec3()
    }

    pub fn world(&self, local: Vec3) -> [f64; 3] {
        (self.sight.origin + local.as_dvec3()).into()
    }
}

/// Makes a call about a source, which may be a game's.
pub fn for_owner<T>(client: &mut Client, (owner, source): SourceName, call: impl FnOnce(&mut Client, u32) -> T) -> T {
    if client.game() == Some(owner) {
        return call(client, source);
    }
    client.act_for(Some(owner));
    let result = call(client, source);
    client.act_for(None);
    result
}
