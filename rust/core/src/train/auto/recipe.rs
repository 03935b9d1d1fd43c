//! The kinds of tree that the automatic mode tries, and what each effort may spend.

use super::{AutoOptions, Effort};
use crate::dataset::Metadata;
use crate::params::{Boosting, ObjectiveKind, Params, Value};
use crate::{Result, ensure};

/// A kind of tree.
pub struct Candidate {
    parameters: &'static str,
    /// `lambda_l2`, for one output and weights of 1.
    l2: f64,
    /// Whether it sees the arithmetic features.
    pub has_arithmetic: bool,
}

impl Candidate {
    const fn new(has_arithmetic: bool, l2: f64, parameters: &'static str) -> Self {
        Self {
            parameters,
            l2,
            has_arithmetic,
        }
    }

    /// Its `name=value` words. The penalty follows the size of the hessians.
    pub fn words(&self, params: &Params, rows: &Metadata) -> String {
        let mean = |weights: &Vec<f32>| {
            weights.iter().map(|&each| f64::from(each)).sum::<f64>() / weights.len() as f64
        };
        let by_classes = if params.objective.is_multiclass() {
            0.2
        } else {
            1.0
        };
        let l2 = self.l2 * by_classes * rows.weight.as_ref().map_or(1.0, mean);
        format!("{} lambda_l2={}", self.parameters, l2 as f32)
    }
}

/// In the order in which they are tried. Symmetric trees win on small, smooth or noisy tables, and
/// deep trees with random thresholds where there is little noise.
static CANDIDATES: [Candidate; 8] = [
    Candidate::new(
        false,
        3.0,
        "grow_policy=symmetric max_depth=6 min_data_in_leaf=1 feature_fraction_bynode=0.5",
    ),
    Candidate::new(
        false,
        2.0,
        "random_thresholds=true num_leaves=48 min_data_in_leaf=6 feature_fraction=0.8",
    ),
    Candidate::new(
        true,
        2.0,
        "random_thresholds=true num_leaves=80 min_data_in_leaf=8 feature_fraction=0.5",
    ),
    Candidate::new(
        true,
        3.0,
        "grow_policy=symmetric max_depth=4 min_data_in_leaf=1 feature_fraction_bynode=0.5",
    ),
    Candidate::new(
        true,
        1.0,
        "num_leaves=31 min_data_in_leaf=20 feature_fraction=0.5",
    ),
    Candidate::new(
        false,
        3.0,
        "random_thresholds=true num_leaves=16 min_data_in_leaf=2",
    ),
    Candidate::new(
        true,
        1.0,
        "random_thresholds=true num_leaves=128 min_data_in_leaf=3 feature_fraction=0.6",
    ),
    Candidate::new(
        true,
        3.0,
        "grow_policy=symmetric max_depth=6 min_data_in_leaf=1 feature_fraction_bynode=0.3",
    ),
];

/// Past this many rows, a blend gains little for what it costs.
const MANY_ROWS: usize = 400_000;

/// What one effort may spend.
pub struct Budget {
    pub candidates: &'static [Candidate],
    /// Folds are added until they hold out this many rows.
    pub held_out_rows: usize,
    /// A fold trains on at most this many rows.
    pub trial_rows: usize,
    /// The learning rate and the most rounds of a candidate's trial.
    pub trial_rate: f64,
    pub trial_rounds: usize,
    /// The equal shares that the blend is made of.
    pub shares: usize,
    /// A member's rounds, unless they would need a rate outside `rates`.
    pub rounds: usize,
    pub rates: (f64, f64),
    pub most_rounds: usize,
    pub arithmetic_features: usize,
    pub category_crosses: usize,
}

