//! The leaves that could be split next, best first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::builder::RESERVED_LEAVES;
use super::config::TreeConfig;
use super::split::Split;
use crate::params::GrowPolicy;

/// A leaf's place in the queue. The least is split first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority {
    pub(super) gains_nothing: bool,
    /// Zero unless the tree grows level by level.
    level: usize,
    gain: Reverse<u64>,
    feature: u32,
    leaf: usize,
}

impl Priority {
    pub fn new(config: &TreeConfig, leaf: usize, depth: usize, split: &Split) -> Self {
        Priority {
            level: depth * usize::from(config.params.grow_policy == GrowPolicy::Depthwise),
            ..Priority::by_gain(leaf, split)
        }
    }

    pub(super) fn by_gain(leaf: usize, split: &Split) -> Self {
        Priority {
            gains_nothing: split.gain <= 0.0,
            level: 0,
            // The bits of positive doubles order as they do.
            gain: Reverse(split.gain.to_bits()),
            feature: split.feature,
            leaf,
        }
    }

    pub(super) fn gain(self) -> f64 {
        f64::from_bits(self.gain.0)
    }

    pub(super) fn leaf(self) -> usize {
        self.leaf
    }
}

#[derive(Default)]
pub struct SplitQueue {
    order: BTreeSet<Priority>,
    by_leaf: Vec<Option<(Priority, Split)>>,
}

impl SplitQueue {
    pub fn insert(&mut self, priority: Priority, split: Split) {
        if self.by_leaf.len() <= priority.leaf {
            let len = (priority.leaf + 1).max(RESERVED_LEAVES / 2);
            self.by_leaf.resize_with(len, || None);
        }
        self.order.insert(priority);
        self.by_leaf[priority.leaf] = Some((priority, split));
    }

    pub fn get(&self, leaf: usize) -> Option<&Split> {
        Some(&self.by_leaf.get(leaf)?.as_ref()?.1)
    }

    pub fn remove(&mut self, leaf: usize) -> Option<Split> {
        let (priority, split) = self.by_leaf.get_mut(leaf)?.take()?;
        self.order.remove(&priority);
        Some(split)
    }

    /// Removes up to `most` of the best leaves. All are of one level, and all their splits gain.
    pub fn take_best(&mut self, most: usize) -> Vec<(usize, Split)> {
        let (mut taken, mut level) = (Vec::with_capacity(most), None);
        while taken.len() < most
            && let Some(&best) = self.order.first().filter(|best| !best.gains_nothing)
            && best.level == *level.get_or_insert(best.level)
            && let Some(split) = self.remove(best.leaf)
        {
            taken.push((best.leaf, split));
        }
        taken
    }

    /// Removes the worst leaf, if there are more than `count`.
    pub fn remove_beyond(&mut self, count: usize) -> Option<usize> {
        let leaf = self.order.last().filter(|_| self.order.len() > count)?.leaf;
        self.remove(leaf).map(|_| leaf)
    }
}
