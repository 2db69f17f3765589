//! The GPU back end: uploads a world, dispatches the kernels and reads their records back.

mod device;
mod packed;
mod source;

use std::marker::PhantomData;
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

use bytemuck::Pod;
use wgpu::BufferUsages as Usage;

pub use device::{Device, GpuError, adapters};

use super::records::{Dispatch, Hit, Image, ImageHit, Ray};
use super::{Batch, World};

/// Jobs in one dispatch. The game draws on the same GPU, so a larger batch goes as several.
const MOST_JOBS: usize = 1 << 17;
/// A dispatch that takes this long has hung. A software adapter on a busy machine may need seconds.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// One thread's buffers on a device.
pub struct Gpu {
    pub device: Arc<Device>,
    dispatch: wgpu::Buffer,
    rays: Kernel<Ray, Hit>,
    images: Kernel<Image, ImageHit>,
    uploaded: Option<(Weak<World>, wgpu::BindGroup)>,
}

/// The buffers through which one kernel's jobs go and its results come back. They grow to fit.
struct Kernel<Job, Output> {
    pipeline: wgpu::ComputePipeline,
    jobs: wgpu::Buffer,
    results: wgpu::Buffer,
    readback: wgpu::Buffer,
    bound: wgpu::BindGroup,
    capacity: usize,
    records: PhantomData<(Job, Output)>,
}

impl Gpu {
    pub fn new(device: Arc<Device>) -> Self {
        Self {
            dispatch: device.buffer(size_of::<Dispatch>(), Usage::UNIFORM | Usage::COPY_DST),
            rays: Kernel::new(&device, &device.rays, 1),
            images: Kernel::new(&device, &device.images, 1),
            uploaded: None,
            device,
        }
    }

    pub fn trace(&mut self, world: &Arc<World>, batch: &mut Batch, patience: Duration) -> Result<(), GpuError> {
        let bound = match &self.uploaded {
            Some((uploaded, bound)) if uploaded.as_ptr() == Arc::as_ptr(world) => bound.clone(),
            _ => self.uploaded.insert((Arc::downgrade(world), self.upload(world))).1.clone(),
        };
        let Device { device, queue, .. } = &*self.device;
        batch.hits.clear();
        batch.image_hits.clear();
        let jobs = if self.device.software { MOST_JOBS / 16 } else { MOST_JOBS };
        let (mut ray_chunks, mut image_chunks) = (batch.rays.chunks(jobs), batch.images.chunks(jobs));
        loop {
            self.device.check()?;
            let (rays, images) = (ray_chunks.next().unwrap_or_default(), image_chunks.next().unwrap_or_default());
            if rays.is_empty() && images.is_empty() {
                return Ok(());
            }
            let dispatch = Dispatch {
                listener: batch.listener.position,
                radius: batch.listener.radius,
                image_order: batch.image_order(),
                padding: [0; 2],
                clearance: world.walls.bvh.clearance(),
                rays: rays.len() as u32,
                images: images.len() as u32,
                gate_root: world.walls.bvh.nodes.len() as u32,
                levels: world.patches.levels,
            };
            queue.write_buffer(&self.dispatch, 0, bytemuck::bytes_of(&dispatch));
            let mut encoder = device.create_command_encoder(&Default::default());
            self.rays.encode(&self.device, &mut encoder, &bound, rays);
            self.images.encode(&self.device, &mut encoder, &bound, images);
            let submitted = queue.submit([encoder.finish()]);
            match device.poll(wgpu::PollType::Wait { submission_index: Some(submitted), timeout: Some(patience) }) {
                Err(wgpu::PollError::Timeout) => return Err(GpuError::Stalled(patience)),
                done => drop(done.map_err(GpuError::failed)?),
            }
            self.rays.read(device, rays.len(), &mut batch.hits)?;
            self.images.read(device, images.len(), &mut batch.image_hits)?;
        }
    }

    fn upload(&self, World { walls, patches, gates }: &World) -> wgpu::BindGroup {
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
        self.device.bind(&self.device.world_layout, buffers.iter().chain([&self.dispatch]))
    }

    fn storage<T: Pod>(&self, records: &[T]) -> wgpu::Buffer {
        // A binding must hold at least one record.
        let buffer = self.device.buffer(records.len().max(1) * size_of::<T>(), Usage::STORAGE | Usage::COPY_DST);
        self.device.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(records));
        buffer
    }
}

impl<Job: Pod, Output: Pod> Kernel<Job, Output> {
    fn new(device: &Device, pipeline: &wgpu::ComputePipeline, capacity: usize) -> Self {
        let jobs = device.buffer(capacity * size_of::<Job>(), Usage::STORAGE | Usage::COPY_DST);
        let results = device.buffer(capacity * size_of::<Output>(), Usage::STORAGE | Usage::COPY_SRC);
        let readback = device.buffer(capacity * size_of::<Output>(), Usage::MAP_READ | Usage::COPY_DST);
        let bound = device.bind(&device.job_layout, [&jobs, &results]);
        Self { pipeline: pipeline.clone(), jobs, results, readback, bound, capacity, records: PhantomData }
    }

    fn encode(&mut self, device: &Device, encoder: &mut wgpu::CommandEncoder, world: &wgpu::BindGroup, jobs: &[Job]) {
        if jobs.is_empty() {
            return;
        }
        if jobs.len() > self.capacity {
            *self = Self::new(device, &self.pipeline, jobs.len().next_power_of_two());
        }
        device.queue.write_buffer(&self.jobs, 0, bytemuck::cast_slice(jobs));
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, world, &[]);
        pass.set_bind_group(1, &self.bound, &[]);
        pass.dispatch_workgroups((jobs.len() as u32).div_ceil(source::WORKGROUP), 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&self.results, 0, &self.readback, 0, (jobs.len() * size_of::<Output>()) as u64);
    }

    /// Appends the results of the last submission, which is done.
    fn read(&self, device: &wgpu::Device, count: usize, results: &mut Vec<Output>) -> Result<(), GpuError> {
        if count == 0 {
            return Ok(());
        }
        let range = 0..(count * size_of::<Output>()) as u64;
        let (sender, mapped) = mpsc::channel();
        self.readback.map_async(wgpu::MapMode::Read, range.clone(), move |result| drop(sender.send(result)));
        device.poll(wgpu::PollType::Poll).map_err(GpuError::failed)?;
        mapped.recv_timeout(PATIENCE).map_err(GpuError::failed)?.map_err(GpuError::failed)?;
        let bytes = self.readback.get_mapped_range(range).map_err(GpuError::failed)?;
        // A mapping needn't be aligned as the records are.
        results.extend(bytes.chunks_exact(size_of::<Output>()).map(bytemuck::pod_read_unaligned::<Output>));
        drop(bytes);
        self.readback.unmap();
        Ok(())
    }
}
