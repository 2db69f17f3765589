//! Snapshots and clips to render.
#![allow(dead_code, reason = "each test program uses its own part")]

use std::sync::Arc;

use glam::Vec3;
use nextroom::render::{self, Layout, Mixer, Play, Renderer, Settings};
use nextroom::snapshot::{Arrival, Envelope, Heard, Reverberation, Snapshot, SourceId, bin_start};
use nextroom::sound::Clip;
use nextroom::units::{Energy, Seconds};

use crate::measure::RATE;

pub const SOURCE: SourceId = SourceId(0);
pub const LOOP: Play = Play { gain: 1.0, looping: true, offset: 0 };

pub fn impulse() -> Arc<Clip> {
    Arc::new(Clip::new(vec![1.0]))
}

/// A second of a whole number of hertz, which loops without a seam.
pub fn tone(hertz: u32) -> Arc<Clip> {
    let step = std::f64::consts::TAU * f64::from(hertz) / RATE;
    Arc::new(Clip::new((0..48_000).map(|frame| (step * f64::from(frame)).sin() as f32).collect()))
}

pub fn arrival(path: u64, delay: f32, energy: f32, direction: Vec3) -> Arrival {
    Arrival { path, delay: Seconds(delay), energy: Energy::splat(energy), direction }
}

/// Unit energy that falls 60 dB in each band's time.
pub fn decay(time: impl Fn(usize) -> f32) -> Envelope {
    let left = |bin: usize, band: usize| 1e-6f32.powf(bin_start(bin).0 / time(band));
    std::array::from_fn(|bin| Energy::from_fn(|band| left(bin, band) - left(bin + 1, band)))
}

pub fn room(time: f32, direction: Vec3) -> Reverberation {
    Reverberation { revision: 1, onset: Seconds(0.02), envelope: decay(|_| time), direction }
}

pub fn dry(arrivals: &[Arrival]) -> Heard {
    Heard { arrivals: arrivals.to_vec(), ..Heard::silent(SOURCE) }
}

pub fn wet(reverberation: Reverberation) -> Heard {
    Heard { reverberation, ..dry(&[]) }
}

pub fn only(heard: Heard) -> Snapshot {
    Snapshot { sources: vec![heard], ..Snapshot::default() }
}

/// Both halves, with no limiter.
pub fn rig(layout: Layout) -> (Mixer, Renderer) {
    render::new(&Settings { layout, limiter: false, ..Settings::default() })
}

/// The next frames, interleaved.
pub fn take(renderer: &mut Renderer, frames: usize) -> Vec<f32> {
    let mut samples = vec![f32::NAN; frames * renderer.channels()];
    renderer.process(&mut samples);
    samples
}

pub fn split(samples: &[f32], channels: usize) -> Vec<Vec<f32>> {
    (0..channels).map(|channel| samples.iter().skip(channel).step_by(channels).copied().collect()).collect()
}

/// Each channel's response to an impulse from every source.
pub fn response(layout: Layout, snapshot: &Snapshot, seconds: f64) -> Vec<Vec<f32>> {
    let (mut mixer, mut renderer) = rig(layout);
    for heard in &snapshot.sources {
        mixer.play(heard.source, impulse(), Play::default()).unwrap();
    }
    mixer.publish(snapshot).unwrap();
    split(&take(&mut renderer, (seconds * RATE) as usize), layout.channels())
}

/// Plays a clip in a loop, while snapshots for the time in seconds come at 60 Hz, give or take 4 ms.
pub fn follow(layout: Layout, clip: Arc<Clip>, seconds: f32, mut at: impl FnMut(f32) -> Snapshot) -> Vec<Vec<f32>> {
    let ((mut mixer, mut renderer), mut random, mut samples) = (rig(layout), fastrand::Rng::with_seed(3), Vec::new());
    mixer.play(SOURCE, clip, LOOP).unwrap();
    for update in 0..(seconds * 60.0) as usize {
        mixer.publish(&at(update as f32 / 60.0)).unwrap();
        let until = (update + 1) * 800 + random.usize(..384);
        samples.extend(take(&mut renderer, until - samples.len() / layout.channels()));
    }
    split(&samples, layout.channels())
}
