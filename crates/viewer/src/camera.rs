//! Where the level is seen from, and the way between the level and the screen.

use std::f32::consts::FRAC_PI_2;

use eframe::egui::{Pos2, Rect, vec2};
use glam::camera::rh::proj::directx::{orthographic, perspective_infinite_reverse};
use glam::{EulerRot, Mat4, Quat, Vec2, Vec3, Vec4};

/// Radians from the top of the picture to its bottom: narrow from outside, which keeps walls upright.
const ORBIT_FIELD: f32 = 0.55;
const FIRST_PERSON_FIELD: f32 = 1.2;
/// Metres. Depth is reversed and in floating point, so this costs no precision far away.
const NEAR: f32 = 0.05;
/// Metres above and below its target that a plan shows.
const PLAN_DEPTH: f32 = 2000.0;

/// A way to see the level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// From outside, with the roofs cut away.
    #[default]
    Orbit,
    /// From straight above.
    Plan,
    /// Through the listener's eyes, on the floor.
    Walk,
    /// The same, with no gravity and through walls.
    Fly,
}

impl View {
    /// Each with its name.
    pub const ALL: [(Self, &str); 4] =
        [(Self::Orbit, "3D"), (Self::Plan, "Plan"), (Self::Walk, "Walk"), (Self::Fly, "Fly")];

    pub(crate) fn is_first_person(self) -> bool {
        matches!(self, Self::Walk | Self::Fly)
    }
}

/// A place and a way to face. With no yaw or pitch it faces -Z.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    pub position: Vec3,
    pub yaw: f32,
    pub pitch: f32,
}

impl Pose {
    pub fn new(position: Vec3, orientation: Quat) -> Self {
        let (yaw, pitch, _) = orientation.to_euler(EulerRot::YXZ);
        Self { position, yaw, pitch }
    }

    pub fn orientation(&self) -> Quat {
        Quat::from_euler(EulerRot::YXZ, self.yaw, self.pitch, 0.0)
    }

    pub fn face(&mut self, way: Vec3) {
        self.yaw = (-way.x).atan2(-way.z);
    }

    pub fn turn(&mut self, radians: Vec2) {
        (self.yaw, self.pitch) = (self.yaw - radians.x, (self.pitch - radians.y).clamp(-1.55, 1.55));
    }
}

/// A camera that looks at a target from outside.
#[derive(Clone, Copy, Debug)]
pub struct Orbit {
    pub target: Pose,
    /// Metres from the top of the picture to its bottom, at the target.
    pub span: f32,
}

impl Default for Orbit {
    fn default() -> Self {
        Self { target: Pose { position: Vec3::ZERO, yaw: 0.3, pitch: -1.02 }, span: 20.0 }
    }
}

impl Orbit {
    pub fn lens(&self, plan: bool, rect: Rect) -> Lens {
        if plan {
            let (half, pose) = (self.span / 2.0, Pose { yaw: 0.0, pitch: -FRAC_PI_2, ..self.target });
            let wide = half * rect.aspect_ratio();
            let projection = orthographic(-wide, wide, -half, half, PLAN_DEPTH, -PLAN_DEPTH);
            return Lens::new(pose, projection, rect, true, self.span);
        }
        let spread = 2.0 * (ORBIT_FIELD / 2.0).tan();
        let position = self.target.position + self.target.orientation() * Vec3::Z * self.span / spread;
        Lens::perspective(Pose { position, ..self.target }, ORBIT_FIELD, rect)
    }

    /// Moves and zooms until some points just fill `within`, which is part of `rect`.
    pub fn frame(&mut self, points: &[Vec3], plan: bool, rect: Rect, within: Rect) {
        let [low, high] = bounds(points.iter().copied());
        (self.target.position, self.span) = (low.midpoint(high), 2.0 * low.distance(high) + 2.0);
        // Perspective makes it a few steps' work.
        for _ in 0..8 {
            let lens = self.lens(plan, rect);
            let seen = Rect::from_points(&points.iter().filter_map(|&point| lens.project(point)).collect::<Vec<_>>());
            if !seen.is_finite() {
                return;
            }
            self.pan(&lens, within.center(), seen.center());
            self.span = (self.span * (seen.size() / within.size()).max_elem().powf(0.8)).max(4.0);
        }
    }

    /// Slides over the ground, so that what is at `from` on the screen comes to `to`.
    pub fn pan(&mut self, lens: &Lens, to: Pos2, from: Pos2) {
        let height = self.target.position.y;
        if let (Some(to), Some(from)) = (lens.on_level(to, height), lens.on_level(from, height)) {
            self.target.position += (from - to).clamp_length_max(2.0 * self.span);
        }
    }
}

