//! Reads a sound that has been spread off where people listen, and adds its direct sound.

use std::hint::select_unpredictable;
use std::slice::from_ref;

use glam::{Vec3, Vec3A};

use super::model::Model;
use super::network::Network;
use super::rays::Response;
use super::spot::{Company, Post};
use super::spread::{NEGLIGIBLE, Spread, first, mixed, total};
use crate::geometry::Bounds;
use crate::memory::prefetch;
use crate::paths::{NEAREST, through_walls};
use crate::units::Energy;

/// Metres within which the sound that comes straight through a wall or a door is added to what it radiates.
const NEAR: f32 = 5.0;
/// An inlet with less than this share of a post's sound is only estimated.
const MINOR: f32 = 0.06;
/// The most of the free field's energy that bends over an edge: a quarter, at the rim of its shadow.
const MOST_BENT: f32 = 0.25;
const NONE: u32 = u32::MAX;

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

/// What a post is to read.
struct Candidate {
    /// Where its inlets end among those that are picked.
    end: u32,
    /// Makes up for the inlets that aren't.
    scale: f32,
}

/// Room to work in.
#[derive(Default)]
pub struct Reader {
    /// A post's inlets, as estimated.
    estimates: Vec<f32>,
    picked: Vec<u32>,
    candidates: Vec<Candidate>,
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
        let outdoors = company.outdoors && source.is_outdoors(model);
        let open = outdoors || company.cell == source.cell;
        if bound < faintest && ((faintest - bound) * square > power || !(open || bound > 0.0 || square < NEAR * NEAR)) {
            return;
        }

        let (network, space) = (&model.network, model.space());
        let local =
            source.zone.and_then(|_| network.locals[source.block as usize].get(place as usize)).map(|local| &local.1);
        let local = |post: &Post| local.zip(post.spot.zone).map(|(local, zone)| local.response(zone.into()));
        // Tables are read in two passes. The first asks for all that the second will need, which hides the wait.
        posts.iter().for_each(|post| prefetch(first(&network.inlets[post.spot.inlets()], 16)));
        self.picked.clear();
        self.candidates.clear();
        for post in posts {
            local(post).into_iter().for_each(|response| prefetch(from_ref(response)));
            let scale = self.pick(network, spread, post, post.faintest * share);
            self.candidates.push(Candidate { end: self.picked.len() as u32, scale });
        }

