//! Sound that bends over walls and roofs. Indoors the reverberation drowns it, but in open air it may be all there is.

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::paths::{Space, knife_edge};
use crate::units::{BAND_CENTRES, Energy, SOUND_SPEED};

/// Metres across the smallest square, and the most squares along the level.
const FINEST: f32 = 1.0;
const MOST_SQUARES: f32 = 512.0;
/// The most heights that are read for one pair.
const MOST_STEPS: f32 = 128.0;
/// Metres. Two bends that are closer are round one obstacle, and take one loss.
const ONE_OBSTACLE: f32 = 2.0;

/// The height of the highest surface over each square of the level.
#[derive(Default)]
pub struct Skyline {
    corner: Vec2,
    per_metre: f32,
    columns: usize,
    rows: usize,
    heights: Vec<f32>,
}

/// A taut string over the top.
pub struct Bent {
    /// The share of energy that the edges leave.
    pub kept: Energy,
    pub length: f32,
    /// The edge that is nearest to the listener.
    pub last: Vec3,
}

impl Skyline {
    pub fn new(space: Space) -> Self {
        let (bvh, bounds) = (&space.walls.bvh, space.walls.bvh.bounds());
        if space.level.triangles.is_empty() || !space.cells.cells.iter().any(|cell| cell.outdoors) {
            return Self::default();
        }
        let size = (bounds.size().xz().max_element() / MOST_SQUARES).max(FINEST);
        let [columns, rows] = (bounds.size().xz() / size).to_array().map(|squares| squares as usize + 1);
        let middle = |index: usize| {
            let at = bounds.min.xz() + (Vec2::new((index % columns) as f32, (index / columns) as f32) + 0.5) * size;
            let top = Vec3::new(at.x, bounds.max.y + 1.0, at.y);
            bvh.cast(top, Vec3::NEG_Y, f32::MAX).map_or(f32::MIN, |contact| top.y - contact.distance)
        };
        let heights = (0..columns * rows).into_par_iter().map(middle).collect();
        let mut skyline = Self { corner: bounds.min.xz(), per_metre: size.recip(), columns, rows, heights };
        // A thin wall stands between the squares' middles.
        for [from, to] in space.level.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]) {
            let steps = (from.xz().distance(to.xz()) * 2.0 / size) as u32 + 1;
            for point in (0..steps).map(|step| from.lerp(to, step as f32 / steps as f32)) {
                if let Some(index) = skyline.index((point.xz() - skyline.corner) * skyline.per_metre) {
                    skyline.heights[index] = skyline.heights[index].max(point.y);
                }
            }
        }
        skyline
    }

    #[inline(always)]
    fn index(&self, square: Vec2) -> Option<usize> {
        let (column, row) = (square.x as i32 as usize, square.y as i32 as usize);
        (column < self.columns && row < self.rows).then(|| row * self.columns + column)
    }

    /// The way over whatever stands between two points, in the upright plane through them.
    #[inline(always)]
    pub fn over(&self, source: Vec3, listener: Vec3) -> Option<Bent> {
        let (start, way) = ((source.xz() - self.corner) * self.per_metre, (listener - source).xz() * self.per_metre);
        let steps = (way.length() * 1.5).clamp(2.0, MOST_STEPS) as u32;
        // From each end, the point that rises most steeply above the straight line: its rise, and its share of the way.
        let (mut first, mut last, each) = ((0.0, 0.5), (0.0, 0.5), (steps as f32).recip());
        for share in (1..steps).map(|step| step as f32 * each) {
            let height = self.index(start + way * share).map_or(f32::MIN, |index| self.heights[index]);
            let rise = height - (source.y + (listener.y - source.y) * share);
            if rise * first.1 > first.0 * share {
                first = (rise, share);
            }
            if rise * (1.0 - last.1) > last.0 * (1.0 - share) {
                last = (rise, share);
            }
        }
        if first.0 == 0.0 {
            return None;
        }
        let [first, last] = [first, last].map(|(rise, share)| source.lerp(listener, share) + Vec3::Y * rise);
        let length = source.distance(first) + first.distance(last) + last.distance(listener);
        let detour = |[a, b, c]: [Vec3; 3]| a.distance(b) + b.distance(c) - a.distance(c);
        let kept = match first.distance(last) < ONE_OBSTACLE {
            true => past_edge(length - source.distance(listener)),
            false => past_edge(detour([source, first, last])) * past_edge(detour([first, last, listener])),
        };
        Some(Bent { kept, length, last })
    }
}

/// What an edge leaves of a way that it makes some metres longer.
#[inline(always)]
fn past_edge(detour: f32) -> Energy {
    Energy::from_fn(|band| knife_edge(2.0 * (detour.max(0.0) * BAND_CENTRES[band] / SOUND_SPEED).sqrt()).powi(2))
}
