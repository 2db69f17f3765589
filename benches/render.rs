//! What the renderer costs, on one thread: `cargo bench --bench render [-- CASE]`.
//!
//! Every voice is audible and moving, with its own stretch of noise. The head turns, and every arrival and envelope
//! changes in every update, at 60 Hz. The run is repeated, and each block counts with its quickest time, which takes
//! out what other programs cost but not the renderer's own unevenness.

mod common;

use std::sync::Arc;
use std::time::Instant;

use common::thread_time;
use glam::{Quat, Vec3};
use nextroom::render::{self, BLOCK, Control, Layout, Play, Settings, Signal, Start};
use nextroom::snapshot::{Arrival, Envelope, Heard, Reverberation, Snapshot, SourceId, bin_start};
use nextroom::sound::Clip;
use nextroom::units::{Energy, SAMPLE_RATE, Seconds};

const RUNS: usize = 3;
const TIMED: usize = 512;

/// How the voices of a case play.
#[derive(Clone, Copy, PartialEq)]
enum Playing {
    Plainly,
    /// Each at a pitch of its own.
    Pitched,
    /// Too quietly to be heard.
    Inaudibly,
}

/// Name, layout, voices, taps of each, the longest decay in seconds, and how they play.
const CASES: [(&str, Layout, u32, u64, f32, Playing); 8] = [
    ("idle", Layout::Binaural, 0, 0, 1.0, Playing::Plainly),
    ("detailed", Layout::Binaural, 64, 16, 2.0, Playing::Plainly),
    ("crowd", Layout::Binaural, 1024, 3, 2.0, Playing::Plainly),
    ("cathedral", Layout::Binaural, 1024, 3, 8.0, Playing::Plainly),
    ("pitched", Layout::Binaural, 1024, 3, 2.0, Playing::Pitched),
    ("throng", Layout::Binaural, 4096, 3, 2.0, Playing::Plainly),
    ("inaudible", Layout::Binaural, 4096, 3, 2.0, Playing::Inaudibly),
    ("one", Layout::Omni, 1, 16, 2.0, Playing::Plainly),
];

fn envelope(decay: f32) -> Envelope {
    let left =
        |bin| Energy::from_fn(|band| (-13.8 * bin_start(bin).0 * (1.0 + 0.1 * band as f32) / decay).max(-60.0).exp());
    std::array::from_fn(|bin| left(bin) + left(bin + 1) * -1.0)
}

fn heard(id: u32, taps: u64, decays: &[Envelope], update: u64) -> Heard {
    let (mut random, time) = (fastrand::Rng::with_seed(id.into()), update as f32 / 60.0);
    let mut direction = || {
        let start = Vec3::new(random.f32() - 0.5, 0.4 * random.f32() - 0.2, random.f32() - 0.5);
        Quat::from_rotation_y(time * 0.3) * start.normalize()
    };
    let (door, distance) = (direction(), 20.0 + (id % 20) as f32 + 5.0 * (time + id as f32).sin());
    let arrival = |path: u64| {
        let length = distance + 3.0 * path as f32;
        let energy = Energy::from_fn(|band| 1.0 / (length * length * (1.0 + length * 0.01 * (1 << band) as f32)));
        Arrival { path, delay: Seconds::to_travel(length), energy, direction: direction() }
    };
    let arrivals = (0..taps).map(arrival).collect();
    let envelope = decays[id as usize % decays.len()].map(|bin| bin * (0.01 / distance));
    let onset = Seconds::to_travel(distance);
    let reverberation =
        Reverberation { revision: update, onset, envelope, direction: door * (0.1 + 0.8 * (id % 17) as f32 / 16.0) };
    Heard { arrivals, reverberation, ..Heard::silent(SourceId(id)) }
}

fn main() {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let mut random = fastrand::Rng::with_seed(1);
    let clip = Arc::new(Clip::new((0..200 * SAMPLE_RATE).map(|_| random.f32() - 0.5).collect()));
    println!("case       layout    voices  taps  start ms  again ms  load %  p99/mean  publish ms");
    for (name, layout, voices, taps, longest, playing) in CASES {
        if wanted.as_ref().is_some_and(|wanted| wanted != name) {
            continue;
        }
        let (mut blocks, mut publish, mut starts) = (vec![f64::MAX; TIMED], Vec::new(), Vec::new());
        let clock = Instant::now();
        let (mut mixer, mut renderer) = render::new(&Settings { layout, ..Settings::default() });
        starts.push(clock.elapsed().as_secs_f64() * 1e3);
        for id in 0..voices {
            let gain = if playing == Playing::Inaudibly { 1e-6 } else { 1.0 };
            let play = Play { looping: true, offset: random.usize(..clip.samples().len()), gain };
            let voice =
                mixer.start(render::Outlet::Source(SourceId(id)), Signal::Clip(clip.clone()), play, Start::After(0));
            let pitch = Control::Pitch(if playing == Playing::Pitched { 0.8 + 0.4 * random.f32() } else { 1.0 });
            voice.and_then(|voice| mixer.control(&voice, pitch)).expect("there is room");
        }
        let (mut out, mut update) = (vec![0.0; BLOCK * layout.channels()], 0);
        let decays: [_; 8] = std::array::from_fn(|index| envelope(longest * (0.3 + 0.1 * index as f32)));
        // Blocks before the timing starts, in which the longest decay fills the convolver.
        let warm_up = (longest * 210.0) as usize;
        // A run is a whole number of the convolver's cycles, and has its updates at the same blocks.
        for block in 0..warm_up + RUNS * TIMED {
            if (block % TIMED * BLOCK) % 800 < BLOCK && (block == 0 || block + 64 >= warm_up) {
                let sources = (0..voices).map(|id| heard(id, taps, &decays, update)).collect();
                let snapshot = Snapshot {
                    orientation: Quat::from_rotation_y(update as f32 * 0.02),
                    sources,
                    ..Snapshot::default()
                };
                let clock = thread_time();
                mixer.publish(&snapshot).expect("the snapshot is sound");
                publish.push(thread_time() - clock);
                update += 1;
            }
            let clock = thread_time();
            renderer.process(&mut out);
            if block >= warm_up {
                blocks[block % TIMED] = blocks[block % TIMED].min(thread_time() - clock);
            }
        }
        let statistics = mixer.statistics();
        drop((mixer, renderer));
        let clock = Instant::now();
        drop(render::new(&Settings { layout, ..Settings::default() }));
        starts.push(clock.elapsed().as_secs_f64() * 1e3);
        blocks.sort_by(f64::total_cmp);
        publish.sort_by(f64::total_cmp);
        let mean = blocks.iter().sum::<f64>() / TIMED as f64;
        println!(
            "{name:10} {:9} {:6} {:5} {:9.0} {:9.0} {:7.2} {:9.2} {:11.3}",
            layout.to_string(),
            statistics.voices,
            statistics.taps,
            starts[0],
            starts[1],
            100.0 * mean * f64::from(SAMPLE_RATE) / BLOCK as f64,
            blocks[TIMED * 99 / 100] / mean,
            publish[publish.len() / 2] * 1e3,
        );
    }
}
