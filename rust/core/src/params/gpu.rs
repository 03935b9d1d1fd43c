//! What training on a GPU does not cover.

use super::{
    Boosting, Device, GrowPolicy, MonotoneMethod, MultiStrategy, Params, ProcessType,
    SampleStrategy, SamplingMethod, TreeMethod, find,
};
use crate::{Result, fail};

impl Params {
    /// Whether `device_type` asks for a GPU.
    pub(crate) fn uses_gpu(&self) -> bool {
        self.device_type != Device::Cpu
    }

    /// Refuses what a GPU cannot train. Only training asks, so that a model with such parameters
    /// still loads and predicts.
    pub(crate) fn check_gpu(&self) -> Result<()> {
        let is_bagging = self.bagging_freq > 0 && self.bagging_fraction < 1.0;
        let is_constrained = self.monotone_constraints.iter().any(|&sign| sign != 0);
        let refused = [
            ("boosting", self.boosting != Boosting::Gbdt),
            (
                "data_sample_strategy",
                self.data_sample_strategy == SampleStrategy::Goss,
            ),
            (
                "sampling_method",
                self.sampling_method == SamplingMethod::GradientBased
                    && self.bagging_fraction < 1.0,
            ),
            ("bagging_by_query", self.bagging_by_query && is_bagging),
            ("tree_method", self.tree_method != TreeMethod::Hist),
            ("grow_policy", self.grow_policy == GrowPolicy::Symmetric),
            (
                "multi_strategy",
                self.multi_strategy == MultiStrategy::MultiOutputTree,
            ),
            ("process_type", self.process_type == ProcessType::Update),
            ("linear_tree", self.linear_tree),
            ("extra_trees", self.extra_trees),
            ("random_thresholds", self.random_thresholds),
            (
                "forcedsplits_filename",
                !self.forcedsplits_filename.is_empty(),
            ),
            (
                "monotone_constraints_method",
                is_constrained && self.monotone_constraints_method != MonotoneMethod::Basic,
            ),
            ("cegb_penalty_split", self.cegb_penalty_split > 0.0),
            (
                "cegb_penalty_feature_lazy",
                !self.cegb_penalty_feature_lazy.is_empty(),
            ),
            (
                "cegb_penalty_feature_coupled",
                !self.cegb_penalty_feature_coupled.is_empty(),
            ),
            ("num_gpu", self.num_gpu > 1),
            ("gpu_device_id_list", !self.gpu_device_id_list.is_empty()),
        ];
        let mut in_use = refused.iter().filter(|each| each.1 && self.uses_gpu());
        match in_use.find_map(|each| find(each.0)) {
            None => Ok(()),
            Some(info) => fail!(
                Parameter,
                "{}={} is not supported on a GPU; remove it, or train with device=cpu",
                self.name_used(info.name),
                info.value(self)
            ),
        }
    }
}
