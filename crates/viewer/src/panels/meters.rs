//! The panel along the bottom: the tracer's counts, the time that updates take, and what does the work.

use eframe::egui::{self, Align2, Color32, Rect, Sense, Ui, UiBuilder, vec2};
use egui_plot::Line;
use nextroom_client::protocol::watch::{BUDGETS, Change, LARGEST_BUDGETS, LEAST_BUDGET, Tally, Work};

use crate::feed::{Feed, HISTORY};
use crate::session::Session;
use crate::theme;
use crate::widgets::{self, faint};

/// The share of a core beyond which the sound card may run dry.
const HEAVY_LOAD: f32 = 0.8;

pub fn meters(ui: &mut Ui, session: &mut Session) {
    let all = ui.max_rect();
    let side = (0.19 * all.width()).clamp(160.0, 240.0);
    let (rest, engine_rect) = all.split_left_right_at_x(all.right() - side);
    let (plots, times_rect) = rest.split_left_right_at_x(rest.right() - side - 20.0);
    let mut child = |rect: Rect| ui.new_child(UiBuilder::new().max_rect(rect));
    counts(&mut child(plots.with_max_x(plots.right() - 16.0)), &session.feed);
    times(&mut child(times_rect.with_max_x(times_rect.right() - 20.0)), &session.feed);
    engine(&mut child(engine_rect), session);
    ui.take_available_space();
}

/// Over about the last second's updates.
fn mean(feed: &Feed, value: impl Fn(&Work) -> f32) -> f32 {
    let busy = feed.recent().filter(|work| work.stages.iter().any(|(_, ms)| *ms > 0.0));
    busy.clone().map(value).fold(0.0, |sum, value| sum + value) / busy.count().max(1) as f32
}

fn counts(ui: &mut Ui, feed: &Feed) {
    let (kinds, roomy) = (&feed.sight.work.tallies, ui.available_width() > 480.0);
    let title = match (feed.is_resting(), roomy) {
        (true, true) => "At rest: no rays needed",
        (true, false) => "At rest",
        (false, true) => "Traced in each update",
        (false, false) => "",
    };
    widgets::section(ui, title, |ui| {
        ui.spacing_mut().item_spacing.x = 3.0;
        kinds.iter().enumerate().rev().for_each(|(index, tally)| widgets::key(ui, &tally.kind, theme::kind(index)));
    });
    let (first, now) =
        (feed.history.front().map_or(0.0, |moment| moment.0), feed.history.back().map_or(0.0, |moment| moment.0));
    let (span, height) = ((now - first).clamp(1.0, HISTORY), ui.available_height() - 22.0);
    type Measure = (&'static str, fn(&Tally) -> f32);
    let measures: [Measure; 3] =
        [("Rays", |tally| tally.rays), ("Segments", |tally| tally.segments), ("Hits", |tally| tally.hits)];
    ui.columns(3, |columns| {
        for (ui, (name, measure)) in columns.iter_mut().zip(measures) {
            // Each kind stands on those before it.
            let stacked = |work: &Work, kinds: usize| {
                work.tallies.iter().take(kinds).map(measure).fold(0.0, |sum, count| sum + count)
            };
            let most = feed.history.iter().map(|(_, work)| stacked(work, usize::MAX)).fold(10.0, f32::max);
            let step = widgets::round_up(f64::from(most) / 3.5);
            let total = widgets::count(mean(feed, |work| stacked(work, usize::MAX)).into());
            widgets::row(ui, (name, &total), if roomy { 26.0 } else { 0.0 }, false, theme::TEXT);
            let ago = |seconds: f64| if seconds < 0.0 { format!("−{} s", -seconds) } else { String::new() };
            let bounds = [[-span, 0.0], [0.0, step * (f64::from(most) / step + 0.35).max(1.35)]];
            let plot = widgets::plot(name, bounds, [widgets::round_up(span / 3.6), step], [ago, widgets::count]);
            plot.height(height).show_x(false).show_y(false).show(ui, |plot| {
                for (index, tally) in kinds.iter().enumerate().rev() {
                    let points = feed.history.iter().map(|(time, work)| [time - now, stacked(work, index + 1).into()]);
                    let colour = theme::kind(index).lerp_to_gamma(theme::BACKDROP, 0.22);
                    plot.line(
                        Line::new(&tally.kind, points.collect::<Vec<_>>())
                            .color(colour)
                            .width(0.8)
                            .fill(0.0)
                            .fill_alpha(1.0),
                    );
                }
            });
        }
    });
}

/// A name, a bar and a figure.
fn bar(ui: &mut Ui, height: f32, name: &str, share: f32, text: &str, colour: Color32) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    let (painter, rail) = (
        ui.painter(),
        Rect::from_min_max(rect.left_center() + vec2(54.0, -3.5), rect.right_center() + vec2(-36.0, 3.5)),
    );
    painter.text(rect.left_center(), Align2::LEFT_CENTER, name, theme::small(), theme::TEXT);
    painter.rect_filled(rail, 2, theme::RAISED);
    painter.rect_filled(rail.with_max_x(rail.left() + rail.width() * share.clamp(0.0, 1.0)), 2, colour);
    painter.text(rect.right_center(), Align2::RIGHT_CENTER, text, theme::small(), theme::TEXT);
}

