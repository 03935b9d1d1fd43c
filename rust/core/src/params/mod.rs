//! Parameters: one table, read through LightGBM's names or XGBoost's.

mod by_name;
mod catboost;
mod choices;
mod conflicts;
mod conventions;
mod descriptor;
mod gpu;
mod info;
mod metrics;
mod names;
mod objectives;
#[cfg(test)]
mod reference;
mod table;
#[cfg(test)]
mod tests;
mod unused;
mod value;
mod xgboost;

pub use choices::*;
pub(crate) use descriptor::{Domain, Family, Likelihood, Loss, LossOf, Problem, Start, Transform};
pub use info::ParamInfo;
use info::parameters;
pub use metrics::{MetricChoice, MetricKind};
use names::Assignment;
pub use names::find;
pub use objectives::ObjectiveKind;
pub use table::{Params, TABLE};
pub use value::Value;

use std::str::FromStr;

use rustc_hash::FxHashSet;

use crate::random::Random;
use crate::{Error, Result, ensure, fail};

/// The most leaves in a tree.
pub const MAX_LEAVES: usize = 131_072;
/// The levels of a symmetric tree, unless `max_depth` is set.
pub(crate) const SYMMETRIC_DEPTH: usize = 6;
/// The most classes, targets or quantile levels.
pub const MAX_OUTPUTS: usize = 100_000;

/// How a [`Params`] came about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// Each parameter that the user gave: its canonical name, and the name that they used.
    given: Vec<(&'static str, String)>,
    /// The parameters that name features, until [`Params::with_positions`] has found those.
    by_name: Vec<(&'static str, by_name::ByName)>,
    takes_xgboost_names: bool,
    /// Whether the objective was named `multi:softmax`.
    pub(crate) predicts_class: bool,
}

/// Reads `name=value` words, such as `"objective=binary metric=auc,binary_logloss"`. What
/// [`Params::parse`] would warn of, such as a misspelt name, is an error here.
impl FromStr for Params {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pair = |word: &str| match word.split_once('=') {
            Some((name, value)) => Ok((name.to_owned(), value.into())),
            None => fail!(Parameter, "expected name=value, but found '{word}'"),
        };
        let pairs: Vec<_> = text.split_whitespace().map(pair).collect::<Result<_>>()?;
        let (params, warnings) = Params::parse(&pairs)?;
        ensure!(warnings.is_empty(), Parameter, "{}", warnings.join("; "));
        Ok(params)
    }
}

impl Params {
    /// Reads parameters under any of their names. Also returns warnings for the host to show.
    pub fn parse(pairs: &[(String, Value)]) -> Result<(Params, Vec<String>)> {
        Params::default().updated(pairs)
    }

    /// Reads XGBoost's parameters, with XGBoost's meanings and defaults. [`Params::updated`] on
    /// the result takes XGBoost's names too.
    pub fn parse_xgboost(pairs: &[(String, Value)]) -> Result<(Params, Vec<String>)> {
        xgboost::defaults().updated(pairs)
    }

    /// A copy with some parameters changed, and the warnings that the change adds.
    pub fn updated(&self, pairs: &[(String, Value)]) -> Result<(Params, Vec<String>)> {
        let (mut params, mut warnings) = (self.clone(), Vec::new());
        let assignments = match self.origin.takes_xgboost_names {
            true => xgboost::translate(&mut params, pairs, &mut warnings)?,
            false => names::resolve(pairs, &mut warnings),
        };
        for assignment in &assignments {
            assignment.apply(&mut params)?;
        }
        let changed = |name| assignments.iter().any(|each| each.info.name == name);
        if changed("seed") {
            params.derive_seeds();
        }
        if changed("max_depth") || changed("grow_policy") || changed("num_leaves") {
            warnings.extend(params.derive_num_leaves());
        }
        if self.origin.takes_xgboost_names {
            xgboost::derive_defaults(&mut params)?;
        }
        conflicts::check_and_adjust(&mut params, &mut warnings)?;
        let (earlier, now) = (unused::warnings(self), unused::warnings(&params));
        warnings.extend(now.into_iter().filter(|warning| !earlier.contains(warning)));
        Ok((params, warnings))
    }

    /// A parameter's value, by any of its names; `None` if there is no such parameter.
    pub fn get(&self, name: &str) -> Option<Value> {
        Some(find(name)?.value(self))
    }

    /// The objective.
    pub fn objective(&self) -> ObjectiveKind {
        self.objective
    }

    /// The threads to use, or 0 or less for the default.
    pub fn num_threads(&self) -> i32 {
        self.num_threads
    }

    /// Whether the user gave this parameter, under any of its names.
    pub fn was_given(&self, name: &str) -> bool {
        find(name).is_some_and(|info| self.origin.given.iter().any(|given| given.0 == info.name))
    }

