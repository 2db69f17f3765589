//! The window's side of the service: loading a level, entering it, and what is chosen in it.

mod actions;

use std::path::PathBuf;

use glam::{DVec3, Vec3};
use nextroom_client::protocol::watch::{Change, Door, Look, Source, SourceName};
use nextroom_client::{Client, ClientError, Event, Pending, Sound};

use crate::camera::Pose;
use crate::edits::{Added, Edits};
use crate::feed::Feed;
use crate::solid::EAR_HEIGHT;
use crate::{Options, Subject, places};

/// The first number of a source that the user adds, and of its clip. A scene's own come before.
const FIRST_ADDED: u32 = 1 << 24;
/// For a level with no sources of its own. They keep time with each other.
const SAMPLES: [&str; 4] = ["strings", "drums", "drips", "footsteps"];
/// Metres above the floor that a new source is put.
pub const SOURCE_HEIGHT: f32 = 1.2;

/// What the side panel is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chosen {
    Source(SourceName),
    /// By its place.
    Portal(Vec3),
    Door(u16),
    /// A material, and the cell at the place where it was clicked.
    Surface(u32, Option<Vec3>),
}

/// What to do when the service has answered.
enum Then {
    Enter(PathBuf),
    Play(u32, Added),
    Shut(u16),
    Switched,
}

pub struct Session {
    client: Client,
    options: Options,
    pub feed: Feed,
    /// The level that the window opened. None when it watches a game.
    pub level: Option<PathBuf>,
    /// Whether the service has yet to load it.
    pub loading: bool,
    /// Why the level didn't load.
    pub broken: Option<String>,
    /// Why there is no service just now.
    pub lost: Option<String>,
    /// The last thing that went wrong, until it is dismissed.
    pub trouble: Option<String>,
    /// How many sources and doors the scene had when it was last loaded.
    counts: [usize; 2],
    /// The listener, or when watching a game, the camera that flies.
    pub head: Pose,
    pub chosen: Option<Chosen>,
    pub edits: Edits,
    /// Counts the levels that have been ready to show and aren't the last one again.
    pub arrivals: u32,
    pub switching: bool,
    /// Whether anything has been.
    pub saved: bool,
    /// The last level that was ready: the service's number for it, its file and its origin.
    entered: Option<(u64, Option<PathBuf>, DVec3)>,
    /// The look after which a source is chosen for the user, until one has been.
    choosing: Option<u64>,
    sent_head: Option<Pose>,
    next_added: u32,
    waiting: Vec<(Pending<()>, Then)>,
}

impl Session {
    pub fn new(client: Client, options: Options) -> Self {
        let (feed, level, loading, broken, lost, trouble, counts, head, chosen, edits) = Default::default();
        let mut session = Self {
            client,
            options,
            feed,
            level,
            loading,
            broken,
            lost,
            trouble,
            counts,
            head,
            chosen,
            edits,
            arrivals: 0,
            switching: false,
            saved: false,
            entered: None,
            choosing: None,
            sent_head: None,
            next_added: FIRST_ADDED,
            waiting: Vec::new(),
        };
        if let Subject::Level(path, _) = session.options.subject.clone() {
            session.open(path);
        }
        session
    }

    pub fn open(&mut self, path: PathBuf) {
        (self.level, self.loading, self.broken) = (Some(path.clone()), true, None);
        self.feed.chart = None;
        self.waiting.push((self.client.load_level(path.clone()), Then::Enter(path)));
    }

    /// The level's.
    pub fn name(&self) -> String {
        let file = self.level.as_ref().or(self.feed.chart.as_ref().and_then(|chart| chart.scene.file.as_ref()));
        file.and_then(|file| file.file_name()).map_or("the game's level".into(), |name| name.to_string_lossy().into())
    }

    /// Whether the level can be drawn.
    pub fn is_ready(&self) -> bool {
        self.entered.is_some() && !self.loading && self.broken.is_none() && self.feed.chart.is_some()
    }

    /// Whether the window, and not a game, moves the listener.
    pub fn is_own(&self) -> bool {
        self.level.is_some()
    }

