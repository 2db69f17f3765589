//! The designs of cells and portals by the points that name them, since their numbers change with the geometry.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::map::{Leaf, Map};
use super::rectangle::Rectangle;
use super::site::{ONE_DOORWAY, Site, is_one_doorway};
use super::{CellDesign, DesignError, Designer, MOST_DESIGNS, PortalDesign};
use crate::cells::{CellId, Cells};
use crate::paths::Space;
use crate::scene::{Design, Door, Level};

/// Metres from a portal within which a point names it.
const NAMING: f32 = 2.0;
/// Metres from a door's middle plane within which a wall is that door.
const THICKEST_DOOR: f32 = 0.2;

/// A portal's design.
#[derive(Clone)]
struct Named {
    at: DVec3,
    design: PortalDesign,
    /// It is kept once found, since a portal shrinks and goes as something shuts it.
    shape: Option<Rectangle>,
}

#[derive(Clone, Default)]
pub struct Places {
    /// The scene's, then the game's.
    cells: [Vec<(DVec3, CellDesign)>; 2],
    portals: [Vec<Named>; 2],
    /// By the number of the part.
    doors: BTreeMap<u32, Leaf>,
    map: Option<Arc<Map>>,
    /// Whether a design has changed since the site was made.
    changed: bool,
}

/// Any point in the level's coordinates that isn't finite finds nothing.
fn cell_at(space: Space, at: DVec3) -> Option<CellId> {
    space.cells.settle(&space.walls.bvh, space.level.to_local(at)).1
}

impl Places {
    pub fn new(level: &Level) -> Self {
        let doors = (0..).zip(level.doors.iter()).filter_map(|(id, door)| Some((id, Leaf::of(door, level)?)));
        Self { doors: doors.collect(), ..Self::default() }
    }

    pub fn set_scene(&mut self, design: &Design) {
        self.cells[0].clone_from(&design.cells);
        self.portals[0] = design.portals.iter().map(|&(at, design)| Named { at, design, shape: None }).collect();
        self.changed = true;
    }

    /// Whether a point of a wall is on a door.
    pub fn is_door(&self, point: Vec3) -> bool {
        let covers = |Leaf { shape, .. }: &Leaf| {
            let height = shape.height(point);
            height.abs() < THICKEST_DOOR && shape.distance(point - shape.normal * height) < 0.01
        };
        self.doors.values().any(covers)
    }

    fn map(&mut self, space: Space, cells: &Arc<Cells>) -> Arc<Map> {
        self.map.take_if(|map| !Arc::ptr_eq(&map.cells, cells));
        self.map.get_or_insert_with(|| Map::new(space, cells, self.doors.values()).into()).clone()
    }
}

/// The doorway that a point names. A door comes before the portal that it stands in, which is only its open part.
fn doorway_at(map: &Map, doors: &BTreeMap<u32, Leaf>, point: Vec3) -> Option<Rectangle> {
    let doors = doors.values().map(|door| (door.shape, ONE_DOORWAY));
    let near = doors.chain(map.doorways().map(|shape| (shape, 0.0))).filter_map(|(shape, advantage)| {
        let distance = shape.distance(point);
        (distance < NAMING).then_some((shape, distance - advantage))
    });
    near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(shape, _)| shape)
}

impl Designer {
    /// Says that a part is a door or, with none, that it no longer is.
    pub fn set_door(&mut self, part: u32, door: Option<&Door>, level: &Level) {
        let (leaf, places) = (door.and_then(|door| Leaf::of(door, level)), &mut self.places);
        let old = match leaf {
            Some(leaf) => places.doors.insert(part, leaf),
            None => places.doors.remove(&part),
        };
        if old != leaf {
            places.map = None;
        }
    }

    /// Replaces what the game has set for the room at a point. With `waiting`, the room may be yet to come.
    pub fn set_cell(
        &mut self,
        (space, cells): (Space, &Arc<Cells>),
        at: DVec3,
        design: Option<CellDesign>,
        waiting: bool,
    ) -> Result<(), DesignError> {
        design.iter().try_for_each(CellDesign::check)?;
        let map = self.places.map(space, cells);
        let room_at = |at: DVec3| cell_at(space, at).map(|cell| map.room(cell));
        let (room, own) = (room_at(at), &mut self.places.cells[1]);
        if !at.is_finite() || room.is_none() && !waiting && design.is_some() {
            return Err(DesignError::NoCell);
        }
        let same = |&(other, _): &(DVec3, CellDesign)| other == at || room.is_some() && room_at(other) == room;
        self.places.changed |= replace(own, same, design.map(|design| (at, design)), |a, b| a.1 == b.1, "cells")?;
        Ok(())
    }

