//! A portal's buckets, for showing them.

use super::{Cache, Field, Refresh};
use crate::trace::BUCKETS;
use crate::units::Energy;

/// The sound that crosses a portal one way.
#[derive(Clone, Debug)]
pub struct PortalSide {
    /// What would reach each bucket if the listener were a source, over all panes: 4 rings from the normal
    /// outward, each of 8 sectors. The whole of such a source is 4π.
    pub energy: [Energy; BUCKETS as usize],
    /// Updates that traced links since its stalest pane's were. None if they are as the level loaded.
    pub age: Option<u32>,
}

impl Cache {
    /// The portal that a node is a bucket of.
    pub fn portal_of(&self, node: u32) -> Option<u32> {
        Some(self.world.gates.gates[self.nodes.get(node as usize)?.gate? as usize].portal)
    }

    /// Along a portal's normal, and against it. None if it counts no rays.
    pub fn sides(&self, portal: u32, field: &Field, refresh: &Refresh) -> Option<[PortalSide; 2]> {
        let gate = self.world.gates.gates.iter().find(|gate| gate.portal == portal)?;
        let per_weight = field.deposits.total.max(f32::MIN_POSITIVE).recip();
        Some([0, 1].map(|side| {
            let panes = (0..gate.panes()).map(|pane| (gate.first_node + (2 * pane + side) * BUCKETS) as usize);
            let energy = std::array::from_fn(|bucket| {
                panes.clone().fold(Energy::ZERO, |sum, first| sum + field.deposits.stops[first + bucket].energy)
                    * per_weight
            });
            let ages: Option<Vec<_>> = panes.map(|first| refresh.age(self.nodes[first].region)).collect();
            PortalSide { energy, age: ages.and_then(|ages| ages.into_iter().max()) }
        }))
    }
}
