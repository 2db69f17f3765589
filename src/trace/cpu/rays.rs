//! Follows rays to their nodes.

use std::cell::Cell;
use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::dispatch;
use glam::Vec3;

use super::{AHEAD, prefetch_face, rebound};
use crate::geometry::sampling::{fraction, hash, lambert};
use crate::geometry::{Cast, Wave};
use crate::trace::records::{
    FAINTEST, Hit, MOST_BOUNCES, MOST_ECHO_ORDER, MOST_ORDER, NOWHERE, Ray, RayKind, Surface, THICKEST_WALL, UNGATED,
};
use crate::trace::{Walls, World};
use crate::units::Energy;

/// A ray that is under way.
#[derive(Clone, Copy)]
struct Path<'a> {
    cast: Cast,
    energy: Energy,
    hit: &'a Cell<Hit>,
    length: f32,
    draw: f32,
    seed: u32,
    segments: u32,
    bounce: u8,
    /// It scatters at this one at the latest.
    last_bounce: u8,
    /// Before this one, images share its sound, so each band's own scattering counts, and the two add up.
    by_band_until: u8,
    kind: u8,
}

/// A ray that has scattered, and is looking for the patch that it is on. Its cast starts just off the surface.
#[derive(Clone)]
struct Landing<'a> {
    path: Path<'a>,
    normal: Vec3,
    surface: &'a Surface,
    /// Those that it may belong to. Its cast is aimed at the first.
    anchors: Range<u32>,
}

/// The rays, other than echoes, that one thread has under way.
pub struct Rays<'a> {
    world: &'a World,
    flying: Vec<Path<'a>>,
    landed: Vec<Landing<'a>>,
    /// The last segment of each flying ray that gates stop, cast at the gates.
    crossings: Vec<Cast>,
}

