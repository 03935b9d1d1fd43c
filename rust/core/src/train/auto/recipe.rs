//! The kinds of tree that the automatic mode tries, and what each effort may spend.

use super::{AutoOptions, Effort};
use crate::dataset::Metadata;
use crate::params::{Boosting, Params, Value};
use crate::{Result, ensure};

/// A kind of tree, as parameters.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub parameters: &'static str,
    /// Whether it sees the arithmetic features.
    pub has_arithmetic: bool,
}

const fn candidate(has_arithmetic: bool, parameters: &'static str) -> Candidate {
    Candidate {
        parameters,
        has_arithmetic,
    }
}

/// In the order in which they are tried.
const CANDIDATES: [Candidate; 4] = [
    candidate(
        true,
        "random_thresholds=true num_leaves=48 min_data_in_leaf=3 lambda_l2=1",
    ),
    candidate(
        false,
        "num_leaves=6 min_data_in_leaf=3 feature_fraction_bynode=0.5 lambda_l2=3",
    ),
    candidate(
        true,
        "num_leaves=31 min_data_in_leaf=20 feature_fraction=0.5 lambda_l2=1",
    ),
    candidate(
        false,
        "random_thresholds=true num_leaves=12 min_data_in_leaf=2 lambda_l2=1",
    ),
];

/// What one effort may spend.
pub struct Budget {
    pub candidates: Vec<Candidate>,
    /// Folds are added until they hold out this many rows.
    pub held_out_rows: usize,
    /// A fold trains on at most this many rows.
    pub trial_rows: usize,
    /// The learning rate and the most rounds of a candidate's trial.
    pub trial_rate: f64,
    pub trial_rounds: usize,
    /// The equal shares that the blend is made of.
    pub shares: usize,
    /// A member's rounds for each of its shares, unless they would need a rate outside `rates`.
    pub rounds: usize,
    pub rates: (f64, f64),
    pub arithmetic_features: usize,
    pub category_crosses: usize,
}

impl Budget {
    pub fn of(effort: Effort) -> Self {
        let standard = Budget {
            candidates: CANDIDATES.to_vec(),
            held_out_rows: 3000,
            trial_rows: 50_000,
            trial_rate: 0.25,
            trial_rounds: 200,
            shares: 4,
            rounds: 200,
            rates: (0.03, 0.15),
            arithmetic_features: 16,
            category_crosses: 36,
        };
        match effort {
            Effort::Quick => Budget {
                candidates: CANDIDATES[..1].to_vec(),
                shares: 1,
                ..standard
            },
            Effort::Standard => standard,
            Effort::Best => Budget {
                shares: 8,
                ..standard
            },
        }
    }
}

impl Params {
    /// The parameters with which to build a dataset for [`auto`](super::auto).
    pub fn for_auto(&self) -> Result<Params> {
        let budget = Budget::of(Effort::Standard);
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
        !params.objective.is_ranking() && params.objective != crate::params::ObjectiveKind::Custom,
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
    Ok(params)
}
