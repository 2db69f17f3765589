//! How soon changed geometry is heard: 200 rooms arrive at once, then a hole is blown in a wall. Updates run at 60 Hz.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{DAffine3, DVec3, Quat};
use nextroom::scene::{Level, Material};
use nextroom::simulation::{Acoustics, PartId, Simulation};
use nextroom::snapshot::{Heard, SourceId};
use nextroom::trace::Tracer;

const ROWS: u32 = 10;
const COLUMNS: u32 = 20;

/// A 6 x 3 x 5 m room's floor, ceiling, and its walls on the low sides, each with a doorway if asked for.
fn room(doorways: [bool; 2], last: [bool; 2]) -> Arc<Level> {
    let mut boxes = vec![([0.0; 3], [6.0, 0.0, 5.0]), ([0.0, 3.0, 0.0], [6.0, 3.0, 5.0])];
    for (index, (along, across, length, depth)) in [(2, 0, 5.0, 6.0), (0, 2, 6.0, 5.0)].into_iter().enumerate() {
        let mut wall = |at: f32, from: f32, to: f32, bottom: f32| {
            let (mut low, mut high) = ([0.0, bottom, 0.0], [0.0, 3.0, 0.0]);
            (low[along], high[along], low[across], high[across]) = (from, to, at - 0.1, at + 0.1);
            boxes.push((low, high));
        };
        wall(0.0, 0.0, 2.0, 0.0);
        wall(0.0, 2.0, 3.0, if doorways[index] { 2.1 } else { 0.0 });
        wall(0.0, 3.0, length, 0.0);
        if last[index] {
            wall(depth, 0.0, length, 0.0);
        }
    }
    Arc::new(Level::from_boxes(&boxes, Material::uniform(0.2, 0.3)))
}

fn late(heard: &Heard) -> f32 {
    heard.reverberation.envelope.iter().map(|bin| bin.mean()).sum()
}

/// Updates until the edit is done, and says when `audible` first held.
fn watch(what: &str, simulation: &mut Simulation, start: Instant, audible: impl Fn(&Heard) -> bool) {
    let (mut heard_at, mut rooms_at, mut slowest) = (None, None, Duration::ZERO);
    let old_cells = simulation.acoustics().cells.clone();
    while simulation.is_editing() {
        let before = Instant::now();
        if audible(&simulation.update().sources[0]) {
            heard_at.get_or_insert(start.elapsed());
        }
        if !Arc::ptr_eq(&old_cells, &simulation.acoustics().cells) {
            rooms_at.get_or_insert(start.elapsed());
        }
        slowest = slowest.max(before.elapsed());
        std::thread::sleep(Duration::from_micros(16_667).saturating_sub(before.elapsed()));
    }
    let rooms = simulation.acoustics().cells.cells.iter().filter(|cell| !cell.outdoors).count();
    println!(
        "{what}: heard after {heard_at:.0?}; {rooms} rooms after {rooms_at:.0?}; cache after {:.2?}; slowest update {slowest:.1?}",
        start.elapsed()
    );
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut tracer = Tracer::cpu();
    let mut simulation = Simulation::new(Acoustics::new(Level::default(), &mut tracer), tracer);
    let place = |column: u32, row: u32| {
        DAffine3::from_translation(DVec3::new(6.0 * f64::from(column), 0.0, 5.0 * f64::from(row)))
    };
    simulation.set_listener(DVec3::new(111.0, 1.6, 46.0), Quat::IDENTITY)?;
    simulation.set_source(SourceId(0), DVec3::new(112.0, 1.6, 48.0))?;
    simulation.update();

    let start = Instant::now();
    for (row, column) in (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (row, column))) {
        let last = [column == COLUMNS - 1, row == ROWS - 1];
        // The last room has no way in.
        let doorways = [column, row].map(|index| index > 0 && last != [true; 2]);
        simulation.set_part(PartId(row * COLUMNS + column), room(doorways, last), place(column, row))?;
    }
    watch("200 rooms", &mut simulation, start, |heard| heard.arrivals.len() > 1);

    simulation.set_source(SourceId(0), DVec3::new(118.0, 1.6, 46.0))?;
    assert_eq!(late(&simulation.update().sources[0]), 0.0);
    let start = Instant::now();
    simulation.set_part(PartId(ROWS * COLUMNS - 1), room([true, false], [true; 2]), place(COLUMNS - 1, ROWS - 1))?;
    watch("a hole", &mut simulation, start, |heard| late(heard) > 0.01);
    Ok(())
}
