//! Chooses the categorical columns and crosses that get counts and target statistics.

use super::statistics::{Groups, Statistic, Targets};
use super::{crosses, is_unconstrained, pool_for_features};
use crate::Result;
use crate::data::workers::share;
use crate::dataset::Dataset;
use crate::derived::Key;
use crate::params::Params;

/// The most outputs with a statistic, for a column and for a cross.
const COLUMN_OUTPUTS: usize = 8;
const CROSS_OUTPUTS: usize = 3;
/// Only this many columns are crossed: those that tell most.
const CROSSED_COLUMNS: usize = 16;

/// A column, or a cross of columns, that gets a count and these statistics.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CategoryDefinition {
    pub key: Key,
    pub statistics: Vec<Statistic>,
    /// Whether trees no longer split on the column itself.
    pub replaces_column: bool,
    /// Whether it is one of `category_counts`.
    pub is_plain_count: bool,
}

struct Column {
    key: Key,
    num_categories: usize,
    statistics: Vec<Statistic>,
    evidence: f64,
}

pub(super) fn choose(data: &Dataset, params: &Params) -> Result<Vec<CategoryDefinition>> {
    let columns = data.categorical_features().iter().copied();
    let columns = Vec::from_iter(columns.filter(|&column| is_unconstrained(params, column)));
    let is_wanted =
        params.target_statistics || params.category_crosses > 0 || params.category_counts > 0;
    if columns.is_empty() || !is_wanted {
        return Ok(Vec::new());
    }
    let targets = Targets::new(data, params)?;
    let pool = pool_for_features(data, columns.len(), params);
    let mut columns = share(&pool, columns.into_iter(), |column| {
        let mut largest = 0;
        for rows in data.stripes() {
            largest = (data.source_values(column, rows)?.into_iter()).fold(largest, u32::max);
        }
        let key = Key {
            columns: vec![column],
            limits: vec![largest.saturating_add(1)],
        };
        let groups = Groups::new(data, &key)?;
        let (statistics, evidence) = targets.best_statistics(&groups, COLUMN_OUTPUTS)?;
        let counts = targets.counts(&groups)?;
        Ok(Column {
            key,
            num_categories: counts.iter().filter(|&&count| count > 0).count(),
            statistics,
            evidence,
        })
    })?;
    columns.retain(|column| column.num_categories > 1);

    // Past the limit, the other outputs need the column itself; and a forced split may name it.
    let is_enough = |column: &Column| {
        (targets.num_outputs() <= COLUMN_OUTPUTS || column.statistics.len() < COLUMN_OUTPUTS)
            && params.forcedsplits_filename.is_empty()
    };
    let large = columns.iter().filter(|column| {
        params.target_statistics && column.num_categories >= params.target_statistics_min_categories
    });
    let mut chosen = Vec::from_iter(large.map(|column| CategoryDefinition {
        key: column.key.clone(),
        statistics: column.statistics.clone(),
        replaces_column: is_enough(column),
        is_plain_count: false,
    }));
    columns.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
    columns.truncate(CROSSED_COLUMNS);
    if params.category_crosses > 0 {
        let keys = Vec::from_iter(columns.iter().map(|column| column.key.clone()));
        let crosses = crosses::choose(data, &keys, params)?;
        chosen.extend(share(&pool, crosses.into_iter(), |key| {
            let groups = Groups::new(data, &key)?;
            Ok(CategoryDefinition {
                key,
                statistics: targets.best_statistics(&groups, CROSS_OUTPUTS)?.0,
                replaces_column: false,
                is_plain_count: false,
            })
        })?);
    }
    let is_new = |key: &Key| chosen.iter().all(|other| other.key != *key);
    let counted = Vec::from_iter(
        countable(&columns)
            .filter(is_new)
            .take(params.category_counts),
    );
    chosen.extend(counted.into_iter().map(|key| CategoryDefinition {
        key,
        statistics: Vec::new(),
        replaces_column: false,
        is_plain_count: true,
    }));
    Ok(chosen)
}

/// The columns, and then each one's pairs with those after it. A count has no label in it, so unlike
/// a statistic it needs no evidence. That of two categories would only repeat their column.
fn countable(columns: &[Column]) -> impl Iterator<Item = Key> {
    let singles = columns.iter().filter(|column| column.num_categories > 2);
    let pairs = columns.iter().enumerate().flat_map(|(index, first)| {
        let later = columns[index + 1..].iter();
        later.filter_map(|second| crosses::crossed(&first.key, &second.key))
    });
    singles.map(|column| column.key.clone()).chain(pairs)
}
