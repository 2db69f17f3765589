//! Sounds made from formulas, so that scenes and tests need no recordings.
//!
//! Each is drawn onto a ring of samples: what rings on past the end is added at the start, so a loop has no seam.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::clip::Clip;
use crate::units::SAMPLE_RATE;

const RATE: f64 = SAMPLE_RATE as f64;
/// Every sound's largest sample: 6 dB of room for the gain that a room adds.
const PEAK: f64 = 0.5;
/// Time constants after which a decay is cut: 87 dB down.
const LIFETIME: f64 = 10.0;

type Recipe = fn(&mut Ring);

/// Names, lengths in seconds, and recipes.
const SOUNDS: [(&str, f64, Recipe); 9] = [
    ("bell", 8.0, bell),
    ("clap", 0.3, clap),
    ("drips", 6.0, drips),
    ("drums", 4.8, drums),
    ("footsteps", 4.4, footsteps),
    ("hum", 2.0, hum),
    ("noise", 4.0, noise),
    ("strings", 9.6, strings),
    ("tone", 1.0, tone),
];

/// The names that [`synthesise`] knows.
pub fn synthesised_names() -> impl Iterator<Item = &'static str> {
    SOUNDS.iter().map(|&(name, ..)| name)
}

/// A built-in sound, the same every time. Its peak is 0.5, and it loops without a click.
pub fn synthesise(name: &str) -> Option<Clip> {
    let &(_, seconds, recipe) = SOUNDS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name))?;
    let mut ring = Ring { samples: vec![0.0; frames(seconds)], random: Rng::with_seed(1) };
    recipe(&mut ring);
    let gain = PEAK / ring.samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
    Some(Clip::new(ring.samples.iter().map(|sample| (sample * gain) as f32).collect()))
}

fn frames(seconds: f64) -> usize {
    (seconds * RATE).round() as usize
}

/// A rise and a fall, each with its time constant in seconds.
#[derive(Clone, Copy)]
struct Envelope(f64, f64);

impl Envelope {
    fn levels(self) -> impl Iterator<Item = f64> {
        let [rise, fall] = [self.0, self.1].map(|seconds| (-1.0 / (seconds * RATE)).exp());
        let steps = std::iter::successors(Some((1.0, 1.0)), move |(to_rise, left)| Some((to_rise * rise, left * fall)));
        steps.map(|(to_rise, left): (f64, f64)| (1.0 - to_rise) * left).take(frames(LIFETIME * self.1))
    }
}

/// A sine from a turning phasor, which costs two multiplications where `sin` costs dozens.
fn sine(hertz: f64, phase: f64) -> impl Iterator<Item = f64> {
    let turn = glam::DVec2::from_angle(TAU * hertz / RATE);
    std::iter::successors(Some(glam::DVec2::from_angle(phase)), move |now| Some(turn.rotate(*now))).map(|now| now.y)
}

/// A two-pole band-pass filter whose noise has about the same power at any width.
fn band_pass(hertz: f64, width: f64) -> impl FnMut(f64) -> f64 {
    let angle = TAU * hertz / RATE;
    let damping = angle.sin() * width / hertz / 2.0;
    let (mut first, mut second) = (0.0, 0.0);
    move |input| {
        let now = (input + 2.0 * angle.cos() * first - (1.0 - damping) * second) / (1.0 + damping);
        let output = (now - second) * damping.sqrt();
        (first, second) = (now, first);
        output
    }
}

struct Ring {
    samples: Vec<f64>,
    random: Rng,
}

impl Ring {
    fn add(&mut self, start: f64, gain: f64, wave: impl Iterator<Item = f64>) {
        let mut at = frames(start) % self.samples.len();
        for sample in wave {
            self.samples[at] += gain * sample;
            at = if at + 1 == self.samples.len() { 0 } else { at + 1 };
        }
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.random.f64()
    }

    /// One mode of a struck or plucked thing.
    fn mode(&mut self, start: f64, gain: f64, hertz: f64, envelope: Envelope) {
        self.add(start, gain, sine(hertz, 0.0).zip(envelope.levels()).map(|(wave, level)| wave * level));
    }

