//! Makes one snapshot of what several listeners hear, so that rendering them costs about as much as rendering one.

use glam::Quat;

use super::ear::Ear;
use super::listeners::MOST_LISTENERS;
use crate::cache::add_delayed;
use crate::geometry::sampling::hash_all;
use crate::snapshot::{Arrival, Heard, Reverberation, Snapshot};
use crate::units::{Energy, Seconds};

/// Players share a source by this power of its energy at each, so 3 dB louder takes nine tenths. Two copies at
/// different delays would sound like a pipe, and a sudden swap would be heard too.
const RIVALRY: i32 = 3;
/// Shares are rounded to this many steps, so that a faint copy costs nothing and the late sound is seldom fitted anew.
const STEPS: f32 = 64.0;

/// One listener's part in a source's sound.
struct Part<'a> {
    ear: &'a Ear,
    heard: &'a Heard,
    /// A factor on the energy.
    share: f32,
    /// Takes a direction to where the first listener must hear it, to hear it as this one does.
    turn: Quat,
}

/// Whether one listener's own snapshot is the whole mix.
pub fn is_plain(ears: &[Ear]) -> bool {
    matches!(ears, [ear] if ear.listener.camera.is_none() && ear.listener.microphone.is_none())
}

/// Brings `mix` up to date.
pub fn mix(ears: &[Ear], mix: &mut Snapshot) {
    let first = ears[0].heard();
    mix.orientation = first.orientation;
    mix.doors.clone_from(&first.doors);
    mix.sources.truncate(first.sources.len());
    mix.sources.extend_from_slice(&first.sources[mix.sources.len()..]);
    let mut parts = Vec::with_capacity(MOST_LISTENERS);
    for (index, mixed) in mix.sources.iter_mut().enumerate() {
        let loudness = |ear: &Ear| f64::from(loudness(&ear.heard().sources[index]).max(1e-12)).powi(RIVALRY);
        let players: f64 = ears.iter().filter(|ear| ear.listener.microphone.is_none()).map(loudness).sum();
        parts.clear();
        parts.extend(ears.iter().map(|ear| Part {
            ear,
            heard: &ear.heard().sources[index],
            share: match ear.listener.microphone {
                Some(gain) => gain * gain,
                None => ((loudness(ear) / players) as f32 * STEPS).round() / STEPS,
            },
            turn: first.orientation * ear.snapshot.orientation.inverse(),
        }));
        parts.retain(|part| part.share > 0.0);

        let mut arrivals = std::mem::take(&mut mixed.arrivals);
        arrivals.clear();
        arrivals.extend(parts.iter().flat_map(Part::arrivals));
        let (own, revision) = (&first.sources[index], revision(&parts));
        let kept = mixed.source == own.source && mixed.reverberation.revision == revision;
        let reverberation =
            if kept { std::mem::take(&mut mixed.reverberation) } else { reverberation(&parts, revision) };
        // The first listener's doors say nothing of what another hears.
        let door = own.door.filter(|_| parts.iter().all(|part| part.ear.id == ears[0].id));
        *mixed = Heard { arrivals, reverberation, door, ..*own };
    }
}

fn loudness(heard: &Heard) -> f32 {
    let arrivals = heard.arrivals.iter().map(|arrival| &arrival.energy);
    arrivals.chain(&heard.reverberation.envelope).fold(Energy::ZERO, |sum, &energy| sum + energy).mean()
}

impl Part<'_> {
    fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        let listener = &self.ear.listener;
        // The first listener's jumps are told by the epoch. Another's paths get new names, so that they don't glide.
        let id = u32::from(self.ear.id.0);
        let tag = if id == 0 { 0 } else { u64::from(hash_all([id, self.heard.epoch]) | 1 << 31) >> 8 << 40 };
        self.heard.arrivals.iter().map(move |arrival| Arrival {
            path: arrival.path ^ tag,
            energy: arrival.energy * self.share,
            direction: self.turn * listener.direction_of(arrival),
            ..*arrival
        })
    }
}

/// Changes with anything that the mixed reverberation is made from.
fn revision(parts: &[Part]) -> u64 {
    parts.iter().fold(0, |sum: u64, part| {
        let turn = part.turn.to_array().map(|value| (value * 16.0).round() as i32 as u32);
        let setting = hash_all([part.ear.id.0.into(), part.share.to_bits()].into_iter().chain(turn));
        (sum ^ part.heard.reverberation.revision ^ u64::from(setting) << 16).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    })
}

fn reverberation(parts: &[Part], revision: u64) -> Reverberation {
    let energy = |part: &Part| part.heard.reverberation.envelope.iter().map(Energy::mean).sum::<f32>() * part.share;
    let sounding = || parts.iter().filter(|part| energy(part) > 0.0);
    let onset = sounding().map(|part| part.heard.reverberation.onset.0).reduce(f32::min).unwrap_or(0.0);
    let (mut mixed, total) = (
        Reverberation { revision, onset: Seconds(onset), ..Default::default() },
        parts.iter().map(energy).sum::<f32>(),
    );
    for part in sounding() {
        let own = &part.heard.reverberation;
        add_delayed(&own.envelope.map(|bin| bin * part.share), Seconds(own.onset.0 - onset), &mut mixed.envelope);
        mixed.direction += part.turn * own.direction * (energy(part) / total);
    }
    mixed
}
