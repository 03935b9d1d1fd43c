//! The best set of categories to send left: each of a few alone, or else the first few from either
//! end of an order. Bin 0, which holds rare and missing values, always goes right.
//!
//! No one order is best for several columns. The order is that of gradient over hessian in the
//! column whose categories differ most, and sets are then judged by all columns.

use super::leaf::{Place, VectorLeaf};
use crate::backend::cpu::search::category_regulariser;
use crate::tree::{Condition, EPSILON, Feature, GradientPair, Regulariser, Sums};

pub fn best_categories(leaves: &[VectorLeaf], feature: &Feature, place: Place) -> (f64, Condition) {
    let (query, settings) = (&leaves[0].query, leaves[0].settings());
    let limits = settings.categorical;
    let mut search = PrefixSearch {
        leaves,
        place,
        regulariser: category_regulariser(settings, feature),
        best: (0.0, Vec::new()),
    };
    if feature.num_bins as usize <= limits.max_one_hot_bins {
        let drawn = query.draw(feature, feature.num_bins - 1);
        for bin in drawn.map_or(1..feature.num_bins, |drawn| drawn + 1..drawn + 2) {
            search.offer(&[bin], &[true]);
        }
        return (search.best.0, Condition::Categories(search.best.1));
    }
    let all_rows = leaves
        .iter()
        .map(|leaf| leaf.query.stats.rows)
        .sum::<usize>() as f64;
    if all_rows < 2.0 * limits.min_group_rows {
        return (0.0, Condition::Categories(Vec::new()));
    }
    let (mut order, rows) = order(leaves, feature, place);
    let longest = limits.max_left.min(order.len().div_ceil(2));
    let drawn = query.draw(feature, longest as u32);
    for _ in 0..2 {
        // A prefix is scored once enough rows have joined since the last one that was.
        let (mut left, mut when_scored) = (0.0, 0.0);
        let is_scored = order[..longest].iter().zip(0..).map(|(&bin, rank)| {
            left += rows[bin as usize];
            let is_due = (left - when_scored).min(all_rows - left) >= limits.min_group_rows
                && drawn.is_none_or(|drawn| drawn == rank);
            when_scored = if is_due { left } else { when_scored };
            is_due
        });
        let is_scored = Vec::from_iter(is_scored);
        search.offer(&order[..longest], &is_scored);
        order.reverse();
    }
    (search.best.0, Condition::Categories(search.best.1))
}

/// The bins that have `cat_smooth` rows, in order, and the rows of every bin.
fn order(leaves: &[VectorLeaf], feature: &Feature, place: Place) -> (Vec<u32>, Vec<f64>) {
    let (bins, width) = (feature.num_bins as usize, leaves[0].columns.len());
    let (mut pairs, mut rows) = (vec![GradientPair::ZERO; bins * width], vec![0.0; bins]);
    let mut sums = Vec::with_capacity(width);
    for leaf in leaves {
        let histograms = Vec::from_iter(leaf.columns.iter().map(|column| column.at(place).1));
        for (bin, pairs) in pairs.chunks_mut(width).enumerate() {
            sums.clear();
            sums.extend(histograms.iter().map(|histogram| histogram.bin(bin)));
            rows[bin] += leaf.size_of(&sums).1;
            for (pair, sums) in pairs.iter_mut().zip(&sums) {
                *pair += GradientPair::new(sums.gradient(), sums.hessian());
            }
        }
    }
    let smoothing = leaves[0].settings().categorical.smoothing;
    let of = |bin: u32| &pairs[bin as usize * width..][..width];
    let is_ranked = |&bin: &u32| {
        rows[bin as usize] >= smoothing && of(bin).iter().any(|pair| pair.hessian > 0.0)
    };
    let mut order = Vec::from_iter((1..feature.num_bins).filter(is_ranked));
    let ratio = |pair: GradientPair| pair.gradient / (pair.hessian + smoothing + EPSILON);
    // What a column would gain if every category had a leaf of its own.
    let spread = |column: usize| {
        let pairs = order.iter().map(|&bin| of(bin)[column]);
        let all = pairs.clone().fold(GradientPair::ZERO, |a, b| a + b);
        pairs.map(|pair| pair.gradient * ratio(pair)).sum::<f64>() - all.gradient * ratio(all)
    };
    let spreads = (0..width).map(|column| (spread(column), column));
    let column = spreads
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0, |best| best.1);
    order.sort_by(|&a, &b| ratio(of(a)[column]).total_cmp(&ratio(of(b)[column])));
    (order, rows)
}

struct PrefixSearch<'a> {
    leaves: &'a [VectorLeaf<'a>],
    place: Place,
    regulariser: Regulariser,
    /// The best gain so far, and its bins.
    best: (f64, Vec<u32>),
}

impl PrefixSearch<'_> {
    /// Tries the prefixes of `bins` that end where `is_scored` is set.
    fn offer(&mut self, bins: &[u32], is_scored: &[bool]) {
        let mut gains = vec![0.0; bins.len()];
        for leaf in self.leaves {
            let mut left = vec![Sums::default(); leaf.columns.len()];
            for ((&bin, gain), &is_scored) in bins.iter().zip(&mut gains).zip(is_scored) {
                for (left, column) in left.iter_mut().zip(&leaf.columns) {
                    *left = *left + column.at(self.place).1.bin(bin as usize);
                }
                if is_scored {
                    *gain += leaf.gain(&self.regulariser, &left);
                }
            }
        }
        for (last, gain) in gains.into_iter().enumerate() {
            if gain > self.best.0 {
                self.best = (gain, bins[..=last].to_vec());
            }
        }
    }
}
