//! Chooses the categorical columns and crosses that get counts and target statistics.

use super::statistics::{Groups, Statistic, Targets};
use super::{is_unconstrained, sample};
use crate::Result;
use crate::data::workers::{pool_for, share};
use crate::dataset::Dataset;
use crate::derived::Key;
use crate::params::Params;

/// The most outputs with a statistic, for a column and for a cross.
const COLUMN_OUTPUTS: usize = 8;
const CROSS_OUTPUTS: usize = 3;
/// The standard errors by which categories must differ. Below it, a statistic is only noise.
const LEAST_EVIDENCE: f64 = 2.0;
/// Crosses are chosen on this many rows, among this many columns.
const CROSS_ROWS: usize = 1 << 16;
const CROSS_COLUMNS: usize = 16;
/// This many of the best pairs are tried with each third column.
const EXTENDED_PAIRS: usize = 8;

/// A column, or a cross of columns, that gets a count and these statistics.
#[derive(Clone, Debug)]
pub(crate) struct CategoryDefinition {
    pub key: Key,
    pub statistics: Vec<Statistic>,
    /// Whether trees no longer split on the column itself.
    pub replaces_column: bool,
}

struct Column {
    key: Key,
    num_categories: usize,
    statistics: Vec<Statistic>,
    evidence: f64,
}

/// The statistics of the outputs that the groups tell most about, best first, and the evidence for
/// the best.
fn best_statistics(
    groups: &Groups,
    targets: &Targets,
    most: usize,
) -> Result<(Vec<Statistic>, f64)> {
    let assessed = (0..targets.num_outputs()).map(|output| targets.assess(groups, output));
    let mut assessed = assessed.collect::<Result<Vec<_>>>()?;
    assessed.sort_by(|a, b| b.1.total_cmp(&a.1));
    let clear = assessed.iter().filter(|each| each.1 >= LEAST_EVIDENCE);
    Ok((clear.take(most).map(|each| each.0).collect(), assessed[0].1))
}

pub(super) fn choose(data: &Dataset, params: &Params) -> Result<Vec<CategoryDefinition>> {
    let columns = data.categorical_features().iter().copied();
    let columns = Vec::from_iter(columns.filter(|&column| is_unconstrained(params, column)));
    if columns.is_empty() || !params.target_statistics && params.category_crosses == 0 {
        return Ok(Vec::new());
    }
    let targets = Targets::new(data, params)?;
    let pool = pool_for(data.num_rows() * columns.len(), params.num_threads);
    let mut columns = share(&pool, columns.into_iter(), |column| {
        let largest = data.source_values(column)?.iter().copied().max();
        let key = Key {
            columns: vec![column],
            limits: vec![largest.unwrap_or(0).saturating_add(1)],
        };
        let groups = Groups::new(data, &key)?;
        let (statistics, evidence) = best_statistics(&groups, &targets, COLUMN_OUTPUTS)?;
        let counts = targets.counts(&groups)?.0;
        Ok(Column {
            key,
            num_categories: counts.iter().filter(|&&count| count > 0.0).count(),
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
    }));
    if params.category_crosses > 0 {
        columns.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let keys = columns.into_iter().map(|column| column.key);
        let crosses = choose_crosses(data, Vec::from_iter(keys.take(CROSS_COLUMNS)), params)?;
        chosen.extend(share(&pool, crosses.into_iter(), |key| {
            let groups = Groups::new(data, &key)?;
            Ok(CategoryDefinition {
                key,
                statistics: best_statistics(&groups, &targets, CROSS_OUTPUTS)?.0,
                replaces_column: false,
            })
        })?);
    }
    Ok(chosen)
}

/// The key of both keys' columns, if they share none and it fits.
fn crossed(left: &Key, right: &Key) -> Option<Key> {
    let digits = |key: &Key| Vec::from_iter(key.columns.iter().copied().zip(key.limits.clone()));
    let mut digits = [digits(left), digits(right)].concat();
    digits.sort_unstable();
    let (columns, limits) = digits.into_iter().unzip();
    let key = Key { columns, limits };
    (key.columns.is_sorted_by(|a, b| a < b) && key.range().is_some()).then_some(key)
}

/// A cross, and how much it adds to its two parts.
struct Cross {
    key: Key,
    gain: f64,
}

/// The best pairs, and the best of those with a third column.
fn choose_crosses(data: &Dataset, columns: Vec<Key>, params: &Params) -> Result<Vec<Key>> {
    let (data, wanted) = (&sample(data, CROSS_ROWS, params)?, params.category_crosses);
    let targets = &Targets::new(data, params)?;
    let pool = pool_for(4 * data.num_rows() * columns.len(), params.num_threads);
    let extend = |parents: &[Key]| -> Result<Vec<Cross>> {
        let mut candidates: Vec<(Key, [&Key; 2])> = Vec::new();
        for parent in parents {
            for column in &columns {
                let key = crossed(parent, column);
                let key = key.filter(|key| candidates.iter().all(|known| known.0 != *key));
                candidates.extend(key.map(|key| (key, [parent, column])));
            }
        }
        let mut crosses = share(&pool, candidates.into_iter(), |(key, parts)| {
            let gain = gain_over_parts(data, targets, &key, parts)?;
            Ok(Cross { key, gain })
        })?;
        crosses.retain(|cross| cross.gain > LEAST_EVIDENCE * LEAST_EVIDENCE);
        crosses.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        Ok(crosses)
    };
    let mut crosses = extend(&columns)?;
    let best = crosses.iter().take(wanted.min(EXTENDED_PAIRS));
    crosses.extend(extend(&Vec::from_iter(
        best.map(|cross| cross.key.clone()),
    ))?);
    crosses.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    let best = crosses.into_iter().take(wanted);
    Ok(best.map(|cross| cross.key).collect())
}

/// The squared t-value of the cross's statistic in a regression on it and those of its parts.
fn gain_over_parts(data: &Dataset, targets: &Targets, key: &Key, parts: [&Key; 2]) -> Result<f64> {
    let groups = Groups::new(data, key)?;
    let Some(&statistic) = best_statistics(&groups, targets, 1)?.0.first() else {
        return Ok(0.0);
    };
    let (residuals, hessians) = targets.of_output(statistic.output);
    let widened = |values: Vec<f32>| Vec::from_iter(values.into_iter().map(f64::from));
    let dot = |a: &[f64], b: &[f64]| -> f64 {
        let terms = a.iter().zip(b).zip(hessians);
        terms.map(|((a, b), &h)| a * b * f64::from(h)).sum()
    };
    let mut basis: Vec<Vec<f64>> = Vec::new();
    let orthogonal = |mut values: Vec<f64>, basis: &[Vec<f64>]| {
        for other in basis {
            let share = dot(&values, other) / dot(other, other).max(f64::MIN_POSITIVE);
            (values.iter_mut().zip(other)).for_each(|(value, other)| *value -= share * other);
        }
        values
    };
    for part in parts {
        let groups = Groups::new(data, part)?;
        let statistic = targets.assess(&groups, statistic.output)?.0;
        let values = widened(targets.statistic(&groups, statistic)?.1);
        basis.push(orthogonal(values, &basis));
    }
    let values = orthogonal(widened(targets.statistic(&groups, statistic)?.1), &basis);
    let terms = (values.iter().zip(residuals)).map(|(value, &r)| value * f64::from(r));
    let (sum, squares) = terms.fold((0.0, 0.0), |(s, q), term| (s + term, q + term * term));
    Ok(if sum > 0.0 { sum * sum / squares } else { 0.0 })
}
