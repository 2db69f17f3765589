//! Why a source sounds as it does: each path with its losses, the reverberation, or the reason for silence.
//!
//! Levels are in decibels relative to the free field at 1 m, before the clip's own gain. Every number is finite.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The level of silence.
pub const SILENT_DB: f32 = -200.0;

/// A level, or a change in one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decibels {
    /// For white noise in the 1, 2 and 4 kHz octaves together.
    pub mid: f32,
    /// For each octave from 125 Hz to 8 kHz.
    pub bands: [f32; 7],
}

/// One source, as one listener hears it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// Where the source is heard from, which is clear of any surface that it was put on.
    pub position: [f64; 3],
    /// Likewise for the listener.
    pub listener: [f64; 3],
    /// Its group, if it is in one.
    pub group: Option<String>,
    /// The energies of the paths and the reverberation together, and the interference.
    pub level: Decibels,
    /// What paths add by arriving in step, or take by arriving out of step, at an omnidirectional microphone. It is
    /// small unless two are within a few centimetres in length, as for a source on the floor.
    pub interference: Decibels,
    /// The direct sound, then the reflections, each kind loudest first.
    pub paths: Vec<Path>,
    /// All the rest of its sound, if there is any.
    pub reverberation: Option<Tail>,
    /// Why it isn't heard, if it isn't. The rest says what would be heard, were it playing.
    pub silence: Option<Silence>,
}

/// A way that sound takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    /// How it travels.
    pub kind: PathKind,
    /// From the source to the listener, with each bend or reflection between.
    pub points: Vec<[f64; 3]>,
    /// Metres, whatever units the points are in.
    pub length: f32,
    /// Seconds.
    pub delay: f32,
    /// What arrives: 0 dB less all the losses.
    pub level: Decibels,
    /// Those of physics, then those of design.
    pub losses: Vec<Loss>,
}

/// How a [`Path`] travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathKind {
    /// In plain sight.
    Straight,
    /// Round edges.
    Bent,
    /// Straight through walls or doors.
    Through,
    /// Off one to four surfaces.
    Reflected,
    /// A room's ambience, through its portals.
    Ambience,
}

/// Something that changes a level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// What kind of thing.
    pub cause: Cause,
    /// The material of an edge, a wall, a door or a mirror; else empty.
    pub material: String,
    /// Where it is, if it is in one place.
    pub at: Option<[f64; 3]>,
    /// What it takes. It is negative if it adds.
    pub loss: Decibels,
}

/// The kinds of [`Loss`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The inverse-square law, over the path's length.
    Distance,
    /// Absorption in the air.
    Air,
    /// An edge that the path bends round or passes near.
    Edge,
    /// A narrow gap, such as a door ajar.
    Slit,
    /// A wall that the path goes through.
    Wall,
    /// A door that the path goes through.
    Door,
    /// What a mirror absorbs and scatters.
    Reflection,
    /// A mirror that is too small, or an obstacle that has begun to hide it.
    SmallMirror,
    /// What other paths already count of this one's sound, and what its losses lag behind motion.
    Overlap,
    /// The source's pattern.
    Directivity,
    /// Within its radius a source gets no louder.
    Size,
    /// All that physics does to reverberation and ambience on their way.
    Rooms,
    /// The designer's distance curve, against the inverse-square law.
    Curve,
    /// The designer's strength of occlusion.
    Occlusion,
    /// The designer's strength of diffraction.
    Diffraction,
    /// The designer's dry, early or late gain.
    Gain,
    /// A cell's wet level and tone.
    Cell,
    /// A portal's gain and filter.
    Portal,
    /// Compression of the dynamic range.
    Compression,
    /// The audibility cut-off.
    Cutoff,
}

/// A source's reverberation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tail {
    /// What arrives: 0 dB less all the losses.
    pub level: Decibels,
    /// [`Cause::Rooms`], then those of design.
    pub losses: Vec<Loss>,
    /// Seconds from emission until it starts.
    pub onset: f32,
    /// Seconds for 60 dB in each octave, at the rate from -5 to -25 dB. Zero in a silent octave.
    pub decay: [f32; 7],
    /// The mean direction that it comes from. Its length is 1 from one far door, and 0 from all around.
    pub direction: [f32; 3],
    /// What arrives in each span of time, up to the last that has any.
    pub echogram: Vec<Span>,
}

/// A span of an echogram. Later ones are longer, so divide by the length to draw power.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// Seconds from emission.
    pub start: f32,
    /// Likewise.
    pub end: f32,
    /// All that arrives within it.
    pub level: Decibels,
}

/// Why a source isn't heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Silence {
    /// No update has run since it was placed.
    NotUpdated,
    /// It has no clip or stream playing.
    NotPlaying,
    /// The renderer is overloaded, and has dropped it for others that are louder or have more priority.
    OverBudget,
    /// It is inside a solid.
    SourceInSolid,
    /// The listener is.
    ListenerInSolid,
    /// No way leads from it to the listener, and the walls between pass nothing.
    Sealed,
    /// Its way is longer than its distance curve reaches.
    BeyondCurve,
    /// It is under its audibility cut-off.
    CutOff,
    /// It is more than 90 dB down, and this takes the most from its loudest part.
    Faint(Cause),
}