        let mut start = 0;
        for (post @ Post { spot, .. }, &Candidate { end, scale }) in posts.iter().zip(&self.candidates) {
            let picked = &self.picked[std::mem::replace(&mut start, end) as usize..end as usize];
            let (own, square) =
                (local(post).unwrap_or(&Response::NONE), source.position.distance_squared(spot.position));
            let mut rest = own.colour * spread.sound * own.weights[0];
            let mut loudest = (total(rest), NONE);
            for &inlet in picked {
                let (response, mouth) = (&network.responses[inlet as usize], network.inlets[inlet as usize].mouth);
                let energy = mixed(&spread.passed[mouth as usize], response.weights) * (response.colour * scale);
                rest += energy;
                loudest = select_unpredictable(total(energy) > loudest.0, (total(energy), inlet), loudest);
            }
            let lacking = post.faintest * share - total(rest);
            if lacking * square > power {
                continue;
            }

            let straight = square.sqrt();
            let mut reached =
                Reached { direct: Energy::ZERO, rest, length: straight, from: source.position, mouth: None };
            if loudest.0 > 0.0 {
                let response = network.responses.get(loudest.1 as usize).unwrap_or(own);
                (reached.from, reached.mouth) =
                    (response.via, network.inlets.get(loudest.1 as usize).map(|inlet| inlet.mouth));
                reached.length = straight
                    .max(reached.mouth.map_or(0.0, |mouth| spread.length(mouth)) + response.length_to(spot.position));
            }
            let line = Line::new(source.position, spot.position);
            let entrances =
                picked.iter().filter_map(|&inlet| network.mouths[network.inlets[inlet as usize].mouth as usize].bounds);
            let in_line = open
                || own.weights[0] > 0.0
                || straight < NEAR
                || line.crosses(spread.exits.iter().copied()) && line.crosses(entrances);
            if in_line && space.walls.bvh.is_clear(spot.position, source.position) {
                (reached.direct, reached.length, reached.from) =
                    (free(model, spread.sound, straight), straight, source.position);
            } else if in_line {
                add_hidden(model, spread, (spot.position, outdoors), lacking, &mut reached);
            }
            if total(reached.direct) >= lacking {
                found.push((post.owner, reached));
            }
        }
    }

    /// Adds the inlets that give a post most of its sound to those that are picked, and returns the scale for them.
    #[inline(always)]
    fn pick(&mut self, network: &Network, spread: &Spread, post: &Post, faintest: f32) -> f32 {
        let (start, least) = (post.spot.inlets().start, NEGLIGIBLE * faintest);
        let inlets =
            network.inlets[post.spot.inlets()].iter().take_while(|inlet| inlet.potential * spread.peak >= 0.1 * least);
        self.estimates.clear();
        let (mut sum, mut most) = (0.0, 0.0);
        for inlet in inlets {
            let estimate = spread.amounts[inlet.mouth as usize] * inlet.strength;
            (sum, most) = (sum + estimate, if estimate > most { estimate } else { most });
            self.estimates.push(estimate);
        }
        if sum <= 0.1 * least {
            return 0.0;
        }
        let (mut taken, least) = (0.0, (MINOR * sum).min(0.5 * most));
        for (inlet, &estimate) in (start..).zip(&self.estimates).filter(|(_, estimate)| **estimate >= least) {
            prefetch(from_ref(&network.responses[inlet]));
            self.picked.push(inlet as u32);
            taken += estimate;
        }
        sum / taken.max(f32::MIN_POSITIVE)
    }
}

/// What the free field leaves of a sound.
#[inline(always)]
fn free(model: &Model, sound: Energy, metres: f32) -> Energy {
    sound * model.through_air(metres) * metres.max(NEAREST).powi(-2)
}

/// Adds the direct sound of a source that is out of sight: through a near wall, and in open air over the top.
#[inline(always)]
fn add_hidden(model: &Model, spread: &Spread, (listener, outdoors): (Vec3, bool), lacking: f32, reached: &mut Reached) {
    let (source, rest) = (spread.source.position, total(reached.rest));
    let (straight, unhindered) = (source.distance(listener), total(spread.sound) / source.distance_squared(listener));
    if straight < NEAR
        && rest < unhindered * model.clearest
        && let Some(passed) = through_walls(model.space(), &model.site().edges, listener, source)
    {
        reached.direct = free(model, spread.sound, straight) * passed;
    }
    if outdoors
        && unhindered * MOST_BENT > lacking.max(rest)
        && let Some(bent) = model.skyline.over(source, listener)
    {
        let energy = free(model, spread.sound, bent.length) * bent.kept;
        if total(energy) > rest + total(reached.direct) {
            (reached.length, reached.from, reached.mouth) = (bent.length, bent.last, None);
        }
        reached.direct += energy;
    }
}

/// The straight line between two points. Testing it against portals saves most pairs a ray.
struct Line {
    from: Vec3A,
    inverse: Vec3A,
}

impl Line {
    #[inline(always)]
    fn new(from: Vec3, to: Vec3) -> Self {
        let way = (to - from).to_vec3a();
        Self { from: from.to_vec3a(), inverse: way.abs().max(Vec3A::splat(1e-9)).copysign(way).recip() }
    }

    #[inline(always)]
    fn crosses(&self, mut boxes: impl Iterator<Item = Bounds>) -> bool {
        boxes.any(|Bounds { min, max }| {
            let (a, b) = ((min.to_vec3a() - self.from) * self.inverse, (max.to_vec3a() - self.from) * self.inverse);
            a.min(b).max(Vec3A::ZERO).max_element() <= a.max(b).min(Vec3A::ONE).min_element()
        })
    }
}
