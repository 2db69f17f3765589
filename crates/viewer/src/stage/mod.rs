//! The picture of the level: its camera, its cut, and all that is drawn in it.

mod figures;
mod glyphs;
mod input;
mod legend;
mod marks;

use std::collections::HashMap;

use eframe::egui::{Color32, Pos2, Rect, Sense, Stroke, StrokeKind, Ui, pos2, vec2};
use glam::Vec3;
pub use glyphs::Glyph;
pub use marks::{LEAKS_MARKED, path_colour};
use nextroom_client::protocol::watch::SourceName;

use crate::camera::{self, Lens, Orbit, Pose, View};
use crate::draw::{Drawer, Figures};
use crate::session::Session;
use crate::solid::EAR_HEIGHT;
use crate::{theme, widgets};

/// Metres above the ears that a low room is cut: under its lintels, so that doorways show as gaps.
const LOW_CUT: f32 = 0.3;
/// The same for a hall or a street, which keeps some of its height.
const HIGH_CUT: f32 = 5.0;
/// Metres round the listener that are shown at first, in a level that is too large to read whole.
const NEIGHBOURHOOD: f32 = 40.0;

/// What the level's colours mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Paint {
    /// Floors and portals show how many rays they get.
    #[default]
    Rays,
    /// Each cell's floor has a colour of its own.
    Cells,
    /// Floors show each room's decay time.
    Decay,
    /// Each material has a colour of its own.
    Materials,
}

impl Paint {
    /// Each with its name.
    pub const ALL: [(Self, &str); 4] =
        [(Self::Rays, "Rays"), (Self::Cells, "Cells"), (Self::Decay, "Decay"), (Self::Materials, "Materials")];
}

/// What is drawn over the level.
pub struct Layers {
    pub rays: bool,
    pub direct: bool,
    pub reflections: bool,
    pub portals: bool,
    pub seams: bool,
    pub imposters: bool,
    pub leaks: bool,
    pub plan: bool,
}

pub struct Stage {
    pub view: View,
    pub paint: Paint,
    pub layers: Layers,
    pub cutting: bool,
    /// The height of the cut. It follows the listener from storey to storey.
    pub cut: f32,
    /// The one of the chosen source's paths that is pointed at in its panel.
    pub lit_path: Option<usize>,
    /// Each source's place in the list, when that was last sorted by loudness.
    pub order: HashMap<SourceName, usize>,
    /// Whether keys or the pointer are moving something, so that the next frame shouldn't wait.
    pub moving: bool,
    /// For the 3D view, and for the plan.
    orbits: [Orbit; 2],
    /// Whether the cameras are yet to be fitted: to the whole level, or else to the listener's part of it.
    pub unframed: Option<bool>,
    /// The listener's height when the cut last followed it.
    storey: f32,
    arrivals: u32,
    /// The level's revision and the height that it was cut at, and the outline.
    section: (u64, f32, Vec<[Vec3; 2]>),
    gesture: input::Gesture,
}

impl Stage {
    pub fn new(view: View, paint: Paint) -> Self {
        let layers = Layers {
            rays: true,
            direct: true,
            reflections: true,
            portals: true,
            seams: false,
            imposters: true,
            leaks: true,
            plan: true,
        };
        let (orbits, section, gesture, lit_path, unframed, order) = Default::default();
        Self {
            view,
            paint,
            layers,
            cutting: true,
            cut: 0.0,
            lit_path,
            order,
            moving: false,
            orbits,
            unframed,
            storey: 0.0,
            arrivals: 0,
            section,
            gesture,
        }
    }

    /// The height that floors are seen from, once there is a level.
    pub fn floors_height(&self) -> Option<f32> {
        (self.arrivals > 0).then_some(if self.cutting || self.view.is_first_person() { self.cut } else { f32::MAX })
    }

    fn shown_cut(&self) -> Option<f32> {
        (self.cutting && !self.view.is_first_person()).then_some(self.cut)
    }

    /// Turns the cameras to a place, and cuts the level just above it.
    pub fn look_at(&mut self, place: Vec3) {
        for orbit in &mut self.orbits {
            (orbit.target.position, orbit.span) = (place, orbit.span.min(14.0));
        }
        self.cut = place.y + LOW_CUT;
        if self.view.is_first_person() {
            self.view = View::Orbit;
        }
    }

    fn follow(&mut self, session: &Session) {
        let ears = listener(session).position;
        if std::mem::replace(&mut self.arrivals, session.arrivals) != session.arrivals {
            let ceiling = headroom(session, ears);
            let above = if ceiling < 3.0 { LOW_CUT.min(0.8 * ceiling) } else { HIGH_CUT.min(0.4 * ceiling) };
            (self.cut, self.storey, self.unframed) = (ears.y + above, ears.y, Some(false));
        } else if (ears.y - self.storey).abs() > 0.5 {
            (self.cut, self.storey) = (self.cut + ears.y - self.storey, ears.y);
        }
        let solid = &session.feed.solid;
        if (self.section.0, self.section.1) != (solid.revision, self.cut) {
            self.section = (solid.revision, self.cut, solid.section(self.cut));
        }
    }

