//! A scene file's `[design]` and `[group.NAME]` tables, and the same keys on sources, cells and portals.

use std::ops::RangeInclusive;

use glam::{DAffine3, DVec3};
use nextroom_client::design::{
    BOOSTS, CellDesign, Compression, Curve, DECAYS, GAINS, LENGTHS, MOST_DESIGNS, PRIORITIES, PortalDesign, RATIOS,
    ROLLOFFS, SoundDesign, check_name,
};

use super::emission::{factor, wide};
use super::fields::{Field, Result, Table};
use crate::scene::Design;
use crate::scene::error::{Fault, at_most, nearest};
use crate::scene::limits::MAX_COORDINATE;

/// Those of a source. Its `doppler` belongs to its emission.
pub(super) const SOUND_KEYS: [&str; 10] =
    ["curve", "occlusion", "diffraction", "dry", "early", "late", "priority", "cutoff", "compression", "ambience"];
pub(super) const CELL_KEYS: [&str; 4] = ["at", "wet", "decay", "tone"];
pub(super) const PORTAL_KEYS: [&str; 4] = ["at", "gain", "filter", "low_pass"];
/// Hertz that a portal's `low_pass` may be.
const CORNERS: RangeInclusive<f32> = 20.0..=20_000.0;

fn number(table: &Table, key: &str, range: RangeInclusive<f32>) -> Result<Option<f32>> {
    Ok(table.number(key, wide(range))?.map(|number| number as f32))
}

/// With no cells or portals yet.
pub(super) fn read(root: &Table, to_world: DAffine3) -> Result<Design> {
    let keys = [&SOUND_KEYS[..], &["doppler"]].concat();
    let shared = |field: &Field| {
        let table = field.table(&keys)?;
        Ok(SoundDesign { doppler: table.maybe("doppler", factor)?, ..sound(&table, to_world)? })
    };
    let mut design = Design { all: root.maybe("design", shared)?.unwrap_or_default(), ..Design::default() };
    if let Some(groups) = root.get("group") {
        if groups.is_list() {
            return Err(groups.error("is written `[group.NAME]`, once for each group"));
        }
        let entries = groups.entries()?;
        at_most(entries.len(), MOST_DESIGNS, "groups").map_err(|fault| groups.blame(fault))?;
        for (name, field) in entries {
            check_name(name).map_err(|error| field.error(format_args!("is refused: {error}")))?;
            design.groups.insert(name.into(), shared(&field)?);
        }
    }
    Ok(design)
}

/// A source's group, which the file must have, so that a misspelling isn't silently no group.
pub(super) fn group(source: &Table, design: &Design) -> Result<Option<String>> {
    source.maybe("group", |field| {
        let name = field.text()?;
        if design.groups.contains_key(name) {
            return Ok(name.into());
        }
        Err(match nearest(name, design.groups.keys().map(String::as_str)) {
            "" => field.error(format_args!("is {name:?}, but the file has no `[group.{name}]`")),
            nearest => field.error(format_args!("is {name:?}, which isn't a group; the nearest is {nearest:?}")),
        })
    })
}

pub(super) fn sound(table: &Table, to_world: DAffine3) -> Result<SoundDesign> {
    Ok(SoundDesign {
        curve: table.maybe("curve", |field| curve(field, to_world.matrix3.x_axis.length()))?,
        occlusion: table.maybe("occlusion", factor)?,
        diffraction: table.maybe("diffraction", factor)?,
        dry: number(table, "dry", GAINS)?,
        early: number(table, "early", GAINS)?,
        late: number(table, "late", GAINS)?,
        doppler: None,
        priority: number(table, "priority", PRIORITIES)?,
        cutoff: number(table, "cutoff", GAINS)?,
        compression: table.maybe("compression", compression)?,
        ambience: table.maybe("ambience", Field::boolean)?,
    })
}

