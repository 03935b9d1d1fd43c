//! Fits a model's leaf values to new data, keeping its splits.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::gradients::Gradients;
use super::leaves::{LeafLoss, LeafRows, Partition, Sums, map_leaves};
use super::{init_model, linear};
use crate::data::Table;
use crate::dataset::{Compact, Dataset, Metadata};
use crate::model::{Child, Model, Place, Rounds, Tree};
use crate::objective::{LogTotals, Objective};
use crate::params::{Boosting, ObjectiveKind, Params};
use crate::predict::{Order, PredictKind, PredictOptions, Predictor};
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, memory};

/// Rows times trees whose leaves are found in one call.
const BATCH: usize = 1 << 24;

/// What [`Model::refit_leaves`] gives.
pub struct Refit {
    /// The model with its new leaf values.
    pub model: Model,
    /// Its raw scores on the rows, output after output, unless it is a random forest.
    pub scores: Option<Vec<f64>>,
    /// What the user should be told.
    pub warnings: Vec<String>,
}

impl Model {
    /// A copy whose leaves blend their old values, by `refit_decay_rate` in `params`, with
    /// those that the rows of `table` call for, and any warnings. Nothing is binned. The objective is
    /// the model's, so a refit on the rows of a plain fit changes nothing.
    pub fn refit(
        &self,
        table: &Table<'_>,
        labels: &Metadata,
        params: &Params,
    ) -> Result<(Model, Vec<String>)> {
        let params = &self.complete_params(params.clone())?;
        let mut refitter = Refitter::new(self, table.num_rows(), labels, params)?;
        let reader = self.schema.bind(table)?;
        refitter.read_columns(move |feature| {
            let mut column = memory::zeroed(labels.num_rows)?;
            reader.fill_feature(feature as usize, 0, &mut column);
            Compact::new(column)
        })?;
        let (rows, width) = (labels.num_rows, self.trees_per_round());
        let batch_rounds = (BATCH / (rows * width)).clamp(1, self.num_iterations().max(1));
        let mut leaves: Vec<i32> = memory::zeroed(batch_rounds * width * rows)?;
        let (predictor, mut refitted) = (Predictor::new(self), self.copied()?);
        for (batch, trees) in refitted.trees.chunks_mut(batch_rounds * width).enumerate() {
            let options = PredictOptions {
                kind: PredictKind::Leaf,
                rounds: Rounds {
                    start: batch * batch_rounds,
                    count: Some(batch_rounds),
                },
                order: Order::ColumnMajor,
                num_threads: params.num_threads,
                ..PredictOptions::default()
            };
            let leaves = &mut leaves[..trees.len() * rows];
            predictor.predict(table, &options, &mut *leaves)?;
            for (place, (tree, leaves)) in trees.iter_mut().zip(leaves.chunks(rows)).enumerate() {
                let index = batch * batch_rounds * width + place;
                refitter.refit_tree(index, tree, bytemuck::cast_slice(leaves))?;
            }
        }
        let mut warnings = self.schema.label_warnings(table)?;
        warnings.extend(refitted.finish_refit(labels));
        Ok((refitted, warnings))
    }

    /// As [`Model::refit`], for a dataset whose rows' leaves are known: `leaves` has each row's leaf
    /// in every tree, row after row.
    pub fn refit_leaves(&self, leaves: &[i32], data: &Dataset, params: &Params) -> Result<Refit> {
        let (rows, trees, labels) = (data.num_rows(), self.trees.len(), data.metadata());
        ensure!(
            rows.checked_mul(trees) == Some(leaves.len()),
            Data,
            "a refit needs a leaf for each of the {rows} rows in each of the {trees} trees"
        );
        let params = &self.complete_params(params.clone())?;
        let mut refitter = Refitter::new(self, rows, labels, params)?;
        refitter.read_columns(|feature| linear::raw_column(data, feature).cloned())?;
        let (mut model, mut of_tree) = (self.copied()?, memory::zeroed::<u32>(rows)?);
        for (index, tree) in model.trees.iter_mut().enumerate() {
            for (own, &leaf) in of_tree
                .iter_mut()
                .zip(leaves[index..].iter().step_by(trees))
            {
                *own = leaf as u32;
                let exists = (*own as usize) < tree.num_leaves();
                ensure!(exists, Data, "tree {index} has no leaf {leaf}");
            }
            refitter.refit_tree(index, tree, &of_tree)?;
        }
        let mut scores = refitter.scores;
        for (score, init) in scores.iter_mut().zip(labels.init_score.iter().flatten()) {
            *score -= init;
        }
        Ok(Refit {
            warnings: model.finish_refit(labels),
            scores: (!model.average_output).then_some(scores),
            model,
        })
    }

