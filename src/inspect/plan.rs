//! Draws a level's storeys from above, with its cells, portals and leaks.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;
use tiny_skia::{PathBuilder, Rect};

use super::{Inspection, storeys};
use crate::canvas::{Canvas, Colour, Style};
use crate::cells::CellId;
use crate::geometry::{Bounds, area_vector};

/// The page's longer side, about, in pixels.
const PAGE: f32 = 1800.0;
/// Pixels round each storey, which also hold its title.
const GUTTER: f32 = 36.0;
/// The legend needs this many pixels across.
const LEGEND_WIDTH: f32 = 1100.0;
/// Pixels between the points at which cells are looked up.
const GRAIN: f32 = 2.0;
/// Metres above or below a cut within which a leak or a portal is shown on it.
const CUT_REACH: f32 = 2.5;
const INK: Colour = [30, 30, 30];
const PORTAL: (Colour, Style) = ([220, 30, 30], Style::Line(3.0));
const OFF_CUT: (Colour, Style) = ([220, 30, 30], Style::Dashed(1.5));
const SEAM: (Colour, Style) = ([70, 110, 190], Style::Dashed(1.0));
const WALL: (Colour, Style) = (INK, Style::Line(1.3));
const SOLID: Colour = [222, 222, 222];
const LEAK: Colour = [200, 0, 200];

/// Rooms step round the hues by the golden angle, so that neighbours in number differ; open air is pale blue.
fn colour_of(id: u32, outdoors: bool) -> Colour {
    if outdoors {
        let shade = (id * 7 % 5 * 5) as u8;
        return [212 + shade, 224 + shade, 244 + shade / 2];
    }
    [0.0, 2.1, 4.2]
        .map(|phase| ([212.0, 202.0, 190.0][(phase / 2.0) as usize] + 42.0 * (id as f32 * 2.4 + phase).cos()) as u8)
}

/// One storey's place on the page.
struct Panel<'a> {
    inspection: &'a Inspection<'a>,
    view: Bounds,
    corner: Vec2,
    /// Pixels a metre.
    scale: f32,
    /// The height of the cut, or none for the view from above.
    cut: Option<f32>,
}

pub(super) fn draw(inspection: &Inspection) -> Canvas {
    let view = storeys::view(&inspection.scene.level, inspection.cells);
    let cuts = storeys::cuts(inspection.bvh, inspection.cells, &inspection.survey, view);
    let grid = |columns: usize| Vec2::new(columns as f32, cuts.len().div_ceil(columns) as f32);
    let scale_with = |columns: usize| PAGE / (grid(columns) * view.size().xz()).max_element();
    let columns = (1..=cuts.len()).rev().max_by(|&a, &b| scale_with(a).total_cmp(&scale_with(b))).unwrap_or(1);
    let scale = scale_with(columns);
    let pitch = ((view.size().xz() * scale + GUTTER) / GRAIN).ceil().max(Vec2::new(100.0, 0.0)) * GRAIN;
    let size = (grid(columns) * pitch + Vec2::new(GUTTER, 3.0 * GUTTER)).max(Vec2::X * LEGEND_WIDTH);
    let mut canvas = Canvas::new(size);
    for (index, &cut) in cuts.iter().enumerate() {
        let corner = Vec2::new((index % columns) as f32, (index / columns) as f32) * pitch + GUTTER;
        Panel { inspection, view, corner, scale, cut }.draw(&mut canvas);
    }
    legend(&mut canvas, Vec2::new(GUTTER, size.y - 2.0 * GUTTER), scale);
    let [low, high] = [view.min, view.max].map(|corner| inspection.scene.level.to_world(corner));
    let axes =
        format!("x runs right from {:.1} to {:.1} m, z down from {:.1} to {:.1} m", low.x, high.x, low.z, high.z);
    canvas.text(&axes, Vec2::new(GUTTER + 330.0, size.y - GUTTER), 13.0, INK);
    canvas
}

fn ring(canvas: &mut Canvas, centre: Vec2) {
    let mut path = PathBuilder::new();
    path.push_circle(centre.x, centre.y, 6.0);
    canvas.add(path, LEAK, Style::Line(2.0));
}

