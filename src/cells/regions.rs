//! Merges pieces of air into cells, and cuts open spaces into tiles.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;

use super::air::Air;
use super::gates::{Gate, Kind};
use super::joints::Joint;
use super::layout::Key;
use super::solids;
use crate::geometry::{Bounds, Bvh};
use crate::scene::Level;

// A region joins a neighbour when the openings between them are large beside its own cross-section, which is taken
// as its volume to the power 2/3. These are the shares at which each kind of opening is enough by itself.
/// Contact with no gate: anything more than a hole in a wall.
const OPEN_SHARE: f32 = 0.2;
/// A mouth: an alcove or a junction, not much deeper than it is wide.
const MOUTH_SHARE: f32 = 0.85;
/// A door: a niche, shallower than it is wide.
const DOOR_SHARE: f32 = 1.5;
/// Contact with a placed cell: a sliver that its box leaves beside a wall or in a doorway.
const SLIVER_SHARE: f32 = 1.6;
/// A seam between tiles: a thin slice that the grid has cut off.
const SLICE_SHARE: f32 = 2.5;
/// Cubic metres. Less air than this is no room.
const LEAST_ROOM: f32 = 1.5;
/// Cubic metres. Less air than this is no tile.
const LEAST_TILE: f32 = 60.0;
/// Tiles are 32 m cubes, or whole blocks where those are larger.
const TILE_SCALE: u32 = 2;
/// Metres. A longer space is tiled.
const LONGEST_CELL: f32 = 50.0;
/// If enclosed air fills this share of a level's box, the air outside is a void that isn't worth tiling.
const FILLED: f32 = 0.7;

/// Disjoint sets of pieces. Each set's figures are kept at its root.
#[derive(Clone)]
struct Sets {
    parent: Vec<u32>,
    volume: Vec<f32>,
    peak: Vec<u8>,
    zone: Vec<Option<u32>>,
}

impl Sets {
    fn root(&mut self, mut piece: u32) -> usize {
        while self.parent[piece as usize] != piece {
            self.parent[piece as usize] = self.parent[self.parent[piece as usize] as usize];
            piece = self.parent[piece as usize];
        }
        piece as usize
    }

    fn roots(&mut self, pieces: [u32; 2]) -> [usize; 2] {
        pieces.map(|piece| self.root(piece))
    }

    fn unite(&mut self, pieces: [u32; 2]) {
        let [a, b] = self.roots(pieces);
        if a != b {
            let (small, large) = if self.volume[a] < self.volume[b] { (a, b) } else { (b, a) };
            self.parent[small] = large as u32;
            self.volume[large] += self.volume[small];
            self.peak[large] = self.peak[a].max(self.peak[b]);
            self.zone[large] = self.zone[a].or(self.zone[b]);
        }
    }

    /// Joins each set to the larger neighbour that it is most open to, if their weighted contact is more than its
    /// cross-section or it holds less than `least` cubic metres. A weight of minus infinity forbids it.
    fn absorb(&mut self, mut contacts: Vec<([u32; 2], f32)>, least: f32) {
        loop {
            for (pair, _) in &mut contacts {
                let [a, b] = self.roots(*pair).map(|root| root as u32);
                *pair = [a.min(b), a.max(b)];
            }
            contacts.retain(|(pair, _)| pair[0] != pair[1]);
            contacts.sort_by_key(|&(pair, _)| pair);
            contacts =
                (contacts.chunk_by(|a, b| a.0 == b.0)).map(|run| (run[0].0, run.iter().map(|c| c.1).sum())).collect();
            let mut offers = Vec::new();
            for &(pair, weight) in &contacts {
                let [a, b] = pair.map(|root| root as usize);
                let (taken, taker) = if self.volume[a] < self.volume[b] { (a, b) } else { (b, a) };
                let bar = match (self.zone[taken], self.zone[taker]) {
                    (Some(_), _) => continue,
                    (None, Some(_)) => SLIVER_SHARE / OPEN_SHARE,
                    (None, None) => 1.0,
                };
                let score = weight / self.volume[taken].powf(2.0 / 3.0);
                if score >= bar || score > 0.0 && self.volume[taken] < least {
                    offers.push((score, taken, taker));
                }
            }
            if offers.is_empty() {
                return;
            }
            offers.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut changed = vec![false; self.parent.len()];
            for (_, taken, taker) in offers {
                if !changed[taken] && self.parent[taker] as usize == taker {
                    self.unite([taken as u32, taker as u32]);
                    changed[taker] = true;
                }
                // Even if it has to wait a round, it takes no worse offer.
                changed[taken] = true;
            }
        }
    }
}

