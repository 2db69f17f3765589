//! How sources sound, as figures for a game's own mixer.

use serde::{Deserialize, Serialize};

use crate::units::BANDS;

/// The most reflections that a source may report.
pub const MOST_REFLECTIONS: u8 = 12;

/// The sources that report, after one update. The lists are flat, so that C can read them in place.
///
/// Gains are factors on the amplitude in the octaves from 125 Hz to 8 kHz, and include distance: a source 1 m away in
/// the open has 1. Directions point from the listener toward the sound, in the game's world and not the head's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    /// The update's number.
    pub update: u64,
    /// One for each listener and reporting source, by listener.
    pub sources: Vec<SourceParameters>,
    /// All their reflections.
    pub reflections: Vec<Path>,
}

impl Parameters {
    /// A source's reflections, loudest first.
    pub fn reflections_of(&self, source: &SourceParameters) -> &[Path] {
        let first = source.first_reflection as usize;
        self.reflections.get(first..first + usize::from(source.reflections)).unwrap_or_default()
    }
}

/// One source at one listener. The direct sound, the reflections and the reverberation hold all its energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct SourceParameters {
    /// The game's number for it.
    pub source: u32,
    /// Who hears it: a player, or a microphone (numbered from 128) or an ear at a door, with its gain.
    pub listener: u8,
    /// Changes when the source or the listener has jumped. Nothing should glide from one value to the next.
    pub jumps: u8,
    /// How many reflections it has.
    pub reflections: u8,
    /// Where they start in [`Parameters::reflections`].
    pub first_reflection: u32,
    /// All that comes straight, round edges or through walls, as one path.
    pub direct: Path,
    /// Degrees across that the direct sound seems to be, for its ways and the source's size: 0 is a point, and 360 all round.
    #[serde(with = "short::one")]
    pub spread: f32,
    /// The rest.
    pub reverb: Reverb,
}

/// One way that sound arrives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct Path {
    /// The same for as long as this is the same reflection. The direct sound has 0.
    pub id: u32,
    /// By band.
    #[serde(with = "short")]
    pub gains: [f32; BANDS],
    /// A unit vector.
    #[serde(with = "short")]
    pub direction: [f32; 3],
    /// In the game's units. Sound takes 343 m of it a second.
    pub length: f32,
}

/// All of a source's sound that isn't a listed path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct Reverb {
    /// By band: the square root of its whole energy.
    #[serde(with = "short")]
    pub gains: [f32; BANDS],
    /// By band: seconds to fall by 60 dB, at its rate from -5 to -25 dB.
    #[serde(with = "short")]
    pub decay: [f32; BANDS],
    /// Its mean direction. The length is 1 if it all comes out of one far door, and 0 if it is all round.
    #[serde(with = "short")]
    pub direction: [f32; 3],
    /// Seconds from emission until it starts.
    #[serde(with = "short::one")]
    pub onset: f32,
}

/// Sends a float's two high bytes, rounded. That is within 0.4 %, or 0.04 dB, and halves a message.
mod short {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[inline]
    fn pack(value: f32) -> [u8; 2] {
        ((value.to_bits().saturating_add(0x8000) >> 16) as u16).to_le_bytes()
    }

    #[inline]
    fn unpack(bytes: [u8; 2]) -> f32 {
        f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16)
    }

    pub fn serialize<S: Serializer, const N: usize>(values: &[f32; N], out: S) -> Result<S::Ok, S::Error>
    where
        [[u8; 2]; N]: Serialize,
    {
        values.map(pack).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, const N: usize>(bytes: D) -> Result<[f32; N], D::Error>
    where
        [[u8; 2]; N]: DeserializeOwned,
    {
        Ok(<[[u8; 2]; N]>::deserialize(bytes)?.map(unpack))
    }

    pub mod one {
        use super::*;

        pub fn serialize<S: Serializer>(value: &f32, out: S) -> Result<S::Ok, S::Error> {
            pack(*value).serialize(out)
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(bytes: D) -> Result<f32, D::Error> {
            <[u8; 2]>::deserialize(bytes).map(unpack)
        }
    }
}
