//! Metrics on rows that several workers hold, with the bits that one machine would get.
//!
//! Each worker takes one run of rows, made of the whole blocks that one machine would sum. The
//! sums of the blocks are then added up from worker to worker.

use std::ops::Range;

use super::curve::Sweep;
use super::sort::{Masses, for_each_sorted_tie, sorted_masses};
use crate::collective::{Collective, RowOwners};
use crate::dataset::Metadata;
use crate::objective::rank::BATCH_ROWS;
use crate::params::MetricKind;
use crate::sort::Keyed;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// The scores that each worker samples, to divide their range among the workers.
const SAMPLE: usize = 256;

/// What a worker must have whole, to sum it as one machine does.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Rows(usize),
    BatchOfQueries,
    AllRows,
}

/// The rows that each worker scores.
pub(super) fn divide(unit: Unit, metadata: &Metadata) -> Result<Vec<Range<usize>>> {
    let owners = &metadata.owners;
    match (unit, &metadata.query_boundaries) {
        (Unit::Rows(block), _) => owners.single_runs(|row| row.next_multiple_of(block)),
        (Unit::BatchOfQueries, Some(boundaries)) => {
            let (mut starts, mut last) = (Vec::new(), [0u64]);
            owners.in_order(metadata.num_rows, &mut last, |last, span| {
                let before = |end: usize| boundaries.partition_point(|&row| (row as usize) < end);
                for &row in &boundaries[before(span.rows.start)..before(span.rows.end)] {
                    let number = owners.number(row as usize);
                    if number >= last[0] as usize + BATCH_ROWS {
                        last[0] = number as u64;
                        starts.push(number);
                    }
                }
            })?;
            let next = |row| starts.get(starts.partition_point(|&start| start < row));
            owners.single_runs(|row| next(row).copied().unwrap_or(usize::MAX))
        }
        _ => owners.single_runs(|_| usize::MAX),
    }
}

/// Adds up the `width` sums of each block, those of every worker's one run of rows in order.
pub(super) fn add_blocks(
    owners: &RowOwners,
    width: usize,
    blocks: impl Iterator<Item = impl AsRef<[f64]>>,
) -> Result<Vec<f64>> {
    let (mut totals, mut blocks) = (vec![-0.0; width], blocks);
    owners.in_order(0, &mut totals, |totals, _| {
        for sums in &mut blocks {
            (totals.iter_mut().zip(sums.as_ref())).for_each(|(total, sum)| *total += sum);
        }
    })?;
    Ok(totals)
}

/// A row on its way to the worker that sorts it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Scored {
    score: f64,
    masses: Masses,
}

/// [`Sweep::over`] all workers' rows. Each worker sorts one range of scores, and sweeps it in turn.
///
/// Rows whose score is a limit between two ranges stay where they are, so that no tie, however
/// large, is gathered on one worker.
pub(super) fn sweep(
    kind: MetricKind,
    scores: &[f64],
    pool: &ForkJoinPool,
    masses: impl Fn(usize) -> Masses,
    owners: &RowOwners,
    link: &dyn Collective,
) -> Result<Sweep> {
    let key = |score: &f64| (0.0 - score).key();
    let sample = scores
        .iter()
        .step_by(scores.len().div_ceil(SAMPLE))
        .map(key);
    let mut sample = link.gather(&Vec::from_iter(sample))?.concat();
    sample.sort_unstable();
    let limit = |worker: usize| sample[worker * sample.len() / link.size()];
    let limits = Vec::from_iter((1..link.size()).map(limit));

    let (mut outgoing, mut tied) = (vec![Vec::new(); link.size()], vec![Vec::new(); link.size()]);
    for (row, &score) in scores.iter().enumerate() {
        let worker = limits.partition_point(|&limit| limit < key(&score));
        let masses = masses(row);
        match limits.get(worker) == Some(&key(&score)) {
            true => memory::push(&mut tied[worker], (row as u32, masses.map(f64::from)))?,
            false => memory::push(&mut outgoing[worker], Scored { score, masses })?,
        }
    }
    let [positive, negative] = owners.sum_lists(scores.len(), &tied)?[link.rank()];
    let incoming = link.scatter(&Vec::from_iter(outgoing.iter().map(Vec::as_slice)))?;
    let rows = memory::gathered(incoming.into_iter().flatten())?;
    let scores = memory::collected(rows.iter().map(|row| row.score))?;
    let sorted = sorted_masses(&scores, pool, |row| rows[row].masses)?;

    let mut sweep = [Sweep::default()];
    owners.in_order(0, &mut sweep, |sweep, _| {
        for_each_sorted_tie(&sorted, |positive, negative, _| {
            sweep[0].add(kind, positive, negative)
        });
        sweep[0].add(kind, positive, negative);
    })?;
    Ok(sweep[0])
}
