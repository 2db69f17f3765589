//! Draws the level into textures that egui shows.

mod pipelines;

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::Pod;
use eframe::egui::{Color32, TextureId};
use eframe::egui_wgpu::RenderState;
use glam::Vec3;
use nextroom_client::protocol::watch::Floors;
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, LoadOp, TextureUsages};

use crate::camera::Lens;
use crate::solid::{Mesh, Solid};
use crate::theme;
use pipelines::{COLOUR, DEPTH, Pipelines, SAMPLES, Uniforms};
pub use pipelines::{Corner, Line};

/// What is drawn, besides the level's triangles.
#[derive(Default)]
pub struct Figures {
    /// Nothing solid is drawn above it.
    pub cut: Option<f32>,
    /// By material, or else by cell.
    pub colours: Vec<Color32>,
    pub by_material: bool,
    pub lines: Vec<Line>,
    /// Translucent triangles.
    pub panes: Vec<Corner>,
}

/// One picture's textures.
struct Target {
    size: [u32; 2],
    samples: wgpu::TextureView,
    depth: wgpu::TextureView,
    resolved: wgpu::TextureView,
    id: TextureId,
}

pub struct Drawer {
    gpu: RenderState,
    pipelines: Pipelines,
    /// Whether to shade creases, which is most of a software adapter's work.
    creases: bool,
    meshes: HashMap<u64, Vec<(Arc<Mesh>, wgpu::Buffer)>>,
    floors: Option<(Arc<Floors>, wgpu::Buffer)>,
    /// The main picture, and the small plan.
    targets: [Option<Target>; 2],
}

impl Drawer {
    pub fn new(gpu: RenderState, creases: bool) -> Self {
        let (meshes, floors, targets) = Default::default();
        Self { pipelines: Pipelines::new(&gpu.device), gpu, creases, meshes, floors, targets }
    }

