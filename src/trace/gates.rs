//! Portals as counting surfaces, and their angular buckets.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{Vec2, Vec3};

use super::records::Gate;
use crate::cells::Portal;
use crate::geometry::{Bounds, Bvh, Triangle, area_vector};

/// Equal steps in the angle from the normal, which makes buckets finest where sound passes door after door.
pub(super) const RINGS: u32 = 4;
/// Equal steps round the normal.
pub const SECTORS: u32 = 8;
/// The buckets on one side of one pane.
pub const BUCKETS: u32 = RINGS * SECTORS;
/// Metres. A ray leaves a pane from anywhere on it, so a wider portal is cut into several.
const WIDEST_PANE: f32 = 3.0;
/// Square metres. Rays find a larger opening often enough without its help.
const LARGEST_GATE: f32 = 24.0;

/// The portals that count rays.
pub struct Gates {
    pub(super) bvh: Bvh,
    /// For each triangle of the tree, its gate.
    pub(super) gate_of: Vec<u32>,
    /// In order of their nodes.
    pub gates: Vec<Gate>,
}

impl Gates {
    /// Makes gates of the portals that narrow, with nodes from `first_node` on.
    pub fn new(portals: &[Portal], mut first_node: u32) -> Self {
        let (mut triangles, mut gate_of, mut gates) = (Vec::new(), Vec::new(), Vec::new());
        for (index, portal) in portals.iter().enumerate() {
            let area: f32 = Self::fan(portal).map(|triangle| area_vector(&triangle).length()).sum();
            if portal.narrows && area > 0.0 && area <= LARGEST_GATE {
                let gate = Gate::new(portal, index as u32, first_node);
                first_node += gate.nodes();
                triangles.extend(Self::fan(portal));
                gate_of.resize(triangles.len(), gates.len() as u32);
                gates.push(gate);
            }
        }
        Self { bvh: Bvh::new(&triangles), gate_of, gates }
    }

    /// The first portal that a ray would cross if there were no walls, and the distance to it.
    pub fn first_crossed(&self, origin: Vec3, direction: Vec3) -> Option<(u32, f32)> {
        let crossing = self.bvh.cast(origin, direction, f32::MAX)?;
        Some((self.gates[self.gate_of[crossing.triangle as usize] as usize].portal, crossing.distance))
    }

    /// The triangles that cover a portal.
    pub fn fan(portal: &Portal) -> impl Iterator<Item = Triangle> + '_ {
        let rim = &portal.rim;
        (0..rim.len()).map(|i| [portal.centre, rim[i], rim[(i + 1) % rim.len()]])
    }
}

/// The squared sines of the angles from the normal that a ring lies between.
fn ring_edges(ring: u32) -> [f32; 2] {
    [ring, ring + 1].map(|edge| (edge as f32 / RINGS as f32 * FRAC_PI_2).sin().powi(2))
}

impl Gate {
    fn new(portal: &Portal, index: u32, first_node: u32) -> Self {
        let normal = portal.normal;
        let across = Vec3::Y.cross(normal).try_normalize().unwrap_or(Vec3::X);
        let up = normal.cross(across);
        let flat = portal.rim.iter().map(|&p| Vec2::new(across.dot(p - portal.centre), up.dot(p - portal.centre)));
        let (low, high) = flat.fold((Vec2::ZERO, Vec2::ZERO), |(low, high), p| (low.min(p), high.max(p)));
        let size = (high - low).max(Vec2::splat(1e-3));
        let panes = (size / WIDEST_PANE).ceil();
        Self {
            corner: portal.centre + across * low.x + up * low.y,
            first_node,
            across: across * panes.x / size.x,
            columns: panes.x as u32,
            up: up * panes.y / size.y,
            rows: panes.y as u32,
            normal,
            portal: index,
        }
    }

    /// The box round its panes.
    pub fn bounds(&self) -> Bounds {
        let [row, column] = [(self.across, self.columns), (self.up, self.rows)]
            .map(|(axis, count)| axis * count as f32 / axis.length_squared());
        Bounds::of([Vec3::ZERO, row, column, row + column].map(|offset| self.corner + offset))
    }

    /// How many panes it has.
    pub fn panes(&self) -> u32 {
        self.columns * self.rows
    }

    /// How many nodes it has: by pane, then by side (along the normal first), then by bucket.
    pub fn nodes(&self) -> u32 {
        self.panes() * 2 * BUCKETS
    }

    /// The pane that a point of the portal is on.
    #[inline]
    pub fn pane_at(&self, point: Vec3) -> u32 {
        let index = |axis: Vec3, count: u32| (axis.dot(point - self.corner) as u32).min(count - 1);
        index(self.up, self.rows) * self.columns + index(self.across, self.columns)
    }

    /// The node of a ray that crosses at a point.
    #[inline]
    pub(super) fn node_at(&self, point: Vec3, direction: Vec3) -> u32 {
        let along = direction.dot(self.normal);
        let ring = ((along.abs().min(1.0).acos() / FRAC_PI_2 * RINGS as f32) as u32).min(RINGS - 1);
        let turn = direction.dot(self.up.normalize()).atan2(direction.dot(self.across.normalize())) / TAU + 0.5;
        let sector = ((turn * SECTORS as f32) as u32).min(SECTORS - 1);
        self.first_node + (self.pane_at(point) * 2 + u32::from(along < 0.0)) * BUCKETS + ring * SECTORS + sector
    }

    /// The ring of one of its nodes, and the projected solid angle of that bucket.
    pub fn ring_of(&self, node: u32) -> (u32, f32) {
        let ring = (node - self.first_node) % BUCKETS / SECTORS;
        let [inner, outer] = ring_edges(ring);
        (ring, (outer - inner) * TAU / (2 * SECTORS) as f32)
    }

    /// A direction in the bucket of one of its nodes, by Lambert's law, from two numbers in `[0, 1)`.
    pub fn direction(&self, node: u32, u: f32, v: f32) -> Vec3 {
        let index = node - self.first_node;
        let (side, ring, sector) = (index / BUCKETS % 2, index % BUCKETS / SECTORS, index % SECTORS);
        let [inner, outer] = ring_edges(ring);
        let sine_squared = (inner + (outer - inner) * u).min(1.0 - 1e-6);
        let (sin, cos) = (((sector as f32 + v) / SECTORS as f32 - 0.5) * TAU).sin_cos();
        let normal = if side == 0 { self.normal } else { -self.normal };
        (self.across.normalize() * cos + self.up.normalize() * sin) * sine_squared.sqrt()
            + normal * (1.0 - sine_squared).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cells::CellId;

    #[test]
    fn a_ray_from_a_bucket_falls_in_that_bucket() {
        let rim = vec![
            Vec3::new(0.0, 0.0, 0.0),
            Vec3::new(1.0, 0.0, 1.0),
            Vec3::new(1.0, 2.0, 1.0),
            Vec3::new(0.0, 2.0, 0.0),
        ];
        let (centre, normal) = (Vec3::new(0.5, 1.0, 0.5), Vec3::new(-1.0, 0.0, 1.0).normalize());
        let gate =
            Gates::new(&[Portal { cells: [CellId(0), CellId(1)], centre, normal, rim, narrows: true }], 7).gates[0];
        assert_eq!(gate.nodes(), 2 * BUCKETS);
        for node in 7..7 + gate.nodes() {
            for (u, v) in [(0.02, 0.02), (0.5, 0.5), (0.98, 0.98)] {
                assert_eq!(gate.node_at(centre, gate.direction(node, u, v)), node);
            }
        }
    }
}
