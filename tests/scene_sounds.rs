//! Sounds keep their pitch, level and timing on the way in.
//!
//! `data/swell.*` are [`swell`] as libsndfile encodes it: FLAC at 22.05 kHz, Ogg Vorbis at 44.1 and MP3 at 32.

use std::f64::consts::{PI, TAU};
use std::path::Path;

use nextroom::sound::{Clip, MAX_CLIP_SECONDS, SoundFault, synthesise, synthesised_names};
use nextroom::units::SAMPLE_RATE;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");

/// 440 Hz, rising and falling over 0.2 s.
fn swell(time: f64) -> f64 {
    0.5 * (TAU * 440.0 * time).sin() * (PI * time / 0.2).sin().powi(2)
}

fn sampled(wave: impl Fn(f64) -> f64, rate: u32) -> Vec<f32> {
    (0..rate / 5).map(|frame| wave(f64::from(frame) / f64::from(rate)) as f32).collect()
}

#[track_caller]
fn assert_is(clip: &Clip, wave: impl Fn(f64) -> f64, tolerance: f32) {
    let wanted = sampled(wave, SAMPLE_RATE);
    assert_eq!(clip.samples().len(), wanted.len());
    let error = clip.samples().iter().zip(wanted).map(|(found, wanted)| (found - wanted).abs()).fold(0.0, f32::max);
    assert!(error < tolerance, "off by {error}");
}

/// 16-bit stereo, with the sound on the left alone.
fn write_wav(path: &Path, left: &[f32], sample_rate: u32) {
    let spec =
        hound::WavSpec { channels: 2, sample_rate, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
    let mut writer = hound::WavWriter::create(path, spec).unwrap();
    for sample in left.iter().flat_map(|sample| [(sample * 32767.0).round() as i16, 0]) {
        writer.write_sample(sample).unwrap();
    }
    writer.finalize().unwrap();
}

#[test]
fn resampling_adds_no_delay_at_any_rate() {
    for rate in [8_000, 11_025, 22_050, 44_100, 44_105, 48_000, 96_000, 192_000] {
        assert_is(&Clip::from_rate(sampled(swell, rate), rate).unwrap(), swell, 1e-4);
    }
}

#[test]
fn ultrasound_does_not_fold_down() {
    let clip = Clip::from_rate(sampled(|time| swell(time) * (TAU * 30_000.0 * time).sin(), 96_000), 96_000).unwrap();
    assert_is(&clip, |_| 0.0, 1e-4);
}

#[test]
fn compressed_files_start_on_time() {
    for (format, tolerance) in [("flac", 1e-4), ("ogg", 0.02), ("mp3", 0.02)] {
        assert_is(&Clip::load(format!("{DATA}/swell.{format}")).unwrap(), swell, tolerance);
    }
}

#[test]
fn a_stereo_loop_is_averaged_and_resampled_across_its_seam() {
    let (folder, tone) = (tempfile::tempdir().unwrap(), |time: f64| (TAU * 440.0 * time).cos());
    let path = folder.path().join("misnamed.OGG");
    write_wav(&path, &sampled(tone, 22_050), 22_050);
    assert_is(&Clip::load_loop(&path).unwrap(), |time| tone(time) / 2.0, 1e-4);
}

#[test]
fn bad_samples_are_silenced_and_bad_rates_and_lengths_refused() {
    assert_eq!(Clip::new(vec![f32::NAN, 0.5, f32::INFINITY]).samples(), [0.0, 0.5, 0.0]);
    let mut samples = sampled(swell, 44_100);
    samples[0] = f32::NAN;
    assert_is(&Clip::from_rate(samples, 44_100).unwrap(), swell, 1e-4);
    assert!(matches!(Clip::from_rate(vec![0.0], 0), Err(SoundFault::Rate(0))));
    let too_long = vec![0.0; 1000 * MAX_CLIP_SECONDS as usize + 1];
    assert!(matches!(Clip::from_rate(too_long, 1000), Err(SoundFault::TooLong)));
}

#[test]
fn a_damaged_file_is_refused_by_name_and_never_panics() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sound");
    write_wav(&path, &sampled(swell, SAMPLE_RATE)[..500], SAMPLE_RATE);
    let wav = std::fs::read(&path).unwrap();
    let load = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        Clip::load(&path).map_err(|error| error.to_string())
    };
    assert!(load(&wav[..1000]).unwrap_err().contains("sound: the sound is damaged: it is cut short"));
    assert!(load(b"some text, and no sound at all").unwrap_err().contains("not a WAV"));

    let others = ["flac", "ogg", "mp3"].map(|format| std::fs::read(format!("{DATA}/swell.{format}")).unwrap());
    for whole in others.into_iter().chain([wav]) {
        for (at, value) in (0..64).flat_map(|at| [(at, 0), (at, 255)]) {
            let mut bytes = whole.clone();
            bytes[at] = value;
            assert!(load(&bytes).map_or_else(|message| message.contains("sound: "), |clip| clip.seconds() > 0.0));
        }
    }
}

#[test]
fn built_in_sounds_are_the_same_each_time_and_loop_without_a_click() {
    for name in synthesised_names() {
        let clip = synthesise(name).unwrap();
        assert_eq!(Some(&clip), synthesise(name).as_ref());
        let samples = clip.samples();
        assert_eq!(samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak)), 0.5, "{name}");
        // The step over the seam is no larger than those on either side of it.
        let round = [&samples[samples.len() - 100..], &samples[..100]].concat();
        let mut steps: Vec<f32> = round.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        let seam = steps.remove(99);
        assert!(seam <= 1.01 * steps.into_iter().fold(0.0, f32::max), "{name}");
    }
    assert!(synthesise("trumpet").is_none());
}
