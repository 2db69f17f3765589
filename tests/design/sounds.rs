//! Settings by source, by group and for all.

use std::sync::Arc;

use glam::{DVec3, Quat};
use nextroom::design::{Compression, Curve, DesignError, Scope, SoundDesign};
use nextroom::drive::UPDATE_FRAMES;
use nextroom::render::{self, Layout, Play, Settings};
use nextroom::simulation::Simulation;
use nextroom::snapshot::SourceId;
use nextroom::sound::Clip;
use nextroom::trace::Tracer;

use crate::measure::{at_frequency, intensity, octave};
use crate::rig::*;
use crate::rooms::{self, HERE, THERE, assert_near, listen};

const EAR: [f64; 3] = [0.0, 0.0, 0.0];
/// On either side of the wall, 2 m apart, and 4.05 m by the doorway.
const BY_THE_WALL: [[f64; 3]; 2] = [[5.0, 1.5, 0.3], [7.0, 1.5, 0.3]];

fn curved(curve: Curve, rest: SoundDesign) -> SoundDesign {
    SoundDesign { curve: Some(curve), ..rest }
}

fn in_the_open(metres: f64, design: &SoundDesign) -> f32 {
    let mut rig = Rig(Simulation::new(OPEN_AIR.clone(), Tracer::cpu()));
    rig.go(EAR, [metres, 0.0, 0.0]).with(design.clone()).level()
}

#[test]
fn a_curve_gives_the_level_at_each_distance_in_the_open() {
    let points = curved(Curve::Points(vec![[2.0, -3.0], [12.0, -43.0]]), SoundDesign::default());
    for (metres, level) in [(0.5, -3.0), (4.5, -13.0), (12.0, -43.0), (40.0, -43.0)] {
        assert_near(in_the_open(metres, &points), level, 0.2);
    }
    let rolloff = curved(Curve::Rolloff { near: 2.0, rolloff: 3.0, far: Some(34.0) }, SoundDesign::default());
    for (metres, level) in [(1.0, 0.0), (8.0, -6.0), (16.0, -9.0), (30.0, -11.7 - 6.0)] {
        assert_near(in_the_open(metres, &rolloff), level, 0.2);
    }
    assert!(in_the_open(34.1, &rolloff) < -200.0);
}

#[test]
fn a_curve_goes_by_path_length_for_bent_reflected_and_reverberant_sound_alike() {
    let mut rig = Rig::new(&ROOMS, BY_THE_WALL[0], BY_THE_WALL[1]);
    // At the straight distance this curve is the inverse-square law, and at the way's length 6.2 dB under it.
    let curve = Curve::Points(vec![[1.0, 0.0], [11.0, -60.0]]);
    for part in [only_dry(), only_early(), only_late()] {
        assert_near(rig.change(part.clone(), curved(curve.clone(), part)), -6.2, 0.5);
    }
}

#[test]
fn a_level_curve_raises_the_direct_sound_and_leaves_a_loud_room_as_it_is() {
    let (mut rig, level) = (Rig::new(&ROOMS, [0.8, 1.5, 0.8], [5.0, 1.5, 4.0]), Curve::Points(vec![[0.0, 0.0]]));
    assert_near(rig.with(curved(level.clone(), only_dry())).level(), 0.0, 0.3);
    let raised = rig.change(only_late(), curved(level, only_late()));
    assert!((-0.3..3.0).contains(&raised), "{raised} dB, where the direct sound gained 14");
}

#[test]
fn occlusion_scales_what_a_wall_takes() {
    let (mut rig, open) = (Rig::new(&THIN_WALL, [3.0, 1.5, 2.0], [9.0, 1.5, 2.0]), -15.56);
    let occluded = |occlusion: f32, part: SoundDesign| SoundDesign { occlusion: Some(occlusion), ..part };
    for strength in [0.0, 0.5, 1.0, 2.0] {
        assert_near(rig.with(occluded(strength, only_dry())).level(), open - 30.0 * strength, 0.3);
    }
    let short = rig.with(SoundDesign::default()).level() - open;
    assert!(short < -5.0, "{short}");
    assert_near(rig.change(only_late(), occluded(2.0, only_late())), short, 0.5);
    assert_near(rig.change(only_late(), occluded(0.5, only_late())), -0.5 * short, 0.5);
}

