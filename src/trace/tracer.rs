//! The one interface in front of both back ends.

use std::fmt;
use std::sync::Arc;

pub use super::gpu::GpuError;
use super::gpu::{Device, Gpu};
use super::{Hit, Image, ImageHit, MOST_ORDER, Ray, Receiver, World, cpu};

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
}

impl Tracer {
    /// Only [`Backend::Gpu`] can fail.
    pub fn new(backend: Backend) -> Result<Self, GpuError> {
        if backend == Backend::Cpu {
            return Ok(Self::cpu());
        }
        match Device::open(backend == Backend::Gpu) {
            Ok(device) => Ok(Self { gpu: Some(Gpu::new(Arc::new(device))), why_not: None }),
            Err(error) if backend == Backend::Auto => Ok(Self { gpu: None, why_not: Some(error) }),
            Err(error) => Err(error),
        }
    }

    /// The CPU back end.
    pub fn cpu() -> Self {
        Self { gpu: None, why_not: None }
    }

    /// Another tracer on the same device, for another thread.
    pub fn fork(&self) -> Self {
        Self { gpu: self.gpu.as_ref().map(|gpu| Gpu::new(gpu.device.clone())), why_not: self.why_not.clone() }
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
        if let Some(gpu) = &mut self.gpu {
            let Err(error) = gpu.trace(world, batch) else { return };
            tracing::warn!("{error}; tracing on the CPU from now on");
            *self = Self { gpu: None, why_not: Some(error) };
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
