//! A source's directivity, size, travel delay and Doppler shift, on rendered sound.

#[path = "render/measure.rs"]
mod measure;
#[path = "common/rooms.rs"]
mod rooms;
#[path = "render/scene.rs"]
mod scene;
#[path = "common/stage.rs"]
mod stage;

use std::f32::consts::{FRAC_PI_2, PI};
use std::f64::consts::TAU;

use glam::{Quat, Vec3};
use measure::{MIDS, RATE, at_frequency, band, decibels, dot, energy, intensity, level, octave, outside};
use nextroom::emission::{Directivity, Emission, Voicing};
use nextroom::render::{Layout, Play};
use nextroom::scene::{Level, Material};
use nextroom::snapshot::SourceId;
use nextroom::units::BAND_CENTRES;
use rooms::{Cuboid, HERE, SHELL, THERE, plaster, two_rooms};
use scene::{LOOP, SOURCE, impulse, tone};
use stage::*;

const HALL: Cuboid = ([-60.0, -9.0, -9.0], [60.0, 9.0, 9.0]);

/// Obstacles that reflect nothing, in a hall that doesn't either.
fn dead(obstacles: &[Cuboid], layout: Layout) -> Stage {
    Stage::new(Level::from_boxes(&[&[HALL], obstacles].concat(), Material::uniform(1.0, 0.0)), layout)
}

/// A mirror at x = 3 and nothing else.
fn mirror() -> Stage {
    Stage::new(
        Level::from_boxes(&[([3.0, -40.0, -40.0], [3.0, 40.0, 40.0])], Material::uniform(0.0, 0.0)),
        Layout::Omni,
    )
}

impl Stage {
    fn aim(&mut self, directivity: &Directivity, facing: Vec3) -> &mut Self {
        self.simulation
            .set_emission(SOURCE, &Emission { directivity: directivity.clone(), ..Emission::default() })
            .unwrap();
        self.simulation.turn_source(SOURCE, Quat::from_rotation_arc(Vec3::NEG_Z, facing.normalize())).unwrap();
        self
    }

    fn voice(&mut self, radius: f32, travel_delay: f32, doppler: f32) -> &mut Self {
        let voicing = Voicing { radius, travel_delay, doppler, ..Voicing::default() };
        self.simulation.set_emission(SOURCE, &Emission { voicing, ..Emission::default() }).unwrap();
        self
    }
}

fn gain_at(samples: &[f32], hertz: f32) -> f64 {
    decibels(at_frequency(samples, hertz.into()).norm_sqr())
}

#[test]
fn each_kind_of_pattern_has_its_level_by_angle_and_band() {
    let falling = |step: f32| std::array::from_fn(|band| -step * band as f32);
    let cone = Directivity::Cone { inner: 60.0, outer: 180.0, outside: falling(4.0) };
    let samples = Directivity::Samples([0.0, 4.0, 1.0, 2.0, 3.0, 0.5].map(falling));
    let narrowing = Directivity::Cardioid { weight: [0.5; 7], power: std::array::from_fn(|band| band as f32 / 2.0) };
    let between = std::array::from_fn(|band| 20.0 * (0.5 + 0.5 * 10f32.powf(-0.05 * band as f32)).log10());
    let turned = Quat::from_rotation_y;
    let cases = [
        (&Directivity::cardioid(0.5), turned(0.0), [0.0; 7]),
        (&Directivity::cardioid(0.5), turned(FRAC_PI_2), [-6.02; 7]),
        (&Directivity::cardioid(0.75), turned(PI), [-6.02; 7]),
        (&narrowing, turned(FRAC_PI_2), falling(3.01)),
        (&cone, turned(0.5), [0.0; 7]),
        (&cone, turned(PI / 3.0), falling(2.0)),
        (&cone, turned(2.0), falling(4.0)),
        (&samples, turned(PI), falling(4.0)),
        // Turned to its right, it has the listener on its left.
        (&samples, turned(-FRAC_PI_2), falling(1.0)),
        (&samples, turned(-PI / 4.0), between),
        (&samples, Quat::from_rotation_x(-FRAC_PI_2), falling(3.0)),
    ];
    let mut stage = dead(&[], Layout::Omni);
    for (directivity, orientation, levels) in cases {
        stage.place([0.0, 0.0, -1.0], [0.0; 3]).aim(directivity, Vec3::NEG_Z);
        stage.simulation.turn_source(SOURCE, orientation).unwrap();
        let sound = stage.click(5).remove(0);
        for (centre, level) in BAND_CENTRES.into_iter().zip(levels) {
            assert_close(gain_at(&sound, centre), level.into(), 0.4);
        }
    }
}

