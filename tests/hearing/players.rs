//! What listening adds to a player's sound.

use glam::Quat;
use nextroom::drive::impulse_responses;
use nextroom::hearing::{Listening, Players, Rules};
use nextroom::render::{Layout, Settings};
use nextroom::simulation::{ListenerId, Simulation};
use nextroom::snapshot::SourceId;
use nextroom::units::decibels;

use crate::rooms::{HERE, THERE, assert_near, listen};
use crate::rooms_with_door;

/// Each source's rendered decibels, after some updates with the player in one place.
fn rendered(simulation: &mut Simulation, players: &mut Players, place: [f64; 3], now: f64, updates: usize) -> Vec<f32> {
    simulation.set_listener(place.into(), Quat::IDENTITY).unwrap();
    for _ in 0..updates {
        players.apply(simulation, now);
        simulation.update();
    }
    let settings = Settings { layout: Layout::Omni, ..Settings::default() };
    let responses = impulse_responses(&simulation.snapshot().sources, Quat::IDENTITY, &settings, 24_000).unwrap();
    responses.iter().map(|response| decibels(response.iter().map(|sample| sample * sample).sum())).collect()
}

#[test]
fn a_player_hears_through_a_shut_door_by_listening_at_it_or_by_a_microphone() {
    let (simulation, players) = (&mut rooms_with_door(0.0), &mut Players::default());
    let (at_door, behind) = ([5.75, 1.5, 2.5], [6.25, 1.5, 2.5]);
    listen(simulation, behind, &[THERE], 0);
    let inside = rendered(simulation, players, behind, 0.0, 8)[0];
    assert!(rendered(simulation, players, at_door, 0.0, 8)[0] < inside - 20.0);
    players.set_listening(ListenerId::FIRST, Listening { door_reach: 0.6, quiet_boost: 0.0 }).unwrap();
    assert_near(rendered(simulation, players, at_door, 0.0, 8)[0], inside - 3.0, 1.0);
    assert!(rendered(simulation, players, HERE, 0.0, 8)[0] < inside - 20.0);

    players.set_microphone(2, behind.into(), 6.0).unwrap();
    assert_near(rendered(simulation, players, HERE, 0.0, 8)[0], inside + 6.0, 1.0);
    players.remove_microphone(2).unwrap();
    assert!(rendered(simulation, players, HERE, 0.0, 1)[0] < inside - 20.0);
    assert_eq!(simulation.listeners().count(), 1);
}

#[test]
fn tagged_sounds_rise_while_a_player_stands_still_and_fall_when_she_moves() {
    let (simulation, players) = (&mut rooms_with_door(1.0), &mut Players::default());
    listen(simulation, HERE, &[THERE, THERE], 8);
    players.set_rules(Rules { quiet_tags: vec![5], quiet_seconds: 2.0, ..Rules::default() }).unwrap();
    players.set_listening(ListenerId::FIRST, Listening { door_reach: 0.0, quiet_boost: 10.0 }).unwrap();
    players.tag(SourceId(0), Some(5));
    players.tag(SourceId(1), Some(6));
    let moved = [HERE[0] + 0.3, HERE[1], HERE[2]];
    for (now, place, risen) in
        [(0.0, HERE, 0.0), (1.0, HERE, 5.0), (4.0, HERE, 10.0), (4.125, moved, 5.0), (4.25, HERE, 0.0)]
    {
        let levels = rendered(simulation, players, place, now, 1);
        assert_near(levels[0] - levels[1], risen, 0.7);
    }
}
