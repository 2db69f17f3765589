//! AI listeners, through the library.

use std::sync::{Arc, LazyLock};

use glam::{DVec3, Vec3};
use nextroom::design::{Curve, PortalDesign, Scope, SoundDesign};
use nextroom::hearing::*;
use nextroom::scene::{Level, Material};
use nextroom::simulation::PartId;
use nextroom::snapshot::{Heard, SourceId};
use nextroom::trace::Backend;
use nextroom::units::{Energy, decibels};

use crate::rooms::{HERE, THERE, assert_near, listen, plaster, simulation};
use crate::{DOORWAY, rooms_with_door, row_of_rooms};

const FIRST_ROOM: [f64; 3] = [2.0, 1.6, 3.5];
const LAST_ROOM: [f64; 3] = [22.0, 1.2, 3.5];

fn in_a_row() -> Hearing {
    static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| Model::new(row_of_rooms()).into());
    Hearing::new(MODEL.clone())
}

fn guard(hearing: &mut Hearing, id: u32, place: [f64; 3], threshold: f32) {
    hearing.set_guard(id, place).unwrap();
    hearing.set_ears(id, Ears::new(threshold)).unwrap();
}

/// What the only guard hears.
fn heard(hearing: &mut Hearing, event: SoundEvent) -> Option<f32> {
    hearing.emit(&[event]).unwrap().items.first().map(|alert| alert.heard.level)
}

fn reading(hearing: &mut Hearing, listener: [f64; 3], noise: Noise) -> Reading {
    hearing.query(&[Query { listener, noise }]).unwrap().items[0]
}

/// The player's level of pink noise of 0 dB.
fn pink(heard: &Heard) -> f32 {
    let all = heard.arrivals.iter().map(|arrival| arrival.energy).chain(heard.reverberation.envelope);
    decibels(all.fold(Energy::ZERO, |sum, energy| sum + energy).mean())
}

#[track_caller]
fn assert_like_the_player(mut simulation: nextroom::simulation::Simulation, listener: [f64; 3], sources: &[[f64; 3]]) {
    let mut hearing = Hearing::new(Model::new(simulation.acoustics()).into());
    for (player, &source) in listen(&mut simulation, listener, sources, 25).iter().zip(sources) {
        assert_near(reading(&mut hearing, listener, Noise::new(source, 0.0)).heard.level, pink(player), 2.5);
    }
}

#[test]
fn a_guard_hears_what_a_player_in_his_place_does_near_and_far() {
    let sources = [[3.0, 0.1, 1.0], [9.0, 1.5, 3.0], [15.0, 0.1, 1.0], LAST_ROOM];
    assert_like_the_player(simulation(row_of_rooms(), Backend::Cpu), FIRST_ROOM, &sources);
}

#[test]
fn and_behind_a_door_that_is_ajar_or_shut() {
    [0.4, 0.0]
        .into_iter()
        .for_each(|openness| assert_like_the_player(rooms_with_door(openness), HERE, &[THERE, [7.0, 1.5, 2.5]]));
}

#[test]
fn and_behind_a_wall_in_open_air() {
    let yard = [([-20.0, 0.0, -30.0], [20.0, 0.0, 30.0]), ([-0.1, 0.0, -30.0], [0.1, 3.0, 30.0])];
    let level = Level::from_boxes(&yard, Material::uniform(0.9, 0.3));
    assert_like_the_player(simulation(level, Backend::Cpu), [-5.0, 1.6, 0.0], &[[6.0, 1.0, 1.0], [-12.0, 1.0, 8.0]]);
}

#[test]
fn only_those_whose_threshold_it_passes_hear_an_event_and_they_get_its_tag() {
    let (mut hearing, step) = (in_a_row(), Noise::new(LAST_ROOM, 60.0));
    let level = reading(&mut hearing, FIRST_ROOM, step).heard.level;
    guard(&mut hearing, 5, FIRST_ROOM, level - 1.5);
    guard(&mut hearing, 6, FIRST_ROOM, level + 1.5);
    let report = hearing.emit(&[Noise::new(LAST_ROOM, 0.0).tagged(3), step.tagged(77)]).unwrap();
    assert_eq!(Vec::from_iter(report.items.iter().map(|alert| (alert.guard, alert.event, alert.tag))), [(5, 1, 77)]);
    hearing.remove_guard(5).unwrap();
    assert_eq!(heard(&mut hearing, step.tagged(77)), None);
}

