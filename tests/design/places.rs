//! Settings by cell and by portal, and ambience.

use glam::{DVec3, Vec3};
use nextroom::design::{CellDesign, DesignError, PortalDesign, SoundDesign};
use nextroom::render::Layout;
use nextroom::scene::{Level, Material};
use nextroom::simulation::PartId;

use crate::measure::{Decay, MIDS, intensity, octave};
use crate::rig::*;
use crate::rooms::{HERE, SHELL, THERE, WALL, assert_near, plaster};

/// In the same room as [`HERE`].
const BESIDE: [f64; 3] = [4.0, 1.6, 3.7];

fn ambience() -> SoundDesign {
    SoundDesign { ambience: Some(true), ..SoundDesign::default() }
}

impl Rig {
    fn cell(&mut self, place: [f64; 3], design: CellDesign) -> &mut Self {
        self.0.design_cell(place.into(), Some(design)).unwrap();
        self
    }

    fn portal(&mut self, place: [f64; 3], gain: f32) -> &mut Self {
        self.0.design_portal(place.into(), Some(PortalDesign { gain, ..PortalDesign::default() })).unwrap();
        self
    }
}

#[test]
fn a_cells_wet_level_and_tone_act_on_its_reflected_sound_alone() {
    let mut rig = Rig::new(&ROOMS, HERE, BESIDE);
    let design = CellDesign { wet: -6.0, tone: [0.0, 0.0, 0.0, 0.0, -4.0, -8.0, -8.0], ..CellDesign::default() };
    for (part, changes) in [(only_dry(), [0.0, 0.0]), (only_early(), [-6.0, -13.8]), (only_late(), [-6.0, -13.8])] {
        let mut levels =
            |design| [250.0, 5600.0].map(|centre| rig.cell(HERE, design).with(part.clone()).level_in(octave(centre)));
        let (before, after) = (levels(CellDesign::default()), levels(design));
        (0..2).for_each(|band| assert_near(after[band] - before[band], changes[band], 0.8));
    }
}

#[test]
fn sound_between_two_cells_gets_half_of_each_and_another_point_names_the_same_cell() {
    let mut rig = Rig::new(&ROOMS, HERE, THERE);
    let (before, wet) = (rig.with(only_late()).level(), |wet| CellDesign { wet, ..CellDesign::default() });
    assert_near(rig.cell(THERE, wet(-12.0)).level() - before, -6.0, 0.4);
    assert_near(rig.cell([8.0, 2.0, 4.0], wet(4.0)).cell(HERE, wet(4.0)).level() - before, 4.0, 0.4);
    [BESIDE, THERE].into_iter().for_each(|place| rig.0.design_cell(place.into(), None).unwrap());
    assert_near(rig.level() - before, 0.0, 0.4);
}

#[test]
fn a_cells_decay_scales_the_reverberation_time_and_keeps_the_level() {
    let mut rig = Rig::new(&ROOMS, HERE, BESIDE);
    rig.with(only_late());
    let mut decay = |decay| {
        Decay::of(&rig.cell(HERE, CellDesign { decay, ..Default::default() }).click(Layout::Omni, 1.6)[0], MIDS)
    };
    let physical = decay(1.0);
    for factor in [0.5, 3.0] {
        let scaled = decay(factor);
        assert_near((scaled.t20 / physical.t20) as f32 / factor, 1.0, 0.07);
        assert_near((scaled.level - physical.level) as f32, 0.0, 0.4);
    }
}

#[test]
fn a_portals_gain_and_filter_act_on_all_that_passes_it_and_on_nothing_else() {
    let design = PortalDesign { gain: -10.0, filter: [0.0, 0.0, 0.0, 0.0, -4.0, -8.0, -8.0] };
    for (source, changes) in [([10.0, 1.4, 3.4], [-10.0, -17.8]), (BESIDE, [0.0, 0.0])] {
        let mut rig = Rig::new(&ROOMS, HERE, source);
        for part in [only_dry(), only_early(), only_late()] {
            let mut levels = |design| {
                rig.0.design_portal(DOORWAY.into(), design).unwrap();
                [250.0, 5600.0].map(|centre| rig.with(part.clone()).level_in(octave(centre)))
            };
            let (before, after) = (levels(None), levels(Some(design)));
            (0..2).for_each(|band| assert_near(after[band] - before[band], changes[band], 0.9));
        }
    }
}

#[test]
fn muting_one_of_two_doorways_takes_about_as_much_as_hanging_an_absorber_in_it() {
    // A doorway at z = 0.5 to 1.5, and a wider one at z = 3 to 4.5.
    let wall = |from: f32, to: f32, bottom: f32| ([5.9, bottom, from], [6.1, 3.0, to]);
    let walls =
        [wall(0.0, 0.5, 0.0), wall(0.5, 1.5, 2.1), wall(1.5, 3.0, 0.0), wall(3.0, 4.5, 2.1), wall(4.5, 5.0, 0.0)];
    let acoustics = analysed(Level::from_boxes(&[&[SHELL][..], &walls].concat(), plaster()));
    let mut rig = Rig::new(&acoustics, HERE, [10.0, 1.5, 2.6]);
    let both = rig.with(only_late()).level();
    let muted = rig.portal([6.0, 1.0, 3.75], -120.0).level();

    rig.0.design_portal(DVec3::new(6.0, 1.0, 3.75), None).unwrap();
    let absorber = Level::from_boxes(&[([6.0, 0.0, 3.0], [6.0, 2.1, 4.5])], Material::uniform(1.0, 0.0));
    rig.0.set_part(PartId(0), absorber.into(), glam::DAffine3::IDENTITY).unwrap();
    rig.0.finish_editing();
    (0..25).for_each(|_| _ = rig.0.update());
    let hung = rig.level();
    assert!(hung < both - 2.0, "{hung} against {both}");
    assert_near(muted, hung, 1.5);
}

