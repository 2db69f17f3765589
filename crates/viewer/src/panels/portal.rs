//! The chosen portal or door, and its angular buckets.

use std::f32::consts::{PI, TAU};

use eframe::egui::{self, Align2, Rect, Sense, Shape, Stroke, Ui, Vec2, vec2};
use glam::Vec3;
use nextroom_client::protocol::watch::{Buckets, Side};

use super::place::cell_name;
use crate::session::{Session, middle};
use crate::theme;
use crate::widgets::{self, fact, faint};

/// Decibels that the plot of energy spans.
const RANGE: f32 = 20.0;

pub fn door(ui: &mut Ui, session: &mut Session, number: u16) {
    let Some(door) = session.door(number).cloned() else { return };
    super::heading(ui, &session.door_name(number), |ui| drop(ui.heading(widgets::openness(door.openness))));
    ui.horizontal(|ui| {
        if widgets::button(ui, if door.openness > 0.0 { "Shut" } else { "Open" }).clicked() {
            session.toggle_door(number);
        }
        let mut percent = 100.0 * door.openness;
        if ui
            .add(
                egui::Slider::new(&mut percent, 0.0..=100.0)
                    .clamping(egui::SliderClamping::Edits)
                    .step_by(1.0)
                    .suffix(" %"),
            )
            .changed()
        {
            session.set_door(number, percent / 100.0);
        }
    });
    if session.edits.hung.contains_key(&number) && widgets::button(ui, "Take it away").clicked() {
        session.remove_door(number);
    }
    details(ui, session, middle(&door));
}

pub fn portal(ui: &mut Ui, session: &mut Session, place: Vec3) {
    let found = session.feed.portal_at(place);
    let narrows =
        found.and_then(|index| session.feed.chart.as_ref()?.portals.get(index)).is_some_and(|portal| portal.narrows);
    super::heading(ui, &found.map_or("portal".into(), |index| format!("portal {index}")), |ui| {
        if narrows && widgets::button(ui, "Hang a door").on_hover_text("Puts a solid door here, and shuts it").clicked()
        {
            session.hang_door(place);
        }
    });
    details(ui, session, place);
}

fn details(ui: &mut Ui, session: &Session, place: Vec3) {
    let feed = &session.feed;
    let (Some(chart), Some(index)) = (&feed.chart, feed.portal_at(place)) else {
        ui.label(faint("There is no opening here now. Sound passes only through what covers it."));
        return;
    };
    let portal = &chart.portals[index];
    let [behind, ahead] = portal.cells.map(|cell| cell_name(chart, cell as usize));
    fact(ui, "Between", &format!("{behind} and {ahead}"));
    fact(ui, "Open area", &format!("{:.2} m²", portal.area));
    fact(ui, "Rays per update", &widgets::count(feed.portal_heat.rays[index].into()));
    let Some(buckets) = &feed.sight.buckets else {
        ui.label(faint("It has no buckets: it is a seam, or so wide that rays find it without them."));
        return;
    };
    let titles = [ahead, behind].map(|name| format!("Into {name}"));
    widgets::titled(ui, "Buckets", "the listener's field, by direction");
    polar(ui, buckets, &titles);
    ui.label(faint("The middle of a plot is straight through the portal, and its rim is along the wall. Up is up."));
    widgets::titled(ui, "Staleness", "since their rays were traced");
    for (title, side) in titles.iter().zip(&buckets.sides) {
        fact(ui, title, &side.age.map_or("as first traced".into(), |age| format!("{age} updates")));
    }
    ui.label(faint("Each update traces again what is loudest and stalest."));
}

/// A polar plot of each side.
fn polar(ui: &mut Ui, buckets: &Buckets, titles: &[String; 2]) {
    /// Straight pieces in a sector's arc.
    const PIECES: u32 = 6;
    let (width, sectors) = (ui.available_width(), buckets.sectors.max(1) as usize);
    let radius = (width / 4.0 - 8.0).min(84.0);
    let (rect, response) = ui.allocate_exact_size(vec2(width, 2.0 * radius + 52.0), Sense::hover());
    widgets::landmark("buckets", rect.center());
    let (painter, mut pointed) = (ui.painter(), None);
    let most = buckets.sides.iter().flat_map(|side| &side.energy).fold(1e-30, |most: f32, &energy| most.max(energy));
    let level = |energy: &f32| widgets::level(energy / most);
    for (side, (title, Side { energy: buckets, .. })) in titles.iter().zip(&buckets.sides).enumerate() {
        let centre = rect.left_top() + vec2(width * (0.25 + 0.5 * side as f32), radius + 19.0);
        let rings = buckets.len().div_ceil(sectors);
        // Each is drawn as one who goes that way would see it.
        let mirror = vec2(if side == 0 { -1.0 } else { 1.0 }, -1.0);
        let at = |ring: usize, sector: f32| {
            centre + Vec2::angled(sector / sectors as f32 * TAU - PI) * mirror * radius * ring as f32 / rings as f32
        };
        let mut mesh = egui::Mesh::default();
        for (index, bucket) in buckets.iter().enumerate() {
            let (ring, sector, first) = (index / sectors, index % sectors, mesh.vertices.len() as u32);
            for turn in (0..=PIECES).map(|piece| sector as f32 + piece as f32 / PIECES as f32) {
                [ring, ring + 1]
                    .into_iter()
                    .for_each(|edge| mesh.colored_vertex(at(edge, turn), theme::cool(1.0 + level(bucket) / RANGE)));
            }
            (first..first + 2 * PIECES).for_each(|corner| mesh.add_triangle(corner, corner + 1, corner + 2));
        }
        painter.add(mesh);
        let gap = Stroke::new(1.5, theme::PANEL);
        painter.extend(
            (1..=rings).map(|ring| Shape::circle_stroke(centre, radius * ring as f32 / rings as f32 - 0.75, gap)),
        );
        painter.extend((0..sectors).map(|sector| Shape::line_segment([centre, at(rings, sector as f32)], gap)));
        painter.text(centre - vec2(0.0, radius + 4.0), Align2::CENTER_BOTTOM, title, theme::small(), theme::TEXT);
        if let Some(offset) =
            response.hover_pos().map(|at| (at - centre) * mirror / radius).filter(|offset| offset.length() < 1.0)
        {
            let (ring, sector) =
                ((offset.length() * rings as f32) as usize, ((offset.angle() + PI) / TAU * sectors as f32) as usize);
            let degrees = [ring, ring + 1].map(|edge| 90.0 * edge as f32 / rings as f32);
            let words = |bucket| {
                format!(
                    "{:.0}° to {:.0}° from the normal: {}",
                    degrees[0],
                    degrees[1],
                    widgets::decibels(level(bucket), 0)
                )
            };
            pointed = buckets.get(ring * sectors + sector.min(sectors - 1)).map(words);
        }
    }
    let labels = ["−20 dB", "−10", "0"].map(String::from);
    widgets::colour_bar(
        painter,
        Rect::from_center_size(rect.center_bottom() - vec2(0.0, 21.0), vec2(0.7 * width, 8.0)),
        theme::cool,
        &labels,
    );
    pointed.map(|words| response.on_hover_text_at_pointer(words));
}
