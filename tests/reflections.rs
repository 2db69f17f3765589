//! Mirror reflections from surfaces of finite size.

#[path = "common/rooms.rs"]
mod rooms;

use nextroom::scene::{Level, Material};
use nextroom::snapshot::Heard;
use nextroom::trace::Backend;
use nextroom::units::{Energy, decibels};
use rooms::*;

/// A smooth upright square in open air at z = 0, with its middle on the z axis.
fn panel(width: f32) -> Level {
    Level::from_boxes(
        &[([-width / 2.0, -width / 2.0, 0.0], [width / 2.0, width / 2.0, 0.0])],
        Material::uniform(0.0, 0.0),
    )
}

/// The reflection's share of what an endless mirror would give, for ends that are 1 m apart and 3 m from it.
fn mirrored(heard: &Heard) -> Energy {
    heard
        .arrivals
        .iter()
        .filter(|arrival| arrival.delay.0 > 0.01)
        .fold(Energy::ZERO, |sum, arrival| sum + arrival.energy * 37.0)
}

#[test]
fn a_small_panel_mirrors_treble_and_scatters_bass() {
    let [small, large] = [0.6, 8.0].map(|width| hear(panel(width), [-0.5, 0.0, 3.0], [0.5, 0.0, 3.0]));
    mirrored(&large).bands().into_iter().for_each(|share| assert_near(share, 1.0, 0.01));
    assert_near(mirrored(&small)[6], 1.0, 0.01);
    assert_near(decibels(mirrored(&small)[2] / mirrored(&small)[1]), 6.0, 0.5);
    assert_near(level(&small), level(&large), 0.02);
}

#[test]
fn a_reflection_fades_as_it_leaves_its_surface() {
    let mut simulation = simulation(panel(4.0), Backend::Cpu);
    listen(&mut simulation, [0.5, 0.0, 3.0], &[[1.5, 0.0, 3.0]], 10);
    let shares: Vec<_> = (0..60)
        .map(|step| 1.0 + 0.02 * f64::from(step))
        .map(|x| mirrored(&listen(&mut simulation, [x - 0.5, 0.0, 3.0], &[[x + 0.5, 0.0, 3.0]], 1)[0])[3])
        .collect();
    assert!(shares[0] > 0.99 && shares[59] == 0.0, "{shares:?}");
    assert!(shares.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.15), "{shares:?}");
}

#[test]
fn the_corners_of_a_room_weaken_nothing() {
    let heard = hear(Level::from_boxes(&[SHELL], Material::uniform(0.0, 0.0)), [1.0, 0.4, 0.5], [3.0, 0.3, 0.6]);
    assert!(heard.arrivals.len() > 10);
    for arrival in &heard.arrivals {
        assert_near(arrival.energy[0] * (arrival.delay.0 * 343.0).powi(2), 1.0, 0.01);
    }
}
