//! Losses, as the gradients and hessians that trees are fitted to.
//!
//! Scores, gradients and hessians are output-major: `values[output * num_rows + row]`.

mod aft;
mod cox;
mod cumulative;
mod distribution;
mod labels;
mod link;
mod loss;
mod percentile;
mod pointwise;
pub(crate) mod predictive;
pub(crate) mod rank;
mod renewal;
mod row_blocks;
mod shared_percentiles;
mod softmax;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use aft::Aft;
pub(crate) use cox::Cox;
use distribution::DistributionLoss;
pub(crate) use labels::{KeptRows, Labels, Weights};
pub use link::{Link, to_probabilities};
pub(crate) use loss::{LARGEST_EXPONENT, LARGEST_LOG_ODDS, probability_of_event, relative_weight};
pub(crate) use pointwise::Pointwise;
use rank::{LambdaRank, Xendcg};
use row_blocks::Round;
pub(crate) use softmax::{LogTotals, Softmax};

use crate::collective::RowOwners;
use crate::dataset::Metadata;
use crate::params::{Family, MAX_OUTPUTS, ObjectiveKind, Params, Start};
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, fail, memory};

/// A loss bound to the training labels. It keeps its own compact copy of them.
pub struct Objective {
    link: Link,
    rows: usize,
    loss: BoundLoss,
    /// The rows that `loss` is bound to.
    kept: KeptRows,
    start_scores: Vec<f64>,
    needs_training: Vec<bool>,
    /// Which worker holds each training row.
    owners: RowOwners,
    /// Whether this worker is bound to all workers' rows; see [`needs_all_rows`].
    has_all_rows: bool,
}

/// One implementation for each [`Family`].
enum BoundLoss {
    Custom,
    Pointwise(Pointwise),
    Softmax(Softmax),
    LambdaRank(Box<LambdaRank>),
    Xendcg(Xendcg),
    Cox(Cox),
    Aft(Aft),
    Distribution(DistributionLoss),
}

impl Objective {
    /// Checks the labels. With `objective=custom` the result has a link and a number of outputs,
    /// but no gradients.
    pub fn new(params: &Params, metadata: &Metadata) -> Result<Objective> {
        if metadata.owners.is_shared() && needs_all_rows(params, metadata) {
            let whole = metadata.transferred(&metadata.owners.everything())?;
            return Ok(Objective {
                owners: metadata.owners.clone(),
                has_all_rows: true,
                ..Objective::new(params, &whole)?
            });
        }
        let link = Link::from_params(params, metadata.num_targets);
        let (descriptor, outputs) = (params.descriptor(), link.num_outputs());
        let reader = &format!("objective {}", params.objective_name());
        check_targets(params, metadata.num_targets, reader)?;
        let mut labels = Labels::new(params, metadata, reader.clone());
        if let Family::LambdaRank | Family::Xendcg | Family::Cox = descriptor.family {
            labels.drop_weightless_rows()?;
        }
        let loss = match descriptor.family {
            Family::Custom => BoundLoss::Custom,
            Family::Pointwise(of) => BoundLoss::Pointwise(Pointwise::new(params, &labels, of)?),
            Family::Softmax => BoundLoss::Softmax(Softmax::new(params, &labels)?),
            Family::LambdaRank => BoundLoss::LambdaRank(LambdaRank::new(params, &labels)?.into()),
            Family::Xendcg => BoundLoss::Xendcg(Xendcg::new(params, &labels)?),
            Family::Cox => BoundLoss::Cox(Cox::new(&labels)?),
            Family::Aft => BoundLoss::Aft(Aft::new(params, &labels)?),
            Family::Distribution(likelihood) => {
                BoundLoss::Distribution(DistributionLoss::new(params, &labels, likelihood)?)
            }
        };
        // Each output's start score, and whether it has more to learn.
        let (mut start_scores, mut needs_training): (Vec<_>, Vec<_>) =
            match (&loss, descriptor.start) {
                (_, Start::Constant(score)) => (vec![score; outputs], vec![true; outputs]),
                (BoundLoss::Pointwise(loss), _) => (0..outputs)
                    .map(|output| loss.start(params, output))
                    .collect::<Result<_>>()?,
                (BoundLoss::Softmax(loss), start) => loss.starts(start)?,
                (BoundLoss::Aft(loss), _) => (vec![loss.mean_log_time()?], vec![true]),
                (BoundLoss::Distribution(loss), _) => {
                    (loss.starts[..outputs].to_vec(), loss.needs_training())
                }
                _ => (vec![0.0; outputs], vec![true; outputs]),
            };
        let given = &params.base_score;
        ensure!(
            given.len() <= 1 || given.len() == outputs,
            Parameter,
            "base_score has {} values, but the model has {outputs} outputs",
            given.len()
        );
        if !given.is_empty() {
            start_scores = link.raw_base_scores(given.iter().copied().cycle().take(outputs));
            needs_training.fill(true);
        } else if link.is_cumulative {
            cumulative::to_scores(&mut start_scores);
        }
        for (score, base_score) in start_scores.iter().zip(given) {
            ensure!(
                score.is_finite(),
                Parameter,
                "base_score={base_score} is not a prediction that {reader} can make"
            );
        }
        Ok(Objective {
            link,
            rows: metadata.num_rows,
            loss,
            kept: labels.kept,
            start_scores,
            needs_training,
            owners: metadata.owners.clone(),
            has_all_rows: false,
        })
    }

