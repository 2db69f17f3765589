//! `nextroom view`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use glam::DVec3;
use nextroom::client::{Client, Launch, running_services};
use nextroom::trace::Backend;
use nextroom_viewer::{Options, Paint, SMALLEST, Subject};

use super::Outcome;
use super::options::{Reading, point};

/// Pixels along a side, which every adapter can draw.
const LARGEST: u32 = 8192;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct View {
    /// A mesh or a scene file to walk through
    #[arg(group = "subject")]
    level: Option<PathBuf>,
    /// Watches the service that a game is driving [default: the latest that a game launched]
    #[arg(long, group = "subject", value_name = "SOCKET")]
    #[arg(conflicts_with_all = ["listener", "source", "backend", "output", "serve", "Reading"])]
    attach: Option<Option<PathBuf>>,
    /// Writes the window's picture after a few seconds, in place of opening it. It needs no display
    #[arg(long, value_name = "OUT.png", value_parser = png)]
    screenshot: Option<PathBuf>,
    /// Of the window, or of its picture
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size)]
    size: [u32; 2],
    /// How the level is seen at first
    #[arg(long, default_value = "3d", ignore_case = true, value_parser = named(nextroom_viewer::View::ALL))]
    camera: nextroom_viewer::View,
    /// What the level's colours show at first
    #[arg(long, alias = "color", default_value = "rays", ignore_case = true, value_parser = named(Paint::ALL))]
    colour: Paint,
    /// Chooses the source with this in its name, or a portal, as in "portal 3"
    #[arg(long, value_name = "NAME")]
    choose: Option<String>,
    /// Where the listener starts, in metres [default: the scene's own, or in the thick of the level]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    listener: Option<DVec3>,
    /// Adds a source with a built-in sound. It may be repeated [default: the scene's own, or a few near the listener]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    source: Vec<DVec3>,
    /// What traces the rays at first [default: auto]
    #[arg(long, value_enum)]
    backend: Option<Backend>,
    /// A sound card that `nextroom devices` lists, or null [default: the system's; null for a screenshot]
    #[arg(long, value_name = "NAME")]
    output: Option<String>,
    /// More options for `nextroom serve`, such as --hrtf or --wav
    #[arg(last = true, value_name = "SERVE OPTIONS")]
    serve: Vec<OsString>,
    #[command(flatten)]
    reading: Reading,
}

impl View {
    pub fn run(self, threads: Option<usize>) -> Outcome {
        let subject = match (self.level, self.attach.flatten()) {
            (Some(level), _) => {
                let output = self.output.or(self.screenshot.as_ref().map(|_| "null".into()));
                let backend = self.backend.and_then(|backend| backend.to_possible_value());
                let options = [
                    output.map(|output| format!("--output={output}")),
                    backend.map(|backend| format!("--backend={}", backend.get_name())),
                    threads.map(|threads| format!("--threads={threads}")),
                ];
                let options = options.into_iter().flatten().chain(self.reading.arguments()).map(OsString::from);
                let launch = Launch {
                    program: std::env::current_exe()?,
                    options: options.chain(self.serve).collect(),
                    ..Launch::default()
                };
                Subject::Level(level, launch)
            }
            (None, socket) => Subject::Service(
                (socket.or_else(|| running_services().into_iter().find(|socket| Client::connect(socket).is_ok())))
                    .ok_or("no game is running a service; for one that was started by hand, give --attach SOCKET")?,
            ),
        };
        let options = Options {
            subject,
            size: self.size,
            view: self.camera,
            paint: self.colour,
            listener: self.listener.map(Into::into),
            sources: self.source.into_iter().map(Into::into).collect(),
            choose: self.choose,
            write,
        };
        match self.screenshot {
            Some(path) => Ok(write(&path, &nextroom_viewer::screenshot(options)?)?),
            None => Ok(nextroom_viewer::run(options)?),
        }
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    nextroom::save::save(path, || Ok(bytes.into())).map_err(|error| error.to_string())
}

fn png(text: &str) -> Result<PathBuf, String> {
    let is_png = Path::new(text).extension().is_some_and(|end| end.eq_ignore_ascii_case("png"));
    if is_png { Ok(text.into()) } else { Err("the name must end in .png".into()) }
}

fn size(text: &str) -> Result<[u32; 2], String> {
    let sides =
        text.split_once(['x', 'X', '×']).and_then(|(x, y)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]));
    let fits = |sides: &[u32; 2]| sides.iter().zip(SMALLEST).all(|(side, least)| (least..=LARGEST).contains(side));
    sides
        .filter(fits)
        .ok_or(format!("it must be like 1920x1080, from {}x{} to {LARGEST}x{LARGEST}", SMALLEST[0], SMALLEST[1]))
}

/// One of four, by the name that the window shows.
fn named<T: Copy + Send + Sync + 'static>(all: [(T, &'static str); 4]) -> impl TypedValueParser<Value = T> {
    let find = move |text: String| all.iter().find(|(_, name)| name.eq_ignore_ascii_case(&text)).unwrap_or(&all[0]).0;
    PossibleValuesParser::new(all.map(|(_, name)| name)).map(find)
}
