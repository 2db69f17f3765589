//! The players' ears.

use super::engine::{Caller, Engine, Outcome};
use crate::protocol::{GameId, MOST_LISTENERS};
use crate::simulation::{Listener, ListenerId};

/// The connection that last placed each. The simulation's higher numbers are for microphones.
pub type Listeners = [Option<GameId>; MOST_LISTENERS as usize];

fn id(listener: u8) -> Outcome<ListenerId> {
    if listener >= MOST_LISTENERS {
        return Err(format!("there is no listener {listener}: they go from 0 to {}", MOST_LISTENERS - 1).into());
    }
    Ok(ListenerId(listener))
}

impl Engine {
    pub(super) fn place_listener(
        &mut self,
        Caller { owner, space, .. }: &Caller,
        listener: u8,
        position: [f64; 3],
        orientation: [f32; 4],
        camera: Option<[f64; 3]>,
    ) -> Outcome {
        let (orientation, camera) = (space.orientation_in(orientation), camera.map(|camera| space.point_in(camera)));
        let ears = Listener { orientation, camera, ..Listener::at(space.point_in(position)) };
        self.simulation.place_listener(id(listener)?, ears).map_err(|error| format!("listener {listener}: {error}"))?;
        self.listeners[usize::from(listener)] = Some(*owner);
        Ok(())
    }

    pub(super) fn remove_listener(&mut self, listener: u8) -> Outcome {
        match (self.simulation.remove_listener(id(listener)?), listener) {
            (true, _) => Ok(()),
            (false, 0) => Err("listener 0 can't be removed".into()),
            (false, _) => Err(format!("there is no listener {listener}").into()),
        }
    }

    /// Removes those that a connection placed, but for listener 0.
    pub(super) fn forget_listeners(&mut self, game: GameId) {
        for (listener, owner) in (0..).zip(&mut self.listeners) {
            if owner.take_if(|owner| *owner == game).is_some() {
                self.simulation.remove_listener(ListenerId(listener));
            }
        }
    }
}
