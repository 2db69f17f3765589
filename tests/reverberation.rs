//! The physics of the simulation's snapshots.

#[path = "common/rooms.rs"]
mod rooms;

use glam::{DVec3, Quat, Vec3};
use nextroom::scene::{Level, Material, PlacedPortal};
use nextroom::simulation::PlaceError;
use nextroom::snapshot::{SourceId, bin_start};
use nextroom::trace::Backend;
use nextroom::units::{SOUND_SPEED, decibels};
use rooms::*;

#[test]
fn a_lossless_room_keeps_its_energy() {
    for scattering in [0.1, 1.0] {
        let heard = hear(two_rooms(Material::uniform(0.0, scattering)), HERE, THERE);
        // The 4π that a source emits fills the volume evenly, and passes a point at the speed of sound.
        let volume = 12.0 * 3.0 * 5.0 - 0.2 * (15.0 - 2.1);
        for bin in [20, 22, 24] {
            let rate = heard.reverberation.envelope[bin][3] / (bin_start(bin + 1).0 - bin_start(bin).0);
            assert_near(decibels(rate), decibels(4.0 * std::f32::consts::PI * SOUND_SPEED / volume), 0.4);
        }
    }
}

#[test]
fn a_scattering_cube_follows_diffuse_theory() {
    let heard =
        hear(Level::from_boxes(&[([0.0; 3], [6.0; 3])], Material::uniform(0.1, 1.0)), [2.0, 2.5, 2.0], [4.0, 3.5, 4.2]);
    let (area, volume, loss) = (216.0, 216.0, -(0.9f32.ln()));
    assert_near(level(&heard), decibels(1.0 / 9.84 + 16.0 * std::f32::consts::PI * 0.9 / (0.1 * area)), 0.3);
    // Eyring's, with Kuttruff's correction for a relative variance of 0.34 in a cube's free paths.
    assert_near(decay(&heard, 8, 16), 0.161 * volume / (area * loss * (1.0 - 0.17 * loss)), 0.04);
}

#[test]
fn nothing_passes_an_opaque_sheet() {
    let sealed = Level::from_boxes(&[SHELL, ([6.0, 0.0, 0.0], [6.0, 3.0, 5.0])], plaster());
    for backend in [Backend::Cpu, Backend::Gpu] {
        let heard =
            listen(&mut simulation(sealed.clone(), backend), HERE, &[THERE, [6.01, 0.01, 2.5], [5.99, 1.5, 2.5]], 10);
        assert_eq!([level(&heard[0]), level(&heard[1])], [-200.0; 2]);
        assert!(level(&heard[2]) > -3.0);
    }
}

#[test]
fn a_wall_passes_reverberation_by_its_loss_and_area_whether_sheet_or_slab() {
    for thickness in [0.0, 0.2] {
        let material = Material::uniform(0.1, 1.0).with_transmission_loss([30.0; 7]);
        let rooms = Level::from_boxes(&[SHELL, ([6.0, 0.0, 0.0], [6.0 + thickness, 3.0, 5.0])], material);
        let heard = listen(&mut simulation(rooms, Backend::Cpu), [3.0, 1.5, 2.5], &[[9.0, 1.5, 2.5]], 60);
        // The source lights each wall with 4π/(αS). Its 15 m² pass a thousandth, into a room with αS = 12.6 m².
        let passed = 4.0 * std::f32::consts::PI / 12.6 * 15.0 * 1e-3;
        assert_near(level(&heard[0]), decibels(4.0 * passed / 12.6), 1.0);
    }
}

#[test]
fn swapping_source_and_listener_changes_nothing() {
    let (there, back) = (hear(two_rooms(plaster()), HERE, THERE), hear(two_rooms(plaster()), THERE, HERE));
    assert_near(level(&there), level(&back), 0.4);
    assert!(level(&there) > -15.0);
}

#[test]
fn a_needless_portal_changes_neither_level_nor_decay() {
    let room = Level::from_boxes(&[SHELL], plaster());
    let rim = [[0.0, 0.0], [3.0, 0.0], [3.0, 5.0], [0.0, 5.0]].map(|[y, z]| Vec3::new(6.0, y, z)).to_vec();
    let mut divided = simulation(
        Level { placed_portals: vec![PlacedPortal { name: "needless".into(), rim }], ..room.clone() },
        Backend::Cpu,
    );
    assert!(divided.acoustics().cache.size().buckets > 0);
    let (with, without) = (listen(&mut divided, HERE, &[THERE], 30).remove(0), hear(room, HERE, THERE));
    assert_near(level(&with), level(&without), 0.5);
    assert_near(decay(&with, 6, 13) / decay(&without, 6, 13), 1.0, 0.05);
}

