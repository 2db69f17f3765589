//! `nextroom bench`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use glam::DVec3;
use nextroom::drive::bench::{Rate, Run, backend_name, export, measure, peak_memory_mb, plot_runs};
use nextroom::drive::busiest_place;
use nextroom::scene::Scene;
use nextroom::simulation::{Acoustics, MOST_SOURCES, Simulation};
use nextroom::trace::{Backend, RayKind, Tracer};
use rayon::ThreadPoolBuilder;
use serde::Serialize;

use super::Outcome;
use super::options::{Reading, Working, check_listener, check_outputs, picture, point};

/// Timed updates in a run: two seconds of play...
const UPDATES: u32 = 120;
/// ...or, on an adapter that runs in software and is several times slower, a third of a second.
const SOFTWARE_UPDATES: u32 = 20;
/// Of the JSON.
const VERSION: u32 = 1;

#[derive(Args)]
pub struct Bench {
    /// A mesh or a scene file [default: the demo's]
    level: Option<PathBuf>,
    /// The numbers of moving, playing sources to time
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1,16,64,256,1024,4096")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MOST_SOURCES as i64))]
    sources: Vec<u32>,
    /// Times only this one [default: both]
    #[arg(long, value_enum)]
    backend: Option<Backend>,
    /// Where the listener starts [default: the room with the most doorways]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    listener: Option<DVec3>,
    /// Timed updates in each run [default: 120, or 20 on an adapter that runs in software]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    updates: Option<u32>,
    /// CPU threads for the updates alone [default: --threads]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    update_threads: Option<u16>,
    /// Prints JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Also draws the runs, as PNG or SVG
    #[arg(long, value_name = "FILE", value_parser = picture)]
    plot: Option<PathBuf>,
    /// Also writes the triangles, the materials and the first 120 timed updates' positions, as JSON
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    working: Working,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    triangles: usize,
    /// Of the updates.
    threads: usize,
    /// The share of the usual work that they did, and the milliseconds that a GPU had for each.
    effort: f32,
    gpu_budget_ms: f32,
    /// To analyse the level, on the first back end.
    ready_seconds: f64,
    ready_peak_memory_mb: Option<f64>,
    kernels: Vec<Kernel>,
    runs: Vec<Run>,
}

/// Ray segments a second on large batches.
#[derive(Serialize)]
struct Kernel {
    backend: &'static str,
    description: String,
    threads: usize,
    /// The listener's rays, which end where they scatter, with a look for the patch there.
    scattering: Rate,
    /// Sources' rays that go from mirror to mirror.
    mirrored: Rate,
}

impl Kernel {
    fn measure(acoustics: &Acoustics, tracer: &mut Tracer, place: DVec3) -> Self {
        let [scattering, mirrored] =
            [RayKind::Listener, RayKind::Echo].map(|kind| Rate::of_rays(acoustics, tracer, place, kind));
        let (backend, description, threads) = (backend_name(tracer), tracer.to_string(), rayon::current_num_threads());
        Self { backend, description, threads, scattering, mirrored }
    }
}

impl Bench {
    pub fn run(mut self) -> Outcome {
        let effort = self.working.effort()?;
        let scene = self.level.as_ref().map_or_else(|| Ok(Scene::demo()), |path| self.reading.load(path))?;
        check_outputs(&scene, self.plot.iter().chain(&self.export))?;
        if self.plot.is_some() && self.plot == self.export {
            return Err("--plot and --export name the same file".into());
        }
        self.listener.into_iter().for_each(|place| check_listener(&scene.level, place));
        self.sources.sort_unstable();
        self.sources.dedup();

        // The CPU path goes first, so that no graphics driver counts toward its memory.
        let mut tracer =
            Tracer::new(self.backend.unwrap_or(Backend::Cpu)).map_err(|error| format!("--backend gpu: {error}"))?;
        let start = Instant::now();
        let mut acoustics = nextroom::bake::acoustics(scene.level, &mut tracer);
        let mut report = Report {
            version: VERSION,
            triangles: acoustics.level.triangles.len(),
            threads: self.update_threads.map_or(rayon::current_num_threads(), usize::from),
            effort: effort.share,
            gpu_budget_ms: effort.gpu_ms,
            ready_seconds: start.elapsed().as_secs_f64(),
            ready_peak_memory_mb: peak_memory_mb(),
            kernels: Vec::new(),
            runs: Vec::new(),
        };
        let place = self.listener.unwrap_or_else(|| busiest_place(&acoustics));
        if let (Some(path), Some(&most)) = (&self.export, self.sources.last()) {
            export(path, &acoustics, place, most as usize, self.updates.unwrap_or(UPDATES).min(UPDATES) as usize)?;
        }
        acoustics = self.time(acoustics, tracer, place, &mut report)?;
        if self.backend.is_none() {
            match Tracer::new(Backend::Gpu) {
                Ok(tracer) => drop(self.time(acoustics, tracer, place, &mut report)?),
                Err(error) => tracing::warn!("the GPU path is left out: {error}"),
            }
        }
        report.runs.sort_by_key(|run| run.sources);

        let out = &mut io::stdout().lock();
        if self.json { writeln!(out, "{}", serde_json::to_string(&report)?) } else { table(&report, out) }?;
        let name = self.level.as_deref().and_then(|path| path.file_name()).unwrap_or("The demo".as_ref());
        let title = format!("{}: {} triangles; threads: {}", name.display(), report.triangles, report.threads);
        Ok(self.plot.iter().try_for_each(|path| plot_runs(&title, &report.runs, path))?)
    }

