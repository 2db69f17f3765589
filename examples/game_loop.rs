//! A game loop that starts the service and drives it: sources roam a level while the player walks among them.
//!
//!     cargo build --release
//!     cargo run --release --example game_loop -- scenes/demo.toml --sources 64 --seconds 60 --wav heard.wav
//!
//! Only `play` talks to the service. `Game` stands in for a game's own world, and borrows the library's level
//! loader and walkers so as to have somewhere to walk; a real game needs only the `nextroom-client` crate.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use nextroom::client::{Client, Launch, Sound};
use nextroom::drive::{Crowd, Walker, busiest_place};
use nextroom::scene::{LoadOptions, Scene};
use nextroom::simulation::Acoustics;
use nextroom::trace::Tracer;

const FRAME: Duration = Duration::from_micros(16_667);

#[derive(Parser)]
struct Options {
    /// A mesh or a scene file
    level: PathBuf,
    /// How many sources move and play
    #[arg(long, default_value_t = 64)]
    sources: u32,
    /// How long to run
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    /// Records what is played
    #[arg(long)]
    wav: Option<PathBuf>,
    /// The nextroom program [default: the one that cargo built]
    #[arg(long)]
    service: Option<PathBuf>,
}

struct Game {
    level: Acoustics,
    player: Walker,
    others: Crowd,
}

impl Game {
    fn new(options: &Options) -> Result<Self, Box<dyn Error>> {
        let level = Acoustics::new(Scene::load(&options.level, &LoadOptions::default())?.level, &mut Tracer::cpu());
        let start = busiest_place(&level);
        Ok(Self {
            player: Walker::new(&level, start, 0),
            others: Crowd::new(&level, start, options.sources as usize),
            level,
        })
    }
}

fn main() -> ExitCode {
    play(Options::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn play(options: Options) -> Result<(), Box<dyn Error>> {
    let mut game = Game::new(&options)?;

    let built = std::env::current_exe()?.with_file_name(format!("../nextroom{}", std::env::consts::EXE_SUFFIX));
    let mut launch = Launch { program: options.service.unwrap_or(built), ..Launch::default() };
    launch.options.extend(options.wav.into_iter().flat_map(|wav| ["--wav".into(), wav.into()]));
    let mut audio = Client::launch(&launch)?;
    audio.load_level(&options.level).wait()?;
    let sounds: Vec<_> = nextroom::sound::synthesised_names().collect();
    for (clip, name) in (0..).zip(&sounds) {
        audio.load_clip(clip, Sound::BuiltIn(name.to_string())).wait()?;
    }

    let (start, mut slowest) = (Instant::now(), Duration::ZERO);
    for frame in 0..options.seconds * 60 {
        let player = game.player.step(&game.level);
        let others: Vec<_> = game.others.0.iter_mut().map(|other| other.step(&game.level)).collect();

        let sending = Instant::now();
        audio.set_listener(player.into(), game.player.orientation().into());
        for (source, place) in (0..).zip(others) {
            audio.set_source(source, place.into());
            // They start over the first second, so that copies of a sound aren't in step.
            if frame == source % 60 {
                audio.play(source, source % sounds.len() as u32, 0.2, true);
            }
        }
        audio.commit();
        slowest = slowest.max(sending.elapsed());
        std::thread::sleep((FRAME * (frame + 1)).saturating_sub(start.elapsed()));
    }

    let status = audio.status().wait()?;
    audio.close()?;
    println!("{status:#?}\nthe slowest frame took {slowest:.1?} to send");
    if status.underruns == 0 { Ok(()) } else { Err("the sound had gaps".into()) }
}
