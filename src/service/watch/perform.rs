//! Plays a scene file's own sources over and over, for a window that has opened it.
//!
//! It is done here and not by the window, so that the sound goes on if that freezes.

use glam::Vec3;

use super::super::engine::{Engine, Notice, Outcome};
use crate::protocol::GameId;
use crate::render::{BLOCK, Play};
use crate::scene::Source;
use crate::units::SAMPLE_RATE;

/// Seconds ahead that plays are handed over, so that each starts on its sample: more than from one tick to the next.
const NOTICE: f64 = 0.4;
/// Seconds. A shorter script would start its sounds on top of themselves.
const SHORTEST: f64 = 1.0;

struct Performer {
    source: Source,
    offset: Vec3,
    /// When it next starts its clip, in seconds of the renderer's clock. None once a loop has.
    next: Option<f64>,
}

pub struct Performance {
    /// The connection that the sources belong to.
    owner: GameId,
    /// The renderer's clock when the script first began.
    began: f64,
    /// In the script's order. None for an ambience, which the service plays for everyone.
    performers: Vec<Option<Performer>>,
}

impl Performance {
    /// A source's first start that isn't before a time.
    fn start_from(&self, source: &Source, duration: f64, time: f64) -> f64 {
        let (pass, within) = (((time - self.began) / duration).floor(), (time - self.began).rem_euclid(duration));
        let late = (within - source.start).max(0.0);
        let start = match source.repeat {
            _ if late == 0.0 => Some(source.start),
            _ if source.looped => Some(within),
            Some(repeat) => Some(source.start + (late / repeat).ceil() * repeat).filter(|&start| start < duration),
            None => None,
        };
        self.began + pass * duration + start.unwrap_or(duration + source.start)
    }
}

impl Engine {
    fn clock(&self) -> f64 {
        (self.mixer.statistics().blocks * BLOCK as u64) as f64 / f64::from(SAMPLE_RATE)
    }

    pub(super) fn perform(&mut self, owner: GameId) -> Outcome {
        match &self.watch.performance {
            Some(performance) if performance.owner == owner => Ok(()),
            Some(_) => Err("another window is playing the scene's sources".into()),
            None => {
                self.watch.performance = Some(Performance { owner, began: self.clock(), performers: Vec::new() });
                self.cast(true)
            }
        }
    }

    pub(super) fn shift(&mut self, source: u32, offset: Vec3) -> Outcome {
        let performer =
            self.watch.performance.as_mut().and_then(|all| all.performers.get_mut(source as usize)?.as_mut());
        let performer = performer.ok_or_else(|| format!("the scene's source {source} isn't being played"))?;
        if !offset.abs().cmple(Vec3::splat(crate::scene::limits::MAX_EXTENT as f32)).all() {
            return Err(format!("source {source}: the shift {offset} is not finite, or is wider than any level").into());
        }
        performer.offset = offset;
        Ok(())
    }

    /// Gives each of the script's sources its part. Unless it begins afresh, those that haven't changed play on.
    fn cast(&mut self, afresh: bool) -> Outcome {
        let (now, Some(mut performance)) = (self.clock(), self.watch.performance.take()) else { return Ok(()) };
        let (owner, duration) = (performance.owner, self.scene.script.duration.max(SHORTEST));
        let mut before = std::mem::take(&mut performance.performers);
        performance.began = if afresh { now } else { performance.began };
        let design = self.simulation.designer().scene();
        for (index, source) in self.scene.script.sources.iter().enumerate() {
            let timing = |source: &Source| (source.gain, source.looped, source.start, source.repeat);
            let is_same = |old: &mut Performer| {
                old.source.name == source.name
                    && timing(&old.source) == timing(source)
                    && old.source.clip.samples() == source.clip.samples()
            };
            let is_played = !(source.looped && design.is_ambience(source));
            let old = before.get_mut(index).filter(|_| is_played && !afresh).and_then(|old| old.take_if(is_same));
            let (offset, next) = old.map_or((Vec3::ZERO, Some(performance.start_from(source, duration, now))), |old| {
                (old.offset, old.next)
            });
            performance.performers.push(is_played.then(|| Performer { source: source.clone(), offset, next }));
        }
        for (number, _) in (0..).zip(before).filter(|(_, old)| old.is_some()) {
            self.sources.id(owner, number).into_iter().for_each(|id| self.remove_source(id));
        }
        let cast = (0..)
            .zip(&performance.performers)
            .filter_map(|(number, performer)| Some((number, &performer.as_ref()?.source)));
        let made = cast.map(|(number, source)| {
            let id = self.place_source(owner, number, source.position_at(0.0))?;
            Ok(self.simulation.set_scripted(id, source)?)
        });
        let made = made.fold(Ok(()), Outcome::and);
        self.watch.performance = Some(performance);
        self.pace.step();
        made
    }

    /// Puts the sources where they now are, and starts the clips that are due.
    fn act(&mut self) -> Outcome {
        let (now, duration) = (self.clock(), self.scene.script.duration.max(SHORTEST));
        let Self { watch, sources, simulation, mixer, pace, .. } = self;
        let Some(performance) = &mut watch.performance else { return Ok(()) };
        let (time, mut outcome) = ((now - performance.began).rem_euclid(duration), Ok(()));
        let mut performers = std::mem::take(&mut performance.performers);
        for (number, performer) in (0..).zip(&mut performers) {
            let (Some(Performer { source, offset, next }), Some(id)) =
                (performer, sources.id(performance.owner, number))
            else {
                continue;
            };
            let placed = simulation.set_source(id, source.position_at(time) + offset.as_dvec3());
            outcome = outcome
                .and(placed.and(simulation.turn_source(id, source.motion.orientation_at(time))).map_err(Into::into));
            if source.motion.keys().len() > 1 {
                pace.step();
            }
            while let Some(start) = next.filter(|&start| start < now + NOTICE) {
                let play = Play { gain: source.gain, looping: source.looped, ..Play::default() };
                let frame = (start * f64::from(SAMPLE_RATE)).round() as u64;
                outcome = outcome.and(mixer.play_at(frame, id, source.clip.clone(), play).map_err(Into::into));
                *next = (!source.looped).then(|| performance.start_from(source, duration, start.max(now) + 1e-4));
                pace.step();
            }
        }
        performance.performers = performers;
        outcome
    }

    pub(super) fn notify_performance(&mut self, notice: Notice) {
        let outcome = match notice {
            Notice::BeforeUpdate | Notice::Tick => self.act(),
            Notice::LevelLoaded | Notice::SceneReloaded => self.cast(notice == Notice::LevelLoaded),
            Notice::Disconnected(game) => {
                self.watch.performance.take_if(|performance| performance.owner == game);
                Ok(())
            }
            _ => Ok(()),
        };
        outcome.unwrap_or_else(|why| tracing::debug!("a scene's source is left out: {why}"));
    }
}
