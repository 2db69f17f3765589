//! Hearing as gameplay: which AI listeners hear a sound, how loud, and from where. `docs/hearing.md` has the method.
//!
//! A [`Model`] is made once for a level: `zones` divides its air, `openings` finds where sound passes between its
//! parts, `rays` measures what each gives to the others, and `network` orders the result. For each sound, `spread`
//! sums that outward from its source. [`Hearing`] reads it off for the `guards`, and masks one sound by the others.
//!
//! ```
//! use nextroom::hearing::{Hearing, Model, Noise};
//! use nextroom::scene::{Level, Material};
//!
//! let hall = Level::from_boxes(&[([0.0; 3], [12.0, 3.0, 5.0])], Material::uniform(0.2, 0.3));
//! let mut hearing = Hearing::new(Model::new(hall).into());
//! hearing.set_guard(7, [2.0, 1.7, 2.0])?;
//! let report = hearing.emit(&[Noise::new([10.0, 0.1, 3.0], 55.0).tagged(1)])?;
//! assert_eq!(report.items[0].guard, 7);
//! # Ok::<(), nextroom::hearing::HearingError>(())
//! ```

mod guards;
mod key;
mod listening;
mod model;
mod network;
mod openings;
mod rays;
mod spread;
mod types;
mod zones;

use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use glam::{DVec3, Vec3};

pub use listening::{DoorEar, Stillness};
pub use model::{Model, ModelSize, Site};
pub use types::*;

use crate::units::{Energy, SOUND_SPEED};
use guards::Guards;
use spread::{Reached, Spot, Spread, total};

/// Metres from the middle of the level, on any axis, past which a position is refused.
const FARTHEST: f64 = 1e6;
/// The share of a source's energy, 100 dB down, under which a query finds silence.
const FAINTEST_READING: f32 = 1e-10;

/// The AI listeners of one game, and the steady noises that they hear. The same calls give the same answers.
pub struct Hearing {
    model: Arc<Model>,
    /// By opening, the share of sound that it lets by.
    passes: Vec<Energy>,
    rules: Rules,
    guards: Guards,
    noises: BTreeMap<u32, Noise>,
    /// Seconds that the game says have passed.
    clock: f64,
    spread: Spread,
    /// By guard, all the sound that it gets.
    din: Vec<Energy>,
    /// For each alert that masking may yet take away: its guard's index, its energy, and what standing still adds.
    unmasked: Vec<(u32, Energy, f32)>,
    near: Vec<u32>,
}

/// A level as an energy.
fn energy_of(decibels: f32) -> f32 {
    (decibels * (std::f32::consts::LN_10 / 10.0)).exp()
}

fn level_of(energy: f32) -> f32 {
    (energy.ln() * (10.0 / std::f32::consts::LN_10)).max(SILENCE)
}

/// A noise's energy at 1 m.
fn sound_of(noise: &Noise) -> Energy {
    let tone = Energy::from_fn(|band| energy_of(noise.tone[band]));
    tone * total(tone).recip() * energy_of(noise.level)
}

impl Hearing {
    /// With no guards. One model can serve many games.
    pub fn new(model: Arc<Model>) -> Self {
        let (rules, guards, noises, spread, din, unmasked, near) = Default::default();
        let mut hearing = Self { model: model.clone(), passes: Vec::new(), rules, guards, noises, clock: 0.0, spread, din, unmasked, near };
        hearing.set_model(model);
        hearing
    }

    /// What it hears by.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Goes on in another level, or in the same after a change. Guards and noises stay where they are.
    pub fn set_model(&mut self, model: Arc<Model>) {
        self.passes = model.openings.iter().map(|opening| opening.passes).collect();
        (self.model, self.spread) = (model, Spread::default());
        self.guards.disturb();
    }

    /// Takes in whatever has changed in a level, such as a simulation's after its doors have moved. It returns at
    /// once if nothing has; else it waits while what the change touched is traced again.
    pub fn follow(&mut self, site: impl Into<Site>) {
        let site = site.into();
        if !self.model.site().is(&site) {
            self.set_model(self.model.updated(site).into());
        }
    }

    /// Sets what holds for all guards.
    pub fn set_rules(&mut self, rules: Rules) -> Result<(), HearingError> {
        rules.check().map(|()| self.rules = rules)
    }

