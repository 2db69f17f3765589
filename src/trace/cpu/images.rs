//! Validates one image source, by Borish's tests: from the listener toward the image, each reflection must
//! land on one of its planes, with nothing in the way, and the last must lead to the source.

use bytemuck::Zeroable;
use glam::Vec3;

use super::rebound;
use crate::trace::Walls;
use crate::trace::records::{IMAGE_SLACK, Image, ImageHit};

#[inline]
pub fn validate(walls: &Walls, image: &Image, listener: Vec3) -> ImageHit {
    let mut hit = ImageHit::zeroed();
    let (mut direction, length) = (image.position - listener).normalize_and_length();
    let (mut origin, mut left, order) = (listener, length, image.order as usize);
    for step in (0..order).rev() {
        hit.segments += 1;
        let Some(contact) = walls.bvh.cast(origin, direction, left) else { return hit };
        let face = &walls.faces[contact.triangle as usize];
        if !image.planes[..order].contains(&face.plane) {
            return hit;
        }
        let (start, normal) = rebound(origin, direction, contact, face.normal, walls.bvh.clearance());
        left -= origin.distance(start);
        (origin, direction) = (start, direction.reflect(normal));
        hit.mirrors[step] = contact.triangle;
    }
    if image.source.distance(origin + direction * left) < IMAGE_SLACK * length + 16.0 * walls.bvh.clearance() {
        hit.segments += 1;
        hit.valid = walls.bvh.is_clear(origin, image.source).into();
    }
    hit
}
