//! The messages of a window, or of any tool that watches a service.
//!
//! A watcher asks, and the service answers: nothing is collected for one that has stopped asking. Places are in
//! metres with +Y up, counted from [`Sight::origin`], whatever axes a game has declared.

use std::hash::BuildHasher;
use std::path::PathBuf;

use glam::{Affine3A, DAffine3, DVec3, Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::{GameId, Keep, Status, Thing};

/// In [`Floors::cells`], where there is no floor or no air.
pub const NO_CELL: u32 = u32::MAX;
/// The names of the budgets, in the order that messages have them.
pub const BUDGETS: [&str; 8] =
    ["direct rays", "listener rays", "source rays", "cache rays", "images", "hops", "gathers", "reflections"];
/// The most that each budget may be, which is sixteen times a GPU's own or more.
pub const LARGEST_BUDGETS: [u32; 8] = [1 << 17, 1 << 16, 1 << 17, 1 << 16, 1 << 16, 1 << 21, 1 << 12, 1 << 13];
/// The least that any may be.
pub const LEAST_BUDGET: u32 = 16;

/// A source's connection, and its number there.
pub type SourceName = (GameId, u32);

/// Part of a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Sets the [`BUDGETS`]. None gives the back end's own.
    Budgets(Option<[u32; 8]>),
    /// Plays only a part of the sound, until this connection goes.
    Solo(Solo),
    /// Plays only one source, or all, until this connection goes.
    Only(Option<SourceName>),
    /// Makes every face of one material sound like a built-in one, until a level is loaded.
    Material {
        /// As [`Surface::name`] has it.
        name: Box<str>,
        /// The built-in one.
        like: Box<str>,
    },
    /// Plays the sources of this scene file and of later ones, over and over, as this connection's 0, 1 and so on.
    Perform,
    /// Moves one of those, with its whole route, until a level is loaded.
    Shift {
        /// Which.
        source: u32,
        /// Metres from where the file has it.
        offset: Vec3,
    },
}

/// Something that gets an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// For a [`Sight`].
    Look(Look),
    /// Chooses what traces the rays. It is done when that is ready.
    Backend {
        /// Or else the CPU.
        gpu: bool,
    },
}

/// What a watcher is looking at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Look {
    /// A place near the portal whose [`Buckets`] are wanted.
    pub portal: Option<Vec3>,
    /// The height that [`Floors`] are wanted from.
    pub height: Option<f32>,
}

/// To a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// To [`Question::Look`].
    Sight(Box<Sight>),
}

/// Nothing is sent unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {}

impl Change {
    pub(super) fn keep(&self) -> Keep {
        let setting = |aspect| Keep::Latest(Thing::new("watch", 0u32), aspect);
        match self {
            Self::Budgets(_) => setting("budgets"),
            Self::Solo(_) => setting("solo"),
            Self::Perform => setting("perform"),
            // A new service numbers its connections afresh.
            Self::Only(_) => Keep::Nothing,
            Self::Material { name, .. } => {
                Keep::Latest(Thing::in_level("material", rustc_hash::FxBuildHasher.hash_one(name)), "like")
            }
            Self::Shift { source, .. } => Keep::Latest(Thing::in_level("performer", *source), "shift"),
        }
    }
}

impl Question {
    pub(super) fn loads(&self) -> Option<Thing> {
        matches!(self, Self::Backend { .. }).then(|| Thing::new("backend", 0u32))
    }
}

/// The part of the sound that is played.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Solo {
    /// Everything.
    #[default]
    All,
    /// Straight, bent round edges or through walls.
    Direct,
    /// The reflections that are heard on their own.
    Early,
    /// The reverberation.
    Late,
    /// Each source from its own direction, by the inverse square law, as if there were no level.
    Panning,
}

/// The world as it is, and the work done on it since this connection last looked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    /// Changes when a level is loaded, or its file is read again.
    pub level: u64,
    /// The place in the service's world that all others count from.
    pub origin: DVec3,
    /// The geometry.
    pub parts: Vec<Part>,
    /// The next triangles of those parts that this connection hasn't had.
    pub pieces: Vec<Piece>,
    /// A new one, some tenths of a second after the first look and after each change of the cells.
    pub chart: Option<Chart>,
    /// New ones, likewise, and after a change of [`Look::height`]. They go with the latest chart.
    pub floors: Option<Floors>,
    /// Those that can be opened and shut.
    pub doors: Vec<Door>,
    /// Every source.
    pub sources: Vec<Source>,
    /// The first player, the other players and microphones, and then the guards.
    pub listeners: Vec<Listener>,
    /// Where the first listener's reverberation is played from.
    pub imposters: Vec<Vec3>,
    /// The mean of the updates since the last look.
    pub work: Work,
    /// Of one of them, unless that would take over 2 % of their time, or no ray was traced.
    pub census: Option<Census>,
    /// Those of the portal that was asked for, if it has any.
    pub buckets: Option<Buckets>,
    /// Whether the GPU path traces the rays.
    pub gpu: bool,
    /// The [`BUDGETS`].
    pub budgets: [u32; 8],
    /// The part of the sound that is played.
    pub solo: Solo,
    /// The only source that is played.
    pub only: Option<SourceName>,
    /// The service's other figures.
    pub status: Status,
}

/// An update's counts and times. All are zero if there was none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// The tracer's counts, by kind of ray.
    pub tallies: Vec<Tally>,
    /// Each stage's name and milliseconds.
    pub stages: Vec<(String, f32)>,
    /// The milliseconds that the GPU was busy, by its own timestamps, if it has them.
    pub gpu_ms: Option<f32>,
}

