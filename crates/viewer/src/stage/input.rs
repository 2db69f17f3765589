//! What the pointer, the keys and dropped files do in the picture.

use eframe::egui::{CursorIcon, Key, PointerButton, Pos2, Response, Ui};
use glam::{Vec2, Vec3};
use nextroom_client::Sound;
use nextroom_client::protocol::watch::SourceName;

use super::{Stage, listener};
use crate::camera::{Lens, Pose, View};
use crate::session::{Chosen, SOURCE_HEIGHT, Session, middle};
use crate::solid::{Contact, EAR_HEIGHT, meet};
use crate::widgets;

/// Points from a symbol's middle within which it is picked.
const PICK: f32 = 12.0;
/// Radians for each point dragged.
const TURN: f32 = 0.005;
/// Metres a second, walking and flying. Shift makes each three times as much.
const SPEEDS: [f32; 2] = [2.5, 5.0];
/// Metres a second, downward.
const FALL: f32 = 6.0;
/// Metres. A walker moves in steps no longer, whatever the frame rate, so that stairs and corners work alike.
const STRIDE: f32 = 0.1;
/// The ends of the names of files that are levels. Any other is taken for a sound.
const LEVELS: [&str; 4] = ["toml", "obj", "gltf", "glb"];

#[derive(Clone, Copy, PartialEq)]
enum Held {
    Source(SourceName),
    Listener,
}

/// What carries over from one frame of input to the next.
#[derive(Default)]
pub struct Gesture {
    /// What is being dragged, and where it now is.
    held: Option<(Held, Vec3)>,
    /// The pointer, when the drag last moved something.
    last: Pos2,
    /// Where the menu was opened.
    menu: Option<Contact>,
    falling: bool,
}

impl Stage {
    pub(super) fn respond(&mut self, ui: &Ui, response: &Response, session: &mut Session) {
        let lens = self.lens(session, response.rect);
        let was_moving = std::mem::replace(&mut self.moving, response.dragged());
        self.drag(ui, response, session, &lens);
        if let Some(at) = response.hover_pos() {
            if self.held_at(session, &lens, at).is_some() {
                ui.set_cursor_icon(CursorIcon::Grab);
            }
            let zoom = ui.input(|input| (-0.003 * input.smooth_scroll_delta().y).exp() / input.zoom_delta());
            if zoom != 1.0 && !self.view.is_first_person() {
                let orbit = &mut self.orbits[usize::from(lens.is_plan)];
                orbit.span = (orbit.span * zoom).clamp(1.0, 2e5);
                // What is under the pointer stays there.
                let zoomed = orbit.lens(lens.is_plan, lens.rect);
                let kept = lens.on_level(at, orbit.target.position.y).and_then(|place| zoomed.project(place));
                kept.into_iter().for_each(|kept| orbit.pan(&zoomed, at, kept));
            }
        }
        if let Some(at) = response.interact_pointer_pos() {
            if response.clicked() {
                session.chosen = self.pick(session, &lens, at);
            }
            match session.chosen.filter(|_| response.double_clicked()) {
                Some(Chosen::Door(door)) => session.toggle_door(door),
                Some(Chosen::Surface(..)) if session.is_own() => {
                    self.surface(session, &lens, at)
                        .into_iter()
                        .for_each(|floor| session.head.position = beside(floor, EAR_HEIGHT));
                }
                _ => {}
            }
            if response.secondary_clicked() {
                self.gesture.menu = self.surface(session, &lens, at);
            }
        }
        if let Some(contact) = self.gesture.menu {
            response.context_menu(|ui| menu(ui, session, contact));
        }
        if !ui.egui_wants_keyboard_input() {
            // The first frame after a rest is as long as the rest was.
            let seconds = ui.input(|input| input.unstable_dt).min(if was_moving { 0.25 } else { 0.02 });
            self.keys(ui, session, &lens, seconds);
        }
        self.take_files(ui, session, &lens);
    }

