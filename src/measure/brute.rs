//! Plain ray tracing, as a judge of the real-time result. It shares only the triangles' tree with that: no cells,
//! cache, images or diffraction.
//!
//! Rays leave the listener, which by reciprocity gives every source's response at once, and score the length that
//! they run within a ball round each source.

use std::f32::consts::PI;

use glam::Vec3;
use rayon::prelude::*;

use super::{Echogram, Figure, Figures, STEP, Unmeasurable};
use crate::cells::spread_direction;
use crate::geometry::sampling::{any_direction, lambert};
use crate::geometry::{Bvh, area_vector};
use crate::paths::{spreading, through_air};
use crate::scene::Level;
use crate::trace::THICKEST_WALL;
use crate::units::{BANDS, Energy, SOUND_SPEED};

/// Metres. A larger ball catches more rays, but blurs more.
const RADIUS: f32 = 0.5;
/// Independent groups of rays. Leaving out each in turn gives a figure's standard error.
const GROUPS: usize = 16;
/// The largest standard error of a figure that is given, in decibels...
const SURE_LEVEL: f32 = 0.25;
/// ...or as a share of a time.
const SURE_TIME: f32 = 0.025;
/// Each time that a ray has lost 18 dB more, it ends or counts double, by the toss of a coin.
const THINNING: f32 = 1.0 / 64.0;

/// What brute force finds for one source.
pub struct Traced {
    /// All the rays' sound.
    pub echogram: Echogram,
    /// [`Unmeasurable::Unsure`] where they haven't converged.
    pub figures: Figures,
}

/// The part of a ball that its centre sees.
struct Ball {
    centre: Vec3,
    volume: f32,
}

#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
    travelled: f32,
    energy: Energy,
    /// How likely each band's scattering makes this path, over the mean of them all. One band, drawn at random,
    /// steers a ray, and this weight lets it serve the others without bias (Wilkie et al., 2014).
    odds: Energy,
}

struct Tracing<'a> {
    level: &'a Level,
    bvh: &'a Bvh,
    normals: Vec<Vec3>,
    balls: Vec<Ball>,
    steps: usize,
}

/// Traces `rays` rays for `seconds` each. Places are in the level's coordinates, and clear of its surfaces.
pub fn brute_force(level: &Level, bvh: &Bvh, listener: Vec3, sources: &[Vec3], seconds: f32, rays: u64) -> Vec<Traced> {
    const PROBES: u32 = 2048;
    let ball = |&centre: &Vec3| {
        let reach = |probe| bvh.cast(centre, spread_direction(probe, PROBES), RADIUS).map_or(RADIUS, |c| c.distance);
        let cubes: f32 = (0..PROBES).map(|probe| reach(probe).powi(3)).sum();
        Ball { centre, volume: 4.0 / 3.0 * PI * cubes / PROBES as f32 }
    };
    let normals = level.triangles.iter().map(|triangle| area_vector(triangle).normalize_or(Vec3::Y)).collect();
    let steps = (seconds / STEP).ceil().max(1.0) as usize;
    let tracing = Tracing { level, bvh, normals, balls: sources.iter().map(ball).collect(), steps };
    let each = rays.div_ceil(GROUPS as u64).max(1);
    let groups: Vec<_> = (0..GROUPS as u64).into_par_iter().map(|seed| tracing.group(listener, seed, each)).collect();
    let air: Vec<_> =
        (0..steps).map(|step| through_air((step as f32 + 0.5) * STEP * SOUND_SPEED, &level.air)).collect();

    let traced = |(index, &source): (usize, &Vec3)| {
        let echogram = |left_out: Option<usize>| {
            let mut sum = vec![Energy::ZERO; steps];
            let share = 4.0 * PI / (each as f32 * (GROUPS - left_out.iter().len()) as f32);
            for group in (0..GROUPS).filter(|&group| Some(group) != left_out) {
                let scores = groups[group][index * steps..].iter().zip(&air);
                sum.iter_mut().zip(scores).for_each(|(sum, (&score, &air))| *sum += score * air * share);
            }
            let distance = source.distance(listener);
            if let Some(step) = sum.get_mut(step_at(distance)).filter(|_| bvh.is_clear(listener, source)) {
                *step += spreading(distance, &level.air);
            }
            Echogram::of_energies(sum)
        };
        let whole = echogram(None);
        let parts: Vec<_> =
            (0..GROUPS).map(|group| Figures::of(&Echogram { start: whole.start, ..echogram(Some(group)) })).collect();
        Traced { figures: converged(Figures::of(&whole), &parts), echogram: whole }
    };
    sources.par_iter().enumerate().map(traced).collect()
}

fn step_at(metres: f32) -> usize {
    (metres / (SOUND_SPEED * STEP)) as usize
}

