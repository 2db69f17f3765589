//! The ray kernels: that they are watertight and exact, and that the shaders agree with their CPU twins.

#[path = "common/rooms.rs"]
mod rooms;

use std::time::Duration;

use glam::{Quat, Vec3};
use nextroom::geometry::{Bvh, Cast, Wave};
use nextroom::scene::{Level, Material};
use nextroom::simulation::Acoustics;
use nextroom::trace::{Backend, Batch, Image, NOWHERE, Ray, RayKind, Receiver, Tracer};
use rooms::*;

fn direction(random: &mut fastrand::Rng) -> Vec3 {
    let mut inside = std::iter::repeat_with(|| Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0);
    inside.find(|point| (0.01..1.0).contains(&point.length_squared())).unwrap().normalize()
}

fn rays(kind: RayKind, origin: Vec3, count: usize) -> Vec<Ray> {
    let mut random = fastrand::Rng::with_seed(kind as u64);
    (0..count)
        .map(|_| Ray { origin, kind: kind as u32, direction: direction(&mut random), draw: random.f32() })
        .collect()
}

#[test]
fn no_ray_slips_through_an_edge_or_a_corner() {
    let turn = Quat::from_euler(glam::EulerRot::XYZ, 0.3, 1.1, 0.7);
    let place = |point: Vec3| turn * point + Vec3::new(300.0, -20.0, 150.0);
    let triangles: Vec<_> =
        Level::from_boxes(&[SHELL], plaster()).triangles.iter().map(|triangle| triangle.map(place)).collect();
    let (bvh, mut random) = (Bvh::new(&triangles), fastrand::Rng::with_seed(1));
    let (mut casts, mut distances) = (Vec::new(), Vec::new());
    for round in 0..200_000 {
        let (triangle, edge) = (triangles[round % 12], round / 12 % 3);
        let target = triangle[edge].lerp(triangle[(edge + 1) % 3], if round % 5 == 0 { 0.0 } else { random.f32() });
        let origin = place(Vec3::new(6.0, 1.5, 2.5) + direction(&mut random));
        let contact = bvh.cast(origin, (target - origin).normalize(), f32::MAX).expect("a ray got out");
        assert_near(contact.distance, origin.distance(target), 0.02);
        casts.push(Cast::new(origin, (target - origin).normalize(), f32::MAX));
        distances.push(contact.distance);
    }
    Wave::default().cast(&bvh, &mut casts);
    assert!(casts.iter().map(|cast| cast.reach).eq(distances));
}

#[test]
fn the_tree_finds_what_testing_every_triangle_finds_whole_or_joined() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut triangles: Vec<[Vec3; 3]> = (0..600)
        .map(|_| {
            let centre = direction(&mut random) * 20.0 * random.f32();
            [(); 3].map(|()| centre + direction(&mut random) * 3.0)
        })
        .collect();
    triangles.extend([triangles[0]; 300]);
    let singles: Vec<_> = triangles.iter().map(|triangle| Bvh::new(&[*triangle])).collect();
    let parts: Vec<_> = triangles.chunks(10).map(Bvh::new).collect();
    let mut hits = 0;
    for tree in [Bvh::new(&triangles), Bvh::join(parts.iter().zip((0..).step_by(10)))] {
        for _ in 0..1000 {
            let (origin, heading) = (direction(&mut random) * 10.0, direction(&mut random));
            let distance = |bvh: &Bvh| bvh.cast(origin, heading, 100.0).map_or(100.0, |contact| contact.distance);
            assert_near(distance(&tree), singles.iter().map(distance).fold(100.0, f32::min), 1e-3);
            if let Some(contact) = tree.cast(origin, heading, 100.0) {
                assert_near(distance(&singles[contact.triangle as usize]), contact.distance, 1e-3);
                hits += 1;
            }
        }
    }
    assert!(hits > 500);
}

#[test]
fn rays_that_are_cast_together_meet_what_each_meets_alone() {
    let (mut random, mut wave) = (fastrand::Rng::with_seed(3), Wave::default());
    // Long triangles that all overlap fill a ray's stack, and small ones far apart leave it nearly empty.
    for (count, spread, size) in [(0, 1.0, 1.0), (1, 1.0, 9.0), (3000, 20.0, 1.0), (20_000, 1.0, 20.0)] {
        let mut triangle = || {
            let (centre, along) = (direction(&mut random) * spread * random.f32(), direction(&mut random) * size);
            [centre - along, centre + along, centre + direction(&mut random) * (1.0 / size)]
        };
        let bvh = Bvh::new(&Vec::from_iter(std::iter::repeat_with(&mut triangle).take(count)));
        for rays in [0, 1, 63, 65, 1000] {
            let mut cast = || Cast::new(direction(&mut random) * 4.0, direction(&mut random), 30.0 * random.f32());
            let mut casts = Vec::from_iter(std::iter::repeat_with(&mut cast).take(rays));
            let alone = Vec::from_iter(casts.iter().map(|cast| bvh.cast(cast.origin, cast.direction, cast.reach)));
            wave.cast(&bvh, &mut casts);
            assert_eq!(Vec::from_iter(casts.iter().map(Cast::contact)), alone, "{count} triangles");
            assert!(count < 3000 || rays < 1000 || alone.iter().flatten().count() > 100);
        }
    }
}

