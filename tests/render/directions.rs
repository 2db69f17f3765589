//! Where sound comes from, in each layout.

use glam::{Quat, Vec3};
use nextroom::render::{Hrtf, Layout, Play};
use nextroom::snapshot::{Heard, Snapshot, SourceId};

use crate::measure::*;
use crate::scene::*;

/// Level with the ears, so many degrees to the left of ahead.
fn to_the_left(degrees: f32) -> Vec3 {
    Quat::from_rotation_y(degrees.to_radians()) * Vec3::NEG_Z
}

fn click_from(layout: Layout, direction: Vec3) -> Vec<Vec<f32>> {
    response(layout, &only(dry(&[arrival(0, 0.0625, 1.0, direction)])), 0.1)
}

#[test]
fn a_crowd_leaves_a_tail_its_level_and_nearly_its_focus() {
    for focus in [0.03, 0.28, 0.5, 0.85, 1.0] {
        let [alone, crowded] = [1, 300].map(|voices| {
            let (mut mixer, mut renderer) = rig(Layout::Ambix1);
            let heard = |id| Heard { source: SourceId(id), ..wet(room(0.5, Vec3::X * focus)) };
            mixer.play(SOURCE, impulse(), Play::default()).unwrap();
            (1..voices).for_each(|id| mixer.play_at(1 << 40, SourceId(id), impulse(), Play::default()).unwrap());
            mixer.publish(&Snapshot { sources: (0..voices).map(heard).collect(), ..Snapshot::default() }).unwrap();
            split(&take(&mut renderer, 14_400), 4)
        });
        assert!(decibels(energy(&crowded[0]) / energy(&alone[0])).abs() < 0.1);
        assert!(intensity(&crowded).abs_diff_eq(intensity(&alone), 0.085), "{focus}: {}", intensity(&crowded));
    }
}

#[test]
fn ambix_has_its_order_and_weights_and_turns_with_the_head() {
    let gains = |direction| click_from(Layout::Ambix3, direction).iter().map(|c| c[3000]).collect::<Vec<_>>();
    let ahead = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, -0.5, 0.0, 0.866, 0.0, 0.0, 0.0, 0.0, -0.612, 0.0, 0.791];
    let left = [1.0, 1.0, 0.0, 0.0, 0.0, 0.0, -0.5, 0.0, -0.866, -0.791, 0.0, -0.612, 0.0, 0.0, 0.0, 0.0];
    for (direction, expected) in [(Vec3::NEG_Z, ahead), (Vec3::NEG_X, left)] {
        assert!(gains(direction).iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-3));
    }
    let anywhere = gains(Vec3::new(0.3, -0.5, 0.7).normalize());
    assert!((0..4).all(|order| (energy(&anywhere[order * order..][..2 * order + 1]) - 1.0).abs() < 1e-4));

    let facing_left = Quat::from_rotation_y(90f32.to_radians());
    let snapshot = Snapshot { orientation: facing_left, ..only(dry(&[arrival(0, 0.0, 1.0, Vec3::NEG_X)])) };
    assert!(intensity(&response(Layout::Ambix1, &snapshot, 0.01)).abs_diff_eq(Vec3::NEG_Z, 1e-4));
}

#[test]
fn each_speaker_is_in_its_wav_channel_and_power_is_constant() {
    let places: [(Layout, &[(usize, f32)]); 4] = [
        (Layout::Stereo, &[(0, 90.0), (1, -90.0)]),
        (Layout::Quad, &[(0, 45.0), (1, -45.0), (2, 135.0), (3, -135.0)]),
        (Layout::Surround51, &[(0, 30.0), (1, -30.0), (2, 0.0), (4, 110.0), (5, -110.0)]),
        (Layout::Surround71, &[(0, 30.0), (1, -30.0), (2, 0.0), (4, 140.0), (5, -140.0), (6, 90.0), (7, -90.0)]),
    ];
    for (layout, speakers) in places {
        assert_eq!(layout.to_string().parse::<Layout>().unwrap(), layout);
        for &(channel, degrees) in speakers {
            assert!(energy(&click_from(layout, to_the_left(degrees))[channel]) > 0.999, "{layout} at {degrees}");
        }
        for direction in [to_the_left(17.0), Vec3::Z, Vec3::Y, Vec3::new(0.6, -0.8, 0.0)] {
            assert!((energy(&click_from(layout, direction).concat()) - 1.0).abs() < 1e-3, "{layout}");
        }
        let tail = response(layout, &only(wet(room(0.5, Vec3::ZERO))), 0.6);
        let total = decibels(energy(&tail.concat()));
        assert!(total.abs() < 0.3, "{layout}'s diffuse field is {total:.2} dB off");
        assert!(tail.len() < 6 || energy(&tail[3]) == 0.0, "the LFE channel sounds");
    }
}

