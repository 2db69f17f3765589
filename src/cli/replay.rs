//! `nextroom replay`.

use std::path::PathBuf;

use clap::Args;
use nextroom::render::Layout;
use nextroom::save::check_output;
use nextroom::service;
use nextroom::trace::{Backend, Tracer};
use nextroom::units::SAMPLE_RATE;

use super::Outcome;
use super::options::wav;

/// Steps of the progress bar.
const STEPS: usize = 1000;

#[derive(Args)]
pub struct Replay {
    /// What `nextroom serve --record` wrote
    recording: PathBuf,
    /// The WAV file to write
    #[arg(short, long, value_name = "FILE", value_parser = wav)]
    output: PathBuf,
    /// What traces the rays
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// binaural, stereo, quad, 5.1, 7.1, omni, ambix1, ambix2 or ambix3 [default: the recorded run's]
    #[arg(long)]
    layout: Option<Layout>,
}

impl Replay {
    pub fn run(self) -> Outcome {
        let recording = service::Replay::open(&self.recording)?;
        check_output(&self.output, [&self.recording])?;
        let tracer = Tracer::new(self.backend).map_err(|error| format!("--backend gpu: {error}"))?;
        let bar = super::play::progress(STEPS)?;
        let frames = recording
            .render(&self.output, tracer, self.layout, |done| bar.set_position((done * STEPS as f64) as u64))?;
        bar.finish_and_clear();
        tracing::info!("wrote {:.1} s to {}", frames as f64 / f64::from(SAMPLE_RATE), self.output.display());
        Ok(())
    }
}
