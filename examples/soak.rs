//! Runs a service hard for a long time: 256 moving voices, doors, level swaps, and other clients being killed.
//!
//!     cargo build --release
//!     cargo run --release --example soak -- --minutes 20
//!
//! It fails on an underrun, on anything refused or lost, or if memory grows. Memory is read as Linux gives it.

#[path = "../tests/common/grid.rs"]
mod grid;
#[path = "../tests/common/meshes.rs"]
mod meshes;
#[path = "../tests/common/process.rs"]
mod process;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;
use nextroom::client::{Client, Event, Launch, Pose, Sound};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const FRAME: Duration = Duration::from_micros(16_667);
const VOICES: u32 = 256;
/// Frames between level swaps, between guests, and between lines of the report.
const SWAP: u32 = 900;
const GUEST: u32 = 150;
const LINE: u32 = 300;
/// The last quarter of the run may take this much more memory than the second, as a factor and in megabytes.
const GROWTH: (f64, f64) = (1.05, 4.0);

#[derive(Parser)]
struct Options {
    /// How long to run
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    minutes: u32,
    /// A sound card, or null for the service's own clock
    #[arg(long, default_value = "null")]
    output: String,
    /// Runs as another game on this socket, until it is killed
    #[arg(long, hide = true)]
    guest: Option<PathBuf>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let ran = options.guest.as_deref().map_or_else(|| soak(&options), visit);
    ran.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Circles within the rooms that both levels have.
fn wander(game: &mut Client, sources: u32, frame: u32) {
    for source in 0..sources {
        let (sine, cosine) = (f64::from(frame) * 0.012 + f64::from(source)).sin_cos();
        let (column, row) = (f64::from(source % 4), f64::from(source / 4 % 4));
        game.set_source(source, [6.0 * column + 3.0 + 2.0 * cosine, 1.5, 5.0 * row + 2.5 + 1.8 * sine]);
    }
}

fn start_voices(game: &mut Client, sources: u32) {
    let names: Vec<_> = nextroom::sound::synthesised_names().collect();
    (0..).zip(&names).for_each(|(clip, name)| drop(game.load_clip(clip, Sound::BuiltIn(name.to_string()))));
    wander(game, sources, 0);
    (0..sources).for_each(|source| game.play(source, source % names.len() as u32, 0.1, true));
}

fn visit(socket: &Path) -> Outcome {
    let mut game = Client::connect(socket)?;
    start_voices(&mut game, 8);
    game.set_part(0, meshes::mesh_of(&[([1.0, 0.0, 1.0], [1.6, 1.0, 1.6])]), Pose::default());
    game.report(0, Some(4));
    for frame in (0..).take_while(|_| socket.exists()).take(4 * GUEST as usize) {
        wander(&mut game, 8, frame);
        game.commit();
        std::thread::sleep(FRAME);
    }
    Ok(())
}

struct Guest(Child);

impl Drop for Guest {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn soak(options: &Options) -> Outcome {
    let own = std::env::current_exe()?;
    let program = own.with_file_name(format!("../nextroom{}", std::env::consts::EXE_SUFFIX));
    let mut game = Client::launch(&Launch {
        program,
        options: vec![format!("--output={}", options.output).into()],
        ..Launch::default()
    })?;
    let socket = &game.socket().ok_or("the service has no socket")?.to_owned();
    let levels = [4, 6].map(|size| {
        let mut boxes = grid::grid(size, size);
        boxes.pop();
        // A lintel's box is over its doorway.
        let middle =
            |&(low, high): &grid::Corners| [low[0] + high[0], 2.0, low[2] + high[2]].map(|sum| f64::from(sum) / 2.0);
        (meshes::mesh_of(&boxes), boxes.iter().filter(|(low, _)| low[1] > 2.0).take(4).map(middle).collect::<Vec<_>>())
    });
    start_voices(&mut game, VOICES);

    println!("minutes  voices  update ms  audio load  underruns  service MB  client MB");
    let (start, mut guest, mut asked, mut memories) = (Instant::now(), None, None, Vec::new());
    for frame in 0..options.minutes * 3600 {
        let (level, doorways) = &levels[(frame / SWAP % 2) as usize];
        if frame % SWAP == 0 {
            game.load_level(level.clone());
            (0..).zip(doorways).for_each(|(door, &place)| drop(game.add_door(door, place, "door_solid")));
        }
        // Each door in turn swings for half a second in two.
        let (door, swing) = ((frame / 120 % 4) as u16, (frame % 120).min(30) as f32 / 30.0);
        game.set_door(door, if (frame / 480).is_multiple_of(2) { 1.0 - swing } else { swing });
        game.set_listener([6.0 + 4.0 * (f64::from(frame) * 0.005).sin(), 1.6, 2.5], [0.0, 0.0, 0.0, 1.0]);
        wander(&mut game, VOICES, frame);
        game.commit();
        if frame % GUEST == 0 {
            guest.replace(Guest(Command::new(&own).arg("--guest").arg(socket).stdin(Stdio::null()).spawn()?));
        }
        if let Some(event) = game.events().find(|event| matches!(event, Event::Refused(_) | Event::Lost(_))) {
            return Err(format!("{event:?}").into());
        }
        if frame % LINE == LINE / 2 && asked.is_none() {
            asked = Some(game.status());
        }
        if let Some(status) = asked.as_ref().and_then(|asked| asked.poll()).transpose()? {
            asked = None;
            let [service, client] =
                [status.process, std::process::id()].map(|id| process::memory(id).unwrap_or(f64::NAN));
            let (minutes, load) = (start.elapsed().as_secs_f32() / 60.0, status.audio_load);
            println!(
                "{minutes:7.1} {:7} {:10.1} {load:11.2} {:10} {service:11.0} {client:10.0}",
                status.voices, status.update_ms, status.underruns
            );
            memories.push(service + client);
        }
        std::thread::sleep((FRAME * (frame + 1)).saturating_sub(start.elapsed()));
    }
    drop(guest);
    let underruns = game.status().wait()?.underruns;
    game.close()?;

    // Both levels have been loaded by the second quarter.
    let most = |quarter: usize| {
        memories.chunks(memories.len().div_ceil(4).max(1)).nth(quarter).into_iter().flatten().copied().reduce(f64::max)
    };
    let (early, late) = most(1)
        .zip(most(3))
        .filter(|(early, _)| early.is_finite())
        .ok_or("memory couldn't be read, or the service answered too seldom")?;
    println!("{underruns} underruns; at most {early:.0} MB in the second quarter, and {late:.0} MB in the last");
    match (underruns > 0, late > early * GROWTH.0 + GROWTH.1) {
        (false, false) => Ok(()),
        (true, _) => Err("the sound had gaps".into()),
        (_, true) => Err("memory grew".into()),
    }
}
