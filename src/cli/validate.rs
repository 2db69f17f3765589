//! `nextroom validate`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use glam::DVec3;
use nextroom::drive::busiest_place;
use nextroom::measure::{Comparison, Panel, Running, plot_decays, spread_sources};
use serde::Serialize;

use super::Outcome;
use super::ir::title;
use super::options::{Reading, Tracing, check_listener, check_outputs, picture, point, positive};

/// The brute force's memory grows with both: at the most of each it takes 330 MB.
const MOST_SOURCES: usize = 64;
const MOST_SECONDS: f64 = 10.0;
/// Metres a second. Much faster, and each update is a jump.
const MOST_SPEED: f64 = 100.0;

#[derive(Args)]
pub struct Validate {
    /// A mesh (OBJ, glTF, GLB) or a scene file
    level: PathBuf,
    /// In metres [default: in the room with the most doorways]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    listener: Option<DVec3>,
    /// Give it once for each source, up to 64 times [default: places from near the listener to far]
    #[arg(long = "source", value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    sources: Vec<DVec3>,
    /// How many places to pick, if no source is given
    #[arg(long, value_name = "N", default_value_t = 12, conflicts_with = "sources", value_parser = clap::value_parser!(u8).range(1..=MOST_SOURCES as i64))]
    places: u8,
    /// The responses' length, up to 10
    #[arg(long, default_value = "2", value_parser = |text: &str| up_to(text, MOST_SECONDS))]
    seconds: f64,
    /// The brute force's rays. More reach quieter places
    #[arg(long, default_value_t = 400_000, value_parser = clap::value_parser!(u64).range(1000..=10_000_000_000))]
    rays: u64,
    /// Ordinary updates to run before measuring
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    updates: u32,
    /// In place of brute force: everything runs at this many metres a second, and levels are compared with the settled ones
    #[arg(long, conflicts_with_all = ["seconds", "rays", "plot"], value_parser = |text: &str| up_to(text, MOST_SPEED))]
    speed: Option<f64>,
    /// Draws each source's decay both ways, as .png or .svg
    #[arg(long, value_name = "FILE", value_parser = picture)]
    plot: Option<PathBuf>,
    /// Prints JSON on one line, with every band of every source
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    reading: Reading,
}

fn up_to(text: &str, most: f64) -> Result<f64, String> {
    positive(text).and_then(|number| if number <= most { Ok(number) } else { Err(format!("the most is {most}")) })
}

impl Validate {
    pub fn run(self) -> Outcome {
        if self.sources.len() > MOST_SOURCES {
            return Err(format!("--source may be given at most {MOST_SOURCES} times").into());
        }
        let mut scene = self.reading.load(&self.level)?;
        check_outputs(&scene, &self.plot)?;
        // Brute force knows only physics.
        scene.level.design = Default::default();
        let mut simulation = self.tracing.simulation(scene.level)?;
        let listener = self.listener.unwrap_or_else(|| busiest_place(simulation.acoustics()));
        check_listener(&simulation.acoustics().level, listener);
        simulation.place(listener, &[]).map_err(|error| format!("--listener: {error}"))?;
        simulation.place(listener, &self.sources).map_err(|error| format!("--source: {error}"))?;
        let sources = match self.sources[..] {
            [] => spread_sources(simulation.acoustics(), listener, self.places.into()),
            _ => self.sources.clone(),
        };
        if self.sources.is_empty() && sources.iter().all(|source| source.distance(listener) < 0.1) {
            return Err(format!("--listener: there is nowhere to stand round {listener:.1}; give --source").into());
        }
        if let Some(speed) = self.speed {
            return self.print(&Running::measure(&mut simulation, listener, &sources, speed as f32, self.updates)?);
        }

        tracing::info!("tracing {} rays by brute force", self.rays);
        let comparison = Comparison { updates: self.updates, seconds: self.seconds as f32, rays: self.rays };
        let validation = comparison.run(&mut simulation, listener, &sources)?;
        let panels = validation.sources.iter().map(|pair| {
            let [rendered, brute_force] = &pair.echograms;
            Panel { title: title(pair.position), rendered, brute_force: Some(brute_force) }
        });
        // Neither is lost if the other fails.
        let plotted = self.plot.iter().try_for_each(|path| plot_decays(&panels.clone().collect::<Vec<_>>(), path));
        self.print(&validation)?;
        Ok(plotted?)
    }

    fn print(&self, report: &(impl Display + Serialize)) -> Outcome {
        let text = if self.json { serde_json::to_string(report)? + "\n" } else { report.to_string() };
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}
