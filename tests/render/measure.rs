//! Measurements of rendered sound.
#![allow(dead_code, reason = "each test program uses its own part")]

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use glam::Vec3;
use realfft::RealFftPlanner;
use rustfft::num_complex::Complex64;

pub const RATE: f64 = 48_000.0;
/// The 1, 2 and 4 kHz octaves.
pub const MIDS: (f64, f64) = (707.0, 5657.0);

pub fn octave(centre: f32) -> (f64, f64) {
    (f64::from(centre) / SQRT_2, f64::from(centre) * SQRT_2)
}

pub fn decibels(energy: f64) -> f64 {
    10.0 * energy.max(1e-30).log10()
}

pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

pub fn energy(samples: &[f32]) -> f64 {
    dot(samples, samples)
}

/// The signal within a band with soft edges, scaled so that a unit impulse keeps unit energy.
pub fn band(samples: &[f32], (low, high): (f64, f64)) -> Vec<f32> {
    let size = (samples.len() + 12_000).next_power_of_two();
    let mut signal: Vec<f64> = samples.iter().map(|&sample| f64::from(sample)).collect();
    signal.resize(size, 0.0);
    let (mut planner, mut spectrum, mut passed) = (RealFftPlanner::new(), vec![Complex64::ZERO; size / 2 + 1], 0.0);
    planner.plan_fft_forward(size).process(&mut signal, &mut spectrum).unwrap();
    for (bin, value) in spectrum.iter_mut().enumerate() {
        let hertz = (bin as f64 * RATE / size as f64).max(1.0);
        let inside = (hertz / low).min(high / hertz).log2();
        let gain = (FRAC_PI_2 * (2.0 * inside + 0.5).clamp(0.0, 1.0)).sin().powi(2);
        *value *= gain;
        passed += gain * gain / (size / 2) as f64;
    }
    planner.plan_fft_inverse(size).process(&mut spectrum, &mut signal).unwrap();
    signal[..samples.len()].iter().map(|sample| (sample / size as f64 / passed.sqrt()) as f32).collect()
}

/// In decibels above a unit impulse's.
pub fn level(samples: &[f32], edges: (f64, f64)) -> f64 {
    decibels(energy(&band(samples, edges)))
}

/// The mean direction of first-order AmbiX, in the head's axes.
pub fn intensity(channels: &[Vec<f32>]) -> Vec3 {
    let [left, up, ahead] =
        [1, 2, 3].map(|channel| (dot(&channels[0], &channels[channel]) / energy(&channels[0])) as f32);
    Vec3::new(-left, up, -ahead)
}

/// The signal's Fourier transform at one frequency.
pub fn at_frequency(samples: &[f32], hertz: f64) -> Complex64 {
    let step = -std::f64::consts::TAU * hertz / RATE;
    samples.iter().enumerate().map(|(frame, &sample)| Complex64::cis(step * frame as f64) * f64::from(sample)).sum()
}

/// The share of a signal's energy that is outside a range of frequencies, in decibels, under a window.
pub fn outside(samples: &[f32], low: f64, high: f64) -> f64 {
    let size = samples.len();
    let window = |frame: usize| (std::f64::consts::PI * frame as f64 / size as f64).sin().powi(2);
    let mut signal: Vec<f64> = samples.iter().enumerate().map(|(i, &sample)| f64::from(sample) * window(i)).collect();
    let mut spectrum = vec![Complex64::ZERO; size / 2 + 1];
    RealFftPlanner::new().plan_fft_forward(size).process(&mut signal, &mut spectrum).unwrap();
    let stray =
        spectrum.iter().enumerate().filter(|(bin, _)| !(low..high).contains(&(*bin as f64 * RATE / size as f64)));
    decibels(stray.map(|(_, value)| value.norm_sqr()).sum::<f64>() / spectrum.iter().map(|v| v.norm_sqr()).sum::<f64>())
}

/// The figures of ISO 3382.
#[derive(Clone, Copy, Debug)]
pub struct Decay {
    pub level: f64,
    pub t20: f64,
    pub centre: f64,
    pub c80: f64,
}

impl Decay {
    /// From the energy of each frame.
    pub fn new(energies: &[f64]) -> Self {
        let total: f64 = energies.iter().sum();
        let (mut left, mut points) = (total, Vec::new());
        for (frame, energy) in energies.iter().enumerate() {
            if (10f64.powf(-2.5)..10f64.powf(-0.5)).contains(&(left / total)) {
                points.push((frame as f64 / RATE, decibels(left)));
            }
            left -= energy;
        }
        let middle = points.iter().map(|point| point.0).sum::<f64>() / points.len() as f64;
        let moment = |of: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(|p| (p.0 - middle) * of(p)).sum::<f64>();
        let early: f64 = energies[..(0.08 * RATE) as usize].iter().sum();
        Self {
            level: decibels(total),
            t20: -60.0 * moment(&|point| point.0) / moment(&|point| point.1),
            centre: energies.iter().enumerate().map(|(frame, energy)| frame as f64 * energy).sum::<f64>()
                / total
                / RATE,
            c80: decibels(early / (total - early)),
        }
    }

    pub fn of(samples: &[f32], edges: (f64, f64)) -> Self {
        Self::new(&band(samples, edges).iter().map(|&sample| f64::from(sample).powi(2)).collect::<Vec<_>>())
    }
}