impl<'a> Rays<'a> {
    pub fn new(world: &'a World) -> Self {
        Self { world, flying: Vec::new(), landed: Vec::new(), crossings: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.flying.len() + self.landed.len()
    }

    pub fn add(&mut self, ray: &Ray, hit: &'a Cell<Hit>) {
        let from_listener = ray.kind == RayKind::Listener as u32;
        self.flying.push(Path {
            cast: Cast::new(ray.origin, ray.direction, f32::MAX),
            energy: Energy::ONE,
            hit,
            length: 0.0,
            draw: ray.draw,
            seed: ray.draw.to_bits(),
            segments: 0,
            bounce: 0,
            last_bounce: if from_listener { MOST_ECHO_ORDER } else { MOST_BOUNCES - 8 } as u8,
            by_band_until: if from_listener { MOST_ORDER as u8 } else { 0 },
            kind: ray.kind as u8,
        });
    }

    /// What is to be cast at the walls before the next step.
    pub fn casts(&mut self) -> impl Iterator<Item = &mut Cast> {
        let looks = self.landed.iter_mut().map(|landing| &mut landing.path.cast);
        self.flying.iter_mut().map(|path| &mut path.cast).chain(looks)
    }

    pub fn step(&mut self, wave: &mut Wave) {
        let World { walls, gates, .. } = self.world;
        self.crossings.clear();
        if !gates.gates.is_empty() {
            self.crossings.extend(self.flying.iter().filter(|path| !path.is(RayKind::Listener)).map(Path::at_gates));
            wave.cast(&gates.bvh, &mut self.crossings);
        }
        dispatch!(walls.bvh.simd(), _ => self.look());
        let old = self.landed.len();
        dispatch!(walls.bvh.simd(), _ => self.fly());
        dispatch!(walls.bvh.simd(), _ => self.aim(old));
    }

    /// Ends the rays that have seen their anchors.
    #[inline(always)]
    fn look(&mut self) {
        let mut kept = 0;
        for index in 0..self.landed.len() {
            let landing = &mut self.landed[index];
            landing.path.segments += 1;
            if landing.path.cast.contact().is_none() {
                let Landing { path, anchors, .. } = &*landing;
                path.end(anchors.start, path.energy * landing.counted());
            } else {
                landing.anchors.start += 1;
                self.landed[kept] = landing.clone();
                kept += 1;
            }
        }
        self.landed.truncate(kept);
    }

    /// Takes each flying ray to what it has met.
    #[inline(always)]
    fn fly(&mut self) {
        let Self { world: World { walls, gates, .. }, flying, landed, crossings } = self;
        let (mut kept, mut crossings) = (0, crossings.iter());
        for index in 0..flying.len() {
            prefetch_face(walls, flying.get(index + AHEAD).map(|path| &path.cast));
            let mut path = flying[index];
            path.segments += 1;
            let Cast { origin, direction, .. } = path.cast;
            if !path.is(RayKind::Listener)
                && let Some(crossing) = crossings.next().and_then(Cast::contact)
            {
                let gate = &gates.gates[gates.gate_of[crossing.triangle as usize] as usize];
                let distance = path.ungated() + crossing.distance;
                let heading = if path.is(RayKind::Source) { -direction } else { direction };
                path.length += distance;
                path.end(gate.node_at(origin + direction * distance, heading), path.energy);
                continue;
            }
            let Some(contact) = path.cast.contact() else {
                path.end(NOWHERE, Energy::ZERO);
                continue;
            };
            let face = &walls.faces[contact.triangle as usize];
            let surface = &walls.surfaces[face.surface as usize];
            let (origin, normal) = rebound(origin, direction, contact, face.normal, walls.bvh.clearance());
            (path.cast, path.length) =
                (Cast::new(origin, direction.reflect(normal), f32::MAX), path.length + contact.distance);
            if path.draw < surface.passing {
                path.cast.direction = direction;
                if let Some(beyond) = path.go_through(walls, surface, normal) {
                    (flying[kept], kept) = (beyond, kept + 1);
                }
                continue;
            }
            path.draw = (path.draw - surface.passing) / (1.0 - surface.passing);
            path.energy *= 1.0 / (1.0 - surface.passing);

            // Whether it is mirrored can't be predicted, so it is stored both ways, and one of them is taken back.
            let mirrored = (path.draw >= surface.chance) & (path.bounce < path.last_bounce);
            landed.push(Landing { path, normal, surface, anchors: 0..0 });
            landed.truncate(landed.len() - usize::from(mirrored));
            let by_band = path.bounce < path.by_band_until;
            path.draw = (path.draw - surface.chance) / (1.0 - surface.chance);
            path.energy *= *select_unpredictable(by_band, &surface.mirrored, &surface.reflected)
                * (1.0 / (1.0 - surface.chance * f32::from(by_band)));
            path.bounce += 1;
            flying[kept] = path;
            kept += usize::from(mirrored);
            if path.is_faint() & mirrored {
                path.end(NOWHERE, Energy::ZERO);
                kept -= 1;
            }
        }
        flying.truncate(kept);
    }

    /// Aims each landed ray at the next anchor that faces its way. All but the first `old` have only just landed.
    #[inline(always)]
    fn aim(&mut self, old: usize) {
        let patches = &*self.world.patches;
        for landing in &self.landed[old..] {
            patches.prefetch_round(landing.path.cast.origin);
        }
        for landing in &mut self.landed[old..] {
            landing.anchors = patches.anchors_round(landing.path.cast.origin);
        }
        // Backward, so that the ray that fills a gap has been aimed.
        for index in (0..self.landed.len()).rev() {
            let Landing { path, normal, anchors, .. } = &mut self.landed[index];
            if let Some(first) = patches.first_facing(anchors.clone(), *normal) {
                anchors.start = first;
                path.cast = Cast::between(path.cast.origin, patches.anchors[first as usize].position);
            } else {
                self.flying.extend(self.landed.swap_remove(index).scatter());
            }
        }
    }
}

impl<'a> Landing<'a> {
    /// The share of its energy that is scattered here.
    #[inline(always)]
    fn leaving(&self) -> Energy {
        let Surface { reflected, mirrored, chance, .. } = *self.surface;
        let by_band = f32::from(self.path.bounce < self.path.by_band_until);
        (reflected + mirrored * -by_band) * (1.0 / (chance * by_band + (1.0 - by_band)))
    }