    /// Likewise for the portal or the door near a point.
    pub fn set_portal(
        &mut self,
        (space, cells): (Space, &Arc<Cells>),
        at: DVec3,
        design: Option<PortalDesign>,
        waiting: bool,
    ) -> Result<(), DesignError> {
        design.iter().try_for_each(PortalDesign::check)?;
        let map = self.places.map(space, cells);
        let Places { portals: [_, own], doors, changed, .. } = &mut self.places;
        let known = own.iter().find(|named| named.at == at).and_then(|named| named.shape);
        let shape = known.or_else(|| doorway_at(&map, doors, space.level.to_local(at)));
        if !at.is_finite() || shape.is_none() && !waiting && design.is_some() {
            return Err(DesignError::NoPortal);
        }
        let same =
            |other: &Named| other.at == at || other.shape.zip(shape).is_some_and(|(a, b)| is_one_doorway(&a, &b));
        let new = design.map(|design| Named { at, design, shape });
        *changed |= replace(own, same, new, |a, b| a.design == b.design, "portals")?;
        Ok(())
    }

    /// Finds the designed cells and portals, if they or the level's have changed. Call it before each use.
    pub fn prepare(&mut self, space: Space, cells: &Arc<Cells>) {
        let places = &mut self.places;
        let ambience = self.ambiences > 0 || self.common.ambience;
        if !ambience && places.cells.iter().all(Vec::is_empty) && places.portals.iter().all(Vec::is_empty) {
            (places.map, self.site) = (None, None);
            return;
        }
        let map = places.map(space, cells);
        let same_map = self.site.as_ref().is_some_and(|site| Arc::ptr_eq(&site.map, &map));
        if !std::mem::take(&mut places.changed) && same_map {
            return;
        }
        for named in places.portals.iter_mut().flatten().filter(|named| !same_map || named.shape.is_none()) {
            let found = doorway_at(&map, &places.doors, space.level.to_local(named.at));
            let wider = |new: &Rectangle, old: Rectangle| is_one_doorway(new, &old) && new.area() > old.area();
            named.shape = found.filter(|new| named.shape.is_none_or(|old| wider(new, old))).or(named.shape);
        }
        let cells = places.cells.iter().flatten().filter_map(|&(at, design)| Some((cell_at(space, at)?, design)));
        let portals = places.portals.iter().flatten().filter_map(|named| Some((named.shape?, named.design)));
        self.site = Some(Site::new(map, cells, portals).into());
    }

    /// A sentence for each of the scene's points that names no cell or no portal.
    pub fn strays(&mut self, space: Space, cells: &Arc<Cells>) -> Vec<String> {
        self.prepare(space, cells);
        let Places { cells: [cells, _], portals: [portals, _], .. } = &self.places;
        let cells = cells.iter().filter(|(at, _)| cell_at(space, *at).is_none());
        let cells = cells.map(|(at, _)| ("cell", at, DesignError::NoCell));
        let portals = portals.iter().filter(|named| named.shape.is_none());
        let strays = cells.chain(portals.map(|named| ("portal", &named.at, DesignError::NoPortal)));
        strays.map(|(kind, at, why)| format!("the [[{kind}]] at {at:.2} m does nothing: {why}")).collect()
    }
}

/// Puts a design last in place of those for the same thing, and says whether that is a change.
fn replace<T>(
    list: &mut Vec<T>,
    is_same_place: impl Fn(&T) -> bool,
    new: Option<T>,
    is_same_design: impl Fn(&T, &T) -> bool,
    what: &'static str,
) -> Result<bool, DesignError> {
    let old: Vec<_> = list.extract_if(.., |old| is_same_place(old)).collect();
    if new.is_some() && list.len() == MOST_DESIGNS {
        return Err(DesignError::TooMany(what));
    }
    let changed = match (old.last(), &new) {
        (Some(old), Some(new)) => !is_same_design(old, new),
        (old, new) => old.is_some() || new.is_some(),
    };
    list.extend(new);
    Ok(changed)
}
