//! Small pieces that the panels share.

use eframe::egui::{self, Align, Align2, Color32, FontId, Layout, Pos2, Rect, Response, RichText, Sense, Ui, vec2};
use egui_plot::Plot;

use crate::theme;

/// Points from one row of a list to the next.
pub const ROW: f32 = 20.0;
/// The octave bands.
pub const BANDS: [&str; 7] = ["125", "250", "500", "1k", "2k", "4k", "8k"];
/// Decibels below which a level is shown as silence.
pub const SILENCE: f32 = -120.0;

/// Logs where something is on the screen, at the trace level, so that a script can point at it.
pub fn landmark(name: &str, at: Pos2) {
    tracing::trace!("landmark {:.0} {:.0} {name}", at.x, at.y);
}

pub fn marked(name: &str, response: Response) -> Response {
    // A menu or a dialog is first laid out unseen, and elsewhere.
    if response.visible() {
        landmark(name, response.rect.center());
    }
    response
}

pub fn button(ui: &mut Ui, name: &str) -> Response {
    marked(name, ui.button(name))
}

pub fn faint(text: impl Into<String>) -> RichText {
    RichText::new(text).font(theme::small()).color(theme::FAINT)
}

/// The title of a section, and anything at its right.
pub fn section(ui: &mut Ui, title: &str, right: impl FnOnce(&mut Ui)) {
    ui.add_space(5.0);
    ui.horizontal(|ui| {
        ui.label(faint(title.to_uppercase()).extra_letter_spacing(0.8));
        ui.with_layout(Layout::right_to_left(Align::Center), right);
    });
}

pub fn titled(ui: &mut Ui, title: &str, unit: &str) {
    section(ui, title, |ui| drop(ui.label(faint(unit))));
}

/// Buttons side by side, of which one is down. Gives the one that was clicked.
pub fn choice<T: Copy + PartialEq>(ui: &mut Ui, current: T, all: &[(T, &str)]) -> Option<T> {
    let mut clicked = None;
    egui::Frame::new().fill(theme::RAISED).corner_radius(4).show(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        for &(value, name) in all {
            if marked(name, ui.selectable_label(value == current, name)).clicked() {
                clicked = Some(value);
            }
        }
    });
    clicked
}

/// A row of a list: a name, cut short if need be, and a value at the right. `indent` leaves room for a mark.
pub fn row(ui: &mut Ui, (name, value): (&str, &str), indent: f32, chosen: bool, colour: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW - 4.0), Sense::CLICK);
    if chosen || response.hovered() {
        ui.painter().rect_filled(rect.expand2(vec2(4.0, 2.0)), 3, if chosen { theme::CHOSEN } else { theme::RAISED });
    }
    let right = ui.painter().text(rect.right_center(), Align2::RIGHT_CENTER, value, theme::body(), colour);
    let mut job = egui::text::LayoutJob::simple_singleline(name.into(), theme::body(), colour);
    job.wrap = egui::text::TextWrapping::truncate_at_width(right.left() - rect.left() - indent - 6.0);
    let galley = ui.painter().layout_job(job);
    ui.painter().galley(rect.left_center() + vec2(indent, -galley.size().y / 2.0), galley, colour);
    landmark(&format!("{name} = {value}"), rect.center());
    response
}

/// A row that only says something.
pub fn fact(ui: &mut Ui, name: &str, value: &str) -> Response {
    row(ui, (name, value), 0.0, false, theme::TEXT)
}

/// Where a row's mark goes.
pub fn mark_of(row: &Response) -> Pos2 {
    row.rect.left_center() + vec2(6.0, 0.0)
}

/// A coloured dot and its meaning.
pub fn key(ui: &mut Ui, name: &str, colour: Color32) {
    let galley = ui.painter().layout_no_wrap(name.into(), theme::small(), theme::TEXT);
    let (rect, _) = ui.allocate_exact_size(galley.size() + vec2(14.0, 0.0), Sense::hover());
    ui.painter().circle_filled(rect.left_center() + vec2(4.0, 0.0), 3.5, colour);
    ui.painter().galley(rect.min + vec2(11.0, 0.0), galley, theme::TEXT);
}