#[test]
fn with_no_occlusion_a_sealed_source_is_heard_from_where_it_is() {
    let mut rig = Rig::new(&SEALED, [3.0, 1.5, 1.0], [9.0, 1.5, 1.0]);
    assert!(rig.level() < -200.0);
    assert_near(rig.with(SoundDesign { occlusion: Some(0.0), ..SoundDesign::default() }).level(), -15.56, 0.3);
    assert!(intensity(&rig.click(Layout::Ambix1, 0.1)).x > 0.99);
}

#[test]
fn diffraction_scales_what_edges_take() {
    let (mut rig, unbent) = (Rig::new(&ROOMS, BY_THE_WALL[0], BY_THE_WALL[1]), -20.0 * 4.05f32.log10());
    let mut loss = |strength: f32| {
        unbent - rig.with(SoundDesign { diffraction: Some(strength), ..only_dry() }).level_in(octave(2000.0))
    };
    let physical = loss(1.0);
    assert!(physical > 15.0, "{physical}");
    for strength in [0.0, 0.5, 1.5] {
        assert_near(loss(strength), strength * physical, 0.8);
    }
}

#[test]
fn weakened_occlusion_and_diffraction_make_no_step_at_a_shadow() {
    let source = [9.0, 1.5, 2.5];
    for (occlusion, diffraction) in [(0.0, 1.0), (0.2, 0.5), (1.0, 0.3)] {
        let mut rig = Rig::new(&ROOMS, [3.0, 1.5, 2.0], source);
        rig.with(SoundDesign { occlusion: Some(occlusion), diffraction: Some(diffraction), ..only_dry() });
        let step =
            |at: u8| rooms::level(&rig.go([3.0, 1.5, 2.0 - 0.02 * f64::from(at)], source).0.snapshot().sources[0]);
        let levels: Vec<_> = (0..70).map(step).collect();
        assert!(levels.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 1.0), "{levels:?}");
    }
}

#[test]
fn dry_early_and_late_gains_each_act_on_their_own_part() {
    let mut rig = Rig::new(&ROOMS, HERE, [4.0, 1.6, 3.7]);
    let gains = SoundDesign { dry: Some(-4.0), early: Some(6.0), late: Some(-9.0), ..SoundDesign::default() };
    for (part, gain) in [(only_dry(), -4.0), (only_early(), 6.0), (only_late(), -9.0)] {
        rig.0.design_sound(Scope::All, SoundDesign::default()).unwrap();
        let before = rig.with(part).level();
        rig.0.design_sound(Scope::All, gains.clone()).unwrap();
        assert_near(rig.level() - before, gain, 0.3);
    }
}

#[test]
fn gains_add_up_and_the_narrowest_scope_decides_the_rest() {
    let mut rig = Rig::new(&OPEN_AIR, EAR, [10.0, 0.0, 0.0]);
    let flat = |level: f32, dry: f32| {
        curved(Curve::Points(vec![[0.0, level]]), SoundDesign { dry: Some(dry), ..Default::default() })
    };
    rig.0.design_sound(Scope::All, flat(-30.0, -1.0)).unwrap();
    rig.0.design_sound(Scope::Group("steps".into()), flat(-40.0, -2.0)).unwrap();
    assert_near(rig.level(), -31.0, 0.1);
    rig.0.set_group(SOURCE, Some("steps")).unwrap();
    assert_near(rig.level(), -43.0, 0.1);
    assert_near(
        rig.with(curved(Curve::Physical, SoundDesign { dry: Some(-4.0), ..Default::default() })).level(),
        -27.0,
        0.1,
    );

    // Another source that takes its number starts afresh.
    rig.0.remove_source(SOURCE);
    assert_near(rig.go(EAR, [10.0, 0.0, 0.0]).level(), -31.0, 0.1);
    rig.0.design_sound(Scope::All, SoundDesign::default()).unwrap();
    assert_near(rig.level(), -20.0, 0.1);
    assert!(!rig.0.designer().is_active());
}

