//! The calls on devices and contexts. There is one of each at a time, and no capture.

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::Relaxed};

use nextroom_client::units::SAMPLE_RATE;

use crate::context::{Context, MOST_SOURCES};
use crate::device::{Device, complain, lock};
use crate::names::*;
use crate::{Outcome, ensure};

/// An `ALCdevice *` or an `ALCcontext *`.
pub type Handle = usize;

const NAME: &CStr = c"Nextroom";
/// As a list of names, which ends with an empty one.
const NAMES: &[u8] = b"Nextroom\0\0";
/// An empty list of names.
static NO_NAMES: [c_char; 2] = [0; 2];
const EXTENSION: &CStr = c"ALC_ENUMERATION_EXT";
/// Times a second that the service updates, about.
const REFRESH: i32 = 60;

static ERROR: AtomicI32 = AtomicI32::new(ALC_NO_ERROR);

fn fresh() -> Handle {
    static MADE: AtomicUsize = AtomicUsize::new(1);
    MADE.fetch_add(1, Relaxed) << 4
}

/// The body of a call. After an error it gives zero or NULL.
fn guard<T: Default>(call: impl FnOnce() -> Outcome<T>) -> T {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(ALC_INVALID_VALUE)).unwrap_or_else(|error| {
        ERROR.store(error, Relaxed);
        T::default()
    })
}

fn on_device<T>(handle: Handle, call: impl FnOnce(&mut Device) -> Outcome<T>) -> Outcome<T> {
    call(lock().as_mut().filter(|device| device.handle == handle).ok_or(ALC_INVALID_DEVICE)?)
}

fn on_context<T: Default>(handle: Handle, call: impl FnOnce(&mut Device) -> T) -> T {
    let owns = |device: &&mut Device| device.context.as_ref().is_some_and(|(own, _)| *own == handle);
    guard(|| lock().as_mut().filter(owns).map(call).ok_or(ALC_INVALID_CONTEXT))
}

/// What isn't UTF-8 names nothing here.
pub(crate) unsafe fn text<'a>(text: *const c_char) -> Option<&'a str> {
    // SAFETY: text that isn't NULL ends with a zero.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default())
}

