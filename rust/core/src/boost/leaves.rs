//! Leaf values that a Newton step gets wrong: percentiles, and steps that overshoot.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::model::Tree;
use crate::objective::{LogTotals, Objective};
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// Fewer rows than this are not worth another thread.
const TASK_ROWS: usize = 4096;
/// A step, learning rate included, is checked against the loss from this many units on.
const LONG_STEP: f64 = 2.0;
/// On a logarithmic scale, no data can call for a longer step: it multiplies odds by 500 million.
const LONGEST_STEP: f64 = 20.0;

/// The training rows that a tree was grown on.
pub trait LeafRows: Sync {
    /// One leaf's rows, ascending. Where the slices end must not affect any result.
    fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]>;
}

/// The sums over the rows that reach a node.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub gradient: f64,
    pub hessian: f64,
}

impl Sums {
    pub fn penalised_gradient(self, params: &Params) -> f64 {
        self.gradient - self.gradient.clamp(-params.lambda_l1, params.lambda_l1)
    }

    pub fn newton_step(self, params: &Params) -> f64 {
        let step = -self.penalised_gradient(params) / (self.hessian + params.lambda_l2);
        match params.max_delta_step {
            longest if longest > 0.0 => step.clamp(-longest, longest),
            _ => step,
        }
    }
}

/// Rows grouped by their leaves.
pub struct Partition {
    order: Vec<u32>,
    pub starts: Vec<u32>,
}

impl Partition {
    /// Groups the rows, given each one's leaf.
    pub fn new(leaves: &[u32], num_leaves: usize) -> Result<Self> {
        let mut order = memory::zeroed(leaves.len())?;
        let starts = group_by_leaf(leaves, num_leaves, &mut order);
        Ok(Self { order, starts })
    }
}

impl LeafRows for Partition {
    fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> {
        std::iter::once(&self.order[self.starts[leaf] as usize..self.starts[leaf + 1] as usize])
    }
}

/// Lists the rows in `order` by leaf. Returns where each leaf's start, with their count last.
pub fn group_by_leaf(leaves: &[u32], num_leaves: usize, order: &mut [u32]) -> Vec<u32> {
    // Each count goes two places up: summing makes it a start, and filling moves it one down.
    let mut starts = vec![0u32; num_leaves + 2];
    for &leaf in leaves {
        starts[leaf as usize + 2] += 1;
    }
    for leaf in 2..starts.len() {
        starts[leaf] += starts[leaf - 1];
    }
    for (row, &leaf) in (0..).zip(leaves) {
        let next = &mut starts[leaf as usize + 1];
        order[*next as usize] = row;
        *next += 1;
    }
    starts.pop();
    starts
}

/// The results of `task` for each of `leaves`. Threads take the largest leaves first.
pub fn map_leaves<R: Send + Sync>(
    tree: &Tree,
    leaves: &[usize],
    pool: &ForkJoinPool,
    task: impl Fn(usize) -> R + Sync,
) -> Vec<R> {
    let size = |place: usize| tree.leaves[leaves[place]].count as usize;
    let mut order: Vec<usize> = (0..leaves.len()).collect();
    let rows: usize = (0..leaves.len()).map(size).sum();
    let threads = pool.size().min(rows / TASK_ROWS);
    if threads <= 1 {
        return leaves.iter().map(|&leaf| task(leaf)).collect();
    }
    order.sort_unstable_by_key(|&place| Reverse(size(place)));
    let results: Vec<OnceLock<R>> = leaves.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    pool.map(threads, |_| {
        while let Some(&place) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
            results[place].get_or_init(|| task(leaves[place]));
        }
    });
    Vec::from_iter(results.into_iter().filter_map(OnceLock::into_inner))
}

/// One output's loss at the scores that a tree was grown from.
#[derive(Clone, Copy)]
pub struct LeafLoss<'a> {
    pub objective: &'a Objective,
    pub output: usize,
    /// Of all outputs.
    pub scores: &'a [f64],
    pub pool: &'a ForkJoinPool,
}

