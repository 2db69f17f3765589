//! Hearing through the client, on a server with no sound card and no player.

use std::time::Duration;

use glam::{DVec3, Vec3};
use nextroom::client::{Axes, Client, SourceParameters};
use nextroom::design::{Scope, SoundDesign};
use nextroom::hearing::{Ears, FIRST_DOOR_EAR, FIRST_MICROPHONE, Listening, Noise, Query, Rules};
use nextroom::units::decibels;

use crate::rooms::assert_near;
use crate::stealth::{Plan, alerts, play, server};

const HALL: [f64; 3] = [2.0, 1.7, 1.5];
const STORE: [f64; 3] = [14.0, 1.0, 1.0];

#[test]
fn the_guard_comes_for_the_thief_unless_she_shuts_the_door_or_starts_the_machine() {
    let mut audio = server().unwrap();
    let caught = [Plan::WalkIn, Plan::ShutTheDoor, Plan::StartTheMachine, Plan::WalkIn]
        .map(|plan| play(&mut audio, plan).unwrap());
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
    for (event, gain) in
        [(step.tagged(1), 0.0), (step.tagged(2), 9.0), (Noise { source: Some(8), ..step }.tagged(1), -20.0)]
    {
        audio.emit(&[event]);
        audio.commit();
        let report = alerts(&mut audio).unwrap();
        let (heard, [x, y, z]) = (report.items[0].heard, plain.direction);
        assert_near(heard.level, plain.level + gain, 0.3);
        assert!(Vec3::from(heard.direction).distance(Vec3::new(x, z, y)) < 1e-3);
        assert!(
            DVec3::from(report.way(&heard).next().unwrap().position).distance(unreal([8.0, 1.05, 4.5]).into()) < 30.0
        );
    }
    audio.set_ears(4, Ears::default());
    audio.commit();
    assert!(alerts(&mut audio).unwrap_err().to_string().contains("no guard 4"));
}

/// Waits until what is reported of source 0 at a listener is above some decibels.
fn until_above(audio: &mut Client, listener: u8, level: f32) {
    let loud =
        |source: &SourceParameters| source.listener == listener && decibels(source.reverb.gains[3].powi(2)) > level;
    let found = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        audio.parameters().is_some_and(|parameters| parameters.sources.iter().any(loud))
    });
    assert!(found, "listener {listener} never had {level} dB");
}

#[test]
fn a_games_microphone_its_ear_at_a_door_and_its_standing_still_reach_the_sound() {
    let mut audio = server().unwrap();
    audio.set_door(0, 0.0);
    audio.settle_hearing().wait().unwrap();
    audio.set_source(0, STORE);
    audio.report(0, Some(0));
    audio.set_listener([7.75, 1.5, 4.5], [0.0, 0.0, 0.0, 1.0]);
    audio.set_microphone(1, [10.0, 1.5, 3.0], 20.0);
    audio.set_listening(0, Listening { door_reach: 0.6, quiet_boost: 40.0 });
    audio.commit();
    // The store's own reverberation is at about -1 dB, and the hall gets about -35 dB of it.
    until_above(&mut audio, FIRST_MICROPHONE + 1, 12.0);
    until_above(&mut audio, FIRST_DOOR_EAR, -12.0);
    audio.set_hearing_rules(Some(Rules { quiet_tags: vec![7], quiet_seconds: 0.3, ..Rules::default() }));
    audio.tag_source(0, Some(7));
    audio.commit();
    until_above(&mut audio, 0, -10.0);
}