impl Budget {
    pub fn of(effort: Effort, num_rows: usize) -> Self {
        let standard = Budget {
            candidates: &CANDIDATES[..4],
            held_out_rows: 3000,
            trial_rows: 50_000,
            trial_rate: 0.25,
            trial_rounds: 200,
            shares: 6,
            rounds: 230,
            rates: (0.03, 0.18),
            most_rounds: 500,
            arithmetic_features: 16,
            category_crosses: 12,
        };
        let mut budget = match effort {
            Effort::Quick => Budget {
                candidates: &CANDIDATES[..2],
                held_out_rows: 1000,
                trial_rate: 0.35,
                trial_rounds: 100,
                shares: 2,
                rounds: 120,
                rates: (0.05, 0.25),
                most_rounds: 250,
                arithmetic_features: 0,
                category_crosses: 6,
                ..standard
            },
            Effort::Standard => standard,
            Effort::Best => Budget {
                candidates: &CANDIDATES,
                held_out_rows: 8000,
                trial_rows: 100_000,
                trial_rate: 0.15,
                trial_rounds: 330,
                shares: 12,
                rounds: 550,
                rates: (0.012, 0.08),
                most_rounds: 1500,
                ..standard
            },
        };
        if num_rows > MANY_ROWS {
            budget.shares = (budget.shares / 4).max(1);
            budget.most_rounds = budget.most_rounds * 2 / 3;
        }
        budget
    }
}

impl Params {
    /// The parameters with which to build a dataset for [`auto`](super::auto).
    pub fn for_auto(&self) -> Result<Params> {
        let budget = Budget::of(Effort::Standard, 0);
        self.with_defaults(&encoding(&budget))
    }

    /// A copy with those of these `name=value` words that the user has not set.
    pub(super) fn with_defaults(&self, words: &str) -> Result<Params> {
        let pair = |word: &str| {
            word.split_once('=')
                .map(|(name, value)| (name.into(), value.into()))
        };
        let pairs: Vec<(String, Value)> = self.not_given(words).filter_map(pair).collect();
        Ok(self.updated(&pairs)?.0)
    }

    pub(super) fn not_given<'a>(&self, words: &'a str) -> impl Iterator<Item = &'a str> {
        let is_given = |word: &str| {
            word.split('=')
                .next()
                .is_some_and(|name| self.was_given(name))
        };
        words.split_whitespace().filter(move |word| !is_given(word))
    }
}

fn encoding(budget: &Budget) -> String {
    format!(
        "feature_pre_filter=false min_data_in_bin=1 target_statistics=true category_crosses={} \
         arithmetic_features={}",
        budget.category_crosses, budget.arithmetic_features
    )
}

/// The user's parameters, with an objective that suits the labels and the budget's encoding.
pub fn complete(
    user: &Params,
    rows: &Metadata,
    options: &AutoOptions,
    budget: &Budget,
) -> Result<Params> {
    ensure!(
        rows.has_label() || rows.label_lower_bound.is_some(),
        Data,
        "the data has no label"
    );
    let count = |value: f64| rows.label.count(|label| label == value);
    let is_binary = count(0.0) > 0 && count(1.0) > 0 && count(0.0) + count(1.0) == rows.label.len();
    let objective = match options.classes.len() {
        _ if user.was_given("objective") => String::new(),
        0 if !is_binary => "objective=regression".into(),
        ..=2 => "objective=binary".into(),
        classes => format!("objective=multiclass num_class={classes}"),
    };
    let params = user.with_defaults(&format!("{objective} {}", encoding(budget)))?;
    ensure!(
        !params.objective.is_ranking() && params.objective != ObjectiveKind::Custom,
        Parameter,
        "the automatic mode does not take objective={}; use train",
        params.objective.name()
    );
    ensure!(
        params.boosting == Boosting::Gbdt,
        Parameter,
        "the automatic mode does not take boosting={}; use train",
        params.boosting.name()
    );
    ensure!(
        params.learning_rate > 0.0,
        Parameter,
        "the automatic mode needs a learning_rate above 0"
    );
    Ok(params)
}
