//! Builds one leaf's histogram on all threads.

use std::sync::Arc;

use super::accumulate::{Accumulator, Buffers, HistogramInput};
use super::merge::Merge;
use super::pairs::{CellChunk, PairX8};
use super::row_reader::{LeafRows, RowReader, RowShare};
use super::schedule::{HistogramTask, Schedule, Sharing, ThreadWork};
use super::storage::{Histogram, HistogramPart};
use crate::backend::RoundedGradients;
use crate::backend::cpu::layout::Layout;
use crate::simd::{self, WIDTH};
use crate::threads::ForkJoinPool;
use crate::tree::{GradientPair, Layer, MAX_LAYERS, Sums};
use crate::{Result, memory};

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
    /// For each layer, a scratch histogram for each share of the rows, made when first needed.
    scratches: [Vec<Vec<CellChunk>>; MAX_LAYERS],
    /// One for each thread that has been at work at once.
    buffers: Vec<Buffers>,
}

/// One part of the new histogram, the same part of the parent's, and what was found in them.
/// It is not aligned to a cache line, as that allocation would slow small trees by more than it
/// saves.
struct Part<'a, R> {
    built: &'a mut HistogramPart,
    parent: &'a mut HistogramPart,
    result: Option<Result<R>>,
}

thread_local! {
    /// Memory for sums that are not kept. It stays in the thread's cache.
    static TEMPORARY_SUMS: std::cell::RefCell<Vec<PairX8>> = const { std::cell::RefCell::new(Vec::new()) };
}

impl HistogramBuilder {
    pub fn new(layout: Arc<Layout>, pool: Arc<ForkJoinPool>) -> Self {
        let (schedule, scratches, buffers) = Default::default();
        HistogramBuilder {
            layout,
            pool,
            schedule,
            scratches,
            buffers,
        }
    }

    /// Limits the coming histograms to some features. `uses_blocks` stores them eight side by side,
    /// and needs histograms with a single [`Layer`].
    pub fn use_features(&mut self, in_use: &Arc<[bool]>, uses_blocks: bool) {
        if !self.schedule.is_for(in_use, uses_blocks) {
            self.schedule = Schedule::new(&self.layout, in_use, uses_blocks, self.pool.size());
        }
    }

    /// A histogram of all the features in use, without sums.
    pub fn all_features(&self) -> &Histogram {
        &self.schedule.all_features
    }

    /// Whether storing the histogram of so many rows is likely to take less time than it saves.
    pub fn is_worth_keeping(&self, rows: usize) -> bool {
        self.schedule.is_worth_keeping(rows)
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
        let (layout, layers) = (&*self.layout, build.gradients.layers());
        let sharing = self.schedule.share(layout, build.rows.len, layers.len());
        let (row_shares, feature_shares) = match sharing {
            Sharing::ByFeatures(thread_work) => (1, thread_work.len()),
            Sharing::ByRows(count, accumulators) => (count, accumulators.len()),
        };
        if self.buffers.len() < row_shares * feature_shares {
            self.buffers = memory::zeroed(row_shares * feature_shares)?;
        }
        for &layer in layers {
            while self.scratches[layer as usize].len() < row_shares {
                self.scratches[layer as usize].push(memory::zeroed(layout.num_chunks())?);
            }
        }
        into.has_sums = build.keeps_sums;
        into.parts.resize_with(parent.parts.len(), Default::default);
        let pairs = into.parts.iter_mut().zip(&mut parent.parts);
        let mut parts = Vec::from_iter(pairs.map(|(built, parent)| Part {
            built,
            parent,
            result: None,
        }));
        let job = Job {
            layout,
            pool: &self.pool,
            build,
            search,
        };
        let (scratch, buffers) = (&mut self.scratches, &mut self.buffers);
        match sharing {
            Sharing::ByFeatures(work) => {
                job.by_features(work, &mut scratch[0][0], buffers, &mut parts)
            }
            Sharing::ByRows(count, work) => job.by_rows(count, work, scratch, buffers, &mut parts),
        }
        let mut results = Vec::with_capacity(parts.len());
        for result in parts.into_iter().filter_map(|part| part.result) {
            results.push(result?);
        }
        Ok(results)
    }
}

/// What all threads share while they build one histogram.
struct Job<'a, F> {
    layout: &'a Layout,
    pool: &'a ForkJoinPool,
    build: &'a Build<'a>,
    search: F,
}

