//! One update: from where everything is to how each source sounds.

mod acoustics;
mod beam;
mod body;
mod budget;
mod census;
mod designing;
mod doorways;
mod ear;
mod editor;
mod emitter;
mod geometry;
mod listeners;
mod mix;
mod parts;
mod shared;
mod source;
mod statistics;
mod watching;

use glam::{DVec3, Quat};
use rustc_hash::FxHashMap;

pub use acoustics::Acoustics;
pub use budget::{Budget, Effort};
pub use census::{Census, DrawnRay};
pub use designing::Explainer;
pub use editor::EditError;
pub use listeners::{Listener, ListenerId, MOST_LISTENERS};
pub use parts::{MOST_PARTS, PartId};
pub use statistics::{Stage, Statistics, Traced};

use crate::cache::Refresh;
use crate::design::{DesignError, Designer};
use crate::paths::through_air;
use crate::range::RangeError;
use crate::scene::Level;
use crate::snapshot::{Envelope, Heard, Snapshot, SourceId, bin_start};
use crate::trace::{MOST_ORDER, Tracer};
use crate::units::SOUND_SPEED;
use budget::Governor;
use ear::{Ear, Means, Scope};
use editor::Editor;
use source::Source;

/// Updates a second that the budgets are meant for.
pub const UPDATE_RATE: u32 = 60;
/// The most sources at once.
pub const MOST_SOURCES: usize = 4096;
/// Metres from the middle of the level, on any axis, past which a position is refused.
const FARTHEST: f64 = 1e6;

