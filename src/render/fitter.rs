//! Turns how a source is heard into a voice's targets, keeping the fits that still hold.

use fearless_simd::{Level, dispatch};
use glam::Vec3;

use super::decay::{DECAYS, Gains};
use super::doors::{Seats, bounded};
use super::imposters::Imposters;
use super::lanes::{LANES, Lanes};
use super::layout::Layout;
use super::link::{IMPOSTERS, TapTarget, Targets};
use super::overload::Detail;
use super::sends::parts;
use super::shelves::SHELVES;
use super::slot::Slot;
use super::timing::Timing;
use super::width::width;
use super::{CROWD, MAX_ARRIVALS, MAX_DELAY, RenderError, Settings};
use crate::snapshot::{Arrival, Doorway, Heard, Reverberation, SourceId};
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

/// A voice isn't rendered if all that arrives of a full-scale sound is under this energy (-120 dB).
const INAUDIBLE: f32 = 1e-12;
/// The pull of a door on its own imposter, which counts only when no source pulls.
const DOOR_PULL: f32 = 1e-20;

/// What a voice's targets were made from.
#[derive(Default)]
pub(super) struct Fitted {
    pub targets: Targets,
    /// What each tap's filter was fitted to, at its present gain.
    energies: Vec<Energy>,
    /// The epoch and revision of the reverberation.
    revision: Option<(u32, u64)>,
    /// The reverberation's unit direction, and the share of its energy that comes from there.
    focus: Option<(Vec3, f32)>,
    imposter: Option<usize>,
    /// The send's gains as they were fitted, and the door's seat and passage that they have been scaled for.
    gains: Gains,
    door: Option<(usize, Energy)>,
    timing: Timing,
    /// The mean over the bands of all its arrivals' energy, and of its reverberation's.
    early: f32,
    late: f32,
    /// Decibels that count toward its claim on the budget. A protected voice's are infinite.
    pub priority: f32,
}

impl Fitted {
    /// Forgets the last source that had this slot.
    pub fn clear(&mut self) {
        self.silence();
        (self.timing, self.targets.lead, self.targets.send.onset) = Default::default();
        self.targets.send.version += 1;
    }

    fn silence(&mut self) {
        self.targets.taps.clear();
        self.energies.clear();
        self.targets.send.version += u64::from(!self.targets.send.is_silent());
        (self.targets.send.parts, self.revision, self.focus, self.imposter, self.early, self.late) = Default::default();
    }

    /// All that arrives of a unit of energy.
    pub fn energy(&self) -> f32 {
        self.early + self.late
    }

    /// Hands on as much of its targets as some detail has room for.
    pub fn copy_to(&self, copy: &mut Targets, detail: Detail) {
        copy.taps.clear();
        if detail == Detail::Full {
            copy.taps.extend_from_slice(&self.targets.taps);
        } else if detail == Detail::Reduced {
            let energies = self.energies.iter().map(Energy::mean).zip(&self.targets.taps);
            if let Some((energy, tap)) = energies.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|loudest| loudest.0 > 0.0) {
                copy.taps.push(TapTarget { weights: scaled(tap.weights, (self.early / energy).sqrt()), ..*tap });
            }
        }
        copy.lead = self.targets.lead;
        let version = 2 * self.targets.send.version + u64::from(detail == Detail::Silent);
        if copy.send.version != version {
            copy.send = self.targets.send;
            copy.send.version = version;
            if detail == Detail::Silent {
                copy.send.parts = Default::default();
            }
        }
    }
}

pub(super) struct Fitter {
    simd: Level,
    directional: bool,
    /// Whether direct sound is left out.
    wet: bool,
    crowded: bool,
    pub imposters: Imposters,
    pub seats: Seats,
    doorways: Vec<Doorway>,
    /// The slots and taps whose filters are to be fitted.
    waiting: Vec<(usize, usize)>,
}

impl Fitter {
    pub fn new(settings: &Settings) -> Self {
        let (imposters, seats, doorways, waiting) = Default::default();
        let directional = settings.layout != Layout::Omni;
        Self { simd: Level::new(), directional, wet: settings.wet, crowded: false, imposters, seats, doorways, waiting }
    }

    /// Starts an update, at one of the renderer's blocks.
    pub fn begin(&mut self, doorways: &[Doorway], block: u64, voices: usize) {
        self.crowded = voices > CROWD;
        doorways.clone_into(&mut self.doorways);
        self.seats.follow(doorways, block);
    }

