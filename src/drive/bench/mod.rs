//! Times updates and audio with a moving listener in a moving, sounding crowd.

mod export;
mod kernel;
mod plot;
mod usage;

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{DVec3, Quat};
use serde::Serialize;

pub use export::export;
pub use kernel::{Rate, rays_from};
pub use plot::plot_runs;
pub use usage::{peak_memory_mb, thread_time};

use super::{Crowd, DriveError, UPDATE_FRAMES, Walker};
use crate::render::{self, BLOCK, Play, Settings};
use crate::simulation::{Acoustics, Simulation, Stage};
use crate::snapshot::SourceId;
use crate::sound::Clip;
use crate::trace::{Backend, Tracer};
use crate::units::SAMPLE_RATE;
use usage::{forget_peak_memory, process_time};

/// Updates that aren't timed, while the sources' first rays are traced and their sound fills the room.
const WARM_UP: usize = 40;

/// How some measurements fall.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    /// Their mean.
    pub mean: f64,
    /// Their median.
    pub median: f64,
    /// Their 99th percentile.
    pub p99: f64,
}

impl Spread {
    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        let at = |share: f64| values.get((values.len() as f64 * share) as usize).copied().unwrap_or(0.0);
        Self { mean: values.iter().sum::<f64>() / values.len().max(1) as f64, median: at(0.5), p99: at(0.99) }
    }
}

/// One number of sources on one back end.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// "gpu" or "cpu": the one in use when the run ended.
    pub backend: &'static str,
    /// How many moved and played.
    pub sources: usize,
    /// A whole update, from placing everything to handing the result to the audio thread.
    pub update_ms: Spread,
    /// The processor time of that, on all threads together.
    pub cpu_ms: Spread,
    /// The time that the GPU was busy in it, by timestamps.
    pub gpu_ms: Option<Spread>,
    /// How often the GPU stalled, and the CPU traced in its place.
    pub gpu_stalls: u64,
    /// The mean of each part of an update, by [`Stage`], and last the fitting of filters for the renderer.
    #[serde(serialize_with = "as_map")]
    pub stage_ms: Vec<(String, f64)>,
    /// The mean in an update.
    pub segments: u64,
    /// The time to render a block over the time that it lasts: 1 is one whole core.
    pub audio_load: Spread,
    /// The same by processor time, which other programs hardly disturb.
    pub audio_cpu_load: Spread,
    /// The values behind `audio_load`, in order.
    pub audio_load_by_block: Vec<f64>,
    /// The sources that sounded in a block: the median.
    pub voices_rendered: usize,
    /// The arrivals that did.
    pub taps_rendered: usize,
    /// The most that the process had resident during the run, in millions of bytes, where the system tells.
    pub peak_memory_mb: Option<f64>,
}

fn as_map<S: serde::Serializer>(pairs: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

/// "gpu" or "cpu", for the back end that is in use.
pub fn backend_name(tracer: &Tracer) -> &'static str {
    if tracer.backend() == Backend::Gpu { "gpu" } else { "cpu" }
}

/// The listener and the crowd round it.
struct Motion {
    listener: Walker,
    crowd: Crowd,
}

impl Motion {
    fn new(acoustics: &Acoustics, place: DVec3, sources: usize) -> Self {
        Self { listener: Walker::new(acoustics, place, 0), crowd: Crowd::new(acoustics, place, sources) }
    }

    /// Moves on by one update, and gives the listener's place and orientation, and the sources' places.
    fn step(&mut self, acoustics: &Acoustics) -> (DVec3, Quat, Vec<DVec3>) {
        let sources = self.crowd.0.iter_mut().map(|walker| walker.step(acoustics)).collect();
        (self.listener.step(acoustics), self.listener.orientation(), sources)
    }
}

/// What is measured of one update, in milliseconds.
struct Timed {
    whole: f64,
    cpu: f64,
    gpu: Option<f64>,
    stages: Vec<f64>,
    segments: u64,
}

/// What is measured of one block.
struct Rendered {
    load: f64,
    cpu_load: f64,
    statistics: render::Statistics,
}

