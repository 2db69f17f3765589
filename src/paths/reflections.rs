//! A source's mirror reflections. Its rays suggest sequences of planes, a kernel validates their images
//! exactly, and those that hold are kept and followed as things move.

use glam::{Vec3, Vec4};
use rustc_hash::FxHashSet;

use super::reflector::Reflector;
use super::spreading;
use crate::emission::Aim;
use crate::geometry::sampling::hash_all;
use crate::memory::prefetch;
use crate::snapshot::Arrival;
use crate::trace::{Face, Hit, Image, ImageHit, MOST_ORDER, Walls};
use crate::units::{BANDS, Energy, Seconds};

/// The most that a source keeps. A box has 128 up to order 4.
const MOST_REFLECTIONS: usize = 256;
/// The most guesses in a turn for each known image. There are never more than the turn has rays.
const GUESSES_EACH: usize = 4;
/// How much louder another must be to take a reflection's tap, so that two don't keep swapping.
const TAP_HOLD: f32 = 1.3;
/// Metres of motion over which a reflection comes and goes. A shadow's edge is about this soft at 1 kHz, in a room.
const FADE: f32 = 0.4;
/// The least share of a fade that an update makes, so that it ends within half a second however little moves.
const SLOWEST_FADE: f32 = 0.034;

/// Planes in the order that sound meets them.
#[derive(Clone, Copy, Default)]
struct Mirrors {
    order: usize,
    /// Each plane's normal and offset.
    planes: [Vec4; MOST_ORDER],
    names: [u32; MOST_ORDER],
}

fn mirror(point: Vec3, plane: &Vec4) -> Vec3 {
    point - plane.truncate() * 2.0 * (plane.truncate().dot(point) - plane.w)
}

impl Mirrors {
    fn of(triangles: &[u32], walls: &Walls) -> Self {
        let mut mirrors = Self { order: triangles.len(), ..Self::default() };
        for (step, &triangle) in triangles.iter().enumerate() {
            let Face { normal, offset, plane, .. } = walls.faces[triangle as usize];
            (mirrors.planes[step], mirrors.names[step]) = (normal.extend(offset), plane);
        }
        mirrors
    }

    /// With one of its planes dropped, or one of the donor's put in, or both. None if that is no sequence.
    fn varied(mut self, donor: &Self, random: &mut fastrand::Rng) -> Option<Self> {
        let drop = self.order == MOST_ORDER || random.bool();
        if drop {
            let at = random.usize(..self.order);
            self.planes[at..].rotate_left(1);
            self.names[at..].rotate_left(1);
            self.order -= 1;
        }
        if !drop || random.u8(..4) != 0 {
            let (at, from) = (random.usize(..=self.order), random.usize(..donor.order));
            self.planes[at..].rotate_right(1);
            self.names[at..].rotate_right(1);
            (self.planes[at], self.names[at]) = (donor.planes[from], donor.names[from]);
            self.order += 1;
        }
        (self.order > 0 && self.names[..self.order].windows(2).all(|pair| pair[0] != pair[1])).then_some(self)
    }

    fn key(&self) -> u32 {
        hash_all(self.names[..self.order].iter().copied())
    }

    fn image_of(&self, source: Vec3) -> Vec3 {
        self.planes[..self.order].iter().fold(source, mirror)
    }

    /// Visits each reflection from the listener back: its step, its point, the normal on its side, and the metres
    /// of path before and after it.
    fn walk(&self, source: Vec3, listener: Vec3, mut visit: impl FnMut(usize, Vec3, Vec3, f32, f32)) {
        let (mut direction, length) = (self.image_of(source) - listener).normalize_and_length();
        let (mut point, mut after) = (listener, 0.0);
        for (step, plane) in self.planes[..self.order].iter().enumerate().rev() {
            let (normal, along) = (plane.truncate(), plane.truncate().dot(direction));
            // Motion since the last validation may have taken the path off its planes.
            let leg = ((plane.w - normal.dot(point)) / along).max(0.0).min(length - after);
            (point, after) = (point + direction * leg, after + leg);
            visit(step, point, normal * -along.signum(), (length - after).max(0.0), after);
            direction = direction.reflect(normal);
        }
    }

    /// The unit vector along which the sound leaves the source: toward the listener's own image.
    fn departure(&self, source: Vec3, listener: Vec3) -> Vec3 {
        (self.planes[..self.order].iter().rev().fold(listener, mirror) - source).normalize_or(Vec3::Y)
    }

    fn job(&self, source: Vec3) -> Image {
        Image { source, order: self.order as u32, position: self.image_of(source), padding: 0, planes: self.names }
    }
}

