//! One listener's part in an update.

use std::sync::Arc;
use std::time::Instant;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::beam::Beam;
use super::body::Body;
use super::doorways::Doorways;
use super::listeners::{Listener, ListenerId};
use super::shared::Shared;
use super::source::{Late, Source};
use super::{Acoustics, Budget, Stage, Statistics};
use crate::cache::{Field, Refresh};
use crate::design::Layer;
use crate::paths::Router;
use crate::snapshot::{Envelope, Heard, Reverberation, Snapshot, SourceId};
use crate::trace::{Batch, Ray, RayKind, Receiver, Tracer};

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
    /// Its own rays and the cache's, and the sources'.
    pub own: Batch,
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
            own: Batch::default(),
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
        self.sources.push(Source::new(serial));
    }

    /// Whether more updates would change nothing, until something moves.
    pub fn is_settled(&self) -> bool {
        self.updates_while_still >= SETTLING_UPDATES
            && self.body.is_placed()
            && self.layer.is_settled()
            && self.sources.iter().all(Source::is_settled)
    }

    pub fn update(&mut self, mut means: Means, scope: Scope) {
        let whole = scope == Scope::All || self.body.will_jump();
        let from_listener = self.listen(&mut means, whole);
        let Means { acoustics, tracer, budget, air, statistics, .. } = means;
        let Self { body: listener, router, field, own, rays, images, .. } = self;
        let (space, count) = (acoustics.space(), self.sources.len());
        let rate = budget.direct_rays as f32 / self.sources.iter().map(Source::claim).sum::<f32>();
        let mut sources: Vec<_> = self.sources.iter_mut().zip(&mut self.snapshot.sources).collect();
        sources.retain(|(source, _)| whole || source.body.will_jump());
        router.expect(sources.iter().filter(|(source, _)| listener.jumped() || source.body.will_jump()).count());

        // The walk takes one thread, so the others, and the GPU, see to the sources meanwhile.
        let compose = || {
            let start = Instant::now();
            if from_listener > 0 {
                field.compose(&acoustics.cache, &own.rays[..from_listener], &own.hits, listener.moved, budget.hops);
            }
            start.elapsed()
        };
        let follow = || {
            let clock = &mut Instant::now();
            if listener.moved > 0.0 {
                router.listen(space, listener.place);
                rays.listener = Receiver::new(&space.walls.bvh, listener.place.position);
            }
            sources.par_chunks_mut(CHUNK).for_each(|chunk| {
                chunk.iter().for_each(|(source, heard)| source.prefetch_direct(heard));
                chunk.iter_mut().for_each(|(source, _)| source.body.step(space));
                chunk.iter_mut().for_each(|(source, heard)| source.step(space, listener, router, rate, budget, heard));
            });
            let claims = sources.iter().map(|(source, _)| (source.claims, source.is_new()));
            let shared = Shared::new(budget, listener, count, claims);
            statistics.finish(Stage::Paths, clock);

            send_rays(sources.iter_mut().map(|(source, _)| &mut **source), &shared, &mut rays.rays);
            tracer.trace(&acoustics.world, rays);
            statistics.finish(Stage::Rays, clock);

            (sources.par_iter_mut().with_min_len(CHUNK))
                .for_each(|(source, _)| source.receive_rays(&shared, space, rays));
            statistics.finish(Stage::Reduce, clock);

            images.images.clear();
            images.listener = rays.listener;
            sources.iter_mut().for_each(|(source, _)| source.send_images(&shared, images));
            tracer.trace(&acoustics.world, images);
            statistics.count(own);
            statistics.count(rays);
            statistics.count(images);
            statistics.finish(Stage::Images, clock);
            shared
        };
        let (composing, shared) = rayon::join(compose, follow);
        statistics.times[Stage::Compose as usize] += composing;

        let (clock, late) = (&mut Instant::now(), Late { acoustics, field, changed: from_listener > 0, air });
        sources.par_chunks_mut(CHUNK).for_each(|chunk| {
            chunk.iter().for_each(|(source, heard)| source.prefetch_reflections(heard));
            chunk.iter_mut().for_each(|(source, heard)| source.finish(&shared, &late, images, heard));
        });
        statistics.finish(Stage::Gather, clock);
    }

    /// If the update is `whole`, moves the listener and traces its rays and the cache's. Says how many were its own.
    fn listen(&mut self, means: &mut Means, whole: bool) -> usize {
        let Means { acoustics, tracer, budget, refresh, statistics, .. } = means;
        let (body, own, clock) = (&mut self.body, &mut self.own, &mut Instant::now());
        body.moved = 0.0;
        if whole {
            body.step(acoustics.space());
        }
        if body.moved > 0.0 {
            self.updates_while_still = 0;
        }
        let settling = whole && self.updates_while_still < SETTLING_UPDATES;
        self.updates_while_still += u32::from(settling);
        let count = if settling { budget.listener_rays } else { 0 };
        own.rays.resize(count, Ray::zeroed());
        Beam::default().radiate(body.place.position, RayKind::Listener, &mut self.rays_sent, &mut own.rays);
        // A cache that another simulation shares is left alone.
        let mut renewing = refresh.take().filter(|_| settling).zip(Arc::get_mut(&mut acoustics.cache));
        if let Some((refresh, cache)) = &mut renewing {
            refresh.send(cache, &self.field, budget.cache_rays, &mut own.rays);
        }
        tracer.trace(&acoustics.world, own);
        if let Some((refresh, cache)) = renewing {
            refresh.receive(cache, &own.hits[count..]);
        }
        statistics.finish(Stage::Rays, clock);
        count
    }
}

/// Replaces `rays` with those of the sources whose turn it is.
fn send_rays<'a>(sources: impl Iterator<Item = &'a mut Source>, shared: &Shared, rays: &mut Vec<Ray>) {
    let (mut booked, mut total) = (Vec::new(), 0);
    for source in sources {
        let count = source.book_rays(shared, total);
        total += count;
        booked.extend((count > 0).then_some((source, count)));
    }
    rays.resize(total, Ray::zeroed());
    let mut rest = &mut rays[..];
    let turns: Vec<_> =
        booked.into_iter().filter_map(|(source, count)| Some((source, rest.split_off_mut(..count)?))).collect();
    turns.into_par_iter().with_min_len(CHUNK).for_each(|(source, rays)| source.send_rays(rays));
}
