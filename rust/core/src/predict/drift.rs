//! How far each feature of a table has drifted from the training rows.

use rustc_hash::FxHashMap;

use super::engine::{Check, Job};
use crate::data::UNKNOWN_LABEL;
use crate::data::workers::{pool_for, ranges, share_with};
use crate::dataset::{CategoryCounts, NumberCounts, TrainingCounts};
use crate::math::ln;
use crate::{Result, ensure, fail, memory};

/// Rows that are read together, a feature at a time.
const BLOCK_ROWS: usize = 1024;
/// Rough nanoseconds of work between two checks for Ctrl-C.
const WORK_BETWEEN_CHECKS: f64 = 5e7;

/// One feature's drift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeatureDrift {
    /// The population stability index against the training rows: 0 if they fill the feature's bins
    /// alike. It is 0 too for a feature that had only one bin, and so was never used.
    pub psi: f64,
    /// The share of the rows whose value is missing.
    pub missing: f64,
    /// The share of the rows whose category training did not have.
    pub unseen: f64,
}

enum Groups<'a> {
    None,
    Numbers(&'a NumberCounts),
    /// With the group of each code.
    Categories(&'a CategoryCounts, Box<FxHashMap<u32, usize>>),
}

/// Where a feature's rows are tallied: those that are missing and unseen, and then those in each
/// group and in none.
struct Tally<'a> {
    groups: Groups<'a>,
    start: usize,
    nan_is_zero: bool,
}

const MISSING: usize = 0;
const UNSEEN: usize = 1;
const FIRST_GROUP: usize = 2;

impl Tally<'_> {
    /// The training rows in each group.
    fn trained(&self) -> &[u32] {
        match &self.groups {
            Groups::None => &[],
            Groups::Numbers(NumberCounts(_, _, counts)) => counts,
            Groups::Categories(categories, _) => &categories.counts,
        }
    }

    fn end(&self) -> usize {
        self.start + FIRST_GROUP + self.trained().len() + 1
    }

    #[inline]
    fn add(&self, all: &mut [u64], value: f64, rows: u64) {
        let own = &mut all[self.start..];
        if value.is_nan() {
            let is_label = value.to_bits() == UNKNOWN_LABEL.to_bits();
            own[if is_label { UNSEEN } else { MISSING }] += rows;
        }
        let group = match &self.groups {
            Groups::Numbers(NumberCounts(_, edges, _)) if !value.is_nan() || self.nan_is_zero => {
                let value = if value.is_nan() { 0.0 } else { value };
                Some(edges.iter().filter(|&&edge| edge < value).count())
            }
            Groups::Categories(categories, groups) if value > -1.0 => {
                let group = groups.get(&(value as u32)).copied();
                if group.is_none() && !categories.is_rare(value as u32) {
                    own[UNSEEN] += rows;
                }
                group
            }
            Groups::Categories(..) if !value.is_nan() => {
                own[MISSING] += rows;
                None
            }
            _ => None,
        };
        own[FIRST_GROUP + group.unwrap_or(self.trained().len())] += rows;
    }
}

fn tallies(counts: &TrainingCounts, num_features: usize) -> Result<Vec<Tally<'_>>> {
    let mut tallies = memory::collected((0..num_features).map(|_| Tally {
        groups: Groups::None,
        start: 0,
        nan_is_zero: counts.nan_is_zero,
    }))?;
    for numbers in &counts.numerical {
        tallies[numbers.0].groups = Groups::Numbers(numbers);
    }
    for categories in &counts.categorical {
        let groups = categories.groups.iter().enumerate();
        let codes = groups.flat_map(|(group, codes)| codes.iter().map(move |&code| (code, group)));
        tallies[categories.feature].groups =
            Groups::Categories(categories, Box::new(codes.collect()));
    }
    let mut end = 0;
    for tally in &mut tallies {
        tally.start = end;
        end = tally.end();
    }
    Ok(tallies)
}

