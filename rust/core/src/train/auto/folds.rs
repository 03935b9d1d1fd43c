//! The folds on which the automatic mode compares its candidates.

use super::Validation;
use super::budget::Budget;
use super::encoding::FoldData;
use crate::boost::draws::Draws;
use crate::dataset::{Dataset, Metadata};
use crate::params::Params;
use crate::sort::Keyed;
use crate::train::Fold;
use crate::{Result, ensure, memory};

/// Random and grouped folds each hold out one of this many parts. It divides evenly among two or
/// four threads.
const PARTS: usize = 4;

/// Each fold's training and held-out rows, no more of either than a trial may use.
pub fn datasets(
    data: &Dataset,
    params: &Params,
    validation: &Validation,
    budget: &Budget,
) -> Result<Vec<FoldData>> {
    let subset = |mut rows: Vec<u32>| {
        let (draws, share) = (
            Draws::new(params.seed, 1),
            budget.trial_rows as f32 / rows.len() as f32,
        );
        rows.retain(|&row| draws.float(row) < share);
        data.subset(&rows, params.num_threads)
    };
    let has_classes = params.objective.is_classification();
    let folds = divide(
        validation,
        data.metadata(),
        has_classes,
        budget.held_out_rows,
        params.seed,
    )?;
    let both = |fold: Fold| Ok((subset(fold.train)?, subset(fold.valid)?));
    folds.into_iter().map(both).collect()
}

/// Folds that together hold out at least `wanted_rows`, or else as many rows as there are.
pub fn divide(
    validation: &Validation,
    rows: &Metadata,
    is_classification: bool,
    wanted_rows: usize,
    seed: i32,
) -> Result<Vec<Fold>> {
    let draws = Draws::new(seed, 0);
    let has_weight = |&row: &u32| {
        rows.weight
            .as_ref()
            .is_none_or(|all| all[row as usize] > 0.0)
    };
    let mut usable = memory::gathered((0..rows.num_rows as u32).filter(has_weight))?;
    // Each row's part. A row with none is never held out.
    let mut parts = memory::filled(None, rows.num_rows)?;
    let needs = match validation {
        Validation::Folds(folds) => {
            let is_whole = |fold: &Fold| !fold.train.is_empty() && !fold.valid.is_empty();
            ensure!(
                !folds.is_empty() && folds.iter().all(is_whole),
                Parameter,
                "folds must not be empty, and each needs rows to train on and rows to hold out"
            );
            return Ok(folds.clone());
        }
        Validation::Random => {
            let label = |row: u32| rows.has_label().then(|| key(rows.label.get(row as usize)));
            usable.sort_unstable_by_key(|&row| (label(row), draws.at(row)));
            let labels = usable.chunk_by(|&a, &b| label(a) == label(b));
            // A class's only row must stay in training.
            let held = labels.filter(|rows| rows.len() > 1 || !is_classification);
            for (position, &row) in held.flatten().enumerate() {
                let shift = draws.at((position / PARTS) as u32) as usize % PARTS;
                parts[row as usize] = Some(((position + shift) % PARTS) as u8);
            }
            "two rows, of one class if they are classes"
        }
        Validation::Groups(groups) => {
            let group = checked("groups", groups, rows)?;
            usable.sort_unstable_by_key(|&row| group(row));
            let mut groups = memory::gathered(usable.chunk_by(|&a, &b| group(a) == group(b)))?;
            groups.sort_unstable_by_key(|rows| {
                let first = rows.iter().min().map(|&row| draws.at(row));
                (std::cmp::Reverse(rows.len()), first)
            });
            let mut sizes = [0; PARTS];
            for rows in groups {
                let smallest = (0..PARTS).min_by_key(|&part| sizes[part]).unwrap_or(0);
                sizes[smallest] += rows.len();
                rows.iter()
                    .for_each(|&row| parts[row as usize] = Some(smallest as u8));
            }
            "two groups"
        }
        Validation::Times(times) => {
            let time = checked("time", times, rows)?;
            usable.sort_unstable_by_key(|&row| std::cmp::Reverse(time(row)));
            // Part 0 is the latest. The earlier half of the rows is never held out.
            let mut later = 0;
            for rows in usable.chunk_by(|&a, &b| time(a) == time(b)) {
                let part = (later * 2 * PARTS / usable.len()) as u8;
                rows.iter()
                    .for_each(|&row| parts[row as usize] = Some(part));
                later += rows.len();
            }
            "two different times"
        }
    };
    usable.sort_unstable();
    let by_time = matches!(validation, Validation::Times(_));
    let (mut folds, mut held_out) = (Vec::new(), 0);
    for part in (0..PARTS as u8).map(Some) {
        let rows_where = |test: &dyn Fn(Option<u8>) -> bool| {
            memory::gathered(
                usable
                    .iter()
                    .copied()
                    .filter(|&row| test(parts[row as usize])),
            )
        };
        let fold = Fold {
            train: rows_where(&|own| if by_time { own > part } else { own != part })?,
            valid: rows_where(&|own| own == part)?,
        };
        if !fold.train.is_empty() && !fold.valid.is_empty() {
            held_out += fold.valid.len();
            folds.push(fold);
        }
        if held_out >= wanted_rows && folds.len() != PARTS - 1 {
            break;
        }
    }
    ensure!(
        !folds.is_empty(),
        Data,
        "the automatic mode holds rows out, so it needs at least {needs}"
    );
    Ok(folds)
}

/// A key in the order of the values. Adding zero makes the two zeros one.
fn key(value: f64) -> u64 {
    (value + 0.0).key()
}

/// The key of each row's value.
fn checked<'a>(
    name: &str,
    values: &'a [f64],
    rows: &Metadata,
) -> Result<impl Fn(u32) -> u64 + use<'a>> {
    let (given, needed) = (values.len(), rows.num_rows);
    ensure!(
        given == needed,
        Data,
        "{name} has {given} values, but the data has {needed} rows"
    );
    let missing = values.iter().position(|value| value.is_nan());
    ensure!(
        missing.is_none(),
        Data,
        "{name} is missing in row {} (counting from 0)",
        missing.unwrap_or(0)
    );
    Ok(move |row: u32| key(values[row as usize]))
}
