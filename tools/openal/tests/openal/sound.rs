//! What is heard.

use std::f32::consts::TAU;

use nextroom_openal::{al::*, names::*};

use crate::rig::*;

/// At half of full scale, and 500 Hz at 48 kHz.
fn tone(frames: usize) -> Vec<i16> {
    (0..frames).map(|frame| (16_384.0 * ((frame % 96) as f32 * TAU / 96.0).sin()) as i16).collect()
}

/// Each sound's frames, where there is silence between them.
fn bursts(samples: &[f32], channels: usize) -> Vec<Vec<f32>> {
    let blocks: Vec<_> = samples.chunks(96 * channels).collect();
    blocks
        .split(|block| block.iter().all(|sample| sample.abs() < 1e-3))
        .filter(|run| run.len() > 8)
        .map(<[_]>::concat)
        .collect()
}

/// In its middle, as a factor on the tone.
fn gain(burst: &[f32]) -> f32 {
    2.0 * burst[burst.len() / 2..][..192].iter().copied().fold(0.0, f32::max)
}

#[test]
fn gains_follow_the_specifications_distance_models_in_the_games_units() {
    let mut rig = Rig::new("omni", "y", "0.1", None);
    let source = source_of(buffer(AL_FORMAT_MONO16, &tone(3840), 48_000));
    [(AL_REFERENCE_DISTANCE, 20.0), (AL_MAX_DISTANCE, 120.0), (AL_GAIN, 0.5)]
        .into_iter()
        .for_each(|(name, value)| alSourcef(source, name, value));
    let cases = [
        (AL_NONE, 1.0, 80.0, 0.5),
        (AL_INVERSE_DISTANCE_CLAMPED, 2.0, 50.0, 0.125),
        (AL_INVERSE_DISTANCE_CLAMPED, 1.0, 200.0, 0.5 / 6.0),
        (AL_INVERSE_DISTANCE_CLAMPED, 1.0, 12.5, 0.5),
        (AL_INVERSE_DISTANCE, 1.0, 12.5, 0.8),
        (AL_INVERSE_DISTANCE, 1.0, 5.0, 1.0),
        (AL_LINEAR_DISTANCE, 1.0, 95.0, 0.125),
        (AL_EXPONENT_DISTANCE_CLAMPED, 0.5, 80.0, 0.25),
    ];
    for (model, rolloff, distance, _) in cases {
        alDistanceModel(model);
        alSourcef(source, AL_ROLLOFF_FACTOR, rolloff);
        alSource3f(source, AL_POSITION, distance, 0.0, 0.0);
        play_out(source);
        rig.wait(0.1);
    }
    let heard: Vec<_> = bursts(&rig.heard(), 1).iter().map(|burst| gain(burst)).collect();
    assert_eq!(heard.len(), cases.len(), "{heard:?}");
    assert!(heard.iter().zip(cases).all(|(heard, case)| (heard / case.3 - 1.0).abs() < 0.03), "{heard:?}");
}

#[test]
fn a_sound_comes_from_its_side_of_a_turned_listener_with_its_cone_and_its_pitch() {
    let mut rig = Rig::new("ambix1", "z", "", None);
    let source = source_of(buffer(AL_FORMAT_MONO16, &tone(9600), 48_000));
    // SAFETY: an orientation has six numbers.
    unsafe { alListenerfv(AL_ORIENTATION, [0.0, 2.0, 0.0, 0.0, 0.0, 1.0].as_ptr()) };
    alListenerf(AL_GAIN, 0.5);
    alSource3f(source, AL_POSITION, -1.0, 0.0, 0.0);
    alSource3f(source, AL_DIRECTION, -1.0, 0.0, 0.0);
    let cone = [(AL_CONE_INNER_ANGLE, 30.0), (AL_CONE_OUTER_ANGLE, 90.0), (AL_CONE_OUTER_GAIN, 0.5), (AL_PITCH, 2.0)];
    cone.into_iter().for_each(|(name, value)| alSourcef(source, name, value));
    play_out(source);
    rig.wait(0.1);
    let [burst] = &bursts(&rig.heard(), 4)[..] else { panic!("there is one sound") };
    let flow = |channel: usize| burst.chunks(4).map(|frame| frame[0] * frame[channel]).sum::<f32>();
    assert!(flow(1) > 0.95 * flow(0), "it is on the left");
    assert!(
        (gain(burst) - 0.25).abs() < 0.01 && (burst.len() / 4).abs_diff(4800) < 300,
        "{} {}",
        gain(burst),
        burst.len()
    );
}

