//! Sound files to samples.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use symphonia::core::codecs::audio::well_known::CODEC_ID_MP3;
use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;

use super::clip::mid_and_side;
use super::error::{SoundFault, check_length};

/// A file's middle, its side if it has two channels and that is wanted, and its sample rate.
/// The format is told from the bytes, not from the name.
pub(super) fn decode(path: &Path, with_side: bool) -> Result<([Vec<f32>; 2], u32), SoundFault> {
    let path = &crate::files::locate(path);
    // Asked before opening, because opening a pipe waits for its writer.
    if !path.metadata().map_err(SoundFault::Unreadable)?.is_file() {
        return Err(SoundFault::Format("it isn't an ordinary file".into()));
    }
    let file = File::open(path).map_err(SoundFault::Unreadable)?;
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let mut format = symphonia::default::get_probe()
        .probe(&Default::default(), stream, Default::default(), Default::default())
        .map_err(fault)?;
    let track = format.default_track(TrackType::Audio).ok_or(SoundFault::Empty)?;
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or(SoundFault::Empty)?;
    let rate = codec.sample_rate.unwrap_or(0);
    check_length(0, rate)?;
    let mut decoder = symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default()).map_err(fault)?;
    // An MP3's length may be an estimate, and a recorder that writes to a pipe puts a huge one in the header.
    let promised = track.num_frames.filter(|&frames| codec.codec != CODEC_ID_MP3 && check_length(frames, rate).is_ok());
    let track = track.id;

    let (mut mono, mut side, mut interleaved) = (Vec::new(), Vec::new(), Vec::<f32>::new());
    loop {
        let packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == track => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(fault(error)),
        };
        let block = decoder.decode(&packet).map_err(fault)?;
        let channels = block.spec().channels().count().max(1);
        check_length((mono.len() + block.frames()) as u64, rate)?;
        mono.try_reserve(block.frames()).map_err(|_| SoundFault::Memory)?;
        interleaved.resize(block.samples_interleaved(), 0.0);
        block.copy_to_slice_interleaved(&mut interleaved);
        if with_side && channels == 2 {
            side.try_reserve(mono.len() - side.len() + block.frames()).map_err(|_| SoundFault::Memory)?;
            side.resize(mono.len(), 0.0);
            side.extend(interleaved.chunks_exact(2).map(|frame| mid_and_side(frame)[1]));
        }
        mono.extend(interleaved.chunks_exact(channels).map(|frame| mid_and_side(frame)[0]));
    }
    if let Some(promised) = promised.filter(|&frames| frames > mono.len() as u64) {
        return Err(SoundFault::Damaged(format!("it is cut short, at {} of its {promised} frames", mono.len())));
    }
    if mono.is_empty() { Err(SoundFault::Empty) } else { Ok(([mono, side], rate)) }
}

fn fault(error: Error) -> SoundFault {
    match error {
        Error::Unsupported(what) => SoundFault::Format(what.into()),
        other => SoundFault::Damaged(other.to_string()),
    }
}
