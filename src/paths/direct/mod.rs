//! The direct sound: straight, bent round edges, or through walls. `docs/direct-sound.md` has the method.
//!
//! `flood` and `detour` find clear strings from the listener to a source, `taut` pulls them on to the edges,
//! `diffraction` and `transmission` give their losses, and `blend` makes arrivals of them. `memory`
//! decides how much of that a source is due in an update.

mod blend;
mod detour;
mod diffraction;
mod edges;
mod flood;
mod graph;
mod memory;
mod penumbra;
mod probe;
mod sheaf;
mod strand;
mod taut;
mod transmission;
mod wedge;

use std::sync::Arc;

use glam::Vec3;

use crate::cells::{CellId, Cells};
use crate::geometry::Bounds;
use crate::scene::Level;
use crate::snapshot::Arrival;
use crate::trace::Walls;
pub(crate) use blend::SAME_TAP;
use blend::sift;
use detour::{Limits, detours, window};
pub(crate) use diffraction::knife_edge;
pub use edges::Edges;
use flood::Flood;
use graph::EVERYWHERE;
pub use graph::Graph;
pub use memory::DirectMemory;
use probe::{Knot, Probe, length};
pub use strand::{Obstacle, ObstacleKind, Strand, Strands};
use taut::{cut_short, tighten};
pub(crate) use transmission::FAINTEST as OPAQUE;

/// Metres that the listener moves before the graph is searched again, if the old place stays in sight...
const FLOOD_STALE: f32 = 0.4;
/// ...for each so many waypoints, so that the cost of a metre doesn't grow with the level.
const FLOOD_WAYPOINTS: f32 = 1500.0;
/// The work, in rays, after which an edge search gives up: for a source with little effort, and with enough.
const SEARCH_RAYS: [usize; 2] = [50, 250];
/// The most ways that a source is heard by.
const MOST_WAYS: usize = 4;
/// Metres along a string within which bends are taken to be round one obstacle.
const ONE_OBSTACLE: f32 = 1.2;
/// Metres of detour, beyond the distance itself, that the edge search allows where no portal leads to a source.
const FARTHEST_ROUND: f32 = 24.0;
/// Metres of detour within which even a source with little effort is looked for round edges: those ways are loud.
const NEARLY_STRAIGHT: f32 = 0.4;
/// Metres from the listener past which a source with little effort is looked for only through the portals.
const EDGES_ALONE: f32 = 60.0;
/// New sources that one update finds, in a few milliseconds. With twice as many, they wait as long as they can.
const NEWCOMERS: f32 = 64.0;

/// The level that paths are found in.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    /// Its triangles, materials and air.
    pub level: &'a Level,
    /// Its tree and planes.
    pub walls: &'a Walls,
    /// Its cells and portals.
    pub cells: &'a Cells,
}

/// Where a source or the listener is heard from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    /// In the level's coordinates, clear of all surfaces.
    pub position: Vec3,
    /// Its cell, if it is in one.
    pub cell: Option<CellId>,
}

/// The share of energy that passes straight through the walls between two points, if any does.
pub(crate) fn through_walls(space: Space, edges: &Edges, from: Vec3, to: Vec3) -> Option<crate::units::Energy> {
    transmission::transmission(&Probe::new(space, edges), from, to, drop)
}

/// A level's edges, and the ways from the listener to every cell.
pub struct Router {
    listener: Place,
    edges: Arc<Edges>,
    graph: Arc<Graph>,
    flood: Flood,
    /// Round the latest change to the level.
    changed: Bounds,
    /// Counts the calls to [`Self::edit`].
    edits: u32,
    /// From 0 to 1: how far the search for a new, hidden source may be put off.
    crush: f32,
}

impl Router {
    /// Prepares for a level. Call [`Self::listen`] before [`Self::find`].
    pub fn new(space: Space) -> Self {
        let edges = Edges::new(space.level, &space.walls.bvh);
        let graph = Graph::new(space, &edges);
        Self::with(edges.into(), graph.into())
    }

    /// With a level's edges and graph already made.
    pub fn with(edges: Arc<Edges>, graph: Arc<Graph>) -> Self {
        Self {
            listener: Place::default(),
            edges,
            graph,
            flood: Flood::default(),
            changed: Bounds::EMPTY,
            edits: 0,
            crush: 0.0,
        }
    }

