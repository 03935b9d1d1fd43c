//! A model's derived features, as seen from the user's columns.

use super::Model;

impl Model {
    /// The user's columns and the derived features.
    #[inline]
    pub(crate) fn num_split_features(&self) -> usize {
        self.num_features() + self.derived.len()
    }

    /// The name of each feature that a split can have: the user's columns, and then the formulas
    /// of any derived features.
    pub fn split_feature_names(&self) -> Vec<String> {
        [self.schema.names(), &self.derived.names(&self.schema)].concat()
    }

    /// A function that gives the user's columns behind a split's feature.
    pub(crate) fn source_columns(&self) -> impl Fn(usize) -> Vec<usize> + use<> {
        let (first, sources) = (self.num_features(), self.derived.sources());
        move |feature| match feature.checked_sub(first) {
            Some(derived) => sources[derived].clone(),
            None => vec![feature],
        }
    }

    /// A function that gives the feature which SHAP takes a split's to be: the first that has the
    /// same source columns.
    pub(crate) fn shap_features(&self) -> impl Fn(u32) -> u32 + use<> {
        let (first, sources) = (self.num_features(), self.derived.sources());
        let same = |columns: &Vec<usize>| match columns[..] {
            [column] => column as u32,
            _ => (first + sources.iter().take_while(|other| *other != columns).count()) as u32,
        };
        let features = Vec::from_iter(sources.iter().map(same));
        move |feature| {
            (feature as usize)
                .checked_sub(first)
                .map_or(feature, |at| features[at])
        }
    }
}
