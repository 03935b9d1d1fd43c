//! The header line that holds what LightGBM's format has no place for. LightGBM skips it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::names::plain_names;
use super::tree::Sets;
use crate::data::{ColumnRecord, Labels, NameOrigin, Schema};
use crate::dataset::TrainingCounts;
use crate::derived::DerivedFeatures;
use crate::model::{LinearModel, Model};
use crate::{Result, ensure, fail, params};

pub const KEY: &str = "leafwise";
/// Raised only by a change that an older release would misread; new keys alone are skipped.
const VERSION: u64 = 2;
/// The version of a model with no derived features, which earlier releases can read.
const PLAIN_VERSION: u64 = 1;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Additions {
    version: u64,
    /// Whether the names were those of the training table's columns.
    #[serde(skip_serializing_if = "is_default")]
    names_are_columns: bool,
    /// The true names, if the header's differ.
    #[serde(skip_serializing_if = "is_default")]
    names: Vec<String>,
    /// The kinds of the training table's columns, and their names if the features have others.
    #[serde(skip_serializing_if = "is_default")]
    columns: Option<ColumnRecord>,
    /// The features that the first lists of `pandas_categorical` belong to.
    #[serde(skip_serializing_if = "is_default")]
    labelled_features: Vec<usize>,
    /// The features whose list of labels is empty, which marks a column that is never read.
    #[serde(skip_serializing_if = "is_default")]
    ignored_features: Vec<usize>,
    #[serde(skip_serializing_if = "is_default")]
    category_codes: bool,
    #[serde(skip_serializing_if = "is_default")]
    num_parallel_tree: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    base_scores: Vec<f64>,
    #[serde(skip_serializing_if = "is_default")]
    absent_is_missing: bool,
    #[serde(skip_serializing_if = "is_default")]
    has_init_score: bool,
    /// Weights, biases and rounds.
    #[serde(skip_serializing_if = "is_default")]
    linear: Option<(Vec<f64>, Vec<f64>, usize)>,
    /// Those that LightGBM would warn of or misread in its own block.
    #[serde(skip_serializing_if = "is_default")]
    parameters: Vec<(String, String)>,
    #[serde(skip_serializing_if = "is_default")]
    resume: Vec<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub extensions: Map<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub derived: DerivedFeatures,
    #[serde(skip_serializing_if = "is_default")]
    counts: Option<Arc<TrainingCounts>>,
}

/// Whether a parameter can stand in the `parameters:` block.
pub fn fits_block((name, text): &(String, String)) -> bool {
    let is_awkward = |character: char| character.is_control() || "\"\\:".contains(character);
    params::find(name).is_some_and(|info| !info.is_ours) && !text.contains(is_awkward)
}

impl Additions {
    /// For a file with `num_trees` of the model's trees.
    pub fn of(model: &Model, num_trees: usize, sets: Sets, names_differ: bool) -> Self {
        let schema = &model.schema;
        let outside_block = model.parameters.iter().filter(|pair| !fits_block(pair));
        let labelled = |is_empty| {
            let all = schema.labelled_features().iter();
            all.filter_map(move |(feature, labels)| {
                (labels.is_empty() == is_empty).then_some(*feature)
            })
        };
        Self {
            version: if model.derived.is_empty() {
                PLAIN_VERSION
            } else {
                VERSION
            },
            derived: model.derived.clone(),
            names_are_columns: schema.name_origin() == NameOrigin::Columns,
            names: if names_differ { schema.names() } else { &[] }.to_vec(),
            columns: schema.record(),
            labelled_features: labelled(false).collect(),
            ignored_features: labelled(true).collect(),
            category_codes: sets == Sets::Codes,
            num_parallel_tree: Some(model.num_parallel_tree).filter(|&count| count != 1),
            base_scores: model.base_scores.clone(),
            absent_is_missing: model.absent_is_missing,
            has_init_score: model.has_init_score,
            linear: (model.linear.clone()).map(|model| (model.weights, model.bias, model.rounds)),
            parameters: outside_block.cloned().collect(),
            resume: model.resume_with(num_trees).last,
            extensions: model.extensions.clone(),
            counts: model.counts.clone(),
        }
    }

