//! One source's part in an update.

use std::ops::Range;

use glam::Vec3;

use super::Acoustics;
use super::beam::Beam;
use super::body::Body;
use super::budget::{Budget, Savings};
use super::emitter::Emitter;
use super::shared::{Claims, Shared};
use crate::cache::{Coupling, Field, Gathered, Keeping, add_delayed, onset};
use crate::geometry::Bounds;
use crate::memory::prefetch;

use crate::paths::{DirectMemory, Reflections, Router, Space, outside_radius};
use crate::snapshot::{Envelope, Heard, Reverberation};
use crate::trace::{Batch, Ray, RayKind, Receiver};
use crate::units::{Energy, SOUND_SPEED, Seconds};

/// The fewest rays worth a turn, and the most in one.
const TURN: Range<usize> = 32..512;
/// After this many rays with nothing moving, a source has found what it will. In a crowd it can keep fewer.
const ENOUGH_RAYS: usize = 16_384;
/// Metres that source and listener move between them before the images are due to be validated again.
const IMAGES_STALE: f64 = 0.1;
/// Metres from a change of geometry within which a source's rays are stale at once.
const NEARBY: f32 = 15.0;
/// Seconds after the direct sound before which no reverberation starts, so that the first sound gives the direction...
const AFTER_DIRECT: f32 = 0.002;
/// ...unless that is later than bins and zones could have blurred its start by: then a shorter way has been missed.
const BLUR: f32 = 0.03;
/// The share of a source's rays that are echo rays, which cost three times as much as the others.
const ECHOES: f32 = 0.4;

#[derive(Default)]
pub struct Source {
    serial: u32,
    pub body: Body,
    pub emitter: Emitter,
    pub claims: Claims,
    /// The design's factor on its loudness, for those.
    pub favour: f32,
    pub direct: DirectMemory,
    coupling: Coupling,
    echoes: Coupling,
    pub reflections: Reflections,
    /// Metres along its loudest direct path, and the delay of its first.
    path: f32,
    earliest: Option<f32>,
    beam: Beam,
    /// Of each of its two kinds.
    rays_sent: [u32; 2],
    rays_while_still: usize,
    enough_rays: usize,
    /// The sum of its odometer and the listener's when its images were last validated.
    validated_at: f64,
    /// Whether its reverberation is out of date, and whether it is altogether wrong.
    stale: bool,
    wrong: bool,
    late_loudness: f32,
    for_rays: Savings,
    for_images: Savings,
    for_gathering: Savings,
    /// Its jobs in the batch, and how many of those rays come before its echo rays.
    rays: Range<usize>,
    scattering: usize,
    images: Range<usize>,
}

impl Source {
    pub fn new(serial: u32) -> Self {
        let (for_rays, for_gathering) = (Savings::staggered(serial, TURN.start), Savings::staggered(serial, 1));
        Self { serial, favour: 1.0, for_rays, for_gathering, ..Self::default() }
    }

    /// One in the same place that knows nothing yet.
    pub fn afresh(&self) -> Self {
        let mut new = Self { emitter: self.emitter.clone(), ..Self::new(self.serial) };
        new.body.wanted = self.body.wanted;
        new
    }

    /// The level has changed: its cells, or its walls within some boxes.
    pub fn disturb(&mut self, changed: &[Bounds]) {
        let here = Bounds::of([self.body.place.position]);
        self.body.disturb(changed.iter().any(|changed| changed.gap_to(here) < NEARBY));
    }

    /// Its reverberation is to be gathered again, from the rays that it has.
    pub fn regather(&mut self) {
        self.stale = true;
    }

    /// Starts again with new rays.
    pub fn forget_rays(&mut self) {
        (self.coupling, self.echoes) = Default::default();
        (self.wrong, self.rays_while_still) = (true, 0);
    }

    pub fn renumber(&mut self, renumbering: &[u32]) {
        self.coupling.renumber(renumbering);
    }

    /// Its claim on the effort for direct sound. Design moves that by at most ten times, either way.
    pub fn claim(&self) -> f32 {
        self.direct.claim() * self.favour.clamp(1e-4, 1e4).sqrt().sqrt()
    }

