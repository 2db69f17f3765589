//! Where sound passes from one part of a level to another: portals, and stretches of wall or shut door that transmit.
//!
//! An opening has two mouths. Mouth `2 n` gives out sound along opening `n`'s normal, and `2 n + 1` against it.

use std::collections::BTreeMap;

use glam::Vec3;
use rayon::prelude::*;

use super::key::{Key, key_of};
use super::zones::{Zones, nearest};
use crate::cells::Portal;
use crate::geometry::sampling::{Spread, fraction, hash_all, lambert, point_on};
use crate::geometry::{Bounds, Triangle, area_vector, cut};
use crate::paths::{Place, Space};
use crate::trace::{Gates, Surface, far_side};
use crate::units::Energy;

/// Directions through an opening that are told apart: ahead, left, right and steep.
pub const BUCKETS: usize = 4;
/// The sines of the angles from the normal, sideways and upward, that count as ahead. It is narrow sideways, since only
/// sound that goes nearly straight on passes door after door.
const AHEAD: [f32; 2] = [0.17, 0.5];
/// Square metres. Rays cross a larger portal often enough without its help.
const LARGEST: f32 = 200.0;
/// Metres. Sound leaves an opening from all over it, so a wider portal is cut into several, and so is a longer wall.
const WIDEST: [f32; 2] = [7.0, 20.0];
/// Points on a portal that its rays start from.
const PORTAL_POINTS: f32 = 96.0;
/// Square metres of a heavy wall, and of a thin one, for each point that samples it.
const AREA_OF_POINT: [f32; 2] = [1.5, 0.1];
/// The most points on one triangle.
const MOST_POINTS: f32 = 256.0;
/// Metres from a wall at which the zone beside it is looked up, if there is room. A crack narrower than half that has none.
const BESIDE: f32 = 0.7;
/// The share of energy at 1 kHz, 35 dB down, from which a wall is thin. Ordinary doors and single panes are.
const THIN: f32 = 3.16e-4;
/// A wall is left out if it passes less than an open hole of this many square metres would, in every band.
const LEAST_HOLE: f32 = 1e-4;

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
    /// Those that cover a portal. A wall has none.
    pub triangles: Vec<Triangle>,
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
pub fn shares() -> [f32; BUCKETS] {
    const COUNT: u32 = 4096;
    let mut shares = [0.0; BUCKETS];
    for [u, v, _] in (0..COUNT).map(|index| Spread::new(0).at(index)) {
        shares[bucket(Vec3::Z, lambert(Vec3::Z, u, v))] += 1.0 / COUNT as f32;
    }
    shares
}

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
    fn new(points: Vec<Point>, passes: Energy, triangles: Vec<Triangle>) -> Self {
        let outline =
            Vec::from_iter(points.iter().flat_map(|point| point.sides).chain(triangles.iter().flatten().copied()));
        let area = points.iter().map(|point| point.area).sum::<f32>();
        let middles = || points.iter().map(|point| point.sides[0].midpoint(point.sides[1]));
        Self {
            key: key_of(&(bytemuck::cast_slice::<_, u32>(&outline), area.to_bits())),
            triangles,
            thin: passes[3] >= THIN,
            centre: nearest(middles(), middles().sum::<Vec3>() / points.len() as f32),
            normal: points[0].normal,
            bounds: Bounds::of(outline),
            area,
            passes,
            points,
        }
    }

    pub fn is_portal(&self) -> bool {
        !self.triangles.is_empty()
    }
}

