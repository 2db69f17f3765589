//! Direct sound and echoes.

use glam::{Quat, Vec3};
use nextroom::render::{Layout, Play};
use nextroom::snapshot::{Arrival, Heard, Reverberation, Snapshot};
use nextroom::units::{BAND_CENTRES, BANDS, Energy, Seconds};

use crate::measure::*;
use crate::scene::*;

fn coloured(losses: [f32; BANDS]) -> Vec<f32> {
    let energy = Energy::from_fn(|band| 10f32.powf(-losses[band] / 10.0));
    response(Layout::Omni, &only(dry(&[Arrival { energy, ..arrival(0, 0.0, 1.0, Vec3::X) }])), 0.1).remove(0)
}

#[test]
fn a_flat_arrival_is_one_exact_sample_at_its_delay() {
    let arrivals = [arrival(0, 0.0, 1.0, Vec3::X), arrival(1, 0.25, 0.25, Vec3::Y), arrival(2, 1.5, 0.0625, Vec3::Z)];
    let samples = &response(Layout::Omni, &only(dry(&arrivals)), 2.0)[0];
    let sounding: Vec<_> = samples.iter().copied().enumerate().filter(|&(_, sample)| sample != 0.0).collect();
    assert_eq!(sounding, [(0, 1.0), (12_000, 0.5), (72_000, 0.25)]);
}

#[test]
fn a_delay_between_samples_keeps_its_level_and_time() {
    for frames in [100.25, 100.5, 255.9] {
        let samples = &response(Layout::Omni, &only(dry(&[arrival(0, frames / 48e3, 1.0, Vec3::X)])), 0.05)[0];
        assert!(decibels(at_frequency(samples, 8000.0).norm_sqr()).abs() < 0.25);
        let found = -at_frequency(samples, 50.0).arg() / std::f64::consts::TAU / 50.0 * RATE;
        assert!((found - f64::from(frames)).abs() < 0.01, "{found} for {frames}");
    }
}

#[test]
fn edges_walls_and_air_colour_an_arrival_as_asked() {
    let slope = |per_octave: f32| std::array::from_fn(|band| 15.0 + per_octave * band as f32);
    let curves = [
        ("a shallow shadow", [7.2, 7.7, 8.4, 9.3, 10.5, 12.1, 14.1], 0.3),
        ("a deep shadow", [12.5, 14.7, 17.5, 20.6, 23.6, 26.6, 29.6], 0.3),
        ("a light wall", slope(4.0), 0.3),
        ("a heavy wall", slope(8.0), 1.0),
        ("100 m of air", [0.04, 0.11, 0.28, 0.5, 0.9, 2.29, 7.66], 0.7),
        ("a carpet", [0.4, 1.2, 3.7, 5.1, 5.4, 5.7, 5.7], 0.5),
        ("a small reflector", [12.0, 8.0, 4.0, 2.0, 1.0, 0.0, 0.0], 0.5),
    ];
    for (name, losses, allowed) in curves {
        let samples = coloured(losses);
        let error = |band: usize| {
            (decibels(at_frequency(&samples, BAND_CENTRES[band].into()).norm_sqr()) + f64::from(losses[band])).abs()
        };
        let worst = (0..BANDS).map(error).fold(0.0, f64::max);
        println!("{name}: {worst:.2} dB");
        assert!(worst < allowed, "{name} is off by {worst:.2} dB");
    }
}

#[test]
fn no_spectrum_however_jagged_makes_a_filter_much_louder_than_its_loudest_band() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let losses: [f32; BANDS] = std::array::from_fn(|_| random.f32().powi(3) * 100.0);
        let (samples, least) = (coloured(losses), f64::from(losses.into_iter().fold(f32::MAX, f32::min)));
        for (hertz, allowed) in [(20.0, 12.0), (180.0, 2.5), (700.0, 2.5), (3000.0, 2.5), (20_000.0, 9.0)] {
            let excess = decibels(at_frequency(&samples, hertz).norm_sqr()) + least;
            assert!(excess < allowed, "{excess:.1} dB over at {hertz} Hz for {losses:?}");
        }
    }
}

#[test]
fn a_moving_tone_has_its_doppler_pitch_and_stays_pure() {
    for speed in [-60.0, -5.0, 1.0, 12.0, 30.0] {
        let at = |time: f32| only(dry(&[arrival(0, (200.0 + speed * time) / 343.0, 1.0, Vec3::X)]));
        let samples = &follow(Layout::Omni, tone(1000), 3.0, at)[0][48_000..];
        let (pitch, width) = (1000.0 * (1.0 - f64::from(speed) / 343.0), 3.0 + f64::from(speed).abs() / 2.0);
        let (wobble, hiss) = (outside(samples, pitch - width, pitch + width), outside(samples, 500.0, 2000.0));
        println!("{speed} m/s: {wobble:.0} dB off pitch, {hiss:.0} dB an octave away");
        assert!(wobble < -25.0 && hiss < -75.0, "at {speed} m/s: {wobble:.0} and {hiss:.0} dB");
    }
}

#[test]
fn running_turning_slamming_and_jumping_make_no_clicks() {
    let mut random = fastrand::Rng::with_seed(9);
    let at = |time: f32| {
        let (scene, open) = ((time * 4.0) as u64, ((time * 3.0) as u32).is_multiple_of(2));
        let round = |turns: f32| Quat::from_rotation_y(turns * time * 6.0) * Vec3::X;
        let through = Energy::from_fn(|band| if open { 0.5 } else { 0.01 / 4f32.powi(band as i32) });
        let direct = Arrival { energy: through, ..arrival(0, 0.01 + time * 0.015, 0.0, round(1.0)) };
        let echo = arrival(1 + scene, 0.03 + scene as f32 * 0.007, 0.1 * random.f32(), round(-0.5));
        let reverberation = Reverberation {
            revision: (time * 600.0) as u64,
            onset: Seconds(0.02 + time * 0.015),
            envelope: decay(|_| if open { 1.2 } else { 0.3 }).map(|bin| bin * through),
            direction: round(0.7) * random.f32(),
        };
        let heard = Heard { epoch: time as u32, reverberation, ..dry(&[direct, echo]) };
        Snapshot { orientation: Quat::from_rotation_y(time * 5.0), ..only(heard) }
    };
    for ear in follow(Layout::Binaural, tone(200), 4.0, at) {
        let stray = outside(&ear, 0.0, 2000.0);
        println!("above 2 kHz: {stray:.0} dB");
        assert!(stray < -60.0, "{stray:.0} dB above 2 kHz");
    }
}

#[test]
fn clips_overlap_loop_and_start_part_way() {
    let (mut mixer, mut renderer) = rig(Layout::Omni);
    let ramp = std::sync::Arc::new(nextroom::sound::Clip::new(vec![1.0, 2.0, 3.0]));
    mixer.play(SOURCE, ramp.clone(), Play { gain: 10.0, looping: true, offset: 4 }).unwrap();
    mixer.play(SOURCE, ramp.clone(), Play { offset: 1, ..Play::default() }).unwrap();
    mixer.play(SOURCE, ramp, Play { offset: usize::MAX, ..Play::default() }).unwrap();
    mixer.play(SOURCE, Default::default(), LOOP).unwrap();
    mixer.publish(&only(dry(&[arrival(0, 0.0, 1.0, Vec3::X)]))).unwrap();
    assert_eq!(take(&mut renderer, 6), [22.0, 33.0, 10.0, 20.0, 30.0, 10.0]);
}
