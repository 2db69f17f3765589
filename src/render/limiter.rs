//! Keeps the output under full scale. Below its ceiling it changes nothing, and it adds no latency: it looks ahead
//! only to the end of the block. All channels share one gain, so that directions hold.

use super::BLOCK;

/// The highest sample (-1 dB), which leaves room for resampling to overshoot.
const CEILING: f32 = 0.891;
/// How far the gain may fall in a frame on its way to a peak: all the way in 2.7 ms.
const ATTACK: f32 = 1.0 / 128.0;
/// Frames that the gain is held after a peak: a period of 25 Hz, so that a steady tone isn't distorted.
const HOLD: u32 = 1920;
/// The share of the way back that the gain goes in a frame (0.2 s).
const RELEASE: f32 = 1e-4;

pub(super) struct Limiter {
    gain: f32,
    held: u32,
}

impl Limiter {
    pub fn new() -> Self {
        Self { gain: 1.0, held: 0 }
    }

    /// Limits one interleaved block of finite samples.
    pub fn limit(&mut self, block: &mut [f32]) {
        if self.gain == 1.0 && block.iter().fold(true, |under, sample| under & (sample.abs() <= CEILING)) {
            return;
        }
        let (channels, mut allowed, mut next) = (block.len() / BLOCK, [1.0; BLOCK], 1.0);
        for (allowed, frame) in allowed.iter_mut().zip(block.chunks(channels)).rev() {
            let peak = frame.iter().fold(CEILING, |peak, sample| peak.max(sample.abs()));
            next = (CEILING / peak).min(next * (1.0 + 4.0 * ATTACK)).min(next + ATTACK);
            *allowed = next;
        }
        for (allowed, frame) in allowed.into_iter().zip(block.chunks_mut(channels)) {
            if allowed < 1.0 && allowed <= self.gain * 1.01 {
                self.held = HOLD;
            } else if self.held > 0 {
                self.held -= 1;
            } else {
                // Aiming a little past 1 gets there.
                self.gain += (1.01 - self.gain) * RELEASE;
            }
            self.gain = self.gain.min(allowed);
            frame.iter_mut().for_each(|sample| *sample *= self.gain);
        }
    }
}
