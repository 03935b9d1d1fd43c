//! Builds the histograms of a step's leaves on all threads.

use std::sync::Arc;

use super::piece::{Part, Piece, WorkerMemory};
use super::row_reader::LeafRows;
use super::schedule::Schedule;
use super::sharing;
use super::storage::{Histogram, HistogramPart};
use crate::Result;
use crate::backend::RoundedGradients;
use crate::backend::cpu::layout::Layout;
use crate::threads::ForkJoinPool;
use crate::tree::Sums;

/// A histogram to build.
pub struct Build<'a> {
    pub rows: LeafRows<'a>,
    pub gradients: &'a RoundedGradients<'a>,
    /// The sums over the rows. A bin that the layout omits is what the others leave of them.
    pub totals: Sums,
    /// Whether to subtract the histogram from the parent's, which leaves the sibling's.
    pub subtracts: bool,
    /// Whether the histogram keeps its sums once they have been searched.
    pub keeps_sums: bool,
}

impl<'a> Build<'a> {
    /// The plain way: nothing is subtracted, and the sums are kept.
    pub fn new(
        rows: impl Iterator<Item = &'a [u32]>,
        values: &'a RoundedGradients,
        totals: Sums,
    ) -> Self {
        Build {
            rows: LeafRows::new(rows),
            gradients: values,
            totals,
            subtracts: false,
            keeps_sums: true,
        }
    }
}

pub struct HistogramBuilder {
    layout: Arc<Layout>,
    pool: Arc<ForkJoinPool>,
    schedule: Schedule,
    /// One for each thread that has been at work at once.
    workers: Vec<WorkerMemory>,
}

impl HistogramBuilder {
    pub fn new(layout: Arc<Layout>, pool: Arc<ForkJoinPool>) -> Self {
        HistogramBuilder {
            layout,
            pool,
            schedule: Schedule::default(),
            workers: Vec::new(),
        }
    }

    /// Limits the coming histograms to some features. `uses_blocks` stores them eight side by side,
    /// and needs histograms with a single layer.
    pub fn use_features(&mut self, in_use: &Arc<[bool]>, uses_blocks: bool) {
        let threads = self.pool.threads_in_use();
        if !self.schedule.is_for(in_use, uses_blocks, threads) {
            self.schedule = Schedule::new(&self.layout, in_use, uses_blocks, threads);
        }
    }

    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// A histogram of all the features in use, without sums.
    pub fn all_features(&self) -> &Histogram {
        &self.schedule.all_features
    }

    /// Builds a histogram of the features in `parent`. As each part is finished, its thread calls
    /// `search` with that part of both histograms. Returns the results.
    pub fn build<R: Send + Sync>(
        &mut self,
        build: &Build<'_>,
        into: &mut Histogram,
        parent: &mut Histogram,
        search: impl Fn(&mut HistogramPart, &mut HistogramPart) -> R + Sync,
    ) -> Result<Vec<R>> {
        let search = |_, built: &mut _, parent: &mut _| search(built, parent);
        self.build_all(std::slice::from_ref(build), [(into, parent)], search)
    }

    /// The same for several leaves at once, given each one's histogram and its parent's. `search` is
    /// also told which leaf it is. The results come leaf by leaf, one for each part.
    pub fn build_all<'h, R: Send + Sync>(
        &mut self,
        builds: &[Build<'_>],
        histograms: impl IntoIterator<Item = (&'h mut Histogram, &'h mut Histogram)>,
        search: impl Fn(usize, &mut HistogramPart, &mut HistogramPart) -> R + Sync,
    ) -> Result<Vec<R>> {
        let count = self.all_features().parts.len();
        let mut parts = Vec::with_capacity(builds.len() * count);
        for (build, (into, parent)) in builds.iter().zip(histograms) {
            into.has_sums = build.keeps_sums;
            into.parts.resize_with(count, Default::default);
            let pairs = into.parts.iter_mut().zip(&mut parent.parts);
            parts.extend(pairs.map(|(built, parent)| Part::new(built, parent)));
        }
        let (tasks, threads) = self
            .schedule
            .plan(builds.iter().map(|build| build.rows.len));
        while self.workers.len() < threads {
            self.workers.push(WorkerMemory::new()?);
        }
        let has_task_each = matches!(builds, [only] if tasks.len() == threads
            && tasks.iter().all(|task| task.row_shares(only.rows.len) == 1));
        let (layout, mut rest) = (&*self.layout, parts.as_mut_slice());
        let all = (builds.iter().enumerate()).flat_map(|each| tasks.iter().map(move |t| (each, t)));
        let mut pieces = all.map(|((leaf, build), task)| Piece {
            layout,
            leaf,
            build,
            task,
            parts: rest.split_off_mut(..task.parts).unwrap_or_default(),
        });
        match &mut self.workers[..threads] {
            [only] => pieces.try_for_each(|mut piece| piece.build_alone(only, 0, &search))?,
            workers if has_task_each => {
                // Each thread keeps to its own features, which its cache holds, and takes no lock.
                let mut jobs = Vec::from_iter(pieces.zip(workers).map(|job| (job, Ok(()))));
                self.pool
                    .for_each(&mut jobs, |_, ((piece, memory), outcome)| {
                        *outcome = piece.build_alone(memory, 0, &search);
                    });
                jobs.into_iter().try_for_each(|(_, outcome)| outcome)?;
            }
            workers => sharing::build(pieces.collect(), workers, &self.pool, &search)?,
        }
        let mut results = Vec::with_capacity(parts.len());
        for result in parts.into_iter().filter_map(|part| part.result) {
            results.push(result?);
        }
        Ok(results)
    }
}