#[test]
fn the_next_rooms_reverberation_comes_from_the_doorway() {
    let heard = hear(two_rooms(plaster()), [4.6, 1.1, 3.6], [10.0, 1.5, 4.2]);
    assert!(
        heard.reverberation.direction.angle_between(Vec3::new(1.3, 0.0, -1.1)) < 0.3,
        "{}",
        heard.reverberation.direction
    );
}

#[test]
fn both_back_ends_give_the_same_sound() {
    let [cpu, gpu] = [Backend::Cpu, Backend::Gpu].map(|backend| {
        let mut simulation = simulation(two_rooms(Material::uniform(0.02, 0.3)), backend);
        let heard = listen(&mut simulation, HERE, &[THERE, [4.0, 1.5, 4.0]], 20);
        assert_eq!(simulation.tracer().backend(), backend);
        heard
    });
    assert!(decay(&cpu[0], 12, 22) > 4.0);
    for (cpu, gpu) in cpu.iter().zip(&gpu) {
        assert_near(level(gpu), level(cpu), 0.5);
        assert_near(decay(gpu, 12, 22) / decay(cpu, 12, 22), 1.0, 0.05);
    }
}

#[test]
fn other_sources_change_a_source_only_by_sharing_its_rays() {
    let alone = level(&hear(two_rooms(plaster()), HERE, THERE));
    for (others, within) in [(15, 0.3), (200, 1.5)] {
        let mut sources = vec![THERE];
        sources.extend((0..others).map(|index| [0.5 + 0.025 * f64::from(index), 1.5, 4.0]));
        assert_near(
            level(&listen(&mut simulation(two_rooms(plaster()), Backend::Cpu), HERE, &sources, 60)[0]),
            alone,
            within,
        );
    }
}

#[test]
fn a_source_that_jumps_has_its_new_sound_in_the_next_update() {
    let mut simulation =
        simulation(Level::from_boxes(&[SHELL, ([6.0, 0.0, 0.0], [6.0, 3.0, 5.0])], plaster()), Backend::Cpu);
    let settled = level(&listen(&mut simulation, HERE, &[[5.9, 1.5, 2.5]], 30)[0]);
    for _ in 0..3 {
        assert_eq!(level(&listen(&mut simulation, HERE, &[[6.1, 1.5, 2.5]], 1)[0]), -200.0);
        assert_near(level(&listen(&mut simulation, HERE, &[[5.9, 1.5, 2.5]], 1)[0]), settled, 1.0);
        assert_eq!(level(&listen(&mut simulation, THERE, &[], 1)[0]), -200.0);
        assert_near(level(&listen(&mut simulation, HERE, &[], 1)[0]), settled, 1.0);
    }
}

#[test]
fn a_still_scene_stops_tracing() {
    let mut simulation = simulation(two_rooms(plaster()), Backend::Cpu);
    let before = listen(&mut simulation, HERE, &[THERE], 130);
    assert_eq!(listen(&mut simulation, HERE, &[THERE], 1), before);
    assert_eq!(simulation.statistics().segments, 0);
}

#[test]
fn open_air_with_no_level_is_a_free_field() {
    let heard = hear(Level::default(), [0.0; 3], [0.0, 0.0, 10.0]);
    assert_near(level(&heard), -20.0, 0.01);
}

#[test]
fn a_place_that_is_not_a_number_is_refused() {
    let mut simulation = simulation(Level::default(), Backend::Cpu);
    assert!(matches!(simulation.set_source(SourceId(0), DVec3::NAN), Err(PlaceError::Position(_))));
    assert!(matches!(simulation.set_listener(DVec3::splat(1e30), Quat::IDENTITY), Err(PlaceError::Position(_))));
    assert!(matches!(simulation.set_listener(DVec3::ZERO, Quat::NAN), Err(PlaceError::Orientation(_))));
    assert!(simulation.update().sources.is_empty());
}