    /// Updates a voice's targets, but for its taps' filters. On an error, all that is sound is still used.
    pub fn update(&mut self, index: usize, fitted: &mut Fitted, heard: &Heard, slot: &Slot) -> Result<(), RenderError> {
        let (source, live, mut count, mut result) = (heard.source, slot.live, 0, Ok(()));
        heard.voicing.check().map_err(|cause| RenderError::Voicing { id: source, cause })?;
        let sound = heard.arrivals.iter().filter(|arrival| unsound_field(arrival).is_none()).take(MAX_ARRIVALS);
        fitted.targets.lead = fitted.timing.update(heard, sound, live);
        fitted.priority = if heard.voicing.protected { f32::INFINITY } else { heard.voicing.priority };
        if is_inaudible(heard, slot.loudest) {
            fitted.silence();
            return Ok(());
        }
        fitted.early = 0.0;
        let mut sound = 0;
        for arrival in &heard.arrivals {
            if let Some(field) = unsound_field(arrival) {
                result = Err(RenderError::Unsound { id: source, field });
                continue;
            } else if sound == MAX_ARRIVALS {
                result = Err(RenderError::TooManyArrivals(source));
                break;
            }
            let (delay, seat) = fitted.timing.place(sound, arrival);
            sound += 1;
            if self.wet && !arrival.is_reflection() {
                continue;
            }
            fitted.early += arrival.energy.mean();
            let change = fitted.energies.get(count).and_then(|known| change_in_level(known, &arrival.energy));
            if count == fitted.energies.len() {
                fitted.energies.push(arrival.energy);
                fitted.targets.taps.push(TapTarget::default());
            }
            let tap = &mut fitted.targets.taps[count];
            if let Some(ratio) = change {
                fitted.energies[count] *= ratio;
                tap.weights = scaled(tap.weights, ratio.sqrt());
            } else {
                fitted.energies[count] = arrival.energy;
                self.waiting.push((index, count));
            }
            tap.key = [arrival.path as u32, (arrival.path >> 32) as u32, heard.epoch ^ seat.reverse_bits()];
            (tap.delay, tap.width) =
                (if live { delay.max(0.0) } else { delay }, width(heard.voicing.radius, arrival.delay.0 * SOUND_SPEED));
            tap.direction = arrival.direction.normalize_or(Vec3::Y);
            count += 1;
        }
        fitted.energies.truncate(count);
        fitted.targets.taps.truncate(count);

        let (revision, version) = ((heard.epoch, heard.reverberation.revision), fitted.targets.send.version);
        if !(0.0..=MAX_DELAY.0).contains(&heard.reverberation.onset.0) {
            result = Err(RenderError::Unsound { id: source, field: "reverberation's onset" });
        } else if fitted.revision != Some(revision) {
            self.fit_send(fitted, index, &heard.reverberation);
            fitted.revision = Some(revision);
        }
        if fitted.late > 0.0 {
            self.route(fitted, heard, version != fitted.targets.send.version);
            if live && fitted.targets.send.onset < 0 {
                (fitted.targets.send.onset, fitted.targets.send.version) = (0, fitted.targets.send.version + 1);
            }
        }
        result
    }

    /// Gives a voice one arrival: whole, at once, and from a unit direction.
    pub fn point(
        &mut self,
        index: usize,
        fitted: &mut Fitted,
        direction: Vec3,
        slot: &Slot,
    ) -> Result<(), RenderError> {
        let arrivals = vec![Arrival { path: 0, delay: Seconds(0.0), energy: Energy::ONE, direction }];
        self.update(index, fitted, &Heard { arrivals, ..Heard::silent(SourceId(0)) }, slot)
    }

    /// Chooses a send's buses. Those of a door take it as it would be with the door wide open.
    fn route(&mut self, fitted: &mut Fitted, heard: &Heard, refitted: bool) {
        let door = heard.door.and_then(|behind| {
            let doorway = self.doorways.iter().find(|doorway| doorway.id == behind.door)?;
            Some((self.seats.take(doorway)?, behind.passed))
        });
        let imposter = match (door, fitted.focus) {
            (Some((seat, _)), focus) => {
                focus
                    .into_iter()
                    .for_each(|(toward, focus)| self.imposters.pull(IMPOSTERS + seat, toward, focus * fitted.late));
                IMPOSTERS + seat
            }
            (None, Some((direction, focus))) => self.imposters.assign(direction, focus * fitted.late, fitted.imposter),
            (None, None) => 0,
        };
        let send = &mut fitted.targets.send;
        if refitted || fitted.door != door || fitted.imposter != Some(imposter) {
            send.parts = parts(imposter, fitted.focus.map_or(0.0, |(_, focus)| focus), self.crowded);
            (send.gains, send.version) = (fitted.gains, send.version + 1);
            for (gains, passed) in send.gains.iter_mut().zip(door.iter().flat_map(|door| bounded(door.1).bands())) {
                *gains = scaled(*gains, passed.sqrt().recip());
            }
            (fitted.door, fitted.imposter) = (door, Some(imposter));
        }
    }

    fn fit_send(&self, fitted: &mut Fitted, slot: usize, reverberation: &Reverberation) {
        let (send, tables) = (&mut fitted.targets.send, &*DECAYS);
        let was_silent = send.is_silent();
        (send.version, send.parts, fitted.focus, fitted.late) = (send.version + 1, Default::default(), None, 0.0);
        let Some((start, gains, energy)) = dispatch!(self.simd, simd => tables.fit(simd, &reverberation.envelope))
        else {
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
        (fitted.gains, fitted.late) = (gains, energy);
        fitted.focus = (focus > 0.0).then(|| (reverberation.direction.normalize(), focus));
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
        for (seat, door) in self.seats.doors().enumerate() {
            if let Some(doorway) = self.doorways.iter().find(|doorway| Some(doorway.id) == door) {
                self.imposters.pull(IMPOSTERS + seat, doorway.direction.normalize_or_zero(), DOOR_PULL);
            }
        }
        self.seats.fit(self.simd);
        self.imposters.drift();
    }
}

/// Nonsense isn't inaudible, so that it is reported.
fn is_inaudible(heard: &Heard, gain: f32) -> bool {
    let faint = |energy: Energy| (0.0..INAUDIBLE).contains(&(energy.mean() * gain * gain));
    let early = heard.arrivals.iter().fold(Energy::ZERO, |sum, arrival| sum + arrival.energy);
    faint(early) && faint(heard.reverberation.envelope.iter().fold(early, |sum, &bin| sum + bin))
}

fn scaled(lanes: Lanes, factor: f32) -> Lanes {
    Lanes(lanes.0.map(|lane| lane * factor))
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
