//! What design does to one source's sound. The same steps make the snapshot and the explanation.

use glam::Vec3;
use nextroom_client::explanation::Cause;

use super::ambience::Spill;
use super::filters::{Filters, SETTING_IN};
use super::levels::{each, from_logarithm, loudest, ramp, sum};
use super::map::Near;
use super::outlook::Outlook;
use super::settings::Settings;
use crate::emission::Aim;
use crate::paths::{
    DirectMemory, NEAREST, OPAQUE, Place, Reflections, SAME_TAP, Space, Strand, outside_radius, spreading,
};
use crate::snapshot::{Arrival, Heard};
use crate::units::{Energy, SOUND_SPEED, Seconds};

/// The name of the arrival that weakened occlusion lets through, which no path of the simulation has.
const LEAK: u64 = u32::MAX as u64;
/// The reverberation's onset is only known to about a time bin. With these metres and this share added, it is
/// never earlier than the shortest way through the air unless it has come through a wall.
const ONSET_SLACK: [f32; 2] = [4.0, 0.25];
/// The least energy that is raised to a power.
const TINY: f32 = 1e-20;

/// A source as the simulation has it, for one listener.
#[derive(Clone, Copy)]
pub struct Physical<'a> {
    /// Where it is.
    pub place: Place,
    /// What is heard of it.
    pub heard: &'a Heard,
    /// What its direct arrivals, which come first, are made of.
    pub direct: &'a DirectMemory,
    /// Likewise for the other arrivals.
    pub reflections: &'a Reflections,
    /// None if it is omni.
    pub aim: Option<Aim<'a>>,
}

impl Physical<'_> {
    /// How many of its arrivals are direct.
    pub fn direct_arrivals(&self) -> usize {
        self.direct.strands().all.last().map_or(0, |last| last.arrival + 1).min(self.heard.arrivals.len())
    }
}

/// What a gain applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// By its index.
    Strand(usize),
    /// A straight path through open air that physics doesn't have.
    Leak,
    /// By its index.
    Reflection(usize),
    /// Every strand, the leak and an ambience.
    Dry,
    /// Every reflection, and the reverberation.
    Wet,
    /// Every reflection.
    Early,
    /// The reverberation.
    Late,
    /// Everything.
    All,
}

/// What is to be done to the reverberation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Late {
    pub gain: Energy,
    /// A factor on its times.
    pub stretch: f32,
}

impl Late {
    pub const SILENT: Self = Self { gain: Energy::ZERO, stretch: 1.0 };
}

/// One source being shaped. `note` is told of each gain.
pub struct Shaping<'a, Note> {
    pub space: Space<'a>,
    pub outlook: &'a Outlook,
    pub settings: &'a Settings,
    pub physical: Physical<'a>,
    /// Room for a path's points, which serves source after source.
    pub points: &'a mut Vec<Vec3>,
    pub note: Note,
}

fn length(arrival: &Arrival) -> f32 {
    arrival.delay.0 * SOUND_SPEED
}

/// Of some arrivals together.
pub fn energy(arrivals: &[Arrival]) -> Energy {
    sum(arrivals.iter().map(|arrival| arrival.energy))
}

