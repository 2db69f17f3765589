//! Reads a level again when its files change, and takes in what is new while the sound goes on.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use super::engine::{Engine, Notice, Outcome, Remote};
use super::geometry::Loader;
use super::record::Entry;
use crate::protocol::{self, design::Event};
use crate::scene::{Level, Scene};

/// Between looks at the files. One that has changed is read when two looks agree, as it may be half written.
const LOOK: Duration = Duration::from_millis(100);
/// Between tries at a scene that can't be read, since its fault may be in a file that it has only just named.
const RETRY: Duration = Duration::from_secs(2);
/// Looking and trying again each take at most one part in this many of a thread's time, however large the level.
const THRIFT: u32 = 50;
/// File systems round the time of a change down by up to this.
const ROUNDING: Duration = Duration::from_secs(2);

/// A file's length and the time of its last change. None if it is missing.
type Stamp = Option<(u64, SystemTime)>;

fn stamps(files: &[PathBuf]) -> Vec<Stamp> {
    let stamp = |file: &PathBuf| file.metadata().and_then(|about| Ok((about.len(), about.modified()?))).ok();
    files.iter().map(stamp).collect()
}

/// Its thread ends when it is dropped, and whatever that has yet to hand over is then ignored.
pub struct Watcher(Arc<Sender<()>>);

/// The watcher's thread.
struct Watching {
    path: PathBuf,
    files: Vec<PathBuf>,
    /// As it was last read.
    level: Arc<Level>,
    loader: Loader,
    remote: Remote,
    watcher: Weak<Sender<()>>,
}

impl Watching {
    fn run(mut self, stop: &Receiver<()>, read_at: SystemTime) {
        let mut seen = stamps(&self.files);
        // They may have changed while the level was being analysed. Nobody is told unless they have.
        let recent = |&(_, changed): &(u64, SystemTime)| changed + ROUNDING > read_at;
        let (mut doubt, mut changed) = (seen.iter().flatten().any(recent), false);
        let (mut pause, mut retry) = (LOOK, None::<Instant>);
        while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let began = Instant::now();
            let now = stamps(&self.files);
            pause = LOOK.max(began.elapsed() * THRIFT);
            if now != seen {
                (seen, changed) = (now, true);
            } else if changed || doubt || retry.is_some_and(|retry| retry < began) {
                let files = self.files.clone();
                let read = self.read(std::mem::take(&mut changed) || retry.is_some());
                (doubt, retry) = (false, (!read).then(|| Instant::now() + RETRY.max(began.elapsed() * THRIFT)));
                if files != self.files {
                    let before = |file| files.iter().position(|old| old == file).map(|index| seen[index]);
                    seen = self
                        .files
                        .iter()
                        .zip(stamps(&self.files))
                        .map(|(file, now)| before(file).unwrap_or(now))
                        .collect();
                }
            }
        }
    }

    /// Hands the engine the scene, or what is wrong with it. Says whether it could be read.
    fn read(&mut self, is_news: bool) -> bool {
        let ((read, files), path) = (crate::files::noting(|| self.loader.read(&self.path)), self.path.clone());
        let read = read.map(|mut scene| {
            self.files = distinct(&scene.files);
            let level = Arc::new(std::mem::take(&mut scene.level));
            let old = std::mem::replace(&mut self.level, level.clone());
            let edited = !is_built_alike(&old, &level);
            let is_news = is_news || edited || old.design != level.design;
            (scene, level.design.clone(), edited.then(|| Level::clone(&level)), is_news)
        });
        let (watcher, was_read) = (self.watcher.clone(), read.is_ok());
        self.remote.call(move |engine| {
            if watcher.strong_count() > 0 {
                let taken = read.and_then(|(scene, design, level, is_news)| {
                    let event = Event::Reloaded { level: level.is_some() };
                    engine.record(files, || Entry::Reload(path, level.is_some()));
                    engine.take_scene(scene, design, level).map(|()| is_news.then_some(event))
                });
                taken.transpose().into_iter().for_each(|outcome| engine.report_reload(outcome));
            }
        });
        was_read
    }
}

fn distinct(files: &[PathBuf]) -> Vec<PathBuf> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(files.iter().cloned()))
}

/// Whether two levels differ in nothing but their design.
fn is_built_alike(a: &Level, b: &Level) -> bool {
    let Level { origin, triangles, material_of, materials, air, placed_cells, placed_portals, doors, .. } = a;
    (origin, triangles, material_of, materials, air) == (&b.origin, &b.triangles, &b.material_of, &b.materials, &b.air)
        && (placed_cells, placed_portals, doors.len()) == (&b.placed_cells, &b.placed_portals, b.doors.len())
        && doors.iter().zip(&*b.doors).all(|(a, b)| is_built_alike(a.shut(), b.shut()))
}

impl Engine {
    /// Starts to watch the files of the level that has just been loaded. A recording's don't change.
    pub(super) fn watch_files(&self) -> Option<Watcher> {
        let level = self.simulation.acoustics().level.clone();
        let (path, read_at) = (level.file.clone()?, self.scene.read_at.filter(|_| self.output.is_some())?);
        let (keep, stop) = mpsc::channel();
        let watcher = Watcher(keep.into());
        let watching = Watching {
            path,
            files: distinct(&self.scene.files),
            level,
            loader: self.loader.clone(),
            remote: self.remote.clone(),
            watcher: Arc::downgrade(&watcher.0),
        };
        let thread = std::thread::Builder::new().name("nextroom reloader".into());
        let started = thread.spawn(move || watching.run(&stop, read_at));
        started.inspect_err(|why| tracing::warn!("the level won't be reloaded: {why}")).is_ok().then_some(watcher)
    }

    /// The game's parts, doors and designs stay. `level` is None if only the design or the script has changed.
    pub(super) fn take_scene(
        &mut self,
        scene: Scene,
        design: Arc<crate::scene::Design>,
        level: Option<Level>,
    ) -> Outcome {
        if let Some(level) = level {
            self.geometry.check_room_for(scene.doors.len())?;
            self.simulation.replace_level(level, &scene.doors)?;
            self.rehang_doors(&scene.doors)?;
        }
        self.simulation.set_scene_design(design);
        self.scene = scene;
        self.notify(Notice::SceneReloaded);
        self.pace.step();
        Ok(())
    }

    fn report_reload(&mut self, outcome: Outcome<Event>) {
        let error = outcome.as_ref().err().map(ToString::to_string);
        let event = match (outcome, std::mem::replace(&mut self.design.scene_error, error)) {
            (Ok(event), _) => {
                let name = self.scene.files.last().map_or(Path::new("the level"), PathBuf::as_path);
                tracing::info!("reloaded {}", name.display());
                event
            }
            (Err(error), Some(told)) if error.to_string() == told => return,
            (Err(error), _) => {
                tracing::error!("{error}; the scene plays on as it was");
                Event::ReloadFailed(error.to_string())
            }
        };
        self.games.ids().for_each(|game| self.games.send(game, protocol::Event::Design(event.clone())));
    }
}
