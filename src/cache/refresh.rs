//! Traces links again within a budget, loudest and stalest first, so that their sampling errors average out.

use super::{Cache, Field};
use crate::trace::{Hit, Ray};

/// Whose turn it is.
#[derive(Default)]
pub struct Refresh {
    /// By region: its loudness, summed over the updates since it was last traced.
    due: Vec<f32>,
    /// What is left of the region that is being traced.
    queue: Vec<u32>,
    /// The nodes whose rays are in the batch.
    sent: Vec<u32>,
}

impl Refresh {
    /// Adds about `budget` rays to a batch.
    pub fn send(&mut self, cache: &mut Cache, field: &Field, budget: usize, rays: &mut Vec<Ray>) {
        self.due.resize(cache.regions.len(), 0.0);
        for (due, loudness) in self.due.iter_mut().zip(field.region_levels(cache)) {
            *due += loudness.sqrt();
        }
        self.sent.clear();
        let end = rays.len() + budget;
        while rays.len() < end {
            if let Some(node) = self.queue.pop() {
                cache.redraw(node, rays);
                self.sent.push(node);
                continue;
            }
            let next = self
                .due
                .iter_mut()
                .zip(&cache.regions)
                .filter(|(due, _)| **due > 0.0)
                .max_by(|a, b| a.0.total_cmp(b.0));
            let Some((due, region)) = next else { break };
            *due = 0.0;
            self.queue.clone_from(&region.nodes);
        }
    }

    /// Reduces the hits of those rays to links.
    pub fn receive(&self, cache: &mut Cache, hits: &[Hit]) {
        self.sent.iter().fold(hits, |hits, &node| cache.store(node, hits));
    }
}
