//! Validates image sources, by Borish's tests: from the listener toward the image, each reflection must
//! land on one of its planes, with nothing in the way, and the last must lead to the source.

use std::cell::Cell;

use bytemuck::Zeroable;
use glam::Vec3;

use super::rebound;
use crate::geometry::Cast;
use crate::trace::Walls;
use crate::trace::records::{IMAGE_SLACK, Image, ImageHit, MOST_ORDER};

/// An image that is being validated.
struct Check<'a> {
    cast: Cast,
    image: &'a Image,
    verdict: &'a Cell<ImageHit>,
    /// Metres of the whole path, and of what is left of it.
    length: f32,
    left: f32,
    /// The reflections that are still to come.
    remaining: usize,
}

/// The images that one thread has under way.
pub struct Images<'a> {
    walls: &'a Walls,
    listener: Vec3,
    checks: Vec<Check<'a>>,
}

impl<'a> Images<'a> {
    pub fn new(walls: &'a Walls, listener: Vec3) -> Self {
        Self { walls, listener, checks: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.checks.len()
    }

    pub fn add(&mut self, image: &'a Image, verdict: &'a Cell<ImageHit>) {
        verdict.set(ImageHit::zeroed());
        let (cast, remaining) = (Cast::between(self.listener, image.position), MOST_ORDER.min(image.order as usize));
        let mut check = Check { cast, image, verdict, length: cast.reach, left: cast.reach, remaining };
        if check.goes_on(self.walls) {
            self.checks.push(check);
        }
    }

    /// What is to be cast at the walls before the next step.
    pub fn casts(&mut self) -> impl Iterator<Item = &mut Cast> {
        self.checks.iter_mut().map(|check| &mut check.cast)
    }

    pub fn step(&mut self) {
        self.checks.retain_mut(|check| {
            let mut verdict = check.verdict.get();
            let goes_on = check.step(self.walls, &mut verdict);
            check.verdict.set(verdict);
            goes_on
        });
    }
}

impl Check<'_> {
    /// Takes the result of its cast, and says whether it has another.
    #[inline(always)]
    fn step(&mut self, walls: &Walls, verdict: &mut ImageHit) -> bool {
        verdict.segments += 1;
        let Some(contact) = self.cast.contact().filter(|_| self.remaining > 0) else {
            verdict.valid = (self.remaining == 0 && self.cast.contact().is_none()).into();
            return false;
        };
        let (face, Image { planes, order, .. }) = (&walls.faces[contact.triangle as usize], self.image);
        if !(0..).zip(planes).fold(false, |found, (at, &plane)| found | (at < *order) & (plane == face.plane)) {
            return false;
        }
        let (start, normal) =
            rebound(self.cast.origin, self.cast.direction, contact, face.normal, walls.bvh.clearance());
        self.left -= self.cast.origin.distance(start);
        self.cast = Cast::new(start, self.cast.direction.reflect(normal), self.left);
        self.remaining -= 1;
        verdict.mirrors[self.remaining] = contact.triangle;
        self.goes_on(walls)
    }

    /// After the last reflection, the path must lead to the source, and is then aimed right at it.
    #[inline(always)]
    fn goes_on(&mut self, walls: &Walls) -> bool {
        if self.remaining > 0 {
            return true;
        }
        let Cast { origin, direction, .. } = self.cast;
        self.cast = Cast::between(origin, self.image.source);
        let miss = self.image.source.distance(origin + direction * self.left);
        miss < IMAGE_SLACK * self.length + 16.0 * walls.bvh.clearance()
    }
}
