//! A generated level for the tests and the benchmark of cells.
#![allow(dead_code, reason = "each program uses its own part")]

use nextroom::scene::{Level, Material};

/// Two opposite corners.
pub type Corners = ([f32; 3], [f32; 3]);

pub fn level_of(boxes: &[Corners]) -> Level {
    Level::from_boxes(boxes, Material::uniform(0.2, 0.3))
}

/// Rooms of 6 x 3 x 5 m in one shell, with a 1 x 2.1 m doorway at a seeded place in each 20 cm wall between them.
/// The wall at x = 6, z = 0..5 has no doorway, and its middle is the last box, so that a hole can be blown in it.
pub fn grid(columns: u32, rows: u32) -> Vec<Corners> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut boxes = vec![([0.0; 3], [6.0 * columns as f32, 3.0, 5.0 * rows as f32])];
    for (column, row) in (0..columns).flat_map(|column| (0..rows).map(move |row| (column, row))) {
        let corner = [6.0 * column as f32, 0.0, 5.0 * row as f32];
        for (across, along, length) in [(0, 2, 5.0), (2, 0, 6.0)].into_iter().filter(|wall| corner[wall.0] > 0.0) {
            let start = if (column, row) == (1, 0) { 2.0 } else { 0.6 + random.f32() * (length - 2.2) };
            for (from, to, bottom) in [(0.0, start, 0.0), (start, start + 1.0, 2.1), (start + 1.0, length, 0.0)] {
                let (mut low, mut high) = (corner, corner);
                (low[across], low[along], low[1]) = (low[across] - 0.1, low[along] + from, bottom);
                (high[across], high[along], high[1]) = (high[across] + 0.1, high[along] + to, 3.0);
                boxes.push((low, high));
            }
        }
    }
    boxes.push(([5.9, 0.0, 2.0], [6.1, 2.1, 3.0]));
    boxes
}
