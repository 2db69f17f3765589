//! A service that dies, or is stuck, under a game that goes on.

use nextroom::client::{Axes, Pose, Sound};

use crate::*;

fn restored(game: &mut Client) {
    eventually(|| game.events().find(|event| *event == Event::Restored));
}

#[test]
fn a_killed_service_comes_back_with_the_world_as_it_now_is() {
    let folder = tempfile::tempdir().unwrap();
    let mut game = launch(&["--layout=omni", "--wav", folder.path().join("heard.wav").to_str().unwrap()]);
    game.set_axes(Axes { metres_per_unit: 2.0, ..Axes::GODOT });
    game.set_part(9, mesh_of(&WALL), Pose::default());
    game.set_axes(Axes::GODOT);
    game.load_level(mesh_of(&[SHELL]));
    game.set_part(1, mesh_of(&WALL), Pose { position: [3.0, 0.0, 0.0], ..Pose::default() });
    game.move_part(1, Pose::default());
    game.set_part(2, mesh_of(&[rooms::LEAF]), Pose::default());
    game.remove_part(2);
    settle(&mut game);
    game.add_door(0, DOORWAY, "wood");
    game.set_door(0, 0.4);
    game.load_level("gone.obj");
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5; 100] });
    game.set_listener(HERE, AHEAD);
    game.shift_origin([100.0, 0.0, 0.0]);
    let there = [THERE[0] - 100.0, THERE[1], THERE[2]];
    for source in 0..3 {
        game.set_source(source, there);
        game.play(source, 0, 1.0, true);
    }
    game.stop(1);
    game.report(0, Some(0));
    assert_eq!(complaints(&mut game).len(), 1);
    let (heard, before) = (figures(&mut game).sources[0], game.status().wait().unwrap());

    signal("KILL", before.process);
    game.remove_source(2);
    game.commit();
    restored(&mut game);
    let again = figures(&mut game).sources[0];
    let after = status_when(&mut game, |status| status.voices == 1);
    assert!(
        after.process != before.process && (after.sources, after.triangles, after.refused) == (2, before.triangles, 0),
        "{after:?}"
    );
    assert!((level(&again) - level(&heard)).abs() < 1.0, "{heard:?} {again:?}");
    assert!((again.direct.length - heard.direct.length).abs() < 0.1);
    game.close().unwrap();
    assert!(samples_of(&folder.path().join("heard-restart1.wav")).iter().any(|sample| sample.abs() > 1e-3));
}

#[test]
fn a_stuck_service_holds_up_no_call_and_is_replaced() {
    let mut game =
        Client::launch(&Launch { patience: Duration::from_secs(3), ..launching(&["--layout=omni"]) }).unwrap();
    let stuck = game.status().wait().unwrap().process;
    signal("STOP", stuck);
    let asked = game.status();
    // Far more than a socket holds.
    for frame in 0..3000 {
        (0..100).for_each(|source| game.set_source(source, [f64::from(frame) * 0.001, 0.0, 0.0]));
        game.commit();
    }
    game.set_listener([0.0; 3], AHEAD);
    game.report(99, Some(0));
    game.commit();
    assert_ne!(asked.wait().unwrap().process, stuck);
    assert!(matches!(game.events().next(), Some(Event::Lost(why)) if why.contains("stuck")));
    assert!((figures(&mut game).sources[0].direct.length - 2.999).abs() < 1e-4);
}

#[test]
fn frames_that_pile_up_are_merged_without_changing_what_they_mean() {
    let mut game = launch(&["--layout=omni"]);
    let process = game.status().wait().unwrap().process;
    signal("STOP", process);
    game.set_listener([0.0; 3], AHEAD);
    for frame in 1..=2000 {
        if frame % 500 == 0 {
            game.remove_source(7);
            game.shift_origin([1.0, 0.0, 0.0]);
        }
        (0..50).for_each(|source| game.set_source(source, [f64::from(frame) * 0.001, 0.0, 0.0]));
        game.commit();
    }
    game.report(7, Some(0));
    signal("CONT", process);
    assert_eq!(complaints(&mut game), [""; 0]);
    assert!((figures(&mut game).sources[0].direct.length - 6.0).abs() < 1e-4);
}

#[test]
fn a_client_that_connected_by_hand_waits_for_nothing_and_joins_the_next_service() {
    let folder = tempfile::tempdir().unwrap();
    let first = Server::start(folder.path());
    let mut game = first.connect();
    drop(first);
    assert!(matches!(game.status().wait(), Err(ClientError::Lost)) && game.game().is_none());
    game.load_level(mesh_of(&[SHELL]));
    game.set_source(1, HERE);
    game.commit();
    let _second = Server::start(folder.path());
    restored(&mut game);
    let status = game.status().wait().unwrap();
    assert_eq!((status.sources, status.triangles), (1, 12));
}

#[test]
fn a_service_ends_with_its_game_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let (socket, mut command) = (folder.path().join("socket"), Server::command(&folder.path().join("socket")));
    command.args(["--exit-with-stdin", "--scratch"]).arg(folder.path()).stdin(Stdio::piped());
    let mut server = Server(command.spawn().unwrap(), socket);
    eventually(|| Client::connect(&server.1).ok()).load_level(mesh_of(&[SHELL])).wait().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 2, "the socket, and the level's analysis");
    // Waiting closes its standard input, as the death of a game would.
    assert!(server.0.wait().unwrap().success() && !folder.path().exists());
}

#[test]
fn a_service_that_cant_start_is_an_error() {
    let why = |result: Result<Client, ClientError>| result.err().unwrap().to_string();
    assert!(
        why(Client::launch(&Launch { program: "/no/nextroom".into(), ..Launch::default() })).contains("/no/nextroom")
    );
    assert!(why(Client::launch(&launching(&["--effort=7"]))).contains("ended with"));
    assert!(why(service::in_process(Settings { effort: Some(7.0), ..quiet() })).contains("effort is 7"));
}

#[test]
fn a_restart_waits_for_a_broken_scene_and_restores_no_value_that_was_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut game) = (folder.path().join("rooms.toml"), launch(&["--layout=omni"]));
    let boxes =
        [&[SHELL][..], &WALL].concat().into_iter().map(|(min, max)| format!("[[box]]\nmin = {min:?}\nmax = {max:?}\n"));
    let scene = format!("version = 1\n{}", boxes.collect::<String>());
    std::fs::write(&path, &scene).unwrap();
    game.load_level(path.as_path());
    game.add_door(0, DOORWAY, "door_solid");
    game.set_door(0, 0.0);
    game.set_listener(HERE, AHEAD);
    game.set_source(0, THERE);
    game.report(0, Some(0));
    settle(&mut game);
    game.set_door(0, -0.001);
    game.set_source(0, [f64::NAN; 3]);
    let (shut, before) = (figures(&mut game).sources[0], game.status().wait().unwrap());

    std::fs::write(&path, format!("{scene}oops")).unwrap();
    signal("KILL", before.process);
    eventually(|| game.events().find(|event| matches!(event, Event::Lost(why) if why.contains("rooms.toml"))));
    std::fs::write(&path, &scene).unwrap();
    restored(&mut game);
    settle(&mut game);
    let again = figures(&mut game).sources[0];
    assert!((level(&again) - level(&shut)).abs() < 3.0, "{shut:?} {again:?}");
}
