//! The directional propagation cache: how sound goes from node to node, wherever source and listener are.
//!
//! A node is a place where a ray forgets its past: an angular bucket of a portal (Foale and Vamplew), or a
//! patch of surface where it scatters. A node's response is its links, each a traced ray: the node that it
//! ended in, its delay, and what is left of it by band. Each update, the [`Field`] composes the links outward
//! from the listener. A source then needs only its [`Coupling`] to the nodes round it.

mod boxes;
mod build;
mod coupling;
mod envelope;
mod field;
mod links;
mod refresh;
mod reuse;
mod sides;
mod stored;
mod survey;
mod walk;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use coupling::{Coupling, Gathered, Keeping};
pub use envelope::{add_delayed, add_retimed, onset};
pub use field::Field;
pub use refresh::Refresh;
pub use sides::PortalSide;

use crate::trace::{BoxKey, World};
use links::{Emitter, Link, Node};

/// The nodes of a level and their links.
pub struct Cache {
    /// What the links were traced through.
    pub world: Arc<World>,
    /// Patches first, then the gates' buckets.
    nodes: Vec<Node>,
    links: Vec<Link>,
    emitters: Vec<Emitter>,
    /// For each patch, its area in square metres times the chance that a ray scatters on it.
    measures: Vec<f32>,
    regions: Vec<Region>,
    /// Each box's patches.
    boxes: FxHashMap<BoxKey, Range<u32>>,
}

/// Nodes that hear much the same: the patches of one cell within one box, or one side of a gate's pane.
/// Effort is shared out by region.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Region {
    /// The sum of its nodes' measures.
    measure: f32,
    nodes: Vec<u32>,
}

/// How large a cache is.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct CacheSize {
    /// Patches of surface.
    pub patches: usize,
    /// Angular buckets of portals.
    pub buckets: usize,
    /// Traced rays between them.
    pub links: usize,
}

impl Cache {
    /// How large it is.
    pub fn size(&self) -> CacheSize {
        CacheSize {
            patches: self.measures.len(),
            buckets: self.nodes.len() - self.measures.len(),
            links: self.links.len(),
        }
    }
}
