//! All of a level's blocks: its air as a graph of pieces.

use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::block::{Block, Piece};
use super::changes::Changes;
use super::gates::Gates;
use super::joints::{Face, Joint, JointSet};
use super::lattice::DEEPEST;
use super::layout::{Key, Layout, SIDE};
use crate::geometry::{Bounds, Bvh};
use crate::scene::Level;

/// A block's joints with its neighbours. Each pair's belong to the smaller block, or to the lower of two alike.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Border {
    neighbours: [Option<u32>; 6],
    joints: Arc<[Joint]>,
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Air {
    pub layout: Layout,
    pub blocks: Vec<Arc<Block>>,
    borders: Vec<Border>,
    /// For each block, the number that its first piece has among them all.
    first_piece: Vec<u32>,
}

fn step_of(face: Face) -> IVec3 {
    IVec3::AXES[face as usize / 2] * (i32::from(face & 1) * 2 - 1)
}

impl Air {
    /// Shares each block that no change reaches, and whose gates are the same.
    pub fn updated(&self, level: &Level, bvh: &Bvh, gates: &Gates, extent: Bounds, changes: &Changes) -> Self {
        let layout = self.layout.updated(level, bvh, extent, changes);
        let before: FxHashMap<Key, usize> = self.layout.blocks.iter().copied().zip(0..).collect();
        let blocks: Vec<Arc<Block>> = (layout.blocks.par_iter())
            .map(|&key| match before.get(&key).map(|&old| &self.blocks[old]) {
                Some(old) if !changes.touch(Block::reach(key)) && old.gates == gates.near(Block::reach(key)) => {
                    old.clone()
                }
                _ => Arc::new(Block::new(key, level, bvh, gates)),
            })
            .collect();
        let borders = (blocks.par_iter())
            .map(|block| {
                let neighbours = std::array::from_fn(|face| {
                    let beyond = step_of(face as Face).as_vec3() * (0.5 * block.key.size() + 1.0);
                    let other = layout.block_at(block.key.bounds().centre() + beyond)?;
                    (layout.blocks[other].scale + (face as u32 & 1) > block.key.scale).then_some(other as u32)
                });
                let unchanged = |&&old: &&usize| {
                    let same = |(was, is): (&Option<u32>, &Option<u32>)| {
                        was.map(|i| Arc::as_ptr(&self.blocks[i as usize]))
                            == is.map(|i| Arc::as_ptr(&blocks[i as usize]))
                    };
                    Arc::ptr_eq(&self.blocks[old], block)
                        && self.borders[old].neighbours.iter().zip(&neighbours).all(same)
                };
                let joints = match before.get(&block.key).filter(unchanged) {
                    Some(&old) => self.borders[old].joints.clone(),
                    None => join(block, neighbours.map(|other| Some(&*blocks[other? as usize])), bvh).into(),
                };
                Border { neighbours, joints }
            })
            .collect();
        let count = |sum: &mut u32, block: &Arc<Block>| Some(std::mem::replace(sum, *sum + block.pieces.len() as u32));
        let first_piece = blocks.iter().scan(0, count).collect();
        Self { layout, blocks, borders, first_piece }
    }

    /// Every piece in order, with its block's key.
    pub fn pieces(&self) -> impl Iterator<Item = (Key, &Piece)> {
        self.blocks.iter().flat_map(|block| block.pieces.iter().map(|piece| (block.key, piece)))
    }

    /// Every joint, with the numbers of its pieces.
    pub fn joints(&self) -> impl Iterator<Item = ([u32; 2], &Joint)> {
        (self.blocks.iter().zip(&self.borders).enumerate()).flat_map(move |(own, (block, border))| {
            block.joints.iter().chain(border.joints.iter()).map(move |joint| {
                let other = joint.face.and_then(|face| border.neighbours[face as usize]).map_or(own, |i| i as usize);
                ([self.number(own, joint.pieces[0]), self.number(other, joint.pieces[1])], joint)
            })
        })
    }

