//! One update: from where everything is to how each source sounds.

mod acoustics;
mod body;
mod budget;
mod editor;
mod emitter;
mod geometry;
mod parts;
mod source;
mod statistics;

use std::sync::Arc;
use std::time::Instant;

use glam::{DVec3, Quat};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use acoustics::Acoustics;
pub use budget::Budget;
pub use editor::EditError;
pub use parts::{MOST_PARTS, PartId};
pub use statistics::{Stage, Statistics};

use crate::cache::{Field, Refresh};
use crate::emission::EmissionError;
use crate::paths::{Router, through_air};
use crate::snapshot::{Envelope, Heard, Reverberation, Snapshot, SourceId, bin_start};
use crate::trace::{Batch, MOST_ORDER, RayKind, Receiver, Tracer};
use crate::units::SOUND_SPEED;
use body::Body;
use editor::Editor;
use source::{Late, Shared, Source, radiate};

/// Updates a second that the budgets are meant for.
pub const UPDATE_RATE: u32 = 60;
/// The most sources at once.
pub const MOST_SOURCES: usize = 4096;
/// Metres from the middle of the level, on any axis, past which a position is refused.
const FARTHEST: f64 = 1e6;
/// Updates after the listener stops until the field is left as it is.
const SETTLING_UPDATES: u32 = 120;
/// Sources that a thread takes at once.
const CHUNK: usize = 8;

/// Why something can't be placed, turned or given its properties.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PlaceError {
    /// Not a number, or too far out.
    #[error("the position {0} is not finite, or is more than 1,000 km from the level")]
    Position(DVec3),
    /// Not a number, or zero.
    #[error("the orientation {0} is not a rotation")]
    Orientation(Quat),
    /// No room for another source.
    #[error("there are already {MOST_SOURCES} sources, which is the most")]
    TooManySources,
    /// It was never placed, or has been removed.
    #[error("there is no source {}", .0.0)]
    NoSource(SourceId),
    /// A property is out of range.
    #[error(transparent)]
    Emission(#[from] EmissionError),
}

fn rotation(orientation: Quat) -> Result<Quat, PlaceError> {
    glam::Vec4::from(orientation).try_normalize().map(Quat::from_vec4).ok_or(PlaceError::Orientation(orientation))
}

/// Sound propagation in one level, for one listener. On the CPU back end, the same calls give the same snapshots.
pub struct Simulation {
    acoustics: Acoustics,
    tracer: Tracer,
    editor: Editor,
    listener: Body,
    listener_rays_sent: u32,
    updates_while_still: u32,
    /// In the order of the snapshot's.
    sources: Vec<Source>,
    index_of: FxHashMap<SourceId, usize>,
    /// Counts the sources ever made, so that one that takes another's name doesn't glide from it.
    sources_made: u32,
    router: Router,
    field: Field,
    refresh: Refresh,
    air: Envelope,
    rays: Batch,
    images: Batch,
    snapshot: Snapshot,
    statistics: Statistics,
}

impl Simulation {
    /// With no sources, and the listener at the middle of the level.
    pub fn new(acoustics: Acoustics, tracer: Tracer) -> Self {
        // A decay has more of its energy early in a bin than late.
        let middle = |bin: usize| 0.55 * bin_start(bin).0 + 0.45 * bin_start(bin + 1).0;
        let mut listener = Body::default();
        listener.wanted = acoustics.level.origin;
        Self {
            editor: Editor::new(&acoustics, &tracer),
            router: Router::with(acoustics.edges.clone(), acoustics.graph.clone()),
            field: Field::new(&acoustics.cache),
            air: std::array::from_fn(|bin| through_air(middle(bin) * SOUND_SPEED, &acoustics.level.air)),
            acoustics,
            tracer,
            listener,
            listener_rays_sent: 0,
            updates_while_still: 0,
            sources: Vec::new(),
            index_of: FxHashMap::default(),
            sources_made: 0,
            refresh: Refresh::default(),
            rays: Batch::default(),
            images: Batch::default(),
            snapshot: Snapshot::default(),
            statistics: Statistics::default(),
        }
    }

    /// The level and its analysis.
    pub fn acoustics(&self) -> &Acoustics {
        &self.acoustics
    }

    /// The back end in use.
    pub fn tracer(&self) -> &Tracer {
        &self.tracer
    }

    /// What the last update did.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// What the last update gave.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The order of each of a source's valid image sources, and its place in the game's world.
    pub fn images(&self, id: SourceId) -> Vec<(usize, DVec3)> {
        let source = self.index_of.get(&id).map(|&index| &self.sources[index]);
        let images = source.into_iter().flat_map(|source| source.reflections.images(source.body.place.position));
        images.map(|(order, place)| (order, self.acoustics.level.to_world(place))).collect()
    }

    /// Whether a source exists.
    pub fn has_source(&self, id: SourceId) -> bool {
        self.index_of.contains_key(&id)
    }

    fn checked(&self, position: DVec3) -> Result<DVec3, PlaceError> {
        let within = (position - self.acoustics.level.origin).abs().cmple(DVec3::splat(FARTHEST)).all();
        if within { Ok(position) } else { Err(PlaceError::Position(position)) }
    }

    /// Places the listener, in metres in the game's world. Unturned, it faces -Z with +Y up.
    pub fn set_listener(&mut self, position: DVec3, orientation: Quat) -> Result<(), PlaceError> {
        let unit = rotation(orientation)?;
        self.listener.wanted = self.checked(position)?;
        self.snapshot.orientation = unit;
        Ok(())
    }

