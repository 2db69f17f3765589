//! Which parts of a level must be analysed again.

use crate::geometry::{Bounds, Bvh, Triangle};
use crate::scene::Level;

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