    /// A buffer can't be empty, so one for nothing has a word that means no cell and no colour.
    fn buffer<T: Pod>(&self, items: &[T], usage: BufferUsages) -> wgpu::Buffer {
        let contents = if items.is_empty() { &[0xFF; 4] } else { bytemuck::cast_slice(items) };
        self.gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    fn upload(&mut self, solid: &Solid, floors: &Arc<Floors>) {
        // A service that has started again numbers its shapes afresh.
        self.meshes.retain(|shape, kept| {
            let now = solid.shapes.get(shape).into_iter().flatten();
            now.map(Arc::as_ptr).eq(kept.iter().map(|(mesh, _)| Arc::as_ptr(mesh))) && !kept.is_empty()
        });
        for (&shape, meshes) in &solid.shapes {
            if !self.meshes.contains_key(&shape) {
                let upload = |mesh: &Arc<Mesh>| {
                    let faces = mesh.triangles.iter().zip(&mesh.material_of);
                    let corners =
                        faces.flat_map(|(face, index)| face.map(|corner| Corner(corner, index.to_ne_bytes())));
                    (mesh.clone(), self.buffer(&corners.collect::<Vec<_>>(), BufferUsages::VERTEX))
                };
                self.meshes.insert(shape, meshes.iter().map(upload).collect());
            }
        }
        if !self.floors.as_ref().is_some_and(|(kept, _)| Arc::ptr_eq(kept, floors)) {
            self.floors = Some((floors.clone(), self.buffer(&floors.cells, BufferUsages::STORAGE)));
        }
    }

    fn target(&self, kept: Option<Target>, size: [u32; 2]) -> Target {
        let (device, mut renderer) = (&self.gpu.device, self.gpu.renderer.write());
        match kept {
            Some(target) if target.size == size => return target,
            Some(target) => renderer.free_texture(&target.id),
            None => {}
        }
        let [samples, depth, resolved] = [(COLOUR, SAMPLES), (DEPTH, SAMPLES), (COLOUR, 1)]
            .map(|(format, count)| texture(device, size, format, count).create_view(&Default::default()));
        let id = renderer.register_native_texture(device, &resolved, wgpu::FilterMode::Nearest);
        Target { size, samples, depth, resolved, id }
    }

    /// Draws picture 0 or 1, and gives its texture.
    pub fn draw(
        &mut self,
        slot: usize,
        (lens, scale): (&Lens, f32),
        solid: &Solid,
        floors: &Arc<Floors>,
        figures: &Figures,
    ) -> TextureId {
        self.upload(solid, floors);
        let largest = self.gpu.device.limits().max_texture_dimension_2d;
        let size =
            [lens.rect.width(), lens.rect.height()].map(|side| ((side * scale).round() as u32).clamp(1, largest));
        let kept = self.targets[slot].take();
        let target = self.target(kept, size);
        let Self { gpu: RenderState { device, queue, .. }, pipelines, .. } = &*self;

        let uniforms = self.buffer(&[uniforms(lens, scale, size, floors, figures)], BufferUsages::UNIFORM);
        let colours: Vec<_> = figures.colours.iter().map(Color32::to_array).collect();
        let colours = self.buffer(&colours, BufferUsages::STORAGE);
        let buffers = [&uniforms, &colours].into_iter().chain(self.floors.as_ref().map(|(_, cells)| cells));
        let bind = |layout, resources: Vec<wgpu::BindingResource>| {
            let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
            let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
        };
        let picture = bind(&pipelines.picture_layout, buffers.map(wgpu::Buffer::as_entire_binding).collect());
        let poses: Vec<_> = solid.parts.iter().map(|part| part.pose.to_cols_array()).collect();

        let mut encoder = device.create_command_encoder(&Default::default());
        let [r, g, b, a] = theme::BACKDROP.to_normalized_gamma_f32().map(f64::from);
        let (colour, depth) = (LoadOp::Clear(wgpu::Color { r, g, b, a }), LoadOp::Clear(0.0));
        let mut faces = pass(&mut encoder, (&target.samples, colour, None), Some((&target.depth, depth)));
        faces.set_pipeline(&pipelines.faces);
        faces.set_bind_group(0, &picture, &[]);
        faces.set_vertex_buffer(1, self.buffer(&poses, BufferUsages::VERTEX).slice(..));
        for (instance, part) in (0..).zip(&solid.parts) {
            for (mesh, corners) in self.meshes.get(&part.shape).into_iter().flatten() {
                faces.set_vertex_buffer(0, corners.slice(..));
                faces.draw(0..3 * mesh.triangles.len() as u32, instance..instance + 1);
            }
        }
        drop(faces);
        if self.creases {
            let depths = bind(&pipelines.depth_layout, vec![wgpu::BindingResource::TextureView(&target.depth)]);
            let mut creases = pass(&mut encoder, (&target.samples, LoadOp::Load, None), None);
            creases.set_pipeline(&pipelines.creases);
            creases.set_bind_group(0, &picture, &[]);
            creases.set_bind_group(1, &depths, &[]);
            creases.draw(0..3, 0..1);
        }
        let colour = (&target.samples, LoadOp::Load, Some(&target.resolved));
        let mut overlays = pass(&mut encoder, colour, Some((&target.depth, LoadOp::Load)));
        overlays.set_bind_group(0, &picture, &[]);
        overlays.set_pipeline(&pipelines.panes);
        overlays.set_vertex_buffer(0, self.buffer(&figures.panes, BufferUsages::VERTEX).slice(..));
        overlays.draw(0..figures.panes.len() as u32, 0..1);
        overlays.set_pipeline(&pipelines.lines);
        overlays.set_vertex_buffer(0, self.buffer(&figures.lines, BufferUsages::VERTEX).slice(..));
        overlays.draw(0..4, 0..figures.lines.len() as u32);
        drop(overlays);
        queue.submit([encoder.finish()]);
        self.targets[slot].insert(target).id
    }
}

fn uniforms(lens: &Lens, scale: f32, size: [u32; 2], floors: &Floors, figures: &Figures) -> Uniforms {
    /// Metres below the cut at which the level has faded by half, which tells one storey from the next.
    const FADE: f32 = 10.0;
    Uniforms {
        to_clip: lens.to_clip.to_cols_array(),
        eye: if lens.is_plan { Vec3::Y.extend(0.0) } else { lens.pose.position.extend(1.0) }.into(),
        backdrop: theme::BACKDROP.to_normalized_gamma_f32(),
        wall: theme::WALL.to_normalized_gamma_f32(),
        floor: theme::FLOOR.to_normalized_gamma_f32(),
        size: size.map(|side| side as f32),
        floors_corner: [floors.corner.x, floors.corner.z],
        floors_size: [floors.columns, floors.cells.len() as u32 / floors.columns.max(1)],
        floors_step: floors.step.max(1e-3),
        cut: figures.cut.unwrap_or(1e9),
        pixels_per_point: scale,
        depth_per_point: lens.depth_per_point(),
        by_material: figures.by_material.into(),
        fade: figures.cut.map_or(0.0, |_| FADE),
    }
}

pub fn texture(
    device: &wgpu::Device,
    [width, height]: [u32; 2],
    format: wgpu::TextureFormat,
    sample_count: u32,
) -> wgpu::Texture {
    let copied = if sample_count == 1 { TextureUsages::COPY_SRC } else { TextureUsages::empty() };
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | copied,
        view_formats: &[],
    })
}

/// A pass on a colour texture, with where it is resolved to, and perhaps a depth texture.
pub fn pass(
    encoder: &mut wgpu::CommandEncoder,
    (view, load, resolve_target): (&wgpu::TextureView, LoadOp<wgpu::Color>, Option<&wgpu::TextureView>),
    depth: Option<(&wgpu::TextureView, LoadOp<f32>)>,
) -> wgpu::RenderPass<'static> {
    let store = wgpu::StoreOp::Store;
    let colour = wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target,
        ops: wgpu::Operations { load, store },
    };
    let depth_stencil_attachment = depth.map(|(view, load)| wgpu::RenderPassDepthStencilAttachment {
        view,
        depth_ops: Some(wgpu::Operations { load, store }),
        stencil_ops: None,
    });
    let descriptor = wgpu::RenderPassDescriptor {
        color_attachments: &[Some(colour)],
        depth_stencil_attachment,
        ..Default::default()
    };
    encoder.begin_render_pass(&descriptor).forget_lifetime()
}