/// Any name gives the one device, since a game may have saved another library's.
#[unsafe(no_mangle)]
pub extern "C" fn alcOpenDevice(_name: *const c_char) -> Handle {
    guard(|| {
        let mut device = lock();
        let opened = if device.is_some() { Err("the device is open already".into()) } else { Device::open(fresh()) };
        Ok(device.insert(opened.map_err(complain).map_err(|()| ALC_INVALID_VALUE)?).handle)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn alcCloseDevice(device: Handle) -> bool {
    guard(|| {
        let open = lock().take_if(|open| open.handle == device);
        open.map(Device::close).ok_or(ALC_INVALID_DEVICE).map(|()| true)
    })
}

/// Attributes are hints, and none changes anything here.
#[unsafe(no_mangle)]
pub extern "C" fn alcCreateContext(device: Handle, _attributes: *const i32) -> Handle {
    guard(|| {
        on_device(device, |device| {
            ensure(device.context.is_none(), ALC_INVALID_VALUE)?;
            Ok(device.context.insert((fresh(), Context::new(device.reach))).0)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn alcMakeContextCurrent(context: Handle) -> bool {
    if context == 0 {
        lock().iter_mut().for_each(|device| device.is_current = false);
        return true;
    }
    on_context(context, |device| {
        device.is_current = true;
        true
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn alcProcessContext(context: Handle) {
    on_context(context, |device| device.context.iter_mut().for_each(|(_, context)| context.suspended = false));
}

#[unsafe(no_mangle)]
pub extern "C" fn alcSuspendContext(context: Handle) {
    on_context(context, |device| device.context.iter_mut().for_each(|(_, context)| context.suspended = true));
}

#[unsafe(no_mangle)]
pub extern "C" fn alcDestroyContext(context: Handle) {
    on_context(context, |device| {
        device.is_current = false;
        device.context.take().into_iter().for_each(|(_, context)| context.end(&mut device.client));
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn alcGetCurrentContext() -> Handle {
    lock().as_ref().filter(|device| device.is_current).and_then(|device| device.context.as_ref()).map_or(0, |own| own.0)
}

#[unsafe(no_mangle)]
pub extern "C" fn alcGetContextsDevice(context: Handle) -> Handle {
    on_context(context, |device| device.handle)
}

#[unsafe(no_mangle)]
pub extern "C" fn alcGetError(_device: Handle) -> i32 {
    ERROR.swap(ALC_NO_ERROR, Relaxed)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alcIsExtensionPresent(_device: Handle, name: *const c_char) -> bool {
    // SAFETY: the specification's rule for pointers.
    guard(|| Ok(unsafe { text(name) }.ok_or(ALC_INVALID_VALUE)?.as_bytes().eq_ignore_ascii_case(EXTENSION.to_bytes())))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alcGetProcAddress(_device: Handle, name: *const c_char) -> *const c_void {
    // SAFETY: the specification's rule for pointers.
    guard(|| Ok(call(unsafe { text(name) }.ok_or(ALC_INVALID_VALUE)?).unwrap_or_default()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alcGetEnumValue(_device: Handle, name: *const c_char) -> i32 {
    // SAFETY: the specification's rule for pointers.
    guard(|| Ok(constant(unsafe { text(name) }.ok_or(ALC_INVALID_VALUE)?).unwrap_or_default()))
}

#[unsafe(no_mangle)]
pub extern "C" fn alcGetString(device: Handle, property: i32) -> *const c_char {
    guard(|| {
        Ok(match property {
            ALC_DEVICE_SPECIFIER if device == 0 => NAMES.as_ptr().cast(),
            ALC_DEVICE_SPECIFIER | ALC_DEFAULT_DEVICE_SPECIFIER => NAME.as_ptr(),
            ALC_CAPTURE_DEVICE_SPECIFIER | ALC_CAPTURE_DEFAULT_DEVICE_SPECIFIER => NO_NAMES.as_ptr(),
            ALC_EXTENSIONS => EXTENSION.as_ptr(),
            ALC_NO_ERROR => c"No Error".as_ptr(),
            ALC_INVALID_DEVICE => c"Invalid Device".as_ptr(),
            ALC_INVALID_CONTEXT => c"Invalid Context".as_ptr(),
            ALC_INVALID_ENUM => c"Invalid Enum".as_ptr(),
            ALC_INVALID_VALUE => c"Invalid Value".as_ptr(),
            ALC_OUT_OF_MEMORY => c"Out of Memory".as_ptr(),
            _ => return Err(ALC_INVALID_ENUM),
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alcGetIntegerv(device: Handle, property: i32, room: i32, out: *mut i32) {
    /// The service plays this many with no propagation, as stereo is.
    const STEREO: i32 = 64;
    let attributes = [
        [ALC_FREQUENCY, SAMPLE_RATE as i32],
        [ALC_REFRESH, REFRESH],
        [ALC_SYNC, ALC_FALSE],
        [ALC_MONO_SOURCES, MOST_SOURCES as i32 - STEREO],
        [ALC_STEREO_SOURCES, STEREO],
    ];
    guard(|| {
        let all = [attributes.as_flattened(), &[0]].concat();
        let values = match property {
            ALC_MAJOR_VERSION | ALC_MINOR_VERSION => vec![1],
            _ if on_device(device, |_| Ok(())).is_err() || property == ALC_CAPTURE_SAMPLES => {
                return Err(ALC_INVALID_DEVICE);
            }
            ALC_ATTRIBUTES_SIZE => vec![all.len() as i32],
            ALC_ALL_ATTRIBUTES => all,
            _ => vec![attributes.iter().find(|pair| pair[0] == property).ok_or(ALC_INVALID_ENUM)?[1]],
        };
        ensure(!out.is_null() && room >= values.len() as i32, ALC_INVALID_VALUE)?;
        // SAFETY: the game says that there is room.
        unsafe { out.copy_from(values.as_ptr(), values.len()) };
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn alcCaptureOpenDevice(_name: *const c_char, _rate: u32, _format: i32, _frames: i32) -> Handle {
    guard(|| Err(ALC_INVALID_VALUE))
}

#[unsafe(no_mangle)]
pub extern "C" fn alcCaptureCloseDevice(_device: Handle) -> bool {
    guard(|| Err(ALC_INVALID_DEVICE))
}

#[unsafe(no_mangle)]
pub extern "C" fn alcCaptureStart(device: Handle) {
    alcCaptureCloseDevice(device);
}

#[unsafe(no_mangle)]
pub extern "C" fn alcCaptureStop(device: Handle) {
    alcCaptureCloseDevice(device);
}

#[unsafe(no_mangle)]
pub extern "C" fn alcCaptureSamples(device: Handle, _out: *mut c_void, _frames: i32) {
    alcCaptureCloseDevice(device);
}
