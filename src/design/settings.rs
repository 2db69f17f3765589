//! A source's own design, its group's and that for all, as one set of figures.

use nextroom_client::design::{Compression, Curve, PRIORITIES, SoundDesign};

use super::levels::{gain, ramp};
use crate::emission::{FACTORS, Voicing};
use crate::units::decibels;

/// The share of the way from a curve's `near` to its `far` at which it starts to fade out.
const FADE_FROM: f32 = 0.75;
/// A source fades out over this ratio of amplitude above its cut-off, 6 dB, so that it never switches off audibly.
const CUTOFF_FADE: f32 = 2.0;

/// What holds for a source. Gains are ratios of energy.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    curve: Curve,
    /// The factor on what walls take.
    pub occlusion: f32,
    /// The factor on what edges take.
    pub diffraction: f32,
    /// On the direct sound.
    pub dry: f32,
    /// On the reflections.
    pub early: f32,
    /// On the reverberation.
    pub late: f32,
    /// On all of it, from the game's logic.
    pub(super) lift: f32,
    doppler: f32,
    /// In decibels.
    priority: f32,
    /// The same as a factor on energy.
    pub(super) favour: f32,
    cutoff: f32,
    compression: Compression,
    /// Whether it fills its room.
    pub ambience: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl Settings {
    /// From scopes, the narrowest first. Each has the game's design and then the scene's, which that outranks.
    pub(super) fn new(scopes: &[[Option<&SoundDesign>; 2]]) -> Self {
        fn given<T>(
            scopes: &[[Option<&SoundDesign>; 2]],
            field: impl Fn(&SoundDesign) -> Option<T>,
        ) -> impl Iterator<Item = T> {
            scopes.iter().filter_map(move |scope| scope.iter().flatten().find_map(|design| field(design)))
        }
        let priority = given(scopes, |design| design.priority).next().unwrap_or(0.0);
        let ambience = given(scopes, |design| design.ambience).next().unwrap_or(false);
        Self {
            curve: given(scopes, |design| design.curve.clone()).next().unwrap_or_default(),
            occlusion: given(scopes, |design| design.occlusion).next().unwrap_or(1.0),
            diffraction: given(scopes, |design| design.diffraction).next().unwrap_or(1.0),
            dry: given(scopes, |design| design.dry).map(gain).product(),
            early: given(scopes, |design| design.early).map(gain).product(),
            late: given(scopes, |design| design.late).map(gain).product(),
            doppler: given(scopes, |design| design.doppler).product(),
            lift: 1.0,
            priority,
            favour: 10f32.powf(0.1 * priority),
            cutoff: given(scopes, |design| design.cutoff).next().map_or(0.0, gain),
            compression: given(scopes, |design| design.compression).next().unwrap_or_default(),
            ambience,
        }
    }

    /// The curve's gain at the end of a way of some metres. None for the inverse-square law.
    #[inline]
    pub fn curve_at(&self, length: f32) -> Option<f32> {
        match &self.curve {
            Curve::Physical => None,
            &Curve::Rolloff { near, rolloff, far } => {
                let left = far.map_or(1.0, |far| ramp(length, [far, near + FADE_FROM * (far - near)]));
                Some(gain(-rolloff * (length / near).max(1.0).log2()) * left * left)
            }
            Curve::Points(points) => {
                let next = points.partition_point(|&[metres, _]| metres <= length);
                let [start, before] = points[next.saturating_sub(1)];
                Some(gain(match points.get(next) {
                    Some(&[end, after]) if next > 0 => before + (after - before) * ramp(length, [start, end]),
                    _ => before,
                }))
            }
        }
    }

    /// Whether it has a lift, compression or a cut-off, which come last.
    pub(super) fn has_dynamics(&self) -> bool {
        self.compression.ratio != 1.0 || self.cutoff > 0.0 || self.lift != 1.0
    }

    /// The gains of compression and then of the cut-off, for a source whose loudest band has this energy.
    #[inline]
    pub(super) fn dynamics(&self, energy: f32) -> [f32; 2] {
        let Compression { ratio, pivot, boost } = self.compression;
        let compressed = match ratio {
            1.0 => 1.0,
            _ => gain(((pivot - decibels(energy)) * (1.0 - ratio.recip())).min(boost)),
        };
        let left = match self.cutoff {
            0.0 => 1.0,
            cutoff => ramp((energy * compressed / cutoff).sqrt(), [1.0, CUTOFF_FADE]),
        };
        [compressed, left * left]
    }

    /// What it makes of a source's own voicing.
    #[inline]
    pub(super) fn voice(&self, own: Voicing) -> Voicing {
        Voicing {
            doppler: (own.doppler * self.doppler).min(*FACTORS.end()),
            priority: (own.priority + self.priority).clamp(*PRIORITIES.start(), *PRIORITIES.end()),
            protected: own.protected || self.priority >= *PRIORITIES.end(),
            ..own
        }
    }
}