/// A ramp from left to right, with labels spread evenly beneath it.
pub fn colour_bar(painter: &egui::Painter, rect: Rect, ramp: fn(f32) -> Color32, labels: &[String]) {
    const STEPS: u32 = 16;
    let mut mesh = egui::Mesh::default();
    for step in 0..=STEPS {
        let share = step as f32 / STEPS as f32;
        [0.0, 1.0].into_iter().for_each(|y| mesh.colored_vertex(rect.lerp_inside(vec2(share, y)), ramp(share)));
    }
    (0..2 * STEPS).for_each(|first| mesh.add_triangle(first, first + 1, first + 2));
    painter.add(mesh);
    for (index, label) in labels.iter().enumerate() {
        let last = labels.len() - 1;
        let align = if index == 0 {
            Align::Min
        } else if index == last {
            Align::Max
        } else {
            Align::Center
        };
        let at = rect.lerp_inside(vec2(index as f32 / last.max(1) as f32, 1.0)) + vec2(0.0, 2.0);
        painter.text(at, Align2([align, Align::Min]), label, theme::small(), theme::FAINT);
    }
}

/// A bar for each octave, with its value above it. `full` is the value that fills the height.
pub fn band_bars(ui: &mut Ui, values: [f32; 7], full: f32, decimals: usize, colour: impl Fn(usize) -> Color32) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 66.0), Sense::hover());
    let (width, base, painter) = (rect.width() / 7.0, rect.bottom() - 15.0, ui.painter());
    for (band, value) in values.into_iter().enumerate() {
        let x = rect.left() + width * (band as f32 + 0.5);
        let top = base - 1.0 - (base - rect.top() - 16.0) * if value > 0.0 { (value / full).min(1.0) } else { 0.0 };
        painter.rect_filled(Rect::from_x_y_ranges(x - 0.36 * width..=x + 0.36 * width, top..=base), 2, colour(band));
        let text = if value.is_finite() { format!("{value:.decimals$}") } else { "all".into() };
        painter.text(egui::pos2(x, top - 1.0), Align2::CENTER_BOTTOM, text, theme::small(), theme::TEXT);
        let name = if band == 0 { "125 Hz" } else { BANDS[band] };
        painter.text(egui::pos2(x, base + 2.0), Align2::CENTER_TOP, name, theme::small(), theme::FAINT);
    }
}

/// A plot that is only for reading, with round numbers on its axes. `steps` are from one label to the next.
pub fn plot<'a>(name: &str, [x, y]: [[f64; 2]; 2], steps: [f64; 2], labels: [fn(f64) -> String; 2]) -> Plot<'a> {
    let axis = |hints: egui_plot::AxisHints<'a>, label: fn(f64) -> String| {
        let hints = hints.formatter(move |mark, _| label(mark.value)).label_spacing(8.0..=9.0);
        vec![hints.tick_label_font(FontId::proportional(10.5)).tick_label_color(theme::FAINT)]
    };
    let marks = |step: f64, [low, high]: [f64; 2]| {
        let marks = (low / step).ceil() as i64..=(high / step).floor() as i64;
        move |_| marks.clone().map(|mark| egui_plot::GridMark { value: mark as f64 * step, step_size: step }).collect()
    };
    Plot::new(name)
        .reset()
        .default_x_bounds(x[0], x[1])
        .default_y_bounds(y[0], y[1])
        .custom_x_axes(axis(egui_plot::AxisHints::new_x(), labels[0]))
        .custom_y_axes(axis(egui_plot::AxisHints::new_y().min_thickness(26.0), labels[1]))
        .x_grid_spacer(marks(steps[0], x))
        .y_grid_spacer(marks(steps[1], y))
        .grid_color(theme::RULE)
        .grid_spacing(4.0..=12.0)
        .min_size(vec2(20.0, 20.0))
        .allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
}

/// The least of 1, 2 or 5 times a power of ten that is no less than a value.
pub fn round_up(value: f64) -> f64 {
    let decade = 10f64.powf(value.max(1e-9).log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|step| step * decade).find(|&round| round >= value).unwrap_or(10.0 * decade)
}

/// To two or three figures, with k or M.
pub fn count(value: f64) -> String {
    let (scaled, unit) = [(1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(size, _)| value >= *size)
        .map_or((value, ""), |(size, unit)| (value / size, unit));
    let decimals = usize::from(scaled < 10.0 && !unit.is_empty());
    format!("{}{unit}", format!("{scaled:.decimals$}").trim_end_matches(".0"))
}

/// With a true minus sign.
pub fn decibels(level: f32, decimals: usize) -> String {
    if level > SILENCE { format!("{level:.decimals$} dB").replace('-', "−") } else { "silent".into() }
}

/// Of an energy.
pub fn level(energy: f32) -> f32 {
    10.0 * energy.max(1e-20).log10()
}

/// Of a door.
pub fn openness(share: f32) -> String {
    match share {
        0.0 => "shut".into(),
        1.0 => "open".into(),
        _ => format!("{:.0} % open", 100.0 * share),
    }
}
