//! A mono sound at the renderer's rate.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::decode::decode;
use super::error::{SoundError, SoundFault, check_length};
use super::resample::{Ends, resample};
use crate::units::SAMPLE_RATE;

/// 60 dB over full scale. One wilder sample would make the limiter silence everything for seconds.
const LOUDEST: f32 = 1000.0;

/// Finite mono samples at [`SAMPLE_RATE`].
#[derive(Clone, Default, PartialEq)]
pub struct Clip {
    samples: Vec<f32>,
}

impl Clip {
    /// From samples at [`SAMPLE_RATE`]. Those that aren't finite become 0.
    pub fn new(mut samples: Vec<f32>) -> Self {
        samples.iter_mut().filter(|sample| !sample.is_finite()).for_each(|sample| *sample = 0.0);
        Self { samples }
    }

    /// From samples at any rate, resampled with no added delay.
    pub fn from_rate(samples: Vec<f32>, rate: u32) -> Result<Self, SoundFault> {
        Self::convert(samples, rate, Ends::Silent)
    }

    /// From a WAV, FLAC, Ogg Vorbis or MP3 file at any rate. Its channels are averaged.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SoundError> {
        Self::read(path.as_ref(), Self::from_rate)
    }

    /// Like [`Self::load`], for a sound that will loop: it is resampled across its seam, which then doesn't click.
    pub fn load_loop(path: impl AsRef<Path>) -> Result<Self, SoundError> {
        Self::read(path.as_ref(), |samples, rate| Self::convert(samples, rate, Ends::Joined))
    }

    /// A sound that may be played either way: to play once, and to loop. At [`SAMPLE_RATE`] they are one clip.
    pub fn both_from_rate(samples: Vec<f32>, rate: u32) -> Result<[Arc<Self>; 2], SoundFault> {
        let looped = (rate != SAMPLE_RATE).then(|| Self::convert(samples.clone(), rate, Ends::Joined)).transpose()?;
        let once = Arc::new(Self::from_rate(samples, rate)?);
        Ok([once.clone(), looped.map_or(once, Arc::new)])
    }

    /// Like [`Self::both_from_rate`], from a file.
    pub fn load_both(path: impl AsRef<Path>) -> Result<[Arc<Self>; 2], SoundError> {
        Self::read(path.as_ref(), Self::both_from_rate)
    }

    fn read<T>(path: &Path, make: impl FnOnce(Vec<f32>, u32) -> Result<T, SoundFault>) -> Result<T, SoundError> {
        decode(path)
            .and_then(|(samples, rate)| make(samples, rate))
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

    /// The samples.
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
