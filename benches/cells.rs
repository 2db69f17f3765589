//! How finding cells scales with the number of rooms, and what an edit and a look-up cost.

#[path = "../tests/common/grid.rs"]
mod grid;

use std::hint::black_box;
use std::time::Instant;

use glam::Vec3;
use nextroom::cells::Cells;
use nextroom::geometry::{Bounds, Bvh};

/// Milliseconds, at best, since other programs can only add to it.
fn best_of<T>(runs: u32, mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..runs).map(time).fold(f64::MAX, f64::min)
}

fn main() {
    println!("rooms  find, ms  a hole, ms  locate, ns  settle, ns  locate 4 cm from a floor, ns");
    for (columns, rows) in [(5, 4), (20, 10), (50, 40)] {
        let mut boxes = grid::grid(columns, rows);
        let level = grid::level_of(&boxes);
        let bvh = Bvh::new(&level.triangles);
        let cells = Cells::find(&level, &bvh);
        let find = best_of(5, || Cells::find(&level, &bvh));

        let hole: Vec<Bounds> =
            boxes.pop().map(|(low, high)| Bounds::of([low.into(), high.into()])).into_iter().collect();
        let holed = grid::level_of(&boxes);
        let holed_bvh = Bvh::new(&holed.triangles);
        assert_eq!(cells.updated(&holed, &holed_bvh, &hole).portals.len(), cells.portals.len() + 1);
        let update = best_of(10, || cells.updated(&holed, &holed_bvh, &hole));

        let mut random = fastrand::Rng::with_seed(1);
        let mut offset = || Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0;
        let rooms = cells.cells.iter().filter(|cell| !cell.outdoors).cycle().take(2_000);
        let points: Vec<Vec3> = rooms.map(|room| room.centre + offset() * Vec3::new(2.0, 0.5, 1.5)).collect();
        let each = |look: &dyn Fn(Vec3) -> bool| {
            best_of(20, || points.iter().filter(|&&point| look(point)).count()) * 1e6 / points.len() as f64
        };
        let locate = each(&|point| cells.locate(&bvh, point).is_some());
        let settle = each(&|point| cells.settle(&bvh, point).1.is_some());
        let low = each(&|point| cells.locate(&bvh, point.with_y(0.04)).is_some());
        println!("{:5} {find:9.1} {update:11.1} {locate:11.0} {settle:11.0} {low:29.0}", columns * rows);
    }
}
