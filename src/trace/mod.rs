//! Traces batches of rays and image sources, on the GPU or the CPU, from the same records.
//!
//! A ray goes from mirror reflection to mirror reflection until it scatters, or, if it is the cache's
//! or a source's, until it crosses a portal. Either way it ends in a *node*: a patch of surface, or an
//! angular bucket of a portal. It leaves one record.

mod cpu;
mod gates;
mod gpu;
mod patch_index;
mod receiver;
mod records;
mod tracer;
mod walls;

use std::sync::Arc;

pub(crate) use cpu::{far_side, rebound};
pub use gates::{BUCKETS, Gates, SECTORS};
pub use patch_index::{BoxKey, MOST_ANCHORS, PatchIndex};
pub use receiver::Receiver;
pub use records::{
    Anchor, Face, Gate, Hit, Image, ImageHit, MOST_ORDER, NOWHERE, Ray, RayKind, Surface, THICKEST_WALL,
};
pub use tracer::{Backend, Batch, GpuError, Ticket, Tracer, adapters};
pub use walls::Walls;

/// All that the kernels read.
pub struct World {
    /// The real triangles.
    pub walls: Arc<Walls>,
    /// Which patch a point on them belongs to.
    pub patches: Arc<PatchIndex>,
    /// The portals that count rays.
    pub gates: Arc<Gates>,
}
