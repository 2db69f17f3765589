//! The edges that sound can bend round, and how they are found in a soup of triangles.

use std::f32::consts::{FRAC_PI_4, PI, TAU};

use glam::Vec3;
use rayon::prelude::*;

use crate::geometry::{Bounds, Bvh, Triangle, area_vector};
use crate::scene::Level;

/// Metres from an edge at which rays pass it. A crack narrower than this is no way through.
pub const STANDOFF: f32 = 0.012;
/// Metres. The radius of a loop that fits round a rod.
pub const ROD: f32 = 0.04;
/// Radians by which the air round an edge must exceed a half turn. Flatter edges are rounding errors.
const LEAST_TURN: f32 = 0.01;
/// Metres. Faces nearer to an edge than this meet at it.
const TOUCH: f32 = 0.002;
/// Metres. A shorter edge is a detail that no audible wavelength sees.
const SHORTEST: f32 = 0.01;

/// Metres from an edge to the far side of a face, under which it is narrow and over which it is broad.
const NARROW: f32 = 0.6;

/// A straight edge with more than a half turn of air round it.
#[derive(Clone, Copy, Debug)]
pub struct Wedge {
    pub start: Vec3,
    /// A unit vector.
    pub along: Vec3,
    pub length: f32,
    /// The unit vector from the edge into the middle of its air.
    pub out: Vec3,
    /// Of its two faces, pointing into the air. They are opposite at the rim of a sheet.
    pub normals: [Vec3; 2],
    /// Which face, if either, is a wall's, where the other is the narrow reveal of an opening or a step.
    pub broad_face: Option<u8>,
    /// Whether it is on a rod or a wire, too thin to cast a shadow.
    pub on_rod: bool,
    /// That of one of its faces.
    pub material: u32,
}

impl Wedge {
    /// The box round the edge and the air that rays pass it by.
    pub fn bounds(&self) -> Bounds {
        Bounds::of([self.start, self.point(self.length)]).grown(STANDOFF)
    }

    #[inline(always)]
    pub fn point(&self, at: f32) -> Vec3 {
        self.start + self.along * at
    }

    /// The nearest place to `at` that is clear of whatever the edge ends on.
    #[inline(always)]
    pub fn within(&self, at: f32) -> f32 {
        let inset = STANDOFF.min(0.5 * self.length);
        at.max(inset).min(self.length - inset)
    }

    /// Where the shortest way between two points meets the edge's line: it is straight once unfolded.
    #[inline(always)]
    pub fn apex(&self, from: Vec3, to: Vec3) -> f32 {
        let (a, b) = ((from - self.start).dot(self.along), (to - self.start).dot(self.along));
        let (radius_a, radius_b) = (from.distance(self.point(a)) + 1e-6, to.distance(self.point(b)) + 1e-6);
        (a * radius_b + b * radius_a) / (radius_a + radius_b)
    }

    /// Whether a string between two points would press on the edge, and not lift off it.
    #[inline(always)]
    pub fn holds(&self, from: Vec3, to: Vec3) -> bool {
        let (across, from, to) = (self.along.cross(self.out), from - self.start, to - self.start);
        let (left, right) = (from.dot(across), to.dot(across));
        (left * right < 0.0) & (from.dot(self.out) * right.abs() + to.dot(self.out) * left.abs() < 0.0)
    }

    /// The centre of a loop of some radius round the middle of the edge and its solid, if all of the loop is in air.
    pub fn ring(&self, bvh: &Bvh, radius: f32) -> Option<Vec3> {
        let (centre, across) = (self.point(0.5 * self.length) - self.out * (0.7 * radius), self.along.cross(self.out));
        let corner = |eighth: u8| {
            let (sin, cos) = (f32::from(eighth) * FRAC_PI_4 + 0.1).sin_cos();
            centre + (self.out * cos + across * sin) * radius
        };
        // The far side is the likeliest to be blocked.
        [3, 4, 2, 5, 1, 6, 0, 7]
            .into_iter()
            .all(|eighth| bvh.is_clear(corner(eighth), corner(eighth + 1)))
            .then_some(centre)
    }

    /// How far a point is above each face's plane.
    #[inline(always)]
    pub fn heights(&self, point: Vec3) -> [f32; 2] {
        [self.normals[0].dot(point - self.start), self.normals[1].dot(point - self.start)]
    }

    /// Whether the edge is part of the outline of its solid, seen from a point.
    #[inline(always)]
    pub fn is_outline(&self, from: Vec3) -> bool {
        let [first, second] = self.heights(from);
        ((first > -TOUCH) | (second > -TOUCH)) & ((first < STANDOFF) | (second < STANDOFF))
    }
}

/// The wedges on some of a level's triangles. Faces may be doubled, wound either way, or buried in each other.
pub fn find_wedges(level: &Level, bvh: &Bvh, chosen: impl Iterator<Item = u32>) -> Vec<Wedge> {
    let triangles = &level.triangles;
    // Adding zero makes the two zeros one.
    let key = |corner: Vec3| (corner + 0.0).to_array().map(f32::to_bits);
    let mut sides: Vec<([[u32; 3]; 2], u32)> = chosen
        .map(|index| (index, triangles[index as usize]))
        .flat_map(|(index, [a, b, c])| [(a, b), (b, c), (c, a)].map(|(a, b)| (key(a), key(b), index)))
        .map(|(a, b, index)| ([a.min(b), a.max(b)], index))
        .collect();
    sides.par_sort_unstable();
    (sides.par_chunk_by(|a, b| a.0 == b.0))
        .flat_map_iter(|shared| {
            let [start, end] = shared[0].0.map(|bits| Vec3::from_array(bits.map(f32::from_bits)));
            let edge = Edge::new(start, end, level.material_of[shared[0].1 as usize]);
            edge.map_or(Vec::new(), |edge| edge.wedges(shared.iter().map(|side| side.1), triangles, bvh))
        })
        .collect()
}

