//! Options that several commands share.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use glam::DVec3;
use nextroom::render::{Hrtf, Layout, Settings};
use nextroom::save::check_output;
use nextroom::scene::{Level, LoadOptions, Material, Scene, Up};
use nextroom::simulation::{Effort, Simulation};
use nextroom::trace::{Backend, MOST_ORDER, Tracer};
use nextroom::units::BANDS;

use super::Outcome;

/// How a level's file is read.
#[derive(Args)]
#[command(next_help_heading = "Level")]
pub struct Reading {
    /// Metres in one of the file's units
    #[arg(long, default_value = "1", value_parser = positive)]
    scale: f64,
    /// The file's up axis: x, y or z [default: y]
    #[arg(long, value_name = "AXIS")]
    up: Option<Up>,
    /// Gives every face one material, which absorbs this share: one value, or seven for 125 Hz to 8 kHz
    #[arg(long, value_name = "A", requires = "scattering", value_parser = |text: &str| by_band(text, 1.0))]
    absorption: Option<[f32; BANDS]>,
    /// The share of its reflections that this material scatters
    #[arg(long, value_name = "S", requires = "absorption", value_parser = |text: &str| by_band(text, 1.0))]
    scattering: Option<[f32; BANDS]>,
    /// The decibels lost through a wall of this material [default: opaque]
    #[arg(long, value_name = "DB", requires = "absorption", value_parser = |text: &str| by_band(text, 200.0))]
    transmission_loss: Option<[f32; BANDS]>,
    /// Air absorbs nothing
    #[arg(long)]
    no_air: bool,
}

impl Reading {
    pub fn options(&self) -> LoadOptions {
        let material = self.absorption.zip(self.scattering).map(|(absorption, scattering)| {
            let opaque = Material { absorption, scattering, ..Material::uniform(0.0, 0.0) };
            self.transmission_loss.into_iter().fold(opaque, Material::with_transmission_loss)
        });
        LoadOptions { scale: self.scale, up: self.up, material, no_air: self.no_air }
    }

    /// The same options, for another command.
    #[cfg(feature = "viewer")]
    pub fn arguments(&self) -> impl Iterator<Item = String> {
        let lists = [
            ("absorption", self.absorption),
            ("scattering", self.scattering),
            ("transmission-loss", self.transmission_loss),
        ];
        let list = |(name, values): (&str, Option<[f32; BANDS]>)| {
            Some(format!("--{name}={}", values?.map(|value| value.to_string()).join(",")))
        };
        let others = [
            Some(format!("--scale={}", self.scale)),
            self.up.map(|up| format!("--up={up:?}")),
            self.no_air.then(|| "--no-air".into()),
        ];
        lists.map(list).into_iter().chain(others).flatten()
    }

    /// Reads a level, and logs what looks wrong with it.
    pub fn load(&self, path: &Path) -> Outcome<Scene> {
        let scene = Scene::load(path, &self.options())?;
        scene.hints.iter().for_each(|hint| tracing::warn!("{hint}"));
        Ok(scene)
    }
}

/// Where rays are traced.
#[derive(Args)]
pub struct Tracing {
    /// What traces the rays
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// The highest order of reflection that image sources deliver. Rays take the rest
    #[arg(long, value_name = "N", default_value_t = MOST_ORDER as u32, value_parser = clap::value_parser!(u32).range(0..=MOST_ORDER as i64))]
    image_order: u32,
    #[command(flatten)]
    working: Working,
}

/// How much of the machine updates may take.
#[derive(Args)]
pub struct Working {
    /// The share of the usual work that each update does, from 0.05 to 1
    #[arg(long, value_name = "SHARE", default_value_t = Effort::default().share)]
    effort: f32,
    /// The milliseconds that a GPU may be busy in each update
    #[arg(long, value_name = "MS", default_value_t = Effort::default().gpu_ms)]
    gpu_ms: f32,
}

impl Working {
    pub fn effort(&self) -> Outcome<Effort> {
        let effort = Effort { share: self.effort, gpu_ms: self.gpu_ms };
        Ok(effort.check().map(|()| effort)?)
    }
}

