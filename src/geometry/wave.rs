//! Casts many rays at once. One ray alone spends most of its time on branches that can't be predicted, and on waiting
//! for each node. So here some dozens take each step together, in short loops that have no such branch.

use std::hint::{cold_path, select_unpredictable};

use bytemuck::Zeroable;
use fearless_simd::{Simd, dispatch, mask32x8, prelude::*, u32x8};
use glam::Vec3;

use super::bvh::{LEAF, NO_TRIANGLE, child_bits};
use super::meet::{Slabs, least};
use super::{Bvh, Contact};
use crate::memory::prefetch_item;

/// Rays under way at once. More would crowd the nodes out of the first-level cache.
const SEATS: usize = 64;
/// A ray visits next the nearest of this many children at the top of its stack: one vector of them.
const WINDOW: usize = 8;
/// The entries of a stack, which make a seat five cache lines long. The lowest [`WINDOW`] are padding. A ray that
/// needs more, which is rare, is cast on its own.
const DEPTH: usize = 52;

/// How many seats ahead a node is asked for. A column has room for that many past its last.
const AHEAD: usize = 6;

/// A ray for a [`Wave`], and then its result.
#[derive(Clone, Copy, Debug, Zeroable)]
#[repr(C)]
pub struct Cast {
    /// Where it starts.
    pub origin: Vec3,
    /// How far it may go, in metres, and then how far it went.
    pub reach: f32,
    /// A unit vector.
    pub direction: Vec3,
    triangle: u32,
}

impl Cast {
    /// With the arguments of [`Bvh::cast`].
    #[inline(always)]
    pub fn new(origin: Vec3, direction: Vec3, reach: f32) -> Self {
        Self { origin, reach, direction, triangle: NO_TRIANGLE }
    }

    /// From one point to another.
    #[inline(always)]
    pub fn between(from: Vec3, to: Vec3) -> Self {
        let (direction, reach) = (to - from).normalize_and_length();
        Self::new(from, direction, reach)
    }

    /// What it met.
    #[inline(always)]
    pub fn contact(&self) -> Option<Contact> {
        (self.triangle != NO_TRIANGLE).then_some(Contact { distance: self.reach, triangle: self.triangle })
    }
}

/// A ray that is under way.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
struct Seat {
    /// Its triangle is a place among the packets' lanes, until it is done.
    cast: Cast,
    slabs: Slabs,
    home: *mut Cast,
    /// From [`WINDOW`] to [`DEPTH`], while it is under way.
    height: usize,
    /// The children that wait, each in the low bits of the distance at which the ray enters it. Positive floats sort
    /// as integers do, and the bits that are lost only make a child seem nearer.
    stack: [u32; DEPTH],
}

/// A number for each of some seats, with room to write a whole vector after the last.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(32))]
struct Column([u32; SEATS + 8]);

impl Column {
    #[inline(always)]
    fn eight(&mut self, at: usize) -> &mut [u32; 8] {
        self.0[at.min(SEATS)..].first_chunk_mut().expect("there is room after the last seat")
    }
}

/// Some seats, by their offsets in bytes, each with the index of the node or packet that it visits next.
#[derive(Clone, Copy, Zeroable)]
struct List {
    seats: Column,
    visits: Column,
    count: usize,
}

impl List {
    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = (u32, usize)> {
        (0..self.count.min(SEATS)).map(|at| (self.seats.0[at], self.visits.0[at] as usize))
    }

    #[inline(always)]
    fn extend<S: Simd>(&mut self, simd: S, seats: u32x8<S>, visits: u32x8<S>, wanted: mask32x8<S>) {
        *self.seats.eight(self.count) = simd.compress_u32x8(seats, wanted).to_array();
        *self.visits.eight(self.count) = simd.compress_u32x8(visits, wanted).to_array();
        self.count += wanted.to_bitmask().count_ones() as usize;
    }
}

#[derive(Clone, Copy, Zeroable)]
struct Seats([Seat; SEATS]);

