//! Where rays are sent. Of a far source's, only those that set off toward the listener bring much, so more are
//! sent that way, each counting for less.

use glam::Vec3;

use crate::geometry::sampling::{Spread, any_direction};
use crate::trace::{Ray, RayKind};

/// The most ways that rays are aimed along.
const MOST_WAYS: usize = 3;
/// Ways that are nearer than this cosine count as one.
const SAME_WAY: f32 = 0.95;
/// The most of a source's rays that are aimed. With more, a stray one that finds the listener counts for too much.
const MOST_AIMED: f32 = 0.7;
/// Metres of path at which half as many are.
const HALF_AIMED: f32 = 6.0;
/// A lobe's density falls as one over this plus the share of the sphere that is nearer to its axis. So each doubling
/// of the angle, from 6° on, gets as many rays, and it suits any size of opening.
const CORE: f32 = 0.003;
/// The integral of that over the sphere: ln(1 + 1 / CORE).
const LOBE: f32 = 5.812_138;

/// A distribution of directions. The default is even.
#[derive(Clone, Copy, Default)]
pub struct Beam {
    axes: [Vec3; MOST_WAYS],
    ways: usize,
    /// The share of rays in the lobes. The rest go anywhere.
    aimed: f32,
}

impl Beam {
    /// Along the ways that the direct sound leaves by, on a path of some metres.
    pub fn along(departures: impl Iterator<Item = Vec3>, metres: f32) -> Self {
        let mut beam = Self::default();
        for axis in departures.filter_map(Vec3::try_normalize) {
            if beam.ways < MOST_WAYS && beam.axes[..beam.ways].iter().all(|other| other.dot(axis) < SAME_WAY) {
                (beam.axes[beam.ways], beam.ways) = (axis, beam.ways + 1);
                beam.aimed = MOST_AIMED / (1.0 + (HALF_AIMED / metres).powi(2));
            }
        }
        beam
    }

    fn direction(&self, u: f32, v: f32) -> Vec3 {
        if u >= self.aimed {
            return any_direction((u - self.aimed) / (1.0 - self.aimed), v);
        }
        let place = u / self.aimed * self.ways as f32;
        let axis = self.axes[(place as usize).min(self.ways - 1)];
        let Vec3 { x, y, z } = any_direction((CORE * (LOBE * place.fract()).exp_m1()).min(1.0), v);
        let (across, up) = axis.any_orthonormal_pair();
        across * x + axis * y + up * z
    }

    /// What a ray counts for: the density of rays sent evenly over this one's.
    pub fn weight(&self, direction: Vec3) -> f32 {
        let lobe = |axis: &Vec3| (CORE + 0.5 * (1.0 - axis.dot(direction)).max(0.0)).recip();
        let lobes: f32 = self.axes[..self.ways].iter().map(lobe).sum();
        (1.0 - self.aimed + self.aimed * lobes / (self.ways.max(1) as f32 * LOBE)).recip()
    }

    /// Fills in rays, going on from the `sent` before them, and counts them.
    pub fn radiate(&self, origin: Vec3, kind: RayKind, sent: &mut u32, rays: &mut [Ray]) {
        let spread = Spread::new(kind as u32);
        for ray in rays {
            let [u, v, draw] = spread.at(*sent);
            *ray = Ray { origin, kind: kind as u32, direction: self.direction(u, v), draw };
            *sent = sent.wrapping_add(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;

    #[test]
    fn aimed_rays_measure_any_cone_as_even_ones_do() {
        let (beam, mut rays) = (Beam::along([Vec3::X, Vec3::NEG_Z].into_iter(), 30.0), [Ray::zeroed(); 20_000]);
        beam.radiate(Vec3::ZERO, RayKind::Source, &mut 0, &mut rays);
        for (axis, cosine) in [(Vec3::X, 0.99), (Vec3::NEG_Z, 0.8), (Vec3::NEG_X, 0.5), (Vec3::Y, -1.0)] {
            let within = rays.iter().filter(|ray| ray.direction.dot(axis) >= cosine);
            let share = within.map(|ray| beam.weight(ray.direction)).sum::<f32>() / rays.len() as f32;
            assert!((share / (0.5 - 0.5 * cosine) - 1.0).abs() < 0.02, "{axis}: {share}");
        }
        assert!(rays.iter().filter(|ray| ray.direction.x > 0.99).count() > 10 * rays.len() / 200);
    }
}
