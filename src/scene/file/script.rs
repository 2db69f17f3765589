//! A scene file's sources, listener and duration.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;

use super::fields::{Field, Result, Table};
use super::hearing;
use super::{design, emission};
use crate::scene::Design;
use crate::scene::error::{Fault, at_most, nearest};
use crate::scene::limits::{MAX_COORDINATE, MAX_DURATION, MAX_PLAYS};
use crate::scene::script::{Listener, Motion, Script, Source};
use crate::sound::{self, Clip};

/// Seconds that a script with no `duration` runs on after its last sound, for the reverberation to die away.
const TAIL: f64 = 3.0;
/// Seconds that such a script gives to a sound that never ends.
const ENDLESS_SOUND: f64 = 10.0;
/// Seconds. Anything faster is a buzz, which is a loop's job.
const SHORTEST_REPEAT: f64 = 0.01;

/// Copies of a repeated sound at once. The renderer's limit is higher, to leave room for those still on their way.
const MOST_OVERLAP: f64 = 32.0;

pub(super) fn read(root: &Table, to_world: DAffine3, shared: &Design) -> Result<Script> {
    let keys = ["name", "file", "sound", "gain", "loop", "start", "repeat", "position", "keyframes", "facing"];
    let keys = [&keys[..], &emission::KEYS, &["group"], &design::SOUND_KEYS, &hearing::SOURCE_KEYS].concat();
    let mut audience = hearing::audience(root, to_world)?;
    let mut patterns = FxHashMap::default();
    let mut clips = FxHashMap::default();
    let mut sources = Vec::new();
    for (index, table) in root.tables("source", &keys)?.iter().enumerate() {
        let looped = table.maybe("loop", Field::boolean)?.unwrap_or(false);
        if looped {
            table.exclude("loop", &["repeat"])?;
        }
        audience.meanings.push(hearing::meaning(table)?);
        sources.push(Source {
            name: table.name(index)?,
            gain: 10f64.powf(table.number("gain", -120.0..=60.0)?.unwrap_or(0.0) / 20.0) as f32,
            looped,
            start: table.number("start", 0.0..=MAX_DURATION)?.unwrap_or(0.0),
            repeat: table.number("repeat", SHORTEST_REPEAT..=MAX_DURATION)?,
            motion: motion(table, to_world)?,
            emission: emission::read(table, to_world, &mut patterns)?,
            group: design::group(table, shared)?,
            design: design::sound(table, to_world)?,
            clip: clip(table, looped, &mut clips)?,
        });
        if let (Some(field), Some(Source { repeat: Some(repeat), clip, .. })) = (table.get("repeat"), sources.last())
            && clip.seconds() > MOST_OVERLAP * repeat
        {
            let least = clip.seconds() / MOST_OVERLAP;
            return Err(field.error(format_args!(
                "would overlap this sound over {MOST_OVERLAP} times; it must be at least {least:.3}"
            )));
        }
    }
    let listener = root.maybe("listener", |field| {
        let table = field.table(&[&["position", "keyframes", "facing"][..], &hearing::LISTENING_KEYS].concat())?;
        audience.listening = hearing::listening(&table, to_world)?;
        Ok(Listener { motion: motion(&table, to_world)? })
    })?;

    let duration = root.number("duration", 0.001..=MAX_DURATION)?.unwrap_or_else(|| {
        let motions = sources.iter().map(|source| &source.motion).chain(listener.iter().map(|ears| &ears.motion));
        let keys = motions.flat_map(Motion::keys).map(|&(time, _)| time);
        let ends = sources.iter().map(|source| match source.looped || source.repeat.is_some() {
            true => source.start + source.clip.seconds().max(ENDLESS_SOUND),
            false => source.start + source.clip.seconds() + TAIL,
        });
        keys.chain(ends).fold(0.0, f64::max).min(MAX_DURATION)
    });
    let plays = sources.iter().fold(0, |sum: usize, source| sum.saturating_add(source.play_count(duration)));
    at_most(plays, MAX_PLAYS, "sounds started")
        .map_err(|fault| root.get("duration").unwrap_or(&root.whole).blame(fault))?;
    Ok(Script { duration, sources, listener, audience, to_world })
}

