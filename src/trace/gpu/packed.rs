//! The tree's nodes as the shaders read them. A shader pays for each word that it loads, where the CPU takes eight
//! at once, so the children's boxes are rounded outward to bytes (Ylitie, Karras and Laine, 2017).

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use crate::geometry::{Bounds, Node};
use crate::trace::NOWHERE;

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
    /// [`NOWHERE`] where unused.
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
            children: [NOWHERE; 8],
            ..Self::zeroed()
        };
        for (lane, child) in used {
            let [low, high] = [child.min, child.max].map(|corner| (corner - all.min) / all.size() * 255.0);
            for (axis, faces) in packed.faces.iter_mut().enumerate() {
                (faces[lane], faces[8 + lane]) = (low[axis].floor() as u8, high[axis].ceil() as u8);
            }
            packed.children[lane] = node.children[lane];
        }
        packed
    }
}