    /// Forgets the state of training, and gives the refit's warnings.
    fn finish_refit(&mut self, labels: &Metadata) -> Vec<String> {
        let warning = self.init_score_warning(labels, "data to refit on");
        self.resume.clear();
        self.clear_best_score();
        self.has_init_score = labels.init_score.is_some();
        let of_tables = (!self.derived.tables.is_empty()).then(|| {
            "a refit keeps the model's target statistics, so it overfits any rows that they came from".into()
        });
        warning.into_iter().chain(of_tables).collect()
    }
}

struct Refitter<'a> {
    model: &'a Model,
    params: &'a Params,
    objective: Objective,
    pool: ForkJoinPool,
    gradients: Gradients,
    /// For each output, the start score that its first tree holds, if it holds one.
    starts: Vec<Option<f64>>,
    /// What the first trees were shrunk by before they took the start scores in.
    first_rate: f64,
    /// Under the trees refitted so far. A forest's stay at the start.
    scores: Vec<f64>,
    log_totals: LogTotals,
    /// The values of the features that linear leaves use.
    columns: FxHashMap<u32, Compact>,
}

impl<'a> Refitter<'a> {
    fn new(model: &'a Model, rows: usize, labels: &Metadata, params: &'a Params) -> Result<Self> {
        let outputs = model.trees_per_iteration;
        ensure!(
            model.link.of_mean().is_none() && params.objective.likelihood().is_none(),
            Parameter,
            "objective {} cannot be refitted; to mend its coverage on new rows, calibrate the model",
            params.objective.name()
        );
        ensure!(
            model.derived.is_empty() || !model.has_linear_trees(),
            Parameter,
            "a model with both linear_tree and derived features cannot be refitted"
        );
        ensure!(
            rows > 0 && rows == labels.num_rows,
            Data,
            "a refit needs as many rows ({rows}) as labels ({}), and at least one",
            labels.num_rows
        );
        let objective = Objective::new(params, labels)?;
        ensure!(
            !objective.is_custom() && model.linear.is_none(),
            Parameter,
            "a refit needs trees and a built-in objective"
        );
        init_model::check_outputs(outputs, objective.num_outputs())?;
        ensure!(
            model.link.objective == ObjectiveKind::Custom || model.has_scale_of(objective.link()),
            Parameter,
            "a refit keeps the model's objective, {}, and cannot take {} with another link",
            model.link.objective.name(),
            params.objective.name()
        );
        let trained = model.training_params();
        let start = |output| start_score(model, &trained, &objective, labels, output);
        let starts = Vec::from_iter((0..outputs).map(start));
        let mut scores = memory::zeroed(rows.saturating_mul(outputs))?;
        for (output, scores) in scores.chunks_mut(rows).enumerate() {
            scores.fill(match model.base_scores.get(output) {
                Some(&base) => base,
                None if model.average_output && params.boost_from_average => {
                    objective.start_score(output)
                }
                None => 0.0,
            });
        }
        if let Some(init) = labels.init_score.as_ref().filter(|_| !model.average_output) {
            model.check_init_score(init, rows)?;
            scores.copy_from_slice(init);
        }
        for (scores, start) in scores.chunks_mut(rows).zip(&starts) {
            (scores.iter_mut()).for_each(|score| *score += start.unwrap_or(0.0));
        }
        Ok(Self {
            model,
            params,
            objective,
            pool: ForkJoinPool::new(Threads::new(params.num_threads)),
            gradients: Gradients::new(rows, outputs)?,
            starts,
            first_rate: trained.learning_rate / model.num_parallel_tree as f64,
            scores,
            log_totals: LogTotals::default(),
            columns: FxHashMap::default(),
        })
    }

