//! From the material names in a mesh to acoustic materials.

mod keywords;
mod library;

use std::fmt;

use super::error::{Fault, invalid, nearest};
use super::level::Material;
use crate::units::{BANDS, Energy};
use library::LIBRARY;

/// The share of a guessed material that is taken to be covered by things that the mesh leaves out. Bare stone absorbs
/// 2 %, so a level that is all called "stone" would otherwise ring like a laboratory's echo chamber.
const DEFAULT_FURNISHING: f32 = 0.15;
/// The mean absorption below which a material is furnished. Carpet, grass and the sky need no help.
const HARD: f32 = 0.15;
/// Ends the name of a material that has been furnished.
const FURNISHED: &str = " (furnished)";

impl Material {
    /// The built-in materials.
    pub fn library() -> impl Iterator<Item = Self> {
        LIBRARY.iter().map(library::Entry::material)
    }

    /// A built-in material. The error gives the nearest name.
    pub fn named(name: &str) -> Result<Self, Fault> {
        MaterialMap::default().find(name)
    }

    /// The same surface on a wall with this transmission loss, in decibels by band. What passes isn't reflected, so
    /// absorption is raised to that share wherever it is lower.
    pub fn with_transmission_loss(mut self, decibels: [f32; BANDS]) -> Self {
        self.transmission = Energy::from_fn(|band| 10f32.powf(-decibels[band] / 10.0));
        self.absorption = std::array::from_fn(|band| self.absorption[band].max(self.transmission[band]));
        self
    }

    /// The name that a scene file would give it.
    pub fn bare_name(&self) -> &str {
        self.name.trim_end_matches(FURNISHED)
    }

    /// Refuses a share that isn't from 0 to 1.
    pub fn check(&self) -> Result<(), Fault> {
        let fields = [
            ("absorption", self.absorption),
            ("scattering", self.scattering),
            ("transmission", self.transmission.bands()),
        ];
        for (field, shares) in fields {
            if let Some(share) = shares.iter().find(|share| !(0.0..=1.0).contains(*share)) {
                return Err(invalid!("material {:?} has {field} {share}, but it must be from 0 to 1", self.name));
            }
        }
        Ok(())
    }

    /// With a share of its area covered by furniture, if it is hard.
    fn furnished(mut self, share: f32) -> Self {
        if share > 0.0 && self.absorption.iter().sum::<f32>() < HARD * BANDS as f32 {
            let furniture = library::built_in("upholstery");
            let cover =
                |own: [f32; BANDS], added: [f32; BANDS]| std::array::from_fn(|b| own[b] + share * (added[b] - own[b]));
            self.name += FURNISHED;
            self.absorption = cover(self.absorption, furniture.absorption);
            self.scattering = cover(self.scattering, furniture.scattering);
        }
        self
    }
}

/// Why a name became the material that it did.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// One material was given for every face of the part, or of the level.
    Given,
    /// The name matches this pattern of the user's.
    Pattern(String),
    /// The user defined a material of this very name.
    Defined,
    /// The name has this word in it.
    Keyword(&'static str),
    /// Nothing else applies.
    Default,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given => write!(f, "given"),
            Self::Pattern(pattern) => write!(f, "pattern {pattern:?}"),
            Self::Defined => write!(f, "defined"),
            Self::Keyword(keyword) => write!(f, "keyword {keyword:?}"),
            Self::Default => write!(f, "default"),
        }
    }
}

/// What one of a mesh's material names became.
#[derive(Clone, Debug, PartialEq)]
pub struct MappedName {
    /// As the mesh has it. It is empty for faces with no material.
    pub name: String,
    /// An index into [`Level::materials`](super::Level::materials), or `None` if a pattern left the faces out.
    pub material: Option<u32>,
    /// Why.
    pub reason: Reason,
    /// Of its faces, in square metres.
    pub area: f64,
}

/// The rules that give each name a material: the user's patterns and definitions, then keywords, then a default.
#[derive(Clone, Debug)]
pub struct MaterialMap {
    /// The material of every face that no pattern leaves out.
    pub only: Option<Material>,
    /// The first that matches wins. `*` is any run of characters and `?` any one; case doesn't count.
    /// `None` leaves the faces out.
    pub patterns: Vec<(String, Option<Material>)>,
    /// The user's own materials. They hide built-in ones of the same name.
    pub defined: Vec<Material>,
    /// For a hard material that a keyword chose, the share of its area that is taken to be furniture, from 0 to 1.
    pub furnishing: f32,
    /// For a name that says nothing.
    pub default: Material,
}

impl Default for MaterialMap {
    fn default() -> Self {
        let default = library::built_in("default");
        Self { only: None, patterns: Vec::new(), defined: Vec::new(), furnishing: DEFAULT_FURNISHING, default }
    }
}

impl MaterialMap {
    /// Gives every face the same material.
    pub fn only(material: Material) -> Self {
        Self { only: Some(material), ..Self::default() }
    }

    /// A defined or built-in material by its name, in either case. The error gives the nearest name.
    pub fn find(&self, name: &str) -> Result<Material, Fault> {
        self.find_defined(name).or_else(|| library::find(name)).ok_or_else(|| {
            let defined = self.defined.iter().map(|material| material.name.as_str());
            let nearest = nearest(name, defined.chain(LIBRARY.iter().map(|entry| entry.name)));
            invalid!("there is no material {name:?}; the nearest is {nearest:?}")
        })
    }

    /// The material for a name in a mesh, or `None` if its faces are to be left out; and why.
    pub fn choose(&self, name: &str) -> (Option<Material>, Reason) {
        let matched = self.patterns.iter().find(|(pattern, _)| matches(pattern, name));
        // One material for everything changes how the faces sound, not which there are.
        if self.only.is_some() && !matches!(matched, Some((_, None))) {
            (self.only.clone(), Reason::Given)
        } else if let Some((pattern, material)) = matched {
            (material.clone(), Reason::Pattern(pattern.clone()))
        } else if let Some(material) = self.find_defined(name) {
            (Some(material), Reason::Defined)
        } else if let Some((keyword, material)) = keywords::guess(name) {
            let built_in = || library::built_in(material).furnished(self.furnishing);
            (Some(self.find_defined(material).unwrap_or_else(built_in)), Reason::Keyword(keyword))
        } else {
            (Some(self.default.clone()), Reason::Default)
        }
    }

    fn find_defined(&self, name: &str) -> Option<Material> {
        self.defined.iter().find(|material| material.name.eq_ignore_ascii_case(name)).cloned()
    }
}

/// Whether a pattern covers the whole of a name. Slashes and brackets are ordinary characters, as names need.
fn matches(pattern: &str, name: &str) -> bool {
    let [pattern, name] = [pattern, name].map(|text| text.to_lowercase().chars().collect::<Vec<_>>());
    let (mut at, mut read, mut last_star) = (0, 0, None);
    while read < name.len() {
        match (pattern.get(at), last_star) {
            (Some('*'), _) => (at, last_star) = (at + 1, Some((at + 1, read))),
            (Some(&wanted), _) if wanted == '?' || wanted == name[read] => (at, read) = (at + 1, read + 1),
            // Only the latest star need ever take more.
            (_, Some((after, from))) => (at, read, last_star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[at..].iter().all(|&left| left == '*')
}
