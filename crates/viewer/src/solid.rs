//! The level's triangles, for picking, for the outline of a cut and for walking.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use glam::Vec3;
use nextroom_client::protocol::watch::{Part, Piece, Surface};

/// Metres from the floor to a walker's ears.
pub const EAR_HEIGHT: f32 = 1.6;
/// Metres that a walker keeps from walls: little enough for a narrow door.
const BODY_RADIUS: f32 = 0.2;
/// Metres that a walker steps up.
const HIGHEST_STEP: f32 = 0.6;
/// Metres round a walker that triangles are kept at hand for.
const AT_HAND: f32 = 5.0;

type Triangle = [Vec3; 3];

/// Some of a shape's triangles, with their materials as indices into [`Solid::materials`].
pub struct Mesh {
    pub triangles: Vec<Triangle>,
    pub material_of: Vec<u32>,
    surfaces: Vec<(u32, Surface)>,
}

/// A material in use.
pub struct Material {
    pub surface: Surface,
    /// Square metres.
    pub area: f32,
    /// Its place by area when it was first seen, which gives it a colour that it keeps.
    pub rank: Option<usize>,
}

/// Where a ray meets the level.
#[derive(Clone, Copy)]
pub struct Contact {
    pub place: Vec3,
    /// Toward the ray's start.
    pub normal: Vec3,
    pub material: u32,
}

#[derive(Default)]
pub struct Solid {
    pub shapes: HashMap<u64, Vec<Arc<Mesh>>>,
    pub parts: Vec<Part>,
    pub materials: Vec<Material>,
    /// Changes when the parts do.
    pub revision: u64,
    /// Whether triangles have come since the materials were measured.
    reshaped: bool,
    at_hand: (u64, Vec3, Vec<(Triangle, u32)>),
}

impl Solid {
    pub fn add(&mut self, Piece { shape, first, triangles, mut material_of, materials }: Piece) {
        let surfaces: Vec<_> = materials.into_iter().map(|surface| (self.index_of(&surface), surface)).collect();
        material_of.iter_mut().for_each(|index| *index = surfaces.get(*index as usize).map_or(0, |found| found.0));
        let meshes = self.shapes.entry(shape).or_default();
        if first == 0 {
            meshes.clear();
        }
        meshes.push(Arc::new(Mesh { triangles, material_of, surfaces }));
        self.reshaped = true;
    }

    /// The share of the parts' triangles that have come.
    pub fn progress(&self) -> f32 {
        let meshes = self.parts.iter().flat_map(|part| self.shapes.get(&part.shape)).flatten();
        let have: usize = meshes.map(|mesh| mesh.triangles.len()).sum();
        let all: usize = self.parts.iter().map(|part| part.triangles as usize).sum();
        if have >= all { 1.0 } else { (have as f32 / all as f32).min(0.99) }
    }

    fn index_of(&mut self, surface: &Surface) -> u32 {
        self.materials.iter().position(|known| known.surface.name == surface.name).unwrap_or_else(|| {
            self.materials.push(Material { surface: surface.clone(), area: 0.0, rank: None });
            self.materials.len() - 1
        }) as u32
    }

    pub fn set_parts(&mut self, parts: Vec<Part>) {
        if parts == self.parts && !self.reshaped {
            return;
        }
        let used: HashSet<_> = parts.iter().map(|part| part.shape).collect();
        self.shapes.retain(|shape, _| used.contains(shape));
        (self.parts, self.revision) = (parts, self.revision + 1);
        if self.progress() == 1.0 && std::mem::take(&mut self.reshaped) {
            self.measure();
        }
    }

    fn measure(&mut self) {
        let mut areas = vec![0.0f64; self.materials.len().max(1)];
        for ([a, b, c], material) in self.triangles() {
            areas[material as usize] += f64::from((b - a).cross(c - a).length() / 2.0);
        }
        for mesh in self.shapes.values().flatten() {
            for (index, surface) in mesh.surfaces.iter().filter(|(index, _)| mesh.material_of.contains(index)) {
                self.materials[*index as usize].surface.clone_from(surface);
            }
        }
        self.materials.iter_mut().zip(areas).for_each(|(material, area)| material.area = area as f32);
        let ranked = self.materials.iter().filter(|material| material.rank.is_some()).count();
        let mut new: Vec<_> = self.materials.iter_mut().filter(|new| new.rank.is_none() && new.area > 0.0).collect();
        new.sort_by(|a, b| b.area.total_cmp(&a.area));
        (ranked..).zip(new).for_each(|(rank, material)| material.rank = Some(rank));
    }

    /// Those in use, the largest first, each with its index.
    pub fn used_materials(&self) -> Vec<(u32, &Material)> {
        let mut used: Vec<_> = (0..).zip(&self.materials).filter(|(_, material)| material.area > 0.0).collect();
        used.sort_by_key(|(_, material)| material.rank);
        used
    }

    pub fn triangles(&self) -> impl Iterator<Item = (Triangle, u32)> {
        self.parts.iter().flat_map(|part| {
            let meshes = self.shapes.get(&part.shape).into_iter().flatten();
            let own = meshes.flat_map(|mesh| mesh.triangles.iter().zip(&mesh.material_of));
            own.map(|(triangle, &material)| (triangle.map(|corner| part.pose.transform_point3(corner)), material))
        })
    }

