//! Divides rows for cross-validation, or holds some out for early stopping.

use crate::boost::draws::Draws;
use crate::dataset::Metadata;
use crate::params::Params;
use crate::{Result, ensure, memory};

/// What a division of the rows must respect.
#[derive(Clone, Copy, Debug)]
enum Grouping<'a> {
    /// Nothing: this many rows, all alike.
    Rows(usize),
    /// Each row's class. Every part gets its share of every class.
    Classes(&'a [f64]),
    /// Query boundaries, from 0 to the row count. A query stays whole.
    Queries(&'a [u32]),
}

/// A division of a dataset's rows. Each list ascends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fold {
    /// The rows to train on.
    pub train: Vec<u32>,
    /// The rows to validate on.
    pub valid: Vec<u32>,
}

impl Fold {
    /// `count` folds whose validation rows cover every row once. Queries stay whole. Otherwise, if
    /// `stratified`, each fold gets its share of every label. With no `seed` nothing is shuffled.
    pub fn split(
        rows: &Metadata,
        count: usize,
        stratified: bool,
        seed: Option<i32>,
    ) -> Result<Vec<Self>> {
        with_grouping(rows, stratified, |grouping| folds(grouping, count, seed))
    }

    /// Holds out about `fraction` of the rows or queries, at random. If `stratified`, that is the
    /// share of every label, and each keeps a row to train on.
    pub fn hold_out(rows: &Metadata, fraction: f64, stratified: bool, seed: i32) -> Result<Self> {
        with_grouping(rows, stratified, |grouping| {
            hold_out(grouping, fraction, seed)
        })
    }

    /// Holds out the `validation_fraction` of `params`, drawn from their `seed`. Labels count as
    /// classes if `num_class` says so or if they take two values, whatever the objective.
    pub fn for_validation(rows: &Metadata, params: &Params) -> Result<Self> {
        let mut labels = rows.label.iter();
        let first = labels.next();
        let mut others = labels.filter(|&label| Some(label) != first);
        let second = others.next();
        let has_classes = params.num_class > 1 || others.all(|label| Some(label) == second);
        Self::hold_out(rows, params.validation_fraction, has_classes, params.seed)
    }
}