fn times(ui: &mut Ui, feed: &Feed) {
    let total = mean(feed, |work| work.stages.iter().map(|(_, ms)| ms).sum());
    widgets::section(ui, "An update", |ui| drop(ui.label(format!("{total:.1} ms"))));
    let stages = &feed.sight.work.stages;
    let height = (ui.available_height() - 8.0) / (stages.len() + 1) as f32;
    ui.spacing_mut().item_spacing.y = 0.0;
    for (index, (name, _)) in stages.iter().enumerate() {
        let ms = mean(feed, |work| work.stages.get(index).map_or(0.0, |(_, ms)| *ms));
        bar(ui, height, name, ms / total.max(0.5), &format!("{ms:.2}"), theme::FAINT);
    }
    let gpu = mean(feed, |work| work.gpu_ms.unwrap_or(0.0));
    bar(
        ui,
        height,
        "GPU busy",
        gpu / total.max(1e-3),
        &if feed.sight.gpu && gpu > 0.0 { format!("{gpu:.2}") } else { "–".into() },
        theme::LATE,
    );
}

fn engine(ui: &mut Ui, session: &mut Session) {
    let (status, gpu) = (session.feed.sight.status.clone(), session.feed.sight.gpu);
    ui.add_space(5.0);
    ui.horizontal(|ui| {
        let backends = |ui: &mut Ui| widgets::choice(ui, gpu, &[(false, "CPU"), (true, "GPU")]);
        if let Some(gpu) = ui.add_enabled_ui(!session.switching, backends).inner.filter(|&wanted| wanted != gpu) {
            session.switch_backend(gpu);
        }
        let menu =
            egui::containers::menu::MenuConfig::new().close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
        let (button, _) =
            egui::containers::menu::MenuButton::new("Budgets").config(menu).ui(ui, |ui| budgets(ui, session));
        widgets::marked("Budgets", button);
    });
    let backend = if session.switching { "Switching…" } else { &status.backend };
    widgets::marked(&format!("back end = {backend}"), ui.add(egui::Label::new(faint(backend)).truncate()));
    let colour = |is_bad: bool| if is_bad { theme::WARNING } else { theme::TEXT };
    let rows = [
        ("Audio load", format!("{:.0} % of a core", 100.0 * status.audio_load), status.audio_load > HEAVY_LOAD),
        ("Underruns", status.underruns.to_string(), status.underruns > 0),
        ("Voices", format!("{}, with {} sources", status.voices, status.sources), false),
        (
            "Thinned, dropped",
            format!("{}, {}", status.voices_reduced, status.voices_dropped),
            status.voices_dropped > 0,
        ),
    ];
    rows.iter().for_each(|(name, value, is_bad)| drop(widgets::row(ui, (name, value), 0.0, false, colour(*is_bad))));
    ui.add(egui::Label::new(faint(format!("Playing to {}", status.output))).truncate());
}

fn budgets(ui: &mut Ui, session: &mut Session) {
    ui.label(faint("The most work in an update. All sources share it."));
    let (budgets, mut changed) = (&mut session.feed.sight.budgets, false);
    ui.spacing_mut().slider_width = 150.0;
    for ((budget, name), largest) in budgets.iter_mut().zip(BUDGETS).zip(LARGEST_BUDGETS) {
        let slider =
            egui::Slider::new(budget, LEAST_BUDGET..=largest).logarithmic(true).clamping(egui::SliderClamping::Edits);
        let response = ui.add(slider.text(name));
        widgets::landmark(&format!("budget of {name}"), response.rect.left_center() + vec2(20.0, 0.0));
        changed |= response.changed();
    }
    let budgets = std::array::from_fn(|index| budgets[index].clamp(LEAST_BUDGET, LARGEST_BUDGETS[index]));
    if ui.button("Back to the back end's own").clicked() {
        session.change(Change::Budgets(None));
    } else if changed {
        session.change(Change::Budgets(Some(budgets)));
    }
}
