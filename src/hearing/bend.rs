//! What a designer's settings for a source do to the sound that a guard gets of it.

use glam::Vec3;

use super::Noise;
use super::reader::Reached;
use super::spread::total;
use crate::design::{Designer, Settings};
use crate::paths::{NEAREST, OPAQUE};
use crate::snapshot::SourceId;
use crate::units::Energy;

/// Lengths, each twice the last from 25 cm, at which a curve is compared with the inverse-square law.
const LENGTHS: i32 = 13;

/// One sound's settings.
#[derive(Clone, Copy)]
pub struct Bend<'a> {
    /// None if they leave a guard's sound as it is.
    settings: Option<&'a Settings>,
    /// None if no portal is designed. The rest of the sound has met the portals' gains on its way.
    portals: Option<&'a Designer>,
    /// About the most that they raise it by.
    pub headroom: f32,
}

impl<'a> Bend<'a> {
    pub fn new(designer: &'a Designer, noise: &Noise) -> Self {
        // The simulation hands out numbers from zero, so the last stands for no source.
        let settings = designer.settings(SourceId(noise.source.unwrap_or(u32::MAX)));
        let lengths = (0..LENGTHS).map(|octave| NEAREST * 2f32.powi(octave));
        // Twice the length, as the curve may hold its level until the next.
        let curve =
            lengths.map_while(|length| Some(settings.curve_at(length)? * (2.0 * length).powi(2))).reduce(f32::max);
        let plain = curve.is_none() && [settings.dry, settings.late, settings.occlusion] == [1.0; 3];
        let headroom =
            curve.unwrap_or(1.0) * settings.dry.max(settings.late) * OPAQUE.powf((settings.occlusion - 1.0).min(0.0));
        Self {
            settings: (!plain).then_some(settings),
            portals: designer.has_portals().then_some(designer),
            headroom: headroom.clamp(1e-12, 1e20),
        }
    }

    /// Whether even a guard whom nothing reaches may hear it.
    pub fn is_everywhere(&self) -> bool {
        self.settings.is_some_and(|settings| settings.occlusion < 1.0)
    }

    /// All that is heard of a sound. `ends` gives its source's place and the listener's. The steps are the player's.
    #[inline(always)]
    pub fn energy(&self, reached: &Reached, sound: Energy, ends: impl Fn() -> [Vec3; 2]) -> Energy {
        let (mut direct, mut rest) = (reached.direct, reached.rest);
        if let Some(designer) = self.portals.filter(|_| total(direct) > 0.0) {
            direct *= designer.gain_between(ends());
        }
        let Some(settings) = self.settings else { return direct + rest };
        let free = sound * ends()[0].distance(ends()[1]).max(NEAREST).powi(-2);
        if settings.occlusion != 1.0 {
            direct += free * OPAQUE;
            let kept =
                |band: usize| ((direct[band] + rest[band]) / free[band].max(f32::MIN_POSITIVE)).clamp(OPAQUE, 1.0);
            let gain = Energy::from_fn(|band| kept(band).powf(settings.occlusion - 1.0));
            (direct, rest) = (direct * gain, rest * gain);
        }
        if let Some(level) = settings.curve_at(reached.length) {
            let gain = level * reached.length.max(NEAREST).powi(2);
            // Reflected sound hardly falls with distance, so what makes up for that would raise it without end.
            let most = (level * total(sound) / total(rest).max(f32::MIN_POSITIVE)).max(1.0);
            (direct, rest) = (direct * gain, rest * gain.min(most));
        }
        direct * settings.dry + rest * settings.late
    }
}
