//! A source's way into the cache: where its recent rays first scattered, or met a portal.

use std::collections::VecDeque;
use std::f32::consts::PI;
use std::slice::from_ref;

use fearless_simd::{Level, dispatch};
use glam::{Vec3, Vec4};

use super::links::Link;
use super::{Field, add_delayed};
use crate::emission::Aim;
use crate::geometry::sampling::{fraction, hash};
use crate::memory::{prefetch, prefetch_item};
use crate::snapshot::{Envelope, TIME_BINS, bin_at};
use crate::trace::{Hit, NOWHERE, Ray, Receiver};
use crate::units::{Energy, Seconds};

/// Metres that a source moves before a ray is stale.
const STALE: f32 = 0.5;
/// Stale rays are kept rather than have fewer than this.
const FEWEST_RAYS: usize = 96;
/// Rays whose delays fall in one time bin are delayed together. Those past this many bins go with the last.
const CLASSES: usize = 14;
/// All rays give the level, but only about this many, drawn by what they bring, give its course in time.
const SHAPING_RAYS: f32 = 384.0;
/// How many of those ahead a zone is asked for.
const AHEAD: usize = 3;
/// The share of a directional source's power that all its rays carry, in case a narrow beam holds none of them.
const SPILL: f32 = 1e-3;

/// A source's recent rays, oldest first. Those that were lost count too.
#[derive(Default)]
pub struct Coupling {
    links: VecDeque<Link>,
    /// The runs that they were sent in.
    turns: VecDeque<Turn>,
    /// The directions that they left in, and their weights. It is empty for an omni source.
    departures: VecDeque<(Vec3, f32)>,
}

#[derive(Clone, Copy)]
struct Turn {
    /// How far the source had travelled.
    odometer: f64,
    rays: usize,
    /// The sum of their weights.
    weight: f32,
}

/// What a [`Coupling`] keeps.
#[derive(Clone, Copy)]
pub struct Keeping {
    /// The most rays.
    pub room: usize,
    /// Whether their directions too, as a directional source needs.
    pub directions: bool,
}

/// Sound by time since emission.
#[derive(Default)]
pub struct Gathered {
    /// What arrives.
    pub envelope: Envelope,
    /// The sum of energy times the direction that it comes from, and of energy.
    pub heading: Vec4,
}

impl Gathered {
    /// Adds sound that comes at one moment, from a direction that is zero if it is unknown.
    pub fn add(&mut self, delay: Seconds, energy: Energy, direction: Vec3) {
        self.envelope[bin_at(delay).min(TIME_BINS - 1)] += energy;
        self.heading += direction.extend(1.0) * energy.mean();
    }
}

/// The rays of about one delay.
#[derive(Clone, Copy, Default)]
struct Class {
    energy: Energy,
    /// The sum of the mean energy times the delay.
    moment: f32,
    /// The mean energy from one ray that is drawn to the next, and how much of that has been passed.
    step: f32,
    passed: f32,
}

impl Coupling {
    /// How many rays it holds.
    pub fn rays(&self) -> usize {
        self.links.len()
    }

    /// The solid angle that a ray of weight 1 stands for.
    fn solid_angle(&self) -> f32 {
        4.0 * PI / self.turns.iter().map(|turn| turn.weight).sum::<f32>()
    }

    /// Whether it has no room for more rays, and all were sent from here. Swapping them would only make it wander.
    pub fn is_full(&self, odometer: f64, more: usize, room: usize) -> bool {
        self.rays() + more > room && self.turns.front().is_some_and(|turn| turn.odometer == odometer)
    }

    /// Takes rays that were sent when the source had travelled `odometer` metres. `weight` gives what one counts for.
    pub fn add(&mut self, rays: &[Ray], hits: &[Hit], weight: impl Fn(Vec3) -> f32, odometer: f64, keeping: Keeping) {
        if hits.is_empty() || self.is_full(odometer, hits.len(), keeping.room) {
            return;
        }
        let weights: Vec<f32> = rays.iter().map(|ray| weight(ray.direction)).collect();
        if keeping.directions {
            self.departures.extend(rays.iter().map(|ray| ray.direction).zip(weights.iter().copied()));
        }
        let mut links = vec![Link::LOST; hits.len()];
        dispatch!(Level::new(), _ => for ((link, hit), &weight) in links.iter_mut().zip(hits).zip(&weights) {
            let dither = fraction(hash(hit.length.to_bits()));
            *link = Link::new(hit.node, Seconds::to_travel(hit.length), hit.energy * weight, dither);
        });
        self.links.extend(&links);
        self.turns.push_back(Turn { odometer, rays: hits.len(), weight: weights.iter().sum() });
        while let Some(&oldest) = self.turns.front().filter(|_| self.turns.len() > 1) {
            let stale = odometer - oldest.odometer > STALE.into() && self.rays() - oldest.rays >= FEWEST_RAYS;
            if !stale && self.rays() <= keeping.room {
                break;
            }
            self.turns.pop_front();
            self.links.drain(..oldest.rays);
            self.departures.drain(..oldest.rays.min(self.departures.len()));
        }
    }

