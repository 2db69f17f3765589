//! Turns how a source is heard into a voice's targets, keeping the fits that still hold.

use fearless_simd::{Level, dispatch};
use glam::Vec3;

use super::decay::DECAYS;
use super::imposters::Imposters;
use super::lanes::{LANES, Lanes};
use super::layout::Layout;
use super::link::{TapTarget, Targets};
use super::shelves::SHELVES;
use super::timing::Timing;
use super::width::width;
use super::{MAX_ARRIVALS, MAX_DELAY, RenderError};
use crate::snapshot::{Arrival, Heard, Reverberation};
use crate::units::{BANDS, Energy, SOUND_SPEED, Seconds};

/// Sends start up to this many frames late (4 ms), by slot, so that copies of one clip don't add up in phase.
/// The first slot, which a lone voice has, starts on time.
const JITTER: i32 = 192;
/// A send's onset may be this many frames late (4 ms) before it moves. Each move is a cross-fade between two delays.
const ONSET_SLACK: i32 = 192;
/// Reverberation whose mean direction is shorter than this is all diffuse, which saves a send.
const LEAST_FOCUS: f32 = 0.05;
/// A tap whose bands have all changed alike, to within this ratio (0.1 dB), keeps its filter at a new gain.
const SAME_COLOUR: f32 = 1.023;
/// The most energy that an arrival may have (+120 dB).
const MAX_ENERGY: f32 = 1e12;

/// What a voice's targets were made from.
#[derive(Default)]
pub(super) struct Fitted {
    pub targets: Targets,
    /// What each tap's filter was fitted to, at its present gain.
    energies: Vec<Energy>,
    /// The epoch and revision of the reverberation.
    revision: Option<(u32, u64)>,
    /// The reverberation's unit direction, and how much energy comes from there.
    focus: Option<(Vec3, f32)>,
    imposter: Option<usize>,
    timing: Timing,
}

impl Fitted {
    /// Forgets the last source that had this slot.
    pub fn clear(&mut self) {
        self.targets.taps.clear();
        (self.targets.send.shares, self.targets.send.version) = ([0.0; 2], self.targets.send.version + 1);
        self.energies.clear();
        (self.timing, self.targets.lead) = Default::default();
        (self.revision, self.focus, self.imposter) = (None, None, None);
    }
}

pub(super) struct Fitter {
    simd: Level,
    directional: bool,
    pub imposters: Imposters,
    /// The slots and taps whose filters are to be fitted.
    waiting: Vec<(usize, usize)>,
}

impl Fitter {
    pub fn new(layout: Layout) -> Self {
        let directional = layout != Layout::Omni;
        Self { simd: Level::new(), directional, imposters: Imposters::default(), waiting: Vec::new() }
    }

    /// Updates a voice's targets, but for its taps' filters. On an error, all that is sound is still used.
    pub fn update(&mut self, slot: usize, fitted: &mut Fitted, heard: &Heard) -> Result<(), RenderError> {
        let (source, mut count, mut result) = (heard.source, 0, Ok(()));
        heard.voicing.check().map_err(|cause| RenderError::Voicing { id: source, cause })?;
        let sound = heard.arrivals.iter().filter(|arrival| unsound_field(arrival).is_none()).take(MAX_ARRIVALS);
        fitted.targets.lead = fitted.timing.update(heard, sound);
        for arrival in &heard.arrivals {
            if let Some(field) = unsound_field(arrival) {
                result = Err(RenderError::Unsound { id: source, field });
                continue;
            } else if count == MAX_ARRIVALS {
                result = Err(RenderError::TooManyArrivals(source));
                break;
            }
            let change = fitted.energies.get(count).and_then(|known| change_in_level(known, &arrival.energy));
            if count == fitted.energies.len() {
                fitted.energies.push(arrival.energy);
                fitted.targets.taps.push(TapTarget::default());
            }
            let tap = &mut fitted.targets.taps[count];
            if let Some(ratio) = change {
                fitted.energies[count] *= ratio;
                tap.weights = Lanes(tap.weights.0.map(|weight| weight * ratio.sqrt()));
            } else {
                fitted.energies[count] = arrival.energy;
                self.waiting.push((slot, count));
            }
            let (delay, seat) = fitted.timing.place(count, arrival);
            tap.key = [arrival.path as u32, (arrival.path >> 32) as u32, heard.epoch ^ seat.reverse_bits()];
            (tap.delay, tap.width) = (delay, width(heard.voicing.radius, arrival.delay.0 * SOUND_SPEED));
            tap.direction = arrival.direction.normalize_or(Vec3::Y);
            count += 1;
        }
        fitted.energies.truncate(count);
        fitted.targets.taps.truncate(count);

        let revision = (heard.epoch, heard.reverberation.revision);
        if !(0.0..=MAX_DELAY.0).contains(&heard.reverberation.onset.0) {
            result = Err(RenderError::Unsound { id: source, field: "reverberation's onset" });
        } else if fitted.revision != Some(revision) {
            self.fit_send(fitted, slot, &heard.reverberation);
            fitted.revision = Some(revision);
        }
        if let Some((direction, weight)) = fitted.focus {
            let imposter = self.imposters.assign(direction, weight, fitted.imposter);
            if fitted.imposter.replace(imposter) != Some(imposter) {
                fitted.targets.send.imposter = imposter;
                fitted.targets.send.version += 1;
            }
        }
        result
    }