    /// Whether a reader that skipped this line would predict wrongly.
    pub fn change_predictions(&self, model: &Model) -> bool {
        let has_labels = |&(feature, _): &(usize, _)| model.schema.labels(feature).is_some();
        self.category_codes
            // It would find no date or interval among labels that are their seconds or their text.
            || model.schema.special_kinds().iter().any(has_labels)
            // It would divide a forest's sum by the trees, and not by the rounds.
            || self.num_parallel_tree.is_some() && model.average_output
            || self.absent_is_missing
            || self.linear.is_some()
            || !self.derived.is_empty()
            || !self.base_scores.is_empty()
    }

    pub fn to_text(&self) -> Result<String> {
        match serde_json::to_string(self) {
            // LightGBM refuses a header line with a second equals sign.
            Ok(text) => Ok(text.replace('=', "\\u003d")),
            Err(cause) => fail!(Model, "cannot write the model: {cause}"),
        }
    }

    pub fn parse(text: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Stamp {
            version: u64,
        }
        let corrupt = |cause| crate::Error::Model(format!("its {KEY} line is corrupt: {cause}"));
        let Stamp { version } = serde_json::from_slice(text).map_err(corrupt)?;
        ensure!(
            version <= VERSION,
            Model,
            "it is in version {version} of the format, and this release reads up to {VERSION}; \
             upgrade leafwise"
        );
        serde_json::from_slice(text).map_err(corrupt)
    }

    /// What a file from LightGBM implies.
    pub fn implied(trained_on_frame: bool) -> Self {
        Self {
            names_are_columns: trained_on_frame,
            ..Self::default()
        }
    }

    pub fn sets(&self) -> Sets {
        if self.category_codes {
            Sets::Codes
        } else {
            Sets::Bits
        }
    }

    pub fn schema(&mut self, header_names: Vec<String>, labels: Vec<Labels>) -> Result<Schema> {
        // Names that were edited in the header win.
        let names = if *plain_names(&self.names) == header_names {
            std::mem::take(&mut self.names)
        } else {
            header_names
        };
        let origin = if self.names_are_columns {
            NameOrigin::Columns
        } else {
            NameOrigin::Given
        };
        let mut schema = Schema::named(names, origin)?;
        (self.columns.take()).map_or(Ok(()), |record| schema.restore(record))?;
        let features = &self.labelled_features;
        ensure!(
            features.len() <= labels.len(),
            Model,
            "it is truncated: its category labels are missing"
        );
        let are_valid = |features: &[usize]| {
            features.is_sorted_by(|a, b| a < b) && features.last() < Some(&schema.num_features())
        };
        ensure!(
            are_valid(features) && are_valid(&self.ignored_features),
            Model,
            "its category labels belong to features that it does not have"
        );
        for &feature in &self.ignored_features {
            schema.set_labels(feature, Vec::new().into());
        }
        let mut labels = labels.into_iter();
        for (&feature, labels) in features.iter().zip(&mut labels) {
            schema.set_labels(feature, labels);
        }
        schema.set_unplaced_labels(labels.collect());
        Ok(schema)
    }

    pub fn apply(self, model: &mut Model) {
        model.num_parallel_tree = self.num_parallel_tree.unwrap_or(1);
        model.base_scores = self.base_scores;
        model.absent_is_missing = self.absent_is_missing;
        model.has_init_score = self.has_init_score;
        model.linear = self.linear.map(|(weights, bias, rounds)| LinearModel {
            weights,
            bias,
            rounds,
        });
        model.parameters.extend(self.parameters);
        model.resume.last = self.resume;
        model.extensions = self.extensions;
        model.derived = self.derived;
        model.counts = self.counts;
    }
}
