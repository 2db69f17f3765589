//! Divides one block's air into pieces, by flooding outward from the nodes that are farthest from surfaces.

use std::sync::Arc;

use glam::{IVec3, Vec3};

use super::gates::{Gate, Gates};
use super::joints::{Joint, JointSet};
use super::lattice::{self, DEEPEST, HALO, Lattice};
use super::layout::{Key, SIDE, touches};
use super::placed::zone_at;
use crate::geometry::{Bounds, Bvh};
use crate::scene::Level;

/// Metres by which triangles are widened, which closes cracks of twice that.
const CRACK_SEAL: f32 = 0.02;
/// Metres by which gates are widened, to meet the walls that their rims only follow.
const GATE_SEAL: f32 = 0.06;
/// The flood also covers one layer of the halo.
const SPAN: i32 = SIDE + 2;
const STRIDES: [usize; 3] = [1, SPAN as usize, (SPAN * SPAN) as usize];
const DRY: u16 = u16::MAX;

/// A node's piece in the low byte, then its depth, whether it is near a surface, and its open links up each axis.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Node(u16);

impl Node {
    const NO_PIECE: u16 = 255;
    const OPEN_AIR: Self = Self((DEEPEST as u16) << 8 | 7 << 11);

    pub fn piece(self) -> Option<u8> {
        (self.0 & 255 != Self::NO_PIECE).then_some(self.0 as u8)
    }

    pub fn depth(self) -> u8 {
        (self.0 >> 8 & 3) as u8
    }

    pub fn is_near_surface(self) -> bool {
        self.0 >> 10 & 1 != 0
    }

    pub fn is_open(self, axis: usize) -> bool {
        self.0 >> (11 + axis) & 1 != 0
    }
}

/// Connected air within a block, with no narrowing in it.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Piece {
    pub volume: f32,
    pub bounds: Bounds,
    /// The greatest depth of its nodes.
    pub peak: u8,
    /// A node of that depth, near its middle.
    pub heart: Vec3,
    /// The placed cell that it is in.
    pub zone: Option<u32>,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Block {
    pub key: Key,
    /// Empty if it is all open air.
    nodes: Vec<Node>,
    pub pieces: Vec<Piece>,
    /// Between its own pieces.
    pub joints: Vec<Joint>,
    /// Those in it or its halo.
    pub gates: Vec<Arc<Gate>>,
}

/// A block's nodes in order, along x first.
fn own_nodes() -> impl Iterator<Item = IVec3> {
    (0..SIDE.pow(3)).map(|i| IVec3::new(i % SIDE, i / SIDE % SIDE, i / (SIDE * SIDE)))
}

fn flood_index(node: IVec3) -> usize {
    (node + 1).dot(IVec3::new(1, SPAN, SPAN * SPAN)) as usize
}

impl Block {
    /// The box whose contents decide a block.
    pub fn reach(key: Key) -> Bounds {
        key.bounds().grown((HALO + 1) as f32 * key.spacing())
    }

    pub fn new(key: Key, level: &Level, bvh: &Bvh, gates: &Gates) -> Self {
        let (drawn, close) = (key.bounds().grown(HALO as f32 * key.spacing()), key.bounds().grown(key.spacing()));
        let gates = gates.near(Self::reach(key));
        let zones: Vec<(u32, Bounds)> = (0..)
            .zip(level.placed_cells.iter().map(|cell| cell.bounds))
            .filter(|zone| zone.1.overlaps(close))
            .collect();
        let mut indices = Vec::new();
        bvh.near(drawn, |index| indices.push(index));
        indices.sort_unstable();
        indices.dedup();
        let triangles = || indices.iter().map(|&index| &level.triangles[index as usize]);
        let mut block = Self { key, nodes: Vec::new(), pieces: Vec::new(), joints: Vec::new(), gates };
        if zones.is_empty()
            && !block.gates.iter().any(|gate| gate.fan.bounds.overlaps(close))
            && !triangles().any(|triangle| touches(triangle, close))
        {
            let (bounds, volume) = (key.bounds(), key.size().powi(3));
            block.pieces.push(Piece { volume, bounds, peak: DEEPEST, heart: bounds.centre(), zone: None });
            return block;
        }
        let mut lattice = Lattice::new(key);
        for triangle in triangles().filter(|&&triangle| Bounds::of(triangle).overlaps(drawn)) {
            lattice.draw(triangle, CRACK_SEAL);
        }
        for fan in block.gates.iter().map(|gate| &gate.fan) {
            fan.edges().for_each(|(a, b)| lattice.draw(&[fan.centre, a, b], GATE_SEAL));
        }
        block.divide(&lattice, &zones);
        block
    }

