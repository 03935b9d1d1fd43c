//! Splits the gradient buffers into blocks of rows, so that threads can fill them at once.

use std::ops::Range;

use crate::threads::ForkJoinPool;

/// Rows that a kernel takes at a time, so that its several passes stay in the first-level cache.
pub(super) const TILE: usize = 512;
/// Fewer gradients than this are not worth a second thread.
const LEAST_PER_THREAD: usize = 4096;

/// A run of rows, and their place in each output's gradients and hessians.
pub(super) struct RowBlock<'a> {
    pub rows: Range<usize>,
    pub gradients: Vec<&'a mut [f32]>,
    /// Empty if there is no buffer for hessians.
    pub hessians: Vec<&'a mut [f32]>,
}

impl RowBlock<'_> {
    /// The gradients and hessians of one output for some of the block's rows. The hessians are
    /// empty if there is no buffer for them.
    pub fn of(&mut self, output: usize, rows: &Range<usize>) -> (&mut [f32], &mut [f32]) {
        let within = rows.start - self.rows.start..rows.end - self.rows.start;
        let hessians = self
            .hessians
            .get_mut(output)
            .map(|all| &mut all[within.clone()]);
        (
            &mut self.gradients[output][within],
            hessians.unwrap_or_default(),
        )
    }
}

/// One block between each two neighbouring `cuts`, which run from zero to the number of rows.
pub(super) fn split<'a>(
    cuts: &[usize],
    gradients: &'a mut [f32],
    hessians: &'a mut [f32],
) -> Vec<RowBlock<'a>> {
    let rows = cuts.last().map_or(1, |&rows| rows.max(1));
    let mut gradients: Vec<_> = gradients.chunks_mut(rows).collect();
    let mut hessians: Vec<_> = hessians.chunks_mut(rows).collect();
    let take = |columns: &mut [&'a mut [f32]], len: usize| {
        columns
            .iter_mut()
            .filter_map(|rest| rest.split_off_mut(..len))
            .collect()
    };
    let block = |pair: &[usize]| RowBlock {
        rows: pair[0]..pair[1],
        gradients: take(&mut gradients, pair[1] - pair[0]),
        hessians: take(&mut hessians, pair[1] - pair[0]),
    };
    cuts.windows(2).map(block).collect()
}

/// Runs `task` on equal blocks. Each row's result must not depend on where the cuts fall.
pub(super) fn for_each(
    rows: usize,
    gradients: &mut [f32],
    hessians: &mut [f32],
    pool: &ForkJoinPool,
    task: impl Fn(&mut RowBlock<'_>) + Sync,
) {
    let count = (gradients.len() / LEAST_PER_THREAD).clamp(1, pool.size());
    let cuts: Vec<_> = (0..=count)
        .map(|block| (rows * block / count).next_multiple_of(16).min(rows))
        .collect();
    pool.for_each(&mut split(&cuts, gradients, hessians), |_, block| {
        task(block)
    });
}

/// `rows` in runs of at most `len`.
pub(crate) fn tiles(rows: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone()
        .step_by(len)
        .map(move |start| start..rows.end.min(start + len))
}