impl PathKind {
    /// As tables show it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Straight => "straight",
            Self::Bent => "bent",
            Self::Through => "through walls",
            Self::Reflected => "reflected",
            Self::Ambience => "ambience",
        }
    }
}

impl Cause {
    /// Whether a designer set it.
    pub fn is_design(self) -> bool {
        use Cause::*;
        matches!(self, Curve | Occlusion | Diffraction | Gain | Cell | Portal | Compression | Cutoff)
    }

    /// As tables show it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Distance => "distance",
            Self::Air => "air",
            Self::Edge => "edge",
            Self::Slit => "narrow gap",
            Self::Wall => "wall",
            Self::Door => "door",
            Self::Reflection => "reflection",
            Self::SmallMirror => "small or half-hidden mirror",
            Self::Overlap => "shared with other paths",
            Self::Directivity => "directivity",
            Self::Size => "source's size",
            Self::Rooms => "rooms and openings",
            Self::Curve => "design: distance curve",
            Self::Occlusion => "design: occlusion",
            Self::Diffraction => "design: diffraction",
            Self::Gain => "design: gain",
            Self::Cell => "design: cell",
            Self::Portal => "design: portal",
            Self::Compression => "design: compression",
            Self::Cutoff => "design: cut-off",
        }
    }
}

impl fmt::Display for Silence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::NotUpdated => "no update has run since it was placed",
            Self::NotPlaying => "it is playing nothing",
            Self::OverBudget => "the renderer is overloaded, and has dropped it; raise its priority",
            Self::SourceInSolid => "it is inside a solid",
            Self::ListenerInSolid => "the listener is inside a solid",
            Self::Sealed => "it is sealed off: no way leads to the listener, and the walls between pass nothing",
            Self::BeyondCurve => "its way is longer than its distance curve reaches",
            Self::CutOff => "it is under its audibility cut-off",
            Self::Faint(cause) => return write!(out, "it is over 90 dB down; the largest loss is {}", cause.name()),
        })
    }
}

/// Characters in a table's first column.
const LABEL: usize = 50;

/// A row of a table. `sign` is -1 for a loss, so that each column adds up.
fn row(out: &mut fmt::Formatter, label: &str, decibels: &Decibels, sign: f32) -> fmt::Result {
    write!(out, "{label:LABEL$}")?;
    for value in [decibels.mid].iter().chain(&decibels.bands) {
        // Adding zero turns a negative zero into the plain one.
        let shown = (sign * value * 10.0).round() / 10.0 + 0.0;
        if sign > 0.0 && shown <= SILENT_DB { write!(out, "{:>7}", "silent") } else { write!(out, "{shown:7.1}") }?;
    }
    writeln!(out)
}

fn place([x, y, z]: [f64; 3]) -> String {
    format!("{x:.2},{y:.2},{z:.2}")
}

fn losses(out: &mut fmt::Formatter, losses: &[Loss]) -> fmt::Result {
    losses.iter().try_for_each(|Loss { cause, material, at, loss }| {
        let material = if material.is_empty() { String::new() } else { format!(", {}", material.escape_debug()) };
        let at = at.map(|at| format!(" at {}", place(at))).unwrap_or_default();
        row(out, &format!("  {}{material}{at}", cause.name()), loss, -1.0)
    })
}

/// A table, in which each path's rows add up to its level. Reflections get one row each, and the alternate form,
/// `{:#}`, lists their losses too.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let group = self.group.as_ref().map(|group| format!(", in group {group:?}")).unwrap_or_default();
        writeln!(out, "From {} to {}{group}", place(self.position), place(self.listener))?;
        self.silence.iter().try_for_each(|why| writeln!(out, "Not heard: {why}."))?;
        if self.paths.is_empty() && self.reverberation.is_none() {
            return Ok(());
        }
        let heads = ["1-4k", "125", "250", "500", "1k", "2k", "4k", "8k"].map(|head| format!("{head:>7}"));
        writeln!(out, "{:LABEL$}{}", "dB, against the open air at 1 m", heads.concat())?;
        row(out, "All", &self.level, 1.0)?;
        if self.interference.bands.iter().any(|band| band.abs() >= 0.05) {
            row(out, "  of which, from paths in or out of step", &self.interference, 1.0)?;
        }
        for Path { kind, points, length, delay, level, losses: all } in &self.paths {
            let turns = points.len().saturating_sub(2);
            let label = match (kind, turns) {
                (PathKind::Ambience, _) => "Ambience".into(),
                (PathKind::Reflected, 1) => "Reflected once".into(),
                (PathKind::Reflected, _) => format!("Reflected {turns} times"),
                _ => format!("Direct, {}", kind.name()),
            };
            row(out, &format!("{label}, {length:.1} m, {:.0} ms", 1e3 * delay), level, 1.0)?;
            if *kind != PathKind::Reflected || out.alternate() {
                losses(out, all)?;
            }
        }
        if let Some(Tail { level, losses: all, onset, decay, .. }) = &self.reverberation {
            row(out, &format!("Reverberation, from {:.0} ms", 1e3 * onset), level, 1.0)?;
            losses(out, all)?;
            let times = decay.map(|time| format!("{time:7.2}")).concat();
            writeln!(out, "{:LABEL$}{:7}{times}", "  decay time, s", "")?;
        }
        Ok(())
    }
}
