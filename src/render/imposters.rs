//! Chooses the few directions that reverberation comes from, by clustering those of the sources.

use glam::Vec3;

use super::link::{DIRECTIONS, IMPOSTERS};

/// A source farther than this from every imposter (the cosine of 20°) takes one that is free, if there is one.
const NEAR: f32 = 0.94;
/// A source keeps its imposter unless another's cosine is better by this much.
const LOYALTY: f32 = 0.03;
/// The share of the way to its sources' mean direction that an imposter goes in an update. The tail that is sounding
/// goes with it, so it is slow.
const DRIFT: f32 = 0.15;

#[derive(Default)]
pub(super) struct Imposters {
    /// Unit vectors in the level's axes, or zero until first used.
    pub directions: [Vec3; DIRECTIONS],
    /// The weighted sum of this update's sources' directions.
    pulls: [Vec3; DIRECTIONS],
    /// The last update in which each had a source.
    last_used: [u64; IMPOSTERS],
    update: u64,
    /// Whether each was pulled on in the last update.
    pulled: [bool; DIRECTIONS],
}

impl Imposters {
    /// The imposter for a source's unit direction, which then pulls on it by `weight`.
    pub fn assign(&mut self, direction: Vec3, weight: f32, current: Option<usize>) -> usize {
        let (mut best, mut closeness) = (0, f32::MIN);
        for (index, imposter) in self.directions[..IMPOSTERS].iter().enumerate() {
            let cosine = imposter.dot(direction) + if current == Some(index) { LOYALTY } else { 0.0 };
            if cosine > closeness {
                (best, closeness) = (index, cosine);
            }
        }
        if closeness < NEAR {
            // The one that has been free longest has the least tail left to drag along.
            let stalest = (0..IMPOSTERS).min_by_key(|&index| self.last_used[index]).unwrap_or(0);
            if self.directions[stalest] == Vec3::ZERO || self.last_used[stalest] < self.update {
                (best, self.directions[stalest]) = (stalest, direction);
            }
        }
        self.pulls[best] += direction * weight;
        self.last_used[best] = self.update + 1;
        best
    }

    /// Pulls on a door's imposter, which is there at once if it has had no direction.
    pub fn pull(&mut self, imposter: usize, direction: Vec3, weight: f32) {
        if self.directions[imposter] == Vec3::ZERO {
            self.directions[imposter] = direction;
        }
        self.pulls[imposter] += direction * weight;
    }

    /// The directions of those that are in use.
    pub fn in_use(&self) -> impl Iterator<Item = Vec3> {
        self.directions.into_iter().zip(self.pulled).filter_map(|(direction, pulled)| pulled.then_some(direction))
    }

    /// Ends an update.
    pub fn drift(&mut self) {
        self.pulled = self.pulls.map(|pull| pull != Vec3::ZERO);
        for (direction, pull) in self.directions.iter_mut().zip(std::mem::take(&mut self.pulls)) {
            if let Some(mean) = (pull / pull.abs().max_element()).try_normalize() {
                *direction = direction.lerp(mean, DRIFT).normalize_or(mean);
            }
        }
        self.update += 1;
    }
}
