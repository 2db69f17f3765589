//! How much of a reflection a mirror of finite size delivers.
//!
//! A reflection needs about a Fresnel zone of surface round its point. Each free edge that is nearer than that
//! weakens it in proportion, to nothing at the edge. For a small panel this gives Rindel's (1986) loss of 3 dB an
//! octave for each dimension. An edge where another wall rises doesn't count: the sound goes on from that wall.

use glam::Vec3;

use crate::trace::Walls;
use crate::units::{BAND_CENTRES, Energy, SOUND_SPEED};

/// Metres from the point at which the surface is felt for. Nothing past the last weakens a reflection.
const STEPS: [f32; 4] = [0.2, 0.5, 1.0, 1.6];
/// Metres that the point may move before the edges are felt for again.
const STALE: f32 = 0.4;
/// Metres. A step lower than this doesn't end a mirror: it is under a quarter of a wave up to 2 kHz.
const ROUGHNESS: f32 = 0.04;

/// The free edges round a point of a mirror, as a rectangle.
#[derive(Clone, Copy, Default)]
pub struct Reflector {
    /// Where they were felt for from, and the rectangle's two axes.
    from: Option<(Vec3, [Vec3; 2])>,
    /// Metres to the edge along each axis, then against each.
    edges: [f32; 4],
}

impl Reflector {
    /// Feels for the edges, unless they are known from near enough. `normal` is on the side that the sound is.
    pub fn feel(&mut self, walls: &Walls, point: Vec3, normal: Vec3) {
        if self.from.is_some_and(|(from, _)| from.distance(point) < STALE) {
            return;
        }
        let across = if normal.y.abs() < 0.9 { Vec3::Y.cross(normal) } else { Vec3::Z.cross(normal) }.normalize();
        let (axes, above) = ([across, normal.cross(across)], point + normal * ROUGHNESS);
        let edge = |way: Vec3| {
            let surface_at = |distance: f32| walls.bvh.cast(above + way * distance, -normal, 2.0 * ROUGHNESS).is_some();
            let [.., reach] = STEPS;
            let open = walls.bvh.cast(above, way, reach).map_or(reach, |wall| wall.distance);
            let Some(step) = STEPS.iter().position(|&step| step <= open && !surface_at(step)) else { return f32::MAX };
            let (mut on, mut off) = (if step == 0 { 0.0 } else { STEPS[step - 1] }, STEPS[step]);
            for _ in 0..4 {
                let middle = 0.5 * (on + off);
                *if surface_at(middle) { &mut on } else { &mut off } = middle;
            }
            on
        };
        *self = Self { from: Some((point, axes)), edges: [axes[0], axes[1], -axes[0], -axes[1]].map(edge) };
    }

    /// The share of energy that is mirrored at a point, by a path that has these lengths before and after it.
    pub fn share(&self, point: Vec3, before: f32, after: f32) -> Energy {
        let Some((from, axes)) = self.from else { return Energy::ONE };
        let [across, up] = axes.map(|axis| axis.dot(point - from));
        let [.., reach] = STEPS;
        let zone = SOUND_SPEED * before * after / (before + after).max(1e-6);
        let mut share = Energy::ONE;
        for (edge, moved) in self.edges.into_iter().zip([across, up, -across, -up]).filter(|&(edge, _)| edge < reach) {
            let radius = |band: usize| (0.5 * (zone / BAND_CENTRES[band]).sqrt()).clamp(1e-3, reach - STALE);
            share *= Energy::from_fn(|band| ((edge - moved) / radius(band)).clamp(0.0, 1.0));
        }
        share
    }
}
