//! One source on the audio thread: its plays, and its taps and send on their way to their targets.

use glam::Vec3;

use super::dry::Dry;
use super::lanes::Lanes;
use super::layout::Pan;
use super::link::{Route, SendTarget, TapTarget, Targets};
use super::playing::Playing;
use super::width::Diffused;
use super::{BLOCK, MAX_ARRIVALS};
use crate::memory::prefetch;

/// Room for a full set of arrivals and as many that are fading out.
const MAX_TAPS: usize = 2 * MAX_ARRIVALS;
/// Blocks that a tap's gains and direction take to change (21 ms): just more than lie between updates at 60 Hz.
const RAMP_BLOCKS: u8 = 4;
/// The share of the way that each of a delay's three smoothing stages goes in a block. Updates come as steps at
/// uneven times, and the pitch is the delay's slope, so it takes three. Together they lag by 60 ms.
const DELAY_SMOOTHING: f64 = 0.21;
/// A delay that changes by more frames than this at once (5 m) is cross-faded instead, as a glide would be a sweep.
pub(super) const LONGEST_GLIDE: f32 = 700.0;
/// The fastest that a delay changes, in frames a frame: half the speed of sound.
pub(super) const FASTEST_GLIDE: f64 = 0.5;
/// How long a play is kept after its longest path has passed it, in frames, for filters to ring out.
const LINGER: i64 = 8 * BLOCK as i64;

/// An arrival being rendered.
pub(super) struct Tap {
    /// The states of the filter's low-passes.
    pub states: Lanes,
    pub weights: Lanes,
    /// The gains that the last block ended on, if it sounded.
    pub pan: Pan,
    pub sounded: bool,
    target: TapTarget,
    /// The smoothing stages. The last is the delay.
    delays: [f64; 3],
    pub direction: Vec3,
    pub width: f32,
    /// What the last block ended on.
    pub diffused: Diffused,
    blocks_left: u8,
    /// Whether the latest targets have it. If not, it is fading out.
    wanted: bool,
}

impl Tap {
    /// In frames.
    #[inline(always)]
    pub fn delay(&self) -> f64 {
        self.delays[2]
    }

    /// Moves to the end of the next block.
    #[inline(always)]
    pub fn advance(&mut self) {
        let mut goal = f64::from(self.target.delay);
        for delay in &mut self.delays {
            let (gap, longest) = (goal - *delay, FASTEST_GLIDE * BLOCK as f64);
            *delay = if gap.abs() < 1e-4 { goal } else { *delay + (gap * DELAY_SMOOTHING).clamp(-longest, longest) };
            goal = *delay;
        }
        if self.blocks_left > 1 {
            let share = 1.0 / f32::from(self.blocks_left);
            for (weight, goal) in self.weights.0.iter_mut().zip(self.target.weights.0) {
                *weight += (goal - *weight) * share;
            }
            self.width += (self.target.width - self.width) * share;
            if self.direction != self.target.direction {
                self.direction = self.direction.lerp(self.target.direction, share).normalize_or(self.target.direction);
            }
        } else {
            (self.weights, self.direction, self.width) =
                (self.target.weights, self.target.direction, self.target.width);
        }
        self.blocks_left = self.blocks_left.saturating_sub(1);
    }
}

#[repr(C)]
pub(super) struct Voice {
    pub dry: Dry,
    pub taps: Vec<Tap>,
    pub route: Route,
    /// Whether some target found no room for its tap.
    crowded: bool,
    /// Whether any play may have a handle.
    steered: bool,
    pub send: SendTarget,
}

impl Voice {
    pub fn new() -> Self {
        let (dry, taps) = (Dry::new(), Vec::with_capacity(MAX_TAPS));
        Self { dry, taps, route: Route::Level, crowded: false, steered: false, send: SendTarget::default() }
    }

