//! Compares what the live renderer plays with brute force, at the same places.

use std::fmt;

use glam::{DVec3, Quat};
use rayon::prelude::*;
use serde::Serialize;

use super::{BAND_NAMES, Echogram, Figure, Figures, MIDDLE_BANDS, Traced, Unmeasurable, brute_force};
use crate::drive::{Crowd, DriveError, impulse_responses};
use crate::render::{Layout, Settings};
use crate::simulation::{Acoustics, Simulation};
use crate::units::{BAND_CENTRES, BANDS, SAMPLE_RATE};

/// Places in the air that is joined to the listener's, from near to far. More are near, where more is heard.
pub fn spread_sources(acoustics: &Acoustics, listener: DVec3, count: usize) -> Vec<DVec3> {
    let mut crowd = Crowd::new(acoustics, listener, 8 * count).0;
    let mut places: Vec<_> = crowd.iter_mut().map(|walker| walker.step(acoustics)).collect();
    places.sort_by(|a, b| a.distance(listener).total_cmp(&b.distance(listener)));
    (0..count).map(|index| places[index + 4 * index * index / count]).collect()
}

/// The sizes of some errors.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Errors {
    /// How many there are.
    pub cases: usize,
    /// Half are no larger. Not a number if there are none.
    pub median: f32,
    /// Nine in ten are no larger.
    pub p90: f32,
}

impl FromIterator<f32> for Errors {
    fn from_iter<I: IntoIterator<Item = f32>>(errors: I) -> Self {
        let mut sizes: Vec<_> = errors.into_iter().map(f32::abs).collect();
        sizes.sort_by(f32::total_cmp);
        let tenths = |tenths: usize| sizes.get((sizes.len() * tenths).div_ceil(10).saturating_sub(1)).copied();
        Self { cases: sizes.len(), median: tenths(5).unwrap_or(f32::NAN), p90: tenths(9).unwrap_or(f32::NAN) }
    }
}

/// One source, both ways.
#[derive(Serialize)]
pub struct Pair {
    /// In the game's world.
    pub position: DVec3,
    /// Measured from the renderer's samples.
    pub rendered: Figures,
    /// Measured from the brute force's rays.
    pub brute_force: Figures,
    /// What those two were measured from.
    #[serde(skip)]
    pub echograms: [Echogram; 2],
}

impl Pair {
    /// Ours less the brute force's, in per cent of a time or in decibels. Infinite if only ours is unmeasurable.
    pub fn error(&self, figure: Figure, band: usize) -> Option<f32> {
        let right = self.brute_force[figure][band].ok()?;
        Some(self.rendered[figure][band].map_or(f32::INFINITY, |ours| difference(figure, ours, right)))
    }

    /// Our figure from 500 Hz to 4 kHz, and its error or why that isn't known.
    fn cell(&self, figure: Figure) -> String {
        let middle = |figures: &Figures| {
            let sum = figures[figure][MIDDLE_BANDS].iter().copied().sum::<Result<f32, Unmeasurable>>();
            sum.map(|sum| sum / MIDDLE_BANDS.len() as f32).map_err(|why| why.explained().0.to_owned())
        };
        let (ours, right) = (middle(&self.rendered), middle(&self.brute_force));
        let error = right.map(|right| match ours {
            Ok(ours) if figure.is_time() => format!("{:+.0} %", difference(figure, ours, right)),
            Ok(ours) => format!("{:+.1}", ours - right),
            Err(_) => format!("for {}", figure.show(right)),
        });
        let either = |text: Result<String, String>| text.unwrap_or_else(|mark| mark);
        format!("{:>8} {:<8}", either(ours.map(|ours| figure.show(ours))), format!("({})", either(error)))
    }
}

fn difference(figure: Figure, ours: f32, right: f32) -> f32 {
    if figure.is_time() { 100.0 * (ours / right - 1.0) } else { ours - right }
}

/// How a [`Validation`] is made.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    /// Ordinary updates before the responses are rendered.
    pub updates: u32,
    /// The responses' length.
    pub seconds: f32,
    /// The brute force's rays.
    pub rays: u64,
}

