//! The shape of a doorway, as far as design needs it.

use std::f32::consts::PI;

use glam::{Vec2, Vec3, vec2};

use super::levels::ramp;
use crate::geometry::Bounds;

/// Metres from its plane within which a point is on neither side, as a bend on its frame or a bounce off its door is.
const IN_PLANE: f32 = 0.005;
/// Metres outside its rim over which a crossing ceases to count. No rim is exact, and a taut way touches the frame.
const MARGIN: [f32; 2] = [0.4, 0.1];

/// Flat, and upright unless it is a hatch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle {
    pub centre: Vec3,
    pub normal: Vec3,
    axes: [Vec3; 2],
    /// Metres from the centre to the rim, along each axis.
    half: Vec2,
}

impl Rectangle {
    /// The smallest with this unit normal that covers some points, halfway through their thickness.
    pub fn round(points: impl IntoIterator<Item = Vec3>, normal: Vec3) -> Self {
        let across = if normal.y.abs() < 0.9 { Vec3::Y.cross(normal) } else { Vec3::Z.cross(normal) }.normalize();
        let frame = glam::Mat3::from_cols(across, normal.cross(across), normal);
        let bounds = Bounds::of(points.into_iter().map(|point| frame.transpose() * point));
        let half = 0.5 * bounds.size().truncate();
        Self { centre: frame * bounds.centre(), normal, axes: [frame.x_axis, frame.y_axis], half }
    }

    /// In order. The first side is level, and runs the way that a door slides.
    pub fn corners(&self) -> [Vec3; 4] {
        let [across, up] = [self.axes[0] * self.half.x, self.axes[1] * self.half.y];
        let across = across * across[across.abs().max_position()].signum();
        [-across - up, across - up, across + up, up - across].map(|corner| self.centre + corner)
    }

    /// Square metres.
    pub fn area(&self) -> f32 {
        4.0 * self.half.element_product()
    }

    /// The box that holds every crossing.
    pub fn bounds(&self) -> Bounds {
        let reach = self.axes[0].abs() * self.half.x + self.axes[1].abs() * self.half.y;
        Bounds { min: self.centre - reach, max: self.centre + reach }.grown(MARGIN[0])
    }

    #[inline]
    fn flat(&self, point: Vec3) -> Vec2 {
        Vec2::from(self.axes.map(|axis| axis.dot(point - self.centre)))
    }

    /// Metres along its normal from its plane to a point.
    #[inline]
    pub fn height(&self, point: Vec3) -> f32 {
        self.normal.dot(point - self.centre)
    }

    /// Its point that is nearest to another.
    #[inline]
    pub fn nearest(&self, point: Vec3) -> Vec3 {
        let flat = self.flat(point).min(self.half).max(-self.half);
        self.centre + self.axes[0] * flat.x + self.axes[1] * flat.y
    }

    /// Metres to that.
    #[inline]
    pub fn distance(&self, point: Vec3) -> f32 {
        self.nearest(point).distance(point)
    }

    /// The share of all directions that it covers from a point: a half from its own middle.
    pub fn seen_from(&self, point: Vec3) -> f32 {
        let (flat, height) = (self.flat(point), self.height(point).abs().max(IN_PLANE));
        let to_corner = |signs: Vec2| {
            let corner = self.half * signs - flat;
            signs.element_product() * corner.element_product().atan2(height * corner.extend(height).length())
        };
        [vec2(1.0, 1.0), vec2(-1.0, 1.0), vec2(1.0, -1.0), vec2(-1.0, -1.0)].map(to_corner).iter().sum::<f32>()
            / (4.0 * PI)
    }

    /// How many times a path goes through it. A crossing just outside its rim counts in part.
    #[inline]
    pub fn crossings(&self, path: &[Vec3]) -> f32 {
        let (mut times, mut side, mut before) = (0.0, 0.0, (Vec3::ZERO, 0.0));
        for &point in path {
            let height = self.height(point);
            if height.abs() > IN_PLANE {
                if side * height < 0.0 {
                    times += ramp(self.distance(before.0.lerp(point, ramp(0.0, [before.1, height]))), MARGIN);
                }
                side = height;
            }
            before = (point, height);
        }
        times
    }
}