    /// Readies it for its first play, which starts at its targets.
    pub fn wake(&mut self, targets: Option<&Targets>, route: Route) {
        self.taps.clear();
        (self.route, self.steered) = (route, false);
        if let Some(targets) = targets {
            self.send = targets.send;
            self.retarget(targets, true);
        }
    }

    /// Whether it has nothing to render, and no change to make.
    #[inline(always)]
    pub fn is_dozing(&self) -> bool {
        let silent = self.taps.is_empty() && self.send.is_silent() && self.route != Route::Music;
        silent && self.dry.0.iter().all(|play| play.wanted == Default::default())
    }

    pub fn add(&mut self, play: Box<Playing>) {
        self.steered |= play.steered;
        self.dry.0.push(play);
    }

    #[inline(always)]
    pub fn prefetch_plays(&self) {
        self.dry.0.iter().for_each(|play| prefetch(std::slice::from_ref(&**play)));
    }

    /// Readies it for the block at `now`, and gives up the plays that have been heard to their end.
    #[inline(always)]
    pub fn prepare(&mut self, now: i64, targets: &Targets, fresh: bool, spend: impl FnMut(Box<Playing>)) {
        if self.taps.last().is_some_and(|tap| !tap.wanted) {
            self.taps.retain(|tap| tap.wanted || tap.blocks_left > 0);
        }
        if fresh || self.crowded {
            self.retarget(targets, false);
        }
        let longest = self.taps.iter().map(|tap| tap.delay() as i64).fold(i64::from(self.send.onset), i64::max);
        let earliest = now - LINGER - longest;
        if self.steered {
            let present = self.present(now, targets.lead);
            self.dry.0.iter_mut().filter(|play| play.steered).for_each(|play| play.steer(present, earliest));
        }
        if self.dry.0.iter().any(|play| play.end < earliest) {
            self.dry.0.extract_if(.., |play| play.end < earliest).for_each(spend);
        }
    }

    /// Matches taps to targets by their keys. The others fade in or out, and come last.
    #[inline(always)]
    fn retarget(&mut self, targets: &Targets, waking: bool) {
        self.crowded = false;
        // Those before `placed` have been matched, in the targets' order, so a search usually ends at once.
        let mut placed = 0;
        for target in &targets.taps {
            let same =
                |tap: &Tap| tap.target.key == target.key && (tap.target.delay - target.delay).abs() < LONGEST_GLIDE;
            let found = match self.taps[placed..].iter().position(same) {
                Some(found) => placed + found,
                None if self.taps.len() < MAX_TAPS => {
                    self.taps.push(Tap {
                        states: Lanes::ZERO,
                        weights: if waking { target.weights } else { Lanes::ZERO },
                        pan: Pan::default(),
                        sounded: false,
                        target: *target,
                        delays: [f64::from(target.delay); 3],
                        direction: target.direction,
                        width: target.width,
                        diffused: Diffused::default(),
                        blocks_left: 0,
                        wanted: true,
                    });
                    self.taps.len() - 1
                }
                None => {
                    self.crowded = true;
                    continue;
                }
            };
            if found != placed {
                self.taps.swap(placed, found);
            }
            let tap = &mut self.taps[placed];
            (tap.target, tap.wanted, tap.blocks_left) = (*target, true, RAMP_BLOCKS);
            placed += 1;
        }
        for tap in self.taps[placed..].iter_mut().filter(|tap| tap.wanted) {
            (tap.target.weights, tap.wanted, tap.blocks_left) = (Lanes::ZERO, false, RAMP_BLOCKS);
        }
    }

    /// When on its clock a start or a stop takes effect: after its `lead`, and never in what has been read already.
    #[inline(always)]
    pub fn present(&self, now: i64, lead: i64) -> i64 {
        let send = (!self.send.is_silent()).then_some(i64::from(self.send.onset));
        let delays = self.taps.iter().map(|tap| tap.delay().floor() as i64).chain(send);
        now + delays.fold(lead, |lead, delay| lead.max(-delay))
    }
}