#[test]
fn the_ears_differ_in_time_and_level_as_a_head_makes_them() {
    for degrees in (0..360).step_by(30) {
        let direction = to_the_left(degrees as f32);
        let ears = click_from(Layout::Binaural, direction);
        let lead =
            (at_frequency(&ears[0], 500.0) / at_frequency(&ears[1], 500.0)).arg() / std::f64::consts::TAU / 500.0;
        // A rigid sphere's low-frequency limit (Kuhn, 1977), for a radius of 8.75 cm.
        let expected = 3.0 * 0.0875 / 343.0 * f64::from(-direction.x);
        assert!((lead - expected).abs() < 1e-4, "{degrees}°: the left ear leads by {:.0} µs", lead * 1e6);
        let louder = level(&ears[0], (2000.0, 10_000.0)) - level(&ears[1], (2000.0, 10_000.0));
        let sideways = f64::from(-direction.x);
        assert!(if sideways.abs() < 0.1 { louder.abs() < 0.5 } else { louder * sideways.signum() > 5.0 }, "{louder}");
    }
    for ear in click_from(Layout::Binaural, Vec3::NEG_Y) {
        assert!(level(&ear, octave(500.0)).abs() < 4.0, "there is a hole under the head");
    }
}

#[test]
fn a_diffuse_tail_is_uncoloured_and_alike_at_the_ears_only_in_the_bass() {
    let ears = response(Layout::Binaural, &only(wet(room(3.0, Vec3::ZERO))), 2.0);
    for (centre, coherences) in [(125.0, 0.75..1.0), (250.0, 0.4..0.85), (1000.0, -0.2..0.2), (4000.0, -0.1..0.1)] {
        let [left, right] = [0, 1].map(|ear| band(&ears[ear], octave(centre)));
        let coherence = dot(&left, &right) / (energy(&left) * energy(&right)).sqrt();
        let level = decibels((energy(&left) + energy(&right)) / 2.0);
        println!("{centre} Hz: coherence {coherence:.2}, level {level:+.2} dB");
        assert!(coherences.contains(&coherence) && level.abs() < 0.7);
    }
}

#[test]
fn a_tail_comes_from_its_door_as_strongly_as_asked() {
    for direction in [Vec3::ZERO, to_the_left(70.0) * 0.4, Vec3::new(0.6, 0.0, 0.8)] {
        let channels = response(Layout::Ambix1, &only(wet(room(1.0, direction))), 1.0);
        assert!(intensity(&channels).abs_diff_eq(direction, 0.05), "{} for {direction}", intensity(&channels));
        assert!(level(&channels[0], MIDS).abs() < 0.4);
        assert!(decibels(energy(&channels[1..].concat())).abs() < 0.25);
    }
}

#[test]
fn two_doors_keep_their_own_tails() {
    let door = |id, time, direction| Heard { source: SourceId(id), ..wet(room(time, direction)) };
    let sources = vec![door(0, 0.3, Vec3::X), door(1, 2.0, Vec3::Z)];
    let channels = response(Layout::Ambix1, &Snapshot { sources, ..Snapshot::default() }, 1.0);
    assert!(intensity(&channels).abs_diff_eq(Vec3::new(0.5, 0.0, 0.5), 0.06));
    let late: Vec<_> = channels.iter().map(|channel| channel[24_000..].to_vec()).collect();
    assert!(intensity(&late).abs_diff_eq(Vec3::Z, 0.01));
}

#[test]
fn a_tail_that_is_sounding_turns_with_the_head() {
    let (mut mixer, mut renderer) = rig(Layout::Ambix1);
    mixer.play(SOURCE, impulse(), Default::default()).unwrap();
    mixer.publish(&only(wet(room(2.0, Vec3::NEG_Z)))).unwrap();
    take(&mut renderer, 10_000);
    mixer.publish(&Snapshot { orientation: Quat::from_rotation_y(90f32.to_radians()), ..Snapshot::default() }).unwrap();
    take(&mut renderer, 2400);
    assert!(intensity(&split(&take(&mut renderer, 4800), 4)).abs_diff_eq(Vec3::X, 0.02));
}

#[test]
fn a_file_that_is_not_sofa_is_refused_by_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in [&b""[..], b"\x89HDF\r\n\x1a\n\x02\x08\x08", b"RIFF"] {
        std::fs::write(&file, bytes).unwrap();
        let message = Hrtf::load(&file).unwrap_err().to_string();
        assert!(message.contains(file.path().to_str().unwrap()) && message.contains("SOFA"), "{message}");
    }
}
