//! What players hear beyond what reaches their ears: through doors, by standing still, and by remote microphones.

use std::collections::BTreeMap;

use glam::{DVec3, Quat};

use super::listening::{DoorEar, Stillness};
use super::{
    FIRST_DOOR_EAR, FIRST_MICROPHONE, HearingError, Listening, MICROPHONE_GAINS, MOST_MICROPHONES, Rules, energy_of,
};
use crate::range::within;
use crate::simulation::{Listener, ListenerId, Simulation};
use crate::snapshot::SourceId;

/// The highest number of a listener that can be given a [`Listening`].
const LAST_LISTENER: u8 = 63;
/// Seconds in which the quiet sounds fall back once the player moves.
const FALL: f64 = 0.25;

struct Player {
    listening: Listening,
    stillness: Option<Stillness>,
    /// From 0 to 1.
    risen: f32,
}

/// Adds listeners to a [`Simulation`], and raises its sources. It uses the listeners' numbers from 128 up.
#[derive(Default)]
pub struct Players {
    rules: Rules,
    players: BTreeMap<u8, Player>,
    /// Each with its place and its decibels.
    microphones: BTreeMap<u8, (DVec3, f32)>,
    tags: BTreeMap<SourceId, u32>,
    /// What it has done to the simulation.
    added: Vec<ListenerId>,
    raised: Vec<SourceId>,
    last: f64,
}

impl Players {
    /// Sets which sounds rise for a player who stands still, and how fast.
    pub fn set_rules(&mut self, rules: Rules) -> Result<(), HearingError> {
        rules.check().map(|()| self.rules = rules)
    }

    /// Sets what a player can do.
    pub fn set_listening(&mut self, listener: ListenerId, listening: Listening) -> Result<(), HearingError> {
        within("the listener's number", [f32::from(listener.0)], 0.0..=LAST_LISTENER.into())?;
        listening.check()?;
        self.players.entry(listener.0).or_insert(Player { listening, stillness: None, risen: 0.0 }).listening =
            listening;
        Ok(())
    }

    /// Gives a source a tag, or none. Take it away when the source is removed.
    pub fn tag(&mut self, source: SourceId, tag: Option<u32>) {
        match tag {
            Some(tag) => self.tags.insert(source, tag),
            None => self.tags.remove(&source),
        };
    }

    /// Places a remote microphone, in metres in the game's world. What it hears is added to the players' sound, with a
    /// gain in decibels, from the directions that it comes from there.
    pub fn set_microphone(&mut self, microphone: u8, position: DVec3, gain: f32) -> Result<(), HearingError> {
        within("the microphone's number", [f32::from(microphone)], 0.0..=(MOST_MICROPHONES - 1).into())?;
        within("the microphone's gain", [gain], MICROPHONE_GAINS)?;
        if !position.is_finite() {
            return Err(HearingError::Position(position.into()));
        }
        self.microphones.insert(microphone, (position, gain));
        Ok(())
    }

    /// Removes one.
    pub fn remove_microphone(&mut self, microphone: u8) -> Result<(), HearingError> {
        self.microphones.remove(&microphone).map(drop).ok_or(HearingError::Unknown("microphone", microphone.into()))
    }

    /// Call it before each update, with the time in seconds. It says whether a sound is still rising or falling, so
    /// that updates must go on although nothing moves.
    pub fn apply(&mut self, simulation: &mut Simulation, now: f64) -> bool {
        let ears = Vec::from_iter(simulation.listeners().map(|(id, listener, _)| (id, *listener)));
        let added = |position: DVec3, orientation: Quat, gain: f32| Listener {
            orientation,
            microphone: Some(gain.sqrt()),
            ..Listener::at(position)
        };
        let microphone = |(&id, &(position, gain)): (&u8, &(DVec3, f32))| {
            (ListenerId(FIRST_MICROPHONE + id), added(position, ears[0].1.orientation, energy_of(gain)))
        };
        let mut wanted = Vec::from_iter(self.microphones.iter().map(microphone));
        let (space, fallen) = (simulation.acoustics().space(), ((now - self.last).max(0.0) / FALL) as f32);
        let (mut boost, mut changing) = (0.0f32, false);
        for (id, listener) in &ears {
            let Some(Player { listening, stillness, risen }) = self.players.get_mut(&id.0) else { continue };
            if let Some(ear) = DoorEar::find(space, space.level.to_local(listener.position), listening.door_reach) {
                wanted.push((
                    ListenerId(FIRST_DOOR_EAR + id.0),
                    added(space.level.to_world(ear.behind), listener.orientation, ear.gain),
                ));
            }
            let stillness = stillness.get_or_insert(Stillness::new(listener.position, now));
            stillness.note(listener.position, now);
            let share = stillness.share(&self.rules, now);
            *risen = share.max(*risen - fallen);
            boost = boost.max(listening.quiet_boost * *risen);
            changing |= listening.quiet_boost > 0.0 && share < 1.0;
        }
        self.last = now;

        self.added
            .iter()
            .filter(|&&id| wanted.iter().all(|wanted| wanted.0 != id))
            .for_each(|&id| _ = simulation.remove_listener(id));
        // With four players and four microphones, there is no room for an ear at a door.
        self.added = wanted
            .into_iter()
            .filter_map(|(id, ears)| simulation.place_listener(id, ears).is_ok().then_some(id))
            .collect();
        let quiet = self.tags.iter().filter(|(_, tag)| boost > 0.0 && self.rules.quiet_tags.contains(tag));
        let raised = Vec::from_iter(quiet.map(|(&source, _)| source));
        self.raised
            .iter()
            .filter(|source| raised.binary_search(source).is_err())
            .for_each(|&source| _ = simulation.lift(source, 1.0));
        raised.iter().for_each(|&source| _ = simulation.lift(source, energy_of(boost)));
        self.raised = raised;
        changing && !self.tags.is_empty()
    }
}