    /// Moves a guard, in metres in the game's world, or makes it with default [`Ears`] if it is new.
    pub fn set_guard(&mut self, guard: u32, position: impl Into<DVec3>) -> Result<(), HearingError> {
        self.checked(position.into()).map(|position| self.guards.set(guard, position, self.clock))
    }

    /// Sets how well a guard hears.
    pub fn set_ears(&mut self, guard: u32, ears: Ears) -> Result<(), HearingError> {
        ears.check().and_then(|()| self.guards.set_ears(guard, ears))
    }

    /// Removes a guard.
    pub fn remove_guard(&mut self, guard: u32) -> Result<(), HearingError> {
        self.guards.remove(guard)
    }

    /// Starts, moves or changes a steady sound, such as a machine's. No guard reports it, but it masks events.
    pub fn set_noise(&mut self, id: u32, noise: Noise) -> Result<(), HearingError> {
        self.check(&noise).map(|()| _ = self.noises.insert(id, noise))
    }

    /// Stops one.
    pub fn remove_noise(&mut self, id: u32) -> Result<(), HearingError> {
        self.noises.remove(&id).map(drop).ok_or(HearingError::Unknown("noise", id))
    }

    /// Lets some of the game's time pass, in which guards that aren't moved stand still. It has no other clock.
    pub fn pass_time(&mut self, seconds: f32) -> Result<(), HearingError> {
        within("time that passes", seconds, 0.0..=1e6).map(|()| self.clock += f64::from(seconds))
    }

    /// Makes some sounds, all at once, and says who hears each. They mask one another, as the steady noises do.
    pub fn emit(&mut self, events: &[SoundEvent]) -> Result<Report<Alert>, HearingError> {
        events.iter().try_for_each(|event| self.check(&event.noise))?;
        self.guards.place(&self.model);
        self.din.clear();
        self.din.resize(self.guards.all.len(), Energy::ZERO);
        self.unmasked.clear();
        let mut report = Report::default();
        dispatch!(Level::new(), _ => {
            for (index, event) in (0..).zip(events) {
                self.sound(&event.noise, Some((index, event.tag, &mut report)));
            }
            let noises = if report.items.is_empty() { Vec::new() } else { Vec::from_iter(self.noises.values().copied()) };
            for noise in &noises {
                self.sound(noise, None);
            }
            self.mask(&mut report.items);
        });
        Ok(report)
    }

    /// Adds a sound to the din at each guard that could hear it. An event also makes an alert for each.
    #[inline(always)]
    fn sound(&mut self, noise: &Noise, mut event: Option<(u32, u32, &mut Report<Alert>)>) {
        let Self { model, guards, spread, rules, .. } = self;
        let rises = event.as_ref().is_some_and(|event| rules.quiet_tags.contains(&event.1));
        let most_boost = || guards.all.iter().map(|guard| guard.ears.listening.quiet_boost).fold(0.0, f32::max);
        // A sound that is too quiet to be heard can still mask, if the margin is positive or quiet sounds are heard.
        let depth = if rules.quiet_tags.is_empty() { 0.0 } else { most_boost() } + rules.masking_margin.max(0.0);
        let deeper = energy_of(-depth);
        let source = Spot::new(model, model.space().level.to_local(noise.position.into()));
        spread.fill(model, &self.passes, source, sound_of(noise), guards.faintest * deeper);
        spread.may_reach(&guards.posts, deeper, &mut self.near);
        for &index in &self.near {
            let (guard, spot) = (&guards.all[index as usize], &guards.posts[index as usize].spot);
            let faintest = guard.threshold * deeper;
            let mut loudest = spread.at(model, spot, faintest);
            let mut energy = loudest.map_or(Energy::ZERO, |reached| reached.energy());
            let mut door = None;
            if let Some((ear, behind)) = guard.door.as_deref()
                && let Some(reached) = spread.at(model, behind, faintest / ear.gain)
            {
                if total(reached.energy()) * ear.gain > total(energy) {
                    let length = reached.length + spot.position.distance(ear.behind);
                    (loudest, door) = (Some(Reached { length, from: ear.door, ..reached }), Some(ear.door));
                }
                energy += reached.energy() * ear.gain;
            }
            let Some(loudest) = loudest else { continue };
            self.din[index as usize] += energy;
            let boost = match rises {
                true => energy_of(guard.ears.listening.quiet_boost * guard.stillness.share(rules, self.clock)),
                false => 1.0,
            };
            if let Some((event, tag, report)) = event.as_mut().filter(|_| total(energy) * boost >= guard.threshold) {
                let mut heard = audibility(model, spread, spot.position, &loudest, &mut report.steps);
                if let Some(door) = door {
                    let position = model.space().level.to_world(door).into();
                    report.steps.push(Step { position, passage: Passage::Door, next: heard.way });
                    heard.way = Some(report.steps.len() as u32 - 1);
                }
                report.items.push(Alert { guard: guard.id, event: *event, tag: *tag, heard });
                self.unmasked.push((index, energy, boost));
            }
        }
    }

