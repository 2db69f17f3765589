//! Surveys the level for a watcher, on a thread of its own: cells, portals, leaks, storeys and whose each floor is.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use glam::Vec3;

use super::super::engine::Engine;
use super::shapes::surface;
use crate::cells::{CellId, Cells, Fan};
use crate::geometry::Bounds;
use crate::inspect::{Survey, storeys};
use crate::protocol::watch::{self, Census, Chart, Floors, NO_CELL};
use crate::scene::{Level, Material, PartKind};
use crate::simulation::Acoustics;
use crate::trace::Walls;

/// Squares in the grid of floors, at most: about a tenth of a second's rays.
const SQUARES: f32 = 160_000.0;
/// Metres. A finer grid would show nothing more.
const FINEST: f32 = 0.06;
/// Metres above a floor at which its cell is looked up.
const KNEE: f32 = 0.5;
/// While geometry keeps changing, the survey rests for this many times as long as it worked.
const REST: u32 = 3;

/// What a chart was made from.
struct Charted {
    level: u64,
    walls: Arc<Walls>,
    cells: Arc<Cells>,
    view: Bounds,
    hollow: Vec<bool>,
}

struct Made {
    charted: Arc<Charted>,
    chart: Option<Chart>,
    floors: Option<Floors>,
    rest_until: Instant,
}

#[derive(Default)]
pub struct Charts {
    /// The latest that the watcher has.
    sent: Option<Arc<Charted>>,
    /// The bits of the height that floors were last started for.
    height: Option<u32>,
    rest_until: Option<Instant>,
    job: Option<JoinHandle<Option<Made>>>,
}

impl Charts {
    /// Gives what has been finished, and starts on what is out of date.
    pub fn poll(&mut self, engine: &Engine, height: Option<f32>) -> (Option<Chart>, Option<Floors>) {
        let made = self.job.take_if(|job| job.is_finished()).and_then(|job| job.join().ok()?);
        let made = made.map(|Made { charted, chart, floors, rest_until }| {
            (self.sent, self.rest_until) = (Some(charted), Some(rest_until));
            (chart, floors)
        });
        let (acoustics, level) = (engine.simulation.acoustics(), engine.watch.level);
        let rested = !engine.simulation.is_editing() && self.rest_until.is_none_or(|until| until < Instant::now());
        let overdue = self.rest_until.is_some_and(|until| until.elapsed().as_secs() >= 1);
        let kept = self
            .sent
            .clone()
            .filter(|sent| sent.level == level && (Arc::ptr_eq(&sent.cells, &acoustics.cells) || !rested && !overdue));
        if self.job.is_none() && (kept.is_none() || self.height != height.map(f32::to_bits)) {
            self.height = height.map(f32::to_bits);
            // Not the cache, which can't be refreshed while it is shared.
            let (shape, walls, cells) =
                (acoustics.level.clone(), acoustics.world.walls.clone(), acoustics.cells.clone());
            let scene = kept.is_none().then(|| scene(engine));
            let work = move || {
                let began = Instant::now();
                let (charted, chart) = match kept {
                    Some(kept) => (kept, None),
                    None => {
                        let (charted, chart) = survey(level, &shape, walls, cells);
                        (Arc::new(charted), Some(Chart { scene: scene?, ..chart }))
                    }
                };
                let floors = height.map(|height| floors(&charted, height));
                Some(Made { charted, chart, floors, rest_until: Instant::now() + began.elapsed() * REST })
            };
            // One thread, which leaves the updates theirs.
            let alone = || rayon::ThreadPoolBuilder::new().num_threads(1).build().ok()?.install(work);
            self.job = std::thread::Builder::new().name("nextroom chart".into()).spawn(alone).ok();
        }
        made.unwrap_or_default()
    }

    /// Cells and portals are numbered afresh with each change of geometry. The watcher's may be older.
    pub fn renumber(&self, mut census: Census, now: &Acoustics) -> Census {
        let Some(sent) = self.sent.as_ref().filter(|sent| !Arc::ptr_eq(&sent.cells, &now.cells)) else { return census };
        let cell =
            |index: u32| Some(sent.cells.locate(&sent.walls.bvh, now.cells.cells.get(index as usize)?.centre)?.0);
        let portal = |index: u32| portal_near(&sent.cells, now.cells.portals.get(index as usize)?.centre);
        census.by_cell.retain_mut(|(index, _)| cell(*index).map(|old| *index = old).is_some());
        census.by_portal.retain_mut(|(index, _)| portal(*index).map(|old| *index = old).is_some());
        census
    }
}

