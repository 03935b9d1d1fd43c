//! The CPU back end for trees with a vector in each leaf.
//!
//! Such a tree is grown on several *columns* of gradients and hessians: one for each output, or a
//! sketch of the outputs. All columns share the partition, each has ordinary histograms of its own,
//! and a split's gain is the sum of their gains. Leaf values are left to the caller.

mod categories;
mod leaf;
mod search;

use leaf::{ColumnTotals, VectorLeaf};

use super::CpuBackend;
use super::histogram::{Build, Histogram, HistogramPool};
use crate::backend::{Backend, Bag, BinTree, RoundedGradients, SplitRule, TreeSetup};
use crate::tree::{
    Condition, LeafQuery, LeafSplit, LeafStats, Priority, SearchResult, Split, SplitFinder,
    SplitResults, StepSize, Sums, TreeConfig,
};
use crate::{Result, fail};

/// Its [`TreeSetup::input`] holds the columns one after another.
pub struct VectorBackend {
    cpu: CpuBackend,
    /// One for each column.
    histograms: Vec<HistogramPool>,
}

impl VectorBackend {
    pub fn new(cpu: CpuBackend) -> Self {
        let histograms = Vec::new();
        VectorBackend { cpu, histograms }
    }
}

impl Backend for VectorBackend {
    fn start_tree<'a>(&'a mut self, setup: TreeSetup<'a>) -> Result<Box<dyn SplitFinder + 'a>> {
        match setup.input.gradients.len() / setup.config.data.num_rows() {
            1 => self.cpu.start_tree(setup),
            columns => Ok(Box::new(VectorTree::start(self, setup, columns)?)),
        }
    }

    fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        self.cpu.add_leaf_values(values, scores);
    }

    fn leaf_rows(&self, leaf: usize) -> Vec<&[u32]> {
        self.cpu.leaf_rows(leaf)
    }

    fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>) {
        self.cpu.replay(tree, bag);
    }

    fn merge_leaves(&mut self, tree_leaves: &[usize], tree: &BinTree, bag: Option<&Bag>) {
        self.cpu.merge_leaves(tree_leaves, tree, bag);
    }
}

/// The back end while one tree grows.
struct VectorTree<'a> {
    cpu: &'a mut CpuBackend,
    histograms: &'a mut [HistogramPool],
    config: &'a TreeConfig,
    columns: Vec<RoundedGradients<'a>>,
    root: LeafStats,
    step_size: StepSize,
    leaves: Vec<LeafSums>,
}

/// What the grower does not know of a leaf. Each list has an item for each column.
#[derive(Default)]
struct LeafSums {
    totals: Vec<ColumnTotals>,
    /// What the leaf's best split sends left.
    left: Vec<Sums>,
}

impl SplitFinder for VectorTree<'_> {
    fn root(&self) -> Result<LeafStats> {
        Ok(self.root)
    }

    fn step_size(&self) -> StepSize {
        self.step_size
    }

    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        let features = self.config.data.features();
        (self.cpu.partition).split(splits.iter().map(|&LeafSplit { leaf, split, .. }| {
            let bins = &features[split.feature as usize].bins;
            (leaf, split.feature, SplitRule::new(&split.condition, bins))
        }));
        let (mut results, mut splits) = (SplitResults::default(), splits.into_iter());
        while splits.len() > 0 {
            let (mut smaller, mut larger) = (Vec::new(), Vec::new());
            for split in splits.by_ref().take(self.step_size.max_leaves) {
                let (leaf, left_rows) = (split.leaf, self.cpu.partition.count(split.leaf));
                results.left_rows.push(left_rows);
                self.split_sums(leaf);
                match split.children(left_rows) {
                    Some([small, large]) => {
                        smaller.push(self.prepare(small, None));
                        larger.push(self.prepare(large, Some(leaf)));
                    }
                    None => self.release(leaf),
                }
            }
            self.build(&mut smaller, &mut larger)?;
            self.build(&mut larger, &mut [])?;
            smaller.append(&mut larger);
            results.children.extend(self.search_each(smaller));
        }
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        let leaves = self.with_histograms(leaves)?;
        Ok(self.search_each(leaves))
    }

    fn search_level(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<(usize, Split)>> {
        let leaves = self.with_histograms(leaves)?;
        let choice = search::best_choices(&[&leaves], &self.cpu.partition.pool).swap_remove(0);
        let results = leaves.into_iter().map(|leaf| self.store(leaf, &choice));
        Ok(Vec::from_iter(
            results.filter_map(|result| Some((result.leaf, result.best?))),
        ))
    }

    fn left_side(&self, _: usize, _: u32, _: &Condition) -> Result<LeafStats> {
        fail!(Parameter, "a tree with vector leaves has no forced splits")
    }

    fn release(&mut self, leaf: usize) {
        (self.histograms.iter_mut()).for_each(|pool| pool.release(leaf));
    }
}

