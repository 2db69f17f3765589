//! The way in: from a path to a scene.

use std::path::Path;
use std::rc::Rc;

use glam::DAffine3;

use super::air::Air;
use super::assemble::{Draft, Instance, PartKind, Scene};
use super::error::{Fault, SceneError, invalid};
use super::file::{self, Overrides};
use super::frame::Up;
use super::input;
use super::level::Material;
use super::limits::MAX_SCENE_BYTES;
use super::materials::MaterialMap;
use super::mesh::Mesh;
use super::script::Script;
use crate::units::BANDS;

/// What a command line may say about a level.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct LoadOptions {
    /// Metres in one of the file's units. It multiplies whatever units a scene file states.
    pub scale: f64,
    /// The file's up axis, in place of +Y or of what a scene file states at its top.
    pub up: Option<Up>,
    /// One material for every face.
    pub material: Option<Material>,
    /// Air absorbs nothing.
    pub no_air: bool,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { scale: 1.0, up: None, material: None, no_air: false }
    }
}

impl LoadOptions {
    fn check(&self) -> Result<(), Fault> {
        if !(self.scale > 0.0 && self.scale.is_finite()) {
            return Err(invalid!("the scale is {}, but must be a finite number above 0", self.scale));
        }
        self.material.as_ref().map_or(Ok(()), Material::check)
    }

    fn overrides(&self) -> Overrides<'_> {
        Overrides { scale: self.scale, up: self.up, material: self.material.as_ref() }
    }
}

impl Scene {
    /// Reads a mesh (`.obj`, `.gltf`, `.glb`) or a scene file (`.toml`), with the meshes and sounds that it names.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self, SceneError> {
        let read_at = Some(std::time::SystemTime::now());
        let mut scene = Self { read_at, ..Self::read(path.as_ref(), options)? };
        scene.level.file = Some(path.as_ref().into());
        scene.files.push(path.as_ref().into());
        Ok(scene)
    }

    fn read(path: &Path, options: &LoadOptions) -> Result<Self, SceneError> {
        let in_file = |fault: Fault| fault.in_file(path);
        if input::extension(path) == "toml" {
            let text = String::from_utf8(input::read(path, MAX_SCENE_BYTES).map_err(in_file)?);
            let text = text.map_err(|error| in_file(invalid!("a scene file must be saved as UTF-8 ({error})")))?;
            return Self::parse(&text, path, options);
        }
        options.check().map_err(in_file)?;
        let (name, transform) = (
            path.file_name().unwrap_or_default().to_string_lossy(),
            options.up.unwrap_or_default().to_world(options.scale),
        );
        let scene =
            Self::of_mesh(&name, Mesh::load(path)?, transform, MaterialMap::default(), options).map_err(in_file)?;
        if scene.level.triangles.is_empty() && scene.level.placed_cells.is_empty() {
            Err(in_file(Fault::NoTriangles))
        } else {
            Ok(scene)
        }
    }

    /// A scene of one mesh. `transform` stands in for the options' scale and axis.
    pub fn of_mesh(
        name: &str,
        mesh: Mesh,
        transform: DAffine3,
        materials: MaterialMap,
        options: &LoadOptions,
    ) -> Result<Self, Fault> {
        let materials = Rc::new(options.material.clone().map_or(materials, MaterialMap::only));
        let instance = Instance {
            name: name.into(),
            kind: PartKind::Mesh,
            openness: None,
            mesh: Rc::new(mesh),
            transform,
            materials,
        };
        let air = Air::default().absorption();
        let draft = Draft {
            instances: vec![instance],
            markers: Mesh::default(),
            files: Vec::new(),
            air,
            script: Script { to_world: transform, ..Script::default() },
            design: Default::default(),
        };
        finish(draft, options)
    }

    /// Reads the text of a scene file. Errors name `path`, and the paths in the text are relative to it.
    pub fn parse(text: &str, path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self, SceneError> {
        let path = path.as_ref();
        options.check().map_err(|fault| fault.in_file(path))?;
        finish(file::read(text, path, options.overrides())?, options).map_err(|fault| fault.in_file(path))
    }

    /// A walk through five spaces with synthesised sounds. It needs no file.
    pub fn demo() -> Self {
        Self::parse(include_str!("../../scenes/demo.toml"), "demo.toml", &LoadOptions::default())
            .expect("the tests load the demo")
    }
}

fn finish(mut draft: Draft, options: &LoadOptions) -> Result<Scene, Fault> {
    if options.no_air {
        draft.air = [0.0; BANDS];
    }
    draft.assemble()
}
