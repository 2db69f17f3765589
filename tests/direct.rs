//! The direct sound in small levels with known answers.

use std::sync::Arc;

use glam::{Vec3, vec3};
use nextroom::cells::Cells;
use nextroom::geometry::Bounds;
use nextroom::paths::{DirectMemory, Edges, Graph, Place, Router, Space};
use nextroom::scene::{Level, Material};
use nextroom::snapshot::Arrival;
use nextroom::trace::{THICKEST_WALL, Walls};
use nextroom::units::{BAND_CENTRES, BANDS, Energy, SOUND_SPEED, decibels};

type Block = ([f32; 3], [f32; 3]);

/// The indices of some octave bands.
const LOW: usize = 1;
const MIDDLE: usize = 3;
const HIGH: usize = 5;
/// Rays an update: what a source has when there are few.
const EFFORT: f32 = 2000.0;

/// Two rooms, with a 1 x 2.1 m doorway at z = 2..3 in the wall at x = 6.
const TWO_ROOMS: [Block; 4] = [
    ([0.0, 0.0, 0.0], [12.0, 3.0, 5.0]),
    ([5.9, 0.0, 0.0], [6.1, 3.0, 2.0]),
    ([5.9, 0.0, 3.0], [6.1, 3.0, 5.0]),
    ([5.9, 2.1, 2.0], [6.1, 3.0, 3.0]),
];
const CORNER: [Block; 2] = [([0.0, 0.0, 0.0], [12.0, 3.0, 12.0]), ([3.0, 0.0, 3.0], [12.0, 3.0, 12.0])];
const PILLAR: [Block; 2] = [([0.0, 0.0, 0.0], [20.0, 8.0, 20.0]), ([9.85, 0.0, 9.85], [10.15, 8.0, 10.15])];
const BUILDING: [Block; 2] = [([0.0, 0.0, 0.0], [40.0, 0.0, 40.0]), ([16.0, 0.0, 16.0], [24.0, 12.0, 24.0])];

struct World {
    level: Level,
    walls: Walls,
    cells: Cells,
    router: Router,
}

impl World {
    fn new(blocks: &[Block]) -> Self {
        Self::of(Level::from_boxes(blocks, Material::uniform(1.0, 0.0)))
    }

    fn of(level: Level) -> Self {
        let walls = Walls::new(&level);
        let cells = Cells::find(&level, &walls.bvh);
        Self { router: Router::new(Space { level: &level, walls: &walls, cells: &cells }), level, walls, cells }
    }

    fn without_portals(mut self) -> Self {
        self.cells.portals.clear();
        self.cells.cells.iter_mut().for_each(|cell| cell.portals.clear());
        self.router = Router::new(Space { level: &self.level, walls: &self.walls, cells: &self.cells });
        self
    }

    fn update(&mut self, listener: Vec3, source: Vec3, effort: f32, memory: &mut DirectMemory) -> Vec<Arrival> {
        let space = Space { level: &self.level, walls: &self.walls, cells: &self.cells };
        let place = |position| Place { position, cell: space.cells.locate(&space.walls.bvh, position) };
        let mut arrivals = Vec::new();
        self.router.listen(space, place(listener));
        self.router.find(space, place(source), effort, memory, &mut arrivals);
        arrivals
    }

    /// What a new source gives in its first update.
    fn hear(&mut self, listener: Vec3, source: Vec3) -> Vec<Arrival> {
        self.update(listener, source, EFFORT, &mut DirectMemory::default())
    }

    /// Decibels under the free field's level.
    fn loss(&mut self, listener: Vec3, source: Vec3, band: usize) -> f32 {
        -level(&self.hear(listener, source), band) - decibels(listener.distance_squared(source))
    }
}

fn level(arrivals: &[Arrival], band: usize) -> f32 {
    decibels(arrivals.iter().map(|arrival| arrival.energy[band]).sum())
}

fn bearing(arrivals: &[Arrival]) -> Vec3 {
    arrivals.iter().map(|arrival| arrival.direction * arrival.energy[MIDDLE]).sum::<Vec3>().normalize()
}

fn metres(arrival: &Arrival) -> f32 {
    arrival.delay.0 * SOUND_SPEED
}

fn steps(from: Vec3, to: Vec3, step: f32) -> impl Iterator<Item = Vec3> {
    let count = (from.distance(to) / step).round();
    (0..=count as usize).map(move |index| from.lerp(to, index as f32 / count))
}

fn largest_step(levels: &[f32]) -> f32 {
    levels.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max)
}

