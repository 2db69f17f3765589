//! Where sound passes from one part of a level to another: portals, and stretches of wall or shut door that transmit.
//!
//! An opening has two mouths. Mouth `2 n` gives out sound along opening `n`'s normal, and `2 n + 1` against it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use glam::Vec3;
use rayon::prelude::*;

use super::key::{Key, key_of};
use super::zones::{Zones, nearest};
use crate::cache::open_points;
use crate::cells::{Portal, PortalId};
use crate::geometry::sampling::{Spread, fraction, hash_all, lambert, point_on};
use crate::geometry::{Bounds, area_vector};
use crate::paths::{Place, Space};
use crate::trace::{Surface, far_side};
use crate::units::Energy;

/// Directions through an opening that are told apart: ahead, left, right and steep.
pub const BUCKETS: usize = 4;
/// The sines of the angles from the normal, sideways and upward, that count as ahead.
const AHEAD: [f32; 2] = [0.38, 0.5];
/// Square metres. Rays cross a larger portal often enough, and where they cross it matters.
const LARGEST: f32 = 60.0;
/// Points on a portal that its rays start from.
const PORTAL_POINTS: u32 = 96;
/// Metres along the edge of the box within which a wall is one opening.
const STRETCH: f32 = 12.0;
/// Square metres of a heavy wall, and of a thin one, for each point that samples it.
const AREA_OF_POINT: [f32; 2] = [3.0, 0.1];
/// The most points on one triangle.
const MOST_POINTS: f32 = 256.0;
/// Metres from a wall at which the zone beside it is looked up.
const BESIDE: f32 = 0.3;
/// The share of energy at 1 kHz, 40 dB down, from which a wall is thin. Ordinary doors and single panes are.
const THIN: f32 = 1e-4;

/// Whether a surface is as light as a door.
pub fn is_thin(surface: &Surface) -> bool {
    surface.transmitted[3] >= THIN
}

/// A small part of an opening.
#[derive(Clone, Copy)]
pub struct Point {
    /// Just off it, by mouth.
    pub sides: [Vec3; 2],
    pub normal: Vec3,
    /// Square metres.
    pub area: f32,
    /// Those beside a wall, by mouth.
    pub zones: [u32; 2],
}

pub struct Opening {
    pub key: Key,
    /// None for a wall.
    pub portal: Option<PortalId>,
    pub thin: bool,
    pub centre: Vec3,
    pub normal: Vec3,
    pub bounds: Bounds,
    /// Square metres.
    pub area: f32,
    /// The share of energy that passes.
    pub passes: Energy,
    pub points: Vec<Point>,
}

/// The share of Lambert's law that falls in each bucket.
pub static SHARES: LazyLock<[f32; BUCKETS]> = LazyLock::new(|| {
    const COUNT: u32 = 4096;
    let mut shares = [0.0; BUCKETS];
    for [u, v, _] in (0..COUNT).map(|index| Spread::new(0).at(index)) {
        shares[bucket(Vec3::Z, lambert(Vec3::Z, u, v))] += 1.0 / COUNT as f32;
    }
    shares
});

/// The bucket of a direction through a plane. The opposite direction has the same, which reciprocity needs.
#[inline]
pub fn bucket(normal: Vec3, direction: Vec3) -> usize {
    let across = Vec3::Y.cross(normal).try_normalize().unwrap_or(Vec3::X);
    let sideways = direction.dot(across) * direction.dot(normal).signum();
    match direction.dot(normal.cross(across)).abs() > AHEAD[1] {
        true => 3,
        false => usize::from(sideways.abs() > AHEAD[0]) + usize::from(sideways > AHEAD[0]),
    }
}

impl Opening {
    fn new(points: Vec<Point>, centre: Vec3, passes: Energy, portal: Option<&Portal>) -> Self {
        let sides = Vec::from_iter(points.iter().flat_map(|point| point.sides).chain(portal.iter().flat_map(|portal| portal.rim.clone())));
        let area = points.iter().map(|point| point.area).sum::<f32>();
        Self {
            key: key_of(&(bytemuck::cast_slice::<_, u32>(&sides), area.to_bits())),
            portal: None,
            thin: passes[3] >= THIN,
            centre,
            normal: points[0].normal,
            bounds: Bounds::of(sides),
            area,
            passes,
            points,
        }
    }
}