#[test]
fn a_reflection_and_a_bent_path_have_the_level_of_the_way_that_they_leave() {
    let cardioid = Directivity::cardioid(0.5);
    let mut stage = mirror();
    // The reflection leaves along (3, 0, 4).
    let omni = stage.place([0.0, 0.0, 8.0], [0.0; 3]).settle().click(6);
    let aimed = stage.aim(&cardioid, Vec3::X).settle().click(6);
    for (metres, cosine) in [(8.0, 0.0), (10.0, 0.6)] {
        let [omni, aimed] = [&omni, &aimed].map(|sound| gain_at(&around(sound, frames(metres))[0], 1000.0));
        assert_close(omni, decibels(1.0 / (metres * metres)), 0.7);
        assert_close(aimed - omni, 2.0 * decibels(0.5 + 0.5 * cosine), 0.1);
    }

    // Over a wall, the sound leaves at 45° upward.
    let mut stage = dead(&[([0.0, -9.0, -9.0], [0.0, 2.0, 9.0])], Layout::Omni);
    let omni = level(&stage.place([2.0, 0.0, 0.0], [-2.0, 0.0, 0.0]).click(6)[0], MIDS);
    for (facing, change) in [(Vec3::new(1.0, 1.0, 0.0), 0.0), (Vec3::new(1.0, -1.0, 0.0), -6.0)] {
        assert_close(level(&stage.aim(&cardioid, facing).click(6)[0], MIDS) - omni, change, 0.3);
    }
}

#[test]
fn a_room_is_fed_the_power_that_a_pattern_radiates() {
    let mut stage =
        Stage::new(Level::from_boxes(&[([0.0; 3], [7.0, 4.0, 6.0])], Material::uniform(0.1, 0.5)), Layout::Omni);
    let late = |stage: &mut Stage| level(&stage.settle().click(120)[0][4800..], MIDS);
    let omni = late(stage.place([2.0, 1.5, 2.0], [5.0, 2.0, 3.5]));
    let beam = |degrees: f32| Directivity::Cone { inner: degrees, outer: degrees, outside: [-120.0; 7] };
    let share = |degrees: f64| 0.5 - 0.5 * (degrees / 2.0).to_radians().cos();
    for (directivity, power) in
        [(Directivity::cardioid(0.5), 1.0 / 3.0), (beam(90.0), share(90.0)), (beam(20.0), share(20.0))]
    {
        let found = late(stage.aim(&directivity, Vec3::new(0.3, 0.2, -1.0))) - omni;
        println!("the tail is {found:.2} dB, for a power of {:.2} dB", decibels(power));
        assert_close(found, decibels(power), 0.7);
    }
}

#[test]
fn turning_toward_a_doorway_fills_the_next_room_without_a_new_ray() {
    let cone = Directivity::Cone { inner: 40.0, outer: 80.0, outside: [-30.0; 7] };
    let mut stage = Stage::new(two_rooms(Material::uniform(0.4, 0.5)), Layout::Omni);
    stage.place(HERE, [8.0, 1.2, 2.5]).aim(&cone, Vec3::X);
    while stage.simulation.statistics().rays > 0 || stage.simulation.snapshot().sources[0].arrivals.is_empty() {
        stage.simulation.update();
    }
    let away = level(&stage.click(30)[0], MIDS);
    let toward = level(&stage.aim(&cone, Vec3::NEG_X).click(30)[0], MIDS);
    assert!(toward > away + 8.0 && stage.simulation.statistics().rays == 0, "{away} and {toward}");
}

#[test]
fn a_large_source_widens_with_its_energy_kept_until_it_surrounds_the_listener() {
    let mut stage = dead(&[], Layout::Ambix3);
    let mut last = f32::MAX;
    for metres in [8.0f64, 4.0, 2.2, 2.0, 1.9, 1.0, 0.1, 0.0] {
        let sound = stage.place([0.0; 3], [metres, 0.0, 0.0]).voice(2.0, 1.0, 1.0).click(8);
        let sound: Channels = sound.iter().map(|channel| band(&[&[0.0; 480], &channel[..]].concat(), MIDS)).collect();
        for order in 0..4 {
            let found = decibels(energy(&sound[order * order..][..2 * order + 1].concat()));
            assert_close(found, decibels(metres.max(2.0).powi(-2)), 0.7);
        }
        let focus = intensity(&sound).x;
        assert!(focus < last + 0.01);
        if metres >= 2.0 {
            assert_close(focus.into(), 0.5 + 0.5 * (1.0 - 4.0 / (metres * metres)).sqrt(), 0.04);
        }
        last = focus;
    }
    assert!(last.abs() < 0.06);
}

