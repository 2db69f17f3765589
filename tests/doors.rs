//! Doors, on rendered sound.

#[path = "common/rooms.rs"]
mod rooms;

use glam::{DVec3, Quat};
use nextroom::drive::{Performance, UPDATE_FRAMES, impulse_responses};
use nextroom::render::{self, Layout, Settings};
use nextroom::scene::{Door, Level, LoadOptions, Material, Scene};
use nextroom::simulation::{EditError, PartId, Simulation};
use nextroom::trace::Backend;
use nextroom::units::decibels;
use rooms::*;

const DOOR: PartId = PartId(0);

fn omni() -> Settings {
    Settings { layout: Layout::Omni, limiter: false, ..Settings::default() }
}

fn energy(samples: &[f32]) -> f32 {
    decibels(samples.iter().map(|sample| sample * sample).sum())
}

/// Three rooms in a row: a doorway, then an opaque wall.
fn row(material: Material) -> (Simulation, Door) {
    let simulation = simulation(
        Level::from_boxes(&[&[SHELL, ([12.0, 0.0, 0.0], [18.0, 3.0, 5.0])][..], &WALL].concat(), plaster()),
        Backend::Cpu,
    );
    let door = simulation.acoustics().door_at(DVec3::new(6.0, 1.0, 2.5), material).expect("the doorway is a portal");
    (simulation, door)
}

/// The rendered level of a source in the middle room, and of one in the far room.
fn levels(simulation: &mut Simulation, door: &Door, openness: f32, updates: usize) -> [f32; 2] {
    simulation.set_door(DOOR, door, openness).unwrap();
    simulation.finish_editing();
    let heard = listen(simulation, HERE, &[THERE, [12.05, 1.5, 2.5]], updates);
    let responses = impulse_responses(&heard, Quat::IDENTITY, &omni(), 36_000).unwrap();
    [energy(&responses[0]), energy(&responses[1])]
}

#[test]
fn closing_a_door_only_quietens_and_nothing_leaks_past_an_opaque_wall() {
    let (mut simulation, door) = row(Material::named("door_solid").unwrap());
    let levels = [1.0, 0.5, 0.2, 0.05, 0.0].map(|openness| levels(&mut simulation, &door, openness, 30));
    assert!(levels.is_sorted_by(|wider, narrower| wider[0] > narrower[0]), "{levels:?}");
    assert!(levels.iter().all(|level| level[1] < -80.0), "{levels:?}");
    assert_near(levels[0][0] - levels[1][0], 3.0, 1.0);
    assert!((20.0..40.0).contains(&(levels[0][0] - levels[4][0])), "a solid door takes about 30 dB: {levels:?}");
}

#[test]
fn an_opaque_door_seals_its_portal_and_is_as_good_as_new_after_ten_cycles() {
    let (mut simulation, door) = row(plaster());
    let [fresh, _] = levels(&mut simulation, &door, 1.0, 30);
    for _ in 0..10 {
        assert!(levels(&mut simulation, &door, 0.0, 1)[0] < -80.0);
        levels(&mut simulation, &door, 1.0, 1);
    }
    assert_near(levels(&mut simulation, &door, 1.0, 30)[0], fresh, 0.5);
    assert_eq!(simulation.set_door(DOOR, &door, 1.5), Err(EditError::Openness(DOOR, 1.5)));
}

#[test]
fn a_scripted_door_opens_on_time() {
    let boxes = [SHELL]
        .into_iter()
        .chain(WALL)
        .map(|(min, max)| format!("[[box]]\nmin = {min:?}\nmax = {max:?}\nmaterial = 'concrete'\n"));
    let text = format!(
        "version = 1\n{}[[door]]\nmin = {:?}\nmax = {:?}\nkeyframes = [{{ time = 0.5, open = false }}, {{ time = 0.55, open = 0.8 }}]\n\
         [listener]\nposition = [3, 1.5, 2.4]\n[[source]]\nsound = 'hum'\nloop = true\nposition = [8, 1.5, 2.4]\n",
        boxes.collect::<String>(),
        LEAF.0,
        LEAF.1
    );
    let options = LoadOptions {
        material: Some(Material::uniform(0.6, 0.5).with_transmission_loss([30.0; 7])),
        ..LoadOptions::default()
    };
    let scene = Scene::parse(&text, "door.toml", &options).unwrap();
    let (mixer, mut renderer) = render::new(&omni());
    let mut performance = Performance::new(&scene, simulation(scene.level.clone(), Backend::Cpu), mixer).unwrap();
    let mut samples = vec![0.0; 48_000];
    for (update, block) in (0..).zip(samples.chunks_mut(UPDATE_FRAMES)) {
        performance.update(f64::from(update) / 60.0, true).unwrap();
        renderer.process(block);
    }
    assert!(energy(&samples[30_000..42_000]) > energy(&samples[12_000..24_000]) + 15.0);
}
