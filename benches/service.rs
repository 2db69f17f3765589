//! The service's times as a game meets them, through a launched service and through one in the game's process.
//!
//!     cargo bench --bench service -- [send] [play] [restart] [idle] [stream] [rooms] [swaps] [watch] [LEVEL]
//!
//! With no names it runs them all. LEVEL is for `restart`, in place of 200 generated rooms.

#[path = "../tests/common/grid.rs"]
mod grid;
#[path = "../tests/common/meshes.rs"]
mod meshes;
#[path = "../tests/common/process.rs"]
mod process;

use std::path::Path;
use std::time::{Duration, Instant};

use meshes::mesh_of;
use nextroom::client::{Client, Event, Geometry, Launch, Pose, Sound, Status};
use nextroom::protocol::watch::Look;
use nextroom::render::{BLOCK, LIMITER_DELAY, Layout};
use nextroom::service::{self, Settings};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const FRAME: Duration = Duration::from_micros(16_667);
const AHEAD: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
const EARS: [f64; 3] = [3.0, 1.6, 2.5];

fn launch() -> Outcome<Client> {
    let options = vec!["--output=null".into()];
    Ok(Client::launch(&Launch { program: env!("CARGO_BIN_EXE_nextroom").into(), options, ..Launch::default() })?)
}

fn embed(settings: Settings) -> Outcome<Client> {
    Ok(service::in_process(Settings { output: Some("null".into()), ..settings })?)
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let at = |share: f64| times[((times.len() - 1) as f64 * share) as usize];
    format!("median {:.1?}, 99 % under {:.1?}, slowest {:.1?}", at(0.5), at(0.99), at(1.0))
}

/// Runs a game at 60 frames a second until `frame` says that it has had enough, and gives each frame's time.
fn frames(game: &mut Client, mut frame: impl FnMut(&mut Client, u32) -> bool) -> Vec<Duration> {
    let (start, mut times) = (Instant::now(), Vec::new());
    loop {
        let began = Instant::now();
        let more = frame(game, times.len() as u32);
        game.commit();
        times.push(began.elapsed());
        if !more {
            return times;
        }
        std::thread::sleep((FRAME * times.len() as u32).saturating_sub(start.elapsed()));
    }
}

/// Moves sources to and fro in the first 16 rooms of a grid.
fn wander(game: &mut Client, sources: u32, frame: u32) {
    game.set_listener(EARS, AHEAD);
    let sway = (f64::from(frame) * 0.02).sin();
    for source in 0..sources {
        let (column, row, height) = (f64::from(source % 4), f64::from(source / 4 % 4), f64::from(source / 16 % 64));
        game.set_source(source, [6.0 * column + 3.0 + sway, 0.5 + height / 32.0, 5.0 * row + 1.5]);
    }
}

fn play_all(game: &mut Client, sources: u32) -> Outcome<Status> {
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: (0..4800).map(|_| fastrand::f32() - 0.5).collect() });
    wander(game, sources, 0);
    // One is heard in any level.
    game.set_source(0, EARS);
    (0..sources).for_each(|source| game.play(source, 0, 0.1, true));
    game.commit();
    until(game, |status| status.voices > 0)
}

