//! The renderer as a live output runs it: timed, counted and recorded.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use crate::render::Renderer;
use crate::units::SAMPLE_RATE;

/// Loads are counted in steps of one over this, up to 4.
const LOAD_STEPS: usize = 500;

/// How a live output has done since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LiveStatistics {
    /// Frames rendered, at 48 kHz.
    pub frames: u64,
    /// Times that the sound ran out: as the system reports them, or by the null sink's own clock.
    pub underruns: u64,
    /// The time that rendering took, over the time that the sound lasts. 1 is a whole core.
    pub load_mean: f64,
    /// What 99 blocks in 100 stayed under.
    pub load_p99: f64,
    /// Times that the device went away.
    pub interruptions: u64,
    /// Whether it is away now. Sound goes on unheard until it is back.
    pub interrupted: bool,
    /// Frames that the recording lacks, because the disk was too slow or the file is full.
    pub frames_unrecorded: u64,
}

/// What the threads of a live output share.
pub(super) struct Shared {
    pub stopping: AtomicBool,
    pub interrupted: AtomicBool,
    pub underruns: AtomicU64,
    pub interruptions: AtomicU64,
    pub unrecorded: AtomicU64,
    pub frames: AtomicU64,
    nanoseconds: AtomicU64,
    loads: [AtomicU64; 4 * LOAD_STEPS],
}

impl Shared {
    pub fn new() -> Self {
        Self {
            stopping: false.into(),
            interrupted: false.into(),
            underruns: 0.into(),
            interruptions: 0.into(),
            unrecorded: 0.into(),
            frames: 0.into(),
            nanoseconds: 0.into(),
            loads: [const { AtomicU64::new(0) }; _],
        }
    }

    pub fn statistics(&self) -> LiveStatistics {
        let counts = self.loads.each_ref().map(|count| count.load(Relaxed));
        let (frames, allowed, mut above) = (self.frames.load(Relaxed), counts.iter().sum::<u64>() / 100, 0);
        let p99 = counts.iter().rposition(|count| {
            above += count;
            above > allowed
        });
        LiveStatistics {
            frames,
            underruns: self.underruns.load(Relaxed),
            load_mean: self.nanoseconds.load(Relaxed) as f64 * 1e-9 * f64::from(SAMPLE_RATE) / frames.max(1) as f64,
            load_p99: p99.map_or(0.0, |step| (step + 1) as f64 / LOAD_STEPS as f64),
            interruptions: self.interruptions.load(Relaxed),
            interrupted: self.interrupted.load(Relaxed),
            frames_unrecorded: self.unrecorded.load(Relaxed),
        }
    }
}

pub(super) struct Engine {
    pub renderer: Renderer,
    pub recording: Option<rtrb::Producer<f32>>,
    pub shared: Arc<Shared>,
}

impl Engine {
    /// Renders about a block of whole frames.
    pub fn render(&mut self, out: &mut [f32]) {
        let (start, frames) = (Instant::now(), (out.len() / self.renderer.channels()) as u64);
        self.renderer.process(out);
        let (taken, shared) = (start.elapsed(), &self.shared);
        let load = taken.as_secs_f64() * f64::from(SAMPLE_RATE) / frames as f64;
        self.renderer.note_load(load as f32);
        let step = load * LOAD_STEPS as f64;
        shared.loads[(step as usize).min(shared.loads.len() - 1)].fetch_add(1, Relaxed);
        shared.nanoseconds.fetch_add(taken.as_nanos() as u64, Relaxed);
        shared.frames.fetch_add(frames, Relaxed);
        if self.recording.as_mut().is_some_and(|ring| ring.push_entire_slice(out).is_err()) {
            shared.unrecorded.fetch_add(frames, Relaxed);
        }
    }
}
