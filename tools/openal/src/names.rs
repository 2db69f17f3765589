//! The specification's constants and calls, by name.

use std::ffi::c_void;

use crate::al::*;
use crate::alc::*;

macro_rules! constants {
    ($($name:ident = $value:literal,)*) => {
        $(pub const $name: i32 = $value;)*

        pub(crate) fn constant(name: &str) -> Option<i32> {
            [$((stringify!($name), $name)),*].into_iter().find(|(known, _)| *known == name).map(|(_, value)| value)
        }
    };
}

macro_rules! calls {
    ($($name:ident)*) => {
        pub(crate) fn call(name: &str) -> Option<*const c_void> {
            match name {
                $(stringify!($name) => Some($name as *const c_void),)*
                _ => None,
            }
        }
    };
}

constants! {
    AL_NONE = 0, AL_FALSE = 0, AL_TRUE = 1, AL_SOURCE_RELATIVE = 0x202, AL_CONE_INNER_ANGLE = 0x1001,
    AL_CONE_OUTER_ANGLE = 0x1002, AL_PITCH = 0x1003, AL_POSITION = 0x1004, AL_DIRECTION = 0x1005,
    AL_VELOCITY = 0x1006, AL_LOOPING = 0x1007, AL_BUFFER = 0x1009, AL_GAIN = 0x100A, AL_MIN_GAIN = 0x100D,
    AL_MAX_GAIN = 0x100E, AL_ORIENTATION = 0x100F, AL_SOURCE_STATE = 0x1010, AL_INITIAL = 0x1011, AL_PLAYING = 0x1012,
    AL_PAUSED = 0x1013, AL_STOPPED = 0x1014, AL_BUFFERS_QUEUED = 0x1015, AL_BUFFERS_PROCESSED = 0x1016,
    AL_REFERENCE_DISTANCE = 0x1020, AL_ROLLOFF_FACTOR = 0x1021, AL_CONE_OUTER_GAIN = 0x1022, AL_MAX_DISTANCE = 0x1023,
    AL_SEC_OFFSET = 0x1024, AL_SAMPLE_OFFSET = 0x1025, AL_BYTE_OFFSET = 0x1026, AL_SOURCE_TYPE = 0x1027,
    AL_STATIC = 0x1028, AL_STREAMING = 0x1029, AL_UNDETERMINED = 0x1030, AL_FORMAT_MONO8 = 0x1100,
    AL_FORMAT_MONO16 = 0x1101, AL_FORMAT_STEREO8 = 0x1102, AL_FORMAT_STEREO16 = 0x1103, AL_FREQUENCY = 0x2001,
    AL_BITS = 0x2002, AL_CHANNELS = 0x2003, AL_SIZE = 0x2004, AL_NO_ERROR = 0, AL_INVALID_NAME = 0xA001,
    AL_INVALID_ENUM = 0xA002, AL_INVALID_VALUE = 0xA003, AL_INVALID_OPERATION = 0xA004, AL_OUT_OF_MEMORY = 0xA005,
    AL_VENDOR = 0xB001, AL_VERSION = 0xB002, AL_RENDERER = 0xB003, AL_EXTENSIONS = 0xB004, AL_DOPPLER_FACTOR = 0xC000,
    AL_DOPPLER_VELOCITY = 0xC001, AL_SPEED_OF_SOUND = 0xC003, AL_DISTANCE_MODEL = 0xD000,
    AL_INVERSE_DISTANCE = 0xD001, AL_INVERSE_DISTANCE_CLAMPED = 0xD002, AL_LINEAR_DISTANCE = 0xD003,
    AL_LINEAR_DISTANCE_CLAMPED = 0xD004, AL_EXPONENT_DISTANCE = 0xD005, AL_EXPONENT_DISTANCE_CLAMPED = 0xD006,
    ALC_FALSE = 0, ALC_TRUE = 1, ALC_FREQUENCY = 0x1007, ALC_REFRESH = 0x1008, ALC_SYNC = 0x1009,
    ALC_MONO_SOURCES = 0x1010, ALC_STEREO_SOURCES = 0x1011, ALC_NO_ERROR = 0, ALC_INVALID_DEVICE = 0xA001,
    ALC_INVALID_CONTEXT = 0xA002, ALC_INVALID_ENUM = 0xA003, ALC_INVALID_VALUE = 0xA004, ALC_OUT_OF_MEMORY = 0xA005,
    ALC_MAJOR_VERSION = 0x1000, ALC_MINOR_VERSION = 0x1001, ALC_ATTRIBUTES_SIZE = 0x1002, ALC_ALL_ATTRIBUTES = 0x1003,
    ALC_DEFAULT_DEVICE_SPECIFIER = 0x1004, ALC_DEVICE_SPECIFIER = 0x1005, ALC_CAPTURE_DEVICE_SPECIFIER = 0x310,
    ALC_CAPTURE_DEFAULT_DEVICE_SPECIFIER = 0x311, ALC_CAPTURE_SAMPLES = 0x312, ALC_EXTENSIONS = 0x1006,
}

calls! {
    alBuffer3f alBuffer3i alBufferData alBufferf alBufferfv alBufferi alBufferiv alDeleteBuffers alDeleteSources
    alDisable alDistanceModel alDopplerFactor alDopplerVelocity alEnable alGenBuffers alGenSources alGetBoolean
    alGetBooleanv alGetBuffer3f alGetBuffer3i alGetBufferf alGetBufferfv alGetBufferi alGetBufferiv alGetDouble
    alGetDoublev alGetEnumValue alGetError alGetFloat alGetFloatv alGetInteger alGetIntegerv alGetListener3f
    alGetListener3i alGetListenerf alGetListenerfv alGetListeneri alGetListeneriv alGetProcAddress alGetSource3f
    alGetSource3i alGetSourcef alGetSourcefv alGetSourcei alGetSourceiv alGetString alIsBuffer alIsEnabled
    alIsExtensionPresent alIsSource alListener3f alListener3i alListenerf alListenerfv alListeneri alListeneriv
    alSource3f alSource3i alSourcePause alSourcePausev alSourcePlay alSourcePlayv alSourceQueueBuffers alSourceRewind
    alSourceRewindv alSourceStop alSourceStopv alSourceUnqueueBuffers alSourcef alSourcefv alSourcei alSourceiv
    alSpeedOfSound alcCaptureCloseDevice alcCaptureOpenDevice alcCaptureSamples alcCaptureStart alcCaptureStop
    alcCloseDevice alcCreateContext alcDestroyContext alcGetContextsDevice alcGetCurrentContext alcGetEnumValue
    alcGetError alcGetIntegerv alcGetProcAddress alcGetString alcIsExtensionPresent alcMakeContextCurrent
    alcOpenDevice alcProcessContext alcSuspendContext
}
