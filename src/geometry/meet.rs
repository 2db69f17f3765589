//! Tests a ray against a node's eight boxes, or a packet's eight triangles.

use bytemuck::Zeroable;
use fearless_simd::{Simd, f32x8, mask32x8, prelude::*, u32x8};
use glam::{Vec3, Vec4};

use super::{Node, Packet};

/// Bytes from a row of a node's low faces to that of the high ones on the same axis.
const LOW_TO_HIGH: u32 = 3 * size_of::<[f32; 8]>() as u32;

/// A ray as the box test wants it, by axis.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
pub(super) struct Slabs {
    inverse: [f32; 4],
    shift: [f32; 4],
    /// Zero if the ray meets the low face first, else [`LOW_TO_HIGH`].
    near: [u32; 4],
    /// The other of the two.
    far: [u32; 4],
}

impl Slabs {
    #[inline(always)]
    pub fn new(origin: Vec3, direction: Vec3) -> Self {
        // These limits keep 0 x infinity out of the box test, and any ray at all out of an unused box.
        let origin = origin.extend(0.0).max(Vec4::splat(-1e15)).min(Vec4::splat(1e15));
        let direction = direction.extend(1.0);
        let inverse = direction.abs().max(Vec4::splat(1e-18)).min(Vec4::splat(1e9)).copysign(direction).recip();
        let (shift, inverse) = ((-origin * inverse).to_array(), inverse.to_array());
        let near = inverse.map(|inverse| (inverse.to_bits() as i32 >> 31) as u32 & LOW_TO_HIGH);
        Self { inverse, shift, near, far: near.map(|near| near ^ LOW_TO_HIGH) }
    }
}

/// The least of the lanes, in every lane.
#[inline(always)]
pub(super) fn least<S: Simd>(lanes: u32x8<S>) -> u32x8<S> {
    let lanes = lanes.min(lanes.slide::<4>(lanes));
    let lanes = lanes.min(lanes.slide_within_blocks::<2>(lanes));
    lanes.min(lanes.slide_within_blocks::<1>(lanes))
}

impl Node {
    /// The distances at which a ray enters the boxes, and which of them it does enter within its reach.
    #[inline(always)]
    pub(super) fn enter<S: Simd>(&self, simd: S, ray: &Slabs, reach: f32) -> (f32x8<S>, mask32x8<S>) {
        let (mut near, mut far) = ([f32x8::splat(simd, 0.0); 3], [f32x8::splat(simd, 0.0); 3]);
        for axis in 0..3 {
            // SAFETY: an offset is zero or three rows, and there are six.
            let row = |offset: u32| unsafe { &*self.faces.as_ptr().add(axis).byte_add(offset as usize) };
            near[axis] = f32x8::load_array_ref(simd, row(ray.near[axis])).mul_add(ray.inverse[axis], ray.shift[axis]);
            far[axis] = f32x8::load_array_ref(simd, row(ray.far[axis])).mul_add(ray.inverse[axis], ray.shift[axis]);
        }
        let enter = near[0].max(near[1]).max(near[2].max(f32x8::splat(simd, 0.0)));
        let leave = far[0].min(far[1]).min(far[2].min(f32x8::splat(simd, reach)));
        (enter, enter.simd_le(leave))
    }
}

impl Packet {
    /// The bits of the distance to the nearest triangle that a ray hits, and its lane. If there is none, those bits
    /// are no less than infinity's: as integers, negative floats and NaNs are the largest.
    #[inline(always)]
    pub(super) fn meet<S: Simd>(&self, simd: S, origin: Vec3, direction: Vec3) -> (u32, u32) {
        let (p, o, d) = (&self.planes, origin.to_array(), direction.to_array());
        let (mut gap, mut rate) = (f32x8::load_array_ref(simd, &p[3]), f32x8::splat(simd, 0.0));
        for axis in 0..3 {
            let normal = f32x8::load_array_ref(simd, &p[axis]);
            (gap, rate) = (normal.mul_add(o[axis], gap), (-normal).mul_add(d[axis], rate));
        }
        let t = gap / rate;
        let (mut u, mut v) = (f32x8::load_array_ref(simd, &p[7]), f32x8::load_array_ref(simd, &p[11]));
        for axis in 0..3 {
            let point = t.mul_add(d[axis], o[axis]);
            u = f32x8::load_array_ref(simd, &p[4 + axis]).mul_add(point, u);
            v = f32x8::load_array_ref(simd, &p[8 + axis]).mul_add(point, v);
        }
        let w = f32x8::splat(simd, 1.0) - u - v;
        let outside = (u.bitcast::<u32x8<S>>() | v.bitcast::<u32x8<S>>() | w.bitcast::<u32x8<S>>()) & (1 << 31);
        // Adding zero turns -0 into 0, so that a ray hits the triangle that it starts on.
        let distances = (t + 0.0).bitcast::<u32x8<S>>() | outside;
        let nearest = least(distances);
        (nearest[0], distances.simd_eq(nearest).to_bitmask().trailing_zeros())
    }
}
