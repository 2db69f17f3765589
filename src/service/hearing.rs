//! Hearing as gameplay. Guards are left to a thread of their own, in `guards`; what players hear is seen to here.

use rustc_hash::FxHashMap;

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use super::guards::{Job, Task, Worker};
use super::sources::SERVICE;
use crate::drive::noises_of;
use crate::hearing::{Listening, MOST_MICROPHONES, Noise, Players, Rules, Site};
use crate::protocol::hearing::{Answer, Change, MOST_EVENTS, MOST_NOISES, MOST_QUERIES, Question};
use crate::protocol::{self, GameId, MOST_LISTENERS};
use crate::render::BLOCK;
use crate::simulation::ListenerId;
use crate::snapshot::SourceId;
use crate::units::SAMPLE_RATE;

#[derive(Default)]
pub struct Hearing {
    /// Started for the first guard or query: most games have none, and its model takes seconds.
    worker: Option<Worker>,
    /// What it was last told to hear by.
    site: Option<Site>,
    /// By game, its steady noises and their sources.
    noises: FxHashMap<GameId, FxHashMap<u32, Option<u32>>>,
    players: Players,
    /// The connection that last set the rules, each listener's listening, and each microphone. The scene's are none's.
    ruler: Option<GameId>,
    listeners: [Option<GameId>; MOST_LISTENERS as usize],
    microphones: [Option<GameId>; MOST_MICROPHONES as usize],
}

fn at_most(count: usize, most: usize, what: &str) -> Outcome {
    if count > most { Err(format!("there may be at most {most} {what}").into()) } else { Ok(()) }
}

impl Engine {
    pub(super) fn change_hearing(&mut self, caller: &Caller, change: Change) -> Outcome {
        let &Caller { owner, space, .. } = caller;
        let listening_in =
            |listening: Listening| Listening { door_reach: space.length_in(listening.door_reach), ..listening };
        let task = match change {
            Change::Guard { guard, position } => Task::Guard(guard, space.point_in(position)),
            Change::Ears { guard, mut ears } => {
                ears.listening = listening_in(ears.listening);
                Task::Ears(guard, ears)
            }
            Change::RemoveGuard { guard } => Task::RemoveGuard(guard),
            Change::Noise { id, noise: Some(noise) } => {
                let noise = self.noise_in(caller, *noise)?;
                let noises = self.hearing.noises.entry(owner).or_default();
                at_most(noises.len() + usize::from(!noises.contains_key(&id)), MOST_NOISES, "noises")?;
                noises.insert(id, noise.source);
                Task::Noise(id, Some(noise.into()))
            }
            Change::Noise { id, noise: None } => {
                self.hearing.noises.get_mut(&owner).map(|noises| noises.remove(&id));
                Task::Noise(id, None)
            }
            Change::Emit(mut events) => {
                at_most(events.len(), MOST_EVENTS, "events at once")?;
                events
                    .iter_mut()
                    .try_for_each(|event| self.noise_in(caller, event.noise).map(|noise| event.noise = noise))?;
                let steady = self.hearing.noises.get(&owner).into_iter().flat_map(|noises| noises.values().copied());
                let sources = events.iter().map(|event| event.noise.source).chain(steady).flatten().map(SourceId);
                let designer = self.simulation.designer().with_only(sources);
                return self.tell_guards(caller, Task::Emit(Box::new((events, designer, space))), true);
            }
            Change::PassTime(seconds) => Task::PassTime(seconds),
            Change::Rules(rules) => {
                let ruler = rules.is_some().then_some(owner);
                self.hearing
                    .players
                    .set_rules(rules.as_deref().unwrap_or(&self.scene.script.audience.rules).clone())?;
                self.hearing.ruler = ruler;
                Task::Rules(rules)
            }
            Change::Listening { listener, listening } => {
                let setter = self
                    .hearing
                    .listeners
                    .get_mut(usize::from(listener))
                    .ok_or_else(|| format!("there is no listener {listener}"))?;
                self.hearing.players.set_listening(ListenerId(listener), listening_in(listening))?;
                *setter = Some(owner);
                return Ok(());
            }
            Change::Tag { source, tag } => {
                return self.source(caller, source).map(|id| self.hearing.players.tag(id, tag));
            }
            Change::Microphone { microphone, position, gain } => {
                let position = self
                    .simulation
                    .checked(space.point_in(position))
                    .map_err(|error| format!("microphone {microphone}: {error}"))?;
                self.hearing.players.set_microphone(microphone, position, gain)?;
                self.hearing.microphones[usize::from(microphone)] = Some(owner);
                return Ok(());
            }
            Change::RemoveMicrophone { microphone } => {
                self.hearing.players.remove_microphone(microphone)?;
                self.hearing.microphones[usize::from(microphone)] = Some(owner);
                return Ok(());
            }
        };
        self.tell_guards(caller, task, false)
    }

    pub(super) fn ask_hearing(&mut self, caller: &Caller, question: Question) -> Outcome<Response> {
        let (reply, answer) = std::sync::mpsc::sync_channel(1);
        let task = match question {
            Question::Query(mut queries) => {
                at_most(queries.len(), MOST_QUERIES, "queries at once")?;
                for query in &mut queries {
                    (query.listener, query.noise) =
                        (caller.space.point_in(query.listener).into(), self.noise_in(caller, query.noise)?);
                }
                let designer = self
                    .simulation
                    .designer()
                    .with_only(queries.iter().filter_map(|query| query.noise.source).map(SourceId));
                Task::Query(Box::new((queries, designer, caller.space)), reply)
            }
            Question::Settle if self.simulation.is_editing() => return Err("the geometry doesn't stop changing".into()),
            Question::Settle => Task::Settle(reply),
        };
        self.tell_guards(caller, task, true)?;
        let answered = |readings: Option<_>| {
            readings.map_or(protocol::Answer::Done, |readings| protocol::Answer::Hearing(Answer::Readings(readings)))
        };
        Ok(Response::later(move || answer.recv()?, move |_, readings| Ok(answered(readings))))
    }