    /// Gets from `read` the values of each feature that a linear leaf uses.
    fn read_columns(&mut self, read: impl Fn(u32) -> Result<Compact>) -> Result<()> {
        let models = self.model.trees.iter().flat_map(|tree| &tree.linear);
        for &feature in models.flatten().flat_map(|leaf| &leaf.features) {
            if let Entry::Vacant(entry) = self.columns.entry(feature) {
                entry.insert(read(feature)?);
            }
        }
        Ok(())
    }

    fn refit_tree(&mut self, index: usize, tree: &mut Tree, leaves: &[u32]) -> Result<()> {
        let width = self.model.trees_per_round();
        let output = index % self.model.trees_per_iteration;
        if output == 0 {
            self.log_totals = LogTotals::default();
        }
        if index.is_multiple_of(width) {
            self.gradients
                .compute(&mut self.objective, &self.scores, index / width, &self.pool)?;
        }
        let rows = Partition::new(leaves, tree.num_leaves())?;
        let start = self.starts.get(index).copied().flatten();
        let rate = tree.shrinkage * start.map_or(1.0, |_| self.first_rate);
        let mut fresh = self.fresh_tree(tree, output, rate, &rows)?;
        let scores = &mut self.scores[output * leaves.len()..][..leaves.len()];
        if let Some(start) = start {
            fresh.shrink(self.first_rate);
            fresh.add_bias(start);
            // The tree is about to bring it back.
            scores.iter_mut().for_each(|score| *score -= start);
        }
        fresh.shrink(tree.shrinkage);
        if self.model.average_output && index % width == output {
            fresh.add_bias(scores[0]);
        }
        blend(tree, &fresh, self.params.refit_decay_rate);
        ensure!(
            tree.leaves.iter().all(|leaf| leaf.value.is_finite()),
            Data,
            "a refitted leaf's value is not finite; rescale the labels, or raise lambda_l2"
        );
        if self.model.average_output {
            return Ok(());
        }
        if tree.linear.is_some() {
            let column = |feature| Ok(&self.columns[&feature]);
            return linear::add_outputs(tree, column, leaves, 1.0, scores, &self.pool);
        }
        for (score, &leaf) in scores.iter_mut().zip(leaves) {
            *score += tree.leaves[leaf as usize].value;
        }
        Ok(())
    }

    /// The tree with the values that the new rows alone call for, before shrinkage by `rate`.
    fn fresh_tree(
        &mut self,
        old: &Tree,
        output: usize,
        rate: f64,
        rows: &Partition,
    ) -> Result<Tree> {
        let (params, pool) = (self.params, &self.pool);
        let (gradients, hessians) = self.gradients.of(output);
        let mut tree = old.clone();
        for (leaf, span) in tree.leaves.iter_mut().zip(rows.starts.windows(2)) {
            leaf.count = span[1] - span[0];
        }
        let leaves: Vec<usize> = (0..tree.num_leaves()).collect();
        let values = map_leaves(&tree, &leaves, pool, |leaf| {
            let (mut gradient, mut hessian) = (0.0, 1e-15);
            for &row in rows.rows(leaf).flatten() {
                gradient += f64::from(gradients[row as usize]);
                hessian += hessians.map_or(1.0, |hessians| f64::from(hessians[row as usize]));
            }
            Sums { gradient, hessian }.newton_step(params)
        });
        tree.set_leaf_values(values);
        if self.objective.renews_leaves() || !self.model.average_output {
            let loss = LeafLoss::new(&self.objective, output, &self.scores, pool);
            let rate = rate * (1.0 - params.refit_decay_rate);
            loss.adjust(&mut tree, rate, rows, &mut self.log_totals)?;
        }
        order_leaves(&mut tree, &self.model.monotone_constraints);
        self.fit_linear_leaves(&mut tree, output, rows);
        Ok(tree)
    }

