//! The calls on the current context.

use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nextroom_client::Client;

use crate::alc::text;
use crate::buffer::Buffers;
use crate::context::Context;
use crate::device::lock;
use crate::names::*;
use crate::source::{Source, count_of};
use crate::{Outcome, ensure};

/// The most buffers that one call makes.
const MOST_AT_ONCE: usize = 1 << 16;

struct Current<'a> {
    context: &'a mut Context,
    buffers: &'a mut Buffers,
    client: &'a mut Client,
}

/// The body of a call. With no current context, or after an error, it gives zero or NULL.
fn with<T: Default>(call: impl FnOnce(Current) -> Outcome<T>) -> T {
    let mut device = lock();
    let Some(device) = device.as_mut().filter(|device| device.is_current) else { return T::default() };
    let Some((_, context)) = &mut device.context else { return T::default() };
    let current = Current { context, buffers: &mut device.buffers, client: &mut device.client };
    catch_unwind(AssertUnwindSafe(|| call(current))).unwrap_or(Err(AL_INVALID_OPERATION)).unwrap_or_else(|error| {
        if context.error == AL_NO_ERROR {
            context.error = error;
        }
        T::default()
    })
}

fn checked<T>(first: *const T, count: i32) -> Outcome<usize> {
    ensure(count == 0 || count > 0 && !first.is_null(), AL_INVALID_VALUE).map(|()| count as usize)
}

unsafe fn list<'a, T>(first: *const T, count: i32) -> Outcome<&'a [T]> {
    // SAFETY: it isn't NULL, and the specification promises the rest.
    checked(first, count)
        .map(|count| if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } })
}

/// Writes `count` names, if there is somewhere to write them.
unsafe fn give_names(first: *mut u32, count: i32, names: impl FnOnce(usize) -> Outcome<Vec<u32>>) -> Outcome {
    let names = names(checked(first, count)?)?;
    // SAFETY: it isn't NULL unless there are none, and the specification promises room.
    (0..).zip(names).for_each(|(index, name)| unsafe { first.add(index).write(name) });
    Ok(())
}

/// What has properties.
#[derive(Clone, Copy)]
enum Object {
    Listener,
    Source(u32),
    Buffer(u32),
}

/// All properties are kept as doubles, which hold any `ALint` or `ALfloat`.
trait Number: Copy + Into<f64> {
    fn of(value: f64) -> Self;
}

impl Number for f32 {
    fn of(value: f64) -> Self {
        value as Self
    }
}

impl Number for i32 {
    fn of(value: f64) -> Self {
        value as Self
    }
}

impl Object {
    fn set<N: Number>(self, property: i32, values: Outcome<&[N]>) {
        with(|Current { context, buffers, .. }| {
            let values = || {
                ensure(values?.len() == count_of(property), AL_INVALID_ENUM)?;
                Outcome::Ok(values?.iter().map(|&value| value.into()).collect::<Vec<_>>())
            };
            match self {
                Self::Listener => context.set_listener(property, &values()?),
                Self::Source(name) => context.source(name)?.set(property, &values()?, buffers),
                // A buffer has none that can be set.
                Self::Buffer(name) => buffers.property(name, AL_SIZE).and(Err(AL_INVALID_ENUM)),
            }
        });
    }

    /// `out` has a pointer for each number.
    unsafe fn get<N: Number>(self, property: i32, out: &[*mut N]) {
        with(|Current { context, buffers, .. }| {
            let values = match self {
                Self::Listener => context.listener(property),
                Self::Source(name) => context.source(name)?.get(property),
                Self::Buffer(name) => buffers.property(name, property),
            }?;
            ensure(values.len() == out.len(), AL_INVALID_ENUM)?;
            ensure(!out.iter().any(|out| out.is_null()), AL_INVALID_VALUE)?;
            // SAFETY: none is NULL, and the specification promises the rest.
            out.iter().zip(values).for_each(|(out, value)| unsafe { out.write(N::of(value)) });
            Ok(())
        });
    }
}

