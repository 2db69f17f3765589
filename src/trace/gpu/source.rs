//! Puts each kernel's WGSL together. Constants are written from Rust's, so the twins can't drift apart.

use super::packed::{ENERGY_FLOOR, ENERGY_SHIFT, TRIANGLE_BITS};
use crate::geometry::{LEAF, STACK};
use crate::trace::gates::{RINGS, SECTORS};
use crate::trace::patch_index::{FACING, GRID_SHIFT, SMALLEST_BOX, STRIDES};
use crate::trace::records::*;

/// Invocations in a workgroup: a whole number of waves on every vendor's hardware.
pub const WORKGROUP: u32 = 64;

pub const RAYS: &str =
    concat!(include_str!("../../../shaders/rays.wgsl"), include_str!("../../../shaders/echoes.wgsl"));
pub const IMAGES: &str = include_str!("../../../shaders/images.wgsl");

/// A whole module for one of the kernels above.
pub fn module(kernel: &str) -> String {
    macro_rules! constants {
        ($kind:ty: $($name:ident),*) => {
            [$(format!("const {}: {} = {:?};\n", stringify!($name), stringify!($kind), $name as $kind)),*].concat()
        };
    }
    const LISTENER: RayKind = RayKind::Listener;
    const ECHO: RayKind = RayKind::Echo;
    const SOURCE: RayKind = RayKind::Source;
    constants!(u32: LEAF, STACK, WORKGROUP, NOWHERE, MOST_ORDER, MOST_BOUNCES, MOST_ECHO_ORDER, RINGS, SECTORS, LISTENER, SOURCE, ECHO)
        + &constants!(u32: ENERGY_FLOOR, ENERGY_SHIFT, TRIANGLE_BITS)
        + &constants!(f32: FAINTEST, THICKEST_WALL, UNGATED, LEAST_UNSCATTERED, CONE_RADIUS, CONE_SLOPE, IMAGE_SLACK, FACING, GRID_SHIFT, SMALLEST_BOX)
        + &format!("const STRIDES = vec3u({}, {}, {});\n", STRIDES[0], STRIDES[1], STRIDES[2])
        + include_str!("../../../shaders/records.wgsl")
        + include_str!("../../../shaders/bvh.wgsl")
        + kernel
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use wgpu::naga;

    use super::*;
    use crate::geometry::Packet;
    use crate::trace::gpu::packed::{PackedHit, PackedNode};

    #[test]
    fn records_are_laid_out_alike_in_rust_and_wgsl() {
        let module = naga::front::wgsl::parse_str(&module(RAYS)).unwrap();
        let layout = |name: &str| {
            let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
            let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is no struct") };
            (
                *span as usize,
                members.iter().map(|m| (m.name.as_deref().unwrap(), m.offset as usize)).collect::<Vec<_>>(),
            )
        };
        macro_rules! same {
            ($($record:ident { $($field:ident),* })*) => {$(
                let fields = vec![$((stringify!($field), offset_of!($record, $field))),*];
                assert_eq!(layout(stringify!($record)), (size_of::<$record>(), fields), stringify!($record));
            )*};
        }
        same! {
            PackedNode { corner, size, faces, children }
            Packet { planes, triangles }
            Ray { origin, kind, direction, draw }
            PackedHit { energy, end }
            Image { source, order, position, planes }
            ImageHit { mirrors, valid, segments }
            Face { normal, offset, plane, surface }
            Surface { reflected, mirrored, transmitted, chance, passing }
            Anchor { position, normal }
            Gate { corner, first_node, across, columns, up, rows, normal, portal }
            Slot { place, packed }
            Dispatch { listener, clearance, rays, images, gate_root, levels, radius, image_order, child_bits }
        }
    }
}