    /// Gives each alert the level of its bands that stand out of the din, and drops it if that is too little.
    #[inline(always)]
    fn mask(&self, alerts: &mut Vec<Alert>) {
        let (margin, mut kept) = (energy_of(self.rules.masking_margin), 0);
        for (index, &(guard, own, boost)) in self.unmasked.iter().enumerate() {
            let (din, heard) = (self.din[guard as usize], own * boost);
            let clear = total(Energy(std::array::from_fn(|band| if heard[band] >= (din[band] - own[band]) * margin { heard[band] } else { 0.0 })));
            if clear >= self.guards.all[guard as usize].threshold {
                alerts[kept] = alerts[index];
                alerts[kept].heard.level = level_of(clear);
                kept += 1;
            }
        }
        alerts.truncate(kept);
    }

    /// Answers some queries. Those with the same noise share most of their cost.
    pub fn query(&mut self, queries: &[Query]) -> Result<Report<Reading>, HearingError> {
        queries.iter().try_for_each(|query| self.check(&query.noise).and(self.checked(query.listener.into()).map(drop)))?;
        let heard = Audibility { level: SILENCE, delay: 0.0, direction: [0.0; 3], way: None };
        let mut report = Report { items: vec![Reading { heard, bands: [SILENCE; _] }; queries.len()], steps: Vec::new() };
        let key = |&index: &usize| {
            let Noise { position, level, tone, source } = queries[index].noise;
            (position.map(f64::to_bits), level.to_bits(), tone.map(f32::to_bits), source)
        };
        let mut order = Vec::from_iter(0..queries.len());
        order.sort_by_key(key);
        let Self { model, spread, passes, .. } = self;
        let spot = |position: [f64; 3]| Spot::new(model, model.space().level.to_local(position.into()));
        for run in order.chunk_by(|a, b| key(a) == key(b)) {
            let noise = &queries[run[0]].noise;
            let faintest = energy_of(noise.level) * FAINTEST_READING;
            spread.fill(model, passes, spot(noise.position), sound_of(noise), faintest);
            for &index in run {
                let listener = spot(queries[index].listener);
                let Some(reached) = spread.at(model, &listener, faintest) else { continue };
                let heard = audibility(model, spread, listener.position, &reached, &mut report.steps);
                let heard = Audibility { level: level_of(total(reached.energy())), ..heard };
                report.items[index] = Reading { heard, bands: reached.energy().bands().map(level_of) };
            }
        }
        Ok(report)
    }

    fn checked(&self, position: DVec3) -> Result<DVec3, HearingError> {
        let within = (position - self.model.space().level.origin).abs().cmple(DVec3::splat(FARTHEST)).all();
        if within { Ok(position) } else { Err(HearingError::Position(position.into())) }
    }

    fn check(&self, noise: &Noise) -> Result<(), HearingError> {
        self.checked(noise.position.into()).and(noise.check())
    }
}

/// All but the level.
#[inline(always)]
fn audibility(model: &Model, spread: &mut Spread, listener: Vec3, reached: &Reached, steps: &mut Vec<Step>) -> Audibility {
    Audibility {
        level: SILENCE,
        delay: reached.length * (1.0 / SOUND_SPEED),
        direction: (reached.from - listener).normalize_or_zero().into(),
        way: spread.way(model, reached.mouth, steps),
    }
}
