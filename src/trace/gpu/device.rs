//! Opens an adapter and compiles the kernels.

use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;

use wgpu::{BindGroupLayout, BufferBindingType, ComputePipeline, DeviceType};

use super::source;

/// The storage buffers that hold a world. A kernel has two more, for its jobs and its results.
pub const WORLD_BUFFERS: usize = 7;

/// Why the GPU can't trace.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GpuError {
    /// There is no driver, or no device.
    #[error("no Vulkan, Metal or Direct3D 12 adapter was found")]
    NoAdapter,
    /// The CPU back end is several times as fast as such an adapter.
    #[error("the only adapter, {0}, runs in software")]
    OnlySoftware(String),
    /// It was asked for by name.
    #[error("no adapter's name has {0:?} in it; `nextroom devices` lists them")]
    NoSuchAdapter(String),
    /// Something else, such as the game's drawing, has been keeping it busy. It is used again once it has caught up.
    #[error("the GPU stalled for over {0:?}")]
    Stalled(std::time::Duration),
    /// The device refused something, or was lost.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

impl GpuError {
    pub(super) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// An open device with the kernels compiled.
pub struct Device {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    pub software: bool,
    /// Whether it is a card of its own, and so probably large.
    pub discrete: bool,
    pub world_layout: BindGroupLayout,
    pub job_layout: BindGroupLayout,
    pub rays: ComputePipeline,
    pub images: ComputePipeline,
    pub waiter: Waiter,
    /// The first error that wgpu reported. Left to itself, it would panic.
    fault: Arc<OnceLock<String>>,
}

/// A thread that waits for submissions, which runs their callbacks. A driver that hangs, or a lost device, on which
/// wgpu's wait panics, then stops only this thread.
pub struct Waiter(Option<(mpsc::Sender<wgpu::SubmissionIndex>, JoinHandle<()>)>);

impl Waiter {
    fn new(device: wgpu::Device) -> Result<Self, GpuError> {
        let (sender, submissions) = mpsc::channel();
        let wait =
            move |index| drop(device.poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None }));
        let thread = std::thread::Builder::new().name("gpu".into()).spawn(|| submissions.into_iter().for_each(wait));
        Ok(Self(Some((sender, thread.map_err(GpuError::failed)?))))
    }

    /// Has the thread wait for one more. If it has stopped, that submission will seem to stall.
    pub fn wait_for(&self, submission: wgpu::SubmissionIndex) {
        if let Some((sender, _)) = &self.0 {
            let _ = sender.send(submission);
        }
    }
}

impl Drop for Waiter {
    /// A driver must not be called while the process exits.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl Device {
    pub fn open(allow_software: bool, name: Option<&str>) -> Result<Self, GpuError> {
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = match name {
            None => pollster::block_on(instance().request_adapter(&options)).map_err(|_| GpuError::NoAdapter)?,
            Some(name) => named_adapters()
                .find_map(|(known, adapter)| known.to_lowercase().contains(&name.to_lowercase()).then_some(adapter))
                .ok_or_else(|| GpuError::NoSuchAdapter(name.into()))?,
        };
        let info = adapter.get_info();
        let software = info.device_type == DeviceType::Cpu;
        if software && !allow_software {
            return Err(GpuError::OnlySoftware(info.name));
        }
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(GpuError::failed)?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, message| drop(on_loss.set(format!("the device was lost: {message}"))));

        let storage = |read_only| BufferBindingType::Storage { read_only };
        let world_layout = layout(&device, &[storage(true); WORLD_BUFFERS]);
        let job_layout = layout(&device, &[storage(true), storage(false), BufferBindingType::Uniform]);
        let bind_group_layouts = &[Some(&world_layout), Some(&job_layout)];
        let both =
            device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() });
        let [rays, images] = [("rays", source::RAYS), ("images", source::IMAGES)].map(|(label, kernel)| {
            let (label, source) = (Some(label), wgpu::ShaderSource::Wgsl(source::module(kernel).into()));
            let descriptor = wgpu::ShaderModuleDescriptor { label, source };
            // SAFETY: whatever a job holds, the kernels follow only the indices that `Gpu::upload` has checked, their
            // stack fits any tree that can be built, each loop ends, and they divide no integers. Left in, wgpu's own
            // checks would clamp every load and count every loop's turns in 64 bits.
            let module =
                unsafe { device.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked()) };
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&both),
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
        });
        let (name, discrete) = (info.name, info.device_type == DeviceType::DiscreteGpu);
        let waiter = Waiter::new(device.clone())?;
        let opened =
            Self { device, queue, name, software, discrete, world_layout, job_layout, rays, images, waiter, fault };
        opened.check().map(|()| opened)
    }

    /// Fails if anything has gone wrong on the device so far.
    pub fn check(&self) -> Result<(), GpuError> {
        self.fault.get().map_or(Ok(()), |fault| Err(GpuError::failed(fault)))
    }

    pub fn bind<'a>(
        &self,
        layout: &BindGroupLayout,
        buffers: impl IntoIterator<Item = &'a wgpu::Buffer>,
    ) -> wgpu::BindGroup {
        let entry = |(binding, buffer): (u32, &'a wgpu::Buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    pub fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size as u64,
            usage,
            mapped_at_creation: false,
        })
    }
}

fn instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
}

fn named_adapters() -> impl Iterator<Item = (String, wgpu::Adapter)> {
    let adapters = pollster::block_on(instance().enumerate_adapters(wgpu::Backends::all())).into_iter();
    adapters.map(|adapter| (format!("{} ({})", adapter.get_info().name, adapter.get_info().backend), adapter))
}

/// The names of the GPUs, each with the interface that reaches it.
pub fn adapters() -> Vec<String> {
    named_adapters().map(|(name, _)| name).collect()
}

fn layout(device: &wgpu::Device, buffers: &[BufferBindingType]) -> BindGroupLayout {
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    };
    let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}