impl<'a> VectorTree<'a> {
    fn start(backend: &'a mut VectorBackend, setup: TreeSetup<'a>, count: usize) -> Result<Self> {
        let (VectorBackend { cpu, histograms }, config) = (backend, setup.config);
        let (input, rows, partition) = (setup.input, config.data.num_rows(), &mut cpu.partition);
        let round = |column: usize| {
            let own = |values: &'a [f32]| &values[column * rows..][..rows];
            let values = (own(input.gradients), input.hessians.map(own));
            let (spans, min_hessian) = (&partition.spans, config.settings.min_hessian);
            RoundedGradients::new(values, min_hessian, spans, &partition.pool, None)
        };
        let mut columns = (0..count).map(round).collect::<Result<Vec<_>>>()?;
        if setup.counts_rows {
            columns[0].count_rows();
        }
        let rows = partition.start_tree(&columns[0], input.bag)?.rows;
        let totals = partition.pool.map(count, |column| {
            let parts = partition.rows(0).map(|rows| columns[column].total(rows));
            let root = LeafStats::new(parts.sum(), rows);
            ColumnTotals::new(&config.settings, root, None)
        });
        cpu.builder.use_features(&setup.features, false);
        histograms.resize_with(count, HistogramPool::default);
        (histograms.iter_mut()).for_each(|pool| pool.start_tree(setup.histogram_bytes / count));
        let mut step_size = (cpu.builder.schedule())
            .step_size(setup.config.max_leaves, setup.histogram_bytes / count);
        step_size.spare_rows /= count;
        Ok(VectorTree {
            step_size,
            cpu,
            histograms,
            config,
            columns,
            root: LeafStats::new(totals.iter().map(|column| column.sums).sum(), rows),
            leaves: vec![LeafSums {
                totals,
                left: Vec::new(),
            }],
        })
    }

    /// Shares the sums of a leaf that has just been split between its children.
    fn split_sums(&mut self, leaf: usize) {
        let (whole, right) = (std::mem::take(&mut self.leaves[leaf]), self.leaves.len());
        self.leaves.push(LeafSums::default());
        for child in [leaf, right] {
            let rows = self.cpu.partition.count(child);
            let side = |(all, &left): (&ColumnTotals, &Sums)| {
                let stats =
                    LeafStats::new(if child == leaf { left } else { all.sums - left }, rows);
                ColumnTotals::new(&self.config.settings, stats, Some(all.output))
            };
            self.leaves[child].totals = whole.totals.iter().zip(&whole.left).map(side).collect();
        }
    }

    /// A leaf with the histograms that are stored under `owner`. Those that were not kept have no
    /// sums.
    fn prepare<'q>(&mut self, query: LeafQuery<'q>, owner: Option<usize>) -> VectorLeaf<'q> {
        let totals = &self.leaves[query.leaf].totals;
        let mut leaf = VectorLeaf::new(query, totals, &self.columns);
        for (column, pool) in leaf.columns.iter_mut().zip(&mut *self.histograms) {
            column.histogram = owner.and_then(|owner| pool.take(owner)).unwrap_or_default();
        }
        leaf
    }

    /// Builds from their rows those of the leaves' histograms that have no sums. A leaf's sibling
    /// comes with their parent's histograms, if those were kept, and subtraction makes them its own.
    fn build(&mut self, leaves: &mut [VectorLeaf], siblings: &mut [VectorLeaf]) -> Result<()> {
        let (mut builds, mut histograms, mut siblings) =
            (Vec::new(), Vec::new(), siblings.iter_mut());
        for leaf in leaves {
            let mut parents = siblings
                .next()
                .into_iter()
                .flat_map(|leaf| &mut leaf.columns);
            for (index, column) in leaf.columns.iter_mut().enumerate() {
                let parent = parents.next().map(|column| &mut column.histogram);
                if column.histogram.has_sums() {
                    continue;
                }
                let rows = self.cpu.partition.rows(leaf.query.leaf);
                let mut build = Build::new(rows, &self.columns[index], column.totals.sums);
                let parent = parent.filter(|parent| parent.has_sums());
                build.subtracts = parent.is_some();
                builds.push(build);
                column.histogram = self.histograms[index].blank(true);
                // Without a parent, a histogram with no sums lists the features.
                let features = match parent {
                    Some(_) => Histogram::default(),
                    None => self.cpu.builder.all_features().without_sums(),
                };
                histograms.push((&mut column.histogram, parent, features));
            }
        }
        if builds.is_empty() {
            return Ok(());
        }
        let pairs = (histograms.iter_mut())
            .map(|(own, parent, features)| (&mut **own, parent.as_deref_mut().unwrap_or(features)));
        self.cpu.builder.build_all(&builds, pairs, |_, _, _| ())?;
        Ok(())
    }

    fn with_histograms<'q>(&mut self, leaves: Vec<LeafQuery<'q>>) -> Result<Vec<VectorLeaf<'q>>> {
        let prepare = |query: LeafQuery<'q>| {
            let own = Some(query.leaf);
            self.prepare(query, own)
        };
        let mut leaves = Vec::from_iter(leaves.into_iter().map(prepare));
        self.build(&mut leaves, &mut [])?;
        Ok(leaves)
    }

    fn search_each(&mut self, leaves: Vec<VectorLeaf<'_>>) -> Vec<SearchResult> {
        let alone = leaves
            .chunks(1)
            .map(|leaf| match leaf[0].query.needs_search() {
                true => leaf,
                false => &[],
            });
        let choices = search::best_choices(&Vec::from_iter(alone), &self.cpu.partition.pool);
        let pairs = leaves.into_iter().zip(&choices);
        pairs.map(|(leaf, best)| self.store(leaf, best)).collect()
    }

    /// Gives a leaf the chosen split, if it gains by it, and keeps its histograms for its children.
    fn store(&mut self, searched: VectorLeaf<'_>, choice: &Option<search::Choice>) -> SearchResult {
        let (query, mut result) = (&searched.query, SearchResult::default());
        result.leaf = query.leaf;
        if let Some((split, left)) = choice.as_ref().and_then(|best| best.split(&searched)) {
            query.offer(split, None, &mut result);
            self.leaves[query.leaf].left = left;
        }
        let best = result.best.as_ref();
        let priority = best.map(|split| Priority::new(self.config, query.leaf, query.depth, split));
        for (pool, column) in self.histograms.iter_mut().zip(searched.columns) {
            pool.store(result.leaf, priority, column.histogram);
        }
        result
    }
}