fn with_grouping<T>(
    rows: &Metadata,
    stratified: bool,
    divide: impl FnOnce(Grouping<'_>) -> Result<T>,
) -> Result<T> {
    match &rows.query_boundaries {
        Some(boundaries) => divide(Grouping::Queries(boundaries)),
        None if stratified && rows.label.len() == rows.num_rows => {
            divide(Grouping::Classes(&rows.label.doubles()?))
        }
        None => divide(Grouping::Rows(rows.num_rows)),
    }
}

fn folds(grouping: Grouping<'_>, count: usize, seed: Option<i32>) -> Result<Vec<Fold>> {
    let units = grouping.num_units();
    ensure!(
        (2..=units).contains(&count),
        Parameter,
        "nfold must be between 2 and the number of {} ({units}), but is {count}",
        grouping.unit_name()
    );
    let mut fold_of_unit = memory::zeroed::<usize>(units)?;
    for (position, unit) in grouping.ordered(seed)?.into_iter().enumerate() {
        fold_of_unit[unit as usize] = match grouping {
            Grouping::Classes(_) => position % count,
            _ => position * count / units,
        };
    }
    let fold = |fold| grouping.divide(|unit| fold_of_unit[unit] == fold);
    (0..count).map(fold).collect()
}

fn hold_out(grouping: Grouping<'_>, fraction: f64, seed: i32) -> Result<Fold> {
    ensure!(
        fraction > 0.0 && fraction < 1.0,
        Parameter,
        "validation_fraction must be above 0 and below 1, but is {fraction}"
    );
    let mut held = memory::filled(false, grouping.num_units())?;
    let units = grouping.ordered(Some(seed))?;
    for stratum in units.chunk_by(|&a, &b| grouping.class(a) == grouping.class(b)) {
        let share = (stratum.len() as f64 * fraction).round() as usize;
        for &unit in &stratum[..share.max(1).min(stratum.len() - 1)] {
            held[unit as usize] = true;
        }
    }
    ensure!(
        held.contains(&true),
        Data,
        "there are too few {} to hold any out for validation_fraction",
        grouping.unit_name()
    );
    grouping.divide(|unit| held[unit])
}

impl Grouping<'_> {
    /// A unit is what moves as one: a row or a query.
    fn num_units(self) -> usize {
        match self {
            Grouping::Rows(rows) => rows,
            Grouping::Classes(classes) => classes.len(),
            Grouping::Queries(boundaries) => boundaries.len().saturating_sub(1),
        }
    }

    fn unit_name(self) -> &'static str {
        match self {
            Grouping::Queries(_) => "queries",
            _ => "rows",
        }
    }

    fn class(self, unit: u32) -> u64 {
        match self {
            // Adding zero makes -0.0 the same class as 0.0.
            Grouping::Classes(classes) => (classes[unit as usize] + 0.0).to_bits(),
            _ => 0,
        }
    }

    /// The units, class by class. A seed shuffles each class.
    fn ordered(self, seed: Option<i32>) -> Result<Vec<u32>> {
        let mut units = memory::collected(0..self.num_units() as u32)?;
        let draws = seed.map(|seed| Draws::new(seed, 0));
        let draw = |unit| draws.as_ref().map_or(unit, |draws| draws.at(unit));
        units.sort_unstable_by_key(|&unit| (self.class(unit), draw(unit)));
        Ok(units)
    }

    fn divide(self, is_held: impl Fn(usize) -> bool) -> Result<Fold> {
        let mut fold = Fold::default();
        for unit in 0..self.num_units() {
            let part = if is_held(unit) {
                &mut fold.valid
            } else {
                &mut fold.train
            };
            match self {
                Grouping::Queries(bounds) => memory::extend(part, bounds[unit]..bounds[unit + 1])?,
                _ => memory::push(part, unit as u32)?,
            }
        }
        Ok(fold)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_cover_every_row_once() {
        let made = folds(Grouping::Rows(103), 5, Some(1)).unwrap();
        let mut rows: Vec<u32> = made.iter().flat_map(|fold| fold.valid.clone()).collect();
        assert!(!rows.is_sorted());
        rows.sort_unstable();
        assert_eq!(rows, (0..103).collect::<Vec<_>>());
        for fold in made {
            assert!((20..=21).contains(&fold.valid.len()));
            assert_eq!(fold.train.len() + fold.valid.len(), 103);
        }
    }

    #[test]
    fn every_fold_gets_its_share_of_a_rare_class() {
        let classes: Vec<f64> = (0..100).map(|row| f64::from(row < 10)).collect();
        for fold in folds(Grouping::Classes(&classes), 5, Some(7)).unwrap() {
            assert_eq!(fold.valid.iter().filter(|&&row| row < 10).count(), 2);
        }
    }

    #[test]
    fn queries_stay_whole() {
        let made = folds(Grouping::Queries(&[0, 2, 5, 6, 9]), 2, None).unwrap();
        assert_eq!(made[0].valid, [0, 1, 2, 3, 4]);
        assert_eq!(made[0].train, [5, 6, 7, 8]);
        let error = folds(Grouping::Queries(&[0, 2, 5]), 3, None).unwrap_err();
        assert!(error.to_string().contains("queries (2)"));
    }

    #[test]
    fn holding_out_leaves_every_class_to_train_on() {
        let mut classes = vec![0.0; 50];
        classes.extend([1.0, 1.0, 2.0]);
        let fold = hold_out(Grouping::Classes(&classes), 0.2, 0).unwrap();
        let held = |class| {
            fold.valid
                .iter()
                .filter(|&&r| classes[r as usize] == class)
                .count()
        };
        assert_eq!([held(0.0), held(1.0), held(2.0)], [10, 1, 0]);
        assert!(hold_out(Grouping::Rows(1), 0.2, 0).is_err());
    }
}
