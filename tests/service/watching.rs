//! What a watcher sees of a service, and what it can do to the sound.

use std::fs;
use std::path::{Path, PathBuf};

use glam::Vec3;
use nextroom::client::{Client, Sound};
use nextroom::protocol::watch::{Change, Chart, Look, NO_CELL, Sight, Solo};
use nextroom::service::{self, Settings};

use super::rooms::{HERE, THERE};
use super::{
    AHEAD, DOORWAY, Server, complaints, embed, eventually, listen, quiet, samples_of, settle, step, two_rooms,
};

/// Two rooms with a door between, a radio in the far one, and a clock in the listener's.
pub const FLAT: &str = r#"# A flat.
version = 1
box = [
    { min = [0, 0, 0], max = [12, 3, 5], material = "plaster" },  # the shell
    { min = [5.9, 0, 0], max = [6.1, 3, 2], material = "concrete" },
    { min = [5.9, 0, 3], max = [6.1, 3, 5], material = "concrete" },
    { min = [5.9, 2.1, 2], max = [6.1, 3, 3], material = "concrete" },
]

[[door]]
name = "hall door"
min = [5.98, 0, 2]
max = [6.02, 2.1, 3]
open = true  # as we found it

[listener]
position = [1.5, 1.6, 3.9]

[[source]]
name = "clock"
sound = "clap"
repeat = 1
position = [3, 1.2, 1]

[[source]]
name = "radio"
sound = "noise"
loop = true
position = [10, 1.2, 4]  # on the shelf
"#;

pub fn flat(folder: &Path) -> PathBuf {
    let path = folder.join("flat.toml");
    fs::write(&path, FLAT).unwrap();
    path
}

pub fn sight_when(watcher: &mut Client, holds: impl Fn(&Sight) -> bool) -> Sight {
    eventually(|| watcher.look(Look::default()).wait().ok().filter(&holds))
}

fn in_two_rooms(game: &mut Client) {
    game.load_level(two_rooms()).wait().unwrap();
    game.set_listener(HERE, AHEAD);
    game.set_source(7, THERE);
    game.commit();
}

#[test]
fn a_watcher_gets_each_triangle_once_and_the_rooms_that_they_make() {
    let mut game = embed();
    in_two_rooms(&mut game);
    let (mut triangles, mut chart) = (0, None::<Chart>);
    let (floors, origin) = eventually(|| {
        let sight = game.look(Look { height: Some(0.0), portal: None }).wait().unwrap();
        triangles += sight.pieces.iter().map(|piece| piece.triangles.len()).sum::<usize>();
        chart = sight.chart.or(chart.take());
        Some((sight.floors?, sight.origin))
    });
    assert_eq!(triangles, 4 * 12);
    let local = |place: [f64; 3]| (glam::DVec3::from(place) - origin).as_vec3();
    let cell_at = |place| {
        let square = ((local(place) - floors.corner) / floors.step).as_uvec3();
        floors.cells[(square.z * floors.columns + square.x) as usize]
    };
    let portal =
        chart.unwrap().portals.into_iter().find(|portal| portal.centre.distance(local(DOORWAY)) < 0.3).unwrap();
    let rooms = [HERE, THERE].map(cell_at);
    assert!(rooms[0] != rooms[1] && rooms.iter().all(|room| *room != NO_CELL && portal.cells.contains(room)));

    let mut sway = 0.0;
    let sight = eventually(|| {
        sway = 0.05 - sway;
        game.set_listener([HERE[0] + sway, HERE[1], HERE[2]], AHEAD);
        step(&mut game, 2);
        game.look(Look { height: Some(0.0), portal: Some(local(DOORWAY)) })
            .wait()
            .ok()
            .filter(|sight| sight.census.is_some())
    });
    let (census, own) = (sight.census.unwrap(), &sight.work.tallies[0]);
    assert!(own.kind == "listener" && own.rays > 0.0 && own.segments >= own.rays && own.hits <= own.rays);
    assert!(census.by_cell.iter().any(|&(cell, rays)| cell == rooms[0] && rays > 0));
    let starts: Vec<_> = census.sample.iter().filter(|ray| ray.kind == 0).map(|ray| ray.points[0]).collect();
    assert!(!starts.is_empty() && starts.iter().all(|start| start.distance(local(HERE)) < 0.1));
    assert!(sight.buckets.unwrap().sides.iter().any(|side| side.energy.iter().sum::<f32>() > 0.0));
}

