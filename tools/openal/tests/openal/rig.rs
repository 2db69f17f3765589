//! A service with the library on it, and safe forms of the calls that take pointers.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nextroom_client::{Client, Launch, Status};
use nextroom_openal::{al::*, alc::*, names::*};

/// The workspace's `nextroom`, which is another package's to build.
pub fn service() -> PathBuf {
    let beside = Path::new(env!("CARGO_BIN_EXE_nextroom-openarena")).with_file_name("nextroom");
    let program = std::env::var_os("NEXTROOM").map_or(beside, PathBuf::from);
    assert!(program.is_file(), "there is no {}; run `cargo build --release` first", program.display());
    program
}

/// Tries until something holds. The limit only keeps a failure from hanging.
#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    assert!(
        (0..12_000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(5)), false).1),
        "it never happened"
    );
}

/// The library has one device, which reads the process's environment.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Rig {
    pub device: Handle,
    pub context: Handle,
    service: Option<Client>,
    folder: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Rig {
    /// With a scene file's text, or in open air.
    pub fn new(layout: &str, up: &str, unit: &str, scene: Option<&str>) -> Self {
        let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
        let mut options: Vec<_> =
            ["--output=null", "--backend=cpu", "--layout", layout, "--wav"].map(Into::into).into();
        options.push(folder.path().join("heard.wav").into());
        let service = Client::launch(&Launch { program: service(), options, ..Launch::default() }).unwrap();
        let file = scene.map_or(PathBuf::new(), |text| {
            std::fs::write(folder.path().join("scene.toml"), text).unwrap();
            folder.path().join("scene.toml")
        });
        let variables =
            [("SOCKET", service.socket().unwrap()), ("SCENE", &file), ("UP", up.as_ref()), ("UNIT", unit.as_ref())];
        for (name, value) in variables {
            // SAFETY: every test here takes its turn, so no other thread reads the environment.
            unsafe { std::env::set_var(format!("NEXTROOM_{name}"), value) };
        }
        let device = alcOpenDevice(std::ptr::null());
        let context = alcCreateContext(device, std::ptr::null());
        assert!(alcMakeContextCurrent(context) && context != 0);
        Self { device, context, service: Some(service), folder, _turn }
    }

    pub fn plain() -> Self {
        Self::new("omni", "", "", None)
    }

    pub fn status(&mut self) -> Status {
        self.service.as_mut().unwrap().status().wait().unwrap()
    }

    /// By the service's clock.
    pub fn wait(&mut self, seconds: f64) {
        let end = self.status().frames + (seconds * 48_000.0) as u64;
        until(|| self.status().frames > end);
    }

    /// All that was played, interleaved.
    pub fn heard(mut self) -> Vec<f32> {
        assert_eq!((alGetError(), self.status().refused), (AL_NO_ERROR, 0));
        assert!(alcCloseDevice(self.device));
        self.service.take().unwrap().close().unwrap();
        hound::WavReader::open(self.folder.path().join("heard.wav")).unwrap().samples().map(Result::unwrap).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        alcCloseDevice(self.device);
        alcGetError(0);
    }
}

pub fn source() -> u32 {
    let mut name = 0;
    // SAFETY: there is room for one.
    unsafe { alGenSources(1, &mut name) };
    name
}

pub fn fill<T: bytemuck::Pod>(buffer: u32, format: i32, samples: &[T], rate: i32) {
    // SAFETY: the size is the slice's.
    unsafe { alBufferData(buffer, format, samples.as_ptr().cast(), size_of_val(samples) as i32, rate) };
}

pub fn buffer<T: bytemuck::Pod>(format: i32, samples: &[T], rate: i32) -> u32 {
    let mut name = 0;
    // SAFETY: there is room for one.
    unsafe { alGenBuffers(1, &mut name) };
    fill(name, format, samples, rate);
    name
}

pub fn source_of(buffer: u32) -> u32 {
    let source = source();
    alSourcei(source, AL_BUFFER, buffer as i32);
    source
}

pub fn get(source: u32, property: i32) -> i32 {
    let mut value = -1;
    // SAFETY: there is room for one.
    unsafe { alGetSourcei(source, property, &mut value) };
    value
}

pub fn queue(source: u32, buffers: &[u32]) {
    // SAFETY: the count is the slice's.
    unsafe { alSourceQueueBuffers(source, buffers.len() as i32, buffers.as_ptr()) };
}

pub fn unqueue(source: u32, count: i32) -> Vec<u32> {
    let mut names = vec![0; count as usize];
    // SAFETY: the count is the list's.
    unsafe { alSourceUnqueueBuffers(source, count, names.as_mut_ptr()) };
    names
}

pub fn delete_buffers(names: &[u32]) {
    // SAFETY: the count is the slice's.
    unsafe { alDeleteBuffers(names.len() as i32, names.as_ptr()) };
}

pub fn play_out(source: u32) {
    alSourcePlay(source);
    until(|| get(source, AL_SOURCE_STATE) == AL_STOPPED);
}
