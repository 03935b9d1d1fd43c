//! The histograms of a tree's leaves, kept so that children can be found by subtraction.

use super::storage::Histogram;
use crate::tree::Priority;

#[derive(Default)]
pub struct HistogramPool {
    /// For each leaf, its histogram, and its priority if it has a split.
    leaves: Vec<Option<(Option<Priority>, Histogram)>>,
    /// Histograms to reuse. The last was used most recently, so it is the likeliest in cache.
    spare: Vec<Histogram>,
    /// The size of the leaves' and the spare histograms.
    bytes: usize,
    max_bytes: usize,
}

impl HistogramPool {
    pub fn start_tree(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
        (0..self.leaves.len()).for_each(|leaf| self.release(leaf));
        self.leaves.clear();
    }

    /// A histogram to fill. It reuses memory if it is to hold sums.
    pub fn blank(&mut self, holds_sums: bool) -> Histogram {
        let histogram = self.spare.pop_if(|_| holds_sums).unwrap_or_default();
        self.bytes -= histogram.bytes();
        histogram
    }

    /// Past the size limit, the leaves least likely to be split lose their sums. Their children's
    /// histograms are then both built from rows, with the same result.
    pub fn store(&mut self, leaf: usize, priority: Option<Priority>, histogram: Histogram) {
        self.leaves
            .resize_with(self.leaves.len().max(leaf + 1), || None);
        self.bytes += histogram.bytes();
        self.leaves[leaf] = Some((priority, histogram));
        while self.bytes > self.max_bytes && !self.spare.is_empty() {
            self.blank(true);
        }
        while self.bytes > self.max_bytes
            && let with_sums = self
                .leaves
                .iter_mut()
                .flatten()
                .filter(|leaf| leaf.1.has_sums())
            && let Some((_, worst)) = with_sums.max_by_key(|leaf| (leaf.0.is_none(), leaf.0))
        {
            self.bytes -= worst.bytes();
            *worst = worst.without_sums();
        }
    }

    pub fn take(&mut self, leaf: usize) -> Option<Histogram> {
        let (_, histogram) = self.leaves.get_mut(leaf)?.take()?;
        self.bytes -= histogram.bytes();
        Some(histogram)
    }

    pub fn release(&mut self, leaf: usize) {
        if let Some(histogram) = self.take(leaf).filter(Histogram::has_sums) {
            self.bytes += histogram.bytes();
            self.spare.push(histogram);
        }
    }
}