#[test]
fn nothing_is_counted_for_a_watcher_until_it_has_looked() {
    let mut game = embed();
    in_two_rooms(&mut game);
    assert!(settle(&mut game).segments > 0);
    let first = game.look(Look::default()).wait().unwrap();
    assert!(first.census.is_none() && first.work.tallies.iter().all(|tally| tally.rays == 0.0));
}

/// The energy of a click from the far room, as a file has it.
fn heard(solo: Solo, only: Option<u32>) -> f32 {
    let folder = tempfile::tempdir().unwrap();
    let wav = folder.path().join("heard.wav");
    let mut game = service::in_process(Settings { wav: Some(wav.clone()), ..quiet() }).unwrap();
    in_two_rooms(&mut game);
    game.set_source(8, DOORWAY);
    let only = only.map(|source| (game.game().unwrap(), source));
    [Change::Solo(solo), Change::Only(only)].into_iter().for_each(|change| game.tinker(change));
    // A wavelet of 2 kHz, whose energy is 1.
    let samples: Vec<f32> =
        (0..240).map(|i| i as f32).map(|i| (i * 0.2618).sin() * (i * 0.01309).sin().powi(2) / 45f32.sqrt()).collect();
    game.load_clip(0, Sound::Samples { rate: 48_000, samples }).wait().unwrap();
    settle(&mut game);
    game.play(7, 0, 1.0, false);
    listen(&mut game, 0.6);
    game.close().unwrap();
    samples_of(&wav).iter().map(|sample| sample * sample).sum()
}

#[test]
fn the_solos_add_up_to_the_sound_and_plain_panning_ignores_the_wall() {
    let cases = [Solo::All, Solo::Direct, Solo::Early, Solo::Late, Solo::Panning].map(|solo| (solo, None));
    let runs = [&cases[..], &[(Solo::All, Some(8))]]
        .concat()
        .into_iter()
        .map(|(solo, only)| std::thread::spawn(move || heard(solo, only)));
    let energies: Vec<_> = runs.collect::<Vec<_>>().into_iter().map(|run| run.join().unwrap()).collect();
    let [all, direct, early, late, panned, other] = energies[..] else { unreachable!() };
    let apart = |a: f32, b: f32| (10.0 * (a / b).log10()).abs();
    // One burst of noise-like reverberation is a few decibels from its mean.
    assert!(
        direct > 0.0 && direct < 0.2 * all && late > direct && apart(direct + early + late, all) < 4.0,
        "{energies:?}"
    );
    let distance = glam::DVec3::from(HERE).distance(THERE.into()) as f32;
    assert!(apart(panned, distance.powi(-2)) < 0.5 && other < 1e-6 * all, "{energies:?}");
}

#[test]
fn a_solo_goes_with_its_watcher_and_a_budget_out_of_range_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let (mut game, mut watcher) = (server.connect(), server.connect());
    watcher.tinker(Change::Solo(Solo::Late));
    watcher.tinker(Change::Budgets(Some([64; 8])));
    watcher.tinker(Change::Budgets(Some([u32::MAX; 8])));
    assert!(complaints(&mut watcher)[0].contains("the budget of direct rays is 4294967295"));
    assert_eq!(sight_when(&mut game, |sight| sight.solo == Solo::Late).budgets, [64; 8]);
    drop(watcher);
    sight_when(&mut game, |sight| sight.solo == Solo::All);
}

#[test]
fn a_scenes_sources_play_and_move_and_a_soft_wall_takes_their_reverberation() {
    let folder = tempfile::tempdir().unwrap();
    let mut watcher = embed();
    watcher.load_level(flat(folder.path())).wait().unwrap();
    watcher.set_listener([1.5, 1.6, 3.9], AHEAD);
    watcher.tinker(Change::Perform);
    watcher.tinker(Change::Shift { source: 1, offset: Vec3::NEG_Z });
    settle(&mut watcher);
    let before =
        sight_when(&mut watcher, |sight| sight.sources.len() == 2 && sight.sources.iter().all(|source| source.playing));
    assert!((before.origin + before.sources[1].position.as_dvec3()).distance([10.0, 1.2, 3.0].into()) < 1e-3);

    watcher.tinker(Change::Material { name: "plaster".into(), like: "curtain".into() });
    watcher.tinker(Change::Material { name: "gold".into(), like: "curtain".into() });
    assert!(complaints(&mut watcher)[0].contains("no material \"gold\""));
    sight_when(&mut watcher, |after| after.sources[0].energy[2] < 0.1 * before.sources[0].energy[2]);
}
