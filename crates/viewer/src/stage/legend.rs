//! What the picture's colours mean, its scale, and a line of help.

use eframe::egui::{Align2, Rect, Sense, Stroke, Ui, UiBuilder, pos2, vec2};

use super::figures::{DECAYS, decades, material_colour};
use super::{Glyph, Paint, Stage};
use crate::camera::{Lens, View};
use crate::session::{Chosen, Session};
use crate::{theme, widgets};

impl Stage {
    pub(super) fn legend(&self, ui: &mut Ui, session: &mut Session, lens: &Lens) {
        let (rect, painter) = (lens.rect, ui.painter_at(lens.rect));
        let strip = rect.with_min_y(rect.bottom() - 22.0);
        painter.rect_filled(strip, 0, theme::BACKDROP.gamma_multiply(0.85));
        let help = match (self.view, session.is_own()) {
            (View::Orbit, true) => {
                "Drag: turn   ·   Right-drag: slide   ·   Wheel: zoom   ·   W A S D: walk   ·   Right-click: add a source"
            }
            (View::Orbit, false) => {
                "Drag: turn   ·   Right-drag: slide   ·   Wheel: zoom   ·   Click a source, a doorway or a wall"
            }
            (View::Plan, true) => "Drag: slide   ·   Wheel: zoom   ·   W A S D: walk   ·   Right-click: add a source",
            (View::Plan, false) => "Drag: slide   ·   Wheel: zoom   ·   Click a source, a doorway or a floor",
            (View::Walk, true) => {
                "Drag: look   ·   W A S D: walk   ·   Shift: run   ·   Space: open or shut the nearest door"
            }
            (View::Walk, false) => "The game's listener is walking",
            (View::Fly, _) => "Drag: look   ·   W A S D: fly   ·   E and Q: up and down   ·   Shift: faster",
        };
        // Whole hints go, from the last, until the scale has room.
        let fits = |text: &&str| {
            painter.layout_no_wrap(text.to_string(), theme::small(), theme::FAINT).size().x < strip.width() - 130.0
        };
        let help = [help]
            .into_iter()
            .chain(help.rmatch_indices('·').map(|(end, _)| &help[..end]))
            .find(fits)
            .unwrap_or_default();
        painter.text(strip.left_center() + vec2(10.0, 0.0), Align2::LEFT_CENTER, help, theme::small(), theme::FAINT);
        if !self.view.is_first_person() {
            let scale = lens.metres_per_point(self.orbits[usize::from(lens.is_plan)].target.position);
            let metres = widgets::round_up(f64::from(30.0 * scale));
            let (right, y) = (strip.right() - 12.0, strip.center().y + 2.0);
            let left = right - metres as f32 / scale;
            painter.line(
                vec![pos2(left, y - 4.0), pos2(left, y), pos2(right, y), pos2(right, y - 4.0)],
                Stroke::new(1.0, theme::TEXT),
            );
            painter.text(
                pos2(left - 5.0, y - 2.0),
                Align2::RIGHT_CENTER,
                format!("{} m", metres as f32),
                theme::small(),
                theme::TEXT,
            );
        }

        let card = Rect::from_min_size(strip.left_top() + vec2(8.0, -60.0), vec2(216.0, 54.0));
        let ramp = |title: &str, ramp, labels: Vec<String>| {
            painter.rect_filled(card, 5, theme::BACKDROP.gamma_multiply(0.85));
            painter.text(card.min + vec2(8.0, 5.0), Align2::LEFT_TOP, title, theme::small(), theme::TEXT);
            widgets::colour_bar(
                &painter,
                Rect::from_min_size(card.min + vec2(8.0, 23.0), vec2(200.0, 10.0)),
                ramp,
                &labels,
            );
        };
        match self.paint {
            Paint::Rays => {
                let label = |decade| if decade == 0 { "0".into() } else { widgets::count(10f64.powi(decade)) };
                ramp(
                    "Rays per update, by cell and portal",
                    theme::heat,
                    (0..=decades(&session.feed)).map(label).collect(),
                );
            }
            Paint::Decay => {
                let labels = (0..5).map(|step| format!("{}", DECAYS[0] * 2f32.powi(step))).collect();
                ramp("Decay time of each room, s", theme::cool, labels);
            }
            Paint::Cells => {
                let card = card.with_min_y(card.bottom() - 24.0);
                painter.rect_filled(card, 5, theme::BACKDROP.gamma_multiply(0.85));
                painter.text(
                    card.center(),
                    Align2::CENTER_CENTER,
                    "A colour for each cell; open air is dim",
                    theme::small(),
                    theme::TEXT,
                );
            }
            Paint::Materials => materials(ui, session, card, rect.height()),
        }
    }
}

fn materials(ui: &mut Ui, session: &mut Session, bottom: Rect, room: f32) {
    let used = session.feed.solid.used_materials();
    let height = (widgets::ROW * used.len() as f32 + 36.0).min(0.55 * room);
    let card = bottom.with_min_y(bottom.bottom() - height);
    ui.allocate_rect(card, Sense::CLICK | Sense::DRAG);
    ui.painter().rect_filled(card, 5, theme::BACKDROP.gamma_multiply(0.85));
    let ui = &mut ui.new_child(UiBuilder::new().max_rect(card.shrink2(vec2(8.0, 2.0))));
    widgets::titled(ui, "Materials", "area");
    let mut chosen = session.chosen;
    eframe::egui::ScrollArea::vertical().show_rows(ui, widgets::ROW - 4.0, used.len(), |ui, rows| {
        for &(index, material) in &used[rows] {
            let area = format!("{} m²", widgets::count(material.area.into()));
            let is_chosen = matches!(chosen, Some(Chosen::Surface(found, _)) if found == index);
            let row = widgets::row(ui, (&material.surface.name, &area), 17.0, is_chosen, theme::TEXT);
            Glyph::Swatch(material_colour(session, index)).paint(ui.painter(), widgets::mark_of(&row), 1.0);
            if row.clicked() {
                chosen = (!is_chosen).then_some(Chosen::Surface(index, None));
            }
        }
    });
    session.chosen = chosen;
}
