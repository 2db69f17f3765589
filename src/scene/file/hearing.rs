//! A scene file's guards, microphones and rules of hearing.

use std::ops::RangeInclusive;

use glam::{DAffine3, DVec3};
use nextroom_client::hearing::*;

use super::fields::{Field, Result, Table};
use super::script::motion;
use crate::scene::audience::{Audience, Guard, Meaning};

/// Of a source.
pub(super) const SOURCE_KEYS: [&str; 2] = ["tag", "loudness"];
/// Of the listener, and of a guard.
pub(super) const LISTENING_KEYS: [&str; 2] = ["door_reach", "quiet_boost"];

/// `unit` is what one of the file's is worth.
fn number(table: &Table, key: &str, range: RangeInclusive<f32>, unit: f64) -> Result<Option<f32>> {
    let written = table.number(key, f64::from(*range.start()) / unit..=f64::from(*range.end()) / unit)?;
    Ok(written.map(|written| ((written * unit) as f32).clamp(*range.start(), *range.end())))
}

fn tag(field: &Field) -> Result<u32> {
    let number = field.number(0.0..=u32::MAX.into())?;
    if number.fract() == 0.0 {
        Ok(number as u32)
    } else {
        Err(field.error(format_args!("must be a whole number, but is {number}")))
    }
}

pub(super) fn meaning(source: &Table) -> Result<Meaning> {
    Ok(Meaning { tag: source.maybe("tag", tag)?, loudness: number(source, "loudness", LEVELS, 1.0)? })
}

pub(super) fn listening(table: &Table, to_world: DAffine3) -> Result<Listening> {
    let unit = to_world.transform_vector3(DVec3::X).length();
    Ok(Listening {
        door_reach: number(table, "door_reach", DOOR_REACHES, unit)?.unwrap_or_default(),
        quiet_boost: number(table, "quiet_boost", QUIET_BOOSTS, 1.0)?.unwrap_or_default(),
    })
}

fn rules(field: &Field) -> Result<Rules> {
    let (table, usual) = (field.table(&["masking_margin", "quiet_tags", "quiet_seconds"])?, Rules::default());
    let tags = |field: &Field| match field.items()? {
        tags if tags.len() > MOST_QUIET_TAGS => {
            Err(field.error(format_args!("may have at most {MOST_QUIET_TAGS} tags")))
        }
        tags => tags.iter().map(tag).collect(),
    };
    Ok(Rules {
        masking_margin: number(&table, "masking_margin", MASKING_MARGINS, 1.0)?.unwrap_or(usual.masking_margin),
        quiet_tags: table.maybe("quiet_tags", tags)?.unwrap_or_default(),
        quiet_seconds: number(&table, "quiet_seconds", QUIET_SECONDS, 1.0)?.unwrap_or(usual.quiet_seconds),
    })
}

/// All but what the sources and the listener have.
pub(super) fn audience(root: &Table, to_world: DAffine3) -> Result<Audience> {
    let mut audience = Audience { rules: root.maybe("hearing", rules)?.unwrap_or_default(), ..Audience::default() };
    let keys = [&["name", "position", "keyframes", "threshold"][..], &LISTENING_KEYS].concat();
    for (index, table) in root.tables("guard", &keys)?.iter().enumerate() {
        let threshold = number(table, "threshold", LEVELS, 1.0)?.unwrap_or(Ears::default().threshold);
        let ears = Ears { threshold, listening: listening(table, to_world)? };
        audience.guards.push(Guard { name: table.name(index)?, motion: motion(table, to_world)?, ears });
    }
    for table in root.tables("microphone", &["position", "keyframes", "gain"])? {
        if audience.microphones.len() == usize::from(MOST_MICROPHONES) {
            return Err(table.whole.error(format_args!("is one too many: there may be {MOST_MICROPHONES}")));
        }
        let gain = number(&table, "gain", MICROPHONE_GAINS, 1.0)?.unwrap_or_default();
        audience.microphones.push((motion(&table, to_world)?, gain));
    }
    Ok(audience)
}
