//! Plays a renderer in real time. One thread looks after the sound card, and another writes the recording.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::device::{self, Loan};
use super::engine::{Engine, LiveStatistics, Shared};
use super::{OutputError, WavWriter};
use crate::render::{BLOCK, Renderer};
use crate::units::SAMPLE_RATE;

/// How far the disk may fall behind before the recording loses sound, in seconds.
const RECORDING_SLACK: usize = 8;
/// The audio thread's real-time priority: low, so that a sound server's threads come first.
const PRIORITY: i32 = 5;
/// How often the threads look for work.
const POLL: Duration = Duration::from_millis(50);
/// How often a device that has gone away is looked for.
const RETRY: Duration = Duration::from_millis(500);
/// A device that asks for no sound for this long has gone away. A sound server can take 2 s to wake.
const STALL: Duration = Duration::from_secs(4);
/// The same, once it has reported an error: longer than the longest period.
const STALL_AFTER_ERROR: Duration = Duration::from_millis(500);

/// What sets the pace, and plays the sound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sink {
    /// One of [`devices`](super::devices), by its name or description, or else the system's default.
    Device(Option<String>),
    /// A clock, and no sound.
    Null,
}

/// How to play.
#[derive(Clone, Debug)]
pub struct LiveSettings {
    /// Where to.
    pub sink: Sink,
    /// A WAV file for all that is rendered, at 48 kHz and in the renderer's layout.
    pub record: Option<PathBuf>,
    /// Frames at 48 kHz that are rendered at a time, from 64 to 16,384. Two periods are buffered.
    pub period: u32,
}

impl Default for LiveSettings {
    fn default() -> Self {
        Self { sink: Sink::Device(None), record: None, period: 512 }
    }
}

/// Sound that is playing. Dropping it is [`Self::stop`] without the result.
pub struct Live {
    shared: Arc<Shared>,
    description: String,
    player: Option<JoinHandle<()>>,
    recorder: Option<JoinHandle<Result<(), OutputError>>>,
}

impl Live {
    /// Starts playing. If the device later goes away, sound goes on by the clock, and is heard again when it is back.
    pub fn start(renderer: Renderer, settings: &LiveSettings) -> Result<Self, OutputError> {
        if !(64..=16_384).contains(&settings.period) {
            return Err(OutputError::Period(settings.period));
        }
        let (layout, shared) = (renderer.layout(), Arc::new(Shared::new()));
        let writer = settings.record.as_ref().map(|path| WavWriter::for_layout(path, layout)).transpose()?;
        let room = RECORDING_SLACK * SAMPLE_RATE as usize * layout.channels();
        let (recording, recorded) = writer.as_ref().map(|_| rtrb::RingBuffer::new(room)).unzip();
        let engine = Box::new(Engine { renderer, recording, shared: shared.clone() });

        let ((tell, told), settings) = (mpsc::channel(), settings.clone());
        let player = Some(spawn("sound output", move || play(engine, &settings, &tell))?);
        let mut live = Self { shared: shared.clone(), description: String::new(), player, recorder: None };
        live.description = told.recv().map_err(|error| OutputError::Thread(error.to_string()))??;
        if let Some((writer, ring)) = writer.zip(recorded) {
            live.recorder = Some(spawn("recording", move || record(writer, ring, layout.channels(), &shared))?);
        }
        Ok(live)
    }

    /// The output that was opened, and its format.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// How it has done so far.
    pub fn statistics(&self) -> LiveStatistics {
        self.shared.statistics()
    }

    /// Stops, and finishes the recording. One that reached the size limit is kept, and the error says so.
    pub fn stop(mut self) -> Result<LiveStatistics, OutputError> {
        self.join().map(|()| self.statistics())
    }

    fn join(&mut self) -> Result<(), OutputError> {
        self.shared.stopping.store(true, Relaxed);
        let panicked = |_| OutputError::Thread("it panicked".into());
        let played = self.player.take().map(wake_and_join).transpose().map_err(panicked);
        let recorded = self.recorder.take().map(wake_and_join).transpose().map_err(panicked);
        played.and(recorded)?.unwrap_or(Ok(()))
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.join();
    }
}

