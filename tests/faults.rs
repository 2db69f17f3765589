//! Faults that sound propagation in games is known for, on rendered sound. `--nocapture` prints the figures.

#[path = "render/measure.rs"]
mod measure;
#[path = "common/rooms.rs"]
mod rooms;
#[path = "render/scene.rs"]
mod scene;
#[path = "common/stage.rs"]
mod stage;

use std::sync::Arc;

use glam::{DVec3, Quat, Vec3};
use measure::{MIDS, band, decibels, energy, intensity, level, octave, outside};
use nextroom::render::{self, Layout, Play, Settings};
use nextroom::scene::{Level, Material};
use nextroom::simulation::PartId;
use nextroom::snapshot::SourceId;
use nextroom::sound::{Clip, synthesise};
use nextroom::units::Seconds;
use rooms::{Cuboid, HERE, SHELL, THERE, WALL, plaster, two_rooms};
use scene::{LOOP, SOURCE, take, tone};
use stage::*;

/// Steps that a click takes to fall by 80 dB in rooms of [`soft`].
const TAIL: usize = 28;

fn soft() -> Material {
    Material::uniform(0.5, 0.3)
}

fn degrees(a: Vec3, b: Vec3) -> f64 {
    a.angle_between(b).to_degrees().into()
}

/// A click's direct level, direction, and the level of the rest.
fn parts(sound: &Channels, metres: f64) -> (f64, Vec3, f64) {
    let direct = around(sound, frames(metres));
    (decibels(energy(&direct[0])), intensity(&direct), level(&sound[0][frames(metres) + 48..], MIDS))
}

/// One of the two goes back and forth between the other's room and a sealed one, and each move has a click.
/// `stall` is the steps by which each update is late.
fn reuse(times: usize, listener_moves: bool, stall: usize) {
    let rooms = Level::from_boxes(&[([0.0; 3], [6.0, 3.0, 5.0]), ([6.2, 0.0, 0.0], [12.0, 3.0, 5.0])], soft());
    let (mut stage, still) = (Stage::new(rooms, Layout::Ambix1), DVec3::new(3.1, 1.6, 2.4));
    let near = [[4.4, 1.5, 2.9], [1.2, 1.3, 1.1], [3.3, 1.9, 3.9], [5.0, 1.4, 1.2]].map(DVec3::from);
    let sealed = DVec3::new(6.7, 1.5, 2.5);
    let go = |stage: &mut Stage, to| _ = if listener_moves { stage.place(to, still) } else { stage.place(still, to) };
    let settled = near.map(|place| {
        go(&mut stage, place);
        parts(&stage.settle().click(TAIL), place.distance(still))
    });
    let (mut worst, mut leak) = ([0.0f64; 3], f64::MIN);
    for time in 0..times {
        let (which, is_sealed) = (time / 2 % near.len(), time % 2 == 0);
        go(&mut stage, if is_sealed { sealed } else { near[which] });
        stage.play(scene::impulse(), Play::default());
        // A late update holds back its clips with its paths.
        leak = leak.max(decibels(energy(&stage.wait(stall)[0])));
        if is_sealed {
            leak = leak.max(decibels(energy(&stage.update(3)[0])));
        } else {
            let (found, wanted) = (parts(&stage.update(TAIL), near[which].distance(still)), settled[which]);
            let errors = [found.0 - wanted.0, degrees(found.1, wanted.1), found.2 - wanted.2];
            worst = std::array::from_fn(|part| worst[part].max(errors[part].abs()));
        }
    }
    let [direct, angle, rest] = worst;
    println!("stall {stall}: direct {direct:.2} dB and {angle:.2}°, the rest {rest:.2} dB, sealed {leak:.0} dB");
    assert!(direct < 1.0 && angle < 10.0 && rest < 3.0 && leak < -80.0);
}

#[test]
fn a_reused_source_is_right_from_its_first_sample() {
    reuse(200, false, 0);
}

#[test]
fn a_listener_who_teleports_hears_the_new_place_at_once() {
    reuse(40, true, 0);
}

#[test]
fn an_update_that_is_a_tenth_of_a_second_late_delays_a_click_and_changes_nothing_else() {
    reuse(40, false, 7);
}