/// The air of one cell.
pub(super) struct Region {
    pub bounds: Bounds,
    pub heart: Vec3,
    /// A point of each of its pieces, and the piece's volume.
    pub samples: Vec<(Vec3, f32)>,
    pub volume: f32,
    /// The placed cell that it is.
    pub zone: Option<u32>,
    /// The same for tiles of one space.
    pub space: usize,
    /// Whether it is one of several such.
    pub tile: bool,
}

/// Each piece's region, none for the insides of solids, and the regions. `sides` has the pieces that each gate divides.
pub(super) fn merge(
    air: &Air,
    sides: &[(&Gate, [u32; 2])],
    level: &Level,
    bvh: &Bvh,
    extent: Bounds,
) -> (Vec<Option<u32>>, Vec<Region>) {
    let pieces: Vec<_> = air.pieces().collect();
    let mut joints: Vec<([u32; 2], &Joint)> = air.joints().collect();
    joints.sort_by_key(|(_, joint)| std::cmp::Reverse((joint.saddle, joint.area.to_bits())));
    let mut apart = Sets {
        parent: (0..pieces.len() as u32).collect(),
        volume: pieces.iter().map(|(_, piece)| piece.volume).collect(),
        peak: pieces.iter().map(|(_, piece)| piece.peak).collect(),
        zone: pieces.iter().map(|(_, piece)| piece.zone).collect(),
    };
    let mut firsts = FxHashMap::default();
    for (number, zone) in (0..).zip(&pieces).filter_map(|(number, (_, piece))| Some((number, piece.zone?))) {
        apart.unite([*firsts.entry(zone).or_insert(number), number]);
    }

    // The watershed, continued between blocks: basins with no lower saddle between them are one.
    let mut spaces = apart.clone();
    for &(pair, joint) in &joints {
        let [a, b] = spaces.roots(pair);
        if joint.saddle >= spaces.peak[a].min(spaces.peak[b]) && spaces.zone[a] == spaces.zone[b] {
            spaces.unite(pair);
        }
    }
    let gate_weight = |gate: &Gate| match gate.kind {
        Kind::Placed(_) => f32::NEG_INFINITY,
        Kind::Door => gate.area / DOOR_SHARE,
        Kind::Mouth | Kind::Arch => gate.area / MOUTH_SHARE,
    };
    let contacts = joints.iter().map(|&(pair, joint)| (pair, joint.area / OPEN_SHARE));
    spaces.absorb(contacts.chain(sides.iter().map(|&(gate, pair)| (pair, gate_weight(gate)))).collect(), LEAST_ROOM);

    let mut contacts: Vec<_> = joints.iter().map(|&(pair, joint)| (pair, joint.area / SLICE_SHARE)).collect();
    let mut bodies = spaces.clone();
    (contacts.iter().map(|contact| contact.0).chain(sides.iter().map(|side| side.1)))
        .for_each(|pair| bodies.unite(pair));
    let space_of: Vec<usize> = (0..pieces.len() as u32).map(|piece| spaces.root(piece)).collect();
    let whole = gather(air, &space_of, &spaces.zone, &space_of);

    // Bodies of air that have nowhere to stand are the insides of walls, slabs and props.
    let outer = space_of.iter().copied().max_by(|&a, &b| {
        let span = |space: usize| whole[&space].bounds.size().element_sum();
        span(a).total_cmp(&span(b))
    });
    let mut habitable = vec![false; pieces.len()];
    for (&space, region) in &whole {
        habitable[bodies.root(space as u32)] |= solids::has_standing_room(region.heart, region.bounds, bvh);
    }
    let in_rooms: Vec<Vec3> = sides.iter().map(|(gate, _)| gate.fan.centre).collect();
    if solids::is_well_wound(&in_rooms, level, bvh) {
        let mut hearts: FxHashMap<usize, (Vec<Vec3>, usize)> = FxHashMap::default();
        for (number, (_, piece)) in (0..).zip(&pieces).filter(|(_, (_, piece))| piece.peak > 0) {
            hearts.entry(bodies.root(number)).or_default().0.push(piece.heart);
        }
        sides.iter().for_each(|(_, [piece, _])| hearts.entry(bodies.root(*piece)).or_default().1 += 1);
        let outer = outer.map(|space| bodies.root(space as u32));
        for (body, (points, gates)) in hearts {
            let minor = Some(body) != outer && 2 * gates < sides.len();
            habitable[body] &= !(minor && solids::is_rock(&points, level, bvh));
        }
    }
    for (&space, region) in &whole {
        habitable[bodies.root(space as u32)] |= Some(space) == outer || region.zone.is_some();
    }
    let enclosed = (pieces.iter().zip(&space_of)).filter(|(_, space)| Some(**space) != outer).map(|(p, _)| p.1.volume);
    let void = outer.filter(|_| enclosed.sum::<f32>() > FILLED * extent.size().element_product().max(1.0));
    let is_tiled = |space: usize| {
        let size = whole[&space].bounds.size().min(extent.size());
        size.max_element() > LONGEST_CELL && Some(space) != void && whole[&space].zone.is_none()
    };
    let mut tiles = apart;
    contacts.retain(|&([a, b], _)| space_of[a as usize] == space_of[b as usize]);
    contacts.retain(|&(pair, _)| {
        let [a, b] = pair.map(|piece| tile_of(pieces[piece as usize].0));
        let seam = a != b && is_tiled(space_of[pair[0] as usize]);
        if !seam {
            tiles.unite(pair);
        }
        seam
    });
    // A door whose two sides meet only the long way round, through another tile, still divides this one.
    let within = sides.iter().filter(|(_, [a, b])| space_of[*a as usize] == space_of[*b as usize]);
    contacts.extend(within.map(|&(gate, pair)| (pair, gate_weight(gate))));
    tiles.absorb(contacts, LEAST_TILE);

    let tile_of: Vec<usize> = (0..pieces.len() as u32).map(|piece| tiles.root(piece)).collect();
    let mut regions: Vec<_> = gather(air, &tile_of, &spaces.zone, &space_of).into_iter().collect();
    regions.retain(|&(tile, _)| habitable[bodies.root(tile as u32)]);
    regions.iter_mut().for_each(|(_, region)| region.tile = is_tiled(region.space));
    // Reading order on a plan, storey by storey.
    regions.sort_by_key(|(tile, region)| {
        let corner = region.bounds.min.round().as_ivec3();
        (corner.y, corner.z, corner.x, *tile)
    });
    let numbers: FxHashMap<usize, u32> = regions.iter().map(|&(tile, _)| tile).zip(0..).collect();
    (tile_of.iter().map(|tile| numbers.get(tile).copied()).collect(), regions.into_iter().map(|(_, r)| r).collect())
}

