//! XGBoost's `exact` tree method: every distinct value in a leaf is a candidate threshold.
//!
//! Each leaf's rows are kept sorted by every feature. One feature at a time, they are turned into a
//! histogram with a bin for each value, which goes through the usual search.

use std::sync::Arc;

use super::histogram::HistogramPart;
use super::partition::Partition;
use super::search::{LeafSearch, search_features};
use super::sorted::{SortedColumns, SortedLeaves};
use super::tree_rows::TreeRows;
use crate::backend::{Backend, Bag, BinTree, Costs, TreeSetup};
use crate::data::MissingType;
use crate::dataset::Dataset;
use crate::model::Rule;
use crate::threads::ForkJoinPool;
use crate::tree::{
    Condition, Feature, LeafQuery, LeafSplit, LeafStats, SearchResult, SplitFinder, SplitResults,
};
use crate::{Result, memory};

pub struct ExactBackend {
    partition: Partition,
    sorted: SortedLeaves,
}

impl ExactBackend {
    pub fn new(data: &Dataset, pool: Arc<ForkJoinPool>) -> Result<Self> {
        Ok(ExactBackend {
            sorted: SortedLeaves::new(SortedColumns::new(data, &pool)?)?,
            partition: Partition::new(data, pool)?,
        })
    }
}

impl Backend for ExactBackend {
    fn start_tree<'a>(
        &'a mut self,
        setup: TreeSetup<'a>,
        features: &[bool],
    ) -> Result<(LeafStats, Box<dyn SplitFinder + 'a>)> {
        let (sorted, bag) = (&mut self.sorted, setup.input.bag);
        let (root, rows) = TreeRows::start(&mut self.partition, setup, None)?;
        sorted.start_tree(&rows.gradients, bag, features, &rows.partition.pool)?;
        let features = (0..features.len() as u32)
            .filter(|&f| features[f as usize])
            .collect();
        Ok((
            root,
            Box::new(ExactTree {
                rows,
                sorted,
                features,
            }),
        ))
    }

    fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        self.partition.add_leaf_values(values, scores);
    }

    fn leaf_rows(&self, leaf: usize) -> Vec<&[u32]> {
        self.partition.rows(leaf).collect()
    }

    fn replay(
        &mut self,
        tree: &BinTree,
        bag: Option<&Bag>,
        costs: Option<&mut Costs>,
    ) -> Result<()> {
        self.partition.replay(tree, bag, costs)
    }
}

struct ExactTree<'a> {
    rows: TreeRows<'a>,
    sorted: &'a mut SortedLeaves,
    features: Vec<u32>,
}

impl SplitFinder for ExactTree<'_> {
    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        let mut results = self.rows.split(&splits)?;
        for (split, &left_rows) in splits.into_iter().zip(&results.left_rows) {
            let left = split.leaf;
            if let Some(children) = split.children(left_rows) {
                let (right, partition) = (
                    children[0].leaf.max(children[1].leaf),
                    &*self.rows.partition,
                );
                (self.sorted).split([left, right], partition.rows(right), &partition.pool)?;
                for child in children {
                    results.children.push(self.search(child)?);
                }
            }
        }
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        leaves.into_iter().map(|leaf| self.search(leaf)).collect()
    }

    fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> Result<LeafStats> {
        Ok(self.rows.left_side(leaf, feature, condition))
    }

    fn release(&mut self, _: usize) {}
}

impl ExactTree<'_> {
    fn search(&self, query: LeafQuery<'_>) -> Result<SearchResult> {
        let (leaf, pool) = (self.rows.prepare(query), &self.rows.partition.pool);
        let share = self.features.len().div_ceil(pool.size()).max(1);
        let shares = Vec::from_iter(self.features.chunks(share));
        let mut result = SearchResult::new(leaf.query.leaf);
        for found in pool.map(shares.len(), |index| {
            self.search_share(&leaf, shares[index])
        }) {
            result.merge(found?);
        }
        if let Some(split) = &mut result.best
            && let Condition::Threshold { bin, missing_left } = split.condition
        {
            split.condition = Condition::Value(Rule::Numerical {
                threshold: (self.sorted).threshold(result.leaf, split.feature, bin as usize),
                default_left: missing_left,
                missing: MissingType::NaN,
            });
        }
        Ok(result)
    }

    fn search_share(&self, leaf: &LeafSearch<'_>, features: &[u32]) -> Result<SearchResult> {
        let (mut part, mut result) = (HistogramPart::default(), SearchResult::default());
        for &position in features.iter().filter(|&&f| leaf.query.allows(f)) {
            let distinct = (self.sorted).histogram(leaf.query.leaf, position, &mut part)? as u32;
            // The search may keep a row count for each value.
            memory::expect(distinct as usize, size_of::<f64>())?;
            let feature = Feature {
                num_bins: distinct + 2,
                missing_bin: Some(distinct + 1),
                prefers_missing_right: self.sorted.all.is_varied_and_incomplete(position),
                random: None,
                infers_first_bin: false,
                ..leaf.query.rules.features[position as usize]
            };
            search_features(leaf, &[feature], &mut part, &mut result);
        }
        Ok(result)
    }
}