#[derive(Clone, Copy)]
struct Reflection {
    mirrors: Mirrors,
    /// What the mirrors leave of the sound.
    left: Energy,
    /// Their edges, which are felt for only while it is tapped.
    reflectors: [Reflector; MOST_ORDER],
    /// Outlives a change in the order of the mirrors.
    path: u64,
    /// Whether it is rendered as an arrival, and not as part of the reverberation.
    tapped: bool,
    /// The mean share that its tap last delivered. It creeps back to 1 at each validation, to get another try.
    delivered: f32,
    loudness: f32,
    /// Its last verdict, which `presence` follows from 0 to 1.
    valid: bool,
    presence: f32,
}

impl Reflection {
    /// The share that its mirrors are large enough for. The rest is scattered by their edges.
    fn share(&self, source: Vec3, listener: Vec3) -> Energy {
        let mut share = Energy::ONE;
        self.mirrors.walk(source, listener, |step, point, _, before, after| {
            share *= self.reflectors[step].share(point, before, after)
        });
        share
    }
    fn arrival(&self, source: Vec3, listener: Vec3, air: &[f32; BANDS]) -> Arrival {
        let (direction, length) = (self.mirrors.image_of(source) - listener).normalize_and_length();
        Arrival {
            path: self.path,
            delay: Seconds::to_travel(length),
            energy: self.left * self.presence * spreading(length, air),
            direction,
        }
    }
}

/// The valid images of one source, and those that are fading out.
#[derive(Default)]
pub struct Reflections {
    /// The tapped ones first.
    known: Vec<Reflection>,
    /// Sequences that have been validated, or have failed, since all were last checked.
    tried: FxHashSet<u32>,
    suggested: Vec<Mirrors>,
    /// How many of the jobs under way are `known` ones.
    checking: usize,
    paths_named: u32,
    guesses: u64,
    /// Whether any may be coming or going.
    fading: bool,
}

impl Reflections {
    /// How many it has.
    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// Asks for the memory of the first arrivals, which are all that a source in a crowd has.
    pub(crate) fn prefetch(&self) {
        prefetch(&self.known[..self.known.len().min(2)]);
    }

    /// Notes what a source's rays suggest, and a few guesses of up to `most_order`, for [`Self::send`].
    pub fn suggest(&mut self, hits: &[Hit], walls: &Walls, most_order: usize) {
        for hit in hits.iter().filter(|hit| hit.suggested != 0) {
            for order in (1..=MOST_ORDER).filter(|order| hit.suggested >> (order - 1) & 1 != 0) {
                self.try_later(Mirrors::of(&hit.mirrors[..order], walls));
            }
        }
        // Rays seldom find an image that is seen through a narrow gap, but it is often one mirror away from one
        // that they have found: the same way through the doors, say, and off the floor too.
        let mut random = fastrand::Rng::with_seed(self.guesses);
        self.guesses += 1;
        for _ in 0..hits.len().min(GUESSES_EACH * self.known.len()) {
            let [base, donor] = [(); 2].map(|()| self.known[random.usize(..self.known.len())].mirrors);
            if let Some(guess) = base.varied(&donor, &mut random).filter(|guess| guess.order <= most_order) {
                self.try_later(guess);
            }
        }
    }

    fn try_later(&mut self, mirrors: Mirrors) {
        if self.tried.insert(mirrors.key()) {
            self.suggested.push(mirrors);
        }
    }

    /// Adds jobs for the new suggestions and, with `check_known`, for the known images too.
    pub fn send(&mut self, source: Vec3, check_known: bool, jobs: &mut Vec<Image>) {
        self.checking = if check_known { self.known.len() } else { 0 };
        jobs.extend(self.known[..self.checking].iter().map(|reflection| reflection.mirrors.job(source)));
        jobs.extend(self.suggested.drain(..).map(|mirrors| mirrors.job(source)));
        if check_known {
            self.tried.clear();
        }
    }

    /// Takes the verdicts on those jobs. With nothing `moving`, a new one was there all along, and needs no fade.
    pub fn receive(&mut self, jobs: &[Image], verdicts: &[ImageHit], walls: &Walls, moving: bool) {
        if jobs.is_empty() {
            return;
        }
        let checked: Vec<_> = self.known.drain(..self.checking).collect();
        let mut keys: FxHashSet<_> = self.known.iter().map(|reflection| reflection.mirrors.key()).collect();
        for (index, (job, verdict)) in jobs.iter().zip(verdicts).enumerate() {
            if verdict.valid == 0 {
                if let Some(old) = checked.get(index).filter(|old| keys.insert(old.mirrors.key())) {
                    self.known.push(Reflection { valid: false, ..*old });
                    self.fading = true;
                }
                continue;
            }
            let triangles = &verdict.mirrors[..job.order as usize];
            let mirrors = Mirrors::of(triangles, walls);
            let left = triangles.iter().fold(Energy::ONE, |left, &triangle| left * walls.surface_of(triangle).mirrored);
            if left.mean() > 0.0 && keys.insert(mirrors.key()) {
                let (path, tapped) = checked.get(index).map(|old| (old.path, old.tapped)).unwrap_or_else(|| {
                    self.paths_named = self.paths_named.wrapping_add(1);
                    (1 << 32 | u64::from(self.paths_named), false)
                });
                let same = checked.get(index).filter(|old| old.mirrors.names == mirrors.names);
                let presence = checked.get(index).map_or(f32::from(!moving), |old| old.presence);
                self.fading |= presence < 1.0;
                let reflectors = same.map(|old| old.reflectors).unwrap_or_default();
                self.known.push(Reflection {
                    mirrors,
                    left,
                    reflectors,
                    path,
                    tapped,
                    delivered: same.map_or(1.0, |old| (old.delivered + 0.1).min(1.0)),
                    loudness: 0.0,
                    valid: true,
                    presence,
                });
                self.tried.insert(mirrors.key());
            }
        }
    }

