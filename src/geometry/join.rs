//! Puts several trees under one root, so that a change to one part of a level rebuilds only that part's tree.

use super::bvh::LEAF;
use super::{Bounds, Bvh, Node, Packet};

impl Bvh {
    /// One tree for all the parts. Each comes with the number to add to its triangles' indices.
    ///
    /// The parts must have been built by [`Self::new`], and be at most [`Self::MOST_PARTS`].
    pub fn join<'a>(parts: impl IntoIterator<Item = (&'a Self, u32)>) -> Self {
        let mut joined = Self::new(&[]);
        let mut roots = Vec::new();
        for (part, first_triangle) in parts.into_iter().filter(|(part, _)| part.packets[0].triangles[0] != u32::MAX) {
            roots.push((joined.append(part, |triangle| triangle + first_triangle), part.bounds.grown(part.clearance)));
            (joined.bounds, joined.clearance) =
                (joined.bounds.union(part.bounds), joined.clearance.max(part.clearance));
        }
        assert!(roots.len() <= Self::MOST_PARTS, "the traversal's stack has room for four levels above the parts");
        joined.nodes[0] = match roots[..] {
            [(only, _)] => joined.nodes[only as usize / 2],
            _ => joined.node_over(&mut roots),
        };
        joined
    }

    /// Copies another tree's records after its own, with its triangles renamed, and returns that tree's root.
    pub(crate) fn append(&mut self, other: &Self, rename: impl Fn(u32) -> u32) -> u32 {
        let (first_node, first_packet) = (self.next_node(), 2 * self.packets.len() as u32);
        let moved = |child: u32| child + if child & LEAF == 0 { first_node } else { first_packet };
        let renamed = |triangle: u32| if triangle == u32::MAX { triangle } else { rename(triangle) };
        self.nodes.extend(other.nodes.iter().map(|node| Node { children: node.children.map(moved), ..*node }));
        self.packets
            .extend(other.packets.iter().map(|packet| Packet { triangles: packet.triangles.map(renamed), ..*packet }));
        first_node
    }

    fn node_over(&mut self, roots: &mut [(u32, Bounds)]) -> Node {
        let mut groups = vec![roots];
        for _ in 0..3 {
            groups = groups.into_iter().flat_map(halves).filter(|group| !group.is_empty()).collect();
        }
        let mut node = Node::EMPTY;
        for (lane, group) in groups.into_iter().enumerate() {
            let bounds = group.iter().fold(Bounds::EMPTY, |all, &(_, bounds)| all.union(bounds));
            let child = if let [(only, _)] = group {
                *only
            } else {
                let inner = self.node_over(group);
                self.nodes.push(inner);
                self.next_node() - 2
            };
            node.set_child(lane, child, bounds);
        }
        node
    }
}

/// Splits at the median, along the axis on which they are most spread.
fn halves(roots: &mut [(u32, Bounds)]) -> [&mut [(u32, Bounds)]; 2] {
    let axis = Bounds::of(roots.iter().map(|(_, bounds)| bounds.centre())).size().max_position();
    roots.sort_by(|a, b| a.1.centre()[axis].total_cmp(&b.1.centre()[axis]));
    roots.split_at_mut(roots.len() / 2).into()
}
