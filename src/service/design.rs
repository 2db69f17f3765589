//! The designer's controls, and why a source sounds as it does.

use glam::DVec3;

use super::engine::{Caller, Engine, Notice, Outcome, Response};
use super::reload::Watcher;
use super::sources::SERVICE;
use crate::design::{Curve, Explanation, Scope, Silence};
use crate::protocol::design::{Answer, Change, Question};
use crate::protocol::{self, Mapping};
use crate::render::{Detail, Play};
use crate::scene::Source;
use crate::simulation::{ListenerId, Simulation};

/// The service's own number for a scene's first ambience, far from those of its other sources.
const FIRST_AMBIENCE: u32 = 1 << 31;

#[derive(Default)]
pub struct Design {
    /// None if the level isn't from a file.
    pub watcher: Option<Watcher>,
    /// What is wrong with the level's files, if they have changed and can't be read.
    pub scene_error: Option<String>,
    /// Whether the scene's points are to be checked, when its rooms are known.
    unchecked: bool,
    /// The scene's ambiences that are playing.
    ambiences: Vec<Source>,
}

fn lengths_in(space: &Mapping, curve: &mut Curve) {
    let convert = |length: &mut f32| *length = space.length_in(*length);
    match curve {
        Curve::Physical => {}
        Curve::Rolloff { near, far, .. } => [near].into_iter().chain(far).for_each(convert),
        Curve::Points(points) => points.iter_mut().for_each(|[length, _]| convert(length)),
    }
}

fn answer(space: &Mapping, mut explanation: Explanation) -> protocol::Answer {
    let Explanation { position, listener, paths, reverberation, .. } = &mut explanation;
    let of_paths = paths
        .iter_mut()
        .flat_map(|path| path.points.iter_mut().chain(path.losses.iter_mut().filter_map(|loss| loss.at.as_mut())));
    [position, listener].into_iter().chain(of_paths).for_each(|point| *point = space.point_out(DVec3::from(*point)));
    reverberation.iter_mut().for_each(|tail| tail.direction = space.direction_out(tail.direction.into()));
    protocol::Answer::Design(Answer::Explanation(explanation.into()))
}

impl Engine {
    pub(super) fn change_design(&mut self, caller: &Caller, change: Change) -> Outcome {
        let (subject, made) = match change {
            Change::Sound { scope, mut design } => {
                design.curve.iter_mut().for_each(|curve| lengths_in(&caller.space, curve));
                let own = match scope {
                    Scope::Source(source) => Scope::Source(self.source(caller, source)?.0),
                    ref other => other.clone(),
                };
                let Err(error) = self.simulation.design_sound(own, *design) else { return Ok(()) };
                let subject = match scope {
                    Scope::All => "the design for all".into(),
                    Scope::Group(name) => format!("group {name:.64}"),
                    Scope::Source(source) => format!("source {source}"),
                };
                (subject, Err(error))
            }
            Change::Group { source, group } => {
                let Err(error) = self.simulation.set_group(self.source(caller, source)?, group.as_deref()) else {
                    return Ok(());
                };
                (format!("source {source}"), Err(error))
            }
            Change::Cell { position, design } => {
                let made = self.simulation.design_cell(caller.space.point_in(position), design.as_deref().copied());
                (format!("the cell at {position:?}"), made)
            }
            Change::Portal { position, design } => {
                let made = self.simulation.design_portal(caller.space.point_in(position), design.as_deref().copied());
                (format!("the portal at {position:?}"), made)
            }
        };
        Ok(made.map_err(|error| format!("{subject}: {error}"))?)
    }

    pub(super) fn ask_design(&mut self, caller: &Caller, question: Question) -> Outcome<Response> {
        let space = caller.space;
        match question {
            Question::Explain { source, listener } => {
                let id = self.source(caller, source)?;
                let explain = |simulation: &Simulation| simulation.explain(id, ListenerId(listener));
                let mut explanation =
                    explain(&self.simulation).ok_or_else(|| format!("there is no listener {listener}"))?;
                if explanation.silence == Some(Silence::NotUpdated) {
                    self.simulation.admit();
                    explanation = explain(&self.simulation).unwrap_or(explanation);
                }
                let idle = !self.is_playing(id) && !self.reports.has(id);
                let dropped = self.mixer.detail(id) == Some(Detail::Silent);
                let unplayed = idle.then_some(Silence::NotPlaying).or(dropped.then_some(Silence::OverBudget));
                explanation.silence = explanation.silence.or(unplayed);
                Ok(Response::Now(answer(&space, explanation)))
            }
            Question::ExplainPlaces { source, listener, group } => {
                let explainer = self.simulation.explainer();
                let (source, listener) = (space.point_in(source), space.point_in(listener));
                Ok(Response::later(
                    move || Ok(explainer.explain(source, listener, group.as_deref())?),
                    move |_, explanation| Ok(answer(&space, explanation)),
                ))
            }
        }
    }

    pub(super) fn notify_design(&mut self, notice: Notice) {
        if notice == Notice::LevelLoaded {
            (self.design.watcher, self.design.scene_error) = (self.watch_files(), None);
        }
        if notice == Notice::Tick && !self.simulation.is_editing() && std::mem::take(&mut self.design.unchecked) {
            self.simulation.stray_designs().iter().for_each(|stray| tracing::warn!("{stray}"));
        }
        if matches!(notice, Notice::LevelLoaded | Notice::SceneReloaded) {
            self.design.unchecked = true;
            if let Err(error) = self.play_ambiences() {
                tracing::warn!("an ambience is left out: {error}");
            }
        }
    }

    /// A scene's ambiences are part of its level, so the service plays them. Those that haven't changed play on.
    fn play_ambiences(&mut self) -> Outcome {
        let design = self.simulation.designer().scene();
        let wanted = self.scene.script.sources.iter().filter(|source| source.looped && design.is_ambience(source));
        let wanted: Vec<_> = wanted.cloned().collect();
        let before = std::mem::take(&mut self.design.ambiences);
        for number in (FIRST_AMBIENCE..).take(before.len()).skip(wanted.len()) {
            self.sources.id(SERVICE, number).into_iter().for_each(|id| self.remove_source(id));
        }
        for (index, source) in wanted.into_iter().enumerate() {
            let id = self.place_source(SERVICE, FIRST_AMBIENCE + index as u32, source.position_at(0.0))?;
            self.simulation.set_scripted(id, &source)?;
            let same = |old: &Source| old.gain == source.gain && old.clip.samples() == source.clip.samples();
            if !before.get(index).is_some_and(same) {
                self.mixer.stop(id);
                self.mixer.play(
                    id,
                    source.clip.clone(),
                    Play { gain: source.gain, looping: true, ..Play::default() },
                )?;
            }
            self.design.ambiences.push(source);
        }
        Ok(())
    }
}