#[test]
fn a_source_that_begins_round_two_corners_is_heard_from_the_doorway_at_once() {
    // The second wall's doorway is at its far end.
    let further: [Cuboid; 2] = [([9.0, 0.0, 1.0], [9.2, 3.0, 5.0]), ([9.0, 2.1, 0.0], [9.2, 3.0, 1.0])];
    let mut stage = Stage::new(Level::from_boxes(&[&[SHELL][..], &WALL, &further].concat(), soft()), Layout::Ambix1);
    let way = [[1.5, 1.5, 0.6], [5.9, 1.5, 2.0], [6.1, 1.5, 2.0], [9.0, 1.5, 1.0], [9.2, 1.5, 1.0], [10.5, 1.5, 4.0]]
        .map(DVec3::from);
    let length: f64 = way.windows(2).map(|leg| leg[0].distance(leg[1])).sum();
    let first = stage.place(way[0], way[5]).click(TAIL);
    let settled = stage.settle().click(TAIL);
    let doorway = (DVec3::new(6.0, 1.5, 2.5) - way[0]).as_vec3();
    let (found, wanted) = (parts(&first, length), parts(&settled, length));
    let angle = degrees(found.1, doorway);
    println!("{found:?} for {wanted:?}: the first sound is {angle:.0}° from the doorway");
    assert!(found.0 > -80.0 && angle < 10.0);
    assert_close(found.0, wanted.0, 1.0);
    // Few of its first rays get this far, so its reverberation starts 4 dB low.
    assert_close(found.2, wanted.2, 5.0);
}

/// The level and the energy-weighted direction of the 1 kHz octave, in the next update. The last click has ended, so
/// the renderer starts at its targets and smooths nothing.
fn octave_now(stage: &mut Stage, steps: usize) -> (f64, Vec3) {
    let mut snapshot = stage.simulation.update().clone();
    let heard = &mut snapshot.sources[0];
    // Arrivals that come together interfere, as they do in a real room. Spaced out, their energies add.
    for (index, arrival) in heard.arrivals.iter_mut().enumerate() {
        arrival.delay = Seconds(0.003 * (index + 1) as f32);
    }
    heard.reverberation.onset = Seconds(0.05);
    stage.play(scene::impulse(), Play::default());
    // The mixer turns reverberation a little with each publish, which is smoothing too.
    (0..24).for_each(|_| stage.mixer.publish(&snapshot).unwrap());
    let sound: Channels = stage.wait(steps).iter().map(|channel| band(channel, octave(1000.0))).collect();
    (decibels(energy(&sound[0])), intensity(&sound))
}

/// Obstacles in [`SHELL`], a still place, and a straight walk that keeps 0.4 m from their edges.
type Walk = (&'static str, &'static [Cuboid], [f64; 3], [[f64; 3]; 2]);
const WALKS: [Walk; 3] = [
    ("doorway", &WALL, [2.0, 1.4, 0.9], [[5.0, 1.6, 2.5], [7.4, 1.6, 2.5]]),
    ("corner", &[([6.0, 0.0, 0.0], [12.0, 3.0, 3.0])], [10.0, 1.4, 4.0], [[5.5, 1.6, 3.9], [5.5, 1.6, 1.9]]),
    ("pillar", &[([5.7, 0.0, 2.2], [6.3, 3.0, 2.8])], [3.0, 1.4, 2.4], [[8.0, 1.6, 1.4], [8.0, 1.6, 3.8]]),
];

