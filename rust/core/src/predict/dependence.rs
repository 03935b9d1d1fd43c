//! Partial dependence: the mean prediction as chosen features sweep a grid.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::buffers::AlignedBuffer;
use super::compiled::batch::ROW_MULTIPLE;
use super::engine::{Check, Engine, Job, Plan};
use super::output::OutputRows;
use super::scores::score_block;
use crate::{Result, ensure, memory};

/// A feature, and the values to give it. A category is given by its code.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// The feature's index.
    pub feature: usize,
    /// The values, or category codes, to set it to.
    pub values: Vec<f64>,
}

pub fn axis(job: &Job, feature: usize, points: usize) -> Result<Axis> {
    job.model.check_feature(feature)?;
    ensure!(
        points > 0,
        Parameter,
        "partial dependence needs at least one grid point"
    );
    let mut seen = memory::filled(job.absent, job.reader.num_rows())?;
    if job.has_sparse_rows {
        for (row, seen) in seen.iter_mut().enumerate() {
            job.reader.for_each_in_row(row, |stored, value| {
                if stored == feature {
                    *seen = value;
                }
            });
        }
    } else {
        job.reader.fill_feature(feature, 0, &mut seen);
    }
    seen.retain(|value| value.is_finite());
    ensure!(
        !seen.is_empty(),
        Data,
        "feature '{}' has no finite value",
        job.model.schema.name(feature)
    );
    seen.sort_unstable_by(f64::total_cmp);
    let mut runs = memory::gathered(seen.chunk_by(|a, b| a == b))?;
    let has_labels = job.model.schema.labels(feature).is_some();
    let is_categorical = has_labels || job.model.is_categorical(feature);
    let mut values: Vec<f64> = if runs.len() <= points || is_categorical {
        runs.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then(a[0].total_cmp(&b[0])));
        runs.iter().take(points).map(|run| run[0]).collect()
    } else {
        quantiles(&runs, points)?
    };
    values.sort_unstable_by(f64::total_cmp);
    Ok(Axis { feature, values })
}

/// Quantiles of more than `points` ascending runs of equal values. No run counts for more than one
/// point's share of the rows, or a feature that is mostly zero would have hardly any other points.
fn quantiles(runs: &[&[f64]], points: usize) -> Result<Vec<f64>> {
    let mut lengths = memory::collected(runs.iter().map(|run| run.len()))?;
    lengths.sort_unstable();
    let (mut rows, mut shares) = (lengths.iter().sum::<usize>(), points);
    while let Some(longest) = lengths.pop_if(|length| length.saturating_mul(shares) > rows) {
        (rows, shares) = (rows - longest, shares - 1);
    }
    let share = rows as f64 / shares as f64;
    let (mut values, mut passed) = (Vec::new(), 0.0);
    for run in runs {
        passed += share.min(run.len() as f64);
        if passed > (values.len() as f64 + 0.5) * share {
            values.push(run[0]);
        }
    }
    Ok(values)
}

/// Adds up the sums of runs of rows in row order, whichever thread finishes first.
struct Totals {
    sums: Vec<f64>,
    next_run: usize,
    waiting: BTreeMap<usize, Vec<f64>>,
}

impl Totals {
    fn add(&mut self, run: usize, sums: Vec<f64>) {
        self.waiting.insert(run, sums);
        while let Some(sums) = self.waiting.remove(&self.next_run) {
            self.next_run += 1;
            for (total, sum) in self.sums.iter_mut().zip(sums) {
                *total += sum;
            }
        }
    }
}

pub fn partial_dependence(job: &Job, axes: &[Axis], check: Check) -> Result<Vec<f64>> {
    ensure!(
        job.options.gives_scores() && job.options.staged_every.is_none(),
        Parameter,
        "partial dependence is of responses or raw scores"
    );
    let (rows, outputs) = (job.reader.num_rows(), job.num_outputs());
    ensure!(rows > 0, Data, "partial dependence needs at least one row");
    let mut points = 1usize;
    for (position, axis) in axes.iter().enumerate() {
        job.model.check_feature(axis.feature)?;
        ensure!(
            axes[..position].iter().all(|a| a.feature != axis.feature),
            Parameter,
            "feature '{}' is on two axes",
            job.model.schema.name(axis.feature)
        );
        points = points.saturating_mul(axis.values.len());
    }
    let size = points.saturating_mul(outputs);
    let totals = Mutex::new(Totals {
        sums: memory::zeroed(size)?,
        next_run: 0,
        waiting: BTreeMap::new(),
    });
    // Whatever the threads, a block is whole runs, so the sums do not depend on them.
    let block_rows = (job.batch_rows() / ROW_MULTIPLE).max(1) * ROW_MULTIPLE;
    let plan = Plan {
        engine: Engine::Batch,
        block_rows,
        row_multiple: ROW_MULTIPLE,
        ..job.plan(points)
    };
    let out = OutputRows::without_columns(rows);
    job.run::<AlignedBuffer>(plan, out, check, |scratch, block, _| {
        let (height, rows) = (block.height(), block.rows());
        let scores = scratch.take(outputs * height)?;
        let runs = (0..height / ROW_MULTIPLE).map(|_| memory::with_capacity(size));
        let mut runs: Vec<Vec<f64>> = runs.collect::<Result<_>>()?;
        for point in 0..points {
            let mut rest = point;
            for axis in axes.iter().rev() {
                block.fix_feature(axis.feature, axis.values[rest % axis.values.len()]);
                rest /= axis.values.len();
            }
            score_block(job, block, scores)?;
            for scores in scores.chunks_exact(height) {
                for (sums, run) in runs
                    .iter_mut()
                    .zip(scores[..rows.len()].chunks(ROW_MULTIPLE))
                {
                    sums.push(run.iter().sum());
                }
            }
        }
        let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
        for (run, sums) in (rows.start / ROW_MULTIPLE..).zip(runs) {
            totals.add(run, sums);
        }
        Ok(())
    })?;
    let mut totals = totals.into_inner().unwrap_or_else(PoisonError::into_inner);
    totals.sums.iter_mut().for_each(|sum| *sum /= rows as f64);
    Ok(totals.sums)
}
