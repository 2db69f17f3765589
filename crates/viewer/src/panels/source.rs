//! Why the chosen source sounds as it does.

use eframe::egui::{self, Color32, Id, Rect, RichText, Sense, Ui, vec2};
use egui_plot::{HoverPosition, Line};
use nextroom_client::explanation::{Decibels, Explanation, Loss, Path, PathKind};
use nextroom_client::protocol::watch::{Change, SourceName};

use crate::session::Session;
use crate::stage::{Glyph, Stage, path_colour};
use crate::theme;
use crate::widgets::{self, BANDS, SILENCE, decibels, faint};

/// Seconds. The echogram draws reverberation as the energy in a window this long, so that it compares with a path's.
const WINDOW: f32 = 0.01;
/// Decibels from the echogram's top to its bottom.
const RANGE: f64 = 60.0;
/// Decibels. A smaller loss isn't worth a row.
const LEAST_LOSS: f32 = 0.05;
/// The rows of reflections that are listed until the rest are asked for.
const FIRST_REFLECTIONS: usize = 2;

#[derive(Clone, Copy)]
struct Band(Option<usize>);

impl Band {
    fn of(self, level: &Decibels) -> f32 {
        self.0.map_or(level.mid, |band| level.bands[band])
    }

    fn name(self) -> String {
        self.0.map_or("1 to 4 kHz".into(), |band| format!("{} Hz", BANDS[band]).replace("k ", " k"))
    }
}

pub fn show(ui: &mut Ui, session: &mut Session, stage: &mut Stage, name: SourceName, band: &mut Option<usize>) {
    let level = session.feed.explanation.as_ref().map(|explanation| decibels(Band(*band).of(&explanation.level), 1));
    super::heading(ui, &session.source_name(name), |ui| {
        let label = |level: &String| {
            widgets::marked(&format!("level = {level}"), ui.heading(RichText::new(level).color(Color32::WHITE)))
        };
        level.as_ref().map(label);
    });
    ui.horizontal(|ui| {
        egui::ComboBox::from_id_salt("band").width(92.0).selected_text(Band(*band).name()).show_ui(ui, |ui| {
            [None]
                .into_iter()
                .chain((0..7).map(Some))
                .for_each(|each| drop(ui.selectable_value(band, each, Band(each).name())));
        });
        let alone = session.feed.sight.only == Some(name);
        if widgets::marked("Hear it alone", ui.add(egui::Button::new("Hear it alone").selected(alone))).clicked() {
            session.change(Change::Only((!alone).then_some(name)));
        }
        if session.is_added(name) && widgets::button(ui, "Remove").clicked() {
            session.remove_source(name);
        }
    });
    let Some(explanation) = &session.feed.explanation else { return };
    if session.feed.source(name).is_none() {
        ui.colored_label(theme::WARNING, "This source has gone. This is how it last sounded.");
    } else if let Some(why) = explanation.silence {
        widgets::marked(&format!("silence = {why}"), ui.colored_label(theme::WARNING, format!("Not heard: {why}.")));
    }
    if explanation.paths.is_empty() && explanation.reverberation.is_none() {
        return;
    }
    let band = Band(*band);
    shares(ui, explanation, band);
    widgets::titled(ui, "Echogram", "dB in 10 ms, after emission");
    echogram(ui, explanation, band, (0.17 * ui.max_rect().height()).clamp(110.0, 210.0));
    if let Some(tail) = &explanation.reverberation {
        widgets::titled(ui, "Decay by band", "seconds to fall 60 dB");
        let colour = |each| theme::LATE.gamma_multiply(if band.0.is_none_or(|band| band == each) { 0.8 } else { 0.35 });
        widgets::band_bars(ui, tail.decay, tail.decay.into_iter().fold(0.5, f32::max), 2, colour);
    }
    widgets::titled(ui, "Why", "against the open air at 1 m");
    stage.lit_path = breakdown(ui, explanation, band);
}

/// How the energy divides among direct, early and late sound.
fn shares(ui: &mut Ui, explanation: &Explanation, band: Band) {
    let mut energies = [0.0f32; 3];
    let paths = explanation
        .paths
        .iter()
        .map(|path| (theme::PARTS.iter().position(|part| part.1 == path_colour(path)), &path.level));
    for (part, level) in paths.chain(explanation.reverberation.iter().map(|tail| (Some(2), &tail.level))) {
        energies[part.unwrap_or(0)] += 10f32.powf(band.of(level) / 10.0);
    }
    let total = energies.iter().sum::<f32>().max(1e-30);
    ui.add_space(2.0);
    let (mut rest, _) = ui.allocate_exact_size(vec2(ui.available_width(), 6.0), Sense::hover());
    let width = rest.width();
    for ((_, colour), energy) in theme::PARTS.into_iter().zip(energies) {
        let part: Rect;
        (part, rest) = rest.split_left_right_at_x(rest.left() + width * energy / total);
        ui.painter().rect_filled(part, 0, colour);
    }
    ui.horizontal(|ui| {
        for ((name, colour), energy) in theme::PARTS.into_iter().zip(energies) {
            widgets::key(ui, &format!("{name} {:.0} %", 100.0 * energy / total), colour);
        }
    });
}

