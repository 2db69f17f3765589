//! Design, explanations and reloading, as a game meets them.

use std::fs;
use std::path::Path;
use std::time::Duration;

use nextroom::client::{Axes, Client, Event, Launch, Sound};
use nextroom::design::{Cause, CellDesign, Curve, Explanation, PortalDesign, Scope, Silence, SoundDesign};
use nextroom::protocol::design::Event::{self as Design, ReloadFailed, Reloaded};

use crate::measure::{at_frequency, decibels, energy};
use crate::rig::{DOORWAY, scene_text};
use crate::rooms::{HERE, THERE, assert_near};

const AHEAD: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

/// With a scene file loaded, and all that it plays going to `heard.wav`.
fn launch(folder: &Path, scene: &str) -> Client {
    let wav = format!("--wav={}", folder.join("heard.wav").display());
    let options = ["--output=null", "--backend=cpu", "--layout=omni", &wav].map(Into::into).into();
    let mut game =
        Client::launch(&Launch { program: env!("CARGO_BIN_EXE_nextroom").into(), options, ..Launch::default() })
            .unwrap();
    fs::write(folder.join("scene.toml"), scene).unwrap();
    game.load_level(folder.join("scene.toml")).wait().unwrap();
    game
}

/// Sends frames until something holds. The limit only keeps a failure from hanging.
fn until<T>(game: &mut Client, mut found: impl FnMut(&mut Client) -> Option<T>) -> T {
    let frame = |_| {
        game.commit();
        std::thread::sleep(Duration::from_millis(15));
        found(game)
    };
    (0..4000).find_map(frame).expect("it never happened")
}

fn explained(game: &mut Client, holds: impl Fn(&Explanation) -> bool) -> Explanation {
    until(game, |game| Some(game.explain(7, 0).wait().unwrap()).filter(&holds))
}

fn design_event(game: &mut Client) -> Design {
    until(game, |game| {
        game.events().find_map(|event| if let Event::Design(event) = event { Some(event) } else { None })
    })
}

/// What a cause takes from the first path.
fn loss(explanation: &Explanation, cause: Cause) -> f32 {
    explanation
        .paths
        .iter()
        .take(1)
        .flat_map(|path| &path.losses)
        .filter(|loss| loss.cause == cause)
        .map(|loss| loss.loss.mid)
        .sum()
}

/// Lets a quarter of a second play, then ends the service and reads what it played.
fn recording(mut game: Client, folder: &Path) -> Vec<f32> {
    let start = game.status().wait().unwrap().frames;
    until(&mut game, |game| (game.status().wait().unwrap().frames > start + 12_000).then_some(()));
    game.close().unwrap();
    hound::WavReader::open(folder.join("heard.wav")).unwrap().into_samples().map(Result::unwrap).collect()
}

#[test]
fn a_game_designs_in_its_own_axes_and_units_and_is_told_why() {
    let folder = tempfile::tempdir().unwrap();
    let mut game = launch(folder.path(), &scene_text(true, "[group.steps]\ndry = -2\nlate = -5"));
    let unreal = |[x, y, z]: [f64; 3]| [100.0 * x, 100.0 * z, 100.0 * y];
    game.set_axes(Axes::UNREAL);
    game.set_listener(unreal(HERE), AHEAD);
    game.set_source(7, unreal(THERE));
    game.set_group(7, Some("steps"));
    game.design_sound(Scope::Group("steps".into()), SoundDesign { dry: Some(-7.0), ..SoundDesign::default() });
    let curve = Some(Curve::Points(vec![[0.0, 0.0], [1000.0, -30.0]]));
    game.design_sound(Scope::Source(7), SoundDesign { curve, ..SoundDesign::default() });
    game.design_portal(unreal(DOORWAY), Some(PortalDesign { gain: -9.0, ..PortalDesign::default() }));
    game.design_cell(unreal(HERE), Some(CellDesign { wet: -8.0, ..CellDesign::default() }));

    let live = explained(&mut game, |explanation| explanation.reverberation.is_some());
    assert_eq!(live.silence, Some(Silence::NotPlaying));
    (0..3).for_each(|axis| assert_near(live.paths[0].points[0][axis] as f32, unreal(THERE)[axis] as f32, 0.1));
    assert_near(loss(&live, Cause::Gain), 7.0, 0.1);
    assert_near(loss(&live, Cause::Portal), 9.0, 0.1);
    assert_near(loss(&live, Cause::Curve) + loss(&live, Cause::Distance), 3.0 * live.paths[0].length, 0.3);
    let late =
        |cause| live.reverberation.iter().flat_map(|tail| &tail.losses).find(|loss| loss.cause == cause).unwrap();
    assert_near(late(Cause::Gain).loss.mid, 5.0, 0.1);
    assert_near(late(Cause::Cell).loss.mid, 4.0, 0.1);

    game.report(7, Some(0));
    explained(&mut game, |explanation| explanation.silence.is_none());
    let reported = until(&mut game, |game| game.parameters()?.sources.first().map(|source| source.direct.gains[4]));
    assert_near(20.0 * reported.log10(), live.paths[0].level.bands[4], 0.5);

    let apart = game.explain_places(unreal(THERE), unreal(HERE), Some("steps")).wait().unwrap();
    assert_near(apart.paths[0].level.mid - loss(&live, Cause::Curve), live.paths[0].level.mid, 0.3);

    game.design_portal(unreal(HERE), Some(PortalDesign::default()));
    let refusal = |event| if let Event::Refused(why) = event { Some(why) } else { None };
    assert!(until(&mut game, |game| game.events().find_map(refusal)).contains("no doorway, window or door"));
    assert!(game.explain(8, 0).wait().unwrap_err().to_string().contains("there is no source 8"));
    assert!(game.explain(7, 3).wait().unwrap_err().to_string().contains("there is no listener 3"));
}

