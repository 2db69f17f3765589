//! What the simulation hands to the renderer: how each source sounds at the listener, in physical terms.

use glam::{Quat, Vec3};

use crate::emission::Voicing;
use crate::units::{BANDS, Energy, Seconds};

/// How many spans of time an [`Envelope`] has.
pub const TIME_BINS: usize = 32;

/// The length of the first four bins together. Each later four are twice as long, and the last ends at 10.2 s.
const FIRST_OCTAVE: f32 = 0.04;

/// When a bin starts. `bin` may be [`TIME_BINS`], for the end of the last.
pub const fn bin_start(bin: usize) -> Seconds {
    Seconds(FIRST_OCTAVE * ((1 << (bin / 4)) as f32 * (1.0 + (bin % 4) as f32 / 4.0) - 1.0))
}

/// The bin that holds a time. It is [`TIME_BINS`] or more past the end.
#[inline(always)]
pub fn bin_at(time: Seconds) -> usize {
    // A float's exponent and first two mantissa bits count quarters of an octave.
    let scaled = 1.0 + time.0.max(0.0) * (1.0 / FIRST_OCTAVE);
    ((scaled.to_bits() - 1f32.to_bits()) >> 21) as usize
}

/// The energy that arrives within each time bin.
pub type Envelope = [Energy; TIME_BINS];

/// The shares of a decay's energy that are left at -5 and -25 dB.
const DECAY_RANGE: [f32; 2] = [0.316_227_8, 0.003_162_278];

/// An envelope's whole energy, and by band its seconds for 60 dB, at the rate from -5 to -25 dB: zero where it is silent.
pub fn decay_of(envelope: &Envelope) -> (Energy, [f32; BANDS]) {
    let mut remaining = [Energy::ZERO; TIME_BINS + 1];
    (0..TIME_BINS).rev().for_each(|bin| remaining[bin] = remaining[bin + 1] + envelope[bin]);
    let decay = std::array::from_fn(|band| {
        let [from, to] = DECAY_RANGE.map(|share| {
            let left = share * remaining[0][band];
            let bin = remaining.partition_point(|energy| energy[band] > left).checked_sub(1)?;
            let [before, after] = [bin, bin + 1].map(|edge| remaining[edge][band]);
            // Within a bin the decay is exponential, unless the sound ends there.
            let along = if after > 0.0 { (before / left).ln() / (before / after).ln() } else { 1.0 - left / before };
            Some(bin_start(bin).0 + along * (bin_start(bin + 1).0 - bin_start(bin).0))
        });
        from.zip(to).map_or(0.0, |(from, to)| 3.0 * (to - from).max(0.0))
    });
    (remaining[0], decay)
}

/// The game's name for a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct SourceId(pub u32);

/// Sound that is heard on its own: the direct sound, or one reflection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    /// The same for as long as this is the same path, so that the renderer glides rather than fades.
    pub path: u64,
    /// Since emission.
    pub delay: Seconds,
    /// What arrives, all losses included.
    pub energy: Energy,
    /// The unit vector from the listener toward where the sound comes from, in the level's axes.
    pub direction: Vec3,
}

impl Arrival {
    /// Whether it is a reflection. The direct sound's paths have names of 32 bits, and a reflection's has the next bit set.
    pub fn is_reflection(&self) -> bool {
        self.path >> 32 & 1 == 1
    }
}

/// All of a source's sound that isn't an [`Arrival`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reverberation {
    /// Changes whenever the other fields do, so that work on them can be kept.
    pub revision: u64,
    /// From emission to the start of the envelope. Nothing sounds before it.
    pub onset: Seconds,
    /// Energy by time after the onset.
    pub envelope: Envelope,
    /// The energy-weighted mean of the directions that it comes from, in the level's axes. Its length
    /// is 1 for sound that all comes out of one far door, and 0 for a diffuse field.
    pub direction: Vec3,
}

/// The most doors that a snapshot lists.
pub const MOST_DOORWAYS: usize = 4;

/// A door near the listener, through which tails come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Doorway {
    /// The same for as long as this is the same door, heard from the same side.
    pub id: u64,
    /// The unit vector from the listener toward it, in the level's axes, or zero if it is out of sight.
    pub direction: Vec3,
    /// What gets from its far side to its near side now, as a share of what would with the door wide open.
    pub passes: Energy,
}

/// The door that a source's reverberation comes through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Behind {
    /// Its [`Doorway::id`].
    pub door: u64,
    /// Its [`Doorway::passes`] as the reverberation has it, which lags when the door moves.
    pub passed: Energy,
    /// The [`Reverberation::revision`] that `passed` goes with.
    pub revision: u64,
}

/// One source at the listener's ears.
#[derive(Clone, Debug, PartialEq)]
pub struct Heard {
    /// Whose sound this is.
    pub source: SourceId,
    /// Changes when the source or the listener has jumped. Nothing glides from one epoch to the next.
    pub epoch: u32,
    /// In no particular order.
    pub arrivals: Vec<Arrival>,
    /// The rest.
    pub reverberation: Reverberation,
    /// Set if a door stands between it and the listener.
    pub door: Option<Behind>,
    /// Its size, and what the designer wants of its timing. The delays above are the true ones all the same.
    pub voicing: Voicing,
}

impl Heard {
    /// A physical point source, of which nothing arrives.
    pub fn silent(source: SourceId) -> Self {
        let (arrivals, reverberation, voicing) = Default::default();
        Self { source, epoch: 0, arrivals, reverberation, door: None, voicing }
    }
}

/// The result of one update.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// Turns the head's axes (-Z ahead, +Y up, +X right) into the level's.
    pub orientation: Quat,
    /// Every source that exists.
    pub sources: Vec<Heard>,
    /// The nearest doors that have rooms behind them: at most [`MOST_DOORWAYS`].
    pub doors: Vec<Doorway>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bin_holds_the_times_between_its_edges() {
        for bin in 0..TIME_BINS {
            let (start, end) = (bin_start(bin).0, bin_start(bin + 1).0);
            assert_eq!(bin_at(Seconds(start + 1e-4)), bin);
            assert_eq!(bin_at(Seconds(end - 1e-4)), bin);
        }
    }
}
