//! All that is round the picture of the level.

mod lists;
mod meters;
mod place;
mod portal;
mod save;
mod source;
mod toolbar;

use eframe::egui::{self, Frame, Margin, Panel, RichText, Ui};
pub use lists::{lists, sound_menu};
pub use meters::meters;
pub use save::SaveDialog;
pub use toolbar::toolbar;

use crate::session::{Chosen, Session};
use crate::stage::Stage;
use crate::{theme, widgets};

/// The panel about what is chosen.
pub fn chosen(ui: &mut Ui, session: &mut Session, stage: &mut Stage, band: &mut Option<usize>) {
    stage.lit_path = None;
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| match session.chosen {
        Some(Chosen::Source(name)) => source::show(ui, session, stage, name, band),
        Some(Chosen::Portal(place)) => portal::portal(ui, session, place),
        Some(Chosen::Door(door)) => portal::door(ui, session, door),
        Some(Chosen::Surface(material, place)) => place::surface(ui, session, material, place),
        None => place::level(ui, session),
    });
}

/// A bar for each thing that is wrong.
pub fn notices(ui: &mut Ui, session: &mut Session) {
    let lost = session.lost.as_ref().map(|why| format!("The service has gone ({why}). Waiting for it to come back."));
    let scene = session
        .feed
        .sight
        .status
        .scene_error
        .as_ref()
        .map(|why| format!("The last good scene is still playing. {why}"));
    let trouble = session.trouble.clone();
    for (index, text) in [trouble, lost, scene].into_iter().enumerate() {
        let Some(text) = text else { continue };
        let frame =
            Frame::new().fill(theme::WARNING.lerp_to_gamma(theme::PANEL, 0.72)).inner_margin(Margin::symmetric(10, 5));
        Panel::top(("notice", index)).frame(frame).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                if index == 0 && widgets::button(ui, "OK").clicked() {
                    session.trouble = None;
                }
                widgets::marked(
                    &format!("error: {text}"),
                    ui.add(egui::Label::new(RichText::new(&text)).selectable(true)),
                );
            });
        });
    }
}

/// A panel's title, with anything at its right.
fn heading(ui: &mut Ui, title: &str, right: impl FnOnce(&mut Ui)) {
    egui::Sides::new().shrink_left().truncate().height(22.0).show(
        ui,
        |ui| widgets::marked(&format!("about {title}"), ui.heading(title)),
        right,
    );
}
