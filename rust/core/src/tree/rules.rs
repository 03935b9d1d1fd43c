//! The parameters that shape a tree, checked against a dataset.

use std::sync::atomic::{AtomicU32, Ordering};

use super::forced::{self, ForcedSplit};
use super::sampling::seed_offsets;
use super::search::{Feature, Settings};
use crate::backend::missing_bin;
use crate::binning::FeatureBins;
use crate::data::MissingType;
use crate::dataset::Dataset;
use crate::params::{MonotoneMethod, Params, TreeMethod};
use crate::{Result, ensure, fail};

pub struct Rules {
    pub data: Dataset,
    /// The rows of all workers.
    pub total_rows: usize,
    pub settings: Settings,
    pub features: Vec<Feature>,
    pub forced: Vec<ForcedSplit>,
    pub max_leaves: usize,
    pub max_depth: usize,
    pub monotone: Option<MonotoneMethod>,
    /// Whether `extra_trees` is on.
    pub draws_thresholds: bool,
}

impl Rules {
    pub fn new(data: &Dataset, params: &Params, total_rows: usize) -> Result<Self> {
        check(data, params)?;
        let offsets = params
            .extra_trees
            .then(|| seed_offsets(data.features().len(), total_rows, params.enable_bundle));
        let seed = |offset: i32| AtomicU32::new(params.extra_seed.wrapping_add(offset) as u32);
        let features = data
            .features()
            .iter()
            .enumerate()
            .map(|(position, feature)| Feature {
                position: position as u32,
                num_bins: feature.bins.num_bins() as u32,
                missing_bin: missing_bin(&feature.bins),
                is_categorical: feature.bins.is_categorical(),
                infers_first_bin: feature.bins.missing_type() == MissingType::NaN
                    && missing_bin(&feature.bins).is_some()
                    && feature.bins.most_frequent_bin() == 0,
                prefers_missing_right: params.is_xgboost() && missing_bin(&feature.bins).is_some(),
                direction: params
                    .monotone_constraints
                    .get(feature.index)
                    .copied()
                    .unwrap_or(0),
                weight: params
                    .feature_contri
                    .get(feature.index)
                    .map_or(1.0, |weight| weight.max(0.0)),
                random: offsets.as_ref().map(|offsets| seed(offsets[position])),
            });
        let settings = Settings::new(params);
        Ok(Rules {
            data: data.clone(),
            total_rows,
            features: features.collect(),
            forced: forced::read(&params.forcedsplits_filename, data)?,
            max_leaves: params.num_leaves.max(1),
            max_depth: if params.max_depth > 0 {
                params.max_depth as usize
            } else {
                usize::MAX
            },
            monotone: settings
                .regulariser
                .is_bounded
                .then_some(params.monotone_constraints_method),
            draws_thresholds: params.extra_trees,
            settings,
        })
    }

    /// Goes on with the random thresholds of earlier rules.
    pub fn continue_from(&self, earlier: &Rules) {
        for (new, old) in self.generators().zip(earlier.generators()) {
            new.store(old.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    }

    pub fn generators(&self) -> impl Iterator<Item = &AtomicU32> {
        self.features
            .iter()
            .filter_map(|feature| feature.random.as_ref())
    }

    pub fn bins(&self, feature: u32) -> &FeatureBins {
        &self.data.features()[feature as usize].bins
    }
}

fn check(data: &Dataset, params: &Params) -> Result<()> {
    let columns = data.num_features();
    for (name, len) in [
        ("monotone_constraints", params.monotone_constraints.len()),
        ("feature_contri", params.feature_contri.len()),
        (
            "cegb_penalty_feature_lazy",
            params.cegb_penalty_feature_lazy.len(),
        ),
        (
            "cegb_penalty_feature_coupled",
            params.cegb_penalty_feature_coupled.len(),
        ),
    ] {
        // XGBoost leaves the features past the end of its list unconstrained.
        let may_be_short = len == 0 || (params.is_xgboost() && len < columns);
        ensure!(
            len == columns || may_be_short,
            Parameter,
            "{name} has {len} values, but the data has {columns} features"
        );
    }
    let weights = params.feature_weights.len();
    ensure!(
        weights == 0 || weights == columns,
        Parameter,
        "feature_weights has {weights} values, but the data has {columns} features"
    );
    if let Some(column) = params
        .interaction_constraints
        .iter()
        .flatten()
        .find(|&&c| c >= columns)
    {
        fail!(
            Parameter,
            "interaction_constraints names feature {column}, but the data has {columns} features"
        );
    }
    let is_exact = params.tree_method == TreeMethod::Exact;
    let keeps_values = params.tree_method != TreeMethod::Hist;
    for (is_at_odds, name) in [
        (keeps_values && params.zero_as_missing, "zero_as_missing"),
        (keeps_values && !params.use_missing, "use_missing=false"),
        (
            keeps_values && !params.forcedsplits_filename.is_empty(),
            "forcedsplits_filename",
        ),
        (is_exact && params.extra_trees, "extra_trees"),
        (
            is_exact && !params.cegb_penalty_feature_coupled.is_empty(),
            "cegb_penalty_feature_coupled",
        ),
        (
            is_exact && !data.categorical_features().is_empty(),
            "categorical features",
        ),
    ] {
        ensure!(
            !is_at_odds,
            Parameter,
            "this tree_method cannot be used with {name}; use hist"
        );
    }
    for &column in data.categorical_features() {
        ensure!(
            params
                .monotone_constraints
                .get(column)
                .is_none_or(|&direction| direction == 0),
            Parameter,
            "monotone_constraints constrains feature {column}, which is categorical and has no order"
        );
    }
    Ok(())
}