/// Why something can't be placed, turned or given its properties.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PlaceError {
    /// Not a number, or too far out.
    #[error("the position {0} is not finite, or is more than 1,000 km from the level")]
    Position(DVec3),
    /// Not a number, or zero.
    #[error("the orientation {0} is not a rotation")]
    Orientation(Quat),
    /// No room for another source.
    #[error("there are already {MOST_SOURCES} sources, which is the most")]
    TooManySources,
    /// No room for another listener.
    #[error("there are already {MOST_LISTENERS} listeners and microphones, which is the most")]
    TooManyListeners,
    /// Not a number, or out of range.
    #[error("a microphone's gain is from 0 to 1000, not {0}")]
    Gain(f32),
    /// It was never placed, or has been removed.
    #[error("there is no source {}", .0.0)]
    NoSource(SourceId),
    /// A property is out of range.
    #[error(transparent)]
    Emission(#[from] RangeError),
    /// So is a design.
    #[error(transparent)]
    Design(#[from] DesignError),
}

fn rotation(orientation: Quat) -> Result<Quat, PlaceError> {
    glam::Vec4::from(orientation).try_normalize().map(Quat::from_vec4).ok_or(PlaceError::Orientation(orientation))
}

/// What air leaves of the sound in each time bin.
fn air_by_bin(level: &Level) -> Envelope {
    // A decay has more of its energy early in a bin than late.
    let middle = |bin: usize| 0.55 * bin_start(bin).0 + 0.45 * bin_start(bin + 1).0;
    std::array::from_fn(|bin| through_air(middle(bin) * SOUND_SPEED, &level.air))
}

/// Sound propagation in one level. On the CPU back end, the same calls give the same snapshots.
pub struct Simulation {
    acoustics: Acoustics,
    tracer: Tracer,
    editor: Editor,
    doors: std::collections::BTreeMap<PartId, crate::scene::Opening>,
    openness: FxHashMap<PartId, f32>,
    governor: Governor,
    designer: Designer,
    /// In order of their ids. Each has all the sources, in one order.
    ears: Vec<Ear>,
    index_of: FxHashMap<SourceId, usize>,
    sources_made: u32,
    refresh: Refresh,
    air: Envelope,
    /// What all listeners hear, unless that is just the first one's snapshot.
    mix: Option<Snapshot>,
    /// None unless only a part of the sound is wanted.
    soloed: Option<watching::Soloed>,
    /// Whether the next update has something new to show, though nothing may have moved.
    changed: bool,
    statistics: Statistics,
}

impl Simulation {
    /// With no sources, and one listener at the middle of the level.
    pub fn new(acoustics: Acoustics, tracer: Tracer) -> Self {
        Self {
            editor: Editor::new(&acoustics, &tracer),
            ears: vec![Ear::new(ListenerId::FIRST, Listener::at(acoustics.level.origin), &acoustics)],
            air: air_by_bin(&acoustics.level),
            designer: Designer::new(&acoustics.level),
            acoustics,
            tracer,
            doors: Default::default(),
            openness: FxHashMap::default(),
            governor: Governor::default(),
            index_of: FxHashMap::default(),
            sources_made: 0,
            refresh: Refresh::default(),
            mix: None,
            soloed: None,
            changed: false,
            statistics: Statistics::default(),
        }
    }

    /// The level and its analysis.
    pub fn acoustics(&self) -> &Acoustics {
        &self.acoustics
    }

    /// The back end in use.
    pub fn tracer(&self) -> &Tracer {
        &self.tracer
    }

    /// Goes on with another back end. All that has been learnt is kept.
    pub fn set_tracer(&mut self, tracer: Tracer) {
        self.tracer = tracer;
    }

    /// What the last update did.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// What the last update gave.
    pub fn snapshot(&self) -> &Snapshot {
        self.soloed.as_ref().map(|soloed| &soloed.snapshot).or(self.mix.as_ref()).unwrap_or(self.ears[0].heard())
    }

    /// The order of each of a source's valid image sources, and its place in the game's world.
    pub fn images(&self, id: SourceId) -> Vec<(usize, DVec3)> {
        let source = self.index_of.get(&id).map(|&index| &self.ears[0].sources[index]);
        let images = source.into_iter().flat_map(|source| source.reflections.images(source.body.place.position));
        images.map(|(order, place)| (order, self.acoustics.level.to_world(place))).collect()
    }

    /// Whether a source exists.
    pub fn has_source(&self, id: SourceId) -> bool {
        self.index_of.contains_key(&id)
    }

    pub(crate) fn checked(&self, position: DVec3) -> Result<DVec3, PlaceError> {
        let within = (position - self.acoustics.level.origin).abs().cmple(DVec3::splat(FARTHEST)).all();
        if within { Ok(position) } else { Err(PlaceError::Position(position)) }
    }

    /// A source as each listener knows and hears it.
    fn each_of(&mut self, id: SourceId) -> Result<impl Iterator<Item = (&mut Source, &mut Heard)>, PlaceError> {
        let index = *self.index_of.get(&id).ok_or(PlaceError::NoSource(id))?;
        Ok(self.ears.iter_mut().map(move |ear| (&mut ear.sources[index], &mut ear.snapshot.sources[index])))
    }

    /// Moves a source, or makes it if it is new.
    pub fn set_source(&mut self, id: SourceId, position: DVec3) -> Result<(), PlaceError> {
        let position = self.checked(position)?;
        let index = match self.index_of.get(&id) {
            Some(&index) => index,
            None if self.index_of.len() == MOST_SOURCES => return Err(PlaceError::TooManySources),
            None => {
                self.sources_made = self.sources_made.wrapping_add(1);
                self.ears.iter_mut().for_each(|ear| ear.add_source(id, self.sources_made));
                self.index_of.insert(id, self.index_of.len());
                self.index_of.len() - 1
            }
        };
        self.ears.iter_mut().for_each(|ear| ear.sources[index].body.wanted = position);
        Ok(())
    }

    /// Places the listener, unturned, and sources 0, 1 and so on.
    pub fn place(&mut self, listener: DVec3, sources: &[DVec3]) -> Result<(), PlaceError> {
        self.set_listener(listener, Quat::IDENTITY)?;
        (0..).zip(sources).try_for_each(|(id, &place)| self.set_source(SourceId(id), place))
    }

    /// Sets the highest order of reflection that image sources deliver: at most 4, which is the default. Rays take
    /// the orders above it, which keeps their energy and loses their directions. Sources start afresh.
    pub fn set_image_order(&mut self, order: u32) {
        for ear in &mut self.ears {
            ear.rays.orders_without_images = (MOST_ORDER as u32).saturating_sub(order);
            ear.sources.iter_mut().for_each(|source| *source = source.afresh());
        }
    }

    /// Removes a source, and says whether there was one.
    pub fn remove_source(&mut self, id: SourceId) -> bool {
        let Some(index) = self.index_of.remove(&id) else { return false };
        self.designer.forget(id);
        for ear in &mut self.ears {
            ear.sources.swap_remove(index);
            ear.snapshot.sources.swap_remove(index);
        }
        if let Some(moved) = self.ears[0].snapshot.sources.get(index) {
            self.index_of.insert(moved.source, index);
        }
        self.changed = true;
        true
    }

    /// Whether updates would change nothing and trace nothing, until the next call that changes something.
    pub fn is_settled(&self) -> bool {
        !self.changed && !self.editor.is_busy() && self.ears.iter().all(Ear::is_settled)
    }

    /// Runs one update, on the threads of the current rayon pool.
    pub fn update(&mut self) -> &Snapshot {
        self.take_edits(false);
        self.changed = false;
        self.run(Scope::All)
    }

    /// Gives the sources that are new or have jumped their first sound, and leaves the rest for the next update.
    /// For a few sources this is many times as quick as an update.
    pub fn admit(&mut self) -> &Snapshot {
        self.run(Scope::Newcomers)
    }

    fn run(&mut self, scope: Scope) -> &Snapshot {
        let Self { acoustics, tracer, air, statistics, .. } = self;
        let budget = &self.governor.budget(tracer);
        *statistics = Statistics::default();
        // A cache that is being brought up to date with the walls is left alone.
        let mut refresh = Some(&mut self.refresh).filter(|_| !self.editor.is_busy());
        for ear in &mut self.ears {
            ear.update(Means { acoustics, tracer, budget, refresh: refresh.take(), air, statistics }, scope);
            let cells = ear.sources.iter().map(|source| source.body.place.cell);
            ear.doorways.update((acoustics, &self.doors), ear.body.place, cells, &mut ear.snapshot);
        }
        self.governor.follow(&self.tracer, scope == Scope::All && self.statistics.rays > 0);
        self.design();
        if mix::is_plain(&self.ears) {
            self.mix = None;
        } else {
            mix::mix(&self.ears, self.mix.get_or_insert_default());
        }
        self.leave_solo();
        self.snapshot()
    }
}
