//! The chosen surface with its room, or the whole level when nothing is chosen.

use eframe::egui::{self, Ui};
use glam::Vec3;
use nextroom_client::protocol::watch::Chart;

use crate::session::Session;
use crate::theme;
use crate::widgets::{self, fact, faint};

pub fn cell_name(chart: &Chart, index: usize) -> String {
    let cell = chart.cells.get(index);
    let kind = if cell.is_some_and(|cell| cell.decay.is_some()) { "room" } else { "open air" };
    cell.and_then(|cell| cell.name.clone()).unwrap_or_else(|| format!("{kind} {index}"))
}

pub fn level(ui: &mut Ui, session: &Session) {
    let (Some(chart), status) = (&session.feed.chart, &session.feed.sight.status) else { return };
    super::heading(ui, &session.name(), |_| {});
    let rooms = chart.cells.iter().filter(|cell| cell.decay.is_some() && !cell.hollow).count();
    fact(ui, "Triangles", &status.triangles.to_string());
    fact(ui, "Materials", &session.feed.solid.used_materials().len().to_string());
    fact(ui, "Rooms", &rooms.to_string());
    fact(ui, "Tiles of open air", &chart.cells.iter().filter(|cell| cell.decay.is_none()).count().to_string());
    fact(ui, "Portals", &chart.portals.iter().filter(|portal| portal.narrows).count().to_string());
    fact(ui, "Leaks", &chart.leaks.len().to_string());
    chart.scene.hints.iter().for_each(|hint| drop(ui.colored_label(theme::WARNING, hint)));
    widgets::titled(ui, "Click on", "");
    for (thing, shows) in [
        (
            "A source",
            "for its paths, its echogram and why it is as loud as it is. Drag it to move it, with Shift to lift it.",
        ),
        ("A doorway", "for its buckets, or to hang a door in it."),
        ("A door", "to open or shut it."),
        ("A wall or a floor", "to change its material."),
    ] {
        ui.label(format!("{thing} {shows}"));
    }
}

pub fn surface(ui: &mut Ui, session: &mut Session, material: u32, place: Option<Vec3>) {
    let (Some(chart), Some(material)) = (&session.feed.chart, session.feed.solid.materials.get(material as usize))
    else {
        return;
    };
    let (surface, mut wanted) = (&material.surface, None);
    super::heading(ui, &surface.name, |ui| drop(ui.label(format!("{} m²", widgets::count(material.area.into())))));
    ui.horizontal(|ui| {
        ui.label("Make it sound like");
        let like = session.edits.materials.get(&surface.name);
        let choices = egui::ComboBox::from_id_salt("like").width(ui.available_width()).height(440.0);
        let choices = choices.selected_text(like.map_or("…", String::as_str)).show_ui(ui, |ui| {
            for other in &chart.library {
                let text = format!("{}   absorbs {:.0} %", other.name, 100.0 * other.absorption[3]);
                if widgets::marked(
                    &format!("like {}", other.name),
                    ui.selectable_label(like == Some(&other.name), text),
                )
                .clicked()
                {
                    wanted = Some((surface.name.clone(), other.name.clone()));
                }
            }
        });
        widgets::marked("like", choices.response);
    });
    ui.label(faint("This changes every face of this material."));
    let grey = |_| theme::WALL;
    widgets::titled(ui, "Absorption", "% of the energy");
    widgets::band_bars(ui, surface.absorption.map(|share| 100.0 * share), 100.0, 0, grey);
    widgets::titled(ui, "Scattering", "% of what is reflected");
    widgets::band_bars(ui, surface.scattering.map(|share| 100.0 * share), 100.0, 0, grey);
    widgets::titled(ui, "Transmission loss", "dB through a wall");
    widgets::band_bars(ui, surface.transmission_loss, 80.0, 0, grey);

    if let Some((index, cell)) =
        place.and_then(|place| session.feed.cell_at(place)).and_then(|index| Some((index, chart.cells.get(index)?)))
    {
        ui.separator();
        super::heading(ui, &cell_name(chart, index), |ui| {
            drop(ui.label(format!("{} m³", widgets::count(cell.volume.into()))))
        });
        fact(ui, "Rays per update", &widgets::count(session.feed.cell_heat.rays[index].into()));
        if let Some(decay) = cell.decay {
            widgets::titled(ui, "Decay by band", "seconds, by Eyring's formula");
            widgets::band_bars(ui, decay, decay.into_iter().fold(0.5, f32::max), 2, |_| {
                theme::LATE.gamma_multiply(0.8)
            });
        }
    }
    wanted.into_iter().for_each(|(name, like)| session.set_material(&name, &like));
}
