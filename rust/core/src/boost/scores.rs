//! A dataset's raw scores, kept up with a growing model.
//!
//! Trees are added in the model's order, as prediction adds them, so the two agree to the bit. The
//! one exception is DART with [`GridSums`].

use super::grid_sums::{Grid, GridSums};
use super::linear;
use super::row_leaves::RowLeaves;
use crate::backend::BinTree;
use crate::backend::gpu::GpuScores;
use crate::dataset::Dataset;
use crate::model::{Model, Tree};
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, fail, memory};

/// Fewer values than this are not worth another thread.
const TASK_LEN: usize = 1 << 16;

pub struct Scores {
    data: Dataset,
    /// Output-major. A forest's hold the sum of its trees alone.
    pub(super) sums: Vec<f64>,
    /// If set, it has the sums, and `sums` are those of the last [`Scores::download`].
    pub(super) gpu: Option<GpuScores>,
    /// How many trees have been added, or `None` if the sums must be rebuilt.
    applied: Option<usize>,
    /// How many leading trees have thresholds inside bins, and what they predict from raw data.
    raw_data_trees: usize,
    raw_data_scores: Option<Vec<f64>>,
    /// A number of trees and their sums. Rebuilding starts here, so that a rollback or an edit in
    /// every round does not add all earlier trees again.
    checkpoint: Option<(usize, Vec<f64>)>,
    /// The first tree that has changed, before which the next checkpoint is taken.
    first_changed: Option<usize>,
    /// If set, the trees that DART may drop go to `grid_sums` and not to `sums`.
    grid: Option<Grid>,
    grid_sums: Option<GridSums>,
    /// The scores where they differ from `sums`: a forest's means, or the total with `grid_sums`.
    combined: Vec<f64>,
    /// Each row's leaf, for linear trees and those with vector leaves.
    leaves: RowLeaves,
}

impl Scores {
    pub fn new(data: Dataset, model: &Model, raw_data_trees: usize) -> Result<Self> {
        let (rows, outputs) = (data.num_rows(), model.trees_per_iteration);
        let all_rows = data.metadata().owners.total(rows);
        ensure!(all_rows > 0, Data, "the dataset has no rows");
        if let Some(init) = &data.metadata().init_score {
            model.check_init_score(init, rows)?;
        }
        Ok(Self {
            sums: memory::zeroed_columns(rows, outputs)?,
            data,
            gpu: None,
            applied: None,
            raw_data_trees,
            raw_data_scores: None,
            checkpoint: None,
            first_changed: None,
            grid: None,
            grid_sums: None,
            combined: Vec::new(),
            leaves: RowLeaves::default(),
        })
    }

    /// Takes the place of these scores with `new`, but keeps the sums if only labels or weights
    /// differ.
    pub fn replace_with(&mut self, new: Self) {
        let (ours, theirs) = (&self.data, &new.data);
        let has_same_rows = std::ptr::eq(ours.features(), theirs.features())
            && ours.num_rows() == theirs.num_rows()
            && ours.metadata().init_score == theirs.metadata().init_score;
        match has_same_rows {
            true => self.data = new.data,
            false => *self = new,
        }
    }

    pub fn data(&self) -> &Dataset {
        &self.data
    }

    pub fn raw_data_trees(&self) -> usize {
        self.raw_data_trees
    }

    pub fn lacks_raw_data_scores(&self) -> bool {
        self.raw_data_trees > 0 && self.raw_data_scores.is_none()
    }

    /// Takes what the trees that need raw data predict.
    pub fn set_raw_data_scores(&mut self, scores: Vec<f64>) -> Result<()> {
        ensure!(
            scores.len() == self.sums.len() && scores.iter().all(|score| score.is_finite()),
            Data,
            "the initial model must give {} finite scores for this dataset, one for each row and \
             output",
            self.sums.len()
        );
        if self.lacks_raw_data_scores() {
            self.raw_data_scores = Some(scores);
        }
        Ok(())
    }

    /// Drops the scores of the trees that need raw data, of which there are now this many.
    pub fn forget_raw_data_scores(&mut self, raw_data_trees: usize) {
        (self.raw_data_trees, self.raw_data_scores) = (raw_data_trees, None);
        self.invalidate();
    }

    /// Says that the model has changed in a way that these scores did not follow.
    pub fn invalidate(&mut self) {
        (self.applied, self.checkpoint, self.first_changed) = (None, None, None);
    }

    /// Says that the trees from number `first` on have changed or gone.
    pub fn invalidate_from(&mut self, first: usize) {
        if self.applied.is_none_or(|applied| first < applied) {
            self.applied = None;
            self.checkpoint.take_if(|(trees, _)| *trees > first);
            self.first_changed = Some(self.first_changed.map_or(first, |old| old.min(first)));
        }
    }

    /// Says that the trees from number `first` on have gone, and that they had added nothing.
    pub fn forget_empty_trees(&mut self, first: usize) {
        self.applied = self.applied.map(|applied| applied.min(first));
    }