/// An object's six calls for one type of number: to set and to get one, three, or as many as the property has.
macro_rules! properties {
    ($object:ident $(($name:ident))?, $number:ty: $set:ident $set3:ident $setv:ident $get:ident $get3:ident $getv:ident) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $set($($name: u32,)? property: i32, value: $number) {
            Object::$object$(($name))?.set(property, Ok(&[value]));
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $set3($($name: u32,)? property: i32, x: $number, y: $number, z: $number) {
            Object::$object$(($name))?.set(property, Ok(&[x, y, z]));
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $setv($($name: u32,)? property: i32, values: *const $number) {
            // SAFETY: the specification's rule for pointers.
            Object::$object$(($name))?.set(property, unsafe { list(values, count_of(property) as i32) });
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get($($name: u32,)? property: i32, value: *mut $number) {
            // SAFETY: the specification's rule for pointers.
            unsafe { Object::$object$(($name))?.get(property, &[value]) }
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get3($($name: u32,)? property: i32, x: *mut $number, y: *mut $number, z: *mut $number) {
            // SAFETY: the specification's rule for pointers.
            unsafe { Object::$object$(($name))?.get(property, &[x, y, z]) }
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $getv($($name: u32,)? property: i32, values: *mut $number) {
            let out: Vec<_> = (0..count_of(property)).map(|index| values.wrapping_add(index)).collect();
            // SAFETY: the specification's rule for pointers.
            unsafe { Object::$object$(($name))?.get(property, &out) }
        }
    };
}

properties!(Listener, f32: alListenerf alListener3f alListenerfv alGetListenerf alGetListener3f alGetListenerfv);
properties!(Listener, i32: alListeneri alListener3i alListeneriv alGetListeneri alGetListener3i alGetListeneriv);
properties!(Source(name), f32: alSourcef alSource3f alSourcefv alGetSourcef alGetSource3f alGetSourcefv);
properties!(Source(name), i32: alSourcei alSource3i alSourceiv alGetSourcei alGetSource3i alGetSourceiv);
properties!(Buffer(name), f32: alBufferf alBuffer3f alBufferfv alGetBufferf alGetBuffer3f alGetBufferfv);
properties!(Buffer(name), i32: alBufferi alBuffer3i alBufferiv alGetBufferi alGetBuffer3i alGetBufferiv);

/// The two calls that read the context's state as one type.
macro_rules! state {
    ($get:ident $getv:ident, $type:ty, $convert:expr) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $get(property: i32) -> $type {
            with(|current| current.context.state(property).map($convert))
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $getv(property: i32, out: *mut $type) {
            with(|current| {
                let value = checked(out, 1).and(current.context.state(property)).map($convert)?;
                // SAFETY: it isn't NULL, and the specification promises the rest.
                unsafe { out.write(value) };
                Ok(())
            });
        }
    };
}

state!(alGetBoolean alGetBooleanv, bool, |value| value != 0.0);
state!(alGetInteger alGetIntegerv, i32, i32::of);
state!(alGetFloat alGetFloatv, f32, f32::of);
state!(alGetDouble alGetDoublev, f64, f64::from);

/// The two calls that change the state of one source, or of several together.
macro_rules! transition {
    ($one:ident $many:ident, $act:path) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $one(name: u32) {
            with(|current| current.context.each(&[name], $act));
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $many(count: i32, names: *const u32) {
            // SAFETY: the specification's rule for pointers.
            with(|current| current.context.each(unsafe { list(names, count) }?, $act));
        }
    };
}

transition!(alSourcePlay alSourcePlayv, Source::play);
transition!(alSourcePause alSourcePausev, Source::pause);
transition!(alSourceStop alSourceStopv, Source::stop);
transition!(alSourceRewind alSourceRewindv, Source::rewind);

#[unsafe(no_mangle)]
pub extern "C" fn alDopplerFactor(factor: f32) {
    with(|current| current.context.set_state(AL_DOPPLER_FACTOR, factor.into()));
}

#[unsafe(no_mangle)]
pub extern "C" fn alDopplerVelocity(factor: f32) {
    with(|current| current.context.set_state(AL_DOPPLER_VELOCITY, factor.into()));
}

#[unsafe(no_mangle)]
pub extern "C" fn alSpeedOfSound(speed: f32) {
    with(|current| current.context.set_state(AL_SPEED_OF_SOUND, speed.into()));
}

#[unsafe(no_mangle)]
pub extern "C" fn alDistanceModel(model: i32) {
    with(|current| current.context.set_state(AL_DISTANCE_MODEL, model.into()));
}

/// Version 1.1 has no capabilities.
#[unsafe(no_mangle)]
pub extern "C" fn alIsEnabled(_capability: i32) -> bool {
    with(|_| Err(AL_INVALID_ENUM))
}

#[unsafe(no_mangle)]
pub extern "C" fn alEnable(capability: i32) {
    alIsEnabled(capability);
}

#[unsafe(no_mangle)]
pub extern "C" fn alDisable(capability: i32) {
    alIsEnabled(capability);
}

#[unsafe(no_mangle)]
pub extern "C" fn alGetError() -> i32 {
    with(|current| Ok(Some(std::mem::take(&mut current.context.error)))).unwrap_or(AL_INVALID_OPERATION)
}

#[unsafe(no_mangle)]
pub extern "C" fn alGetString(property: i32) -> *const c_char {
    match property {
        AL_VENDOR | AL_RENDERER => c"Nextroom".as_ptr(),
        AL_VERSION => c"1.1".as_ptr(),
        AL_EXTENSIONS => c"".as_ptr(),
        AL_NO_ERROR => c"No Error".as_ptr(),
        AL_INVALID_NAME => c"Invalid Name".as_ptr(),
        AL_INVALID_ENUM => c"Invalid Enum".as_ptr(),
        AL_INVALID_VALUE => c"Invalid Value".as_ptr(),
        AL_INVALID_OPERATION => c"Invalid Operation".as_ptr(),
        AL_OUT_OF_MEMORY => c"Out of Memory".as_ptr(),
        _ => with(|_| Err(AL_INVALID_ENUM)),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn alIsExtensionPresent(name: *const c_char) -> bool {
    with(|_| checked(name, 1).map(|_| false))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alGetProcAddress(name: *const c_char) -> *const c_void {
    // SAFETY: the specification's rule for pointers.
    unsafe { text(name) }.and_then(call).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alGetEnumValue(name: *const c_char) -> i32 {
    // SAFETY: the specification's rule for pointers.
    unsafe { text(name) }.and_then(constant).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alGenSources(count: i32, names: *mut u32) {
    // SAFETY: the specification's rule for pointers.
    with(|current| unsafe { give_names(names, count, |count| current.context.make_sources(count)) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alDeleteSources(count: i32, names: *const u32) {
    // SAFETY: the specification's rule for pointers.
    with(|current| current.context.delete_sources(unsafe { list(names, count) }?));
}

#[unsafe(no_mangle)]
pub extern "C" fn alIsSource(name: u32) -> bool {
    with(|current| Ok(current.context.source(name).is_ok()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alSourceQueueBuffers(source: u32, count: i32, names: *const u32) {
    with(|Current { context, buffers, .. }| {
        // SAFETY: the specification's rule for pointers.
        let names = unsafe { list(names, count) }?;
        context.source(source)?.enqueue(names.iter().map(|&name| buffers.for_queue(name)).collect::<Outcome<_>>()?)
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alSourceUnqueueBuffers(source: u32, count: i32, names: *mut u32) {
    // SAFETY: the specification's rule for pointers.
    with(|current| unsafe { give_names(names, count, |count| current.context.source(source)?.dequeue(count)) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alGenBuffers(count: i32, names: *mut u32) {
    with(|current| {
        let make = |count| {
            ensure(count <= MOST_AT_ONCE, AL_OUT_OF_MEMORY)
                .map(|()| (0..count).map(|_| current.buffers.make()).collect())
        };
        // SAFETY: the specification's rule for pointers.
        unsafe { give_names(names, count, make) }
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alDeleteBuffers(count: i32, names: *const u32) {
    // SAFETY: the specification's rule for pointers.
    with(|current| current.buffers.delete(unsafe { list(names, count) }?, current.client));
}

#[unsafe(no_mangle)]
pub extern "C" fn alIsBuffer(name: u32) -> bool {
    with(|current| Ok(current.buffers.get(name).is_ok()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn alBufferData(name: u32, format: i32, data: *const c_void, bytes: i32, rate: i32) {
    // SAFETY: the specification's rule for pointers.
    with(|current| current.buffers.fill(name, format, unsafe { list(data.cast(), bytes) }?, rate));
}
