//! Live statistics.

use serde::{Deserialize, Serialize};

/// What the service is doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// What traces the rays, in words, and why if that isn't the GPU.
    pub backend: String,
    /// Where the sound goes, in words.
    pub output: String,
    /// The system's number for the service's process.
    pub process: u32,
    /// Games and windows that are connected.
    pub connections: u32,
    /// Sources that exist, of all connections.
    pub sources: u32,
    /// Sources that sounded in the last block.
    pub voices: u32,
    /// Playing sources that are too quiet to hear. They cost nothing, and keep their place.
    pub voices_inaudible: u32,
    /// Those that have only one arrival and their reverberation, as the audio thread is short of time.
    pub voices_reduced: u32,
    /// Those that are silent for the same reason.
    pub voices_dropped: u32,
    /// The level's triangles, with its parts'.
    pub triangles: u32,
    /// The rooms, and tiles of open air, that are known.
    pub cells: u32,
    /// The openings between them.
    pub portals: u32,
    /// Whether a change of geometry has yet to be analysed.
    pub analysing: bool,
    /// Updates so far.
    pub updates: u64,
    /// Their mean length over about the last second, in milliseconds.
    pub update_ms: f32,
    /// Ray segments traced so far.
    pub segments: u64,
    /// Frames of sound rendered so far, at 48 kHz.
    pub frames: u64,
    /// The audio thread's mean share of one core.
    pub audio_load: f32,
    /// Times that the output has run dry.
    pub underruns: u64,
    /// Changes that were left out, of all connections.
    pub refused: u64,
    /// What is wrong with the level's files, if they have changed and can't be read. The old scene plays on.
    pub scene_error: Option<String>,
}