    /// Says which trees must be summed apart from the rest, if any.
    pub fn set_grid(&mut self, grid: Option<Grid>) {
        if std::mem::replace(&mut self.grid, grid) != grid {
            self.invalidate();
        }
    }

    /// Whether tree number `tree` is in the sums.
    pub fn holds(&self, tree: usize) -> bool {
        self.applied.is_some_and(|applied| tree < applied)
    }

    /// The sums of the trees, which with [`GridSums`] are those of the last [`Scores::combine`].
    pub fn sums(&self) -> &[f64] {
        match self.grid_sums {
            Some(_) => &self.combined,
            None => &self.sums,
        }
    }

    /// Adds the [`GridSums`], if there are any, to the other sums.
    pub fn combine(&mut self, pool: &ForkJoinPool) {
        if let Some(grid_sums) = &self.grid_sums {
            grid_sums.add_to(&self.sums, &mut self.combined, pool);
        }
    }

    /// The raw scores under `model`.
    pub fn current(&mut self, model: &Model, pool: &ForkJoinPool) -> Result<&[f64]> {
        self.catch_up(model, pool)?;
        self.download()?;
        if !model.average_output {
            self.combine(pool);
            return Ok(self.sums());
        }
        if self.combined.is_empty() {
            self.combined = memory::zeroed(self.sums.len())?;
        }
        let (rounds, sums) = (model.num_iterations().max(1) as f64, &self.sums);
        let init = self.data.metadata().init_score.as_deref();
        pool.for_each_chunk(&mut self.combined, TASK_LEN, |first, means| {
            for (mean, sum) in means.iter_mut().zip(&sums[first..]) {
                *mean = sum / rounds;
            }
            for (mean, init) in means.iter_mut().zip(init.map_or(&[][..], |i| &i[first..])) {
                *mean += init;
            }
        });
        Ok(&self.combined)
    }

    /// Adds the model's trees that the sums lack.
    pub fn catch_up(&mut self, model: &Model, pool: &ForkJoinPool) -> Result<()> {
        let first = match self.applied.take() {
            Some(applied) => applied,
            None => {
                let first = self.restart(model, pool)?;
                self.upload().map(|()| first)?
            }
        };
        let (changed, end) = (self.first_changed.take(), model.trees.len());
        let mut is_routed = false;
        for tree in first..=end {
            if changed == Some(tree) && tree > first {
                self.download()?;
                self.checkpoint = Some((tree, memory::copied(&self.sums)?));
            }
            if self.gpu.is_some() && tree < end {
                self.add_tree_on_gpu(model, tree, pool)?;
                continue;
            }
            if let Some(grid) = self.grid.filter(|grid| grid.first_tree == tree)
                && self.grid_sums.is_none()
            {
                self.combined = memory::zeroed(self.sums.len())?;
                self.grid_sums = Some(GridSums::new(self.sums.len(), grid.step)?);
            }
            let shares_leaves = shares_leaves_with_next(model, tree);
            if shares_leaves && !is_routed {
                let splits = bin_tree(&model.trees[tree], &self.data)?;
                self.leaves.find(&splits, &self.data, pool)?;
            }
            if shares_leaves || is_routed {
                let leaves = std::mem::take(&mut self.leaves);
                let sums = self.sums_of(tree % model.trees_per_iteration).1;
                leaves.add_values(&model.trees[tree].leaf_values(), sums, pool);
                self.leaves = leaves;
            } else if tree < end {
                self.add_tree(model, tree, 1.0, pool)?;
            }
            is_routed = shares_leaves;
        }
        self.applied = Some(end);
        Ok(())
    }

    /// Goes back to the checkpoint or the start, and returns how many trees the sums then hold.
    fn restart(&mut self, model: &Model, pool: &ForkJoinPool) -> Result<usize> {
        if self.lacks_raw_data_scores() {
            fail!(
                Data,
                "the initial model's splits do not fall on this dataset's bins, so continuing it \
                 needs the raw data; build the dataset with free_raw_data set to false"
            );
        }
        self.grid_sums = None;
        if let Some((trees, sums)) = &self.checkpoint {
            self.sums.copy_from_slice(sums);
            return Ok(*trees);
        }
        let init = self.data.metadata().init_score.as_deref();
        let init = init.filter(|_| !model.average_output);
        let from_raw = self.raw_data_scores.as_deref();
        let rows = self.data.num_rows();
        for (output, sums) in self.sums.chunks_mut(rows.max(1)).enumerate() {
            let base = model.base_scores.get(output).map_or(0.0, |&base| base);
            pool.for_each_chunk(sums, TASK_LEN, |first, sums| {
                let span = output * rows + first..output * rows + first + sums.len();
                // A distribution has initial scores for its mean alone.
                match (from_raw, init.filter(|init| span.end <= init.len())) {
                    (None, None) => sums.fill(base),
                    (Some(given), None) | (None, Some(given)) => sums.copy_from_slice(&given[span]),
                    // An initial score takes the place of the base score.
                    (Some(from_raw), Some(init)) => {
                        for (sum, at) in sums.iter_mut().zip(span) {
                            *sum = init[at] + (from_raw[at] - base);
                        }
                    }
                }
            });
        }
        Ok(self.raw_data_trees)
    }