fn echogram(ui: &mut Ui, explanation: &Explanation, band: Band, height: f32) {
    let spans = explanation.reverberation.iter().flat_map(|tail| &tail.echogram).map(|span| {
        let level = band.of(&span.level) - widgets::level((span.end - span.start) / WINDOW);
        [f64::from(span.start + span.end) * 500.0, level.into()]
    });
    let mut late: Vec<[f64; 2]> = spans.collect();
    let stems: Vec<[f64; 2]> =
        explanation.paths.iter().map(|path| [1e3 * f64::from(path.delay), band.of(&path.level).into()]).collect();
    let loudest = late.iter().chain(&stems).map(|point| point[1]).fold(f64::from(SILENCE), f64::max);
    let top = ((loudest + 4.0) / 5.0).ceil() * 5.0;
    let bottom = top - RANGE;
    // The first 40 dB of the decay, which leaves the reflections room to be told apart.
    let last =
        late.iter().filter(|point| point[1] > top - 45.0).chain(&stems).map(|point| point[0]).fold(40.0, f64::max);
    let step = widgets::round_up(last / 5.0);
    late.iter_mut().for_each(|point| point[1] = point[1].max(bottom));
    late.splice(..0, explanation.reverberation.iter().map(|tail| [1e3 * f64::from(tail.onset), bottom]));
    let labels: [fn(f64) -> String; 2] =
        [|ms| if ms > 0.0 { format!("{ms} ms") } else { String::new() }, |level| format!("{level}").replace('-', "−")];
    let plot = widgets::plot(
        "echogram",
        [[0.0, step * ((last / step).floor() + 0.99).max(1.5)], [bottom, top]],
        [step, 20.0],
        labels,
    );
    let read = |hovered: &HoverPosition| {
        let (HoverPosition::NearDataPoint { position, .. } | HoverPosition::Elsewhere { position }) = hovered;
        Some(format!("{:.0} ms, {}", position.x, decibels(position.y as f32, 1)))
    };
    plot.height(height).label_formatter(read).show(ui, |plot| {
        plot.line(Line::new("late", late).color(theme::LATE).width(1.5).fill(bottom as f32).fill_alpha(0.12));
        for (path, [time, level]) in explanation.paths.iter().zip(stems).rev() {
            let width = if path.kind == PathKind::Reflected { 1.2 } else { 2.2 };
            plot.line(
                Line::new(path.kind.name(), vec![[time, bottom], [time, level]]).color(path_colour(path)).width(width),
            );
        }
    });
}

fn title(path: &Path) -> String {
    let (turns, metres) = (path.points.len().saturating_sub(2), path.length);
    match path.kind {
        PathKind::Reflected if turns == 1 => format!("Reflected once, {metres:.1} m"),
        PathKind::Reflected => format!("Reflected {turns} times, {metres:.1} m"),
        PathKind::Ambience => format!("Ambience, {metres:.1} m"),
        kind => format!("Direct, {}, {metres:.1} m", kind.name()),
    }
}

/// Each part of the sound, which opens to show its losses. Gives the path that is pointed at.
fn breakdown(ui: &mut Ui, explanation: &Explanation, band: Band) -> Option<usize> {
    let mut lit = None;
    let (reflected, direct): (Vec<_>, Vec<_>) =
        explanation.paths.iter().enumerate().partition(|(_, path)| path.kind == PathKind::Reflected);
    let mut paths = |ui: &mut Ui, kind: &str, paths: &[(usize, &Path)]| {
        for (rank, &(index, path)) in paths.iter().enumerate() {
            let id = (Id::unique((kind, rank)), index == 0);
            if part(ui, id, (&title(path), path_colour(path)), band.of(&path.level), &path.losses, band) {
                lit = Some(index);
            }
        }
    };
    paths(ui, "direct", &direct);
    if let Some(tail) = &explanation.reverberation {
        let title = format!("Reverberation, from {:.0} ms", 1e3 * tail.onset);
        part(ui, (Id::unique("tail"), false), (&title, theme::LATE), band.of(&tail.level), &tail.losses, band);
    }
    let id = Id::unique("every reflection");
    let room = FIRST_REFLECTIONS.max((ui.available_height() / widgets::ROW - 1.0) as usize);
    let shown =
        if ui.data(|data| data.get_temp(id)).unwrap_or(false) { reflected.len() } else { reflected.len().min(room) };
    paths(ui, "reflected", &reflected[..shown]);
    if shown < reflected.len()
        && ui
            .add(egui::Label::new(faint(format!("and {} more…", reflected.len() - shown))).sense(Sense::CLICK))
            .clicked()
    {
        ui.data_mut(|data| data.insert_temp(id, true));
    }
    lit
}

/// Says whether it is pointed at.
fn part(
    ui: &mut Ui,
    (id, open): (Id, bool),
    (title, colour): (&str, Color32),
    level: f32,
    losses: &[Loss],
    band: Band,
) -> bool {
    let open = ui.data(|data| data.get_temp(id)).unwrap_or(open);
    let row = widgets::row(ui, (title, &decibels(level, 1)), 18.0, false, theme::TEXT);
    Glyph::Line(colour).paint(ui.painter(), widgets::mark_of(&row), 0.9);
    if row.clicked() {
        ui.data_mut(|data| data.insert_temp(id, !open));
    }
    let mut hovered = row.hovered();
    for loss in losses.iter().filter(|loss| open && band.of(&loss.loss).abs() >= LEAST_LOSS) {
        let name = [loss.cause.name(), &loss.material].join(if loss.material.is_empty() { "" } else { ", " });
        let change = format!("{:+.1} dB", -band.of(&loss.loss)).replace('-', "−");
        hovered |= widgets::row(ui, (&name, &change), 28.0, false, theme::FAINT).hovered();
    }
    hovered
}
