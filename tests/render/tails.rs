//! A tail that is already sounding, and the door that it comes through.

use glam::{DVec3, Vec3};
use nextroom::render::{Layout, Play};
use nextroom::scene::{Door, Level, Material};
use nextroom::simulation::PartId;
use nextroom::snapshot::{Behind, Doorway, Heard, Snapshot};
use nextroom::units::{BAND_CENTRES, Energy};

use crate::measure::*;
use crate::rooms::{HERE, SHELL, THERE, WALL};
use crate::scene::*;
use crate::stage::Stage;

/// A hall behind a door on the right. Its reverberation was gathered when the door passed `passed`.
fn hall(passed: Energy, passes: Energy) -> Snapshot {
    let mut heard = Heard { door: Some(Behind { door: 7, passed, revision: 1 }), ..wet(room(3.0, Vec3::X * 0.5)) };
    heard.reverberation.envelope.iter_mut().for_each(|bin| *bin *= passed);
    Snapshot { doors: vec![Doorway { id: 7, direction: Vec3::X, passes }], ..only(heard) }
}

fn shut() -> Energy {
    Energy::from_fn(|band| 10f32.powf(-1.2 - 0.28 * band as f32))
}

/// From 0.6 s to 1.6 s after a click, whose source is removed at 0.3 s, when the door comes to pass `then`.
fn tail(layout: Layout, first: &Snapshot, then: Energy) -> Vec<Vec<f32>> {
    let (mut mixer, mut renderer) = rig(layout);
    mixer.play(SOURCE, impulse(), Play::default()).unwrap();
    mixer.publish(first).unwrap();
    take(&mut renderer, 14_400);
    mixer.publish(&Snapshot { sources: Vec::new(), ..hall(then, then) }).unwrap();
    take(&mut renderer, 14_400);
    split(&take(&mut renderer, 48_000), layout.channels())
}

#[test]
fn a_tail_follows_its_door_by_band_and_new_sound_meets_the_door_once() {
    let plain = |passed| Snapshot { doors: Vec::new(), ..hall(passed, passed) };
    let open = tail(Layout::Binaural, &plain(Energy::ONE), Energy::ONE);
    for (name, first, then) in [
        ("left open", hall(Energy::ONE, Energy::ONE), Energy::ONE),
        ("shut on it", hall(Energy::ONE, Energy::ONE), shut()),
        ("shut all along", hall(shut(), shut()), shut()),
        ("shut before the simulation knew", hall(Energy::ONE, shut()), shut()),
        ("opened on it", hall(shut(), shut()), Energy::ONE),
    ] {
        let found = tail(Layout::Binaural, &first, then);
        for (band, centre) in BAND_CENTRES.into_iter().enumerate().skip(1) {
            let change = level(&found[0], octave(centre)) - level(&open[0], octave(centre));
            assert!((change - decibels(then[band].into())).abs() < 1.0, "{name}: {change:.1} dB at {centre} Hz");
        }
    }
    let toward = intensity(&tail(Layout::Ambix1, &hall(Energy::ONE, Energy::ONE), shut()));
    assert!(toward.abs_diff_eq(Vec3::X * 0.5, 0.15), "{toward}");
}

#[test]
fn a_slamming_door_makes_no_click_in_a_tone() {
    let at = |time: f32| hall(Energy::ONE, if (time * 4.0) as u32 % 2 == 1 { shut() } else { Energy::ONE });
    let sound = follow(Layout::Binaural, tone(200), 2.0, at);
    assert!(outside(&sound[0][9600..], 0.0, 2000.0) < -60.0, "{}", outside(&sound[0][9600..], 0.0, 2000.0));
}

/// The level from 0.45 s to 0.8 s after a click in live rooms. The door moves at 0.25 s, with the source gone.
fn level_after(stage: &mut Stage, door: &Door, source: [f64; 3], [before, after]: [f32; 2]) -> f64 {
    let swing = |stage: &mut Stage, openness| {
        stage.simulation.set_door(PartId(0), door, openness).unwrap();
        stage.simulation.finish_editing();
    };
    (stage.mixer, stage.renderer) = rig(Layout::Omni);
    swing(stage, before);
    stage.place(HERE, source).settle().click(16);
    stage.simulation.remove_source(SOURCE);
    swing(stage, after);
    level(&stage.run(34, |_, _| {})[0][9600..], MIDS)
}

#[test]
fn a_real_door_cuts_off_the_next_rooms_tail_and_leaves_this_rooms_alone() {
    let level = Level::from_boxes(&[&[SHELL][..], &WALL].concat(), Material::uniform(0.07, 0.4));
    let mut stage = Stage::new(level, Layout::Omni);
    let leaf = Material::uniform(0.07, 0.4).with_transmission_loss([20.0; 7]);
    let door = stage.simulation.acoustics().door_at(DVec3::new(6.0, 1.0, 2.5), leaf).unwrap();
    let mut levels = |source| {
        [[1.0, 1.0], [1.0, 0.5], [1.0, 0.0], [0.0, 0.0], [0.0, 1.0]]
            .map(|swing| level_after(&mut stage, &door, source, swing))
    };
    let ([open, halved, slammed, closed, opened], own) = (levels(THERE), levels([4.0, 1.5, 4.0]));
    println!(
        "open {open:.1}, halved {halved:.1}, slammed {slammed:.1}, shut {closed:.1}, opened {opened:.1} dB; own room {own:.1?}"
    );
    assert!((open - halved - 3.0).abs() < 1.0 && (open - slammed - 20.0).abs() < 1.5);
    // With the door shut, the far room kept its sound and the near one lost less.
    assert!((opened - closed - 20.0).abs() < 1.5 && opened < open + 6.0);
    assert!((own[2] - own[0]).abs() < 0.5 && (own[4] - own[3]).abs() < 0.5);
}