fn legend(canvas: &mut Canvas, start: Vec2, scale: f32) {
    let swatch = |outdoors| (colour_of(0, outdoors), Style::Line(12.0));
    let entries = [
        ("room", Some(swatch(false))),
        ("open air", Some(swatch(true))),
        ("solid", Some((SOLID, Style::Line(12.0)))),
        ("wall", Some(WALL)),
        ("portal", Some(PORTAL)),
        ("portal above or below", Some(OFF_CUT)),
        ("seam", Some(SEAM)),
        ("leak", None),
    ];
    let mut at = start;
    for (label, stroke) in entries {
        match stroke {
            Some((colour, style)) => canvas.lines([[at, at + Vec2::X * 22.0]], colour, style),
            None => ring(canvas, at + Vec2::X * 14.0),
        }
        canvas.text(label, at + Vec2::X * 34.0, 13.0, INK);
        at.x += 60.0 + Canvas::text_width(label, 13.0);
    }
    let lengths = (-1..6).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f32.powi(power)));
    let metres = lengths.take_while(|metres| metres * scale <= 240.0).last().unwrap_or(0.1);
    let (left, tick) = (start + Vec2::Y * GUTTER, Vec2::Y * 5.0);
    let right = left + Vec2::X * metres * scale;
    canvas.lines([[left, right], [left - tick, left + tick], [right - tick, right + tick]], INK, Style::Line(1.5));
    canvas.text(&format!("{metres} m"), right + Vec2::X * 10.0, 13.0, INK);
}

