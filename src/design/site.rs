//! The designs of cells and portals, found their places on the map.

use std::sync::{Arc, OnceLock};

use nextroom_client::design::{CellDesign, PortalDesign};
use rustc_hash::FxHashMap;

use super::filters::Filters;
use super::levels::{from_logarithm, logarithm};
use super::map::{Flow, Map, Near};
use super::rectangle::Rectangle;
use crate::cells::CellId;
use crate::paths::Space;
use crate::units::Energy;

/// Metres between the planes of two shapes that are of one doorway, such as a portal and its door.
pub const ONE_DOORWAY: f32 = 0.5;
/// The level, 150 dB down, to which reverberation is followed from the listener.
const FAINTEST_REVERBERATION: f32 = 1e-15;
/// The level, 70 dB down, to which an ambience is followed from its room.
const FAINTEST_AMBIENCE: f32 = 1e-7;
/// The least gain, 120 dB down, that portals leave of reverberation.
const LEAST_GAIN: f32 = 1e-12;

/// What cells do to reflected sound, as logarithms.
#[derive(Clone, Copy, Default)]
pub struct Tone {
    pub gain: Energy,
    pub decay: f32,
}

/// For each cell, the logarithm of what designed portals do to diffuse sound between it and one other.
pub type Passage = FxHashMap<CellId, Energy>;

pub struct Site {
    pub map: Arc<Map>,
    /// By room.
    tones: FxHashMap<CellId, Tone>,
    pub filters: Filters,
    /// By opening, the logarithm of its gain. The portals come first, in their own order.
    pub gains: Vec<Energy>,
    /// By room, where an ambience that fills it gets to.
    spills: Vec<OnceLock<Flow>>,
}

impl Site {
    /// Of two designs for one room or one doorway, the later holds.
    pub fn new(
        map: Arc<Map>,
        cells: impl Iterator<Item = (CellId, CellDesign)>,
        portals: impl DoubleEndedIterator<Item = (Rectangle, PortalDesign)>,
    ) -> Self {
        let tone = |design: CellDesign| Tone { gain: logarithm(design.wet, design.tone), decay: design.decay.ln() };
        let tones = cells.map(|(cell, design)| (map.room(cell), tone(design))).collect();
        let mut filters = Vec::<(Rectangle, Energy)>::new();
        for (shape, design) in portals.rev() {
            if !filters.iter().any(|(later, _)| is_one_doorway(later, &shape)) {
                filters.push((shape, logarithm(design.gain, design.filter)));
            }
        }
        let filter = |shape: &Rectangle| filters.iter().find(|(designed, _)| is_one_doorway(designed, shape));
        let gains = map.openings.iter().map(|opening| filter(&opening.shape).map_or(Energy::ZERO, |filter| filter.1));
        let spills = map.cells.cells.iter().map(|_| OnceLock::new()).collect();
        Self { gains: gains.collect(), map, tones, filters: Filters::new(filters), spills }
    }

    /// Whether any cell is designed.
    pub fn has_tones(&self) -> bool {
        !self.tones.is_empty()
    }

    /// Whether any portal is.
    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty()
    }

    /// That of a cell's room.
    #[inline]
    pub fn tone_of(&self, cell: CellId) -> Option<&Tone> {
        ((cell.0 as usize) < self.spills.len()).then(|| self.tones.get(&self.map.room(cell)))?
    }

    /// The blend of the tones round a point.
    #[inline]
    pub fn tone(&self, near: &Near) -> Tone {
        let tones = near.cells().iter().filter_map(|&(cell, share)| Some((self.tone_of(cell)?, share)));
        tones.fold(Tone::default(), |sum, (tone, share)| Tone {
            gain: sum.gain + tone.gain * share,
            decay: sum.decay + tone.decay * share,
        })
    }

    /// From the listener's cell to all others.
    pub fn passage(&self, space: Space, from: CellId) -> Passage {
        let flow =
            |gain: &dyn Fn(usize) -> Energy| self.map.flow(space, [from].into_iter(), FAINTEST_REVERBERATION, gain);
        let (physical, designed) = (flow(&|_| Energy::ONE), flow(&|index| from_logarithm(self.gains[index])));
        let ratio = |(cell, physical): (CellId, Energy)| {
            let designed = designed.get(&cell).copied().unwrap_or_default();
            let ratio = |band: usize| if physical[band] > 0.0 { designed[band] / physical[band] } else { 1.0 };
            (cell, Energy::from_fn(|band| ratio(band).max(LEAST_GAIN).ln()))
        };
        physical.into_iter().map(ratio).filter(|(_, gain)| *gain != Energy::ZERO).collect()
    }

    /// Where an ambience gets to that fills the room of a cell.
    pub fn spill(&self, space: Space, cell: CellId) -> &Flow {
        let room = self.map.room(cell);
        self.spills[room.0 as usize].get_or_init(|| {
            self.map.flow(space, self.map.cells_of(room), FAINTEST_AMBIENCE, |index| from_logarithm(self.gains[index]))
        })
    }
}

/// Whether the second shape's middle is in the first, or just in front of it.
pub fn is_one_doorway(one: &Rectangle, other: &Rectangle) -> bool {
    let height = one.height(other.centre);
    height.abs() < ONE_DOORWAY
        && one.normal.dot(other.normal).abs() > std::f32::consts::FRAC_1_SQRT_2
        && one.distance(other.centre - one.normal * height) < 0.01
}
