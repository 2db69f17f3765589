//! Sound that goes to the output as it is, past propagation and the ears' filters.

use fearless_simd::Simd;
use glam::Vec3;

use super::BLOCK;
use super::dry::Dry;
use super::lanes::floats;
use super::layout::{Layout, MIX_CHANNELS};
use crate::sound::Part;

pub(super) struct Music {
    channels: usize,
    /// Each channel's gain for the middle, and for the side.
    gains: [[f32; MIX_CHANNELS]; 2],
}

impl Music {
    /// Left and right go to the first two channels, or in ambisonics to where a stereo pair would stand.
    pub fn new(layout: Layout) -> Self {
        let speaker = |channel: usize| -> [f32; MIX_CHANNELS] {
            let pan = layout.pan(Vec3::new(channel as f32 - 0.5, 0.0, -0.866));
            match layout {
                Layout::Omni | Layout::Ambix1 | Layout::Ambix2 | Layout::Ambix3 => {
                    std::array::from_fn(|index| 0.5 * floats(&pan)[index])
                }
                _ => std::array::from_fn(|index| f32::from(index == channel)),
            }
        };
        let (left, right) = (speaker(0), speaker(1));
        let gains = [1.0, -1.0].map(|sign| std::array::from_fn(|index| left[index] + sign * right[index]));
        Self { channels: layout.channels(), gains }
    }

    /// Adds a voice's block to interleaved frames. Returns whether it had sound.
    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, dry: &Dry, now: i64, block: &mut [f32]) -> bool {
        let (mut samples, mut sounding) = ([0.0; BLOCK], false);
        for (part, gains) in [Part::Middle, Part::Side].into_iter().zip(&self.gains) {
            if dry.mix(simd, part, now, &mut samples) {
                sounding = true;
                for (frame, sample) in block.chunks_exact_mut(self.channels).zip(samples) {
                    frame.iter_mut().zip(gains).for_each(|(sum, gain)| *sum += gain * sample);
                }
            }
        }
        sounding
    }
}
