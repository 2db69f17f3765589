//! Takes a batch of events or queries through the model, one sound at a time.

use fearless_simd::{Level, dispatch};
use glam::Vec3;

use super::bend::Bend;
use super::model::Model;
use super::reader::{Reached, Reader};
use super::spot::{Company, Post, Spot};
use super::spread::{Spread, total};
use super::{Alert, Audibility, Hearing, Noise, Passage, Query, Reading, Report, SILENCE, SoundEvent, Step};
use super::{energy_of, level_of, sound_of};
use crate::units::{BANDS, Energy, SOUND_SPEED};

/// The share of a source's energy, 80 dB down, under which a query finds silence.
const FAINTEST_READING: f32 = 1e-8;

/// Room to work in. No answer depends on what is left in it.
#[derive(Default)]
pub struct Sweep {
    spread: Spread,
    reader: Reader,
    found: Vec<(u32, Reached)>,
    /// By guard, all the sound that it gets.
    din: Vec<Energy>,
    /// For each alert, which masking may yet take away: its energy, its guard's index, and what standing still adds.
    energies: Vec<Energy>,
    hearers: Vec<(u32, f32)>,
}

impl Sweep {
    /// What one place gets of the sound that has been spread, and all that is heard of it there.
    #[inline(always)]
    fn at(&mut self, model: &Model, spot: Spot, faintest: f32, bend: Bend) -> Option<(Reached, Energy)> {
        let posts =
            [Post { spot, faintest: if bend.is_everywhere() { 0.0 } else { faintest / bend.headroom }, owner: 0 }];
        self.found.clear();
        self.reader.read(model, &self.spread, (&Company::of(model, &posts), &posts), 1.0, &mut self.found);
        let (_, reached) = self.found.pop()?;
        let energy = bend.energy(&reached, self.spread.sound, || [self.spread.source.position, spot.position]);
        (total(energy) >= faintest).then_some((reached, energy))
    }

    /// All but the level.
    #[inline(always)]
    fn audibility(&mut self, model: &Model, listener: Vec3, reached: &Reached, steps: &mut Vec<Step>) -> Audibility {
        Audibility {
            level: SILENCE,
            delay: reached.length * (1.0 / SOUND_SPEED),
            direction: (reached.from - listener).normalize_or_zero().into(),
            way: self.spread.way(model, reached.mouth, steps),
        }
    }
}

/// A closure can be marked for inlining, which keeps its vector instructions, only where it is an argument.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// The event that a sound is, if it is one: its index, its tag, and where its alerts go.
type Told<'a> = Option<(u32, u32, &'a mut Report<Alert>)>;

impl Hearing {
    pub(super) fn alerts(&mut self, events: &[SoundEvent]) -> Report<Alert> {
        let mut report = Report::default();
        if self.guards.all.is_empty() {
            return report;
        }
        self.sweep.din.clear();
        self.sweep.din.resize(self.guards.all.len(), Energy::ZERO);
        report.items.reserve(self.sweep.hearers.len());
        self.sweep.hearers.clear();
        self.sweep.energies.clear();
        for (index, event) in (0..).zip(events) {
            self.sound(&event.noise, Some((index, event.tag, &mut report)));
        }
        if !report.items.is_empty() {
            Vec::from_iter(self.noises.values().chain(&self.background).copied())
                .iter()
                .for_each(|noise| self.sound(noise, None));
        }
        dispatch!(Level::new(), _ => self.mask(&mut report.items));
        report
    }

    /// Adds a sound to the din at each guard that could hear it. An event also makes an alert for each.
    fn sound(&mut self, noise: &Noise, event: Told) {
        dispatch!(Level::new(), _ => self.sound_with_simd(noise, event));
    }