impl<Note: FnMut(Part, Cause, Energy)> Shaping<'_, Note> {
    #[inline]
    fn noted(&mut self, part: Part, cause: Cause, gain: Energy) -> Energy {
        (self.note)(part, cause, gain);
        gain
    }

    fn ends(&self) -> [Vec3; 2] {
        [self.physical.place.position, self.outlook.listener.position]
    }

    /// What physics leaves at the end of a way of some metres, by distance alone.
    fn inverse_square(&self, length: f32) -> f32 {
        length.max(NEAREST).max(self.physical.heard.voicing.radius).powi(-2)
    }

    /// Gives `arrivals` the source's own. `late` is all the energy of its physical reverberation.
    pub fn point(&mut self, late: Energy, arrivals: &mut Vec<Arrival>) -> Late {
        let (settings, outlook, Physical { heard, reflections, place, .. }) =
            (self.settings, self.outlook, self.physical);
        let [source, listener] = self.ends();
        arrivals.clone_from(&heard.arrivals);
        let (direct, early) = arrivals.split_at_mut(self.physical.direct_arrivals());
        let site = outlook.site.as_ref().filter(|site| site.has_filters() || site.has_tones());
        let (no_filters, near) = (Filters::default(), site.map(|site| site.map.near(place)).unwrap_or_default());
        let filters = site.map_or(&no_filters, |site| &site.filters);

        let leak = self.direct(filters, direct);
        let (wet, stretch) = self.wet(&near, energy(early) + late);
        let gain = wet * self.noted(Part::Early, Cause::Gain, Energy::splat(settings.early));
        early.iter_mut().for_each(|arrival| arrival.energy *= gain);
        if !filters.is_empty() {
            for (index, (arrival, (order, bounces))) in
                early.iter_mut().zip(reflections.bounces(source, listener)).enumerate()
            {
                let [a, b, c, d] = bounces;
                let mut path = [source, a, b, c, d, listener];
                path[order + 1] = listener;
                arrival.energy *= self.noted(Part::Reflection(index), Cause::Portal, filters.along(&path[..order + 2]));
            }
        }
        // Two who stand in one doorway are both partly in each of its rooms, but nothing is between them.
        let apart = ramp(source.distance(listener), [0.0, 2.0 * SETTING_IN]);
        let gain = wet
            * self.noted(Part::Late, Cause::Portal, from_logarithm(outlook.passage(&near) * apart))
            * self.noted(Part::Late, Cause::Gain, Energy::splat(settings.late));
        arrivals.extend(leak);
        let gain = gain * self.dynamics(late * gain, arrivals);
        Late { gain, stretch }
    }

    /// Gives `arrivals` the one of an ambience.
    pub fn ambience(&mut self, spill: &Spill, arrivals: &mut Vec<Arrival>) {
        let dry = self.noted(Part::Dry, Cause::Gain, Energy::splat(self.settings.dry));
        arrivals.clear();
        arrivals.extend(spill.arrival().map(|arrival| Arrival { energy: arrival.energy * dry, ..arrival }));
        self.dynamics(Energy::ZERO, arrivals);
    }

    /// Compresses and cuts off the arrivals, and drops those that are silent. Returns the gain for the reverberation.
    fn dynamics(&mut self, late: Energy, arrivals: &mut Vec<Arrival>) -> Energy {
        let mut gain = Energy::ONE;
        if self.settings.has_dynamics() {
            gain = self.noted(Part::All, Cause::Gain, Energy::splat(self.settings.lift));
            let [compressed, left] =
                self.settings.dynamics(loudest((energy(arrivals) + late) * gain)).map(Energy::splat);
            gain *= self.noted(Part::All, Cause::Compression, compressed) * self.noted(Part::All, Cause::Cutoff, left);
            arrivals.iter_mut().for_each(|arrival| arrival.energy *= gain);
        }
        arrivals.retain(|arrival| arrival.energy != Energy::ZERO);
        gain
    }

    fn curve(&mut self, part: Part, length: f32) -> Energy {
        let gain = self.settings.curve_at(length).map_or(1.0, |level| level / self.inverse_square(length));
        self.noted(part, Cause::Curve, Energy::splat(gain))
    }

    /// Shapes the direct arrivals, and returns one more if weakened occlusion needs it.
    fn direct(&mut self, filters: &Filters, arrivals: &mut [Arrival]) -> Option<Arrival> {
        let (&Settings { occlusion, diffraction, dry, .. }, physical) = (self.settings, self.physical);
        let strands = physical.direct.strands();
        // All the bent ways are scaled alike, so that together they never pass more than the open air would.
        let bent = sum(strands.all.iter().filter(|strand| !strand.is_walled()).map(|strand| strand.kept));
        let bent = each(bent, |kept| kept.min(1.0));
        let unbending = strengthened(bent, diffraction);
        let mut extra = Energy::ZERO;
        if occlusion < 1.0 && bent != Energy::ONE {
            let (walls, parted, shadow) = (strands.walls, strands.parted, bent * unbending);
            let (weakened, opaque) = (each(walls, |passed| passed.max(OPAQUE).powf(occlusion)), OPAQUE.powf(occlusion));
            let wanted = weakened * parted + Energy::splat(opaque * (1.0 - parted));
            extra = Energy::from_fn(|band| ((wanted[band] - walls[band] * parted) * (1.0 - shadow[band])).max(0.0));
        }

        let mut first = 0;
        let walled = strands.all.first().filter(|strand| strand.is_walled() && strand.kept.mean() > OPAQUE);
        for (arrival, parts) in arrivals.iter_mut().zip(strands.all.chunk_by(|a, b| a.arrival == b.arrival)) {
            let (mut total, mut straight) = (Energy::ZERO, 0.0);
            for (index, strand) in (first..).zip(parts) {
                let part = Part::Strand(index);
                let mut gain = match strand.is_walled() {
                    false => self.noted(part, Cause::Diffraction, unbending),
                    true if occlusion >= 1.0 => {
                        self.noted(part, Cause::Occlusion, strengthened(strands.walls, occlusion))
                    }
                    true if walled.is_some() => self.noted(part, Cause::Occlusion, raised(strand, extra)),
                    true => Energy::ONE,
                };
                if !filters.is_empty() {
                    self.points.clear();
                    self.points.extend(physical.direct.points(strand));
                    gain *= self.noted(part, Cause::Portal, filters.along(self.points));
                }
                let share = strand.share * gain * self.curve(part, length(arrival));
                total += share;
                if strand.is_walled() && occlusion < 1.0 {
                    straight = (share.mean() - strand.share.mean()).max(0.0);
                }
            }
            self.turn_straight(arrival, straight / total.mean());
            (arrival.energy, first) = (arrival.energy * total * dry, first + parts.len());
        }
        let leak = (walled.is_none() && extra.mean() > OPAQUE).then(|| self.leak(filters, extra));
        self.noted(Part::Dry, Cause::Gain, Energy::splat(dry));
        match (leak, arrivals.first_mut()) {
            // Two taps so close together would comb.
            (Some(leak), Some(first)) if length(first) - length(&leak) < SAME_TAP => {
                first.energy += leak.energy;
                self.turn_straight(first, leak.energy.mean() / first.energy.mean());
                None
            }
            _ => leak,
        }
    }

    /// Turns an arrival toward the source, as a share of its energy now comes straight from there.
    fn turn_straight(&self, arrival: &mut Arrival, share: f32) {
        if share > 0.0 {
            let [source, listener] = self.ends();
            let straight = (source - listener).normalize_or(arrival.direction);
            arrival.direction = arrival.direction.lerp(straight, share.min(1.0)).normalize_or(straight);
        }
    }

    /// A share of what the open air would bring.
    fn leak(&mut self, filters: &Filters, share: Energy) -> Arrival {
        let (ends @ [source, listener], Physical { aim, heard, .. }) = (self.ends(), self.physical);
        let (direction, length) = ((source - listener).normalize_or(Vec3::Y), source.distance(listener));
        let delay = Seconds::to_travel(length);
        let energy = spreading(length, &self.space.level.air)
            * aim.map_or(Energy::ONE, |aim| aim.toward(-direction))
            * outside_radius(delay, heard.voicing.radius)
            * self.noted(Part::Leak, Cause::Occlusion, share)
            * self.noted(Part::Leak, Cause::Portal, filters.along(&ends))
            * self.curve(Part::Leak, length);
        Arrival { path: LEAK, delay, energy: energy * self.settings.dry, direction }
    }

    /// The gain on the reflections and the reverberation alike, whose energy is given, and the factor on decay times.
    fn wet(&mut self, near: &Near, wet: Energy) -> (Energy, f32) {
        let (Physical { heard, direct, .. }, [source, listener]) = (self.physical, self.ends());
        let (strands, straight, mut gain) = (&direct.strands().all, source.distance(listener), Energy::ONE);
        if self.settings.occlusion != 1.0 {
            let heard = sum(strands.iter().map(|strand| strand.kept)) + wet * self.inverse_square(straight).recip();
            let short = each(heard, |share| share.clamp(OPAQUE, 1.0));
            gain *= self.noted(Part::Wet, Cause::Occlusion, strengthened(short, self.settings.occlusion));
        }
        // A curve goes by the shortest way. By each echo's own length, it would cut every tail short.
        let onset = (heard.reverberation.onset.0 * SOUND_SPEED).max(straight);
        let by_air = strands.iter().find(|strand| !strand.is_walled());
        let way = match by_air.and_then(|strand| heard.arrivals.get(strand.arrival)) {
            Some(arrival) => length(arrival).min(onset * (1.0 + ONSET_SLACK[1]) + ONSET_SLACK[0]),
            None => onset,
        };
        if let Some(level) = self.settings.curve_at(way) {
            // Reflected sound hardly falls with distance, so what makes up for that would raise it without end.
            let most = (level / wet.mean().max(TINY)).max(1.0);
            gain *= self.noted(Part::Wet, Cause::Curve, Energy::splat((level / self.inverse_square(way)).min(most)));
        }
        let tone = self.outlook.tone(near);
        (gain * self.noted(Part::Wet, Cause::Cell, from_logarithm(tone.gain)), tone.decay.exp())
    }
}

/// The gain that multiplies by a factor the decibels of a loss that leaves `kept`.
#[inline]
fn strengthened(kept: Energy, factor: f32) -> Energy {
    if factor == 1.0 || kept == Energy::ONE {
        Energy::ONE
    } else {
        each(kept, |kept| kept.max(TINY).powf(factor - 1.0))
    }
}

/// The gain that adds to what a strand keeps.
fn raised(strand: &Strand, extra: Energy) -> Energy {
    Energy::from_fn(|band| 1.0 + extra[band] / strand.kept[band].max(TINY))
}
