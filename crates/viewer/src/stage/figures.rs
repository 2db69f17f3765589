//! What the level's own walls can hide: floors' colours, portals, doors and rays.

use eframe::egui::Color32;
use glam::Vec3;
use nextroom_client::protocol::watch::Cell;

use super::{Paint, Stage};
use crate::camera::Lens;
use crate::draw::{Corner, Figures, Line};
use crate::feed::{Feed, SAMPLES_DRAWN};
use crate::session::{Chosen, Session};
use crate::theme;

/// Seconds of decay at the ends of its ramp, with each doubling an equal step.
pub const DECAYS: [f32; 2] = [0.25, 4.0];

/// Powers of ten that the ramp of rays spans, from one ray an update.
pub fn decades(feed: &Feed) -> i32 {
    let most = feed.cell_heat.rays.iter().chain(&feed.portal_heat.rays).fold(1.0, |most: f32, &rays| most.max(rays));
    // A little over the top is drawn as the top, so that the scale seldom changes.
    ((most / 3.0).log10().ceil() as i32).max(3)
}

fn heat(rays: f32, decades: i32) -> Color32 {
    theme::heat((rays + 1.0).log10() / decades as f32)
}

/// From 500 Hz to 1 kHz, as ISO 3382 averages it.
fn mid_decay(cell: &Cell) -> Option<f32> {
    cell.decay.map(|decay| (decay[2] + decay[3]) / 2.0)
}

pub fn material_colour(session: &Session, index: u32) -> Color32 {
    let own = session.feed.solid.materials.get(index as usize).and_then(|material| material.rank);
    let colour = own.map_or(theme::WALL, theme::category);
    match session.chosen {
        Some(Chosen::Surface(chosen, _)) if chosen != index => colour.lerp_to_gamma(theme::FLOOR, 0.65),
        _ => colour,
    }
}

impl Figures {
    fn polygon(&mut self, middle: Vec3, rim: &[Vec3], fill: Color32, width: f32, edge: Color32) {
        for (&a, &b) in rim.iter().zip(rim.iter().cycle().skip(1)) {
            self.panes.extend([middle, a, b].map(|corner| Corner(corner, fill.to_array())));
            self.lines.push(Line::new([a, b], width, edge));
        }
    }
}

impl Stage {
    /// The level with its colours and the outline of its cut, whose lines are `width` points wide.
    pub(super) fn bare_figures(&self, session: &Session, cut: Option<f32>, width: f32) -> Figures {
        let (feed, decades) = (&session.feed, decades(&session.feed));
        let cells = feed.chart.iter().flat_map(|chart| &chart.cells);
        let decay = |time: f32| theme::cool((time / DECAYS[0]).ln() / (DECAYS[1] / DECAYS[0]).ln());
        let colours = match self.paint {
            Paint::Rays => feed.cell_heat.rays.iter().map(|&rays| heat(rays, decades)).collect(),
            Paint::Decay => cells.map(|cell| mid_decay(cell).map_or(theme::FLOOR, decay)).collect(),
            Paint::Cells => (cells.enumerate())
                .map(|(index, cell)| {
                    theme::category(index).lerp_to_gamma(theme::FLOOR, if cell.decay.is_some() { 0.4 } else { 0.75 })
                })
                .collect(),
            Paint::Materials => {
                (0..feed.solid.materials.len() as u32).map(|index| material_colour(session, index)).collect()
            }
        };
        let outline = self.section.2.iter().filter(|_| cut.is_some());
        let lines = outline.map(|&ends| Line::new(ends, width, Color32::from_rgb(0xC4, 0xCC, 0xDE))).collect();
        Figures { cut, colours, by_material: self.paint == Paint::Materials, lines, panes: Vec::new() }
    }

    pub(super) fn figures(&self, session: &Session, lens: &Lens) -> Figures {
        let (feed, mut figures) = (&session.feed, self.bare_figures(session, self.shown_cut(), 1.3));
        let (decades, chosen) = (decades(feed), session.chosen_portal().and_then(|place| feed.portal_at(place)));
        let portals = feed.chart.iter().flat_map(|chart| &chart.portals).zip(&feed.portal_heat.rays);
        for (index, (portal, &rays)) in portals.enumerate() {
            let fill = if self.paint == Paint::Rays {
                heat(rays, decades).lerp_to_gamma(theme::PORTAL, 0.1)
            } else {
                theme::PORTAL.gamma_multiply(0.3)
            };
            // From above, a doorway is only a line.
            let (width, edge) = if lens.is_plan {
                (3.5, fill.lerp_to_gamma(theme::PORTAL, 0.3))
            } else {
                (1.1, theme::PORTAL.gamma_multiply(0.85))
            };
            // A large one would hide what is behind it.
            let fill = fill.gamma_multiply(
                (2.0 / portal.area.sqrt().max(1.0)).min(1.0) * if self.view.is_first_person() { 0.25 } else { 0.7 },
            );
            if chosen == Some(index) {
                figures.polygon(portal.centre, &portal.rim, fill, width + 2.0, Color32::WHITE);
            } else if portal.narrows && self.layers.portals && self.is_shown(portal.centre.y - 1.0) {
                figures.polygon(portal.centre, &portal.rim, fill, width, edge);
            } else if !portal.narrows && self.layers.seams {
                figures.polygon(
                    portal.centre,
                    &portal.rim,
                    fill.gamma_multiply(0.3),
                    1.0,
                    theme::LATE.gamma_multiply(0.4),
                );
            }
        }
        for door in &feed.sight.doors {
            let ([a, b, c, d], chosen) = (door.corners, session.chosen == Some(Chosen::Door(door.door)));
            let (width, edge) = if chosen { (3.0, Color32::WHITE) } else { (1.6, theme::DOOR) };
            figures.polygon(a, &door.corners, Color32::TRANSPARENT, width, edge);
            if door.openness < 1.0 {
                let leaf = [a.lerp(b, door.openness), b, c, d.lerp(c, door.openness)];
                figures.polygon(
                    b,
                    &leaf,
                    theme::DOOR.gamma_multiply(0.8),
                    if lens.is_plan { 5.0 } else { 1.0 },
                    theme::DOOR,
                );
            }
        }
        let strength = if feed.is_resting() || self.view.is_first_person() { 0.4 } else { 0.8 };
        for (age, sample) in feed.rays.iter().enumerate().filter(|_| self.layers.rays) {
            for ray in sample {
                let mut alpha = strength * (1.0 - age as f32 / (SAMPLES_DRAWN + 1) as f32);
                for ends in ray.points.array_windows::<2>() {
                    figures.lines.push(Line::new(*ends, 1.0, theme::kind(ray.kind.into()).gamma_multiply(alpha)));
                    // As its energy does.
                    alpha *= 0.7;
                }
            }
        }
        figures
    }

    /// Whether something at a height is below the cut.
    pub(super) fn is_shown(&self, height: f32) -> bool {
        self.shown_cut().is_none_or(|cut| height <= cut)
    }
}
