//! Triangles, boxes, and casting rays at them.

mod bounds;
mod build;
mod bvh;
mod join;
mod meet;
pub(crate) mod sampling;
mod wave;

pub use bounds::Bounds;
pub use bvh::{Bvh, Contact};
pub(crate) use bvh::{LEAF, Node, Packet, STACK};
pub use wave::{Cast, Wave};

use glam::Vec3;

/// Three corners, in either winding: all faces are two-sided.
pub type Triangle = [Vec3; 3];

/// A triangle's normal, scaled to its area.
pub fn area_vector([a, b, c]: &Triangle) -> Vec3 {
    let [a, b, c] = [a, b, c].map(|corner| corner.as_dvec3());
    (0.5 * (b - a).cross(c - a)).as_vec3()
}

/// Cuts a triangle by the plane `normal · p = offset`, and gives each piece with whether it is on the low side.
pub fn cut(triangle: Triangle, normal: Vec3, offset: f32, mut take: impl FnMut(Triangle, bool)) {
    let heights = triangle.map(|corner| normal.dot(corner) - offset);
    let low = heights.map(|height| height < 0.0);
    let Some(tip) = (0..3).find(|&i| low[i] != low[(i + 1) % 3] && low[i] != low[(i + 2) % 3]) else {
        return take(triangle, low[0]);
    };
    let [b, c] = [(tip + 1) % 3, (tip + 2) % 3];
    let [on_b, on_c] =
        [b, c].map(|end| triangle[tip].lerp(triangle[end], heights[tip] / (heights[tip] - heights[end])));
    take([triangle[tip], on_b, on_c], low[tip]);
    take([on_b, triangle[b], triangle[c]], !low[tip]);
    take([on_b, triangle[c], on_c], !low[tip]);
}
