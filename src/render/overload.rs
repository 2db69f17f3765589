//! What gives way when there are more voices than the audio thread has time for.
//!
//! Work is counted in taps. The [`Governor`] finds how much a live output can afford, and [`share_out`] spends that
//! on the voices that matter most.

use super::link::Targets;

/// What a voice's reverberation costs, in taps.
const SEND_COST: usize = 2;
/// Decibels that a voice's claim gains for each step of detail that it has already, so that near ties don't flutter.
const LOYALTY: f32 = 1.5;
/// The share of the budget that goes to full detail, however many voices are then left silent.
const FULL_SHARE: f32 = 0.5;
/// Blocks whose median load is acted on (85 ms). A median ignores the times when the system ran something else.
const WINDOW: usize = 16;
/// Shares of a core. Over the last, the budget is cut to give the middle one. Under the first, it grows.
const LOADS: [f32; 3] = [0.65, 0.72, 0.8];
/// The factor by which the budget grows in a window.
const GROWTH: f32 = 1.05;
/// The budget is never cut below this: 200 voices with three taps. A machine that can't do as much is busy elsewhere.
const LEAST_BUDGET: f32 = 1000.0;

/// How much of a voice is rendered. A silent one keeps its place in its clips.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Nothing.
    Silent,
    /// Its loudest arrival, with the energy of all, and its reverberation.
    Reduced,
    /// All of it.
    #[default]
    Full,
}

impl Detail {
    pub(super) fn cost(self, targets: &Targets) -> usize {
        let send = if targets.send.is_silent() { 0 } else { SEND_COST };
        match self {
            Self::Silent => 0,
            Self::Reduced => targets.taps.len().min(1) + send,
            Self::Full => targets.taps.len() + send,
        }
    }
}

/// A voice that wants to be heard.
pub(super) struct Claim {
    pub slot: usize,
    /// Its loudness and priority together, in decibels. A protected voice's is infinite.
    pub strength: f32,
    /// What it costs when reduced, and in full.
    pub costs: [usize; 2],
    /// What it had, and then what it gets.
    pub detail: Detail,
}

/// Gives each claim its detail. Protected voices get all of theirs, even past the budget.
pub(super) fn share_out(claims: &mut [Claim], budget: usize) {
    claims.iter_mut().for_each(|claim| claim.strength += LOYALTY * f32::from(claim.detail as u8));
    claims.sort_unstable_by(|a, b| b.strength.total_cmp(&a.strength).then(a.slot.cmp(&b.slot)));
    let (mut spent, mut rest) = (0, claims.iter().map(|claim| claim.costs[0]).sum::<usize>());
    let mut detail = Detail::Full;
    for claim in claims {
        let [reduced, full] = claim.costs;
        rest -= reduced;
        let affordable = spent + full + rest <= budget || (spent + full) as f32 <= FULL_SHARE * budget as f32;
        if detail == Detail::Full && !affordable && claim.strength < f32::INFINITY {
            detail = Detail::Reduced;
        }
        if detail == Detail::Reduced && spent + reduced > budget {
            detail = Detail::Silent;
        }
        claim.detail = detail;
        spent += [0, reduced, full][detail as usize];
    }
}

/// Follows the time that blocks take.
pub(super) struct Governor {
    loads: [f32; WINDOW],
    count: usize,
    budget: f32,
}

impl Governor {
    pub fn new() -> Self {
        Self { loads: [0.0; WINDOW], count: 0, budget: f32::INFINITY }
    }

    /// Takes the share of a core that some work took, and returns the budget.
    pub fn note(&mut self, load: f32, work: usize) -> usize {
        (self.loads[self.count], self.count) = (load, (self.count + 1) % WINDOW);
        if self.count == 0 {
            let (median, [low, aim, high]) = (*self.loads.select_nth_unstable_by(WINDOW / 2, f32::total_cmp).1, LOADS);
            if median > high {
                self.budget = (work as f32 * aim / median).max(LEAST_BUDGET);
            } else if median < low {
                self.budget *= GROWTH;
            }
        }
        self.budget as usize
    }
}