#[test]
fn a_sealed_room_hides_a_placed_sound_but_not_one_that_is_relative_to_the_listener() {
    let scene = "version = 1\n[[box]]\nmin = [2, -2, -2]\nmax = [6, 2, 2]\nmaterial = 'rock'\n";
    let mut rig = Rig::new("omni", "", "", Some(scene));
    let source = source_of(buffer(AL_FORMAT_MONO16, &tone(3840), 48_000));
    alSource3f(source, AL_POSITION, 4.0, 0.0, 0.0);
    play_out(source);
    rig.wait(0.1);
    alSourcei(source, AL_SOURCE_RELATIVE, AL_TRUE);
    play_out(source);
    rig.wait(0.1);
    let [burst] = &bursts(&rig.heard(), 1)[..] else { panic!("there is one sound") };
    assert!((gain(burst) - 0.25).abs() < 0.01, "{}", gain(burst));
}

#[test]
fn queued_buffers_are_heard_whole_and_in_order() {
    let mut rig = Rig::plain();
    let (source, levels) = (source(), [144u8, 160, 176]);
    alSourcei(source, AL_SOURCE_RELATIVE, AL_TRUE);
    queue(source, &levels.map(|level| buffer(AL_FORMAT_MONO8, &[level; 1000], 22_050)));
    play_out(source);
    rig.wait(0.1);
    let [burst] = &bursts(&rig.heard(), 1)[..] else { panic!("there is one sound") };
    assert!(burst.len().abs_diff(3000 * 48_000 / 22_050) < 200, "{}", burst.len());
    assert_eq!([1, 3, 5].map(|sixth| (burst[burst.len() * sixth / 6] * 128.0).round()), [16.0, 32.0, 48.0]);
}

#[test]
fn a_relative_sound_is_panned_in_the_listeners_own_axes_and_follows_its_source() {
    let mut rig = Rig::new("ambix1", "z", "", None);
    let source = source_of(buffer(AL_FORMAT_MONO16, &tone(9600), 48_000));
    // SAFETY: an orientation has six numbers.
    unsafe { alListenerfv(AL_ORIENTATION, [0.0, -1.0, 0.0, 0.0, 0.0, 1.0].as_ptr()) };
    [AL_SOURCE_RELATIVE, AL_LOOPING].into_iter().for_each(|property| alSourcei(source, property, AL_TRUE));
    alSource3f(source, AL_POSITION, -1.0, 0.0, 0.0);
    alSourcePlay(source);
    until(|| rig.status().voices == 1);
    rig.wait(0.1);
    alSource3f(source, AL_POSITION, 0.0, 0.0, -1.0);
    rig.wait(0.2);
    alSourcei(source, AL_LOOPING, AL_FALSE);
    until(|| get(source, AL_SOURCE_STATE) == AL_STOPPED);
    let heard = bursts(&rig.heard(), 4).concat();
    let share = |sound: &[f32], channel: usize| {
        let flow = |channel: usize| sound.chunks(4).map(|frame| frame[0] * frame[channel]).sum::<f32>();
        flow(channel) / flow(0)
    };
    assert!(share(&heard[..8000], 1) > 0.99, "it starts on the left");
    assert!(share(&heard[heard.len() - 8000..], 3) > 0.99, "it ends ahead");
}
