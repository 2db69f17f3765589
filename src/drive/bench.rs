//! Times updates and audio with a moving listener in a moving, sounding crowd.

use std::sync::Arc;
use std::time::Instant;

use glam::DVec3;
use serde::Serialize;

use super::{Crowd, DriveError, UPDATE_FRAMES, Walker};
use crate::geometry::sampling::any_direction;
use crate::render::{self, BLOCK, Play, Settings};
use crate::simulation::{Acoustics, Simulation, Stage};
use crate::snapshot::SourceId;
use crate::sound::Clip;
use crate::trace::{Batch, Ray, RayKind, Tracer};
use crate::units::SAMPLE_RATE;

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
    fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let at = |share: f64| values.get((values.len() as f64 * share) as usize).copied().unwrap_or(0.0);
        Self { mean: values.iter().sum::<f64>() / values.len().max(1) as f64, median: at(0.5), p99: at(0.99) }
    }
}

/// One number of sources on one back end.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// How many moved and played.
    pub sources: usize,
    /// A whole update, up to handing it to the audio thread.
    pub update_ms: Spread,
    /// The mean of each part of that, by [`Stage`], and last the fitting of filters for the renderer.
    #[serde(serialize_with = "as_map")]
    pub stage_ms: Vec<(String, f64)>,
    /// The mean in an update.
    pub segments: u64,
    /// The time to render a block over the time that it lasts: 1 is one whole core.
    pub audio_load: Spread,
    /// The sources that sounded in the last block.
    pub voices_rendered: usize,
}

fn as_map<S: serde::Serializer>(pairs: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

/// Runs `updates` timed updates round a place, rendering their sound in binaural as it goes.
pub fn measure(simulation: &mut Simulation, place: DVec3, sources: usize, updates: usize) -> Result<Run, DriveError> {
    let (mut mixer, mut renderer) = render::new(&Settings::default());
    let mut listener = Walker::new(simulation.acoustics(), place, 0);
    let mut crowd = Crowd::new(simulation.acoustics(), place, sources);
    let mut random = fastrand::Rng::with_seed(0);
    let noise = Arc::new(Clip::new((0..SAMPLE_RATE).map(|_| 0.1 * (random.f32() - 0.5)).collect()));
    for id in 0..sources as u32 {
        mixer.play(
            SourceId(id),
            noise.clone(),
            Play { looping: true, offset: random.usize(..SAMPLE_RATE as usize), gain: 1.0 },
        )?;
    }

    let (mut times, mut loads, mut segments) = (Vec::new(), Vec::new(), 0);
    let mut stages = [0.0; Stage::ALL.len() + 1];
    let (mut block, mut frames_due) = (vec![0.0; BLOCK * renderer.channels()], 0);
    for update in 0..WARM_UP + updates {
        if update == WARM_UP {
            (times, loads, segments, stages) = Default::default();
        }
        simulation.set_listener(listener.step(simulation.acoustics()), listener.orientation())?;
        for (id, walker) in (0..).zip(&mut crowd.0) {
            simulation.set_source(SourceId(id), walker.step(simulation.acoustics()))?;
        }
        let start = Instant::now();
        let snapshot = simulation.update();
        let simulated = Instant::now();
        mixer.publish(snapshot)?;
        let (whole, fitting, statistics) = (start.elapsed(), simulated.elapsed(), simulation.statistics());
        times.push(whole.as_secs_f64() * 1e3);
        segments += statistics.segments;
        for (sum, time) in stages.iter_mut().zip(statistics.times.into_iter().chain([fitting])) {
            *sum += time.as_secs_f64() * 1e3 / updates as f64;
        }

        frames_due += UPDATE_FRAMES;
        while frames_due >= BLOCK {
            let start = Instant::now();
            renderer.process(&mut block);
            loads.push(start.elapsed().as_secs_f64() * f64::from(SAMPLE_RATE) / BLOCK as f64);
            frames_due -= BLOCK;
        }
    }
    (0..sources as u32).for_each(|id| _ = simulation.remove_source(SourceId(id)));
    let names = Stage::ALL.iter().map(|stage| format!("{stage:?}").to_lowercase()).chain(["fit".into()]);
    Ok(Run {
        sources,
        update_ms: Spread::of(times),
        stage_ms: names.zip(stages).collect(),
        segments: segments / updates.max(1) as u64,
        audio_load: Spread::of(loads),
        voices_rendered: mixer.statistics().voices,
    })
}

/// The ray kernel's rate on large batches of incoherent rays from round a place, transfers included: the best of three.
pub fn segments_per_second(acoustics: &Acoustics, tracer: &mut Tracer, place: DVec3) -> f64 {
    let origins: Vec<_> = Crowd::new(acoustics, place, 256).0.iter_mut().map(|walker| walker.step(acoustics)).collect();
    let mut random = fastrand::Rng::with_seed(0);
    let ray = |index: usize| Ray {
        origin: acoustics.level.to_local(origins[index % origins.len()]),
        kind: RayKind::Listener as u32,
        direction: any_direction(random.f32(), random.f32()),
        draw: random.f32(),
    };
    let mut batch = Batch { rays: (0..1 << 17).map(ray).collect(), ..Batch::default() };
    let mut rate = || {
        let start = Instant::now();
        tracer.trace(&acoustics.world, &mut batch);
        let seconds = start.elapsed().as_secs_f64();
        batch.segments() as f64 / seconds
    };
    rate().max(rate()).max(rate())
}
