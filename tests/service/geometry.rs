//! Levels, parts and doors that come while sound plays, and things' lifetimes.

use nextroom::client::{Pose, Sound, Surface};

use crate::*;

fn hearing_there(game: &mut Client) {
    game.set_listener(HERE, AHEAD);
    game.set_source(0, THERE);
    game.report(0, Some(0));
}

fn heard(game: &mut Client) -> f32 {
    level(&figures(game).sources[0])
}

#[test]
fn rooms_come_as_parts_and_a_door_hung_in_them_shuts_opens_and_goes() {
    let mut game = embed();
    // Nothing is waited for: the door waits for its doorway to be found, and the frame for the door.
    game.set_part(5, mesh_of(&[SHELL]), Pose::default());
    game.set_part(6, mesh_of(&WALL), Pose::default());
    game.add_door(3, DOORWAY, "wood");
    game.set_door(3, 0.0);
    hearing_there(&mut game);
    assert_eq!(complaints(&mut game), [""; 0]);
    let shut = heard(&mut game);
    game.set_door(3, 1.0);
    let open = heard(&mut game);
    game.set_door(3, 0.0);
    game.remove_door(3);
    let gone = heard(&mut game);
    assert!(shut < open - 10.0 && (gone - open).abs() < 1.0, "{shut} {open} {gone}");
    assert!(refusal(game.add_door(3, HERE, "wood")).contains("no open doorway"));
    assert!(refusal(game.add_door(3, DOORWAY, "wod")).contains("wood"));
}

#[test]
fn a_hole_that_is_blown_in_a_wall_is_heard_and_so_is_the_wall_moving_away() {
    let mut game = embed();
    game.load_level(mesh_of(&[SHELL]));
    game.set_part(0, mesh_of(&[([5.9, 0.0, 0.0], [6.1, 3.0, 5.0])]), Pose::default());
    hearing_there(&mut game);
    let sealed = heard(&mut game);
    game.set_part(0, mesh_of(&WALL), Pose::default());
    let holed = heard(&mut game);
    game.move_part(0, Pose { position: [20.0, 0.0, 0.0], ..Pose::default() });
    let moved = heard(&mut game);
    game.remove_part(0);
    assert_eq!(settle(&mut game).triangles, 12);
    assert!(sealed < -80.0 && holed > -30.0 && moved > holed + 4.0, "{sealed} {holed} {moved}");
}

#[test]
fn bad_geometry_is_named_and_leaves_the_level_as_it_was() {
    let (mut game, good) = (embed(), mesh_of(&[SHELL]));
    game.load_level(good.clone());
    let loud = Surface::Custom { absorption: [0.1; 7], scattering: [0.1; 7], transmission_loss: Some([-3.0; 7]) };
    for (mesh, cause) in [
        (Mesh { triangles: vec![[0, 1, 99]], ..good.clone() }, "vertex 99"),
        (Mesh { vertices: vec![[f32::NAN; 3]; 36], ..good.clone() }, "finite"),
        (Mesh { surface_of: vec![1; 12], ..good.clone() }, "material 1"),
        (Mesh { surfaces: vec![loud], ..good.clone() }, "from 0 to 1"),
    ] {
        assert!(refusal(game.load_level(mesh.clone())).contains(cause), "{cause}");
        assert!(refusal(game.set_part(41, mesh, Pose::default())).starts_with("part 41: "));
    }
    assert!(
        refusal(game.set_part(41, good.clone(), Pose { position: [1e9; 3], ..Pose::default() }))
            .starts_with("part 41 is")
    );
    assert!(refusal(game.set_part(41, good, Pose { orientation: [0.0; 4], ..Pose::default() })).contains("rotation"));
    assert!(refusal(game.load_level("gone.obj")).contains("gone.obj"));
    assert_eq!(settle(&mut game).triangles, 12);
}

#[test]
fn stale_numbers_and_calls_out_of_order_are_errors() {
    let mut game = embed();
    game.load_clip(1, Sound::Samples { rate: 48_000, samples: vec![0.1; 100] });
    game.set_part(2, mesh_of(&[SHELL]), Pose::default());
    game.set_source(3, HERE);
    game.set_source(4, HERE);
    game.play(4, 1, 1.0, true);
    game.remove_clip(1);
    game.remove_source(3);
    game.load_level(Mesh::default());
    assert_eq!(complaints(&mut game), [""; 0]);
    let calls: [(fn(&mut Client), _); 7] = [
        (|game| game.play(4, 1, 1.0, false), "no clip 1"),
        (|game| game.remove_clip(1), "no clip 1"),
        (|game| game.move_part(2, Pose::default()), "no part 2"),
        (|game| game.turn_source(3, AHEAD), "no source 3"),
        (|game| game.remove_source(3), "no source 3"),
        (|game| game.set_door(0, 1.0), "no door 0"),
        (|game| game.remove_listener(1), "no listener 1"),
    ];
    for (call, cause) in calls {
        call(&mut game);
        assert!(complaints(&mut game)[0].contains(cause), "{cause}");
    }
    status_when(&mut game, |status| status.voices == 1 && status.refused == 7);
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_flat_over_level_swaps_with_voices_playing() {
    let mut game = launch(&["--layout=omni"]);
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.01; 100] });
    game.set_listener(HERE, AHEAD);
    for source in 0..4 {
        game.set_source(source, THERE);
        game.play(source, 0, 1.0, true);
    }
    let [early, late] = [30, 120].map(|swaps| {
        for swap in 0..swaps {
            game.load_level(if swap % 2 == 0 { mesh_of(&[SHELL]) } else { two_rooms() }).wait().unwrap();
        }
        process::memory(status_when(&mut game, |status| status.voices >= 4).process).unwrap()
    });
    assert!(late < 1.25 * early, "{early} MB, then {late}");
}
