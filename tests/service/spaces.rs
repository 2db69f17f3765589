//! Games' own axes, units and origins.

use glam::{DVec3, Quat, Vec3};
use nextroom::client::{Axes, Axis, Pose, Sound};
use nextroom::protocol::{Mapping, Space};

use crate::*;

/// Each preset, with its engine's forward, right and up as that engine's manual gives them.
const ENGINES: [(Axes, [Vec3; 3]); 4] = [
    (Axes::UNITY, [Vec3::Z, Vec3::X, Vec3::Y]),
    (Axes::UNREAL, [Vec3::X, Vec3::Y, Vec3::Z]),
    (Axes::GODOT, [Vec3::NEG_Z, Vec3::X, Vec3::Y]),
    (Axes::BEVY, [Vec3::NEG_Z, Vec3::X, Vec3::Y]),
];

fn mapping(axes: Axes, origin: [f64; 3]) -> Mapping {
    Mapping::new(&Space { axes, origin }).unwrap()
}

#[test]
fn in_every_engine_a_turned_head_keeps_its_front_right_and_top() {
    let mut random = fastrand::Rng::with_seed(1);
    for (axes, own) in ENGINES.into_iter().cycle().take(40) {
        let (space, turn) =
            (mapping(axes, [3.0, -4.0, 5.0]), Quat::from_array([(); 4].map(|()| random.f32() - 0.5)).normalize());
        let head = space.orientation_in(turn.into());
        for (own, ours) in own.into_iter().zip([Vec3::NEG_Z, Vec3::X, Vec3::Y]) {
            assert!(space.direction_in((turn * own).into()).abs_diff_eq(head * ours, 1e-5), "{axes:?}");
        }
        assert!(Quat::from_array(space.orientation_out(head)).abs_diff_eq(turn, 1e-5));
        assert!(
            DVec3::from(space.point_out(space.point_in([7.0, 8.0, 9.0]))).abs_diff_eq([7.0, 8.0, 9.0].into(), 1e-9)
        );
    }
}

#[test]
fn places_agree_with_the_engines_gltf_exporters() {
    assert_eq!(mapping(Axes::UNITY, [0.0; 3]).point_in([1.0, 2.0, 3.0]), DVec3::new(-1.0, 2.0, 3.0));
    assert_eq!(mapping(Axes::UNREAL, [0.0; 3]).point_in([100.0, 200.0, 300.0]), DVec3::new(1.0, 3.0, 2.0));
}

#[test]
fn an_unreal_player_who_yaws_right_hears_what_was_ahead_on_the_left() {
    let folder = tempfile::tempdir().unwrap();
    let wav = folder.path().join("heard.wav");
    let mut game =
        service::in_process(Settings { layout: Some(Layout::Stereo), wav: Some(wav.clone()), ..quiet() }).unwrap();
    game.set_axes(Axes::UNREAL);
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5; 100] });
    // FRotator(0, 90, 0).Quaternion(), which faces +Y.
    game.set_listener([0.0; 3], [0.0, 0.0, 0.5f32.sqrt(), 0.5f32.sqrt()]);
    game.set_source(0, [200.0, 0.0, 0.0]);
    game.play(0, 0, 1.0, false);
    listen(&mut game, 0.2);
    game.close().unwrap();
    let peak = |side| samples_of(&wav).into_iter().skip(side).step_by(2).fold(0.0, f32::max);
    assert!((0.2..0.3).contains(&peak(0)) && peak(1) < 0.01, "{} {}", peak(0), peak(1));
}

#[test]
fn every_engine_hears_the_same_rooms_alike_and_in_its_own_terms() {
    let heard = [Axes::GODOT, Axes::UNITY, Axes::UNREAL].map(|axes| {
        let (mut game, space) = (embed(), mapping(axes, [1000.0, 0.0, -300.0]));
        let theirs = |mut mesh: Mesh, space: Mapping| {
            mesh.vertices
                .iter_mut()
                .for_each(|at| *at = DVec3::from(space.point_out(Vec3::from(*at).into())).as_vec3().into());
            mesh
        };
        game.set_axes(axes);
        game.shift_origin([1000.0, 0.0, -300.0]);
        game.load_level(theirs(mesh_of(&[SHELL]), space));
        // The wall comes about its own origin, a quarter turn from how it stands.
        let (quarter, offset) = (Quat::from_rotation_y(std::f32::consts::FRAC_PI_2), Vec3::new(6.0, 0.0, 1.0));
        let mut wall = mesh_of(&WALL);
        wall.vertices.iter_mut().for_each(|at| *at = (quarter.inverse() * (Vec3::from(*at) - offset)).into());
        let orientation = space.orientation_out(quarter * space.orientation_in(AHEAD));
        let pose = Pose { position: space.point_out(offset.into()), orientation, ..Pose::default() };
        game.set_part(0, theirs(wall, mapping(axes, [0.0; 3])), pose).wait().unwrap();
        game.set_listener(space.point_out(HERE.into()), AHEAD);
        game.set_source(0, space.point_out(THERE.into()));
        game.report(0, Some(0));
        let source = figures(&mut game).sources[0];
        (level(&source), space.direction_in(source.direct.direction), space.length_in(source.direct.length))
    });
    let doorway = (DVec3::new(5.9, 1.5, 2.0) - DVec3::from(HERE)).normalize().as_vec3();
    for (level, direction, length) in heard {
        assert!((level - heard[0].0).abs() < 0.7 && direction.angle_between(doorway) < 0.15, "{heard:?}");
        assert!((8.9..9.4).contains(&length), "{heard:?}");
    }
}

#[test]
fn shifting_the_origin_makes_no_sound() {
    let folder = tempfile::tempdir().unwrap();
    let wav = folder.path().join("heard.wav");
    let mut game = service::in_process(Settings { wav: Some(wav.clone()), ..quiet() }).unwrap();
    let samples = (0..240).map(|frame| 0.5 * (frame as f32 * std::f32::consts::TAU / 240.0).sin()).collect();
    game.load_clip(0, Sound::Samples { rate: 48_000, samples });
    game.set_listener([0.0; 3], AHEAD);
    game.set_source(0, [0.0, 0.0, -2.0]);
    game.play(0, 0, 1.0, true);
    for shifts in 1..=4 {
        listen(&mut game, 0.1);
        // The game tells only of the listener's new coordinates, and then only of the source's.
        game.shift_origin([5000.0, 0.0, 0.0]);
        let x = -5000.0 * f64::from(shifts);
        if shifts % 2 == 0 { game.set_source(0, [x, 0.0, -2.0]) } else { game.set_listener([x, 0.0, 0.0], AHEAD) }
    }
    listen(&mut game, 0.1);
    game.close().unwrap();
    let sound = samples_of(&wav);
    let steady = &sound[sound.iter().position(|sample| sample.abs() > 0.05).unwrap() + 2400..][..20_000];
    assert!(steady.iter().zip(&steady[240..]).all(|(now, later)| (now - later).abs() < 1e-4));
}

#[test]
fn axes_that_make_no_sense_are_refused() {
    let mut game = embed();
    for (axes, cause) in [
        (Axes { z: Axis::NegX, ..Axes::GODOT }, "differ"),
        (Axes { forward: Axis::NegY, ..Axes::GODOT }, "forward"),
        (Axes { metres_per_unit: f64::NAN, ..Axes::GODOT }, "NaN"),
    ] {
        game.set_axes(axes);
        assert!(complaints(&mut game)[0].contains(cause));
    }
}
