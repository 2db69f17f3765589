//! What is worked out once for a listener, and serves all sources.

use std::sync::Arc;

use super::levels::sum;
use super::map::Near;
use super::site::{Passage, Site, Tone};
use crate::cells::CellId;
use crate::paths::{Place, Space};
use crate::units::Energy;

#[derive(Default)]
pub struct Outlook {
    pub listener: Place,
    /// None while no cell, portal or ambience is designed.
    pub site: Option<Arc<Site>>,
    tone: Tone,
    /// From each cell that the listener is partly in, with its share.
    passages: Vec<(CellId, f32, Passage)>,
}

impl Outlook {
    /// Keeps what still holds.
    pub fn follow(&mut self, space: Space, site: Option<&Arc<Site>>, listener: Place) {
        let mut known = std::mem::take(&mut self.passages);
        if self.site.as_ref().map(Arc::as_ptr) != site.map(Arc::as_ptr) {
            (self.site, known) = (site.cloned(), Vec::new());
        }
        (self.listener, self.tone) = (listener, Tone::default());
        let Some(site) = site else { return };
        let near = site.map.near(listener);
        self.tone = site.tone(&near);
        for &(cell, share) in near.cells().iter().filter(|_| site.has_filters()) {
            let old = known.iter().position(|old| old.0 == cell).map(|old| known.swap_remove(old).2);
            self.passages.push((cell, share, old.unwrap_or_else(|| site.passage(space, cell))));
        }
    }

    /// Halfway between the listener's cells and a source's.
    #[inline]
    pub fn tone(&self, source: &Near) -> Tone {
        let theirs = self.site.as_ref().map(|site| site.tone(source)).unwrap_or_default();
        Tone { gain: (self.tone.gain + theirs.gain) * 0.5, decay: 0.5 * (self.tone.decay + theirs.decay) }
    }

    /// The logarithm of what designed portals do to a source's reverberation.
    #[inline]
    pub fn passage(&self, source: &Near) -> Energy {
        sum(self.passages.iter().flat_map(|(_, ours, passage)| {
            source.cells().iter().filter_map(move |(cell, theirs)| Some(*passage.get(cell)? * (ours * theirs)))
        }))
    }
}