fn spawn<T: Send + 'static>(
    name: &str,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>, OutputError> {
    thread::Builder::new().name(name.into()).spawn(job).map_err(|error| OutputError::Thread(error.to_string()))
}

fn wake_and_join<T>(handle: JoinHandle<T>) -> thread::Result<T> {
    handle.thread().unpark();
    handle.join()
}

/// Plays until stopped. `tell` hears once how the start went.
fn play(mut engine: Box<Engine>, settings: &LiveSettings, tell: &mpsc::Sender<Result<String, OutputError>>) {
    device::raise_priority(PRIORITY);
    let (shared, layout, period) = (engine.shared.clone(), engine.renderer.layout(), settings.period);
    let Sink::Device(name) = &settings.sink else {
        let _ = tell.send(Ok("null".into()));
        return run_by_clock(&mut engine, period, Duration::MAX);
    };
    let mut tell = Some(tell);
    while !shared.stopping.load(Relaxed) {
        let (home, returned) = mpsc::channel();
        match device::open(name.as_deref(), period, layout, shared.clone(), Loan { engine: Some(engine), home }) {
            Ok(stream) => {
                let _ = tell.take().map(|tell| tell.send(Ok(stream.description.clone())));
                shared.interrupted.store(false, Relaxed);
                let (mut frames, mut progress, mut troubled) = (0, Instant::now(), false);
                while progress.elapsed()
                    < if troubled || stream.troubled.load(Relaxed) { STALL_AFTER_ERROR } else { STALL }
                {
                    thread::park_timeout(POLL);
                    if shared.stopping.load(Relaxed) {
                        return;
                    } else if frames != shared.frames.load(Relaxed) {
                        (frames, progress) = (shared.frames.load(Relaxed), Instant::now());
                        troubled = stream.troubled.swap(false, Relaxed);
                    }
                }
                shared.interrupted.store(true, Relaxed);
                shared.interruptions.fetch_add(1, Relaxed);
                tracing::warn!("the sound output has gone away; waiting for it");
            }
            Err(error) if tell.is_some() => return drop(tell.map(|tell| tell.send(Err(error)))),
            Err(_) => {}
        }
        let Ok(back) = returned.recv() else { return };
        engine = back;
        run_by_clock(&mut engine, period, RETRY);
    }
}

/// Stands in for a device that buffers two periods.
fn run_by_clock(engine: &mut Engine, period: u32, length: Duration) {
    let lasting = |frames: u64| Duration::from_secs_f64(frames as f64 / f64::from(SAMPLE_RATE));
    let buffer = lasting((2 * u64::from(period)).max(2 * BLOCK as u64));
    let (mut block, began) = (vec![0.0; BLOCK * engine.renderer.channels()], Instant::now());
    let (mut origin, mut frames) = (began, 0);
    while !engine.shared.stopping.load(Relaxed) && began.elapsed() < length {
        let due = origin + lasting(frames);
        if let Some(wait) = due.checked_duration_since(Instant::now()) {
            thread::park_timeout(wait);
            continue;
        }
        engine.render(&mut block);
        frames += BLOCK as u64;
        if due.elapsed() > buffer {
            engine.shared.underruns.fetch_add(1, Relaxed);
            (origin, frames) = (Instant::now(), 0);
        }
    }
}

/// Writes what is rendered until the engine is gone.
fn record(
    mut writer: WavWriter,
    mut ring: rtrb::Consumer<f32>,
    channels: usize,
    shared: &Shared,
) -> Result<(), OutputError> {
    let mut result = Ok(());
    loop {
        let last = ring.is_abandoned();
        if let Ok(chunk) = ring.read_chunk(ring.slots()) {
            // Whole frames go in, and the ring holds a whole number of them, so each part has whole frames.
            for part in <[_; 2]>::from(chunk.as_slices()) {
                result = result.and_then(|()| writer.write(part));
                if result.is_err() {
                    shared.unrecorded.fetch_add((part.len() / channels) as u64, Relaxed);
                }
            }
            chunk.commit_all();
        }
        if last {
            return result.and(writer.finish());
        }
        result = result.and_then(|()| writer.checkpoint());
        thread::park_timeout(POLL);
    }
}
