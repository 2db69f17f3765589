//! The one interface in front of both back ends.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::gpu::{Device, Flight, Gpu};
pub use super::gpu::{GpuError, adapters};
use super::{Hit, Image, ImageHit, MOST_ORDER, Ray, Receiver, World, cpu};

/// How long a dispatch may take before the GPU counts as stalled. It may have to wait for a slow frame of the game's.
const PATIENCE: Duration = Duration::from_millis(100);
/// The same for an adapter that runs in software, which on a busy machine may need seconds.
const SOFTWARE_PATIENCE: Duration = Duration::from_secs(30);

/// A GPU that has stalled is left alone for this many times as long as it was waited for, so that one that is always
/// too slow costs little.
const REST: u32 = 20;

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

/// A batch that has been submitted and not yet collected.
#[must_use = "a batch has no results until it is collected"]
pub struct Ticket {
    world: Arc<World>,
    /// None if the CPU is to trace it.
    flights: Option<Vec<Flight>>,
    deadline: Instant,
}

/// Traces batches. If its GPU fails or stalls, it goes on with the CPU. Its `Display` says which it is using, and why.
pub struct Tracer {
    gpu: Option<Gpu>,
    why_not: Option<GpuError>,
    /// The dispatches that were given up on. The GPU gets no more until they are done, and it has had its rest.
    overdue: Vec<Flight>,
    rested: Instant,
    patience: Duration,
    stalls: u64,
    last_gpu_time: Option<Duration>,
    total_gpu_time: Option<Duration>,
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
            Ok(device) => Ok(Self::on(Some(Arc::new(device)), None)),
            Err(error) if backend == Backend::Auto => Ok(Self::on(None, Some(error))),
            Err(error) => Err(error),
        }
    }

    fn on(device: Option<Arc<Device>>, why_not: Option<GpuError>) -> Self {
        Self {
            patience: if device.as_ref().is_some_and(|device| device.software) { SOFTWARE_PATIENCE } else { PATIENCE },
            gpu: device.map(Gpu::new),
            why_not,
            overdue: Vec::new(),
            rested: Instant::now(),
            stalls: 0,
            last_gpu_time: None,
            total_gpu_time: None,
        }
    }

    /// The CPU back end.
    pub fn cpu() -> Self {
        Self::on(None, None)
    }

    /// Another tracer on the same device, for another thread.
    pub fn fork(&self) -> Self {
        let device = self.gpu.as_ref().map(|gpu| gpu.device.clone());
        Self { patience: self.patience, ..Self::on(device, self.why_not.clone()) }
    }

    /// The GPU, unless it has stalled.
    fn working_gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref().filter(|_| self.overdue.is_empty())
    }

    /// The back end in use: never [`Backend::Auto`], and the CPU while the GPU is stalled.
    pub fn backend(&self) -> Backend {
        if self.working_gpu().is_some() { Backend::Gpu } else { Backend::Cpu }
    }

    /// Whether it is using a GPU that isn't software.
    pub fn is_hardware(&self) -> bool {
        self.working_gpu().is_some_and(|gpu| !gpu.device.software)
    }

    /// How long the GPU was busy with the kernels of the last batch collected, by its timestamps. None if the CPU
    /// traced that, or the device has no timestamps.
    pub fn last_gpu_time(&self) -> Option<Duration> {
        self.last_gpu_time
    }

    /// The sum of those over all batches so far. None until there has been one.
    pub fn total_gpu_time(&self) -> Option<Duration> {
        self.total_gpu_time
    }

    /// How many times the GPU has stalled.
    pub fn stalls(&self) -> u64 {
        self.stalls
    }

    /// Sets how long the GPU has for each dispatch before it counts as stalled: at most an hour, and by default 100 ms.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = patience.min(Duration::from_secs(3600));
    }

    /// Replaces the batch's results with those of its jobs.
    pub fn trace(&mut self, world: &Arc<World>, batch: &mut Batch) {
        let ticket = self.submit(world, batch);
        self.collect(ticket, batch);
    }

    /// Starts a batch on the GPU, and doesn't wait. The CPU back end does nothing yet. Several batches may be under
    /// way at once, and be collected in any order.
    pub fn submit(&mut self, world: &Arc<World>, batch: &Batch) -> Ticket {
        let overdue = &mut std::mem::take(&mut self.overdue);
        let flights = match self.with_gpu(|gpu| gpu.have_landed(overdue, Instant::now())) {
            Some(true) if self.rested <= Instant::now() => self.with_gpu(|gpu| gpu.submit(world, batch)),
            Some(_) => {
                self.overdue.append(overdue);
                None
            }
            None => None,
        };
        let deadline = Instant::now() + self.patience * flights.as_ref().map_or(0, Vec::len) as u32;
        Ticket { world: world.clone(), flights, deadline }
    }

    /// Whether [`Self::collect`] would not wait for the GPU: it has finished, has run out of time, or isn't in use.
    pub fn is_ready(&mut self, ticket: &mut Ticket) -> bool {
        let (now, Some(flights)) = (Instant::now(), &mut ticket.flights) else { return true };
        now >= ticket.deadline || self.with_gpu(|gpu| gpu.have_landed(flights, now)) != Some(false)
    }

    /// Replaces the results of the batch that this tracer gave the ticket for, whose jobs must be as they were then.
    /// It waits for the GPU until its patience runs out at most, and then traces on the CPU.
    pub fn collect(&mut self, Ticket { world, flights, deadline }: Ticket, batch: &mut Batch) {
        self.last_gpu_time = None;
        if let Some(mut flights) = flights {
            // One stall is waited for once.
            let deadline = if self.overdue.is_empty() { deadline } else { Instant::now() };
            if self.with_gpu(|gpu| gpu.have_landed(&mut flights, deadline)) == Some(false) {
                if self.stalls == 0 {
                    tracing::warn!("{}; tracing on the CPU whenever it does", GpuError::Stalled(self.patience));
                }
                self.stalls += u64::from(self.overdue.is_empty());
                self.overdue.append(&mut flights);
                self.rested = Instant::now() + REST * self.patience;
            } else if let Some(time) = self.with_gpu(|gpu| gpu.collect(flights, batch)) {
                self.last_gpu_time = time;
                time.into_iter().for_each(|time| *self.total_gpu_time.get_or_insert_default() += time);
                return;
            }
        }
        cpu::trace(&world, batch);
    }

    /// Does something with the GPU, if there is one, and gives it up for good if that fails.
    fn with_gpu<T>(&mut self, act: impl FnOnce(&mut Gpu) -> Result<T, GpuError>) -> Option<T> {
        let outcome = act(self.gpu.as_mut()?);
        if let Err(error) = &outcome {
            tracing::warn!("{error}; tracing on the CPU from now on");
            (self.gpu, self.why_not, self.overdue) = (None, Some(error.clone()), Vec::new());
        }
        outcome.ok()
    }
}

impl fmt::Display for Tracer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let threads = rayon::current_num_threads();
        let stalled = self.gpu.as_ref().map(|_| GpuError::Stalled(self.patience));
        match (self.working_gpu(), stalled.as_ref().or(self.why_not.as_ref())) {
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
