//! The ISO 3382 figures, the brute force, and the simulation as they judge it.

#[path = "common/rooms.rs"]
mod rooms;

use std::f32::consts::PI;

use glam::{DVec3, Quat, Vec3};
use nextroom::drive::impulse_responses;
use nextroom::geometry::Bvh;
use nextroom::measure::Figure::{C80, Edt, G, T20, T30};
use nextroom::measure::{Comparison, Echogram, Figures, MIDDLE_BANDS, Running, Unmeasurable, brute_force};
use nextroom::render::{Layout, Settings};
use nextroom::scene::{Level, Material};
use nextroom::snapshot::{Heard, SourceId};
use nextroom::trace::Backend;
use nextroom::units::{BAND_CENTRES, BANDS, decibels};
use rooms::*;

/// A tone in the middle of each octave, each dying away in its own time.
fn ringing(seconds: f32, decay: impl Fn(usize) -> f32) -> Figures {
    let sample = |frame: usize| {
        let time = frame as f64 / 48_000.0;
        let tone = |band: usize| (std::f64::consts::TAU * f64::from(BAND_CENTRES[band]) * time).sin();
        (0..BANDS).map(|band| tone(band) * 1e-3f64.powf(time / f64::from(decay(band)))).sum::<f64>() as f32
    };
    Figures::of(&Echogram::of_response((0..(seconds * 48_000.0) as usize).map(sample)))
}

fn traced(level: &Level, listener: [f32; 3], source: [f32; 3], seconds: f32, rays: u64) -> Figures {
    brute_force(level, &Bvh::new(&level.triangles), listener.into(), &[source.into()], seconds, rays).remove(0).figures
}

#[test]
fn each_octave_gives_its_own_decay_and_clarity() {
    let decay = |band: usize| 1.8 - 0.2 * band as f32;
    let figures = ringing(2.0, decay);
    for band in 0..BANDS {
        [Edt, T20, T30].into_iter().for_each(|time| assert_near(figures[time][band].unwrap() / decay(band), 1.0, 0.02));
        assert_near(figures[C80][band].unwrap(), decibels(1e6f32.powf(0.08 / decay(band)) - 1.0), 0.3);
    }
}

#[test]
fn an_impulse_has_strength_but_no_decay_and_silence_has_neither() {
    for at in [0, 1400] {
        let click = Figures::of(&Echogram::of_response((0..24_000).map(|frame| if frame == at { 0.1 } else { 0.0 })));
        click[G].into_iter().for_each(|strength| assert_near(strength.unwrap(), 0.0, 0.02));
        assert!(
            [Edt, T20, T30, C80].into_iter().all(|figure| click[figure] == [Err(Unmeasurable::Dry); BANDS]),
            "{click}"
        );
    }
    for frames in [0, 1, 4800] {
        let silence = Figures::of(&Echogram::of_response(vec![0.0; frames]));
        assert_eq!(silence.reasons().collect::<Vec<_>>(), [Unmeasurable::Silent; 5 * BANDS]);
    }
}

#[test]
fn a_response_that_ends_too_soon_gives_only_the_figures_that_it_reaches() {
    let forty_decibels = ringing(1.0, |_| 1.5);
    assert_near(forty_decibels[T20][3].unwrap(), 1.5, 0.02);
    assert_eq!(forty_decibels[T30][3], Err(Unmeasurable::Cut));
    assert_eq!(ringing(1.0, |_| 1e9).reasons().collect::<Vec<_>>(), [Unmeasurable::Cut; 5 * BANDS]);
}

#[test]
fn brute_force_follows_diffuse_theory_in_every_band_with_air() {
    let absorption = [0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.1];
    let cube = Level::from_boxes(&[([0.0; 3], [6.0; 3])], Material { absorption, ..Material::uniform(0.0, 1.0) });
    let air = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.02];
    let figures = traced(&Level { air, ..cube }, [2.0, 2.5, 2.0], [4.0, 3.5, 4.2], 1.5, 40_000);
    for (band, share) in absorption.into_iter().enumerate() {
        // Eyring's, with Kuttruff's correction. This cube's area and volume are both 216.
        let loss = -(1.0 - share).ln();
        assert_near(figures[T20][band].unwrap() * (loss * (1.0 - 0.17 * loss) + 4.0 * air[band]) / 0.161, 1.0, 0.04);
    }
    assert_near(figures[G][0].unwrap() - 20.0, decibels(1.0 / 9.84 + 16.0 * PI * 0.9 / 21.6), 0.3);
}

#[test]
fn brute_force_gives_each_band_its_own_scattering() {
    let corridor = |scattering| {
        let level = Level::from_boxes(&[([0.0; 3], [24.0, 2.0, 2.0])], Material { scattering, ..plaster() });
        traced(&level, [2.0, 1.2, 0.8], [14.0, 0.9, 1.1], 0.6, 150_000)[G]
    };
    let (mixed, smooth, rough) =
        (corridor([0.0, 0.0, 0.0, 0.6, 0.6, 0.6, 0.6]), corridor([0.0; 7]), corridor([0.6; 7]));
    assert!(smooth[0].unwrap() > rough[0].unwrap() + 2.0);
    assert_near(mixed[0].unwrap(), smooth[0].unwrap(), 0.5);
    assert_near(mixed[6].unwrap(), rough[6].unwrap(), 0.5);
}

