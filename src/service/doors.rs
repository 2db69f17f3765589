//! The doors that games can open and shut.

use std::error::Error;

use glam::DVec3;
use rustc_hash::FxHashMap;

use crate::scene::{Door, Material, ScriptedDoor};
use crate::simulation::{EditError, PartId, Simulation};

struct Hung {
    door: Door,
    openness: f32,
    /// The connection that added it. None for the scene's own.
    owner: Option<u64>,
}

/// A door's part in the simulation has the door's number.
#[derive(Default)]
pub struct Doors(FxHashMap<u16, Hung>);

impl Doors {
    /// A scene's own, numbered in order.
    pub fn of_scene(simulation: &mut Simulation, doors: Vec<ScriptedDoor>) -> Result<Self, EditError> {
        simulation.hang_doors(&doors)?;
        let hung = |door: ScriptedDoor| Hung { openness: door.openness_at(0.0), door: door.door, owner: None };
        Ok(Self((0..).zip(doors.into_iter().map(hung)).collect()))
    }

    pub fn add(
        &mut self,
        simulation: &Simulation,
        owner: u64,
        id: u16,
        place: DVec3,
        material: Material,
    ) -> Result<(), String> {
        if self.0.contains_key(&id) {
            return Err(format!("there is a door {id} already"));
        }
        let door = simulation.acoustics().door_at(place, material);
        let door = door.ok_or_else(|| format!("door {id}: no open doorway's middle is within 2 m of {place}"))?;
        self.0.insert(id, Hung { door, openness: 1.0, owner: Some(owner) });
        Ok(())
    }

    pub fn open(&mut self, simulation: &mut Simulation, id: u16, openness: f32) -> Result<(), Box<dyn Error>> {
        let hung = self.0.get_mut(&id).ok_or_else(|| format!("there is no door {id}"))?;
        // Games send their whole state each frame, and analysing a door again isn't free.
        if hung.openness != openness {
            simulation.set_door(PartId(id.into()), &hung.door, openness)?;
            hung.openness = openness;
        }
        Ok(())
    }

    /// Removes those that a connection added.
    pub fn forget(&mut self, simulation: &mut Simulation, owner: u64) {
        for (id, _) in self.0.extract_if(|_, hung| hung.owner == Some(owner)) {
            // One that never moved is no part.
            let _ = simulation.remove_part(PartId(id.into()));
        }
    }
}
