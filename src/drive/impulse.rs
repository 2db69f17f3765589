//! Measures what the live renderer makes of a unit impulse.

use std::sync::Arc;

use rayon::prelude::*;

use crate::render::{self, Play, RenderError, Settings};
use crate::snapshot::{Heard, Snapshot};
use crate::sound::Clip;

/// For each of `sources` on its own, `frames` interleaved frames from the moment of emission, without the limiter.
pub fn impulse_responses(
    sources: &[Heard],
    orientation: glam::Quat,
    settings: &Settings,
    frames: usize,
) -> Result<Vec<Vec<f32>>, RenderError> {
    let (impulse, settings) =
        (Arc::new(Clip::new(vec![1.0])), Settings { limiter: false, max_voices: 1, ..settings.clone() });
    let response = |heard: &Heard| {
        let (mut mixer, mut renderer) = render::new(&settings);
        mixer.play(heard.source, impulse.clone(), Play::default())?;
        mixer.publish(&Snapshot { orientation, sources: vec![heard.clone()], ..Snapshot::default() })?;
        let mut samples = vec![0.0; frames * renderer.channels()];
        renderer.process(&mut samples);
        Ok(samples)
    };
    // The first builds the shared filters on the pool, which mustn't be waited for from inside it.
    let first = sources.first().map(response);
    first.into_par_iter().chain(sources.par_iter().skip(1).map(response)).collect()
}
