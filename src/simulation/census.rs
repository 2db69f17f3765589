//! Where the last update's rays went, for the debug window. None of it is worked out until it is asked for.

use glam::{DVec3, Vec3};

use super::Simulation;
use crate::cache::PortalSide;
use crate::cells::PortalId;
use crate::trace::{Hit, NOWHERE, Ray, RayKind, World};

/// The most casts that are drawn of one ray.
const LONGEST_DRAWN: u32 = 12;
/// Metres that are drawn of a ray's way to the sky.
const TO_THE_SKY: f32 = 20.0;

/// The tracer's results in one update, by place.
#[derive(Clone, Debug, Default)]
pub struct Census {
    /// By cell: the rays that ended on its surfaces.
    pub by_cell: Vec<u32>,
    /// By portal: the rays that ended on it, and those of the kinds that don't whose first cast passed through it.
    pub by_portal: Vec<u32>,
    /// Some of the rays, evenly taken from all.
    pub sample: Vec<DrawnRay>,
}

/// A ray that was traced.
#[derive(Clone, Debug)]
pub struct DrawnRay {
    /// Whose it was.
    pub kind: RayKind,
    /// Where it started, was mirrored and ended, in the game's world. One that went through a wall stops there.
    pub points: Vec<DVec3>,
}

impl Simulation {
    /// Counts the last update's rays by place, and follows `drawn` of them again. It takes a small part of
    /// the time that tracing them did.
    pub fn census(&self, drawn: usize) -> Census {
        let (acoustics, cache) = (&self.acoustics, &self.acoustics.cache);
        let traced = || {
            let batches = self.ears.iter().flat_map(|ear| [&ear.own, &ear.rays]);
            batches.flat_map(|batch| batch.rays.iter().zip(&batch.hits))
        };
        let mut by_cell = vec![0; acoustics.cells.cells.len()];
        let mut by_portal = vec![0; acoustics.cells.portals.len()];
        // While a change is being analysed, the cache's numbers may be those of older cells.
        let count = |counts: &mut [u32], at: u32| counts.get_mut(at as usize).into_iter().for_each(|count| *count += 1);
        for (ray, hit) in traced() {
            if ray.kind == RayKind::Listener as u32 || ray.kind == RayKind::Echo as u32 {
                portals_crossed(&acoustics.world, ray, |portal| count(&mut by_portal, portal));
            }
            if ray.kind != RayKind::Echo as u32 && hit.node != NOWHERE {
                match (cache.portal_of(hit.node), acoustics.world.patches.anchors.get(hit.node as usize)) {
                    (Some(portal), _) => count(&mut by_portal, portal),
                    (None, Some(anchor)) => (acoustics.cells.locate(&acoustics.world.walls.bvh, anchor.position))
                        .into_iter()
                        .for_each(|cell| count(&mut by_cell, cell.0)),
                    (None, None) => {}
                }
            }
        }
        let stride = traced().count().div_ceil(drawn.max(1)).max(1);
        let draw = |(ray, hit): (&Ray, &Hit)| DrawnRay {
            kind: [RayKind::Link, RayKind::Listener, RayKind::Source, RayKind::Echo][ray.kind as usize],
            points: follow(&acoustics.world, ray, hit).into_iter().map(|at| acoustics.level.to_world(at)).collect(),
        };
        Census { by_cell, by_portal, sample: traced().step_by(stride).take(drawn).map(draw).collect() }
    }

    /// A portal's buckets as the first listener's sound fills them: for sound that goes along its normal, and
    /// against. None for a portal that counts no rays, such as a seam in open space.
    pub fn buckets(&self, portal: PortalId) -> Option<[PortalSide; 2]> {
        self.acoustics.cache.sides(portal.0, &self.ears[0].field, &self.refresh)
    }
}

fn portals_crossed(world: &World, ray: &Ray, count: impl FnOnce(u32)) {
    if let Some((portal, distance)) = world.gates.first_crossed(ray.origin, ray.direction)
        && world.walls.bvh.cast(ray.origin, ray.direction, distance).is_none()
    {
        count(portal);
    }
}

/// A ray is only mirrored until it ends, so its hit tells how far to follow it.
fn follow(world: &World, ray: &Ray, hit: &Hit) -> Vec<Vec3> {
    let (walls, mut at, mut direction) = (&world.walls, ray.origin, ray.direction);
    let mut left = if hit.node == NOWHERE { f32::MAX } else { hit.length };
    let mut points = vec![at];
    for _ in 0..hit.segments.min(LONGEST_DRAWN) {
        let Some(contact) = walls.bvh.cast(at, direction, left - 0.01) else {
            points.push(at + direction * if hit.node == NOWHERE { TO_THE_SKY } else { left });
            break;
        };
        let normal = walls.faces[contact.triangle as usize].normal;
        at += direction * contact.distance - normal * normal.dot(direction).signum() * walls.bvh.clearance();
        (direction, left) = (direction.reflect(normal), left - contact.distance);
        points.push(at);
    }
    points
}