fn tile_of(key: Key) -> (u32, IVec3) {
    (key.scale.max(TILE_SCALE), key.place >> TILE_SCALE.saturating_sub(key.scale))
}

/// The region of each set of pieces.
fn gather(air: &Air, set_of: &[usize], zones: &[Option<u32>], space_of: &[usize]) -> FxHashMap<usize, Region> {
    let mut regions: FxHashMap<usize, Region> = FxHashMap::default();
    for ((_, piece), &set) in air.pieces().zip(set_of) {
        let space = space_of[set];
        let empty = Region {
            bounds: Bounds::EMPTY,
            heart: piece.heart,
            samples: Vec::new(),
            volume: 0.0,
            zone: zones[space],
            space,
            tile: false,
        };
        let region = regions.entry(set).or_insert(empty);
        region.bounds = region.bounds.union(piece.bounds);
        region.volume += piece.volume;
        region.samples.push((piece.heart, piece.volume));
    }
    let mut best = vec![(0, f32::MIN); set_of.len()];
    for ((_, piece), &set) in air.pieces().zip(set_of) {
        let Some(region) = regions.get_mut(&set) else { continue };
        let merit = (piece.peak, -piece.heart.distance(region.bounds.centre()));
        if merit > best[set] {
            (best[set], region.heart) = (merit, piece.heart);
        }
    }
    regions
}
