//! The trees of a distribution's spread, which are grown under settings of their own.

use super::{GrownTree, Learner};
use crate::Result;
use crate::backend::TreeInput;
use crate::params::{GrowPolicy, Params};
use crate::tree::{Cutoff, TreeConfig};

/// A spread is harder to learn than a mean, so its trees have at most this many leaves,
const SPREAD_LEAVES: usize = 8;
/// at least this many rows in each,
const SPREAD_LEAF_ROWS: usize = 30;
/// and only splits whose chi-squared statistic exceeds this.
const SPREAD_GAIN: f64 = 6.0;

pub(super) struct SpreadTrees {
    config: TreeConfig,
    cutoff: Cutoff,
}

impl SpreadTrees {
    /// Those that go with the mean's trees, if the objective fits a distribution.
    pub fn beside(mean: &TreeConfig) -> Result<Option<Self>> {
        if mean.params.objective.likelihood().is_none() {
            return Ok(None);
        }
        let params = spread_params(&mean.params);
        Ok(Some(Self {
            config: TreeConfig::new(&mean.data, &params, mean.total_rows, None)?,
            cutoff: Cutoff::default(),
        }))
    }
}

/// Monotone constraints, forced splits and all that is on the scale of the mean's gradients are for
/// the mean alone.
fn spread_params(params: &Params) -> Params {
    let usual = Params::default();
    Params {
        grow_policy: GrowPolicy::Lossguide,
        num_leaves: params.num_leaves.min(SPREAD_LEAVES),
        min_data_in_leaf: params.min_data_in_leaf.max(SPREAD_LEAF_ROWS),
        min_gain_to_split: SPREAD_GAIN,
        min_sum_hessian_in_leaf: usual.min_sum_hessian_in_leaf,
        lambda_l1: 0.0,
        lambda_l2: 0.0,
        max_delta_step: 0.0,
        cat_l2: usual.cat_l2,
        cat_smooth: usual.cat_smooth,
        min_data_per_group: usual.min_data_per_group,
        extra_trees: false,
        random_thresholds: false,
        random_strength: 0.0,
        monotone_constraints: Vec::new(),
        forcedsplits_filename: String::new(),
        ..params.clone()
    }
}

impl Learner {
    /// As [`Learner::grow`], for one output. All but a distribution's first get the spread's settings.
    pub fn grow_output(&mut self, output: usize, input: TreeInput<'_>) -> Result<GrownTree> {
        let Some(mut spread) = self.spread.take_if(|_| output > 0) else {
            return self.grow(input);
        };
        let mut swap = |learner: &mut Self| {
            std::mem::swap(&mut learner.config, &mut spread.config);
            std::mem::swap(&mut learner.cutoff, &mut spread.cutoff);
        };
        swap(self);
        let grown = self.grow(input);
        swap(self);
        self.spread = Some(spread);
        grown
    }
}
