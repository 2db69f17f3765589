//! Polygons in space: their normals, triangles and outlines.

use earcut::Earcut;
use glam::{DVec2, DVec3};

/// A polygon's normal, scaled to its area.
pub(super) fn area_vector(corners: &[DVec3]) -> DVec3 {
    corners.windows(2).map(|edge| 0.5 * (edge[0] - corners[0]).cross(edge[1] - corners[0])).sum()
}

/// Cuts a polygon, which may be concave or a little bent, into triples of indices into `corners`.
pub(super) fn triangulate(corners: &[DVec3], mut emit: impl FnMut([usize; 3])) {
    let (count, normal) = (corners.len(), area_vector(corners));
    // A fan from the first corner is right whenever none of its triangles folds back over the others.
    let fan = (2..count).map(|last| [0, last - 1, last]);
    let folds = |triangle: [usize; 3]| area_vector(&triangle.map(|corner| corners[corner])).dot(normal) < 0.0;
    match normal.try_normalize() {
        Some(normal) if fan.clone().any(folds) => {
            let (across, along) = normal.any_orthonormal_pair();
            let flat = corners.iter().map(|&corner| [across, along].map(|axis| axis.dot(corner - corners[0])));
            let mut indices: Vec<usize> = Vec::new();
            Earcut::new().earcut(flat, &[], &mut indices);
            indices.as_chunks().0.iter().copied().for_each(emit);
        }
        _ => fan.for_each(&mut emit),
    }
}

/// The convex outline of a flat or slab-shaped mesh, halfway through its thickness. `None` if it has no area.
pub(super) fn outline(triangles: &[[DVec3; 3]]) -> Option<Vec<DVec3>> {
    let areas = triangles.iter().map(|triangle| area_vector(triangle));
    let normal = areas.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?.try_normalize()?;
    let points = triangles.as_flattened();
    let heights = points.iter().map(|&point| normal.dot(point - points[0]));
    let middle = (heights.clone().fold(0.0, f64::min) + heights.fold(0.0, f64::max)) / 2.0;

    let (across, along) = normal.any_orthonormal_pair();
    // Snapped to a grid of this many steps a unit, so that the two faces of a slab give the same corners.
    const GRID: f64 = 1e5;
    let flatten =
        |&point: &DVec3| (DVec2::new(across.dot(point - points[0]), along.dot(point - points[0])) * GRID).round();
    let mut flat: Vec<DVec2> = points.iter().map(flatten).collect();
    flat.sort_by(|a, b| a.x.partial_cmp(&b.x).unwrap_or(std::cmp::Ordering::Equal).then(a.y.total_cmp(&b.y)));
    let hull = [half_hull(flat.iter()), half_hull(flat.iter().rev())].concat();
    let lift = |point: &DVec2| points[0] + (across * point.x + along * point.y) / GRID + normal * middle;
    (hull.len() >= 3).then(|| hull.iter().map(lift).collect())
}

/// One side of Andrew's monotone chain, without its last point.
fn half_hull<'a>(sorted: impl Iterator<Item = &'a DVec2>) -> Vec<DVec2> {
    let mut chain: Vec<DVec2> = Vec::new();
    for &point in sorted {
        while matches!(chain[..], [.., a, b] if (b - a).perp_dot(point - a) <= 0.0) {
            chain.pop();
        }
        chain.push(point);
    }
    chain.pop();
    chain
}
