//! Hearing as gameplay: which AI listeners hear a sound, how loud, and from where. `docs/hearing.md` has the method.
//!
//! A [`Model`] is made once for a level: `zones` divides its air, `openings` finds where sound passes between its
//! parts, `rays` measures what each gives to the others, and `network` orders the result. For each sound, `spread`
//! sums that outward from its source, `reader` reads it off at the `guards`, and `bend` applies the designer's
//! settings. `sweep` does so for all of a batch, and masks each sound by the others.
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

mod bend;
mod guards;
mod key;
mod listening;
mod model;
mod network;
mod openings;
mod players;
mod rays;
mod reader;
mod skyline;
mod spot;
mod spread;
mod sweep;

mod trail;
mod zones;

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec3;

pub use listening::{DoorEar, Stillness};
pub use model::{Model, ModelSize, Site};
pub use nextroom_client::hearing::*;
pub use players::Players;

use crate::design::Designer;
use crate::range::within;
use crate::units::Energy;
use guards::Guards;
use openings::Opening;
use spread::total;
use sweep::Sweep;

/// Metres from the middle of the level, on any axis, past which a position is refused.
const FARTHEST: f64 = 1e6;

/// The AI listeners of one game, and the steady noises that they hear. The same calls give the same answers.
pub struct Hearing {
    model: Arc<Model>,
    /// By opening, the share of sound that it lets by.
    passes: Vec<Energy>,
    rules: Rules,
    guards: Guards,
    noises: BTreeMap<u32, Noise>,
    background: Vec<Noise>,
    /// Seconds that the game says have passed.
    clock: f64,
    designer: Designer,
    sweep: Sweep,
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
        let (passes, rules, guards, noises, background, sweep) = Default::default();
        let designer = Designer::new(model.space().level);
        let mut hearing =
            Self { model: model.clone(), passes, rules, guards, noises, background, clock: 0.0, designer, sweep };
        hearing.set_model(model);
        hearing
    }

    /// What it hears by.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Goes on in another level, or in the same after a change. Guards and noises stay where they are.
    pub fn set_model(&mut self, model: Arc<Model>) {
        (self.model, self.sweep) = (model, Sweep::default());
        self.guards.disturb();
        self.designer.prepare(self.model.space(), &self.model.site().cells);
        self.filter_openings();
    }

    /// Takes a copy of a simulation's designer. Events then follow its distance curves, occlusion, dry and late gains,
    /// by their [`Noise::source`], and its portals' gains and filters.
    pub fn set_design(&mut self, mut designer: Designer) {
        designer.prepare(self.model.space(), &self.model.site().cells);
        if !std::mem::replace(&mut self.designer, designer).shares_portals(&self.designer) {
            self.filter_openings();
        }
    }

    fn filter_openings(&mut self) {
        let gain = |opening: &Opening| {
            if opening.thin { self.designer.gain_through(opening.centre, opening.normal) } else { Energy::ONE }
        };
        self.passes = self.model.openings.iter().map(|opening| opening.passes * gain(opening)).collect();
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

    /// How many guards there are.
    pub fn guards(&self) -> usize {
        self.guards.all.len()
    }

    /// Where they are.
    pub fn places(&self) -> impl Iterator<Item = DVec3> {
        self.guards.all.iter().map(|guard| guard.position)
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

    /// Replaces the steady sounds that belong to the level, and so have no numbers.
    pub fn set_background(&mut self, noises: &[Noise]) -> Result<(), HearingError> {
        noises.iter().try_for_each(|noise| self.check(noise)).map(|()| self.background = noises.into())
    }

    /// Lets some of the game's time pass, in which guards that aren't moved stand still. It has no other clock.
    pub fn pass_time(&mut self, seconds: f32) -> Result<(), HearingError> {
        within("the time that passes", [seconds], 0.0..=1e6)?;
        self.clock += f64::from(seconds);
        Ok(())
    }

    /// Makes some sounds, all at once, and says who hears each. They mask one another, as the steady noises do.
    pub fn emit(&mut self, events: &[SoundEvent]) -> Result<Report<Alert>, HearingError> {
        events.iter().try_for_each(|event| self.check(&event.noise))?;
        self.guards.place(&self.model);
        Ok(self.alerts(events))
    }

    /// Answers some queries. Those with the same noise share most of their cost.
    pub fn query(&mut self, queries: &[Query]) -> Result<Report<Reading>, HearingError> {
        queries
            .iter()
            .try_for_each(|query| self.check(&query.noise).and(self.checked(query.listener.into()).map(drop)))?;
        Ok(self.readings(queries))
    }

    fn checked(&self, position: DVec3) -> Result<DVec3, HearingError> {
        let within = (position - self.model.space().level.origin).abs().cmple(DVec3::splat(FARTHEST)).all();
        if within { Ok(position) } else { Err(HearingError::Position(position.into())) }
    }

    fn check(&self, noise: &Noise) -> Result<(), HearingError> {
        self.checked(noise.position.into()).and(noise.check())
    }
}
