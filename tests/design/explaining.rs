//! What `explain` lists, against what is rendered.

use glam::{DVec3, Quat};
use nextroom::design::{
    Cause, CellDesign, Compression, Curve, Explanation, Loss, PathKind, PortalDesign, SILENT_DB, Scope, Silence,
    SoundDesign,
};
use nextroom::emission::{Directivity, Emission, Voicing};
use nextroom::render::Layout;
use nextroom::scene::{Level, Material};
use nextroom::simulation::ListenerId;
use nextroom::snapshot::SourceId;

use crate::measure::{Decay, octave};
use crate::rig::*;
use crate::rooms::{HERE, SHELL, THERE, assert_near, plaster};

/// The level that the listed losses leave, of all the paths and the reverberation together.
fn added_up(explanation: &Explanation) -> f32 {
    let paths = explanation.paths.iter().map(|path| &path.losses);
    let all = paths.chain(explanation.reverberation.iter().map(|tail| &tail.losses));
    let left = |losses: &Vec<Loss>| 10f32.powf(-0.1 * losses.iter().map(|loss| loss.loss.mid).sum::<f32>());
    10.0 * all.map(left).sum::<f32>().log10() + explanation.interference.mid
}

fn causes(losses: &[Loss]) -> Vec<Cause> {
    losses.iter().map(|loss| loss.cause).collect()
}

#[test]
fn the_losses_add_up_to_the_rendered_level() {
    let door = analysed(scene(false, "").level);
    let bent = SoundDesign {
        curve: Some(Curve::Rolloff { near: 2.0, rolloff: 8.0, far: None }),
        occlusion: Some(0.6),
        diffraction: Some(0.5),
        dry: Some(3.0),
        late: Some(-5.0),
        compression: Some(Compression { ratio: 1.5, ..Compression::default() }),
        ..SoundDesign::default()
    };
    let cases = [(&*ROOMS, [4.0, 1.6, 3.7]), (&ROOMS, THERE), (&THIN_WALL, THERE), (&door, [10.0, 1.4, 3.9])];
    for (acoustics, source) in cases {
        let mut rig = Rig::new(acoustics, HERE, source);
        for designed in [false, true] {
            if designed {
                let voicing = Voicing { radius: 0.4, ..Voicing::default() };
                rig.0.set_emission(SOURCE, &Emission { directivity: Directivity::cardioid(0.4), voicing }).unwrap();
                rig.0.turn_source(SOURCE, Quat::from_rotation_y(2.0)).unwrap();
                rig.0.design_sound(Scope::All, bent.clone()).unwrap();
                rig.0.design_cell(HERE.into(), Some(CellDesign { wet: 3.0, decay: 0.7, tone: [-2.0; 7] })).unwrap();
                // The thin wall has no doorway.
                let _ = rig.0.design_portal(DOORWAY.into(), Some(PortalDesign { gain: -4.0, filter: [-1.0; 7] }));
            }
            for part in [SoundDesign::default(), only_dry(), only_late()] {
                let (rendered, explanation) = (rig.with(part).level(), rig.explain());
                assert!(rendered > -90.0, "{explanation:#}");
                assert!((added_up(&explanation) - rendered).abs() < 1.0, "{rendered} dB\n{explanation:#}");
                assert_near(explanation.level.mid, added_up(&explanation), 0.01);
            }
        }
    }
}

#[test]
fn a_source_on_the_ground_is_explained_as_in_step_with_its_reflection() {
    let ground = analysed(Level::from_boxes(&[([-40.0, 0.0, -40.0], [40.0, 0.0, 40.0])], Material::uniform(0.05, 0.1)));
    for (source, sign) in [([6.0, 0.02, 3.0], 1.0), ([20.0, 0.25, 2.0], -1.0)] {
        let mut rig = Rig::new(&ground, [0.0, 1.7, 0.0], source);
        let (rendered, explanation) = (rig.level(), rig.explain());
        assert!(sign * explanation.interference.mid > 1.0, "{explanation}");
        assert_near(added_up(&explanation), rendered, 0.5);
    }
}

#[test]
fn each_edge_door_wall_and_mirror_is_listed_where_it_is() {
    let explanation = Rig::new(&ROOMS, HERE, THERE).explain();
    let bent = &explanation.paths[0];
    assert_eq!((bent.kind, bent.points[0], bent.points.len()), (PathKind::Bent, explanation.position, 4));
    let edge =
        bent.losses.iter().filter(|loss| loss.cause == Cause::Edge).max_by(|a, b| a.loss.mid.total_cmp(&b.loss.mid));
    let (edge, jamb) = (edge.unwrap(), DVec3::new(6.0, 1.5, 2.0));
    assert!(DVec3::from(edge.at.unwrap()).distance(jamb) < 0.2 && edge.loss.bands[6] > edge.loss.bands[0] + 6.0);
    assert_near(bent.losses[0].loss.mid, 20.0 * bent.length.log10(), 0.06);
    // Nothing much is left unaccounted for.
    assert!(bent.losses.iter().all(|loss| loss.cause != Cause::Overlap || loss.loss.mid.abs() < 0.5), "{explanation}");

    let through = |acoustics, z: f64| Rig::new(acoustics, [3.0, 1.2, z], [9.0, 1.2, z]).explain().paths.remove(0);
    let door = analysed(scene(false, "").level);
    let (wall, door) = (through(&THIN_WALL, 1.0), through(&door, 2.5));
    assert_eq!(causes(&wall.losses), [Cause::Distance, Cause::Wall]);
    assert_eq!(causes(&door.losses), [Cause::Distance, Cause::Air, Cause::Door]);
    assert_near(wall.losses[1].loss.mid, 30.0, 0.06);
    assert_near(door.losses[2].loss.mid, 20.0, 0.06);
    assert_eq!((door.kind, door.losses[2].material.as_str()), (PathKind::Through, "leaf"));

    let explanation = Rig::new(&ROOMS, [2.0, 0.7, 2.5], [4.0, 0.7, 2.4]).explain();
    let floor = explanation.paths.iter().find(|path| path.kind == PathKind::Reflected).unwrap();
    assert!(DVec3::from(floor.points[1]).distance(DVec3::new(3.0, 0.0, 2.45)) < 0.01, "{explanation:#}");
    assert_eq!(causes(&floor.losses), [Cause::Distance, Cause::Reflection]);
    // It absorbs 0.2, and scatters 0.3 of the rest.
    assert_near(floor.losses[1].loss.mid, -10.0 * 0.56f32.log10(), 0.06);
}

