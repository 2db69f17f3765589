//! States and errors, as the specification has them.
#![expect(clippy::unit_arg, reason = "`fails` takes the call, so that each reads on one line with its error")]

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use nextroom_openal::{al::*, alc::*, names::*};

use crate::rig::*;

#[track_caller]
fn fails((): (), error: i32) {
    assert_eq!((alGetError(), alGetError()), (error, AL_NO_ERROR));
}

#[test]
fn a_source_goes_through_its_four_states_and_keeps_its_place_while_paused() {
    let mut rig = Rig::plain();
    let source = source_of(buffer(AL_FORMAT_MONO16, &[0i16; 800_000], 8000));
    let after = |call: extern "C" fn(u32)| (call(source), get(source, AL_SOURCE_STATE)).1;
    assert_eq!([alSourceStop, alSourcePause, alSourceRewind].map(after), [AL_INITIAL; 3]);
    alSourcef(source, AL_SEC_OFFSET, 50.0);
    assert_eq!((after(alSourcePlay), get(source, AL_BYTE_OFFSET)), (AL_PLAYING, 800_000));
    until(|| get(source, AL_SAMPLE_OFFSET) > 400_400);
    assert_eq!(after(alSourcePause), AL_PAUSED);
    rig.wait(0.3);
    let place = get(source, AL_SAMPLE_OFFSET);
    rig.wait(0.1);
    assert_eq!((after(alSourcePlay), get(source, AL_SAMPLE_OFFSET) / 200), (AL_PLAYING, place / 200));
    assert!(after(alSourcePlay) == AL_PLAYING && get(source, AL_SAMPLE_OFFSET) < 400_000, "it starts again");
    assert_eq!([alSourceStop, alSourcePause, alSourceRewind].map(after), [AL_STOPPED, AL_STOPPED, AL_INITIAL]);

    alSourcei(source, AL_LOOPING, AL_TRUE);
    alSourcei(source, AL_SAMPLE_OFFSET, 799_600);
    alSourcePlay(source);
    until(|| (1..400_000).contains(&get(source, AL_SAMPLE_OFFSET)));
    alSourcei(source, AL_LOOPING, AL_FALSE);
    alSourcei(source, AL_SAMPLE_OFFSET, 799_600);
    until(|| get(source, AL_SOURCE_STATE) == AL_STOPPED);
    until(|| rig.status().sources == 0);
    rig.heard();
}

#[test]
fn a_queue_gives_back_its_buffers_in_order_and_stops_when_it_runs_dry() {
    let rig = Rig::plain();
    let (source, buffers) = (source(), [0; 3].map(|_| buffer(AL_FORMAT_STEREO16, &[0i16; 4410], 22_050)));
    queue(source, &buffers);
    let counts = || [AL_SOURCE_TYPE, AL_BUFFERS_QUEUED, AL_BUFFERS_PROCESSED].map(|property| get(source, property));
    assert_eq!(counts(), [AL_STREAMING, 3, 0]);
    fails(drop(unqueue(source, 1)), AL_INVALID_VALUE);
    fails(queue(source, &[buffers[0], buffer(AL_FORMAT_MONO16, &[0i16; 4], 22_050)]), AL_INVALID_OPERATION);
    alSourcePlay(source);
    until(|| counts()[2] > 0);
    assert_eq!(unqueue(source, 1), buffers[..1]);
    until(|| get(source, AL_SOURCE_STATE) == AL_STOPPED);
    assert_eq!(counts(), [AL_STREAMING, 2, 2]);

    alSourcei(source, AL_LOOPING, AL_TRUE);
    alSourcePlay(source);
    until(|| get(source, AL_SAMPLE_OFFSET) > 2205);
    until(|| get(source, AL_SAMPLE_OFFSET) < 2205);
    assert_eq!((counts()[2], get(source, AL_SOURCE_STATE)), (0, AL_PLAYING));
    alSourceStop(source);
    alSourcei(source, AL_BUFFER, 0);
    assert_eq!(counts(), [AL_UNDETERMINED, 0, 0]);
    delete_buffers(&buffers);
    rig.heard();
}

