//! What shows through walls: the chosen source's paths, and the symbols and names of things.

use eframe::egui::{Align2, Color32, Painter, Pos2, Rect, Shape, Stroke, Vec2, vec2};
use glam::Vec3;
use nextroom_client::explanation::{Path, PathKind};
use nextroom_client::protocol::watch::Source;

use super::{Glyph, Stage, listener};
use crate::camera::{Lens, Pose, View};
use crate::session::{Chosen, Session, middle};
use crate::{theme, widgets};

/// The loudest sources that have their names beside them.
const NAMED: usize = 8;
/// The largest leaks that are marked.
pub const LEAKS_MARKED: usize = 40;
/// Metres below the cut beyond which something is on another storey.
const STOREY: f32 = 6.0;

pub fn path_colour(path: &Path) -> Color32 {
    match path.kind {
        PathKind::Reflected => theme::EARLY,
        PathKind::Ambience => theme::LATE,
        _ => theme::DIRECT,
    }
}

/// Names that keep out of each other's way.
struct Labels<'a> {
    painter: &'a Painter,
    taken: Vec<Rect>,
}

impl Labels<'_> {
    fn add(&mut self, at: Pos2, text: String, colour: Color32) {
        let galley = self.painter.layout_no_wrap(text, theme::small(), colour);
        let size = galley.size() + vec2(10.0, 4.0);
        let sides = [
            (Align2::CENTER_BOTTOM, vec2(0.0, -14.0)),
            (Align2::LEFT_CENTER, vec2(14.0, 0.0)),
            (Align2::RIGHT_CENTER, vec2(-14.0, 0.0)),
            (Align2::CENTER_TOP, vec2(0.0, 14.0)),
        ];
        let is_free = |rect: &Rect| {
            self.painter.clip_rect().contains_rect(*rect) && !self.taken.iter().any(|other| other.intersects(*rect))
        };
        if let Some(rect) = sides.into_iter().map(|(align, offset)| align.anchor_size(at + offset, size)).find(is_free)
        {
            self.painter.rect_filled(rect, 4, theme::BACKDROP.gamma_multiply(0.85));
            self.painter.galley(rect.min + vec2(5.0, 2.0), galley, colour);
            self.taken.push(rect);
        }
    }
}

fn heading(lens: &Lens, pose: Pose) -> Vec2 {
    let ahead = pose.position + Pose { pitch: 0.0, ..pose }.orientation() * Vec3::NEG_Z;
    lens.project_segment([pose.position, ahead]).map_or(-Vec2::Y, |[from, to]| (to - from).normalized())
}

impl Stage {
    /// Whether something is on the storey that is shown.
    pub(super) fn is_near_cut(&self, place: Vec3) -> bool {
        self.shown_cut().is_none_or(|cut| (-STOREY..1.5).contains(&(place.y - cut)))
    }