pub fn drift(job: &Job, check: Check) -> Result<Vec<FeatureDrift>> {
    let (model, rows) = (job.model, job.reader.num_rows());
    let Some(trained) = &model.counts else {
        let cause = match model.linear {
            Some(_) => "gblinear bins no feature",
            None => {
                "it was trained or saved by LightGBM, XGBoost or an earlier leafwise; train it again"
            }
        };
        fail!(
            Model,
            "drift needs the counts of the training rows, and this model has none: {cause}"
        );
    };
    ensure!(rows > 0, Data, "drift needs at least one row");
    let tallies = tallies(trained, model.num_features())?;
    let mut all = count(job, &tallies, check)?;
    memory::collected(tallies.iter().map(|tally| {
        let groups = tally.start + FIRST_GROUP..tally.end();
        // What is left are the entries that sparse rows lack.
        let absent = rows as u64 - all[groups.clone()].iter().sum::<u64>();
        tally.add(&mut all, job.absent, absent);
        let rest = trained.rows - tally.trained().iter().sum::<u32>();
        let before = tally.trained().iter().copied().chain([rest]).map(f64::from);
        let pairs = before.zip(all[groups].iter().map(|&count| count as f64));
        let share = |place: usize| all[tally.start + place] as f64 / rows as f64;
        FeatureDrift {
            psi: psi(pairs, [trained.rows.into(), rows as f64]),
            missing: share(MISSING),
            unseen: share(UNSEEN),
        }
    }))
}

/// Tallies every stored value.
fn count(job: &Job, tallies: &[Tally], check: Check) -> Result<Vec<u64>> {
    /// Rough nanoseconds to tally a value.
    const VALUE_WORK: f64 = 5.0;
    let (reader, size) = (&job.reader, tallies.last().map_or(0, Tally::end));
    let work = VALUE_WORK * reader.num_stored() as f64;
    let pool = pool_for(reader.num_stored(), job.options.num_threads);
    let parts = (0..pool.size()).map(|_| memory::zeroed::<u64>(size));
    let mut parts = parts.collect::<Result<Vec<_>>>()?;
    let stretch = reader.num_rows() as f64 * WORK_BETWEEN_CHECKS / work;
    let stretch = (stretch as usize).clamp(BLOCK_ROWS, reader.num_rows().max(BLOCK_ROWS));
    for rows in ranges(reader.num_rows(), stretch.saturating_mul(pool.size())) {
        let blocks = ranges(rows.len(), BLOCK_ROWS);
        share_with(&pool, &mut parts, blocks, |all, block| {
            let first = rows.start + block.start;
            if job.has_sparse_rows {
                for row in first..first + block.len() {
                    reader
                        .for_each_in_row(row, |feature, value| tallies[feature].add(all, value, 1));
                }
                return Ok(());
            }
            let values = &mut [0.0; BLOCK_ROWS][..block.len()];
            for (feature, tally) in tallies.iter().enumerate() {
                reader.fill_feature(feature, first, values);
                values.iter().for_each(|&value| tally.add(all, value, 1));
            }
            Ok(())
        })?;
        check()?;
    }
    let mut all = parts.pop().unwrap_or_default();
    for part in parts {
        (all.iter_mut().zip(part)).for_each(|(sum, more)| *sum += more);
    }
    Ok(all)
}

/// The population stability index of each group's rows in two samples of these sizes. An empty
/// group would make it infinite, so it gets half a row, or the other sample's share if that is less.
fn psi(groups: impl Iterator<Item = (f64, f64)>, [old_rows, new_rows]: [f64; 2]) -> f64 {
    let term = |(old, new): (f64, f64)| {
        let (old, new) = (old / old_rows, new / new_rows);
        let (old, new) = (
            old.max(new.min(0.5 / old_rows)),
            new.max(old.min(0.5 / new_rows)),
        );
        if old == new {
            return 0.0;
        }
        (new - old) * ln(new / old)
    };
    groups.map(term).sum()
}
