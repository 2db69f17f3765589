//! How much work an update does, and how sources share it.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Simulation;
use crate::geometry::sampling::fraction;
use crate::range::{RangeError, within};
use crate::trace::Tracer;

/// The energy at the listener, 45 dB below that at 1 m, under which a source's claim to rays falls away.
const AUDIBLE: f32 = 3e-5;
/// The share of a GPU's rays that it starts with, and keeps to if it can't be timed.
const FIRST_SHARE: f32 = 0.25;
/// The least that it is cut to.
const LEAST_SHARE: f32 = 1.0 / 128.0;
/// The factor on that share after each update that leaves a fifth of the GPU's time unspent.
const RECOVERY: f32 = 1.05;

/// The work of one update, for each listener. It hardly depends on the number of sources: they share it, the louder getting more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Rays, or the like in other work, that keep all sources' direct sound up to date.
    pub direct_rays: usize,
    /// Rays from the listener.
    pub listener_rays: usize,
    /// Rays from all sources together, if there are a thousand or more. Fewer get down to half as many.
    pub source_rays: usize,
    /// Rays that refresh the cache.
    pub cache_rays: usize,
    /// Known images that are validated again.
    pub images: usize,
    /// Hops through the cache from the listener.
    pub hops: usize,
    /// Sources whose rays are looked up in the listener's field, to renew their reverberation.
    pub gathers: usize,
    /// Reflections that are rendered as arrivals. Each source gets at least two.
    pub taps: usize,
}

impl Budget {
    /// For the CPU back end, and for adapters that run in software.
    pub const CPU: Self = Self {
        direct_rays: 4800,
        listener_rays: 1024,
        source_rays: 6144,
        cache_rays: 256,
        images: 1536,
        hops: 44_000,
        gathers: 96,
        taps: 512,
    };
    /// For a real GPU: more of what it does, and the same of what the CPU does.
    pub const GPU: Self =
        Self { listener_rays: 2048, source_rays: 32_768, cache_rays: 1024, images: 8192, ..Self::CPU };

    /// The energy below which a source gets few rays. It rises as they get scarce, so the quietest go without first.
    pub(super) fn audible(&self) -> f32 {
        AUDIBLE * (Self::CPU.source_rays as f32 / self.source_rays.max(1) as f32).max(1.0).powi(2)
    }

    /// With a share of the tracer's work, and another of the rest. What all sources depend on is cut least.
    fn scaled(&self, traced: f32, rest: f32) -> Self {
        let part = |whole: usize, share: f32| (whole as f32 * share).ceil() as usize;
        Self {
            listener_rays: part(self.listener_rays, traced.sqrt()),
            source_rays: part(self.source_rays, traced),
            cache_rays: part(self.cache_rays, traced),
            images: part(self.images, traced),
            direct_rays: part(self.direct_rays, rest),
            hops: part(self.hops, rest),
            gathers: part(self.gathers, rest),
            taps: self.taps,
        }
    }
}

/// How much of the machine updates may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// The share of the back end's [`Budget`] to spend, within [`Self::SHARES`].
    pub share: f32,
    /// Milliseconds that the GPU may be busy in an update, within [`Self::GPU_MS`]. Rays are cut to keep to it.
    pub gpu_ms: f32,
}

impl Default for Effort {
    /// A sixteenth of the GPU at 60 updates a second.
    fn default() -> Self {
        Self { share: 1.0, gpu_ms: 1.0 }
    }
}

impl Effort {
    /// What `share` may be.
    pub const SHARES: RangeInclusive<f32> = 0.05..=1.0;
    /// What `gpu_ms` may be.
    pub const GPU_MS: RangeInclusive<f32> = 0.05..=1000.0;

    /// Says what is out of range.
    pub fn check(&self) -> Result<(), RangeError> {
        within("the effort", [self.share], Self::SHARES).and(within(
            "the GPU's time in ms",
            [self.gpu_ms],
            Self::GPU_MS,
        ))
    }
}

