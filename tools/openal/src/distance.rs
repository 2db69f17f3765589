//! OpenAL's distance models, as curves that the service applies to the length of the way that sound takes.

use nextroom_client::design::{Curve, GAINS, MOST_POINTS};

use crate::names::*;

/// Decibels below its highest level at which a curve stops falling. The service renders nothing fainter.
const DEPTH: f32 = 90.0;
/// Decibels by which the first and last points lie within the slope, so that they find its two ends.
const KNEE: f32 = 0.001;

/// All that decides a source's gain at a distance.
#[derive(Clone, Copy, PartialEq)]
pub struct Falloff {
    pub model: i32,
    pub reference: f32,
    pub rolloff: f32,
    pub farthest: f32,
    pub gain: f32,
    pub least_gain: f32,
    pub most_gain: f32,
}

impl Falloff {
    pub const DEFAULT: Self = Self {
        model: AL_INVERSE_DISTANCE_CLAMPED,
        reference: 1.0,
        rolloff: 1.0,
        farthest: f32::MAX,
        gain: 1.0,
        least_gain: 0.0,
        most_gain: 1.0,
    };

    /// It never rises with distance. Where a formula can't be worked out, there is no attenuation.
    fn attenuation(&self, distance: f32) -> f32 {
        let &Self { model, reference, rolloff, farthest, .. } = self;
        let clamps =
            matches!(model, AL_INVERSE_DISTANCE_CLAMPED | AL_LINEAR_DISTANCE_CLAMPED | AL_EXPONENT_DISTANCE_CLAMPED);
        let distance = if clamps { distance.max(reference).min(farthest) } else { distance };
        match model {
            _ if rolloff == 0.0 || clamps && farthest < reference => 1.0,
            AL_INVERSE_DISTANCE | AL_INVERSE_DISTANCE_CLAMPED if reference > 0.0 => {
                reference / (reference + rolloff * (distance - reference)).max(0.0)
            }
            AL_LINEAR_DISTANCE | AL_LINEAR_DISTANCE_CLAMPED if farthest > reference => {
                (1.0 - rolloff * (distance.min(farthest) - reference) / (farthest - reference)).max(0.0)
            }
            AL_EXPONENT_DISTANCE | AL_EXPONENT_DISTANCE_CLAMPED if reference > 0.0 => {
                (distance / reference).powf(-rolloff)
            }
            _ => 1.0,
        }
    }

    fn limit(&self, gain: f32) -> f32 {
        gain.max(self.least_gain).min(self.most_gain)
    }

    /// With no attenuation. A voice plays at this, and the curve does the rest.
    pub fn plain_gain(&self) -> f32 {
        self.limit(self.gain)
    }

    pub fn gain_at(&self, distance: f32) -> f32 {
        self.limit(self.gain * self.attenuation(distance))
    }

    /// The same for all gains that have the same curve, so that a fade doesn't work it out again and again.
    pub fn shape(self) -> Self {
        let never_limited = self.least_gain == 0.0 && self.gain * self.attenuation(0.0) <= self.most_gain;
        if never_limited || self.plain_gain() == 0.0 { Self { gain: 1.0, most_gain: f32::MAX, ..self } } else { self }
    }

    /// Its points are at even steps of level, out to `reach`, so no step is over 1.5 dB whatever the model.
    pub fn curve(&self, reach: f32) -> Curve {
        let level = |distance| {
            (20.0 * (self.gain_at(distance) / self.plain_gain()).log10()).clamp(*GAINS.start(), *GAINS.end())
        };
        let (top, mut points) = (level(0.0), Vec::<[f32; 2]>::new());
        let fall = (top - level(reach)).min(DEPTH) - 2.0 * KNEE;
        for step in (0..MOST_POINTS).take_while(|_| fall > 0.0) {
            let wanted = top - KNEE - fall * step as f32 / (MOST_POINTS - 1) as f32;
            // Positive floats are in the order of their bits.
            let (mut near, mut far) = (0, reach.to_bits());
            while far - near > 1 {
                let middle = near.midpoint(far);
                if level(f32::from_bits(middle)) >= wanted { near = middle } else { far = middle }
            }
            if points.last().is_none_or(|last| last[0] < f32::from_bits(near)) {
                points.push([f32::from_bits(near), wanted]);
            }
        }
        Curve::Points(if points.is_empty() { vec![[0.0, top]] } else { points })
    }
}
