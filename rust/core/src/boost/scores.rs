//! A dataset's raw scores, kept up with a growing model.
//!
//! Trees are added in the model's order, as prediction adds them, so the two agree to the bit.

use super::linear;
use crate::dataset::Dataset;
use crate::model::{Model, Tree};
use crate::threads::ForkJoinPool;
use crate::tree::BinTree;
use crate::{Result, ensure, fail, memory};

/// Fewer values than this are not worth another thread.
const TASK_LEN: usize = 1 << 16;

pub struct Scores {
    data: Dataset,
    /// Output-major. A forest's hold the sum of its trees alone.
    sums: Vec<f64>,
    /// How many trees `sums` holds, or `None` if it must be rebuilt.
    applied: Option<usize>,
    /// How many leading trees cannot be run on the bins, and what they predict.
    foreign_trees: usize,
    foreign_scores: Option<Vec<f64>>,
    /// What [`Scores::settled`] gives, once it has been asked.
    settled: Option<Vec<f64>>,
    /// A forest's scores.
    means: Vec<f64>,
    /// Each row's leaf, for linear trees.
    leaves: Vec<u32>,
}

impl Scores {
    pub fn new(data: Dataset, model: &Model, foreign_trees: usize) -> Result<Self> {
        let (rows, outputs) = (data.num_rows(), model.trees_per_iteration);
        ensure!(rows > 0, Data, "the dataset has no rows");
        if let Some(init) = &data.metadata().init_score {
            check_init_score(init, rows, outputs)?;
        }
        Ok(Self {
            sums: memory::zeroed(rows.saturating_mul(outputs))?,
            data,
            applied: None,
            foreign_trees,
            foreign_scores: None,
            settled: None,
            means: Vec::new(),
            leaves: Vec::new(),
        })
    }

    pub fn data(&self) -> &Dataset {
        &self.data
    }

    pub fn foreign_trees(&self) -> usize {
        self.foreign_trees
    }

    pub fn lacks_foreign_scores(&self) -> bool {
        self.foreign_trees > 0 && self.foreign_scores.is_none()
    }

    /// Takes what the foreign trees predict for the raw values.
    pub fn set_foreign_scores(&mut self, scores: Vec<f64>) -> Result<()> {
        ensure!(
            scores.len() == self.sums.len() && scores.iter().all(|score| score.is_finite()),
            Data,
            "the initial model must give {} finite scores for this dataset, one for each row and \
             output",
            self.sums.len()
        );
        if self.lacks_foreign_scores() {
            self.foreign_scores = Some(scores);
        }
        Ok(())
    }

    /// Drops the scores of the foreign trees, of which there are now this many.
    pub fn forget_foreign_scores(&mut self, foreign_trees: usize) {
        (self.foreign_trees, self.foreign_scores) = (foreign_trees, None);
        self.invalidate();
    }

    /// Says that the model has changed in a way that these scores did not follow.
    pub fn invalidate(&mut self) {
        (self.applied, self.settled) = (None, None);
    }

    /// Goes back to the sums of the first `trees` trees, which must be the same each time.
    pub fn rewind(&mut self, model: &Model, trees: usize, pool: &ForkJoinPool) -> Result<()> {
        if self.applied.take().is_none() || trees <= self.foreign_trees {
            return Ok(());
        }
        self.settled(model, trees, pool)?;
        self.sums
            .copy_from_slice(self.settled.as_deref().unwrap_or_default());
        self.applied = Some(trees);
        Ok(())
    }

    /// The sums of the first `trees` trees, which must be the same each time.
    pub fn settled(&mut self, model: &Model, trees: usize, pool: &ForkJoinPool) -> Result<&[f64]> {
        if self.settled.is_none() {
            self.applied = None;
            let first = self.restart(model, pool)?;
            (first..trees).try_for_each(|tree| self.add_tree(model, tree, 1.0, pool))?;
            self.settled = Some(memory::copied(&self.sums)?);
        }
        Ok(self.settled.as_deref().unwrap_or_default())
    }

    /// Whether tree number `tree` is in the sums.
    pub fn holds(&self, tree: usize) -> bool {
        self.applied.is_some_and(|applied| tree < applied)
    }

    /// The sums as they stand.
    pub fn sums(&self) -> &[f64] {
        &self.sums
    }

    /// The raw scores under `model`.
    pub fn current(&mut self, model: &Model, pool: &ForkJoinPool) -> Result<&[f64]> {
        self.catch_up(model, pool)?;
        if !model.average_output {
            return Ok(&self.sums);
        }
        if self.means.is_empty() {
            self.means = memory::zeroed(self.sums.len())?;
        }
        let (rounds, sums) = (model.num_iterations().max(1) as f64, &self.sums);
        let init = self.data.metadata().init_score.as_deref();
        pool.for_each_chunk(&mut self.means, TASK_LEN, |first, means| {
            for (mean, sum) in means.iter_mut().zip(&sums[first..]) {
                *mean = sum / rounds;
            }
            for (mean, init) in means.iter_mut().zip(init.map_or(&[][..], |i| &i[first..])) {
                *mean += init;
            }
        });
        Ok(&self.means)
    }

