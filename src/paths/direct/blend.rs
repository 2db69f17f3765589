//! Turns a source's taut strings into arrivals, so that none comes or goes with a jump.

use glam::Vec3;

use super::detour::window;
use super::diffraction::{diffraction, parted};
use super::probe::{Knot, Probe, length};
use super::strand::{Strand, Strands};
use super::transmission::transmission;
use crate::paths::{NEAREST, spreading};
use crate::snapshot::Arrival;
use crate::units::{Energy, Seconds};

/// Metres. Ways whose lengths differ by less would comb audibly as two taps, so they are one.
pub const SAME_TAP: f32 = 0.6;
/// Metres between two strings under which they are one way found twice.
const SAME_WAY: f32 = 0.08;
/// Metres between two strings over which their energies start to add, and add in full. Nearer, they share one
/// Fresnel zone, which each has already counted.
const SEPARATE: [f32; 2] = [1.0, 2.5];

/// The 1 kHz octave, whose energies weight the delays and directions of ways that are one tap.
const STEERING_BAND: usize = 3;

/// An arrival, with what it takes to follow small moves of both ends.
#[derive(Clone, Copy)]
pub struct Tap {
    pub path: u32,
    pub length: f32,
    energy: Energy,
    direction: Vec3,
    /// The points that it seems to come from and to leave for, and the length between. None if it is straight.
    bent: Option<(Vec3, Vec3, f32)>,
}

impl Tap {
    /// Moves its ends. Its losses stay as they were.
    pub fn follow(&mut self, listener: Vec3, source: Vec3) {
        let (first, last, between) = self.bent.unwrap_or((source, source, 0.0));
        let length = listener.distance(first) + between + last.distance(source);
        self.energy *= (self.length.max(NEAREST) / length.max(NEAREST)).powi(2);
        (self.length, self.direction) = (length, (first - listener).normalize_or(self.direction));
    }

    pub fn departure(&self, listener: Vec3, source: Vec3) -> Vec3 {
        (self.bent.map_or(listener, |(_, last, _)| last) - source).normalize_or(-self.direction)
    }

    pub fn arrival(&self) -> Arrival {
        let Self { path, length, energy, direction, .. } = *self;
        Arrival { path: path.into(), delay: Seconds::to_travel(length), energy, direction }
    }
}

fn ramp(value: f32, [low, high]: [f32; 2]) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

/// The farthest that a bend of either string is from the other string.
fn separation(a: &[Knot], b: &[Knot]) -> f32 {
    let off = |point: Vec3, leg: &[Knot]| {
        let (span, gap) = (leg[1].point - leg[0].point, point - leg[0].point);
        gap.distance_squared(span * (gap.dot(span) / span.length_squared().max(1e-12)).clamp(0.0, 1.0))
    };
    let farthest = |a: &[Knot], b: &[Knot]| {
        a.iter().map(|knot| b.windows(2).map(|leg| off(knot.point, leg)).fold(f32::MAX, f32::min)).fold(0.0, f32::max)
    };
    farthest(a, b).max(farthest(b, a)).sqrt()
}

/// How much a longer string counts beside the shortest: fully at a tie, and not at all at the end of the window
/// or where the shortest is about to come out of the shadow that parts them.
fn weight(shortest: &[Knot], other: &[Knot]) -> f32 {
    let same = |(a, b): &(&Knot, &Knot)| a.wedge.is_some() && a.wedge == b.wedge;
    let (ours, theirs) = (&shortest[1..shortest.len() - 1], &other[1..other.len() - 1]);
    let head = ours.iter().zip(theirs).take_while(same).count();
    let tail = ours[head..].iter().rev().zip(theirs[head..].iter().rev()).take_while(same).count();
    let apart = &shortest[head..shortest.len() - tail];
    let detour = (length(apart) - apart[0].point.distance(apart[apart.len() - 1].point)).max(0.0);
    let excess = (length(other) - length(shortest)).max(0.0);
    (detour / (detour + excess + 1e-7)).sqrt() * (1.0 - ramp(excess, [0.0, window(detour)]))
}

/// Sorts strings by length, and drops those that repeat another or are too long to be heard.
pub fn sift(probe: &Probe, strings: &mut Vec<Vec<Knot>>, most: usize) {
    strings.sort_by_cached_key(|string| length(string).to_bits());
    let mut kept: Vec<Vec<Knot>> = Vec::new();
    for string in strings.drain(..) {
        probe.charge(kept.len() * string.len() * string.len());
        let is_heard = kept.first().is_none_or(|shortest| weight(shortest, &string) > 0.0);
        if kept.len() < most && is_heard && kept.iter().all(|other| separation(other, &string) > SAME_WAY) {
            kept.push(string);
        }
    }
    *strings = kept;
}

