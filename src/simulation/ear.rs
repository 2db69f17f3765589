//! One listener's part in an update.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::body::Body;
use super::doorways::Doorways;
use super::listeners::{Listener, ListenerId};
use super::source::{Late, Shared, Source, radiate};
use super::{Acoustics, Budget, Stage, Statistics};
use crate::cache::{Field, Refresh};
use crate::design::Layer;
use crate::paths::Router;
use crate::snapshot::{Envelope, Heard, Reverberation, Snapshot, SourceId};
use crate::trace::{Batch, RayKind, Receiver, Tracer};

/// Updates after the listener stops until the field is left as it is.
const SETTLING_UPDATES: u32 = 120;
/// Sources that a thread takes at once.
const CHUNK: usize = 8;

/// What all listeners' updates use.
pub struct Means<'a> {
    pub acoustics: &'a mut Acoustics,
    pub tracer: &'a mut Tracer,
    pub budget: &'a Budget,
    /// None while the cache is to be left alone.
    pub refresh: Option<&'a mut Refresh>,
    /// What air leaves of the sound in each time bin.
    pub air: &'a Envelope,
    pub statistics: &'a mut Statistics,
}

/// Which sources an update is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    All,
    /// Those that are new or have jumped, in the listener's field as it is.
    Newcomers,
}

/// A listener, and all that is known of how sound reaches it.
pub struct Ear {
    pub id: ListenerId,
    pub listener: Listener,
    pub body: Body,
    rays_sent: u32,
    updates_while_still: u32,
    /// In the order of the snapshot's.
    pub sources: Vec<Source>,
    pub router: Router,
    pub field: Field,
    pub rays: Batch,
    pub images: Batch,
    /// As physics has it.
    pub snapshot: Snapshot,
    pub layer: Layer,
    pub doorways: Doorways,
}

impl Ear {
    /// With no sources.
    pub fn new(id: ListenerId, listener: Listener, acoustics: &Acoustics) -> Self {
        let mut ear = Self {
            id,
            listener,
            body: Body::default(),
            rays_sent: 0,
            updates_while_still: 0,
            sources: Vec::new(),
            router: Router::with(acoustics.edges.clone(), acoustics.graph.clone()),
            field: Field::new(&acoustics.cache),
            rays: Batch::default(),
            images: Batch::default(),
            snapshot: Snapshot::default(),
            layer: Layer::default(),
            doorways: Doorways::default(),
        };
        ear.place(listener);
        ear
    }

    /// One with the same sources, that knows nothing of them yet.
    pub fn afresh(&self, id: ListenerId, listener: Listener, acoustics: &Acoustics) -> Self {
        let mut ear = Self::new(id, listener, acoustics);
        ear.rays.orders_without_images = self.rays.orders_without_images;
        ear.sources = self.sources.iter().map(Source::afresh).collect();
        ear.snapshot.sources.clone_from(&self.snapshot.sources);
        ear.snapshot.sources.iter_mut().for_each(|heard| heard.door = None);
        ear
    }

    pub fn place(&mut self, listener: Listener) {
        (self.listener, self.body.wanted) = (listener, listener.position);
        self.snapshot.orientation = listener.orientation;
    }

    /// `serial` is different for each source ever made, so that one that takes another's name doesn't glide from it.
    pub fn add_source(&mut self, id: SourceId, serial: u32) {
        let reverberation = Reverberation { revision: u64::from(serial) << 32, ..Reverberation::default() };
        let epoch = serial.wrapping_mul(0x9E37_79B9);
        self.snapshot.sources.push(Heard { epoch, reverberation, ..Heard::silent(id) });
        self.sources.push(Source::new());
    }

    /// Whether more updates would change nothing, until something moves.
    pub fn is_settled(&self) -> bool {
        self.updates_while_still >= SETTLING_UPDATES
            && self.body.is_placed()
            && self.layer.is_settled()
            && self.sources.iter().all(Source::is_settled)
    }

    pub fn update(&mut self, means: Means, scope: Scope) {
        let Means { acoustics, tracer, budget, refresh, air, statistics } = means;
        let Self { body: listener, router, field, rays, images, .. } = self;
        let (clock, space) = (&mut Instant::now(), acoustics.space());
        let whole = scope == Scope::All || listener.will_jump();
        listener.moved = 0.0;
        if whole {
            listener.step(space);
        }
        if listener.moved > 0.0 {
            router.listen(space, listener.place);
            rays.listener = Receiver::new(&space.walls.bvh, listener.place.position);
            self.updates_while_still = 0;
        }
        let rate = budget.direct_rays as f32 / self.sources.iter().map(Source::claim).sum::<f32>();
        let count = self.sources.len();
        let mut sources: Vec<_> = self.sources.iter_mut().zip(&mut self.snapshot.sources).collect();
        sources.retain(|(source, _)| whole || source.body.will_jump());
        (sources.par_iter_mut().with_min_len(CHUNK))
            .for_each(|(source, heard)| source.step(space, listener, router, rate, heard));
        let shared = Shared::new(budget, listener, count, sources.iter().map(|(source, _)| &**source));
        statistics.finish(Stage::Paths, clock);

        let settling = whole && self.updates_while_still < SETTLING_UPDATES;
        let from_listener = if settling { budget.listener_rays } else { 0 };
        rays.rays.clear();
        radiate(listener.place.position, RayKind::Listener, self.rays_sent, from_listener, &mut rays.rays);
        self.rays_sent = self.rays_sent.wrapping_add(from_listener as u32);
        self.updates_while_still += u32::from(settling);
        sources.iter_mut().for_each(|(source, _)| source.send_rays(&shared, &mut rays.rays));
        let first_link = rays.rays.len();
        // A cache that another simulation shares is left alone.
        let mut renewing = refresh.filter(|_| settling).zip(Arc::get_mut(&mut acoustics.cache));
        if let Some((refresh, cache)) = &mut renewing {
            refresh.send(cache, field, budget.cache_rays, &mut rays.rays);
        }
        tracer.trace(&acoustics.world, rays);
        statistics.finish(Stage::Rays, clock);

        if let Some((refresh, cache)) = renewing {
            refresh.receive(cache, &rays.hits[first_link..]);
        }
        // The walk takes one thread, so the others see to the sources meanwhile.
        let compose = || {
            let start = Instant::now();
            if settling {
                field.compose(&acoustics.cache, &rays.rays[..from_listener], &rays.hits, listener.moved, budget.hops);
            }
            start.elapsed()
        };
        let reflect = || {
            let (clock, space) = (&mut Instant::now(), acoustics.space());
            (sources.par_iter_mut().with_min_len(CHUNK))
                .for_each(|(source, _)| source.receive_rays(&shared, space, rays));
            statistics.finish(Stage::Reduce, clock);
            images.images.clear();
            images.listener = rays.listener;
            sources.iter_mut().for_each(|(source, _)| source.send_images(&shared, images));
            tracer.trace(&acoustics.world, images);
            statistics.finish(Stage::Images, clock);
        };
        let (composing, ()) = rayon::join(compose, reflect);
        statistics.times[Stage::Compose as usize] += composing;

        *clock = Instant::now();
        let late = Late { acoustics, field, changed: settling, air };
        (sources.par_iter_mut().with_min_len(CHUNK))
            .for_each(|(source, heard)| source.finish(&shared, &late, images, heard));
        statistics.finish(Stage::Gather, clock);
        statistics.count(rays, images);
    }
}
