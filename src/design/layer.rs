//! Turns a listener's physical snapshot into the designed one.

use rayon::prelude::*;

use super::Designer;
use super::ambience::Spill;
use super::levels::whole;
use super::outlook::Outlook;
use super::shape::{Late, Physical, Shaping};
use crate::cache::add_retimed;
use crate::paths::{Place, Space};
use crate::snapshot::{Envelope, Heard, Reverberation, Snapshot};
use crate::units::{BANDS, Energy, Seconds};

/// The renderer fits each new reverberation, so one whose design is changing by less than this ratio, 0.2 dB, waits.
const SAME_GAIN: f32 = 1.047;
/// Likewise for the factor on its decay time.
const SAME_STRETCH: f32 = 1.01;
/// Energy, 60 dB down, under which a source's share of the rays no longer falls.
const UNHEARD: f32 = 1e-6;
/// Sources that a thread takes at once. Each is under a microsecond's work.
const CHUNK: usize = 256;
/// Set in the revision of each designed reverberation, so that none is taken for a physical one.
const DESIGNED: u64 = 1 << 63;

/// What is kept of a source between updates.
#[derive(Clone, Copy, Default)]
struct Kept {
    /// The revision of the physical reverberation, and all its energy.
    late: Option<(u64, Energy)>,
    /// What was done to that, and what the last update wanted done.
    applied: Option<Late>,
    wanted: Option<Late>,
    spill: Option<Spill>,
    /// Whether the next update would change it, though nothing else did.
    restless: bool,
    favour: f32,
}

/// One listener's designed snapshot.
#[derive(Default)]
pub struct Layer {
    snapshot: Snapshot,
    /// In the order of its sources.
    kept: Vec<Kept>,
    outlook: Outlook,
    updates: u64,
    in_force: bool,
}

impl Layer {
    /// What the last [`Self::apply`] made of a physical snapshot: that one itself, if nothing was designed.
    pub fn over<'a>(&'a self, physical: &'a Snapshot) -> &'a Snapshot {
        if self.in_force { &self.snapshot } else { physical }
    }

    /// Whether anything was designed then.
    pub fn is_in_force(&self) -> bool {
        self.in_force
    }

    /// Whether applying it again would change nothing.
    pub fn is_settled(&self) -> bool {
        self.kept.iter().all(|kept| !kept.restless)
    }

    /// For each source, a factor on its physical loudness for sharing out the rays. It never ends.
    pub fn favours(&self) -> impl Iterator<Item = f32> {
        self.kept.iter().map(|kept| kept.favour).chain(std::iter::repeat(1.0))
    }

    /// Designs a snapshot. `source` gives what is behind each of its sources, by index.
    pub fn apply<'a>(
        &mut self,
        designer: &Designer,
        (space, listener): (Space<'a>, Place),
        physical: &Snapshot,
        source: impl Fn(usize) -> Physical<'a> + Sync,
    ) {
        if !designer.is_active() {
            *self = Self { updates: self.updates, ..Self::default() };
            return;
        }
        (self.in_force, self.updates) = (true, self.updates + 1);
        self.outlook.follow(space, designer.site.as_ref(), listener);
        let Snapshot { orientation, sources, doors } = physical;
        self.snapshot.doors.clone_from(doors);
        self.snapshot.orientation = *orientation;
        self.snapshot.sources.truncate(sources.len());
        self.snapshot.sources.extend_from_slice(&sources[self.snapshot.sources.len()..]);
        self.kept.resize(sources.len(), Kept::default());

        let (outlook, revision) = (&self.outlook, DESIGNED | self.updates);
        let each = self.snapshot.sources.par_iter_mut().zip(&mut self.kept).enumerate().with_min_len(CHUNK);
        each.for_each_init(Vec::new, |points, (index, (designed, kept))| {
            let physical = source(index);
            let Heard { source, epoch, arrivals, reverberation, door, voicing } = physical.heard;
            designed.door = *door;
            if (designed.source, designed.epoch) != (*source, *epoch) {
                (designed.source, designed.epoch, *kept) = (*source, *epoch, Kept::default());
            }
            let settings = designer.settings(*source);
            let mut shaping = Shaping { space, outlook, settings, physical, points, note: |_, _, _| {} };
            designed.voicing = settings.voice(*voicing);
            let late = match outlook.site.as_ref().filter(|_| settings.ambience) {
                Some(site) => {
                    let spill = Spill::new(site, space, physical.place, listener);
                    let easing = kept.spill.and_then(|before| spill.eased(before));
                    let spill = *kept.spill.insert(easing.unwrap_or(spill));
                    // It has no use for rays.
                    (kept.restless, kept.favour) = (easing.is_some(), 0.0);
                    shaping.ambience(&spill, &mut designed.arrivals);
                    designed.voicing.radius = spill.radius();
                    Late::SILENT
                }
                None => {
                    let energy = kept.energy_of(reverberation);
                    let late = shaping.point(energy, &mut designed.arrivals);
                    let [before, after] = [(arrivals, energy), (&designed.arrivals, energy * late.gain)]
                        .map(|(arrivals, late)| (super::shape::energy(arrivals) + late).mean().max(UNHEARD));
                    (kept.spill, kept.restless, kept.favour) = (None, false, settings.favour * after / before);
                    late
                }
            };
            if kept.is_due(late) {
                reverberate(reverberation, late, &mut designed.reverberation);
                designed.reverberation.revision = revision;
            }
        });
    }
}

impl Kept {
    fn energy_of(&mut self, physical: &Reverberation) -> Energy {
        match self.late {
            Some((revision, energy)) if revision == physical.revision => energy,
            _ => {
                // Silence stays silence, whatever it is made from.
                self.applied.take_if(|applied| applied.gain != Energy::ZERO);
                self.late.insert((physical.revision, whole(&physical.envelope))).1
            }
        }
    }

    /// Whether the reverberation is to be made again: when it is well out, or a little out and no longer changing.
    fn is_due(&mut self, late: Late) -> bool {
        let steady = self.wanted.replace(late) == Some(late);
        let alike = |a: f32, b: f32, ratio: f32| a <= b * ratio && b <= a * ratio;
        let serves = |applied: Late| {
            let near = (0..BANDS).all(|band| alike(applied.gain[band], late.gain[band], SAME_GAIN));
            applied == late || !steady && near && alike(applied.stretch, late.stretch, SAME_STRETCH)
        };
        let due = !self.applied.is_some_and(serves);
        if due {
            self.applied = Some(late);
        }
        self.restless |= self.applied != Some(late);
        due
    }
}

/// Makes a designed reverberation, but for its revision.
pub(super) fn reverberate(physical: &Reverberation, Late { gain, stretch }: Late, designed: &mut Reverberation) {
    designed.clone_from(physical);
    if stretch != 1.0 && gain != Energy::ZERO {
        designed.envelope = Envelope::default();
        add_retimed(&physical.envelope, stretch, Seconds(0.0), &mut designed.envelope);
    }
    if gain != Energy::ONE {
        designed.envelope.iter_mut().for_each(|bin| *bin *= gain);
    }
}
