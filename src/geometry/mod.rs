//! Triangles, boxes, and casting rays at them.

mod bounds;
mod build;
mod bvh;
mod join;
pub(crate) mod sampling;

pub use bounds::Bounds;
pub use bvh::{Bvh, Contact};
pub(crate) use bvh::{LEAF, Node, Packet, STACK};

use glam::Vec3;

/// Three corners, in either winding: all faces are two-sided.
pub type Triangle = [Vec3; 3];

/// A triangle's normal, scaled to its area.
pub fn area_vector([a, b, c]: &Triangle) -> Vec3 {
    let [a, b, c] = [a, b, c].map(|corner| corner.as_dvec3());
    (0.5 * (b - a).cross(c - a)).as_vec3()
}
