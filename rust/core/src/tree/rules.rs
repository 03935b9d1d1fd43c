//! The parameters that shape a tree, checked against a dataset.

use std::sync::atomic::AtomicU32;

use super::forced::{self, ForcedSplit};
use super::sampling::seed_offsets;
use super::search::{Feature, Settings};
use crate::backend::missing_bin;
use crate::binning::FeatureBins;
use crate::dataset::Dataset;
use crate::params::{MonotoneMethod, Params};
use crate::{Result, ensure, fail};

pub struct Rules {
    pub data: Dataset,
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
    pub fn new(data: &Dataset, params: &Params) -> Result<Self> {
        check(data, params)?;
        let offsets = params
            .extra_trees
            .then(|| seed_offsets(data, params.enable_bundle));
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