#[test]
fn a_source_fades_out_at_its_cut_off() {
    let design = SoundDesign { cutoff: Some(-30.0), ..SoundDesign::default() };
    assert_near(in_the_open(15.0, &design), -23.5, 0.1);
    assert_near(in_the_open(21.08, &design), -26.5 - 6.0, 0.2);
    assert!(in_the_open(32.0, &design) < -200.0);
    assert!(Rig::new(&ROOMS, HERE, THERE).with(SoundDesign { cutoff: Some(0.0), ..design }).level() < -200.0);
}

#[test]
fn compression_draws_levels_toward_its_pivot_but_adds_no_more_than_its_boost() {
    let compression = Some(Compression { ratio: 2.0, pivot: -12.0, boost: 10.0 });
    let design = SoundDesign { compression, ..SoundDesign::default() };
    for (metres, level) in [(1.0, -6.0), (3.98, -12.0), (10.0, -16.0), (100.0, -30.0)] {
        assert_near(in_the_open(metres, &design), level, 0.1);
    }
}

#[test]
fn a_groups_doppler_factor_scales_the_shift_in_pitch() {
    let pitch = |doppler: f32| {
        let (mut mixer, mut renderer) = render::new(&Settings { layout: Layout::Omni, ..Settings::default() });
        let mut rig = Rig::new(&OPEN_AIR, EAR, [40.0, 0.0, 0.0]);
        rig.0.set_group(SOURCE, Some("cars")).unwrap();
        rig.0
            .design_sound(Scope::Group("cars".into()), SoundDesign { doppler: Some(doppler), ..Default::default() })
            .unwrap();
        let tone = (0..96_000).map(|frame| (f64::from(frame) * std::f64::consts::TAU / 48.0).sin() as f32);
        mixer.play(SOURCE, Arc::new(Clip::new(tone.collect())), Play::default()).unwrap();
        let mut sound = vec![0.0; 90 * UPDATE_FRAMES];
        for (update, part) in (0..).zip(sound.chunks_mut(UPDATE_FRAMES)) {
            mixer.publish(rig.go(EAR, [40.0 - 17.15 * f64::from(update) / 60.0, 0.0, 0.0]).0.snapshot()).unwrap();
            renderer.process(part);
        }
        sound[24_000..].windows(2).filter(|pair| pair[0] < 0.0 && pair[1] >= 0.0).count() as f32
    };
    for (doppler, hertz) in [(0.0, 1000.0), (1.0, 1050.0), (2.0, 1100.0)] {
        assert_near(pitch(doppler), hertz, 3.0);
    }
}

#[test]
fn priority_keeps_a_hidden_source_in_a_crowd_closer_to_its_true_level() {
    let place = |update: u32| [10.0, 1.5, 0.4 + 0.025 * f64::from(update)];
    let levels = |crowd: u32, priority: f32| {
        let mut rig = Rig::new(&ROOMS, [3.0, 1.5, 1.2], place(0));
        rig.with(SoundDesign { priority: Some(priority), ..only_dry() });
        let update = |update: u32| {
            for other in 1..=crowd {
                let place = DVec3::new(2.5 + 0.001 * f64::from(update), 1.0, 1.0 + f64::from(other) / 1000.0);
                rig.0.set_source(SourceId(other), place).unwrap();
            }
            rooms::level(&rig.go([3.0, 1.5, 1.2], place(update)).0.snapshot().sources[0])
        };
        (0..100).map(update).collect::<Vec<_>>()
    };
    let alone = levels(0, 0.0);
    let lag = |priority: f32| levels(500, priority).iter().zip(&alone).map(|(a, b)| (a - b).abs()).sum::<f32>() / 100.0;
    let (usual, favoured) = (lag(0.0), lag(60.0));
    assert!(favoured < 0.5 * usual, "{favoured} dB, against {usual}");
}

