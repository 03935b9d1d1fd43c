//! The parameters that shape a tree, checked against a dataset.

use std::sync::atomic::{AtomicU32, Ordering};

use super::forced::{self, ForcedSplit};
use super::sampling::seed_offsets;
use super::settings::{Feature, Settings, missing_bin};
use crate::data::MissingType;
use crate::dataset::{BinnedFeature, Dataset};
use crate::params::{GrowPolicy, MonotoneMethod, Params, SYMMETRIC_DEPTH, TreeMethod};
use crate::{Result, ensure};

pub struct TreeConfig {
    pub data: Dataset,
    pub params: Params,
    /// The rows of all workers.
    pub total_rows: usize,
    pub settings: Settings,
    pub features: Vec<Feature>,
    pub(super) forced: Vec<ForcedSplit>,
    pub max_leaves: usize,
    pub max_depth: usize,
    /// Set if any feature has a monotone constraint.
    pub monotone: Option<MonotoneMethod>,
}

impl TreeConfig {
    /// Given the `earlier` config of the same fit, the forced splits are not read again, and random
    /// thresholds go on where they were unless their seed has changed.
    pub fn new(
        data: &Dataset,
        params: &Params,
        total_rows: usize,
        earlier: Option<&TreeConfig>,
    ) -> Result<Self> {
        check(data, params)?;
        let path = &params.forcedsplits_filename;
        let forced = match earlier.filter(|old| old.params.forcedsplits_filename == *path) {
            Some(old) => old.forced.clone(),
            None => forced::read(path, data)?,
        };
        let offsets = params
            .extra_trees
            .then(|| seed_offsets(data.features().len(), total_rows, params.enable_bundle));
        let seed = |offset: i32| AtomicU32::new(params.extra_seed.wrapping_add(offset) as u32);
        let describe = |(position, feature): (usize, &BinnedFeature)| {
            let (bins, column) = (&feature.bins, feature.index);
            let missing_bin = missing_bin(bins);
            Feature {
                position: position as u32,
                num_bins: bins.num_bins() as u32,
                missing_bin,
                is_categorical: bins.is_categorical(),
                infers_first_bin: bins.missing_type() == MissingType::NaN
                    && missing_bin.is_some()
                    && bins.most_frequent_bin() == 0,
                prefers_missing_right: params.conventions().prefers_missing_right
                    && missing_bin.is_some(),
                monotone: *params.monotone_constraints.get(column).unwrap_or(&0),
                gain_factor: params.feature_contri.get(column).unwrap_or(&1.0).max(0.0),
                random: offsets.as_ref().map(|offsets| seed(offsets[position])),
            }
        };
        let settings = Settings::new(params);
        let config = TreeConfig {
            data: data.clone(),
            params: params.clone(),
            total_rows,
            features: data.features().iter().enumerate().map(describe).collect(),
            forced,
            max_leaves: params.num_leaves.max(1),
            max_depth: match params.max_depth {
                depth @ 1.. => depth as usize,
                _ if params.grow_policy == GrowPolicy::Symmetric => SYMMETRIC_DEPTH,
                _ => usize::MAX,
            },
            monotone: (settings.regulariser.is_bounded)
                .then_some(params.monotone_constraints_method),
            settings,
        };
        if let Some(old) = earlier.filter(|old| old.params.extra_seed == params.extra_seed) {
            config.set_generator_states(old.generator_states());
        }
        config.check_symmetric()?;
        Ok(config)
    }

    fn check_symmetric(&self) -> Result<()> {
        let params = &self.params;
        for (is_used, name) in [
            (params.tree_method == TreeMethod::Exact, "tree_method=exact"),
            (self.has_costs(), "the cegb_penalty parameters"),
            (
                self.splits_interact(),
                "monotone_constraints_method other than basic",
            ),
            (!self.forced.is_empty(), "forcedsplits_filename"),
            (params.extra_trees, "extra_trees"),
            (params.random_thresholds, "random_thresholds"),
            (self.max_depth > 16, "max_depth above 16"),
        ] {
            ensure!(
                !(is_used && self.is_symmetric()),
                Parameter,
                "grow_policy=symmetric cannot be used with {name}"
            );
        }
        ensure!(
            params.random_strength == 0.0 || self.is_symmetric(),
            Parameter,
            "random_strength needs grow_policy=symmetric; other trees take random_thresholds"
        );
        Ok(())
    }

