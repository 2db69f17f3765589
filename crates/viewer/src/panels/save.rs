//! Asks before any file is written, and before edits are lost.

use std::path::PathBuf;

use eframe::egui::{self, Ui, ViewportCommand};

use crate::edits::suggested_path;
use crate::session::Session;
use crate::theme;
use crate::widgets::{self, faint};

pub struct SaveDialog {
    /// The file that the level came from.
    level: PathBuf,
    name: String,
    /// Whether the user is closing the window.
    closing: bool,
    error: Option<String>,
}

impl SaveDialog {
    pub fn new(session: &Session, closing: bool) -> Self {
        let level = session.feed.chart.as_ref().and_then(|chart| chart.scene.file.clone()).unwrap_or_default();
        let name = suggested_path(&level).file_name().unwrap_or_default().to_string_lossy().into();
        Self { level, name, closing, error: None }
    }

    /// Says whether it is finished.
    pub fn show(&mut self, ui: &Ui, session: &mut Session) -> bool {
        let frame = egui::Frame::popup(ui.style()).inner_margin(16);
        let modal =
            egui::Modal::new(egui::Id::unique("save")).frame(frame).show(ui.ctx(), |ui| self.contents(ui, session));
        modal.inner || modal.should_close()
    }

    fn contents(&mut self, ui: &mut Ui, session: &mut Session) -> bool {
        ui.set_width(420.0);
        ui.spacing_mut().item_spacing.y = 8.0;
        ui.heading(if self.closing { "Save your changes before closing?" } else { "Save to a scene file" });
        let changes = session.edits.summary();
        egui::ScrollArea::vertical().max_height(200.0).show(ui, |ui| {
            ui.label(if changes.is_empty() {
                "Nothing has been changed.".into()
            } else {
                format!("• {}", changes.join("\n• "))
            });
        });
        ui.label(faint(format!("In {}", self.level.parent().unwrap_or(&self.level).display())));
        widgets::marked("file name", ui.add(egui::TextEdit::singleline(&mut self.name).desired_width(f32::INFINITY)));
        let target = self.level.parent().unwrap_or(&self.level).join(self.name.trim());
        let (action, note, colour) = match (target == self.level, target.symlink_metadata().is_ok()) {
            (true, _) => ("Save it", "The changes go into this file. Its comments and all else stay.", theme::FAINT),
            (false, false) => ("Save it", "This is a new file.", theme::FAINT),
            (false, true) => {
                ("Replace it", "Another file has this name. All that is in it would be lost.", theme::WARNING)
            }
        };
        ui.colored_label(colour, note);
        self.error
            .iter()
            .for_each(|why| drop(widgets::marked(&format!("error: {why}"), ui.colored_label(theme::WARNING, why))));
        let buttons = |ui: &mut Ui| {
            let mut done = false;
            if widgets::button(ui, action).clicked() {
                self.error = session.save(&target).err();
                done = self.error.is_none();
            }
            if self.closing && widgets::button(ui, "Close without saving").clicked() {
                (session.edits.unsaved, done) = (false, true);
            }
            if done && self.closing {
                ui.send_viewport_cmd(ViewportCommand::Close);
            }
            widgets::button(ui, "Cancel").clicked() || done
        };
        ui.horizontal(buttons).inner
    }
}
