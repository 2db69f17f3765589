//! Traces links again within a budget, loudest and stalest first, so that their sampling errors average out.

use super::{Cache, Field};
use crate::trace::{Hit, Ray};

/// Whose turn it is.
#[derive(Default)]
pub struct Refresh {
    /// By region: its loudness, summed over the updates since it was last traced.
    due: Vec<f32>,
    /// Counts the batches, and by region the one in which it was last traced.
    batches: u32,
    traced_in: Vec<Option<u32>>,
    /// What is left of the region that is being traced.
    queue: Vec<u32>,
    /// The nodes whose rays are in the batch.
    sent: Vec<u32>,
}

impl Refresh {
    /// Adds about `budget` rays to a batch.
    pub fn send(&mut self, cache: &mut Cache, field: &Field, budget: usize, rays: &mut Vec<Ray>) {
        self.due.resize(cache.regions.len(), 0.0);
        self.traced_in.resize(cache.regions.len(), None);
        self.batches = self.batches.wrapping_add(1);
        for (due, loudness) in self.due.iter_mut().zip(field.region_levels()) {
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
            let next = self.due.iter().enumerate().filter(|(_, due)| **due > 0.0).max_by(|a, b| a.1.total_cmp(b.1));
            let Some((region, _)) = next else { break };
            (self.due[region], self.traced_in[region]) = (0.0, Some(self.batches));
            self.queue.clone_from(&cache.regions[region].nodes);
        }
    }

    /// Batches since a region was last traced again, if it ever was.
    pub(super) fn age(&self, region: u32) -> Option<u32> {
        Some(self.batches.wrapping_sub((*self.traced_in.get(region as usize)?)?))
    }

    /// Reduces the hits of those rays to links.
    pub fn receive(&self, cache: &mut Cache, hits: &[Hit]) {
        self.sent.iter().fold(hits, |hits, &node| cache.store(node, hits));
    }
}