/// A level's openings, portals first.
pub fn find(space: Space, zones: &Zones) -> Vec<Opening> {
    let portals = space.cells.portals.par_iter().enumerate();
    let mut openings: Vec<_> = portals.filter_map(|(id, portal)| of_portal(space, PortalId(id as u32), portal)).collect();
    let triangles = (0..space.level.triangles.len() as u32).into_par_iter();
    let points: Vec<_> = triangles.flat_map_iter(|triangle| wall_points(space, zones, triangle)).collect();
    let mut stretches: BTreeMap<_, (Energy, Vec<Point>)> = BTreeMap::new();
    for (point, passes) in points {
        let key = (
            point.zones.map(|zone| zones.cell_of[zone as usize]),
            (point.sides[0] / STRETCH).floor().as_ivec3().to_array(),
            point.normal.abs().max_position(),
            passes.bands().map(f32::to_bits),
        );
        stretches.entry(key).or_insert((passes, Vec::new())).1.push(point);
    }
    openings.extend(stretches.into_values().map(|(passes, points)| {
        let middles = || points.iter().map(|point| point.sides[0].midpoint(point.sides[1]));
        let centre = nearest(middles(), middles().sum::<Vec3>() / points.len() as f32);
        Opening::new(points, centre, passes, None)
    }));
    openings
}

fn of_portal(space: Space, id: PortalId, portal: &Portal) -> Option<Opening> {
    let (bvh, normal) = (&space.walls.bvh, portal.normal);
    let open_air = portal.cells.iter().all(|cell| space.cells.cells[cell.0 as usize].outdoors);
    if open_air && !portal.narrows || portal.rim.is_empty() {
        return None;
    }
    let (points, area) = open_points(portal, PORTAL_POINTS);
    // Starting off the plane keeps a ray from crossing its own portal.
    let point = |point: Vec3| Point { sides: [2.0, -2.0].map(|side| point + normal * side * bvh.clearance()), normal, area, zones: [0; 2] };
    let is_open = |point: &Point| bvh.is_clear(point.sides[0], point.sides[1]);
    let points: Vec<_> = points.into_iter().map(point).filter(is_open).collect();
    (!points.is_empty() && area > 0.0 && area * PORTAL_POINTS as f32 <= LARGEST)
        .then(|| Opening { portal: Some(id), ..Opening::new(points, portal.centre, Energy::ONE, Some(portal)) })
}

/// The points of a triangle that have a zone on each side. Only the side that its normal faces is looked at, so of a
/// slab's two faces just one has any.
fn wall_points(space: Space, zones: &Zones, triangle: u32) -> impl Iterator<Item = (Point, Energy)> {
    let (walls, corners) = (space.walls, space.level.triangles[triangle as usize]);
    let (bvh, surface, normal) = (&walls.bvh, walls.surface_of(triangle), walls.faces[triangle as usize].normal);
    let (whole, seed) = (area_vector(&corners).length(), hash_all(bytemuck::cast::<_, [u32; 9]>(corners)));
    let area = AREA_OF_POINT[usize::from(is_thin(surface))].max(whole / MOST_POINTS);
    let count = if surface.passing > 0.0 { (whole / area + fraction(seed)) as u32 } else { 0 };
    let zone_beside = move |side: Vec3, normal: Vec3| {
        let room = bvh.cast(side, normal, 2.0 * BESIDE).map_or(2.0 * BESIDE, |contact| contact.distance);
        let position = side + normal * 0.5 * room;
        (room > BESIDE).then(|| zones.at(Place { position, cell: space.cells.locate(bvh, position) }))?
    };
    (0..count).filter_map(move |index| {
        let [u, v, _] = Spread::new(seed).at(index);
        let front = point_on(corners, u, v) + normal * bvh.clearance();
        // Of several faces in one place, the one that a ray would hit owns it.
        bvh.cast(front, -normal, 2.0 * bvh.clearance()).filter(|contact| contact.triangle == triangle)?;
        let back = far_side(walls, front, normal, &mut 0)?;
        let beside = [zone_beside(front, normal)?, zone_beside(back, -normal)?];
        // Within a cell, what goes round a heavy wall drowns what goes through it.
        let [a, b] = beside.map(|zone| zones.cell_of[zone as usize]);
        (a != b || is_thin(surface) && beside[0] != beside[1])
            .then_some((Point { sides: [front, back], normal, area, zones: beside }, surface.transmitted))
    })
}