fn until(game: &mut Client, holds: impl Fn(&Status) -> bool) -> Outcome<Status> {
    loop {
        match game.status().wait()? {
            status if holds(&status) => return Ok(status),
            _ => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn send() -> Outcome {
    for (way, mut game) in [("launched", launch()?), ("in process", embed(Settings::default())?)] {
        game.load_level(mesh_of(&grid::grid(4, 4))).wait()?;
        for (sources, reporting) in [(16, false), (1024, false), (1024, true)] {
            wander(&mut game, sources, 0);
            (0..sources).filter(|_| reporting).for_each(|source| game.report(source, Some(2)));
            let mut reports = 0;
            let times = frames(&mut game, |game, frame| {
                wander(game, sources, frame);
                reports += usize::from(game.parameters().is_some());
                frame < 180
            });
            let (update, each) = (game.status().wait()?.update_ms, spread(times[1..].to_vec()));
            println!(
                "{way}, {sources} moving sources, {reports} sets of figures: a frame takes {each}; an update {update:.2} ms"
            );
        }
        let asked = |_| {
            let began = Instant::now();
            game.status().wait().map(|_| began.elapsed())
        };
        println!("{way}: a question is answered in {}", spread((0..200).map(asked).collect::<Result<_, _>>()?));
    }
    Ok(())
}

/// The time from a play's call until the block with its first sample is rendered, less the sound's own travel.
fn play() -> Outcome {
    let folder = tempfile::tempdir()?;
    let wav = folder.path().join("heard.wav");
    let options = ["--output=null".into(), "--layout=omni".into(), "--wav".into(), wav.clone().into()].into();
    let launch = Launch { program: env!("CARGO_BIN_EXE_nextroom").into(), options, ..Launch::default() };
    for (way, sources) in [("launched", 0), ("launched", 256), ("in process", 0)] {
        let settings = Settings { layout: Some(Layout::Omni), wav: Some(wav.clone()), ..Settings::default() };
        let mut game = if way == "launched" { Client::launch(&launch)? } else { embed(settings)? };
        game.load_level(mesh_of(&grid::grid(4, 4)));
        game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.25] }).wait()?;
        // When the output's clock began: no later than any status allows.
        let mut began = Instant::now();
        for _ in 0..100 {
            let rendered = game.status().wait()?.frames.saturating_sub(BLOCK as u64);
            began = began.min(Instant::now() - Duration::from_secs_f64(rendered as f64 / 48_000.0));
            std::thread::sleep(Duration::from_micros(700));
        }
        let (mut sent, before) = (Vec::new(), game.status().wait()?.underruns);
        frames(&mut game, |game, frame| {
            if frame % 7 == 6 {
                sent.push((began.elapsed().as_secs_f64() * 48_000.0) as usize);
                // 48 frames away.
                game.set_source(5000 + frame, [EARS[0] + 0.343, EARS[1], EARS[2]]);
                game.play(5000 + frame, 0, 1.0, false);
                game.release_source(5000 + frame);
            }
            wander(game, sources, frame);
            frame < 285
        });
        if game.status().wait()?.underruns > before {
            println!("{way}, among {sources} moving sources: not measured, as an underrun moved the output's clock");
            continue;
        }
        game.close()?;
        let sound: Vec<f32> = hound::WavReader::open(&wav)?.samples().collect::<Result<_, _>>()?;
        let waited = |&sent: &usize| {
            let first = sent + sound[sent..].iter().position(|sample| *sample > 0.3)? - 48 - LIMITER_DELAY;
            Some(first.saturating_sub(sent))
        };
        let mut blocks: Vec<_> = sent.iter().filter_map(waited).map(|frames| frames as f64 / BLOCK as f64).collect();
        blocks.sort_by(f64::total_cmp);
        let (median, worst, count) = (blocks[blocks.len() / 2], blocks[blocks.len() - 1], blocks.len());
        println!(
            "{way}, among {sources} moving sources: a play starts after {median:.1} blocks, at worst {worst:.1} of {count}"
        );
    }
    Ok(())
}

fn restart(level: Option<&String>) -> Outcome {
    let (mut game, began) = (launch()?, Instant::now());
    game.load_level(level.map_or_else(|| mesh_of(&grid::grid(20, 10)).into(), Geometry::from)).wait()?;
    println!("the level took {:.2?} to load at first", began.elapsed());
    let (mut status, mut times) = (play_all(&mut game, 64)?, Vec::new());
    for _ in 0..3 {
        // One that dies again at once is restarted after a pause.
        std::thread::sleep(Duration::from_millis(1100));
        let (killed, began) = (status.process, Instant::now());
        std::process::Command::new("sh").args(["-c", &format!("kill -KILL {killed}")]).status()?;
        while !game.events().any(|event| event == Event::Restored) {
            std::thread::sleep(Duration::from_millis(2));
        }
        status = until(&mut game, |status| status.voices > 0)?;
        times.push(began.elapsed());
    }
    println!("after a kill, sound is back in {}", spread(times));
    Ok(())
}

