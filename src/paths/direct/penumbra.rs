//! The shadow of a source that has a size: the mean of the shadows of its parts.

/// Strips of the source's disc, parallel to the edge. Each one's own shadow is soft enough to hide the steps.
const STRIPS: usize = 16;

/// The mean over a disc of the energy that passes an edge from a part that is so much deeper in the shadow than the
/// middle. The rim is `blur` deeper.
#[inline]
pub fn over_disc(blur: f32, energy_at: impl Fn(f32) -> f32) -> f32 {
    if blur == 0.0 {
        return energy_at(0.0);
    }
    let (mut sum, mut area) = (0.0, 0.0);
    for strip in 0..STRIPS {
        let offset = (2 * strip + 1) as f32 / STRIPS as f32 - 1.0;
        let chord = (1.0 - offset * offset).sqrt();
        (sum, area) = (sum + chord * energy_at(blur * offset), area + chord);
    }
    sum / area
}
