//! The bar along the top: how the level is seen, and what is heard.

use eframe::egui::{self, Align, Key, Layout, Modifiers, RichText, Ui};
use nextroom_client::protocol::watch::{Change, Solo};

use super::SaveDialog;
use crate::camera::View;
use crate::session::Session;
use crate::stage::{Paint, Stage};
use crate::widgets::{self, choice, faint};

const SOLOS: [(Solo, &str); 5] = [
    (Solo::All, "All"),
    (Solo::Direct, "Direct"),
    (Solo::Early, "Early"),
    (Solo::Late, "Late"),
    (Solo::Panning, "Plain panning"),
];

pub fn toolbar(ui: &mut Ui, session: &mut Session, stage: &mut Stage, dialog: &mut Option<SaveDialog>) {
    let roomy = ui.available_width() > 1180.0;
    let caption = |ui: &mut Ui, text: &str| {
        ui.add_space(8.0);
        if roomy {
            ui.label(faint(text));
        }
    };
    ui.horizontal(|ui| {
        if roomy {
            ui.allocate_ui_with_layout(egui::vec2(150.0, 20.0), Layout::left_to_right(Align::Center), |ui| {
                ui.set_min_width(150.0);
                ui.add(egui::Label::new(RichText::new(session.name()).size(15.0).strong()).truncate());
            });
        }
        caption(ui, "View");
        stage.view = choice(ui, stage.view, &View::ALL).unwrap_or(stage.view);
        widgets::marked("Cut", ui.menu_button("Cut away", |ui| cut_menu(ui, session, stage)).response);
        caption(ui, "Colour by");
        stage.paint = choice(ui, stage.paint, &Paint::ALL).unwrap_or(stage.paint);
        caption(ui, "Hear");
        if let Some(solo) = choice(ui, session.feed.sight.solo, &SOLOS) {
            session.change(Change::Solo(solo));
        }
        let hearing = SOLOS.iter().find(|(solo, _)| *solo == session.feed.sight.solo).map_or("", |(_, name)| name);
        widgets::landmark(&format!("hearing {hearing}"), ui.cursor().min);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let can_save = session.feed.chart.as_ref().is_some_and(|chart| chart.scene.file.is_some());
            let button = ui.add_enabled(can_save, egui::Button::new("Save…").selected(session.edits.unsaved));
            let button = widgets::marked("Save…", button)
                .on_disabled_hover_text("This level came from the game, and has no file");
            if button.clicked() || can_save && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::S)) {
                *dialog = Some(SaveDialog::new(session, false));
            }
            if session.saved && !session.edits.unsaved {
                widgets::marked("saved", ui.label(faint("Saved")));
            }
        });
    });
}

fn cut_menu(ui: &mut Ui, session: &Session, stage: &mut Stage) {
    let (Some(chart), origin) = (&session.feed.chart, session.feed.sight.origin.y) else { return };
    let ([low, high], world) =
        (chart.bounds.map(|corner| origin + f64::from(corner.y)), |local: f32| origin + f64::from(local));
    let mut height = world(stage.cut);
    let slider =
        egui::Slider::new(&mut height, low..=high).clamping(egui::SliderClamping::Edits).suffix(" m").fixed_decimals(1);
    if ui.add(slider).changed() {
        (stage.cut, stage.cutting) = ((height - origin) as f32, true);
    }
    if widgets::marked("No cut", ui.selectable_label(!stage.cutting, "No cut: show the roofs")).clicked() {
        stage.cutting = !stage.cutting;
    }
    for (index, &storey) in chart.storeys.iter().enumerate().rev() {
        let text = format!("Storey {}, at {:.1} m", index + 1, world(storey));
        if ui.selectable_label(stage.cutting && stage.cut == storey, text).clicked() {
            (stage.cut, stage.cutting) = (storey, true);
        }
    }
    ui.separator();
    if ui.add(egui::Button::new("Show the whole level").shortcut_text("F")).clicked() {
        stage.unframed = Some(true);
    }
}