    /// Adds one back end's figures. The level is handed on, since a simulation doesn't refresh a cache that is shared.
    fn time(&self, mut level: Acoustics, mut tracer: Tracer, place: DVec3, report: &mut Report) -> Outcome<Acoustics> {
        tracing::info!("timing the back end: {tracer}");
        let on_gpu = tracer.backend() == Backend::Gpu;
        if !on_gpu && rayon::current_num_threads() > 1 {
            let alone = ThreadPoolBuilder::new().num_threads(1).build()?;
            report.kernels.push(alone.install(|| Kernel::measure(&level, &mut tracer, place)));
        }
        report.kernels.push(rayon::scope(|_| Kernel::measure(&level, &mut tracer, place)));

        let updates = self.updates.unwrap_or(if on_gpu && !tracer.is_hardware() { SOFTWARE_UPDATES } else { UPDATES });
        // As in the service, updates run on one of the pool's own threads.
        let pool = ThreadPoolBuilder::new().num_threads(report.threads).build()?;
        for &sources in &self.sources {
            tracing::info!("sources: {sources}");
            let mut simulation = Simulation::new(level, tracer.fork());
            simulation.set_effort(self.working.effort()?)?;
            report.runs.push(pool.install(|| measure(&mut simulation, place, sources as usize, updates as usize))?);
            level = simulation.acoustics().clone();
        }
        Ok(level)
    }
}

/// A figure, or a dash if it isn't known.
fn known(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".into(), |value| format!("{value:.decimals$}"))
}

fn table(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let Report { triangles, threads, ready_seconds, effort, gpu_budget_ms, .. } = report;
    let memory = known(report.ready_peak_memory_mb, 0);
    writeln!(out, "{triangles} triangles, ready in {ready_seconds:.2} s and {memory} MB")?;
    writeln!(out, "update threads: {threads}; effort: {effort}; GPU budget: {gpu_budget_ms} ms")?;

    writeln!(out, "\nmillions of ray segments a second\nscattering  mirrored")?;
    for Kernel { description, scattering, mirrored, .. } in &report.kernels {
        writeln!(out, "{:10.1}{:10.1}  {description}", scattering.per_second / 1e6, mirrored.per_second / 1e6)?;
        if let Some((scattering, mirrored)) = scattering.per_gpu_second.zip(mirrored.per_gpu_second) {
            writeln!(
                out,
                "{:10.1}{:10.1}  the same by its timestamps, without transfers",
                scattering / 1e6,
                mirrored / 1e6
            )?;
        }
    }

    writeln!(out, "\n{:13}{:^32}{:9}{:^14}", "", "update, ms", "", "audio load")?;
    writeln!(out, "sources  path  median     p99     CPU     GPU segments   mean    p99  voices    taps  peak MB")?;
    for run in &report.runs {
        let Run { sources, backend, update_ms, cpu_ms, segments, voices_rendered, taps_rendered, .. } = run;
        let (gpu, memory) = (known(run.gpu_ms.map(|time| time.mean), 2), known(run.peak_memory_mb, 0));
        let [mean, p99] = [run.audio_load.mean, run.audio_load.p99].map(|load| 100.0 * load);
        write!(
            out,
            "{sources:7}  {backend:4}{:8.2}{:8.2}{:8.2}{gpu:>8}",
            update_ms.median, update_ms.p99, cpu_ms.mean
        )?;
        write!(out, "{segments:9}{mean:6.0}%{p99:6.0}%{voices_rendered:8}{taps_rendered:8}{memory:>9}")?;
        writeln!(
            out,
            "{}",
            if run.gpu_stalls > 0 { format!("  GPU stalls: {}", run.gpu_stalls) } else { String::new() }
        )?;
    }

    write!(out, "\n{:15}mean by stage, ms\nsources  path", "")?;
    report.runs[0].stage_ms.iter().try_for_each(|(stage, _)| write!(out, "{stage:>8}"))?;
    for run in &report.runs {
        write!(out, "\n{:7}  {:4}", run.sources, run.backend)?;
        run.stage_ms.iter().try_for_each(|(_, time)| write!(out, "{time:8.2}"))?;
    }
    writeln!(out)
}
