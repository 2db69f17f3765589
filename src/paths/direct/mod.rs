//! The direct sound: straight, bent round edges, or through walls. `docs/direct-sound.md` has the method.
//!
//! `flood` and `detour` find clear strings from the listener to a source, `taut` pulls them on to the edges,
//! `diffraction` and `transmission` give their losses, and `blend` makes arrivals of them.

mod blend;
mod detour;
mod diffraction;
mod edges;
mod flood;
mod graph;
mod penumbra;
mod probe;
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
use blend::{Tap, blend, sift};
use detour::{Limits, detours, window};
pub use edges::Edges;
use flood::Flood;
use graph::EVERYWHERE;
pub use graph::Graph;
use probe::{Knot, Probe, length};
use taut::{cut_short, tighten};

/// Metres that the listener moves before the graph is searched again.
const FLOOD_STALE: f32 = 0.4;
/// Metres that source and listener move between them before other ways are looked for.
const SEARCH_STALE: f32 = 0.1;
/// The work, in rays, after which an edge search gives up: for a source with little effort, and with enough.
const SEARCH_RAYS: [usize; 2] = [50, 250];
/// The share of a source's effort that may go on watching the straight line. Searching and mending halve the rest.
const WATCHING: f32 = 0.125;
/// The most ways that a source is heard by.
const MOST_WAYS: usize = 4;
/// Rays an update. A source with less effort than this gets only its likeliest way.
const THOROUGH: f32 = 24.0;
/// Metres that an arrival's length may change by, beyond what its ends moved, and still be the same arrival.
const SAME_PATH: f32 = 0.35;
/// Metres along a string within which bends are taken to be round one obstacle.
const ONE_OBSTACLE: f32 = 1.2;
/// Even an unheard source has a claim, as it may come round a corner: that of one this loud at 1 m, which falls
/// with the fourth power of distance.
const UNHEARD: f32 = 0.2;
/// Metres of detour, beyond the distance itself, that the edge search allows where no portal leads to a source.
const FARTHEST_ROUND: f32 = 24.0;
/// Metres of detour within which even a source with little effort is looked for round edges: those ways are loud.
const NEARLY_STRAIGHT: f32 = 0.4;
/// Metres from the listener past which a source with little effort is looked for only through the portals.
const EDGES_ALONE: f32 = 60.0;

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

/// What is kept of a source's direct sound between updates. It starts afresh after a jump or a change of level.
#[derive(Default)]
pub struct DirectMemory {
    /// Where the listener and the source were at the last update.
    ends: Option<[Vec3; 2]>,
    /// Taut, from the listener to the source, shortest first.
    strings: Vec<Vec<Knot>>,
    taps: Vec<Tap>,
    paths_named: u32,
    watching: Account,
    searching: Account,
    mending: Account,
    claim: f32,
    /// Whether the last search was for the likeliest way only.
    hasty: bool,
    /// The router's count at the last update.
    edits: u32,
    /// The source's, in metres.
    radius: f32,
}

/// The standing of one kind of work, which is done on credit and paid off before it is done again.
#[derive(Default)]
struct Account {
    /// In rays.
    debt: f32,
    /// Metres that the ends have moved since it was done.
    moved: f32,
}

impl Account {
    fn is_due(&mut self, income: f32, moved: f32, tolerance: f32) -> bool {
        (self.debt, self.moved) = ((self.debt - income).max(0.0), self.moved + moved);
        self.debt == 0.0 && self.moved > tolerance
    }
}

impl DirectMemory {
    /// The source's claim on the effort that all share: the fourth root of its loudness.
    pub fn claim(&self) -> f32 {
        if self.ends.is_some() { self.claim } else { UNHEARD.sqrt().sqrt() }
    }

    /// The ways round obstacles that it is heard by, each as points from the listener to the source, shortest first.
    pub fn ways(&self) -> impl Iterator<Item = Vec<Vec3>> {
        self.strings.iter().map(|string| string.iter().map(|knot| knot.point).collect())
    }

    /// The unit vectors along which its last arrivals leave the source.
    pub fn departures(&self) -> impl Iterator<Item = Vec3> {
        self.ends
            .iter()
            .flat_map(|&[listener, source]| self.taps.iter().map(move |tap| tap.departure(listener, source)))
    }

    /// Gives the source a size in metres, which softens its shadows.
    pub fn set_radius(&mut self, radius: f32) {
        self.mending.moved += (radius - std::mem::replace(&mut self.radius, radius)).abs();
    }

