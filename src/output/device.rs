//! Finds a sound card, and opens a stream on it in the best form that it offers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Sender;

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, ErrorKind, SampleFormat, SupportedBufferSize, SupportedStreamConfigRange};

use super::OutputError;
use super::convert::Converter;
use super::engine::{Engine, Shared};
use crate::render::Layout;
use crate::units::SAMPLE_RATE;

/// Lists the sample formats, best first, and fills a buffer of any of them.
macro_rules! formats {
    ($($format:ident $sample:ty),*) => {
        const FORMATS: &[SampleFormat] = &[$(SampleFormat::$format),*];

        fn fill(data: &mut cpal::Data, converter: &mut Converter, engine: &mut Engine) {
            $(if let Some(out) = data.as_slice_mut::<$sample>() {
                converter.fill(out, &mut |block| engine.render(block));
            })*
        }
    };
}
formats!(F32 f32, I32 i32, I24 cpal::I24, F64 f64, I16 i16, I64 i64, U32 u32, U24 cpal::U24, U16 u16, U64 u64, I8 i8, U8 u8);

/// The engine, lent to a stream's callback. It goes home when the callback is dropped, also if the stream never opens.
pub(super) struct Loan {
    pub engine: Option<Box<Engine>>,
    pub home: Sender<Box<Engine>>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(engine) = self.engine.take() {
            let _ = self.home.send(engine);
        }
    }
}

/// A stream that is playing.
pub(super) struct Stream {
    _stream: cpal::Stream,
    /// Set when it reports an error. Some pass: ALSA's PulseAudio plug-in gives one before an underrun.
    pub troubled: Arc<AtomicBool>,
    pub description: String,
}

/// The name and description of each sound output, for [`Sink::Device`](super::Sink::Device).
pub fn devices() -> Vec<(String, String)> {
    quiet();
    let outputs = cpal::default_host().output_devices().into_iter().flatten();
    outputs.map(|device| (name_of(&device), device.to_string())).collect()
}

fn name_of(device: &cpal::Device) -> String {
    device.id().map_or_else(|_| device.to_string(), |id| id.id().into())
}

/// Keeps ALSA's complaints, on this thread, off standard error. Our errors give the cause.
fn quiet() {
    #[cfg(target_os = "linux")]
    let _ = alsa::Output::local_error_handler();
}

/// Asks for real-time scheduling, or else a raised priority. The threads that this one starts, which are cpal's and
/// the sound server's client's, inherit it. A refusal is no error.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn raise_priority(real_time: i32) {
    #[cfg(target_os = "linux")]
    // SAFETY: both calls take plain numbers and a pointer to a live struct, of which all zeros is a valid value.
    unsafe {
        let mut parameters: libc::sched_param = std::mem::zeroed();
        parameters.sched_priority = real_time;
        if libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_RR, &parameters) != 0 {
            libc::setpriority(libc::PRIO_PROCESS, 0, -11);
        }
    }
}

/// Opens the output with this name, or the default.
pub(super) fn open(
    name: Option<&str>,
    period: u32,
    layout: Layout,
    shared: Arc<Shared>,
    mut loan: Loan,
) -> Result<Stream, OutputError> {
    quiet();
    let host = cpal::default_host();
    let device = match name {
        None => host.default_output_device().ok_or_else(|| OutputError::NoSoundCard("no default output".into()))?,
        Some(name) => (host.output_devices().into_iter().flatten())
            .find(|device| name_of(device) == name || device.to_string() == name)
            .ok_or_else(|| {
                let known: Vec<_> = devices().into_iter().map(|(name, _)| name).collect();
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                OutputError::NoSuchDevice { name: name.into(), known }
            })?,
    };
    let unusable = |cause: String| OutputError::Device { name: name_of(&device), cause };
    // ALSA always names a default. That there is nothing behind it shows only here.
    let offers = device.supported_output_configs().map_err(|error| match error.kind() {
        ErrorKind::DeviceBusy | ErrorKind::PermissionDenied => unusable(error.to_string()),
        _ if name.is_none() => OutputError::NoSoundCard(error.to_string()),
        _ => unusable(error.to_string()),
    })?;
    let offer = offers.filter_map(|offer| Some((rank(&offer, layout)?, offer))).min_by_key(|(rank, _)| *rank);
    let (_, offer) = offer.ok_or_else(|| unusable("it takes no PCM format".into()))?;

    let (channels, sample_rate, format) = (offer.channels(), nearest_rate(&offer), offer.sample_format());
    let period = (u64::from(period) * u64::from(sample_rate) / u64::from(SAMPLE_RATE)) as u32;
    let buffer_size = match *offer.buffer_size() {
        SupportedBufferSize::Range { min, max } => BufferSize::Fixed(period.max(min).min(max)),
        SupportedBufferSize::Unknown => BufferSize::Default,
    };
    let mut converter = Converter::new(layout, channels.into(), sample_rate).map_err(unusable)?;
    let troubled = Arc::new(AtomicBool::new(false));
    let play = move |data: &mut cpal::Data, _: &cpal::OutputCallbackInfo| {
        if let Some(engine) = &mut loan.engine {
            fill(data, &mut converter, engine);
        }
    };
    let report = {
        let troubled = troubled.clone();
        move |error: cpal::Error| match error.kind() {
            ErrorKind::Xrun => _ = shared.underruns.fetch_add(1, Relaxed),
            ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied => {}
            _ => {
                quiet();
                troubled.store(true, Relaxed);
                // cpal tries again at once, and a lasting error would spin at real-time priority.
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        }
    };
    let config = cpal::StreamConfig { channels, sample_rate, buffer_size };
    let stream = device.build_output_stream_raw(config, format, play, report, None);
    let stream = stream.and_then(|stream| stream.play().map(|()| stream)).map_err(|e| unusable(e.to_string()))?;
    let description = format!("{} ({channels} channels, {sample_rate} Hz, {format})", name_of(&device));
    Ok(Stream { _stream: stream, troubled, description })
}

fn nearest_rate(offer: &SupportedStreamConfigRange) -> u32 {
    SAMPLE_RATE.max(offer.min_sample_rate()).min(offer.max_sample_rate())
}

/// Lower is better: enough channels, then the renderer's rate, then the best format.
fn rank(offer: &SupportedStreamConfigRange, layout: Layout) -> Option<impl Ord + Copy + use<>> {
    let (channels, rate) = (usize::from(offer.channels()), nearest_rate(offer));
    let format = FORMATS.iter().position(|&format| format == offer.sample_format())?;
    let needed = layout.channels();
    Some((channels < needed, channels.abs_diff(needed), rate.abs_diff(SAMPLE_RATE), format))
}