/// Keeps the figures whose jackknife standard error is small.
fn converged(mut whole: Figures, parts: &[Figures]) -> Figures {
    for figure in Figure::ALL {
        for (band, value) in whole.0[figure as usize].iter_mut().enumerate() {
            let Ok(found) = *value else { continue };
            let squares = parts.iter().map(|part| part[figure][band].map_or(f32::INFINITY, |v| (v - found).powi(2)));
            let error = (squares.sum::<f32>() * (GROUPS - 1) as f32 / GROUPS as f32).sqrt();
            if error > if figure.is_time() { SURE_TIME * found } else { SURE_LEVEL } {
                *value = Err(Unmeasurable::Unsure);
            }
        }
    }
    whole
}

fn largest(energy: Energy) -> f32 {
    energy.bands().into_iter().fold(0.0, f32::max)
}

impl Tracing<'_> {
    /// One group's scores, by source and then step.
    fn group(&self, listener: Vec3, seed: u64, rays: u64) -> Vec<Energy> {
        let mut scores = vec![Energy::ZERO; self.balls.len() * self.steps];
        let (mut random, mut waiting) = (fastrand::Rng::with_seed(seed), Vec::new());
        for index in 0..rays {
            let direction = any_direction(random.f32(), random.f32());
            waiting.push(Ray { origin: listener, direction, travelled: 0.0, energy: Energy::ONE, odds: Energy::ONE });
            while let Some(ray) = waiting.pop() {
                self.follow(ray, (index % BANDS as u64) as usize, &mut random, &mut scores, &mut waiting);
            }
        }
        scores
    }

    /// Follows a ray's reflections, and leaves what passes through walls in `waiting`.
    fn follow(
        &self,
        mut ray: Ray,
        steering: usize,
        random: &mut fastrand::Rng,
        scores: &mut [Energy],
        waiting: &mut Vec<Ray>,
    ) {
        let (clearance, mut next_toss) = (self.bvh.clearance(), THINNING * largest(ray.energy));
        while step_at(ray.travelled) < self.steps {
            let contact = self.bvh.cast(ray.origin, ray.direction, f32::MAX);
            // The direct sound is known exactly.
            if ray.travelled > 0.0 {
                self.score(&ray, contact.map_or(f32::MAX, |contact| contact.distance), random, scores);
            }
            let Some(contact) = contact else { return };
            let material = &self.level.materials[self.level.material_of[contact.triangle as usize] as usize];
            let normal = self.normals[contact.triangle as usize];
            let along = normal.dot(ray.direction);
            let normal = normal * -along.signum();
            // Back along the way that it came, which is known to be air.
            ray.origin += ray.direction * (contact.distance - clearance / along.abs().max(1e-6)).max(0.0);
            ray.travelled += contact.distance.max(clearance);

            // Far more rays pass than their energy calls for, each the weaker for it.
            let chance = (largest(ray.energy) * largest(material.transmission).sqrt()).min(1.0);
            if random.f32() < chance {
                let energy = ray.energy * material.transmission * chance.recip();
                waiting.extend(self.beyond(ray.origin, normal).map(|origin| Ray { origin, energy, ..ray }));
            }

            let scatters = random.f32() < material.scattering[steering];
            let share =
                |band: usize| if scatters { material.scattering[band] } else { 1.0 - material.scattering[band] };
            ray.odds *= Energy::from_fn(share);
            ray.odds *= ray.odds.mean().recip();
            ray.energy *= Energy::from_fn(|band| 1.0 - material.absorption[band]);
            ray.direction =
                if scatters { lambert(normal, random.f32(), random.f32()) } else { ray.direction.reflect(normal) };
            if largest(ray.energy) <= next_toss {
                if random.bool() {
                    return;
                }
                (ray.energy, next_toss) = (ray.energy * 2.0, next_toss * 2.0 * THINNING);
            }
        }
    }

    /// The far side of the wall that a point is just in front of, unless that side is opaque.
    fn beyond(&self, front: Vec3, normal: Vec3) -> Option<Vec3> {
        let behind = front - normal * 2.0 * self.bvh.clearance();
        let Some(back) = self.bvh.cast(behind, -normal, THICKEST_WALL) else { return Some(behind) };
        let material = &self.level.materials[self.level.material_of[back.triangle as usize] as usize];
        (largest(material.transmission) > 0.0).then(|| behind - normal * (back.distance + self.bvh.clearance()))
    }

    fn score(&self, ray: &Ray, reach: f32, random: &mut fastrand::Rng, scores: &mut [Energy]) {
        for (ball, scores) in self.balls.iter().zip(scores.chunks_exact_mut(self.steps)) {
            let along = ray.direction.dot(ball.centre - ray.origin);
            let inside = RADIUS * RADIUS - (ray.origin + ray.direction * along).distance_squared(ball.centre);
            if inside <= 0.0 {
                continue;
            }
            let (enters, leaves) = ((along - inside.sqrt()).max(0.0), (along + inside.sqrt()).min(reach));
            // One point stands for the chord, and counts only if no wall hides it from the centre.
            if enters < leaves
                && self
                    .bvh
                    .is_clear(ray.origin + ray.direction * (enters + random.f32() * (leaves - enters)), ball.centre)
                && let Some(score) = scores.get_mut(step_at(ray.travelled + along))
            {
                *score += ray.energy * ray.odds * ((leaves - enters) / ball.volume);
            }
        }
    }
}
