//! The way for a game that has a mixer of its own: dry samples go out, and their sound comes back.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Client, ClientError, Pending};
use crate::protocol;
use crate::protocol::link::{BLOCK, COUNT, HEADER, MAGIC, Mapped, SERVICE_DELAY, Shape};
use crate::protocol::playback::{Change, Question};

/// What a [`Link`] is like.
#[derive(Clone, Debug)]
pub struct LinkSettings {
    /// Its inputs, channels and period. Samples are at 48 kHz.
    pub shape: Shape,
    /// What the channels are: `binaural`, `stereo`, `omni`, `quad`, `5.1`, `7.1`, or `ambix1` to `ambix3`.
    pub layout: String,
    /// Whether only reflections and reverberation come back, for a game that plays the direct sound itself.
    pub wet: bool,
}

impl Default for LinkSettings {
    fn default() -> Self {
        Self { shape: Shape { inputs: 64, channels: 2, period: 1024 }, layout: "binaural".into(), wet: false }
    }
}

/// A call that doesn't fit a link's [`Shape`]. It has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// The input's number is too high.
    #[error("the link has no input {0}")]
    NoInput(usize),
    /// There are more frames than the period.
    #[error("{0} frames are more than the link's period")]
    TooLong(usize),
    /// The samples aren't a whole number of frames.
    #[error("{0} samples aren't a whole number of the link's frames")]
    PartFrame(usize),
}

/// For the game's audio thread. No call waits, locks, allocates or calls the system.
///
/// In each turn of the mixer, [`Self::send`] each input that sounds, and then [`Self::receive`].
pub struct Link {
    memory: Mapped,
    _file: Backing,
    shape: Shape,
    /// Frames in all the turns so far.
    time: u64,
    /// The frames that each input has been sent in this turn.
    sent: Vec<usize>,
    late: u64,
}

impl Client {
    /// Makes a link, under a number of the game's choice. It gives silence until the answer has come, and is taken up
    /// again by a service that replaces a lost one.
    pub fn open_link(&mut self, link: u32, settings: &LinkSettings) -> Result<(Link, Pending<()>), ClientError> {
        let LinkSettings { shape, layout, wet } = settings.clone();
        shape.check().map_err(ClientError::Refused)?;
        let (made, memory) = Link::new(shape)
            .map_err(|error| ClientError::Refused(format!("link {link} can't have shared memory: {error}")))?;
        Ok((made, self.order(protocol::Question::Playback(Question::OpenLink { link, memory, shape, layout, wet }))))
    }

    /// Makes a source emit what one of a link's inputs is sent, or with `None` makes none do so. What is sent before
    /// this takes effect isn't heard.
    pub fn route(&mut self, link: u32, input: u32, source: Option<u32>) {
        self.change(protocol::Change::Playback(Change::Route { link, input, source }));
    }

    /// Closes a link. Its [`Link`] gives silence from then on.
    pub fn close_link(&mut self, link: u32) {
        self.change(protocol::Change::Playback(Change::CloseLink { link }));
    }
}

/// On Linux the file has no name, so that not even a crash leaves it behind.
#[cfg(target_os = "linux")]
type Backing = std::fs::File;
#[cfg(not(target_os = "linux"))]
type Backing = tempfile::NamedTempFile;

#[cfg(target_os = "linux")]
fn backing() -> io::Result<(Backing, std::fs::File, PathBuf)> {
    use std::os::fd::AsRawFd;
    let file = tempfile::tempfile_in("/dev/shm").or_else(|_| tempfile::tempfile())?;
    let (path, open) = (format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()), file.try_clone()?);
    Ok((file, open, path.into()))
}

#[cfg(not(target_os = "linux"))]
fn backing() -> io::Result<(Backing, std::fs::File, PathBuf)> {
    let file = tempfile::NamedTempFile::with_prefix("nextroom-link-")?;
    let (path, open) = (file.path().into(), file.reopen()?);
    Ok((file, open, path))
}

impl Link {
    fn new(shape: Shape) -> io::Result<(Self, PathBuf)> {
        let (_file, mut open, path) = backing()?;
        // Written, so that a full disk is an error now, and touched, so that the audio thread meets no new page.
        io::copy(&mut io::repeat(0).take(4 * shape.words() as u64), &mut open)?;
        let memory = Mapped::new(&open)?;
        memory.words().iter().step_by(1024).for_each(|word| word.store(0, Relaxed));
        memory.words()[0].store(MAGIC, Release);
        Ok((Self { memory, _file, shape, time: 0, sent: vec![0; shape.inputs as usize], late: 0 }, path))
    }

