//! Measures the air in a plane with rays, and traces its outline.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

use super::fan::Fan;
use crate::geometry::Bvh;

/// Metres between the probes for a wall that lies in the plane itself, which no ray along the plane can hit.
const SHEET_STEP: f32 = 0.15;
/// Metres to either side of the plane within which a wall counts as lying in it.
const SHEET_DEPTH: f32 = 0.03;
/// Half the width of the widest crack that an outline steps over, in metres.
const CRACK: f32 = 0.015;
/// Rays that an outline starts from. It misses an obstacle that fits between two of them and their bisector.
const FIRST_RAYS: usize = 24;
/// Each halves the angle between rays: eight place a corner within a centimetre at 10 m.
const HALVINGS: u32 = 8;
/// An outline is loosened, a few times at most, until it has no more corners than this.
const MOST_CORNERS: usize = 20;

/// A plane through the air, seen from one point of it.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub bvh: &'a Bvh,
    pub centre: Vec3,
    /// Unit vectors in the plane, at a right angle.
    pub axes: [Vec3; 2],
    /// Whether walls of no thickness may lie in the plane.
    pub sheet: bool,
}

impl<'a> Section<'a> {
    /// With its first axis level, where the plane allows.
    pub fn facing(bvh: &'a Bvh, centre: Vec3, normal: Vec3, sheet: bool) -> Self {
        let across = Vec3::Y.cross(normal).normalize_or(Vec3::X);
        Self { bvh, centre, axes: [across, normal.cross(across)], sheet }
    }

    pub fn normal(&self) -> Vec3 {
        self.axes[0].cross(self.axes[1])
    }

    pub fn vector(&self, flat: Vec2) -> Vec3 {
        self.axes[0] * flat.x + self.axes[1] * flat.y
    }

    /// A parallel plane.
    pub fn shifted(&self, distance: f32) -> Self {
        Self { centre: self.centre + self.normal() * distance, sheet: false, ..*self }
    }

    /// How far the air goes in a direction, up to `limit`.
    pub fn reach(&self, direction: Vec3, limit: f32) -> f32 {
        let plain = self.thin_reach(self.centre, direction, limit);
        let beside = self.normal().cross(direction) * CRACK;
        let left = self.thin_reach(self.centre + beside, direction, plain);
        if left > plain - 2.0 * CRACK {
            return plain;
        }
        let longer = left.max(self.thin_reach(self.centre - beside, direction, plain));
        if longer > plain - 2.0 * CRACK { plain } else { longer }
    }

    /// As [`Self::reach`], but by one ray, which a crack lets through.
    pub fn thin_reach(&self, origin: Vec3, direction: Vec3, limit: f32) -> f32 {
        let reach = self.bvh.cast(origin, direction, limit).map_or(limit, |contact| contact.distance);
        if !self.sheet {
            return reach;
        }
        let normal = self.normal();
        let covered = |distance: f32| {
            self.bvh.cast(origin + direction * distance - normal * SHEET_DEPTH, normal, 2.0 * SHEET_DEPTH).is_some()
        };
        let (mut open, last) = (0.0, reach - 0.01);
        while open < last {
            let mut shut = (open + SHEET_STEP).min(last);
            if covered(shut) {
                for _ in 0..6 {
                    let middle = 0.5 * (open + shut);
                    *(if covered(middle) { &mut shut } else { &mut open }) = middle;
                }
                return open;
            }
            open = shut;
        }
        reach
    }

    /// Moves to the middle of the chord along an axis, and returns half its length, if it ends within `limit`.
    pub fn recentre(&mut self, axis: usize, limit: f32) -> Option<f32> {
        let direction = self.axes[axis];
        let ahead = Some(self.reach(direction, limit)).filter(|&ahead| ahead < limit)?;
        let behind = Some(self.reach(-direction, limit - ahead)).filter(|&behind| behind < limit - ahead)?;
        self.centre += direction * 0.5 * (ahead - behind);
        Some(0.5 * (ahead + behind))
    }

    /// The air in sight of the centre, to about `tolerance` metres. `limit` bounds it in each direction, and
    /// `aspect` is its rough size along each axis, by which the rays are spread.
    pub fn outline(&self, aspect: Vec2, tolerance: f32, limit: impl Fn(Vec3) -> f32) -> Option<Fan> {
        let point = |angle: f32| {
            let flat = (Vec2::from_angle(angle) * aspect).normalize();
            let direction = self.vector(flat);
            flat * self.reach(direction, limit(direction)).max(1e-3)
        };
        let step = TAU / FIRST_RAYS as f32;
        let first: [Vec2; FIRST_RAYS] = std::array::from_fn(|ray| point(step * ray as f32));
        let mut points = Vec::new();
        for (ray, &start) in first.iter().enumerate() {
            points.push(start);
            let ends = [(step * ray as f32, start), (step * (ray + 1) as f32, first[(ray + 1) % FIRST_RAYS])];
            refine(&point, ends, tolerance, HALVINGS, &mut points);
        }
        for looser in [1.0, 2.0, 3.0] {
            if looser == 1.0 || points.len() > MOST_CORNERS {
                points = simplify(&points, tolerance * looser);
            }
        }
        let rim: Vec<Vec3> = points.iter().map(|&flat| self.centre + self.vector(flat)).collect();
        (rim.len() >= 3).then(|| Fan::new(self.centre, self.normal(), rim))
    }
}

/// Adds the outline's points between two, each given with its angle, wherever it isn't straight.
fn refine(point: &impl Fn(f32) -> Vec2, ends: [(f32, Vec2); 2], tolerance: f32, halvings: u32, out: &mut Vec<Vec2>) {
    let [(from, a), (to, b)] = ends;
    if halvings == 0 || a.distance(b) < 0.5 * tolerance {
        return;
    }
    let middle = (0.5 * (from + to), point(0.5 * (from + to)));
    if off_chord(middle.1, a, b) > 0.1 * tolerance {
        refine(point, [ends[0], middle], tolerance, halvings - 1, out);
        out.push(middle.1);
        refine(point, [middle, ends[1]], tolerance, halvings - 1, out);
    }
}

fn off_chord(point: Vec2, a: Vec2, b: Vec2) -> f32 {
    let along = ((point - a).dot(b - a) / a.distance_squared(b).max(1e-12)).clamp(0.0, 1.0);
    point.distance(a.lerp(b, along))
}

/// Douglas and Peucker's method on a ring round the origin. The result still has the origin inside it.
fn simplify(ring: &[Vec2], tolerance: f32) -> Vec<Vec2> {
    fn split(run: &[Vec2], tolerance: f32, out: &mut Vec<Vec2>) {
        let (a, b) = (run[0], run[run.len() - 1]);
        let worst = (1..run.len() - 1).map(|i| (off_chord(run[i], a, b), i)).max_by(|x, y| x.0.total_cmp(&y.0));
        match worst {
            Some((off, at)) if off > tolerance || a.perp_dot(b) <= 0.0 => {
                split(&run[..=at], tolerance, out);
                split(&run[at..], tolerance, out);
            }
            _ => out.push(a),
        }
    }
    // The farthest point is sure to be a corner.
    let start = (0..ring.len()).max_by(|&i, &j| ring[i].length().total_cmp(&ring[j].length())).unwrap_or(0);
    let run: Vec<Vec2> = ring.iter().cycle().skip(start).take(ring.len() + 1).copied().collect();
    let mut kept = Vec::new();
    split(&run, tolerance, &mut kept);
    kept
}
