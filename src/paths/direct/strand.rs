//! What a source's direct arrivals are made of, for those who would reshape them or explain them.

use glam::Vec3;

use super::diffraction::diffraction;
use super::probe::{Knot, Probe};
use super::transmission::transmission;
use crate::units::Energy;

/// One way of the direct sound. Ways of nearly one length share an arrival.
#[derive(Clone, Copy, Debug)]
pub struct Strand {
    /// The share of the energy that edges or walls leave, against as long a way through open air.
    pub kept: Energy,
    /// Its share of its arrival's energy.
    pub share: Energy,
    /// The index of that arrival.
    pub arrival: usize,
    pub(super) string: Option<usize>,
}

impl Strand {
    /// Whether it goes straight through walls, and not through the air alone.
    pub fn is_walled(&self) -> bool {
        self.string.is_none()
    }
}

/// All the ways of a source's direct sound.
#[derive(Clone, Debug, Default)]
pub struct Strands {
    /// That through the walls, if there is one, then the others from the shortest on.
    pub all: Vec<Strand>,
    /// What the walls on the straight line pass. Zero if there are none.
    pub walls: Energy,
    /// How much of that counts: from 0 at a shadow's boundary, where the bent way still carries it, to 1.
    pub parted: f32,
}

/// Something that takes from a strand.
#[derive(Clone, Copy, Debug)]
pub struct Obstacle {
    /// What it is.
    pub kind: ObstacleKind,
    /// Where it is.
    pub point: Vec3,
    /// An index into the level's materials.
    pub material: Option<u32>,
    /// It leaves `exp(-loss)` of the energy.
    pub loss: Energy,
}

/// The kinds of [`Obstacle`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObstacleKind {
    /// Bent round, or passed near.
    Edge,
    /// A narrow gap.
    Slit,
    /// Gone through.
    Wall,
}

/// Those of a string or, with none, of the straight line between the listener and the source.
pub(super) fn obstacles(probe: &Probe, string: Option<&[Knot]>, [listener, source]: [Vec3; 2]) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let Some(string) = string else {
        transmission(probe, listener, source, |wall| found.push(wall));
        found.reverse();
        return found;
    };
    let string: Vec<_> = string.iter().rev().map(|&knot| probe.renewed(knot)).collect();
    let (kept, _) = diffraction(probe, &Vec::from_iter(string.iter().rev().copied()), |edge| found.push(edge));
    // The whole has a limit, which all the edges share.
    let sum = found.iter().fold(Energy::ZERO, |sum, edge| sum + edge.loss);
    let scale = Energy::from_fn(|band| if sum[band] > 0.0 { -kept[band].ln() / sum[band] } else { 0.0 });
    found.iter_mut().for_each(|edge| edge.loss *= scale);
    found.sort_by_cached_key(|edge| {
        let detour = |leg: &[Knot]| {
            leg[0].point.distance(edge.point) + edge.point.distance(leg[1].point) - leg[0].point.distance(leg[1].point)
        };
        let legs = string.windows(2).enumerate().min_by(|a, b| detour(a.1).total_cmp(&detour(b.1)));
        legs.map(|(index, leg)| (index, leg[0].point.distance(edge.point).to_bits()))
    });
    found
}
