//! The built-in materials, in octave bands from 125 Hz to 8 kHz.
//!
//! Measured absorption and scattering are from Vorländer, *Auralization*, as pyroomacoustics (MIT) tabulates them.
//! Transmission loss is from Bies, Hansen and Howard, *Engineering Noise Control*, and the ASHRAE Handbook (2019).
//! Where a table stops at 4 kHz, its last value is repeated. `docs/materials.md` gives the source of each row.

use crate::scene::level::Material;
use crate::units::BANDS;

type Bands = [f32; BANDS];

pub(super) struct Entry {
    pub name: &'static str,
    absorption: Bands,
    scattering: Bands,
    /// Decibels, for the wall or floor that such a surface is usually part of.
    transmission_loss: Bands,
}

impl Entry {
    pub fn material(&self) -> Material {
        let Self { name, absorption, scattering, transmission_loss } = *self;
        let opaque = Material { name: name.into(), absorption, scattering, transmission: Default::default() };
        opaque.with_transmission_loss(transmission_loss)
    }
}

pub(super) fn find(name: &str) -> Option<Material> {
    LIBRARY.iter().find(|entry| entry.name.eq_ignore_ascii_case(name)).map(Entry::material)
}

/// For names that are written in this crate.
pub(super) fn built_in(name: &str) -> Material {
    find(name).expect("the tests look up every name in the code")
}

const fn entry(name: &'static str, absorption: Bands, scattering: Bands, transmission_loss: Bands) -> Entry {
    Entry { name, absorption, scattering, transmission_loss }
}

// Scattering.
/// Glass, tiles, polished stone (estimate).
const SMOOTH: Bands = [0.05, 0.05, 0.05, 0.08, 0.10, 0.10, 0.10];
/// A wall or floor with the usual small details (estimate).
const PLAIN: Bands = [0.10, 0.10, 0.12, 0.15, 0.20, 0.25, 0.30];
/// Centimetres of relief (estimate).
const ROUGH: Bands = [0.10, 0.15, 0.20, 0.30, 0.40, 0.50, 0.60];
/// Decimetres of relief (estimate).
const RUGGED: Bands = [0.30, 0.40, 0.50, 0.60, 0.70, 0.80, 0.80];
/// Rows of tables and chairs (Vorländer).
const CLUTTERED: Bands = [0.20, 0.30, 0.40, 0.50, 0.50, 0.60, 0.60];
/// A theatre audience (Vorländer).
const SEATED: Bands = [0.30, 0.50, 0.60, 0.60, 0.70, 0.70, 0.70];
/// A quadratic-residue diffuser (Vorländer).
const DIFFUSING: Bands = [0.06, 0.15, 0.45, 0.95, 0.88, 0.91, 0.91];

