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
use nextroom::render::{self, BLOCK, Layout, Play, Settings};
use nextroom::snapshot::{Arrival, Heard, Reverberation, Snapshot, SourceId, TIME_BINS, bin_start};
use nextroom::sound::Clip;
use nextroom::units::{Energy, SAMPLE_RATE, Seconds};

const RUNS: usize = 3;
/// Blocks before the timing starts, in which the longest decay fills the convolver.
const WARM_UP: usize = 1700;
const TIMED: usize = 512;

/// Name, layout, voices, taps of each, and the longest decay in seconds.
const CASES: [(&str, Layout, u32, u64, f32); 5] = [
    ("idle", Layout::Binaural, 0, 0, 1.0),
    ("detailed", Layout::Binaural, 64, 16, 2.0),
    ("crowd", Layout::Binaural, 1000, 3, 2.0),
    ("cathedral", Layout::Binaural, 1000, 3, 8.0),
    ("one", Layout::Omni, 1, 16, 2.0),
];

fn heard(id: u32, taps: u64, longest: f32, update: u64) -> Heard {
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
    let decay = longest * (0.3 + 0.1 * (id % 8) as f32);
    let left =
        |bin| Energy::from_fn(|band| (-13.8 * bin_start(bin).0 * (1.0 + 0.1 * band as f32) / decay).max(-60.0).exp());
    let left: [Energy; TIME_BINS + 1] = std::array::from_fn(left);
    let envelope = std::array::from_fn(|bin| (left[bin] + left[bin + 1] * -1.0) * (0.01 / distance));
    let onset = Seconds::to_travel(distance);
    let reverberation = Reverberation { revision: update, onset, envelope, direction: door * 0.5 };
    Heard { arrivals, reverberation, ..Heard::silent(SourceId(id)) }
}

fn main() {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let mut random = fastrand::Rng::with_seed(1);
    let clip = Arc::new(Clip::new((0..200 * SAMPLE_RATE).map(|_| random.f32() - 0.5).collect()));
    println!("case       layout    voices  taps  start ms  again ms  load %  p99/mean  publish ms");
    for (name, layout, voices, taps, longest) in CASES {
        if wanted.as_ref().is_some_and(|wanted| wanted != name) {
            continue;
        }
        let (mut blocks, mut publish, mut starts) = (vec![f64::MAX; TIMED], Vec::new(), Vec::new());
        let clock = Instant::now();
        let (mut mixer, mut renderer) = render::new(&Settings { layout, ..Settings::default() });
        starts.push(clock.elapsed().as_secs_f64() * 1e3);
        for id in 0..voices {
            let play = Play { looping: true, offset: random.usize(..clip.samples().len()), gain: 1.0 };
            mixer.play(SourceId(id), clip.clone(), play).expect("there is room");
        }
        let (mut out, mut update) = (vec![0.0; BLOCK * layout.channels()], 0);
        // A run is a whole number of the convolver's cycles, and has its updates at the same blocks.
        for block in 0..WARM_UP + RUNS * TIMED {
            if (block % TIMED * BLOCK) % 800 < BLOCK && (block == 0 || block + 64 >= WARM_UP) {
                let sources = (0..voices).map(|id| heard(id, taps, longest, update)).collect();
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
            if block >= WARM_UP {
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
