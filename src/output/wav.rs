//! Writes 32-bit float WAV files, whole or not at all.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::OutputError;
use super::speakers::channel_mask;
use crate::render::Layout;
use crate::save::beside;
use crate::units::SAMPLE_RATE;

/// A frame's size in bytes must fit 16 bits.
const MAX_CHANNELS: usize = u16::MAX as usize / 4;
/// The file's size must fit 32 bits, header included.
const MAX_SAMPLES: u64 = (u32::MAX as u64 - 68) / 4;
/// Where the header has its channel mask. hound always names the first so many speakers, so ours is put in after.
const MASK_OFFSET: u64 = 40;

/// Writes to a temporary file beside the destination, which takes its place on [`Self::finish`]. Until then, and after
/// any error, a file that was there stays as it was.
pub struct WavWriter {
    // Dropped before the file is deleted, as Windows needs.
    writer: hound::WavWriter<BufWriter<File>>,
    /// The same file, to sync.
    file: File,
    /// None once it has been put in its place.
    temporary: Option<NamedTempFile>,
    path: PathBuf,
    /// The path with its links followed, so that they stay links.
    destination: PathBuf,
    channels: usize,
    mask: u32,
    samples: u64,
    /// Whether a write failed part way.
    broken: bool,
}

fn failed(path: &Path, cause: impl Display) -> OutputError {
    OutputError::File { path: path.into(), cause: cause.to_string() }
}

impl WavWriter {
    /// A file at [`SAMPLE_RATE`] whose channels belong to no speakers.
    pub fn create(path: impl AsRef<Path>, channels: usize) -> Result<Self, OutputError> {
        let path = path.as_ref();
        if !(1..=MAX_CHANNELS).contains(&channels) {
            return Err(failed(path, format!("a WAV file has from 1 to {MAX_CHANNELS} channels, not {channels}")));
        }
        let destination = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|e| failed(path, e))?;
        let temporary = beside(&destination).map_err(|error| failed(path, error))?;
        let handle = || temporary.as_file().try_clone().map_err(|error| failed(path, error));
        let format = hound::WavSpec {
            channels: channels as u16,
            sample_rate: SAMPLE_RATE,
            bits_per_sample: 32,
            sample_format: hound::SampleFormat::Float,
        };
        let writer = hound::WavWriter::new(BufWriter::with_capacity(1 << 16, handle()?), format);
        let writer = writer.map_err(|error| failed(path, error))?;
        Ok(Self {
            writer,
            file: handle()?,
            temporary: Some(temporary),
            path: path.into(),
            destination,
            channels,
            mask: 0,
            samples: 0,
            broken: false,
        })
    }

    /// A file that tells players which speaker each channel is for.
    pub fn for_layout(path: impl AsRef<Path>, layout: Layout) -> Result<Self, OutputError> {
        Ok(Self { mask: channel_mask(layout), ..Self::create(path, layout.channels())? })
    }

    /// Fails if this many more frames won't fit. Ask before a long render.
    pub fn check_room(&self, frames: u64) -> Result<(), OutputError> {
        if frames <= (MAX_SAMPLES - self.samples) / self.channels as u64 {
            return Ok(());
        }
        let seconds = MAX_SAMPLES / self.channels as u64 / u64::from(SAMPLE_RATE);
        Err(OutputError::TooLong { path: self.path.clone(), seconds })
    }

    /// Adds interleaved samples. If they won't fit, none is added, and the file can still be finished.
    pub fn write(&mut self, samples: &[f32]) -> Result<(), OutputError> {
        self.check_room(samples.len().div_ceil(self.channels) as u64)?;
        self.samples += samples.len() as u64;
        let written = samples.iter().try_for_each(|&sample| self.writer.write_sample(sample));
        self.broken |= written.is_err();
        written.map_err(|error| failed(&self.path, error))
    }

    /// Makes all that has been written a whole file, in its place, in case the process is killed. Writing may go on.
    pub fn checkpoint(&mut self) -> Result<(), OutputError> {
        if self.broken {
            return Err(failed(&self.path, "a write failed"));
        }
        self.writer.flush().map_err(|error| failed(&self.path, error))?;
        let Some(mut temporary) = self.temporary.take() else { return Ok(()) };
        let place = || {
            temporary.seek(SeekFrom::Start(MASK_OFFSET))?;
            temporary.write_all(&self.mask.to_le_bytes())?;
            // The writer shares this position.
            temporary.seek(SeekFrom::End(0))?;
            temporary.as_file().sync_all()?;
            temporary.persist(&self.destination).map(drop).map_err(|error| error.error)
        };
        place().map_err(|error| failed(&self.path, error))
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<(), OutputError> {
        self.checkpoint()?;
        self.file.sync_all().map_err(|error| failed(&self.path, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hundreds_of_channels_come_back_exactly_in_an_ordinary_file() {
        let folder = tempfile::tempdir().unwrap();
        let (path, ordinary) = (folder.path().join("out.wav"), folder.path().join("ordinary"));
        let samples: Vec<f32> = (0..4200).map(|i| i as f32 / 1000.0 - 2.0).collect();
        let mut writer = WavWriter::create(&path, 420).unwrap();
        writer.write(&samples[..840]).unwrap();
        writer.checkpoint().unwrap();
        assert_eq!(hound::WavReader::open(&path).unwrap().duration(), 2);
        writer.write(&samples[840..]).unwrap();
        writer.finish().unwrap();
        let mut reader = hound::WavReader::open(&path).unwrap();
        assert_eq!((reader.spec().channels, reader.spec().sample_rate), (420, 48_000));
        assert_eq!(reader.samples::<f32>().collect::<Result<Vec<_>, _>>().unwrap(), samples);
        File::create(&ordinary).unwrap();
        assert_eq!(path.metadata().unwrap().permissions(), ordinary.metadata().unwrap().permissions());

        WavWriter::for_layout(&path, Layout::Quad).unwrap().finish().unwrap();
        assert_eq!(std::fs::read(&path).unwrap()[38..46], [32, 0, 0x33, 0, 0, 0, 3, 0]);
    }

    #[test]
    fn a_failure_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.wav");
        std::fs::write(&path, "old").unwrap();
        let mut writer = WavWriter::create(&path, 2).unwrap();
        assert!(matches!(writer.check_room(1 << 29), Err(OutputError::TooLong { seconds: 11_184, .. })));
        writer.write(&[0.5; 3]).unwrap();
        assert!(writer.finish().is_err(), "half a frame was accepted");
        drop(WavWriter::create(&path, 1).unwrap());
        assert!(WavWriter::create(&path, 0).is_err() && WavWriter::create(folder.path(), 1).is_err());
        assert!(WavWriter::create(folder.path().join("missing/out.wav"), 1).is_err());
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