    /// The first surface along a unit direction. It tries every triangle, so it is for clicks and not for frames.
    pub fn cast(&self, start: Vec3, way: Vec3, reach: f32) -> Option<Contact> {
        nearest(self.triangles(), start, way, reach)
    }

    /// Where a level plane cuts the triangles.
    pub fn section(&self, height: f32) -> Vec<[Vec3; 2]> {
        let cut = |([a, b, c], _): (Triangle, u32)| {
            let edges = [(a, b), (b, c), (c, a)].into_iter().filter(|(p, q)| (p.y > height) != (q.y > height));
            let mut points = edges.map(|(p, q)| p.lerp(q, (height - p.y) / (q.y - p.y)));
            Some([points.next()?, points.next()?])
        };
        self.triangles().filter_map(cut).collect()
    }

    /// Where a walker's ears are after a short level step: along walls, up stairs, and down by at most `fall`.
    pub fn walk(&mut self, mut ears: Vec3, mut step: Vec3, fall: f32) -> Vec3 {
        let (revision, middle, _) = self.at_hand;
        if revision != self.revision || middle.distance(ears) > AT_HAND / 3.0 {
            let near = |([a, b, c], _): &(Triangle, u32)| {
                ears.clamp(a.min(*b).min(*c), a.max(*b).max(*c)).distance_squared(ears) < AT_HAND * AT_HAND
            };
            self.at_hand = (self.revision, ears, self.triangles().filter(near).collect());
        }
        let cast = |start, way, reach| nearest(self.at_hand.2.iter().copied(), start, way, reach);
        let blocked = |step: Vec3| {
            let (way, heights) = (step.try_normalize()?, [0.0, HIGHEST_STEP - EAR_HEIGHT]);
            heights.into_iter().find_map(|up| cast(ears + Vec3::Y * up, way, step.length() + BODY_RADIUS))
        };
        if let Some(wall) = blocked(step) {
            step = step.reject_from_normalized(wall.normal.with_y(0.0).normalize_or(step.normalize()));
        }
        if blocked(step).is_none() {
            ears += step;
        }
        // With nothing beneath, a walker keeps its height: there is no way back from under a level.
        let floor = cast(ears, Vec3::NEG_Y, AT_HAND / 2.0).or_else(|| self.cast(ears, Vec3::NEG_Y, f32::MAX));
        ears.with_y(floor.map_or(ears.y, |floor| (floor.place.y + EAR_HEIGHT).max(ears.y - fall)))
    }
}

fn nearest(triangles: impl Iterator<Item = (Triangle, u32)>, start: Vec3, way: Vec3, reach: f32) -> Option<Contact> {
    let (mut reach, mut found) = (reach, None);
    for (triangle, material) in triangles {
        if let Some(distance) = meet(triangle, start, way).filter(|&distance| distance < reach) {
            (reach, found) = (distance, Some((triangle, material)));
        }
    }
    found.map(|([a, b, c], material)| {
        let normal = (b - a).cross(c - a).normalize_or(Vec3::Y);
        Contact { place: start + way * reach, normal: -normal * normal.dot(way).signum(), material }
    })
}

/// How far along a ray a triangle is, by Möller and Trumbore's test.
pub fn meet([a, b, c]: Triangle, start: Vec3, way: Vec3) -> Option<f32> {
    let (p, q) = (way.cross(c - a), (start - a).cross(b - a));
    let [u, v, distance] = [(start - a).dot(p), way.dot(q), (c - a).dot(q)].map(|value| value / (b - a).dot(p));
    (u >= -1e-5 && v >= -1e-5 && u + v <= 1.0 + 1e-5 && distance > 0.0).then_some(distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walker_climbs_a_step_and_slides_along_a_wall() {
        let quad = |corner: Vec3, u: Vec3, v: Vec3| {
            [[corner, corner + u, corner + u + v], [corner, corner + u + v, corner + v]]
        };
        let (x, z) = (Vec3::X * 20.0, Vec3::Z * 20.0);
        let triangles =
            [quad(Vec3::ZERO, x, z), quad(Vec3::new(2.0, 0.3, 0.0), x, z), quad(Vec3::X * 4.0, Vec3::Y * 3.0, z)];
        let piece = Piece {
            shape: 1,
            first: 0,
            triangles: triangles.concat(),
            material_of: vec![0; 6],
            materials: vec![Surface::default()],
        };
        let mut solid = Solid::default();
        solid.add(piece);
        solid.set_parts(vec![Part { shape: 1, triangles: 6, pose: Default::default() }]);
        let end = (0..100).fold(Vec3::new(1.0, 1.6, 1.0), |ears, _| solid.walk(ears, Vec3::new(0.05, 0.0, 0.05), 0.1));
        assert!((3.7..4.0).contains(&end.x) && (end.y - 1.9).abs() < 1e-3 && (end.z - 6.0).abs() < 1e-3, "{end}");
    }
}