/// Runs `updates` timed updates round a place, rendering their sound in binaural as it goes.
pub fn measure(simulation: &mut Simulation, place: DVec3, sources: usize, updates: usize) -> Result<Run, DriveError> {
    forget_peak_memory();
    let (mut mixer, mut renderer) = render::new(&Settings::default());
    let mut motion = Motion::new(simulation.acoustics(), place, sources);
    let mut random = fastrand::Rng::with_seed(0);
    let noise = Arc::new(Clip::new((0..SAMPLE_RATE).map(|_| 0.1 * (random.f32() - 0.5)).collect()));
    for id in 0..sources as u32 {
        let play = Play { looping: true, offset: random.usize(..SAMPLE_RATE as usize), ..Play::default() };
        mixer.play(SourceId(id), noise.clone(), play)?;
    }

    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let load = |time: Duration| time.as_secs_f64() * f64::from(SAMPLE_RATE) / BLOCK as f64;
    let (mut timed, mut rendered, stalls) = (Vec::new(), Vec::new(), simulation.tracer().stalls());
    let (mut block, mut frames_due) = (vec![0.0; BLOCK * renderer.channels()], 0);
    for update in 0..WARM_UP + updates {
        if update == WARM_UP {
            (timed, rendered) = Default::default();
        }
        let (listener, orientation, places) = motion.step(simulation.acoustics());
        let gpu_start = simulation.tracer().total_gpu_time().unwrap_or_default();
        let (cpu_start, start) = (process_time(), Instant::now());
        simulation.set_listener(listener, orientation)?;
        (0..).zip(places).try_for_each(|(id, place)| simulation.set_source(SourceId(id), place))?;
        let snapshot = simulation.update();
        let simulated = Instant::now();
        mixer.publish(snapshot)?;
        let (whole, fitting, cpu) = (start.elapsed(), simulated.elapsed(), process_time() - cpu_start);
        let statistics = simulation.statistics();
        timed.push(Timed {
            whole: milliseconds(whole),
            cpu: milliseconds(cpu),
            gpu: simulation.tracer().total_gpu_time().map(|total| milliseconds(total.saturating_sub(gpu_start))),
            stages: statistics.times.into_iter().chain([fitting]).map(milliseconds).collect(),
            segments: statistics.segments,
        });

        frames_due += UPDATE_FRAMES;
        while frames_due >= BLOCK {
            let (cpu_start, start) = (thread_time(), Instant::now());
            renderer.process(&mut block);
            let (time, cpu_time) = (start.elapsed(), thread_time() - cpu_start);
            rendered.push(Rendered { load: load(time), cpu_load: load(cpu_time), statistics: mixer.statistics() });
            frames_due -= BLOCK;
        }
    }

    let of_updates = |value: &dyn Fn(&Timed) -> f64| Spread::of(timed.iter().map(value));
    let of_blocks = |value: fn(&Rendered) -> f64| Spread::of(rendered.iter().map(value));
    let names = Stage::ALL.iter().map(|stage| format!("{stage:?}").to_lowercase()).chain(["fit".into()]);
    Ok(Run {
        backend: backend_name(simulation.tracer()),
        sources,
        update_ms: of_updates(&|update| update.whole),
        cpu_ms: of_updates(&|update| update.cpu),
        gpu_ms: timed.iter().map(|update| update.gpu).collect::<Option<Vec<_>>>().map(Spread::of),
        gpu_stalls: simulation.tracer().stalls() - stalls,
        stage_ms: names.enumerate().map(|(at, name)| (name, of_updates(&|update| update.stages[at]).mean)).collect(),
        segments: of_updates(&|update| update.segments as f64).mean as u64,
        audio_load: of_blocks(|block| block.load),
        audio_cpu_load: of_blocks(|block| block.cpu_load),
        audio_load_by_block: rendered.iter().map(|block| (block.load * 1e4).round() / 1e4).collect(),
        voices_rendered: of_blocks(|block| block.statistics.voices as f64).median as usize,
        taps_rendered: of_blocks(|block| block.statistics.taps as f64).median as usize,
        peak_memory_mb: peak_memory_mb(),
    })
}