    /// Its inputs, channels and period.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Frames from sending a sample to receiving it from a source at the listener: the period and 528. It never changes.
    pub fn latency(&self) -> usize {
        self.shape.lag() + SERVICE_DELAY
    }

    /// How many frames have been silence because the service hadn't made them in time.
    pub fn late_frames(&self) -> u64 {
        self.late
    }

    /// Gives an input its samples for this turn. What it isn't given is silence.
    pub fn send(&mut self, input: usize, samples: &[f32]) -> Result<(), LinkError> {
        if samples.len() > self.shape.period as usize {
            return Err(LinkError::TooLong(samples.len()));
        }
        *self.sent.get_mut(input).ok_or(LinkError::NoInput(input))? = samples.len();
        self.write(input, 0..samples.len(), |frame| samples[frame]);
        Ok(())
    }

    /// Ends the turn, which is as long as `out`, and fills that with interleaved frames. Returns false if some are
    /// silence because the service is late, or lost.
    pub fn receive(&mut self, out: &mut [f32]) -> Result<bool, LinkError> {
        let channels = self.shape.channels as usize;
        let frames = out.len() / channels;
        if frames * channels != out.len() {
            return Err(LinkError::PartFrame(out.len()));
        } else if frames > self.shape.period as usize {
            return Err(LinkError::TooLong(frames));
        }
        for input in 0..self.sent.len() {
            let sent = std::mem::take(&mut self.sent[input]);
            self.write(input, sent.min(frames)..frames, |_| 0.0);
        }
        let (words, mut late) = (self.memory.words(), 0);
        words[COUNT].store(((self.time + frames as u64) / BLOCK as u64) as u32, Release);
        out.fill(0.0);
        for (block, within, run) in self.due(frames) {
            if self.has(block) {
                let made = &words[self.shape.output(block) + HEADER + within * channels..];
                let out = &mut out[run.start * channels..run.end * channels];
                out.iter_mut().zip(made).for_each(|(sample, word)| *sample = f32::from_bits(word.load(Relaxed)));
            } else {
                late += run.len() as u64;
            }
        }
        (self.time, self.late) = (self.time + frames as u64, self.late + late);
        Ok(late == 0)
    }

    /// Whether the service has made all of the next turn's frames. A mixer that renders offline waits for this.
    pub fn is_ready(&self, frames: usize) -> bool {
        self.due(frames).all(|(block, ..)| self.has(block))
    }

    fn has(&self, block: u32) -> bool {
        self.memory.words()[self.shape.output(block)].load(Acquire) == block.wrapping_add(1)
    }

    /// The output that a turn receives, as [`runs`].
    fn due(&self, frames: usize) -> impl Iterator<Item = (u32, usize, std::ops::Range<usize>)> + use<> {
        let lag = self.shape.lag() as u64;
        let first = (lag.saturating_sub(self.time) as usize).min(frames);
        runs(self.time.wrapping_sub(lag), first..frames)
    }

    fn write(&self, input: usize, frames: std::ops::Range<usize>, sample: impl Fn(usize) -> f32) {
        for (block, within, run) in runs(self.time, frames) {
            let words = &self.memory.words()[self.shape.input(block) + input * BLOCK + within..];
            run.zip(words).for_each(|(frame, word)| word.store(sample(frame).to_bits(), Relaxed));
        }
    }
}

/// Cuts frames that count from a time at the edges of blocks: each run's block, where in that it starts, and its frames.
fn runs(time: u64, mut frames: std::ops::Range<usize>) -> impl Iterator<Item = (u32, usize, std::ops::Range<usize>)> {
    std::iter::from_fn(move || {
        let first = time.wrapping_add(frames.start as u64);
        let within = (first % BLOCK as u64) as usize;
        let run = frames.start..frames.end.min(frames.start + BLOCK - within);
        frames.start = run.end;
        (!run.is_empty()).then_some(((first / BLOCK as u64) as u32, within, run))
    })
}

impl Drop for Link {
    fn drop(&mut self) {
        self.memory.words()[0].store(0, Release);
    }
}
