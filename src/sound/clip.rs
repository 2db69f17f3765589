//! A mono sound at the renderer's rate.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler, WindowFunction};

use super::decode::decode;
use crate::units::SAMPLE_RATE;

/// The longest sound that is loaded or resampled: 20 minutes, which take 230 MB.
pub const MAX_CLIP_SECONDS: u32 = 1200;
/// The sample rates that are accepted, in hertz.
pub const SAMPLE_RATES: RangeInclusive<u32> = 1_000..=768_000;
/// The least length of the resampler's filter, in frames. It keeps the pass band flat to 97 % of the Nyquist frequency.
const FILTER_FRAMES: usize = 1024;

/// What is wrong with a sound.
#[derive(Debug, thiserror::Error)]
pub enum SoundFault {
    /// The file couldn't be opened.
    #[error("{0}")]
    Unreadable(std::io::Error),
    /// The container or the codec isn't one of ours.
    #[error("not a WAV (PCM or float), FLAC, Ogg Vorbis or MP3 sound ({0})")]
    Format(String),
    /// The stream is damaged or cut short.
    #[error("the sound is damaged: {0}")]
    Damaged(String),
    /// The file holds no samples.
    #[error("the file holds no sound")]
    Empty,
    /// The rate is outside [`SAMPLE_RATES`].
    #[error("the sample rate is {0} Hz; it must be from {min} to {max}", min = SAMPLE_RATES.start(), max = SAMPLE_RATES.end())]
    Rate(u32),
    /// It lasts longer than [`MAX_CLIP_SECONDS`].
    #[error("the sound is longer than the limit of {MAX_CLIP_SECONDS} s")]
    TooLong,
    /// The system refused the memory for it.
    #[error("there isn't enough memory for the sound")]
    Memory,
}

/// A sound file that couldn't be loaded.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct SoundError {
    /// The file.
    pub path: PathBuf,
    /// The cause.
    pub fault: SoundFault,
}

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
        check_length(samples.len() as u64, rate)?;
        // Cleaned first: the filter would spread one NaN over a whole block.
        let clean = Self::new(samples);
        if rate == SAMPLE_RATE || clean.samples.is_empty() {
            return Ok(clean);
        }
        resample(&clean.samples, rate).map(Self::new)
    }

    /// From a WAV, FLAC, Ogg Vorbis or MP3 file at any rate. Its channels are averaged.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SoundError> {
        let path = path.as_ref();
        decode(path)
            .and_then(|(samples, rate)| Self::from_rate(samples, rate))
            .map_err(|fault| SoundError { path: path.into(), fault })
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

pub(super) fn check_length(frames: u64, rate: u32) -> Result<(), SoundFault> {
    if !SAMPLE_RATES.contains(&rate) {
        Err(SoundFault::Rate(rate))
    } else if frames > u64::from(rate) * u64::from(MAX_CLIP_SECONDS) {
        Err(SoundFault::TooLong)
    } else {
        Ok(())
    }
}

fn resample(samples: &[f32], rate: u32) -> Result<Vec<f32>, SoundFault> {
    const CHECKED: &str = "the rate is in range and the buffers have the resampler's own sizes";
    let (from, to) = (rate as usize, SAMPLE_RATE as usize);
    // rubato trims half a block of delay in whole frames, which is exact only if its blocks in and out are both even.
    let even_block = 2 * from / greatest_common_divisor(from, to);
    let block = (FILTER_FRAMES * from.div_ceil(to)).next_multiple_of(even_block);
    let mut resampler =
        Fft::<f32>::new_custom(from, to, block, 1, 1, WindowFunction::BlackmanHarris2, FixedSync::Both).expect(CHECKED);

    let room = resampler.process_all_needed_output_len(samples.len());
    let mut resampled = Vec::new();
    resampled.try_reserve_exact(room).map_err(|_| SoundFault::Memory)?;
    resampled.resize(room, 0.0);
    let input = InterleavedSlice::new(samples, 1, samples.len()).expect(CHECKED);
    let mut output = InterleavedSlice::new_mut(&mut resampled, 1, room).expect(CHECKED);
    resampler.process_all_into_buffer(&input, &mut output, samples.len(), None).expect(CHECKED);
    resampled.truncate((samples.len() as u64 * to as u64).div_ceil(from as u64) as usize);
    Ok(resampled)
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
