//! Decides what of a cache outlives a change of geometry.

use rayon::prelude::*;

use super::Cache;
use super::links::Link;
use super::survey::Patch;
use crate::geometry::Bounds;
use crate::trace::{BoxKey, Gate, NOWHERE};
use crate::units::SOUND_SPEED;

/// Metres past its last reflection within which a ray that left for the sky is traced again. What appears
/// farther off catches little, and refreshing finds that.
const SKY_REACH: f32 = 40.0;

/// The cache from before a change.
pub struct Previous<'a> {
    pub cache: &'a Cache,
    /// Round everything that was added or removed.
    pub changed: &'a [Bounds],
}

impl Previous<'_> {
    fn touches(&self, bounds: Bounds) -> bool {
        self.changed.iter().any(|changed| changed.overlaps(bounds))
    }

    /// A box's patches, if nothing that they depend on has changed.
    pub fn patches(&self, key: BoxKey) -> Option<Vec<Patch>> {
        // Anchors stand out of their boxes.
        let nodes = self.cache.boxes.get(&key).filter(|_| !self.touches(key.bounds().grown(0.3 * key.size())))?;
        let patch = |node: u32| Patch {
            anchor: self.cache.world.patches.anchors[node as usize],
            measure: self.cache.measures[node as usize],
            emitters: self.cache.emitters_of(node).to_vec(),
            was: Some(node),
        };
        Some(nodes.clone().map(patch).collect())
    }

    /// The first node that a gate had, if it is as it was.
    pub fn gate(&self, gate: &Gate) -> Option<u32> {
        let shape = |gate: &Gate| (gate.corner, gate.across, gate.up, gate.normal, gate.columns, gate.rows);
        let old = self.cache.world.gates.gates.iter().find(|old| shape(old) == shape(gate))?;
        (!self.touches(gate.bounds().grown(0.1))).then_some(old.first_node)
    }

    /// Copies the links that can't have met a change into the new cache, and marks them in `done`. `was` has the
    /// old number of each of its nodes. Returns the new number of each old node, or [`NOWHERE`].
    ///
    /// The others are traced again along the same rays. Fresh rays would bias it, since the long ones are picked.
    pub fn keep_links(&self, new: &mut Cache, was: &[Option<u32>], done: &mut [bool]) -> Vec<u32> {
        let old = self.cache;
        let mut now = vec![NOWHERE; old.nodes.len()];
        (0..).zip(was).for_each(|(node, was)| was.iter().for_each(|&was| now[was as usize] = node));
        let gone = old.world.gates.gates.iter().filter(|gate| now[gate.first_node as usize] == NOWHERE);
        let come = new.world.gates.gates.iter().filter(|gate| was[gate.first_node as usize].is_none());
        let changed: Vec<_> = self.changed.iter().copied().chain(gone.chain(come).map(Gate::bounds)).collect();
        let gaps: Vec<f32> = (0..old.nodes.len() as u32)
            .into_par_iter()
            .map(|node| {
                let extent = Bounds::of(old.emitters_of(node).iter().map(|emitter| emitter.position)).grown(0.5);
                changed.iter().map(|changed| changed.gap_to(extent)).fold(f32::MAX, f32::min)
            })
            .collect();

        for (node, was) in new.nodes.iter_mut().zip(was).filter_map(|(node, was)| Some((node, (*was)? as usize))) {
            node.seed = old.nodes[was].seed;
            for (to, from) in node.links.clone().zip(old.nodes[was].links.clone()) {
                let link = old.links[from as usize];
                let (ends_in, gap) = match link.node {
                    NOWHERE => (NOWHERE, -SKY_REACH),
                    end => {
                        (now[end as usize], if now[end as usize] == NOWHERE { f32::MIN } else { gaps[end as usize] })
                    }
                };
                // To meet a change, a ray must be long enough to go there and on to its end.
                if gaps[was] + gap > link.delay.0 * SOUND_SPEED {
                    (new.links[to as usize], done[to as usize]) = (Link { node: ends_in, ..link }, true);
                }
            }
        }
        now
    }
}