#[test]
fn brute_force_passes_a_wall_by_its_loss_and_never_leaks_into_a_source_beside_it() {
    let rooms = |material, thickness: f32| {
        Level::from_boxes(&[SHELL, ([6.0, 0.0, 0.0], [6.0 + thickness, 3.0, 5.0])], material)
    };
    let sealed = traced(&rooms(plaster(), 0.0), [3.0, 1.5, 2.5], [6.05, 1.5, 2.5], 0.5, 10_000);
    assert_eq!(sealed[G], [Err(Unmeasurable::Silent); BANDS]);
    for thickness in [0.0, 0.2] {
        let material = Material::uniform(0.1, 1.0).with_transmission_loss([20.0; 7]);
        let through = traced(&rooms(material, thickness), [3.0, 1.5, 2.5], [9.0, 1.5, 2.5], 0.8, 40_000);
        // The source lights each wall with 4π/(αS). Its 15 m² pass a hundredth, into a room with αS = 12.6 m².
        assert_near(through[G][3].unwrap() - 20.0, decibels(4.0 * (4.0 * PI / 12.6 * 15.0 * 1e-2) / 12.6), 0.8);
    }
}

#[test]
fn brute_force_knows_when_it_has_too_few_rays() {
    let with = |rays| traced(&two_rooms(plaster()), [1.5, 1.2, 0.9], [10.2, 1.8, 1.1], 1.0, rays)[G][3];
    assert_eq!(with(1000), Err(Unmeasurable::Unsure));
    assert!(with(100_000).is_ok());
}

#[test]
fn the_rendered_sound_of_two_rooms_agrees_with_brute_force() {
    let mut simulation = simulation(two_rooms(Material::uniform(0.12, 0.3)), Backend::Cpu);
    let comparison = Comparison { updates: 30, seconds: 1.2, rays: 100_000 };
    let validation = comparison.run(&mut simulation, HERE.into(), &[THERE.into(), DVec3::new(4.0, 1.5, 4.0)]).unwrap();
    for pair in &validation.sources {
        let error = |figure| MIDDLE_BANDS.map(|band| pair.error(figure, band).unwrap()).sum::<f32>() / 4.0;
        assert!(error(G).abs() < 1.0 && error(T20).abs() < 6.0, "{validation}");
    }
}

#[test]
fn levels_keep_up_with_running() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let run =
        Running::measure(&mut simulation, HERE.into(), &[THERE.into(), DVec3::new(4.0, 1.5, 4.0)], 5.0, 10).unwrap();
    assert!(run.by_rooms_away[1].errors.cases > 5 && run.all.errors.median > 0.0 && run.all.errors.p90 < 1.5, "{run}");
}

#[test]
fn the_order_of_the_images_changes_neither_level_nor_decay() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let omni = Settings { layout: Layout::Omni, ..Settings::default() };
    let [highest, lower @ ..] = [4, 3, 2, 1, 0].map(|order| {
        simulation.set_image_order(order);
        simulation.set_level(simulation.acoustics().clone());
        let heard = listen(&mut simulation, HERE, &[[4.0, 1.5, 4.0], THERE], 40);
        let found = simulation.images(SourceId(0)).into_iter().map(|(order, _)| order).max();
        assert_eq!(found.unwrap_or(0), order as usize);
        let responses = impulse_responses(&heard, Quat::IDENTITY, &omni, 48_000).unwrap();
        responses.into_iter().map(|response| Figures::of(&Echogram::of_response(response))).collect::<Vec<_>>()
    });
    let middle = |figures: &Figures, figure| MIDDLE_BANDS.map(|band| figures[figure][band].unwrap()).sum::<f32>() / 4.0;
    for (lower, highest) in lower.iter().flat_map(|sources| sources.iter().zip(&highest)) {
        assert_near(middle(lower, G), middle(highest, G), 0.5);
        assert_near(middle(lower, T30) / middle(highest, T30), 1.0, 0.05);
    }
}

#[test]
fn neither_source_nor_listener_makes_a_step_or_a_change_of_colour_on_crossing_a_portal() {
    let material = Material { absorption: [0.08, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4], ..plaster() };
    let mut simulation = simulation(two_rooms(material), Backend::Cpu);
    let at = |step: i32| [5.6 + 0.02 * f64::from(step), 1.2, 2.5];
    let acoustics = simulation.acoustics();
    let cell = |place| acoustics.cells.locate(&acoustics.world.walls.bvh, DVec3::from(place).as_vec3()).unwrap();
    assert_ne!(cell(at(0)), cell(at(40)));
    assert!(acoustics.cells.portals[0].centre.distance(Vec3::new(6.0, 1.05, 2.5)) < 0.3);

    let spectrum = |heard: &Heard| -> [f32; BANDS] {
        let parts = heard.arrivals.iter().map(|arrival| arrival.energy).chain(heard.reverberation.envelope);
        parts.reduce(|sum, part| sum + part).unwrap().bands().map(decibels)
    };
    for listener_moves in [true, false] {
        let mut hear = |step, updates| {
            let (listener, source) = if listener_moves { (at(step), HERE) } else { (HERE, at(step)) };
            spectrum(&listen(&mut simulation, listener, &[source], updates)[0])
        };
        let mut before = hear(0, 30);
        for step in 1..=40 {
            let now = hear(step, 1);
            let changes: [f32; BANDS] = std::array::from_fn(|band| now[band] - before[band]);
            let smooth = changes.iter().all(|change| change.abs() < 0.5 && (change - changes[3]).abs() < 0.25);
            assert!(smooth, "{changes:?} at {:?}; the listener moves: {listener_moves}", at(step));
            before = now;
        }
        // Having crossed, it sounds as it does to one who was there all along.
        let (listener, source) = if listener_moves { (at(40), HERE) } else { (HERE, at(40)) };
        simulation.set_level(simulation.acoustics().clone());
        let settled = spectrum(&listen(&mut simulation, listener, &[source], 30)[0]);
        before.into_iter().zip(settled).for_each(|(walked, settled)| assert_near(walked, settled, 1.5));
    }
}