#[test]
fn priority_decides_whom_an_overloaded_renderer_keeps() {
    let level = |priority: f32| {
        let (mut mixer, mut renderer) =
            render::new(&Settings { layout: Layout::Omni, budget: 3, ..Settings::default() });
        let mut rig = Rig::new(&OPEN_AIR, EAR, [10.0, 0.0, 0.0]);
        rig.with(SoundDesign { priority: Some(priority), ..SoundDesign::default() });
        // Seven others are nearer, and at another pitch.
        for id in 0..8 {
            let hertz = if id == 0 { 1000.0 } else { 3000.0 };
            let tone =
                (0..9600).map(|frame| 0.1 * (f64::from(frame) * hertz * std::f64::consts::TAU / 48e3).sin() as f32);
            rig.0.set_source(SourceId(id), DVec3::X * if id == 0 { 10.0 } else { 2.0 }).unwrap();
            mixer.play(SourceId(id), Arc::new(Clip::new(tone.collect())), Play::default()).unwrap();
        }
        mixer.publish(rig.0.update()).unwrap();
        let mut sound = vec![0.0; 9600];
        renderer.process(&mut sound);
        (at_frequency(&sound[4800..], 1000.0).norm() / 2400.0) as f32
    };
    assert_near(level(0.0), 0.0, 1e-4);
    assert_near(level(20.0), 0.01, 5e-4);
}

#[test]
fn a_bad_design_is_refused_by_name_and_changes_nothing() {
    let mut rig = Rig::new(&OPEN_AIR, EAR, [10.0, 0.0, 0.0]);
    let mut refusal = |scope: Scope, design: SoundDesign| rig.0.design_sound(scope, design).unwrap_err();
    let nan = SoundDesign { late: Some(f32::NAN), dry: MUTE, ..SoundDesign::default() };
    assert_eq!(refusal(Scope::All, nan).to_string(), "`late` is NaN, but must be from -120 to 24");
    for points in [vec![], vec![[2.0, 0.0], [2.0, -3.0]]] {
        assert_eq!(refusal(Scope::All, curved(Curve::Points(points), only_late())), DesignError::Points);
    }
    assert_eq!(refusal(Scope::Source(5), only_late()), DesignError::NoSource(5));
    assert_eq!(refusal(Scope::Group("x".repeat(65)), only_late()), DesignError::Name);
    assert_near(rig.level(), -20.0, 0.1);
}

#[test]
fn the_most_extreme_designs_leave_the_sound_finite() {
    let mut rig = Rig::new(&THIN_WALL, HERE, THERE);
    for (strength, gain) in [(0.0, 24.0), (4.0, 24.0), (0.0, -120.0)] {
        let design = SoundDesign {
            curve: Some(Curve::Points(vec![[0.0, 24.0]])),
            occlusion: Some(strength),
            diffraction: Some(strength),
            dry: Some(gain),
            late: Some(gain),
            compression: Some(Compression { ratio: 20.0, pivot: 24.0, boost: 60.0 }),
            ..SoundDesign::default()
        };
        for source in [THERE, HERE, [6.0, 1.0, 1.0], [900.0, 1.0, 1.0]] {
            assert!(rig.go(HERE, source).with(design.clone()).level().is_finite());
            assert!(
                !serde_json::to_string(&rig.explain().paths.iter().map(|path| path.level).collect::<Vec<_>>())
                    .unwrap()
                    .contains("null")
            );
        }
    }
}

#[test]
fn a_crowd_of_new_hidden_sources_is_found_before_its_sound_arrives() {
    let wall = nextroom::scene::Level::from_boxes(&[([3.0, -2.0, -2.0], [3.1, 2.0, 2.0])], rooms::plaster());
    let mut simulation = Simulation::new(analysed(wall), Tracer::cpu());
    simulation.set_listener(DVec3::ZERO, Quat::IDENTITY).unwrap();
    let places: Vec<_> = (0..200).map(|index| [4.0 + 0.25 * f64::from(index), 0.1, 0.2]).collect();
    for update in 0..10 {
        let heard = listen(&mut simulation, EAR, &places, 1);
        let found =
            |(heard, _): &(&nextroom::snapshot::Heard, _)| heard.arrivals.iter().any(|arrival| arrival.path < 1 << 32);
        let nearest_missing = heard.iter().zip(&places).find(|pair| !found(pair)).map(|(_, place)| place[0]);
        assert!(nearest_missing.is_none_or(|metres| metres > 343.0 * f64::from(update + 1) / 60.0));
        assert!(update > 0 || nearest_missing.is_some(), "all were searched for at once");
    }
}