impl<R: Send + Sync, F: Fn(&mut HistogramPart, &mut HistogramPart) -> R + Sync> Job<'_, F> {
    /// Each thread adds up all the rows for its own features, and then finishes those.
    fn by_features(
        &self,
        thread_work: &[ThreadWork],
        mut scratch: &mut [CellChunk],
        buffers: &mut [Buffers],
        mut parts: &mut [Part<'_, R>],
    ) {
        let mut jobs = Vec::with_capacity(thread_work.len());
        for (tasks, buffers) in thread_work.iter().zip(buffers) {
            let chunks = tasks.iter().map(|task| task.accumulator.chunks.len()).max();
            let (own_scratch, own_parts);
            (own_scratch, scratch) = scratch.split_at_mut(chunks.unwrap_or(0));
            (own_parts, parts) = parts.split_at_mut(tasks.iter().map(|task| task.parts).sum());
            jobs.push((tasks, own_scratch, own_parts, buffers));
        }
        let (input, rows, pool) = (self.input(Layer::Main), &self.build.rows, self.pool);
        pool.for_each(&mut jobs, |_, (tasks, scratch, rest, buffers)| {
            for HistogramTask { accumulator, parts } in *tasks {
                let parts = rest.split_off_mut(..*parts).unwrap_or_default();
                let scratch = &mut scratch[..accumulator.chunks.len()];
                let shares = [RowShare::new(rows, 0, 1)];
                let wanted = parts.iter().map(|part| &*part.parent);
                let reader = RowReader::new(rows, &shares, 0);
                accumulator.accumulate(&input, reader, wanted, scratch, buffers);
                for part in parts {
                    let first_cell = accumulator.chunks.start * WIDTH;
                    self.merge_subtract_and_search(
                        &[bytemuck::cast_slice(scratch)],
                        first_cell,
                        part,
                    );
                }
            }
        });
    }

    /// Each of `count` shares of the rows goes into a scratch histogram of its own, by one thread
    /// for each accumulator. Then the threads finish the parts.
    fn by_rows(
        &self,
        count: usize,
        accumulators: &[Accumulator],
        scratches: &mut [Vec<Vec<CellChunk>>],
        buffers: &mut [Buffers],
        parts: &mut [Part<'_, R>],
    ) {
        let (rows, layers, pool) = (&self.build.rows, self.build.gradients.layers(), self.pool);
        for &layer in layers {
            let used = scratches[layer as usize][..count].iter_mut();
            let jobs = used.flat_map(|scratch| share_out(scratch, accumulators));
            let mut jobs = Vec::from_iter(jobs.zip(&mut *buffers));
            let shares =
                Vec::from_iter((0..jobs.len()).map(|job| RowShare::new(rows, job % count, count)));
            pool.for_each(&mut jobs, |job, ((accumulator, scratch), buffers)| {
                let shares = &shares[job % accumulators.len() * count..][..count];
                let reader = RowReader::new(rows, shares, job / accumulators.len());
                let wanted = parts.iter().map(|part| &*part.parent);
                accumulator.accumulate(&self.input(layer), reader, wanted, scratch, buffers);
            });
        }
        let used = layers.iter().flat_map(|&l| &scratches[l as usize][..count]);
        let used = Vec::from_iter(used.map(|scratch| bytemuck::cast_slice(scratch)));
        pool.for_each(parts, |_, part| {
            self.merge_subtract_and_search(&used, 0, part)
        });
    }

    fn input(&self, layer: Layer) -> HistogramInput<'_> {
        HistogramInput {
            layout: self.layout,
            gradients: self.build.gradients,
            layer,
        }
    }

    /// Merges, subtracts and searches one part. `scratches` start at `first_cell`, and come layer
    /// by layer.
    fn merge_subtract_and_search(
        &self,
        scratches: &[&[GradientPair]],
        first_cell: usize,
        part: &mut Part<'_, R>,
    ) {
        let (build, layers) = (self.build, self.build.gradients.layers());
        let swap_memory = |built: &mut HistogramPart| {
            if !build.keeps_sums {
                TEMPORARY_SUMS.with_borrow_mut(|memory| built.swap_memory(memory));
            }
        };
        swap_memory(part.built);
        part.result = Some(part.built.shape_like(part.parent, layers.len()).map(|()| {
            for (layer, scratches) in scratches.chunks(scratches.len() / layers.len()).enumerate() {
                let merge = Merge {
                    scratches,
                    first_cell,
                    slots: &self.layout.slots,
                    layer,
                    total: build.totals.layer(layers[layer]),
                    built: part.built,
                    parent: build.subtracts.then_some(part.parent),
                };
                simd::dispatch(simd::level(), merge);
            }
            (self.search)(part.built, part.parent)
        }));
        swap_memory(part.built);
    }
}

/// Gives each accumulator its own chunks of a scratch histogram.
fn share_out<'a>(
    mut scratch: &'a mut [CellChunk],
    accumulators: &'a [Accumulator],
) -> impl Iterator<Item = (&'a Accumulator, &'a mut [CellChunk])> {
    let mut taken = 0;
    accumulators.iter().map(move |accumulator| {
        let rest = &mut std::mem::take(&mut scratch)[accumulator.chunks.start - taken..];
        let own;
        (own, scratch) = rest.split_at_mut(accumulator.chunks.len());
        taken = accumulator.chunks.end;
        (accumulator, own)
    })
}