    /// The name under which the user gave a parameter, for messages.
    pub(crate) fn name_used<'a>(&'a self, canonical: &'a str) -> &'a str {
        let given = self.origin.given.iter().find(|given| given.0 == canonical);
        given.map_or(canonical, |given| &given.1)
    }

    fn is_xgboost(&self) -> bool {
        self.dialect == Dialect::XgBoost
    }

    /// The names and texts that a model file records. Our own appear only when they are set.
    /// `categorical` has the features that were taken as categorical, however they were chosen.
    pub(crate) fn listing(&self, categorical: &[usize]) -> Vec<(String, String)> {
        let defaults = Params::default();
        let text = |info: &ParamInfo| match info.name {
            "metric" => self.metric_listing(),
            "categorical_feature" => value::Setting::to_value(&categorical.to_vec()).to_string(),
            _ => info.value(self).to_string(),
        };
        TABLE
            .iter()
            .filter(|info| info.is_saved)
            .filter(|info| !info.is_ours || info.value(self) != info.value(&defaults))
            .map(|info| (info.name.to_owned(), text(info)))
            .collect()
    }

    /// The parameters in a model file's listing. What cannot be read keeps its default.
    pub(crate) fn from_listing(listing: &[(String, String)]) -> Params {
        let mut params = Params::default();
        for (name, text) in listing.iter().filter(|(_, text)| !text.is_empty()) {
            if let Some(info) = find(name) {
                Assignment::new(info, name, text.as_str().into())
                    .apply(&mut params)
                    .ok();
            }
        }
        params
    }

    /// The known parameters that a model file's listing sets, each in its own type.
    pub(crate) fn listed_values(listing: &[(String, String)]) -> Vec<(&'static str, Value)> {
        let params = Params::from_listing(listing);
        let typed = |info: &'static ParamInfo| match info.name {
            "categorical_feature" => {
                let column = |part: &str| part.parse().map_or_else(|_| part.into(), Value::Int);
                Value::List(params.categorical_feature.split(',').map(column).collect())
            }
            _ => info.value(&params),
        };
        let set = listing.iter().filter(|(_, text)| !text.is_empty());
        let known = set.filter_map(|(name, _)| find(name));
        known.map(|info| (info.name, typed(info))).collect()
    }

    /// A warning that names the features which `interaction_constraints` keeps out of every tree.
    pub(crate) fn ungrouped_features(
        &self,
        count: usize,
        name: impl Fn(usize) -> String,
    ) -> Option<String> {
        if self.interaction_constraints.is_empty() || self.conventions().allows_ungrouped_features {
            return None;
        }
        let grouped = FxHashSet::from_iter(self.interaction_constraints.iter().flatten());
        let mut unused = (0..count).filter(|feature| !grouped.contains(feature));
        let first = name(unused.next()?);
        let others = match unused.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Some(format!(
            "interaction_constraints leaves out feature '{first}'{others}, which no tree will \
             use; give every feature that you need a group"
        ))
    }

    fn derive_seeds(&mut self) {
        let mut random = Random::new(self.seed);
        for (name, seed) in [
            ("data_random_seed", &mut self.data_random_seed),
            ("bagging_seed", &mut self.bagging_seed),
            ("drop_seed", &mut self.drop_seed),
            ("feature_fraction_seed", &mut self.feature_fraction_seed),
            ("objective_seed", &mut self.objective_seed),
            ("extra_seed", &mut self.extra_seed),
        ] {
            let drawn = random.short() % 32767;
            if !self.origin.given.iter().any(|given| given.0 == name) {
                *seed = drawn as i32;
            }
        }
    }

    /// A depth limit alone lowers the leaves to a full tree's, and raises them too when the tree
    /// is grown by levels. Warns if the tree cannot fill its depth.
    fn derive_num_leaves(&mut self) -> Option<String> {
        if self.was_given("num_leaves") {
            return None;
        }
        let is_symmetric = self.grow_policy == GrowPolicy::Symmetric;
        let full_tree = match self.max_depth {
            depth @ 1..30 => MAX_LEAVES.min(1 << depth),
            _ if is_symmetric => 1 << SYMMETRIC_DEPTH,
            _ => MAX_LEAVES,
        };
        let by_levels = self.grow_policy == GrowPolicy::Depthwise && self.max_depth > 0;
        self.num_leaves = match by_levels || is_symmetric || self.is_xgboost() {
            true => full_tree,
            false => full_tree.min(Params::default().num_leaves),
        };
        (self.max_depth > 0 && self.num_leaves < full_tree).then(|| {
            format!(
                "max_depth={} only caps a tree, which still stops at {} leaves; set num_leaves as \
                 well, to at most {full_tree}",
                self.max_depth, self.num_leaves
            )
        })
    }
}