    pub fn softmax(&self) -> Option<&Softmax> {
        match &self.loss {
            BoundLoss::Softmax(loss) => Some(loss),
            _ => None,
        }
    }

    pub fn pointwise(&self) -> Option<&Pointwise> {
        match &self.loss {
            BoundLoss::Pointwise(loss) => Some(loss),
            _ => None,
        }
    }

    pub fn distribution(&self) -> Option<&DistributionLoss> {
        match &self.loss {
            BoundLoss::Distribution(loss) => Some(loss),
            _ => None,
        }
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Classes, targets, levels or a distribution's parameters.
    pub fn num_outputs(&self) -> usize {
        self.link.num_outputs()
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.loss, BoundLoss::Custom)
    }

    /// The best constant raw score, or that of `base_score`. It ignores `boost_from_average`.
    pub fn start_score(&self, output: usize) -> f64 {
        self.start_scores[output]
    }

    /// The scores that the first round corrects, given the rows' `init_score`. That takes the place
    /// of the start scores, except that a distribution's is only an offset to its mean.
    pub fn first_scores(&self, init_score: Option<&[f64]>) -> Result<Vec<f64>> {
        if let Some(given) = init_score.filter(|_| self.distribution().is_none()) {
            return memory::copied(given);
        }
        let offset = |place| init_score.and_then(|all| all.get(place)).unwrap_or(&0.0);
        let score = |place: usize| self.start_score(place / self.rows) + offset(place);
        memory::collected((0..self.rows.saturating_mul(self.num_outputs())).map(score))
    }

    pub fn owners(&self) -> &RowOwners {
        &self.owners
    }

    /// False for a class that holds every row or none: its start score is all there is to learn.
    pub fn needs_training(&self, output: usize) -> bool {
        self.needs_training[output]
    }

    /// Fills the gradients and hessians of every output. `iteration` counts from the model's
    /// first round. With [`Objective::has_constant_hessian`], `hessians` is not touched and may
    /// be empty.
    pub fn gradients(
        &mut self,
        scores: &[f64],
        iteration: usize,
        gradients: &mut [f32],
        hessians: &mut [f32],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        if !self.has_all_rows {
            return self.fill(scores, iteration, gradients, hessians, pool);
        }
        let all_scores = self.owners.transfer(scores, &self.owners.everything())?;
        let mut all = memory::zeroed(2 * self.rows)?;
        let (all_gradients, all_hessians) = all.split_at_mut(self.rows);
        self.fill(&all_scores, iteration, all_gradients, all_hessians, pool)?;
        for span in self.owners.spans(scores.len()) {
            gradients[span.rows.clone()].copy_from_slice(&all_gradients[span.numbers()]);
            hessians[span.rows.clone()].copy_from_slice(&all_hessians[span.numbers()]);
        }
        Ok(())
    }

    /// [`Objective::gradients`] of the rows that the loss is bound to.
    fn fill(
        &mut self,
        scores: &[f64],
        iteration: usize,
        gradients: &mut [f32],
        hessians: &mut [f32],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let (len, is_constant) = (self.rows * self.num_outputs(), self.has_constant_hessian());
        ensure!(
            scores.len() == len && gradients.len() == len && (is_constant || hessians.len() == len),
            Data,
            "the number of scores ({}) is not the rows times the outputs ({len})",
            scores.len()
        );
        let scores = &*self.kept.gather(scores)?;
        let round = &mut Round {
            scores,
            iteration,
            gradients: &mut gradients[..scores.len()],
            hessians: &mut hessians[..if is_constant { 0 } else { scores.len() }],
            pool,
        };
        match &mut self.loss {
            BoundLoss::Custom => fail!(
                Parameter,
                "there is no objective function: name an objective, or supply gradients and hessians"
            ),
            _ if len == 0 => {}
            BoundLoss::Pointwise(loss) => loss.gradients(round)?,
            BoundLoss::Softmax(loss) => loss.gradients(round),
            BoundLoss::LambdaRank(loss) => loss.gradients(round)?,
            BoundLoss::Xendcg(loss) => loss.gradients(round)?,
            BoundLoss::Cox(loss) => loss.gradients(round)?,
            BoundLoss::Aft(loss) => loss.gradients(round),
            BoundLoss::Distribution(loss) => loss.gradients(round)?,
        }
        self.kept.scatter(gradients);
        self.kept.scatter(hessians);
        Ok(())
    }

    /// Whether every hessian is 1.
    pub fn has_constant_hessian(&self) -> bool {
        self.pointwise().is_some_and(Pointwise::has_unit_hessians)
    }

