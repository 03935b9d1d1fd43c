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
/// Listed if raw values are kept for target statistics, and for arithmetic features.
const KEEPS_CATEGORIES: &str = "keeps_categories";
const KEEPS_OPERANDS: &str = "keeps_operands";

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

/// The parameters that need raw values to derive features from, with the entry that lists those.
fn needed_sources(params: &Params) -> impl Iterator<Item = (&'static str, &'static str)> {
    let needs = [
        (
            params.target_statistics,
            "target_statistics",
            KEEPS_CATEGORIES,
        ),
        (
            params.category_crosses > 0,
            "category_crosses",
            KEEPS_CATEGORIES,
        ),
        (
            params.category_counts > 0,
            "category_counts",
            KEEPS_CATEGORIES,
        ),
        (
            params.arithmetic_features > 0,
            "arithmetic_features",
            KEEPS_OPERANDS,
        ),
    ];
    (needs.into_iter()).filter_map(|(is_set, name, entry)| is_set.then_some((name, entry)))
}

impl Params {
    /// As [`Dataset::needs_rebinning`](super::Dataset::needs_rebinning), for any dataset that was
    /// built with these parameters.
    pub fn needs_rebinning(&self, new: &Params) -> Option<String> {
        let mut settings = BinParams::new(self, self.feature_pre_filter);
        settings.keep_sources(self);
        // With no dataset to look at, any change to how it is read may matter.
        let listed = params::TABLE.iter().filter(|info| info.shapes_dataset);
        let entry = |info: &params::ParamInfo| (info.name.to_owned(), text_of(info.name, self));
        settings.values.extend(listed.map(entry));
        settings.conflict(new)
    }

    pub(crate) fn derives_features(&self) -> bool {
        needed_sources(self).next().is_some()
    }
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

    /// Whether a missing number was binned as zero.
    pub fn nan_is_zero(&self) -> bool {
        let is = |name: &str, text: &str| self.values.contains(&(name.into(), text.into()));
        is("use_missing", "0") || is("zero_as_missing", "1")
    }

    fn lists(&self, entry: &str) -> bool {
        self.values.iter().any(|(name, _)| name == entry)
    }

    pub fn keeps_categories(&self) -> bool {
        self.lists(KEEPS_CATEGORIES)
    }

    pub fn keeps_operands(&self) -> bool {
        self.lists(KEEPS_OPERANDS)
    }

    /// Also keeps the raw values that `params` derive features from.
    pub fn keep_sources(&mut self, params: &Params) {
        for (_, entry) in needed_sources(params) {
            if !self.lists(entry) {
                self.values.push((entry.to_owned(), String::new()));
            }
        }
    }

    pub fn drop_sources(&mut self) {
        (self.values).retain(|(name, _)| name != KEEPS_CATEGORIES && name != KEEPS_OPERANDS);
    }

    pub fn lacks_sources(&self, params: &Params) -> Option<String> {
        let (name, _) = needed_sources(params).find(|(_, entry)| !self.lists(entry))?;
        Some(format!(
            "cannot set {name} after the dataset is constructed, as it kept no raw values"
        ))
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
        if let Some(reason) = self.lacks_sources(params) {
            return Some(reason);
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