    /// Takes all that the service has said, and tells it what has changed. `height` is that of the floors shown.
    pub fn poll(&mut self, height: Option<f32>) {
        for event in self.client.events().collect::<Vec<_>>() {
            match event {
                Event::Refused(why) => self.trouble = Some(why),
                Event::Lost(why) => self.lost = Some(why),
                Event::Restored => {
                    (self.lost, self.chosen, self.feed.chart) = (None, None, None);
                    // A new service counts its levels afresh.
                    self.entered.iter_mut().for_each(|(level, ..)| *level = u64::MAX);
                }
                _ => {}
            }
        }
        for (pending, then) in std::mem::take(&mut self.waiting) {
            match pending.poll() {
                Some(answer) => self.finish(then, answer),
                None => self.waiting.push((pending, then)),
            }
        }
        if self.loading || self.broken.is_some() {
            return;
        }
        let source = if let Some(Chosen::Source(name)) = self.chosen { Some(name) } else { None };
        let portal = self.chosen_portal();
        self.feed.poll(&mut self.client, Look { portal, height }, source);
        self.note_doors();
        if self.feed.is_ready() && self.entered.as_ref().is_none_or(|(level, ..)| *level != self.feed.sight.level) {
            self.enter();
        }
        if self.choosing.is_some_and(|look| self.feed.looked > look) {
            self.choose_first();
        }
        if self.is_own() && self.is_ready() && self.sent_head.replace(self.head) != Some(self.head) {
            self.client.set_listener(self.feed.world(self.head.position), self.head.orientation().into());
            self.client.commit();
        }
    }

    /// Where the chosen portal is, or the chosen door's.
    pub fn chosen_portal(&self) -> Option<Vec3> {
        match self.chosen? {
            Chosen::Portal(place) => Some(place),
            Chosen::Door(door) => self.door(door).map(middle),
            _ => None,
        }
    }

    fn finish(&mut self, then: Then, answer: Result<(), ClientError>) {
        self.switching &= !matches!(then, Then::Switched);
        match (then, answer) {
            (Then::Enter(path), _) if self.level.as_ref() != Some(&path) => {}
            (Then::Enter(_), answer) => {
                (self.loading, self.broken) = (false, answer.err().map(|why| why.to_string()));
                if self.broken.is_none() {
                    self.change(Change::Perform);
                }
            }
            (_, Err(why)) => self.trouble = Some(why.to_string()),
            (Then::Play(source, added), Ok(())) => {
                self.client.set_source(source, added.position.into());
                self.client.play(source, source, 1.0, true);
                self.client.commit();
                self.edits.added.insert(source, added);
            }
            (Then::Shut(door), Ok(())) => {
                self.edits.hung.insert(door, Default::default());
                self.set_door(door, 0.0);
                self.chosen = Some(Chosen::Door(door));
            }
            (Then::Switched, Ok(())) => {}
        }
    }

    /// A level has become ready: a new one, or the last again after its file has changed.
    fn enter(&mut self) {
        let (sight, Some(chart)) = (&self.feed.sight, self.feed.chart.clone()) else { return };
        let before = self.entered.replace((sight.level, chart.scene.file.clone(), sight.origin));
        self.sent_head = None;
        if let Some((_, _, origin)) = before.filter(|(_, file, _)| *file == chart.scene.file && file.is_some()) {
            self.head.position += (origin - sight.origin).as_vec3();
            return self.redo_edits();
        }
        self.counts = [chart.scene.sources.len(), chart.scene.doors.len()];
        self.drop_edits();
        self.feed.forget_work();
        // It takes a few looks for the sources to have their levels.
        (self.arrivals, self.chosen, self.choosing) = (self.arrivals + 1, None, Some(self.feed.looked + 3));
        let start = if self.is_own() { chart.scene.listener } else { self.feed.sight.listeners.first().copied() };
        self.head = match start {
            Some(listener) => Pose::new(listener.position, listener.orientation.unwrap_or_default()),
            None => Pose { position: places::for_listener(&chart) + Vec3::Y * EAR_HEIGHT, ..Pose::default() },
        };
        if !self.is_own() {
            return;
        }
        self.head.position = self.options.listener.take().map_or(self.head.position, |place| self.feed.local(place));
        let mut sources: Vec<_> = self.options.sources.drain(..).map(|place| self.feed.local(place)).collect();
        if sources.is_empty() && chart.scene.sources.is_empty() {
            let floors = places::for_sources(&chart, self.head.position - Vec3::Y * EAR_HEIGHT, SAMPLES.len());
            sources.extend(floors.into_iter().map(|floor| floor + Vec3::Y * SOURCE_HEIGHT));
            if sources.is_empty() {
                sources.push(self.ahead());
            }
        }
        if let (None, Some(&first)) = (start, sources.first()) {
            self.head.face(first - self.head.position);
        }
        for (place, sound) in sources.into_iter().zip(SAMPLES.into_iter().cycle()) {
            self.load_source(Sound::BuiltIn(sound.into()), place);
        }
    }