    /// A mode whose pitch slides from the first frequency to the second as it dies.
    fn glide(&mut self, start: f64, gain: f64, [from, to]: [f64; 2], envelope: Envelope) {
        let wave = envelope.levels().enumerate().map(|(frame, level)| {
            let (time, slide) = (frame as f64 / RATE, envelope.1 / 2.0);
            level * (TAU * (to * time + (from - to) * slide * (1.0 - (-time / slide).exp()))).sin()
        });
        self.add(start, gain, wave);
    }

    /// Noise in a band with this centre and width.
    fn burst(&mut self, start: f64, gain: f64, [hertz, width]: [f64; 2], envelope: Envelope) {
        let (mut random, mut filter) = (self.random.fork(), band_pass(hertz, width));
        self.add(start, gain, envelope.levels().map(|level| level * filter(random.f64() * 2.0 - 1.0)));
    }

    /// Steady noise in a band. The same noise goes twice through the filter, so that the end runs into the start.
    fn hiss(&mut self, gain: f64, [hertz, width]: [f64; 2]) {
        let white: Vec<f64> = (0..self.samples.len()).map(|_| self.between(-1.0, 1.0)).collect();
        let mut filter = band_pass(hertz, width);
        let twice: Vec<f64> = white.iter().chain(&white).map(|&sample| filter(sample)).collect();
        self.add(0.0, gain, twice[white.len()..].iter().copied());
    }

    /// A steady sine, which must fit the ring a whole number of times.
    fn drone(&mut self, gain: f64, hertz: f64, phase: f64) {
        self.add(0.0, gain, sine(hertz, phase).take(self.samples.len()));
    }
}

/// A church bell's partials (hum, prime, tierce, quint, nominal and above), each split in two so that it beats.
fn bell(ring: &mut Ring) {
    const PRIME: f64 = 440.0;
    let ratios = [0.5, 1.0, 1.19, 1.5, 2.0, 2.51, 2.67, 3.01, 4.17, 5.43, 6.8, 8.2];
    let gains = [0.5, 0.7, 0.8, 0.25, 1.0, 0.3, 0.25, 0.55, 0.4, 0.25, 0.15, 0.1];
    for (ratio, gain) in ratios.into_iter().zip(gains) {
        let envelope = Envelope(0.0008, 0.8 * f64::sqrt(0.5 / ratio));
        let beat = ring.between(0.8, 2.5);
        ring.mode(0.0, gain, PRIME * ratio, envelope);
        ring.mode(0.0, 0.4 * gain, PRIME * ratio + beat, envelope);
    }
    ring.burst(0.0, 1.0, [3000.0, 4000.0], Envelope(0.0003, 0.004));
}

/// The slap of the skin, and the ring of the hollow between the palms.
fn clap(ring: &mut Ring) {
    ring.burst(0.0, 1.0, [1100.0, 700.0], Envelope(0.0003, 0.009));
    ring.burst(0.0, 0.8, [2800.0, 3500.0], Envelope(0.0002, 0.005));
    ring.burst(0.0, 0.4, [350.0, 300.0], Envelope(0.0005, 0.012));
}

/// Each drop traps a bubble, whose pitch rises as it nears the surface.
fn drips(ring: &mut Ring) {
    for start in [0.05, 0.62, 1.31, 1.52, 2.2, 2.93, 3.4, 4.12, 4.3, 4.95, 5.48] {
        let (hertz, gain) = (ring.between(750.0, 1500.0), ring.between(0.5, 1.0));
        ring.burst(start, 0.3 * gain, [4500.0, 4000.0], Envelope(0.0001, 0.0012));
        ring.glide(start + 0.008, gain, [hertz, 1.7 * hertz], Envelope(0.001, 0.022));
    }
}

/// Two bars at 100 beats a minute, in sixteenths.
fn drums(ring: &mut Ring) {
    let at = |step: u8| f64::from(step) * 0.15;
    for step in [0, 6, 8, 16, 19, 22, 26] {
        ring.glide(at(step), 1.0, [170.0, 58.0], Envelope(0.001, 0.07));
        ring.burst(at(step), 0.25, [1800.0, 2000.0], Envelope(0.0002, 0.003));
    }
    for (step, gain) in [(4, 1.0), (12, 1.0), (15, 0.3), (20, 1.0), (28, 1.0)] {
        ring.mode(at(step), 0.45 * gain, 195.0, Envelope(0.0005, 0.04));
        ring.mode(at(step), 0.25 * gain, 335.0, Envelope(0.0005, 0.03));
        ring.burst(at(step), 0.8 * gain, [2500.0, 3500.0], Envelope(0.0005, 0.045));
    }
    for (step, hertz) in [(30, 200.0), (31, 150.0)] {
        ring.glide(at(step), 0.6, [1.4 * hertz, hertz], Envelope(0.001, 0.08));
    }
    for step in (0..32).step_by(2) {
        let gain = if step % 4 == 0 { 0.25 } else { 0.15 };
        ring.burst(at(step), gain, [8500.0, 4000.0], Envelope(0.0003, if step == 14 { 0.08 } else { 0.015 }));
    }
}

