//! `nextroom bench`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use glam::DVec3;
use nextroom::drive::{Run, busiest_place, measure, segments_per_second};
use nextroom::scene::Scene;
use nextroom::simulation::{MOST_SOURCES, Simulation};
use nextroom::trace::{Backend, Tracer};
use serde::Serialize;

use super::Outcome;
use super::options::{Reading, point};

#[derive(Args)]
pub struct Bench {
    /// A mesh or a scene file [default: the demo's]
    level: Option<PathBuf>,
    /// The numbers of moving, playing sources to time
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1,16,64,256,1024")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MOST_SOURCES as i64))]
    sources: Vec<u32>,
    /// Times only this one [default: both]
    #[arg(long, value_enum)]
    backend: Option<Backend>,
    /// Where the listener starts [default: the room with the most doorways]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    listener: Option<DVec3>,
    /// Timed updates in each run
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    updates: u32,
    /// Prints JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Default, Serialize)]
struct Report {
    triangles: usize,
    threads: usize,
    backends: Vec<Path>,
    runs: Vec<PathRun>,
}

#[derive(Serialize)]
struct Path {
    backend: &'static str,
    description: String,
    ready_seconds: f64,
    segments_per_second: f64,
}

#[derive(Serialize)]
struct PathRun {
    backend: &'static str,
    #[serde(flatten)]
    run: Run,
}

impl Bench {
    pub fn run(self) -> Outcome {
        let scene = self.level.as_ref().map_or_else(|| Ok(Scene::demo()), |path| self.reading.load(path))?;
        let tracers = match self.backend {
            Some(backend) => vec![Tracer::new(backend).map_err(|error| format!("--backend gpu: {error}"))?],
            None => {
                let gpu =
                    Tracer::new(Backend::Gpu).inspect_err(|error| tracing::warn!("the GPU path is left out: {error}"));
                gpu.into_iter().chain([Tracer::cpu()]).collect()
            }
        };
        let mut report = Report {
            triangles: scene.level.triangles.len(),
            threads: rayon::current_num_threads(),
            ..Report::default()
        };
        for mut tracer in tracers {
            tracing::info!("timing the back end: {tracer}");
            let start = Instant::now();
            let acoustics = nextroom::bake::acoustics(scene.level.clone(), &mut tracer);
            let ready_seconds = start.elapsed().as_secs_f64();
            let place = self.listener.unwrap_or_else(|| busiest_place(&acoustics));
            let segments_per_second = segments_per_second(&acoustics, &mut tracer, place);
            report.backends.push(Path {
                backend: name(&tracer),
                description: tracer.to_string(),
                ready_seconds,
                segments_per_second,
            });
            let mut simulation = Simulation::new(acoustics, tracer);
            for &sources in &self.sources {
                // As in the service, updates run on one of the pool's own threads.
                let run = rayon::scope(|_| measure(&mut simulation, place, sources as usize, self.updates as usize))?;
                report.runs.push(PathRun { backend: name(simulation.tracer()), run });
            }
        }
        let out = &mut io::stdout().lock();
        Ok(if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&report)?)
        } else {
            table(&mut report, out)
        }?)
    }
}

fn name(tracer: &Tracer) -> &'static str {
    if tracer.backend() == Backend::Gpu { "gpu" } else { "cpu" }
}

fn table(report: &mut Report, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{} triangles", report.triangles)?;
    for Path { backend, description, ready_seconds, segments_per_second } in &report.backends {
        let millions = segments_per_second / 1e6;
        writeln!(
            out,
            "{backend}: {description}; ready in {ready_seconds:.2} s; {millions:.1} million ray segments a second"
        )?;
    }
    writeln!(out, "\n{:15}{:^15} {:^56} {:8} {:^13}", "", "update, ms", "mean by stage, ms", "", "audio load")?;
    write!(out, "sources  path  {:>7} {:>7} ", "median", "p99")?;
    report.runs[0].run.stage_ms.iter().try_for_each(|(stage, _)| write!(out, "{stage:>8}"))?;
    writeln!(out, " segments {:>6} {:>6} voices", "mean", "p99")?;
    report.runs.sort_by_key(|row| row.run.sources);
    for PathRun { backend, run } in &report.runs {
        write!(out, "{:7}  {backend:6}{:7.2} {:7.2} ", run.sources, run.update_ms.median, run.update_ms.p99)?;
        run.stage_ms.iter().try_for_each(|(_, time)| write!(out, "{time:8.2}"))?;
        let [mean, p99] = [run.audio_load.mean, run.audio_load.p99].map(|load| 100.0 * load);
        writeln!(out, " {:8} {mean:5.0}% {p99:5.0}% {:6}", run.segments, run.voices_rendered)?;
    }
    Ok(())
}
