//! How far levels lag when the listener and the sources run, against the settled levels at the same places.

use std::collections::VecDeque;
use std::fmt;

use glam::DVec3;
use serde::Serialize;

use super::{Errors, MIDDLE_BANDS};
use crate::drive::Walker;
use crate::simulation::{Acoustics, PlaceError, Simulation};
use crate::snapshot::Heard;
use crate::units::{Energy, decibels};

/// Moments of the run that are compared.
const MOMENTS: usize = 16;
/// Updates from one to the next: long enough for all that was learnt to have gone stale.
const BETWEEN: usize = 37;
/// The most doorways between the listener and a source that is compared.
const MOST_ROOMS: usize = 4;
/// Decibels, relative to the free field at 1 m. A case that is quieter both running and settled is left out.
const INAUDIBLE: f32 = -60.0;
/// Decibels of error that pass.
const TOLERANCE: f32 = 1.5;

/// The errors of some cases, in decibels from 500 Hz to 4 kHz.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Lag {
    /// Their sizes.
    #[serde(flatten)]
    pub errors: Errors,
    /// How many are within 1.5 dB.
    pub within_tolerance: usize,
}

/// The result of a run. It displays as a table and serialises as JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Running {
    /// Metres a second.
    pub speed: f32,
    /// By the number of doorways between source and listener.
    pub by_rooms_away: [Lag; MOST_ROOMS + 1],
    /// All of those together.
    pub all: Lag,
}

impl Running {
    /// Sets the listener and the sources running from these places, in a simulation that has no other sources.
    /// Then it starts afresh at some moments of that run, and stands still for `updates`.
    pub fn measure(
        simulation: &mut Simulation,
        listener: DVec3,
        sources: &[DVec3],
        speed: f32,
        updates: u32,
    ) -> Result<Self, PlaceError> {
        simulation.place(listener, sources)?;
        let runner = |(seed, &place)| Walker::new(simulation.acoustics(), place, seed).at_speed(speed);
        let mut runners: Vec<_> = (1..).zip([&listener].into_iter().chain(sources)).map(runner).collect();
        let (mut moments, mut cases) = (Vec::new(), Vec::new());
        for update in 1..=MOMENTS * BETWEEN {
            let places: Vec<_> = runners.iter_mut().map(|runner| runner.step(simulation.acoustics())).collect();
            simulation.place(places[0], &places[1..])?;
            let heard = &simulation.update().sources;
            if update % BETWEEN == 0 {
                moments.push((places, heard.iter().map(level).collect::<Vec<_>>()));
            }
        }
        for (places, running) in moments {
            simulation.set_level(simulation.acoustics().clone());
            simulation.place(places[0], &places[1..])?;
            (0..updates).for_each(|_| _ = simulation.update());
            let rooms = rooms_away(simulation.acoustics(), places[0], &places[1..]);
            for ((running, settled), rooms) in running.into_iter().zip(&simulation.snapshot().sources).zip(rooms) {
                if rooms <= MOST_ROOMS && running.max(level(settled)) > INAUDIBLE {
                    cases.push((rooms, running - level(settled)));
                }
            }
        }
        let lag = |away: Option<usize>| {
            let errors = cases.iter().filter(|case| away.is_none_or(|away| away == case.0)).map(|case| case.1);
            Lag { errors: errors.clone().collect(), within_tolerance: errors.filter(|e| e.abs() <= TOLERANCE).count() }
        };
        Ok(Self { speed, by_rooms_away: std::array::from_fn(|away| lag(Some(away))), all: lag(None) })
    }
}

fn level(heard: &Heard) -> f32 {
    let parts = heard.arrivals.iter().map(|arrival| arrival.energy).chain(heard.reverberation.envelope);
    let sum = parts.fold(Energy::ZERO, |sum, part| sum + part);
    decibels(sum.0[MIDDLE_BANDS].iter().sum::<f32>() / MIDDLE_BANDS.len() as f32)
}

/// The fewest doorways from the listener to each source: `usize::MAX` if there is no way.
fn rooms_away(acoustics: &Acoustics, listener: DVec3, sources: &[DVec3]) -> Vec<usize> {
    let Acoustics { level, world, cells, .. } = acoustics;
    let cell = |place| cells.settle(&world.walls.bvh, level.to_local(place)).1.map(|cell| cell.0 as usize);
    let mut fewest = vec![usize::MAX; cells.cells.len()];
    let mut waiting = VecDeque::from_iter(cell(listener).map(|cell| (cell, 0)));
    while let Some((cell, doorways)) = waiting.pop_front() {
        if doorways < fewest[cell] {
            fewest[cell] = doorways;
            for portal in cells.cells[cell].portals.iter().map(|portal| &cells.portals[portal.0 as usize]) {
                waiting.extend(portal.cells.map(|next| (next.0 as usize, doorways + usize::from(portal.narrows))));
            }
        }
    }
    sources.iter().map(|&source| cell(source).map_or(usize::MAX, |cell| fewest[cell])).collect()
}

impl fmt::Display for Running {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Levels at {} m/s, against the settled ones, 500 Hz to 4 kHz:\n", self.speed)?;
        writeln!(out, "Rooms away   Cases   Median, dB   90th percentile, dB   Within {TOLERANCE} dB")?;
        let rows =
            (0..).map(|away: usize| away.to_string()).zip(&self.by_rooms_away).chain([("all".into(), &self.all)]);
        rows.filter(|(_, lag)| lag.errors.cases > 0).try_for_each(|(name, lag)| {
            let Errors { cases, median, p90 } = lag.errors;
            let share = 100.0 * lag.within_tolerance as f32 / cases as f32;
            writeln!(out, "{name:10}{cases:8}{median:13.2}{p90:22.2}{share:14.0} %")
        })
    }
}