#[test]
fn a_rays_result_depends_neither_on_its_batch_nor_on_the_threads() {
    let material = plaster().with_transmission_loss([20.0; 7]);
    let world = Acoustics::new(two_rooms(material), &mut Tracer::cpu()).world;
    let listener = Receiver::new(&world.walls.bvh, Vec3::new(3.0, 1.5, 3.0));
    let kinds = [RayKind::Link, RayKind::Listener, RayKind::Source, RayKind::Echo];
    let mut all = kinds.map(|kind| rays(kind, Vec3::new(4.6, 1.3, 2.2), 700)).concat();
    fastrand::Rng::with_seed(4).shuffle(&mut all);
    let [whole, threaded, singly] = [(1, all.len()), (3, all.len()), (1, 1)].map(|(threads, size)| {
        let trace = |rays: &[Ray]| {
            let mut batch = Batch { listener, rays: rays.to_vec(), ..Batch::default() };
            Tracer::cpu().trace(&world, &mut batch);
            batch.hits.into_iter().map(|hit| (hit.node, hit.energy, hit.length, hit.mirrors, hit.suggested))
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Vec::from_iter(all.chunks(size).flat_map(trace)))
    });
    assert!(whole == threaded && whole == singly);
}

#[test]
fn the_shaders_agree_with_the_cpu_ray_by_ray() {
    let material =
        Material { scattering: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7], ..plaster() }.with_transmission_loss([20.0; 7]);
    let acoustics = Acoustics::new(two_rooms(material), &mut Tracer::cpu());
    let (world, patches) = (&acoustics.world, acoustics.cache.size().patches as u32);
    let kinds = [RayKind::Link, RayKind::Listener, RayKind::Source, RayKind::Echo].map(|kind| (kind, 0));
    for (kind, orders_without_images) in kinds.into_iter().chain([(RayKind::Echo, 3)]) {
        let [cpu, gpu] = [Backend::Cpu, Backend::Gpu].map(|backend| {
            let listener = Receiver::new(&world.walls.bvh, Vec3::new(3.0, 1.5, 3.0));
            let (mut batch, mut tracer) = (
                Batch {
                    listener,
                    orders_without_images,
                    rays: rays(kind, Vec3::new(4.6, 1.3, 2.2), 4000),
                    ..Batch::default()
                },
                tracer(backend),
            );
            tracer.trace(world, &mut batch);
            assert_eq!(tracer.backend(), backend, "{tracer}");
            batch.hits
        });
        let alike = cpu.iter().zip(&gpu).filter(|(a, b)| {
            let energies = (0..7).all(|band| (a.energy[band] - b.energy[band]).abs() <= 1e-3 * a.energy[band]);
            energies
                && (a.length - b.length).abs() < 0.01
                && (a.node, a.suggested, a.segments) == (b.node, b.suggested, b.segments)
                && a.mirrors == b.mirrors
        });
        // One rounding difference at an edge sends a ray elsewhere.
        let alike = alike.count();
        assert!(alike >= 3980, "{kind:?}: only {alike} of 4000 agree");
        assert!(gpu.iter().filter(|hit| hit.node != NOWHERE).count() > 200, "{kind:?}");
        assert_eq!(
            gpu.iter().any(|hit| hit.node != NOWHERE && hit.node >= patches),
            matches!(kind, RayKind::Link | RayKind::Source),
            "only links and sources' rays stop at portals"
        );
    }
}

/// How many rays of two batches ended in the same node.
fn ending_alike(a: &Batch, b: &Batch) -> usize {
    a.hits.iter().zip(&b.hits).filter(|(a, b)| a.node == b.node).count()
}

fn listeners_rays(origin: Vec3, count: usize) -> Batch {
    Batch { rays: rays(RayKind::Listener, origin, count), ..Batch::default() }
}

