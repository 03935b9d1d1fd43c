//! The rows with one choice of derived features. Every model that uses it shares its bins.

use std::cell::OnceCell;

use super::candidates::Candidate;
use crate::Result;
use crate::dataset::Dataset;
use crate::params::Params;
use crate::train::derive::{CategoryDefinition, Definitions};

/// A fold's training rows and its held-out rows.
pub type FoldData = (Dataset, Dataset);

/// The derived features that a candidate sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Features {
    /// Target statistics for features with many categories and for crosses with those, and the
    /// budget's counts.
    Plain,
    /// Those statistics, and arithmetic features. Leaving out the counts keeps the blend varied.
    Arithmetic,
    /// The plain ones, and crosses of small features. Trees often find those better themselves.
    Crosses,
}

/// Derives the features when they are first needed.
pub struct Encoding<'a> {
    /// The choices that come to these features.
    pub serves: Vec<Features>,
    /// Chosen by the first fold's training rows, so that its held-out rows have no say.
    for_folds: Definitions,
    /// The same arithmetic features. The others are chosen again, as rare categories need all rows.
    pub for_all_rows: Definitions,
    params: &'a Params,
    plain: (&'a Dataset, &'a [FoldData]),
    folds: OnceCell<Vec<FoldData>>,
}

impl<'a> Encoding<'a> {
    /// The distinct encodings of these candidates. Features that the `user` asked for are in all of
    /// them.
    pub fn choose(
        (data, folds): (&'a Dataset, &'a [FoldData]),
        (params, user): (&'a Params, &Params),
        candidates: &[&[Candidate]],
    ) -> Result<Vec<Self>> {
        let has = |choice, own, name| choice == own || user.was_given(name);
        let has_arithmetic = |choice| has(choice, Features::Arithmetic, "arithmetic_features");
        let has_crosses = |choice| has(choice, Features::Crosses, "category_crosses");
        let has_counts =
            |choice| choice != Features::Arithmetic || user.was_given("category_counts");
        let choices = || {
            candidates
                .iter()
                .copied()
                .flatten()
                .map(|each| each.features)
        };
        let is_large =
            |&column: &usize| data.num_bins(column) >= params.target_statistics_min_categories;
        let mut wanted = params.clone();
        if !choices().any(has_arithmetic) {
            wanted.arithmetic_features = 0;
        }
        if !choices().any(has_crosses) && !data.categorical_features().iter().any(is_large) {
            wanted.category_crosses = 0;
        }
        let for_folds = Definitions::choose(&folds[0].0, &wanted)?;
        wanted.arithmetic_features = 0;
        let mut for_all_rows = Definitions::choose(data, &wanted)?;
        for_all_rows.arithmetic.clone_from(&for_folds.arithmetic);

        let mut encodings = Vec::<Self>::new();
        for choice in choices() {
            let is_kept = |each: &CategoryDefinition| match &each.key.columns[..] {
                _ if each.is_plain_count => has_counts(choice),
                [_] => true,
                columns => has_crosses(choice) || columns.iter().any(is_large),
            };
            let [for_folds, for_all_rows] = [&for_folds, &for_all_rows].map(|all| {
                let mut kept = all.clone();
                kept.arithmetic.retain(|_| has_arithmetic(choice));
                kept.categories.retain(is_kept);
                kept
            });
            match (encodings.iter_mut()).find(|each| each.for_folds == for_folds) {
                Some(same) => same.serves.push(choice),
                None => encodings.push(Self {
                    serves: vec![choice],
                    for_folds,
                    for_all_rows,
                    params,
                    plain: (data, folds),
                    folds: OnceCell::new(),
                }),
            }
        }
        Ok(encodings)
    }

    /// The values in the user's table.
    pub fn num_cells(&self) -> usize {
        self.plain.0.num_rows() * self.plain.0.features().len()
    }

    /// Each member cross-fits its target statistics on other folds, so their noise averages out.
    pub fn all_rows(&self, member: usize) -> Result<Dataset> {
        let mut params = self.params.clone();
        params.seed = params.seed.wrapping_add(member as i32);
        self.for_all_rows.fit(self.plain.0, &params)
    }

    /// Each fold's target statistics come from its own training rows.
    pub fn folds(&self) -> Result<&Vec<FoldData>> {
        let fit = |(train, valid): &FoldData| {
            let train = self.for_folds.fit(train, self.params)?;
            let valid = valid.with_derived_features_of(&train, self.params)?;
            Ok((train, valid))
        };
        if let Some(folds) = self.folds.get() {
            return Ok(folds);
        }
        let folds = self.plain.1.iter().map(fit).collect::<Result<_>>()?;
        Ok(self.folds.get_or_init(|| folds))
    }
}
