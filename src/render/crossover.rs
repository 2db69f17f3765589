//! Joins seven full-band signals into one that takes each octave from its own, with rungs as lanes.
//!
//! The crossovers are eighth-order Linkwitz-Riley. Low-pass plus high-pass is an all-pass, so each join is
//! `all_pass(high) + low_pass(low - high)`. Each side first passes through the other's all-passes, so that equal
//! inputs come out with a flat spectrum.

use std::f64::consts::{PI, SQRT_2};
use std::ops::Range;

use fearless_simd::{Simd, prelude::*};

use super::BLOCK;
use super::lanes::{Lanes, flush};
use crate::units::{BAND_CENTRES, BANDS, SAMPLE_RATE};

/// A block of every band and rung.
pub(super) type Bands = [[Lanes; BLOCK]; BANDS];

/// The angles of a fourth-order Butterworth filter's two pairs of poles.
const ANGLES: [f64; 2] = [PI / 8.0, 3.0 * PI / 8.0];

/// The seconds by which the crossovers delay a band, on average over its octave: from 10 ms to almost none.
pub(super) fn delay(band: usize) -> f32 {
    let lag = |hertz: f64| -> f64 {
        let ratios = BAND_CENTRES[..BANDS - 1].iter().map(|&centre| hertz / (f64::from(centre) * SQRT_2));
        ratios.flat_map(|ratio| ANGLES.map(|angle| 2.0 * (2.0 * angle.cos() * ratio).atan2(1.0 - ratio * ratio))).sum()
    };
    let [low, high] = [1.0 / SQRT_2, SQRT_2].map(|edge| edge * f64::from(BAND_CENTRES[band]));
    ((lag(high) - lag(low)) / (2.0 * PI * (high - low))) as f32
}

/// Two biquads in series: a fourth-order Butterworth low-pass, or the all-pass with its poles.
#[derive(Clone, Copy)]
struct Section {
    /// b0, b1, b2, -a1, -a2.
    coefficients: [[f32; 5]; 2],
    states: [[Lanes; 2]; 2],
}

impl Section {
    fn new(above_band: usize, all_pass: bool) -> Self {
        let k = (PI * f64::from(BAND_CENTRES[above_band]) * SQRT_2 / f64::from(SAMPLE_RATE)).tan();
        let biquad = |angle: f64| {
            let damping = 2.0 * angle.cos();
            let a0 = 1.0 + damping * k + k * k;
            let (a1, a2) = ((2.0 * (k * k - 1.0) / a0) as f32, ((1.0 - damping * k + k * k) / a0) as f32);
            let b = (1.0 + a1 + a2) / 4.0;
            if all_pass { [a2, a1, 1.0, -a1, -a2] } else { [b, 2.0 * b, b, -a1, -a2] }
        };
        Self { coefficients: ANGLES.map(biquad), states: Default::default() }
    }
}

/// Runs two sections side by side, on two signals, which hides the latency of their feedback.
#[inline(always)]
fn filter_both<S: Simd>(simd: S, sections: &mut [Section; 2], signals: [&mut [Lanes; BLOCK]; 2]) {
    let mut states = [[[Lanes::ZERO.load(simd); 2]; 2]; 2];
    for (loaded, section) in states.iter_mut().zip(sections.iter()) {
        for (loaded, state) in loaded.as_flattened_mut().iter_mut().zip(section.states.as_flattened()) {
            *loaded = state.load(simd);
        }
    }
    let coefficients = [sections[0].coefficients, sections[1].coefficients];
    for frame in 0..BLOCK {
        for side in 0..2 {
            let mut x = signals[side][frame].load(simd);
            for (state, &[b0, b1, b2, a1, a2]) in states[side].iter_mut().zip(&coefficients[side]) {
                let y = x.mul_add(b0, state[0]);
                *state = [y.mul_add(a1, x.mul_add(b1, state[1])), y.mul_add(a2, x * b2)];
                x = y;
            }
            signals[side][frame] = Lanes::of(x);
        }
    }
    for (loaded, section) in states.iter().zip(sections) {
        for (loaded, state) in loaded.as_flattened().iter().zip(section.states.as_flattened_mut()) {
            *state = Lanes::of(flush(simd, *loaded));
        }
    }
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "most steps are filters")]
enum Step {
    /// A section on each of two bands' signals.
    Filter([usize; 2], [Section; 2]),
    /// Adds the second band's signal, times a sign, to the first's.
    Add([usize; 2], f32),
}

/// The tree of crossovers, as a list of steps.
#[derive(Clone)]
pub(super) struct Crossover {
    steps: Vec<Step>,
}

impl Crossover {
    pub fn new() -> Self {
        let mut tree = Self { steps: Vec::new() };
        tree.plan(0..BANDS);
        tree
    }

    /// Adds the steps that leave these bands joined in the first of them.
    fn plan(&mut self, bands: Range<usize>) {
        if bands.len() < 2 {
            return;
        }
        let (low, high) = (bands.start, bands.start + bands.len().div_ceil(2));
        self.plan(low..high);
        self.plan(high..bands.end);
        let through = Section { coefficients: [[1.0, 0.0, 0.0, 0.0, 0.0]; 2], states: Default::default() };
        let mut for_low = (high..bands.end - 1).map(|band| Section::new(band, true));
        for band in low..high - 1 {
            self.steps.push(Step::Filter([low, high], [for_low.next().unwrap_or(through), Section::new(band, true)]));
        }
        let (low_pass, all_pass) = (Section::new(high - 1, false), Section::new(high - 1, true));
        self.steps.extend([
            Step::Add([low, high], -1.0),
            Step::Filter([low, high], [low_pass, all_pass]),
            Step::Filter([low, high], [low_pass, through]),
            Step::Add([low, high], 1.0),
        ]);
    }

    /// Leaves the result in the first band, and rubbish in the others. Returns whether it is still ringing.
    #[inline(never)]
    pub fn join<S: Simd>(&mut self, simd: S, bands: &mut Bands) -> bool {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut ringing = false;
                for step in &mut self.steps {
                    let (Step::Filter(pair, _) | Step::Add(pair, _)) = *step;
                    let Ok([first, second]) = bands.get_disjoint_mut(pair) else { continue };
                    match step {
                        Step::Filter(_, sections) => {
                            filter_both(simd, sections, [first, second]);
                            ringing |= sections
                                .iter()
                                .any(|section| !section.states.as_flattened().iter().all(Lanes::is_zero));
                        }
                        Step::Add(_, sign) => {
                            for (sum, term) in first.iter_mut().zip(second.iter()) {
                                *sum = Lanes::of(term.load(simd).mul_add(*sign, sum.load(simd)));
                            }
                        }
                    }
                }
                ringing
            },
        )
    }
}
