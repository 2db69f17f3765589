//! A cache as a bake holds it: without the walls, the gates and the patches' index, which are quick to make again.

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Cache;
use crate::cells::Cells;
use crate::memory::enlarge_pages;
use crate::trace::{Anchor, BoxKey, Gates, PatchIndex, Walls, World};

type Patches = (Vec<(Vec3, Vec3)>, FxHashMap<BoxKey, Range<u32>>);

impl Cache {
    pub(crate) fn stored(&self) -> impl Serialize {
        let Self { world, nodes, links, emitters, measures, regions, boxes } = self;
        let anchors: Vec<_> = world.patches.anchors.iter().map(|anchor| (anchor.position, anchor.normal)).collect();
        ((anchors, boxes), nodes, links, emitters, measures, regions)
    }

    /// From [`Self::stored`], encoded, and the walls and cells that it was made for.
    pub(crate) fn restore(bytes: &[u8], walls: Arc<Walls>, cells: &Cells) -> postcard::Result<Self> {
        let ((anchors, boxes), nodes, links, emitters, measures, regions): (Patches, _, Vec<_>, _, _, _) =
            postcard::from_bytes(bytes)?;
        enlarge_pages(&links);
        let mut in_order = Vec::from_iter(&boxes);
        in_order.sort_by_key(|(_, nodes)| nodes.start);
        let patches = PatchIndex::new(in_order.into_iter().map(|(&key, nodes)| {
            let anchors = &anchors[nodes.start as usize..nodes.end as usize];
            (key, anchors.iter().map(|&(position, normal)| Anchor::new(position, normal)))
        }));
        let gates = Gates::new(&cells.portals, anchors.len() as u32);
        let world = Arc::new(World { walls, patches: patches.into(), gates: gates.into() });
        Ok(Self { world, nodes, links, emitters, measures, regions, boxes })
    }
}