impl Panel<'_> {
    fn pixel(&self, point: Vec3) -> Vec2 {
        self.corner + (point - self.view.min).xz() * self.scale
    }

    /// The part of a line that is in view.
    fn clipped(&self, [a, b]: [Vec3; 2]) -> Option<[Vec2; 2]> {
        let (mut enter, mut leave) = (0.0f32, 1.0f32);
        for axis in [0, 2] {
            let ends = [self.view.min, self.view.max].map(|corner| (corner - a)[axis] / (b - a)[axis]);
            (enter, leave) = (enter.max(ends[0].min(ends[1])), leave.min(ends[0].max(ends[1])));
        }
        (enter <= leave).then(|| [enter, leave].map(|share| self.pixel(a.lerp(b, share))))
    }

    /// The cell shown at a place, and how steep its ground is, from 0 to 3. Open air with no floor is left blank.
    fn sample(&self, place: Vec2) -> Option<(CellId, u8)> {
        let Inspection { bvh, cells, scene, .. } = self.inspection;
        let point = Vec3::new(place.x, self.cut.unwrap_or(self.view.max.y), place.y);
        let ground = || bvh.cast(point, Vec3::NEG_Y, f32::MAX);
        if self.cut.is_some() {
            let cell = cells.locate(bvh, point)?;
            return (!cells.cells[cell.0 as usize].outdoors || ground().is_some()).then_some((cell, 0));
        }
        let ground = ground()?;
        let level = area_vector(&scene.level.triangles[ground.triangle as usize]).normalize_or_zero().y.abs();
        Some((
            cells.locate(bvh, point - Vec3::Y * (ground.distance - 0.1))?,
            (level.min(1.0).acos() * 3.0).min(3.0) as u8,
        ))
    }

    /// Paints the cells, and returns the middle and the length of each one's best run for a label.
    fn fill(&self, canvas: &mut Canvas) -> BTreeMap<CellId, (Vec2, f32)> {
        let size = (self.view.size().xz() * self.scale / GRAIN).ceil().as_uvec2();
        let place = |x: u32, y: u32| self.view.min.xz() + (Vec2::new(x as f32, y as f32) + 0.5) * GRAIN / self.scale;
        let rows: Vec<Vec<_>> =
            (0..size.y).into_par_iter().map(|y| (0..size.x).map(|x| self.sample(place(x, y))).collect()).collect();
        let mut paths: BTreeMap<(CellId, u8), PathBuilder> = BTreeMap::new();
        let mut runs: BTreeMap<CellId, Vec<(Vec2, f32)>> = BTreeMap::new();
        for (y, row) in rows.iter().enumerate() {
            let mut at = self.corner + Vec2::Y * y as f32 * GRAIN;
            for run in row.chunk_by(|a, b| a == b) {
                let length = run.len() as f32 * GRAIN;
                if let (Some(shown), Some(rect)) = (run[0], Rect::from_xywh(at.x, at.y, length, GRAIN)) {
                    paths.entry(shown).or_default().push_rect(rect);
                    runs.entry(shown.0).or_default().push((at + Vec2::X * 0.5 * length, length));
                }
                at.x += length;
            }
        }
        for ((id, steepness), path) in paths {
            let Inspection { cells, survey, .. } = self.inspection;
            let colour =
                if survey.hollow[id.0 as usize] { SOLID } else { colour_of(id.0, cells.cells[id.0 as usize].outdoors) };
            canvas.add(path, colour.map(|channel| channel - 18 * steepness), Style::Flat);
        }
        let best = |runs: Vec<(Vec2, f32)>| {
            let mean = runs.iter().map(|run| run.0 * run.1).sum::<Vec2>() / runs.iter().map(|run| run.1).sum::<f32>();
            let cost = |run: &(Vec2, f32)| run.0.distance(mean) - 4.0 * run.1.min(30.0);
            runs.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))
        };
        runs.into_iter().filter_map(|(id, runs)| Some((id, best(runs)?))).collect()
    }

    fn draw(&self, canvas: &mut Canvas) {
        let Inspection { scene, cells, survey, .. } = self.inspection;
        let title = match self.cut {
            Some(height) => format!("Cut at y = {:.1} m", scene.level.to_world(Vec3::Y * height).y),
            None => "From above".into(),
        };
        canvas.text(&title, self.corner - Vec2::Y * 14.0, 15.0, INK);
        let mut shown = self.fill(canvas);
        shown.retain(|id, _| !survey.hollow[id.0 as usize]);
        if let Some(height) = self.cut {
            let walls = scene.level.triangles.iter().flat_map(|triangle| slice(triangle, height));
            canvas.lines(walls.filter_map(|line| self.clipped(line)), WALL.0, WALL.1);
        }
        for portal in cells
            .portals
            .iter()
            .filter(|portal| portal.cells.iter().all(|cell| shown.contains_key(cell)) || portal.narrows)
        {
            let mut lines = self.cut.map_or(Vec::new(), |height| slice(&portal.rim, height));
            let (mut colour, mut style) = if portal.narrows { PORTAL } else { SEAM };
            let near = self.cut.is_none_or(|height| (portal.centre.y - height).abs() < CUT_REACH);
            if lines.is_empty() && portal.narrows && near && portal.cells.iter().any(|cell| shown.contains_key(cell)) {
                (colour, style) = if self.cut.is_some() { OFF_CUT } else { PORTAL };
                lines = portal.rim.iter().zip(portal.rim.iter().cycle().skip(1)).map(|(&a, &b)| [a, b]).collect();
                if portal.normal.y.abs() < 0.1 {
                    let along = |corner: &&Vec3| corner.dot(portal.normal.cross(Vec3::Y));
                    let order = |a: &&Vec3, b: &&Vec3| along(a).total_cmp(&along(b));
                    let ends = portal.rim.iter().min_by(order).zip(portal.rim.iter().max_by(order));
                    lines = ends.map(|(&a, &b)| [a, b]).into_iter().collect();
                }
            }
            let seen = |&[a, b]: &[Vec3; 2]| portal.narrows || self.sample(a.midpoint(b).xz()).is_some();
            canvas.lines(lines.into_iter().filter(seen).filter_map(|line| self.clipped(line)), colour, style);
        }
        for leak in &survey.leaks {
            if self.view.contains(leak.place) && self.cut.is_none_or(|y| (leak.place.y - y).abs() < CUT_REACH) {
                ring(canvas, self.pixel(leak.place));
            }
        }
        for (id, (middle, length)) in shown.into_iter().filter(|(id, _)| !cells.cells[id.0 as usize].outdoors) {
            let label = id.0.to_string();
            let size = (length / Canvas::text_width(&label, 1.0)).min(14.0);
            if size >= 8.0 {
                canvas.text(&label, middle - Vec2::X * 0.5 * Canvas::text_width(&label, size), size, INK);
            }
        }
    }
}

/// The lines along which a flat polygon meets a level plane.
fn slice(corners: &[Vec3], height: f32) -> Vec<[Vec3; 2]> {
    let mut points: Vec<Vec3> = (corners.iter().zip(corners.iter().cycle().skip(1)))
        .filter(|(a, b)| (a.y > height) != (b.y > height))
        .map(|(&a, &b)| a.lerp(b, (height - a.y) / (b.y - a.y)))
        .collect();
    let along = Bounds::of(points.iter().copied()).size().max_position();
    points.sort_by(|a, b| a[along].total_cmp(&b[along]));
    points.as_chunks().0.to_vec()
}