/// The loss behind a half plane, from the Fresnel integrals.
fn knife_edge_loss(parameter: f32) -> f32 {
    let slice = parameter / 2000.0;
    let phases = (0..2000).map(|index| std::f32::consts::FRAC_PI_2 * ((index as f32 + 0.5) * slice).powi(2));
    let (cosine, sine) =
        phases.fold((0.0, 0.0), |sum, phase| (sum.0 + phase.cos() * slice, sum.1 + phase.sin() * slice));
    (-decibels(((0.5f32 - cosine).powi(2) + (0.5f32 - sine).powi(2)) / 2.0)).max(0.0)
}

#[test]
fn an_open_source_falls_as_one_over_distance_even_by_a_floor_or_wall() {
    let mut world = World::new(&[([0.0; 3], [30.0, 10.0, 10.0])]);
    for (height, side) in [(5.0, 5.0), (0.02, 5.0), (1.0, 0.03), (0.02, 0.02)] {
        for distance in [1.0, 2.0, 5.0, 20.0] {
            let heard = world.hear(vec3(4.0, height, side), vec3(4.0 + distance, height, side));
            assert_eq!(heard.len(), 1);
            assert!((0..BANDS).all(|band| (level(&heard, band) + decibels(distance * distance)).abs() < 1e-3));
            assert!((metres(&heard[0]) - distance).abs() < 1e-4 && heard[0].direction.x > 0.9999);
        }
    }
}

#[test]
fn the_middle_of_a_doorway_takes_nothing_from_the_treble() {
    let mut world = World::new(&TWO_ROOMS);
    for band in MIDDLE..BANDS {
        assert!(world.loss(vec3(0.3, 1.5, 2.5), vec3(11.7, 1.5, 2.5), band).abs() < 1e-3);
    }
}

#[test]
fn a_doorway_beside_the_line_takes_next_to_nothing_from_the_treble() {
    let blocks =
        [([0.0; 3], [6.0, 3.0, 12.0]), ([3.0, 0.0, 0.0], [3.2, 3.0, 5.5]), ([3.0, 0.0, 6.5], [3.2, 3.0, 12.0])];
    assert!(World::new(&blocks).loss(vec3(2.8, 1.5, 1.0), vec3(2.8, 1.5, 11.0), MIDDLE).abs() < 0.5);
}

#[test]
fn a_gap_passes_less_as_it_narrows_and_a_crack_next_to_nothing() {
    let loss = |gap: f32| {
        let halves = [([6.0, 0.0, 0.0], [6.0, 3.0, 2.5 - 0.5 * gap]), ([6.0, 0.0, 2.5 + 0.5 * gap], [6.0, 3.0, 5.0])];
        World::new(&[TWO_ROOMS[0], halves[0], halves[1]]).loss(vec3(3.0, 1.5, 2.5), vec3(9.0, 1.5, 2.5), MIDDLE)
    };
    let losses = [0.8, 0.4, 0.2, 0.1, 0.05, 0.01].map(loss);
    assert!(losses.is_sorted(), "{losses:?}");
    // A slit much narrower than the Fresnel zone passes its width over the root of the wavelength times 1.5 m.
    assert!((losses[5] + decibels(0.01 * 0.01 / (0.343 * 1.5))).abs() < 1.0, "{losses:?}");
}

#[test]
fn nothing_passes_an_opaque_wall_however_thin() {
    for thickness in [0.0, 0.01, 1.0] {
        let mut world = World::new(&[TWO_ROOMS[0], ([6.0, 0.0, 0.0], [6.0 + thickness, 3.0, 5.0])]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let mut beside = |x| vec3(x, 0.01 + 2.98 * random.f32(), 0.01 + 4.98 * random.f32());
            assert_eq!(world.hear(beside(3.0), beside(9.0)), []);
            assert_eq!(world.hear(beside(5.96), beside(6.04 + thickness)), []);
            assert_eq!(world.hear(beside(3.0), beside(5.96)).len(), 1);
        }
    }
}

#[test]
fn a_crack_round_a_wall_is_no_way_in() {
    let mut world = World::new(&[TWO_ROOMS[0], ([6.0, 0.01, 0.01], [6.0, 2.99, 4.99])]);
    assert_eq!(world.hear(vec3(3.0, 1.5, 2.0), vec3(9.0, 1.0, 3.0)), []);
}

