//! Late sound.

use glam::Vec3;
use nextroom::render::Layout;
use nextroom::snapshot::{Envelope, Heard, Reverberation, Snapshot, SourceId, TIME_BINS, bin_at};
use nextroom::units::{BAND_CENTRES, Energy, Seconds};

use crate::measure::*;
use crate::scene::*;

/// The energy of each frame, for a sum of decays (time, energy) that then passes through rooms with these times.
fn curve(slopes: &[(f64, f64)], rooms: &[f64]) -> Vec<f64> {
    let kept = |time: f64| 1e-6f64.powf(1.0 / (time * RATE));
    let longest = slopes.iter().map(|slope| slope.0).fold(0.0, f64::max) + rooms.iter().sum::<f64>() / 3.0;
    let mut energies = vec![0.0; ((longest + 0.2).min(10.0) * RATE) as usize];
    for &(time, energy) in slopes {
        let (kept, mut now) = (kept(time), energy * (1.0 - kept(time)));
        for frame in &mut energies {
            *frame += now;
            now *= kept;
        }
    }
    for &time in rooms {
        let (kept, mut stored) = (kept(time), 0.0);
        for frame in &mut energies {
            stored = stored * kept + *frame * (1.0 - kept);
            *frame = stored;
        }
    }
    energies
}

fn bin_of(frame: usize) -> usize {
    bin_at(Seconds((frame as f32 + 0.5) / RATE as f32)).min(TIME_BINS - 1)
}

fn with_curve(energies: &[f64]) -> Heard {
    let mut bins = [0.0; TIME_BINS];
    energies.iter().enumerate().for_each(|(frame, energy)| bins[bin_of(frame)] += energy);
    let envelope: Envelope = bins.map(|energy| Energy::splat(energy as f32));
    wet(Reverberation { envelope, ..room(1.0, Vec3::ZERO) })
}

/// What the renderer makes of a curve, and what the curve itself measures.
fn compare(energies: &[f64]) -> [f64; 4] {
    let samples = &response(Layout::Omni, &only(with_curve(energies)), energies.len() as f64 / RATE + 0.02)[0];
    assert!(energy(&samples[..959]) < 1e-10, "it sounds before the onset");
    let (found, expected) = (Decay::of(&samples[960..], MIDS), Decay::new(energies));
    [
        found.level - expected.level,
        100.0 * (found.t20 / expected.t20 - 1.0),
        100.0 * (found.centre - expected.centre) / expected.centre.max(0.1),
        if expected.c80.abs() < 15.0 { found.c80 - expected.c80 } else { 0.0 },
    ]
}

fn check(name: &str, errors: [f64; 4], allowed: [f64; 4]) -> bool {
    let [level, t20, centre, c80] = errors;
    println!("{name:44} level {level:+.2} dB, T20 {t20:+.1} %, centre {centre:+.1} %, C80 {c80:+.2} dB");
    errors.iter().zip(allowed).all(|(error, allowed)| error.abs() < allowed)
}

#[test]
fn single_and_double_slopes_keep_their_level_decay_and_clarity() {
    let singles = [0.1, 0.17, 0.3, 0.5, 0.66, 1.0, 1.7, 3.0, 5.5, 8.0].map(|time| vec![(time, 1.0)]);
    let doubles = [[(0.3, 1.0), (1.5, 0.1)], [(0.5, 1.0), (3.0, 0.02)], [(0.2, 1.0), (6.0, 0.01)]].map(Vec::from);
    let holds = |slopes: &Vec<_>| check(&format!("{slopes:?}"), compare(&curve(slopes, &[])), [0.1, 3.0, 3.0, 0.4]);
    assert_eq!(singles.iter().chain(&doubles).filter(|slopes| !holds(slopes)).count(), 0);
}

#[test]
fn a_tail_that_builds_up_has_no_slower_one_hidden_under_it() {
    let left_over = |time: f64| {
        let energies = curve(&[(time, 1.0)], &[time; 3]);
        let mut left = 0.0;
        let seventy_down = energies
            .iter()
            .rposition(|energy| {
                left += energy;
                left > 1e-7
            })
            .unwrap();
        let samples = &response(Layout::Omni, &only(with_curve(&energies)), 9.0)[0];
        let rendered = band(&samples[960..], MIDS);
        decibels(energy(&rendered[seventy_down..]) / energy(&rendered))
    };
    let levels = [0.45, 0.6, 0.8, 1.0, 1.3, 1.7].map(left_over);
    println!("when a build-up should be 70 dB down, it is at {levels:.0?}");
    assert!(levels.iter().all(|&level| level < -55.0));
}

#[test]
fn a_short_burst_does_not_swell_up_again() {
    let mut envelope = Envelope::default();
    for (bin, energy) in envelope.iter_mut().zip([1.0, 0.05, 2e-3, 3e-4]) {
        *bin = Energy::splat(energy);
    }
    let mut heard = dry(&[]);
    heard.reverberation.envelope = envelope;
    let (mut mixer, mut renderer) = rig(Layout::Omni);
    mixer.play(SOURCE, impulse(), nextroom::render::Play::default()).unwrap();
    mixer.publish(&only(heard)).unwrap();
    let spans: Vec<f32> =
        take(&mut renderer, 14_400).chunks(1440).map(|span| span.iter().map(|s| s * s).sum()).collect();
    assert!(spans[0] > 0.5 && spans[4..].iter().sum::<f32>() < 1e-5, "{spans:?}");
}

