//! The parameters that the automatic mode adds to the user's.

use super::AutoOptions;
use super::budget::Budget;
use crate::dataset::Metadata;
use crate::params::{Boosting, ObjectiveKind, Params, TABLE, Value};
use crate::{Result, ensure};

/// For the dataset, which must keep what any candidate's features are derived from.
const DATASET: &str = "feature_pre_filter=false min_data_in_bin=1";
const DERIVED: &str = "target_statistics=true arithmetic_features=16";

impl Params {
    /// The parameters with which to build a dataset for [`auto`](super::auto).
    pub fn for_auto(&self) -> Result<Params> {
        match self.interaction_constraints.is_empty() {
            true => self.with_defaults(&format!("{DATASET} {DERIVED}")),
            false => self.with_defaults(DATASET),
        }
    }

    /// What [`Params::for_auto`] adds, for a host that keeps parameters in a form of its own.
    pub fn added_for_auto(&self) -> Result<Vec<(&'static str, Value)>> {
        let all = self.for_auto()?;
        let names = TABLE.iter().map(|info| info.name);
        let added = names.filter(|name| all.was_given(name) && !self.was_given(name));
        Ok(Vec::from_iter(
            added.filter_map(|name| Some((name, all.get(name)?))),
        ))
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

impl Metadata {
    /// The objective that [`auto`](super::auto) takes for these labels, if they are not classes and
    /// none is given.
    pub fn auto_objective(&self) -> &'static str {
        let [zeros, ones] = [0.0, 1.0].map(|value| self.label.count(|label| label == value));
        match zeros > 0 && ones > 0 && zeros + ones == self.label.len() {
            true => "binary",
            false => "regression",
        }
    }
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
    let objective = match options.classes.len() {
        _ if user.was_given("objective") => String::new(),
        0 => format!("objective={}", rows.auto_objective()),
        1 | 2 => "objective=binary".into(),
        classes => format!("objective=multiclass num_class={classes}"),
    };
    let (crosses, counts) = (budget.category_crosses, budget.category_counts);
    let words = format!("{objective} category_crosses={crosses} category_counts={counts}");
    let params = (user.for_auto()?).with_defaults(&words)?;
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
        params.learning_rate > 0.0 && params.num_iterations > 0,
        Parameter,
        "the automatic mode needs a learning_rate and num_iterations above 0"
    );
    Ok(params)
}
