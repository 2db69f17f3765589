//! Takes the renderer's samples to a device's rate, channels and sample format, without allocating.

use cpal::{FromSample, Sample};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

use super::speakers::routes;
use crate::render::{BLOCK, Layout};
use crate::units::SAMPLE_RATE;

/// The largest sample. Some integer formats wrap round at 1.
const FULL_SCALE: f32 = 0.999_99;

/// Stands between a renderer and a device's callback, whatever the length of its buffers.
pub struct Converter {
    routes: Vec<(usize, usize, f32)>,
    /// The renderer's channels.
    channels: usize,
    /// With its input buffer.
    resampler: Option<(Fft<f32>, Vec<f32>)>,
    /// At the device's rate, in the renderer's channels.
    ready: Vec<f32>,
    taken: usize,
    /// One of the device's frames.
    frame: Vec<f32>,
}

impl Converter {
    /// An error says why the device can't play the layout.
    pub fn new(layout: Layout, device_channels: usize, rate: u32) -> Result<Self, String> {
        let channels = layout.channels();
        let routes = routes(layout, device_channels).filter(|_| device_channels > 0);
        let routes =
            routes.ok_or_else(|| format!("it has {device_channels} channels, and {layout} needs {channels}"))?;
        let resampler = (rate != SAMPLE_RATE)
            .then(|| Fft::new(SAMPLE_RATE as usize, rate as usize, BLOCK, channels, FixedSync::Both))
            .transpose()
            .map_err(|error| error.to_string())?;
        let ready = vec![0.0; channels * resampler.as_ref().map_or(BLOCK, Fft::output_frames_max)];
        let resampler = resampler.map(|resampler| {
            let input = vec![0.0; channels * resampler.input_frames_max()];
            (resampler, input)
        });
        Ok(Self { routes, channels, resampler, taken: ready.len(), ready, frame: vec![0.0; device_channels] })
    }

    /// Fills a device's buffer, asking `render` for as much as that takes.
    pub fn fill<T: Sample + FromSample<f32>>(&mut self, out: &mut [T], render: &mut dyn FnMut(&mut [f32])) {
        for out in out.chunks_mut(self.frame.len()) {
            if self.taken == self.ready.len() {
                self.refill(render);
            }
            self.frame.fill(0.0);
            for &(from, to, gain) in &self.routes {
                self.frame[to] += gain * self.ready[self.taken + from];
            }
            self.taken += self.channels;
            for (out, sample) in out.iter_mut().zip(&self.frame) {
                *out = T::from_sample(sample.clamp(-FULL_SCALE, FULL_SCALE));
            }
        }
    }

    fn refill(&mut self, render: &mut dyn FnMut(&mut [f32])) {
        self.taken = 0;
        let Some((resampler, input)) = &mut self.resampler else { return render(&mut self.ready) };
        render(input);
        let (frames_in, frames_out) = (input.len() / self.channels, self.ready.len() / self.channels);
        // These fail only on wrong lengths, and the lengths are the resampler's own.
        if let Ok(input) = InterleavedSlice::new(&input[..], self.channels, frames_in)
            && let Ok(mut output) = InterleavedSlice::new_mut(&mut self.ready[..], self.channels, frames_out)
        {
            let _ = resampler.process_into_buffer(&input, &mut output, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn a_tone_keeps_its_pitch_level_and_side_at_any_rate_and_buffer_size() {
        for (rate, frames) in [(44_100, 279), (48_000, 1), (96_000, 682), (22_050, 4096)] {
            let (mut converter, mut time) = (Converter::new(Layout::Stereo, 4, rate).unwrap(), 0.0);
            let mut render = |out: &mut [f32]| {
                for frame in out.chunks_mut(2) {
                    frame.copy_from_slice(&[0.0, 0.5 * (TAU * 1000.0 * time / 48e3).sin() as f32]);
                    time += 1.0;
                }
            };
            let mut played = vec![0i16; 4 * (rate as usize + 5000)];
            played.chunks_mut(4 * frames).for_each(|buffer| converter.fill(buffer, &mut render));
            let (mut sine, mut cosine, mut power) = (0.0, 0.0, 0.0);
            for (index, frame) in played.chunks(4).skip(5000).enumerate() {
                assert_eq!([frame[0], frame[2], frame[3]], [0; 3]);
                let (sample, phase) = (f64::from(frame[1]) / 32768.0, TAU * 1000.0 * index as f64 / f64::from(rate));
                (sine, cosine, power) =
                    (sine + sample * phase.sin(), cosine + sample * phase.cos(), power + sample * sample);
            }
            let amplitude = 2.0 * sine.hypot(cosine) / f64::from(rate);
            let rest = power / f64::from(rate) - amplitude * amplitude / 2.0;
            assert!((amplitude - 0.5).abs() < 1e-3 && rest < 1e-8, "at {rate} Hz: {amplitude}, and {rest} besides");
        }
    }

    #[test]
    fn speakers_that_a_device_lacks_are_folded_into_their_neighbours() {
        let played = |layout, channels: usize, channel: usize| {
            let mut frame = vec![0f32; channels];
            Converter::new(layout, channels, 48_000).unwrap().fill(&mut frame, &mut |out| out[channel] = 0.5);
            frame.iter().map(|sample| (sample * 200.0).round() as u32).collect::<Vec<_>>()
        };
        assert_eq!(played(Layout::Surround51, 2, 2), [71, 71]);
        assert_eq!(played(Layout::Surround71, 4, 7), [0, 0, 0, 100]);
        assert_eq!(played(Layout::Binaural, 1, 1), [71]);
        assert_eq!(played(Layout::Surround51, 6, 2)[if cfg!(target_os = "linux") { 4 } else { 2 }], 100);
        assert!(Converter::new(Layout::Ambix1, 2, 48_000).is_err());
    }
}