/// Where one update's rays went. Indices are those of the latest chart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// Cells, each with the rays that ended on its surfaces.
    pub by_cell: Vec<(u32, u32)>,
    /// Portals, each with the rays that crossed it.
    pub by_portal: Vec<(u32, u32)>,
    /// Some of the rays.
    pub sample: Vec<Trace>,
}

/// A shape in its place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The same for as long as its triangles and materials are.
    pub shape: u64,
    /// How many the shape has.
    pub triangles: u32,
    /// From the shape's coordinates to the level's.
    pub pose: Affine3A,
}

/// Some of a shape's triangles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// Which shape.
    pub shape: u64,
    /// How many of its triangles come before these.
    pub first: u32,
    /// Their corners.
    pub triangles: Vec<[Vec3; 3]>,
    /// For each, an index into `materials`.
    pub material_of: Vec<u32>,
    /// All the shape's.
    pub materials: Vec<Surface>,
}

/// A material, by octave band from 125 Hz to 8 kHz.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surface {
    /// As a scene file would name it.
    pub name: String,
    /// From 0 to 1.
    pub absorption: [f32; 7],
    /// From 0 to 1.
    pub scattering: [f32; 7],
    /// Decibels lost through a wall of it. Infinite is opaque.
    pub transmission_loss: [f32; 7],
}

/// A door.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Door {
    /// Its number.
    pub door: u16,
    /// The rectangle that it fills when shut.
    pub corners: [Vec3; 4],
    /// From 0 to 1.
    pub openness: f32,
}

/// A source, and what reaches the first listener of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// Whose it is.
    pub name: SourceName,
    /// Where it is.
    pub position: Vec3,
    /// Direct, early and late energy from 1 to 4 kHz, where 1 is the source's own at 1 m.
    pub energy: [f32; 3],
    /// Whether it has sound to play.
    pub playing: bool,
}

/// Something that hears.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listener {
    /// Where it is.
    pub position: Vec3,
    /// Unturned, it faces -Z. None for a guard.
    pub orientation: Option<Quat>,
}

/// The work on one kind of ray in one update.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// In a word.
    pub kind: String,
    /// Those traced.
    pub rays: f32,
    /// Times that they were cast at the walls.
    pub segments: f32,
    /// Those that delivered something.
    pub hits: f32,
}

/// The way that one ray went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// An index into [`Work::tallies`].
    pub kind: u8,
    /// From its start, through each bounce.
    pub points: Vec<Vec3>,
}

/// A portal's angular buckets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buckets {
    /// Equal steps round the normal, anticlockwise from the left for one who faces against it.
    pub sectors: u32,
    /// For rays along the portal's normal, then against it.
    pub sides: [Side; 2],
}

/// The buckets for one way through a portal. They are traced again together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Side {
    /// How much of the listener's field passes each way: by ring outward from the normal, then by sector.
    pub energy: Vec<f32>,
    /// Updates of the cache since their rays were traced. None if they are as the level's analysis left them.
    pub age: Option<u32>,
}

/// What was found in the level, and what its file says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    /// The [`Sight::level`] that it is of.
    pub level: u64,
    /// Opposite corners of the part of the level that is worth showing.
    pub bounds: [Vec3; 2],
    /// A height to cut each storey at, lowest first.
    pub storeys: Vec<f32>,
    /// Rooms, and tiles of open air.
    pub cells: Vec<Cell>,
    /// The openings between them.
    pub portals: Vec<Portal>,
    /// The largest first.
    pub leaks: Vec<Leak>,
    /// What the level's file says.
    pub scene: Scene,
    /// The built-in materials.
    pub library: Vec<Surface>,
    /// The built-in sounds.
    pub sounds: Vec<String>,
}

/// What a level's file says, besides its geometry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    /// None for a level that came as arrays.
    pub file: Option<PathBuf>,
    /// From the file's units and axes to the service's world.
    pub to_world: DAffine3,
    /// Its sources' names.
    pub sources: Vec<String>,
    /// Its doors' names.
    pub doors: Vec<String>,
    /// Where its listener starts.
    pub listener: Option<Listener>,
    /// Sentences about what looks wrong.
    pub hints: Vec<String>,
}

/// A room, or a tile of open air.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    /// The name that a designer gave it.
    pub name: Option<String>,
    /// A point in its air.
    pub centre: Vec3,
    /// Opposite corners round its air.
    pub bounds: [Vec3; 2],
    /// The height of the first surface below that.
    pub floor: Option<f32>,
    /// Cubic metres.
    pub volume: f32,
    /// Whether it looks like the inside of a solid.
    pub hollow: bool,
    /// Seconds to fall by 60 dB in each band, by Eyring's formula. Open air has none.
    pub decay: Option<[f32; 7]>,
}

/// An opening between two cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Portal {
    /// The cell behind it, then the one that its normal points into.
    pub cells: [u32; 2],
    /// A point that sees the whole rim.
    pub centre: Vec3,
    /// A unit vector.
    pub normal: Vec3,
    /// Its outline.
    pub rim: Vec<Vec3>,
    /// Square metres.
    pub area: f32,
    /// Whether it is a doorway or the like, and not a seam between tiles.
    pub narrows: bool,
}

/// A crack by which sound leaves a room.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    /// A point of it.
    pub place: Vec3,
    /// Roughly, in square metres.
    pub area: f32,
}

/// A grid over the level, with the cell that stands on the first surface below some height.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Floors {
    /// The grid's lowest x and z, and the height.
    pub corner: Vec3,
    /// Metres from one square to the next.
    pub step: f32,
    /// Squares along x.
    pub columns: u32,
    /// Row after row, or [`NO_CELL`].
    pub cells: Vec<u32>,
}
