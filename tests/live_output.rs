//! Plays through cpal to a real sound server, and listens to what comes out.
#![cfg(target_os = "linux")]
#![allow(missing_docs, reason = "off Linux the crate is empty")]

#[path = "common/pulse.rs"]
mod pulse;

use std::path::Path;
use std::sync::Arc;

use glam::Vec3;
use nextroom::output::{Live, LiveSettings, OutputError, Sink};
use nextroom::render::{self, Layout, Play, Renderer, Settings};
use nextroom::snapshot::{Arrival, Heard, Snapshot, SourceId};
use nextroom::sound::Clip;
use nextroom::units::{Energy, Seconds};
use pulse::{Pulse, wait_until};

const LENGTH: usize = 1 << 20;

/// A ramp on the left speaker, in which each sample tells its own frame.
fn ramp() -> Renderer {
    let (mut mixer, renderer) =
        render::new(&Settings { limiter: false, layout: Layout::Stereo, ..Settings::default() });
    let clip = Clip::new((1..=LENGTH).map(|frame| frame as f32 / (2 * LENGTH) as f32).collect());
    mixer.play(SourceId(0), Arc::new(clip), Play { looping: true, ..Play::default() }).unwrap();
    let arrivals = vec![Arrival { path: 0, delay: Seconds(0.0), energy: Energy::ONE, direction: Vec3::NEG_X }];
    let heard = Heard { arrivals, ..Heard::silent(SourceId(0)) };
    mixer.publish(&Snapshot { sources: vec![heard], ..Snapshot::default() }).unwrap();
    renderer
}

/// The most frames of the ramp that follow each other without a gap.
fn longest_run(frames: &[[f32; 2]]) -> usize {
    assert!(frames.iter().all(|frame| frame[1] == 0.0), "the right speaker sounds");
    frames.chunk_by(|a, b| b[0] - a[0] == 0.5 / LENGTH as f32).map(<[_]>::len).max().unwrap_or(0)
}

fn read(path: &Path) -> Vec<[f32; 2]> {
    let samples: Vec<f32> = hound::WavReader::open(path).unwrap().samples().map(Result::unwrap).collect();
    samples.as_chunks().0.to_vec()
}

/// One test, because it sets the process's environment.
#[test]
fn sound_reaches_the_card_whole_and_comes_back_when_the_card_does() {
    let (mut pulse, folder) = (Pulse::prepare(), tempfile::tempdir().unwrap());
    for (name, value) in pulse.environment() {
        // SAFETY: this is the only test in its process, and it has started no thread yet.
        unsafe { std::env::set_var(name, value) };
    }
    let path = folder.path().join("recording.wav");
    // A long period, because other tests are running and the test mustn't depend on time.
    let settings = LiveSettings { record: Some(path.clone()), period: 4096, ..LiveSettings::default() };

    assert!(matches!(Live::start(ramp(), &settings).err(), Some(OutputError::NoSoundCard(_))));
    let named = LiveSettings { sink: Sink::Device(Some("gramophone".into())), ..settings.clone() };
    assert!(matches!(Live::start(ramp(), &named).err(), Some(OutputError::NoSuchDevice { .. })));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "a failed start left a file");

    let live = Live::start(ramp(), &LiveSettings { sink: Sink::Null, ..settings.clone() }).unwrap();
    wait_until("the null sink has run", || live.statistics().frames > 9600);
    let statistics = live.stop().unwrap();
    assert_eq!(longest_run(&read(&path)) as u64, statistics.frames);

    pulse.start();
    let (monitor, live) = (pulse.monitor(), Live::start(ramp(), &settings).unwrap());
    wait_until("two seconds have played", || live.statistics().frames > 120_000);
    let (statistics, heard) = (live.statistics(), longest_run(&monitor.finish()));
    assert!(heard > 96_000 && statistics.underruns == 0, "{heard} frames were whole; {statistics:?}");
    assert!(statistics.load_mean > 0.0 && statistics.load_p99 > 0.0);

    pulse.stop();
    wait_until("the loss is noticed", || live.statistics().interrupted);
    pulse.start();
    let monitor = pulse.monitor();
    wait_until("the card is back", || !live.statistics().interrupted);
    let back = live.statistics().frames;
    wait_until("another second has played", || live.statistics().frames > back + 48_000);
    assert!(longest_run(&monitor.finish()) > 24_000);
    let statistics = live.stop().unwrap();
    assert_eq!((statistics.interruptions, statistics.frames_unrecorded), (1, 0));
    assert_eq!(longest_run(&read(&path)) as u64, statistics.frames.min(LENGTH as u64));
}
