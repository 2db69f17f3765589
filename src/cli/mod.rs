//! The commands. Results go to standard output; progress, logs and errors to standard error.

mod bake;
mod bench;
mod explain;
mod hear;
mod inspect;
mod ir;
mod options;
mod play;
mod replay;
mod serve;
mod signals;
mod validate;
#[cfg(feature = "viewer")]
mod view;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Real-time sound propagation for games: any level, no bake, no hand-placed portals.
#[derive(Parser)]
#[command(version, after_help = "Set NEXTROOM_LOG to error, warn, info or debug for fewer or more messages.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// CPU threads [default: all cores; for the updates of `serve`, half of them and at most 4]
    #[arg(long, global = true, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Walks through a built-in scene. Wear headphones
    Demo(play::Demo),
    /// Opens a window on a level, or on a game's service: its rays, its paths, and why each source sounds as it does
    #[cfg(feature = "viewer")]
    View(view::View),
    /// Renders a scripted scene to a WAV file
    Render(play::Render),
    /// Runs the service that a game drives
    Serve(serve::Serve),
    /// Prints what a running service is doing, as JSON
    Status(serve::Status),
    /// Lists the sound cards and GPUs that the service can use
    Devices,
    /// Renders a run that `serve --record` kept to a WAV file
    Replay(replay::Replay),
    /// Writes the impulse responses from some sources to a listener, and prints their ISO 3382 figures
    Ir(ir::Ir),
    /// Lists each path from a source to a listener with its losses in decibels, or says why nothing is heard
    Explain(explain::Explain),
    /// Plays a scripted scene to its guards, and prints what each hears
    Hear(hear::Hear),
    /// Compares the real-time sound of a level with brute-force tracing
    Validate(validate::Validate),
    /// Stores a level's cells, portals and cache beside it, for an instant start
    Bake(bake::Bake),
    /// Reports a level's rooms, portals and materials
    Inspect(inspect::Inspect),
    /// Times the GPU and CPU paths side by side
    Bench(bench::Bench),
}

pub fn run() -> ExitCode {
    let Arguments { command, threads } = Arguments::parse();
    #[cfg(target_os = "linux")]
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // Mesa's device-select layer would look for Wayland, and print an error that means nothing here.
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // By default glibc raises both as large blocks are freed, and then keeps hundreds of megabytes of old levels.
    // SAFETY: the calls take plain numbers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
    match perform(command, threads.map(usize::from)) {
        Ok(()) => ExitCode::SUCCESS,
        // As in `nextroom inspect level.obj | head`.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// To a file, with times, or else to standard error.
fn start_logs(file: Option<std::fs::File>) {
    let level = std::env::var("NEXTROOM_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::INFO);
    let filter = EnvFilter::new(format!("nextroom={level}"));
    // A log that can't be written, as when a game has closed the pipe, is no reason to stop.
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).log_internal_errors(false);
    match file {
        Some(file) => logs.with_ansi(false).with_writer(file).init(),
        None => logs.with_ansi(io::stderr().is_terminal()).without_time().with_writer(io::stderr).init(),
    }
}

fn perform(command: Command, threads: Option<usize>) -> Outcome {
    rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build_global()?;
    if !matches!(command, Command::Serve(_)) {
        start_logs(None);
        signals::tidy_up_on_stop()?;
    }
    match command {
        Command::Demo(demo) => demo.run(),
        #[cfg(feature = "viewer")]
        Command::View(view) => view.run(threads),
        Command::Render(render) => render.run(),
        Command::Serve(serve) => serve.run(threads),
        Command::Status(status) => status.run(),
        Command::Devices => serve::devices(),
        Command::Replay(replay) => replay.run(),
        Command::Ir(ir) => ir.run(),
        Command::Explain(explain) => explain.run(),
        Command::Hear(hear) => hear.run(),
        Command::Validate(validate) => validate.run(),
        Command::Bake(bake) => bake.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Bench(bench) => bench.run(),
    }
}
