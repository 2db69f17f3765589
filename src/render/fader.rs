//! The master gain.

/// The share of the way that the gain goes in a block, which is nine tenths in 25 ms.
const SMOOTHING: f32 = 0.4;

pub(super) struct Fader {
    gain: f32,
    /// Whether the last block was silent before the gain.
    resting: bool,
}

impl Fader {
    pub fn new() -> Self {
        Self { gain: 1.0, resting: true }
    }

    /// Scales a block of interleaved frames, on the way to a gain. Sound that starts from silence has it at once.
    pub fn fade(&mut self, block: &mut [f32], channels: usize, wanted: f32) {
        let was_resting = std::mem::replace(&mut self.resting, block.iter().all(|&sample| sample == 0.0));
        let from = if was_resting || (wanted - self.gain).abs() < 1e-5 { wanted } else { self.gain };
        self.gain = from + (wanted - from) * SMOOTHING;
        if !self.resting && (from, self.gain) != (1.0, 1.0) {
            let step = (self.gain - from) / super::BLOCK as f32;
            for (frame, samples) in (1u16..).zip(block.chunks_exact_mut(channels)) {
                samples.iter_mut().for_each(|sample| *sample *= from + step * f32::from(frame));
            }
        }
    }
}
