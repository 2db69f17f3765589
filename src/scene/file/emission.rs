//! A source's directivity, size and timing in a scene file.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use glam::DAffine3;
use rustc_hash::FxHashMap;

use super::fields::{Field, Result, Table};
use crate::emission::{Directivity, Emission, FACTORS, LEVELS, POWERS, RADII, Voicing};
use crate::scene::error::{Fault, nearest};
use crate::scene::load_directivity;
use crate::units::BANDS;

pub(super) const KEYS: [&str; 4] = ["directivity", "radius", "travel_delay", "doppler"];
/// The first-order patterns that have names, and their weights.
const NAMED: [(&str, f32); 6] = [
    ("omni", 0.0),
    ("subcardioid", 0.3),
    ("cardioid", 0.5),
    ("supercardioid", 0.634),
    ("hypercardioid", 0.75),
    ("figure8", 1.0),
];
const CARDIOID: [&str; 2] = ["weight", "power"];
const CONE: [&str; 3] = ["inner", "outer", "outside"];
const SAMPLES: [&str; 6] = ["front", "back", "left", "right", "up", "down"];

/// The measured patterns that have been read, so that each file is read once.
type Patterns = FxHashMap<PathBuf, Directivity>;

pub(super) fn wide(range: RangeInclusive<f32>) -> RangeInclusive<f64> {
    f64::from(*range.start())..=f64::from(*range.end())
}

/// A number, or `true` for 1 and `false` for 0.
pub(super) fn factor(field: &Field) -> Result<f32> {
    match field.is_boolean() {
        true => field.boolean().map(f32::from),
        false => field.number(wide(FACTORS)).map(|factor| factor as f32),
    }
}

pub(super) fn read(source: &Table, to_world: DAffine3, patterns: &mut Patterns) -> Result<Emission> {
    let (usual, metres) = (Voicing::default(), to_world.matrix3.x_axis.length());
    let radius = source.number("radius", 0.0..=f64::from(*RADII.end()) / metres)?;
    let voicing = Voicing {
        radius: radius.map_or(usual.radius, |radius| ((radius * metres) as f32).min(*RADII.end())),
        travel_delay: source.maybe("travel_delay", factor)?.unwrap_or(usual.travel_delay),
        doppler: source.maybe("doppler", factor)?.unwrap_or(usual.doppler),
        ..usual
    };
    let directivity = source.maybe("directivity", |field| directivity(field, patterns))?;
    Ok(Emission { directivity: directivity.unwrap_or_default(), voicing })
}

fn named(field: &Field) -> Result<Directivity> {
    let name = field.text()?;
    match NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        Some(&(_, 0.0)) => Ok(Directivity::Omni),
        Some(&(_, weight)) => Ok(Directivity::cardioid(weight)),
        None => {
            let nearest = nearest(name, NAMED.map(|(known, _)| known));
            let advice = "and `{ file = \"...\" }` names a file";
            Err(field.error(format_args!("{name:?} isn't a pattern; the nearest is {nearest:?}, {advice}")))
        }
    }
}

fn directivity(field: &Field, patterns: &mut Patterns) -> Result<Directivity> {
    if field.is_text() {
        return named(field);
    }
    let keys = [&["file"][..], &CARDIOID, &CONE, &SAMPLES].concat();
    let table = field.table(&keys)?;
    // Whether the table is of one kind. It is an error if it is also of another.
    let is = |kind: &[&str]| -> Result<bool> {
        let others: Vec<_> = keys.iter().copied().filter(|key| !kind.contains(key)).collect();
        kind.iter().try_for_each(|key| table.exclude(key, &others))?;
        Ok(kind.iter().any(|key| table.get(key).is_some()))
    };
    if is(&["file"])? {
        let file = table.need("file")?;
        let path = file.path()?;
        if !patterns.contains_key(&path) {
            let loaded = load_directivity(&path).map_err(|error| file.blame(Fault::Linked(error.into())))?;
            patterns.insert(path.clone(), loaded);
        }
        Ok(patterns[&path].clone())
    } else if is(&CARDIOID)? {
        let power = table.maybe("power", |power| power.bands(wide(POWERS)))?;
        Ok(Directivity::Cardioid {
            weight: table.need("weight")?.bands(0.0..=1.0)?,
            power: power.unwrap_or([1.0; BANDS]),
        })
    } else if is(&CONE)? {
        let inner = table.need("inner")?.number(0.0..=360.0)?;
        let outer = table.need("outer")?.number(inner..=360.0)? as f32;
        // Nothing above 0 dB, so that a factor such as 0.3, which other engines take here, is refused.
        let outside = table.need("outside")?.bands(f64::from(*LEVELS.start())..=0.0)?;
        Ok(Directivity::Cone { inner: inner as f32, outer, outside })
    } else if is(&SAMPLES)? {
        let mut levels = [[0.0; BANDS]; SAMPLES.len()];
        for (levels, side) in levels.iter_mut().zip(SAMPLES) {
            *levels = table.need(side)?.bands(wide(LEVELS))?;
        }
        Ok(Directivity::Samples(levels))
    } else {
        Err(field.error(format_args!("is empty; its keys are: {}", keys.join(", "))))
    }
}