#[test]
fn the_shadow_of_a_thin_wall_follows_the_knife_edge_formula() {
    let mut world = World::new(&[([0.0; 3], [40.0, 20.0, 60.0]), ([20.0, 0.0, 5.0], [20.0, 6.0, 55.0])]);
    let listener = vec3(15.0, 6.0, 30.0);
    for band in [LOW, MIDDLE, HIGH] {
        let mut losses = Vec::new();
        for source in steps(vec3(25.0, 3.0, 30.0), vec3(25.0, 7.5, 30.0), 0.05) {
            let detour = 5.0 + source.distance(vec3(20.0, 6.0, 30.0)) - source.distance(listener);
            let parameter = (2.0 * (detour.abs() * BAND_CENTRES[band] / SOUND_SPEED).sqrt()).copysign(6.0 - source.y);
            let (loss, expected) = (world.loss(listener, source, band), knife_edge_loss(parameter));
            // The lit side's zone is kept narrow on purpose.
            let tolerance = if parameter < 0.0 { 2.0 } else { 0.5 };
            assert!((loss - expected).abs() < tolerance, "{loss} dB, not {expected}, at {source} in band {band}");
            losses.push(loss);
        }
        assert!(largest_step(&losses) < 1.0, "{losses:?}");
    }
}

#[test]
fn a_source_that_passes_behind_a_door_frame_fades_and_is_still_heard() {
    let mut world = World::new(&TWO_ROOMS);
    let sources = steps(vec3(9.0, 1.5, 2.5), vec3(9.0, 1.5, 4.7), 0.05);
    let levels: Vec<f32> = sources.map(|source| level(&world.hear(vec3(3.0, 1.5, 2.5), source), MIDDLE)).collect();
    assert!(largest_step(&levels) < 0.7, "{levels:?}");
    assert!((10.0..20.0).contains(&(levels[0] - levels[levels.len() - 1])), "{levels:?}");
}

#[test]
fn a_hidden_source_is_heard_from_the_door_frame_with_or_without_a_portal() {
    let (listener, source) = (vec3(4.6, 1.5, 3.6), vec3(10.0, 1.5, 4.2));
    let frame = [vec3(5.9, 1.5, 3.0), vec3(6.1, 1.5, 3.0)];
    for mut world in [World::new(&TWO_ROOMS), World::new(&TWO_ROOMS).without_portals()] {
        let heard = world.hear(listener, source);
        assert_eq!(heard.len(), 1);
        assert!((metres(&heard[0]) - listener.distance(frame[0]) - 0.2 - frame[1].distance(source)).abs() < 0.005);
        assert!(heard[0].direction.angle_between(frame[0] - listener) < 0.01);
    }
}

#[test]
fn a_source_round_two_corners_is_heard_at_once_from_the_first() {
    let blocks = [TWO_ROOMS[0], ([4.0, 0.0, 0.0], [4.2, 3.0, 4.0]), ([8.0, 0.0, 1.0], [8.2, 3.0, 5.0])];
    let way = [[1.0, 1.0], [4.0, 4.0], [4.2, 4.0], [8.0, 1.0], [8.2, 1.0], [11.0, 4.0]].map(|[x, z]| vec3(x, 1.5, z));
    for mut world in [World::new(&blocks), World::new(&blocks).without_portals()] {
        let heard = world.hear(way[0], way[5]);
        let shortest: f32 = way.windows(2).map(|leg| leg[0].distance(leg[1])).sum();
        assert!((metres(&heard[0]) - shortest).abs() < 0.01, "{heard:?}");
        assert!(bearing(&heard).angle_between(way[1] - way[0]) < 0.02);
    }
}

#[test]
fn a_building_is_heard_round_both_sides_each_at_its_own_delay() {
    let (listener, source) = (vec3(10.0, 1.5, 20.5), vec3(30.0, 1.5, 21.0));
    let heard = World::new(&BUILDING).hear(listener, source);
    assert_eq!(heard.len(), 2, "{heard:?}");
    for (arrival, side) in heard.iter().zip([24.0, 16.0]) {
        let corners = [vec3(16.0, 1.5, side), vec3(24.0, 1.5, side)];
        assert!((metres(arrival) - listener.distance(corners[0]) - 8.0 - corners[1].distance(source)).abs() < 0.01);
        assert!(arrival.direction.angle_between(corners[0] - listener) < 0.01);
    }
}

#[test]
fn a_pillar_hardly_hides_bass_and_makes_no_echo() {
    let (mut world, listener, source) = (World::new(&PILLAR), vec3(6.0, 4.0, 10.0), vec3(14.0, 4.0, 10.0));
    let [low, high] = [LOW, HIGH].map(|band| world.loss(listener, source, band));
    assert!((0.0..2.0).contains(&low) && (low + 2.5..8.0).contains(&high), "{low} and {high} dB");
    assert_eq!(world.hear(listener, source).len(), 1);
}

