//! Changing a sound's sample rate.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler, WindowFunction};

use super::error::SoundFault;
use crate::units::SAMPLE_RATE;

/// The least length of the filter, in frames at the lower rate. A longer one has a wider pass band and rings longer.
const FILTER_FRAMES: usize = 1024;

/// What lies beyond a sound's first and last samples.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ends {
    Silent,
    /// Each other, as in a loop.
    Joined,
}

/// To [`SAMPLE_RATE`], from samples that aren't empty, at a rate that has been checked.
pub(super) fn resample(mut samples: Vec<f32>, rate: u32, ends: Ends) -> Result<Vec<f32>, SoundFault> {
    const CHECKED: &str = "the rate is in range and the buffers have the resampler's own sizes";
    let (from, to) = (rate as usize, SAMPLE_RATE as usize);
    // rubato trims half a block of delay in whole frames, which is exact only if its blocks in and out are both even.
    let even_block = 2 * from / greatest_common_divisor(from, to);
    let block = (FILTER_FRAMES * from.div_ceil(to)).next_multiple_of(even_block);
    let mut resampler =
        Fft::<f32>::new_custom(from, to, block, 1, 1, WindowFunction::BlackmanHarris2, FixedSync::Both).expect(CHECKED);

    let (length, lead) = (samples.len(), if ends == Ends::Joined { block } else { 0 });
    if ends == Ends::Joined {
        // A block of the loop's end goes before it, and a block of its start after it.
        samples.try_reserve_exact(2 * lead).map_err(|_| SoundFault::Memory)?;
        for index in (0..lead).chain((0..lead).map(|step| lead * length - lead + step)) {
            samples.push(samples[index % length]);
        }
        samples.rotate_right(lead);
    }
    let room = resampler.process_all_needed_output_len(samples.len());
    let mut resampled = Vec::new();
    resampled.try_reserve_exact(room).map_err(|_| SoundFault::Memory)?;
    resampled.resize(room, 0.0);
    let input = InterleavedSlice::new(&samples, 1, samples.len()).expect(CHECKED);
    let mut output = InterleavedSlice::new_mut(&mut resampled, 1, room).expect(CHECKED);
    resampler.process_all_into_buffer(&input, &mut output, samples.len(), None).expect(CHECKED);
    resampled.drain(..lead * to / from);
    resampled.truncate(((length * to + from / 2) / from).max(1));
    Ok(resampled)
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
