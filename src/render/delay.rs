//! Reads a block of dry sound at a delay that glides, which is Doppler shift.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::BLOCK;
use super::lanes::{LANES, Lanes};
use super::voice::FASTEST_GLIDE;

/// Frames read on each side of a block's span, for interpolation.
pub(super) const MARGIN: usize = 8;
/// The most that a block reads.
pub(super) const WINDOW: usize = ((1.0 + FASTEST_GLIDE) * BLOCK as f64) as usize + 2 * MARGIN + 8;
/// Up to this glide, in frames a frame (14 m/s), eight outputs can share their interpolation's nodes.
const GENTLE_GLIDE: f32 = 0.04;

/// Fills a lane's input from samples and a factor on them. Frame `i` lies at `MARGIN + fraction + i * (1 - glide)`.
#[inline(always)]
pub(super) fn interpolate<S: Simd>(
    simd: S,
    (window, gain): (&[f32], f32),
    fraction: f32,
    glide: f32,
    (inputs, lane): (&mut [[Lanes; LANES]; BLOCK / LANES], usize),
) {
    let (steps, lane) = (f32x8::from_fn(simd, |i| i as f32), lane % LANES);
    let Some(last) = window.len().checked_sub(11) else { return };
    if glide.abs() <= 0.5 * GENTLE_GLIDE {
        interpolate_gently::<S, 2>(simd, (window, gain), fraction, glide, (inputs, lane));
    } else if glide.abs() <= GENTLE_GLIDE {
        interpolate_gently::<S, 1>(simd, (window, gain), fraction, glide, (inputs, lane));
    } else {
        for (chunk, inputs) in inputs.iter_mut().enumerate() {
            let place = (steps + (chunk * LANES) as f32).mul_add(1.0 - glide, fraction + MARGIN as f32);
            let mut nodes = [Lanes::ZERO; 4];
            for (i, place) in place.to_array().into_iter().enumerate() {
                let near = &window[(place as usize).clamp(1, last + 8) - 1..][..4];
                nodes.iter_mut().zip(near).for_each(|(node, &sample)| node.0[i] = sample);
            }
            let nodes = [nodes[0].load(simd), nodes[1].load(simd), nodes[2].load(simd), nodes[3].load(simd)];
            inputs[lane] = Lanes::of(cubic(nodes, place - place.floor()) * gain);
        }
    }
}

/// The same for a glide so slow that `GROUP` vectors of frames can step through the nodes together.
#[inline(always)]
fn interpolate_gently<S: Simd, const GROUP: usize>(
    simd: S,
    (window, gain): (&[f32], f32),
    fraction: f32,
    glide: f32,
    (inputs, lane): (&mut [[Lanes; LANES]; BLOCK / LANES], usize),
) {
    // The middle of each group, in fixed point.
    const POINT: u32 = 22;
    let (unit, frames) = ((1 << POINT) as f32, GROUP * LANES);
    let Some(last) = window.len().checked_sub(frames + 3) else { return };
    let half = 0.5 * (frames - 1) as f32;
    let mut middle = ((MARGIN as f32 + fraction - half * glide) * unit) as i32;
    let step = ((frames as i32) << POINT) - (glide * frames as f32 * unit) as i32;
    let spread = (f32x8::from_fn(simd, |i| i as f32) - half) * -glide;
    for group in inputs.as_chunks_mut::<GROUP>().0 {
        let mut along =
            i32x8::splat(simd, middle & ((1 << POINT) - 1)).to_float::<f32x8<S>>().mul_add(1.0 / unit, spread);
        let nodes = &window[((middle >> POINT) as usize - 1).min(last)..][..frames + 3];
        for (index, inputs) in group.iter_mut().enumerate() {
            let mut four = [along; 4];
            for (offset, node) in four.iter_mut().enumerate() {
                *node = f32x8::from_slice(simd, &nodes[index * LANES + offset..][..LANES]);
            }
            inputs[lane] = Lanes::of(cubic(four, along) * gain);
            along -= glide * LANES as f32;
        }
        middle += step;
    }
}

/// Lagrange's cubic through four evenly spaced nodes, `t` of the way from the second to the third.
#[inline(always)]
fn cubic<S: Simd>([a, b, c, d]: [f32x8<S>; 4], t: f32x8<S>) -> f32x8<S> {
    // Newton's form, on the nodes in the order b, c, a, d.
    let first = c - b;
    let second = first - (b - a);
    let third = (d - c) - first - second;
    let inner = third.mul_add(t.mul_add(1.0 / 3.0, 1.0 / 3.0), second);
    inner.mul_add(t.mul_add(0.5, -0.5), first).mul_add(t, b)
}