/// A level's openings, portals first.
pub fn find(space: Space, zones: &Zones) -> Vec<Opening> {
    let mut openings: Vec<_> =
        space.cells.portals.par_iter().flat_map_iter(|portal| of_portal(space, portal)).collect();
    let triangles = (0..space.level.triangles.len() as u32).into_par_iter();
    let points: Vec<_> = triangles.flat_map_iter(|triangle| wall_points(space, zones, triangle)).collect();
    // All the heavy walls between two cells are one. A door is on its own, so that it is heard from where it is.
    let mut walls: BTreeMap<_, Vec<(Point, Energy)>> = BTreeMap::new();
    for (mut point, passes) in points {
        let [a, b] = point.zones.map(|zone| zones.cell_of[zone as usize]);
        if zones.grids[a as usize].key > zones.grids[b as usize].key {
            point = Point {
                sides: [point.sides[1], point.sides[0]],
                normal: -point.normal,
                zones: [point.zones[1], point.zones[0]],
                ..point
            };
        }
        let door = (passes[3] >= THIN).then(|| (passes.bands().map(f32::to_bits), point.normal.abs().max_position()));
        walls.entry((a.min(b), a.max(b), door)).or_default().push((point, passes));
    }
    let mut waiting = Vec::from_iter(walls.into_values());
    while let Some(wall) = waiting.pop() {
        let bounds = Bounds::of(wall.iter().map(|(point, _)| point.sides[0]));
        let axis = bounds.size().max_position();
        if bounds.size()[axis] > WIDEST[usize::from(wall[0].1[3] < THIN)] {
            let (low, high) = wall.into_iter().partition(|(point, _)| point.sides[0][axis] < bounds.centre()[axis]);
            waiting.extend([low, high]);
            continue;
        }
        let hole = wall.iter().fold(Energy::ZERO, |sum, (point, passes)| sum + *passes * point.area);
        let area = wall.iter().map(|(point, _)| point.area).sum::<f32>();
        if hole.bands().iter().any(|&band| band >= LEAST_HOLE) {
            openings.push(Opening::new(
                wall.into_iter().map(|(point, _)| point).collect(),
                hole * area.recip(),
                Vec::new(),
            ));
        }
    }
    openings
}

fn area_of(triangles: &[Triangle]) -> f32 {
    triangles.iter().map(|triangle| area_vector(triangle).length()).sum()
}

/// A portal's panes, as far as they are open.
fn of_portal(space: Space, portal: &Portal) -> Vec<Opening> {
    let (bvh, normal) = (&space.walls.bvh, portal.normal);
    let open_air = portal.cells.iter().all(|cell| space.cells.cells[cell.0 as usize].outdoors);
    let (mut waiting, mut panes) = (vec![Vec::from_iter(Gates::fan(portal))], Vec::new());
    waiting.retain(|whole| (portal.narrows || !open_air) && area_of(whole) <= LARGEST);
    while let Some(pane) = waiting.pop() {
        let bounds = Bounds::of(pane.iter().flatten().copied());
        let axis = bounds.size().max_position();
        if bounds.size()[axis] > WIDEST[0] {
            let mut halves = [Vec::new(), Vec::new()];
            for &triangle in &pane {
                cut(triangle, Vec3::AXES[axis], bounds.centre()[axis], |piece, low| {
                    halves[usize::from(low)].push(piece)
                });
            }
            waiting.extend(halves);
            continue;
        }
        let (area, spread) = (area_of(&pane) / PORTAL_POINTS, Spread::new(0));
        let (mut points, mut taken, mut passed) = (Vec::new(), 0, 0.0);
        for triangle in pane.iter().filter(|_| area > 1e-6) {
            passed += area_vector(triangle).length();
            while (taken as f32 + 0.5) * area < passed {
                let [u, v, _] = spread.at(taken);
                // Starting off the plane keeps a ray from crossing its own portal.
                let sides = [2.0, -2.0].map(|side| point_on(*triangle, u, v) + normal * side * bvh.clearance());
                points.extend(bvh.is_clear(sides[0], sides[1]).then_some(Point { sides, normal, area, zones: [0; 2] }));
                taken += 1;
            }
        }
        if !points.is_empty() {
            panes.push(Opening::new(points, Energy::ONE, pane));
        }
    }
    panes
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
        let cell = (room > 0.5 * BESIDE).then(|| space.cells.locate(bvh, position))??;
        // What a heavy roof, or a wall high up, passes to the open air goes to the sky.
        let lost = !is_thin(surface)
            && space.cells.cells[cell.0 as usize].outdoors
            && (normal.y.abs() > 0.5 || !zones.stands(cell, position));
        zones.at(Place { position, cell: Some(cell) }).filter(|_| !lost)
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