    fn number(&self, block: usize, piece: u8) -> u32 {
        self.first_piece[block] + u32::from(piece)
    }

    /// The piece that a point is in, if its voxel is all open air.
    #[inline]
    pub fn open_piece(&self, point: Vec3) -> Option<u32> {
        let index = self.layout.block_at(point)?;
        let block = &self.blocks[index];
        let node = block.node(block.key.node(point));
        Some(self.number(index, node.piece().filter(|_| !node.is_near_surface())?))
    }

    /// The piece of the nearest node that a point sees and that is `wanted`, among the first `tries` of 64.
    pub fn seen_piece(&self, bvh: &Bvh, point: Vec3, tries: usize, wanted: impl Fn(u32) -> bool) -> Option<u32> {
        let home = &self.blocks[self.layout.block_at(point)?];
        nodes_round(home.key, point).take(tries).find_map(|node| {
            let place = home.key.position(node);
            let index = self.layout.block_at(place)?;
            let block = &self.blocks[index];
            let node = block.key.node(place);
            let piece = self.number(index, block.node(node).piece()?);
            let target = if block.node(node).is_near_surface() { block.key.position(node) } else { place };
            (wanted(piece) && home.sees(bvh, point, target)).then_some(piece)
        })
    }
}

/// The 64 nodes round a point, roughly the nearest first.
fn nodes_round(key: Key, point: Vec3) -> impl Iterator<Item = IVec3> {
    /// Steps from the nearest node along each axis, towards the point's side of it.
    const ORDER: [[i8; 3]; 64] = {
        const STEPS: [i8; 4] = [0, 1, -1, 2];
        const COSTS: [usize; 4] = [0, 1, 4, 7];
        let (mut order, mut filled, mut trial) = ([[0; 3]; 64], 0, 0);
        while filled < 64 {
            let (cost, x, y, z) = (trial / 64, trial & 3, trial >> 2 & 3, trial >> 4 & 3);
            if COSTS[x] + COSTS[y] + COSTS[z] == cost {
                order[filled] = [STEPS[x], STEPS[y], STEPS[z]];
                filled += 1;
            }
            trial += 1;
        }
        order
    };
    let nearest = key.node(point);
    let side = (point - key.position(nearest)).signum().as_ivec3();
    ORDER.iter().map(move |steps| nearest + side * IVec3::from(steps.map(i32::from)))
}

fn join(block: &Block, neighbours: [Option<&Block>; 6], bvh: &Bvh) -> Vec<Joint> {
    let (mut joints, key) = (JointSet::default(), block.key);
    for (face, other) in (0..).zip(neighbours).filter_map(|(face, other)| Some((face, other?))) {
        let (axis, step) = (face as usize / 2, step_of(face));
        let corner = step.max(IVec3::ZERO) * (SIDE - 1);
        if block.is_open_air() && other.is_open_air() {
            joints.add_square(key, (corner, SIDE), step, Some(face), [0, 0], DEEPEST);
            continue;
        }
        for i in 0..SIDE * SIDE {
            let node = corner + IVec3::AXES[(axis + 1) % 3] * (i % SIDE) + IVec3::AXES[(axis + 2) % 3] * (i / SIDE);
            let own = block.node(node);
            let Some(piece) = own.piece().filter(|_| block.leads_out(node, axis, face & 1 == 1)) else { continue };
            let place = key.position(node + step);
            let next = other.node(other.key.node(place));
            let (beyond, depth) = if other.key.scale == key.scale {
                (next.piece(), own.depth().min(next.depth()))
            } else if !next.is_near_surface() {
                (next.piece(), own.depth())
            } else {
                let mut nodes =
                    nodes_round(other.key, place).filter(|node| node.as_uvec3().max_element() < SIDE as u32);
                let seen = |node| other.node(node).piece().filter(|_| other.sees(bvh, place, other.key.position(node)));
                (nodes.find_map(seen), own.depth())
            };
            if let Some(beyond) = beyond {
                joints.add(key, node, step, Some(face), [piece, beyond], depth);
            }
        }
    }
    joints.finish()
}
