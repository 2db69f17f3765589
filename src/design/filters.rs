//! The designed portals, and which of them a path goes through.

use glam::Vec3;

use super::levels::{from_logarithm, ramp};
use super::rectangle::Rectangle;
use crate::geometry::Bounds;
use crate::units::Energy;

/// Metres beyond a portal over which its design sets in, so that nothing steps as either end goes through.
pub const SETTING_IN: f32 = 1.0;
/// Portals that a leg is tested against at once.
const LANES: usize = 8;
/// Metres across the strips that portals are sorted in, so that those of one bunch are near each other.
const STRIP: f32 = 24.0;

/// Some portals, each with the logarithm of its gain.
struct Bunch {
    portals: Vec<(Rectangle, Energy)>,
    bounds: Bounds,
    /// Each one's box, by axis and then by lane, so that a loop over the lanes compiles to vector instructions.
    min: [[f32; LANES]; 3],
    max: [[f32; LANES]; 3],
}

impl Bunch {
    fn new(portals: &[(Rectangle, Energy)]) -> Self {
        let boxes: [_; LANES] =
            std::array::from_fn(|lane| portals.get(lane).map_or(Bounds::EMPTY, |one| one.0.bounds()));
        Self {
            portals: portals.into(),
            bounds: boxes.into_iter().fold(Bounds::EMPTY, Bounds::union),
            min: [0, 1, 2].map(|axis| boxes.map(|bounds| bounds.min[axis])),
            max: [0, 1, 2].map(|axis| boxes.map(|bounds| bounds.max[axis])),
        }
    }

    /// Those whose boxes meet that of any leg.
    #[inline]
    fn near(&self, path: &[Vec3]) -> impl Iterator<Item = &(Rectangle, Energy)> {
        let mut near = [0u32; LANES];
        for leg in path.windows(2) {
            let (min, max) = (leg[0].min(leg[1]), leg[0].max(leg[1]));
            for (lane, near) in near.iter_mut().enumerate() {
                let meets = |axis: usize| (self.min[axis][lane] <= max[axis]) & (min[axis] <= self.max[axis][lane]);
                *near |= u32::from(meets(0) & meets(1) & meets(2));
            }
        }
        self.portals.iter().zip(near).filter(|&(_, near)| near != 0).map(|(portal, _)| portal)
    }
}

#[derive(Default)]
pub struct Filters(Vec<Bunch>);

impl Filters {
    /// From shapes, each with the logarithm of its gain.
    pub fn new(mut portals: Vec<(Rectangle, Energy)>) -> Self {
        portals.retain(|(_, gain)| *gain != Energy::ZERO);
        portals.sort_by_key(|(shape, _)| ((shape.centre.x / STRIP).floor() as i32, shape.centre.z as i32));
        Self(portals.chunks(LANES).map(Bunch::new).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Their gain on a path, from one end to the other.
    pub fn along(&self, path: &[Vec3]) -> Energy {
        let (bounds, ends, mut gain) =
            (Bounds::of(path.iter().copied()), [path[0], path[path.len() - 1]], Energy::ZERO);
        for bunch in self.0.iter().filter(|bunch| bunch.bounds.overlaps(bounds)) {
            for (shape, each_time) in bunch.near(path) {
                let times = shape.crossings(path);
                if times > 0.0 {
                    let [first, last] = ends.map(|end| ramp(shape.distance(end), [0.0, SETTING_IN]));
                    gain += *each_time * (times * first * last);
                }
            }
        }
        from_logarithm(gain)
    }
}