    pub(super) fn marks(&self, painter: &Painter, session: &Session, lens: &Lens, pointer: Option<Pos2>) {
        let (sight, ears) = (&session.feed.sight, listener(session));
        let inside = self.view == View::Walk || self.view == View::Fly && session.is_own();
        let seen = |place: Vec3| lens.project(place).filter(|at| lens.rect.contains(*at));
        let mut labels = Labels { painter, taken: Vec::new() };
        let leaks = session.feed.chart.iter().flat_map(|chart| &chart.leaks).take(LEAKS_MARKED);
        for leak in leaks.filter(|leak| self.layers.leaks && self.is_near_cut(leak.place)) {
            let is_close = !self.view.is_first_person() || leak.place.distance(lens.pose.position) < 15.0;
            seen(leak.place).filter(|_| is_close).into_iter().for_each(|at| Glyph::Leak.paint(painter, at, 0.9));
        }
        for &place in sight.imposters.iter().filter(|_| self.layers.imposters) {
            let tether =
                lens.project_segment([ears.position, place]).filter(|ends| !inside && ends[0].distance(ends[1]) < 4e3);
            painter.extend(tether.into_iter().flat_map(|ends| Shape::dotted_line(&ends, theme::LATE, 5.0, 0.9)));
            seen(place).into_iter().for_each(|at| Glyph::Imposter.paint(painter, at, 1.0));
        }
        self.paths(painter, session, lens, inside);
        for door in &sight.doors {
            seen(middle(door))
                .into_iter()
                .for_each(|at| widgets::landmark(&format!("mark of {}", session.door_name(door.door)), at));
        }

        let mut sources: Vec<_> =
            sight.sources.iter().filter_map(|source| Some((source, seen(source.position)?))).collect();
        let is_chosen = |source: &Source| session.chosen == Some(Chosen::Source(source.name));
        let rank = |&(source, at): &(&Source, Pos2)| match pointer.is_some_and(|pointer| pointer.distance(at) < 10.0) {
            _ if is_chosen(source) => f32::INFINITY,
            true => f32::MAX,
            false => source.energy.iter().sum(),
        };
        sources.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        for (index, &(source, at)) in sources.iter().enumerate().rev() {
            if is_chosen(source) {
                painter.circle(at, 11.0, theme::BACKDROP.gamma_multiply(0.6), Stroke::new(2.0, Color32::WHITE));
            }
            Glyph::Source { playing: source.playing }.paint(painter, at, if index < NAMED { 1.4 } else { 0.8 });
        }
        labels.taken.extend(sources.iter().take(NAMED).map(|&(_, at)| Rect::from_center_size(at, Vec2::splat(18.0))));
        for (index, other) in sight.listeners.iter().enumerate().skip(1) {
            let Some(at) = seen(other.position) else { continue };
            match other.orientation {
                Some(orientation) => {
                    Glyph::Listener(heading(lens, Pose::new(other.position, orientation))).paint(painter, at, 1.2);
                    labels.add(at, format!("listener {}", index + 1), theme::TEXT);
                }
                None if self.is_near_cut(other.position) => {
                    Glyph::Guard.paint(painter, at, 1.0);
                    if sight.listeners.len() <= NAMED {
                        widgets::landmark("mark of a guard", at);
                        labels.add(at, "guard".into(), theme::TEXT);
                    }
                }
                None => {}
            }
        }
        if let Some(at) = seen(ears.position).filter(|_| !inside) {
            Glyph::Listener(heading(lens, ears)).paint(painter, at, 1.6);
            widgets::landmark("mark of the listener", at);
            labels.taken.push(Rect::from_center_size(at, Vec2::splat(22.0)));
            labels.add(at, "listener".into(), Color32::WHITE);
        }
        for &(source, at) in sources.iter().take(NAMED) {
            let name = session.source_name(source.name);
            widgets::landmark(&format!("mark of {name}"), at);
            labels.add(
                at,
                name,
                if is_chosen(source) { Color32::WHITE } else { theme::SOURCE.lerp_to_gamma(Color32::WHITE, 0.55) },
            );
        }
    }

    /// The louder, the wider. One through walls is dashed.
    fn paths(&self, painter: &Painter, session: &Session, lens: &Lens, inside: bool) {
        let Some(explanation) = &session.feed.explanation else { return };
        let loudest = explanation.paths.iter().map(|path| path.level.mid).fold(widgets::SILENCE, f32::max);
        let is_drawn =
            |path: &Path| if path.kind == PathKind::Reflected { self.layers.reflections } else { self.layers.direct };
        let is_drawn = |path: &Path| is_drawn(path) && path.level.mid > widgets::SILENCE;
        for (index, path) in explanation.paths.iter().enumerate().rev().filter(|(_, path)| is_drawn(path)) {
            let strength = (1.0 + (path.level.mid - loudest) / 20.0).clamp(0.1, 1.0);
            let (width, colour) = match (self.lit_path, path.kind) {
                (Some(lit), _) if lit == index => (4.0, path_colour(path)),
                (Some(_), _) => (1.0, path_colour(path).gamma_multiply(0.4)),
                (None, PathKind::Reflected) => {
                    (1.0 + 0.6 * strength, path_colour(path).gamma_multiply(0.5 + 0.5 * strength))
                }
                (None, _) => (1.6 + 1.8 * strength, path_colour(path)),
            };
            let mut points: Vec<_> = path.points.iter().map(|&point| session.feed.local(point)).collect();
            // Seen from the ears, the last leg would be a dot.
            points.last_mut().filter(|_| inside).into_iter().for_each(|ears| ears.y -= 0.4);
            for ends in points.array_windows::<2>().filter_map(|ends| lens.project_segment(*ends)) {
                if path.kind == PathKind::Through && ends[0].distance(ends[1]) < 2e4 {
                    painter.extend(Shape::dashed_line(&ends, Stroke::new(width, colour), 7.0, 5.0));
                } else {
                    painter.line_segment(ends, Stroke::new(width + 1.6, Color32::from_black_alpha(colour.a() / 2)));
                    painter.line_segment(ends, Stroke::new(width, colour));
                }
            }
            let turns = points.iter().skip(1).take(points.len().saturating_sub(2));
            turns
                .filter_map(|&turn| lens.project(turn))
                .for_each(|at| _ = painter.circle_filled(at, width * 0.6 + 1.2, colour));
        }
    }
}

/// For the plan in the corner.
pub fn small(painter: &Painter, session: &Session, lens: &Lens) {
    for at in session.feed.sight.sources.iter().filter_map(|source| lens.project(source.position)) {
        painter.circle_filled(at, 2.2, theme::SOURCE);
    }
    let ears = listener(session);
    lens.project(ears.position).into_iter().for_each(|at| Glyph::Listener(heading(lens, ears)).paint(painter, at, 0.8));
}