    /// Asks for the memory that [`Self::step`] will wait on.
    pub fn prefetch_direct(&self, heard: &Heard) {
        self.direct.prefetch();
        prefetch(&heard.arrivals);
    }

    /// The same for [`Self::finish`].
    pub fn prefetch_reflections(&self, heard: &Heard) {
        self.reflections.prefetch();
        prefetch(&heard.arrivals);
    }

    /// Once its body and the listener have moved, finds its direct sound with `rate` rays for each unit of its claim.
    pub fn step(
        &mut self,
        space: Space,
        listener: &Body,
        router: &Router,
        rate: f32,
        budget: &Budget,
        heard: &mut Heard,
    ) {
        if self.body.jumped() {
            self.coupling = Coupling::default();
        }
        if self.body.jumped() || listener.jumped() {
            (self.direct, self.reflections, self.wrong) = (DirectMemory::default(), Reflections::default(), true);
            self.echoes = Coupling::default();
            heard.epoch = heard.epoch.wrapping_add(1);
            heard.reverberation =
                Reverberation { revision: heard.reverberation.revision + 1, ..Reverberation::default() };
        }
        if self.body.moved + listener.moved > 0.0 {
            self.rays_while_still = 0;
        }
        heard.arrivals.clear();
        self.direct.set_radius(self.emitter.radius);
        router.find(space, self.body.place, rate * self.claim(), &mut self.direct, &mut heard.arrivals);
        self.emitter.shape(&mut heard.arrivals, self.direct.departures());
        let direct: f32 = heard.arrivals.iter().map(|arrival| arrival.energy.mean()).sum();
        let loudest = heard.arrivals.iter().max_by(|a, b| a.energy.mean().total_cmp(&b.energy.mean()));
        self.earliest = heard.arrivals.iter().map(|arrival| arrival.delay.0).reduce(f32::min);
        let straight = || self.body.place.position.distance(listener.place.position);
        self.path = loudest.map_or_else(straight, |arrival| arrival.delay.0 * SOUND_SPEED);
        self.claims = Claims::new((direct + self.late_loudness) * self.favour, self.path, budget);
        // One that has had enough leaves its rays to the fainter ones, or a still scene would take minutes to settle.
        if self.rays_while_still >= self.enough_rays.max(1) {
            self.claims.rays *= 1e-3;
        }
    }

    /// Whether it has found all that it will, where it and the listener are.
    pub fn is_settled(&self) -> bool {
        self.body.is_placed() && self.rays_while_still >= self.enough_rays && !self.stale && !self.wrong
    }

    /// Whether what it knew was lost in a jump, its own or the listener's.
    pub fn is_new(&self) -> bool {
        self.wrong
    }

    fn income(&self, turns: usize, shared: &Shared) -> f32 {
        turns as f32 * self.claims.turns / shared.claims.turns
    }

    /// Takes its place in the batch, after `first` rays, and says how many it has.
    pub fn book_rays(&mut self, shared: &Shared, first: usize) -> usize {
        self.enough_rays = ENOUGH_RAYS.min(3 * shared.room);
        let count = if self.wrong {
            shared.first_rays
        } else if self.rays_while_still < self.enough_rays {
            let income = shared.rays * self.claims.rays / shared.claims.rays;
            self.for_rays.spend(income, TURN.start, TURN.end)
        } else {
            0
        };
        self.rays_while_still += count;
        let echoes = (count as f32 * ECHOES) as usize;
        let full = self.coupling.is_full(self.body.odometer, count - echoes, shared.room);
        self.scattering = if full { 0 } else { count - echoes };
        self.rays = first..first + self.scattering + echoes;
        self.rays.len()
    }

    /// Fills in those rays. All sources draw the same numbers, so that two in one place sound the same.
    pub fn send_rays(&mut self, rays: &mut [Ray]) {
        let ((scattering, echoes), origin) = (rays.split_at_mut(self.scattering), self.body.place.position);
        self.beam = Beam::along(self.direct.departures(), self.path);
        self.beam.radiate(origin, RayKind::Source, &mut self.rays_sent[0], scattering);
        self.beam.radiate(origin, RayKind::Echo, &mut self.rays_sent[1], echoes);
    }