    /// The share of its energy that its record has, if it ends here.
    #[inline(always)]
    fn counted(&self) -> Energy {
        let reflected = self.surface.reflected;
        if self.path.is(RayKind::Listener) {
            // The patch's links reflect all that they are given, but images and echoes deliver some of that.
            let leaving = self.leaving();
            let part = Energy(std::array::from_fn(|band| leaving[band] / reflected[band].max(FAINTEST)));
            *select_unpredictable(self.path.bounce < self.path.by_band_until, &part, &Energy::ONE)
        } else if self.path.is(RayKind::Source) {
            reflected
        } else {
            Energy::ONE
        }
    }

    /// No patch has this spot, so the ray scatters for real and looks for another.
    #[inline(never)]
    fn scatter(self) -> Option<Path<'a>> {
        let (mut path, seed) = (self.path, self.path.fresh_seed());
        path.cast = Cast::new(path.cast.origin, lambert(self.normal, fraction(seed), fraction(hash(seed))), f32::MAX);
        (path.draw, path.energy) = (fraction(hash(hash(seed))), path.energy * self.leaving());
        path.go_on(!path.is_faint())
    }
}

impl Path<'_> {
    #[inline(always)]
    fn is(&self, kind: RayKind) -> bool {
        self.kind == kind as u8
    }

    /// Metres of its segment on which gates don't stop it.
    #[inline(always)]
    fn ungated(&self) -> f32 {
        if self.is(RayKind::Source) { (UNGATED - self.length).max(0.0) } else { 0.0 }
    }

    /// The rest of that segment.
    #[inline(always)]
    fn at_gates(&self) -> Cast {
        let (Cast { origin, direction, reach, .. }, skip) = (self.cast, self.ungated());
        Cast::new(origin + direction * skip, direction, reach - skip)
    }

    #[inline(always)]
    fn is_faint(&self) -> bool {
        // One band settles nearly all.
        self.energy[0] < FAINTEST && self.energy.0.iter().all(|&band| band < FAINTEST)
    }

    fn fresh_seed(&self) -> u32 {
        hash(self.seed ^ hash(self.bounce.into()))
    }

    #[inline(always)]
    fn end(&self, node: u32, energy: Energy) {
        let (length, segments) = (self.length, self.segments);
        self.hit.set(Hit { energy, mirrors: [0; _], node, length, suggested: 0, segments });
    }

    /// Counts a bounce that wasn't a mirror's, and ends the ray unless it is `alive` and has bounces left.
    fn go_on(self, alive: bool) -> Option<Self> {
        if alive && u32::from(self.bounce) + 1 < MOST_BOUNCES {
            return Some(Self { bounce: self.bounce + 1, by_band_until: 0, ..self });
        }
        self.end(NOWHERE, Energy::ZERO);
        None
    }

    /// Moves it behind the wall that it is just off.
    #[inline(never)]
    fn go_through(mut self, walls: &Walls, surface: &Surface, normal: Vec3) -> Option<Self> {
        let beyond = far_side(walls, self.cast.origin, normal, &mut self.segments);
        self.cast.origin = beyond.unwrap_or_default();
        self.energy *= surface.transmitted * (1.0 / surface.passing);
        self.draw = fraction(self.fresh_seed());
        // No image or echo goes through a wall, so the cache takes all the sound from here.
        if self.is(RayKind::Listener) {
            self.last_bounce = 0;
        }
        self.go_on(beyond.is_some())
    }
}

/// The point behind the wall that `front` is just off: past its other face, if it is a slab. None if that is opaque.
pub(crate) fn far_side(walls: &Walls, front: Vec3, normal: Vec3, segments: &mut u32) -> Option<Vec3> {
    let behind = front - normal * 2.0 * walls.bvh.clearance();
    *segments += 1;
    match walls.bvh.cast(behind, -normal, THICKEST_WALL) {
        None => Some(behind),
        Some(back) => (walls.surface_of(back.triangle).passing > 0.0)
            .then(|| behind - normal * (back.distance + walls.bvh.clearance())),
    }
}
