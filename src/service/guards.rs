//! The thread that answers for the games' guards, so that neither their events nor their model holds up the sound.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread::{self, JoinHandle};

use glam::DVec3;

use super::engine::{Outcome, Remote};
use crate::design::Designer;
use crate::hearing::{Audibility, Ears, Hearing, Model, Noise, Query, Reading, Report, Rules, Site, SoundEvent, Step};
use crate::protocol::hearing::{Event, MOST_GUARDS, MOST_PAIRS};
use crate::protocol::{self, GameId, Mapping};

/// How much may be waiting, in guards' moves: some seconds of work, and under 100 MB.
const MOST_WAITING: usize = 1_000_000;
/// An event or a query counts as this many of those.
const SOUND: usize = 20;

/// Takes a question's readings, or none if it only waits.
pub type Reply = SyncSender<Outcome<Option<Report<Reading>>>>;

/// Places are in the level's axes and metres already.
pub enum Task {
    /// What to hear by, and whether it is another level, which all later tasks wait for.
    Site(Site, bool),
    Scene(Box<(Rules, Vec<Noise>)>),
    Guard(u32, DVec3),
    Ears(u32, Ears),
    RemoveGuard(u32),
    Noise(u32, Option<Box<Noise>>),
    PassTime(f32),
    Rules(Option<Box<Rules>>),
    Emit(Box<(Vec<SoundEvent>, Designer, Mapping)>),
    Query(Box<(Vec<Query>, Designer, Mapping)>, Reply),
    Settle(Reply),
    /// Tells where every game's guards are.
    Places(SyncSender<Vec<DVec3>>),
    Leave,
}

pub struct Job {
    /// Who is told what comes of it, and whose guards are meant.
    pub game: GameId,
    pub owner: GameId,
    pub task: Task,
}

impl Job {
    fn weight(&self) -> usize {
        match &self.task {
            Task::Emit(batch) => SOUND * (1 + batch.0.len()),
            Task::Query(batch, _) => SOUND * (1 + batch.0.len()),
            _ => 1,
        }
    }
}

/// The engine's end. The thread ends when this is dropped.
pub struct Worker {
    unsent: Vec<Job>,
    jobs: Sender<Vec<Job>>,
    waiting: Arc<AtomicUsize>,
}

impl Worker {
    pub fn start(remote: Remote) -> Outcome<Self> {
        // Threads of its own, so that no update queues behind a model that is being traced.
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build()?);
        let ((jobs, inbox), waiting) = (mpsc::channel(), Arc::new(AtomicUsize::new(0)));
        let (model, wanted, tracing, scene, games) = Default::default();
        let (state, done) = (State { remote, pool, model, wanted, tracing, scene, games }, waiting.clone());
        thread::Builder::new().name("nextroom guards".into()).spawn(move || state.run(&inbox, &done))?;
        Ok(Self { unsent: Vec::new(), jobs, waiting })
    }

    pub fn add(&mut self, job: Job) {
        self.waiting.fetch_add(job.weight(), Relaxed);
        self.unsent.push(job);
    }

    pub fn is_behind(&self) -> bool {
        self.waiting.load(Relaxed) > MOST_WAITING
    }

    pub fn flush(&mut self) {
        // The engine flushes at least four times a second, which also takes in a model that has been traced.
        let _ = self.jobs.send(std::mem::take(&mut self.unsent));
    }
}

struct Game {
    hearing: Hearing,
    /// Whether it has rules of its own.
    rules: bool,
}

struct State {
    remote: Remote,
    pool: Arc<rayon::ThreadPool>,
    model: Option<Arc<Model>>,
    /// The newest geometry, if it has yet to be traced.
    wanted: Option<Site>,
    tracing: Option<JoinHandle<Model>>,
    scene: (Rules, Vec<Noise>),
    games: BTreeMap<GameId, Game>,
}

fn map_out<'a>(space: &Mapping, heard: impl Iterator<Item = &'a mut Audibility>, steps: &mut [Step]) {
    heard.for_each(|heard| heard.direction = space.direction_out(heard.direction.into()));
    steps.iter_mut().for_each(|step| step.position = space.point_out(step.position.into()));
}

impl State {
    fn run(mut self, inbox: &Receiver<Vec<Job>>, waiting: &AtomicUsize) {
        for jobs in inbox {
            self.follow(false);
            // As with any frame, a game is told only of its first bad change.
            let mut refused = BTreeMap::new();
            for job in jobs {
                let (game, weight) = (job.game, job.weight());
                if let Err(why) = self.perform(job) {
                    refused.entry(game).or_insert_with(|| why.to_string());
                }
                waiting.fetch_sub(weight, Relaxed);
            }
            refused.into_iter().for_each(|(game, why)| self.send(game, protocol::Event::Refused(why)));
        }
    }