// Transmission loss.
const OPAQUE: Bands = [f32::INFINITY; BANDS];
/// Hollow-core flush door with normal cracks, 43 mm (Bies).
const HOLLOW_DOOR: Bands = [12.0, 13.0, 14.0, 16.0, 18.0, 24.0, 26.0];
/// Solid hardwood door with normal cracks, 43 mm (Bies).
const SOLID_DOOR: Bands = [17.0, 21.0, 26.0, 29.0, 31.0, 34.0, 32.0];
/// Two-skin metal door, 35 mm (Bies).
const METAL_DOOR: Bands = [26.0, 26.0, 28.0, 32.0, 32.0, 40.0, 40.0];
/// Sealed steel acoustic door, 100 mm (Bies).
const ACOUSTIC_DOOR: Bands = [36.0, 39.0, 44.0, 49.0, 54.0, 57.0, 60.0];
/// Single pane in heavy frame, 4 mm (Bies).
const THIN_PANE: Bands = [20.0, 22.0, 28.0, 34.0, 29.0, 28.0, 28.0];
/// Single pane in heavy frame, 8 mm (Bies).
const THICK_PANE: Bands = [18.0, 25.0, 31.0, 32.0, 28.0, 36.0, 39.0];
/// Two 6 mm panes with 100 mm cavity, 112 mm (Bies).
const DOUBLE_PANE: Bands = [28.0, 30.0, 38.0, 45.0, 45.0, 53.0, 50.0];
/// Brick plastered both sides, 125 mm (Bies).
const BRICK_WALL: Bands = [36.0, 37.0, 40.0, 46.0, 54.0, 57.0, 59.0];
/// Brick plastered both sides, 255 mm (Bies).
const THICK_BRICK_WALL: Bands = [41.0, 45.0, 48.0, 56.0, 65.0, 69.0, 72.0];
/// Concrete masonry unit, 200 mm (ASHRAE).
const BLOCK_WALL: Bands = [35.0, 41.0, 44.0, 50.0, 57.0, 64.0, 64.0];
/// Reinforced concrete, 100 mm (Bies).
const CONCRETE_SLAB: Bands = [37.0, 36.0, 45.0, 52.0, 59.0, 62.0, 63.0];
/// Reinforced concrete, 200 mm (Bies).
const THICK_CONCRETE: Bands = [42.0, 41.0, 50.0, 57.0, 60.0, 65.0, 70.0];
/// 16 mm gypsum board both sides of 92 mm metal studs with glass fibre (ASHRAE).
const FILLED_STUD_WALL: Bands = [23.0, 44.0, 58.0, 64.0, 52.0, 53.0, 53.0];
/// Plasterboard on wood frame, 9 mm (Bies).
const PLASTERBOARD_SHEET: Bands = [15.0, 20.0, 24.0, 29.0, 32.0, 35.0, 38.0];
/// Plywood on wood frame, 6 mm (Bies).
const PLYWOOD_SHEET: Bands = [9.0, 13.0, 16.0, 21.0, 27.0, 29.0, 33.0];
/// Hardwood panel, 50 mm (Bies).
const HARDWOOD_PANEL: Bands = [19.0, 23.0, 25.0, 30.0, 37.0, 42.0, 46.0];
/// Galvanised steel sheet, 1.2 mm (Bies).
const STEEL_SHEET: Bands = [13.0, 20.0, 24.0, 29.0, 33.0, 39.0, 44.0];
/// Steel plate, 6 mm (Bies).
const STEEL_PLATE: Bands = [27.0, 35.0, 41.0, 39.0, 39.0, 46.0, 46.0];
/// Floorboards with 12 mm plasterboard ceiling, 235 mm (Bies).
const TIMBER_FLOOR: Bands = [18.0, 25.0, 37.0, 39.0, 45.0, 45.0, 48.0];
/// Heavy cloth (estimate).
const HEAVY_CLOTH: Bands = [2.0, 3.0, 4.0, 6.0, 8.0, 10.0, 12.0];
/// A layer of leaves (estimate).
const LEAVES: Bands = [1.0, 1.0, 1.0, 2.0, 2.0, 3.0, 4.0];
/// Bars or mesh, four fifths open (estimate).
const BARS: Bands = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];

