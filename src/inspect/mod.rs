//! Shows a designer what was found in a level: a report, a plan, and an overlay for a modelling program.

mod canvas;
mod overlay;
mod plan;
mod report;
mod storeys;
mod survey;
mod text;

pub use report::{BlockRow, CellRow, LeakRow, MaterialRow, NameRow, PortalRow, Report, WorldBounds};

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::cells::Cells;
use crate::geometry::Bvh;
use crate::scene::Scene;
use survey::Survey;

/// Why a plan or an overlay wasn't saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// The file's extension names no format that fits.
    #[error("{}: the name must end in .{} or .{}", path.display(), formats[0], formats[1])]
    Format {
        /// As it was given.
        path: PathBuf,
        /// The extensions that would do.
        formats: [&'static str; 2],
    },
    /// The file couldn't be written. One that was there before is unchanged.
    #[error("{}: can't write it: {cause}", path.display())]
    Write {
        /// As it was given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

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
        save(path, ["png", "svg"], |format| match format {
            "png" => plan::draw(self).png(),
            _ => Ok(plan::draw(self).svg().into_bytes()),
        })
    }

    /// Exports cells as boxes and portals as polygons, as `.glb` or as one self-contained `.gltf`.
    pub fn save_overlay(&self, path: &Path) -> Result<(), SaveError> {
        save(path, ["glb", "gltf"], |format| overlay::export(&self.report(), format == "glb"))
    }
}

fn save(
    path: &Path,
    formats: [&'static str; 2],
    encode: impl FnOnce(&str) -> io::Result<Vec<u8>>,
) -> Result<(), SaveError> {
    let format =
        formats.into_iter().find(|format| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(format)));
    let format = format.ok_or_else(|| SaveError::Format { path: path.into(), formats })?;
    let write = || {
        // Through links, so that they stay links.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let mut file = tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
        file.write_all(&encode(format)?)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|cause| SaveError::Write { path: path.into(), cause })
}