#[test]
fn from_inside_a_source_the_ears_differ_and_every_speaker_sounds() {
    let ears = dead(&[], Layout::Binaural).place([0.0; 3], [0.0; 3]).voice(1.0, 1.0, 1.0).click(10);
    let [left, right] = [0, 1].map(|ear| band(&ears[ear], MIDS));
    let (coherence, level) =
        (dot(&left, &right) / (energy(&left) * energy(&right)).sqrt(), energy(&left) + energy(&right));
    println!("coherence {coherence:.2}, level {:.2} dB", decibels(level / 2.0));
    assert!(coherence.abs() < 0.3 && decibels(level / 2.0).abs() < 1.0);
    for speaker in dead(&[], Layout::Quad).place([0.0; 3], [0.0; 3]).voice(1.0, 1.0, 1.0).click(2) {
        assert_close(energy(&speaker), 0.25, 0.01);
    }
}

#[test]
fn walking_through_a_large_source_makes_no_click() {
    let mut stage = dead(&[], Layout::Binaural);
    let at = |update: usize| [0.05 * update as f64 - 4.0, 0.0, 0.0];
    stage.place(at(0), [0.0; 3]).voice(2.0, 1.0, 1.0).play(tone(200), LOOP).update(10);
    let ears = stage.run(160, |stage, update| _ = stage.place(at(update), [0.0; 3]));
    assert!(ears[0].chunks(4096).all(|window| outside(window, 0.0, 2000.0) < -60.0));
}

#[test]
fn a_large_source_casts_a_softer_shadow() {
    let mut stage = dead(&[([0.0, -9.0, -9.0], [0.0, 0.0, 9.0])], Layout::Omni);
    let [point, large] = [0.0, 2.0].map(|radius| {
        let heights = (-70..=30).map(|step| 0.1 * f64::from(step));
        let loss = |height: f64| {
            let sound = stage.place([4.0, height, 0.0], [-4.0, 0.0, 0.0]).voice(radius, 1.0, 1.0).click(6);
            gain_at(&sound[0], 4000.0) + decibels(64.0 + height * height)
        };
        heights.map(loss).collect::<Vec<_>>()
    });
    let penumbra = |levels: &[f64]| levels.iter().filter(|level| (-12.0..-1.0).contains(*level)).count();
    assert!(penumbra(&large) > 2 * penumbra(&point) && large.is_sorted_by(|deeper, next| deeper - 0.1 < *next));
    // Half of it is seen from the shadow's boundary. Far to either side, its size hardly matters.
    assert_close(large[70], -3.0, 0.7);
    assert!(large[60] > point[60] + 6.0 && (large[0] - point[0]).abs() < 1.5 && large[100] > -0.1);
}

#[test]
fn with_travel_delay_scaled_the_whole_response_moves_as_one() {
    let mut stage = Stage::new(Level::from_boxes(&[SHELL], plaster()), Layout::Omni);
    stage.place(HERE, THERE);
    (0..5).for_each(|_| _ = stage.settle());
    let sounds = [1.0, 0.5, 0.0].map(|factor| stage.voice(0.0, factor, 1.0).click(90).remove(0));
    let whole = first_sound(&sounds[0]);
    assert_close(whole as f64, frames(8.723) as f64, 2.0);
    for (sound, factor) in sounds.iter().zip([1.0, 0.5, 0.0]) {
        let start = first_sound(sound);
        assert_close(start as f64, factor * whole as f64, 2.0);
        let [found, wanted] =
            [&sound[start..], &sounds[0][whole..]].map(|sound| band(&sound[..24_000], octave(1000.0)));
        for part in [0..960, 960..24_000] {
            let (found, wanted) = (&found[part.clone()], &wanted[part]);
            assert!(dot(found, wanted) > 0.9 * energy(wanted) && energy(found) < 1.1 * energy(wanted));
        }
    }
}

/// The frequency of the strongest part of a sound within 10 % of 1 kHz.
fn pitch(samples: &[f32]) -> f64 {
    let hann = |frame: usize| (0.5 - 0.5 * (TAU * frame as f64 / samples.len() as f64).cos()) as f32;
    let windowed: Vec<_> = samples.iter().enumerate().map(|(frame, sample)| sample * hann(frame)).collect();
    let strengths = (900..1100).map(|hertz| (gain_at(&windowed, hertz as f32), hertz));
    strengths.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, hertz)| hertz.into())
}

