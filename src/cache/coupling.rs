//! A source's way into the cache: where its recent rays first scattered.

use std::collections::VecDeque;
use std::f32::consts::PI;

use fearless_simd::{Level, dispatch};
use glam::{Vec3, Vec4};

use super::{Cache, Field, add_delayed};
use crate::emission::Aim;
use crate::snapshot::{Envelope, TIME_BINS, bin_at};
use crate::trace::{Hit, NOWHERE, Ray, Receiver};
use crate::units::{Energy, Seconds};

/// Metres that a source moves before a ray is stale.
const STALE: f32 = 0.5;
/// Stale rays are kept rather than have fewer than this.
const FEWEST_RAYS: usize = 96;
/// Rays whose delays fall in one time bin are delayed together. Those past this many bins go with the last.
const CLASSES: usize = 14;
/// The share of a directional source's power that all its rays carry, in case a narrow beam holds none of them.
const SPILL: f32 = 1e-3;

#[derive(Clone, Copy)]
struct Sample {
    patch: u32,
    delay: Seconds,
    /// How far the source had travelled.
    odometer: f64,
}

/// A source's recent rays, oldest first. Those that were lost count too.
#[derive(Default)]
pub struct Coupling {
    samples: VecDeque<Sample>,
    energies: VecDeque<Energy>,
    /// The directions that they left in. It is empty for an omni source.
    departures: VecDeque<Vec3>,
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

impl Coupling {
    /// How many rays it holds.
    pub fn rays(&self) -> usize {
        self.samples.len()
    }

    /// Takes the hits of rays sent when the source had travelled `odometer` metres, and keeps at most `room`.
    /// `aimed` has those rays if the source is directional, and is always empty if it is omni.
    pub fn add(&mut self, hits: &[Hit], aimed: &[Ray], odometer: f64, room: usize) {
        // Swapping good rays for others would only make a still source wander.
        if self.rays() == room && self.samples.front().is_some_and(|oldest| oldest.odometer == odometer) {
            return;
        }
        self.samples.extend(hits.iter().map(|hit| Sample {
            patch: hit.node,
            delay: Seconds::to_travel(hit.length),
            odometer,
        }));
        self.energies.extend(hits.iter().map(|hit| hit.energy));
        self.departures.extend(aimed.iter().map(|ray| ray.direction));
        let stale = self.samples.partition_point(|sample| odometer - sample.odometer > STALE.into());
        let dropped = stale.min(self.rays().saturating_sub(FEWEST_RAYS)).max(self.rays().saturating_sub(room));
        self.samples.drain(..dropped);
        self.energies.drain(..dropped);
        self.departures.drain(..dropped.min(self.departures.len()));
    }

    /// Carries on with a new cache, given the new number of each old node. Rays whose patches are gone are dropped.
    pub fn renumber(&mut self, renumbering: &[u32]) {
        let renumbered = |(sample, energy): (Sample, Energy)| match renumbering.get(sample.patch as usize) {
            Some(&NOWHERE) => None,
            patch => Some((Sample { patch: patch.copied().unwrap_or(NOWHERE), ..sample }, energy)),
        };
        let mut kept = self.samples.iter().map(|&sample| renumbered((sample, Energy::ZERO)).is_some());
        self.departures.retain(|_| kept.next() == Some(true));
        (self.samples, self.energies) =
            self.samples.drain(..).zip(self.energies.drain(..)).filter_map(renumbered).unzip();
    }

    /// Adds the sound that these rays, which are echo rays, brought to a receiver.
    pub fn gather_echoes(&self, receiver: Receiver, aim: Option<Aim>, gathered: &mut Gathered) {
        let each = 4.0 * PI / (self.rays() as f32 * receiver.area);
        for (sample, energy) in self.arrived(aim, Energy::ZERO) {
            gathered.add(sample.delay, energy * each, Vec3::ZERO);
        }
    }

    /// The rays that weren't lost, with their energies. A directional source's are weighted by its pattern and `spill`.
    #[inline(always)]
    fn arrived(&self, aim: Option<Aim>, spill: Energy) -> impl Iterator<Item = (&Sample, Energy)> {
        let rays =
            self.samples.iter().zip(&self.energies).enumerate().filter(|(_, (sample, _))| sample.patch != NOWHERE);
        rays.map(
            #[inline(always)]
            move |(index, (sample, &energy))| match &aim {
                None => (sample, energy),
                Some(aim) => (sample, energy * (aim.toward(self.departures[index]) + spill)),
            },
        )
    }

    /// The sound from the source that scatters on its way to the listener.
    pub fn gather(&self, cache: &Cache, field: &Field, aim: Option<Aim>) -> Gathered {
        dispatch!(Level::new(), _ => match aim {
            // Apart, so that an omni source's loop has no trace of a pattern.
            None => self.gather_with_simd(cache, field, None),
            Some(aim) => self.gather_with_simd(cache, field, Some(aim)),
        })
    }

    #[inline(always)]
    fn gather_with_simd(&self, cache: &Cache, field: &Field, aim: Option<Aim>) -> Gathered {
        let mut gathered = Gathered::default();
        // Each class's envelope, its energy times delay, and its energy.
        let mut classes = [(Envelope::default(), 0.0, 0.0); CLASSES];
        let (mut solid_angle, mut spill) = (Energy::splat(4.0 * PI / self.rays() as f32), Energy::ZERO);
        if let Some(aim) = &aim {
            // Few rays fall in a beam, so they are scaled to carry exactly the source's power between them.
            spill = aim.power() * SPILL;
            let mut sent = Energy::splat(f32::MIN_POSITIVE);
            for &departure in &self.departures {
                sent += aim.toward(departure) + spill;
            }
            solid_angle = Energy::from_fn(|band| 4.0 * PI * aim.power()[band] / sent[band]);
        }
        for (sample, energy) in self.arrived(aim, spill) {
            let Some((bins, heading, to_radiance)) = field.at(cache, sample.patch) else { continue };
            let weight = energy * (solid_angle * to_radiance);
            let (envelope, moment, total) = &mut classes[bin_at(sample.delay).min(CLASSES - 1)];
            for (sum, &bin) in envelope.iter_mut().zip(bins) {
                *sum += bin * weight;
            }
            let heading = heading * weight.mean();
            gathered.heading += heading;
            (*moment, *total) = (*moment + heading.w * sample.delay.0, *total + heading.w);
        }
        for (envelope, moment, total) in classes.iter().filter(|class| class.2 > 0.0) {
            add_delayed(envelope, Seconds(moment / total), &mut gathered.envelope);
        }
        gathered
    }
}
