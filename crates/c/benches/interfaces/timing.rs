//! The features, and the three ways to them. `game.c` does the same in C.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nextroom_client::design::{Scope, SoundDesign};
use nextroom_client::hearing::{Noise, Query};
use nextroom_client::protocol::playback::{self, Outlet, Play, VoiceId};
use nextroom_client::protocol::{self, Change, Question, Reply, Request, design, geometry, hearing, link::Shape};
use nextroom_client::{Client, Event, Launch, LinkSettings, Mesh, Sound};

use crate::built;

/// Each with what its size counts, its sizes and its rounds.
const FEATURES: [(&str, &str, &[u32], u32); 13] = [
    ("frame", "sources", &[16, 1024], 41),
    ("frame by calls", "sources", &[1024], 41),
    ("parameters", "sources", &[16, 1024], 15),
    ("play", "one-shots", &[1, 64], 9),
    ("stream", "samples", &[960, 48_000], 15),
    ("clip", "samples", &[4800, 2_880_000], 5),
    ("link", "inputs", &[1, 256], 15),
    ("design", "sources", &[1, 1024], 15),
    ("emit", "events, and a tenth of the guards", &[1, 100], 15),
    ("query", "queries", &[1, 4096], 15),
    ("explain", "sources", &[1], 15),
    ("status", "", &[1], 15),
    ("mesh", "triangles", &[12, 5000], 3),
];
/// As between a game's frames, so that caches are as cold.
const FRAME: Duration = Duration::from_millis(16);
const POLL: Duration = Duration::from_micros(50);

/// What a game holds before it calls.
struct Game<'a> {
    feature: &'a str,
    size: u32,
    rounds: u32,
    samples: Vec<f32>,
    mesh: Mesh,
}

/// Seconds in the calls, and until the answer.
type Times = Vec<[f64; 2]>;

fn place(index: u32, round: u32) -> [f64; 3] {
    [f64::from(index % 32), 1.0 + 0.01 * f64::from(round), f64::from(index / 32 % 32)]
}

fn clap() -> Question {
    Question::Playback(playback::Question::LoadClip { clip: 0, sound: Sound::BuiltIn("clap".into()) })
}

fn play(voice: Option<VoiceId>, play: Play) -> Change {
    Change::Playback(playback::Change::Play { voice, play: play.into() })
}

impl<'a> Game<'a> {
    fn new(feature: &'a str, size: u32, rounds: u32) -> Self {
        let triangles = 0..if feature == "mesh" { size } else { 0 };
        let corners =
            |i: u32| [(0, 0), (1, 0), (0, 1)].map(|(x, z)| [(i % 256 + x) as f32, -9.0, (i / 256 + z) as f32]);
        let vertices = triangles.clone().flat_map(corners).collect();
        let triangles = triangles.map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
        let samples = (0..size.max(512)).map(|_| std::hint::black_box(0.0)).collect();
        Self { feature, size, rounds, samples, mesh: Mesh { vertices, triangles, ..Mesh::default() } }
    }

    fn prepare(&self) -> Vec<Change> {
        let sources = (0..self.size).map(|source| Change::Source { source, position: place(source, 0) });
        let guard = |guard| Change::Hearing(hearing::Change::Guard { guard, position: place(guard, 0) });
        match self.feature {
            "design" | "explain" => sources.collect(),
            "parameters" => {
                sources.chain((0..self.size).map(|source| Change::Report { source, reflections: Some(4) })).collect()
            }
            "emit" => (0..10 * self.size).map(guard).collect(),
            "stream" => vec![play(Some(VoiceId(1)), Play::stream(48_000, 1, Outlet::Music))],
            _ => Vec::new(),
        }
    }

    /// What the client's own calls make, copies and all.
    fn round(&self, round: u32, mut change: impl FnMut(Change)) -> Option<Question> {
        let (all, noise) = (0..self.size, |index| Noise::new(place(index, 0), 50.0));
        match self.feature {
            "frame" | "frame by calls" | "parameters" => {
                all.for_each(|source| change(Change::Source { source, position: place(source, round) }));
            }
            "play" => all.for_each(|index| {
                change(play(None, Play::clip(0, Outlet::At { position: place(index, round), group: None })));
            }),
            "design" => all.for_each(|source| {
                let design = SoundDesign { dry: Some(-(round as f32)), ..SoundDesign::default() }.into();
                change(Change::Design(design::Change::Sound { scope: Scope::Source(source), design }));
            }),
            "stream" => {
                change(Change::Playback(playback::Change::Queue {
                    voice: VoiceId(1),
                    samples: self.samples[..].into(),
                }));
            }
            "emit" => change(Change::Hearing(hearing::Change::Emit(all.map(|index| noise(index).tagged(0)).collect()))),
            "clip" => {
                let sound = Sound::Samples { rate: 48_000, samples: self.samples.clone() };
                return Some(Question::Playback(playback::Question::LoadClip { clip: 1, sound }));
            }
            "mesh" => return Some(Question::Geometry(geometry::Question::LoadLevel(self.mesh.clone().into()))),
            "query" => {
                let queries = all.map(|index| Query { listener: place(index, round), noise: noise(0) });
                return Some(Question::Hearing(hearing::Question::Query(queries.collect())));
            }
            "explain" => return Some(Question::Design(design::Question::Explain { source: 0, listener: 0 })),
            _ => {}
        }
        None
    }