fn idle() -> Outcome {
    let mut game = launch()?;
    game.load_level(mesh_of(&grid::grid(4, 4))).wait()?;
    let service = game.status().wait()?.process;
    let still = |game: &mut Client, sources, count| {
        frames(game, |game, frame| {
            if sources > 0 {
                wander(game, sources, 0);
            }
            frame < count
        })
    };
    let mut updates = u64::MAX;
    still(&mut game, 64, 0);
    while std::mem::replace(&mut updates, game.status().wait()?.updates) != updates {
        std::thread::sleep(Duration::from_millis(500));
    }
    for sources in [0, 64] {
        let (before, began) = (process::time(service), Instant::now());
        still(&mut game, sources, 240);
        let spent = process::time(service).zip(before).map(|(now, before)| now - before).ok_or("this needs Linux")?;
        let share = 100.0 * spent / began.elapsed().as_secs_f64();
        println!("with 64 silent sources, of which {sources} are sent unmoved each frame: {share:.2} % of a core");
    }
    Ok(())
}

/// 800,000 triangles, as 40 fields of crates beside the rooms, one every sixth frame.
fn stream() -> Outcome {
    let mut game = launch()?;
    game.load_level(mesh_of(&grid::grid(4, 4))).wait()?;
    let corner = |index: u16| [f32::from(index % 41) * 0.5, 0.0, f32::from(index / 41) * 0.5];
    let crates: Vec<_> = (0..1667).map(corner).map(|low| (low, low.map(|at| at + 0.3))).collect();
    let (mut fields, before, began) = (vec![mesh_of(&crates); 40], play_all(&mut game, 45)?, Instant::now());
    let mut asked = game.status();
    let times = frames(&mut game, |game, frame| {
        wander(game, 45, frame);
        if let Some(field) = fields.pop_if(|_| frame % 6 == 0) {
            let (part, mut pose) = (fields.len() as u32, Pose::default());
            pose.position = [30.0 + 21.0 * f64::from(part % 8), 0.0, 21.0 * f64::from(part / 8)];
            game.set_part(part, field, pose);
        }
        let Some(status) = asked.poll() else { return true };
        asked = game.status();
        status.is_ok_and(|status| status.analysing || status.triangles < 800_000)
    });
    let after = game.status().wait()?;
    println!(
        "{} triangles streamed in and analysed in {:.1?} under 45 voices: {} underruns; a frame takes {}",
        after.triangles - before.triangles,
        began.elapsed(),
        after.underruns - before.underruns,
        spread(times)
    );
    Ok(())
}

/// 200 rooms come to an empty level, and then a hole is blown between the first two.
fn rooms() -> Outcome {
    let (mut game, mut boxes) = (launch()?, grid::grid(20, 10));
    let plug = boxes.pop().ok_or("there is no wall")?;
    // Its doorways to the other rooms are walled up as well.
    boxes.push(([0.0, 0.0, 4.7], [6.0, 3.0, 4.8]));
    game.set_listener(EARS, AHEAD);
    for (source, place) in [(0, [2.0, 1.6, 1.0]), (1, [9.0, 1.6, 1.0])] {
        game.set_source(source, place);
        game.report(source, Some(0));
    }
    game.status().wait()?;
    let watch = |game: &mut Client, source: usize| {
        let (began, mut heard, mut known) = (Instant::now(), None, None);
        frames(game, |game, _| {
            game.set_listener(EARS, AHEAD);
            if game.parameters().is_some_and(|all| all.sources[source].reverb.gains[3] > 0.03) {
                heard.get_or_insert(began.elapsed());
            }
            let Ok(status) = game.status().wait() else { return false };
            if status.cells >= 200 {
                known.get_or_insert(began.elapsed());
            }
            status.analysing || heard.is_none()
        });
        (heard.unwrap_or_default(), known.unwrap_or_default(), began.elapsed())
    };
    game.set_part(0, mesh_of(&boxes), Pose::default());
    game.set_part(1, mesh_of(&[plug]), Pose::default());
    let (heard, known, done) = watch(&mut game, 0);
    println!("200 rooms: they echo after {heard:.0?}, are known after {known:.2?}, and are analysed after {done:.2?}");
    game.remove_part(1);
    let (heard, _, done) = watch(&mut game, 1);
    println!("a hole: it is heard after {heard:.0?}, and analysed after {done:.2?}");
    Ok(())
}

