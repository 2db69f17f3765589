//! How much work an update does, and how sources share it.

/// The work of one update. It hardly depends on the number of sources: they share it, the louder getting more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Rays, or the like in other work, that keep all sources' direct sound up to date.
    pub direct_rays: usize,
    /// Rays from the listener.
    pub listener_rays: usize,
    /// Rays from all sources together.
    pub source_rays: usize,
    /// Rays that refresh the cache.
    pub cache_rays: usize,
    /// Known images that are validated again.
    pub images: usize,
    /// Hops through the cache from the listener.
    pub hops: usize,
    /// Sources' rays that are looked up in the listener's field.
    pub gathered_rays: usize,
    /// Reflections that are rendered as arrivals. Each source gets at least two.
    pub taps: usize,
}

impl Budget {
    /// For the CPU back end, and for adapters that run in software.
    pub const CPU: Self = Self {
        direct_rays: 4800,
        listener_rays: 1024,
        source_rays: 2048,
        cache_rays: 256,
        images: 1024,
        hops: 80_000,
        gathered_rays: 16_384,
        taps: 512,
    };
    /// For a real GPU: more of what it does, and the same of what the CPU does.
    pub const GPU: Self = Self { listener_rays: 4096, source_rays: 8192, cache_rays: 4096, images: 4096, ..Self::CPU };
}

/// What a source has saved toward its next turn at some kind of work.
#[derive(Clone, Copy, Default)]
pub struct Savings(f32);

impl Savings {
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