#[test]
fn a_wall_takes_its_loss_once_however_it_is_modelled() {
    let loss = |band: usize| 15.0 + 4.0 * band as f32;
    let transmission = Energy::from_fn(|band| 10f32.powf(-0.1 * loss(band)));
    let wall = |x: f32, thickness: f32| ([x, 0.0, 0.0], [x + thickness, 3.0, 5.0]);
    let cases = [
        (vec![wall(6.0, 0.0)], 1.0),
        (vec![wall(6.0, 0.2)], 1.0),
        (vec![wall(6.0, THICKEST_WALL - 0.01)], 1.0),
        // As for the rays that carry the reverberation.
        (vec![wall(6.0, THICKEST_WALL + 0.01)], 2.0),
        (vec![wall(6.0, 0.2), wall(6.0, 0.2), wall(6.2, 0.01)], 1.0),
        (vec![wall(4.0, 0.0), wall(7.0, 0.2)], 2.0),
    ];
    for (mut blocks, walls) in cases {
        blocks.push(TWO_ROOMS[0]);
        let mut world = World::of(Level::from_boxes(&blocks, Material { transmission, ..Material::uniform(1.0, 0.0) }));
        for band in 0..BANDS {
            let found = world.loss(vec3(3.0, 1.5, 1.5), vec3(9.0, 1.0, 3.5), band);
            assert!((found - walls * loss(band)).abs() < 0.01, "{found} dB through {blocks:?}");
        }
    }
}

#[test]
fn swapping_source_and_listener_changes_nothing() {
    let (mut world, mut random) = (World::new(&TWO_ROOMS), fastrand::Rng::with_seed(2));
    for _ in 0..200 {
        let [a, b] =
            [0.2, 6.3].map(|x| vec3(x + 5.5 * random.f32(), 0.1 + 2.8 * random.f32(), 0.1 + 4.8 * random.f32()));
        let [there, back] = [world.loss(a, b, MIDDLE), world.loss(b, a, MIDDLE)];
        assert!(there < 50.0 && (there - back).abs() < 0.5, "{there} and {back} dB between {a} and {b}");
    }
}

/// Walks the listener and then the source in 2 cm steps, both followed and found afresh at each.
fn assert_smooth(mut world: World, still: Vec3, [from, to]: [Vec3; 2]) {
    for (listener_moves, afresh) in [(true, true), (true, false), (false, true), (false, false)] {
        let (mut memory, mut last) = (DirectMemory::default(), None::<Vec<Arrival>>);
        for moving in steps(from, to, 0.02) {
            let (listener, source) = if listener_moves { (moving, still) } else { (still, moving) };
            let heard =
                if afresh { world.hear(listener, source) } else { world.update(listener, source, EFFORT, &mut memory) };
            if let Some(last) = last.replace(heard.clone()) {
                let step = (level(&heard, MIDDLE) - level(&last, MIDDLE)).abs();
                let turn = bearing(&heard).angle_between(bearing(&last)).to_degrees();
                assert!(step < 1.0 && turn < 5.0, "{step} dB, {turn}° at {listener} from {source}, afresh {afresh}");
            }
        }
    }
}

#[test]
fn nothing_jumps_through_a_doorway() {
    for still in [vec3(2.0, 1.62, 0.8), vec3(5.0, 0.4, 4.5), vec3(1.0, 2.7, 2.6)] {
        assert_smooth(World::new(&TWO_ROOMS), still, [vec3(4.0, 1.23, 2.5), vec3(8.0, 1.23, 2.5)]);
        assert_smooth(World::new(&TWO_ROOMS), still, [vec3(6.5, 1.6, 0.3), vec3(6.5, 1.6, 4.7)]);
    }
}

#[test]
fn nothing_jumps_round_a_corner() {
    assert_smooth(World::new(&CORNER), vec3(9.0, 1.5, 1.5), [vec3(2.6, 1.7, 1.0), vec3(2.6, 1.7, 8.0)]);
    assert_smooth(World::new(&BUILDING), vec3(30.0, 1.0, 21.0), [vec3(14.0, 1.7, 10.0), vec3(14.0, 1.7, 30.0)]);
}

