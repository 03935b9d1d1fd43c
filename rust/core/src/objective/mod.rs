//! Losses, as the gradients and hessians that trees are fitted to.
//!
//! Scores, gradients and hessians are output-major: `values[output * num_rows + row]`.

mod aft;
mod cox;
mod labels;
mod link;
mod loss;
mod percentile;
mod pointwise;
pub(crate) mod rank;
mod shares;
mod softmax;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use aft::Aft;
pub(crate) use cox::Cox;
pub(crate) use labels::{Domain, Weights};
pub use link::Link;
pub(crate) use loss::chance_of_any;
pub(crate) use percentile::sortable;
use pointwise::Pointwise;
use rank::{LambdaRank, Xendcg};
use softmax::Softmax;

use crate::dataset::Metadata;
use crate::math::ln;
use crate::params::{MAX_OUTPUTS, ObjectiveKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, fail};

/// A loss bound to the training labels. It keeps its own compact copy of them.
pub struct Objective {
    link: Link,
    rows: usize,
    family: Family,
    starts: Vec<Start>,
}

enum Family {
    Custom,
    Pointwise(Pointwise),
    Softmax(Softmax),
    LambdaRank(Box<LambdaRank>),
    Xendcg(Xendcg),
    Cox(Cox),
    Aft(Aft),
}

/// Where one output begins.
#[derive(Clone, Copy)]
struct Start {
    score: f64,
    needs_training: bool,
}

impl Start {
    fn at(score: f64) -> Start {
        Start {
            score,
            needs_training: true,
        }
    }
}

impl Objective {
    /// Checks the labels. With `objective=custom` the result has a link and a number of outputs,
    /// but no gradients.
    pub fn new(params: &Params, metadata: &Metadata) -> Result<Objective> {
        use ObjectiveKind::*;
        let link = Link::from_params(params, metadata.num_targets);
        let name = link.xgboost_name().filter(|_| params.is_xgboost());
        let user = &format!("objective {}", name.unwrap_or(params.objective.name()));
        check_targets(params, metadata.num_targets, user)?;
        let family = match params.objective {
            Custom => Family::Custom,
            Multiclass => Family::Softmax(Softmax::new(params, metadata, user)?),
            LambdaRank | RankPairwise | RankNdcg | RankMap => {
                Family::LambdaRank(Box::new(self::LambdaRank::new(params, metadata, user)?))
            }
            RankXendcg => Family::Xendcg(Xendcg::new(params, metadata, user)?),
            Cox => Family::Cox(self::Cox::new(params, metadata, user)?),
            Aft => Family::Aft(self::Aft::new(params, metadata, user)?),
            _ => Family::Pointwise(Pointwise::new(params, metadata, &link, user)?),
        };
        let outputs = link.num_outputs();
        let mut starts = match &family {
            Family::Pointwise(pointwise) => (0..outputs)
                .map(|output| pointwise.start(params, output))
                .collect::<Result<_>>()?,
            Family::Softmax(softmax) => softmax.starts(params),
            Family::Cox(cox) => vec![Start::at(cox.start()?)],
            Family::Aft(_) if params.is_xgboost() => vec![Start::at(ln(0.5))],
            Family::Aft(aft) => vec![Start::at(aft.typical_score())],
            _ => vec![Start::at(0.0); outputs],
        };
        let given = &params.base_score;
        ensure!(
            given.len() <= 1 || given.len() == outputs,
            Parameter,
            "base_score has {} values, but the model has {outputs} outputs",
            given.len()
        );
        for (start, &base_score) in starts.iter_mut().zip(given.iter().cycle()) {
            *start = Start::at(link.raw_base_score(base_score));
            ensure!(
                start.score.is_finite(),
                Parameter,
                "base_score={base_score} is not a prediction that {user} can make"
            );
        }
        Ok(Objective {
            link,
            rows: metadata.num_rows,
            family,
            starts,
        })
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Classes, targets or quantile levels.
    pub fn num_outputs(&self) -> usize {
        self.link.num_outputs()
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.family, Family::Custom)
    }

    /// The best constant raw score, or that of `base_score`. It ignores `boost_from_average`.
    pub fn start_score(&self, output: usize) -> f64 {
        self.starts[output].score
    }

    /// Takes the start scores of an objective that has seen all workers' rows.
    pub fn start_as(&mut self, whole: &Objective) {
        self.starts.clone_from(&whole.starts);
    }