#[test]
fn a_bad_call_leaves_its_error_and_changes_nothing() {
    let rig = Rig::plain();
    let (used, free) = (buffer(AL_FORMAT_MONO8, &[128u8; 80_000], 8000), buffer(AL_FORMAT_MONO8, &[0u8], 8000));
    let source = source_of(used);
    fails(alSourcef(source + 1, AL_GAIN, 1.0), AL_INVALID_NAME);
    fails(alSourcef(source, AL_POSITION, 1.0), AL_INVALID_ENUM);
    fails(alSourcef(source, 0x7777, 1.0), AL_INVALID_ENUM);
    fails(alSourcef(source, AL_GAIN, -1.0), AL_INVALID_VALUE);
    fails(alSource3f(source, AL_POSITION, f32::NAN, 0.0, 0.0), AL_INVALID_VALUE);
    fails(alSourcef(source, AL_SEC_OFFSET, 10.0), AL_INVALID_VALUE);
    fails(alSourcei(source, AL_SOURCE_STATE, AL_PLAYING), AL_INVALID_OPERATION);
    fails(alDistanceModel(AL_GAIN), AL_INVALID_VALUE);
    fails(alSpeedOfSound(0.0), AL_INVALID_VALUE);
    fails(alEnable(1), AL_INVALID_ENUM);
    fails(fill(free, AL_FORMAT_STEREO16, &[0i16; 3], 8000), AL_INVALID_VALUE);
    fails(fill(free, AL_GAIN, &[0i16], 8000), AL_INVALID_ENUM);
    fails(fill(used, AL_FORMAT_MONO16, &[0i16], 8000), AL_INVALID_OPERATION);
    fails(delete_buffers(&[free, used]), AL_INVALID_OPERATION);
    fails(queue(source, &[free]), AL_INVALID_OPERATION);
    // SAFETY: NULL is refused, and the other pointers have what their counts say.
    unsafe {
        fails(alGenSources(-1, &mut 0), AL_INVALID_VALUE);
        fails(alGenSources(256, [0; 256].as_mut_ptr()), AL_OUT_OF_MEMORY);
        fails(alGetSourcefv(source, AL_POSITION, null_mut()), AL_INVALID_VALUE);
        fails(alListenerfv(AL_ORIENTATION, null()), AL_INVALID_VALUE);
        fails(alSourcePlayv(2, [source, 99].as_ptr()), AL_INVALID_NAME);
    }
    assert!(alIsBuffer(free) && get(source, AL_SOURCE_STATE) == AL_INITIAL && get(source, AL_GAIN) == 1);
    alSourcePlay(source);
    alSourcei(source, AL_BUFFER, 0);
    fails(alSourcef(0, AL_GAIN, 1.0), AL_INVALID_OPERATION);
    assert_eq!(alGetInteger(AL_DISTANCE_MODEL), AL_INVERSE_DISTANCE_CLAMPED);
    rig.heard();
}

#[test]
fn there_is_one_device_with_one_context_and_no_capture() {
    let rig = Rig::plain();
    let (mut rate, error) = (0, || alcGetError(rig.device));
    // SAFETY: there is room for one, and the texts end with zeros.
    unsafe {
        alcGetIntegerv(rig.device, ALC_FREQUENCY, 1, &mut rate);
        assert!(!alcIsExtensionPresent(0, c"ALC_EXT_CAPTURE".as_ptr()));
        assert_eq!(CStr::from_ptr(alcGetString(0, ALC_CAPTURE_DEVICE_SPECIFIER)), c"");
        assert_eq!(alGetEnumValue(c"AL_CONE_OUTER_GAIN".as_ptr()), 0x1022);
        assert!(
            !alGetProcAddress(c"alSource3i".as_ptr()).is_null() && alGetProcAddress(c"alGenEffects".as_ptr()).is_null()
        );
    }
    assert_eq!((rate, alcGetContextsDevice(alcGetCurrentContext()), error()), (48_000, rig.device, ALC_NO_ERROR));
    assert_eq!((alcCaptureOpenDevice(null(), 8000, AL_FORMAT_MONO16, 8), error()), (0, ALC_INVALID_VALUE));
    assert_eq!((alcCreateContext(rig.device, null()), error()), (0, ALC_INVALID_VALUE));
    alcDestroyContext(rig.context);
    assert_eq!((alcMakeContextCurrent(rig.context), error()), (false, ALC_INVALID_CONTEXT));
    assert_eq!((source(), alGetError()), (0, AL_INVALID_OPERATION));
    assert!(alcCloseDevice(rig.device));
    assert_eq!((alcCloseDevice(rig.device), error()), (false, ALC_INVALID_DEVICE));
}
