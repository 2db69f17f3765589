//! `nextroom demo` and `nextroom render`: a script, to the sound card or to a file.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use nextroom::drive::{Performance, UPDATE_FRAMES};
use nextroom::output::{Live, LiveSettings, OutputError, WavWriter};
use nextroom::render::{self, Settings};
use nextroom::scene::Scene;
use nextroom::simulation::UPDATE_RATE;
use nextroom::units::SAMPLE_RATE;

use super::Outcome;
use super::options::{Listening, Reading, Tracing, check_listener, check_outputs, positive, wav};

#[derive(Args)]
pub struct Demo {
    /// Writes this WAV file, and doesn't play
    #[arg(short, long, value_name = "FILE", value_parser = wav)]
    output: Option<PathBuf>,
    #[command(flatten)]
    playing: Playing,
}

#[derive(Args)]
pub struct Render {
    /// A scene file with a listener and sources
    scene: PathBuf,
    /// The WAV file to write: 48 kHz float
    #[arg(short, long, value_name = "FILE", value_parser = wav)]
    output: PathBuf,
    #[command(flatten)]
    playing: Playing,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
struct Playing {
    /// Stops after this long, if the scene is longer
    #[arg(long, value_parser = positive)]
    seconds: Option<f64>,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    listening: Listening,
}

impl Demo {
    pub fn run(self) -> Outcome {
        let (scene, settings) = (Scene::demo(), self.playing.listening.settings()?);
        if let Some(output) = &self.output {
            return self.playing.to_file(scene, &settings, output);
        }
        let (mixer, renderer) = render::new(&settings);
        let live = match Live::start(renderer, &LiveSettings::default()) {
            Err(error @ OutputError::NoSoundCard(_)) => {
                let output = unused_name();
                tracing::warn!("{error}; writing {} instead", output.display());
                return self.playing.to_file(scene, &settings, &output);
            }
            started => started?,
        };
        let mut performance = Performance::new(&scene, self.playing.tracing.simulation(scene.level.clone())?, mixer)?;
        tracing::info!("playing to {}", live.description());
        let (progress, start) = (progress(self.playing.frames(scene.script.duration))?, Instant::now());
        for update in 0..self.playing.frames(scene.script.duration).div_ceil(UPDATE_FRAMES) {
            let time = update as f64 / f64::from(UPDATE_RATE);
            // After a stall, the updates that are overdue are left out.
            let Some(early) = Duration::from_secs_f64(time + 0.5 / f64::from(UPDATE_RATE)).checked_sub(start.elapsed())
            else {
                continue;
            };
            std::thread::sleep(early);
            performance.update(time, false)?;
            progress.set_position((update * UPDATE_FRAMES) as u64);
        }
        progress.finish_and_clear();
        tracing::info!("underruns: {}", live.statistics().underruns);
        live.stop()?;
        Ok(())
    }
}

impl Render {
    pub fn run(self) -> Outcome {
        let (scene, settings) = (self.reading.load(&self.scene)?, self.playing.listening.settings()?);
        check_outputs(&scene, [&self.output])?;
        let Some(listener) = scene.script.listener.as_ref().filter(|_| !scene.script.sources.is_empty()) else {
            return Err(format!(
                "{}: to be rendered, it must be a scene file with a [listener] and a [[source]]",
                self.scene.display()
            )
            .into());
        };
        check_listener(&scene.level, listener.position_at(0.0));
        self.playing.to_file(scene, &settings, &self.output)
    }
}

impl Playing {
    fn frames(&self, duration: f64) -> usize {
        (self.seconds.unwrap_or(duration).min(duration) * f64::from(SAMPLE_RATE)).round() as usize
    }

    fn to_file(&self, scene: Scene, settings: &Settings, output: &Path) -> Outcome {
        let (mixer, mut renderer) = render::new(settings);
        let (mut file, frames) = (WavWriter::for_layout(output, settings.layout)?, self.frames(scene.script.duration));
        file.check_room(frames as u64)?;
        let mut performance = Performance::new(&scene, self.tracing.simulation(scene.level.clone())?, mixer)?;
        let (progress, mut samples) = (progress(frames)?, Vec::new());
        for start in (0..frames).step_by(UPDATE_FRAMES) {
            performance.update(start as f64 / f64::from(SAMPLE_RATE), true)?;
            samples.resize(UPDATE_FRAMES.min(frames - start) * renderer.channels(), 0.0);
            renderer.process(&mut samples);
            file.write(&samples)?;
            progress.set_position(start as u64);
        }
        progress.finish_and_clear();
        file.finish()?;
        tracing::info!("wrote {}", std::path::absolute(output)?.display());
        Ok(())
    }
}

pub fn progress(frames: usize) -> Outcome<ProgressBar> {
    Ok(ProgressBar::new(frames as u64)
        .with_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left")?))
}

/// A name in the working directory that replaces nothing.
fn unused_name() -> PathBuf {
    let mut name = PathBuf::from("nextroom-demo.wav");
    for number in 2.. {
        if !name.exists() {
            break;
        }
        name = format!("nextroom-demo-{number}.wav").into();
    }
    name
}
