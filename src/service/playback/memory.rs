//! The service's way into a link's memory, which the game may scribble on or cut short at any time.
//!
//! On Unix a mapped page that has been cut off its file ends the process, so the file is read and written instead,
//! which meets the same pages. Windows doesn't let a mapped file be cut, and there it is mapped.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::protocol::link::{MAGIC, Shape};

#[cfg(unix)]
pub struct Memory(File);
#[cfg(not(unix))]
pub struct Memory(crate::protocol::link::Mapped);

impl Memory {
    /// Only a file that is plainly a link's is taken, since it will be written to.
    pub fn open(path: &Path, shape: Shape) -> io::Result<Self> {
        let foreign = || io::Error::other("it isn't the memory of a link of that shape");
        // Asked before opening, because opening a pipe or a device can wait.
        let metadata = path.metadata()?;
        if !metadata.is_file() || metadata.len() != 4 * shape.words() as u64 {
            return Err(foreign());
        }
        let memory = Self::new(File::options().read(true).write(true).open(path)?)?;
        let mut first = [0];
        memory.read(0, &mut first)?;
        if first == [MAGIC] { Ok(memory) } else { Err(foreign()) }
    }
}

#[cfg(unix)]
impl Memory {
    fn new(file: File) -> io::Result<Self> {
        Ok(Self(file))
    }

    pub fn read(&self, word: usize, words: &mut [u32]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.0, bytemuck::cast_slice_mut(words), 4 * word as u64)
    }

    pub fn write(&self, word: usize, words: &[u32]) -> io::Result<()> {
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        std::os::unix::fs::FileExt::write_all_at(&self.0, bytemuck::cast_slice(words), 4 * word as u64)
    }
}

#[cfg(not(unix))]
impl Memory {
    fn new(file: File) -> io::Result<Self> {
        crate::protocol::link::Mapped::new(&file).map(Self)
    }

    fn span(&self, word: usize, count: usize) -> io::Result<&[std::sync::atomic::AtomicU32]> {
        self.0.words().get(word..word + count).ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    pub fn read(&self, word: usize, words: &mut [u32]) -> io::Result<()> {
        let shared = self.span(word, words.len())?;
        words
            .iter_mut()
            .zip(shared)
            .for_each(|(word, shared)| *word = shared.load(std::sync::atomic::Ordering::Acquire));
        Ok(())
    }

    pub fn write(&self, word: usize, words: &[u32]) -> io::Result<()> {
        let shared = self.span(word, words.len())?;
        words.iter().zip(shared).for_each(|(&word, shared)| shared.store(word, std::sync::atomic::Ordering::Release));
        Ok(())
    }
}
