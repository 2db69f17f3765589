//! Where to put a listener and a few sources in a level that comes with none.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use glam::Vec3;
use nextroom_client::protocol::watch::{Cell, Chart};

/// Metres between floors that count as one storey.
const SAME_STOREY: f32 = 1.5;
/// The most cells that are tried as the listener's.
const TRIED: usize = 300;
/// Cells round a listener that leave room for every sample source.
const ENOUGH: usize = 5;
/// Metres that a cell must have above its floor, and across it, to be stood in.
const ROOM_TO_STAND: f32 = 1.3;
/// Square metres. Little sound comes through a smaller portal.
const NARROWEST: f32 = 0.8;

/// The floor of a cell that can be stood in.
#[derive(Clone, Copy)]
struct Spot {
    floor: Vec3,
    /// How much it is worth showing: large more than small, and the middle of the level more than its edge or its roofs.
    weight: f32,
}

struct Map {
    /// By cell.
    spots: Vec<Option<Spot>>,
    /// By cell, each with the metres from middle to middle.
    neighbours: Vec<Vec<(usize, f32)>>,
    /// Metres through portals within which a source is well heard.
    reach: f32,
}

impl Map {
    fn new(chart: &Chart) -> Self {
        let [low, high] = chart.bounds;
        let spot = |cell: &Cell| {
            let (floor, [bottom, top]) = (cell.centre.with_y(cell.floor?), cell.bounds);
            let room = (top - bottom.with_y(floor.y)).min_element().min(cell.volume / (top.y - bottom.y));
            let along = (floor - low) / (high - low);
            let middling = 1.0 - 1.5 * (along - 0.5).with_y(0.0).length_squared();
            let weight = cell.volume.min(2000.0).cbrt()
                * middling
                * if cell.decay.is_some() { 1.0 } else { (1.0 - along.y).powi(2) };
            let stands =
                room > ROOM_TO_STAND && floor.y > bottom.y - 1.0 && !cell.hollow && floor.clamp(low, high) == floor;
            stands.then_some(Spot { floor, weight })
        };
        let mut neighbours = vec![Vec::new(); chart.cells.len()];
        for portal in chart.portals.iter().filter(|portal| portal.area > NARROWEST) {
            let [a, b] = portal.cells.map(|cell| cell as usize);
            let length =
                [a, b].iter().map(|&cell| (chart.cells[cell].centre - portal.centre).with_y(0.0).length()).sum();
            neighbours[a].push((b, length));
            neighbours[b].push((a, length));
        }
        let reach = (0.3 * (high - low).with_y(0.0).length()).clamp(16.0, 45.0);
        Self { spots: chart.cells.iter().map(spot).collect(), neighbours, reach }
    }

    /// The spots within reach of a cell, on the same storey as a floor.
    fn around(&self, home: usize, floor: Vec3) -> Vec<Spot> {
        // Lengths aren't negative, so their bits are in their order.
        let (mut reached, mut queue) = (BTreeMap::new(), BinaryHeap::from([Reverse((0f32.to_bits(), home))]));
        while let Some(Reverse((bits, cell))) = queue.pop() {
            if reached.insert(cell, self.spots[cell]).is_none() {
                let onward = self.neighbours[cell].iter().map(|&(next, length)| (f32::from_bits(bits) + length, next));
                queue.extend(
                    onward
                        .filter(|&(length, _)| length < self.reach)
                        .map(|(length, next)| Reverse((length.to_bits(), next))),
                );
            }
        }
        reached.into_values().flatten().filter(|spot| (spot.floor.y - floor.y).abs() < SAME_STOREY).collect()
    }

    fn all(&self) -> impl Iterator<Item = (usize, Spot)> {
        self.spots.iter().enumerate().filter_map(|(cell, spot)| Some((cell, (*spot)?)))
    }
}

/// A place on the floor with much of the level round it.
pub fn for_listener(chart: &Chart) -> Vec3 {
    let map = Map::new(chart);
    let mut tried: Vec<_> = map.all().collect();
    tried.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
    let merit = |&(cell, spot): &(usize, Spot)| {
        let around = map.around(cell, spot.floor);
        let company = around.iter().map(|other| other.weight).sum::<f32>() * around.len().min(ENOUGH) as f32;
        (spot.weight * company, spot.floor)
    };
    let best = tried.iter().take(TRIED).map(merit).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(chart.bounds[0].midpoint(chart.bounds[1]), |(_, floor)| floor)
}

/// Places on the floors of other cells near a listener's feet, well apart. There may be fewer than `count`.
pub fn for_sources(chart: &Chart, feet: Vec3, count: usize) -> Vec<Vec3> {
    let map = Map::new(chart);
    let home = map.all().min_by(|a, b| a.1.floor.distance(feet).total_cmp(&b.1.floor.distance(feet)));
    let (spots, mut taken) = (home.map(|(cell, spot)| map.around(cell, spot.floor)).unwrap_or_default(), vec![feet]);
    for _ in 0..count {
        let room = |spot: &Spot| taken.iter().map(|other| other.distance(spot.floor)).fold(map.reach / 2.0, f32::min);
        let free = spots.iter().filter(|spot| room(spot) > 1.5);
        let best = free.max_by(|a, b| (room(a) * a.weight).total_cmp(&(room(b) * b.weight)));
        taken.extend(best.map(|spot| spot.floor));
    }
    taken.split_off(1)
}