/// One picture's projection.
#[derive(Clone, Copy, Debug)]
pub struct Lens {
    pub to_clip: Mat4,
    pub rect: Rect,
    pub pose: Pose,
    pub is_plan: bool,
    /// The picture's height in metres: for a plan anywhere, and else at 1 m.
    span: f32,
}

impl Lens {
    fn new(pose: Pose, projection: Mat4, rect: Rect, is_plan: bool, span: f32) -> Self {
        let to_eye = Mat4::from_quat(pose.orientation().inverse()) * Mat4::from_translation(-pose.position);
        Self { to_clip: projection * to_eye, rect, pose, is_plan, span }
    }

    fn perspective(pose: Pose, field: f32, rect: Rect) -> Self {
        let projection = perspective_infinite_reverse(field, rect.aspect_ratio(), NEAR);
        Self::new(pose, projection, rect, false, 2.0 * (field / 2.0).tan())
    }

    pub fn first_person(pose: Pose, rect: Rect) -> Self {
        Self::perspective(pose, FIRST_PERSON_FIELD, rect)
    }

    fn on_screen(&self, clip: Vec4) -> Pos2 {
        self.rect.center() + vec2(clip.x, -clip.y) / clip.w * self.rect.size() / 2.0
    }

    /// None behind the eye.
    pub fn project(&self, point: Vec3) -> Option<Pos2> {
        let clip = self.to_clip * point.extend(1.0);
        (clip.w > NEAR).then(|| self.on_screen(clip))
    }

    /// The part of a segment that is in front of the eye.
    pub fn project_segment(&self, ends: [Vec3; 2]) -> Option<[Pos2; 2]> {
        let [a, b] = ends.map(|end| self.to_clip * end.extend(1.0));
        let cut = |end: Vec4, other: Vec4| match end.w < NEAR {
            true => end.lerp(other, (NEAR - end.w) / (other.w - end.w)),
            false => end,
        };
        (a.w.max(b.w) > NEAR).then(|| [self.on_screen(cut(a, b)), self.on_screen(cut(b, a))])
    }

    /// The start and unit direction of the ray through a point of the screen.
    pub fn ray(&self, at: Pos2) -> (Vec3, Vec3) {
        let offset = (at - self.rect.center()) * self.span / self.rect.height();
        let (turn, across) = (self.pose.orientation(), Vec3::new(offset.x, -offset.y, 0.0));
        match self.is_plan {
            true => (self.pose.position + turn * across + Vec3::Y * PLAN_DEPTH, Vec3::NEG_Y),
            false => (self.pose.position, (turn * across.with_z(-1.0)).normalize()),
        }
    }

    /// Where that ray meets a level plane.
    pub fn on_level(&self, at: Pos2, height: f32) -> Option<Vec3> {
        let (start, way) = self.ray(at);
        let distance = (height - start.y) / way.y;
        (distance > 0.0 && distance.is_finite()).then(|| (start + way * distance).with_y(height))
    }

    /// The metres that one point of the screen covers at a place.
    pub fn metres_per_point(&self, place: Vec3) -> f32 {
        self.span / self.rect.height() * (self.to_clip * place.extend(1.0)).w
    }

    /// The change in stored depth, from one point of the screen to the next, on a slope of 45°. In perspective it is
    /// a share of the depth.
    pub fn depth_per_point(&self) -> f32 {
        self.span / self.rect.height() / if self.is_plan { 2.0 * PLAN_DEPTH } else { 1.0 }
    }
}

/// The lowest and highest corners round some points.
pub fn bounds(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold([Vec3::MAX, Vec3::MIN], |[low, high], point| [low.min(point), high.max(point)])
}

/// A box's corners, whose bits 0, 1 and 2 choose the high side in x, y and z.
pub fn corners([low, high]: [Vec3; 2]) -> [Vec3; 8] {
    std::array::from_fn(|bits| Vec3::select(glam::BVec3::new(bits & 1 > 0, bits & 2 > 0, bits & 4 > 0), high, low))
}

#[cfg(test)]
mod tests {
    use eframe::egui::pos2;

    use super::*;

    #[test]
    fn a_framed_box_is_in_the_picture_and_is_picked_where_it_is_drawn() {
        let rect = Rect::from_min_max(pos2(200.0, 40.0), pos2(1000.0, 540.0));
        let points = corners([Vec3::new(-3.0, 0.0, 10.0), Vec3::new(40.0, 3.0, 22.0)]);
        for plan in [false, true] {
            let mut orbit = Orbit::default();
            orbit.frame(&points, plan, rect, rect.shrink(20.0));
            let lens = orbit.lens(plan, rect);
            let seen = points.map(|point| lens.project(point).unwrap());
            assert!(rect.contains_rect(Rect::from_points(&seen)) && Rect::from_points(&seen).width() > 700.0);
            for (point, at) in points.into_iter().zip(seen) {
                assert!(lens.on_level(at, point.y).unwrap().distance(point) < 0.01);
            }
        }
    }
}
