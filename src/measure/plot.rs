//! Draws decay curves.

use std::path::Path;

use glam::Vec2;

use super::{BAND_NAMES, Echogram, STEP};
use crate::canvas::{Canvas, GRID, INK, PALETTE, Style};
use crate::save::SaveError;
use crate::units::decibels;

/// Pixels of one panel's axes, and round them.
const AXES: Vec2 = Vec2::new(400.0, 240.0);
const MARGIN: Vec2 = Vec2::new(50.0, 36.0);
/// Decibels from the top of a panel to its bottom.
const RANGE: f32 = 60.0;

/// One source's curves.
pub struct Panel<'a> {
    /// Written above it.
    pub title: String,
    /// Drawn in solid lines.
    pub rendered: &'a Echogram,
    /// Drawn in dashes.
    pub brute_force: Option<&'a Echogram>,
}

/// Plots each band's backward integral, relative to that band's whole rendered energy, as PNG or SVG by the extension.
pub fn plot_decays(panels: &[Panel], path: &Path) -> Result<(), SaveError> {
    let (columns, cell) = (panels.len().isqrt().max(2).min(panels.len().max(1)), AXES + MARGIN * Vec2::new(1.4, 2.0));
    let size = cell * Vec2::new(columns as f32, panels.len().div_ceil(columns) as f32);
    let mut canvas = Canvas::new(size + Vec2::Y * 44.0);
    for (index, panel) in panels.iter().enumerate() {
        panel.draw(&mut canvas, MARGIN + cell * Vec2::new((index % columns) as f32, (index / columns) as f32));
    }
    for (band, (name, colour)) in BAND_NAMES.into_iter().zip(PALETTE).enumerate() {
        canvas.text(name, Vec2::new(MARGIN.x + 58.0 * band as f32, size.y + 8.0), 13.0, colour);
    }
    let dashes = if panels.iter().any(|panel| panel.brute_force.is_some()) { "; dashed: brute force" } else { "" };
    canvas.text(&format!("dB still to come, by seconds{dashes}"), Vec2::new(MARGIN.x, size.y + 28.0), 13.0, INK);
    canvas.save(path)
}

impl Panel<'_> {
    fn draw(&self, canvas: &mut Canvas, corner: Vec2) {
        let seconds = self.rendered.steps.len().max(1) as f32 * STEP;
        let at = |time: f32, fall: f32| corner + AXES * Vec2::new(time / seconds, fall / RANGE);
        canvas.text(&self.title, corner - Vec2::Y * 14.0, 13.0, INK);
        for fall in (0..=RANGE as i32).step_by(10) {
            let left = at(0.0, fall as f32);
            canvas.lines([[left, left + Vec2::X * AXES.x]], GRID, Style::Line(1.0));
            canvas.text(&format!("{:3}", -fall), left - Vec2::X * 30.0, 12.0, INK);
        }
        // Milliseconds between marks: the smallest round number that gives at most eight.
        let round = (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10usize.pow(power)));
        let gap = round.into_iter().find(|gap| 8 * gap >= self.rendered.steps.len()).unwrap_or(usize::MAX);
        for time in (0..=self.rendered.steps.len()).step_by(gap).map(|step| step as f32 / 1000.0) {
            let (foot, label) = (at(time, RANGE), time.to_string());
            canvas.lines([[at(time, 0.0), foot]], GRID, Style::Line(1.0));
            canvas.text(&label, foot + Vec2::new(-0.5 * Canvas::text_width(&label, 12.0), 12.0), 12.0, INK);
        }
        for (band, colour) in PALETTE.into_iter().enumerate() {
            let whole = self.rendered.remaining(band)[0];
            let curves = [(Some(self.rendered), Style::Line(1.3)), (self.brute_force, Style::Dashed(1.0))];
            for (echogram, style) in curves.into_iter().filter(|_| whole > 0.0) {
                let Some(remaining) = echogram.map(|echogram| echogram.remaining(band)) else { continue };
                let falls = remaining.iter().map(|&energy| -decibels(energy / whole)).enumerate();
                let points = falls.step_by(remaining.len().div_ceil(AXES.x as usize));
                let points = points.map(|(step, fall)| at(step as f32 * STEP, fall.clamp(-1.0, RANGE)));
                // A curve ends where it meets the bottom.
                let mut above = true;
                let shown = points.take_while(|point| std::mem::replace(&mut above, point.y < corner.y + AXES.y));
                canvas.curve(shown, colour, style);
            }
        }
    }
}