/// A side of a triangle, with axes to measure angles round it.
struct Edge {
    start: Vec3,
    along: Vec3,
    length: f32,
    axes: (Vec3, Vec3),
    material: u32,
}

/// A face that leaves a stretch of an edge at some angle.
#[derive(Clone, Copy)]
struct Fin {
    stretch: [f32; 2],
    angle: f32,
    /// How far it reaches from the edge.
    breadth: f32,
}

impl Edge {
    fn new(start: Vec3, end: Vec3, material: u32) -> Option<Self> {
        let (along, length) = (end - start).normalize_and_length();
        (length > SHORTEST).then(|| {
            let across = along.any_orthonormal_vector();
            Self { start, along, length, axes: (across, along.cross(across)), material }
        })
    }

    fn wedges(&self, owners: impl Iterator<Item = u32>, triangles: &[Triangle], bvh: &Bvh) -> Vec<Wedge> {
        let (mut fins, mut cuts) = (Vec::new(), vec![0.0, self.length]);
        owners.for_each(|owner| self.meet(&triangles[owner as usize], &mut fins, &mut cuts));
        // Most edges are inside a flat face, which their own triangles show.
        if air_round(&fins, 0.5 * self.length).is_none() {
            return Vec::new();
        }
        let region = Bounds::of([self.start, self.start + self.along * self.length]).grown(TOUCH);
        bvh.near(region, |other| self.meet(&triangles[other as usize], &mut fins, &mut cuts));
        cuts.sort_unstable_by(f32::total_cmp);
        cuts.dedup_by(|later, earlier| *later - *earlier < SHORTEST);
        let stretches = cuts.windows(2).filter_map(|cut| {
            let [one, other] = air_round(&fins, 0.5 * (cut[0] + cut[1]))?;
            let (first, span) = (one.angle, other.angle - one.angle);
            let toward = |angle: f32| self.axes.0 * (first + angle).cos() + self.axes.1 * (first + angle).sin();
            Some(Wedge {
                start: self.start + self.along * cut[0],
                along: self.along,
                length: cut[1] - cut[0],
                out: toward(0.5 * span),
                normals: [toward(0.5 * PI), toward(span - 0.5 * PI)],
                broad_face: ((one.breadth > NARROW) != (other.breadth > NARROW))
                    .then(|| (other.breadth > NARROW).into()),
                on_rod: false,
                material: self.material,
            })
        });
        stretches.map(|wedge| Wedge { on_rod: wedge.ring(bvh, ROD).is_some(), ..wedge }).collect()
    }

    /// Notes where a triangle crosses the edge, or lies along it.
    fn meet(&self, triangle: &Triangle, fins: &mut Vec<Fin>, cuts: &mut Vec<f32>) {
        let corners = triangle.map(|corner| corner - self.start);
        let flat = corners.map(|corner| glam::Vec2::new(corner.dot(self.axes.0), corner.dot(self.axes.1)));
        let (low, high) = (flat[0].min(flat[1]).min(flat[2]), flat[0].max(flat[1]).max(flat[2]));
        if low.max_element() > TOUCH || high.min_element() < -TOUCH {
            return;
        }
        let Some(normal) = area_vector(triangle).try_normalize() else { return };
        let (height, climb) = (-normal.dot(corners[0]), normal.dot(self.along));
        let mut stretch = [0.0, self.length];
        for side in 0..3 {
            let inward = normal.cross(corners[(side + 1) % 3] - corners[side]).normalize_or_zero();
            let (inside, rate) = (TOUCH - inward.dot(corners[side]), inward.dot(self.along));
            if rate.abs() < 1e-6 {
                stretch[1] = if inside < 0.0 { -1.0 } else { stretch[1] };
            } else if rate > 0.0 {
                stretch[0] = stretch[0].max(-inside / rate);
            } else {
                stretch[1] = stretch[1].min(-inside / rate);
            }
        }
        if stretch[0] >= stretch[1] {
            return;
        }
        if stretch.iter().any(|at| (height + climb * at).abs() > TOUCH) {
            cuts.extend(Some(-height / climb).filter(|at| (stretch[0]..stretch[1]).contains(at)));
        } else if stretch[1] - stretch[0] > SHORTEST {
            cuts.extend(stretch);
            let sideways = normal.cross(self.along);
            for way in [sideways, -sideways] {
                let breadth = corners.iter().map(|corner| corner.dot(way)).fold(0.0, f32::max);
                if breadth > 2.0 * TOUCH {
                    fins.push(Fin { stretch, breadth, angle: way.dot(self.axes.1).atan2(way.dot(self.axes.0)) });
                }
            }
        }
    }
}

/// The faces where the air round a place on an edge starts and ends, if it makes a wedge.
fn air_round(fins: &[Fin], at: f32) -> Option<[Fin; 2]> {
    let mut fins: Vec<Fin> =
        fins.iter().filter(|fin| (fin.stretch[0]..=fin.stretch[1]).contains(&at)).copied().collect();
    fins.sort_unstable_by(|a, b| a.angle.total_cmp(&b.angle));
    let first = *fins.first()?;
    fins.push(Fin { angle: first.angle + TAU, ..first });
    fins.windows(2).map(|pair| [pair[0], pair[1]]).find(|[one, other]| other.angle - one.angle > PI + LEAST_TURN)
}
