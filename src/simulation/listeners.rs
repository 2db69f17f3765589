//! Listeners and remote microphones, and the simulation's calls that place them.

use glam::{DVec3, Quat, Vec3};

use super::{PlaceError, Simulation, rotation};
use crate::snapshot::{Arrival, Snapshot};
use crate::units::SOUND_SPEED;

/// The most listeners at once, microphones included. Each costs as much as the first.
pub const MOST_LISTENERS: usize = 8;

/// The game's name for a listener.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListenerId(pub u8);

impl ListenerId {
    /// The listener that always exists. The mix is in its axes.
    pub const FIRST: Self = Self(0);
}

/// Someone or something that hears.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Listener {
    /// Where sound is heard, which decides distances and what is in the way. In metres, in the game's world.
    pub position: DVec3,
    /// Unturned, it faces -Z with +Y up.
    pub orientation: Quat,
    /// Where directions are judged from, if not from `position`: a camera that follows the player, say.
    pub camera: Option<DVec3>,
    /// Makes it a remote microphone with this factor on the amplitude. All that a microphone hears is added to the
    /// mix, whereas each source is heard only by the player to whom it is loudest.
    pub microphone: Option<f32>,
}

impl Listener {
    /// A player's ears, unturned.
    pub fn at(position: DVec3) -> Self {
        Self { position, orientation: Quat::IDENTITY, camera: None, microphone: None }
    }

    /// Where an arrival seems to come from, in the level's axes: from the camera, if there is one.
    pub fn direction_of(&self, arrival: &Arrival) -> Vec3 {
        let Some(camera) = self.camera else { return arrival.direction };
        let seen = arrival.direction * (arrival.delay.0 * SOUND_SPEED) + (self.position - camera).as_vec3();
        seen.normalize_or(arrival.direction)
    }
}

impl Simulation {
    /// Places the first listener, in metres in the game's world. Unturned, it faces -Z with +Y up.
    pub fn set_listener(&mut self, position: DVec3, orientation: Quat) -> Result<(), PlaceError> {
        self.place_listener(ListenerId::FIRST, Listener { orientation, ..Listener::at(position) })
    }

    /// Places any listener, or makes it if it is new.
    pub fn place_listener(&mut self, id: ListenerId, listener: Listener) -> Result<(), PlaceError> {
        let listener = Listener { orientation: rotation(listener.orientation)?, ..listener };
        [listener.position].into_iter().chain(listener.camera).try_for_each(|place| self.checked(place).map(drop))?;
        if let Some(gain) = listener.microphone.filter(|gain| !(0.0..=1000.0).contains(gain)) {
            return Err(PlaceError::Gain(gain));
        }
        match self.ears.binary_search_by_key(&id, |ear| ear.id) {
            Ok(index) => {
                self.changed |= self.ears[index].listener != listener;
                self.ears[index].place(listener);
            }
            Err(_) if self.ears.len() == MOST_LISTENERS => return Err(PlaceError::TooManyListeners),
            Err(index) => self.ears.insert(index, self.ears[0].afresh(id, listener, &self.acoustics)),
        }
        Ok(())
    }

    /// Removes a listener, and says whether it did. The first stays.
    pub fn remove_listener(&mut self, id: ListenerId) -> bool {
        let count = self.ears.len();
        self.ears.retain(|ear| ear.id != id || id == ListenerId::FIRST);
        self.changed |= self.ears.len() < count;
        self.ears.len() < count
    }

    /// Each listener, in order, and what it heard in the last update.
    pub fn listeners(&self) -> impl Iterator<Item = (ListenerId, &Listener, &Snapshot)> {
        self.ears.iter().map(|ear| (ear.id, &ear.listener, ear.heard()))
    }
}
