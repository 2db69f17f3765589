//! `nextroom ir`.

use std::path::PathBuf;

use clap::Args;
use glam::{DVec3, Quat};
use nextroom::drive::{Crowd, impulse_responses};
use nextroom::output::WavWriter;
use nextroom::render::{Layout, Settings};
use nextroom::simulation::MOST_SOURCES;
use nextroom::snapshot::SourceId;
use nextroom::units::SAMPLE_RATE;

use super::Outcome;
use super::options::{Reading, Tracing, distinct, point, positive};

#[derive(Args)]
pub struct Ir {
    /// A mesh (OBJ, glTF, GLB) or a scene file
    level: PathBuf,
    /// In metres. It faces -Z, with +Y up
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    listener: DVec3,
    /// Give it once for each source. Each gets its own channels
    #[arg(long = "source", required = true, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    sources: Vec<DVec3>,
    /// The WAV file to write: 48 kHz float, from the moment of emission, with amplitude 1 at 1 m
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The responses' length
    #[arg(long, default_value = "2", value_parser = positive)]
    seconds: f64,
    /// Four channels for each source (AmbiX W, Y, Z, X), in place of an omnidirectional microphone's one
    #[arg(long)]
    ambisonic: bool,
    /// Ordinary updates to run before measuring
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    updates: u32,
    /// More sources, which move within 40 m and share every budget, but aren't in the file
    #[arg(long, default_value_t = 0)]
    crowd: usize,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    reading: Reading,
}

impl Ir {
    pub fn run(self) -> Outcome {
        let layout = if self.ambisonic { Layout::Ambix1 } else { Layout::Omni };
        let (each, frames) = (layout.channels(), (self.seconds * f64::from(SAMPLE_RATE)).ceil());
        if self.crowd.saturating_add(self.sources.len()) > MOST_SOURCES {
            return Err(format!("--source and --crowd may come to at most {MOST_SOURCES} sources").into());
        }
        distinct(&self.level, &self.output)?;
        let scene = self.reading.load(&self.level)?;
        let mut file = WavWriter::create(&self.output, each * self.sources.len())?;
        file.check_room(frames as u64).map_err(|error| format!("--seconds: {error}"))?;
        let mut simulation = self.tracing.simulation(scene.level)?;

        simulation.set_listener(self.listener, Quat::IDENTITY).map_err(|error| format!("--listener: {error}"))?;
        for (id, &place) in (0..).zip(&self.sources) {
            simulation.set_source(SourceId(id), place).map_err(|error| format!("--source: {error}"))?;
        }
        let mut crowd = Crowd::new(simulation.acoustics(), self.listener, self.crowd);
        for _ in 0..self.updates {
            for (id, walker) in (self.sources.len() as u32..).zip(&mut crowd.0) {
                simulation.set_source(SourceId(id), walker.step(simulation.acoustics()))?;
            }
            simulation.update();
        }

        let measured = &simulation.snapshot().sources[..self.sources.len()];
        let responses =
            impulse_responses(measured, Quat::IDENTITY, &Settings { layout, ..Settings::default() }, frames as usize)?;
        let mut frame = Vec::new();
        for at in 0..frames as usize {
            frame.clear();
            frame.extend(responses.iter().flat_map(|response| &response[at * each..][..each]));
            file.write(&frame)?;
        }
        Ok(file.finish()?)
    }
}