#[test]
fn sound_builds_up_through_several_rooms() {
    let cases = [(0.3, 1), (0.3, 3), (0.7, 1), (0.7, 2), (0.7, 4), (2.0, 1), (2.0, 3)];
    let holds = |(time, rooms): (f64, usize)| {
        let errors = compare(&curve(&[(time, 1.0)], &vec![time; rooms]));
        check(&format!("{time} s through {rooms} more"), errors, [0.1, 3.5, 3.0, 0.4])
    };
    assert_eq!(cases.into_iter().filter(|&case| !holds(case)).count(), 0);
}

#[test]
fn noisy_and_empty_bins_leave_the_figures_as_they_measure() {
    let (mut random, mut errors) = (fastrand::Rng::with_seed(2), Vec::new());
    for case in 0..24 {
        let time = [0.4, 0.7, 1.3][case % 3];
        let mut energies = curve(&[(time, 1.0)], &vec![0.6; case % 2]);
        // A bin is the sum of a few rays if it is early, of more later, and of fewer and fewer at the end.
        let factors: [f64; TIME_BINS] = std::array::from_fn(|bin| {
            let share: f64 = energies.iter().enumerate().filter(|(frame, _)| bin_of(*frame) == bin).map(|e| e.1).sum();
            let expected = (share * 1e5).min(if bin < 6 { 4.0 } else { 30.0 });
            (0..1000).filter(|_| random.f64() < expected / 1000.0).count() as f64 / expected.max(1e-9)
        });
        energies.iter_mut().enumerate().for_each(|(frame, energy)| *energy *= factors[bin_of(frame)]);
        errors.push(compare(&energies));
    }
    let ranked = |rank: usize| {
        [0, 1, 2, 3].map(|figure| {
            let mut sizes: Vec<f64> = errors.iter().map(|errors| errors[figure].abs()).collect();
            sizes.sort_by(f64::total_cmp);
            sizes[rank]
        })
    };
    assert!(check("median", ranked(12), [0.1, 3.0, 3.0, 0.4]) & check("90th", ranked(21), [0.1, 4.0, 3.0, 1.2]));
}

#[test]
fn each_octave_has_its_own_level_and_decay() {
    let times = [1.5, 1.25, 0.955, 0.78, 0.658, 0.541, 0.43];
    for tilt in [0.0, -3.0] {
        let colour = Energy::from_fn(|band| 10f32.powf(tilt * band as f32 / 10.0));
        let envelope = decay(|band| times[band]).map(|bin| bin * colour);
        let samples = &response(Layout::Omni, &only(wet(Reverberation { envelope, ..room(1.0, Vec3::ZERO) })), 2.0)[0];
        for (band, centre) in BAND_CENTRES.into_iter().enumerate() {
            let found = Decay::of(samples, octave(centre));
            let (level, t20) = (found.level - f64::from(tilt) * band as f64, found.t20 / f64::from(times[band]) - 1.0);
            println!("{centre} Hz, {tilt} dB an octave: level {level:+.2} dB, T20 {:+.1} %", 100.0 * t20);
            assert!(level.abs() < 0.5 && t20.abs() < 0.07);
        }
    }
}

#[test]
fn the_bass_is_not_late() {
    for (band, centre) in BAND_CENTRES.into_iter().enumerate().take(4) {
        let errors = [0.3, 0.45, 0.7, 1.0, 1.6].map(|time| {
            let samples = &response(Layout::Omni, &only(wet(room(time as f32, Vec3::ZERO))), time + 0.22)[0];
            let late = [vec![0.0; 960], curve(&[(time, 1.0)], &[])].concat();
            let (found, expected) = (Decay::of(samples, octave(centre)), Decay::new(&late));
            found.c80 - expected.c80
        });
        println!("band {band}: C80 is off by {errors:+.1?} dB");
        assert!(errors.iter().all(|error| error.abs() < 1.5));
    }
}

#[test]
fn a_dry_room_has_no_long_tail_and_falls_wholly_silent() {
    let samples = &response(Layout::Omni, &only(wet(room(0.3, Vec3::ZERO))), 3.0)[0];
    let (after, total) = (decibels(energy(&samples[19_200..])), decibels(energy(samples)));
    assert!(total.abs() < 0.2 && after < -50.0, "{after:.0} dB is left after 0.4 s");
    assert_eq!(energy(&samples[120_000..]), 0.0);
}

#[test]
fn copies_of_one_clip_add_as_energy() {
    let copy = |id| Heard { source: SourceId(id), ..wet(room(0.8, Vec3::ZERO)) };
    let snapshot = Snapshot { sources: (0..16).map(copy).collect(), ..Snapshot::default() };
    let excess = level(&response(Layout::Omni, &snapshot, 1.0)[0], MIDS) - decibels(16.0);
    assert!(excess.abs() < 3.0, "{excess:.1} dB from the sum of energies");
}