    pub fn is_symmetric(&self) -> bool {
        self.params.grow_policy == GrowPolicy::Symmetric
    }

    /// Whether any `cegb_penalty` parameter is set.
    pub fn has_costs(&self) -> bool {
        self.params.cegb_penalty_split > 0.0
            || !self.params.cegb_penalty_feature_lazy.is_empty()
            || !self.params.cegb_penalty_feature_coupled.is_empty()
    }

    /// Whether one leaf's split can change what is best for another.
    pub(super) fn splits_interact(&self) -> bool {
        self.has_costs() || !matches!(self.monotone, None | Some(MonotoneMethod::Basic))
    }

    /// The state of each feature's `extra_trees` generator.
    pub fn generator_states(&self) -> impl Iterator<Item = u32> {
        self.generators().map(|state| state.load(Ordering::Relaxed))
    }

    pub fn set_generator_states(&self, states: impl Iterator<Item = u32>) {
        for (generator, state) in self.generators().zip(states) {
            generator.store(state, Ordering::Relaxed);
        }
    }

    fn generators(&self) -> impl Iterator<Item = &AtomicU32> {
        self.features.iter().flat_map(|feature| &feature.random)
    }
}

fn check(data: &Dataset, params: &Params) -> Result<()> {
    ensure!(
        !(params.extra_trees && params.random_thresholds),
        Parameter,
        "extra_trees and random_thresholds each draw the thresholds; set only one"
    );
    let columns = data.num_features();
    let allows_short = params.conventions().allows_short_lists;
    let directions = &params.monotone_constraints;
    let lazy = &params.cegb_penalty_feature_lazy;
    let coupled = &params.cegb_penalty_feature_coupled;
    for (name, len, may_be_short) in [
        ("monotone_constraints", directions.len(), allows_short),
        ("feature_contri", params.feature_contri.len(), allows_short),
        ("cegb_penalty_feature_lazy", lazy.len(), allows_short),
        ("cegb_penalty_feature_coupled", coupled.len(), allows_short),
        ("feature_weights", params.feature_weights.len(), false),
    ] {
        ensure!(
            len == 0 || len == columns || (may_be_short && len < columns),
            Parameter,
            "{name} has {len} values, but the data has {columns} features"
        );
    }
    for &column in params.interaction_constraints.iter().flatten() {
        ensure!(
            column < columns,
            Parameter,
            "interaction_constraints names feature {column}, but the data has {columns} features"
        );
    }
    let is_exact = params.tree_method == TreeMethod::Exact;
    let keeps_values = params.tree_method != TreeMethod::Hist;
    let forces_splits = !params.forcedsplits_filename.is_empty();
    let (has_coupled, categorical) = (!coupled.is_empty(), data.categorical_features());
    for (conflicts, name) in [
        (keeps_values && params.zero_as_missing, "zero_as_missing"),
        (keeps_values && !params.use_missing, "use_missing=false"),
        (keeps_values && forces_splits, "forcedsplits_filename"),
        (is_exact && params.extra_trees, "extra_trees"),
        (is_exact && params.random_thresholds, "random_thresholds"),
        (is_exact && has_coupled, "cegb_penalty_feature_coupled"),
        (is_exact && !categorical.is_empty(), "categorical features"),
    ] {
        ensure!(
            !conflicts,
            Parameter,
            "this tree_method cannot be used with {name}; use hist"
        );
    }
    for &column in categorical {
        ensure!(
            matches!(directions.get(column), None | Some(0)),
            Parameter,
            "monotone_constraints constrains feature {column}, which is categorical and has no order"
        );
    }
    Ok(())
}