    /// Whether leaf values must be replaced by [`Objective::leaf_value`].
    pub fn renews_leaves(&self) -> bool {
        self.pointwise().is_some_and(Pointwise::renews_leaves)
    }

    /// The value that minimises a leaf's loss, or `None` if its rows have no weight. `scores` are
    /// those of this output alone. Leaves can be renewed in parallel.
    pub fn leaf_value<'a>(
        &self,
        output: usize,
        rows: impl Iterator<Item = &'a [u32]>,
        scores: &[f64],
    ) -> Result<Option<f64>> {
        let value = |loss: &Pointwise| loss.leaf_value(output, &Vec::from_iter(rows), scores);
        self.pointwise().map_or(Ok(None), value)
    }

    /// [`Objective::leaf_value`] of each leaf, over the rows that all workers have in it.
    pub fn shared_leaf_values(
        &self,
        output: usize,
        leaves: &[Vec<&[u32]>],
        scores: &[f64],
    ) -> Result<Vec<Option<f64>>> {
        let values = |loss: &Pointwise| loss.shared_leaf_values(output, leaves, scores);
        self.pointwise().map_or(Ok(Vec::new()), values)
    }

    /// Prepares for [`Objective::loss_along`] on these rows. Outputs must come in ascending order.
    pub fn fill_log_totals(
        &self,
        output: usize,
        scores: &[f64],
        rows: &[u32],
        log_totals: &mut LogTotals,
    ) -> Result<()> {
        match &self.loss {
            BoundLoss::Softmax(softmax) => softmax.fill(scores, output, rows, log_totals),
            _ => Ok(()),
        }
    }

    /// Whether Newton steps can run away, and [`Objective::loss_along`] gives a loss.
    pub fn can_overshoot(&self) -> bool {
        match &self.loss {
            BoundLoss::Pointwise(loss) => loss.loss(0, 0, 0.0).is_some(),
            loss => matches!(loss, BoundLoss::Softmax(_) | BoundLoss::Aft(_)),
        }
    }

    /// The weighted loss of `rows`, up to a constant, if `step` were added to one output's score.
    /// `scores` hold all outputs. `None` for a loss whose Newton steps cannot run away.
    pub fn loss_along(
        &self,
        output: usize,
        scores: &[f64],
        log_totals: &LogTotals,
        rows: &[u32],
        step: f64,
    ) -> Option<f64> {
        let moved = |row: usize| scores[output * self.rows + row] + step;
        let loss = |row: usize| match &self.loss {
            BoundLoss::Pointwise(loss) => loss.loss(output, row, moved(row)),
            BoundLoss::Softmax(loss) => {
                let score = scores[output * self.rows + row];
                Some(loss.loss(row, output, score, log_totals, step))
            }
            BoundLoss::Aft(loss) => Some(loss.weights.get(row) * loss.loss(row, moved(row))),
            _ => None,
        };
        rows.iter().map(|&row| loss(row as usize)).sum()
    }

    /// For a robust loss, the size of residual beyond which it is nearly linear.
    pub fn loss_scale(&self) -> Option<f64> {
        self.pointwise()?.outputs[0].loss.scale()
    }

    /// What the objective has learnt besides the trees (position biases), for exact resuming.
    pub fn state(&self) -> Vec<f64> {
        match &self.loss {
            BoundLoss::LambdaRank(loss) => loss.state(),
            _ => Vec::new(),
        }
    }

    /// Takes back a [`Objective::state`]. One that does not fit the data is ignored.
    pub fn restore(&mut self, state: &[f64]) {
        if let BoundLoss::LambdaRank(loss) = &mut self.loss {
            loss.restore(state);
        }
    }
}

/// Whether a row's gradient depends on every other row, through a risk set, one query that holds
/// them all, or a bias of positions. Each worker then computes the gradients of all rows.
fn needs_all_rows(params: &Params, metadata: &Metadata) -> bool {
    let has_bias = metadata.position.is_some()
        || params.lambdarank_unbiased && params.objective != ObjectiveKind::LambdaRank;
    match params.descriptor().family {
        Family::Cox => true,
        Family::LambdaRank => has_bias || metadata.query_boundaries.is_none(),
        Family::Xendcg => metadata.query_boundaries.is_none(),
        _ => false,
    }
}

fn check_targets(params: &Params, targets: usize, reader: &str) -> Result<()> {
    let family = params.descriptor().family;
    let is_by_row = matches!(family, Family::Pointwise(_) | Family::Custom);
    ensure!(
        targets <= 1 || (is_by_row && params.num_class == 1),
        Data,
        "{reader} takes one label a row, but the label has {targets} columns"
    );
    ensure!(
        targets <= 1 || params.alpha.len() == 1,
        Data,
        "several levels take one label a row, but the label has {targets} columns"
    );
    ensure!(
        targets <= MAX_OUTPUTS,
        Data,
        "the label has {targets} columns, and the limit is {MAX_OUTPUTS}"
    );
    Ok(())
}