    pub fn receive_rays(&mut self, shared: &Shared, space: Space, batch: &Batch) {
        if !self.rays.is_empty() {
            let (scattering, echoes) = batch.rays[self.rays.clone()].split_at(self.scattering);
            let (scattered, mirrored) = batch.hits[self.rays.clone()].split_at(self.scattering);
            let keeping = Keeping { room: shared.room, directions: self.emitter.aim().is_some() };
            let weight = |direction| self.beam.weight(direction);
            self.coupling.add(scattering, scattered, weight, self.body.odometer, keeping);
            self.echoes.add(echoes, mirrored, weight, self.body.odometer + shared.listener.odometer, keeping);
            self.reflections.suggest(mirrored, space.walls, batch.image_order() as usize);
            self.stale = true;
        }
    }

    pub fn send_images(&mut self, shared: &Shared, batch: &mut Batch) {
        let travelled = self.body.odometer + shared.listener.odometer;
        let resting = self.body.moved + shared.listener.moved == 0.0;
        let due = travelled - self.validated_at > if resting { 0.0 } else { IMAGES_STALE };
        let cost = self.reflections.count() + 1;
        let check = due && self.for_images.spend(self.income(shared.budget.images, shared), cost, cost) > 0;
        if check {
            (self.validated_at, self.stale) = (travelled, true);
        }
        let first = batch.images.len();
        self.reflections.send(self.body.place.position, check, &mut batch.images);
        self.images = first..batch.images.len();
    }

    /// Finishes `heard`: the reflections, and the reverberation if it is this source's turn.
    pub fn finish(&mut self, shared: &Shared, late: &Late, batch: &Batch, heard: &mut Heard) {
        let space = late.acoustics.space();
        let moved = self.body.moved + shared.listener.moved;
        self.reflections.receive(
            &batch.images[self.images.clone()],
            &batch.image_hits[self.images.clone()],
            space.walls,
            moved > 0.0,
        );
        self.stale |= self.reflections.fade(moved);
        let (source, listener) = (self.body.place.position, shared.listener.place.position);
        self.stale |= late.changed;
        let income = self.income(shared.gathers, shared);
        if self.wrong || self.stale && self.for_gathering.spend(income, 1, 1) > 0 {
            self.gather(late, batch.listener, shared.taps, &mut heard.reverberation);
            (self.wrong, self.stale) = (false, false);
        }
        let direct = heard.arrivals.len();
        heard.arrivals.extend(self.reflections.arrivals(source, listener, &space.level.air));
        self.emitter.shape(&mut heard.arrivals[direct..], self.reflections.departures(source, listener));
    }

    fn gather(&mut self, late: &Late, listener: Receiver, taps: usize, reverberation: &mut Reverberation) {
        let (source, aim, radius) = (self.body.place.position, self.emitter.aim(), self.emitter.radius);
        let mut gathered = self.coupling.gather(late.field, aim);
        self.echoes.gather_echoes(listener, aim, &mut gathered);
        self.reflections.rank(late.acoustics.space().walls, source, listener.position, aim, taps, |rest| {
            gathered.add(rest.delay, rest.energy * outside_radius(rest.delay, radius), rest.direction)
        });
        let Gathered { mut envelope, heading } = gathered;
        envelope.iter_mut().zip(late.air).for_each(|(bin, &left)| *bin *= left);
        let (found, straight) = (onset(&envelope).0, Seconds::to_travel(source.distance(listener.position)).0);
        let after_direct = self.earliest.map_or(0.0, |direct| (direct + AFTER_DIRECT).min(found + BLUR));
        let onset = Seconds(found.max(straight).max(after_direct));
        *reverberation = Reverberation {
            revision: reverberation.revision + 1,
            onset,
            envelope: Envelope::default(),
            direction: if heading.w > 0.0 { heading.truncate() / heading.w } else { Vec3::ZERO },
        };
        add_delayed(&envelope, Seconds(-onset.0), &mut reverberation.envelope);
        self.late_loudness = envelope.iter().map(Energy::mean).sum();
    }
}

/// What a source's reverberation is gathered from.
pub struct Late<'a> {
    pub acoustics: &'a Acoustics,
    pub field: &'a Field,
    /// Whether the field changed in this update.
    pub changed: bool,
    /// What air leaves of the sound in each time bin.
    pub air: &'a Envelope,
}
