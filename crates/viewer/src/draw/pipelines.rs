//! The pipelines of `level.wgsl`, and the records that they read.

use bytemuck::{Pod, Zeroable};
use eframe::egui::Color32;
use glam::Vec3;
use wgpu::{BindingType, BufferBindingType, PrimitiveTopology, RenderPipeline, VertexStepMode, vertex_attr_array};

pub const COLOUR: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
pub const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
/// The one number that every adapter supports, besides 1.
pub const SAMPLES: u32 = 4;

/// The shader's `Picture`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Uniforms {
    pub to_clip: [f32; 16],
    pub eye: [f32; 4],
    pub backdrop: [f32; 4],
    pub wall: [f32; 4],
    pub floor: [f32; 4],
    pub size: [f32; 2],
    pub floors_corner: [f32; 2],
    pub floors_size: [u32; 2],
    pub floors_step: f32,
    pub cut: f32,
    pub pixels_per_point: f32,
    pub depth_per_point: f32,
    pub by_material: u32,
    pub fade: f32,
}

/// A corner of a face with its material, or of a pane with its colour.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Corner(pub Vec3, pub [u8; 4]);

/// A segment whose width is in points of the screen.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Line(Vec3, f32, Vec3, [u8; 4]);

impl Line {
    pub fn new([start, end]: [Vec3; 2], width: f32, colour: Color32) -> Self {
        Self(start, width, end, colour.to_array())
    }
}

pub struct Pipelines {
    pub picture_layout: wgpu::BindGroupLayout,
    pub depth_layout: wgpu::BindGroupLayout,
    pub faces: RenderPipeline,
    pub creases: RenderPipeline,
    pub panes: RenderPipeline,
    pub lines: RenderPipeline,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device) -> Self {
        let layout = |types: &[BindingType]| {
            let entry = |(binding, &ty)| {
                // Not every adapter lets a vertex shader read storage.
                let visibility =
                    if binding == 0 { wgpu::ShaderStages::VERTEX_FRAGMENT } else { wgpu::ShaderStages::FRAGMENT };
                wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
            };
            let entries: Vec<_> = (0..).zip(types).map(entry).collect();
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let storage = buffer(BufferBindingType::Storage { read_only: true });
        let picture_layout = layout(&[buffer(BufferBindingType::Uniform), storage, storage]);
        let depth_layout = layout(&[BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: true,
        }]);
        let module = &device.create_shader_module(wgpu::include_wgsl!("level.wgsl"));
        let pipeline = |[vertex, fragment]: [&str; 2], buffers: &[Option<wgpu::VertexBufferLayout>]| {
            let (solid, reads_depth) = (vertex == "place_face", vertex == "cover");
            let groups = [Some(&picture_layout), Some(&depth_layout)];
            let bind_group_layouts = &groups[..1 + usize::from(reads_depth)];
            let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
            let blend = (!solid).then_some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
            let topology =
                if vertex == "place_line" { PrimitiveTopology::TriangleStrip } else { PrimitiveTopology::TriangleList };
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(vertex),
                layout: Some(&device.create_pipeline_layout(&layout)),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(vertex),
                    compilation_options: Default::default(),
                    buffers,
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(fragment),
                    compilation_options: Default::default(),
                    targets: &[Some(wgpu::ColorTargetState { blend, ..COLOUR.into() })],
                }),
                primitive: wgpu::PrimitiveState { topology, ..Default::default() },
                depth_stencil: (!reads_depth).then(|| wgpu::DepthStencilState {
                    format: DEPTH,
                    depth_write_enabled: Some(solid),
                    depth_compare: Some(wgpu::CompareFunction::Greater),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState { count: SAMPLES, ..Default::default() },
                multiview_mask: None,
                cache: None,
            })
        };
        let face = vertex_attr_array![0 => Float32x3, 1 => Uint32];
        let pose = vertex_attr_array![2 => Float32x3, 3 => Float32x3, 4 => Float32x3, 5 => Float32x3];
        let pane = vertex_attr_array![0 => Float32x3, 1 => Unorm8x4];
        let line = vertex_attr_array![0 => Float32x3, 1 => Float32, 2 => Float32x3, 3 => Unorm8x4];
        let (each_vertex, each_instance) = (VertexStepMode::Vertex, VertexStepMode::Instance);
        Self {
            faces: pipeline(["place_face", "shade_face"], &[packed(&face, each_vertex), packed(&pose, each_instance)]),
            creases: pipeline(["cover", "shade_creases"], &[]),
            panes: pipeline(["place_pane", "shade_overlay"], &[packed(&pane, each_vertex)]),
            lines: pipeline(["place_line", "shade_overlay"], &[packed(&line, each_instance)]),
            picture_layout,
            depth_layout,
        }
    }
}

fn packed(attributes: &[wgpu::VertexAttribute], step_mode: VertexStepMode) -> Option<wgpu::VertexBufferLayout<'_>> {
    let array_stride = attributes.iter().map(|attribute| attribute.format.size()).sum();
    Some(wgpu::VertexBufferLayout { array_stride, step_mode, attributes })
}