impl Seats {
    #[inline(always)]
    fn at(&mut self, offset: u32) -> &mut Seat {
        // SAFETY: the lists hold only the offsets that `Wave::run` starts with, each of which is a seat's.
        unsafe { &mut *self.0.as_mut_ptr().byte_add(offset as usize) }
    }
}

/// The working memory for casting many rays at once. It is 22 kB, and is meant to be used again.
#[derive(Zeroable)]
pub struct Wave {
    seats: Seats,
    at_nodes: List,
    at_packets: List,
    free: List,
    /// The seats that have made a visit, each with the entry that it took from its stack, and its reach.
    taken: [Column; 3],
}

impl Default for Wave {
    fn default() -> Self {
        let mut wave = Self::zeroed();
        wave.seats.0.iter_mut().for_each(|seat| seat.stack[..WINDOW].fill(u32::MAX));
        wave
    }
}

impl Wave {
    /// Does what [`Bvh::cast`] does for each ray, three times as fast if there are some hundreds. A ray's result
    /// doesn't depend on the others.
    pub fn cast<'a>(&mut self, bvh: &Bvh, casts: impl IntoIterator<Item = &'a mut Cast>) {
        dispatch!(bvh.simd, simd => self.run(simd, bvh, casts.into_iter()));
    }

    #[inline(always)]
    fn run<'a, S: Simd>(&mut self, simd: S, bvh: &Bvh, mut casts: impl Iterator<Item = &'a mut Cast>) {
        let child_bits = child_bits(bvh.nodes.len().max(bvh.packets.len()));
        (self.at_nodes.count, self.at_packets.count) = (0, 0);
        for (seat, cast) in (0..SEATS).zip(&mut casts) {
            self.start((seat * size_of::<Seat>()) as u32, cast);
        }
        while self.at_nodes.count + self.at_packets.count > 0 {
            self.open_nodes(simd, bvh, child_bits);
            self.meet_packets(simd, bvh);
            let count = self.take_nearest(simd, child_bits);
            self.sort_out(simd, count, child_bits);
            for at in 0..self.free.count.min(SEATS) {
                let offset = self.free.seats.0[at];
                let seat = self.seats.at(offset);
                // SAFETY: `start` took this from a `&'a mut Cast`, in this call, and it is used just once.
                let home = unsafe { &mut *seat.home };
                (home.reach, home.triangle) = (seat.cast.reach, bvh.triangle_at(seat.cast.triangle));
                if let Some(cast) = casts.next() {
                    self.start(offset, cast);
                }
            }
        }
    }

    /// Seats a ray, and sends it to the root.
    #[inline(always)]
    fn start(&mut self, offset: u32, cast: &mut Cast) {
        let seat = self.seats.at(offset);
        seat.cast = *cast;
        // With no sign bit, a reach is less than the padding.
        (seat.cast.reach, seat.cast.triangle) = (cast.reach.max(0.0).abs(), NO_TRIANGLE);
        (seat.slabs, seat.height) = (Slabs::new(cast.origin, cast.direction), WINDOW);
        seat.home = cast;
        let List { seats, visits, count } = &mut self.at_nodes;
        (seats.0[*count], visits.0[*count]) = (offset, 0);
        *count += 1;
    }

    /// Pushes the children that each ray enters. Meanwhile it asks for later nodes, and for the packets of the next step.
    #[inline(always)]
    fn open_nodes<S: Simd>(&mut self, simd: S, bvh: &Bvh, child_bits: u32) {
        let (nodes, distance_bits) = (&bvh.nodes[..], !child_bits & u32::MAX >> 1);
        let packets = &self.at_packets.visits.0[..self.at_packets.count.min(SEATS)];
        for (at, (offset, index)) in self.at_nodes.iter().enumerate() {
            prefetch_item(nodes, self.at_nodes.visits.0[at + AHEAD]);
            packets.get(at).into_iter().for_each(|&packet| prefetch_item(&bvh.packets, packet));
            let (seat, node) = (self.seats.at(offset), &nodes[index]);
            let height = seat.height;
            if height > DEPTH - 8 {
                seat.finish_alone(bvh);
                continue;
            }
            let (distances, entered) = node.enter(simd, &seat.slabs, seat.cast.reach);
            let entries = distances.bitcast::<u32x8<S>>() & distance_bits | u32x8::load_array_ref(simd, &node.children);
            seat.stack[height..height + 8].copy_from_slice(&simd.compress_u32x8(entries, entered).to_array());
            seat.height = height + entered.to_bitmask().count_ones() as usize;
        }
    }

    /// Shortens each ray to the nearest triangle of its packet.
    #[inline(always)]
    fn meet_packets<S: Simd>(&mut self, simd: S, bvh: &Bvh) {
        let packets = &bvh.packets[..];
        for (offset, index) in self.at_packets.iter() {
            let cast = &mut self.seats.at(offset).cast;
            let ((distance, lane), reach) =
                (packets[index].meet(simd, cast.origin, cast.direction), cast.reach.to_bits());
            cast.triangle = select_unpredictable(distance < reach, index as u32 * 8 + lane, cast.triangle);
            cast.reach = f32::from_bits(distance.min(reach));
        }
    }

    /// Takes an entry off the stack of each ray that is under way, and returns how many those are.
    #[inline(always)]
    fn take_nearest<S: Simd>(&mut self, simd: S, child_bits: u32) -> usize {
        let ([seats, entries, reaches], first) = (&mut self.taken, self.at_nodes.count.min(SEATS));
        let count = (first + self.at_packets.count).min(SEATS);
        seats.0 = self.at_nodes.seats.0;
        for at in (0..count - first).step_by(8) {
            *seats.eight(first + at) = *self.at_packets.seats.eight(at);
        }
        for at in 0..count {
            let seat = self.seats.at(seats.0[at]);
            let height = seat.height;
            // SAFETY: the height starts at WINDOW, `open_nodes` keeps it to DEPTH, and a ray that takes padding is done.
            let window: &mut [u32; WINDOW] = unsafe { &mut *seat.stack.as_mut_ptr().add(height - WINDOW).cast() };
            let waiting = u32x8::load_array_ref(simd, window);
            let nearest = least(waiting);
            *window = waiting.simd_eq(nearest).select(u32x8::splat(simd, window[WINDOW - 1]), waiting).to_array();
            (seat.height, entries.0[at], reaches.0[at]) = (height - 1, nearest[0], seat.cast.reach.to_bits());
            if height > 2 * WINDOW {
                cold_path();
                // The whole window is out of reach, but there are more under it. The visit will find nothing.
                if entries.0[at] > reaches.0[at] | child_bits {
                    (seat.height, reaches.0[at]) = (height - WINDOW, entries.0[at]);
                }
            }
        }
        count
    }

    /// Sends each ray to the node or packet that it took, or frees its seat if that is out of reach.
    #[inline(always)]
    fn sort_out<S: Simd>(&mut self, simd: S, count: usize, child_bits: u32) {
        (self.at_nodes.count, self.at_packets.count, self.free.count) = (0, 0, 0);
        for at in (0..count).step_by(8) {
            let seats = u32x8::load_array_ref(simd, self.taken[0].eight(at));
            let entries = u32x8::load_array_ref(simd, self.taken[1].eight(at));
            let within = entries.simd_le(u32x8::load_array_ref(simd, self.taken[2].eight(at)) | child_bits);
            let used = u32x8::load_array_ref(simd, &[0, 1, 2, 3, 4, 5, 6, 7]).simd_lt((count - at) as u32);
            let (is_packet, indices) = ((entries & LEAF).simd_eq(LEAF), (entries & child_bits) >> 1);
            self.at_nodes.extend(simd, seats, indices, used & within & !is_packet);
            self.at_packets.extend(simd, seats, indices, used & within & is_packet);
            self.free.extend(simd, seats, indices, used & !within);
        }
    }
}

impl Seat {
    #[cold]
    #[inline(never)]
    fn finish_alone(&mut self, bvh: &Bvh) {
        let Cast { origin, direction, reach, .. } = self.cast;
        if let Some(nearer) = bvh.nearest_place(origin, direction, reach) {
            (self.cast.reach, self.cast.triangle) = nearer;
        }
        self.height = WINDOW;
    }
}