    /// Carries on with a new cache, given the new number of each old node. Rays whose nodes are gone are dropped.
    pub fn renumber(&mut self, renumbering: &[u32]) {
        let kept = |link: &Link| renumbering.get(link.node as usize) != Some(&NOWHERE);
        let mut links = self.links.iter();
        for turn in &mut self.turns {
            let rays = links.by_ref().take(turn.rays).filter(|link| kept(link)).count();
            (turn.weight, turn.rays) = (turn.weight * rays as f32 / turn.rays.max(1) as f32, rays);
        }
        let mut links = self.links.iter();
        self.departures.retain(|_| links.next().is_some_and(kept));
        self.links.retain(kept);
        self.links.iter_mut().for_each(|link| link.node = *renumbering.get(link.node as usize).unwrap_or(&NOWHERE));
    }

    /// Adds the sound that these rays, which are echo rays, brought to a receiver.
    pub fn gather_echoes(&self, receiver: Receiver, aim: Option<Aim>, gathered: &mut Gathered) {
        let each = self.solid_angle() / receiver.area;
        for (link, energy) in self.arrived(aim, Energy::ZERO) {
            gathered.add(link.delay, energy * each, Vec3::ZERO);
        }
    }

    /// The rays that weren't lost, with their energies. A directional source's are weighted by its pattern and `spill`.
    #[inline(always)]
    fn arrived(&self, aim: Option<Aim>, spill: Energy) -> impl Iterator<Item = (&Link, Energy)> {
        self.links.iter().enumerate().filter(|(_, link)| link.node != NOWHERE).map(
            #[inline(always)]
            move |(index, link)| match &aim {
                None => (link, link.left()),
                Some(aim) => (link, link.left() * (aim.toward(self.departures[index].0) + spill)),
            },
        )
    }

    /// The sound from the source that scatters on its way to the listener.
    pub fn gather(&self, field: &Field, aim: Option<Aim>) -> Gathered {
        dispatch!(Level::new(), _ => match aim {
            // Apart, so that an omni source's loop has no trace of a pattern.
            None => self.gather_with_simd(field, None),
            Some(aim) => self.gather_with_simd(field, Some(aim)),
        })
    }

    #[inline(always)]
    fn gather_with_simd(&self, field: &Field, aim: Option<Aim>) -> Gathered {
        let (mut gathered, deposits) = (Gathered::default(), &field.deposits);
        let (mut solid_angle, mut spill) = (Energy::splat(self.solid_angle()), Energy::ZERO);
        if let Some(aim) = &aim {
            // Few rays fall in a beam, so they are scaled to carry exactly the source's power between them.
            spill = aim.power() * SPILL;
            let mut sent = Energy::splat(f32::MIN_POSITIVE);
            for &(departure, weight) in &self.departures {
                sent += (aim.toward(departure) + spill) * weight;
            }
            solid_angle = Energy::from_fn(|band| 4.0 * PI * aim.power()[band] / sent[band]);
        }
        let each = solid_angle * deposits.total.max(1.0).recip();
        let mut classes = [Class::default(); CLASSES];
        let mut brought = Vec::with_capacity(self.rays());
        let stops = self.links.iter().filter_map(|link| deposits.stops.get(link.node as usize));
        stops.for_each(|stop| prefetch(from_ref(stop)));
        for (link, energy) in self.arrived(aim, spill) {
            let stop = &deposits.stops[link.node as usize];
            let weight = energy * (each * stop.to_radiance);
            let (energy, class) = (weight * stop.energy, bin_at(link.delay).min(CLASSES - 1));
            let mean = energy.mean();
            gathered.heading += (stop.heading * weight.mean()).extend(mean);
            classes[class].energy += energy;
            classes[class].moment += mean * link.delay.0;
            brought.push((mean, class as u32, stop.zone));
        }

        for class in &mut classes {
            let mean = class.energy.mean();
            class.step = (mean / (SHAPING_RAYS * mean / gathered.heading.w).ceil()).max(f32::MIN_POSITIVE);
            class.passed = 0.5 * class.step;
        }
        // From here on, each has how many times it was drawn in place of its energy.
        brought.retain_mut(|(mean, class, _)| {
            let Class { step, passed, .. } = &mut classes[*class as usize];
            *passed += *mean;
            *mean = (*passed / *step).floor();
            *passed -= *mean * *step;
            *mean > 0.0
        });
        let mut shapes = [Envelope::default(); CLASSES];
        for (index, &(times, class, zone)) in brought.iter().enumerate() {
            brought.get(index + AHEAD).into_iter().for_each(|&(.., later)| prefetch_item(&deposits.zones, later));
            let zone = &deposits.zones[zone as usize].bins;
            let weight = ratio(Energy::splat(times), sum(zone));
            shapes[class as usize].iter_mut().zip(zone).for_each(|(sum, &bin)| *sum += bin * weight);
        }
        for (class, shape) in classes.iter().zip(&mut shapes).filter(|(class, _)| class.energy.mean() > 0.0) {
            let scale = ratio(class.energy, sum(shape));
            shape.iter_mut().for_each(|bin| *bin *= scale);
            add_delayed(shape, Seconds(class.moment / class.energy.mean()), &mut gathered.envelope);
        }
        gathered
    }
}

#[inline(always)]
fn sum(envelope: &Envelope) -> Energy {
    let halves = envelope.as_chunks().0.iter().fold([Energy::ZERO; 2], |[a, b], &[c, d]| [a + c, b + d]);
    halves[0] + halves[1]
}

/// Zero in a band where the divisor is.
#[inline(always)]
fn ratio(over: Energy, under: Energy) -> Energy {
    Energy(std::array::from_fn(|band| if under[band] > 1e-30 { over[band] / under[band] } else { 0.0 }))
}