    #[inline]
    pub fn node(&self, node: IVec3) -> Node {
        self.nodes.get(lattice::index(node)).copied().unwrap_or(Node::OPEN_AIR)
    }

    pub fn is_open_air(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Whether neither a triangle nor a gate is between a point of the block and another within its halo.
    pub fn sees(&self, bvh: &Bvh, from: Vec3, to: Vec3) -> bool {
        self.gates.iter().all(|gate| gate.fan.crossing(from, to).is_none()) && (from == to || bvh.is_clear(from, to))
    }

    fn divide(&mut self, lattice: &Lattice, zones: &[(u32, Bounds)]) {
        let key = self.key;
        let flood = Flood::new(key, lattice, zones);
        let (basins, count) = flood.basins();

        // Lone nodes on surfaces make no piece, nor do the smallest basins if there are more than a byte can number.
        let mut sizes = vec![0u32; count];
        for at in own_nodes().map(flood_index).filter(|&at| flood.open[at] != 0) {
            sizes[basins[at] as usize] += 1;
        }
        let mut kept: Vec<usize> = (0..count).filter(|&basin| sizes[basin] > 0).collect();
        kept.sort_by_key(|&basin| std::cmp::Reverse(sizes[basin]));
        kept.truncate(Node::NO_PIECE as usize);
        let mut piece_of = vec![Node::NO_PIECE; count];
        (0..).zip(&kept).for_each(|(piece, &basin)| piece_of[basin] = piece);

        let blank = Piece { volume: 0.0, bounds: Bounds::EMPTY, peak: 0, heart: Vec3::ZERO, zone: None };
        self.pieces = vec![blank; kept.len()];
        self.nodes.reserve_exact(SIDE.pow(3) as usize);
        for node in own_nodes() {
            let at = flood_index(node);
            let (open, depth) = (flood.open[at], flood.depth[at]);
            let piece = if open == 0 { Node::NO_PIECE } else { piece_of[basins[at] as usize] };
            let near = (lattice.near.row(node.y, node.z) >> (node.x + HALO) & 1) as u16;
            self.nodes.push(Node(piece | u16::from(depth) << 8 | near << 10 | u16::from(open & 7) << 11));
            let Some(piece) = self.pieces.get_mut(piece as usize) else { continue };
            // The air of a node ends where its links are cut, so volumes don't depend on how walls fall on the grid.
            let free = &lattice.free[lattice::index(node)];
            let extent = |sense: usize| {
                let length = |axis: usize| match open >> (axis + 3 - 3 * sense) & 1 {
                    0 => f32::from(free[axis][sense]) / 255.0,
                    _ => 0.5,
                };
                Vec3::new(length(0), length(1), length(2))
            };
            let (below, above) = if open == 63 { (Vec3::splat(0.5), Vec3::splat(0.5)) } else { (extent(0), extent(1)) };
            piece.volume += (below + above).element_product();
            piece.bounds = piece.bounds.union(Bounds { min: node.as_vec3() - below, max: node.as_vec3() + above });
            piece.peak = piece.peak.max(depth);
            piece.zone = flood.zone.get(at).copied().flatten();
        }
        let mut nearest = vec![f32::MAX; kept.len()];
        let mut joints = JointSet::default();
        for (node, &own) in own_nodes().zip(&self.nodes) {
            let Some(index) = own.piece() else { continue };
            let piece = &mut self.pieces[index as usize];
            let distance = node.as_vec3().distance_squared(piece.bounds.centre());
            if own.depth() == piece.peak && distance < nearest[index as usize] {
                (nearest[index as usize], piece.heart) = (distance, key.position(node));
            }
            for axis in (0..3).filter(|&axis| kept.len() > 1 && own.is_open(axis) && node[axis] < SIDE - 1) {
                let next = self.nodes[lattice::index(node + IVec3::AXES[axis])];
                if let Some(other) = next.piece().filter(|&other| other != index) {
                    joints.add(key, node, IVec3::AXES[axis], None, [index, other], own.depth().min(next.depth()));
                }
            }
        }
        self.joints = joints.finish();
        for piece in &mut self.pieces {
            let place = |corner: Vec3| key.position(IVec3::ZERO) + corner * key.spacing();
            piece.bounds = Bounds { min: place(piece.bounds.min), max: place(piece.bounds.max) };
            piece.volume *= key.spacing().powi(3);
        }
        self.record_lower_faces(&flood);
    }

    /// Notes in each node whether its link out of a lower face is open; a larger neighbour has no node to say so.
    fn record_lower_faces(&mut self, flood: &Flood) {
        for (node, own) in own_nodes().zip(&mut self.nodes).filter(|(node, _)| node.min_element() == 0) {
            let wanted = IVec3::from(node.cmpeq(IVec3::ZERO)).dot(IVec3::new(8, 16, 32)) as u8;
            own.0 |= u16::from(flood.open[flood_index(node)] & wanted == wanted) << 14;
        }
    }

    /// Whether a node on a face of the block has an open link out of it.
    pub fn leads_out(&self, node: IVec3, axis: usize, up: bool) -> bool {
        if up { self.node(node).is_open(axis) } else { self.is_open_air() || self.node(node).0 >> 14 & 1 != 0 }
    }
}

/// The lattice unpacked, over the block and one layer round it.
struct Flood {
    depth: Vec<u8>,
    /// Links up x, y and z, then down, that are neither cut nor lead off the edge.
    open: Vec<u8>,
    /// Empty if no placed cell is near.
    zone: Vec<Option<u32>>,
}

impl Flood {
    fn new(key: Key, lattice: &Lattice, zones: &[(u32, Bounds)]) -> Self {
        let shallows = lattice.shallows();
        let length = SPAN.pow(3) as usize;
        let mut flood = Self { depth: vec![0; length], open: vec![0; length], zone: Vec::new() };
        let rows = flood.depth.chunks_exact_mut(SPAN as usize).zip(flood.open.chunks_exact_mut(SPAN as usize));
        for (row, (depth, open)) in (0..).zip(rows) {
            let (y, z) = (row % SPAN - 1, row / SPAN - 1);
            let cut = |axis: usize, y, z, edge: bool| if edge { !0 } else { lattice.cut[axis].row(y, z) >> (HALO - 1) };
            let along = cut(0, y, z, false);
            let cuts = [
                along | 1 << (SPAN - 1),
                cut(1, y, z, y == SIDE),
                cut(2, y, z, z == SIDE),
                along << 1 | 1,
                cut(1, y - 1, z, y < 0),
                cut(2, y, z - 1, z < 0),
            ];
            let shallow = [0, 1, 2].map(|step| shallows[step].row(y, z) >> (HALO - 1));
            for x in 0..SPAN as usize {
                depth[x] = DEEPEST - shallow.iter().map(|row| (row >> x & 1) as u8).sum::<u8>();
                open[x] = (0..6).map(|link| ((!cuts[link] >> x & 1) as u8) << link).sum();
            }
            if !zones.is_empty() {
                flood.zone.extend((-1..=SIDE).map(|x| zone_at(zones, key.position(IVec3::new(x, y, z)))));
            }
        }
        flood
    }

