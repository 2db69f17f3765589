//! Eight floats that move together, and the arithmetic that the fits and filters share.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, f32x4, f32x8, i32x8, prelude::*};

/// Floats to a vector.
pub(super) const LANES: usize = 8;
/// Filter states under this amplitude (-240 dB) become zero, long before they would be denormal and slow.
const QUIETEST: f32 = 1e-12;
/// So do states over this, which lets a filter recover from an overflow.
const LOUDEST: f32 = 1e20;

/// A vector at rest, aligned so that no load straddles a cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn of<S: Simd>(vector: f32x8<S>) -> Self {
        Self(vector.to_array())
    }

    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.0.iter().fold(true, |zero, &x| zero & (x == 0.0))
    }
}

/// Vectors as the samples that they hold.
#[inline(always)]
pub(super) fn floats(vectors: &[Lanes]) -> &[f32] {
    bytemuck::cast_slice(vectors)
}

#[inline(always)]
pub(super) fn floats_mut(vectors: &mut [Lanes]) -> &mut [f32] {
    bytemuck::cast_slice_mut(vectors)
}

/// Zeroes the lanes of a filter's state that are inaudible or have overflowed.
#[inline(always)]
pub(super) fn flush<S: Simd>(simd: S, state: f32x8<S>) -> f32x8<S> {
    (state.abs().simd_gt(QUIETEST) & state.abs().simd_lt(LOUDEST)).select(state, f32x8::splat(simd, 0.0))
}

/// Swaps rows and columns.
#[inline(always)]
pub(super) fn transpose<S: Simd>(simd: S, rows: &[Lanes; LANES]) -> [Lanes; LANES] {
    let (mut now, mut columns) = ([f32x8::splat(simd, 0.0); LANES], [Lanes::ZERO; LANES]);
    // Halves change places as they are loaded, since shuffles that cross between them are slow.
    for i in 0..LANES {
        let half = |row: usize| f32x4::from_slice(simd, &rows[row].0[i / 4 * 4..][..4]);
        now[i] = half(i % 4).combine(half(i % 4 + 4));
    }
    for (four, columns) in now.as_chunks::<4>().0.iter().zip(columns.as_chunks_mut::<4>().0) {
        let ([a, c], [b, d]) = (zip_halves(four[0], four[2]), zip_halves(four[1], four[3]));
        let ([first, second], [third, fourth]) = (zip_halves(a, b), zip_halves(c, d));
        *columns = [Lanes::of(first), Lanes::of(second), Lanes::of(third), Lanes::of(fourth)];
    }
    columns
}

/// Interleaves two vectors within each of their halves.
#[inline(always)]
pub(super) fn zip_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> [f32x8<S>; 2] {
    // AVX has an instruction for each result, which the compiler doesn't find by itself.
    #[cfg(target_arch = "x86_64")]
    if a.simd.level().as_avx2().is_some() {
        use std::arch::x86_64::{_mm256_unpackhi_ps, _mm256_unpacklo_ps};
        let (x, y) = (bytemuck::cast(a.to_array()), bytemuck::cast(b.to_array()));
        // SAFETY: the processor has AVX2, and so AVX.
        let (low, high) = unsafe { (_mm256_unpacklo_ps(x, y), _mm256_unpackhi_ps(x, y)) };
        return [Lanes(bytemuck::cast(low)).load(a.simd), Lanes(bytemuck::cast(high)).load(a.simd)];
    }
    let ((a_low, a_high), (b_low, b_high)) = (a.split(), b.split());
    let (low, high) = (a_low.interleave(b_low), a_high.interleave(b_high));
    [low.0.combine(high.0), low.1.combine(high.1)]
}

/// The base-2 logarithm of positive numbers, within 0.001, and exactly 0 at 1.
#[inline(always)]
pub(super) fn log2<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    let bits: i32x8<S> = x.bitcast();
    let linear = (bits - 1f32.to_bits() as i32).to_float::<f32x8<S>>() * (1.0 / (1 << 23) as f32);
    let part = linear - linear.floor();
    (part - part * part).mul_add(part.mul_add(-0.1564, 0.4229), linear)
}

/// Two to a power from -126 to 127, within 0.02 %, and exactly 1 at 0.
#[inline(always)]
pub(super) fn exp2<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    let part = x - x.floor();
    let linear = (part - part * part).mul_add(part.mul_add(-0.0782, -0.3044), x);
    ((linear * (1 << 23) as f32).to_int::<i32x8<S>>() + 1f32.to_bits() as i32).bitcast()
}

/// The normal equations of eight least-squares problems, one to a lane, with eight unknowns each.
#[derive(Clone, Copy)]
pub(super) struct Normal<S: Simd> {
    /// Only the lower triangle is used.
    pub matrix: [[f32x8<S>; LANES]; LANES],
    pub right: [f32x8<S>; LANES],
}

impl<S: Simd> Normal<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zeros = [f32x8::splat(simd, 0.0); LANES];
        Self { matrix: [zeros; LANES], right: zeros }
    }

    /// Adds the equations `rows[i] · x = targets[i]`, which are already weighted.
    #[inline(always)]
    pub fn add(&mut self, rows: &[[f32x8<S>; LANES]], targets: &[f32x8<S>]) {
        self.add_rows::<0, 4>(rows, targets);
        self.add_rows::<4, 6>(rows, targets);
        self.add_rows::<6, 7>(rows, targets);
        self.add_rows::<7, 8>(rows, targets);
    }

    /// As much of the triangle at a time as the registers hold.
    #[inline(always)]
    fn add_rows<const FROM: usize, const TO: usize>(&mut self, rows: &[[f32x8<S>; LANES]], targets: &[f32x8<S>]) {
        for (row, &target) in rows.iter().zip(targets) {
            for i in FROM..TO {
                for j in 0..i + 1 {
                    self.matrix[i][j] = row[i].mul_add(row[j], self.matrix[i][j]);
                }
                self.right[i] = row[i].mul_add(target, self.right[i]);
            }
        }
    }

    /// Solves by symmetric elimination. The matrix must be positive definite.
    #[inline(always)]
    pub fn solve(mut self) -> [f32x8<S>; LANES] {
        let mut inverse = self.right;
        for k in (0..LANES).rev() {
            inverse[k] = 1.0 / self.matrix[k][k];
            let pivot = self.matrix[k];
            for i in 0..k {
                let factor = -(pivot[i] * inverse[k]);
                for (entry, &by) in self.matrix[i][..i + 1].iter_mut().zip(&pivot) {
                    *entry = factor.mul_add(by, *entry);
                }
                self.right[i] = factor.mul_add(self.right[k], self.right[i]);
            }
        }
        let mut x = self.right;
        for k in 0..LANES {
            for j in 0..k {
                x[k] -= self.matrix[k][j] * x[j];
            }
            x[k] *= inverse[k];
        }
        x
    }
}