#[test]
fn the_way_back_leads_through_each_doorway_and_the_sound_comes_from_the_first() {
    let mut hearing = in_a_row();
    guard(&mut hearing, 0, FIRST_ROOM, 0.0);
    let report = hearing.emit(&[Noise::new(LAST_ROOM, 70.0).tagged(0)]).unwrap();
    let (heard, doorways) = (report.items[0].heard, [[6.0, 1.05, 1.0], [12.0, 1.05, 4.0], [18.0, 1.05, 1.0]]);
    assert_eq!(report.way(&heard).count(), 3);
    for (step, doorway) in report.way(&heard).zip(doorways) {
        assert!(step.passage == Passage::Open && DVec3::from(step.position).distance(doorway.into()) < 0.3, "{step:?}");
    }
    let toward = (DVec3::from(doorways[0]) - DVec3::from(FIRST_ROOM)).as_vec3();
    assert!(Vec3::from(heard.direction).angle_between(toward).to_degrees() < 10.0);
    let string = [&[FIRST_ROOM][..], &doorways, &[LAST_ROOM]].concat();
    let length: f64 = string.windows(2).map(|leg| DVec3::from(leg[0]).distance(leg[1].into())).sum();
    assert_near(heard.delay * 343.0, length as f32, 1.0);
}

#[test]
fn a_sound_in_sight_comes_straight_and_on_time() {
    let heard = reading(&mut in_a_row(), FIRST_ROOM, Noise::new([5.0, 1.6, 3.5], 60.0)).heard;
    assert_eq!((heard.direction, heard.way), ([1.0, 0.0, 0.0], None));
    assert_near(heard.delay, 3.0 / 343.0, 1e-6);
}

#[test]
fn a_batch_of_queries_gives_what_each_would_alone() {
    let (mut hearing, places) = (in_a_row(), [FIRST_ROOM, [9.0, 1.5, 3.0], LAST_ROOM]);
    let queries = Vec::from_iter(
        places.iter().flat_map(|&listener| places.map(|source| Query { listener, noise: Noise::new(source, 60.0) })),
    );
    let together = hearing.query(&queries).unwrap();
    for (query, answer) in queries.iter().zip(&together.items) {
        let alone = hearing.query(&[*query]).unwrap();
        assert_eq!(answer.bands, alone.items[0].bands);
        assert!(
            together
                .way(&answer.heard)
                .map(|step| step.position)
                .eq(alone.way(&alone.items[0].heard).map(|step| step.position))
        );
    }
}

#[test]
fn nothing_is_heard_through_an_opaque_wall() {
    let sealed = Level::from_boxes(&[([0.0; 3], [12.0, 3.0, 5.0]), ([6.0, 0.0, 0.0], [6.0, 3.0, 5.0])], plaster());
    let mut hearing = Hearing::new(Model::new(sealed).into());
    for [listener, source] in [[HERE, THERE], [[5.95, 1.0, 2.0], [6.05, 1.0, 2.0]]] {
        assert_eq!(reading(&mut hearing, listener, Noise::new(source, 120.0)).heard.level, SILENCE);
    }
}

#[test]
fn a_louder_sound_masks_only_the_bands_that_it_fills_and_only_where_it_is_louder() {
    let mut hearing = in_a_row();
    guard(&mut hearing, 0, FIRST_ROOM, 30.0);
    let low = [0.0, 0.0, 0.0, -80.0, -80.0, -80.0, -80.0];
    let (step, hum) = (Noise::new([9.0, 0.1, 3.0], 55.0), Noise { tone: low, ..Noise::new([1.0, 1.0, 1.0], 65.0) });
    let thud = Noise { tone: low, ..step };
    let plain = heard(&mut hearing, step.tagged(0)).unwrap();
    hearing.set_noise(9, hum).unwrap();
    assert_near(heard(&mut hearing, step.tagged(0)).unwrap(), plain + decibels(4.0 / 7.0), 0.2);
    assert_eq!(heard(&mut hearing, thud.tagged(0)), None);
    hearing.set_noise(9, Noise { position: LAST_ROOM, ..hum }).unwrap();
    assert!(heard(&mut hearing, thud.tagged(0)).is_some());
    hearing.remove_noise(9).unwrap();

    let tags = |hearing: &mut Hearing, other: Noise| {
        Vec::from_iter(hearing.emit(&[step.tagged(1), other.tagged(2)]).unwrap().items.iter().map(|alert| alert.tag))
    };
    assert_eq!(tags(&mut hearing, step), [1, 2]);
    assert_eq!(tags(&mut hearing, Noise { level: 100.0, ..step }), [2]);
    hearing.set_rules(Rules { masking_margin: -200.0, ..Rules::default() }).unwrap();
    assert_eq!(tags(&mut hearing, Noise { level: 100.0, ..step }), [1, 2]);
}