/// The nearest within 1 m.
pub fn portal_near(cells: &Cells, place: Vec3) -> Option<u32> {
    let distances = (0..).zip(&cells.portals).map(|(index, portal)| (index, portal.centre.distance_squared(place)));
    distances.filter(|&(_, squared)| squared < 1.0).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}

fn scene(engine: &Engine) -> watch::Scene {
    let (scene, level) = (&engine.scene, &engine.simulation.acoustics().level);
    let start = |listener: &crate::scene::Listener| watch::Listener {
        position: level.to_local(listener.position_at(0.0)),
        orientation: Some(listener.orientation_at(0.0)),
    };
    watch::Scene {
        file: scene.files.last().and_then(|file| std::path::absolute(file).ok()),
        to_world: scene.script.to_world,
        sources: scene.script.sources.iter().map(|source| source.name.clone()).collect(),
        doors: scene.parts.iter().filter(|part| part.kind == PartKind::Door).map(|part| part.name.clone()).collect(),
        listener: scene.script.listener.as_ref().map(start),
        hints: scene.hints.clone(),
    }
}

fn survey(serial: u64, level: &Level, walls: Arc<Walls>, cells: Arc<Cells>) -> (Charted, Chart) {
    let bvh = &walls.bvh;
    let (survey, view) = (Survey::new(level, bvh, &cells, 1), storeys::view(level, &cells));
    let cell = |(index, cell): (usize, &crate::cells::Cell)| watch::Cell {
        name: cells
            .placed_cell(CellId(index as u32))
            .and_then(|placed| Some(level.placed_cells.get(placed)?.name.clone())),
        centre: cell.centre,
        bounds: [cell.bounds.min, cell.bounds.max],
        floor: bvh.cast(cell.centre, Vec3::NEG_Y, f32::MAX).map(|floor| cell.centre.y - floor.distance),
        volume: cell.volume,
        hollow: survey.hollow[index],
        decay: survey.decays[index],
    };
    let portal = |portal: &crate::cells::Portal| watch::Portal {
        cells: portal.cells.map(|cell| cell.0),
        centre: portal.centre,
        normal: portal.normal,
        rim: portal.rim.clone(),
        area: Fan::new(portal.centre, portal.normal, portal.rim.clone()).area(),
        narrows: portal.narrows,
    };
    let chart = Chart {
        level: serial,
        bounds: [view.min, view.max],
        storeys: storeys::cuts(bvh, &cells, &survey, view).into_iter().flatten().collect(),
        cells: cells.cells.iter().enumerate().map(cell).collect(),
        portals: cells.portals.iter().map(portal).collect(),
        leaks: survey.leaks.iter().map(|leak| watch::Leak { place: leak.place, area: leak.area }).collect(),
        scene: watch::Scene::default(),
        library: Material::library().map(|material| surface(&material)).collect(),
        sounds: crate::sound::synthesised_names().map(String::from).collect(),
    };
    (Charted { level: serial, walls, cells, view, hollow: survey.hollow }, chart)
}

fn floors(Charted { walls, cells, view, hollow, .. }: &Charted, height: f32) -> Floors {
    let (size, corner) = (view.size(), view.min.with_y(height.min(view.max.y)));
    // A long thin level's grid is bounded by its length.
    let step = (size.x * size.z / SQUARES).sqrt().max(size.x.max(size.z) / 4096.0).max(FINEST);
    let [columns, rows] = [size.x, size.z].map(|side| (side / step).ceil().max(1.0) as u32);
    let cell = |square: u32| {
        let above = corner + Vec3::new((square % columns) as f32 + 0.5, 0.0, (square / columns) as f32 + 0.5) * step;
        let drop = walls.bvh.cast(above, Vec3::NEG_Y, f32::MAX)?.distance;
        cells.locate(&walls.bvh, above - Vec3::Y * (drop - KNEE).max(0.0)).filter(|cell| !hollow[cell.0 as usize])
    };
    Floors {
        corner,
        step,
        columns,
        cells: (0..columns * rows).map(|square| cell(square).map_or(NO_CELL, |cell| cell.0)).collect(),
    }
}
