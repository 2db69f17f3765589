//! A source's orientation and properties, and the simulation's calls that set them.

use glam::{Quat, Vec3};

use super::{PlaceError, Simulation, rotation};
use crate::emission::{Aim, Directivity, Emission, Pattern};
use crate::paths::outside_radius;
use crate::snapshot::{Arrival, SourceId};

/// Where a source sends its sound.
#[derive(Clone, Default)]
pub struct Emitter {
    orientation: Quat,
    /// None if it is omni.
    beam: Option<Box<(Directivity, Pattern)>>,
    pub radius: f32,
}

impl Emitter {
    /// None if it is omni.
    pub fn aim(&self) -> Option<Aim<'_>> {
        self.beam.as_ref().map(|beam| beam.1.turned(self.orientation))
    }

    /// Turns the arrivals of an omni point into its own, given the directions in which they leave it.
    pub fn shape(&self, arrivals: &mut [Arrival], departures: impl Iterator<Item = Vec3>) {
        if let Some(aim) = self.aim() {
            arrivals.iter_mut().zip(departures).for_each(|(arrival, way)| arrival.energy *= aim.toward(way));
        }
        if self.radius > 0.0 {
            arrivals.iter_mut().for_each(|arrival| arrival.energy *= outside_radius(arrival.delay, self.radius));
        }
    }
}

impl Simulation {
    /// Turns a source. Unturned, it faces -Z with +Y up. This sends no rays.
    pub fn turn_source(&mut self, id: SourceId, orientation: Quat) -> Result<(), PlaceError> {
        let orientation = rotation(orientation)?;
        for (source, _) in self.each_of(id)? {
            let turned = std::mem::replace(&mut source.emitter.orientation, orientation) != orientation;
            if turned && source.emitter.beam.is_some() {
                source.regather();
            }
        }
        Ok(())
    }

    /// Gives a source its directivity, size and timing, which it keeps until it is removed.
    pub fn set_emission(&mut self, id: SourceId, emission: &Emission) -> Result<(), PlaceError> {
        emission.check()?;
        let Emission { directivity, voicing } = emission;
        for (source, heard) in self.each_of(id)? {
            let old = source.emitter.beam.as_ref().map_or(&Directivity::Omni, |beam| &beam.0);
            if old != directivity {
                // An omni source's rays don't keep their directions.
                if [old, directivity].contains(&&Directivity::Omni) {
                    source.forget_rays();
                }
                source.emitter.beam = Pattern::of(directivity).map(|pattern| Box::new((directivity.clone(), pattern)));
                source.regather();
            }
            source.emitter.radius = voicing.radius;
            if std::mem::replace(&mut heard.voicing, *voicing) != *voicing {
                source.regather();
            }
        }
        Ok(())
    }
}
