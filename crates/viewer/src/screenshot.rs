//! The window's picture, with no window.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use eframe::egui::{self, Pos2, RawInput, Rect, TexturesDelta, vec2};
use eframe::egui_wgpu::{RenderState, RendererOptions, ScreenDescriptor, WgpuConfiguration};
use glam::Vec3;

use crate::app::App;
use crate::draw::{self, Drawer};
use crate::{Options, ViewError};

/// How long the level plays before its picture is taken, so that the plots have something in them.
const LIVELY: Duration = Duration::from_millis(3200);
/// Between looks at the service.
const STEP: Duration = Duration::from_millis(62);
/// Metres that the listener sways. A world at rest traces no rays.
const SWAY: f32 = 0.12;

/// Plays the level for a few seconds, and gives the window's picture as a PNG file.
pub fn screenshot(options: Options) -> Result<Vec<u8>, ViewError> {
    let configuration = WgpuConfiguration::default();
    let gpu = pollster::block_on(async {
        let instance = configuration.wgpu_setup.new_instance().await;
        RenderState::create(&configuration, &instance, None, RendererOptions { dithering: false, ..Default::default() })
            .await
    });
    let gpu = gpu.map_err(failed)?;
    // Left to itself, wgpu would panic.
    let fault = Arc::new(OnceLock::new());
    let noted = fault.clone();
    gpu.device.on_uncaptured_error(Arc::new(move |error| drop(noted.set(error.to_string()))));

    let (context, size, started) = (egui::Context::default(), options.size, Instant::now());
    let mut app = App::new(&context, options, None, false);
    let mut textures = TexturesDelta::default();
    let mut frame = |app: &mut App| {
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(size[0] as f32, size[1] as f32)));
        let input = RawInput { screen_rect, time: Some(started.elapsed().as_secs_f64()), ..Default::default() };
        let mut output = context.run_ui(input, |ui| app.show(ui));
        textures.append(std::mem::take(&mut output.textures_delta));
        std::mem::take(&mut output.shapes)
    };
    let played = play(&mut app, &mut |app| drop(frame(app)));
    app.drawer = Some(Drawer::new(gpu.clone(), true));
    let shapes = frame(&mut app);
    drop(app);
    for (id, deltas) in &textures.set {
        deltas.iter().for_each(|delta| gpu.renderer.write().update_texture(&gpu.device, &gpu.queue, *id, delta));
    }
    textures.clear();
    played?;
    let pixels = paint(&gpu, &context.tessellate(shapes, 1.0), size);
    fault.get().map_or(Ok(()), |fault| Err(failed(fault)))?;
    encode(&pixels?, size).map_err(failed)
}

fn failed(cause: impl ToString) -> ViewError {
    ViewError::Draw(cause.to_string())
}

fn play(app: &mut App, frame: &mut dyn FnMut(&mut App)) -> Result<(), ViewError> {
    let mut lively: Option<(Instant, Vec3)> = None;
    loop {
        frame(app);
        app.failure().map_or(Ok(()), |why| Err(ViewError::Service(why)))?;
        if let Some(session) = app.session().filter(|session| session.is_settled()) {
            if lively.is_none() {
                session.feed.history.clear();
            }
            let (since, home) = *lively.get_or_insert((Instant::now(), session.head.position));
            if since.elapsed() > LIVELY && !session.feed.floors.cells.is_empty() {
                return Ok(());
            }
            session.head.position = home + Vec3::X.rotate_y(3.0 * since.elapsed().as_secs_f32()) * SWAY;
        }
        std::thread::sleep(STEP);
    }
}

/// Gives red, green and blue for each pixel.
fn paint(gpu: &RenderState, jobs: &[egui::ClippedPrimitive], size: [u32; 2]) -> Result<Vec<u8>, ViewError> {
    let RenderState { device, queue, renderer, target_format, .. } = gpu;
    let (texture, mut encoder) =
        (draw::texture(device, size, *target_format, 1), device.create_command_encoder(&Default::default()));
    let screen = ScreenDescriptor { size_in_pixels: size, pixels_per_point: 1.0 };
    let before = renderer.write().update_buffers(device, queue, &mut encoder, jobs, &screen);
    let target = (&texture.create_view(&Default::default()), wgpu::LoadOp::Clear(wgpu::Color::BLACK), None);
    renderer.read().render(&mut draw::pass(&mut encoder, target, None), jobs, &screen);

    let row = (4 * size[0]).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
    let buffer = &device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(row) * u64::from(size[1]),
        usage,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row), ..Default::default() };
    encoder.copy_texture_to_buffer(
        texture.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer, layout },
        texture.size(),
    );
    queue.submit(before.into_iter().chain([encoder.finish()]));
    buffer.map_async(wgpu::MapMode::Read, .., drop);
    device.poll(wgpu::PollType::wait_indefinitely()).map_err(failed)?;
    let bytes = buffer.get_mapped_range(..).map_err(failed)?;
    let order = if *target_format == wgpu::TextureFormat::Bgra8Unorm { [2, 1, 0] } else { [0, 1, 2] };
    let pixels = bytes.chunks(row as usize).flat_map(|row| row.chunks(4).take(size[0] as usize));
    Ok(pixels.flat_map(|pixel| order.map(|channel| pixel[channel])).collect())
}

fn encode(pixels: &[u8], [width, height]: [u32; 2]) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}
