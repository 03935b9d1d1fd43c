//! Chooses derived features for a dataset, and fits them to its labels.

mod categories;
mod crosses;
mod pilot;
mod statistics;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use self::categories::CategoryDefinition;
use self::statistics::{Groups, Targets};
use crate::data::workers::{pool_for, share};
use crate::dataset::{Dataset, DerivedBinner};
use crate::derived::{Arithmetic, CategoryTable, DerivedFeatures};
use crate::model::Model;
use crate::params::Params;
use crate::random::Random;
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, fail, memory};

/// The rows, over all threads, whose features may always be derived at once.
const ROWS_IN_HAND: usize = 1 << 20;

/// Which features to derive. Datasets that are fitted from the same definitions number their
/// features alike.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Definitions {
    pub arithmetic: Vec<Arithmetic>,
    /// Those of large columns, the crosses from the most promising on, and then the plain counts.
    pub categories: Vec<CategoryDefinition>,
}

impl Definitions {
    /// Chooses the features that `params` ask for, by the dataset's labels.
    pub fn choose(data: &Dataset, params: &Params) -> Result<Self> {
        let mut chosen = Self::default();
        if !params.derives_features() || !params.interaction_constraints.is_empty() {
            return Ok(chosen);
        }
        if let Some(reason) = data.lacks_sources(params) {
            fail!(Parameter, "{reason}");
        }
        let data = &data.underived();
        chosen.categories = categories::choose(data, params)?;
        chosen.arithmetic = pilot::choose(data, &chosen, params)?;
        Ok(chosen)
    }

    /// The same rows with these features, fitted to their labels alone. A trainer takes the
    /// result as it is, whatever its own parameters ask for.
    pub fn fit(&self, data: &Dataset, params: &Params) -> Result<Dataset> {
        let binner = DerivedBinner::new(data, params)?;
        let count = self.arithmetic.len() + self.categories.len();
        let pool = pool_for_features(data, count, params);
        let arithmetic = self.arithmetic.iter().zip(data.num_features()..);
        let mut binned = share(&pool, arithmetic, |(feature, index)| {
            binner.define(index, &data.arithmetic_values(feature)?)
        })?;
        let mut features = DerivedFeatures {
            arithmetic: self.arithmetic.clone(),
            tables: Vec::new(),
        };
        if !self.categories.is_empty() {
            let targets = Targets::new(data, params)?;
            let mut end = data.num_features() + self.arithmetic.len();
            let definitions = self.categories.iter().map(|definition| {
                let first = end;
                end += 1 + definition.statistics.len();
                (definition, first)
            });
            let fitted = share(&pool, definitions, |(definition, first)| {
                let mut binned = Vec::new();
                let table = fit_table(definition, data, &targets, |values| {
                    binned.push(binner.define(first + binned.len(), values)?);
                    Ok(())
                })?;
                Ok((table, binned))
            })?;
            for (table, of_table) in fitted {
                features.tables.push(Arc::new(table));
                binned.extend(of_table);
            }
        }
        let replacing = self.categories.iter().filter(|each| each.replaces_column);
        let replaced = Vec::from_iter(replacing.map(|each| each.key.columns[0]));
        Ok(data.with_derived(features, &replaced, binned.into_iter().flatten()))
    }
}

/// A pool for deriving `count` features, one to a thread. A feature takes several times its final
/// memory while it is derived, so with many rows only a small share of them are in hand at once.
fn pool_for_features(data: &Dataset, count: usize, params: &Params) -> ForkJoinPool {
    let most = (count / 8)
        .max(ROWS_IN_HAND / data.num_rows().max(1))
        .max(1);
    let threads = Threads::new(params.num_threads).count().min(most);
    pool_for(4 * data.num_rows() * count, threads as i32)
}

/// Fits a table, and passes on the training rows' values of each of its features.
fn fit_table(
    definition: &CategoryDefinition,
    data: &Dataset,
    targets: &Targets,
    mut take: impl FnMut(&[f32]) -> Result<()>,
) -> Result<CategoryTable> {
    let groups = Groups::new(data, &definition.key)?;
    let counts = targets.counts(&groups)?;
    take(&targets.others(&groups, &counts)?)?;
    let mut columns = vec![memory::collected(
        counts.into_iter().map(|count| count as f32),
    )?];
    for &statistic in &definition.statistics {
        let (of_groups, of_rows) = targets.statistic(&groups, statistic)?;
        take(&of_rows)?;
        columns.push(of_groups);
    }
    // An identifier's features are 0 in every training row, so no tree will look them up.
    let has_repeats = columns[0].iter().any(|&count| count > 1.0);
    let seen = (0..groups.len()).filter(|&group| has_repeats && columns[0][group] > 0.0);
    let mut seen = memory::gathered(seen)?;
    seen.sort_unstable_by_key(|&group| groups.keys[group]);
    let values = (seen.iter()).flat_map(|&group| columns.iter().map(move |column| column[group]));
    let outputs = definition.statistics.iter().map(|each| each.output);
    Ok(CategoryTable::new(
        definition.key.clone(),
        outputs.collect(),
        memory::collected(seen.iter().map(|&group| groups.keys[group]))?,
        memory::gathered(values)?,
    ))
}

/// The dataset that a fit with these parameters trains on.
pub(super) fn training_data(
    data: Dataset,
    params: &Params,
    init: Option<&Model>,
) -> Result<Dataset> {
    let data = match params.derives_features() && !data.is_derived() && data.num_rows() > 0 {
        true => {
            let params = match init {
                Some(init) => &init.complete_params(params.clone())?,
                None => params,
            };
            Definitions::choose(&data, params)?.fit(&data, params)?
        }
        false => data,
    };
    // The old trees' statistics were cross-fitted on the old rows, and would leak on any other mix.
    ensure!(
        init.is_none_or(|init| init.derived.is_empty()
            || init.derived == data.derived_features()
                && init.schema.names() == data.schema().names()
                && init.schema.labelled_features() == data.schema().labelled_features()),
        Parameter,
        "a model with derived features can only be continued on the rows that it was trained on, \
         with the same target_statistics, category_crosses, category_counts, arithmetic_features \
         and seed"
    );
    Ok(data)
}

/// Whether no constraint or cost applies to a column, which a derived feature would get around.
fn is_unconstrained(params: &Params, column: usize) -> bool {
    let is = |list: &[f64], free: f64| list.get(column).is_none_or(|&value| value == free);
    matches!(params.monotone_constraints.get(column), None | Some(0))
        && params.feature_weights.get(column) != Some(&0.0)
        && is(&params.feature_contri, 1.0)
        && is(&params.cegb_penalty_feature_lazy, 0.0)
        && is(&params.cegb_penalty_feature_coupled, 0.0)
}

/// Up to `most` of the rows that have weight.
fn sample(data: &Dataset, most: usize, params: &Params) -> Result<Dataset> {
    let weights = data.metadata().weight.as_deref();
    let has_weight = |&row: &u32| weights.is_none_or(|weights| weights[row as usize] > 0.0);
    let mut rows = memory::gathered((0..data.num_rows() as u32).filter(has_weight))?;
    if rows.len() > most {
        let places = Random::new(params.seed).choose(most, rows.len());
        rows = Vec::from_iter(places.into_iter().map(|place| rows[place as usize]));
    }
    match rows.is_empty() || rows.len() == data.num_rows() {
        true => Ok(data.clone()),
        false => data.subset(&rows, params.num_threads),
    }
}
