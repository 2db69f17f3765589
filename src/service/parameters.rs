//! Sums up how a source is heard as the figures that another mixer takes.

use std::collections::BTreeMap;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::engine::{Caller, Engine, Notice, Outcome};
use crate::protocol::parameters::{MOST_REFLECTIONS, Parameters, Path, Reverb, SourceParameters};
use crate::protocol::{Event, GameId, Mapping};
use crate::render::width;
use crate::snapshot::{Arrival, Envelope, Heard, SourceId, decay_of};
use crate::units::{BANDS, Energy, SOUND_SPEED};

/// By connection, the sources that report to it.
#[derive(Default)]
pub struct Reports(BTreeMap<GameId, FxHashMap<SourceId, Report>>);

impl Reports {
    pub fn is_empty(&self) -> bool {
        self.0.values().all(FxHashMap::is_empty)
    }

    /// Whether any connection takes a source's parameters, to play it in a mixer of its own.
    pub fn has(&self, source: SourceId) -> bool {
        self.0.values().any(|reports| reports.contains_key(&source))
    }
}

struct Report {
    source: u32,
    reflections: u8,
    /// By listener. Most updates leave most sources' reverberation as it was.
    late: Vec<(u8, Late)>,
}

struct Late {
    /// The epoch and revision that it is of.
    of: (u32, u64),
    energy: Energy,
    decay: [f32; BANDS],
}

impl Engine {
    pub(super) fn report(&mut self, caller: &Caller, source: u32, reflections: Option<u8>) -> Outcome {
        let (id, reports) = (self.source(caller, source)?, self.reports.0.entry(caller.game).or_default());
        match reflections {
            Some(count) if count > MOST_REFLECTIONS => {
                return Err(
                    format!("source {source}: {count} reflections are past the limit of {MOST_REFLECTIONS}").into()
                );
            }
            Some(reflections) => drop(reports.insert(id, Report { source, reflections, late: Default::default() })),
            None => drop(reports.remove(&id)),
        }
        self.pace.step();
        Ok(())
    }

    pub(super) fn notify_parameters(&mut self, notice: Notice) {
        match notice {
            Notice::Updated => self.send_parameters(),
            Notice::SourceRemoved(id) => self.reports.0.values_mut().for_each(|reports| _ = reports.remove(&id)),
            Notice::Disconnected(game) => drop(self.reports.0.remove(&game)),
            _ => {}
        }
    }

    fn send_parameters(&mut self) {
        let Self { reports, games, simulation, pace, .. } = self;
        reports.0.retain(|&game, reports| {
            let Some(Caller { space, .. }) = games.caller(game).filter(|_| !games.is_behind(game)) else {
                // It is owed the latest, even if nothing changes again.
                pace.wake();
                return true;
            };
            let mut parameters = Parameters { update: pace.updates, ..Parameters::default() };
            parameters.sources.reserve(reports.len());
            let mut paths = Vec::new();
            for (listener, ears, snapshot) in simulation.listeners() {
                for heard in &snapshot.sources {
                    if let Some(report) = reports.get_mut(&heard.source) {
                        paths.clear();
                        paths.extend(
                            heard.arrivals.iter().map(|one| Arrival { direction: ears.direction_of(one), ..*one }),
                        );
                        report.add(
                            (listener.0, ears.microphone.unwrap_or(1.0)),
                            heard,
                            &space,
                            &mut paths,
                            &mut parameters,
                        );
                    }
                }
            }
            games.send(game, Event::Parameters(parameters.into()));
            !reports.is_empty()
        });
    }
}

impl Report {
    /// `paths` are its arrivals, as seen from the camera. `gain` is a microphone's.
    fn add(
        &mut self,
        (listener, gain): (u8, f32),
        heard: &Heard,
        space: &Mapping,
        paths: &mut Vec<Arrival>,
        out: &mut Parameters,
    ) {
        let path = |id: u32, energy: Energy, direction: Vec3, seconds: f32| Path {
            id,
            gains: energy.bands().map(|band| gain * band.sqrt()),
            direction: space.direction_out(direction),
            length: space.length_out(seconds * SOUND_SPEED),
        };
        let (mut direct, mut seconds) = (Sum::default(), 0.0);
        for arrival in paths.extract_if(.., |arrival| !arrival.is_reflection()) {
            direct.add(arrival.energy, arrival.direction);
            seconds += arrival.energy.mean() * arrival.delay.0;
        }
        let seconds = if direct.weight > 0.0 { seconds / direct.weight } else { 0.0 };
        // A cap that covers a share of the sphere has a mean direction whose length is the rest.
        let focus = direct.direction().length() * (1.0 - width(heard.voicing.radius, seconds * SOUND_SPEED));
        let spread =
            if direct.weight > 0.0 { 2.0 * (2.0 * focus - 1.0).clamp(-1.0, 1.0).acos().to_degrees() } else { 0.0 };

        let reverberation = &heard.reverberation;
        let of = (heard.epoch, reverberation.revision);
        self.late.retain(|(whose, late)| *whose != listener || late.of == of);
        let kept = self.late.iter().position(|late| late.0 == listener).unwrap_or(self.late.len());
        if kept == self.late.len() {
            self.late.push((listener, Late::new(of, &reverberation.envelope)));
        }
        let late = &self.late[kept].1;
        let (mut rest, mut onset) = (Sum::default(), reverberation.onset.0);
        rest.add(late.energy, reverberation.direction);

        if self.reflections > 0 {
            paths.sort_unstable_by(|a, b| b.energy.mean().total_cmp(&a.energy.mean()));
        }
        let (listed, others) = paths.split_at(paths.len().min(self.reflections.into()));
        for other in others {
            onset = if rest.weight > 0.0 { onset.min(other.delay.0) } else { other.delay.0 };
            rest.add(other.energy, other.direction);
        }
        out.sources.push(SourceParameters {
            source: self.source,
            listener,
            jumps: heard.epoch.to_le_bytes().into_iter().fold(0, u8::wrapping_add),
            reflections: listed.len() as u8,
            first_reflection: out.reflections.len() as u32,
            direct: path(0, direct.energy, direct.heading.normalize_or(Vec3::Y), seconds),
            spread,
            reverb: Reverb {
                gains: rest.energy.bands().map(|band| gain * band.sqrt()),
                decay: late.decay,
                direction: space.direction_out(rest.direction()),
                onset,
            },
        });
        out.reflections.extend(listed.iter().map(|one| path(one.path as u32, one.energy, one.direction, one.delay.0)));
    }
}

/// Sound from several directions.
#[derive(Default)]
struct Sum {
    energy: Energy,
    heading: Vec3,
    weight: f32,
}

impl Sum {
    fn add(&mut self, energy: Energy, direction: Vec3) {
        self.energy += energy;
        self.heading += direction * energy.mean();
        self.weight += energy.mean();
    }

    fn direction(&self) -> Vec3 {
        if self.weight > f32::MIN_POSITIVE { self.heading / self.weight } else { Vec3::ZERO }
    }
}

impl Late {
    fn new(of: (u32, u64), envelope: &Envelope) -> Self {
        let (energy, decay) = decay_of(envelope);
        Self { of, energy, decay }
    }
}