#[test]
fn the_echogram_and_the_decay_are_those_of_the_rendered_reverberation() {
    let mut rig = Rig::new(&ROOMS, HERE, THERE);
    rig.0.design_cell(HERE.into(), Some(CellDesign { decay: 2.0, ..CellDesign::default() })).unwrap();
    let response = rig.with(only_late()).click(Layout::Omni, 1.5).remove(0);
    let (rendered, tail) = (Decay::of(&response, octave(2000.0)), rig.explain().reverberation.unwrap());
    assert_near(tail.decay[4] / rendered.t20 as f32, 1.0, 0.1);
    let energies =
        tail.echogram.iter().map(|span| (10f32.powf(0.1 * span.level.bands[4]), span.start.midpoint(span.end)));
    let (total, moment) =
        energies.fold((0.0, 0.0), |(total, moment), (energy, at)| (total + energy, moment + energy * at));
    assert_near(10.0 * f32::log10(total), rendered.level as f32, 0.7);
    assert_near(moment / total / rendered.centre as f32, 1.0, 0.1);
}

#[test]
fn every_silence_has_its_reason() {
    let reason = |rig: &mut Rig| {
        assert!(rig.level() < -90.0);
        rig.explain().silence
    };
    let mut sealed = Rig::new(&SEALED, HERE, THERE);
    assert_eq!((reason(&mut sealed), sealed.explain().level.mid), (Some(Silence::Sealed), SILENT_DB));

    let pillar = analysed(Level::from_boxes(&[SHELL, ([8.0, 0.0, 2.0], [8.8, 3.0, 2.8])], plaster()));
    assert_eq!(reason(&mut Rig::new(&pillar, HERE, [8.4, 1.5, 2.4])), Some(Silence::SourceInSolid));
    assert_eq!(reason(&mut Rig::new(&pillar, [8.4, 1.5, 2.4], HERE)), Some(Silence::ListenerInSolid));

    let heavy = Material::uniform(1.0, 0.0).with_transmission_loss([85.0; 7]);
    let heavy = analysed(Level::from_boxes(&[SHELL, ([6.0, 0.0, 0.0], [6.0, 3.0, 5.0])], heavy));
    assert_eq!(reason(&mut Rig::new(&heavy, HERE, THERE)), Some(Silence::Faint(Cause::Wall)));

    let mut rig = Rig::new(&ROOMS, HERE, THERE);
    assert_eq!(rig.explain().silence, None);
    let short = Some(Curve::Rolloff { near: 1.0, rolloff: 6.0, far: Some(5.0) });
    for (design, silence) in [
        (SoundDesign { cutoff: Some(0.0), ..SoundDesign::default() }, Silence::CutOff),
        (SoundDesign { curve: short, ..SoundDesign::default() }, Silence::BeyondCurve),
        (SoundDesign { dry: MUTE, ..only_dry() }, Silence::Faint(Cause::Gain)),
    ] {
        assert_eq!(reason(rig.with(design)), Some(silence));
    }
    rig.0.design_portal(DOORWAY.into(), Some(PortalDesign { gain: -120.0, ..PortalDesign::default() })).unwrap();
    assert_eq!(reason(rig.with(SoundDesign::default())), Some(Silence::Faint(Cause::Portal)));

    rig.0.set_source(SourceId(1), THERE.into()).unwrap();
    assert_eq!(rig.0.explain(SourceId(1), ListenerId::FIRST).unwrap().silence, Some(Silence::NotUpdated));
    assert_eq!(rig.0.explain(SourceId(2), ListenerId::FIRST), None);
}

#[test]
fn any_two_places_are_explained_as_a_live_source_there_would_be() {
    let mut rig = Rig::new(&ROOMS, HERE, THERE);
    rig.0.design_sound(Scope::Group("far".into()), SoundDesign { late: Some(-8.0), ..Default::default() }).unwrap();
    rig.0.set_group(SOURCE, Some("far")).unwrap();
    let live = rig.level();
    // The live source's own design is nothing to do with it.
    let explainer = rig.go(THERE, THERE).with(only_dry()).0.explainer();
    let explained = std::thread::spawn(|| explainer.explain(THERE.into(), HERE.into(), Some("far")));
    assert_near(explained.join().unwrap().unwrap().level.mid, live, 0.7);
}
