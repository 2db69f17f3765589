//! Plays a scene's script to its guards, with no sound.

use super::DriveError;
use crate::hearing::{Alert, Hearing, HearingError, Model, Noise, Players, Report};
use crate::measure::Echogram;
use crate::scene::{Scene, Script, ScriptedDoor};
use crate::simulation::{ListenerId, Simulation};
use crate::snapshot::SourceId;
use crate::sound::Clip;
use crate::units::{BANDS, Energy, SAMPLE_RATE, decibels};

/// Seconds of a clip that give its tone.
const SAMPLED: usize = 4;
/// Seconds between the places at which a guard is seen to move or to stand still.
const GLANCE: f64 = 0.05;

/// A clip's decibels by octave, relative to its loudest.
pub fn tone_of(clip: &Clip) -> [f32; BANDS] {
    let start = clip.samples().iter().position(|&sample| sample != 0.0).unwrap_or(0);
    let samples = clip.samples()[start..].iter().copied().take(SAMPLED * SAMPLE_RATE as usize);
    let density = Echogram::of_response(samples).steps.into_iter().fold(Energy::ZERO, |sum, step| sum + step);
    // An echogram takes an impulse for flat, and each octave of that has twice the last one's energy.
    let levels: [f32; BANDS] = std::array::from_fn(|band| decibels(density[band] * (1 << band) as f32));
    levels.map(|level| (level - levels.into_iter().fold(f32::MIN, f32::max)).max(-120.0))
}

/// Each of a script's sources as guards know it at the start, if they do. Its source is its index.
pub fn noises_of(script: &Script) -> Vec<Option<Noise>> {
    let mut tones = rustc_hash::FxHashMap::default();
    let sources = (0..).zip(&script.sources).zip(&script.audience.meanings);
    let noises = sources.map(|((index, source), meaning)| {
        let level = meaning.loudness?;
        let tone = *tones.entry(std::sync::Arc::as_ptr(&source.clip)).or_insert_with(|| tone_of(&source.clip));
        Some(Noise { position: source.position_at(0.0).into(), level, tone, source: Some(index) })
    });
    noises.collect()
}

/// A script's listener and tags. Its microphones are placed as it plays.
pub(super) fn players_of(script: &Script) -> Result<Players, HearingError> {
    let mut players = Players::default();
    players.set_rules(script.audience.rules.clone())?;
    players.set_listening(ListenerId::FIRST, script.audience.listening)?;
    (0..).zip(&script.audience.meanings).for_each(|(id, meaning)| players.tag(SourceId(id), meaning.tag));
    Ok(players)
}

/// The events of one moment, and who heard them. A guard's number is its index in the script.
pub struct Moment {
    /// Seconds from the script's start.
    pub time: f64,
    /// By event, the index of its source.
    pub sources: Vec<usize>,
    /// The alerts.
    pub report: Report<Alert>,
}

/// Gives `take` each moment at which a tagged source starts its clip. The simulation is of the scene's level.
pub fn overhear<E: From<DriveError>>(
    scene: &Scene,
    simulation: Simulation,
    mut take: impl FnMut(Moment) -> Result<(), E>,
) -> Result<(), E> {
    let mut playing = Overhearing::new(scene, simulation)?;
    for plays in scene.script.plays().chunk_by(|a, b| a.time == b.time) {
        let (time, mut sources) = (plays[0].time, Vec::new());
        for play in plays {
            playing.started[play.source] = Some(time);
            let is_event =
                playing.noises[play.source].is_some() && scene.script.audience.meanings[play.source].tag.is_some();
            sources.extend(is_event.then_some(play.source));
        }
        if !sources.is_empty() {
            take(Moment { report: playing.emit(time, &sources)?, time, sources })?;
        }
    }
    Ok(())
}

struct Overhearing<'a> {
    scene: &'a Scene,
    simulation: Simulation,
    hearing: Hearing,
    /// By source.
    noises: Vec<Option<Noise>>,
    started: Vec<Option<f64>>,
    now: f64,
}

impl<'a> Overhearing<'a> {
    fn new(scene: &'a Scene, mut simulation: Simulation) -> Result<Self, DriveError> {
        let Scene { script, doors, .. } = scene;
        if doors.iter().any(ScriptedDoor::moves) {
            simulation.hang_doors(doors)?;
            simulation.finish_editing();
        }
        for (id, source) in (0..).zip(&script.sources) {
            simulation.set_source(SourceId(id), source.position_at(0.0))?;
            simulation.set_scripted(SourceId(id), source)?;
        }
        let mut hearing = Hearing::new(Model::new(simulation.acoustics()).into());
        hearing.set_design(simulation.designer().clone());
        hearing.set_rules(script.audience.rules.clone())?;
        for (id, guard) in (0..).zip(&script.audience.guards) {
            hearing.set_guard(id, guard.motion.position_at(0.0))?;
            hearing.set_ears(id, guard.ears)?;
        }
        let started = vec![None; script.sources.len()];
        Ok(Self { scene, simulation, hearing, noises: noises_of(script), started, now: 0.0 })
    }

    fn emit(&mut self, time: f64, sources: &[usize]) -> Result<Report<Alert>, DriveError> {
        let Self { scene: Scene { script, doors, .. }, simulation, hearing, .. } = self;
        simulation.swing_scripted(doors, time)?;
        simulation.finish_editing();
        hearing.follow(simulation.acoustics());
        // Only the last stretch can decide how long a guard has stood still.
        let mut next = self.now.max(time - f64::from(script.audience.rules.quiet_seconds) - GLANCE);
        loop {
            hearing.pass_time((next - std::mem::replace(&mut self.now, next)) as f32)?;
            (0..)
                .zip(&script.audience.guards)
                .try_for_each(|(id, guard)| hearing.set_guard(id, guard.motion.position_at(next)))?;
            if next == time {
                break;
            }
            next = time.min(next + GLANCE);
        }
        let mut events = Vec::new();
        for (index, source) in script.sources.iter().enumerate() {
            let Some(noise) =
                self.noises[index].map(|noise| Noise { position: source.position_at(time).into(), ..noise })
            else {
                continue;
            };
            let sounding =
                self.started[index].is_some_and(|start| source.looped || time < start + source.clip.seconds());
            let event =
                script.audience.meanings[index].tag.filter(|_| sources.contains(&index)).map(|tag| noise.tagged(tag));
            match sounding && event.is_none() {
                true => hearing.set_noise(index as u32, noise)?,
                false => _ = hearing.remove_noise(index as u32),
            }
            events.extend(event);
        }
        Ok(hearing.emit(&events)?)
    }
}
