//! The one interface in front of both back ends.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::gpu::{Device, Gpu, PATIENCE};
pub use super::gpu::{GpuError, adapters};
use super::{Hit, Image, ImageHit, MOST_ORDER, Ray, Receiver, World, cpu};

/// A GPU that has stalled is left alone for this many times as long as it was waited for.
const REST: u32 = 50;

/// Where rays are traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// A real GPU if there is one, else the CPU.
    #[default]
    Auto,
    /// Compute shaders, even on an adapter that runs in software.
    Gpu,
    /// The CPU's threads.
    Cpu,
}

/// Jobs and, once traced, a result for each, in the same order.
#[derive(Default)]
pub struct Batch {
    /// Where images and echoes are heard from.
    pub listener: Receiver,
    /// How many of the images' highest orders echo rays deliver themselves, and don't suggest.
    pub orders_without_images: u32,
    /// Rays to trace.
    pub rays: Vec<Ray>,
    /// Images to validate.
    pub images: Vec<Image>,
    /// One for each ray.
    pub hits: Vec<Hit>,
    /// One for each image.
    pub image_hits: Vec<ImageHit>,
}

impl Batch {
    /// The highest order that is left to images.
    pub fn image_order(&self) -> u32 {
        (MOST_ORDER as u32).saturating_sub(self.orders_without_images)
    }

    /// How many times its results' rays were cast at the walls.
    pub fn segments(&self) -> u64 {
        self.hits
            .iter()
            .map(|hit| hit.segments)
            .chain(self.image_hits.iter().map(|hit| hit.segments))
            .map(u64::from)
            .sum()
    }
}

/// Traces batches. If its GPU fails, it goes on with the CPU. Its `Display` says which it is using, and why.
pub struct Tracer {
    gpu: Option<Gpu>,
    why_not: Option<GpuError>,
    patience: Duration,
    /// A GPU that has stalled, and when to try it again.
    resting: Option<(Arc<Device>, Instant)>,
}

impl Tracer {
    /// Only [`Backend::Gpu`] can fail.
    pub fn new(backend: Backend) -> Result<Self, GpuError> {
        Self::on_adapter(backend, None)
    }

    /// Like [`Self::new`], on the first of the [`adapters`] that has this in its name.
    pub fn on_adapter(backend: Backend, name: Option<&str>) -> Result<Self, GpuError> {
        if backend == Backend::Cpu {
            return Ok(Self::cpu());
        }
        match Device::open(backend == Backend::Gpu, name) {
            Ok(device) => Ok(Self { gpu: Some(Gpu::new(Arc::new(device))), ..Self::cpu() }),
            Err(error) if backend == Backend::Auto => Ok(Self { why_not: Some(error), ..Self::cpu() }),
            Err(error) => Err(error),
        }
    }

    /// The CPU back end.
    pub fn cpu() -> Self {
        Self { gpu: None, why_not: None, patience: PATIENCE, resting: None }
    }

    /// Sets how long to wait for the GPU before going on with the CPU for a while.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = patience;
    }

    /// Another tracer on the same device, for another thread.
    pub fn fork(&self) -> Self {
        let gpu = self.gpu.as_ref().map(|gpu| Gpu::new(gpu.device.clone()));
        Self { gpu, why_not: self.why_not.clone(), patience: self.patience, resting: self.resting.clone() }
    }

    /// The back end in use: never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        if self.gpu.is_some() { Backend::Gpu } else { Backend::Cpu }
    }

    /// Whether it is using a GPU that isn't software.
    pub fn is_hardware(&self) -> bool {
        self.gpu.as_ref().is_some_and(|gpu| !gpu.device.software)
    }

    /// Replaces the batch's results with those of its jobs.
    pub fn trace(&mut self, world: &Arc<World>, batch: &mut Batch) {
        if let Some((device, _)) = self.resting.take_if(|(_, until)| *until <= Instant::now()) {
            (self.gpu, self.why_not) = (Some(Gpu::new(device)), None);
        }
        if let Some(gpu) = &mut self.gpu {
            let Err(error) = gpu.trace(world, batch, self.patience) else { return };
            let stalled = matches!(error, GpuError::Stalled(_));
            tracing::warn!("{error}; tracing on the CPU {}", if stalled { "for a while" } else { "from now on" });
            self.resting = stalled.then(|| (gpu.device.clone(), Instant::now() + REST * self.patience));
            (self.gpu, self.why_not) = (None, Some(error));
        }
        cpu::trace(world, batch);
    }
}

impl fmt::Display for Tracer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let threads = rayon::current_num_threads();
        match (&self.gpu, &self.why_not) {
            (Some(gpu), _) if gpu.device.software => write!(out, "GPU path, in software: {}", gpu.device.name),
            (Some(gpu), _) => write!(out, "GPU: {}", gpu.device.name),
            (None, why_not) => {
                write!(out, "CPU, {threads} thread{}", if threads == 1 { "" } else { "s" })?;
                why_not.iter().try_for_each(|reason| write!(out, " ({reason})"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::scene::{Level, Material};
    use crate::trace::{Anchor, BoxKey, Gates, PatchIndex, RayKind, Walls};

    #[test]
    fn a_lost_device_hands_over_to_the_cpu() {
        let walls = Walls::new(&Level::from_boxes(&[([0.0; 3], [4.0; 3])], Material::uniform(0.1, 1.0)));
        let anchor = Anchor::new(Vec3::splat(2.0), Vec3::Y);
        let patches = PatchIndex::new([(BoxKey::at(anchor.position, 3), [anchor])].into_iter());
        let world = Arc::new(World { walls: walls.into(), patches: patches.into(), gates: Gates::new(&[], 1).into() });
        let ray = Ray { origin: Vec3::ONE, kind: RayKind::Listener as u32, direction: Vec3::NEG_Y, draw: 0.0 };
        let mut batch = Batch { rays: vec![ray], ..Batch::default() };
        let mut tracer = Tracer::new(Backend::Gpu).expect("the tests need an adapter: see tools/setup");
        for expected in [Backend::Gpu, Backend::Cpu] {
            tracer.trace(&world, &mut batch);
            assert_eq!((tracer.backend(), batch.hits[0].node, batch.hits[0].length), (expected, 0, 1.0), "{tracer}");
            tracer.gpu.iter().for_each(|gpu| gpu.device.device.destroy());
        }
    }
}
