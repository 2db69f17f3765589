//! The memory through which a game's own mixer sends dry samples and gets their sound back.
//!
//! It is 32-bit words in the machine's byte order: a header, a ring of blocks of input, and a ring of blocks of output.
//! The game's mixer sets the pace. Neither side ever waits for the other, or trusts what it has written.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicU32;

use memmap2::MmapRaw;
use serde::{Deserialize, Serialize};

/// Frames to a block.
pub const BLOCK: usize = 256;
/// Frames by which the service's output is later than its input.
pub const SERVICE_DELAY: usize = 16;
/// What the first word holds: "NRL1" in little-endian bytes. The game clears it when it has finished with the link.
pub const MAGIC: u32 = u32::from_le_bytes(*b"NRL1");
/// The word in which the game counts the blocks of input that are whole. It wraps round.
pub const COUNT: usize = 1;
/// Words in the header, and before each block of output, which keeps samples on cache lines of their own.
pub const HEADER: usize = 16;
/// How many inputs a link may have.
pub const INPUTS: RangeInclusive<u32> = 1..=1024;
/// How many channels may come back.
pub const CHANNELS: RangeInclusive<u32> = 1..=16;
/// What the most frames in one turn of the game's mixer may be.
pub const PERIODS: RangeInclusive<u32> = 1..=4096;

/// The sizes that a link's memory is laid out by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// Signals of one channel that the game sends.
    pub inputs: u32,
    /// Channels that it gets back.
    pub channels: u32,
    /// The most frames that its mixer makes in one turn.
    pub period: u32,
}

impl Shape {
    /// Says which size is out of range. The other methods are for a shape that has passed.
    pub fn check(&self) -> Result<(), String> {
        let sizes =
            [("inputs", self.inputs, INPUTS), ("channels", self.channels, CHANNELS), ("period", self.period, PERIODS)];
        match sizes.into_iter().find(|(_, size, range)| !range.contains(size)) {
            Some((name, size, range)) => {
                Err(format!("a link's {name} can't be {size}: it goes from {} to {}", range.start(), range.end()))
            }
            None => Ok(()),
        }
    }

    /// Frames by which the game reads behind what it writes. The service then has at least a period and a block in
    /// which to render.
    pub fn lag(&self) -> usize {
        self.period as usize + 2 * BLOCK
    }

    /// Blocks in each ring.
    pub fn blocks(&self) -> u32 {
        ((self.lag() + self.period as usize) / BLOCK + 4).next_power_of_two() as u32
    }

    /// Where a block of input is: each input's samples in turn.
    pub fn input(&self, block: u32) -> usize {
        HEADER + (block % self.blocks()) as usize * self.inputs as usize * BLOCK
    }

    /// Where a block of output is. Its first word is set to the block's number plus one when the interleaved frames,
    /// which start [`HEADER`] words on, are whole.
    pub fn output(&self, block: u32) -> usize {
        self.output_at(block % self.blocks())
    }

    /// All the words.
    pub fn words(&self) -> usize {
        self.output_at(self.blocks())
    }

    fn output_at(&self, slot: u32) -> usize {
        let inputs = self.blocks() as usize * self.inputs as usize * BLOCK;
        HEADER + inputs + slot as usize * (HEADER + self.channels as usize * BLOCK)
    }
}

/// A file's words, in memory. On Unix, touching one that has been cut off the file ends the process.
pub struct Mapped(MmapRaw);

impl Mapped {
    /// All of a file that is open for reading and writing.
    pub fn new(file: &File) -> io::Result<Self> {
        MmapRaw::map_raw(file).map(Self)
    }

    /// The words.
    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: the mapping starts on a page and lasts as long as `self`. Any bits are a valid `AtomicU32`, and
        // atomics may change under a shared reference.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 4) }
    }
}
