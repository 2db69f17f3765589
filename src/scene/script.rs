//! What happens in a scene, and when. Times are seconds from its start, and places are in the world.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3, Quat};
use nextroom_client::design::SoundDesign;

use crate::emission::Emission;
use crate::sound::Clip;

/// Seconds that a turn of the head takes, centred on its keyframe: an unhurried walker's.
const TURN_SECONDS: f64 = 1.0;
/// Metres over the ground. A shorter step, or a ride in a lift, doesn't say which way to face.
const LEAST_STEP: f64 = 1e-3;

/// A scene's sources and listener. A mesh alone has neither.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// How long it runs.
    pub duration: f64,
    /// In the file's order.
    pub sources: Vec<Source>,
    /// Who hears them.
    pub listener: Option<Listener>,
    /// Who else does, and what they make of them.
    pub audience: super::Audience,
    /// From the units and axes that its file is written in to the world's.
    pub to_world: glam::DAffine3,
}

/// A source starts its clip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Play {
    /// An index into [`Script::sources`].
    pub source: usize,
    /// When.
    pub time: f64,
}

impl Script {
    /// Every start of a clip before the end, in order of time.
    pub fn plays(&self) -> Vec<Play> {
        let mut plays = Vec::new();
        for (index, source) in self.sources.iter().enumerate() {
            let time = |count: usize| source.start + count as f64 * source.repeat.unwrap_or(0.0);
            plays.extend((0..source.play_count(self.duration)).map(|count| Play { source: index, time: time(count) }));
        }
        plays.sort_by(|a, b| a.time.total_cmp(&b.time));
        plays
    }
}

/// Something that makes a sound.
#[derive(Clone, Debug)]
pub struct Source {
    /// For reports.
    pub name: String,
    /// Shared by the sources that name the same sound.
    pub clip: Arc<Clip>,
    /// The factor on the clip's amplitude.
    pub gain: f32,
    /// Whether the clip goes round without a gap until the end.
    pub looped: bool,
    /// When it first plays.
    pub start: f64,
    /// From each start of the clip to the next, if it plays more than once. Never set for a loop.
    pub repeat: Option<f64>,
    /// Where it is, and which way it faces.
    pub motion: Motion,
    /// Its directivity, size and timing.
    pub emission: Emission,
    /// The name of one of the scene's groups.
    pub group: Option<String>,
    /// How its sound is to differ from physics.
    pub design: SoundDesign,
}

impl Source {
    /// Where it is at a time.
    pub fn position_at(&self, seconds: f64) -> DVec3 {
        self.motion.position_at(seconds)
    }

    pub(super) fn play_count(&self, duration: f64) -> usize {
        match self.repeat {
            Some(interval) => ((duration - self.start) / interval).ceil() as usize,
            None => usize::from(self.start < duration),
        }
    }
}

/// Straight lines at steady speeds between timed places. Before the first and after the last, it stands still.
#[derive(Clone, Debug, PartialEq)]
pub struct Motion {
    keys: Vec<(f64, DVec3)>,
    /// Yaw and pitch in radians, from each key until the next. Yaw is unwrapped, so that turns go the short way.
    headings: Vec<DVec2>,
}

impl Motion {
    /// There is at least one key, and their times rise.
    /// `facings` has, for each key, the direction to face from then on, or `None` for the way that it walks.
    pub(super) fn new(keys: Vec<(f64, DVec3)>, facings: &[Option<DVec3>]) -> Self {
        let step = |key: usize| {
            let step = (keys.get(key + 1)?.1 - keys[key].1).with_y(0.0);
            (step.length() >= LEAST_STEP).then_some(step)
        };
        let heading = |way: DVec3| DVec2::new((-way.x).atan2(0.0 - way.z), way.y.atan2(way.x.hypot(way.z)));
        let wanted: Vec<_> =
            (0..keys.len()).map(|key| facings.get(key).copied().flatten().or_else(|| step(key)).map(heading)).collect();
        let mut now = wanted.iter().flatten().next().copied().unwrap_or_default();
        let headings = wanted.iter().map(|wanted| {
            let next = wanted.unwrap_or(now);
            now = DVec2::new(now.x + (next.x - now.x + PI).rem_euclid(TAU) - PI, next.y);
            now
        });
        Self { headings: headings.collect(), keys }
    }

    /// The times and places, in order. There is at least one.
    pub fn keys(&self) -> &[(f64, DVec3)] {
        &self.keys
    }

    /// The place at a time.
    pub fn position_at(&self, seconds: f64) -> DVec3 {
        let next = self.keys.partition_point(|&(time, _)| time <= seconds);
        let (start, from) = self.keys[next.saturating_sub(1)];
        match self.keys.get(next) {
            Some(&(end, to)) if next > 0 => from + (to - from) * ((seconds - start) / (end - start)),
            _ => from,
        }
    }

    /// The turn from facing -Z with +Y up, at a time.
    pub fn orientation_at(&self, seconds: f64) -> Quat {
        let keys = &self.keys;
        let settled = keys.partition_point(|&(time, _)| time <= seconds - TURN_SECONDS / 2.0).max(1);
        let mut heading = self.headings[settled - 1];
        for key in (settled..keys.len()).take_while(|&key| keys[key].0 < seconds + TURN_SECONDS / 2.0) {
            let share = (seconds - keys[key].0) / TURN_SECONDS + 0.5;
            heading += (self.headings[key] - self.headings[key - 1]) * share * share * (3.0 - 2.0 * share);
        }
        (DQuat::from_rotation_y(heading.x) * DQuat::from_rotation_x(heading.y)).as_quat()
    }
}

/// The ears.
#[derive(Clone, Debug, PartialEq)]
pub struct Listener {
    /// Where they are, and which way they face.
    pub motion: Motion,
}

impl Listener {
    /// Where the head is at a time.
    pub fn position_at(&self, seconds: f64) -> DVec3 {
        self.motion.position_at(seconds)
    }

    /// The turn from a head that faces -Z with +Y up to this one, at a time.
    pub fn orientation_at(&self, seconds: f64) -> Quat {
        self.motion.orientation_at(seconds)
    }
}