    #[inline(always)]
    fn sound_with_simd(&mut self, noise: &Noise, mut event: Told) {
        let Self { model, guards, sweep, rules, designer, passes, clock, .. } = self;
        let rises = event.as_ref().is_some_and(|event| rules.quiet_tags.contains(&event.1));
        // A sound that is too quiet to be heard can still mask, if the margin is positive or quiet sounds are heard.
        let depth = if rules.quiet_tags.is_empty() { 0.0 } else { guards.most_boost } + rules.masking_margin.max(0.0);
        let (deeper, bend, sound) = (energy_of(-depth), Bend::new(designer, noise), sound_of(noise));
        let source = Spot::new(model, model.space().level.to_local(noise.position.into()));
        sweep.spread.fill(model, passes, source, sound, guards.faintest * deeper / bend.headroom);
        sweep.found.clear();
        for company in guards.companies() {
            let share = if bend.is_everywhere() { 0.0 } else { deeper / bend.headroom };
            sweep.reader.read(model, &sweep.spread, company, share, &mut sweep.found);
        }

        let mut hear = inlined(
            #[inline(always)]
            |sweep: &mut Sweep, index: u32, reached: &Reached, energy: Energy, door: Option<Vec3>| {
                let guard = &guards.all[index as usize];
                sweep.din[index as usize] += energy;
                let boost = if rises {
                    energy_of(guard.ears.listening.quiet_boost * guard.stillness.share(rules, *clock))
                } else {
                    1.0
                };
                let Some((event, tag, report)) = event.as_mut().filter(|_| total(energy) * boost >= guard.threshold)
                else {
                    return;
                };
                let mut heard = sweep.audibility(model, guard.spot.position, reached, &mut report.steps);
                if let Some(door) = door {
                    let position = model.space().level.to_world(door).into();
                    report.steps.push(Step { position, passage: Passage::Door, next: heard.way });
                    heard.way = Some(report.steps.len() as u32 - 1);
                }
                report.items.push(Alert { guard: guard.id, event: *event, tag: *tag, heard });
                sweep.energies.push(energy);
                sweep.hearers.push((index, boost));
            },
        );
        let found = std::mem::take(&mut sweep.found);
        for (index, reached) in &found {
            let energy = bend.energy(reached, sound, || [source.position, guards.all[*index as usize].spot.position]);
            hear(sweep, *index, reached, energy, None);
        }
        sweep.found = found;
        for &index in &guards.at_doors {
            let guard = &guards.all[index as usize];
            let (Some((ear, behind)), faintest) = (guard.door.as_deref(), 0.5 * guard.threshold * deeper) else {
                continue;
            };
            let own = sweep.at(model, guard.spot, faintest, bend);
            let beyond = sweep.at(model, *behind, faintest / ear.gain, bend);
            let (here, there) =
                (own.map_or(Energy::ZERO, |own| own.1), beyond.map_or(Energy::ZERO, |beyond| beyond.1 * ear.gain));
            if let Some((reached, _)) = beyond.filter(|_| total(there) > total(here)) {
                let length = reached.length + guard.spot.position.distance(ear.behind);
                hear(sweep, index, &Reached { length, from: ear.door, ..reached }, here + there, Some(ear.door));
            } else if let Some((reached, _)) = own {
                hear(sweep, index, &reached, here + there, None);
            }
        }
    }

    /// Gives each alert the level of its bands that stand out of the din, and drops it if that is too little.
    #[inline(always)]
    fn mask(&self, alerts: &mut Vec<Alert>) {
        let (margin, mut kept) = (energy_of(self.rules.masking_margin), 0);
        for (index, (&own, &(guard, boost))) in self.sweep.energies.iter().zip(&self.sweep.hearers).enumerate() {
            let (cover, heard) = ((self.sweep.din[guard as usize] + own * -1.0) * margin, own * boost);
            let clear =
                total(Energy(std::array::from_fn(|band| if heard[band] >= cover[band] { heard[band] } else { 0.0 })));
            if clear >= self.guards.all[guard as usize].threshold {
                alerts[kept] = alerts[index];
                alerts[kept].heard.level = level_of(clear);
                kept += 1;
            }
        }
        alerts.truncate(kept);
    }

    pub(super) fn readings(&mut self, queries: &[Query]) -> Report<Reading> {
        let heard = Audibility { level: SILENCE, delay: 0.0, direction: [0.0; 3], way: None };
        let mut report =
            Report { items: vec![Reading { heard, bands: [SILENCE; BANDS] }; queries.len()], steps: Vec::new() };
        let key = |&index: &usize| {
            let Noise { position, level, tone, source } = queries[index].noise;
            (position.map(f64::to_bits), level.to_bits(), tone.map(f32::to_bits), source)
        };
        let mut order = Vec::from_iter(0..queries.len());
        order.sort_by_key(key);
        let Self { model, sweep, passes, designer, .. } = self;
        let spot = |position: [f64; 3]| Spot::new(model, model.space().level.to_local(position.into()));
        for run in order.chunk_by(|a, b| key(a) == key(b)) {
            let noise = &queries[run[0]].noise;
            let (faintest, bend) = (energy_of(noise.level) * FAINTEST_READING, Bend::new(designer, noise));
            dispatch!(Level::new(), _ => {
                sweep.spread.fill(model, passes, spot(noise.position), sound_of(noise), faintest / bend.headroom);
                for &index in run {
                    let listener = spot(queries[index].listener);
                    let Some((reached, energy)) = sweep.at(model, listener, faintest, bend) else { continue };
                    let heard = sweep.audibility(model, listener.position, &reached, &mut report.steps);
                    let heard = Audibility { level: level_of(total(energy)), ..heard };
                    report.items[index] = Reading { heard, bands: energy.bands().map(level_of) };
                }
            });
        }
        report
    }
}
