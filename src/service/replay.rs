//! Renders a recorded run again: the same engine is given the same messages at the same frames of sound.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::engine::{Caller, Engine, Outcome, Remote, Response};
use super::record::{Entry, MAGIC, VERSIONS};
use crate::files;
use crate::output::{OutputError, WavWriter};
use crate::protocol::{self, LONGEST_MESSAGE, Question, playback};
use crate::render::{self, BLOCK, Layout};
use crate::simulation::Effort;
use crate::trace::Tracer;

/// Frames. A service notes the time four times a second, so a longer gap than this is damage.
const LONGEST_GAP: u64 = 60 * crate::units::SAMPLE_RATE as u64;

/// Why a recording can't be replayed.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// It can't be read, or is something else.
    #[error("{}: {cause}", path.display())]
    Recording {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The sound can't be written.
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// A file that `serve --record` wrote, being read.
pub struct Replay {
    path: PathBuf,
    file: BufReader<File>,
    /// Holds the recorded files, named by their numbers.
    folder: TempDir,
    /// Those that the next entry reads.
    reads: Vec<PathBuf>,
}

impl Replay {
    /// Checks its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        let path = path.as_ref();
        let open = || -> Outcome<Self> {
            let mut header = Vec::new();
            if !path.metadata()?.is_file() {
                return Err("it isn't an ordinary file".into());
            }
            let mut file = BufReader::new(File::open(path)?);
            (&mut file).take((MAGIC.len() + size_of_val(&VERSIONS)) as u64).read_to_end(&mut header)?;
            if header.strip_prefix(MAGIC).ok_or("it isn't a recording by `nextroom serve --record`")?
                != VERSIONS.as_flattened()
            {
                return Err("it was recorded by another version of Nextroom".into());
            }
            Ok(Self { path: path.into(), file, folder: tempfile::tempdir()?, reads: Vec::new() })
        };
        open().map_err(|cause| ReplayError::Recording { path: path.into(), cause })
    }

    /// Writes the run's sound to a WAV file, in its own layout or another, and says how many frames that has.
    /// `progress` is told the share that is done. A recording that is cut off or damaged plays as far as it is whole.
    pub fn render(
        mut self,
        output: &Path,
        tracer: Tracer,
        layout: Option<Layout>,
        mut progress: impl FnMut(f64),
    ) -> Result<u64, ReplayError> {
        let path = self.path.clone();
        let wrong = |cause| ReplayError::Recording { path: path.clone(), cause };
        let Some((_, Entry::Start(start))) = self.next().map_err(|cause| wrong(cause.into()))? else {
            return Err(wrong("it ends before its run begins".into()));
        };
        let (mut sound, scene) = files::replacing(std::mem::take(&mut self.reads), || start.read()).map_err(wrong)?;
        sound.layout = layout.unwrap_or(sound.layout);
        let mut wav = WavWriter::for_layout(output, sound.layout)?;
        let (mut simulation, scene, loader) = start.prepare(scene, tracer, None);
        simulation.set_effort(Effort { share: start.effort, ..Effort::default() }).map_err(|why| wrong(why.into()))?;
        let ((mixer, mut renderer), (remote, inbox)) = (render::new(&sound), Remote::new());
        let mut engine = Engine::new(simulation, scene, mixer, None, loader, remote).map_err(wrong)?;

        let length = self.file.get_ref().metadata().map_or(1, |about| about.len()) as f64;
        let (mut block, mut frames) = (vec![0.0; BLOCK * renderer.channels()], 0);
        let cut = |why: io::Error| tracing::warn!("{}: it is played up to where {why}", path.display());
        while let Some((frame, entry)) = self.next().map_err(cut).ok().flatten() {
            if frame > frames + LONGEST_GAP {
                cut(io::Error::other("its time jumps"));
                break;
            }
            while frames < frame {
                renderer.process(&mut block);
                wav.write(&block)?;
                frames += BLOCK as u64;
            }
            if let Err(why) = files::replacing(std::mem::take(&mut self.reads), || Self::perform(&mut engine, entry)) {
                tracing::warn!("{}: {why}", path.display());
            }
            inbox.try_iter().for_each(|call| call(&mut engine));
            progress(self.file.stream_position().unwrap_or_default() as f64 / length);
        }
        wav.finish()?;
        Ok(frames)
    }

    fn perform(engine: &mut Engine, entry: Entry) -> Outcome {
        match entry {
            Entry::Connect(game) => engine.connect(game, None),
            Entry::Disconnect(game) => engine.disconnect(game),
            Entry::Changes(caller, changes) => engine.make_changes(caller, changes),
            Entry::Load(caller, question) => load(engine, &caller, question)?,
            Entry::Reload(path, edited) => {
                let mut scene = engine.loader.read(&path)?;
                let level = std::mem::take(&mut scene.level);
                engine.take_scene(scene, level.design.clone(), edited.then_some(level))?;
            }
            Entry::Update => {
                // Then the sound doesn't depend on this machine's speed.
                engine.simulation.finish_editing();
                engine.update();
            }
            Entry::Admit => engine.admit(),
            Entry::Time | Entry::Start(_) | Entry::Piece(..) | Entry::Reads(_) => {}
        }
        Ok(())
    }

    /// The next entry for the engine, after unpacking the files that come before it.
    fn next(&mut self) -> io::Result<Option<(u64, Entry)>> {
        loop {
            let (mut header, mut body) = (Vec::new(), Vec::new());
            if (&mut self.file).take(4).read_to_end(&mut header)? == 0 {
                return Ok(None);
            }
            let length = header.try_into().map_or(usize::MAX, |header| u32::from_le_bytes(header) as usize);
            if length > LONGEST_MESSAGE || (&mut self.file).take(length as u64).read_to_end(&mut body)? < length {
                return Err(io::Error::other("it is cut off"));
            }
            let copy = |number: u32| self.folder.path().join(number.to_string());
            match protocol::decode(&body)? {
                (_, Entry::Piece(number, bytes)) => {
                    File::options().create(true).append(true).open(copy(number))?.write_all(&bytes)?
                }
                (_, Entry::Reads(numbers)) => self.reads = numbers.into_iter().map(copy).collect(),
                timed => return Ok(Some(timed)),
            }
        }
    }
}

fn load(engine: &mut Engine, caller: &Caller, question: Question) -> Outcome {
    // A recording comes from elsewhere, and mustn't have a file opened for writing by naming it as shared memory.
    if matches!(&question, Question::Playback(question) if !matches!(question, playback::Question::LoadClip { .. })) {
        return Err("what a game's mixer sent through shared memory isn't recorded".into());
    }
    engine.simulation.finish_editing();
    if let Response::Later(work) = engine.ask(caller, question)? {
        work()?(engine)?;
    }
    Ok(())
}
