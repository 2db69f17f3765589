//! The cells and portals that designers draw.

use glam::{Vec2, Vec3};

use super::fan::Fan;
use super::gates::{Gate, Kind, RIM_TOLERANCE};
use super::section::Section;
use crate::geometry::{Bounds, Bvh};
use crate::scene::{Level, PlacedPortal};

/// Metres to either side of a placed portal within which a surface covers it.
const COVER_DEPTH: f32 = 0.4;

/// The smallest placed cell that holds a point, so that a booth can be drawn inside a hall.
pub(super) fn zone_at(zones: &[(u32, Bounds)], point: Vec3) -> Option<u32> {
    let volume = |bounds: &Bounds| bounds.size().element_product();
    let holding = zones.iter().filter(|(_, bounds)| bounds.contains(point));
    holding.min_by(|a, b| volume(&a.1).total_cmp(&volume(&b.1))).map(|&(zone, _)| zone)
}

/// A placed portal's polygon, and points spread over it, each with whether sound can pass there.
fn survey(portal: &PlacedPortal, bvh: &Bvh) -> Option<(Fan, Vec<(Vec3, bool)>)> {
    const STEPS: u32 = 12;
    let centre = portal.rim.iter().sum::<Vec3>() / portal.rim.len() as f32;
    let mut fan = Fan::new(centre, Vec3::ZERO, portal.rim.clone());
    fan.normal = fan.edges().map(|(a, b)| (a - centre).cross(b - centre)).sum::<Vec3>().try_normalize()?;
    let plane = Section::facing(bvh, centre, fan.normal, true);
    let extent =
        Bounds::of(fan.rim.iter().map(|&p| Vec2::from(plane.axes.map(|axis| (p - centre).dot(axis))).extend(0.0)));
    let samples = (0..STEPS * STEPS)
        .map(|i| (Vec2::new((i % STEPS) as f32, (i / STEPS) as f32) + 0.5) / STEPS as f32)
        .map(|share| centre + plane.vector(extent.min.truncate() + extent.size().truncate() * share))
        .filter(|&point| fan.covers(point))
        .map(|point| (point, bvh.is_clear(point - fan.normal * COVER_DEPTH, point + fan.normal * COVER_DEPTH)))
        .collect();
    Some((fan, samples))
}

/// The share of a placed portal that no wall covers.
pub(crate) fn open_share(portal: &PlacedPortal, bvh: &Bvh) -> f32 {
    let Some((_, samples)) = survey(portal, bvh) else { return 0.0 };
    samples.iter().filter(|(_, open)| *open).count() as f32 / samples.len().max(1) as f32
}

/// Each placed portal, trimmed to the air: designers draw them generously, into the walls.
pub(super) fn gates<'a>(level: &'a Level, bvh: &'a Bvh) -> impl Iterator<Item = Gate> + 'a {
    level.placed_portals.iter().enumerate().filter_map(|(index, portal)| {
        let (drawn, samples) = survey(portal, bvh)?;
        let open: Vec<Vec3> = samples.iter().filter(|(_, open)| *open).map(|&(point, _)| point).collect();
        let mean = open.iter().sum::<Vec3>() / open.len() as f32;
        let centre = open.into_iter().min_by(|a, b| a.distance(mean).total_cmp(&b.distance(mean)))?;
        let widest = drawn.bounds.size().length();
        let fan = Section::facing(bvh, centre, drawn.normal, true)
            .outline(Vec2::ONE, RIM_TOLERANCE, |direction| drawn.rim_distance(centre, direction).min(widest))?;
        Some(Gate { area: fan.area(), fan, kind: Kind::Placed(index) })
    })
}
