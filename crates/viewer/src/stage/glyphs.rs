//! The symbols for things in the level. Each has its own shape, so none depends on its colour.

use eframe::egui::{Color32, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Vec2, vec2};

use crate::theme;

#[derive(Clone, Copy)]
pub enum Glyph {
    /// With the way that it faces on the screen.
    Listener(Vec2),
    Guard,
    Source {
        playing: bool,
    },
    Imposter,
    Leak,
    Portal,
    /// With how open it is.
    Door(f32),
    Rays,
    Line(Color32),
    Swatch(Color32),
}

impl Glyph {
    /// At a size of 1 it fits in a row of a list.
    pub fn paint(self, painter: &Painter, at: Pos2, size: f32) {
        let edge = Stroke::new(1.5, theme::BACKDROP);
        let polygon = |corners: &[Vec2], fill, stroke: Stroke| {
            painter.add(Shape::convex_polygon(
                corners.iter().map(|&corner| at + corner * size).collect(),
                fill,
                stroke,
            ));
        };
        let upright = Rect::from_center_size(at, vec2(9.0, 12.0) * size);
        match self {
            Self::Listener(way) => {
                polygon(
                    &[way * 9.5, way * 2.0 - way.rot90() * 4.4, way * 2.0 + way.rot90() * 4.4],
                    theme::LISTENER,
                    edge,
                );
                painter.circle(at, 4.8 * size, theme::LISTENER, Stroke::NONE);
                painter.circle_filled(at, 2.0 * size, theme::BACKDROP);
            }
            Self::Guard => {
                _ = painter.rect(
                    Rect::from_center_size(at, Vec2::splat(7.0 * size)),
                    1,
                    theme::LISTENER,
                    edge,
                    StrokeKind::Outside,
                )
            }
            Self::Source { playing: true } => _ = painter.circle(at, 4.5 * size, theme::SOURCE, edge),
            Self::Source { playing: false } => {
                _ = painter.circle(at, 3.5 * size, theme::BACKDROP, Stroke::new(1.5, theme::SOURCE))
            }
            Self::Imposter => {
                polygon(&[vec2(0.0, -6.0), vec2(5.0, 0.0), vec2(0.0, 6.0), vec2(-5.0, 0.0)], theme::LATE, edge)
            }
            Self::Leak => {
                polygon(&[vec2(0.0, -7.0), vec2(7.0, 5.5), vec2(-7.0, 5.5)], theme::WARNING, edge);
                painter.line_segment([at + vec2(0.0, -2.5) * size, at + vec2(0.0, 1.2) * size], edge);
                painter.circle_filled(at + vec2(0.0, 3.2) * size, 0.9, theme::BACKDROP);
            }
            Self::Portal => {
                _ = painter.rect(upright, 0, theme::heat(0.9), Stroke::new(1.0, theme::PORTAL), StrokeKind::Middle)
            }
            Self::Door(openness) => {
                painter.rect_filled(upright.with_min_x(upright.left() + upright.width() * openness), 0, theme::DOOR);
                painter.rect_stroke(upright, 0, Stroke::new(1.0, theme::DOOR), StrokeKind::Middle);
            }
            Self::Rays => {
                for (kind, end) in [vec2(3.0, -6.0), vec2(7.0, -2.0), vec2(7.0, 4.0)].into_iter().enumerate() {
                    painter.line_segment(
                        [at + vec2(-6.0, 4.0) * size, at + end * size],
                        Stroke::new(1.0, theme::kind(kind)),
                    );
                }
            }
            Self::Line(colour) => {
                _ = painter
                    .line_segment([at - vec2(6.0, -3.0) * size, at + vec2(6.0, -3.0) * size], Stroke::new(2.0, colour))
            }
            Self::Swatch(colour) => {
                _ = painter.rect_filled(Rect::from_center_size(at, Vec2::splat(10.0 * size)), 2, colour)
            }
        }
    }
}
