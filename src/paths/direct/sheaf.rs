//! Wedges eight at a time, since the edge search asks the same of each of some hundreds.

use fearless_simd::{Level, dispatch};
use glam::Vec3;

use super::probe::Knot;
use super::wedge::Wedge;

/// The wedges in a sheaf.
pub const LANES: usize = 8;

/// By coordinate and then by lane, so that a loop over the lanes compiles to vector instructions.
#[derive(Clone, Copy, Default)]
pub struct Sheaf {
    /// The start, the direction and the two normals.
    vectors: [[[f32; LANES]; 3]; 4],
    lengths: [f32; LANES],
    /// A bit for each lane that holds a wedge.
    filled: u8,
}

/// The shortest way between two knots by each wedge of a sheaf.
#[derive(Default)]
pub struct Meeting {
    /// Metres along the wedge.
    pub at: [f32; LANES],
    /// Metres of the whole way.
    pub length: [f32; LANES],
}

impl Sheaf {
    /// Adds a wedge, and says whether that fills it.
    #[inline]
    pub fn push(&mut self, wedge: &Wedge) -> bool {
        let lane = self.filled.trailing_ones() as usize % LANES;
        for (rows, vector) in
            self.vectors.iter_mut().zip([wedge.start, wedge.along, wedge.normals[0], wedge.normals[1]])
        {
            (rows[0][lane], rows[1][lane], rows[2][lane]) = vector.into();
        }
        self.lengths[lane] = wedge.length;
        self.filled |= 1 << lane;
        self.filled == u8::MAX
    }

    /// Empties it.
    #[inline]
    pub fn clear(&mut self) {
        self.filled = 0;
    }

    /// Leaves a lane out from now on.
    pub fn remove(&mut self, lane: usize) {
        self.filled &= !(1 << lane);
    }

    /// Whether a lane holds a wedge.
    pub fn holds(&self, lane: usize) -> bool {
        self.filled >> lane & 1 != 0
    }

    /// The ways, and the lanes whose ways are shorter than `longest`. With `OUTLINES`, only the lanes whose wedges are
    /// on the outlines of their solids as `from` sees them.
    #[inline]
    pub fn meet<const OUTLINES: bool>(
        &self,
        [from, to]: [&Knot; 2],
        longest: f32,
    ) -> (Meeting, impl Iterator<Item = usize> + use<OUTLINES>) {
        let (mut meeting, mut short) = (Meeting::default(), 0u32);
        dispatch!(Level::new(), _ => for lane in 0..LANES {
            let wedge = self.wedge(lane);
            let at = wedge.within(wedge.apex(from.air, to.air));
            let length = wedge.point(at).distance(from.point) + wedge.point(at).distance(to.point);
            (meeting.at[lane], meeting.length[lane]) = (at, length);
            short |= u32::from((length < longest) & (!OUTLINES | wedge.is_outline(from.air))) << lane;
        });
        let rest = |lanes: &u32| Some(lanes & lanes.wrapping_sub(1));
        let lanes = std::iter::successors(Some(short & u32::from(self.filled)), rest).take_while(|&lanes| lanes != 0);
        (meeting, lanes.map(|lanes| lanes.trailing_zeros() as usize))
    }

    /// As much of a lane's wedge as is kept.
    #[inline(always)]
    fn wedge(&self, lane: usize) -> Wedge {
        let vector = |index: usize| {
            let [x, y, z] = &self.vectors[index];
            Vec3::new(x[lane], y[lane], z[lane])
        };
        let (start, along, normals, length) = (vector(0), vector(1), [vector(2), vector(3)], self.lengths[lane]);
        Wedge { start, along, length, normals, out: Vec3::ZERO, broad_face: None, on_rod: false, material: 0 }
    }
}