    fn frame(&mut self, session: &Session, whole: bool, rect: Rect) {
        let ([low, high], ears) = (bounds(session), listener(session).position);
        let reach = if whole || (high - low).max_element() < 2.5 * NEIGHBOURHOOD { f32::MAX } else { NEIGHBOURHOOD };
        let floor = (ears.y - EAR_HEIGHT).min(self.cut);
        let [low, high] =
            [low.max(ears - reach).min(high).with_y(floor), high.min(ears + reach).max(low).with_y(self.cut)];
        // The outline of the storey is tighter than its box.
        let outline = self.section.2.iter().flatten().filter(|point| point.clamp(low - 0.1, high + 0.1) == **point);
        let mut points: Vec<_> = outline.flat_map(|point| [*point, point.with_y(floor)]).chain([ears]).collect();
        let [near, far] = camera::bounds(points.iter().copied());
        if near.distance(far) < 0.5 * low.distance(high) {
            points.extend(camera::corners([low, high]));
        }
        let size = high - low;
        self.orbits[0].target = Orbit::default().target;
        // The level's longer side goes across the picture.
        self.orbits[0].target.yaw -= if size.z > 1.2 * size.x { std::f32::consts::FRAC_PI_2 } else { 0.0 };
        let within = Rect::from_min_max(rect.min + vec2(24.0, 30.0), rect.max - vec2(24.0, 48.0));
        for (orbit, plan) in self.orbits.iter_mut().zip([false, true]) {
            orbit.frame(&points, plan, rect, within);
        }
    }

    fn lens(&self, session: &Session, rect: Rect) -> Lens {
        match self.view {
            View::Orbit => self.orbits[0].lens(false, rect),
            View::Plan => self.orbits[1].lens(true, rect),
            View::Walk => Lens::first_person(listener(session), rect),
            View::Fly => Lens::first_person(session.head, rect),
        }
    }

    pub fn show(&mut self, ui: &mut Ui, session: &mut Session, mut drawer: Option<&mut Drawer>) {
        let (rect, response) =
            ui.allocate_exact_size(ui.available_size().max(vec2(120.0, 120.0)), Sense::CLICK | Sense::DRAG);
        widgets::landmark("the level", rect.center());
        self.follow(session);
        if let Some(whole) = self.unframed.take() {
            self.frame(session, whole, rect);
        }
        self.respond(ui, &response, session);

        let (lens, scale) = (self.lens(session, rect), ui.pixels_per_point());
        let mut picture = |slot: usize, lens: &Lens, figures: &Figures| {
            if let Some(drawer) = &mut drawer {
                let texture = drawer.draw(slot, (lens, scale), &session.feed.solid, &session.feed.floors, figures);
                ui.painter().image(texture, lens.rect, Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)), Color32::WHITE);
            }
        };
        picture(0, &lens, &self.figures(session, &lens));
        self.marks(&ui.painter_at(rect), session, &lens, response.hover_pos());
        if let Some(small) = self.small_plan(session, rect) {
            picture(1, &small, &self.bare_figures(session, Some(self.cut), 1.0));
            marks::small(&ui.painter_at(small.rect), session, &small);
            ui.painter().rect_stroke(small.rect, 0, Stroke::new(1.0, theme::RULE), StrokeKind::Outside);
            if ui.allocate_rect(small.rect, Sense::CLICK).on_hover_text("Click for the plan").clicked() {
                self.view = View::Plan;
            }
        }
        self.legend(ui, session, &lens);
    }

    /// The whole level, in a corner.
    fn small_plan(&self, session: &Session, within: Rect) -> Option<Lens> {
        let [low, high] = bounds(session);
        let (extent, room) = (vec2(high.x - low.x, high.z - low.z) * 1.06, within.size() * vec2(0.24, 0.3));
        let size = (extent * (room / extent).min_elem()).max(vec2(40.0, 40.0)).round();
        let rect = Rect::from_min_size(pos2(within.right() - size.x - 10.0, within.top() + 10.0).round(), size);
        let span = (extent / size).max_elem() * size.y;
        let orbit = Orbit { target: Pose { position: low.midpoint(high), ..Pose::default() }, span };
        (self.layers.plan && self.view != View::Plan).then(|| orbit.lens(true, rect))
    }
}

/// Metres from the ears to the listener's own ceiling, or to the low ones of its storey, which the cut must open too.
fn headroom(session: &Session, ears: Vec3) -> f32 {
    let own = session.feed.solid.cast(ears, Vec3::Y, f32::MAX).map_or(f32::MAX, |hit| hit.place.y - ears.y);
    let cells = session.feed.chart.iter().flat_map(|chart| &chart.cells);
    let rooms = cells.filter(|cell| {
        let on_storey = cell.floor.is_some_and(|floor| (floor + EAR_HEIGHT - ears.y).abs() < 1.0);
        on_storey && cell.decay.is_some() && !cell.hollow && cell.centre.distance(ears) < NEIGHBOURHOOD
    });
    let mut others: Vec<_> = rooms.map(|cell| cell.bounds[1].y - ears.y).filter(|&room| room > 2.0 * LOW_CUT).collect();
    others.sort_by(f32::total_cmp);
    others.get(others.len() / 3).map_or(own, |low| low.min(own))
}

fn bounds(session: &Session) -> [Vec3; 2] {
    session.feed.chart.as_ref().map_or([-Vec3::ONE, Vec3::ONE], |chart| chart.bounds)
}

/// The first listener. The window's own is newer than the service's word of it.
fn listener(session: &Session) -> Pose {
    let seen = session.feed.sight.listeners.first().filter(|_| !session.is_own());
    seen.map_or(session.head, |seen| Pose::new(seen.position, seen.orientation.unwrap_or_default()))
}
