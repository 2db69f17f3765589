//! A drawing made of paths, which can be written as SVG or as PNG. Text is outlines, so both look alike everywhere.

use std::io;

use glam::Vec2;
use tiny_skia::{
    Color, FillRule, LineCap, Paint, Path, PathBuilder, PathSegment, Pixmap, Stroke, StrokeDash, Transform,
};
use ttf_parser::{Face, OutlineBuilder};

use crate::save::{SaveError, save_as};

pub type Colour = [u8; 3];

/// For a plot's text.
pub const INK: Colour = [40, 40, 40];
/// For its grid.
pub const GRID: Colour = [225, 225, 225];
/// For its curves: Okabe and Ito's, which the colour-blind can tell apart.
pub const PALETTE: [Colour; 7] =
    [[0, 0, 0], [204, 121, 167], [213, 94, 0], [230, 159, 0], [0, 158, 115], [86, 180, 233], [0, 114, 178]];

/// The lengths of a dash and a gap, in pixels.
const DASH: [f32; 2] = [4.0, 4.0];

#[derive(Clone, Copy)]
pub enum Style {
    Fill,
    /// A fill without smoothed edges, for areas that abut.
    Flat,
    /// With its width in pixels.
    Line(f32),
    Dashed(f32),
}

pub struct Canvas {
    size: Vec2,
    shapes: Vec<(Path, Colour, Style)>,
}

impl Canvas {
    pub fn new(size: Vec2) -> Self {
        Self { size: size.ceil(), shapes: Vec::new() }
    }

    pub fn add(&mut self, path: PathBuilder, colour: Colour, style: Style) {
        self.shapes.extend(path.finish().map(|path| (path, colour, style)));
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = [Vec2; 2]>, colour: Colour, style: Style) {
        let mut path = PathBuilder::new();
        for [from, to] in lines {
            path.move_to(from.x, from.y);
            path.line_to(to.x, to.y);
        }
        self.add(path, colour, style);
    }

    pub fn curve(&mut self, mut points: impl Iterator<Item = Vec2>, colour: Colour, style: Style) {
        let mut path = PathBuilder::new();
        points.next().into_iter().for_each(|first| path.move_to(first.x, first.y));
        points.for_each(|point| path.line_to(point.x, point.y));
        self.add(path, colour, style);
    }

    /// The width of a line of text, in a font whose letters are all alike in that.
    pub fn text_width(text: &str, size: f32) -> f32 {
        0.6 * size * text.chars().count() as f32
    }

    /// `at` is the left end of the line, at half the height of its capitals.
    pub fn text(&mut self, text: &str, at: Vec2, size: f32, colour: Colour) {
        let Ok(font) = Face::parse(epaint_default_fonts::HACK_REGULAR, 0) else { return };
        let scale = size / f32::from(font.units_per_em());
        let mut line = PathBuilder::new();
        for (index, letter) in text.chars().enumerate() {
            let mut pen = Pen(PathBuilder::new());
            font.glyph_index(letter).and_then(|glyph| font.outline_glyph(glyph, &mut pen));
            // Fonts count upward, and the canvas downward.
            let left = at.x + index as f32 * Self::text_width(" ", size);
            let place = Transform::from_row(scale, 0.0, 0.0, -scale, left, at.y + 0.36 * size);
            if let Some(outline) = pen.0.finish().and_then(|outline| outline.transform(place)) {
                line.push_path(&outline);
            }
        }
        self.add(line, colour, Style::Fill);
    }

    /// As PNG or SVG, by the extension.
    pub fn save(&self, path: &std::path::Path) -> Result<(), SaveError> {
        save_as(path, ["png", "svg"], |format| if format == "png" { self.png() } else { Ok(self.svg().into_bytes()) })
    }

    fn svg(&self) -> String {
        let [width, height] = self.size.to_array();
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
        );
        for (path, [red, green, blue], style) in &self.shapes {
            let colour = format!("#{red:02x}{green:02x}{blue:02x}");
            let line = |width| format!("fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"");
            let paint = match style {
                Style::Fill => format!("fill=\"{colour}\""),
                Style::Flat => format!("fill=\"{colour}\" shape-rendering=\"crispEdges\""),
                Style::Line(width) => line(width) + " stroke-linecap=\"round\"",
                Style::Dashed(width) => line(width) + &format!(" stroke-dasharray=\"{} {}\"", DASH[0], DASH[1]),
            };
            let steps = path.segments().map(|segment| {
                let (command, points) = match segment {
                    PathSegment::MoveTo(a) => ("M", vec![a]),
                    PathSegment::LineTo(a) => ("L", vec![a]),
                    PathSegment::QuadTo(a, b) => ("Q", vec![a, b]),
                    PathSegment::CubicTo(a, b, c) => ("C", vec![a, b, c]),
                    PathSegment::Close => ("Z", vec![]),
                };
                let numbers = points.iter().flat_map(|p| [p.x, p.y]).map(|n| ((n * 10.0).round() / 10.0).to_string());
                command.to_owned() + &numbers.collect::<Vec<_>>().join(" ")
            });
            svg += &format!("<path {paint} d=\"{}\"/>\n", steps.collect::<String>());
        }
        svg + "</svg>\n"
    }

    fn png(&self) -> io::Result<Vec<u8>> {
        let (width, height) = (self.size.x as u32, self.size.y as u32);
        let mut pixels = Pixmap::new(width, height).ok_or_else(|| io::Error::other("the drawing has no size"))?;
        pixels.fill(Color::WHITE);
        for &(ref path, [red, green, blue], style) in &self.shapes {
            let mut paint = Paint { anti_alias: !matches!(style, Style::Flat), ..Paint::default() };
            paint.set_color_rgba8(red, green, blue, 255);
            let stroke = match style {
                Style::Fill | Style::Flat => None,
                Style::Line(width) => Some(Stroke { width, line_cap: LineCap::Round, ..Stroke::default() }),
                Style::Dashed(width) => {
                    Some(Stroke { width, dash: StrokeDash::new(DASH.into(), 0.0), ..Stroke::default() })
                }
            };
            match stroke {
                Some(stroke) => pixels.stroke_path(path, &paint, &stroke, Transform::identity(), None),
                None => pixels.fill_path(path, &paint, FillRule::Winding, Transform::identity(), None),
            }
        }
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width, height);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.data())?;
        writer.finish()?;
        Ok(bytes)
    }
}

struct Pen(PathBuilder);

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x0: f32, y0: f32, x: f32, y: f32) {
        self.0.quad_to(x0, y0, x, y);
    }

    fn curve_to(&mut self, x0: f32, y0: f32, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.cubic_to(x0, y0, x1, y1, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