/// The real-time result beside brute force. It displays as tables and serialises as JSON.
#[derive(Serialize)]
pub struct Validation {
    #[serde(flatten)]
    comparison: Comparison,
    bands_hz: [f32; BANDS],
    /// In the game's world.
    pub listener: DVec3,
    /// In the order given.
    pub sources: Vec<Pair>,
    errors: serde_json::Map<String, serde_json::Value>,
}

impl Comparison {
    /// Places the listener and the sources in a simulation that has no others, and measures them both ways.
    pub fn run(
        self,
        simulation: &mut Simulation,
        listener: DVec3,
        sources: &[DVec3],
    ) -> Result<Validation, DriveError> {
        simulation.place(listener, sources)?;
        (0..self.updates).for_each(|_| _ = simulation.update());
        let (omni, frames) =
            (Settings { layout: Layout::Omni, ..Settings::default() }, self.seconds * SAMPLE_RATE as f32);
        let responses =
            impulse_responses(&simulation.snapshot().sources, Quat::IDENTITY, &omni, frames.ceil() as usize)?;

        let Acoustics { level, world, cells, .. } = simulation.acoustics();
        let settled = |&place: &DVec3| cells.settle(&world.walls.bvh, level.to_local(place)).0;
        let places: Vec<_> = sources.iter().map(settled).collect();
        let traced = brute_force(level, &world.walls.bvh, settled(&listener), &places, self.seconds, self.rays);

        let pair = |((&position, response), Traced { echogram, figures }): ((&DVec3, Vec<f32>), Traced)| {
            let mut ours = Echogram::of_response(response);
            // Round a corner the start is vague, and C80 is only comparable if both count from one moment.
            if figures[Figure::G].iter().any(Result::is_ok) {
                ours.start = echogram.start;
            }
            Pair { position, rendered: Figures::of(&ours), brute_force: figures, echograms: [ours, echogram] }
        };
        let sources = sources.par_iter().zip(responses).zip(traced).map(pair).collect();
        let mut validation =
            Validation { comparison: self, bands_hz: BAND_CENTRES, listener, sources, errors: Default::default() };
        for figure in Figure::ALL {
            let key = figure.name().to_lowercase() + if figure.is_time() { "_percent" } else { "_db" };
            validation.errors.insert(key, serde_json::json!(validation.errors(figure)));
        }
        Ok(validation)
    }
}

impl Validation {
    /// By band, over the sources for which the brute force has the figure.
    pub fn errors(&self, figure: Figure) -> [Errors; BANDS] {
        std::array::from_fn(|band| self.sources.iter().filter_map(|pair| pair.error(figure, band)).collect())
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let place = |DVec3 { x, y, z }| format!("{x:.2},{y:.2},{z:.2}");
        writeln!(out, "Listener at {}. Rendered, 500 Hz to 4 kHz (and its error):\n", place(self.listener))?;
        let heading =
            |figure: Figure| format!("{:>8}, {:<7}", figure.name(), if figure.is_time() { "s" } else { "dB" });
        writeln!(out, "{:24}{}", "Source", Figure::ALL.map(heading).concat().trim_end())?;
        for pair in &self.sources {
            let cells = Figure::ALL.map(|figure| pair.cell(figure)).concat();
            writeln!(out, "{:24}{}", place(pair.position), cells.trim_end())?;
        }
        writeln!(out, "\nErrors: median / 90th percentile (sources compared, of {}):\n", self.sources.len())?;
        writeln!(out, "{:8}{}", "", BAND_NAMES.map(|name| format!("{name:>16}")).concat())?;
        for figure in Figure::ALL {
            let (unit, places) = if figure.is_time() { ("%", 0) } else { ("dB", 1) };
            let cells = self.errors(figure).map(|Errors { cases, median, p90 }| match cases {
                0 => "none".into(),
                _ => format!("{median:.places$} / {p90:.places$} ({cases})"),
            });
            let label = format!("{}, {unit}", figure.name());
            writeln!(out, "{label:8}{}", cells.map(|cell| format!("{cell:>16}")).concat())?;
        }
        writeln!(out)?;
        let reasons = self.sources.iter().flat_map(|pair| pair.rendered.reasons().chain(pair.brute_force.reasons()));
        Unmeasurable::write_key(out, reasons)
    }
}
