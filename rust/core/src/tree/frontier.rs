//! The leaves that could be split next, and their histograms.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::split::Split;
use crate::backend::Histogram;
use crate::params::{GrowPolicy, Params};

/// What histograms may take when `histogram_pool_size` sets no limit.
const DEFAULT_POOL_MEGABYTES: f64 = 1024.0;

pub fn pool_megabytes(params: &Params) -> f64 {
    match params.histogram_pool_size {
        size if size > 0.0 => size,
        _ => DEFAULT_POOL_MEGABYTES,
    }
}

/// The least is split first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_useless: bool,
    /// Zero unless the tree grows level by level.
    level: usize,
    gain: Reverse<u64>,
    feature: u32,
    leaf: usize,
}

struct Candidate {
    rank: Rank,
    split: Split,
    /// Without sums if the pool had no room for them.
    histogram: Histogram,
}

#[derive(Default)]
pub struct Frontier {
    by_levels: bool,
    order: BTreeSet<Rank>,
    candidates: Vec<Option<Candidate>>,
    /// Histograms to reuse. The last was used most recently, so it is the likeliest in cache.
    spare: Vec<Histogram>,
    /// The size of the candidates' and the spare histograms.
    bytes: usize,
    max_bytes: usize,
}

impl Frontier {
    /// Workers must agree on which leaves have sums, so their pools have no limit.
    pub fn new(params: &Params, is_worker: bool) -> Self {
        let size = if is_worker {
            f64::INFINITY
        } else {
            pool_megabytes(params)
        };
        Frontier {
            by_levels: params.grow_policy == GrowPolicy::Depthwise,
            max_bytes: (size * 1048576.0) as usize,
            ..Frontier::default()
        }
    }

    pub fn insert(&mut self, leaf: usize, depth: usize, split: Split, histogram: Histogram) {
        let rank = Rank {
            is_useless: split.gain <= 0.0,
            level: if self.by_levels { depth } else { 0 },
            // The bits of positive doubles order as they do.
            gain: Reverse(split.gain.to_bits()),
            feature: split.feature,
            leaf,
        };
        if self.candidates.len() <= leaf {
            self.candidates.resize_with(leaf + 1, || None);
        }
        self.bytes += histogram.bytes();
        self.order.insert(rank);
        self.candidates[leaf] = Some(Candidate {
            rank,
            split,
            histogram,
        });
        self.make_room();
    }

    /// The leaf to split next, if any split gains.
    pub fn best(&self) -> Option<usize> {
        self.order
            .first()
            .filter(|rank| !rank.is_useless)
            .map(|rank| rank.leaf)
    }

    pub fn remove(&mut self, leaf: usize) -> Option<(Split, Histogram)> {
        let Candidate {
            rank,
            split,
            histogram,
        } = self.candidates.get_mut(leaf)?.take()?;
        self.order.remove(&rank);
        self.bytes -= histogram.bytes();
        Some((split, histogram))
    }

    /// Forgets all but the best `count` leaves.
    pub fn truncate(&mut self, count: usize) {
        while self.order.len() > count
            && let Some(&Rank { leaf, .. }) = self.order.last()
            && let Some((_, histogram)) = self.remove(leaf)
        {
            self.recycle(histogram);
        }
    }

    /// A histogram to fill.
    pub fn blank(&mut self) -> Histogram {
        let histogram = self.spare.pop().unwrap_or_default();
        self.bytes -= histogram.bytes();
        histogram
    }

    pub fn recycle(&mut self, histogram: Histogram) {
        if histogram.has_sums() && self.bytes + histogram.bytes() <= self.max_bytes {
            self.bytes += histogram.bytes();
            self.spare.push(histogram);
        }
    }

    /// Drops spare histograms, then the sums of the leaves least likely to be split. Their
    /// children are summed from rows instead, with the same result.
    fn make_room(&mut self) {
        while self.bytes > self.max_bytes && !self.spare.is_empty() {
            self.blank();
        }
        for rank in self.order.iter().rev() {
            if self.bytes <= self.max_bytes {
                break;
            }
            let candidate = self.candidates[rank.leaf].as_mut();
            if let Some(Candidate { histogram, .. }) = candidate.filter(|c| c.histogram.has_sums())
            {
                self.bytes -= histogram.bytes();
                *histogram = histogram.outline();
            }
        }
    }
}