#[test]
fn a_guard_at_a_shut_door_hears_through_it() {
    let mut hearing = Hearing::new(Model::new(rooms_with_door(0.0).acoustics()).into());
    let (word, behind) = (Noise::new(THERE, 60.0).tagged(0), [6.3, 1.5, 2.5]);
    let mut level = |place: [f64; 3], door_reach: f32| {
        hearing.set_guard(0, place).unwrap();
        hearing.set_ears(0, Ears { threshold: 0.0, listening: Listening { door_reach, quiet_boost: 0.0 } }).unwrap();
        let report = hearing.emit(&[word]).unwrap();
        (report.items[0].heard.level, report.way(&report.items[0].heard).next().map(|step| step.passage))
    };
    let (inside, plain, listening) = (level(behind, 0.0).0, level([5.75, 1.5, 2.5], 0.0), level([5.75, 1.5, 2.5], 0.6));
    assert!(plain.0 < inside - 20.0, "{plain:?} against {inside}");
    assert_near(listening.0, inside - 3.0, 1.0);
    assert_eq!([plain.1, listening.1], [Some(Passage::Door); 2]);
    // Neither from a step back, nor at the wall beside it.
    for place in [[5.2, 1.5, 2.5], [5.75, 1.5, 0.8]] {
        assert_eq!(level(place, 0.6), level(place, 0.0));
    }
}

#[test]
fn tagged_sounds_rise_for_a_guard_who_stands_still() {
    let (mut hearing, step) = (in_a_row(), Noise::new([9.0, 0.1, 3.0], 50.0));
    let plain = reading(&mut hearing, FIRST_ROOM, step).heard.level;
    hearing.set_rules(Rules { quiet_tags: vec![1], quiet_seconds: 2.0, ..Rules::default() }).unwrap();
    hearing.set_guard(0, FIRST_ROOM).unwrap();
    hearing
        .set_ears(0, Ears { threshold: plain + 3.0, listening: Listening { door_reach: 0.0, quiet_boost: 12.0 } })
        .unwrap();
    assert_eq!(heard(&mut hearing, step.tagged(1)), None);
    for boost in [6.0, 12.0, 12.0] {
        hearing.pass_time(1.0).unwrap();
        hearing.set_guard(0, FIRST_ROOM).unwrap();
        assert_near(heard(&mut hearing, step.tagged(1)).unwrap(), plain + boost, 0.5);
    }
    assert_eq!(heard(&mut hearing, step.tagged(2)), None);
    hearing.set_guard(0, [2.0, 1.6, 3.2]).unwrap();
    assert_eq!(heard(&mut hearing, step.tagged(1)), None);
}

#[test]
fn the_answer_depends_on_neither_the_threads_nor_what_went_before() {
    let places = Vec::from_iter((0..40).map(|n| [0.7 + 0.57 * f64::from(n), 1.6, 1.0 + f64::from(n % 4)]));
    let events = [FIRST_ROOM, LAST_ROOM].map(|place| Noise::new(place, 70.0).tagged(0));
    let answer = |threads: usize, openings: &[f32]| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut simulation = simulation(row_of_rooms(), Backend::Cpu);
            let door = simulation
                .acoustics()
                .door_at(DVec3::new(18.0, 1.0, 1.0), Material::named("door_hollow").unwrap())
                .unwrap();
            let (mut hearing, mut order) = (None::<Hearing>, Vec::from_iter((0..).zip(&places)));
            for &openness in openings {
                simulation.set_door(PartId(0), &door, openness).unwrap();
                simulation.finish_editing();
                let hearing = hearing.get_or_insert_with(|| Hearing::new(Model::new(simulation.acoustics()).into()));
                hearing.follow(simulation.acoustics());
                order.rotate_left(7 * threads);
                order.iter().for_each(|&(id, &place)| guard(hearing, id, place, 10.0));
                if openings.len() > 1 {
                    listen(&mut simulation, FIRST_ROOM, &[LAST_ROOM], 2);
                    hearing.emit(&[Noise::new(places[9], 90.0).tagged(4)]).unwrap();
                }
            }
            hearing.unwrap().emit(&events).unwrap()
        })
    };
    let fresh = answer(1, &[0.0]);
    assert!(fresh.items.len() >= places.len());
    assert_eq!(answer(3, &[1.0, 0.5, 0.0]), fresh);
}