impl<'a> LeafLoss<'a> {
    pub fn new(
        objective: &'a Objective,
        output: usize,
        scores: &'a [f64],
        pool: &'a ForkJoinPool,
    ) -> Self {
        Self {
            objective,
            output,
            scores,
            pool,
        }
    }

    /// Renews the leaves if the objective asks for that, and otherwise shortens the steps that
    /// overshoot at this learning rate. Lists the leaves that must not become linear models.
    pub fn adjust(
        &self,
        tree: &mut Tree,
        rate: f64,
        rows: &impl LeafRows,
        log_totals: &mut LogTotals,
    ) -> Result<Vec<usize>> {
        if !self.objective.renews_leaves() {
            return self.shorten_steps(tree, rate, rows, log_totals);
        }
        self.renew(tree, rows)?;
        // A linear model of a robust loss's bounded gradients would undo the renewal.
        let is_robust = self.objective.loss_scale().is_some();
        Ok((0..tree.num_leaves()).filter(|_| is_robust).collect())
    }

    /// LightGBM's `RenewTreeOutput`: each leaf takes the objective's percentile of its residuals.
    pub fn renew(&self, tree: &mut Tree, rows: &impl LeafRows) -> Result<()> {
        let num_rows = self.scores.len() / self.objective.num_outputs();
        let scores = &self.scores[self.output * num_rows..][..num_rows];
        let leaves: Vec<usize> = (0..tree.num_leaves()).collect();
        let value = |leaf| (self.objective).leaf_value(self.output, rows.rows(leaf), scores);
        let values = if self.objective.owners().is_shared() {
            let rows = Vec::from_iter(leaves.iter().map(|&leaf| rows.rows(leaf).collect()));
            (self.objective).shared_leaf_values(self.output, &rows, scores)?
        } else {
            let values = map_leaves(tree, &leaves, self.pool, value);
            values.into_iter().collect::<Result<_>>()?
        };
        for (leaf, value) in tree.leaves.iter_mut().zip(values) {
            leaf.value = value.unwrap_or(leaf.value);
        }
        Ok(())
    }

    /// The unit in which steps are measured, and the most units that can be right.
    fn step_limits(&self) -> (f64, f64) {
        match self.objective.loss_scale() {
            Some(scale) => (scale, f64::INFINITY),
            None => (1.0 / self.objective.link().sigmoid, LONGEST_STEP),
        }
    }

    /// The leaves whose steps, at this learning rate, are long enough to overshoot.
    pub fn leaves_that_may_overshoot(&self, tree: &Tree, rate: f64) -> Vec<usize> {
        let limit = LONG_STEP * self.step_limits().0;
        let is_long = |&leaf: &usize| (tree.leaves[leaf].value * rate).abs() > limit;
        let leaves = (0..tree.num_leaves()).filter(is_long);
        leaves.filter(|_| self.objective.can_overshoot()).collect()
    }

    /// Shortens the steps that raise their own leaf's loss, and lists those leaves.
    ///
    /// Where the loss is nearly straight, as for a rare positive, the hessian is tiny and a Newton
    /// step lands far beyond the minimum, where the next is worse still. A step that lowers its
    /// leaf's loss is left alone, so ordinary fits do not change.
    fn shorten_steps(
        &self,
        tree: &mut Tree,
        rate: f64,
        rows: &impl LeafRows,
        log_totals: &mut LogTotals,
    ) -> Result<Vec<usize>> {
        let (objective, output, scores) = (self.objective, self.output, self.scores);
        let (leaves, (unit, longest)) = (
            self.leaves_that_may_overshoot(tree, rate),
            self.step_limits(),
        );
        for rows in leaves.iter().flat_map(|&leaf| rows.rows(leaf)) {
            objective.fill_log_totals(output, scores, rows, log_totals)?;
        }
        let log_totals = &*log_totals;
        let shortened = |leaf: usize| -> Result<_> {
            let rows = memory::gathered(rows.rows(leaf).flatten().copied())?;
            let loss = |step| self.along(log_totals, &rows, step);
            shorten(tree.leaves[leaf].value * rate, longest * unit, loss)
        };
        let steps: Vec<_> = match objective.owners().is_shared() {
            // Workers must take the leaves in the same order, and stop at the first error.
            true => leaves.iter().map(|&leaf| shortened(leaf)).collect(),
            false => {
                (map_leaves(tree, &leaves, self.pool, shortened).into_iter()).collect::<Result<_>>()
            }
        }?;
        Ok(take_steps(tree, rate, leaves, steps))
    }