    /// Takes new taps, each with the name of the old one that it continues.
    fn rename(&mut self, mut taps: Vec<Tap>) {
        for tap in &mut taps {
            let gaps = self.taps.iter().map(|old| (old.length - tap.length).abs()).enumerate();
            tap.path = match gaps.min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((old, gap)) if gap < SAME_PATH => self.taps.swap_remove(old).path,
                _ => {
                    self.paths_named = self.paths_named.wrapping_add(1);
                    self.paths_named
                }
            };
        }
        self.taps = taps;
    }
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
        Self { listener: Place::default(), edges, graph, flood: Flood::default(), changed: Bounds::EMPTY, edits: 0 }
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
        let serves = |root: Place| {
            root.position.distance(listener.position) < FLOOD_STALE && probe.sees(root.position, listener.position)
        };
        if !self.flood.root.is_some_and(serves) {
            self.flood.fill(&probe, &self.graph, listener);
        }
    }

    /// Appends a source's direct arrivals, whose `path`s are under 2³².
    ///
    /// `effort` is the work that it may take in an average update, in rays. With less, its losses follow motion
    /// less promptly; its delays and directions follow at every update. A new source is found whatever it costs.
    pub fn find(
        &self,
        space: Space,
        source: Place,
        effort: f32,
        memory: &mut DirectMemory,
        arrivals: &mut Vec<Arrival>,
    ) {
        let ends @ [listener, position] = [self.listener.position, source.position];
        let before = memory.ends.replace(ends);
        let mut moved =
            before.map_or(f32::INFINITY, |before| before[0].distance(listener) + before[1].distance(position));
        if moved > 0.0 {
            memory.taps.iter_mut().for_each(|tap| tap.follow(listener, position));
        }
        let (probe, had) = (Probe::new(space, &self.edges), memory.strings.first().map(Vec::len));
        probe.radius.set(memory.radius);
        let mut cut = false;
        if memory.edits != self.edits {
            let changed = if memory.edits.wrapping_add(1) == self.edits { self.changed } else { EVERYWHERE };
            let count = memory.strings.len();
            memory.strings.retain(|string| probe.is_still_clear(string.iter().map(|knot| knot.air), changed));
            // A way that is cut can't wait its turn, but one that may have opened can.
            (memory.edits, cut, moved) = (self.edits, memory.strings.len() < count, moved + 2.0 * SEARCH_STALE);
        }
        // Coming into sight or going out of it matters most, and takes one ray to tell.
        let mut unmasked = false;
        if memory.watching.is_due(WATCHING * effort, moved, 0.0) {
            memory.watching = Account { debt: 1.0, moved: 0.0 };
            unmasked = had != Some(2) && probe.sees(listener, position);
            cut |= had == Some(2) && !probe.sees(listener, position);
        }
        // Once all is still, one more search leaves the source as a new one would be.
        let (thorough, income) = (effort >= THOROUGH, 0.5 * (1.0 - WATCHING) * effort);
        let tolerance = if moved > 0.0 {
            SEARCH_STALE
        } else if thorough && memory.hasty {
            -1.0
        } else {
            0.0
        };
        let search = memory.searching.is_due(income, moved, tolerance);
        if memory.mending.is_due(income, moved, 0.0) || search || cut || unmasked {
            if unmasked {
                memory.strings = vec![ends.map(Knot::free).to_vec()];
            }
            memory.strings.retain_mut(|string| mend(&probe, string, ends));
            sift(&probe, &mut memory.strings, MOST_WAYS);
            let mending = probe.spent();
            let has = memory.strings.first().map(Vec::len);
            // A new bend means a new obstacle, which may have another side.
            if search || has.is_none() && had.is_some() || has > had && memory.searching.debt == 0.0 {
                self.search(&probe, source, thorough, &mut memory.strings);
                memory.hasty = !thorough;
                memory.searching.debt += (probe.spent() - mending) as f32;
                memory.searching.moved = 0.0;
            }
            let searched = probe.spent();
            let taps = blend(&probe, &memory.strings, listener, position);
            memory.mending.debt += (mending + probe.spent() - searched + 2) as f32;
            memory.mending.moved = 0.0;
            let heard: f32 = taps.iter().map(|tap| tap.arrival().energy.mean()).sum();
            memory.claim =
                (heard + UNHEARD / listener.distance_squared(position).max(1.0).powi(2)).min(1.0).sqrt().sqrt();
            memory.rename(taps);
        }
        arrivals.extend(memory.taps.iter().map(Tap::arrival));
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

/// Moves a string's ends and pulls it taut again. Says whether it is still clear.
fn mend(probe: &Probe, string: &mut Vec<Knot>, ends: [Vec3; 2]) -> bool {
    string.iter_mut().for_each(|knot| *knot = probe.renewed(*knot));
    for end in ends.map(Knot::free) {
        if end != string[0] {
            if probe.sees(end.air, string[1].air) {
                string[0] = end;
            } else if probe.sees(end.air, string[0].air) {
                string.insert(0, end);
            } else {
                return false;
            }
        }
        string.reverse();
    }
    tighten(probe, string);
    true
}