pub(super) const LIBRARY: &[Entry] = &[
    // Measured absorption.
    entry("brick", [0.03, 0.03, 0.03, 0.04, 0.05, 0.07, 0.07], ROUGH, BRICK_WALL),
    entry("brick_painted", [0.01, 0.01, 0.02, 0.02, 0.02, 0.02, 0.02], PLAIN, BRICK_WALL),
    entry("brick_deep_joints", [0.08, 0.09, 0.12, 0.16, 0.22, 0.24, 0.24], ROUGH, THICK_BRICK_WALL),
    entry("concrete", [0.02, 0.03, 0.03, 0.03, 0.04, 0.07, 0.07], PLAIN, THICK_CONCRETE),
    entry("concrete_smooth", [0.01, 0.01, 0.02, 0.02, 0.02, 0.05, 0.05], SMOOTH, THICK_CONCRETE),
    entry("concrete_floor", [0.01, 0.03, 0.05, 0.02, 0.02, 0.02, 0.02], PLAIN, THICK_CONCRETE),
    entry("plaster", [0.02, 0.02, 0.03, 0.03, 0.04, 0.05, 0.05], PLAIN, BRICK_WALL),
    entry("lime_wash", [0.02, 0.03, 0.04, 0.05, 0.04, 0.03, 0.02], PLAIN, BLOCK_WALL),
    entry("stone", [0.02, 0.02, 0.03, 0.04, 0.05, 0.05, 0.05], ROUGH, THICK_BRICK_WALL),
    entry("marble", [0.01, 0.01, 0.01, 0.02, 0.02, 0.02, 0.02], SMOOTH, THICK_CONCRETE),
    entry("ceramic_tile", [0.01, 0.01, 0.01, 0.02, 0.02, 0.02, 0.02], SMOOTH, BRICK_WALL),
    entry("plasterboard", [0.15, 0.10, 0.06, 0.04, 0.04, 0.05, 0.05], PLAIN, FILLED_STUD_WALL),
    entry("plasterboard_ceiling", [0.20, 0.15, 0.10, 0.08, 0.04, 0.02, 0.02], PLAIN, PLASTERBOARD_SHEET),
    entry("glass", [0.08, 0.04, 0.03, 0.03, 0.02, 0.02, 0.02], SMOOTH, THIN_PANE),
    entry("window", [0.10, 0.05, 0.04, 0.03, 0.03, 0.03, 0.03], SMOOTH, THICK_PANE),
    entry("double_glazing", [0.15, 0.05, 0.03, 0.03, 0.02, 0.02, 0.02], SMOOTH, DOUBLE_PANE),
    entry("wood", [0.18, 0.12, 0.10, 0.09, 0.08, 0.07, 0.07], PLAIN, HARDWOOD_PANEL),
    entry("wood_panelling", [0.27, 0.23, 0.22, 0.15, 0.10, 0.07, 0.06], PLAIN, BRICK_WALL),
    entry("wood_floor", [0.10, 0.07, 0.06, 0.06, 0.06, 0.06, 0.06], PLAIN, TIMBER_FLOOR),
    entry("plywood", [0.42, 0.21, 0.10, 0.08, 0.06, 0.06, 0.06], PLAIN, PLYWOOD_SHEET),
    entry("door_solid", [0.14, 0.10, 0.06, 0.08, 0.10, 0.10, 0.10], PLAIN, SOLID_DOOR),
    entry("linoleum", [0.02, 0.03, 0.03, 0.03, 0.03, 0.02, 0.02], SMOOTH, CONCRETE_SLAB),
    entry("carpet", [0.03, 0.09, 0.25, 0.31, 0.33, 0.44, 0.44], PLAIN, CONCRETE_SLAB),
    entry("carpet_thin", [0.02, 0.04, 0.08, 0.20, 0.35, 0.40, 0.40], PLAIN, CONCRETE_SLAB),
    entry("carpet_thick", [0.08, 0.24, 0.57, 0.69, 0.71, 0.73, 0.73], PLAIN, CONCRETE_SLAB),
    entry("fabric", [0.03, 0.12, 0.15, 0.27, 0.37, 0.42, 0.42], PLAIN, BRICK_WALL),
    entry("curtained_wall", [0.30, 0.45, 0.65, 0.56, 0.59, 0.71, 0.71], ROUGH, BRICK_WALL),
    entry("blinds", [0.03, 0.09, 0.24, 0.46, 0.79, 0.76, 0.76], ROUGH, THICK_PANE),
    entry("upholstery", [0.44, 0.60, 0.77, 0.89, 0.82, 0.70, 0.70], SEATED, HARDWOOD_PANEL),
    entry("leather", [0.40, 0.50, 0.58, 0.61, 0.58, 0.50, 0.50], SEATED, HARDWOOD_PANEL),
    entry("furniture", [0.05, 0.08, 0.10, 0.12, 0.12, 0.12, 0.12], CLUTTERED, HARDWOOD_PANEL),
    entry("audience", [0.16, 0.29, 0.55, 0.80, 0.92, 0.90, 0.90], SEATED, CONCRETE_SLAB),
    entry("acoustic_panel", [0.21, 0.66, 1.00, 1.00, 0.97, 0.98, 0.98], PLAIN, FILLED_STUD_WALL),
    entry("acoustic_plaster", [0.17, 0.36, 0.66, 0.65, 0.62, 0.68, 0.68], PLAIN, BRICK_WALL),
    entry("ceiling_tile", [0.49, 0.53, 0.53, 0.75, 0.92, 0.99, 0.99], PLAIN, CONCRETE_SLAB),
    entry("mineral_wool", [0.22, 0.60, 0.92, 0.90, 0.88, 0.88, 0.88], PLAIN, FILLED_STUD_WALL),
    entry("foam", [0.12, 0.33, 0.83, 0.97, 0.98, 0.95, 0.95], ROUGH, FILLED_STUD_WALL),
    // Estimated absorption.
    entry("default", [0.10, 0.14, 0.18, 0.20, 0.20, 0.18, 0.18], CLUTTERED, BRICK_WALL),
    entry("open", [1.00, 1.00, 1.00, 1.00, 1.00, 1.00, 1.00], SMOOTH, OPAQUE),
    entry("door_hollow", [0.30, 0.20, 0.15, 0.10, 0.08, 0.07, 0.07], PLAIN, HOLLOW_DOOR),
    entry("door_metal", [0.10, 0.07, 0.05, 0.04, 0.04, 0.03, 0.03], SMOOTH, METAL_DOOR),
    entry("door_acoustic", [0.08, 0.06, 0.05, 0.05, 0.05, 0.05, 0.05], SMOOTH, ACOUSTIC_DOOR),
    entry("metal", [0.05, 0.04, 0.03, 0.03, 0.03, 0.03, 0.03], PLAIN, STEEL_PLATE),
    entry("metal_sheet", [0.15, 0.10, 0.08, 0.06, 0.05, 0.05, 0.05], ROUGH, STEEL_SHEET),
    entry("grating", [0.80, 0.80, 0.80, 0.80, 0.80, 0.80, 0.80], RUGGED, BARS),
    entry("plastic", [0.15, 0.10, 0.06, 0.04, 0.04, 0.04, 0.04], SMOOTH, PLYWOOD_SHEET),
    entry("curtain", [0.65, 0.60, 0.65, 0.60, 0.60, 0.70, 0.70], ROUGH, HEAVY_CLOTH),
    entry("bookshelf", [0.20, 0.25, 0.30, 0.35, 0.40, 0.40, 0.40], RUGGED, HARDWOOD_PANEL),
    entry("diffuser", [0.15, 0.20, 0.25, 0.20, 0.20, 0.20, 0.20], DIFFUSING, BRICK_WALL),
    entry("rock", [0.03, 0.04, 0.05, 0.06, 0.07, 0.09, 0.10], RUGGED, OPAQUE),
    entry("asphalt", [0.02, 0.03, 0.03, 0.04, 0.05, 0.06, 0.06], PLAIN, OPAQUE),
    entry("soil", [0.15, 0.25, 0.35, 0.45, 0.50, 0.55, 0.55], ROUGH, OPAQUE),
    entry("grass", [0.10, 0.25, 0.50, 0.65, 0.75, 0.80, 0.80], ROUGH, OPAQUE),
    entry("gravel", [0.20, 0.45, 0.60, 0.70, 0.75, 0.80, 0.80], ROUGH, OPAQUE),
    entry("sand", [0.15, 0.30, 0.40, 0.50, 0.55, 0.70, 0.70], PLAIN, OPAQUE),
    entry("snow", [0.45, 0.70, 0.85, 0.90, 0.95, 0.95, 0.95], PLAIN, OPAQUE),
    entry("ice", [0.01, 0.01, 0.01, 0.02, 0.02, 0.02, 0.02], SMOOTH, OPAQUE),
    entry("water", [0.01, 0.01, 0.01, 0.01, 0.02, 0.02, 0.02], SMOOTH, OPAQUE),
    entry("foliage", [0.82, 0.83, 0.85, 0.80, 0.80, 0.75, 0.70], RUGGED, LEAVES),
];