#[test]
fn a_portals_design_holds_for_its_door_shut_and_open() {
    let scene = scene(false, "");
    let mut rig = Rig::new(&analysed(scene.level), [3.0, 1.2, 2.5], [9.0, 1.2, 2.5]);
    rig.0.hang_doors(&scene.doors).unwrap();
    let mut levels = Vec::new();
    for openness in [0.0, 1.0] {
        rig.0.set_door(PartId(0), &scene.doors[0].door, openness).unwrap();
        rig.0.finish_editing();
        (0..25).for_each(|_| _ = rig.0.update());
        for part in [only_dry(), only_late()] {
            levels.push(rig.portal(DOORWAY, 0.0).with(part).level());
            assert_near(rig.portal(DOORWAY, -15.0).level() - levels[levels.len() - 1], -15.0, 0.6);
        }
    }
    assert_near(levels[2] - levels[0], 20.0, 0.5);
}

#[test]
fn nothing_steps_as_either_end_goes_from_one_designed_cell_to_another() {
    for listener_walks in [true, false] {
        let mut rig = Rig::new(&ROOMS, HERE, HERE);
        let (physical_step, [first, last]) = rig.walk_through(listener_walks, [2.0, 1.5, 2.4]);
        rig.cell(THERE, CellDesign { wet: -12.0, decay: 3.0, ..CellDesign::default() }).portal(DOORWAY, -15.0);
        let (step, [designed_first, designed_last]) = rig.walk_through(listener_walks, [2.0, 1.5, 2.4]);
        assert_near(designed_first, first, 0.7);
        assert!(designed_last < last - 15.0, "{designed_last} against {last}");
        assert!(step < 1.0 + physical_step, "{step} dB, where physics has {physical_step}");
    }
}

#[test]
fn a_point_that_names_nothing_is_refused() {
    let mut rig = Rig::new(&ROOMS, HERE, THERE);
    assert_eq!(rig.0.design_portal(HERE.into(), Some(PortalDesign::default())), Err(DesignError::NoPortal));
    assert_eq!(rig.0.design_portal(DVec3::NAN, None), Err(DesignError::NoPortal));
    assert_eq!(rig.0.design_cell(DVec3::NAN, Some(CellDesign::default())), Err(DesignError::NoCell));
    let mut rig = Rig::new(&analysed(scene(true, "[[portal]]\nat = [1, 1, 1]\ngain = -3").level), HERE, THERE);
    assert!(matches!(&rig.0.stray_designs()[..], [stray] if stray.contains("[[portal]] at [1.00, 1.00, 1.00]")));
}

#[test]
fn an_ambience_fills_its_room_and_spills_from_the_doorway() {
    let mut rig = Rig::new(&ROOMS, HERE, THERE);
    rig.with(ambience());
    let mut hear = |listener: [f64; 3]| (rig.go(listener, THERE).level(), intensity(&rig.click(Layout::Ambix1, 0.1)));
    for inside in [[10.2, 1.8, 1.2], [8.5, 1.0, 4.5]] {
        let (level, direction) = hear(inside);
        assert_near(level, 0.0, 0.3);
        assert!(direction.length() < 0.15, "{direction}");
    }
    let outside = [3.0, 1.05, 0.8];
    let (level, direction) = hear(outside);
    // The doorway's 2.1 m², against that and the room's 25 m² of absorption, and a little more for being in sight.
    assert_near(level, -10.5, 2.0);
    let to_the_door = (DVec3::from(DOORWAY) - DVec3::from(outside)).as_vec3();
    assert!(direction.length() > 0.3 && direction.angle_between(to_the_door) < 0.2, "{direction}");
    assert!(hear([5.3, 1.05, 2.5]).0 > level + 2.0);

    let (step, [out, inside]) = rig.walk_through(true, THERE);
    assert!(step < 0.5 && inside > out + 6.0, "{step} dB from {out} to {inside}");
    rig.portal(DOORWAY, -12.0);
    assert_near(rig.go(outside, THERE).level(), level - 12.0, 0.5);
}

#[test]
fn a_shut_door_muffles_an_ambience_and_a_wall_stops_it() {
    let level = |acoustics| Rig::new(&acoustics, HERE, THERE).with(ambience()).level();
    let [open, shut] = [true, false].map(|open| level(analysed(scene(open, "").level)));
    assert_near(shut - open, -20.0, 1.5);
    assert!(level(SEALED.clone()) < -200.0);
}

#[test]
fn an_outdoor_ambience_is_everywhere_outside_and_comes_in_at_the_door() {
    let hut = [([0.0, 3.0, 0.0], [6.0, 3.0, 5.0]), ([0.0; 3], [0.0, 3.0, 5.0]), ([0.0; 3], [6.0, 3.0, 0.0])];
    let rest = [([0.0, 0.0, 5.0], [6.0, 3.0, 5.0]), ([-50.0, 0.0, -20.0], [50.0, 0.0, 20.0])];
    let acoustics = analysed(Level::from_boxes(&[&hut[..], &rest, &WALL].concat(), plaster()));
    let rain = [-45.0, 2.0, -15.0];
    let mut rig = Rig::new(&acoustics, [45.0, 1.7, 15.0], rain);
    assert_near(rig.with(ambience()).level(), 0.0, 0.2);
    assert_near(rig.go([2.0, 1.05, 2.5], rain).level(), -10.5, 2.0);
    assert!(intensity(&rig.click(Layout::Ambix1, 0.1)).normalize().dot(Vec3::X) > 0.95);
}