/// Eight steps of hard shoes: the heel, then the sole, then a scuff.
fn footsteps(ring: &mut Ring) {
    for step in 0..8 {
        let start = f64::from(step) * 0.55 + ring.between(0.0, 0.02);
        let (pitch, gain) = (ring.between(0.9, 1.1) + 0.1 * f64::from(step % 2), ring.between(0.75, 1.0));
        ring.mode(start, 0.45 * gain, 115.0 * pitch, Envelope(0.001, 0.02));
        ring.burst(start, gain, [550.0 * pitch, 400.0], Envelope(0.0004, 0.014));
        ring.burst(start, 0.7 * gain, [2200.0 * pitch, 1800.0], Envelope(0.0002, 0.006));
        let sole = start + ring.between(0.07, 0.095);
        ring.burst(sole, 0.4 * gain, [1000.0 * pitch, 900.0], Envelope(0.002, 0.014));
        ring.burst(sole, 0.08 * gain, [4000.0, 3500.0], Envelope(0.015, 0.03));
    }
}

/// A motor's harmonics, a second motor a little off its speed, and a fan.
fn hum(ring: &mut Ring) {
    for harmonic in (1..=16).map(f64::from) {
        let (gain, phase) = (ring.between(0.5, 1.0) / harmonic.powf(1.2), ring.between(0.0, TAU));
        ring.drone(gain, 100.0 * harmonic, phase);
        ring.drone(0.25 * gain, 99.5 * harmonic, -phase);
    }
    ring.hiss(0.3, [500.0, 700.0]);
    ring.hiss(0.1, [2500.0, 2500.0]);
}

/// About the same energy in every octave.
fn noise(ring: &mut Ring) {
    for octave in -4..=4 {
        let hertz = 1000.0 * 2f64.powi(octave);
        ring.hiss(1.0, [hertz, 0.7 * hertz]);
    }
}

/// Four bars of plucked strings, in eighths at 100 beats a minute. Notes are MIDI numbers.
fn strings(ring: &mut Ring) {
    const CHORDS: [[u8; 4]; 4] = [[45, 52, 57, 60], [41, 48, 53, 57], [48, 55, 60, 64], [43, 50, 55, 59]];
    const PICKING: [usize; 8] = [0, 1, 2, 3, 1, 2, 3, 2];
    const TUNE: [(u8, u8); 12] = [
        (0, 76),
        (3, 72),
        (6, 74),
        (8, 72),
        (11, 69),
        (14, 67),
        (16, 67),
        (18, 72),
        (20, 76),
        (24, 74),
        (27, 71),
        (30, 74),
    ];
    for eighth in 0..32 {
        let string = PICKING[eighth % 8];
        pluck(ring, eighth as f64 * 0.3, if string == 0 { 0.8 } else { 0.45 }, CHORDS[eighth / 8][string]);
    }
    for (eighth, note) in TUNE {
        pluck(ring, f64::from(eighth) * 0.3 + 0.012, 0.9, note);
    }
}

/// A slightly stiff string, plucked near its end. Its higher modes die sooner.
fn pluck(ring: &mut Ring, start: f64, gain: f64, note: u8) {
    let fundamental = 440.0 * 2f64.powf((f64::from(note) - 69.0) / 12.0);
    for harmonic in (1..=24).map(f64::from).take_while(|harmonic| harmonic * fundamental < 9000.0) {
        let hertz = fundamental * harmonic * (1.0 + 2e-5 * harmonic * harmonic);
        let shape = (harmonic * TAU * 0.085).sin() / harmonic.powf(1.3);
        ring.mode(start, gain * shape, hertz, Envelope(0.001, 0.5 / (1.0 + hertz / 900.0)));
    }
}

/// 440 Hz.
fn tone(ring: &mut Ring) {
    ring.drone(1.0, 440.0, 0.0);
}