    /// The same, given what computes a leaf's loss after a step.
    pub fn shorten_steps_by(
        &self,
        tree: &mut Tree,
        rate: f64,
        mut loss: impl FnMut(usize, f64) -> Result<f64>,
    ) -> Result<Vec<usize>> {
        let (leaves, (unit, longest)) = (
            self.leaves_that_may_overshoot(tree, rate),
            self.step_limits(),
        );
        let step = |&leaf: &usize| {
            shorten(tree.leaves[leaf].value * rate, longest * unit, |step| {
                loss(leaf, step)
            })
        };
        let steps = leaves.iter().map(step).collect::<Result<_>>()?;
        Ok(take_steps(tree, rate, leaves, steps))
    }

    /// The loss of a leaf's `rows`, and of other workers' rows in it, if it took this step.
    fn along(&self, log_totals: &LogTotals, rows: &[u32], step: f64) -> Result<f64> {
        let (objective, owners) = (self.objective, self.objective.owners());
        let loss = |rows: &[u32]| {
            let loss = objective.loss_along(self.output, self.scores, log_totals, rows, step);
            loss.unwrap_or(0.0)
        };
        if !owners.is_shared() {
            return Ok(loss(rows));
        }
        let losses = memory::collected(rows.iter().map(|&row| (row, [loss(&[row])])))?;
        Ok(owners.sum_lists(self.scores.len() / objective.num_outputs(), &[losses])?[0][0])
    }
}

/// Gives these leaves their shortened steps, and lists those that had one.
fn take_steps(
    tree: &mut Tree,
    rate: f64,
    leaves: Vec<usize>,
    steps: Vec<Option<f64>>,
) -> Vec<usize> {
    let mut shortened = Vec::new();
    for (leaf, step) in leaves.into_iter().zip(steps) {
        if let Some(step) = step {
            tree.leaves[leaf].value = step / rate.max(1.0);
            shortened.push(leaf);
        }
    }
    shortened
}

/// `None` if `step` is sound. Otherwise the best of its halves, for a convex `loss`.
fn shorten(
    step: f64,
    longest: f64,
    mut loss: impl FnMut(f64) -> Result<f64>,
) -> Result<Option<f64>> {
    if step.abs() <= longest && loss(step)? <= loss(0.0)? {
        return Ok(None);
    }
    let mut step = step.clamp(-longest, longest);
    let mut least = loss(step)?;
    for _ in 0..128 {
        let halved = loss(step / 2.0)?;
        if halved >= least && halved.is_finite() {
            break;
        }
        (step, least) = (step / 2.0, halved);
    }
    Ok(Some(step))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::softplus;

    /// The log loss of a leaf whose rows all start at odds of 1 in 10,000.
    fn log_loss(positives: f64, negatives: f64) -> impl Fn(f64) -> Result<f64> {
        move |step| Ok(positives * softplus(9.2 - step) + negatives * softplus(step - 9.2))
    }

    #[test]
    fn only_harmful_or_absurd_steps_are_shortened() {
        let shorten = |step, longest, loss| shorten(step, longest, loss).unwrap();
        assert_eq!(shorten(5.0, 20.0, log_loss(1.0, 19.0)), None);
        assert_eq!(shorten(12.0, 20.0, log_loss(1.0, 19.0)), Some(6.0));
        assert_eq!(shorten(500.0, 20.0, log_loss(1.0, 19.0)), Some(5.0));
        assert_eq!(shorten(500.0, 20.0, log_loss(20.0, 0.0)), Some(20.0));
    }
}
