//! The figures of ISO 3382-1, and why one can't be had.

use std::fmt;
use std::ops::Index;

use serde::{Serialize, Serializer};

use super::{BAND_NAMES, Echogram, STEP};
use crate::units::{BAND_CENTRES, BANDS, decibels};

/// Decibels by which a response must fall past the end of a decay's range.
const HEADROOM: f32 = 10.0;
/// Decibels by which what the response's end cut off must be under the energy that G or C80 counts.
const CUT_OFF: f32 = 15.0;
/// ISO 3382-2: a filter's own ringing passes for decay unless its width in hertz times the decay time is above this.
const LEAST_WIDTH_TIMES_DECAY: f32 = 16.0;
/// The fewest steps that a line is fitted to.
const FEWEST_STEPS: usize = 10;
/// Decibels under the whole at which late sound is only the filters' ringing.
const NO_LATE_SOUND: f32 = 40.0;
/// Decibels, relative to the free field at 1 m, under which a band is silent.
const SILENCE: f32 = -150.0;

/// One of the figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    /// Early decay time: seconds for 60 dB, at the rate of the first 10 dB.
    Edt,
    /// The same, from -5 to -25 dB.
    T20,
    /// The same, from -5 to -35 dB.
    T30,
    /// Clarity: the first 80 ms over the rest, in decibels.
    C80,
    /// Strength: decibels above the free field at 10 m.
    G,
}

impl Figure {
    /// In the order of tables.
    pub const ALL: [Self; 5] = [Self::Edt, Self::T20, Self::T30, Self::C80, Self::G];

    /// Whether it is in seconds, and not in decibels.
    pub fn is_time(self) -> bool {
        matches!(self, Self::Edt | Self::T20 | Self::T30)
    }

    /// As the standard writes it.
    pub fn name(self) -> &'static str {
        ["EDT", "T20", "T30", "C80", "G"][self as usize]
    }

    /// Its key in JSON.
    pub fn key(self) -> &'static str {
        ["edt_s", "t20_s", "t30_s", "c80_db", "g_db"][self as usize]
    }

    /// A value of it, to as many places as are worth reading.
    pub fn show(self, value: f32) -> String {
        format!("{value:.*}", if self.is_time() { 2 } else { 1 })
    }
}

/// Why a figure isn't given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unmeasurable {
    /// No sound arrives.
    Silent,
    /// The response ends before it has fallen far enough.
    Cut,
    /// The sound is gone too quickly, or in steps.
    Dry,
    /// Too few of the brute force's rays arrived.
    Unsure,
}

impl Unmeasurable {
    /// Its mark in a table, and what that means.
    pub fn explained(self) -> (&'static str, &'static str) {
        match self {
            Self::Silent => ("silent", "no sound arrives"),
            Self::Cut => ("cut", "the response ends before it has fallen far enough; raise --seconds"),
            Self::Dry => ("dry", "the sound is gone too quickly, or in too few steps, to measure"),
            Self::Unsure => ("unsure", "too few of the brute force's rays arrived; raise --rays"),
        }
    }

    /// Explains the marks of the reasons among these.
    pub fn write_key(out: &mut dyn fmt::Write, reasons: impl Iterator<Item = Self> + Clone) -> fmt::Result {
        let used = |reason: &Self| reasons.clone().any(|given| given == *reason);
        let mut key = [Self::Silent, Self::Cut, Self::Dry, Self::Unsure].into_iter().filter(used).map(Self::explained);
        key.try_for_each(|(mark, meaning)| writeln!(out, "{mark}: {meaning}"))
    }
}

/// Every figure in every band. It displays as a table, and serialises with null for what is unmeasurable.
#[derive(Clone, Debug, PartialEq)]
pub struct Figures(pub(super) [[Result<f32, Unmeasurable>; BANDS]; Figure::ALL.len()]);

impl Figures {
    /// Measures a response.
    pub fn of(echogram: &Echogram) -> Self {
        let curves: [Vec<f32>; BANDS] =
            std::array::from_fn(|band| echogram.remaining(band).into_iter().map(decibels).collect());
        Self(Figure::ALL.map(|figure| std::array::from_fn(|band| measure(figure, &curves[band], echogram.start, band))))
    }

    /// The reason for each figure that is missing.
    pub fn reasons(&self) -> impl Iterator<Item = Unmeasurable> + Clone {
        self.0.iter().flatten().filter_map(|value| value.err())
    }
}

/// From a band's backward integral in decibels.
fn measure(figure: Figure, curve: &[f32], start: usize, band: usize) -> Result<f32, Unmeasurable> {
    let (total, end) = (curve[0], curve[curve.len() - 1]);
    let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
    require(total > SILENCE, Unmeasurable::Silent)?;
    let (top, bottom) = match figure {
        Figure::Edt => (0.0, 10.0),
        Figure::T20 => (5.0, 25.0),
        Figure::T30 => (5.0, 35.0),
        Figure::G => return require(end < total - CUT_OFF, Unmeasurable::Cut).map(|()| total + 20.0),
        Figure::C80 => {
            let late = *curve.get(start + (0.08 / STEP).round() as usize).ok_or(Unmeasurable::Cut)?;
            require(late > total - NO_LATE_SOUND, Unmeasurable::Dry)?;
            require(end < late - CUT_OFF, Unmeasurable::Cut)?;
            return Ok(decibels(10f32.powf(0.1 * (total - late)) - 1.0));
        }
    };
    require(end < total - bottom - HEADROOM, Unmeasurable::Cut)?;
    let reaching = |fall: f32| curve.partition_point(|&level| level > total - fall).max(start);
    let stretch = &curve[reaching(top)..reaching(bottom)];
    // A loud arrival may jump most of the range, and a line through the rest would say nothing of it.
    let covered = stretch.len() >= FEWEST_STEPS && stretch[0] - stretch[stretch.len() - 1] > 0.5 * (bottom - top);
    require(covered, Unmeasurable::Dry)?;
    let time = -60.0 * STEP / slope(stretch);
    let width = BAND_CENTRES[band] * std::f32::consts::FRAC_1_SQRT_2;
    require(width * time > LEAST_WIDTH_TIMES_DECAY, Unmeasurable::Dry).map(|()| time)
}

/// Of the least-squares line through evenly spaced values.
fn slope(values: &[f32]) -> f32 {
    let count = values.len() as f64;
    let moment: f64 = (0..).zip(values).map(|(at, &value)| (at as f64 - 0.5 * (count - 1.0)) * f64::from(value)).sum();
    (moment * 12.0 / (count * (count * count - 1.0))) as f32
}

impl Index<Figure> for Figures {
    type Output = [Result<f32, Unmeasurable>; BANDS];
    fn index(&self, figure: Figure) -> &Self::Output {
        &self.0[figure as usize]
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:8}{}", "", BAND_NAMES.map(|name| format!("{name:>8}")).concat())?;
        Figure::ALL.into_iter().try_for_each(|figure| {
            let cells = self[figure].map(|value| value.map_or_else(|why| why.explained().0.into(), |v| figure.show(v)));
            let label = format!("{}, {}", figure.name(), if figure.is_time() { "s" } else { "dB" });
            writeln!(out, "{label:8}{}", cells.map(|cell| format!("{cell:>8}")).concat())
        })
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Figure::ALL.map(|figure| (figure.key(), self[figure].map(Result::ok))))
    }
}