    /// Takes in a change to the level within some boxes, or new cells. `edges` must be those of the walls as they
    /// now are, while `graph` is that of the cells, which may lag. Call [`Self::listen`] before [`Self::find`].
    pub fn edit(&mut self, space: Space, edges: &Arc<Edges>, graph: &Arc<Graph>, changed: &[Bounds]) {
        let probe = Probe::new(space, edges);
        if edges.edition != self.edges.edition {
            self.changed =
                changed.iter().copied().fold(Bounds::EMPTY, Bounds::union).grown(space.walls.bvh.clearance());
        }
        if Arc::ptr_eq(graph, &self.graph) {
            graph.retest(&probe, self.changed, &mut self.flood.blocked);
        } else {
            self.flood.blocked.clear();
            if graph.edition != edges.edition {
                graph.retest(&probe, EVERYWHERE, &mut self.flood.blocked);
            }
        }
        (self.edges, self.graph, self.flood.root) = (edges.clone(), graph.clone(), None);
        self.edits = self.edits.wrapping_add(1);
    }

    /// Moves the listener.
    pub fn listen(&mut self, space: Space, listener: Place) {
        self.listener = listener;
        let probe = Probe::new(space, &self.edges);
        let stale = FLOOD_STALE * (self.graph.waypoints.len() as f32 / FLOOD_WAYPOINTS).max(1.0);
        let serves = |root: Place| {
            root.position.distance(listener.position) < stale && probe.sees(root.position, listener.position)
        };
        if !self.flood.root.is_some_and(serves) {
            self.flood.fill(&probe, &self.graph, listener);
        }
    }

    /// Says how many sources are new in this update. Of a crowd of them, each hidden one is looked for only as its sound
    /// could be arriving, which spreads the work over some updates.
    pub fn expect(&mut self, newcomers: usize) {
        self.crush = (newcomers as f32 / NEWCOMERS - 1.0).clamp(0.0, 1.0);
    }

    /// Appends a source's direct arrivals, whose `path`s are under 2³².
    ///
    /// `effort` is the work that it may take in an average update, in rays. With less, its losses follow motion
    /// less promptly; its delays and directions follow at every update. A new source is found whatever it costs,
    /// unless it is one of a crowd.
    pub fn find(
        &self,
        space: Space,
        source: Place,
        effort: f32,
        memory: &mut DirectMemory,
        arrivals: &mut Vec<Arrival>,
    ) {
        memory.update(self, &Probe::new(space, &self.edges), source, effort);
        arrivals.extend(memory.arrivals());
    }

    /// Adds to a source's strings what the graph and the edges offer, and keeps the best.
    fn search(&self, probe: &Probe, source: Place, thorough: bool, strings: &mut Vec<Vec<Knot>>) {
        let [from, to] = [self.listener.position, source.position].map(Knot::free);
        if probe.sees(from.air, to.air) {
            *strings = vec![vec![from, to]];
            return;
        }
        let add = |strings: &mut Vec<Vec<Knot>>, found: Vec<Vec<Knot>>| {
            strings.extend(found.into_iter().map(|mut string| {
                string.iter_mut().for_each(|knot| *knot = probe.renewed(*knot));
                cut_short(probe, &mut string);
                tighten(probe, &mut string);
                string
            }));
            sift(probe, strings, MOST_WAYS);
        };
        if self.flood.root.is_some() {
            add(strings, self.flood.strings(probe, &self.graph, from.point, source, if thorough { 3 } else { 1 }));
        }
        let (straight, ways) = (from.point.distance(to.point), if thorough { MOST_WAYS } else { 1 });
        let detour = strings.first().map(|string| length(string) - straight);
        if thorough || straight < EDGES_ALONE {
            let most = if thorough { f32::MAX } else { NEARLY_STRAIGHT };
            let detour = detour.map_or(FARTHEST_ROUND + straight, |detour| (detour + window(detour)).min(most));
            add(strings, detours(probe, from, to, Limits { detour, ways, rays: SEARCH_RAYS[usize::from(thorough)] }));
        }
        // Which side of the nearest obstacle a sound passes sets its direction, wherever it came from before that.
        if let Some(best) = strings.first().filter(|_| thorough)
            && let Some(beyond) = (2..best.len() - 1).find(|&knot| length(&best[1..=knot]) > ONE_OBSTACLE)
        {
            let detour = length(&best[..=beyond]) - from.point.distance(best[beyond].point);
            let limits = Limits { detour: detour + window(detour), ways, rays: SEARCH_RAYS[1] / 2 };
            let mut others = detours(probe, from, best[beyond], limits);
            others.iter_mut().for_each(|string| string.extend(&best[beyond + 1..]));
            add(strings, others);
        }
    }
}
