//! One dispatch on its way through the GPU, and the buffers that carry it.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytemuck::{Pod, pod_read_unaligned};
use wgpu::BufferUsages as Usage;

use super::packed::PackedHit;
use super::{Device, GpuError, source};
use crate::trace::Batch;
use crate::trace::records::{Dispatch, Image, ImageHit, Ray};

/// Bytes of the two timestamps, which come first in what is read back.
const STAMPS: usize = 2 * wgpu::QUERY_SIZE as usize;
/// The fewest jobs that buffers are made for, so that they seldom have to grow.
const LEAST_CAPACITY: usize = 1024;

/// The buffers of one dispatch. They are used again and again.
pub struct Buffers {
    dispatch: wgpu::Buffer,
    rays: Kernel,
    images: Kernel,
    /// The queries and where they are resolved to, if the device has timestamps.
    clock: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    readback: wgpu::Buffer,
}

/// Where one kernel's jobs go and its results are written.
struct Kernel {
    jobs: wgpu::Buffer,
    results: wgpu::Buffer,
    bound: wgpu::BindGroup,
    capacity: usize,
}

/// A dispatch that has been submitted.
pub struct Flight {
    buffers: Buffers,
    rays: usize,
    images: usize,
    /// None once the results are mapped.
    mapping: Option<Receiver<Result<(), wgpu::BufferAsyncError>>>,
}

/// Bytes that are read back for so many jobs.
fn readback_size(rays: usize, images: usize) -> usize {
    STAMPS + rays * size_of::<PackedHit>() + images * size_of::<ImageHit>()
}

impl Kernel {
    fn new<Job, Output>(device: &Device, dispatch: &wgpu::Buffer, jobs: usize) -> Self {
        let capacity = jobs.next_power_of_two().max(LEAST_CAPACITY);
        let jobs = device.buffer(capacity * size_of::<Job>(), Usage::STORAGE | Usage::COPY_DST);
        let results = device.buffer(capacity * size_of::<Output>(), Usage::STORAGE | Usage::COPY_SRC);
        Self { bound: device.bind(&device.job_layout, [&jobs, &results, dispatch]), jobs, results, capacity }
    }

    fn run<Job: Pod>(&self, device: &Device, pass: &mut wgpu::ComputePass, code: &wgpu::ComputePipeline, jobs: &[Job]) {
        if !jobs.is_empty() {
            device.queue.write_buffer(&self.jobs, 0, bytemuck::cast_slice(jobs));
            pass.set_pipeline(code);
            pass.set_bind_group(1, &self.bound, &[]);
            pass.dispatch_workgroups((jobs.len() as u32).div_ceil(source::WORKGROUP), 1, 1);
        }
    }
}

