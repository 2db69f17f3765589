//! The figures for a game's own mixer, and several listeners.

use glam::Vec3;
use nextroom::client::{Emission, Sound, Voicing};
use nextroom::measure::{Echogram, Figure, Figures};
use nextroom::protocol::{self, Reply};

use crate::*;

#[test]
fn the_figures_agree_with_what_is_rendered() {
    for place in [[4.0, 1.5, 4.0], THERE] {
        let folder = tempfile::tempdir().unwrap();
        let wav = folder.path().join("heard.wav");
        let mut game =
            service::in_process(Settings { layout: Some(Layout::Ambix1), wav: Some(wav.clone()), ..quiet() }).unwrap();
        game.load_level(two_rooms());
        game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5] });
        game.set_listener(HERE, AHEAD);
        game.set_source(0, place);
        game.report(0, Some(2));
        step(&mut game, 60);
        let all = figures(&mut game);
        game.play(0, 0, 1.0, false);
        listen(&mut game, 1.2);
        game.close().unwrap();

        let (source, sound) = (all.sources[0], samples_of(&wav));
        let frames = &sound.as_chunks::<4>().0[sound.iter().position(|sample| sample.abs() > 1e-4).unwrap() / 4 - 8..];
        let echogram = Echogram::of_response(frames.iter().map(|frame| 2.0 * frame[0]));
        for band in 2..6 {
            let paths = [&source.direct].into_iter().chain(all.reflections_of(&source)).map(|path| path.gains[band]);
            let told: f32 = paths.chain([source.reverb.gains[band]]).map(|gain| gain * gain).sum();
            let (error, decay) =
                (decibels(told / echogram.remaining(band)[0]), Figures::of(&echogram)[Figure::T20][band].unwrap());
            let ratio = source.reverb.decay[band] / decay;
            println!("band {band}: {error:+.2} dB, decay x{ratio:.3}");
            assert!(error.abs() < 1.0 && (ratio - 1.0).abs() < 0.12, "band {band}: {error} dB, decay x{ratio}");
        }
        // AmbiX is W, left, up and front.
        let flow = |frames: &[[f32; 4]]| -> Vec3 {
            let each = |channel: fn(&[f32; 4]) -> f32| {
                Echogram::of_response(frames.iter().map(channel).chain([0.0; 4800])).remaining(4)[0]
            };
            // The product of W and another channel, from the energies of their sum and difference.
            Vec3::new(
                each(|frame| frame[0] - frame[1]) - each(|frame| frame[0] + frame[1]),
                each(|frame| frame[0] + frame[2]) - each(|frame| frame[0] - frame[2]),
                each(|frame| frame[0] - frame[3]) - each(|frame| frame[0] + frame[3]),
            )
        };
        let paths = [&source.direct].into_iter().chain(all.reflections_of(&source));
        let parts =
            paths.map(|path| (path.gains, path.direction)).chain([(source.reverb.gains, source.reverb.direction)]);
        let told: Vec3 = parts.map(|(gains, direction)| gains[4].powi(2) * Vec3::from(direction)).sum();
        let [heard, told] = [flow(frames), told].map(|flow| flow / echogram.remaining(4)[0]);
        println!("the mean direction is {heard}, and was told as {told}");
        assert!(heard.distance(told) < 0.15 && (place != THERE || told.length() > 0.15), "{heard} {told}");
        if place != THERE {
            // The first millisecond has the direct sound alone.
            let direct = flow(&frames[..48]);
            assert!(direct.angle_between(source.direct.direction.into()).to_degrees() < 2.0, "{direct} {source:?}");
            assert!(decibels(direct.length() / source.direct.gains[4].powi(2)).abs() < 0.5, "{direct} {source:?}");
            assert_eq!(source.reflections, 2);
        }
    }
}