    /// False for a class that holds every row or none: its start score is all there is to learn.
    pub fn needs_training(&self, output: usize) -> bool {
        self.starts[output].needs_training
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
        let (len, is_constant) = (self.rows * self.num_outputs(), self.has_constant_hessian());
        ensure!(
            scores.len() == len && gradients.len() == len && (is_constant || hessians.len() == len),
            Data,
            "the number of scores ({}) is not the rows times the outputs ({len})",
            scores.len()
        );
        let hessians = if is_constant { &mut [] } else { hessians };
        match &mut self.family {
            Family::Custom => fail!(
                Parameter,
                "there is no objective function: name an objective, or supply gradients and hessians"
            ),
            _ if len == 0 => {}
            Family::Pointwise(loss) => loss.gradients(scores, gradients, hessians, pool),
            Family::Softmax(loss) => loss.gradients(scores, gradients, hessians, pool),
            Family::LambdaRank(loss) => {
                loss.gradients(scores, iteration, gradients, hessians, pool)?
            }
            Family::Xendcg(loss) => loss.gradients(scores, iteration, gradients, hessians, pool)?,
            Family::Cox(loss) => loss.gradients(scores, gradients, hessians)?,
            Family::Aft(loss) => loss.gradients(scores, gradients, hessians, pool),
        }
        Ok(())
    }

    /// Whether every hessian is 1.
    pub fn has_constant_hessian(&self) -> bool {
        matches!(&self.family, Family::Pointwise(loss) if loss.has_constant_hessian())
    }

    /// Whether leaf values must be replaced by [`Objective::leaf_value`].
    pub fn renews_leaves(&self) -> bool {
        matches!(&self.family, Family::Pointwise(loss) if loss.renews_leaves())
    }

    /// The percentile of a leaf's residuals, or `None` if it has no rows. `scores` are those of
    /// this output alone. Leaves can be renewed in parallel.
    pub fn leaf_value<'a>(
        &self,
        output: usize,
        rows: impl Iterator<Item = &'a [u32]>,
        scores: &[f64],
    ) -> Result<Option<f64>> {
        match &self.family {
            Family::Pointwise(loss) => loss.leaf_value(output, &Vec::from_iter(rows), scores),
            _ => Ok(None),
        }
    }

    /// The weighted loss of `rows`, up to a constant, if `step` were added to one output's score.
    /// `scores` hold all outputs. `None` for a loss whose Newton steps cannot run away.
    pub fn loss_along(
        &self,
        output: usize,
        scores: &[f64],
        rows: &[u32],
        step: f64,
    ) -> Option<f64> {
        let moved = |row: usize| scores[output * self.rows + row] + step;
        let loss = |row: usize| match &self.family {
            Family::Pointwise(loss) => loss.loss(output, row, moved(row)),
            Family::Softmax(loss) => Some(loss.loss(scores, row, output, step)),
            Family::Aft(loss) => Some(loss.weights.get(row) * loss.loss(row, moved(row))),
            _ => None,
        };
        rows.iter().map(|&row| loss(row as usize)).sum()
    }

    /// What the objective has learnt besides the trees (position biases), for exact resuming.
    pub fn state(&self) -> Vec<f64> {
        match &self.family {
            Family::LambdaRank(loss) => loss.state(),
            _ => Vec::new(),
        }
    }

    /// Takes back a [`Objective::state`]. One that does not fit the data is ignored.
    pub fn restore(&mut self, state: &[f64]) {
        if let Family::LambdaRank(loss) = &mut self.family {
            loss.restore(state);
        }
    }
}

fn check_targets(params: &Params, targets: usize, user: &str) -> Result<()> {
    let kind = params.objective;
    let takes_one = kind.is_ranking()
        || params.num_class > 1
        || matches!(kind, ObjectiveKind::Cox | ObjectiveKind::Aft);
    ensure!(
        targets <= 1 || !takes_one,
        Data,
        "{user} takes one label a row, but the label has {targets} columns"
    );
    ensure!(
        targets <= 1 || params.alpha.len() == 1,
        Data,
        "several quantile levels take one label a row, but the label has {targets} columns"
    );
    ensure!(
        targets <= MAX_OUTPUTS,
        Data,
        "the label has {targets} columns, and the limit is {MAX_OUTPUTS}"
    );
    Ok(())
}