/// `metres` is the length of one of the file's units.
fn curve(field: &Field, metres: f64) -> Result<Curve> {
    let length = |field: &Field| {
        let length = field.number(0.0..=f64::from(*LENGTHS.end()) / metres)?;
        Ok(((length * metres) as f32).min(*LENGTHS.end()))
    };
    let forms = "\"physical\", `{ near, rolloff, far }` or a list of `[length, dB]`";
    let curve = if field.is_text() {
        let physical = field.text()?.eq_ignore_ascii_case("physical");
        physical.then_some(Curve::Physical).ok_or_else(|| field.error(format_args!("must be {forms}")))?
    } else if field.is_list() {
        let point = |point: &Field| match &point.items().unwrap_or_default()[..] {
            [along, level] => Ok([length(along)?, level.number(wide(GAINS))? as f32]),
            _ => Err(point.error("has a point that isn't two numbers, `[length, dB]`")),
        };
        Curve::Points(field.items()?.iter().map(point).collect::<Result<_>>()?)
    } else {
        field.entries().map_err(|_| field.error(format_args!("must be {forms}")))?;
        let table = field.table(&["near", "rolloff", "far"])?;
        Curve::Rolloff {
            near: table.maybe("near", length)?.unwrap_or(1.0),
            rolloff: number(&table, "rolloff", ROLLOFFS)?.unwrap_or(6.0),
            far: table.maybe("far", length)?,
        }
    };
    curve.check().map_err(|error| field.error(format_args!("is refused: {error}")))?;
    Ok(curve)
}

/// A ratio, or a table.
fn compression(field: &Field) -> Result<Compression> {
    let usual = Compression::default();
    if field.entries().is_err() {
        return Ok(Compression { ratio: field.number(wide(RATIOS))? as f32, ..usual });
    }
    let table = field.table(&["ratio", "pivot", "boost"])?;
    Ok(Compression {
        ratio: table.need("ratio")?.number(wide(RATIOS))? as f32,
        pivot: number(&table, "pivot", GAINS)?.unwrap_or(usual.pivot),
        boost: number(&table, "boost", BOOSTS)?.unwrap_or(usual.boost),
    })
}

/// The point that names a cell or a portal, if the table has one in place of a drawn shape.
pub(super) fn at(table: &Table, to_world: DAffine3) -> Result<Option<DVec3>> {
    table.exclude("at", &["min", "max", "corners"])?;
    if ["at", "min", "max", "corners"].iter().all(|key| table.get(key).is_none()) {
        return Err(table.whole.error("needs `at` to name one that is found, or `min` and `max` to draw one"));
    }
    table.maybe("at", |field| {
        let place = to_world.transform_point3(field.vector()?);
        if place.abs().max_element() <= MAX_COORDINATE { Ok(place) } else { Err(field.blame(Fault::TooFar)) }
    })
}

/// Adds what a `[[cell]]` says of the room at a place, if it says anything.
pub(super) fn cell(table: &Table, place: DVec3, design: &mut Design) -> Result<()> {
    let usual = CellDesign::default();
    let cell = CellDesign {
        wet: number(table, "wet", GAINS)?.unwrap_or(usual.wet),
        decay: number(table, "decay", DECAYS)?.unwrap_or(usual.decay),
        tone: table.maybe("tone", |field| field.bands(wide(GAINS)))?.unwrap_or(usual.tone),
    };
    design.cells.extend(CELL_KEYS.iter().any(|key| table.get(key).is_some()).then_some((place, cell)));
    at_most(design.cells.len(), MOST_DESIGNS, "designed cells").map_err(|fault| table.whole.blame(fault))
}

/// Likewise for a `[[portal]]`.
pub(super) fn portal(table: &Table, place: DVec3, design: &mut Design) -> Result<()> {
    table.exclude("filter", &["low_pass"])?;
    let low_pass = number(table, "low_pass", CORNERS)?.map(PortalDesign::low_pass);
    let portal = PortalDesign {
        gain: number(table, "gain", GAINS)?.unwrap_or_default(),
        filter: table.maybe("filter", |field| field.bands(wide(GAINS)))?.or(low_pass).unwrap_or_default(),
    };
    design.portals.extend(PORTAL_KEYS.iter().any(|key| table.get(key).is_some()).then_some((place, portal)));
    at_most(design.portals.len(), MOST_DESIGNS, "designed portals").map_err(|fault| table.whole.blame(fault))
}