#[test]
fn listing_fewer_reflections_loses_no_energy_and_a_large_source_is_wide() {
    let mut game = embed();
    game.load_level(mesh_of(&[SHELL]));
    game.set_listener(HERE, AHEAD);
    for (source, reflections) in [0, 12, 0].into_iter().enumerate() {
        game.set_source(source as u32, [5.5, 1.2, 0.9]);
        game.report(source as u32, Some(reflections));
    }
    game.set_emission(2, Emission { voicing: Voicing { radius: 2.0, ..Voicing::default() }, ..Emission::default() });
    let all = figures(&mut game);
    let [none, many, large] = all.sources[..] else { panic!("{all:?}") };
    let listed: Vec<_> = all.reflections_of(&many).iter().map(|path| path.gains[3].powi(2)).collect();
    assert!(listed.len() > 5 && listed.is_sorted_by(|a, b| a * 1.02 >= *b), "{listed:?}");
    assert!((decibels(10f32.powf(level(&many) / 10.0) + listed.iter().sum::<f32>()) - level(&none)).abs() < 0.3);
    assert!((none.direct.length - 4.0).abs() < 1e-3 && (none.direct.gains[0] - 0.25).abs() < 0.005, "{none:?}");
    assert!(none.spread < 1.0 && (large.spread - 60.0).abs() < 2.0, "{} {}", none.spread, large.spread);
    let bytes =
        protocol::encode(&Reply::Event(Event::Parameters(Parameters { sources: vec![none; 1024], ..all }.into())));
    assert!(bytes.unwrap().len() < 70 << 10);
    game.report(0, Some(13));
    assert!(complaints(&mut game)[0].contains("limit of 12"));
}

#[test]
fn four_listeners_each_hear_their_own_and_a_camera_decides_only_directions() {
    let mut game = embed();
    for listener in 0..4 {
        let camera = (listener == 3).then_some([0.0, 0.0, 50.0]);
        game.place_listener(listener, [f64::from(1 + listener), 0.0, 0.0], AHEAD, camera);
    }
    game.set_source(7, [0.0; 3]);
    game.report(7, Some(0));
    let heard = figures(&mut game).sources;
    assert_eq!(heard.len(), 4);
    for source in &heard {
        assert!((source.direct.gains[0] * f32::from(1 + source.listener) - 1.0).abs() < 0.02, "{source:?}");
        let expected = if source.listener == 3 { Vec3::NEG_Z } else { Vec3::NEG_X };
        assert!(expected.abs_diff_eq(source.direct.direction.into(), 0.01), "{source:?}");
    }
    game.remove_listener(2);
    assert_eq!(figures(&mut game).sources.len(), 3);
    game.place_listener(4, [0.0; 3], AHEAD, None);
    assert!(complaints(&mut game)[0].contains("from 0 to 3"));
    game.remove_listener(0);
    assert!(complaints(&mut game)[0].contains("can't be removed"));
}

#[test]
fn a_service_where_nothing_moves_stops_updating_until_something_does() {
    let mut game = launch(&["--layout=omni"]);
    let mut tool = Client::connect(game.socket().unwrap()).unwrap();
    let place = |client: &mut Client, place| {
        client.set_source(0, place);
        client.commit();
    };
    game.load_level(two_rooms());
    game.set_listener(HERE, AHEAD);
    game.set_source(0, THERE);
    step(&mut game, 100);
    let fall_asleep = |tool: &mut Client, meanwhile: &mut dyn FnMut()| {
        eventually(|| {
            let before = tool.status().wait().unwrap();
            let after = eventually(|| {
                meanwhile();
                tool.status().wait().ok().filter(|status| status.frames > before.frames + 24_000)
            });
            (after.updates == before.updates).then_some(after)
        })
    };
    let asleep = fall_asleep(&mut tool, &mut || place(&mut game, THERE));
    tool.act_for(game.game());
    place(&mut tool, HERE);
    status_when(&mut tool, |status| status.segments > asleep.segments);
    let asleep = fall_asleep(&mut tool, &mut || {});
    // The frame that changed nothing before now moves the source back.
    place(&mut game, THERE);
    status_when(&mut tool, |status| status.segments > asleep.segments);
}
