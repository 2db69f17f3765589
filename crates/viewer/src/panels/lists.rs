//! The panel at the left: the sources, the doors and the leaks, and the key to the picture.

use eframe::egui::{self, Color32, Panel, Rect, Ui, Vec2, vec2};
use glam::Vec3;
use nextroom_client::Sound;
use nextroom_client::protocol::watch::Source;

use crate::session::{Chosen, Session, middle};
use crate::stage::{Glyph, LEAKS_MARKED, Stage};
use crate::theme;
use crate::widgets::{self, ROW, mark_of, openness};

/// With more sources than this, the loudest come first.
const FEW: usize = 12;

pub fn lists(ui: &mut Ui, session: &mut Session, stage: &mut Stage) {
    Panel::bottom("key").frame(egui::Frame::new().inner_margin(vec2(0.0, 3.0))).show(ui, |ui| key(ui, stage));
    let (doors, leaks) =
        (session.feed.sight.doors.len(), session.feed.chart.as_ref().map_or(0, |chart| chart.leaks.len()));
    // The sources take what the others leave.
    let (rows, lists) = (ui.available_height() / ROW - 2.0, f32::from(doors > 0) + f32::from(leaks > 0));
    let left = rows - (session.feed.sight.sources.len() as f32).min(0.55 * rows);
    let most = (left / lists.max(1.0) - 1.6).floor().max(1.0);
    let [door_room, leak_room] = [doors, leaks].map(|count| (count as f32).min(most) * ROW);
    let others: f32 = [door_room, leak_room].into_iter().filter(|&room| room > 0.0).map(|room| room + 31.0).sum();

    widgets::section(ui, "Sources", |ui| {
        let ahead = |ui: &mut Ui| sound_menu(ui, session, None);
        widgets::marked("Add", ui.menu_button("Add", ahead).response);
    });
    let mut sources = session.feed.sight.sources.clone();
    let energy = |source: &Source| source.energy.iter().sum::<f32>();
    // The rows stay still under the pointer.
    if sources.len() > FEW && !ui.rect_contains_pointer(ui.max_rect()) {
        sources.sort_by(|a, b| energy(b).total_cmp(&energy(a)));
        stage.order = sources.iter().enumerate().map(|(place, source)| (source.name, place)).collect();
    } else {
        let place =
            |source: &Source| stage.order.get(&source.name).copied().filter(|_| session.feed.sight.sources.len() > FEW);
        sources.sort_by_key(|source| (place(source).unwrap_or(usize::MAX), source.name));
    }
    list(ui, "sources", (ui.available_height() - others - 6.0).max(ROW), &sources, |ui, _, source| {
        let (name, level) = (session.source_name(source.name), widgets::decibels(widgets::level(energy(source)), 0));
        let muted = session.feed.sight.only.is_some_and(|only| only != source.name);
        let chosen = session.chosen == Some(Chosen::Source(source.name));
        let row = widgets::row(ui, (&name, &level), 16.0, chosen, if muted { theme::FAINT } else { theme::TEXT });
        Glyph::Source { playing: source.playing && !muted }.paint(ui.painter(), mark_of(&row), 1.0);
        choose(&row, session, stage, Chosen::Source(source.name), source.position);
    });

    if doors > 0 {
        widgets::titled(ui, "Doors", "");
        list(ui, "doors", door_room, &session.feed.sight.doors.clone(), |ui, _, door| {
            let chosen = session.chosen == Some(Chosen::Door(door.door));
            let row =
                widgets::row(ui, (&session.door_name(door.door), &openness(door.openness)), 16.0, chosen, theme::TEXT);
            Glyph::Door(door.openness).paint(ui.painter(), mark_of(&row), 1.0);
            choose(&row, session, stage, Chosen::Door(door.door), middle(door));
        });
    }
    if let Some(chart) = session.feed.chart.as_ref().filter(|_| leaks > 0) {
        widgets::titled(
            ui,
            "Leaks",
            &if leaks > LEAKS_MARKED { format!("largest {LEAKS_MARKED} of {leaks}") } else { leaks.to_string() },
        );
        list(ui, "leaks", leak_room, &chart.leaks[..leaks.min(LEAKS_MARKED)], |ui, index, leak| {
            let row = widgets::row(
                ui,
                (&format!("leak {}", index + 1), &format!("{:.2} m²", leak.area)),
                16.0,
                false,
                theme::TEXT,
            );
            Glyph::Leak.paint(ui.painter(), mark_of(&row), 0.85);
            let [x, y, z] = session.feed.world(leak.place);
            if row
                .on_hover_text(format!("A gap that is no portal, at {x:.1}, {y:.1}, {z:.1}. Click to look at it."))
                .clicked()
            {
                stage.look_at(leak.place);
            }
        });
    }
}

