//! A node's response: the rays that it sends, and the links that their hits are reduced to.

use std::ops::Range;

use glam::Vec3;

use super::Cache;
use crate::geometry::sampling::{Spread, fraction, hash, hash_all, lambert};
use crate::trace::{Hit, NOWHERE, Ray, RayKind};
use crate::units::{Energy, Seconds};

/// A point that a node's rays start from.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Emitter {
    /// Just off the surface or the portal.
    pub position: Vec3,
    pub normal: Vec3,
    /// The material. Unused on a portal.
    pub surface: u32,
}

/// A patch or a bucket.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Node {
    pub links: Range<u32>,
    pub emitters: Range<u32>,
    pub region: u32,
    /// With a link's number, decides its ray.
    pub seed: u32,
    /// Set for a bucket.
    pub gate: Option<u32>,
}

/// One ray, reduced to 16 bytes so that the links round a listener stay in the processor's cache.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
#[repr(C, align(16))]
pub struct Link {
    /// Where it ended, or `NOWHERE`.
    pub node: u32,
    pub delay: Seconds,
    /// What is left by band, in 255ths of a power of two whose biased exponent is the last byte. It is rounded at
    /// random, so that many links are right on average.
    pub left: [u8; 8],
}

impl Link {
    pub const LOST: Self = Self { node: NOWHERE, delay: Seconds(0.0), left: [0; 8] };

    #[inline(always)]
    pub fn new(node: u32, delay: Seconds, left: Energy, dither: f32) -> Self {
        // Positive floats sort as integers do.
        let largest = left.bands().map(|band| band.to_bits() as i32).into_iter().fold(1 << 23, i32::max);
        let exponent = (largest as u32).div_ceil(1 << 23);
        let scaled = left * f32::from_bits(exponent << 23).recip() * 255.0 + Energy::splat(0.999 * (dither - 0.5));
        // Adding 1.5 x 2²³ rounds a float into its low bits, and unlike a cast takes all lanes at once.
        let mut left = (scaled + Energy::splat((3 << 22) as f32)).0.map(|share| share.to_bits() as u8);
        left[7] = exponent as u8;
        Self { node, delay, left }
    }

    #[inline(always)]
    pub fn left(&self) -> Energy {
        let unit = f32::from_bits(u32::from(self.left[7]) << 23) * (1.0 / 255.0);
        Energy(std::array::from_fn(|band| f32::from(self.left[band]))) * unit
    }
}

impl Cache {
    pub(super) fn emitters_of(&self, node: u32) -> &[Emitter] {
        let Range { start, end } = self.nodes[node as usize].emitters;
        &self.emitters[start as usize..end as usize]
    }

    /// A link's node, its place among that node's links, and its emitter.
    fn origin(&self, node: u32, link: u32) -> (&Node, u32, &Emitter) {
        let (emitters, node) = (self.emitters_of(node), &self.nodes[node as usize]);
        let index = link - node.links.start;
        (node, index, &emitters[index as usize % emitters.len()])
    }

    /// The ray of one of a node's links.
    pub(super) fn ray(&self, node: u32, link: u32) -> Ray {
        let (Node { seed, gate, .. }, index, emitter) = self.origin(node, link);
        let [u, v, draw] = Spread::new(*seed).at(index);
        let direction = match gate {
            Some(gate) => self.world.gates.gates[*gate as usize].direction(node, u, v),
            None => lambert(emitter.normal, u, v),
        };
        Ray { origin: emitter.position, kind: RayKind::Link as u32, direction, draw }
    }

    /// Reduces that ray's hit.
    pub(super) fn reduce(&self, node: u32, link: u32, hit: &Hit) -> Link {
        let (Node { seed, gate, .. }, index, emitter) = self.origin(node, link);
        // What reaches a patch has yet to be reflected by it.
        let leaving =
            if gate.is_some() { Energy::ONE } else { self.world.walls.surfaces[emitter.surface as usize].reflected };
        Link::new(hit.node, Seconds::to_travel(hit.length), hit.energy * leaving, fraction(hash_all([*seed, index])))
    }

    /// Gives a node new rays, and adds them to a batch.
    pub(super) fn redraw(&mut self, node: u32, rays: &mut Vec<Ray>) {
        let Node { seed, links, .. } = &mut self.nodes[node as usize];
        *seed = hash(*seed);
        rays.extend(links.clone().map(|link| self.ray(node, link)));
    }

    /// Replaces a node's links with the first of `hits`, and returns the rest.
    pub(super) fn store<'a>(&mut self, node: u32, hits: &'a [Hit]) -> &'a [Hit] {
        let links = self.nodes[node as usize].links.clone();
        for (link, hit) in links.clone().zip(hits) {
            self.links[link as usize] = self.reduce(node, link, hit);
        }
        &hits[links.len()..]
    }
}
