//! Nextroom's debug window: a client of the service that draws the level, its rays and what each source sounds like.
//!
//! `feed` asks the service and keeps its answers, and `session` sends it what the user does. `stage` is the picture
//! of the level, `panels` is all round it, and `app` lays them out, in a window or for a `screenshot`.

mod app;
mod camera;
mod draw;
mod edits;
mod feed;
mod panels;
mod places;
mod screenshot;
mod session;
mod solid;
mod stage;
mod theme;
mod widgets;

use std::path::{Path, PathBuf};

pub use camera::View;
use eframe::egui::ViewportBuilder;
use nextroom_client::Launch;
pub use screenshot::screenshot;
pub use stage::Paint;

/// The smallest window, in points, that has room for every panel.
pub const SMALLEST: [u32; 2] = [960, 600];

/// What the window shows.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A level, in a service that the window starts.
    Level(PathBuf, Launch),
    /// The service on this socket, which a game drives.
    Service(PathBuf),
}

/// How the window starts.
#[derive(Clone, Debug)]
pub struct Options {
    /// What it shows.
    pub subject: Subject,
    /// In points.
    pub size: [u32; 2],
    /// How it sees the level.
    pub view: View,
    /// What the level's colours mean.
    pub paint: Paint,
    /// Where the listener starts, in place of the scene's own.
    pub listener: Option<[f64; 3]>,
    /// Where sample sources are added.
    pub sources: Vec<[f64; 3]>,
    /// Part of the name of the source to choose, or `portal` and a number.
    pub choose: Option<String>,
    /// Writes a file whole or not at all.
    pub write: fn(&Path, &[u8]) -> Result<(), String>,
}

/// Why there is no window or no picture.
#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    /// Neither X11 nor Wayland is named.
    #[error(
        "there is no display to open a window on (DISPLAY and WAYLAND_DISPLAY are unset); --screenshot OUT.png needs none"
    )]
    NoDisplay,
    /// The display or the adapter refused.
    #[error("the window can't be opened: {0}; --screenshot OUT.png needs no display")]
    Window(String),
    /// There is no adapter, or it failed.
    #[error("the picture can't be drawn: {0}")]
    Draw(String),
    /// The service didn't start, or the level didn't load.
    #[error("{0}")]
    Service(String),
}

/// Opens the window, and returns when it is closed. It must be called on the main thread.
pub fn run(options: Options) -> Result<(), ViewError> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(all(unix, not(target_os = "macos")))
        && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
    {
        return Err(ViewError::NoDisplay);
    }
    let [size, smallest] = [options.size, SMALLEST].map(|size| size.map(|side| side as f32));
    let viewport =
        ViewportBuilder::default().with_inner_size(size).with_min_inner_size(smallest).with_drag_and_drop(true);
    let native = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    let create: eframe::AppCreator = Box::new(|creation| {
        let gpu = creation.wgpu_render_state.clone().ok_or("no adapter can draw to it")?;
        let software = gpu.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        Ok(Box::new(app::App::new(&creation.egui_ctx, options, Some(draw::Drawer::new(gpu, !software)), software)))
    });
    eframe::run_native("Nextroom", native, create).map_err(|error| ViewError::Window(error.to_string()))
}
