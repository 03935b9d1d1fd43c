//! Splits the gradient buffers into blocks of rows, so that threads can fill them at once.

use std::ops::Range;

use crate::threads::ForkJoinPool;

/// Rows that a kernel takes at a time, so that its several passes stay in the first-level cache.
pub(super) const TILE: usize = 512;
/// Fewer gradients than this are not worth a second thread.
const LEAST_PER_THREAD: usize = 4096;

/// One round's scores, and the buffers for its derivatives. All are output-major.
pub(super) struct Round<'a> {
    pub scores: &'a [f64],
    /// Counts from the model's first round.
    pub iteration: usize,
    pub gradients: &'a mut [f32],
    /// Empty if every hessian is 1.
    pub hessians: &'a mut [f32],
    pub pool: &'a ForkJoinPool,
}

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
        let hessians = match self.hessians.get_mut(output) {
            Some(all) => &mut all[within.clone()],
            None => &mut [],
        };
        (&mut self.gradients[output][within], hessians)
    }
}

impl Round<'_> {
    /// One block between each two neighbouring `cuts`, which run from zero to the number of rows.
    pub fn split(&mut self, cuts: &[usize]) -> Vec<RowBlock<'_>> {
        fn take<'a>(columns: &mut [&'a mut [f32]], len: usize) -> Vec<&'a mut [f32]> {
            Vec::from_iter(
                columns
                    .iter_mut()
                    .flat_map(|rest| rest.split_off_mut(..len)),
            )
        }
        let rows = cuts.last().map_or(1, |&rows| rows.max(1));
        let mut gradients: Vec<_> = self.gradients.chunks_mut(rows).collect();
        let mut hessians: Vec<_> = self.hessians.chunks_mut(rows).collect();
        let block = |pair: &[usize]| RowBlock {
            rows: pair[0]..pair[1],
            gradients: take(&mut gradients, pair[1] - pair[0]),
            hessians: take(&mut hessians, pair[1] - pair[0]),
        };
        cuts.windows(2).map(block).collect()
    }

    /// Runs `task` on equal blocks. Each row's result must not depend on where the cuts fall.
    pub fn for_each_block(&mut self, rows: usize, task: impl Fn(&mut RowBlock) + Sync) {
        let pool = self.pool;
        let count = (self.gradients.len() / LEAST_PER_THREAD).clamp(1, pool.size());
        let cut = |block: usize| (rows * block / count).next_multiple_of(16).min(rows);
        let cuts = Vec::from_iter((0..=count).map(cut));
        pool.for_each(&mut self.split(&cuts), |_, block| task(block));
    }
}

/// `rows` in runs of at most `len`.
pub(crate) fn tiles(rows: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(len).map(move |at| at..end.min(at + len))
}
