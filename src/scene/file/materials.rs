//! A scene file's `[material.NAME]` and `[mapping]` tables.

use super::fields::{Field, Result, Table};
use crate::scene::error::at_most;
use crate::scene::level::Material;
use crate::scene::limits::MAX_MATERIAL_RULES;
use crate::scene::materials::MaterialMap;
use crate::units::Energy;

/// What a pattern maps to, to leave faces out.
const NO_MATERIAL: &str = "none";

pub(super) fn read(root: &Table) -> Result<MaterialMap> {
    let mut map = MaterialMap::default();
    for (name, field) in root.maybe("material", rules)?.unwrap_or_default() {
        if name.eq_ignore_ascii_case(NO_MATERIAL) {
            return Err(field.error("can't be defined: that name is for leaving faces out"));
        }
        let material = define(name, &field.table(&["base", "absorption", "scattering", "transmission_loss"])?, &map)?;
        map.defined.push(material);
    }
    map.default = map.find("default").unwrap_or(map.default);

    if let Some(mapping) = root.maybe("mapping", |field| field.table(&["default", "furnishing", "patterns"]))? {
        map.default = mapping.maybe("default", |field| named(field, &map))?.unwrap_or(map.default);
        map.furnishing = mapping.number("furnishing", 0.0..=1.0)?.map_or(map.furnishing, |share| share as f32);
        for (pattern, field) in mapping.maybe("patterns", rules)?.unwrap_or_default() {
            let kept = !field.text()?.eq_ignore_ascii_case(NO_MATERIAL);
            let material = kept.then(|| named(&field, &map)).transpose()?;
            map.patterns.push((pattern.into(), material));
        }
    }
    Ok(map)
}

fn rules<'a>(field: &Field<'a>) -> Result<Vec<(&'a str, Field<'a>)>> {
    let entries = field.entries()?;
    at_most(entries.len(), MAX_MATERIAL_RULES, "materials or patterns").map_err(|fault| field.blame(fault))?;
    Ok(entries)
}

/// The material that a field names.
pub(super) fn named(field: &Field, map: &MaterialMap) -> Result<Material> {
    map.find(field.text()?).map_err(|fault| field.blame(fault))
}

fn define(name: &str, table: &Table, earlier: &MaterialMap) -> Result<Material> {
    // With no base, a material that has a built-in's name adjusts that one.
    let unstated = || earlier.find(name).unwrap_or_else(|_| earlier.default.clone());
    let mut material = table.maybe("base", |base| named(base, earlier))?.unwrap_or_else(unstated);
    material.name = name.into();
    let shares = |key| table.maybe(key, |field| field.bands(0.0..=1.0));
    material.absorption = shares("absorption")?.unwrap_or(material.absorption);
    material.scattering = shares("scattering")?.unwrap_or(material.scattering);
    match table.maybe("transmission_loss", |field| field.bands(0.0..=f64::INFINITY))? {
        Some(loss) => material = material.with_transmission_loss(loss),
        // What the user stated outranks what was inherited, and no more can pass than isn't reflected.
        None => material.transmission = Energy::from_fn(|b| material.transmission[b].min(material.absorption[b])),
    }
    Ok(material)
}