    fn held_at(&self, session: &Session, lens: &Lens, at: Pos2) -> Option<(Held, Vec3)> {
        let sources = session.feed.sight.sources.iter().map(|source| (Held::Source(source.name), source.position));
        let own = (session.is_own() && !self.view.is_first_person()).then_some((Held::Listener, session.head.position));
        let near = sources.chain(own).filter_map(|held| Some((held, lens.project(held.1)?.distance(at))));
        near.filter(|&(_, distance)| distance < PICK).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(held, _)| held)
    }

    fn drag(&mut self, ui: &Ui, response: &Response, session: &mut Session, lens: &Lens) {
        if let Some(origin) = ui.input(|input| input.pointer.press_origin()).filter(|_| response.drag_started()) {
            self.gesture.held =
                self.held_at(session, lens, origin).filter(|_| response.dragged_by(PointerButton::Primary));
            self.gesture.last = origin;
        }
        let Some(at) = response.interact_pointer_pos().filter(|_| response.dragged()) else { return };
        let from = std::mem::replace(&mut self.gesture.last, at);
        let (moved, shift) = (Vec2::new(at.x - from.x, at.y - from.y), ui.input(|input| input.modifiers.shift));
        let orbit = &mut self.orbits[usize::from(lens.is_plan)];
        match &mut self.gesture.held {
            _ if moved == Vec2::ZERO => {}
            Some((held, place)) => {
                let scale = lens.metres_per_point(*place);
                let level = lens.on_level(at, place.y).zip(lens.on_level(from, place.y)).map(|(to, from)| to - from);
                let by = match level.filter(|by| by.length() < 8.0 * scale * moved.length()) {
                    _ if shift => Vec3::NEG_Y * moved.y * scale,
                    Some(by) => by,
                    // Seen edge on, its level has no depth to drag in.
                    None => lens.pose.orientation() * Vec3::X * moved.x * scale,
                };
                *place += by;
                match *held {
                    Held::Listener => session.head.position = *place,
                    Held::Source(name) => {
                        session.chosen = Some(Chosen::Source(name));
                        session.drag_source(name, by, *place);
                    }
                }
            }
            None if self.view.is_first_person() => session.head.turn(moved * TURN),
            None if lens.is_plan || shift || !response.dragged_by(PointerButton::Primary) => orbit.pan(lens, at, from),
            None => {
                orbit.target.turn(moved * TURN);
                orbit.target.pitch = orbit.target.pitch.min(-0.05);
            }
        }
    }

    /// The ray through a point of the screen, from where it comes below the cut.
    fn ray(&self, lens: &Lens, at: Pos2) -> (Vec3, Vec3) {
        let (start, way) = lens.ray(at);
        (self.shown_cut().filter(|&cut| start.y > cut).and_then(|cut| lens.on_level(at, cut)).unwrap_or(start), way)
    }

    fn surface(&self, session: &Session, lens: &Lens, at: Pos2) -> Option<Contact> {
        let (start, way) = self.ray(lens, at);
        session.feed.solid.cast(start, way, f32::MAX)
    }

    fn pick(&self, session: &Session, lens: &Lens, at: Pos2) -> Option<Chosen> {
        if let Some((Held::Source(name), _)) = self.held_at(session, lens, at) {
            return Some(Chosen::Source(name));
        }
        let ((start, way), surface) = (lens.ray(at), self.surface(session, lens, at));
        let reach = surface.map_or(f32::MAX, |surface| surface.place.distance(start) + 0.3);
        let distance = |centre: Vec3, rim: &[Vec3]| {
            let mut edges = rim.iter().zip(rim.iter().cycle().skip(1));
            let through =
                edges.find_map(|(&a, &b)| meet([centre, a, b], start, way)).filter(|&distance| distance < reach);
            // In a plan it has no face to click on.
            let beside = lens.project(centre).filter(|seen| seen.distance(at) < PICK && !self.view.is_first_person());
            through
                .or(beside.filter(|_| self.is_near_cut(centre)).map(|_| centre.distance(start)))
                .filter(|_| self.is_shown(centre.y - 1.0))
        };
        // A door is in a portal, and is the likelier meant.
        let doors = (session.feed.sight.doors.iter())
            .filter_map(|door| Some((distance(middle(door), &door.corners)? - 1.0, Chosen::Door(door.door))));
        let portals = (session.feed.chart.iter().flat_map(|chart| &chart.portals))
            .filter(|portal| if portal.narrows { self.layers.portals } else { self.layers.seams })
            .filter_map(|portal| Some((distance(portal.centre, &portal.rim)?, Chosen::Portal(portal.centre))));
        let opening = doors.chain(portals).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, chosen)| chosen);
        opening.or(surface.map(|surface| Chosen::Surface(surface.material, Some(beside(surface, 0.0)))))
    }

    fn keys(&mut self, ui: &Ui, session: &mut Session, lens: &Lens, seconds: f32) {
        let input = ui.input(|input| input.clone());
        if input.modifiers.command {
            return;
        }
        for (key, (view, _)) in [Key::Num1, Key::Num2, Key::Num3, Key::Num4].into_iter().zip(View::ALL) {
            self.view = if input.key_pressed(key) { view } else { self.view };
        }
        self.unframed = self.unframed.or(input.key_pressed(Key::F).then_some(true));
        match session.chosen {
            Some(_) if input.key_pressed(Key::Escape) => session.chosen = None,
            Some(Chosen::Source(name)) if input.key_pressed(Key::Delete) => session.remove_source(name),
            _ => {}
        }
        if input.key_pressed(Key::Space) {
            let (ears, doors) = (listener(session).position, session.feed.sight.doors.iter());
            let nearest = doors.min_by(|a, b| middle(a).distance(ears).total_cmp(&middle(b).distance(ears)));
            nearest.map(|door| door.door).into_iter().for_each(|door| session.toggle_door(door));
        }

        let down = |keys: &[Key]| f32::from(keys.iter().any(|&key| input.key_down(key) || input.key_pressed(key)));
        let wish = Vec3::new(
            down(&[Key::D]) - down(&[Key::A]),
            down(&[Key::E]) - down(&[Key::Q]),
            down(&[Key::S, Key::ArrowDown]) - down(&[Key::W, Key::ArrowUp]),
        );
        let turn = down(&[Key::ArrowRight]) - down(&[Key::ArrowLeft]);
        let flying = self.view == View::Fly;
        if wish == Vec3::ZERO && turn == 0.0 && !self.gesture.falling || !session.is_own() && !flying {
            return;
        }
        self.moving = true;
        let head = &mut session.head;
        head.turn(Vec2::X * turn * 2.0 * seconds);
        let metres = SPEEDS[usize::from(flying)] * seconds * if input.modifiers.shift { 3.0 } else { 1.0 };
        if flying {
            head.position += (head.orientation() * wish.with_y(0.0) + Vec3::Y * wish.y).normalize_or_zero() * metres;
            self.gesture.falling = false;
            return;
        }
        let way = Pose { pitch: 0.0, ..lens.pose }.orientation() * wish.with_y(0.0).normalize_or_zero();
        if !self.view.is_first_person() && way != Vec3::ZERO {
            head.face(way);
        }
        let (strides, height) = ((metres / STRIDE).ceil().max(1.0), head.position.y);
        for _ in 0..strides as u32 {
            head.position = session.feed.solid.walk(head.position, way * metres / strides, FALL * seconds / strides);
        }
        self.gesture.falling = head.position.y < height - 1e-3;
    }

    fn take_files(&self, ui: &Ui, session: &mut Session, lens: &Lens) {
        let (files, pointer) = ui.input(|input| (input.raw.dropped_files.clone(), input.pointer.latest_pos()));
        for path in files.iter().map(|file| file.path().to_owned()) {
            if !path.extension().is_some_and(|end| LEVELS.iter().any(|level| end.eq_ignore_ascii_case(level))) {
                // Not every system says where a file was dropped.
                let surface =
                    pointer.filter(|&at| lens.rect.contains(at)).and_then(|at| self.surface(session, lens, at));
                session.add_source(
                    Sound::File(path),
                    surface.map_or(session.ahead(), |surface| beside(surface, SOURCE_HEIGHT)),
                );
            } else if session.is_own() && !session.edits.unsaved {
                session.open(path);
            } else {
                let why = if session.is_own() {
                    "this level has changes that aren't saved"
                } else {
                    "the game chooses the level"
                };
                session.trouble = Some(format!("{} wasn't opened: {why}", path.display()));
            }
        }
    }
}

/// A place in the air by a surface: at a height above a floor, or clear of a wall.
fn beside(surface: Contact, height: f32) -> Vec3 {
    surface.place + if surface.normal.y > 0.6 { Vec3::Y * height } else { surface.normal * 0.3 }
}

fn menu(ui: &mut Ui, session: &mut Session, contact: Contact) {
    if session.is_own() && widgets::button(ui, "Listen from here").clicked() {
        session.head.position = beside(contact, EAR_HEIGHT);
    }
    if widgets::button(ui, "Change this material").clicked() {
        session.chosen = Some(Chosen::Surface(contact.material, Some(beside(contact, 0.0))));
    }
    ui.separator();
    crate::panels::sound_menu(ui, session, Some(beside(contact, SOURCE_HEIGHT)));
}