fn list<T>(ui: &mut Ui, name: &str, height: f32, items: &[T], mut show: impl FnMut(&mut Ui, usize, &T)) {
    let area = egui::ScrollArea::vertical()
        .id_salt(name)
        .max_height(height)
        .min_scrolled_height(ROW)
        .auto_shrink([false, true]);
    area.show_rows(ui, ROW - 4.0, items.len(), |ui, rows| rows.for_each(|index| show(ui, index, &items[index])));
}

fn choose(row: &egui::Response, session: &mut Session, stage: &mut Stage, thing: Chosen, place: Vec3) {
    if row.clicked() {
        session.chosen = Some(thing);
    }
    if row.double_clicked() {
        stage.look_at(place);
    }
}

/// Adds a source at a place, or else in front of the listener.
pub fn sound_menu(ui: &mut Ui, session: &mut Session, place: Option<Vec3>) {
    ui.label(widgets::faint("Add a source, or drop a sound file"));
    for sound in session.feed.chart.as_ref().map(|chart| chart.sounds.clone()).unwrap_or_default() {
        if widgets::button(ui, &sound).clicked() {
            session.add_source(Sound::BuiltIn(sound), place.unwrap_or_else(|| session.ahead()));
        }
    }
}

fn key(ui: &mut Ui, stage: &mut Stage) {
    widgets::titled(ui, "Key", "click to hide");
    let layers = &mut stage.layers;
    let paths = [Glyph::Line(theme::DIRECT), Glyph::Line(theme::EARLY)];
    let mut entry = |glyph: Glyph, name: &str, tip: &str, shown: &mut bool| {
        let colour = if *shown { theme::TEXT } else { theme::FAINT.gamma_multiply(0.7) };
        let row = widgets::row(ui, (name, if *shown { "" } else { "hidden" }), 20.0, false, colour);
        glyph.paint(ui.painter(), mark_of(&row), 1.0);
        if !*shown {
            let cover: Color32 = theme::PANEL.gamma_multiply(0.6);
            ui.painter().rect_filled(Rect::from_center_size(mark_of(&row), Vec2::splat(16.0)), 0, cover);
        }
        *shown ^= row.on_hover_text(tip).clicked();
    };
    entry(
        paths[0],
        "direct paths",
        "The chosen source's shortest ways. One through walls is dashed.",
        &mut layers.direct,
    );
    entry(paths[1], "reflections", "The chosen source's echoes that are heard on their own", &mut layers.reflections);
    entry(Glyph::Imposter, "imposters", "The directions that reverberation is played from", &mut layers.imposters);
    entry(
        Glyph::Rays,
        "sample of rays",
        "Some of those just traced, in the colours of the plots below",
        &mut layers.rays,
    );
    entry(Glyph::Portal, "portals", "Doorways and other narrowings. Click one for its buckets.", &mut layers.portals);
    entry(
        Glyph::Line(theme::LATE.gamma_multiply(0.5)),
        "seams",
        "Where a large space is cut into cells",
        &mut layers.seams,
    );
    entry(Glyph::Leak, "leaks", "Gaps by which sound leaves a room, and which are no portals", &mut layers.leaks);
    entry(Glyph::Swatch(theme::WALL), "small plan", "The whole level, in the corner", &mut layers.plan);
}
