//! The records that the GPU has in a smaller form than the CPU.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use crate::geometry::{Bounds, Node};
use crate::trace::{Hit, NOWHERE, RayKind};
use crate::units::Energy;

/// The bits of a triangle's index in a [`PackedHit`].
pub const TRIANGLE_BITS: u32 = 25;
/// A packed energy is the 16 bits of a float from this one up, less [`ENERGY_FLOOR`]. It is right to 0.002 dB.
pub const ENERGY_SHIFT: u32 = 13;
/// Those bits of 2⁻⁴⁸, which puts the range of a packed energy from -144 to +48 dB.
pub const ENERGY_FLOOR: u32 = (127 - 48) << 10;

/// A [`Hit`] in half the bytes, for the way back from the GPU.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PackedHit {
    /// Seven bands. The eighth has, from its low bits up, `segments` (11), `suggested` (4) and whether an echo scored.
    pub energy: [u16; 8],
    /// The node and the length. For an echo, its mirrors, each under seven of the length's high 28 bits.
    pub end: [u32; 4],
}

impl PackedHit {
    /// The reverse of `pack` in `shaders/records.wgsl`, for a ray of this [`RayKind`].
    #[inline]
    pub fn unpack(self, kind: u32) -> Hit {
        let energy = Energy::from_fn(|band| match u32::from(self.energy[band]) {
            0 => 0.0,
            bits => f32::from_bits((bits + ENERGY_FLOOR) << ENERGY_SHIFT),
        });
        let counts = u32::from(self.energy[7]);
        let (mirrors, node, length) = if kind == RayKind::Echo as u32 {
            let length = self.end.iter().fold(0, |high, word| high << 7 | word >> TRIANGLE_BITS) << 4;
            (
                self.end.map(|word| word & ((1 << TRIANGLE_BITS) - 1)),
                if counts >> 15 == 1 { 0 } else { NOWHERE },
                length,
            )
        } else {
            ([0; 4], self.end[0], self.end[1])
        };
        let length = f32::from_bits(length);
        Hit { energy, mirrors, node, length, suggested: counts >> 11 & 15, segments: counts & 2047 }
    }
}

/// A shader pays for each word that it loads, where the CPU takes eight at once, so a node's boxes are rounded outward
/// to bytes (Ylitie, Karras and Laine, 2017).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PackedNode {
    /// The low corner of the box round the children.
    pub corner: Vec3,
    pub padding: u32,
    pub size: Vec3,
    pub more_padding: u32,
    /// By axis: the eight low faces, then the eight high ones, in 255ths of `size`.
    pub faces: [[u8; 16]; 3],
    pub children: [u32; 8],
}

impl PackedNode {
    pub fn new(node: &Node) -> Self {
        let used = (0..8).map(|lane| (lane, node.child_bounds(lane))).filter(|(_, child)| child.min.x <= child.max.x);
        let all = used
            .clone()
            .map(|(_, child)| child)
            .reduce(Bounds::union)
            .unwrap_or(Bounds { min: Vec3::ZERO, max: Vec3::ONE });
        let inside_out = std::array::from_fn(|face| if face < 8 { u8::MAX } else { 0 });
        let mut packed = Self {
            corner: all.min,
            size: all.size(),
            faces: [inside_out; 3],
            children: node.children,
            ..Self::zeroed()
        };
        for (lane, child) in used {
            let [low, high] = [child.min, child.max].map(|corner| (corner - all.min) / all.size() * 255.0);
            for (axis, faces) in packed.faces.iter_mut().enumerate() {
                (faces[lane], faces[8 + lane]) = (low[axis].floor() as u8, high[axis].ceil() as u8);
            }
        }
        packed
    }
}