    /// A place in the air in front of the listener.
    pub fn ahead(&self) -> Vec3 {
        let way = Pose { pitch: 0.0, ..self.head }.orientation() * Vec3::NEG_Z;
        let room = self.feed.solid.cast(self.head.position, way, 3.0);
        room.map_or(self.head.position + way * 2.0, |wall| self.head.position.lerp(wall.place, 0.7))
    }

    /// Opens on the source that was asked for, or on the loudest that is out of sight, which has the most to explain.
    fn choose_first(&mut self) {
        let sources = &self.feed.sight.sources;
        if !self.waiting.is_empty() || sources.len() < self.edits.added.len() {
            self.choosing = Some(self.feed.looked + 2);
            return;
        }
        let listener = self.feed.sight.listeners.first().map_or(self.head.position, |listener| listener.position);
        let interest = |source: &Source| {
            let in_sight = source.energy[0] * source.position.distance_squared(listener) > 0.25;
            (source.energy[0] + source.energy[1]) * if in_sight { 1e-7 } else { 1.0 }
        };
        let wanted = self.options.choose.take();
        let source = match &wanted {
            Some(wanted) => sources.iter().find(|source| self.source_name(source.name).contains(wanted)),
            None => sources.iter().max_by(|a, b| interest(a).total_cmp(&interest(b))),
        };
        let portal = wanted.as_deref().and_then(|wanted| wanted.strip_prefix("portal ")?.parse::<usize>().ok());
        let portal =
            portal.and_then(|index| Some(Chosen::Portal(self.feed.chart.as_ref()?.portals.get(index)?.centre)));
        let found = portal.or(source.map(|source| Chosen::Source(source.name)));
        if let (Some(wanted), None) = (wanted, found) {
            self.trouble = Some(format!("no source or portal is called {wanted:?}"));
        }
        (self.chosen, self.choosing) = (self.chosen.or(found), None);
    }

    /// Whether a level is ready and its first source has been chosen.
    pub fn is_settled(&self) -> bool {
        self.is_ready() && self.choosing.is_none()
    }

    fn drop_edits(&mut self) {
        for source in std::mem::take(&mut self.edits).added.into_keys() {
            self.client.remove_source(source);
            self.client.remove_clip(source);
        }
        self.client.commit();
    }

    /// Loading a level again undoes most of them.
    fn redo_edits(&mut self) {
        let Some(scene) = self.feed.chart.as_ref().map(|chart| chart.scene.clone()) else { return };
        let Edits { shifted, doors, hung, materials, .. } = &mut self.edits;
        let (shifted, doors) = (std::mem::take(shifted), std::mem::take(doors));
        let is_gone = |door: &u16, _: &mut _| self.feed.sight.doors.iter().all(|found| found.door != *door);
        let hung: Vec<_> = hung.extract_if(.., is_gone).collect();
        for (name, like) in materials.clone() {
            self.set_material(&name, &like);
        }
        // One with no name is called after its place in the file, which may now be another's.
        let counts = [scene.sources.len(), scene.doors.len()];
        let were = std::mem::replace(&mut self.counts, counts);
        let mut lost = Vec::new();
        let mut find = |kind: usize, names: &[String], name: String| {
            let by_place = name.strip_prefix(["source ", "door "][kind]).is_some_and(|n| n.parse::<u32>().is_ok());
            let index =
                names.iter().position(|found| *found == name).filter(|_| !by_place || were[kind] == counts[kind]);
            lost.extend(index.is_none().then_some(name));
            index
        };
        for (name, offset) in shifted.into_values() {
            find(0, &scene.sources, name).into_iter().for_each(|index| self.shift(index as u32, offset));
        }
        for (name, openness) in doors.into_values() {
            find(1, &scene.doors, name).into_iter().for_each(|index| self.set_door(index as u16, openness));
        }
        if !lost.is_empty() {
            self.trouble = Some(format!("The file has changed, and your change to {} is undone.", lost.join(", ")));
        }
        for (_, ([a, _, c, _], _)) in hung {
            self.hang_door(self.feed.local(a.midpoint(c).into()));
        }
    }
}

pub fn middle(door: &Door) -> Vec3 {
    door.corners[0].midpoint(door.corners[2])
}
