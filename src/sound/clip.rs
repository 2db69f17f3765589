//! A sound at the renderer's rate.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::decode::decode;
use super::error::{SoundError, SoundFault, check_length};
use super::resample::{Ends, resample};
use crate::units::SAMPLE_RATE;

/// 60 dB over full scale. One wilder sample would make the limiter silence everything for seconds.
pub(super) const LOUDEST: f32 = 1000.0;

/// A sound is kept as the mean of its channels, which is what a source emits, and for music half their difference.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Middle,
    Side,
}

/// Both [`Part`]s of a frame. Only a pair of channels has a side.
pub(super) fn mid_and_side(frame: &[f32]) -> [f32; 2] {
    let side = if let [left, right] = frame { 0.5 * (left - right) } else { 0.0 };
    [frame.iter().sum::<f32>() / frame.len() as f32, side]
}

/// Finite samples at [`SAMPLE_RATE`].
#[derive(Clone, Default, PartialEq)]
pub struct Clip {
    samples: Vec<f32>,
    /// Empty, or as long as `samples`.
    side: Vec<f32>,
}

impl Clip {
    /// From samples at [`SAMPLE_RATE`]. Those that aren't finite become 0.
    pub fn new(mut samples: Vec<f32>) -> Self {
        samples.iter_mut().filter(|sample| !sample.is_finite()).for_each(|sample| *sample = 0.0);
        Self { samples, side: Vec::new() }
    }

    /// From samples at any rate, resampled with no added delay.
    pub fn from_rate(samples: Vec<f32>, rate: u32) -> Result<Self, SoundFault> {
        Self::convert(samples, rate, Ends::Silent)
    }

    /// From a WAV, FLAC, Ogg Vorbis or MP3 file at any rate. Its channels are averaged.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SoundError> {
        Self::read(path.as_ref(), false, |[samples, _], rate| Self::from_rate(samples, rate))
    }

    /// Like [`Self::load`], for a sound that will loop: it is resampled across its seam, which then doesn't click.
    pub fn load_loop(path: impl AsRef<Path>) -> Result<Self, SoundError> {
        Self::read(path.as_ref(), false, |[samples, _], rate| Self::convert(samples, rate, Ends::Joined))
    }

    /// A sound that may be played either way: to play once, and to loop. At [`SAMPLE_RATE`] they are one clip.
    /// Its one or two channels are interleaved, and stay apart when it is played as music.
    pub fn both_from_rate(samples: Vec<f32>, channels: usize, rate: u32) -> Result<[Arc<Self>; 2], SoundFault> {
        match channels {
            1 => Self::both([samples, Vec::new()], rate),
            2 if samples.len() % 2 == 1 => Err(SoundFault::HalfFrame),
            2 => {
                Self::both([0, 1].map(|part| samples.chunks(2).map(|frame| mid_and_side(frame)[part]).collect()), rate)
            }
            _ => Err(SoundFault::Channels(channels)),
        }
    }

    /// Like [`Self::both_from_rate`], from a file. More than two channels are averaged.
    pub fn load_both(path: impl AsRef<Path>) -> Result<[Arc<Self>; 2], SoundError> {
        Self::read(path.as_ref(), true, Self::both)
    }

    fn both([middle, mut side]: [Vec<f32>; 2], rate: u32) -> Result<[Arc<Self>; 2], SoundFault> {
        side.resize(if side.iter().all(|&sample| sample == 0.0) { 0 } else { middle.len() }, 0.0);
        side.shrink_to_fit();
        let make = |middle, side, ends| {
            Ok(Arc::new(Self { side: Self::convert(side, rate, ends)?.samples, ..Self::convert(middle, rate, ends)? }))
        };
        let looped = (rate != SAMPLE_RATE).then(|| make(middle.clone(), side.clone(), Ends::Joined)).transpose()?;
        let once = make(middle, side, Ends::Silent)?;
        Ok([once.clone(), looped.unwrap_or(once)])
    }

    fn read<T>(
        path: &Path,
        with_side: bool,
        make: impl FnOnce([Vec<f32>; 2], u32) -> Result<T, SoundFault>,
    ) -> Result<T, SoundError> {
        decode(path, with_side)
            .and_then(|(parts, rate)| make(parts, rate))
            .map_err(|fault| SoundError { path: path.into(), fault })
    }

    fn convert(samples: Vec<f32>, rate: u32, ends: Ends) -> Result<Self, SoundFault> {
        check_length(samples.len() as u64, rate)?;
        // Cleaned first: the filter would spread one NaN over a whole block.
        let clean = Self::new(samples);
        if let Some(sample) = clean.samples.iter().find(|sample| sample.abs() > LOUDEST) {
            return Err(SoundFault::Damaged(format!("a sample is {sample:e}, where full scale is 1")));
        }
        if rate == SAMPLE_RATE || clean.samples.is_empty() {
            return Ok(clean);
        }
        resample(clean.samples, rate, ends).map(Self::new)
    }

    #[inline(always)]
    pub(crate) fn part(&self, part: Part) -> &[f32] {
        if part == Part::Middle { &self.samples } else { &self.side }
    }

    /// The samples: the mean of its channels.
    #[inline(always)]
    pub fn samples(&self) -> &[f32] {
        &self.samples
    }

    /// How long it lasts.
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(SAMPLE_RATE)
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Clip({} samples)", self.samples.len())
    }
}