    fn send(&self, game: GameId, event: protocol::Event) {
        self.remote.call(move |engine| engine.games.send(game, event));
    }

    /// Takes the model that is being traced if it is ready, and starts on the next. With `wait`, until there is none.
    fn follow(&mut self, wait: bool) {
        loop {
            if let Some(thread) = self.tracing.take_if(|thread| wait || thread.is_finished()) {
                let model = Arc::new(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
                self.games.values_mut().for_each(|game| game.hearing.set_model(model.clone()));
                self.model = Some(model);
            }
            let Some(site) = self.wanted.take_if(|_| self.tracing.is_none()) else { return };
            let (before, pool) = (self.model.clone(), self.pool.clone());
            self.tracing = Some(thread::spawn(move || {
                pool.install(|| match before {
                    Some(before) => before.updated(site),
                    None => Model::new(site),
                })
            }));
        }
    }

    fn game(&mut self, owner: GameId) -> Outcome<&mut Game> {
        let model = self.model.as_ref().ok_or("there is no level")?;
        Ok(self.games.entry(owner).or_insert_with(|| {
            let mut game = Game { hearing: Hearing::new(model.clone()), rules: false };
            game.enter(&self.scene);
            game
        }))
    }

    fn perform(&mut self, Job { game, owner, task }: Job) -> Outcome {
        match task {
            Task::Site(site, wait) => {
                self.wanted = Some(site);
                self.follow(wait);
            }
            Task::Scene(scene) => {
                self.scene = *scene;
                self.games.values_mut().for_each(|game| game.enter(&self.scene));
            }
            Task::Guard(guard, position) => {
                let hearing = &mut self.game(owner)?.hearing;
                hearing.set_guard(guard, position).map_err(|error| format!("guard {guard}: {error}"))?;
                if hearing.guards() > MOST_GUARDS {
                    hearing.remove_guard(guard)?;
                    return Err(format!("there may be at most {MOST_GUARDS} guards").into());
                }
            }
            Task::Ears(guard, ears) => {
                self.game(owner)?.hearing.set_ears(guard, ears).map_err(|error| format!("guard {guard}: {error}"))?
            }
            Task::RemoveGuard(guard) => self.game(owner)?.hearing.remove_guard(guard)?,
            Task::Noise(id, Some(noise)) => {
                self.game(owner)?.hearing.set_noise(id, *noise).map_err(|error| format!("noise {id}: {error}"))?
            }
            Task::Noise(id, None) => self.game(owner)?.hearing.remove_noise(id)?,
            Task::PassTime(seconds) => self.game(owner)?.hearing.pass_time(seconds)?,
            Task::Rules(rules) => {
                let (own, rules) = (rules.is_some(), rules.map_or_else(|| self.scene.0.clone(), |rules| *rules));
                let game = self.game(owner)?;
                game.hearing.set_rules(rules).map(|()| game.rules = own)?;
            }
            Task::Emit(batch) => {
                let ((events, designer, space), hearing) = (*batch, &mut self.game(owner)?.hearing);
                if events.len() * hearing.guards() > MOST_PAIRS {
                    return Err(format!("the events at once times the guards may be at most {MOST_PAIRS}").into());
                }
                hearing.set_design(designer);
                let mut report = hearing.emit(&events).map_err(|error| format!("an event: {error}"))?;
                map_out(&space, report.items.iter_mut().map(|alert| &mut alert.heard), &mut report.steps);
                self.send(game, protocol::Event::Hearing(Event::Alerts(report)));
            }
            Task::Query(batch, reply) => {
                let (queries, designer, space) = *batch;
                let _ = reply.send(self.game(owner).and_then(|Game { hearing, .. }| {
                    hearing.set_design(designer);
                    let mut report = hearing.query(&queries)?;
                    map_out(&space, report.items.iter_mut().map(|reading| &mut reading.heard), &mut report.steps);
                    Ok(Some(report))
                }));
            }
            Task::Settle(reply) => {
                self.follow(true);
                let _ = reply.send(Ok(None));
            }
            Task::Places(reply) => _ = reply.send(self.games.values().flat_map(|game| game.hearing.places()).collect()),
            Task::Leave => drop(self.games.remove(&owner)),
        }
        Ok(())
    }
}

impl Game {
    fn enter(&mut self, (rules, noises): &(Rules, Vec<Noise>)) {
        // A scene file's figures have been checked, but for how far from the level a noise is.
        if !self.rules {
            let _ = self.hearing.set_rules(rules.clone());
        }
        if let Err(error) = self.hearing.set_background(noises) {
            tracing::warn!("the scene's noises are left out: {error}");
        }
    }
}