impl Tracing {
    /// Makes a level ready, and says what with.
    pub fn simulation(&self, level: Level) -> Outcome<Simulation> {
        let effort = self.working.effort()?;
        let mut tracer = Tracer::new(self.backend).map_err(|error| format!("--backend gpu: {error}"))?;
        tracing::info!("back end: {tracer}");
        let start = Instant::now();
        let acoustics = nextroom::bake::acoustics(level, &mut tracer);
        let (cells, portals) = (acoustics.cells.cells.len(), acoustics.cells.portals.len());
        tracing::info!("ready in {:.1} s; cells: {cells}, portals: {portals}", start.elapsed().as_secs_f32());
        let mut simulation = Simulation::new(acoustics, tracer);
        simulation.set_image_order(self.image_order);
        simulation.set_effort(effort)?;
        simulation.stray_designs().iter().for_each(|stray| tracing::warn!("{stray}"));
        Ok(simulation)
    }
}

/// What the sound is rendered for.
#[derive(Args)]
pub struct Listening {
    /// binaural, stereo, quad, 5.1, 7.1, omni, ambix1, ambix2 or ambix3
    #[arg(long, default_value = "binaural")]
    layout: Layout,
    /// A SOFA file of the ears for binaural sound [default: KEMAR]
    #[arg(long, value_name = "FILE")]
    hrtf: Option<PathBuf>,
}

impl Listening {
    pub fn settings(&self) -> Outcome<Settings> {
        if self.hrtf.is_some() && self.layout != Layout::Binaural {
            return Err("--hrtf is for --layout binaural".into());
        }
        Ok(Settings {
            layout: self.layout,
            hrtf: self.hrtf.as_ref().map(Hrtf::load).transpose()?,
            ..Settings::default()
        })
    }
}

fn numbers(text: &str) -> Result<Vec<f64>, String> {
    let number = |word: &str| {
        word.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .ok_or(format!("{word:?} is not a finite number"))
    };
    text.split(',').map(number).collect()
}

pub fn point(text: &str) -> Result<DVec3, String> {
    <[f64; 3]>::try_from(numbers(text)?).map(DVec3::from).map_err(|_| "it must be three numbers, as in 2,1.7,-4".into())
}

pub fn positive(text: &str) -> Result<f64, String> {
    match numbers(text)?[..] {
        [number] if number > 0.0 => Ok(number),
        _ => Err("it must be one number above 0".into()),
    }
}

fn by_band(text: &str, most: f64) -> Result<[f32; BANDS], String> {
    let values = numbers(text)?;
    if let Some(wrong) = values.iter().find(|value| !(0.0..=most).contains(*value)) {
        return Err(format!("{wrong} is not from 0 to {most}"));
    }
    match values.len() {
        1 | BANDS => Ok(std::array::from_fn(|band| values[band % values.len()] as f32)),
        count => Err(format!("it must be one value or {BANDS}, for the octaves from 125 Hz to 8 kHz, not {count}")),
    }
}

/// Refuses outputs that couldn't be written, or that the scene was read from.
pub fn check_outputs<'a>(scene: &Scene, outputs: impl IntoIterator<Item = &'a PathBuf>) -> Outcome {
    Ok(outputs.into_iter().try_for_each(|output| check_output(output, &scene.files))?)
}

/// A file's name, unless it says that the file is something other than a WAV file.
pub fn wav(text: &str) -> Result<PathBuf, String> {
    ending_in(text, &["wav", "amb"])
}

/// The name of a picture.
pub fn picture(text: &str) -> Result<PathBuf, String> {
    ending_in(text, &["png", "svg"])
}

fn ending_in(text: &str, formats: &[&str]) -> Result<PathBuf, String> {
    match Path::new(text).extension() {
        Some(end) if !formats.iter().any(|format| end.eq_ignore_ascii_case(format)) => {
            Err(format!("the name must end in .{}", formats.join(" or .")))
        }
        _ => Ok(text.into()),
    }
}

/// Warns of a listener that is well outside the level, which is usually a mistake of units.
pub fn check_listener(level: &Level, place: DVec3) {
    let bounds = level.bounds();
    if !level.triangles.is_empty() && !bounds.grown(20.0).contains(level.to_local(place)) {
        let [min, max] = [bounds.min, bounds.max].map(|corner| level.to_world(corner));
        tracing::warn!(
            "the listener, at {place:.1}, is outside the level, which is from {min:.1} to {max:.1} in metres"
        );
    }
}