#[test]
fn a_designers_curve_gains_and_portals_reach_guards() {
    let mut simulation = rooms_with_door(1.0);
    simulation.set_source(SourceId(4), THERE.into()).unwrap();
    let mut hearing = Hearing::new(Model::new(simulation.acoustics()).into());
    let noise = Noise { source: Some(4), ..Noise::new(THERE, 60.0) };
    guard(&mut hearing, 0, HERE, 20.0);
    let plain = heard(&mut hearing, noise.tagged(0)).unwrap();
    let mut designed = |design: SoundDesign, portal: Option<PortalDesign>, noise: Noise| {
        simulation.design_sound(Scope::Source(4), design).unwrap();
        simulation.design_portal(DOORWAY, portal).unwrap();
        hearing.set_design(simulation.designer().clone());
        heard(&mut hearing, noise.tagged(0))
    };
    let dull = SoundDesign { late: Some(-10.0), ..SoundDesign::default() };
    assert_near(designed(dull.clone(), None, noise).unwrap(), plain - 10.0, 0.5);
    assert_eq!(designed(dull, None, Noise { source: None, ..noise }), Some(plain));
    // The two are 8.7 m apart, but 9.3 m by the doorway.
    let ending = |far: f32| SoundDesign {
        curve: Some(Curve::Points(vec![[far - 0.01, -19.4], [far, -120.0]])),
        ..SoundDesign::default()
    };
    assert_eq!(designed(ending(9.0), None, noise), None);
    assert_near(designed(ending(10.0), None, noise).unwrap(), plain, 1.0);
    let curtain = PortalDesign { gain: -12.0, ..PortalDesign::default() };
    assert_near(designed(SoundDesign::default(), Some(curtain), noise).unwrap(), plain - 12.0, 0.5);
}

#[test]
fn a_portals_gain_acts_on_a_sound_that_is_in_sight_through_it() {
    let mut simulation = rooms_with_door(1.0);
    let mut hearing = Hearing::new(Model::new(simulation.acoustics()).into());
    let (listener, noise) = ([4.5, 1.05, 2.5], Noise::new([7.5, 1.05, 2.5], 60.0));
    let plain = reading(&mut hearing, listener, noise).heard.level;
    simulation.design_portal(DOORWAY, Some(PortalDesign { gain: -12.0, ..PortalDesign::default() })).unwrap();
    hearing.set_design(simulation.designer().clone());
    assert_near(reading(&mut hearing, listener, noise).heard.level, plain - 12.0, 1.0);
}

#[test]
fn a_sound_with_no_occlusion_is_heard_in_a_sealed_room() {
    let sealed = Level::from_boxes(&[([0.0; 3], [12.0, 3.0, 5.0]), ([6.0, 0.0, 0.0], [6.0, 3.0, 5.0])], plaster());
    let mut designer = nextroom::design::Designer::new(&sealed);
    designer.set_sound(Scope::All, SoundDesign { occlusion: Some(0.0), ..SoundDesign::default() }).unwrap();
    let mut hearing = Hearing::new(Model::new(sealed).into());
    hearing.set_design(designer);
    guard(&mut hearing, 0, [1.0, 1.5, 2.0], 30.0);
    assert_near(heard(&mut hearing, Noise::new([11.0, 1.5, 2.0], 60.0).tagged(0)).unwrap(), 40.0, 0.1);
}

#[test]
fn bad_numbers_are_refused_by_name_and_odd_places_are_heard_from() {
    let mut hearing = in_a_row();
    guard(&mut hearing, 0, FIRST_ROOM, 0.0);
    assert!(matches!(hearing.set_guard(1, [f64::NAN; 3]), Err(HearingError::Position(_))));
    assert_eq!(hearing.set_ears(1, Ears::default()), Err(HearingError::Unknown("guard", 1)));
    assert!(hearing.set_ears(0, Ears::new(f32::NAN)).unwrap_err().to_string().contains("threshold"));
    assert!(hearing.emit(&[Noise::new(LAST_ROOM, 1e9).tagged(0)]).unwrap_err().to_string().contains("level"));
    // On the guard, on the floor, in a wall, and far outside; as loud and as soft as may be.
    for place in [FIRST_ROOM, [3.0, 0.0, 3.0], [6.0, 1.0, 3.0], [9e5, 9e5, 0.0]] {
        for level in [*LEVELS.start(), *LEVELS.end()] {
            let Audibility { level, delay, direction, .. } =
                reading(&mut hearing, FIRST_ROOM, Noise::new(place, level)).heard;
            assert!(level.is_finite() && delay.is_finite() && Vec3::from(direction).is_finite(), "{place:?}");
        }
    }
    let mut empty = Hearing::new(Model::new(Level::default()).into());
    assert_near(reading(&mut empty, [0.0; 3], Noise::new([10.0, 0.0, 0.0], 60.0)).heard.level, 40.0, 0.01);
}