    /// `call` returns when it had sent everything.
    fn time(&self, mut call: impl FnMut(u32) -> Instant) -> Times {
        let timed = |round| {
            sleep(FRAME);
            let start = Instant::now();
            [call(round) - start, start.elapsed()].map(|time| time.as_secs_f64())
        };
        (1..=self.rounds).map(timed).collect()
    }

    fn rust(&self, socket: &Path) -> Times {
        let mut client = Client::connect(socket).unwrap();
        client.order(clap());
        self.prepare().into_iter().for_each(|change| client.change(change));
        let settings =
            LinkSettings { shape: Shape { inputs: self.size, channels: 2, period: 512 }, ..Default::default() };
        let mut link = (self.feature == "link").then(|| client.open_link(0, &settings).unwrap().0);
        client.commit();
        client.status().wait().unwrap();
        self.time(|round| {
            if let Some(link) = &mut link {
                (0..self.size).for_each(|input| link.send(input as usize, &self.samples).unwrap());
                link.receive(&mut [0.0; 1024]).unwrap();
            }
            let question = self.round(round, |change| client.change(change));
            let pending = question.map(|question| client.ask(question, |_| Some(())));
            if pending.is_none() {
                client.commit();
            }
            let sent = Instant::now();
            match self.feature {
                "emit" => until(|| client.events().any(|event| matches!(event, Event::Hearing(_)))),
                "parameters" => {
                    client.parameters();
                    until(|| client.parameters().is_some());
                }
                _ => pending.unwrap_or_else(|| client.ask(Question::Status, |_| Some(()))).wait().unwrap(),
            }
            sent
        })
    }

    fn c(&self, socket: &Path, built: &std::process::Command) -> Times {
        let mut game = std::process::Command::new(built.get_program());
        game.arg(socket).args([self.feature, &self.size.to_string(), &self.rounds.to_string()]);
        let times = |line: &str| <[&str; 2]>::from(line.split_once(' ').unwrap()).map(|time| time.parse().unwrap());
        built::output(&mut game).lines().map(times).collect()
    }

    /// The game's own thread encodes, writes and reads.
    fn bare(&self, socket: &Path) -> Times {
        let stream = UnixStream::connect(socket).unwrap();
        let send = |request: Request| (&stream).write_all(&protocol::encode(&request).unwrap()).unwrap();
        let receive = || {
            let mut length = [0; 4];
            (&stream).read_exact(&mut length).unwrap();
            let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
            (&stream).read_exact(&mut bytes).unwrap();
            protocol::decode::<Reply>(&bytes).unwrap()
        };
        let ask = |question| send(Request::Ask { ticket: 1, question });
        let answered = || while !matches!(receive(), Reply::Answer { answer: Ok(_), .. }) {};
        send(Request::Hello { version: protocol::VERSION });
        ask(clap());
        send(Request::Frame(self.prepare()));
        ask(Question::Status);
        answered();
        answered();
        self.time(|round| {
            let mut changes = Vec::with_capacity(1024);
            let question = self.round(round, |change| changes.push(change));
            let asked = question.map(ask).is_some();
            if !changes.is_empty() {
                send(Request::Frame(changes));
            }
            let sent = Instant::now();
            match self.feature {
                "emit" => while !matches!(receive(), Reply::Event(Event::Hearing(_))) {},
                "parameters" => {
                    // Those before the answer are of earlier frames.
                    ask(Question::Status);
                    answered();
                    while !matches!(receive(), Reply::Event(Event::Parameters(_))) {}
                }
                _ => _ = ((!asked).then(|| ask(Question::Status)), answered()),
            }
            sent
        })
    }
}

fn until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        sleep(POLL);
    }
}

fn median(times: &Times, which: usize) -> f64 {
    let mut times: Vec<_> = times.iter().map(|both| both[which]).collect();
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap_or(f64::NAN)
}

pub fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let folder = tempfile::tempdir().unwrap();
    let c = built::program("benches/interfaces/game.c", "libnextroom_c.so", folder.path());
    let options = vec!["--output=null".into(), "--backend=cpu".into()];
    let service = Client::launch(&Launch { program: built::service(), options, ..Launch::default() }).unwrap();
    let socket = service.socket().unwrap();
    println!(
        "Medians, in open air.\n| Feature | µs in the calls: Rust | C | Socket | ms until done: Rust | C | Socket |"
    );
    for (feature, unit, sizes, rounds) in FEATURES.into_iter().filter(|(feature, ..)| feature.contains(&wanted)) {
        for &size in sizes {
            let game = Game::new(feature, size, rounds);
            let ways =
                [game.rust(socket), game.c(socket, &c), if feature == "link" { vec![] } else { game.bare(socket) }];
            let calls = ways.each_ref().map(|times| format!("{:.0}", 1e6 * median(times, 0))).join(" | ");
            let done = ways.each_ref().map(|times| format!("{:.2}", 1e3 * median(times, 1))).join(" | ");
            println!("| {feature}: {size} {unit} | {calls} | {done} |");
        }
    }
}