    /// The sums that one output's next tree goes to, unless it is linear.
    fn sums_of(&mut self, output: usize) -> (&Dataset, &mut [f64]) {
        let rows = self.data.num_rows();
        let sums = match &mut self.grid_sums {
            Some(grid_sums) => &mut grid_sums.constant,
            None => &mut self.sums,
        };
        (&self.data, &mut sums[output * rows..][..rows])
    }

    /// Sets every row's score for one output, on top of any initial score.
    pub fn fill(&mut self, output: usize, value: f64, pool: &ForkJoinPool) -> Result<()> {
        if let Some(gpu) = &mut self.gpu {
            return gpu.fill(output, value);
        }
        let (data, sums) = self.sums_of(output);
        let init = data.metadata().init_score.as_deref();
        match init.and_then(|init| init.chunks(sums.len().max(1)).nth(output)) {
            Some(init) => (sums.iter_mut().zip(init)).for_each(|(sum, init)| *sum = init + value),
            None => pool.for_each_chunk(sums, TASK_LEN, |_, sums| sums.fill(value)),
        }
        Ok(())
    }

    /// Lets `add` add tree number `tree` to its output's scores, if it is the next one due and
    /// they are on the host.
    pub fn add_tree_if_next(&mut self, tree: usize, output: usize, add: impl FnOnce(&mut [f64])) {
        if self.applied == Some(tree) && self.gpu.is_none() {
            add(self.sums_of(output).1);
            self.applied = Some(tree + 1);
        }
    }

    /// Adds `sign` times one of the model's trees. After an error the sums will be rebuilt.
    pub fn add_tree(
        &mut self,
        model: &Model,
        index: usize,
        sign: f64,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let output = index % model.trees_per_iteration;
        (self.add(&model.trees[index], output, sign, pool)).inspect_err(|_| self.invalidate())
    }

    /// Follows the rescaling of one of the model's trees, which was `old`.
    pub fn update_tree(
        &mut self,
        model: &Model,
        index: usize,
        old: &Tree,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let (new, output) = (&model.trees[index], index % model.trees_per_iteration);
        let outcome = if new.linear.is_some() {
            (self.add(old, output, -1.0, pool)).and_then(|()| self.add(new, output, 1.0, pool))
        } else {
            let pairs = new.leaves.iter().zip(&old.leaves);
            let changes = pairs.map(|(new, old)| new.value - old.value);
            self.add_values(new, output, &Vec::from_iter(changes), pool)
        };
        outcome.inspect_err(|_| self.invalidate())
    }

    fn add(&mut self, tree: &Tree, output: usize, sign: f64, pool: &ForkJoinPool) -> Result<()> {
        // A worker's share of a validation set may be empty, and then it has no raw columns.
        if tree.linear.is_none() || self.sums.is_empty() {
            let values: Vec<f64> = tree.leaves.iter().map(|leaf| sign * leaf.value).collect();
            return self.add_values(tree, output, &values, pool);
        }
        let rows = self.data.num_rows();
        (self.leaves).find(&bin_tree(tree, &self.data)?, &self.data, pool)?;
        let column = |feature| linear::raw_column(&self.data, feature);
        let add_to = |sums: &mut _| {
            linear::add_outputs(tree, column, self.leaves.as_slice(), sign, sums, pool)
        };
        let Some(grid_sums) = &mut self.grid_sums else {
            return add_to(&mut self.sums[output * rows..][..rows]);
        };
        let mut outputs = memory::zeroed(rows)?;
        add_to(&mut outputs[..])?;
        grid_sums.add_linear(output * rows, &outputs, pool)
    }

    /// Adds to each row the one of `values` that its leaf in `tree` picks.
    fn add_values(
        &mut self,
        tree: &Tree,
        output: usize,
        values: &[f64],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let (data, sums) = self.sums_of(output);
        bin_tree(tree, data)?.add_values(data, values, sums, pool);
        Ok(())
    }
}

/// Whether a tree and the next output's differ only in their leaves' constants.
fn shares_leaves_with_next(model: &Model, index: usize) -> bool {
    let Some([tree, next]) = model.trees[index..].first_chunk() else {
        return false;
    };
    !(index + 1).is_multiple_of(model.trees_per_iteration)
        && tree.linear.is_none()
        && next.linear.is_none()
        && tree.has_same_splits(next)
}

fn bin_tree(tree: &Tree, data: &Dataset) -> Result<BinTree> {
    #[cfg(test)]
    crate::model::testing::TREES_RUN.with(|count| count.set(count.get() + 1));
    match BinTree::from_tree(tree, data) {
        Some(tree) => Ok(tree),
        None => fail!(Model, "a tree's splits do not fall on the dataset's bins"),
    }
}
