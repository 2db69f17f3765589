//! The GPU back end: uploads a world, dispatches the kernels and reads their records back.

mod device;
mod flight;
mod packed;
mod source;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use wgpu::BufferUsages as Usage;

pub use device::{Device, GpuError, adapters};
pub use flight::Flight;

use super::records::Dispatch;
use super::{Batch, World};
use flight::Buffers;

/// The game draws on the same GPU, so a large batch goes as several dispatches, each sized to take about this long.
const DISPATCH_TIME: Duration = Duration::from_millis(1);
/// The fewest jobs that a batch is cut into...
const FEWEST_JOBS: usize = 1 << 13;
/// ...and the most, which fill the largest GPU four times over, and are within every device's limits.
const MOST_JOBS: usize = 1 << 20;
/// Sets of buffers that are kept between batches: rays and images of two updates.
const RING: usize = 4;

/// One thread's share of a device.
pub struct Gpu {
    pub device: Arc<Device>,
    uploaded: Option<(Weak<World>, wgpu::BindGroup)>,
    /// Buffers that no flight is using, the longest idle first.
    idle: Vec<Buffers>,
    jobs_per_dispatch: usize,
}

impl Gpu {
    pub fn new(device: Arc<Device>) -> Self {
        let jobs_per_dispatch = if device.discrete { 16 * FEWEST_JOBS } else { FEWEST_JOBS };
        Self { device, uploaded: None, idle: Vec::new(), jobs_per_dispatch }
    }

    /// Starts all of a batch's jobs, and doesn't wait.
    pub fn submit(&mut self, world: &Arc<World>, batch: &Batch) -> Result<Vec<Flight>, GpuError> {
        self.device.check()?;
        let bound = match &self.uploaded {
            Some((uploaded, bound)) if uploaded.as_ptr() == Arc::as_ptr(world) => bound.clone(),
            _ => self.uploaded.insert((Arc::downgrade(world), self.upload(world)?)).1.clone(),
        };
        let dispatch = Dispatch {
            listener: batch.listener.position,
            radius: batch.listener.radius,
            image_order: batch.image_order(),
            clearance: world.walls.bvh.clearance(),
            rays: 0,
            images: 0,
            gate_root: world.walls.bvh.next_node(),
            levels: world.patches.levels,
            child_bits: world.walls.bvh.child_bits_with(&world.gates.bvh),
            padding: 0,
        };
        let jobs = self.jobs_per_dispatch;
        let (mut ray_chunks, mut image_chunks) = (batch.rays.chunks(jobs), batch.images.chunks(jobs));
        let mut flights = Vec::new();
        loop {
            self.device.check()?;
            let (rays, images) = (ray_chunks.next().unwrap_or_default(), image_chunks.next().unwrap_or_default());
            if rays.is_empty() && images.is_empty() {
                return Ok(flights);
            }
            let buffers = match self.idle.iter().position(|buffers| buffers.fit(rays.len(), images.len())) {
                Some(at) => self.idle.remove(at),
                None => Buffers::new(&self.device, rays.len(), images.len()),
            };
            flights.push(buffers.launch(&self.device, &bound, dispatch, rays, images));
        }
    }

    /// Waits no later than `deadline`, and says whether all the flights' results can be read.
    pub fn have_landed(&self, flights: &mut [Flight], deadline: Instant) -> Result<bool, GpuError> {
        flights.iter_mut().try_fold(true, |so_far, flight| Ok(so_far && flight.has_landed(&self.device, deadline)?))
    }

    /// Replaces a batch's results with those of flights that have landed, and gives the GPU's time for them.
    pub fn collect(&mut self, flights: Vec<Flight>, batch: &mut Batch) -> Result<Option<Duration>, GpuError> {
        batch.hits.clear();
        batch.image_hits.clear();
        let mut total = Some(Duration::ZERO);
        for flight in flights {
            let time = flight.read(&self.device, batch)?;
            total = total.zip(time).map(|(total, time)| total + time);
            time.into_iter().for_each(|time| self.size_dispatches(flight.jobs(), time));
            if self.idle.len() == RING {
                self.idle.remove(0);
            }
            self.idle.push(flight.finish());
        }
        self.device.check().map(|()| total)
    }

    /// Only a full dispatch shows what the device can do: a small one takes as long as its slowest ray.
    fn size_dispatches(&mut self, jobs: usize, time: Duration) {
        if jobs == self.jobs_per_dispatch && time < DISPATCH_TIME / 2 {
            self.jobs_per_dispatch = (jobs * 2).min(MOST_JOBS);
        } else if jobs == self.jobs_per_dispatch && time > DISPATCH_TIME * 2 {
            self.jobs_per_dispatch = (jobs / 2).max(FEWEST_JOBS);
        }
    }

    fn upload(&self, World { walls, patches, gates }: &World) -> Result<wgpu::BindGroup, GpuError> {
        if walls.faces.len() > 1 << packed::TRIANGLE_BITS {
            return Err(GpuError::failed("the level has too many triangles for its records"));
        }
        // The shaders check no index. The private ones are right by construction, and these are the others.
        let within = |index: u32, count: usize| (index as usize) < count;
        let mut triangles = walls.bvh.packets.iter().flat_map(|packet| packet.triangles);
        if !(triangles.all(|triangle| triangle == u32::MAX || within(triangle, walls.faces.len()))
            && walls.faces.iter().all(|face| within(face.surface, walls.surfaces.len()))
            && gates.gate_of.iter().all(|&gate| within(gate, gates.gates.len()))
            && patches.slots.iter().all(|slot| slot.anchors().end as usize <= patches.anchors.len()))
        {
            return Err(GpuError::failed("the world's tables don't belong together"));
        }
        // The gates' tree follows the walls' in the same buffers, and its triangles name their gates.
        let mut trees = walls.bvh.clone();
        trees.append(&gates.bvh, |triangle| gates.gate_of[triangle as usize]);
        let buffers: [_; device::WORLD_BUFFERS] = [
            self.storage(&trees.nodes.iter().map(packed::PackedNode::new).collect::<Vec<_>>()),
            self.storage(&trees.packets),
            self.storage(&walls.faces),
            self.storage(&walls.surfaces),
            self.storage(&patches.slots),
            self.storage(&patches.anchors),
            self.storage(&gates.gates),
        ];
        Ok(self.device.bind(&self.device.world_layout, &buffers))
    }

    fn storage<T: Pod>(&self, records: &[T]) -> wgpu::Buffer {
        // A binding must hold at least one record.
        let buffer = self.device.buffer(records.len().max(1) * size_of::<T>(), Usage::STORAGE | Usage::COPY_DST);
        self.device.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(records));
        buffer
    }
}