    pub fn catch_up(&mut self, model: &Model, pool: &ForkJoinPool) -> Result<()> {
        let first = match self.applied.take() {
            Some(applied) => applied,
            None => self.restart(model, pool)?,
        };
        for tree in first..model.trees.len() {
            self.add_tree(model, tree, 1.0, pool)?;
        }
        self.applied = Some(model.trees.len());
        Ok(())
    }

    /// Returns how many trees the fresh sums hold.
    fn restart(&mut self, model: &Model, pool: &ForkJoinPool) -> Result<usize> {
        if self.lacks_foreign_scores() {
            fail!(
                Data,
                "the initial model's splits do not fall on this dataset's bins, so continuing it \
                 needs the raw data; build the dataset with free_raw_data set to false"
            );
        }
        let init = self.data.metadata().init_score.as_deref();
        let init = init.filter(|_| !model.average_output);
        let foreign = self.foreign_scores.as_deref();
        let rows = self.data.num_rows();
        for (output, sums) in self.sums.chunks_mut(rows).enumerate() {
            let base = model.base_scores.get(output).map_or(0.0, |&base| base);
            pool.for_each_chunk(sums, TASK_LEN, |first, sums| {
                let span = output * rows + first..output * rows + first + sums.len();
                match (foreign, init) {
                    (None, None) => sums.fill(base),
                    (Some(given), None) | (None, Some(given)) => sums.copy_from_slice(&given[span]),
                    // An initial score takes the place of the base score.
                    (Some(foreign), Some(init)) => {
                        for (sum, at) in sums.iter_mut().zip(span) {
                            *sum = init[at] + (foreign[at] - base);
                        }
                    }
                }
            });
        }
        Ok(self.foreign_trees)
    }

    /// Sets every row's score for one output.
    pub fn fill(&mut self, output: usize, value: f64, pool: &ForkJoinPool) {
        let rows = self.data.num_rows();
        let sums = &mut self.sums[output * rows..][..rows];
        pool.for_each_chunk(sums, TASK_LEN, |_, sums| sums.fill(value));
    }

    /// Lets `add` add tree number `tree` to its output's scores, if it is the next one due.
    pub fn add_next(&mut self, tree: usize, output: usize, add: impl FnOnce(&mut [f64])) {
        if self.applied == Some(tree) {
            let rows = self.data.num_rows();
            add(&mut self.sums[output * rows..][..rows]);
            self.applied = Some(tree + 1);
        }
    }

    /// Adds `sign` times one of the model's trees.
    pub fn add_tree(
        &mut self,
        model: &Model,
        index: usize,
        sign: f64,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        self.add(
            &model.trees[index],
            index % model.trees_per_iteration,
            sign,
            pool,
        )
    }

    /// Adds `sign` times a tree to one output.
    pub fn add(
        &mut self,
        tree: &Tree,
        output: usize,
        sign: f64,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        if tree.linear.is_none() {
            let values: Vec<f64> = tree.leaves.iter().map(|leaf| sign * leaf.value).collect();
            return self.add_values(tree, output, &values, pool);
        }
        let rows = self.data.num_rows();
        if self.leaves.is_empty() {
            self.leaves = memory::zeroed(rows)?;
        }
        routes(tree, &self.data)?.leaves(&self.data, &mut self.leaves, pool);
        let sums = &mut self.sums[output * rows..][..rows];
        let column = |feature| linear::raw_column(&self.data, feature);
        linear::add_outputs(tree, column, &self.leaves, sign, sums, pool)
    }

    /// Adds to each row the one of `values` that its leaf in `tree` picks.
    pub fn add_values(
        &mut self,
        tree: &Tree,
        output: usize,
        values: &[f64],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let rows = self.data.num_rows();
        let sums = &mut self.sums[output * rows..][..rows];
        routes(tree, &self.data)?.add_values(&self.data, values, sums, pool);
        Ok(())
    }
}

pub fn check_init_score(init: &[f64], rows: usize, outputs: usize) -> Result<()> {
    ensure!(
        init.len() / rows == outputs,
        Data,
        "the length of init_score ({}) is not the number of rows ({rows}) times the number of \
         classes or outputs ({outputs})",
        init.len()
    );
    Ok(())
}

fn routes(tree: &Tree, data: &Dataset) -> Result<BinTree> {
    match BinTree::from_tree(tree, data) {
        Some(routes) => Ok(routes),
        None => fail!(Model, "a tree's splits do not fall on the dataset's bins"),
    }
}
