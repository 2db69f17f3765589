//! The records that both back ends read and write. `shaders/records.wgsl` has their twins, and a test
//! compares the layouts.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use crate::units::Energy;

/// The highest order of reflection that image sources deliver.
pub const MOST_ORDER: usize = 4;
/// The highest order that [`RayKind::Echo`] rays deliver. The next reflection of a listener's ray is taken to scatter.
pub(super) const MOST_ECHO_ORDER: u32 = 11;
/// An echo ray stops when less than this share of the sound on its path would still be unscattered.
pub(super) const LEAST_UNSCATTERED: f32 = 0.02;
/// The node of a ray that went to the sky or died away.
pub const NOWHERE: u32 = u32::MAX;

/// A ray that has made this many reflections scatters at the next. It keeps an invocation well under the
/// 65,535 loop iterations at which Mesa's software Vulkan silently stops.
pub(super) const MOST_BOUNCES: u32 = 64;
/// A ray that is weaker than this in every band has died away.
pub(super) const FAINTEST: f32 = 1e-7;
/// Metres. Two faces nearer than this are the sides of one wall, which takes its transmission loss once.
pub const THICKEST_WALL: f32 = 0.6;
/// Metres of a source's ray on which portals don't stop it. A bucket's rays leave from all over its pane, which is
/// wrong for a source that stands right at it.
pub(super) const UNGATED: f32 = 1.0;
/// A mirrored ray suggests an image if it passes the listener within this many metres...
pub(super) const CONE_RADIUS: f32 = 1.5;
/// ...and this many more for each metre that it has travelled. Validation is exact, so this only trades
/// wasted checks against images found late.
pub(super) const CONE_SLOPE: f32 = 0.35;
/// Metres by which a valid image's path may miss its source, for each metre of it, since triangles that
/// are nearly coplanar count as one mirror.
pub(super) const IMAGE_SLACK: f32 = 0.004;

/// Whose ray it is, which decides where it stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum RayKind {
    /// The cache's: stops where it scatters or crosses a portal.
    Link = 0,
    /// The listener's: passes portals, and scatters at the latest just past the echoes' order, so that the cache
    /// takes the mirror paths that they leave.
    Listener = 1,
    /// A source's: stops where it scatters, or crosses a portal after its first metre. Its bucket there is that of the
    /// opposite direction, in which the listener's field comes.
    Source = 2,
    /// A source's that is only ever mirrored. Its node is 0 if it passed through the receiver.
    Echo = 3,
}

/// A ray to trace.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Ray {
    /// Clear of all surfaces.
    pub origin: Vec3,
    /// A [`RayKind`].
    pub kind: u32,
    /// A unit vector.
    pub direction: Vec3,
    /// In `[0, 1)`. Decides at which reflection the ray scatters, so that callers can stratify that.
    pub draw: f32,
}

/// Where a ray ended.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// The share of its energy that reaches the node. At a patch, for a source's ray, the share that leaves again; for
    /// the listener's, less the part that images and echoes deliver.
    pub energy: Energy,
    /// The triangles of an echo ray's first reflections.
    pub mirrors: [u32; MOST_ORDER],
    /// A patch, a portal's bucket, or [`NOWHERE`].
    pub node: u32,
    /// Metres travelled.
    pub length: f32,
    /// Bit `n` is set if the ray passed near the listener after `n + 1` of its `mirrors`.
    pub suggested: u32,
    /// How many times it was cast at the walls.
    pub segments: u32,
}

/// An image source to validate.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Image {
    /// The real source.
    pub source: Vec3,
    /// How many `planes` are used.
    pub order: u32,
    /// The source, mirrored in each plane in turn.
    pub position: Vec3,
    /// Unused.
    pub padding: u32,
    /// The [`Face::plane`]s. The path may meet them in any order: at a right angle, both give one image.
    pub planes: [u32; MOST_ORDER],
}

/// The verdict on an [`Image`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ImageHit {
    /// The triangles that the path meets, from the source on.
    pub mirrors: [u32; MOST_ORDER],
    /// 1 if each reflection is on its plane and nothing blocks the path, else 0.
    pub valid: u32,
    /// How many times it was cast at the walls.
    pub segments: u32,
    /// Unused.
    pub padding: [u32; 2],
}

/// A triangle's plane and material.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Face {
    /// A unit vector, to either side.
    pub normal: Vec3,
    /// The plane holds the points `p` with `normal · p = offset`.
    pub offset: f32,
    /// The same for coplanar triangles, whatever else the level holds.
    pub plane: u32,
    /// An index into the [`Surface`]s.
    pub surface: u32,
    /// Unused.
    pub padding: [u32; 2],
}

/// A material, as rays use it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Surface {
    /// One minus the absorption.
    pub reflected: Energy,
    /// The part of that which leaves as from a mirror.
    pub mirrored: Energy,
    /// The share that goes through.
    pub transmitted: Energy,
    /// The probability that a reflected ray scatters. One ray serves all bands, so this is one number.
    pub chance: f32,
    /// The probability that a ray goes through.
    pub passing: f32,
    /// Unused.
    pub padding: [f32; 6],
}

/// A point in the air in front of a patch. The patch is the surface in its box that faces its way and sees it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Anchor {
    /// Where it is.
    pub position: Vec3,
    /// Unused.
    pub padding: u32,
    /// The way that the patch faces.
    pub normal: Vec3,
    /// Unused.
    pub more_padding: u32,
}

/// A portal as a counting surface: a grid of panes, each with two sides of angular buckets.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Gate {
    /// The grid's corner.
    pub corner: Vec3,
    /// The node of its first bucket.
    pub first_node: u32,
    /// Along a row of panes, in panes per metre.
    pub across: Vec3,
    /// Panes in a row.
    pub columns: u32,
    /// Along a column of panes, in panes per metre.
    pub up: Vec3,
    /// Panes in a column.
    pub rows: u32,
    /// The portal's normal.
    pub normal: Vec3,
    /// The portal's index.
    pub portal: u32,
}

/// One entry of the table of boxes that hold patches.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    pub place: glam::IVec3,
    /// From the low bits up: the box's level (3), its number of anchors (5) and its first anchor. Zero if empty.
    pub packed: u32,
}

impl Slot {
    /// The indices of its box's anchors.
    #[inline(always)]
    pub fn anchors(self) -> std::ops::Range<u32> {
        self.packed >> 8..(self.packed >> 8) + (self.packed >> 3 & 31)
    }
}

/// What a dispatch needs besides its jobs.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Dispatch {
    pub listener: Vec3,
    pub clearance: f32,
    pub rays: u32,
    pub images: u32,
    /// The root of the gates' tree, which follows the walls' in the same buffers.
    pub gate_root: u32,
    /// A bit for each level of box that holds patches.
    pub levels: u32,
    /// The receiver's.
    pub radius: f32,
    /// Echo rays score the orders above it.
    pub image_order: u32,
    /// The low bits that any child of either tree fits in.
    pub child_bits: u32,
    pub padding: u32,
}
