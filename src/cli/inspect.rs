//! `nextroom inspect`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::Args;
use nextroom::cells::Cells;
use nextroom::geometry::Bvh;
use nextroom::inspect::Inspection;
use nextroom::scene::Scene;

use super::Outcome;
use super::options::{Reading, check_outputs};

#[derive(Args)]
pub struct Inspect {
    /// A mesh (OBJ, glTF, GLB) or a scene file
    level: PathBuf,
    /// Prints JSON on one line
    #[arg(long)]
    json: bool,
    /// Prints every row of long tables
    #[arg(long)]
    all: bool,
    /// Draws a plan of each storey, as .png or .svg
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Exports cells, portals and leaks to lay over the level, as .glb or .gltf
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Multiplies the rays that look for leaks; more find finer cracks in larger levels
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=1000))]
    effort: u16,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self) -> Outcome {
        // The report has the hints, so they aren't logged as well.
        let scene = Scene::load(&self.level, &self.reading.options())?;
        check_outputs(&scene, self.plan.iter().chain(&self.export))?;
        let bvh = Bvh::new(&scene.level.triangles);
        let cells = Cells::find(&scene.level, &bvh);
        let inspection = Inspection::new(&scene, &bvh, &cells, self.effort);
        self.plan.iter().try_for_each(|path| inspection.save_plan(path))?;
        self.export.iter().try_for_each(|path| inspection.save_overlay(path))?;
        let (report, mut out) = (inspection.report(), BufWriter::new(io::stdout().lock()));
        match (self.json, self.all) {
            (true, _) => writeln!(out, "{}", serde_json::to_string(&report)?)?,
            (false, true) => write!(out, "{report:#}")?,
            (false, false) => write!(out, "{report}")?,
        }
        Ok(out.flush()?)
    }
}
