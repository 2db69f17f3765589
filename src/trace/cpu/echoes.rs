//! Follows sources' rays from mirror to mirror. Up to the images' order they suggest images. Past that
//! they score where they pass the listener, which is how a corridor gets its flutter.

use std::cell::Cell;
use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use fearless_simd::dispatch;
use glam::Vec3;

use super::{AHEAD, prefetch_face, rebound};
use crate::geometry::Cast;
use crate::geometry::sampling::{fraction, hash};
use crate::trace::records::{
    CONE_RADIUS, CONE_SLOPE, Hit, LEAST_UNSCATTERED, MOST_ECHO_ORDER, MOST_ORDER, NOWHERE, Ray,
};
use crate::trace::{Receiver, Walls};
use crate::units::Energy;

/// A ray that is under way.
#[derive(Clone, Copy)]
struct Echo<'a> {
    cast: Cast,
    energy: Energy,
    /// It holds the score so far.
    hit: &'a Cell<Hit>,
    /// The last takes the triangles of the reflections past [`MOST_ORDER`].
    mirrors: [u32; MOST_ORDER + 1],
    suggested: u32,
    order: u32,
    seed: u32,
    length: f32,
    unscattered: f32,
    /// The sum of the shares that it has scored.
    scored: f32,
}

/// The echo rays that one thread has under way.
pub struct Echoes<'a> {
    walls: &'a Walls,
    listener: Receiver,
    image_order: u32,
    echoes: Vec<Echo<'a>>,
}

impl<'a> Echoes<'a> {
    pub fn new(walls: &'a Walls, listener: Receiver, image_order: u32) -> Self {
        Self { walls, listener, image_order, echoes: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.echoes.len()
    }

    pub fn add(&mut self, ray: &Ray, hit: &'a Cell<Hit>) {
        hit.set(Hit { node: NOWHERE, ..Hit::zeroed() });
        self.echoes.push(Echo {
            cast: Cast::new(ray.origin, ray.direction, f32::MAX),
            energy: Energy::ONE,
            hit,
            mirrors: [0; _],
            suggested: 0,
            order: 0,
            seed: ray.draw.to_bits(),
            length: 0.0,
            unscattered: 1.0,
            scored: 0.0,
        });
    }

    /// What is to be cast at the walls before the next step.
    pub fn casts(&mut self) -> impl Iterator<Item = &mut Cast> {
        self.echoes.iter_mut().map(|echo| &mut echo.cast)
    }

    pub fn step(&mut self) {
        let Self { walls, listener, image_order, echoes } = self;
        dispatch!(walls.bvh.simd(), _ => step_all(echoes, walls, *listener, *image_order));
    }
}

#[inline(always)]
fn step_all(echoes: &mut Vec<Echo>, walls: &Walls, listener: Receiver, image_order: u32) {
    // Backward, so that the ray that fills a gap has had its step.
    for index in (0..echoes.len()).rev() {
        prefetch_face(walls, echoes.get(index.wrapping_sub(AHEAD)).map(|echo| &echo.cast));
        let echo = &mut echoes[index];
        echo.pass(walls, listener, image_order);
        if echo.reflect(walls) {
            echo.order += 1;
        } else {
            let Echo { hit, mirrors: [mirrors @ .., _], suggested, order, .. } = echoes.swap_remove(index);
            hit.set(Hit { mirrors, suggested, segments: order + 1, ..hit.get() });
        }
    }
}

impl Echo<'_> {
    /// Notes how near the listener its last segment went.
    #[inline(always)]
    fn pass(&mut self, walls: &Walls, listener: Receiver, image_order: u32) {
        let Cast { origin, direction, reach, .. } = self.cast;
        let along = direction.dot(listener.position - origin);
        let within = along.max(0.0).min(reach);
        let nearest = origin + direction * within;
        let miss = nearest.distance(listener.position);
        let suggests = (self.order <= image_order) & (miss < CONE_RADIUS + CONE_SLOPE * (self.length + within));
        self.suggested |= u32::from(suggests) << self.order >> 1;
        if miss < listener.radius && within == along && self.order > image_order {
            self.score(walls, nearest, listener.position, along);
        }
    }

    #[inline(never)]
    fn score(&mut self, walls: &Walls, nearest: Vec3, listener: Vec3, along: f32) {
        if walls.bvh.is_clear(nearest, listener) {
            // One record stands for all of a ray's passes, at the delay of one drawn by its share.
            let (mut hit, share) = (self.hit.get(), self.energy[3] + 1e-12);
            (hit.node, hit.energy, self.scored) = (0, hit.energy + self.energy, self.scored + share);
            if fraction(hash(self.seed ^ hash(self.order))) * self.scored <= share {
                hit.length = self.length + along;
            }
            self.hit.set(hit);
        }
    }

    /// Mirrors it, and says whether it goes on.
    #[inline(always)]
    fn reflect(&mut self, walls: &Walls) -> bool {
        let Some(contact) = self.cast.contact() else { return false };
        let face = &walls.faces[contact.triangle as usize];
        let surface = &walls.surfaces[face.surface as usize];
        self.unscattered *= 1.0 - surface.chance;
        if (self.unscattered < LEAST_UNSCATTERED) | (self.order == MOST_ECHO_ORDER) {
            return false;
        }
        let by_band = self.order < MOST_ORDER as u32;
        self.energy *= *select_unpredictable(by_band, &surface.mirrored, &surface.reflected)
            * (1.0 - surface.chance * f32::from(!by_band));
        self.mirrors[MOST_ORDER.min(self.order as usize)] = contact.triangle;
        let (origin, normal) =
            rebound(self.cast.origin, self.cast.direction, contact, face.normal, walls.bvh.clearance());
        self.cast = Cast::new(origin, self.cast.direction.reflect(normal), f32::MAX);
        self.length += contact.distance;
        true
    }
}
