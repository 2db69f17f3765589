//! How one update's budget is shared among the sources.

use super::body::Body;
use super::budget::Budget;

/// The rays that all sources keep between them, of each of their two kinds: at most 32 MB in all.
const KEPT_RAYS: usize = 1 << 20;
/// Sources that get the whole of the budget's rays.
const CROWD: f32 = 1024.0;
/// A source that is silent, or 60 dB down, still gets the turns of one that is this loud...
const FAINT: f32 = 1e-6;
/// ...and the rays of one that is this loud.
const FAINTEST: f32 = 1e-8;
/// Metres of path at which a source needs the usual number of rays. Near ones need fewer, as all of theirs count.
const USUAL_PATH: f32 = 20.0;

/// What a source asks of the budgets.
#[derive(Clone, Copy, Default)]
pub struct Claims {
    /// Of turns to be validated and gathered: the eighth root of its loudness.
    pub turns: f32,
    /// Of rays: enough to be known as well as any other, as long as it can be heard.
    pub rays: f32,
}

impl Claims {
    /// For a source of some energy at the listener, by a path of some metres.
    pub fn new(loudness: f32, metres: f32, budget: &Budget) -> Self {
        let fourth_root = |value: f32| value.sqrt().sqrt();
        let heard = loudness.clamp(FAINTEST, 1.0);
        let audible = fourth_root(fourth_root(heard) * (heard / budget.audible()).min(1.0));
        Self { turns: fourth_root(heard.max(FAINT)).sqrt(), rays: audible * (metres / USUAL_PATH).clamp(0.25, 1.5) }
    }
}

/// What all sources share in an update.
pub struct Shared<'a> {
    pub budget: &'a Budget,
    pub listener: &'a Body,
    /// The sum of all sources'.
    pub claims: Claims,
    /// Rays for all sources together.
    pub rays: f32,
    /// The most rays that a coupling holds.
    pub room: usize,
    /// Sources whose reverberation is gathered.
    pub gathers: usize,
    /// Rays for each source that has none, which don't wait their turn.
    pub first_rays: usize,
    pub taps: usize,
}

impl<'a> Shared<'a> {
    /// Of `count` sources in all, from the claims of those in this update and whether each is new.
    pub fn new(
        budget: &'a Budget,
        listener: &'a Body,
        count: usize,
        sources: impl Iterator<Item = (Claims, bool)>,
    ) -> Self {
        let (mut claims, mut new, count) = (Claims::default(), 0, count.max(1));
        for (own, is_new) in sources {
            claims = Claims { turns: claims.turns + own.turns, rays: claims.rays + own.rays };
            new += usize::from(is_new);
        }
        Self {
            budget,
            listener,
            claims,
            rays: budget.source_rays as f32 * (0.5 + 0.5 * (count as f32 / CROWD).min(1.0)),
            room: (KEPT_RAYS / count).min(4096),
            // A few sources get a turn in every update, 64 in every third, and a thousand in every tenth.
            gathers: ((3.0 * (count as f32).sqrt()) as usize).min(budget.gathers),
            first_rays: (budget.source_rays / new.max(1)).clamp(16, 512),
            taps: (budget.taps / count).clamp(2, 12),
        }
    }
}
