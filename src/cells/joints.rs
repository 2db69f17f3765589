//! The contacts between pieces of air, within a block and across its faces.

use glam::{IVec3, Vec3};

use super::layout::{Key, SIDE};
use crate::geometry::Bounds;

/// Links along the side of the patches that each keep one probe.
const PATCH: i32 = 4;

/// A face of a block: twice its axis, plus one for the upper side.
pub(super) type Face = u8;

/// A point of a joint, from which a portal can be traced.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Probe {
    pub position: Vec3,
    pub depth: u8,
    patch: u8,
}

/// The open links between two pieces.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Joint {
    /// The face beyond which the second piece is, or none if both are in one block.
    pub face: Option<Face>,
    pub pieces: [u8; 2],
    /// Square metres.
    pub area: f32,
    /// The sum of the links' areas as vectors, from the first piece to the second.
    pub flow: Vec3,
    /// The greatest depth at which air passes.
    pub saddle: u8,
    pub bounds: Bounds,
    pub probes: Vec<Probe>,
}

/// Gathers links into joints.
#[derive(Default)]
pub(super) struct JointSet(Vec<Joint>);

impl JointSet {
    /// Adds the link from a node one `step` on, from the first piece to the second.
    pub fn add(&mut self, key: Key, node: IVec3, step: IVec3, face: Option<Face>, pieces: [u8; 2], depth: u8) {
        self.add_square(key, (node, 1), step, face, pieces, depth);
    }

    /// Adds a square of `width` by `width` such links, whose lowest starts at `node`.
    pub fn add_square(
        &mut self,
        key: Key,
        (node, width): (IVec3, i32),
        step: IVec3,
        face: Option<Face>,
        mut pieces: [u8; 2],
        depth: u8,
    ) {
        let area = (key.spacing() * width as f32).powi(2);
        let mut flow = step.as_vec3() * area;
        if face.is_none() && pieces[0] > pieces[1] {
            (pieces, flow) = ([pieces[1], pieces[0]], -flow);
        }
        let index =
            self.0.iter().rposition(|joint| joint.face == face && joint.pieces == pieces).unwrap_or_else(|| {
                let (flow, bounds) = (Vec3::ZERO, Bounds::EMPTY);
                self.0.push(Joint { face, pieces, area: 0.0, flow, saddle: 0, bounds, probes: Vec::new() });
                self.0.len() - 1
            });
        let across = (1 - step.abs()).as_vec3() * 0.5 * key.spacing();
        let position = key.position(node) + step.as_vec3() * 0.5 * key.spacing() + across * (width - 1) as f32;
        let joint = &mut self.0[index];
        joint.area += area;
        joint.flow += flow;
        joint.saddle = joint.saddle.max(depth);
        // Air goes on beyond the last open link, as far as the surface that cuts the next.
        let (half, block) = (across * (width + 1) as f32, key.bounds());
        let [min, max] = [position - half, position + half].map(|corner| corner.clamp(block.min, block.max));
        joint.bounds = joint.bounds.union(Bounds { min, max });
        let patches = SIDE / PATCH;
        let probe =
            Probe { position, depth, patch: (node / PATCH).dot(IVec3::new(1, patches, patches * patches)) as u8 };
        match joint.probes.iter_mut().rfind(|other| other.patch == probe.patch) {
            Some(other) if other.depth < depth => *other = probe,
            Some(_) => {}
            None => joint.probes.push(probe),
        }
    }

    pub fn finish(mut self) -> Vec<Joint> {
        self.0.shrink_to_fit();
        self.0
    }
}
