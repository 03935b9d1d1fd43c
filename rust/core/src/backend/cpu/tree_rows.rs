//! The rows of one growing tree: their leaves, their gradients and their CEGB costs.

use super::histogram::{Build, LeafRows};
use super::partition::Partition;
use super::search::LeafSearch;
use crate::Result;
use crate::backend::{Costs, Gradients, SplitRule, TreeSetup};
use crate::collective::Collective;
use crate::tree::{Condition, LeafQuery, LeafSplit, LeafStats, Rules, SplitResults, Sums};

/// What the histogram and the exact method have in common.
pub struct TreeRows<'a> {
    pub partition: &'a mut Partition,
    pub gradients: Gradients<'a>,
    pub rules: &'a Rules,
    costs: Option<&'a mut Costs>,
}

impl<'a> TreeRows<'a> {
    /// Puts the bag's rows in leaf 0, and also returns their sums. With a `link`, gradients are
    /// rounded alike on all workers.
    pub fn start(
        partition: &'a mut Partition,
        setup: TreeSetup<'a>,
        link: Option<&dyn Collective>,
    ) -> Result<(LeafStats, Self)> {
        let (input, rules, costs) = (setup.input, setup.rules, setup.costs);
        let (values, min_hessian) = (
            (input.gradients, input.hessians),
            rules.settings.min_hessian,
        );
        let mut gradients =
            Gradients::new(values, min_hessian, &partition.spans, &partition.pool, link)?;
        if setup.counts_rows {
            gradients.count_rows();
        }
        let root = partition.start_tree(&gradients, input.bag)?;
        Ok((
            root,
            TreeRows {
                partition,
                gradients,
                rules,
                costs,
            },
        ))
    }

    /// Pays for the splits and partitions their rows. The children are left to be searched.
    pub fn split(&mut self, splits: &[LeafSplit<'_>]) -> Result<SplitResults> {
        let (mut results, features) = (SplitResults::default(), self.rules.data.features());
        for &LeafSplit { leaf, split, .. } in splits {
            if let Some(costs) = &mut self.costs {
                let refund = costs.pay(split.feature, self.partition.rows(leaf))?;
                (results.refunds).extend((refund != 0.0).then_some((split.feature, refund)));
            }
        }
        self.partition
            .split(splits.iter().map(|&LeafSplit { leaf, split, .. }| {
                let bins = &features[split.feature as usize].bins;
                (leaf, split.feature, SplitRule::new(&split.condition, bins))
            }));
        results.left_rows = splits
            .iter()
            .map(|split| self.partition.count(split.leaf))
            .collect();
        Ok(results)
    }

    /// Makes a leaf ready for the search kernels.
    pub fn prepare<'q>(&self, query: LeafQuery<'q>) -> LeafSearch<'q> {
        let (rows, settings) = (self.partition.rows(query.leaf), &query.rules.settings);
        let mut search = LeafSearch::new(query, settings, &self.gradients);
        search.costs = self.costs.as_ref().map(|costs| costs.for_leaf(rows));
        search
    }

    /// The plain way to build a leaf's histogram: nothing is subtracted, and the sums are kept.
    pub fn histogram_of(&self, leaf: usize, totals: Sums) -> Build<'_> {
        Build {
            rows: LeafRows::new(self.partition.rows(leaf)),
            gradients: &self.gradients,
            totals,
            subtracts: false,
            keeps_sums: true,
        }
    }

    /// See [`SplitFinder::left_side`](crate::tree::SplitFinder::left_side).
    pub fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> LeafStats {
        let feature = &self.rules.data.features()[feature as usize];
        let rule = SplitRule::new(condition, &feature.bins);
        let rows = self.partition.rows(leaf).flatten().copied();
        let left = Vec::from_iter(rows.filter(|&row| rule.goes_left(feature, row as usize)));
        LeafStats::new(self.gradients.total(&left), left.len())
    }
}
