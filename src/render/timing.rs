//! Scales a voice's travel delay and its Doppler shift, each on its own.
//!
//! Pitch is the slope of a tap's delay, so the delays follow the true ones at the Doppler factor. Taps read straight
//! from clips, so a delay may even be negative. What that does to the travel time is made up for when a clip starts:
//! it is placed earlier or later on the voice's clock, by the `lead`. All the voice's paths share one `shift`, which
//! keeps the gaps between them true.

use super::voice::LONGEST_GLIDE;
use crate::snapshot::{Arrival, Heard};
use crate::units::{SAMPLE_RATE, Seconds};

/// Frames (10 ms) that a path's gap to the loudest may be off before it is cross-faded to its true place. Only with
/// true Doppler shift do the gaps stay true by themselves.
const SLACK: f32 = 480.0;

/// Frames in an update that a scaled delay may change by. A tap can glide no faster, so the pitch goes no farther.
const STEEPEST: f32 = 300.0;

/// A path whose delay doesn't follow the true one.
#[derive(Clone, Copy)]
struct Held {
    path: u64,
    /// In frames.
    true_delay: f32,
    /// Frames that it is later than its true place in the shifted response.
    error: f32,
    /// Counts its cross-fades.
    seat: u32,
}

#[derive(Default)]
pub(super) struct Timing {
    /// None until the first update.
    epoch: Option<u32>,
    /// Frames that are added to every delay.
    shift: f64,
    held: Vec<Held>,
    before: Vec<Held>,
}

fn frames(time: Seconds) -> f32 {
    time.0 * SAMPLE_RATE as f32
}

impl Timing {
    /// Follows a source's sound arrivals. Returns the frames by which a clip that starts now is to be put off.
    ///
    /// A `live` voice has no future to read, so its delays are simply scaled, and its Doppler shift with them.
    pub fn update<'a>(
        &mut self,
        heard: &Heard,
        arrivals: impl Iterator<Item = &'a Arrival> + Clone,
        live: bool,
    ) -> i64 {
        let (travel_delay, doppler) = (heard.voicing.travel_delay, heard.voicing.doppler);
        let wanted = if travel_delay == 1.0 {
            0.0
        } else {
            let first = arrivals.clone().map(|arrival| frames(arrival.delay)).reduce(f32::min);
            let first = first.unwrap_or(frames(heard.reverberation.onset));
            if first.is_finite() {
                f64::from((travel_delay - 1.0) * first.clamp(0.0, frames(super::MAX_DELAY)))
            } else {
                0.0
            }
        };
        if live {
            (self.epoch, self.shift) = (Some(heard.epoch), wanted);
            self.held.clear();
            return 0;
        }
        match self.epoch.replace(heard.epoch) {
            None => self.shift = wanted,
            Some(epoch) if epoch != heard.epoch => self.held.clear(),
            Some(_) => {}
        }
        if doppler != 1.0 || !self.held.is_empty() {
            self.hold(arrivals, doppler);
        }
        (wanted - self.shift).round() as i64
    }

    fn hold<'a>(&mut self, arrivals: impl Iterator<Item = &'a Arrival> + Clone, doppler: f32) {
        std::mem::swap(&mut self.held, &mut self.before);
        // How much farther than the true delay a path's own goes in this update, if it glides.
        let excess = |arrival: &Arrival| {
            let old = self.before.iter().find(|old| old.path == arrival.path)?;
            let change = frames(arrival.delay) - old.true_delay;
            let most = change.abs().max(STEEPEST);
            (change.abs() < LONGEST_GLIDE).then_some((old, (doppler * change).clamp(-most, most) - change))
        };
        let gliding = arrivals.clone().filter_map(|arrival| Some((arrival.energy.mean(), excess(arrival)?.1)));
        let common = gliding.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, excess)| excess);
        self.shift += f64::from(common);
        self.held.clear();
        self.held.extend(arrivals.map(|arrival| {
            let (error, seat) = excess(arrival).map_or((0.0, 0), |(old, own)| (old.error + own - common, old.seat));
            let (error, seat) = if error.abs() < SLACK { (error, seat) } else { (0.0, seat.wrapping_add(1)) };
            Held { path: arrival.path, true_delay: frames(arrival.delay), error, seat }
        }));
    }

    /// The delay in frames of the arrival with this place in the last update, and a number that changes when its tap
    /// is to be cross-faded.
    pub fn place(&self, index: usize, arrival: &Arrival) -> (f32, u32) {
        let (error, seat) = self.held.get(index).map_or((0.0, 0), |held| (held.error, held.seat));
        (self.shifted(arrival.delay) + error, seat)
    }

    /// A true delay on the voice's clock, in frames.
    pub fn shifted(&self, delay: Seconds) -> f32 {
        (f64::from(frames(delay)) + self.shift) as f32
    }
}