#[test]
fn doppler_and_travel_delay_are_scaled_each_on_its_own() {
    let mut stage = dead(&[], Layout::Omni);
    for (travel_delay, doppler) in [(1.0, 1.0), (0.0, 1.0), (1.0, 0.0), (0.0, 0.0), (0.5, 2.0), (2.0, 0.5)] {
        for (from, speed) in [(10.0, 10.0), (30.0, -10.0)] {
            let at = |update: usize| [from + speed * TICK * update as f64, 0.0, 0.0];
            stage.place([0.0; 3], at(0)).voice(0.0, travel_delay, doppler).play(tone(1000), LOOP);
            let sound = stage.run(60, |stage, update| _ = stage.place([0.0; 3], at(update))).remove(0);
            assert_close(pitch(&sound[32_000..]), 1000.0 * (1.0 - f64::from(doppler) * speed / 343.0), 1.0);

            // A clip that starts on the way is heard whole, after its own travel time.
            stage.play(impulse(), Play { gain: 100.0, ..Play::default() });
            let sound = stage.run(12, |stage, update| _ = stage.place([0.0; 3], at(60 + update))).remove(0);
            assert_close(first_sound(&sound) as f64 / RATE, f64::from(travel_delay) * at(60)[0] / 343.0, 0.005);
            assert!(sound[first_sound(&sound)..][..3].iter().any(|&sample| sample > 1.5));
            stage.mixer.stop(SOURCE);
            assert!(energy(&stage.update(20)[0][12_000..]) == 0.0);
        }
    }
}

#[test]
fn a_reflection_has_its_own_doppler_shift_or_none_and_keeps_its_gap() {
    for doppler in [1.0, 0.0] {
        // The source leaves the listener for the mirror, so its image comes nearer.
        let (mut stage, at) = (mirror(), |update: usize| [-17.0 + 8.0 * TICK * update as f64, 0.0, 0.0]);
        stage.place([-25.0, 0.0, 0.0], at(0)).voice(0.0, 0.0, doppler).settle().play(tone(1000), LOOP);
        let sound = stage.run(100, |stage, update| _ = stage.place([-25.0, 0.0, 0.0], at(update))).remove(0);
        let shift = f64::from(doppler) * 1000.0 * 8.0 / 343.0;
        assert_close(pitch(&sound[48_000..]), 1000.0 - shift, 1.0);
        let raised = gain_at(&sound[48_000..], 1023.3) - gain_at(&sound[48_000..], (1000.0 - shift) as f32);
        assert!(if doppler == 1.0 { raised > -8.0 } else { raised < -20.0 }, "{raised}");

        stage.update(20);
        let sound = stage.play(impulse(), Play { gain: 100.0, ..Play::default() }).update(10).remove(0);
        let gap = 200 + first_sound(&sound[first_sound(&sound) + 200..]);
        assert_close(gap as f64 / RATE, 2.0 * (3.0 - at(99)[0]) / 343.0, if doppler == 1.0 { 1e-4 } else { 0.01 });
    }
}

#[test]
fn a_teleport_makes_no_sweep() {
    let mut stage = dead(&[], Layout::Omni);
    for (metres, travel_delay) in [(1.5, 1.0), (3.5, 1.0), (20.0, 1.0), (20.0, 0.0)] {
        stage.place([0.0; 3], [10.0, 0.0, 0.0]).voice(0.0, travel_delay, 1.0).play(tone(4000), LOOP);
        let sound = stage.run(50, |stage, update| {
            stage.place([0.0; 3], [if update < 25 { 10.0 } else { 10.0 + metres }, 0.0, 0.0]);
        });
        let stray = outside(&sound[0][4800..], 3900.0, 4100.0);
        assert!(stray < -25.0, "{metres} m: {stray} dB");
        stage.mixer.stop(SOURCE);
        stage.update(20);
    }
}

#[test]
fn a_bad_property_is_named_and_changes_nothing() {
    let mut stage = dead(&[], Layout::Omni);
    let before = stage.place([0.0; 3], [1.0, 0.0, 0.0]).click(5);
    let voicing = Voicing { radius: 5.0, doppler: f32::NAN, ..Voicing::default() };
    let directivity = Directivity::Cone { inner: 90.0, outer: 45.0, outside: [-9.0; 7] };
    for (id, emission, word) in [
        (SOURCE, Emission { voicing, ..Emission::default() }, "Doppler"),
        (SOURCE, Emission { directivity, ..Emission::default() }, "outer angle is 45"),
        (SourceId(8), Emission::default(), "no source 8"),
    ] {
        assert!(stage.simulation.set_emission(id, &emission).unwrap_err().to_string().contains(word));
    }
    assert_eq!(stage.click(5), before);
}