#[test]
fn batches_that_are_under_way_together_each_get_their_own_results() {
    let world = Acoustics::new(Level::from_boxes(&[SHELL], plaster()), &mut Tracer::cpu()).world;
    let mut gpu = tracer(Backend::Gpu);
    // The last is more than one dispatch, and the second round uses the first one's buffers.
    for counts in [[700, 0, 9000], [1, 2000, 300]] {
        let batches = counts.map(|count| listeners_rays(Vec3::new(1.0 + count as f32 / 1e3, 1.3, 2.2), count));
        let under_way = batches.map(|batch| (gpu.submit(&world, &batch), batch));
        for (ticket, mut batch) in under_way.into_iter().rev() {
            gpu.collect(ticket, &mut batch);
            let mut expected = Batch { rays: batch.rays.clone(), ..Batch::default() };
            Tracer::cpu().trace(&world, &mut expected);
            assert_eq!((gpu.backend(), batch.hits.len()), (Backend::Gpu, batch.rays.len()), "{gpu}");
            assert!(ending_alike(&batch, &expected) >= batch.rays.len() - batch.rays.len() / 100);
            assert!(gpu.last_gpu_time().is_some() && gpu.last_gpu_time() <= gpu.total_gpu_time());
        }
    }
}

#[test]
fn the_cpu_traces_while_the_gpu_is_stalled_and_hands_back_after() {
    let world = Acoustics::new(Level::from_boxes(&[SHELL], plaster()), &mut Tracer::cpu()).world;
    let [mut batch, mut expected] = [(); 2].map(|()| listeners_rays(Vec3::new(4.6, 1.3, 2.2), 3000));
    Tracer::cpu().trace(&world, &mut expected);
    let mut gpu = tracer(Backend::Gpu);
    gpu.set_patience(Duration::ZERO);
    let mut trace_until = |gpu: &mut Tracer, backend| {
        let reached = (0..3000).any(|round| {
            std::thread::sleep(Duration::from_millis(round.min(20)));
            gpu.trace(&world, &mut batch);
            assert!(ending_alike(&batch, &expected) > 2970);
            gpu.backend() == backend
        });
        assert!(reached, "{gpu}");
    };
    trace_until(&mut gpu, Backend::Cpu);
    assert!(gpu.to_string().contains("the GPU stalled") && gpu.last_gpu_time().is_none(), "{gpu}");
    gpu.set_patience(Duration::from_secs(60));
    trace_until(&mut gpu, Backend::Gpu);
    assert_eq!(gpu.stalls(), 1);
}

#[test]
fn rays_that_are_not_finite_end_and_spoil_no_others() {
    let world = Acoustics::new(two_rooms(plaster()), &mut Tracer::cpu()).world;
    for backend in [Backend::Cpu, Backend::Gpu] {
        let [mut clean, mut spoilt] = [(); 2].map(|()| listeners_rays(Vec3::new(4.6, 1.3, 2.2), 200));
        for (ray, wrong) in spoilt.rays[100..].iter_mut().zip([f32::NAN, f32::INFINITY, -3e38].repeat(6)) {
            *(if ray.draw < 0.5 { &mut ray.origin } else { &mut ray.direction }) = Vec3::splat(wrong);
        }
        clean.rays.truncate(100);
        let mut tracer = tracer(backend);
        [&mut clean, &mut spoilt].into_iter().for_each(|batch| tracer.trace(&world, batch));
        assert_eq!((tracer.backend(), spoilt.hits.len(), ending_alike(&clean, &spoilt)), (backend, 200, 100));
    }
}

#[test]
fn a_box_has_each_image_of_its_lattice_and_no_other() {
    let acoustics = Acoustics::new(Level::from_boxes(&[SHELL], plaster()), &mut Tracer::cpu());
    let (walls, source) = (&acoustics.world.walls, Vec3::new(8.3, 1.1, 3.4));
    let mut images = vec![Image { source, order: 0, position: source, padding: 0, planes: [0; 4] }];
    let mut next = 0;
    while let Some(&parent) = images.get(next).filter(|image| image.order < 4) {
        for face in walls
            .faces
            .iter()
            .step_by(2)
            .filter(|face| parent.order == 0 || parent.planes[parent.order as usize - 1] != face.plane)
        {
            let mut image = Image { order: parent.order + 1, ..parent };
            image.position -= 2.0 * face.normal * (face.normal.dot(parent.position) - face.offset);
            image.planes[parent.order as usize] = face.plane;
            images.push(image);
        }
        next += 1;
    }
    for backend in [Backend::Cpu, Backend::Gpu] {
        let listener = Receiver::new(&walls.bvh, Vec3::new(2.9, 1.7, 1.3));
        let mut batch = Batch { listener, images: images[1..].to_vec(), ..Batch::default() };
        tracer(backend).trace(&acoustics.world, &mut batch);
        let valid = batch.images.iter().zip(&batch.image_hits).filter(|(_, verdict)| verdict.valid != 0);
        let distinct: std::collections::BTreeSet<_> =
            valid.map(|(image, _)| (image.order, (image.position * 10.0).round().as_ivec3().to_array())).collect();
        // The lattice has 4n² + 2 images of order n.
        assert_eq!(
            [1, 2, 3, 4].map(|order| distinct.iter().filter(|image| image.0 == order).count()),
            [6, 18, 38, 66],
            "{backend:?}"
        );
    }
}
