//! `nextroom inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use nextroom::cells::Cells;
use nextroom::geometry::Bvh;

use super::Outcome;
use super::options::Reading;

#[derive(Args)]
pub struct Inspect {
    /// A mesh (OBJ, glTF, GLB) or a scene file
    level: PathBuf,
    /// Prints JSON on one line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self) -> Outcome {
        let level = self.reading.load(&self.level)?.level;
        let (cells, bounds) = (Cells::find(&level, &Bvh::new(&level.triangles)), level.bounds());
        let place = |centre| serde_json::json!({ "centre": level.to_world(centre) });
        let report = serde_json::json!({
            "bounds": { "min": level.to_world(bounds.min), "max": level.to_world(bounds.max) },
            "cells": cells.cells.iter().map(|cell| place(cell.centre)).collect::<Vec<_>>(),
            "portals": cells.portals.iter().map(|portal| place(portal.centre)).collect::<Vec<_>>(),
        });
        Ok(if self.json { writeln!(io::stdout(), "{report}") } else { writeln!(io::stdout(), "{report:#}") }?)
    }
}