    pub(super) fn notify_hearing(&mut self, notice: Notice) {
        match notice {
            Notice::BeforeUpdate => {
                // The sound's own clock, so that a replay is the same.
                let now = (self.mixer.statistics().blocks * BLOCK as u64) as f64 / f64::from(SAMPLE_RATE);
                if self.hearing.players.apply(&mut self.simulation, now) {
                    self.pace.wake();
                }
            }
            Notice::Updated | Notice::Tick => self.flush_guards(),
            Notice::LevelLoaded | Notice::SceneReloaded => {
                self.hear_scene();
                if notice == Notice::LevelLoaded {
                    self.hearing.site = None;
                }
                self.flush_guards();
            }
            Notice::SourceRemoved(source) => self.hearing.players.tag(source, None),
            Notice::Disconnected(game) => {
                let Hearing { ruler, listeners, microphones, noises, worker, .. } = &mut self.hearing;
                [ruler]
                    .into_iter()
                    .chain(listeners)
                    .chain(microphones)
                    .for_each(|setter| _ = setter.take_if(|setter| *setter == game));
                noises.remove(&game);
                worker.iter_mut().for_each(|worker| worker.add(Job { game, owner: game, task: Task::Leave }));
                self.hear_scene();
            }
        }
    }

    fn noise_in(&self, caller: &Caller, noise: Noise) -> Outcome<Noise> {
        let source = noise.source.map(|source| self.source(caller, source)).transpose()?;
        Ok(Noise { position: caller.space.point_in(noise.position).into(), source: source.map(|id| id.0), ..noise })
    }

    /// Takes from the scene whatever no game has set.
    fn hear_scene(&mut self) {
        let (audience, Hearing { players, ruler, listeners, microphones, .. }) =
            (&self.scene.script.audience, &mut self.hearing);
        // A scene file's figures have been checked.
        if ruler.is_none() {
            let _ = players.set_rules(audience.rules.clone());
        }
        for (listener, _) in (0..).zip(&*listeners).filter(|(_, setter)| setter.is_none()) {
            let _ = players.set_listening(ListenerId(listener), audience.listening);
        }
        for (id, _) in (0..).zip(&*microphones).filter(|(_, setter)| setter.is_none()) {
            let scripted =
                audience.microphones.get(usize::from(id)).map(|(motion, gain)| (motion.position_at(0.0), *gain));
            let _ = match scripted {
                Some((position, gain)) => players.set_microphone(id, position, gain),
                None => players.remove_microphone(id),
            };
        }
        if self.hearing.worker.is_some() {
            let job = self.scene_job();
            self.hearing.worker.iter_mut().zip([job]).for_each(|(worker, job)| worker.add(job));
        }
    }

    /// The scene's rules, and its machines: the looped sources that have a loudness and no tag, and stay in one place.
    fn scene_job(&self) -> Job {
        let script = &self.scene.script;
        let steady = script
            .sources
            .iter()
            .zip(&script.audience.meanings)
            .map(|(source, meaning)| source.looped && source.motion.keys().len() == 1 && meaning.tag.is_none());
        let noises = noises_of(script)
            .into_iter()
            .zip(steady)
            .filter_map(|(noise, steady)| Some(Noise { source: None, ..noise.filter(|_| steady)? }));
        let scene: (Rules, Vec<Noise>) = (script.audience.rules.clone(), noises.take(MOST_NOISES).collect());
        Job { game: SERVICE, owner: SERVICE, task: Task::Scene(scene.into()) }
    }

    /// Asks where all guards are, if there have ever been any.
    pub(super) fn guard_places(&mut self) -> Option<std::sync::mpsc::Receiver<Vec<glam::DVec3>>> {
        let (worker, (reply, places)) = (self.hearing.worker.as_mut()?, std::sync::mpsc::sync_channel(1));
        worker.add(Job { game: SERVICE, owner: SERVICE, task: Task::Places(reply) });
        Some(places)
    }

    fn tell_guards(&mut self, &Caller { game, owner, .. }: &Caller, task: Task, now: bool) -> Outcome {
        if self.hearing.worker.is_none() {
            let mut worker = Worker::start(self.remote.clone())?;
            worker.add(self.scene_job());
            self.hearing.worker = Some(worker);
        }
        if owner != game && self.games.caller(owner).is_none() {
            return Err(format!("there is no connection {owner}").into());
        }
        self.follow_geometry();
        let Some(worker) = &mut self.hearing.worker else { return Ok(()) };
        if worker.is_behind() {
            return Err("the guards have more to do than they can keep up with".into());
        }
        worker.add(Job { game, owner, task });
        if now {
            worker.flush();
        }
        Ok(())
    }

    fn follow_geometry(&mut self) {
        let (Hearing { worker: Some(worker), site, .. }, acoustics) = (&mut self.hearing, self.simulation.acoustics())
        else {
            return;
        };
        if !site.as_ref().is_some_and(|site| site.is_of(acoustics)) {
            let another_level = site.replace(acoustics.into()).is_none();
            worker.add(Job { game: SERVICE, owner: SERVICE, task: Task::Site(acoustics.into(), another_level) });
        }
    }

    fn flush_guards(&mut self) {
        self.follow_geometry();
        self.hearing.worker.iter_mut().for_each(Worker::flush);
    }
}
