//! How soon a play is rendered, and what playback costs the game's threads: `cargo bench --bench playback`.
//!
//! A game sends frames at 60 Hz to a service on the null sink, with a crowd of moving voices that play silence. Clicks
//! are found in the service's recording, whose frames the sink's clock ties to the game's time.

use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nextroom::client::{Client, Control, Launch, LinkSettings, Outlet, Play, Shape, Sound};
use nextroom::render::{BLOCK, LIMITER_DELAY};
use nextroom::units::{SAMPLE_RATE, SOUND_SPEED};

const CLICKS: usize = 40;
/// Frames of the game from one click to the next.
const GAP: usize = 7;
const HEAD: [f64; 3] = [20.0, 3.0, 20.0];
/// Metres from the head to a click.
const NEAR: f64 = 0.343;

fn seconds(frames: usize) -> f64 {
    frames as f64 / f64::from(SAMPLE_RATE)
}

/// The median and the largest, in milliseconds.
fn summary(mut times: Vec<f64>) -> String {
    times.sort_by(f64::total_cmp);
    format!("{:6.3} /{:7.3}", 1e3 * times[times.len() / 2], 1e3 * times[times.len() - 1])
}

fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn launch(options: &[&str]) -> Client {
    let options = ["--output=null", "--backend=cpu"].iter().chain(options).map(Into::into).collect();
    let program = env!("CARGO_BIN_EXE_nextroom").into();
    Client::launch(&Launch { program, options, ..Launch::default() }).expect("the service starts")
}

fn plays(crowd: u32) -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let (level, wav) = (folder.path().join("hall.toml"), folder.path().join("heard.wav"));
    std::fs::write(&level, "version = 1\n[[box]]\nmin = [0, 0, 0]\nmax = [40, 8, 40]\n")?;
    let mut game = launch(&["--layout=omni", "--wav", &wav.to_string_lossy()]);
    game.load_level(&level).wait()?;
    game.load_clip(0, Sound::Samples { rate: SAMPLE_RATE, samples: vec![0.2] }).wait()?;
    game.load_clip(1, Sound::Samples { rate: SAMPLE_RATE, samples: vec![0.0; 48_000] }).wait()?;
    game.set_listener(HEAD, [0.0, 0.0, 0.0, 1.0]);
    let beside = [HEAD[0] + NEAR, HEAD[1], HEAD[2]];
    game.set_source(crowd, beside);

    // When the sink's first block was due: no later than any status says, and nearly as late as the promptest.
    let began = Instant::now();
    let mut origin = f64::MAX;
    for _ in 0..200 {
        let rendered = game.status().wait()?.frames as usize;
        origin = origin.min(began.elapsed().as_secs_f64() - seconds(rendered.saturating_sub(BLOCK)));
        sleep(Duration::from_micros(1100));
    }
    let (first, mut voices, mut sent, mut controlling) = (Instant::now(), Vec::new(), Vec::new(), Vec::new());
    for frame in 0..(CLICKS + 5) * GAP {
        sleep((first + Duration::from_secs_f64(frame as f64 / 60.0)).saturating_duration_since(Instant::now()));
        for source in 0..crowd {
            let (angle, radius) = (f64::from(source) + frame as f64 * 0.004, 3.0 + f64::from(source % 15));
            game.set_source(source, [HEAD[0] + radius * angle.cos(), 2.0, HEAD[2] + radius * angle.sin()]);
            if frame == 0 {
                voices.push(game.start(Play { looping: true, ..Play::clip(1, Outlet::Source(source)) }));
            }
        }
        if frame % GAP == 0 && (4..CLICKS + 4).contains(&(frame / GAP)) {
            if sent.len() % 2 == 0 {
                game.play(crowd, 0, 1.0, false)
            } else {
                game.play_at(beside, 0, 1.0)
            }
            sent.push(began.elapsed().as_secs_f64());
        }
        let gain = Control::Gain { gain: 0.5 + 0.1 * (frame % 5) as f32, fade: 0.0 };
        controlling.push(timed(|| {
            voices.iter().for_each(|&voice| game.control(voice, gain));
            game.commit();
        }));
    }
    let status = game.status().wait()?;
    game.close()?;

    let samples = hound::WavReader::open(wav)?.samples().collect::<Result<Vec<f32>, _>>()?;
    let late = LIMITER_DELAY + (NEAR / f64::from(SOUND_SPEED) * f64::from(SAMPLE_RATE)) as usize - BLOCK / 2;
    let mut blocks: Vec<_> =
        (0..samples.len()).filter(|&at| samples[at] > 0.25).map(|at| (at - late) / BLOCK).collect();
    blocks.dedup();
    assert_eq!(blocks.len(), CLICKS, "each click is heard once");
    let waits = |kind: usize| {
        let waits = blocks.iter().zip(&sent).map(|(block, sent)| origin + seconds(block * BLOCK) - sent);
        summary(waits.skip(kind).step_by(2).collect())
    };
    let (update, underruns) = (status.update_ms, status.underruns);
    println!("{crowd:6}  {}  {}  {}  {update:9.1}  {underruns:9}", waits(0), waits(1), summary(controlling));
    Ok(())
}

fn link(inputs: u32) -> Result<(), Box<dyn std::error::Error>> {
    const PERIOD: usize = 512;
    let mut game = launch(&[]);
    let shape = Shape { inputs, channels: 2, period: PERIOD as u32 };
    let (mut link, opened) = game.open_link(0, &LinkSettings { shape, ..LinkSettings::default() })?;
    opened.wait()?;
    for input in 0..inputs {
        game.set_source(input, [f64::from(input % 32), 0.0, -2.0 - f64::from(input / 32)]);
        game.route(0, input, Some(input));
    }
    game.commit();
    game.status().wait()?;
    let dry: Vec<f32> = (0..PERIOD).map(|frame| 0.01 * (frame as f32).sin()).collect();
    let (first, mut out, mut turns) = (Instant::now(), [0.0; 2 * PERIOD], Vec::new());
    for turn in 0..300 {
        sleep((first + Duration::from_secs_f64(seconds(turn * PERIOD))).saturating_duration_since(Instant::now()));
        turns.push(timed(|| {
            (0..inputs as usize).for_each(|input| link.send(input, &dry).expect("it fits"));
            link.receive(black_box(&mut out)).expect("it fits");
        }));
    }
    println!("{inputs:6}  {}  {:10.1}  {:11}", summary(turns), 1e3 * seconds(link.latency()), link.late_frames());
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("Milliseconds, as median / largest. Two blocks are {:.1}.", 2e3 * seconds(BLOCK));
    println!("voices  play on a source   one-shot         set all gains    update ms  underruns");
    [0, 64, 256].into_iter().try_for_each(plays)?;
    println!("inputs  a turn of 512    latency ms  late frames");
    [16, 256].into_iter().try_for_each(link)
}
