//! Sound that fills a room, as heard in it and through its portals.

use glam::Vec3;

use super::filters::SETTING_IN;
use super::levels::{from_logarithm, ramp};
use super::site::Site;
use crate::emission::RADII;
use crate::paths::{Place, Space};
use crate::snapshot::Arrival;
use crate::units::{BANDS, Energy, Seconds};

/// The name of its one arrival, which no path of the simulation has.
const PATH: u64 = u64::MAX;
/// Metres that it is taken to come from. They never change, so it has no Doppler shift.
const RANGE: f32 = 1.0;
/// How far what has spread round the next room still seems to come from the doorway. It is more than physics has,
/// so that a player can find the door.
const POINTING: f32 = 0.5;
/// Metres beyond an opening that its sound comes from, so that it keeps its direction in the opening itself.
const BEYOND: f32 = 0.5;
/// However many dark openings are in sight, this share of a cell's own level is left.
const LEAST_SHARE: f32 = 0.1;
/// The share of a change that one update makes. It hides the small steps where one cell's account gives way to the next.
const EASING: f32 = 0.2;
/// A change of less than this share, or less than this energy, is made at once.
const NEAR: f32 = 0.01;
const SILENCE: f32 = 1e-10;

/// An ambience at the listener.
#[derive(Clone, Copy, Default)]
pub struct Spill {
    /// 1 in the middle of its own room.
    pub energy: Energy,
    /// The mean direction that it comes from. Its length is 0 from all around.
    focus: Vec3,
}

impl Spill {
    /// The listener's own cell glows evenly, and each opening glows as the cell beyond it does.
    pub fn new(site: &Site, space: Space, source: Place, listener: Place) -> Self {
        let (Some(from), Some(here)) = (site.map.cell(source), site.map.cell(listener)) else { return Self::default() };
        let levels = site.spill(space, from);
        let level = |cell| levels.get(&cell).copied().unwrap_or_default();
        let (own, position) = (level(here), listener.position);
        if own == Energy::ZERO {
            return Self::default();
        }
        let (mut energy, mut heading, mut inflow) = (own, Vec3::ZERO, glam::Vec4::ZERO);
        for (index, opening) in site.map.exits(here) {
            let (shape, beyond) = (&opening.shape, level(opening.beyond(here)));
            let gain = from_logarithm(site.gains[index] * ramp(shape.distance(position), [0.0, SETTING_IN]));
            let excess = (beyond * gain + own * -1.0) * opening.passes;
            let seen = shape.seen_from(position);
            let middle = shape.nearest(position).midpoint(shape.centre) + opening.out_of(here) * BEYOND;
            let way = (middle - position).normalize_or_zero();
            energy += excess * seen;
            heading += way * (excess.mean() * seen * (1.0 - seen));
            inflow += way.extend(1.0) * (excess.mean() * shape.area()).max(0.0);
        }
        if inflow.w > 0.0 {
            heading += inflow.truncate() / inflow.w * (POINTING * own.mean());
        }
        let energy = Energy::from_fn(|band| energy[band].max(LEAST_SHARE * own[band]));
        Self { energy, focus: (heading / energy.mean()).clamp_length_max(1.0) }
    }

    /// One update's way from what it was. None if that is as good as this.
    pub fn eased(self, before: Self) -> Option<Self> {
        let near = |band: usize| (self.energy[band] - before.energy[band]).abs() <= NEAR * self.energy[band] + SILENCE;
        let energy = self.energy * EASING + before.energy * (1.0 - EASING);
        let arrived = (0..BANDS).all(near) && self.focus.distance(before.focus) < NEAR;
        (!arrived).then(|| Self { energy, focus: before.focus.lerp(self.focus, EASING) })
    }

    /// None if it is silent.
    pub fn arrival(&self) -> Option<Arrival> {
        let (energy, direction) = (self.energy, self.focus.normalize_or(Vec3::Y));
        (energy != Energy::ZERO).then_some(Arrival { path: PATH, delay: Seconds::to_travel(RANGE), energy, direction })
    }

    /// The radius of a source at that arrival's range that is as wide as it is.
    pub fn radius(&self) -> f32 {
        let focus = self.focus.length();
        let sine = if focus > 0.5 { (1.0 - (2.0 * focus - 1.0).powi(2)).max(0.0).sqrt() } else { 0.5 / focus };
        (RANGE * sine).min(*RADII.end())
    }
}