fn walk_in_small_steps(material: Material, steps: usize) {
    let mut faults = Vec::new();
    for (name, obstacles, still, ends) in WALKS {
        let mut stage =
            Stage::new(Level::from_boxes(&[&[SHELL], obstacles].concat(), material.clone()), Layout::Ambix1);
        let [from, to] = ends.map(DVec3::from);
        for mover in ["listener", "source"] {
            let go = |stage: &mut Stage, to| {
                _ = if mover == "source" { stage.place(still, to) } else { stage.place(to, still) }
            };
            go(&mut stage, from);
            let (mut last, mut worst) = (octave_now(stage.settle(), steps), [0.0f64; 2]);
            for step in 1..=(from.distance(to) / 0.02) as usize {
                go(&mut stage, from.move_towards(to, 0.02 * step as f64));
                let now = octave_now(&mut stage, steps);
                (worst, last) = ([worst[0].max((now.0 - last.0).abs()), worst[1].max(degrees(now.1, last.1))], now);
            }
            let levels = [(); 5].map(|()| octave_now(stage.settle(), steps).0);
            let wander = levels.into_iter().fold(f64::MIN, f64::max) - levels.into_iter().fold(f64::MAX, f64::min);
            let report =
                format!("{name}, {mover}: {:.2} dB and {:.1}° a step; {wander:.2} dB still", worst[0], worst[1]);
            println!("absorption {}, {report}", material.absorption[0]);
            faults.extend((last.0 < -60.0 || worst[0] >= 1.0 || worst[1] >= 5.0 || wander >= 0.5).then_some(report));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_direct_sound_never_jumps_at_a_doorway_a_corner_or_a_pillar() {
    walk_in_small_steps(Material::uniform(1.0, 0.0), 7);
}

#[test]
fn the_whole_sound_never_jumps_at_a_doorway_a_corner_or_a_pillar() {
    walk_in_small_steps(soft(), 11);
}

#[test]
fn a_tone_stays_pure_while_the_listener_runs_and_a_door_slams() {
    let mut stage = Stage::new(two_rooms(plaster()), Layout::Binaural);
    let wood = Material::named("door_solid").unwrap();
    let door = stage.simulation.acoustics().door_at(DVec3::new(6.0, 1.0, 2.5), wood).unwrap();
    // There and back at 6 m/s. The door slams behind the listener, and is flung open ahead.
    let at = |update: usize| DVec3::new(11.0 - (9.6 - 6.0 * TICK * update as f64).abs(), 1.6, 2.5);
    stage.place(at(0), THERE).settle().play(tone(200), LOOP).update(30);
    let mut held = 0;
    let ears = stage.run(200, |stage, update| {
        if let Some(turn) = [10, 30, 70, 120, 165, 190].iter().position(|&slam| slam == update) {
            stage.simulation.set_door(PartId(0), &door, (turn % 2) as f32).unwrap();
            stage.simulation.finish_editing();
        }
        // One update is 100 ms late, and the sound goes on as it was.
        held = if (90..96).contains(&update) { held } else { update };
        stage.simulation.set_listener(at(held), Quat::from_rotation_y(0.03 * held as f32)).unwrap();
    });
    let windows = ears.iter().flat_map(|ear| ear.windows(2048).step_by(1024));
    let worst = windows.map(|window| outside(window, 0.0, 2000.0)).fold(f64::MIN, f64::max);
    println!("in the worst 43 ms, energy above 2 kHz is {worst:.0} dB");
    assert!(worst < -60.0 && decibels(energy(&ears[0])) > 20.0);
}

#[test]
fn a_short_clip_keeps_its_whole_tail_when_its_source_is_removed() {
    let noise = Arc::new(Clip::new(synthesise("noise").unwrap().samples()[..960].to_vec()));
    let [kept, removed] = [false, true].map(|remove| {
        let mut stage = Stage::new(two_rooms(plaster()), Layout::Omni);
        // Until its response has stopped being refined, which a removed source's wouldn't be.
        (0..5).for_each(|_| _ = stage.place(HERE, THERE).settle());
        stage.play(noise.clone(), Play::default()).update(0);
        // The clip ends before any of it has arrived.
        assert_eq!(energy(&take(&mut stage.renderer, 960)), 0.0);
        if remove {
            stage.mixer.stop(SOURCE);
            stage.simulation.remove_source(SOURCE);
        }
        stage.run(48, |_, _| {}).remove(0)
    });
    for (kept, removed) in kept.chunks(6 * STEP).zip(removed.chunks(6 * STEP)) {
        assert!(energy(kept) > 0.0);
        assert_close(decibels(energy(removed)), decibels(energy(kept)), 0.05);
    }
}

#[test]
fn bad_numbers_and_awkward_places_leave_the_output_finite_and_the_other_voices_alone() {
    let mut spoiled = tone(200).samples().to_vec();
    for (sample, bad) in spoiled.iter_mut().step_by(120).zip([f32::NAN, f32::INFINITY].into_iter().cycle()) {
        // At the tone's zero crossings, so that silence in their place adds no treble.
        *sample = bad;
    }
    let (spoiled, noise) = (Arc::new(Clip::new(spoiled)), Arc::new(synthesise("noise").unwrap()));
    let hear = |gain: Option<f32>| {
        let mut stage = Stage::new(two_rooms(plaster()), Layout::Binaural);
        (stage.mixer, stage.renderer) = render::new(&Settings::default());
        stage.place(HERE, [4.0, 1.5, 3.0]).play(noise.clone(), Play { gain: 0.3, ..LOOP });
        let places = [DVec3::from(HERE), DVec3::from(HERE) - DVec3::X];
        for (id, (place, gain)) in (1..).map(SourceId).zip(places.into_iter().filter_map(|place| Some((place, gain?))))
        {
            stage.simulation.set_source(id, place).unwrap();
            stage.mixer.play(id, spoiled.clone(), Play { gain, ..LOOP }).unwrap();
        }
        stage.settle().run(60, |stage, _| {
            if gain.is_some() {
                assert!(stage.simulation.set_source(SOURCE, DVec3::NAN).is_err());
                assert!(stage.simulation.turn_source(SOURCE, Quat::NAN).is_err());
                assert!(stage.simulation.set_listener(DVec3::NAN, Quat::IDENTITY).is_err());
            }
        })
    };
    let (alone, beside, blasted) = (hear(None), hear(Some(0.03)), hear(Some(1e4)));
    assert!(beside.iter().chain(&blasted).flatten().all(|sample| sample.abs() < 0.9));
    assert!(energy(&blasted[0]) > 1000.0 && level(&beside[0], octave(200.0)) > level(&alone[0], octave(200.0)) + 3.0);
    for ear in 0..2 {
        let change = level(&beside[ear], MIDS) - level(&alone[ear], MIDS);
        println!("the other voice changes by {change:.2} dB");
        assert_close(change, 0.0, 0.5);
    }
}
