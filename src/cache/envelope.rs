//! Moves energy between time bins of unequal length.

use crate::snapshot::{Envelope, TIME_BINS, bin_at, bin_start};
use crate::units::{Energy, Seconds};

const EDGES: [f32; TIME_BINS + 1] = {
    let (mut edges, mut bin) = ([0.0; TIME_BINS + 1], 0);
    while bin <= TIME_BINS {
        edges[bin] = bin_start(bin).0;
        bin += 1;
    }
    edges
};

/// Sound starts when this share of its energy has come.
const ONSET_SHARE: f32 = 0.003;

/// Adds an envelope, later by `delay`, to another. What a negative delay puts before zero goes in the first bin.
#[inline(always)]
pub fn add_delayed(from: &Envelope, delay: Seconds, to: &mut Envelope) {
    add_retimed(from, 1.0, delay, to);
}

/// Likewise, after stretching it in time by a factor.
///
/// A late bin spans several decibels of decay. Were its energy taken to be spread evenly, a short delay
/// would carry far too much into the next, so it is taken to slope as its neighbours do.
#[inline(always)]
pub fn add_retimed(from: &Envelope, stretch: f32, delay: Seconds, to: &mut Envelope) {
    let used = from.iter().rposition(|bin| bin.0.iter().any(|&band| band > 0.0)).map_or(0, |last| last + 1);
    let density = |bin: usize| from[bin] * (EDGES[bin + 1] - EDGES[bin]).recip() + Energy::splat(1e-30);
    for bin in 0..used {
        let (start, end) = (EDGES[bin] * stretch + delay.0, EDGES[bin + 1] * stretch + delay.0);
        let (before, after) = (density(bin.saturating_sub(1)), density((bin + 1).min(TIME_BINS - 1)));
        // The first half's energy over the second's.
        let skew = Energy(std::array::from_fn(|band| (before[band] / after[band]).sqrt().sqrt().clamp(0.25, 4.0)));
        let (mut target, mut given) = (bin_at(Seconds(start)).min(TIME_BINS - 1), Energy::ZERO);
        while target < TIME_BINS - 1 && EDGES[target + 1] < end {
            let x = ((EDGES[target + 1] - start) / (end - start)).max(0.0);
            let so_far = from[bin] * Energy(std::array::from_fn(|band| x * skew[band] / (x * skew[band] + (1.0 - x))));
            to[target] += less(so_far, given);
            (target, given) = (target + 1, so_far);
        }
        to[target] += less(from[bin], given);
    }
}

#[inline(always)]
fn less(whole: Energy, part: Energy) -> Energy {
    Energy(std::array::from_fn(|band| (whole[band] - part[band]).max(0.0)))
}

/// When an envelope starts to sound.
pub fn onset(envelope: &Envelope) -> Seconds {
    let mut left = ONSET_SHARE * envelope.iter().fold(Energy::ZERO, |sum, &bin| sum + bin).mean();
    for (bin, energy) in envelope.iter().map(Energy::mean).enumerate() {
        if energy > left {
            return Seconds(EDGES[bin] + (EDGES[bin + 1] - EDGES[bin]) * left / energy);
        }
        left -= energy;
    }
    Seconds(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delayed_decay_keeps_its_energy_and_its_slope() {
        // Energy after a time, for a decay of 60 dB in half a second.
        let rest = |time: f32| 10f32.powf(-12.0 * time.max(0.0));
        let decay = |delay: f32| -> Envelope {
            std::array::from_fn(|bin| Energy::splat(rest(EDGES[bin] - delay) - rest(EDGES[bin + 1] - delay)))
        };
        for delay in [0.004, 0.03, 0.11] {
            let mut moved = Envelope::default();
            add_delayed(&decay(0.0), Seconds(delay), &mut moved);
            assert!((moved.iter().map(Energy::mean).sum::<f32>() - 1.0).abs() < 1e-4);
            for (found, exact) in moved.iter().zip(decay(delay)).filter(|(_, exact)| exact[0] > 1e-4) {
                assert!((found[0] / exact[0] - 1.0).abs() < 0.1, "{delay}: {} for {}", found[0], exact[0]);
            }
        }
    }
}
