//! The parameters that a dataset's bins were made with.

use crate::params::{self, Params, ProcessType, TreeMethod};

/// Any change to one of these needs the raw data.
const FIXED: [&str; 9] = [
    "max_bin",
    "max_bin_by_feature",
    "min_data_in_bin",
    "bin_construct_sample_cnt",
    "data_random_seed",
    "use_missing",
    "zero_as_missing",
    "feature_pre_filter",
    "forcedbins_filename",
];

const LABEL_INDEX: &str = "label_index";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct BinParams {
    pub values: Vec<(String, String)>,
    /// The `min_data_in_leaf` that ruled out a feature, or 0 if none was.
    pub filtered_at: u64,
    pub keeps_raw: bool,
}

fn text_of(name: &str, params: &Params) -> String {
    params::find(name).map_or_else(String::new, |info| info.value(params).to_string())
}

pub(super) fn needs_raw(params: &Params) -> bool {
    params.linear_tree
        || params.tree_method != TreeMethod::Hist
        || params.process_type == ProcessType::Update
}

impl BinParams {
    pub fn new(params: &Params, any_filtered: bool) -> Self {
        let entry = |name: &str| (name.to_owned(), text_of(name, params));
        Self {
            values: FIXED.map(entry).into(),
            filtered_at: params.min_data_in_leaf as u64 * u64::from(any_filtered),
            keeps_raw: needs_raw(params),
        }
    }

    /// The label's column in a text file is listed only if it is not the first.
    pub fn set_label_index(&mut self, index: usize) {
        self.values.retain(|(name, _)| name != LABEL_INDEX);
        self.values
            .extend((index > 0).then(|| (LABEL_INDEX.to_owned(), index.to_string())));
    }

    pub fn label_index(&self) -> usize {
        let entry = self.values.iter().find(|(name, _)| name == LABEL_INDEX);
        entry.and_then(|(_, index)| index.parse().ok()).unwrap_or(0)
    }

    pub fn conflict(&self, params: &Params) -> Option<String> {
        for (name, old) in &self.values {
            let new = text_of(name, params);
            if params.was_given(name) && new != *old {
                return Some(format!(
                    "cannot change {name} from '{old}' to '{new}' after the dataset is constructed"
                ));
            }
        }
        if needs_raw(params) && !self.keeps_raw {
            let name = match params.linear_tree {
                true => "linear_tree",
                false => "tree_method",
            };
            return Some(format!(
                "cannot change {name} after the dataset is constructed, as it kept no raw values"
            ));
        }
        let (old, new) = (self.filtered_at, params.min_data_in_leaf as u64);
        (new < old && params.was_given("min_data_in_leaf")).then(|| {
            format!(
                "cannot lower min_data_in_leaf from {old} to {new} after the dataset is constructed, as the \
                 higher value ruled out some features; construct it with feature_pre_filter=false"
            )
        })
    }
}
