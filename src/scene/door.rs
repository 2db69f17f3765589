//! Doors. A leaf slides sideways into its frame, so a door acts on all sound alike, as geometry.

use std::ops::Range;

use glam::Vec3;

use super::level::{Level, Material};
use super::script::Motion;
use crate::geometry::{area_vector, cut};

/// Metres by which a leaf that is fitted to an opening overlaps its frame, since no rim is exact.
const OVERLAP: f32 = 0.08;

/// A door's leaf, and the way that it slides.
#[derive(Clone, Debug)]
pub struct Door {
    leaf: Level,
    /// A unit vector, level if the leaf is upright.
    slide: Vec3,
    /// The opening's two sides, along `slide`.
    span: [f32; 2],
}

/// The box that a door's leaf fills when it is shut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opening {
    /// Its middle.
    pub centre: Vec3,
    /// A unit vector through it.
    pub normal: Vec3,
    /// Half its thickness.
    pub depth: f32,
    /// From its middle to its side, the way that it slides.
    pub across: Vec3,
    /// From its middle to its top.
    pub up: Vec3,
}

impl Door {
    /// Where it is, relative to `origin`.
    pub fn opening(&self, origin: glam::DVec3) -> Opening {
        let normal = normal_of(&self.leaf).reject_from(self.slide).normalize_or(Vec3::Z);
        let up = normal.cross(self.slide);
        let up = if up.y < 0.0 { -up } else { up };
        let part = |axis: Vec3, [low, high]: [f32; 2]| (axis * (0.5 * (low + high)), 0.5 * (high - low));
        let [(through, depth), (above, height)] =
            [normal, up].map(|axis| part(axis, span(self.leaf.triangles.iter().flatten(), axis)));
        let (along, width) = part(self.slide, self.span);
        let centre = (self.leaf.origin - origin).as_vec3() + through + above + along;
        Opening { centre, normal, depth, across: self.slide * width, up: up * height }
    }

    /// A door whose leaf, when shut, is this geometry.
    pub fn new(leaf: Level) -> Self {
        let slide = slide_of(normal_of(&leaf));
        Self { span: span(leaf.triangles.iter().flatten(), slide), slide, leaf }
    }

    /// A door that fills an opening, such as a portal's. The points are relative to `origin`, and `centre` sees all the rim.
    pub fn in_opening(origin: glam::DVec3, centre: Vec3, rim: &[Vec3], material: Material) -> Self {
        let grown =
            |corner: usize| rim[corner % rim.len()] + (rim[corner % rim.len()] - centre).normalize_or_zero() * OVERLAP;
        let triangles: Vec<_> = (0..rim.len()).map(|corner| [centre, grown(corner), grown(corner + 1)]).collect();
        let door = Self::new(Level {
            origin,
            material_of: vec![0; rim.len()],
            triangles,
            materials: vec![material],
            ..Level::default()
        });
        Self { span: span(rim.iter(), door.slide), ..door }
    }

    /// The same, with a material in place of any that has its name.
    pub fn with_material(&self, material: &Material) -> Self {
        Self { leaf: self.leaf.with_material(material), ..*self }
    }

    /// Its whole leaf.
    pub fn shut(&self) -> &Level {
        &self.leaf
    }

    /// What is left of the leaf when this share of the opening's width is open, from 0 to 1.
    pub fn leaf(&self, openness: f32) -> Level {
        let mut left = Level { origin: self.leaf.origin, materials: self.leaf.materials.clone(), ..Level::default() };
        let edge = if openness > 0.0 { self.span[0] + (self.span[1] - self.span[0]) * openness } else { f32::MIN };
        for (&triangle, &material) in self.leaf.triangles.iter().zip(&self.leaf.material_of).filter(|_| openness < 1.0)
        {
            cut(triangle, self.slide, edge, |piece, before| {
                if !before {
                    left.triangles.push(piece);
                    left.material_of.push(material);
                }
            });
        }
        left
    }
}

/// Of its largest face, and of any length.
fn normal_of(leaf: &Level) -> Vec3 {
    let faces = leaf.triangles.iter().map(area_vector);
    faces.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or(Vec3::Z)
}

fn slide_of(normal: Vec3) -> Vec3 {
    let normal = normal.normalize_or(Vec3::Z);
    let slide = if normal.y.abs() < 0.9 { Vec3::Y.cross(normal).normalize() } else { Vec3::X };
    // The same whichever way the leaf is wound.
    slide * slide[slide.abs().max_position()].signum()
}

fn span<'a>(points: impl Iterator<Item = &'a Vec3>, slide: Vec3) -> [f32; 2] {
    points
        .map(|point| point.dot(slide))
        .fold([f32::MAX, f32::MIN], |[low, high], along| [low.min(along), high.max(along)])
}

/// A scene's door.
#[derive(Clone, Debug)]
pub struct ScriptedDoor {
    /// The door.
    pub door: Door,
    /// Its leaf as it is at the start, in the scene's level.
    pub triangles: Range<usize>,
    /// Its openness is the x of this.
    pub(super) motion: Motion,
}

impl ScriptedDoor {
    /// Whether it has keyframes.
    pub fn moves(&self) -> bool {
        self.motion.keys().len() > 1
    }
    /// How open it is at a time, from 0 to 1.
    pub fn openness_at(&self, seconds: f64) -> f32 {
        self.motion.position_at(seconds).x as f32
    }
}
