//! Several listeners, cameras, newcomers, effort and rest.

#[path = "common/rooms.rs"]
mod rooms;

use std::f32::consts::PI;

use glam::{DVec3, Quat, Vec3};
use nextroom::scene::Level;
use nextroom::simulation::{Effort, Listener, ListenerId, MOST_LISTENERS, PlaceError, Simulation};
use nextroom::snapshot::SourceId;
use nextroom::trace::Backend;
use rooms::*;

const SECOND: ListenerId = ListenerId(1);

fn sealed_rooms() -> Simulation {
    simulation(Level::from_boxes(&[SHELL, ([6.0, 0.0, 0.0], [6.0, 3.0, 5.0])], plaster()), Backend::Cpu)
}

#[test]
fn each_player_hears_their_own_room_from_their_own_side() {
    let (mut simulation, sources) = (sealed_rooms(), [[4.5, 1.2, 0.9], [7.2, 1.8, 1.1]]);
    let alone = listen(&mut simulation, HERE, &sources, 20);
    assert_eq!(level(&alone[1]), -200.0);
    // The far source is at the second player's left, and so at their right once they have turned round.
    simulation
        .place_listener(SECOND, Listener { orientation: Quat::from_rotation_y(PI), ..Listener::at(THERE.into()) })
        .unwrap();
    let both = listen(&mut simulation, HERE, &sources, 20);
    assert_near(level(&both[0]), level(&alone[0]), 0.3);
    assert_near(level(&both[1]), level(&simulation.listeners().nth(1).unwrap().2.sources[1]), 0.01);
    assert_near(level(&both[1]), level(&both[0]), 1.5);
    assert!(both[1].arrivals[0].direction.abs_diff_eq(Vec3::X, 1e-3), "{:?}", both[1].arrivals[0]);

    assert!(simulation.remove_listener(SECOND) && !simulation.remove_listener(ListenerId::FIRST));
    assert_eq!(level(&simulation.update().sources[1]), -200.0);
}

#[test]
fn two_players_hear_a_source_once_and_a_microphone_adds_to_it() {
    let (mut simulation, source) = (sealed_rooms(), [[4.0, 1.5, 3.5]]);
    let alone = level(&listen(&mut simulation, HERE, &source, 20)[0]);
    for (microphone, more) in [(None, 0.0), (Some(2.0), 7.0)] {
        simulation.place_listener(SECOND, Listener { microphone, ..Listener::at(HERE.into()) }).unwrap();
        assert_near(level(&listen(&mut simulation, HERE, &source, 20)[0]), alone + more, 0.3);
    }
}

#[test]
fn a_camera_gives_directions_and_the_listener_distances() {
    let mut simulation = simulation(Level::default(), Backend::Cpu);
    let behind = Listener { camera: Some(DVec3::new(0.0, 0.0, 10.0)), ..Listener::at(DVec3::ZERO) };
    simulation.place_listener(ListenerId::FIRST, behind).unwrap();
    simulation.set_source(SourceId(0), DVec3::new(10.0, 0.0, 0.0)).unwrap();
    let heard = &simulation.update().sources[0];
    assert_near(level(heard), -20.0, 0.01);
    assert!(heard.arrivals[0].direction.abs_diff_eq(Vec3::new(1.0, 0.0, -1.0).normalize(), 1e-3));
}

#[test]
fn too_many_listeners_and_senseless_gains_are_refused() {
    let (mut simulation, listener) = (simulation(Level::default(), Backend::Cpu), Listener::at(DVec3::ZERO));
    let wrong = simulation.place_listener(SECOND, Listener { microphone: Some(f32::NAN), ..listener });
    assert!(matches!(wrong, Err(PlaceError::Gain(_))));
    (0..MOST_LISTENERS as u8).for_each(|id| simulation.place_listener(ListenerId(id), listener).unwrap());
    assert_eq!(simulation.place_listener(ListenerId(99), listener), Err(PlaceError::TooManyListeners));
    assert!(simulation.set_effort(Effort { share: 0.0, ..Effort::default() }).is_err());
}

#[test]
fn a_newcomer_is_heard_without_an_update_and_the_others_are_left_alone() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let before = listen(&mut simulation, HERE, &[THERE], 30);
    simulation.set_source(SourceId(1), THERE.into()).unwrap();
    let after = simulation.admit().sources.clone();
    assert_eq!(after[0], before[0]);
    assert_near(level(&after[1]), level(&before[0]), 1.0);
    simulation.admit();
    assert_eq!(simulation.statistics().segments, 0);
}

#[test]
fn less_effort_traces_less_and_sounds_much_the_same() {
    let sources: Vec<_> = (0..16).map(|index| [7.0 + 0.25 * f64::from(index), 1.5, 4.0]).collect();
    let [(full, all), (less, some)] = [1.0, 0.25].map(|share| {
        let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
        simulation.set_effort(Effort { share, ..Effort::default() }).unwrap();
        let heard = listen(&mut simulation, HERE, &sources, 20);
        (heard, simulation.statistics().rays)
    });
    assert!(some < all / 2, "{some} of {all}");
    full.iter().zip(&less).for_each(|(full, less)| assert_near(level(less), level(full), 1.5));
}

#[test]
fn a_crowd_that_arrives_together_spreads_its_turns_over_the_updates() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let crowd = Vec::from_iter((0..1000).map(|index| [9.0 + 0.001 * f64::from(index), 1.5, 4.0]));
    listen(&mut simulation, HERE, &crowd, 2);
    let budget = simulation.budget();
    let usual = budget.source_rays + budget.listener_rays + budget.cache_rays;
    for _ in 0..20 {
        simulation.update();
        let rays = simulation.statistics().rays;
        assert!((usual * 2 / 3..usual * 4 / 3).contains(&rays), "{rays} of {usual}");
    }
}

#[test]
fn a_still_scene_settles_and_any_change_wakes_it() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let changes: [fn(&mut Simulation); 4] = [
        |simulation| simulation.place(HERE.into(), &[THERE.into()]).unwrap(),
        |simulation| simulation.set_source(SourceId(0), DVec3::from(THERE) + 0.01).unwrap(),
        |simulation| simulation.set_listener(HERE.into(), Quat::from_rotation_y(1.0)).unwrap(),
        |simulation| assert!(simulation.remove_source(SourceId(0))),
    ];
    for change in changes {
        change(&mut simulation);
        assert!(!simulation.is_settled());
        assert!((0..200).any(|_| {
            simulation.update();
            simulation.is_settled()
        }));
        let settled = simulation.snapshot().clone();
        assert_eq!(simulation.update(), &settled);
    }
}
