//! Hearing as gameplay.

use super::{Client, Pending};
use crate::hearing::{Ears, Listening, Noise, Query, Reading, Report, Rules, SoundEvent};
use crate::protocol;
use crate::protocol::hearing::{Answer, Change, Question};

impl Client {
    /// Moves an AI listener, or makes it with default [`Ears`] if the number is new.
    #[inline]
    pub fn set_guard(&mut self, guard: u32, position: [f64; 3]) {
        self.change(protocol::Change::Hearing(Change::Guard { guard, position }));
    }

    /// Sets how well a guard hears.
    pub fn set_ears(&mut self, guard: u32, ears: Ears) {
        self.change(protocol::Change::Hearing(Change::Ears { guard, ears }));
    }

    /// Removes a guard.
    pub fn remove_guard(&mut self, guard: u32) {
        self.change(protocol::Change::Hearing(Change::RemoveGuard { guard }));
    }

    /// Starts, moves or changes a steady sound, such as a machine's. No guard reports it, but it masks events.
    /// It plays nothing.
    pub fn set_noise(&mut self, id: u32, noise: Noise) {
        self.change(protocol::Change::Hearing(Change::Noise { id, noise: Some(noise.into()) }));
    }

    /// Stops one.
    pub fn remove_noise(&mut self, id: u32) {
        self.change(protocol::Change::Hearing(Change::Noise { id, noise: None }));
    }

    /// Makes some sounds for the guards, all at once, so that they mask one another. It plays nothing. Who heard them
    /// comes as one [`Alerts`](protocol::hearing::Event::Alerts) among the [events](Self::events).
    pub fn emit(&mut self, events: &[SoundEvent]) {
        self.change(protocol::Change::Hearing(Change::Emit(events.into())));
    }

    /// Lets some of the game's time pass, in which guards that aren't moved stand still.
    pub fn pass_time(&mut self, seconds: f32) {
        self.change(protocol::Change::Hearing(Change::PassTime(seconds)));
    }

    /// Sets the rules of masking and of listening quietly. None gives back the scene file's.
    pub fn set_hearing_rules(&mut self, rules: Option<Rules>) {
        self.change(protocol::Change::Hearing(Change::Rules(rules.map(Box::new))));
    }

    /// Asks what listeners would hear of some sources. Queries with the same noise share most of their cost.
    pub fn query(&mut self, queries: &[Query]) -> Pending<Report<Reading>> {
        self.ask(protocol::Question::Hearing(Question::Query(queries.into())), |answer| match answer {
            protocol::Answer::Hearing(Answer::Readings(readings)) => Some(readings),
            _ => None,
        })
    }

    /// Is done once guards hear by the geometry as it now is. Until then they may hear by what was there before a
    /// door moved, so a server that must give the same answers each time waits for it after each change.
    pub fn settle_hearing(&mut self) -> Pending<()> {
        self.order(protocol::Question::Hearing(Question::Settle))
    }

    /// Lets a player listen at doors, or listen quietly.
    pub fn set_listening(&mut self, listener: u8, listening: Listening) {
        self.change(protocol::Change::Hearing(Change::Listening { listener, listening }));
    }

    /// Gives a source a tag, or none. If it is one of [`Rules::quiet_tags`], it rises for a player who listens quietly.
    pub fn tag_source(&mut self, source: u32, tag: Option<u32>) {
        self.change(protocol::Change::Hearing(Change::Tag { source, tag }));
    }

    /// Places remote microphone 0 to 3. What it hears is added to the players' sound, with a gain in decibels.
    pub fn set_microphone(&mut self, microphone: u8, position: [f64; 3], gain: f32) {
        self.change(protocol::Change::Hearing(Change::Microphone { microphone, position, gain }));
    }

    /// Removes one.
    pub fn remove_microphone(&mut self, microphone: u8) {
        self.change(protocol::Change::Hearing(Change::RemoveMicrophone { microphone }));
    }
}
