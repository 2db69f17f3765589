//! Shows a designer what was found in a level: a report, a plan, and an overlay for a modelling program.

mod overlay;
mod plan;
mod report;
pub(crate) mod storeys;
mod survey;
mod text;

pub use report::{BlockRow, CellRow, LeakRow, MaterialRow, NameRow, PortalRow, Report, WorldBounds};

use std::path::Path;

use crate::cells::Cells;
use crate::geometry::Bvh;
use crate::save::{SaveError, save_as};
use crate::scene::Scene;
pub(crate) use survey::Survey;

/// A level whose cells have been surveyed with rays, for their decay times and leaks.
pub struct Inspection<'a> {
    scene: &'a Scene,
    bvh: &'a Bvh,
    cells: &'a Cells,
    survey: Survey,
}

impl<'a> Inspection<'a> {
    /// `bvh` and `cells` are those of the scene's level. `effort` multiplies the rays, from 1 up: more find finer
    /// cracks in larger levels.
    pub fn new(scene: &'a Scene, bvh: &'a Bvh, cells: &'a Cells, effort: u16) -> Self {
        Self { scene, bvh, cells, survey: Survey::new(&scene.level, bvh, cells, effort) }
    }

    /// Everything found, in the game's coordinates. It displays as text and serialises as JSON.
    pub fn report(&self) -> Report {
        Report::new(self)
    }

    /// Draws each storey, as PNG or SVG by the extension.
    pub fn save_plan(&self, path: &Path) -> Result<(), SaveError> {
        plan::draw(self).save(path)
    }

    /// Exports cells as boxes and portals as polygons, as `.glb` or as one self-contained `.gltf`.
    pub fn save_overlay(&self, path: &Path) -> Result<(), SaveError> {
        save_as(path, ["glb", "gltf"], |format| overlay::export(&self.report(), format == "glb"))
    }
}
