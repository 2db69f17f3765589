//! Renders for a game's own mixer. Each link has a renderer, and a thread that keeps it in step with the game's blocks.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::memory::Memory;
use crate::output::raise_priority;
use crate::protocol::link::{self, COUNT, HEADER, MAGIC, Shape};
use crate::render::{self, BLOCK, Control, Handle, Hrtf, INPUT_DELAY, Layout, Mixer, Play, Renderer, Signal, Start};
use crate::service::engine::Outcome;
use crate::snapshot::SourceId;
use crate::sound::{Feed, Stream};
use crate::units::{SAMPLE_RATE, Seconds};

const _: () = assert!(link::BLOCK == BLOCK && link::SERVICE_DELAY == INPUT_DELAY);

/// How often the game's count is looked at while it is sending, and once it has sent nothing for [`LULL`].
const POLLS: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];
const LULL: Duration = Duration::from_secs(1);
/// How much faster than real time a link may be driven, so that a count gone wild can't take a whole core.
const FASTEST: f32 = 1.5;
/// Under that of the service's own output, which a game's link must never hold up.
const PRIORITY: i32 = 4;

/// Its samples, and the play that a source has of them.
type Input = (Arc<Stream>, Option<(SourceId, Handle)>);

pub struct Link {
    pub mixer: Mixer,
    inputs: Vec<Input>,
    closed: Arc<AtomicBool>,
}

impl Link {
    pub fn open(path: &Path, shape: Shape, layout: &str, wet: bool, hrtf: Option<Hrtf>) -> Outcome<Self> {
        shape.check()?;
        let layout: Layout = layout.parse()?;
        if layout.channels() != shape.channels as usize {
            return Err(format!("{layout} has {} channels, not {}", layout.channels(), shape.channels).into());
        }
        let memory = Memory::open(path, shape).map_err(|error| format!("{}: {error}", path.display()))?;
        // The game's mixer has its own headroom. An input that moves to another source fades out on the old one.
        let max_voices = 2 * shape.inputs as usize;
        let settings = render::Settings { layout, wet, hrtf, max_voices, limiter: false, ..Default::default() };
        let (mixer, renderer) = render::new(&settings);
        let feeds = (0..shape.inputs).map(|_| Feed::new(SAMPLE_RATE, 1)).collect::<Result<Vec<_>, _>>()?;
        let (inputs, closed) = (feeds.iter().map(|feed| (feed.stream(), None)).collect(), Arc::<AtomicBool>::default());
        let link = Self { mixer, inputs, closed: closed.clone() };
        std::thread::Builder::new().name("nextroom link".into()).spawn(move || {
            raise_priority(PRIORITY);
            if let Err(error) = serve(&memory, shape, feeds, renderer, &closed) {
                tracing::warn!("a link has stopped, as its memory can't be used: {error}");
            }
        })?;
        Ok(link)
    }

    pub fn route(&mut self, input: u32, source: Option<SourceId>) -> Outcome {
        let (stream, routed) =
            self.inputs.get_mut(input as usize).ok_or_else(|| format!("there is no input {input}"))?;
        // Games send their whole state each frame.
        let goes_on = |(old, handle): &(SourceId, Handle)| Some(*old) == source && self.mixer.is_running(handle);
        if routed.as_ref().is_some_and(goes_on) {
            return Ok(());
        }
        if let Some((_, handle)) = routed.take() {
            self.mixer.control(&handle, Control::Stop(Seconds(0.0)))?;
        }
        if let Some(source) = source {
            let signal = Signal::Input(stream.clone());
            *routed = Some((
                source,
                self.mixer.start(render::Outlet::Source(source), signal, Play::default(), Start::After(0))?,
            ));
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.closed.store(true, Relaxed);
    }
}

/// Renders each block that the game completes, until either side closes the link.
fn serve(
    memory: &Memory,
    shape: Shape,
    mut feeds: Vec<Feed>,
    mut renderer: Renderer,
    closed: &AtomicBool,
) -> io::Result<()> {
    let lasting = Duration::from_secs_f64(BLOCK as f64 / f64::from(SAMPLE_RATE));
    let (mut dry, mut out) = (vec![0.0; feeds.len() * BLOCK], vec![0.0; renderer.channels() * BLOCK]);
    let (mut next, mut busy, mut allowed) = (0u32, Instant::now(), Instant::now());
    while !closed.load(Relaxed) {
        // Read twice, as a count that is being written may be read in halves.
        let (mut header, mut again) = ([0; COUNT + 1], [0; COUNT + 1]);
        memory.read(0, &mut header).and(memory.read(0, &mut again))?;
        let (behind, now) = (header[COUNT].wrapping_sub(next), Instant::now());
        if header == again && header[0] != MAGIC {
            break;
        } else if header != again || behind == 0 || allowed > now + lasting * shape.blocks() {
            std::thread::sleep(POLLS[usize::from(now - busy > LULL)]);
            continue;
        }
        // Older blocks than these are too late to be heard, and may have been written over.
        if behind > (shape.lag() + shape.period as usize).div_ceil(BLOCK) as u32 {
            next = header[COUNT].wrapping_sub(1);
        }
        memory.read(shape.input(next), bytemuck::cast_slice_mut(&mut dry))?;
        feeds.iter_mut().zip(dry.chunks(BLOCK)).for_each(|(feed, samples)| feed.keep_time(samples));
        renderer.process(&mut out);
        memory.write(shape.output(next) + HEADER, bytemuck::cast_slice(&out))?;
        memory.write(shape.output(next), &[next.wrapping_add(1)])?;
        renderer.note_load(now.elapsed().div_duration_f32(lasting));
        (next, busy, allowed) = (next.wrapping_add(1), now, allowed.max(now) + lasting.div_f32(FASTEST));
    }
    Ok(())
}
