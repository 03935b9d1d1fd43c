//! The rows with one choice of derived features. Every model that uses it shares its bins.

use std::cell::OnceCell;

use crate::Result;
use crate::dataset::Dataset;
use crate::params::Params;
use crate::train::derive::Definitions;

/// A fold's training rows and its held-out rows.
pub type FoldData = (Dataset, Dataset);

/// Derives the features when they are first needed.
pub struct Encoding<'a> {
    pub definitions: Definitions,
    params: &'a Params,
    plain: (&'a Dataset, &'a [FoldData]),
    all_rows: OnceCell<Dataset>,
    folds: OnceCell<Vec<FoldData>>,
}

impl<'a> Encoding<'a> {
    /// The first encoding has all the derived features that `params` allow. The last has no
    /// arithmetic ones, unless `keeps_arithmetic`. The first fold's training rows choose them.
    pub fn choose(
        data: &'a Dataset,
        folds: &'a [FoldData],
        params: &'a Params,
        keeps_arithmetic: bool,
    ) -> Result<Vec<Self>> {
        let mut choices = vec![Definitions::choose(&folds[0].0, params)?];
        if !choices[0].arithmetic.is_empty() && !keeps_arithmetic {
            choices.push(choices[0].clone());
            choices[1].arithmetic.clear();
        }
        let encoding = |definitions| Self {
            definitions,
            params,
            plain: (data, folds),
            all_rows: OnceCell::new(),
            folds: OnceCell::new(),
        };
        Ok(choices.into_iter().map(encoding).collect())
    }

    pub fn all_rows(&self) -> Result<&Dataset> {
        get_or_try(&self.all_rows, || {
            self.definitions.fit(self.plain.0, self.params)
        })
    }

    /// Each fold's target statistics come from its own training rows.
    pub fn folds(&self) -> Result<&Vec<FoldData>> {
        let fit = |(train, valid): &FoldData| {
            let train = self.definitions.fit(train, self.params)?;
            let valid = valid.with_derived_features_of(&train, self.params)?;
            Ok((train, valid))
        };
        get_or_try(&self.folds, || self.plain.1.iter().map(fit).collect())
    }
}

fn get_or_try<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
