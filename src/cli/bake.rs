//! `nextroom bake`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use nextroom::bake;
use nextroom::simulation::Acoustics;
use nextroom::trace::{Backend, Tracer};

use super::Outcome;
use super::options::{Reading, check_outputs};

#[derive(Args)]
#[command(after_help = "It writes LEVEL.bake, which is used whenever LEVEL is read with the same options.")]
pub struct Bake {
    /// A mesh (OBJ, glTF, GLB) or a scene file
    level: PathBuf,
    /// What traces the rays. The bake serves either back end
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    #[command(flatten)]
    reading: Reading,
}

impl Bake {
    pub fn run(self) -> Outcome {
        let (scene, path) = (self.reading.load(&self.level)?, bake::path_for(&self.level));
        check_outputs(&scene, [&path])?;
        let mut tracer = Tracer::new(self.backend).map_err(|error| format!("--backend gpu: {error}"))?;
        let Acoustics { level, cells, cache, .. } = Acoustics::new(scene.level, &mut tracer);
        bake::write(&path, &level, &cells, &cache)?;
        let (megabytes, cells, portals) = (path.metadata()?.len() as f64 / 1e6, cells.cells.len(), cells.portals.len());
        Ok(writeln!(io::stdout(), "{}: {megabytes:.1} MB; cells: {cells}, portals: {portals}", path.display())?)
    }
}