/// The arrivals by sifted strings and through the walls, shortest first and not yet named. `strands` gets their parts.
pub fn blend(probe: &Probe, strings: &[Vec<Knot>], [listener, source]: [Vec3; 2], strands: &mut Strands) -> Vec<Tap> {
    let air = &probe.space.level.air;
    let (mut taps, mut total, mut sum, mut depth) = (Vec::new(), Energy::ZERO, Energy::ZERO, f32::MAX);
    strands.all.clear();
    for (index, string) in strings.iter().enumerate() {
        let ((kept, deepest), length) = (diffraction(probe, string, |_| {}), length(string));
        let kept = kept * if index == 0 { 1.0 } else { weight(&strings[0], string) };
        let energy = spreading(length, air) * kept;
        let apart = strings[..index].iter().map(|other| separation(other, string)).fold(f32::MAX, f32::min);
        let adds = ramp(apart, SEPARATE);
        total = Energy::from_fn(|band| total[band].max(energy[band]) + adds * total[band].min(energy[band]));
        (sum, depth) = (sum + energy, depth.min(deepest));
        let (first, last) = (string[1].point, string[string.len() - 2].point);
        let bent = (string.len() > 2).then(|| (first, last, length - listener.distance(first) - last.distance(source)));
        taps.push(Tap { path: 0, length, energy, direction: (first - listener).normalize_or(Vec3::Y), bent });
        strands.all.push(Strand { kept, share: Energy::ONE, arrival: 0, string: Some(index) });
    }
    if taps.len() > 1 {
        let scale = Energy::from_fn(|band| total[band] / sum[band].max(f32::MIN_POSITIVE));
        taps.iter_mut().for_each(|tap| tap.energy *= scale);
        strands.all.iter_mut().for_each(|strand| strand.kept *= scale);
    }
    let hidden = strings.first().is_none_or(|string| string.len() > 2);
    let through = hidden.then(|| transmission(probe, listener, source, |_| {})).flatten();
    (strands.walls, strands.parted) = (through.unwrap_or_default(), if hidden { parted(depth) } else { 0.0 });
    if let Some(through) = through {
        let ((direction, length), kept) = ((source - listener).normalize_and_length(), through * strands.parted);
        taps.insert(0, Tap { path: 0, length, energy: spreading(length, air) * kept, direction, bent: None });
        strands.all.insert(0, Strand { kept, share: Energy::ONE, arrival: 0, string: None });
    }
    let mut strands = strands.all.iter_mut();
    let merge_near = |(arrival, near): (usize, &[Tap])| {
        let merged = merge(near, listener, source);
        for (tap, strand) in near.iter().zip(&mut strands) {
            let share = Energy::from_fn(|band| tap.energy[band] / merged.energy[band].max(f32::MIN_POSITIVE));
            (strand.arrival, strand.share) = (arrival, share);
        }
        merged
    };
    taps.chunk_by(|a, b| b.length - a.length < SAME_TAP).enumerate().map(merge_near).collect()
}

/// One tap with the energy of several, their mean direction and their mean delay.
fn merge(taps: &[Tap], listener: Vec3, source: Vec3) -> Tap {
    if let [only] = taps {
        return *only;
    }
    let energy = taps.iter().fold(Energy::ZERO, |sum, tap| sum + tap.energy);
    let share = |tap: &Tap| tap.energy[STEERING_BAND] / energy[STEERING_BAND].max(f32::MIN_POSITIVE);
    let length = taps[0].length + taps.iter().map(|tap| share(tap) * (tap.length - taps[0].length)).sum::<f32>();
    let direction = taps.iter().map(|tap| tap.direction * share(tap)).sum::<Vec3>().normalize_or(taps[0].direction);
    let loudest = taps.iter().max_by(|a, b| share(a).total_cmp(&share(b))).unwrap_or(&taps[0]);
    let (first, last, _) = loudest.bent.unwrap_or((source, listener, 0.0));
    let departure = taps.iter().map(|tap| tap.departure(listener, source) * share(tap)).sum::<Vec3>();
    let last = departure.try_normalize().map_or(last, |departure| source + departure * last.distance(source));
    let ahead = listener.distance(first);
    let bent = Some((listener + direction * ahead, last, length - ahead - last.distance(source)));
    Tap { path: 0, length, energy, direction, bent }
}