impl Buffers {
    /// With room for at least so many jobs.
    pub fn new(device: &Device, rays: usize, images: usize) -> Self {
        let dispatch = device.buffer(size_of::<Dispatch>(), Usage::UNIFORM | Usage::COPY_DST);
        let rays = Kernel::new::<Ray, PackedHit>(device, &dispatch, rays);
        let images = Kernel::new::<Image, ImageHit>(device, &dispatch, images);
        let clock = device.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
            (device.device.create_query_set(&queries), device.buffer(STAMPS, Usage::QUERY_RESOLVE | Usage::COPY_SRC))
        });
        let readback = device.buffer(readback_size(rays.capacity, images.capacity), Usage::MAP_READ | Usage::COPY_DST);
        Self { dispatch, rays, images, clock, readback }
    }

    /// Whether they have room for so many jobs.
    pub fn fit(&self, rays: usize, images: usize) -> bool {
        rays <= self.rays.capacity && images <= self.images.capacity
    }

    /// Submits jobs that fit, and asks for their results.
    pub fn launch(
        self,
        device: &Device,
        world: &wgpu::BindGroup,
        dispatch: Dispatch,
        rays: &[Ray],
        images: &[Image],
    ) -> Flight {
        let dispatch = Dispatch { rays: rays.len() as u32, images: images.len() as u32, ..dispatch };
        device.queue.write_buffer(&self.dispatch, 0, bytemuck::bytes_of(&dispatch));
        let mut encoder = device.device.create_command_encoder(&Default::default());
        let timestamp_writes = self.clock.as_ref().map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        pass.set_bind_group(0, world, &[]);
        self.rays.run(device, &mut pass, &device.rays, rays);
        self.images.run(device, &mut pass, &device.images, images);
        drop(pass);

        if let Some((queries, stamps)) = &self.clock {
            encoder.resolve_query_set(queries, 0..2, stamps, 0);
            encoder.copy_buffer_to_buffer(stamps, 0, &self.readback, 0, STAMPS as u64);
        }
        let ends = [(0, 0), (rays.len(), 0), (rays.len(), images.len())].map(|(r, i)| readback_size(r, i) as u64);
        for (kernel, start, end) in [(&self.rays, ends[0], ends[1]), (&self.images, ends[1], ends[2])] {
            encoder.copy_buffer_to_buffer(&kernel.results, 0, &self.readback, start, end - start);
        }
        let submission = device.queue.submit([encoder.finish()]);
        let (sender, mapping) = mpsc::channel();
        self.readback.map_async(wgpu::MapMode::Read, ..ends[2], move |result| drop(sender.send(result)));
        device.waiter.wait_for(submission);
        Flight { buffers: self, rays: rays.len(), images: images.len(), mapping: Some(mapping) }
    }
}

impl Flight {
    /// The jobs of its busier kernel.
    pub fn jobs(&self) -> usize {
        self.rays.max(self.images)
    }

    /// Waits no later than `deadline`, and says whether its results can be read.
    pub fn has_landed(&mut self, device: &Device, deadline: Instant) -> Result<bool, GpuError> {
        let Some(mapping) = &self.mapping else { return Ok(true) };
        device.check()?;
        match mapping.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Err(RecvTimeoutError::Timeout) => return Ok(false),
            mapped => mapped.map_err(GpuError::failed)?.map_err(GpuError::failed)?,
        }
        self.mapping = None;
        Ok(true)
    }

    /// Once it has landed: appends its results to the batch's, and gives the time that the GPU spent on them.
    pub fn read(&self, device: &Device, batch: &mut Batch) -> Result<Option<Duration>, GpuError> {
        let range = ..readback_size(self.rays, self.images) as u64;
        let bytes = self.buffers.readback.get_mapped_range(range).map_err(GpuError::failed)?;
        let (stamps, results) = bytes.split_at(STAMPS);
        let (hits, verdicts) = results.split_at(self.rays * size_of::<PackedHit>());
        // A mapping needn't be aligned as the records are.
        let hits = hits.chunks_exact(size_of::<PackedHit>()).map(pod_read_unaligned::<PackedHit>);
        let rays = batch.rays.get(batch.hits.len()..).unwrap_or_default();
        batch.hits.extend(hits.zip(rays).map(|(hit, ray)| hit.unpack(ray.kind)));
        batch.image_hits.extend(verdicts.chunks_exact(size_of::<ImageHit>()).map(pod_read_unaligned::<ImageHit>));
        let [start, end]: [u64; 2] = pod_read_unaligned(stamps);
        // A counter can wrap, or be reset as the device changes its power state.
        let ticks = end.checked_sub(start).filter(|_| self.buffers.clock.is_some());
        let nanoseconds = ticks.map(|ticks| ticks as f64 * f64::from(device.queue.get_timestamp_period()));
        Ok(nanoseconds.map(|time| Duration::from_nanos(time as u64)))
    }

    /// Once it has landed: frees its buffers for another.
    pub fn finish(self) -> Buffers {
        self.buffers.readback.unmap();
        self.buffers
    }
}
