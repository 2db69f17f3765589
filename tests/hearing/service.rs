//! Hearing through the client, on a server with no sound card and no player.

use std::time::Duration;

use glam::{DVec3, Vec3};
use nextroom::client::{Axes, Client};
use nextroom::design::{Scope, SoundDesign};
use nextroom::hearing::{Ears, Listening, Noise, Query, Rules};
use nextroom::units::decibels;

use crate::rooms::assert_near;
use crate::stealth::{Plan, alerts, play, server};

const HALL: [f64; 3] = [2.0, 1.7, 1.5];
const STORE: [f64; 3] = [14.0, 1.0, 1.0];

#[test]
fn the_guard_comes_for_the_thief_unless_she_shuts_the_door_or_starts_the_machine() {
    let mut audio = server().unwrap();
    let caught = [Plan::WalkIn, Plan::ShutTheDoor, Plan::StartTheMachine, Plan::WalkIn].map(|plan| play(&mut audio, plan).unwrap());
    assert!(caught[0].is_some());
    assert_eq!(caught[1..], [None, None, caught[0]]);
}

#[test]
fn a_game_speaks_to_its_guards_in_its_own_axes_and_its_designs_and_rules_reach_them() {
    let mut audio = server().unwrap();
    let plain = audio.query(&[Query { listener: HALL, noise: Noise::new(STORE, 60.0) }]).wait().unwrap().items[0].heard;
    let unreal = |[x, y, z]: [f64; 3]| [100.0 * x, 100.0 * z, 100.0 * y];
    audio.set_axes(Axes::UNREAL);
    audio.set_guard(3, unreal(HALL));
    audio.set_ears(3, Ears { threshold: 10.0, listening: Listening { door_reach: 60.0, quiet_boost: 9.0 } });
    audio.set_source(8, unreal(STORE));
    audio.design_sound(Scope::Source(8), SoundDesign { late: Some(-20.0), ..SoundDesign::default() });
    audio.set_hearing_rules(Some(Rules { quiet_tags: vec![2], ..Rules::default() }));
    audio.pass_time(5.0);
    let step = Noise::new(unreal(STORE), 60.0);
    for (event, gain) in [(step.tagged(1), 0.0), (step.tagged(2), 9.0), (Noise { source: Some(8), ..step }.tagged(1), -20.0)] {
        audio.emit(&[event]);
        audio.commit();
        let report = alerts(&mut audio).unwrap();
        let (heard, [x, y, z]) = (report.items[0].heard, plain.direction);
        assert_near(heard.level, plain.level + gain, 0.3);
        assert!(Vec3::from(heard.direction).distance(Vec3::new(x, z, y)) < 1e-3);
        assert!(DVec3::from(report.way(&heard).next().unwrap().position).distance(unreal([8.0, 1.05, 4.5]).into()) < 30.0);
    }
    audio.set_ears(4, Ears::default());
    audio.commit();
    assert!(alerts(&mut audio).unwrap_err().to_string().contains("no guard 4"));
}

/// Waits until source 0 reaches one of the service's listeners, or its mix, at a level that satisfies.
fn until(audio: &mut Client, holds: impl Fn(f32) -> bool) -> f32 {
    let found = (0..3000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        LEVEL_OF_SOURCE
    });
    found.expect("it never happened")
}
