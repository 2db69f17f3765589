//! Draws the runs of a benchmark.

use std::path::Path;

use glam::Vec2;

use super::Run;
use crate::canvas::{Canvas, Colour, GRID, INK, PALETTE, Style};
use crate::save::SaveError;

/// Pixels of one panel's axes, and round them.
const AXES: Vec2 = Vec2::new(420.0, 240.0);
const MARGIN: Vec2 = Vec2::new(60.0, 58.0);

/// A panel's line, with a value for each mark along the axis.
struct Line {
    /// Empty for one that goes with the line before.
    name: String,
    colour: Colour,
    style: Style,
    values: Vec<f64>,
}

/// Plots times, loads and memory against the number of sources, as PNG or SVG by the extension.
pub fn plot_runs(title: &str, runs: &[Run], path: &Path) -> Result<(), SaveError> {
    let mut paths: Vec<Vec<&Run>> =
        ["cpu", "gpu"].map(|name| runs.iter().filter(|run| run.backend == name).collect()).into();
    paths.retain(|runs| !runs.is_empty());
    let first = paths.first().cloned().unwrap_or_default();
    let counts: Vec<String> = first.iter().map(|run| run.sources.to_string()).collect();
    let colour = |index: usize| PALETTE[(6 + 3 * index) % PALETTE.len()];
    let by_path = |solid: fn(&Run) -> f64, dashed: Option<fn(&Run) -> f64>| -> Vec<Line> {
        let lines = paths.iter().enumerate().flat_map(|(index, runs)| {
            let line = |name: &str, style, of: fn(&Run) -> f64| Line {
                name: name.into(),
                colour: colour(index),
                style,
                values: runs.iter().map(|run| of(run)).collect(),
            };
            [Some(line(runs[0].backend, Style::Line(1.6), solid)), dashed.map(|of| line("", Style::Dashed(1.0), of))]
        });
        lines.flatten().collect()
    };
    let solid = |index, name, values| Line { name, colour: colour(index), style: Style::Line(1.2), values };
    let stages = first.iter().take(1).flat_map(|run| run.stage_ms.iter().enumerate());
    let stages = stages
        .map(|(index, (name, _))| solid(index, name.clone(), first.iter().map(|run| run.stage_ms[index].1).collect()));
    let blocks = first.iter().enumerate().map(|(index, run)| {
        solid(index, run.sources.to_string(), run.audio_load_by_block.iter().map(|load| 100.0 * load).collect())
    });
    let name = first.first().map_or("", |run| run.backend);
    let update = by_path(|run| run.update_ms.median, Some(|run| run.update_ms.p99));
    let audio = by_path(|run| 100.0 * run.audio_load.mean, Some(|run| 100.0 * run.audio_load.p99));
    let memory = by_path(|run| run.peak_memory_mb.unwrap_or(0.0), None);
    let cpu = by_path(|run| run.cpu_ms.mean, None);
    let panels = [
        ("Update, ms, by sources: median and p99".into(), update, &counts[..]),
        (format!("Stages of the {name} path, ms, by sources"), stages.collect(), &counts),
        ("CPU time of an update, ms, by sources".into(), cpu, &counts),
        ("Audio, % of a core, by sources: mean and p99".into(), audio, &counts),
        ("Audio, % of a core, block by block".into(), blocks.collect(), &[]),
        ("Peak memory, MB, by sources".into(), memory, &counts),
    ];
    let cell = AXES + MARGIN * 1.6;
    let mut canvas = Canvas::new(cell * Vec2::new(3.0, 2.0) + Vec2::new(0.0, 30.0));
    canvas.text(title, Vec2::new(MARGIN.x, 20.0), 15.0, INK);
    for (index, (title, lines, marks)) in panels.iter().enumerate() {
        let corner = MARGIN + Vec2::Y * 30.0 + cell * Vec2::new((index % 3) as f32, (index / 3) as f32);
        panel(&mut canvas, corner, title, lines, marks);
    }
    canvas.save(path)
}

fn panel(canvas: &mut Canvas, corner: Vec2, title: &str, lines: &[Line], marks: &[String]) {
    let highest = lines.iter().flat_map(|line| &line.values).fold(0.01, |highest, value| value.max(highest));
    // Hundredths between grid lines: the smallest round number that gives at most six.
    let mut round = (0..12).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let gap = round.find(|gap| 6.0 * gap >= 100.0 * highest).unwrap_or(100.0 * highest);
    let steps = (100.0 * highest / gap).ceil();
    let at = |index: usize, count: usize, value: f64| {
        corner + AXES * Vec2::new((index as f32 + 0.5) / count as f32, (1.0 - 100.0 * value / (steps * gap)) as f32)
    };
    canvas.text(title, corner - Vec2::Y * 34.0, 13.0, INK);
    for value in (0..=steps as u32).map(|step| f64::from(step) * gap / 100.0) {
        let (left, label) = (at(0, 1, value).with_x(corner.x), value.to_string());
        canvas.lines([[left, left + Vec2::X * AXES.x]], GRID, Style::Line(1.0));
        canvas.text(&label, left - Vec2::X * (6.0 + Canvas::text_width(&label, 12.0)), 12.0, INK);
    }
    for (index, mark) in marks.iter().enumerate() {
        let foot = at(index, marks.len(), 0.0);
        canvas.text(mark, foot + Vec2::new(-0.5 * Canvas::text_width(mark, 12.0), 12.0), 12.0, INK);
    }
    let mut key = corner - Vec2::Y * 16.0;
    for Line { name, colour, style, values } in lines {
        let points = values.iter().enumerate().map(|(index, &value)| at(index, values.len(), value));
        canvas.curve(points.clone(), *colour, *style);
        canvas.lines(points.take(marks.len()).map(|point| [point, point + Vec2::X * 0.1]), *colour, Style::Line(5.0));
        canvas.text(name, key, 12.0, *colour);
        key.x += Canvas::text_width(name, 12.0) + if name.is_empty() { 0.0 } else { 10.0 };
    }
}
