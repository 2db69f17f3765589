//! The listener as something that a ray can hit.

use std::f32::consts::PI;

use glam::Vec3;

use crate::geometry::Bvh;
use crate::geometry::sampling::any_direction;

/// Metres. A larger ball catches more rays, but blurs more.
const RADII: [f32; 5] = [2.5, 2.0, 1.5, 1.1, 0.75];
/// A ball is too large if walls hide this much more of it than of the smallest.
const MOST_HIDDEN: f32 = 0.15;
const PROBES: usize = 48;

/// A ball round the listener. Rays count where they pass through the part of it that the listener sees.
#[derive(Clone, Copy, Debug, Default)]
pub struct Receiver {
    /// The listener.
    pub position: Vec3,
    /// Metres.
    pub radius: f32,
    /// The mean cross-section of that part, in square metres.
    pub area: f32,
}

impl Receiver {
    /// The largest that fits the space.
    pub fn new(bvh: &Bvh, position: Vec3) -> Self {
        let reaches: [f32; PROBES] = std::array::from_fn(|i| {
            let direction = any_direction((i as f32 + 0.5) / PROBES as f32, i as f32 * 0.618_034);
            bvh.cast(position, direction, RADII[0]).map_or(RADII[0], |contact| contact.distance)
        });
        let seen =
            |radius: f32| reaches.iter().map(|reach| (reach / radius).min(1.0).powi(2)).sum::<f32>() / PROBES as f32;
        let [.., smallest] = RADII;
        let radius =
            RADII.into_iter().find(|&radius| seen(radius) >= (1.0 - MOST_HIDDEN) * seen(smallest)).unwrap_or(smallest);
        Self { position, radius, area: PI * radius * radius * seen(radius).max(1e-3) }
    }
}