    fn fit_send(&self, fitted: &mut Fitted, slot: usize, reverberation: &Reverberation) {
        let (send, tables) = (&mut fitted.targets.send, &*DECAYS);
        let was_silent = send.shares == [0.0; 2];
        (send.version, send.shares, fitted.focus) = (send.version + 1, [0.0; 2], None);
        let Some((start, gains)) = dispatch!(self.simd, simd => tables.fit(simd, &reverberation.envelope)) else {
            return;
        };
        // Random, as an even spread would cancel the middle frequencies.
        let jitter = if slot == 0 { 0 } else { fastrand::Rng::with_seed(slot as u64).u32(1..JITTER as u32) as i32 };
        let onset = fitted.timing.shifted(Seconds(reverberation.onset.0 + start.0)).ceil() as i32 + jitter;
        if was_silent || send.onset > onset + ONSET_SLACK {
            send.onset = onset;
        } else if send.onset < onset {
            send.onset = onset + ONSET_SLACK;
        }
        let focus = reverberation.direction.length();
        let focus = if self.directional && focus >= LEAST_FOCUS && focus.is_finite() { focus.min(1.0) } else { 0.0 };
        (send.gains, send.shares) = (gains, [(1.0 - focus).sqrt(), focus.sqrt()]);
        if focus > 0.0 {
            let energy = reverberation.envelope.iter().fold(Energy::ZERO, |sum, &bin| sum + bin).mean();
            let weight = if (0.0..=MAX_ENERGY).contains(&energy) { energy * focus } else { 0.0 };
            fitted.focus = Some((reverberation.direction.normalize(), weight));
        }
    }

    /// Fits the filters of all the taps that changed, eight at a time, and ends the update.
    pub fn finish(&mut self, voices: &mut [Fitted]) {
        let poles = &*SHELVES;
        for group in self.waiting.chunks(LANES) {
            let mut energies = [Lanes::ZERO; LANES];
            for (lane, &(slot, tap)) in energies.iter_mut().zip(group) {
                *lane = Lanes(voices[slot].energies[tap].0);
            }
            let weights = dispatch!(self.simd, simd => poles.fit(simd, &energies));
            for (weights, &(slot, tap)) in weights.into_iter().zip(group) {
                voices[slot].targets.taps[tap].weights = weights;
            }
        }
        self.waiting.clear();
        self.imposters.drift();
    }
}

/// The ratio of two spectra, if they have the same colour.
fn change_in_level(old: &Energy, new: &Energy) -> Option<f32> {
    let ratio = new[0] / old[0];
    let alike =
        |band: usize| (new[band] <= old[band] * ratio * SAME_COLOUR) & (new[band] * SAME_COLOUR >= old[band] * ratio);
    ((1e-3..1e3).contains(&ratio) && (1..BANDS).all(alike)).then_some(ratio)
}

fn unsound_field(arrival: &Arrival) -> Option<&'static str> {
    if !(0.0..=MAX_DELAY.0).contains(&arrival.delay.0) {
        Some("arrival's delay")
    } else if !arrival.energy.bands().iter().all(|energy| (0.0..=MAX_ENERGY).contains(energy)) {
        Some("arrival's energy")
    } else {
        (!arrival.direction.is_finite()).then_some("arrival's direction")
    }
}
