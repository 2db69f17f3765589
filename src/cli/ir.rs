//! `nextroom ir`.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use clap::builder::ArgPredicate;
use glam::{DVec3, Quat};
use nextroom::drive::{Crowd, impulse_responses};
use nextroom::measure::{Echogram, Figures, Panel, Unmeasurable, plot_decays};
use nextroom::output::WavWriter;
use nextroom::render::{Layout, Settings};
use nextroom::simulation::MOST_SOURCES;
use nextroom::snapshot::SourceId;
use nextroom::units::{BAND_CENTRES, SAMPLE_RATE};
use rayon::prelude::*;

use super::Outcome;
use super::options::{Listening, Reading, Tracing, check_listener, check_outputs, picture, point, positive, wav};

/// More panels than this would make a picture that nobody can read.
const MOST_PLOTTED: usize = 64;

#[derive(Args)]
#[command(mut_arg("layout", |layout| layout.default_value("omni").default_value_if("hrtf", ArgPredicate::IsPresent, "binaural")))]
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
    #[arg(short, long, value_name = "FILE", value_parser = wav)]
    output: PathBuf,
    /// The responses' length
    #[arg(long, default_value = "2", value_parser = positive)]
    seconds: f64,
    /// Four channels for each source (AmbiX W, Y, Z, X), in place of an omnidirectional microphone's one
    #[arg(long, conflicts_with_all = ["layout", "hrtf"])]
    ambisonic: bool,
    #[command(flatten)]
    listening: Listening,
    /// Draws each source's decay, as .png or .svg
    #[arg(long, value_name = "FILE", value_parser = picture)]
    plot: Option<PathBuf>,
    /// Prints the figures as JSON on one line, with null for those that can't be measured
    #[arg(long)]
    json: bool,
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
        let mut settings = self.listening.settings()?;
        if self.ambisonic {
            settings.layout = Layout::Ambix1;
        }
        let (each, frames) = (settings.layout.channels(), (self.seconds * f64::from(SAMPLE_RATE)).ceil());
        if self.crowd.saturating_add(self.sources.len()) > MOST_SOURCES {
            return Err(format!("--source and --crowd may come to at most {MOST_SOURCES} sources").into());
        }
        if self.plot.is_some() && self.sources.len() > MOST_PLOTTED {
            return Err(format!("--plot draws at most {MOST_PLOTTED} sources").into());
        }
        let scene = self.reading.load(&self.level)?;
        check_outputs(&scene, self.plot.iter().chain([&self.output]))?;
        check_listener(&scene.level, self.listener);
        let mut file = match self.sources.len() {
            1 => WavWriter::for_layout(&self.output, settings.layout),
            count => WavWriter::create(&self.output, each * count),
        }?;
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
        let render = |settings: &Settings| impulse_responses(measured, Quat::IDENTITY, settings, frames as usize);
        let responses = render(&settings)?;
        let mut frame = Vec::new();
        for at in 0..frames as usize {
            frame.clear();
            frame.extend(responses.iter().flat_map(|response| &response[at * each..][..each]));
            file.write(&frame)?;
        }

        // ISO 3382 is for an omnidirectional microphone, which is also AmbiX's first channel.
        let (omni, stride) = match settings.layout {
            Layout::Omni | Layout::Ambix1 | Layout::Ambix2 | Layout::Ambix3 => (responses, each),
            _ => (render(&Settings { layout: Layout::Omni, ..settings })?, 1),
        };
        let echograms: Vec<_> =
            omni.into_par_iter().map(|response| Echogram::of_response(response.into_iter().step_by(stride))).collect();
        if let Some(path) = &self.plot {
            let panel = |(rendered, &place)| Panel { title: title(place), rendered, brute_force: None };
            plot_decays(&echograms.iter().zip(&self.sources).map(panel).collect::<Vec<_>>(), path)?;
        }
        file.finish()?;
        self.print(&echograms.par_iter().map(Figures::of).collect::<Vec<_>>())
    }

    fn print(&self, figures: &[Figures]) -> Outcome {
        let (sources, mut text) = (self.sources.iter().zip(figures), String::new());
        if self.json {
            let sources: Vec<_> =
                sources.map(|(place, figures)| serde_json::json!({ "position": place, "rendered": figures })).collect();
            writeln!(text, "{}", serde_json::json!({ "bands_hz": BAND_CENTRES, "sources": sources }))?;
        } else {
            sources.into_iter().try_for_each(|(&place, figures)| writeln!(text, "{}\n{figures}", title(place)))?;
            Unmeasurable::write_key(&mut text, figures.iter().flat_map(Figures::reasons))?;
        }
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}

/// What a source is called above its table or its plot.
pub fn title(DVec3 { x, y, z }: DVec3) -> String {
    format!("Source at {x:.2},{y:.2},{z:.2}")
}
