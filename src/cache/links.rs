//! A node's response: the rays that it sends, and the links that their hits are reduced to.

use std::ops::Range;

use glam::Vec3;

use super::Cache;
use crate::geometry::sampling::{Spread, fraction, hash, hash_all, lambert};
use crate::trace::{Hit, Ray, RayKind, World};
use crate::units::{Energy, Seconds};

/// A point that a node's rays start from.
#[derive(Clone, Copy)]
pub struct Emitter {
    /// Just off the surface or the portal.
    pub position: Vec3,
    pub normal: Vec3,
    /// The material. Unused on a portal.
    pub surface: u32,
}

/// A patch or a bucket.
#[derive(Clone)]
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
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Link {
    /// Where it ended, or `NOWHERE`.
    pub node: u32,
    pub delay: Seconds,
    /// What is left by band, in 255ths. It is rounded at random, so that many links are right on average.
    left: [u8; 8],
}

impl Link {
    #[inline(always)]
    pub fn left(&self) -> Energy {
        Energy(std::array::from_fn(|band| f32::from(self.left[band]))) * (1.0 / 255.0)
    }
}

impl Node {
    fn emitter<'a>(&self, emitters: &'a [Emitter], link: u32) -> &'a Emitter {
        &emitters[(self.emitters.start + (link - self.links.start) % self.emitters.len() as u32) as usize]
    }

    /// The ray of each of its links. `index` is the node's own.
    pub fn rays<'a>(&'a self, index: u32, world: &'a World, emitters: &'a [Emitter]) -> impl Iterator<Item = Ray> + 'a {
        let spread = Spread::new(self.seed);
        self.links.clone().map(move |link| {
            let (emitter, [u, v, draw]) = (self.emitter(emitters, link), spread.at(link - self.links.start));
            let direction = match self.gate {
                Some(gate) => world.gates.gates[gate as usize].direction(index, u, v),
                None => lambert(emitter.normal, u, v),
            };
            Ray { origin: emitter.position, kind: RayKind::Link as u32, direction, draw }
        })
    }

    /// Reduces the hit of one of its rays.
    pub fn reduce(&self, link: u32, hit: &Hit, world: &World, emitters: &[Emitter]) -> Link {
        // What reaches a patch has yet to be reflected by it.
        let leaving = match self.gate {
            Some(_) => Energy::from_fn(|_| 1.0),
            None => world.walls.surfaces[self.emitter(emitters, link).surface as usize].reflected,
        };
        let dither = fraction(hash_all([self.seed, link - self.links.start]));
        let left = (hit.energy * leaving).0.map(|share| (share * 255.0 + dither) as u8);
        Link { node: hit.node, delay: Seconds::to_travel(hit.length), left }
    }
}

impl Cache {
    /// Gives a node new rays, and adds them to a batch.
    pub(super) fn redraw(&mut self, index: u32, rays: &mut Vec<Ray>) {
        let node = &mut self.nodes[index as usize];
        node.seed = hash(node.seed);
        rays.extend(node.rays(index, &self.world, &self.emitters));
    }

    /// Replaces a node's links with the first of `hits`, and returns the rest.
    pub(super) fn store<'a>(&mut self, index: u32, hits: &'a [Hit]) -> &'a [Hit] {
        let node = &self.nodes[index as usize];
        for (link, hit) in node.links.clone().zip(hits) {
            self.links[link as usize] = node.reduce(link, hit, &self.world, &self.emitters);
        }
        &hits[node.links.len()..]
    }
}
