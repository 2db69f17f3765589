//! Evenly spread numbers, and the directions and points made from them.

use std::f32::consts::TAU;

use glam::Vec3;

use super::Triangle;

/// Scrambles a number (the PCG hash of Jarzynski and Olano, 2020).
#[inline]
pub fn hash(value: u32) -> u32 {
    let state = value.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (word >> 22) ^ word
}

/// Scrambles a sequence of numbers, whose order matters.
#[inline]
pub fn hash_all(values: impl IntoIterator<Item = u32>) -> u32 {
    values.into_iter().fold(0, |sum, value| hash(sum ^ value))
}

/// The high bits of a number, as a fraction in `[0, 1)`.
#[inline]
pub fn fraction(bits: u32) -> f32 {
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// Roberts's additive sequence in the unit cube: any run of it is evenly spread.
#[derive(Clone, Copy, Debug)]
pub struct Spread([u32; 3]);

impl Spread {
    /// The powers of 1/1.2207, which solves x⁴ = x + 1, as fractions of 2³².
    const STEP: [u32; 3] = [0xD1B5_4A33, 0xABC9_8389, 0x8CB9_2BA7];

    pub fn new(seed: u32) -> Self {
        Self([1, 2, 3].map(|axis| hash_all([seed, axis])))
    }

    #[inline]
    pub fn at(self, index: u32) -> [f32; 3] {
        std::array::from_fn(|axis| fraction(self.0[axis].wrapping_add(Self::STEP[axis].wrapping_mul(index))))
    }
}

/// Uniform over the sphere.
#[inline]
pub fn any_direction(u: f32, v: f32) -> Vec3 {
    let (height, (sin, cos)) = (1.0 - 2.0 * u, (TAU * v).sin_cos());
    let radius = (1.0 - height * height).max(0.0).sqrt();
    Vec3::new(radius * cos, height, radius * sin)
}

/// By Lambert's law about a unit normal: `u` is the squared sine from it, `v` the turns round it.
#[inline]
pub fn lambert(normal: Vec3, u: f32, v: f32) -> Vec3 {
    let ((across, up), (sin, cos)) = (normal.any_orthonormal_pair(), (TAU * v).sin_cos());
    (across * cos + up * sin) * u.sqrt() + normal * (1.0 - u).sqrt()
}

/// Uniform over a triangle.
#[inline]
pub fn point_on([a, b, c]: Triangle, u: f32, v: f32) -> Vec3 {
    let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
    a + (b - a) * u + (c - a) * v
}