#[test]
fn a_changed_scene_is_taken_in_without_a_gap_and_a_broken_one_leaves_the_old_playing() {
    let folder = tempfile::tempdir().unwrap();
    let screen = |x: f32| format!("v {x} 0 0\nv {x} 3 0\nv {x} 3 5\nv {x} 0 5\nf 1 2 3 4\n");
    fs::write(folder.path().join("screen.obj"), screen(11.0)).unwrap();
    let text = |dry: f32, door: &str| {
        let more = format!(
            "[[mesh]]\nfile = 'screen.obj'\nmaterial = 'leaf'\n[design]\nearly = -120\nlate = -120\ndry = {dry}"
        );
        scene_text(true, &more).replace("transmission_loss = 20", door)
    };
    let save = |text: &str| fs::write(folder.path().join("scene.toml"), text).unwrap();
    let mut game = launch(folder.path(), &text(0.0, "transmission_loss = 20"));
    game.load_clip(0, Sound::BuiltIn("tone".into())).wait().unwrap();
    game.set_listener([3.0, 1.2, 2.5], AHEAD);
    game.set_source(7, [9.0, 1.2, 2.5]);
    game.set_door(0, 0.0);
    explained(&mut game, |explanation| loss(explanation, Cause::Door) > 19.0);
    game.play(7, 0, 1.0, true);
    explained(&mut game, |explanation| explanation.silence.is_none());

    save(&text(-6.0, "transmission_loss = 20"));
    assert_eq!(design_event(&mut game), Reloaded { level: false });
    explained(&mut game, |explanation| loss(explanation, Cause::Gain) > 5.9);

    save(&text(-6.0, "transmision_loss = 12"));
    assert!(matches!(design_event(&mut game), ReloadFailed(why) if why.contains("scene.toml, line 9")));
    assert!(game.status().wait().unwrap().scene_error.is_some());
    assert_near(loss(&explained(&mut game, |_| true), Cause::Door), 20.0, 0.1);

    // The door stays as the game left it.
    save(&text(-6.0, "transmission_loss = 12"));
    assert_eq!(design_event(&mut game), Reloaded { level: true });
    explained(&mut game, |explanation| (loss(explanation, Cause::Door) - 12.0).abs() < 0.1);
    assert_eq!(game.status().wait().unwrap().scene_error, None);

    fs::write(folder.path().join("screen.obj"), screen(7.5)).unwrap();
    assert_eq!(design_event(&mut game), Reloaded { level: true });
    let last = explained(&mut game, |explanation| loss(explanation, Cause::Wall) > 11.0);

    // The tone's own level is -9 dB, and it is quietest at the end.
    let heard = recording(game, folder.path());
    let levels = heard.chunks_exact(1200).map(|part| decibels(energy(part) / 1200.0) as f32 + 9.0);
    let levels: Vec<_> = levels.skip_while(|&level| level < -60.0).skip(2).collect();
    let levels = &levels[..levels.len() - 4];
    assert!(levels.iter().all(|&level| level > last.level.bands[2] - 1.5), "{levels:?}");
    assert_near(levels[levels.len() - 1], last.level.bands[2], 1.0);
}

#[test]
fn the_service_plays_a_scenes_ambience_and_no_other_of_its_sources() {
    let folder = tempfile::tempdir().unwrap();
    let source = |sound: &str| format!("[[source]]\nsound = '{sound}'\nloop = true\nposition = [2, 1, 2]\n");
    let mut game =
        launch(folder.path(), &scene_text(false, &format!("{}{}ambience = true", source("noise"), source("tone"))));
    game.set_listener(HERE, AHEAD);
    let start = game.status().wait().unwrap().frames;
    until(&mut game, |game| (game.status().wait().unwrap().frames > start + 24_000).then_some(()));
    let heard = recording(game, folder.path());
    let end = &heard[heard.len() - 9600..][..4800];
    assert_near((at_frequency(end, 440.0).norm() / 2400.0) as f32, 0.5, 0.02);
    assert_near((energy(end) / 4800.0) as f32, 0.125, 0.01);
}