    /// Moves a source, or makes it if it is new.
    pub fn set_source(&mut self, id: SourceId, position: DVec3) -> Result<(), PlaceError> {
        let position = self.checked(position)?;
        let index = match self.index_of.get(&id) {
            Some(&index) => index,
            None if self.sources.len() == MOST_SOURCES => return Err(PlaceError::TooManySources),
            None => {
                self.sources_made = self.sources_made.wrapping_add(1);
                let epoch = self.sources_made.wrapping_mul(0x9E37_79B9);
                let reverberation =
                    Reverberation { revision: u64::from(self.sources_made) << 32, ..Reverberation::default() };
                self.snapshot.sources.push(Heard { epoch, reverberation, ..Heard::silent(id) });
                self.index_of.insert(id, self.sources.len());
                self.sources.push(Source::default());
                self.sources.len() - 1
            }
        };
        self.sources[index].body.wanted = position;
        Ok(())
    }

    /// Places the listener, unturned, and sources 0, 1 and so on.
    pub fn place(&mut self, listener: DVec3, sources: &[DVec3]) -> Result<(), PlaceError> {
        self.set_listener(listener, Quat::IDENTITY)?;
        (0..).zip(sources).try_for_each(|(id, &place)| self.set_source(SourceId(id), place))
    }

    /// Sets the highest order of reflection that image sources deliver: at most 4, which is the default. Rays take
    /// the orders above it, which keeps their energy and loses their directions. Sources start afresh.
    pub fn set_image_order(&mut self, order: u32) {
        self.rays.orders_without_images = (MOST_ORDER as u32).saturating_sub(order);
        self.sources.iter_mut().for_each(|source| *source = source.afresh());
    }

    /// Removes a source, and says whether there was one.
    pub fn remove_source(&mut self, id: SourceId) -> bool {
        let Some(index) = self.index_of.remove(&id) else { return false };
        self.sources.swap_remove(index);
        self.snapshot.sources.swap_remove(index);
        if let Some(moved) = self.snapshot.sources.get(index) {
            self.index_of.insert(moved.source, index);
        }
        true
    }

    /// Runs one update, on the threads of the current rayon pool.
    pub fn update(&mut self) -> &Snapshot {
        let clock = &mut Instant::now();
        self.take_edits(false);
        let Self { acoustics, tracer, listener, sources, router, field, rays, images, snapshot, statistics, .. } = self;
        let budget = if tracer.is_hardware() { &Budget::GPU } else { &Budget::CPU };
        *statistics = Statistics::default();

        let space = acoustics.space();
        listener.step(space);
        if listener.moved > 0.0 {
            router.listen(space, listener.place);
            rays.listener = Receiver::new(&space.walls.bvh, listener.place.position);
            self.updates_while_still = 0;
        }
        let rate = budget.direct_rays as f32 / sources.iter().map(|source| source.direct.claim()).sum::<f32>();
        (sources.par_iter_mut().zip(&mut snapshot.sources).with_min_len(CHUNK))
            .for_each(|(source, heard)| source.step(space, listener, router, rate, heard));
        let shared = share_out(budget, listener, sources);
        statistics.finish(Stage::Paths, clock);

        let settling = self.updates_while_still < SETTLING_UPDATES;
        rays.rays.clear();

        let from_listener = if settling { budget.listener_rays } else { 0 };
        radiate(listener.place.position, RayKind::Listener, self.listener_rays_sent, from_listener, &mut rays.rays);
        self.listener_rays_sent = self.listener_rays_sent.wrapping_add(from_listener as u32);
        sources.iter_mut().for_each(|source| source.send_rays(&shared, &mut rays.rays));
        let first_link = rays.rays.len();
        // A cache that is being brought up to date with the walls, or that another simulation shares, is left alone.
        let mut cache = Arc::get_mut(&mut acoustics.cache).filter(|_| settling && !self.editor.is_busy());
        cache.iter_mut().for_each(|cache| self.refresh.send(cache, field, budget.cache_rays, &mut rays.rays));
        tracer.trace(&acoustics.world, rays);
        statistics.finish(Stage::Rays, clock);

        cache.iter_mut().for_each(|cache| self.refresh.receive(cache, &rays.hits[first_link..]));
        let space = acoustics.space();
        sources.par_iter_mut().with_min_len(CHUNK).for_each(|source| source.receive_rays(&shared, space, rays));
        statistics.finish(Stage::Reduce, clock);

        images.images.clear();
        images.listener = rays.listener;
        sources.iter_mut().for_each(|source| source.send_images(&shared, images));
        tracer.trace(&acoustics.world, images);
        statistics.finish(Stage::Images, clock);

        if settling {
            field.compose(&acoustics.cache, &rays.rays[..from_listener], &rays.hits, listener.moved, budget.hops);
            self.updates_while_still += 1;
        }
        statistics.finish(Stage::Compose, clock);

        let late = Late { acoustics, field, changed: settling, air: &self.air };
        (sources.par_iter_mut().zip(&mut snapshot.sources).with_min_len(CHUNK))
            .for_each(|(source, heard)| source.finish(&shared, &late, images, heard));
        statistics.finish(Stage::Gather, clock);

        (statistics.rays, statistics.images) = (rays.rays.len(), images.images.len());
        statistics.segments = rays.segments() + images.segments();
        snapshot
    }
}

fn share_out<'a>(budget: &'a Budget, listener: &'a Body, sources: &[Source]) -> Shared<'a> {
    let (count, new) = (sources.len().max(1), sources.iter().filter(|source| source.is_new()).count().max(1));
    Shared {
        budget,
        listener,
        priorities: sources.iter().map(|source| source.priority).sum(),
        // Each source's turn to be gathered comes about every fourth update, or every eighth in a crowd.
        room: (4 * budget.gathered_rays / count).clamp(128, 4096),
        first_rays: (2 * budget.source_rays / new).clamp(16, 512),
        taps: (budget.taps / count).clamp(2, 12),
    }
}
