//! The one device: a client, and the thread that keeps the service in step.

use std::error::Error;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use nextroom_client::design::LENGTHS;
use nextroom_client::protocol::{Mapping, Space};
use nextroom_client::{Axes, Client, Event, Launch};

use crate::buffer::Buffers;
use crate::context::Context;

/// OpenAL has no frames, so changes are sent this often: less than one of the renderer's blocks.
const BEAT: Duration = Duration::from_millis(4);

pub struct Device {
    /// What the game knows it by, and likewise its context. Neither is an address, so a stale one is only an error.
    pub handle: usize,
    pub context: Option<(usize, Context)>,
    pub is_current: bool,
    pub client: Client,
    pub buffers: Buffers,
    /// The longest way that a curve may name, in the game's units.
    pub reach: f32,
    plays: u32,
    thread: Option<JoinHandle<()>>,
}

static DEVICE: Mutex<Option<Device>> = Mutex::new(None);

pub fn lock() -> MutexGuard<'static, Option<Device>> {
    DEVICE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// OpenAL's errors are bare numbers, so reasons go to standard error.
pub fn complain(why: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "nextroom-openal: {why}");
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn axes() -> Result<Axes, Box<dyn Error>> {
    let mut axes = match variable("NEXTROOM_UP") {
        Some(up) if up.eq_ignore_ascii_case("z") => Axes::QUAKE,
        Some(up) if !up.eq_ignore_ascii_case("y") => {
            return Err(format!("NEXTROOM_UP is {up:?}, but must be y or z").into());
        }
        _ => Axes::default(),
    };
    let unit = variable("NEXTROOM_UNIT").unwrap_or("1".into());
    let metres = unit.to_string_lossy().trim().parse();
    axes.metres_per_unit = metres.map_err(|_| format!("NEXTROOM_UNIT is {unit:?}, but must be a number of metres"))?;
    Mapping::new(&Space { axes, ..Space::default() }).map_err(|error| format!("NEXTROOM_UNIT: {error}"))?;
    Ok(axes)
}

impl Device {
    /// As the environment says.
    pub fn open(handle: usize) -> Result<Self, Box<dyn Error>> {
        let axes = axes()?;
        let options = variable("NEXTROOM_SETTINGS").into_iter().flat_map(|file| ["--settings".into(), file]).collect();
        let mut client = match variable("NEXTROOM_SOCKET") {
            Some(socket) => Client::connect(socket)?,
            None => Client::launch(&Launch { options, ..Launch::default() })?,
        };
        client.set_axes(axes);
        variable("NEXTROOM_SCENE").map(|scene| client.load_level(scene).wait()).transpose()?;
        let thread = std::thread::Builder::new().name("nextroom openal".into()).spawn(move || {
            while lock().as_mut().filter(|device| device.handle == handle).map(Self::beat).is_some() {
                std::thread::sleep(BEAT);
            }
        })?;
        // Half, so that rounding can't take it past the limit.
        let reach = 0.5 * LENGTHS.end() / axes.metres_per_unit as f32;
        let (context, is_current, buffers, plays) = Default::default();
        Ok(Self { handle, context, is_current, client, buffers, reach, plays, thread: Some(thread) })
    }

    fn beat(&mut self) {
        for event in self.client.events() {
            match (event, &mut self.context) {
                (Event::Playback(event), Some((_, context))) => context.hear(event),
                (Event::Refused(why), _) => complain(why),
                (Event::Lost(why), _) => complain(format_args!("the service is lost, and is being restored: {why}")),
                _ => {}
            }
        }
        self.buffers.send_new(&mut self.client);
        if let Some((_, context)) = self.context.as_mut().filter(|(_, context)| !context.suspended) {
            context.send(&mut self.plays, &mut self.buffers, &mut self.client);
        }
        self.client.commit();
    }

    /// Call it without the lock. The thread must end before the game can unload the library.
    pub fn close(mut self) {
        let _ = self.thread.take().map(JoinHandle::join);
        self.client.close().unwrap_or_else(complain);
    }
}