#[test]
fn nothing_jumps_past_a_pillar() {
    for x in [6.0, 9.45] {
        assert_smooth(World::new(&PILLAR), vec3(14.0, 1.0, 10.0), [vec3(x, 1.7, 8.0), vec3(x, 1.7, 12.0)]);
        assert_smooth(World::new(&PILLAR), vec3(13.0, 1.0, 12.0), [vec3(x, 1.7, 6.0), vec3(x, 1.7, 12.0)]);
    }
}

#[test]
fn nothing_jumps_behind_a_curtain() {
    let material = Material { transmission: Energy::splat(0.6), ..Material::uniform(1.0, 0.0) };
    let world = World::of(Level::from_boxes(&[TWO_ROOMS[0], ([6.0, 0.0, 0.0], [6.0, 3.0, 2.5])], material));
    assert_smooth(world, vec3(3.0, 1.5, 2.5), [vec3(8.0, 1.5, 0.2), vec3(8.0, 1.5, 4.8)]);
}

#[test]
fn a_path_keeps_its_name_into_the_shadow() {
    let (mut world, mut memory) = (World::new(&TWO_ROOMS), DirectMemory::default());
    let names: Vec<u64> = steps(vec3(9.0, 1.5, 0.3), vec3(9.0, 1.5, 4.7), 0.1)
        .flat_map(|source| world.update(vec3(3.0, 1.5, 2.5), source, EFFORT, &mut memory))
        .map(|arrival| arrival.path)
        .collect();
    assert_eq!(names, [names[0]; 45]);
}

#[test]
fn a_source_with_little_effort_ends_up_as_a_new_one_would() {
    let (mut world, mut memory) = (World::new(&TWO_ROOMS), DirectMemory::default());
    let (listener, last) = (vec3(3.0, 1.5, 1.0), vec3(8.0, 1.5, 0.3));
    let walk = steps(vec3(8.0, 1.5, 4.7), last, 0.05).chain([last; 300]);
    let heard = walk.map(|source| world.update(listener, source, 1.0, &mut memory)).fold(Vec::new(), |_, heard| heard);
    assert!((level(&heard, MIDDLE) - level(&world.hear(listener, last), MIDDLE)).abs() < 0.1);
}

#[test]
fn a_source_on_the_listener_or_in_an_empty_level_is_finite() {
    for mut world in [World::new(&TWO_ROOMS), World::new(&[])] {
        let heard = world.hear(vec3(5.8, 1.5, 2.1), vec3(5.8, 1.5, 2.1));
        assert!(heard[0].direction.is_normalized() && (level(&heard, MIDDLE) - 12.0).abs() < 0.1, "{heard:?}");
    }
}

#[test]
fn a_door_that_shuts_is_heard_at_once_and_leaves_no_trace_when_it_goes() {
    let leaf = |width: f32| ([5.98, 0.0, 2.0], [6.02, 2.1, 2.0 + width]);
    let doorway = [Bounds::of([leaf(1.0).0, leaf(1.0).1].map(Vec3::from))];
    let (mut world, mut memory) = (World::new(&TWO_ROOMS), DirectMemory::default());
    let space = Space { level: &world.level, walls: &world.walls, cells: &world.cells };
    let mut edges = Arc::new(Edges::new(&world.level, &world.walls.bvh));
    // The cells and their graph stay those of the open doorway, as while an analysis is under way.
    let graph = Arc::new(Graph::new(space, &edges));
    world.router = Router::with(edges.clone(), graph.clone());
    let (listener, source) = (vec3(3.0, 1.5, 1.0), vec3(9.0, 1.5, 0.5));
    world.update(listener, source, EFFORT, &mut memory);
    for width in [0.3, 0.8, 1.0, 0.5, 0.0].repeat(3) {
        let blocks: Vec<Block> = TWO_ROOMS.into_iter().chain((width > 0.0).then(|| leaf(width))).collect();
        let mut fresh = World::new(&blocks);
        (world.level, world.walls) = (fresh.level.clone(), Walls::new(&fresh.level));
        edges = edges.updated(&world.level, &world.walls.bvh, &doorway).into();
        world.router.edit(
            Space { level: &world.level, walls: &world.walls, cells: &world.cells },
            &edges,
            &graph,
            &doorway,
        );
        let heard = world.update(listener, source, if width < 1.0 { EFFORT } else { 0.0 }, &mut memory);
        assert_eq!(heard.is_empty(), width == 1.0);
        assert!((level(&heard, MIDDLE) - level(&fresh.hear(listener, source), MIDDLE)).abs() < 0.1, "{width} m shut");
    }
}
