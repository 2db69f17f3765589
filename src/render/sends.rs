//! Adds voices to the buses, by band and rung. This is all that reverberation costs for each voice.
//!
//! A voice goes to two buses: a diffuse one and an imposter's. In a crowd, its split between them is rounded to a few
//! steps, so that voices which share both buses and a step are added up once and not twice.

use std::f32::consts::FRAC_PI_2;

use fearless_simd::{Simd, f32x8, prelude::*};

use super::BLOCK;
use super::bus::Bus;
use super::convolver::Row;
use super::decay::Gains;
use super::lanes::{Lanes, floats};
use super::link::{DIRECTIONS, IMPOSTERS};
use crate::snapshot::MOST_DOORWAYS;
use crate::units::BANDS;

/// The diffuse buses: the common one, then each door's. The imposters' follow.
pub(super) const DIFFUSE: usize = 1 + MOST_DOORWAYS;
const BUSES: usize = DIFFUSE + DIRECTIONS;
/// Steps from all diffuse to all from one direction. The directed share of the energy is then within 0.08.
const STEPS: usize = 10;
/// One for each bus, then one for each imposter and each step between its ends.
pub(super) const BATCHES: usize = BUSES + DIRECTIONS * (STEPS - 1);
/// Sends that are gathered before they are added up: as many as keep the work in the first-level cache.
const BATCH: usize = 20;

/// A batch that a voice goes to, and the factor on its amplitude there. A factor of 0 stands for none.
pub(super) type Part = (u32, f32);

fn buses_of(imposter: usize) -> [usize; 2] {
    [(imposter + 1).saturating_sub(IMPOSTERS), DIFFUSE + imposter]
}

/// Where a voice goes, if `focus` of its energy comes from an imposter.
pub(super) fn parts(imposter: usize, focus: f32, crowded: bool) -> [Part; 2] {
    let [diffuse, directed] = buses_of(imposter).map(|bus| bus as u32);
    if !crowded {
        return [(diffuse, (1.0 - focus).sqrt()), (directed, focus.sqrt())];
    }
    let batch = match (focus.sqrt().asin() / FRAC_PI_2 * STEPS as f32).round() as usize {
        0 => diffuse,
        STEPS => directed,
        step => (BUSES + imposter * (STEPS - 1) + step - 1) as u32,
    };
    [(batch, 1.0), (0, 0.0)]
}

/// One voice's block. Its size keeps those of a batch in different sets of the cache.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Send {
    signal: [f32; BLOCK],
    gains: Gains,
}

/// Sends that go to the same buses in the same shares.
pub(super) struct Batch {
    count: usize,
    sends: Box<[Send; BATCH]>,
    bus: usize,
    /// A second bus, and the factor on the amplitude for each.
    split: Option<(usize, [f32; 2])>,
}

impl Batch {
    pub fn new(index: usize) -> Self {
        let (bus, split) = index.checked_sub(BUSES).map_or((index, None), |mixed| {
            let [diffuse, directed] = buses_of(mixed / (STEPS - 1));
            let (sin, cos) = ((mixed % (STEPS - 1) + 1) as f32 / STEPS as f32 * FRAC_PI_2).sin_cos();
            (diffuse, Some((directed, [cos, sin])))
        });
        Self { count: 0, sends: bytemuck::zeroed_box(), bus, split }
    }

    /// Takes a block of a voice, under a fade if there is one.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        (signal, fade): (&[f32], Option<&Row>),
        gains: &Gains,
        factor: f32,
        buses: &mut [Bus],
    ) {
        let (send, signal) = (&mut self.sends[self.count], &signal[..BLOCK]);
        match fade {
            None => send.signal.iter_mut().zip(signal).for_each(|(out, x)| *out = x * factor),
            Some(fade) => send
                .signal
                .iter_mut()
                .zip(signal)
                .zip(floats(fade))
                .for_each(|((out, x), fade)| *out = x * fade * factor),
        }
        send.gains = *gains;
        self.count += 1;
        if self.count == BATCH {
            self.add_up(simd, buses);
        }
    }

    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, buses: &mut [Bus]) {
        if self.count > 0 {
            self.add_up(simd, buses);
        }
    }

    #[inline(never)]
    fn add_up<S: Simd>(&mut self, simd: S, buses: &mut [Bus]) {
        simd.vectorize(
            #[inline(always)]
            || {
                let sends = &self.sends[..std::mem::take(&mut self.count)];
                match self.split {
                    None => add_all(simd, sends, [(buses[self.bus].bands(), 1.0)]),
                    Some((other, shares)) => {
                        let Ok([first, second]) = buses.get_disjoint_mut([self.bus, other]) else { return };
                        add_all(simd, sends, [(first.bands(), shares[0]), (second.bands(), shares[1])]);
                    }
                }
            },
        )
    }
}

#[inline(always)]
fn add_all<S: Simd, const TO: usize>(simd: S, sends: &[Send], mut to: [(&mut [[Lanes; BLOCK]; BANDS], f32); TO]) {
    for first in [0, 2, 4] {
        add_bands::<S, 2, 4, TO>(simd, sends, first, &mut to);
    }
    add_bands::<S, 1, 8, TO>(simd, sends, BANDS - 1, &mut to);
}

/// Adds sends to `N` bands from `first` on. The sums of `FRAMES` frames stay in registers.
#[inline(always)]
fn add_bands<S: Simd, const N: usize, const FRAMES: usize, const TO: usize>(
    simd: S,
    sends: &[Send],
    first: usize,
    to: &mut [(&mut [[Lanes; BLOCK]; BANDS], f32); TO],
) {
    for start in (0..BLOCK).step_by(FRAMES) {
        let mut sums = [[f32x8::splat(simd, 0.0); FRAMES]; N];
        for Send { signal, gains } in sends {
            for frame in 0..FRAMES {
                let sample = f32x8::splat(simd, signal[start + frame]);
                for band in 0..N {
                    sums[band][frame] = sample.mul_add(gains[first + band].load(simd), sums[band][frame]);
                }
            }
        }
        for (bands, share) in to.iter_mut() {
            for band in 0..N {
                for frame in 0..FRAMES {
                    let sum = &mut bands[first + band][start + frame];
                    *sum = Lanes::of(sums[band][frame].mul_add(*share, sum.load(simd)));
                }
            }
        }
    }
}