fn swaps() -> Outcome {
    let (mut game, levels) = (launch()?, [2, 3].map(|columns| mesh_of(&grid::grid(columns, 2))));
    let (service, began) = (play_all(&mut game, 16)?.process, Instant::now());
    for swap in 1..=1000 {
        game.load_level(levels[swap % 2].clone()).wait()?;
        if swap == 100 || swap % 500 == 0 {
            let (memory, underruns) = (process::memory(service).unwrap_or(f64::NAN), game.status().wait()?.underruns);
            println!(
                "{swap} level swaps under 16 voices, in {:.1?}: {memory:.0} MB, {underruns} underruns",
                began.elapsed()
            );
        }
    }
    Ok(())
}

/// What a window costs: seconds in which it asks what it does at its fastest take turns with seconds in which it doesn't.
fn watch() -> Outcome {
    const TURNS: u32 = 5;
    for sources in [8, 1024] {
        let mut game = launch()?;
        game.load_level(mesh_of(&grid::grid(4, 4))).wait()?;
        let (service, mut look) = (play_all(&mut game, sources)?.process, Look { height: Some(0.0), portal: None });
        while look.portal.is_none() {
            look.portal = game.look(look).wait()?.chart.and_then(|chart| Some(chart.portals.first()?.centre));
            std::thread::sleep(4 * FRAME);
        }
        // With and without: the milliseconds of an update, and of all the service's threads for each update.
        let mut means = [[0.0; 2]; 2];
        for turn in 0..2 * TURNS + 1 {
            let (before, spent, watched) = (game.status().wait()?, process::time(service), turn % 2 == 1);
            frames(&mut game, |game, frame| {
                wander(game, sources, 120 * turn + frame);
                game.set_listener([EARS[0] + (f64::from(120 * turn + frame) * 0.0524).sin(), EARS[1], EARS[2]], AHEAD);
                (watched && frame % 4 == 0).then(|| game.look(look));
                (watched && frame % 16 == 0).then(|| game.explain(5, 0));
                frame < 119
            });
            let after = game.status().wait()?;
            let spent =
                process::time(service).zip(spent).map(|(now, before)| now - before).ok_or("this needs Linux")?;
            let each = [f64::from(after.update_ms), 1e3 * spent / (after.updates - before.updates) as f64];
            let sums = means[usize::from(watched)].iter_mut().filter(|_| turn > 0);
            sums.zip(each).for_each(|(mean, value)| *mean += value / f64::from(TURNS));
        }
        for (index, what) in ["an update", "the whole service, for each update"].into_iter().enumerate() {
            let [alone, watched] = means.map(|mean| mean[index]);
            let more = 100.0 * (watched / alone - 1.0);
            println!("{sources} sources, {what}: {alone:.2} ms, and {watched:.2} ms with a window ({more:+.1} %)");
        }
    }
    Ok(())
}

fn main() -> Outcome {
    let words = std::env::args().skip(1).filter(|word| word != "--bench");
    let (levels, names): (Vec<_>, Vec<_>) = words.partition(|word| Path::new(word).is_file());
    let all: [(_, &dyn Fn() -> Outcome); 8] = [
        ("send", &send),
        ("play", &play),
        ("restart", &|| restart(levels.first())),
        ("idle", &idle),
        ("stream", &stream),
        ("rooms", &rooms),
        ("swaps", &swaps),
        ("watch", &watch),
    ];
    if let Some(unknown) = names.iter().find(|name| all.iter().all(|(known, _)| known != name)) {
        return Err(format!("{unknown} is neither a benchmark nor a file").into());
    }
    all.iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| wanted == name))
        .try_for_each(|(_, run)| run())
}
