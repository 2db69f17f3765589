//! Keeps the output under full scale. Below its ceiling it only delays the sound, by the 2 ms that it looks ahead.
//! All channels share one gain, so that directions hold.

/// The highest sample (-1 dB), which leaves room for resampling to overshoot.
const CEILING: f32 = 0.891;
/// Frames in each of the two running means that smooth the gain. A corner in it would click.
const SMOOTHING: usize = 48;
/// Frames by which the sound is delayed, so that the smoothed gain is down when its peak comes.
pub const LIMITER_DELAY: usize = 2 * (SMOOTHING - 1);
/// Frames that the gain is held after a peak: a period of 25 Hz, so that a steady tone isn't distorted.
const HOLD: u32 = 1920;
/// The share of the way back that the gain goes in a frame (0.2 s).
const RELEASE: f32 = 1e-4;
/// A gain of 1. In whole numbers, the running means come back to exactly this.
const UNITY: u64 = 1 << 40;

pub(super) struct Limiter {
    gain: f32,
    held: u32,
    /// Each running mean's last inputs, and their sum.
    means: [([u64; SMOOTHING], u64); 2],
    delayed: Vec<f32>,
    frames: u64,
}

impl Limiter {
    pub fn new(channels: usize) -> Self {
        let means = [([UNITY; SMOOTHING], UNITY * SMOOTHING as u64); 2];
        Self { gain: 1.0, held: 0, means, delayed: vec![0.0; LIMITER_DELAY * channels], frames: 0 }
    }

    /// Limits interleaved frames of finite samples.
    pub fn limit(&mut self, block: &mut [f32]) {
        let channels = self.delayed.len() / LIMITER_DELAY;
        let peak = block.iter().fold(0, |peak, sample| peak.max(sample.abs().to_bits()));
        let resting = self.gain == 1.0 && self.held == 0 && self.means[1].1 == UNITY * SMOOTHING as u64;
        if resting && f32::from_bits(peak) <= CEILING {
            let mut rest = block;
            while !rest.is_empty() {
                let delayed = &mut self.delayed[(self.frames % LIMITER_DELAY as u64) as usize * channels..];
                let (run, after) = rest.split_at_mut(rest.len().min(delayed.len()));
                run.swap_with_slice(&mut delayed[..run.len()]);
                (self.frames, rest) = (self.frames + (run.len() / channels) as u64, after);
            }
            return;
        }
        for frame in block.chunks_exact_mut(channels) {
            let allowed = CEILING / frame.iter().fold(CEILING, |peak, sample| peak.max(sample.abs()));
            if allowed < 1.0 && allowed <= self.gain + 2.0 * LIMITER_DELAY as f32 * RELEASE {
                self.held = HOLD;
            } else if self.held > 0 {
                self.held -= 1;
            } else {
                // Aiming a little past 1 gets there.
                self.gain += (1.01 - self.gain) * RELEASE;
            }
            self.gain = self.gain.min(allowed);

            let mut smooth = (self.gain * UNITY as f32) as u64;
            for (inputs, sum) in &mut self.means {
                *sum =
                    *sum + smooth - std::mem::replace(&mut inputs[(self.frames % SMOOTHING as u64) as usize], smooth);
                smooth = *sum / SMOOTHING as u64;
            }
            frame.swap_with_slice(
                &mut self.delayed[(self.frames % LIMITER_DELAY as u64) as usize * channels..][..channels],
            );
            frame.iter_mut().for_each(|sample| *sample *= smooth as f32 / UNITY as f32);
            self.frames += 1;
        }
    }
}