/// Decides each update's budget.
pub struct Governor {
    effort: Effort,
    /// In place of the back end's own.
    whole: Option<Budget>,
    /// The share of its rays that the GPU has time for.
    affordable: f32,
    /// The GPU's time up to the last update.
    spent: Duration,
}

impl Default for Governor {
    fn default() -> Self {
        Self { effort: Effort::default(), whole: None, affordable: FIRST_SHARE, spent: Duration::ZERO }
    }
}

impl Governor {
    pub fn budget(&self, tracer: &Tracer) -> Budget {
        let (own, affordable) = if tracer.is_hardware() { (Budget::GPU, self.affordable) } else { (Budget::CPU, 1.0) };
        self.whole.unwrap_or(own).scaled(self.effort.share.min(affordable), self.effort.share)
    }

    /// Takes note of the GPU's time in an update, if that was a `usual` one.
    pub fn follow(&mut self, tracer: &Tracer, usual: bool) {
        let Some(spent) = tracer.total_gpu_time() else { return };
        let took = spent.saturating_sub(std::mem::replace(&mut self.spent, spent));
        if usual && tracer.is_hardware() {
            self.adapt(took.as_secs_f32() * 1e3);
        }
    }

    /// Cuts at once and recovers slowly, as the GPU is also drawing the game.
    fn adapt(&mut self, took_ms: f32) {
        let (load, share) = (took_ms / self.effort.gpu_ms, self.affordable.min(self.effort.share));
        let factor = if load > 1.0 {
            0.9 / load
        } else if load < 0.8 {
            RECOVERY
        } else {
            1.0
        };
        self.affordable = (share * factor).clamp(LEAST_SHARE, 1.0);
    }
}

impl Simulation {
    /// How much of the machine updates may take.
    pub fn effort(&self) -> Effort {
        self.governor.effort
    }

    /// Sets that.
    pub fn set_effort(&mut self, effort: Effort) -> Result<(), RangeError> {
        effort.check().map(|()| self.governor.effort = effort)
    }

    /// What the next update will do.
    pub fn budget(&self) -> Budget {
        self.governor.budget(&self.tracer)
    }

    /// Replaces the back end's own budget, for comparing back ends or trying others.
    pub fn set_budget(&mut self, whole: Option<Budget>) {
        self.governor.whole = whole;
    }
}

/// What a source has saved toward its next turn at some kind of work.
#[derive(Clone, Copy, Default)]
pub struct Savings(f32);

impl Savings {
    /// With a start that depends on a source's serial number. Were all to start from nothing, those with like incomes
    /// would take their turns together, and every few updates would have twice the work.
    pub fn staggered(serial: u32, least: usize) -> Self {
        Self(fraction(serial.wrapping_mul(0x9E37_79B9)) * least as f32)
    }
    /// Adds to them. If they now cover `least`, spends up to `most` and returns that; else returns zero.
    pub fn spend(&mut self, income: f32, least: usize, most: usize) -> usize {
        self.0 += income;
        if self.0 < least as f32 {
            return 0;
        }
        let spent = (self.0 as usize).min(most);
        self.0 = (self.0 - spent as f32).min(least as f32);
        spent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rays_are_cut_to_the_time_that_a_gpu_is_given_and_come_back() {
        let mut governor = Governor::default();
        // Milliseconds for all the rays, on a GPU that is slow, then busier still, then quick.
        for (whole, least) in [(6.0, 0.11), (30.0, 0.02), (0.5, 1.0)] {
            let took = |governor: &Governor| 0.1 + whole * governor.affordable;
            (0..3).for_each(|_| governor.adapt(took(&governor)));
            for _ in 0..100 {
                assert!(took(&governor) <= 1.0, "{whole}: {}", took(&governor));
                governor.adapt(took(&governor));
            }
            assert!(governor.affordable >= least, "{whole}: {}", governor.affordable);
        }
    }
}
