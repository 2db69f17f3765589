//! Colours and type. Categories take Okabe and Ito's palette, and amounts take ramps whose lightness only rises, so
//! both read with any kind of colour blindness.

use eframe::egui::{self, Color32, CornerRadius, FontId, Stroke, TextStyle, vec2};

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

pub const BACKDROP: Color32 = rgb(0x0D1017);
pub const PANEL: Color32 = rgb(0x161A23);
pub const RAISED: Color32 = rgb(0x232937);
pub const RULE: Color32 = rgb(0x2E3546);
pub const TEXT: Color32 = rgb(0xE2E6EF);
pub const FAINT: Color32 = rgb(0x9AA4B8);
pub const CHOSEN: Color32 = rgb(0x1D5F94);
pub const WALL: Color32 = rgb(0x6E7890);
pub const FLOOR: Color32 = rgb(0x262B3A);

const ORANGE: Color32 = rgb(0xE69F00);
const SKY: Color32 = rgb(0x56B4E9);
const GREEN: Color32 = rgb(0x12BF8F);
const YELLOW: Color32 = rgb(0xF0E442);
const BLUE: Color32 = rgb(0x0072B2);
const VERMILION: Color32 = rgb(0xF0701A);
const PURPLE: Color32 = rgb(0xCC79A7);

pub const DIRECT: Color32 = YELLOW;
pub const EARLY: Color32 = ORANGE;
pub const LATE: Color32 = SKY;
/// The parts of a source's sound, in the protocol's order.
pub const PARTS: [(&str, Color32); 3] = [("direct", DIRECT), ("early", EARLY), ("late", LATE)];
pub const LISTENER: Color32 = Color32::WHITE;
pub const SOURCE: Color32 = GREEN;
pub const PORTAL: Color32 = rgb(0xF6D9F0);
pub const DOOR: Color32 = rgb(0xE8C38A);
pub const WARNING: Color32 = VERMILION;

/// For a kind of ray, by its place in the tallies.
pub fn kind(index: usize) -> Color32 {
    const KINDS: [Color32; 6] = [SKY, GREEN, rgb(0xE6E2F5), rgb(0xD9B88F), VERMILION, PURPLE];
    KINDS[index % KINDS.len()]
}

/// For one of many things that only need telling apart: the palette, then paler, then darker.
pub fn category(index: usize) -> Color32 {
    const HUES: [Color32; 7] = [SKY, ORANGE, GREEN, PURPLE, YELLOW, BLUE, VERMILION];
    let (toward, share) = [(WALL, 0.2), (Color32::WHITE, 0.55), (BACKDROP, 0.5)][index / HUES.len() % 3];
    HUES[index % HUES.len()].lerp_to_gamma(toward, share)
}

/// For an amount from 0 to 1.
pub fn heat(share: f32) -> Color32 {
    ramp(&[0x1E2139, 0x2F2558, 0x4F276B, 0x7B2D6E, 0xAB3D66], share)
}

/// For an amount from 0 to 1 that mustn't be taken for a count of rays.
pub fn cool(share: f32) -> Color32 {
    ramp(&[0x1F2A4A, 0x27507F, 0x2A7F96, 0x62B09C, 0xCDE6B8], share)
}

fn ramp(stops: &[u32], share: f32) -> Color32 {
    let along = if share > 0.0 { share.min(1.0) } else { 0.0 } * (stops.len() - 1) as f32;
    let first = (along as usize).min(stops.len() - 2);
    rgb(stops[first]).lerp_to_gamma(rgb(stops[first + 1]), along - first as f32)
}

pub fn small() -> FontId {
    FontId::proportional(11.5)
}

pub fn body() -> FontId {
    FontId::proportional(13.0)
}

pub fn apply(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    context.global_style_mut(|style| {
        style.text_styles.extend([
            (TextStyle::Small, small()),
            (TextStyle::Body, body()),
            (TextStyle::Button, body()),
            (TextStyle::Heading, FontId::proportional(17.0)),
        ]);
        // Every animated frame is one more for a GPU that is drawing a game.
        style.animation_time = 0.0;
        style.interaction.selectable_labels = false;
        (style.spacing.item_spacing, style.spacing.button_padding) = (vec2(6.0, 4.0), vec2(7.0, 3.0));
        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (PANEL, PANEL, BACKDROP);
        (visuals.selection.bg_fill, visuals.selection.stroke.color) = (CHOSEN, Color32::WHITE);
        (visuals.weak_text_color, visuals.slider_trailing_fill) = (Some(FAINT), true);
        visuals.window_stroke = Stroke::new(1.0, RULE);
        let widgets = &mut visuals.widgets;
        (widgets.noninteractive.fg_stroke.color, widgets.noninteractive.bg_stroke.color) = (TEXT, RULE);
        for (widget, fill) in [(&mut widgets.inactive, RAISED), (&mut widgets.hovered, RULE), (&mut widgets.open, RULE)]
        {
            (widget.bg_fill, widget.weak_bg_fill, widget.fg_stroke.color) = (RULE, fill, TEXT);
            widget.corner_radius = CornerRadius::same(4);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ramps_read_without_colour() {
        for ramp in [heat, cool] {
            let lightness = |step: u8| egui::Rgba::from(ramp(f32::from(step) / 10.0)).intensity();
            assert!((0..10).all(|step| lightness(step) < lightness(step + 1)));
        }
    }
}
