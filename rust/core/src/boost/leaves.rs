//! Leaf values that a Newton step gets wrong: percentiles, and steps that run away.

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
const SUSPECT_STEP: f64 = 2.0;
/// On a logarithmic scale, no data can call for a longer step: it multiplies odds by 500 million.
const LONGEST_STEP: f64 = 20.0;

/// The training rows that a tree was grown on.
pub trait LeafRows: Sync {
    /// One leaf's rows, ascending. Where the slices end must not affect any result.
    fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]>;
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
    let members = pool
        .size()
        .min(order.iter().map(|&place| size(place)).sum::<usize>() / TASK_ROWS);
    if members <= 1 {
        return leaves.iter().map(|&leaf| task(leaf)).collect();
    }
    order.sort_unstable_by_key(|&place| Reverse(size(place)));
    let results: Vec<OnceLock<R>> = leaves.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    pool.map(members, |_| {
        while let Some(&place) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
            results[place].get_or_init(|| task(leaves[place]));
        }
    });
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}

/// One output's loss at the scores that a tree was grown from.
pub struct Loss<'a> {
    pub objective: &'a Objective,
    pub output: usize,
    /// Of all outputs.
    pub scores: &'a [f64],
}

impl Loss<'_> {
    /// Replaces each leaf's value by the objective's percentile of its residuals.
    pub fn renew(&self, tree: &mut Tree, rows: &impl LeafRows, pool: &ForkJoinPool) -> Result<()> {
        let num_rows = self.scores.len() / self.objective.num_outputs();
        let scores = &self.scores[self.output * num_rows..][..num_rows];
        let leaves: Vec<usize> = (0..tree.num_leaves()).collect();
        let values = map_leaves(tree, &leaves, pool, |leaf| {
            self.objective
                .leaf_value(self.output, rows.rows(leaf), scores)
        });
        for (leaf, value) in tree.leaves.iter_mut().zip(values) {
            leaf.value = value?.unwrap_or(leaf.value);
        }
        Ok(())
    }

    /// The unit in which steps are judged, and the longest that can be right.
    fn limits(&self, _params: &Params) -> (f64, f64) {
        match self.objective.loss_scale() {
            Some(scale) => (scale, f64::INFINITY),
            None => (1.0 / self.objective.link().sigmoid, LONGEST_STEP),
        }
    }

    /// The leaves whose steps are long enough to need checking.
    pub fn suspects(&self, tree: &Tree, rate: f64, params: &Params) -> Vec<usize> {
        let limit = SUSPECT_STEP * self.limits(params).0;
        let is_suspect = |&leaf: &usize| (tree.leaves[leaf].value * rate).abs() > limit;
        let leaves = (0..tree.num_leaves()).filter(is_suspect);
        leaves.filter(|_| self.objective.can_overshoot()).collect()
    }

    /// Renews the leaves if the objective asks for that, and otherwise restrains them. Lists the
    /// leaves that must not become linear models.
    pub fn correct(
        &self,
        tree: &mut Tree,
        rate: f64,
        params: &Params,
        rows: &impl LeafRows,
        log_totals: &mut LogTotals,
        pool: &ForkJoinPool,
    ) -> Result<Vec<usize>> {
        if self.objective.renews_leaves() {
            self.renew(tree, rows, pool)?;
            // A linear model of a robust loss's bounded gradients would undo the renewal.
            let is_robust = self.objective.loss_scale().is_some();
            return Ok((0..tree.num_leaves()).filter(|_| is_robust).collect());
        }
        self.restrain(tree, rate, params, rows, log_totals, pool)
    }

    /// Shortens the steps that would run away once multiplied by `rate`, and lists their leaves.
    ///
    /// Where the loss is nearly straight, as for a rare positive, the hessian is tiny and a Newton
    /// step lands far beyond the minimum, where the next is worse still. A step that lowers its
    /// leaf's loss is left alone, so ordinary fits do not change.
    pub fn restrain(
        &self,
        tree: &mut Tree,
        rate: f64,
        params: &Params,
        rows: &impl LeafRows,
        log_totals: &mut LogTotals,
        pool: &ForkJoinPool,
    ) -> Result<Vec<usize>> {
        let (unit, longest) = self.limits(params);
        let step = |leaf: usize| tree.leaves[leaf].value * rate;
        let mut leaves = self.suspects(tree, rate, params);
        for rows in leaves.iter().flat_map(|&leaf| rows.rows(leaf)) {
            (self.objective).fill_log_totals(self.output, self.scores, rows, log_totals)?;
        }
        let loss = |rows: &[u32], step| {
            (self.objective).loss_along(self.output, self.scores, log_totals, rows, step)
        };
        let shortened = map_leaves(tree, &leaves, pool, |leaf| {
            let rows = memory::gathered(rows.rows(leaf).flatten().copied())?;
            let loss = |step| loss(&rows, step).unwrap_or(0.0);
            Ok(shorten(step(leaf), longest * unit, loss))
        });
        let mut shortened = shortened
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .into_iter();
        leaves.retain(|&leaf| {
            let best = shortened.next().flatten();
            best.map(|best| tree.leaves[leaf].value = best / rate.max(1.0))
                .is_some()
        });
        Ok(leaves)
    }
}

/// `None` if `step` is sound. Otherwise the best of its halves, for a convex `loss`.
fn shorten(step: f64, longest: f64, loss: impl Fn(f64) -> f64) -> Option<f64> {
    if step.abs() <= longest && loss(step) <= loss(0.0) {
        return None;
    }
    let mut step = step.clamp(-longest, longest);
    let mut least = loss(step);
    for _ in 0..128 {
        let halved = loss(step / 2.0);
        if halved >= least && halved.is_finite() {
            break;
        }
        (step, least) = (step / 2.0, halved);
    }
    Some(step)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::softplus;

    /// The log loss of a leaf whose rows all start at odds of 1 in 10,000.
    fn log_loss(positives: f64, negatives: f64) -> impl Fn(f64) -> f64 {
        move |step| positives * softplus(9.2 - step) + negatives * softplus(step - 9.2)
    }

    #[test]
    fn only_harmful_or_absurd_steps_are_shortened() {
        assert_eq!(shorten(5.0, 20.0, log_loss(1.0, 19.0)), None);
        assert_eq!(shorten(12.0, 20.0, log_loss(1.0, 19.0)), Some(6.0));
        assert_eq!(shorten(500.0, 20.0, log_loss(1.0, 19.0)), Some(5.0));
        assert_eq!(shorten(500.0, 20.0, log_loss(20.0, 0.0)), Some(20.0));
    }
}
