//! Counts and times for one watcher, within a fixed share of the updates' own time.

use std::time::{Duration, Instant};

use crate::protocol::watch::{Census, Tally, Trace, Work};
use crate::simulation::{Simulation, Stage};
use crate::trace::RayKind;

/// How long after a look the updates are counted. A window that has frozen then costs nothing.
const LEASE: Duration = Duration::from_secs(2);
/// The share of the updates' time that finding where their rays went may take.
const CENSUS_SHARE: f32 = 0.02;
/// Seconds that a census of the CPU's budgets is allowed for at first.
const USUAL_COST: f32 = 5e-4;
/// Rays in a census whose whole ways are given.
const DRAWN: usize = 64;
/// In the order that they are shown, each with its index in the statistics.
const KINDS: [(&str, usize); 5] = [
    ("listener", RayKind::Listener as usize),
    ("source", RayKind::Source as usize),
    ("cache", RayKind::Link as usize),
    ("echo", RayKind::Echo as usize),
    ("image", 4),
];

#[derive(Default)]
pub struct Meter {
    looked: Option<Instant>,
    /// With the sums below, since the last look.
    updates: u32,
    counts: [[f32; 3]; KINDS.len()],
    times: [Duration; Stage::ALL.len()],
    /// The tracer's total at the last look.
    gpu_time: Option<Duration>,
    /// Seconds by which censuses are ahead of their share.
    owed: f32,
    /// Seconds that the last one is taken to have cost.
    cost: f32,
    census: Option<Census>,
}

impl Meter {
    /// After each update.
    pub fn note(&mut self, simulation: &Simulation) {
        if self.looked.is_none_or(|looked| looked.elapsed() > LEASE) {
            return;
        }
        let statistics = simulation.statistics();
        self.updates += 1;
        for (sums, (_, kind)) in self.counts.iter_mut().zip(KINDS) {
            let traced = statistics.by_kind[kind];
            sums.iter_mut()
                .zip([traced.jobs, traced.segments, traced.hits])
                .for_each(|(sum, count)| *sum += count as f32);
        }
        self.times.iter_mut().zip(statistics.times).for_each(|(sum, time)| *sum += time);
        self.owed = (self.owed - CENSUS_SHARE * statistics.times.iter().sum::<Duration>().as_secs_f32()).max(0.0);
        if self.census.is_none() && self.owed == 0.0 && statistics.rays > 0 {
            let began = Instant::now();
            self.census = Some(census(simulation));
            // One during which the thread was put aside would otherwise hold up the next for seconds.
            self.cost = began.elapsed().as_secs_f32().min(2.0 * self.cost.max(USUAL_COST));
            self.owed = self.cost;
        }
    }

    /// The mean of the updates since it was last called, and a census of one of them.
    pub fn take(&mut self, simulation: &Simulation) -> (Work, Option<Census>) {
        let (gpu_time, looked) = (simulation.tracer().total_gpu_time(), Some(Instant::now()));
        let old =
            std::mem::replace(self, Self { looked, gpu_time, owed: self.owed, cost: self.cost, ..Self::default() });
        let per_update = 1.0 / old.updates.max(1) as f32;
        let milliseconds = |time: Duration| 1e3 * time.as_secs_f32() * per_update;
        let tally = |((kind, _), sums): ((&str, _), [f32; 3])| {
            let [rays, segments, hits] = sums.map(|sum| sum * per_update);
            Tally { kind: kind.into(), rays, segments, hits }
        };
        let counted = old.updates > 0 && old.looked.is_some_and(|looked| looked.elapsed() <= LEASE);
        let work = Work {
            tallies: KINDS.into_iter().zip(old.counts).map(tally).collect(),
            stages: Stage::ALL
                .iter()
                .zip(old.times)
                .map(|(stage, time)| (format!("{stage:?}").to_lowercase(), milliseconds(time)))
                .collect(),
            gpu_ms: gpu_time
                .zip(old.gpu_time)
                .filter(|_| counted)
                .map(|(now, before)| milliseconds(now.saturating_sub(before))),
        };
        (work, old.census)
    }
}

fn census(simulation: &Simulation) -> Census {
    let (census, level) = (simulation.census(DRAWN), &simulation.acoustics().level);
    let sparse = |counts: Vec<u32>| (0..).zip(counts).filter(|&(_, count)| count > 0).collect();
    let sample = census.sample.into_iter().map(|ray| Trace {
        kind: KINDS.iter().position(|&(_, kind)| kind == ray.kind as usize).unwrap_or(0) as u8,
        points: ray.points.into_iter().map(|point| level.to_local(point)).collect(),
    });
    Census { by_cell: sparse(census.by_cell), by_portal: sparse(census.by_portal), sample: sample.collect() }
}