    /// Each leaf keeps its features. One that cannot be solved becomes constant.
    fn fit_linear_leaves(&self, tree: &mut Tree, output: usize, rows: &Partition) {
        let Some(models) = &mut tree.linear else {
            return;
        };
        let column = |feature| &self.columns[feature];
        let columns = models
            .iter()
            .map(|m| m.features.iter().map(column).collect());
        let (inputs, lambda) = (
            Vec::from_iter(columns.enumerate()),
            self.params.linear_lambda,
        );
        let targets = self.gradients.tree_input(output, None);
        let solutions = linear::solve(&inputs, targets, lambda, rows, &self.pool);
        for ((model, leaf), solution) in models.iter_mut().zip(&tree.leaves).zip(solutions) {
            (model.constant, model.coefficients) = match solution.as_deref() {
                Some([constant, rest @ ..]) if !rest.is_empty() => (*constant, rest.to_vec()),
                _ => (leaf.value, vec![0.0; model.features.len()]),
            };
        }
    }
}

/// The score that an output's first tree is refitted from, if that tree holds a start score.
/// `trained` are the model's own parameters.
fn start_score(
    model: &Model,
    trained: &Params,
    objective: &Objective,
    labels: &Metadata,
    output: usize,
) -> Option<f64> {
    let tree = model.trees.get(output)?;
    // Taking a start score in resets a tree's shrinkage to 1, which only DART changes again.
    let may_hold_one = tree.shrinkage == 1.0 || trained.boosting == Boosting::Dart;
    let was_asked = trained.boost_from_average || !trained.base_score.is_empty();
    let has_other_start =
        model.has_init_score || model.average_output || !model.base_scores.is_empty();
    if !may_hold_one || !was_asked || has_other_start {
        return None;
    }
    // The new labels' own start is blended in like any leaf value. They have none to offer under
    // an offset, or if they lack a class or any event, which would put it near minus infinity.
    let weights = labels.weight.as_ref();
    let has_weight = |row: usize| weights.is_none_or(|all| all[row % all.len()] > 0.0);
    let is_event = |(row, label)| label != 0.0 && has_weight(row);
    let has_events = !model.link.is_logarithmic() || labels.label.iter().enumerate().any(is_event);
    if labels.init_score.is_none() && objective.needs_training(output) && has_events {
        return Some(objective.start_score(output));
    }
    // The gradients sum to zero at the start score, so the root's value is that score.
    Some(tree.statistics(tree.root()).value / tree.shrinkage).filter(|start| start.is_finite())
}

fn blend(tree: &mut Tree, fresh: &Tree, kept: f64) {
    let mix = |old: &mut f64, new: f64| *old = kept * *old + (1.0 - kept) * new;
    for (old, new) in tree.leaves.iter_mut().zip(&fresh.leaves) {
        mix(&mut old.value, new.value);
    }
    let models = tree.linear.iter_mut().flatten();
    for (old, new) in models.zip(fresh.linear.iter().flatten()) {
        mix(&mut old.constant, new.constant);
        for (old, &new) in old.coefficients.iter_mut().zip(&new.coefficients) {
            mix(old, new);
        }
    }
}

/// Restores the monotone constraints: where the two sides of a constrained split overlap, both are
/// clamped to the middle of the overlap. Clamping a whole side keeps the order within it.
pub(super) fn order_leaves(tree: &mut Tree, constraints: &[i8]) {
    let leaves_under = |root: Child| {
        let (mut pending, mut leaves) = (vec![root], Vec::new());
        while let Some(child) = pending.pop() {
            match child.place() {
                Place::Leaf(leaf) => leaves.push(leaf),
                Place::Node(node) => {
                    pending.extend([tree.nodes[node].left, tree.nodes[node].right])
                }
            }
        }
        leaves
    };
    for node in tree.nodes.iter().rev() {
        let [low, high] = match constraints.get(node.feature as usize) {
            None | Some(0) => continue,
            Some(1..) => [node.left, node.right].map(leaves_under),
            Some(_) => [node.right, node.left].map(leaves_under),
        };
        let value = |&leaf: &usize| tree.leaves[leaf].value;
        let top = low.iter().map(value).fold(f64::MIN, f64::max);
        let middle = (top + high.iter().map(value).fold(f64::MAX, f64::min)) / 2.0;
        for (side, clamp) in [(low, f64::min as fn(f64, f64) -> f64), (high, f64::max)] {
            for leaf in side {
                tree.leaves[leaf].value = clamp(tree.leaves[leaf].value, middle);
            }
        }
    }
}
