//! Which parts of a level must be analysed again.

use crate::geometry::{Bounds, Bvh, Triangle};
use crate::scene::Level;

/// Each box costs a search of the tree and a test for every block, so more than this many are merged.
const MOST_BOXES: usize = 16;

/// A few boxes that hold all those given, made by uniting those in the same cube of an ever coarser grid.
pub(super) fn coalesce(changed: &[Bounds]) -> Vec<Bounds> {
    let mut boxes: Vec<Bounds> = changed.iter().copied().filter(|bounds| bounds.overlaps(*bounds)).collect();
    let mut side = 8.0f32;
    while boxes.len() > MOST_BOXES {
        let cube = |bounds: &Bounds| (bounds.centre() / side).floor().as_ivec3().to_array();
        boxes.sort_by_cached_key(cube);
        let runs = boxes.chunk_by(|a, b| cube(a) == cube(b));
        boxes = runs.map(|run| run.iter().copied().fold(Bounds::EMPTY, Bounds::union)).collect();
        side *= 2.0;
    }
    boxes
}

pub(super) enum Changes<'a> {
    All,
    Within(&'a [Bounds]),
}

impl Changes<'_> {
    pub fn touch(&self, region: Bounds) -> bool {
        match self {
            Self::All => true,
            Self::Within(boxes) => boxes.iter().any(|changed| changed.overlaps(region)),
        }
    }

    /// In the level's order, at least the triangles within `margin` of a change.
    pub fn triangles<'a>(
        &self,
        level: &'a Level,
        bvh: &Bvh,
        margin: f32,
    ) -> impl Iterator<Item = &'a Triangle> + use<'a> {
        let mut wanted = vec![matches!(self, Self::All); level.triangles.len()];
        if let Self::Within(boxes) = self {
            boxes.iter().for_each(|changed| bvh.near(changed.grown(margin), |index| wanted[index as usize] = true));
        }
        level.triangles.iter().zip(wanted).filter_map(|(triangle, wanted)| wanted.then_some(triangle))
    }
}
