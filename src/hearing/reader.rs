//! Reads a sound that has been spread off where people listen, and adds its direct sound.

use glam::Vec3;

use super::model::Model;
use super::rays::{Response, Visited};
use super::spot::{Company, Post};
use super::spread::{NEGLIGIBLE, Spread, mixed, total};
use crate::geometry::Bounds;
use crate::paths::{NEAREST, through_walls};
use crate::units::Energy;

/// Metres within which the sound that comes straight through a wall or a door is added to what it radiates.
const NEAR: f32 = 5.0;

/// What arrives at a post.
#[derive(Clone, Copy)]
pub struct Reached {
    pub direct: Energy,
    pub rest: Energy,
    /// Metres along the loudest way.
    pub length: f32,
    /// Where that way's last leg begins.
    pub from: Vec3,
    /// The last mouth on it.
    pub mouth: Option<u32>,
}

/// A post's reverberation so far, and its loudest part.
#[derive(Clone, Copy, Default)]
struct Sum {
    rest: Energy,
    loudest: f32,
    /// Which of the cell's inlets that is. One past the last is the source's own block.
    inlet: u32,
    local: bool,
}

/// Room to work in.
#[derive(Default)]
pub struct Reader {
    sums: Vec<Sum>,
    /// Round the portals that sound comes in by.
    entrances: Vec<Bounds>,
}

impl Reader {
    /// Gives each of a company's posts that gets at least `share` of its faintest, and what it gets.
    #[inline(always)]
    pub fn read(
        &mut self,
        model: &Model,
        spread: &Spread,
        (company, posts): (&Company, &[Post]),
        share: f32,
        found: &mut Vec<(u32, Reached)>,
    ) {
        let (source, power, faintest) = (spread.source, total(spread.sound), company.faintest * share);
        let (bound, place) = spread.cells[company.cell as usize];
        let square = source.position.distance_squared(source.position.clamp(company.bounds.min, company.bounds.max));
        let open = company.cell == source.cell || company.outdoors && source.is_outdoors(model);
        if bound < faintest && ((faintest - bound) * square > power || !(open || bound > 0.0 || square < NEAR * NEAR)) {
            return;
        }

        // Table by table, and not post by post: then no read waits for the one before.
        self.sums.clear();
        self.sums.resize(posts.len(), Sum::default());
        self.entrances.clear();
        let inlets = &model.network.inlets[company.cell as usize];
        let local = source
            .zone
            .and_then(|_| model.network.locals[source.block as usize].get(place as usize))
            .map(|local| &local.1);
        if let Some(local) = local {
            self.add(posts, local, inlets.len(), |response| spread.sound * response.weights[0]);
            self.sums.iter_mut().for_each(|sum| sum.local = sum.loudest > 0.0);
        }
        let least = NEGLIGIBLE * faintest;
        for (index, inlet) in inlets.iter().enumerate().take_while(|(_, inlet)| inlet.potential * spread.peak >= least)
        {
            let amount = spread.amounts[inlet.mouth as usize];
            if amount > 0.0 && amount * inlet.visited.strength >= least {
                let radiance = &spread.passed[inlet.mouth as usize];
                self.add(posts, &inlet.visited, index, |response| mixed(radiance, response.weights));
                self.entrances.extend(model.network.mouths[inlet.mouth as usize].bounds);
            }
        }

        let space = model.space();
        for (Post { spot, faintest, owner }, sum) in posts.iter().zip(&self.sums) {
            let (lacking, square) =
                (faintest * share - total(sum.rest), source.position.distance_squared(spot.position));
            if lacking * square > power {
                continue;
            }
            let straight = square.sqrt();
            let mut reached =
                Reached { direct: Energy::ZERO, rest: sum.rest, length: straight, from: source.position, mouth: None };
            let inlet = inlets.get(sum.inlet as usize);
            if let Some(visited) = inlet.map(|inlet| &inlet.visited).or(local).filter(|_| sum.loudest > 0.0) {
                let response = visited.response(spot.zone.map_or(0, usize::from));
                (reached.from, reached.mouth) = (response.via, inlet.map(|inlet| inlet.mouth));
                reached.length = straight
                    .max(reached.mouth.map_or(0.0, |mouth| spread.length(mouth)) + response.length_to(spot.position));
            }
            let crosses = |portals: &[Bounds]| crosses_any(portals, source.position, spot.position);
            let free = || spread.sound * model.through_air(straight) * straight.max(NEAREST).powi(-2);
            if (open || sum.local || straight < NEAR || crosses(&self.entrances) && crosses(&spread.exits))
                && space.walls.bvh.is_clear(spot.position, source.position)
            {
                (reached.direct, reached.length, reached.from) = (free(), straight, source.position);
            } else if straight < NEAR
                && total(sum.rest) * square < power * model.clearest
                && let Some(passed) = through_walls(space, &model.site().edges, spot.position, source.position)
            {
                reached.direct = free() * passed;
            }
            if total(reached.direct) >= lacking {
                found.push((*owner, reached));
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, posts: &[Post], visited: &Visited, inlet: usize, sound: impl Fn(&Response) -> Energy) {
        for (post, sum) in posts.iter().zip(&mut self.sums) {
            let response = visited.response(post.spot.zone.map_or(usize::MAX, usize::from));
            let energy = sound(response) * response.colour;
            let louder = total(energy) > sum.loudest;
            sum.rest += energy;
            sum.loudest = std::hint::select_unpredictable(louder, total(energy), sum.loudest);
            sum.inlet = std::hint::select_unpredictable(louder, inlet as u32, sum.inlet);
        }
    }
}

/// Whether the line between two points goes through any of some boxes. It saves most pairs a ray.
#[inline(always)]
fn crosses_any(boxes: &[Bounds], from: Vec3, to: Vec3) -> bool {
    let (from, way) = (from.to_vec3a(), (to - from).to_vec3a());
    let inverse = way.abs().max(glam::Vec3A::splat(1e-9)).copysign(way).recip();
    boxes.iter().any(|bounds| {
        let [a, b] = [bounds.min, bounds.max].map(|corner| (corner.to_vec3a() - from) * inverse);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(1.0)
    })
}