    /// Fades those that an obstacle has begun or ceased to hide, after a move of some metres. Says whether any was.
    pub fn fade(&mut self, moved: f32) -> bool {
        if !std::mem::take(&mut self.fading) {
            return false;
        }
        let step = (moved / FADE).max(SLOWEST_FADE);
        self.known.retain_mut(|Reflection { valid, presence, .. }| {
            *presence = (*presence + if *valid { step } else { -step }).clamp(0.0, 1.0);
            self.fading |= *presence != f32::from(*valid);
            *valid || *presence > 0.0
        });
        true
    }

    /// Chooses the loudest `taps` to be arrivals. Hands `rest`, without air absorption, each of the others and
    /// what the tapped ones' mirrors are too small for.
    pub fn rank(
        &mut self,
        walls: &Walls,
        source: Vec3,
        listener: Vec3,
        aim: Option<Aim>,
        taps: usize,
        mut rest: impl FnMut(Arrival),
    ) {
        let beam = |mirrors: &Mirrors| aim.map_or(Energy::ONE, |aim| aim.toward(mirrors.departure(source, listener)));
        for reflection in &mut self.known {
            // An untapped one keeps the share that it last had, or it would take its tap straight back.
            let hold = if reflection.tapped { TAP_HOLD } else { 1.0 };
            let hold = hold * reflection.presence;
            let distance_squared = reflection.mirrors.image_of(source).distance_squared(listener);
            reflection.loudness =
                hold * reflection.delivered * (reflection.left * beam(&reflection.mirrors)).mean() / distance_squared;
        }
        self.known.sort_by(|a, b| b.loudness.total_cmp(&a.loudness));
        self.known.truncate(MOST_REFLECTIONS);
        for (rank, reflection) in self.known.iter_mut().enumerate() {
            let mut arrival = reflection.arrival(source, listener, &[0.0; BANDS]);
            arrival.energy *= beam(&reflection.mirrors);
            reflection.tapped = rank < taps;
            if reflection.tapped {
                let Reflection { mirrors, reflectors, .. } = reflection;
                mirrors.walk(source, listener, |step, point, normal, _, _| reflectors[step].feel(walls, point, normal));
                let share = reflection.share(source, listener);
                reflection.delivered = share.mean();
                arrival.energy *= Energy::from_fn(|band| 1.0 - share[band]);
            }
            rest(arrival);
        }
    }

    /// The unit vectors along which the [`Self::arrivals`] leave the source.
    pub fn departures(&self, source: Vec3, listener: Vec3) -> impl Iterator<Item = Vec3> {
        self.known.iter().map(move |reflection| reflection.mirrors.departure(source, listener))
    }

    /// How many mirrors each of the [`Self::arrivals`] meets, and where, from the source on.
    pub fn bounces(&self, source: Vec3, listener: Vec3) -> impl Iterator<Item = (usize, [Vec3; MOST_ORDER])> {
        self.known.iter().map(move |Reflection { mirrors, .. }| {
            let mut points = [Vec3::ZERO; MOST_ORDER];
            mirrors.walk(source, listener, |step, point, _, _, _| points[step] = point);
            (mirrors.order, points)
        })
    }

    /// The tapped reflections of an omni source, as they are heard now.
    pub fn arrivals(&self, source: Vec3, listener: Vec3, air: &[f32; BANDS]) -> impl Iterator<Item = Arrival> {
        self.known.iter().take_while(|reflection| reflection.tapped).map(move |reflection| {
            let whole = reflection.arrival(source, listener, air);
            Arrival { energy: whole.energy * reflection.share(source, listener), ..whole }
        })
    }

    /// The order and the place of each valid image.
    pub fn images(&self, source: Vec3) -> impl Iterator<Item = (usize, Vec3)> {
        self.known
            .iter()
            .filter(|reflection| reflection.valid)
            .map(move |reflection| (reflection.mirrors.order, reflection.mirrors.image_of(source)))
    }
}
