//! The messages between a game and the service. `docs/service.md` describes their bytes.
//!
//! Each [`Request`] gets one [`Reply`], in order.

use std::io;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::emission::Emission;

/// Both sides must speak the same.
pub const VERSION: u32 = 1;
/// The most bytes in a message.
pub const LONGEST_MESSAGE: usize = 64 << 20;

/// From the game.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Must come first.
    Hello {
        /// The game's [`VERSION`].
        version: u32,
    },
    /// Changes that take effect together, in one update.
    Frame(Vec<Change>),
    /// Replaces the level with a mesh or a scene file. The reply comes when it is ready.
    LoadLevel(PathBuf),
    /// Gives a sound a number, in place of any that had it.
    LoadClip {
        /// The game's choice.
        clip: u32,
        /// Where it comes from.
        sound: Sound,
    },
    /// Asks for the [`Status`].
    Status,
    /// Hangs a door, fully open, in the portal nearest to a place. It goes with its client, or with the level.
    AddDoor {
        /// The game's choice.
        door: u16,
        /// Within 2 m of the doorway's middle.
        position: [f64; 3],
        /// A built-in material.
        material: String,
    },
}

/// A clip's origin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sound {
    /// A WAV, FLAC, Ogg Vorbis or MP3 file.
    File(PathBuf),
    /// One of the built-in synthesised sounds.
    BuiltIn(String),
    /// One channel.
    Samples {
        /// Samples a second.
        rate: u32,
        /// Full scale is 1.
        samples: Vec<f32>,
    },
}

/// Part of a frame. Positions are in metres, with +Y up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Places the listener.
    Listener {
        /// Between its ears.
        position: [f64; 3],
        /// A quaternion, as x, y, z, w. Unturned, it faces -Z.
        orientation: [f32; 4],
    },
    /// Moves a source, or makes it if it is new.
    Source {
        /// The game's choice.
        source: u32,
        /// Where it is.
        position: [f64; 3],
    },
    /// Starts a clip on a source, over whatever else that plays.
    Play {
        /// Which source.
        source: u32,
        /// Which clip.
        clip: u32,
        /// A factor on the amplitude.
        gain: f32,
        /// Whether it repeats until stopped.
        looping: bool,
    },
    /// Fades out what a source plays.
    Stop {
        /// Which source.
        source: u32,
    },
    /// Stops a source and forgets it. What it has emitted is still heard.
    RemoveSource {
        /// Which source.
        source: u32,
    },
    /// Forgets a clip. Where it is playing, it plays on.
    RemoveClip {
        /// Which clip.
        clip: u32,
    },
    /// Sets how open a door is.
    Door {
        /// Which door.
        door: u16,
        /// The share of its width, from 0 to 1.
        openness: f32,
    },
    /// Turns a source.
    TurnSource {
        /// Which source.
        source: u32,
        /// A quaternion, as x, y, z, w. Unturned, it faces -Z.
        orientation: [f32; 4],
    },
    /// Gives a source its directivity, size and timing.
    Emission {
        /// Which source.
        source: u32,
        /// All its properties.
        emission: Box<Emission>,
    },
    /// Removes a source once it has finished playing, unless it is placed again first. This makes a one-shot.
    ReleaseSource {
        /// Which source.
        source: u32,
    },
}

/// From the service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// All went well.
    Done,
    /// Why the request failed. For a frame: why its first bad change was left out. The good ones were made.
    Failed(String),
    /// The answer to [`Request::Status`].
    Status(Status),
}

/// What the service is doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// What traces the rays, in words.
    pub backend: String,
    /// Where the sound goes, in words.
    pub output: String,
    /// Sources that exist.
    pub sources: u32,
    /// Sources that sounded in the last block.
    pub voices: u32,
    /// Updates so far.
    pub updates: u64,
    /// Their mean length, in milliseconds.
    pub update_ms: f32,
    /// Ray segments traced so far.
    pub segments: u64,
    /// The audio thread's mean share of one core.
    pub audio_load: f32,
    /// Times that the output has run dry.
    pub underruns: u64,
}

/// A message as it is sent: its length in four little-endian bytes, then itself in postcard's format.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = postcard::to_extend(message, vec![0; 4])
        .map_err(|error| invalid(format!("a message can't be sent: {error}")))?;
    let length = within_limit(bytes.len() - 4)?;
    bytes[..4].copy_from_slice(&(length as u32).to_le_bytes());
    Ok(bytes)
}

/// The length of the message that follows these four bytes.
pub fn length(header: [u8; 4]) -> io::Result<usize> {
    within_limit(u32::from_le_bytes(header) as usize)
}

/// A message from the bytes after its length.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((message, [])) => Ok(message),
        Ok((_, rest)) => Err(invalid(format!("a message is malformed: {} bytes are left over", rest.len()))),
        Err(postcard::Error::SerdeDeCustom) => {
            Err(invalid("a message is malformed: a variant's number is unknown".into()))
        }
        Err(error) => Err(invalid(format!("a message is malformed: {error}"))),
    }
}

fn within_limit(length: usize) -> io::Result<usize> {
    if length > LONGEST_MESSAGE {
        return Err(invalid(format!("a message of {length} bytes is past the limit of {LONGEST_MESSAGE}")));
    }
    Ok(length)
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_those_in_the_manual() {
        assert_eq!(encode(&Request::Hello { version: 1 }).unwrap(), [2, 0, 0, 0, 0, 1]);
        let play = Change::Play { source: 300, clip: 2, gain: 1.0, looping: true };
        assert_eq!(
            encode(&Request::Frame(vec![play])).unwrap(),
            [11, 0, 0, 0, 1, 1, 2, 0xAC, 2, 2, 0, 0, 0x80, 0x3F, 1]
        );
    }
}
