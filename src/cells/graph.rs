//! The cells of a level and the portals that join them.

use glam::Vec3;

use crate::geometry::Bounds;

/// An index into the cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct CellId(pub u32);

/// An index into the portals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct PortalId(pub u32);

/// A room, or a tile of open air.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Cell {
    /// Round its air.
    pub bounds: Bounds,
    /// A point in its air, near its middle and clear of surfaces.
    pub centre: Vec3,
    /// Cubic metres.
    pub volume: f32,
    /// Whether it is open air rather than a room.
    pub outdoors: bool,
    /// Its ways out.
    pub portals: Vec<PortalId>,
}

/// A flat opening between two cells.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Portal {
    /// The cell behind it, then the cell that `normal` points into.
    pub cells: [CellId; 2],
    /// A point of the opening, in the air, that sees the whole rim.
    pub centre: Vec3,
    /// A unit vector.
    pub normal: Vec3,
    /// In its plane, anticlockwise about `normal`. The fan of triangles from `centre` covers the
    /// opening and reaches through no wall.
    pub rim: Vec<Vec3>,
    /// Whether it is a real narrowing, such as a doorway, and not a seam between tiles of open space.
    pub narrows: bool,
}