/// What tells one clip from another.
#[derive(PartialEq, Eq, Hash)]
enum Origin<'a> {
    File { path: PathBuf, looped: bool },
    BuiltIn(&'a str),
}

/// `clips` has those made so far, so that sources can share them.
fn clip<'a>(table: &Table<'a>, looped: bool, clips: &mut FxHashMap<Origin<'a>, Arc<Clip>>) -> Result<Arc<Clip>> {
    table.exclude("file", &["sound"])?;
    let Some(field) = table.get("file").or(table.get("sound")) else {
        return Err(table.whole.error("needs `file` for a sound file, or `sound` for a built-in one"));
    };
    let origin = match table.get("file") {
        Some(_) => Origin::File { path: field.path()?, looped },
        None => Origin::BuiltIn(field.text()?),
    };
    if let Some(clip) = clips.get(&origin) {
        return Ok(Arc::clone(clip));
    }
    let clip = Arc::new(match &origin {
        Origin::File { path, looped: true } => Clip::load_loop(path).map_err(|error| field.blame(error))?,
        Origin::File { path, looped: false } => Clip::load(path).map_err(|error| field.blame(error))?,
        Origin::BuiltIn(name) => sound::synthesise(name).ok_or_else(|| {
            let nearest = nearest(name, sound::synthesised_names());
            field.error(format_args!("{name:?} isn't built in; the nearest is {nearest:?}, and `file` names a file"))
        })?,
    });
    clips.insert(origin, Arc::clone(&clip));
    Ok(clip)
}

/// A table's `position` or `keyframes`, and the direction that it is told to face at each.
pub(super) fn motion(table: &Table, to_world: DAffine3) -> Result<Motion> {
    let position = |field: &Field| {
        let place = to_world.transform_point3(field.vector()?);
        if place.abs().max_element() <= MAX_COORDINATE { Ok(place) } else { Err(field.blame(Fault::TooFar)) }
    };
    let facing = |field: &Field| {
        let way = to_world.transform_vector3(field.vector()?).try_normalize();
        way.ok_or_else(|| field.error("is a direction, so it can't be [0, 0, 0]"))
    };
    table.exclude("position", &["keyframes"])?;
    let always = table.maybe("facing", facing)?;
    if let Some(place) = table.maybe("position", position)? {
        return Ok(Motion::new(vec![(0.0, place)], &[always]));
    }
    let (mut keys, mut facings) = (Vec::<(f64, DVec3)>::new(), Vec::new());
    for keyframe in table.tables("keyframes", &["time", "position", "facing"])? {
        let time = time_after(&keyframe, &keys)?;
        keys.push((time, position(keyframe.need("position")?)?));
        facings.push(keyframe.maybe("facing", facing)?.or(always));
    }
    if keys.is_empty() {
        return Err(table.whole.error("needs `position` or `keyframes`"));
    }
    Ok(Motion::new(keys, &facings))
}

/// A keyframe's time, which must follow those of the keys so far.
fn time_after(keyframe: &Table, keys: &[(f64, DVec3)]) -> Result<f64> {
    let field = keyframe.need("time")?;
    let time = field.number(0.0..=MAX_DURATION)?;
    if let Some((before, _)) = keys.last().filter(|&&(before, _)| before >= time) {
        return Err(field.error(format_args!("is {time}, but must be later than the one before, {before}")));
    }
    Ok(time)
}

/// How open a door is over time, as x.
pub(super) fn openness(door: &Table) -> Result<Motion> {
    let share = |field: &Field| {
        let share = field.boolean().map(f64::from).or_else(|_| field.number(0.0..=1.0))?;
        Ok(DVec3::X * share)
    };
    door.exclude("open", &["keyframes"])?;
    let mut keys = Vec::new();
    for keyframe in door.tables("keyframes", &["time", "open"])? {
        keys.push((time_after(&keyframe, &keys)?, share(keyframe.need("open")?)?));
    }
    if keys.is_empty() {
        keys.push((0.0, door.maybe("open", share)?.unwrap_or_default()));
    }
    Ok(Motion::new(keys, &[]))
}