    /// A watershed: each node's basin, and how many there are.
    fn basins(&self) -> (Vec<u16>, usize) {
        let mut basins = vec![DRY; self.depth.len()];
        let mut fronts: [Vec<u16>; DEEPEST as usize + 1] = std::array::from_fn(|_| Vec::with_capacity(basins.len()));
        let mut count = 0;
        for depth in (0..=DEEPEST).rev() {
            let (mut done, mut searched) = (0, 0);
            loop {
                while let Some(&at) = fronts[depth as usize].get(done) {
                    done += 1;
                    let at = at as usize;
                    for link in (0..6).filter(|link| self.open[at] >> link & 1 != 0) {
                        let next = if link < 3 { at + STRIDES[link] } else { at - STRIDES[link - 3] };
                        if basins[next] == DRY && self.zone.get(next) == self.zone.get(at) {
                            basins[next] = basins[at];
                            fronts[self.depth[next].min(depth) as usize].push(next as u16);
                        }
                    }
                }
                let spring = (searched..basins.len()).find(|&at| basins[at] == DRY && self.depth[at] == depth);
                let Some(spring) = spring else { break };
                (basins[spring], searched) = (count, spring + 1);
                fronts[depth as usize].push(spring as u16);
                count += 1;
            }
        }
        (basins, count as usize)
    }
}
