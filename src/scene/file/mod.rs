//! Scene files, as `docs/scenes.md` describes them.

mod design;
mod emission;
mod fields;
mod geometry;
mod hearing;
mod materials;
mod script;

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::air::Air;
use super::assemble::Draft;
use super::error::{Fault, SceneError, invalid};
use super::frame::Up;
use super::input;
use super::level::Material;
use fields::{Field, Result, Table, Text};
use geometry::Frame;

/// The version of the format that this program reads.
const VERSION: f64 = 1.0;
/// Bytes that the parsed document and its boxes take for each byte of text, with room to spare.
const MEMORY_PER_BYTE: usize = 100;
const KEYS: [&str; 19] = [
    "version",
    "units",
    "up",
    "duration",
    "air",
    "material",
    "mapping",
    "mesh",
    "box",
    "door",
    "cell",
    "portal",
    "source",
    "listener",
    "design",
    "group",
    "hearing",
    "guard",
    "microphone",
];

/// What the caller says over the file's head.
#[derive(Clone, Copy)]
pub(super) struct Overrides<'a> {
    pub scale: f64,
    pub up: Option<Up>,
    pub material: Option<&'a Material>,
}

pub(super) fn read(text: &str, path: &Path, overrides: Overrides) -> Result<Draft> {
    let file = Text { path, text, linked: &Default::default() };
    input::expect_to_need(text.len() * MEMORY_PER_BYTE).map_err(|fault| fault.in_file(path))?;
    let document = DeTable::parse(text).map_err(|error| syntax_error(file, &error))?;
    let document = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
    let root = Field::root(file, &document);
    // Before the keys are checked: a later version's new keys aren't misspellings.
    if let Some((_, version)) = root.entries()?.iter().find(|(key, _)| *key == "version")
        && version.number(VERSION..=f64::from(u16::MAX))? != VERSION
    {
        return Err(version.blame(Fault::Unsupported(format!("this program reads only scenes of version {VERSION}"))));
    }
    let root = root.table(&KEYS)?;
    if root.get("version").is_none() {
        return Err(root.whole.error(format_args!("must begin with `version = {VERSION}`")));
    }

    let mut frame = Frame::new(overrides.scale).within(&root)?;
    frame.up = overrides.up.unwrap_or(frame.up);
    let mut materials = materials::read(&root)?;
    materials.only = overrides.material.cloned();
    let mut design = design::read(&root, frame.to_world())?;
    Ok(Draft {
        air: air(&root)?.absorption(),
        markers: geometry::markers(&root, frame, &mut design)?,
        script: script::read(&root, frame.to_world(), &design)?,
        instances: geometry::instances(&root, frame, materials)?,
        files: file.linked.take(),
        design,
    })
}

fn syntax_error(file: Text, error: &toml::de::Error) -> SceneError {
    let offset = error.span().map_or(0, |span| span.start);
    let start = file.text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
    let line: String =
        file.text[start..].chars().take_while(|letter| !matches!(letter, '\n' | '\r')).take(120).collect();
    let advice = if line.contains(['\u{a0}', '“', '”', '‘', '’', '−', '–']) {
        " (it has a no-break space, a curly quote or a dash, as pasted text often does; retype it)"
    } else if line.contains('\\') {
        " (write paths with /, or in single quotes)"
    } else {
        ""
    };
    file.error_at(offset, invalid!("{} in `{}`{advice}", error.message(), line.trim()))
}

fn air(root: &Table) -> Result<Air> {
    let usual = Air::default();
    let Some(air) = root.maybe("air", |air| air.table(&["temperature", "humidity", "pressure"]))? else {
        return Ok(usual);
    };
    // Wide enough for any weather, and narrow enough to catch kelvins, pascals and bars.
    Ok(Air {
        temperature: air.number("temperature", -70.0..=60.0)?.unwrap_or(usual.temperature),
        humidity: air.number("humidity", 0.0..=100.0)?.unwrap_or(usual.humidity),
        pressure: air.number("pressure", 20.0..=200.0)?.unwrap_or(usual.pressure),
    })
}
